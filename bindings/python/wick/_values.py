"""What a model says about its values, and how several are given back."""

import dataclasses
from collections.abc import Sequence
from typing import Any

from wick._errors import InvalidArgumentError, NotFoundError


@dataclasses.dataclass(frozen=True, slots=True)
class ValueInfo:
    """An input, an output or a state buffer."""

    name: str
    """Empty if the file gives it none."""
    dtype: str | None
    """PyTorch's name, such as "float32". None if the value is not a tensor."""
    shape: tuple[int, ...] | None
    """The upper bound, if the tensor is dynamic."""
    dynamic: bool
    value: bool | int | float | str | None
    """What the export fixed, if the value is not a tensor."""

    def __str__(self) -> str:
        name = f"{self.name!r}: " if self.name else ""
        if self.shape is None:
            return f"{name}{self.value!r}"
        return f"{name}{self.dtype} {'up to ' if self.dynamic else ''}{list(self.shape)}"


def position_of(key: int | str, names: Sequence[str], what: str) -> int:
    """Finds a value by its name or its position. `what` is like "output of 'forward'"."""
    if not isinstance(key, str):
        if not hasattr(key, "__index__"):
            raise InvalidArgumentError(f"{key!r} names no {what}.\nPass a name or a position.")
        if -len(names) <= key < len(names):
            return key % len(names)
        raise NotFoundError(f"there is no {what} at position {key}, as there are {len(names)}")
    if key and names.count(key) > 1:
        raise InvalidArgumentError(f"more than one {what} is named {key!r}.\nGo by position.")
    if key and key in names:
        return names.index(key)
    known = ", ".join(repr(name) for name in names if name)
    fix = f"The names are {known}." if known else "The file has no names, so go by position."
    raise NotFoundError(f"no {what} is named {key!r}.\n{fix}")


class Values(tuple[Any, ...]):
    """A tuple of outputs or state buffers, which also gives each by its name: `outputs["logits"]`."""

    names: tuple[str, ...]
    """By position. A value without a name has an empty one."""

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, str):
            key = position_of(key, self.names, "value")
        return super().__getitem__(key)

    def __contains__(self, name: object) -> bool:
        """Whether a value has that name."""
        return isinstance(name, str) and name in self.keys()

    def keys(self) -> list[str]:
        """The names that are not empty. This makes `dict(values)` and `**values` work."""
        return [name for name in self.names if name]


def named(values: list[Any], names: tuple[str, ...]) -> Values:
    result = Values(values)
    result.names = names
    return result
