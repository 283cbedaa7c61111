"""Matches a call's arguments with a method's inputs."""

import operator
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Any

from wick import _native
from wick._arguments import name_bytes
from wick._errors import InvalidArgumentError
from wick._inputs import Slot
from wick._values import ValueInfo, position_of

_Reorder = Callable[[tuple[Any, ...]], tuple[Any, ...]]


class Signature:
    def __init__(self, model: _native.Model, method: str) -> None:
        self.method = method
        self.key = name_bytes(method)
        inputs, outputs = model.signature(self.key)
        self.inputs = tuple(ValueInfo(*fields) for fields in inputs)
        self.outputs = tuple(ValueInfo(*fields) for fields in outputs)
        self.output_names = tuple(info.name for info in self.outputs)
        uses = Counter(info.name for info in self.inputs if info.name)
        self._positions = {info.name: i for i, info in enumerate(self.inputs) if uses[info.name] == 1}
        self._groups = {name[:i] for name in self._positions for i, char in enumerate(name) if char == "."}
        # A loop names its inputs in the same way each time.
        self._last_order: tuple[int, tuple[str, ...], _Reorder] = -1, (), tuple
        self._slots = [
            Slot(info, f"input {repr(info.name) if info.name else i} of {method!r}")
            for i, info in enumerate(self.inputs)
        ]

    def arrange(self, positional: tuple[Any, ...], named: dict[str, Any]) -> tuple[Any, ...]:
        """The inputs in the method's order. Those without a name take the positions that are free."""
        last_count, last_names, reorder = self._last_order
        if len(positional) != last_count or tuple(named) != last_names:
            named = self._flatten(named)
            if len(positional) != last_count or tuple(named) != last_names:
                reorder = self._order(len(positional), named)
                self._last_order = len(positional), tuple(named), reorder
        return reorder(positional + tuple(named.values()))

    def convert(self, inputs: tuple[Any, ...]) -> tuple[object, ...]:
        """What the native module can read."""
        if len(inputs) != len(self._slots):
            raise self._wrong_count(len(inputs))
        return tuple(map(Slot.convert, self._slots, inputs))

    def _order(self, unnamed: int, names: Collection[str]) -> _Reorder:
        count = len(self._slots)
        if unnamed + len(names) != count:
            raise self._wrong_count(unnamed + len(names))
        taken = [self._positions[name] for name in names]
        places = sorted(set(range(count)) - set(taken)) + taken
        return operator.itemgetter(*sorted(range(count), key=places.__getitem__)) if count > 1 else tuple

    def _flatten(self, named: dict[str, Any]) -> dict[str, Any]:
        flat = {}
        for name, value in named.items():
            for path, leaf in self._leaves(name, value):
                if path not in self._positions:  # This raises the error.
                    position_of(path, [info.name for info in self.inputs], f"input of {self.method!r}")
                if path in flat:
                    raise InvalidArgumentError(f"input {path!r} of {self.method!r} is given twice")
                flat[path] = leaf
        return flat

    def _leaves(self, name: str, value: Any) -> Iterator[tuple[str, Any]]:
        """Opens `past=[a, b]` into `past.0` and `past.1`, if the method has such names."""
        if name not in self._groups or not isinstance(value, (Mapping, list, tuple)):
            yield name, value
            return
        if hasattr(value, "_asdict"):
            value = value._asdict()
        for key, member in value.items() if isinstance(value, Mapping) else enumerate(value):
            yield from self._leaves(f"{name}.{key}", member)

    def _wrong_count(self, given: int) -> InvalidArgumentError:
        count = len(self.inputs)
        return InvalidArgumentError(
            f"{self.method!r} takes {count} input{'' if count == 1 else 's'}, but was given {given}.\n"
            f"Pass {'; '.join(map(str, self.inputs)) or 'none'}."
        )


class Signatures(dict[str, Signature]):
    """Those of one model, each read when it is first used."""

    def __init__(self, model: _native.Model) -> None:
        self._model = model

    def __missing__(self, method: str) -> Signature:
        return self.setdefault(method, Signature(self._model, method))
