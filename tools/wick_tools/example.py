"""What the examples that run the `wick` command have in common."""

from collections.abc import Callable
from pathlib import Path

from wick_tools.files import cache_dir, write_atomically


def cached(name: str, make: Callable[[], bytes]) -> Path:
    path = cache_dir("examples") / name
    if not path.exists():
        print(f"Making {path}", flush=True)
        write_atomically(path, make())
    return path
