"""Runs the `wick` command from Python. Needs only numpy."""

import argparse
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from wick_tools.files import PROJECT_ROOT

TIME_LIMIT_S = 300


class WickError(Exception):
    """The command did not succeed. `status` is its exit status, or None if it ran out of time."""

    def __init__(self, status: int | None, message: str) -> None:
        super().__init__(message)
        self.status = status


def add_wick_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--wick", type=Path, default=PROJECT_ROOT / "build/wick", help="the wick command")


def require_wick(parser: argparse.ArgumentParser, wick: Path) -> None:
    if not wick.is_file():
        parser.error(f"{wick} is not built; run `make build`")


def call(wick: Path, *arguments: str | Path) -> str:
    """What the command printed."""
    try:
        done = subprocess.run(
            [wick.absolute(), *arguments],
            capture_output=True,
            text=True,
            errors="replace",
            timeout=TIME_LIMIT_S,
            check=False,
        )
    except subprocess.TimeoutExpired:
        raise WickError(None, f"no answer in {TIME_LIMIT_S} s") from None
    if done.returncode != 0:
        raise WickError(done.returncode, done.stderr.strip())
    return done.stdout


def run(
    wick: Path, program: Path, inputs: Sequence[np.ndarray | bytes], flags: Sequence[str] = ()
) -> list[np.ndarray]:
    """The outputs of `program`. An input that numpy has no dtype for is given as raw bytes."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        arguments: list[str | Path] = ["run", program, "--output-dir", folder, *flags]
        for i, value in enumerate(inputs):
            path = folder / f"input_{i}.{'bin' if isinstance(value, bytes) else 'npy'}"
            if isinstance(value, bytes):
                path.write_bytes(value)
            else:
                np.save(path, value)
            arguments += ["--input", path]
        call(wick, *arguments)
        count = len(list(folder.glob("output_*.npy")))
        return [np.load(folder / f"output_{i}.npy") for i in range(count)]
