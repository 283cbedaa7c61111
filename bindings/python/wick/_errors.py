"""An exception for each of wick's status codes."""


class Error(Exception):
    """Any failure of wick. The first line says what was wrong, and the second gives the fix."""


class InvalidProgramError(Error):
    """A file is damaged, or of another format."""


class InvalidArgumentError(Error, ValueError):
    """An input, or a value computed from it, is not one that the model takes."""


class NotFoundError(Error, LookupError):
    """There is no such file, method, name or external weight."""


class UnsupportedError(Error):
    """The model needs an operator, a backend or a feature that wick lacks."""


class OutOfMemoryError(Error, MemoryError):
    """The system refused memory."""


class LimitExceededError(Error):
    """The model asks for more than a limit allows."""


class IoError(Error, OSError):
    """A file could not be read."""


class CancelledError(Error):
    """cancel() stopped the call."""
