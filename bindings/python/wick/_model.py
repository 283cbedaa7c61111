"""Loading a model."""

import contextlib
import os
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy.typing as npt

from wick import _native
from wick._arguments import Contents, Path, count
from wick._session import Session
from wick._signature import Signatures
from wick._values import position_of


class Model(Session):
    """A file's weights and methods, which any number of sessions share. `load()` makes one.

    It is a session too, so it can be called, and has a state of its own.
    """

    def __init__(self, model: _native.Model, threads: int) -> None:
        super().__init__(_native.Session.start(model, threads), Signatures(model))
        self._model = model

    @property
    def methods(self) -> tuple[str, ...]:
        """The names of the file's methods."""
        return tuple(self._model.method_names())

    def session(self, threads: int | None = None) -> Session:
        """A session with a fresh state and the same weights, and by default as many threads."""
        threads = self.threads if threads is None else count("threads", threads)
        return Session(_native.Session.start(self._model, threads), self._signatures)

    def _trace(
        self, method: str, /, *inputs: Any, **named_inputs: Any
    ) -> list[tuple[int, str, list[npt.NDArray[Any]]]]:
        """Runs a method from a fresh state. Gives each call's instruction, operator and tensor results."""
        signature = self._signatures[method]
        values = signature.convert(signature.arrange(inputs, named_inputs))
        with self._turn:
            return self._model.trace(signature.key, values, self.threads)

    def __repr__(self) -> str:
        return f"<wick.Model with the methods {list(self.methods)}>"


@contextlib.contextmanager
def native_model(model: Model, threads: int | None) -> Iterator[tuple[_native.Model, int]]:
    """Lends the native model, in a turn of its own. It comes with `threads`, or else the model's."""
    if not isinstance(model, Model):
        raise TypeError(f"the model must be what wick.load() gives, not {type(model).__name__}")
    with model._turn:
        yield model._model, model.threads if threads is None else count("threads", threads)


def load(
    source: Path | Contents,
    *,
    data: Path | Contents | Iterable[Path | Contents] = (),
    threads: int = 0,
    optimize: bool = True,
    memory_limit: int = 0,
    limits: Mapping[str, int] | None = None,
) -> Model:
    """Loads a .pte or .bpte file, from its path or from its contents.

    Args:
        source: A path is mapped, so the file must not be written to while the model lives.
        data: The .ptd files of a model with external weights, as paths or contents.
        threads: The calling thread counts as one. 0 is one for each fast core.
        optimize: False runs each method exactly as the file has it.
        memory_limit: Refuses a method whose tensors could need more bytes. 0 is no limit.
        limits: Lower limits for a file that you do not trust, such as `{"arena_bytes": 2**28}`.
    """
    all_limits = _native.default_limits()
    for name, value in (limits or {}).items():
        position_of(name, list(all_limits), "limit")
        all_limits[name] = count(f"the limit {name}", value)
    files = [data] if isinstance(data, (str, os.PathLike, bytes, bytearray, memoryview)) else list(data)
    model = _native.Model.load(
        bytes(source) if isinstance(source, Contents) else os.fsencode(source),
        not isinstance(source, Contents),
        tuple(os.fsencode(file) for file in files if not isinstance(file, Contents)),
        tuple(bytes(file) for file in files if isinstance(file, Contents)),
        bool(optimize),
        count("memory_limit", memory_limit),
        all_limits,
    )
    return Model(model, count("threads", threads))
