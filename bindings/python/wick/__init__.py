"""Runs PyTorch models on the CPU, from the .pte files of ExecuTorch's exporter.

    model = wick.load("model.pte")
    scores = model(pixels)

`wick.export` and `wick.compare` need the extra `wick[export]`.
"""

import importlib
import importlib.util
from typing import TYPE_CHECKING

from wick import _native
from wick import text as text
from wick._errors import (
    CancelledError,
    Error,
    InvalidArgumentError,
    InvalidProgramError,
    IoError,
    LimitExceededError,
    NotFoundError,
    OutOfMemoryError,
    UnsupportedError,
)
from wick._model import Model, load
from wick._session import Session
from wick._values import ValueInfo, Values

__version__: str = _native.VERSION

# Without the two that need PyTorch, so that `from wick import *` does not.
__all__ = [
    "CancelledError",
    "Error",
    "InvalidArgumentError",
    "InvalidProgramError",
    "IoError",
    "LimitExceededError",
    "Model",
    "NotFoundError",
    "OutOfMemoryError",
    "Session",
    "UnsupportedError",
    "ValueInfo",
    "Values",
    "load",
]

for _name in __all__:
    globals()[_name].__module__ = __name__  # Tracebacks and pickles use the public names.

if TYPE_CHECKING:
    from wick.comparing import compare as compare
    from wick.exporting import export as export
else:

    def __getattr__(name: str) -> object:
        # Importing the exporter takes seconds, so it waits for the first use.
        package = {"export": "wick.exporting", "compare": "wick.comparing"}.get(name)
        if package is None:
            raise AttributeError(f"module 'wick' has no attribute {name!r}")
        for needed in ("torch", "executorch"):
            if importlib.util.find_spec(needed) is None:
                raise ModuleNotFoundError(
                    f"wick.{name} needs {needed}, which is not installed.\n"
                    "Install wick with the extra wick[export]: in its folder, run pip install '.[export]'.",
                    name=needed,
                )
        globals()[name] = getattr(importlib.import_module(package), name)
        return globals()[name]
