"""How an export fails."""

from collections.abc import Iterator
from contextlib import contextmanager


class ExportError(RuntimeError):
    """The module cannot be exported, or its file does not give PyTorch's results. Nothing was written."""


@contextmanager
def explained(what: str, fix: str) -> Iterator[None]:
    """Puts a failure in context. Those of PyTorch and the exporter are of every type, and can fill pages."""
    try:
        yield
    except (ExportError, MemoryError, OSError):
        raise
    except Exception as error:
        cause: BaseException = error
        while cause.__cause__ is not None:
            cause = cause.__cause__
        summary = " ".join(str(cause).strip().partition("\n\n")[0].split())[:400].rstrip(".")
        raise ExportError(f"{what}: {type(cause).__name__}: {summary}.\n{fix}") from error
