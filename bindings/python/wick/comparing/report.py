"""What `wick.compare` gives back."""

import math
from dataclasses import dataclass

from wick.comparing.recording import Source


@dataclass(frozen=True)
class Comparison:
    """It is true if the file agrees with PyTorch. Print it for the rest."""

    agrees: bool
    tolerance: float
    output_error: float
    """The largest error of an output, as a share of its largest element. If quantized, of its norm."""
    is_quantized: bool
    source: Source | None = None
    """The first layer that departs, with its line of Python."""
    error: float = 0
    """That layer's, measured in the same way."""
    fused_with: tuple[str, ...] = ()
    """Other layers that lie between the last result that agrees and the one that was measured."""
    instruction: int | None = None
    operator: str | None = None
    is_optimized: bool = True
    """Whether the instruction is one of the optimized method."""
    optimizer_at_fault: bool = False

    def __bool__(self) -> bool:
        return self.agrees

    @property
    def layer(self) -> str | None:
        return self.source.layer if self.source else None

    def __str__(self) -> str:
        outputs = f"The outputs are off by {self._size(self.output_error)}"
        if self.agrees:
            return f"The file agrees with PyTorch. {outputs}, and the tolerance is {self.tolerance:g}."
        if (source := self.source) is None:
            return f"The file departs from PyTorch, but no layer can be named for it. {outputs}."
        layer = f"{source.layer!r} ({source.layer_type})" if source.layer else source.layer_type
        lines = [
            f"The first layer that departs from PyTorch is {layer}, in {source.function}:",
            f'  File "{source.file}", line {source.line}',
            *([f"    {source.code}"] if source.code else []),
            f"It is off by {self._size(self.error)}, and the tolerance is {self.tolerance:g}.",
        ]
        if self.fused_with:
            lines.append(f"That was measured together with {_few(self.fused_with)}.")
        if self.operator is not None:
            form = "optimized" if self.is_optimized else "exported"
            lines.append(f"That is instruction {self.instruction} of the {form} method, {self.operator!r}.")
        if self.optimizer_at_fault:
            lines.append(
                "The file agrees with PyTorch as it was exported, so the optimizer makes the difference."
            )
        return "\n".join([*lines, f"{outputs}."])

    def _size(self, error: float) -> str:
        if math.isinf(error):
            return "a shape, a NaN or an infinity"
        return f"{error:.2g} of the {'norm' if self.is_quantized else 'largest element'}"


def _few(names: tuple[str, ...], most: int = 4) -> str:
    listed = ", ".join(map(repr, names[:most]))
    return listed if len(names) <= most else f"{listed} and {len(names) - most} more"
