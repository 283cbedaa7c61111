"""Checks of the arguments that are not a model's inputs."""

import operator
import os
from typing import TypeAlias

from wick._errors import InvalidArgumentError

Path: TypeAlias = str | os.PathLike[str]
Contents: TypeAlias = bytes | bytearray | memoryview


def count(name: str, value: int, most: int = 2**63 - 1) -> int:
    """A whole number from 0 to `most`."""
    if not hasattr(value, "__index__"):
        raise TypeError(f"{name} must be an int, not {type(value).__name__}")
    if not 0 <= value <= most:
        raise InvalidArgumentError(f"{name} is {value}, but must be from 0 to {most}")
    return operator.index(value)


def contents(name: str, value: Contents) -> bytes:
    """Bytes that nobody can change. They are copied unless they are `bytes` already."""
    if not isinstance(value, Contents):
        raise TypeError(f"{name} must be bytes, not {type(value).__name__}")
    return bytes(value)


def checked_text(name: str, value: str) -> str:
    """A str that UTF-8 can hold."""
    if not isinstance(value, str):
        raise TypeError(f"{name} must be a str, not {type(value).__name__}")
    try:
        value.encode()
    except UnicodeEncodeError as error:
        raise InvalidArgumentError(
            f"{name} has the lone surrogate {value[error.start]!r} at position {error.start}.\n"
            "Decode its bytes with the encoding that they are in."
        ) from None
    return value


def name_bytes(name: str) -> bytes:
    """A name as the model spells it, which need not be UTF-8."""
    if not isinstance(name, str):
        raise TypeError(
            f"a method's name must be a str, not {type(name).__name__}.\n"
            "Name the method first, as in model.run('forward', x), or call model(x)."
        )
    return name.encode(errors="surrogateescape")
