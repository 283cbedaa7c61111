"""Judges one output against PyTorch's. Needs only numpy."""

from collections.abc import Mapping

import numpy as np

from wick_tools.conformance.store import Output


def close(got: np.ndarray, want: np.ndarray, output: Output) -> np.ndarray:
    if want.dtype.kind not in "fc":
        return np.asarray(got == want)
    wide = np.result_type(want.dtype, np.float64)
    with np.errstate(all="ignore"):
        return np.isclose(got.astype(wide), want.astype(wide), output.rtol, output.atol, equal_nan=True)


def first_difference(got: np.ndarray, want: np.ndarray, same: np.ndarray) -> str | None:
    if same.all():
        return None
    i = int(np.argmin(same))
    return f"element {i} is {got.flat[i]!s}, want {want.flat[i]!s} ({(~same).sum()} of {same.size} differ)"


def distribution_distance(draw: np.ndarray, pool: np.ndarray, output: Output) -> float:
    """The Kolmogorov-Smirnov distance, except that values within the tolerance count as equal."""

    def ordered(array: np.ndarray) -> np.ndarray:
        parts = np.stack([array.real, array.imag]) if array.dtype.kind == "c" else array
        return np.sort(np.nan_to_num(parts.astype(np.float64), nan=1e300, posinf=1e299, neginf=-1e299), None)

    values, reference = ordered(draw), ordered(pool)
    slack = output.atol + output.rtol * np.abs(values)
    below = np.searchsorted(reference, values - slack, "left") / reference.size
    up_to = np.searchsorted(reference, values + slack, "right") / reference.size
    steps = np.arange(values.size + 1) / values.size
    return float(max((steps[1:] - up_to).max(), (below - steps[:-1]).max(), 0))


def selection_difference(got: np.ndarray, want: np.ndarray, source: np.ndarray, output: Output) -> str | None:
    """Indices are right if they are distinct and select the same values as PyTorch's."""
    dim = output.dim
    if got.ndim < source.ndim:
        got, want = np.expand_dims(got, dim), np.expand_dims(want, dim)
    if ((got < 0) | (got >= source.shape[dim])).any():
        return "an index is out of range"
    if (np.diff(np.sort(got, dim), axis=dim) == 0).any():
        return "an index is repeated"
    ours, theirs = np.take_along_axis(source, got, dim), np.take_along_axis(source, want, dim)
    if output.unordered:
        ours, theirs = np.sort(ours, dim), np.sort(theirs, dim)
    problem = first_difference(ours, theirs, (ours == theirs) | ((ours != ours) & (theirs != theirs)))
    return problem and f"of the values that the indices select, {problem}"


def difference(got: np.ndarray, arrays: Mapping[str, np.ndarray], output: Output) -> str | None:
    """What is wrong with `got`, or None."""
    want = arrays["want"]
    if got.shape != want.shape or got.dtype != want.dtype:
        return f"got {got.dtype}{list(got.shape)}, want {want.dtype}{list(want.shape)}"
    if output.rule == "shape":
        return None
    if output.rule == "selects":
        return selection_difference(got, want, arrays["source"], output)
    if output.rule == "distribution":
        distance = distribution_distance(got, arrays["pool"], output)
        if distance <= output.distance:
            return None
        return f"the distribution is {distance:.3f} from PyTorch's, and the limit is {output.distance:.3f}"
    if output.unordered:
        got, want = np.sort(got, output.dim), np.sort(want, output.dim)
    return first_difference(got, want, close(got, want, output))
