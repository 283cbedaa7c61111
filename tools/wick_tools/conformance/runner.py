"""Runs one cached program through wick and says how it went. Needs only numpy."""

from dataclasses import dataclass, replace
from enum import Enum
from pathlib import Path

import numpy as np

from wick_tools import command
from wick_tools.conformance.compare import close, difference
from wick_tools.conformance.store import Output, Record, Store

MODE_FLAGS = {"as-is": ["--as-is"], "optimized": []}


class Verdict(Enum):
    """From best to worst."""

    PASS = "pass"
    ROUNDING = "matches float64 only"
    EXPORTER = "changed by the exporter"
    REFUSED = "refused at load"
    FAILED = "failed at run"
    WRONG = "wrong"
    CRASH = "crash"

    @property
    def is_fault(self) -> bool:
        return self in (Verdict.FAILED, Verdict.WRONG, Verdict.CRASH)


@dataclass(frozen=True)
class Outcome:
    verdict: Verdict
    reason: str = ""


def worst(outcomes: list[Outcome]) -> Outcome:
    return max(outcomes, key=lambda o: list(Verdict).index(o.verdict), default=Outcome(Verdict.PASS))


def as_input(array: np.ndarray, dtype: str) -> np.ndarray | bytes:
    if dtype == "bfloat16":
        return (array.reshape(-1).view("<u4") >> 16).astype("<u2").tobytes()
    return array


def judge_output(got: np.ndarray, arrays: dict[str, np.ndarray], output: Output) -> Outcome:
    problem = difference(got, arrays, output)
    if problem is None:
        return Outcome(Verdict.PASS)
    reason = f"{output.sample}: {problem}"
    if "edge" in arrays and output.rule != "distribution" and difference(arrays["edge"], arrays, output):
        if difference(got, arrays | {"want": arrays["edge"]}, output) is None:
            return Outcome(Verdict.EXPORTER, f"{reason}; PyTorch gives wick's result for the exported graph")
        reason += "; PyTorch gives a third result for the exported graph"
    is_alike = got.shape == arrays["want"].shape and got.dtype == arrays["want"].dtype
    if is_alike and "double" in arrays and close(got, arrays["double"], output).all():
        return Outcome(Verdict.ROUNDING, f"{reason}; PyTorch gives wick's result in float64")
    return Outcome(Verdict.WRONG, reason)


def fails_at_load(wick: Path, program: Path, record: Record, flags: list[str], message: str) -> bool:
    """The command loads before it reads inputs, so only an error from loading survives a wrong count."""
    try:
        command.run(wick, program, [b""] * (len(record.input_dtypes) + 1), flags)
    except command.WickError as error:
        return str(error) == message
    return False


def judge_error(
    wick: Path, program: Path, record: Record, flags: list[str], error: command.WickError
) -> Outcome:
    message = str(error)
    first_line = message[max(message.find("error: "), 0) :].removeprefix("error: ").partition("\n")[0]
    first_line = first_line.replace(str(program), program.name)
    if error.status != 1:
        return Outcome(Verdict.CRASH, f"status {error.status}: {first_line}")
    names_operator = any(operator in message for operator in record.operators)
    refused = names_operator and fails_at_load(wick, program, record, flags, message)
    return Outcome(Verdict.REFUSED if refused else Verdict.FAILED, first_line)


def judge_mode(wick: Path, store: Store, name: str, flags: list[str]) -> Outcome:
    record, arrays, program = store.record(name), store.arrays(name), store.path(name, "pte")
    inputs = [as_input(arrays[f"input_{i}"], dtype) for i, dtype in enumerate(record.input_dtypes)]
    try:
        results = command.run(wick, program, inputs, flags)
    except command.WickError as error:
        return judge_error(wick, program, record, flags, error)
    if len(results) != len(record.outputs):
        return Outcome(Verdict.WRONG, f"{len(results)} outputs, want {len(record.outputs)}")
    outcomes = []
    for i, (got, output) in enumerate(zip(results, record.outputs, strict=True)):
        own = {key.removesuffix(f"_{i}"): array for key, array in arrays.items() if key.endswith(f"_{i}")}
        outcome = judge_output(got, own, output)
        outcomes.append(replace(outcome, reason=outcome.reason and f"output {i}, of {outcome.reason}"))
    return worst(outcomes)


def judge(wick: Path, store: Store, name: str, modes: list[str]) -> Outcome:
    """The worst outcome over `modes`. Its reason names the mode, unless all went alike."""
    outcomes = {mode: judge_mode(wick, store, name, MODE_FLAGS[mode]) for mode in modes}
    if len({outcome.verdict for outcome in outcomes.values()}) == 1:
        return outcomes[modes[0]]
    return worst([replace(o, reason=f"{mode}: {o.reason}") for mode, o in outcomes.items()])
