"""What the examples with pretrained models have in common."""

import argparse
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from wick_tools import command
from wick_tools.files import cache_dir, write_atomically


def parse_arguments(parser: argparse.ArgumentParser) -> argparse.Namespace:
    command.add_wick_option(parser)
    parser.add_argument("--plain", action="store_true", help="export with no partitioner, not XNNPACK's")
    args = parser.parse_args()
    command.require_wick(parser, args.wick)
    return args


def cached_program(name: str, plain: bool, export: Callable[[], bytes]) -> Path:
    path = cache_dir("examples") / f"{name}_{'portable' if plain else 'xnnpack'}.pte"
    if not path.exists():
        print(f"Exporting {path}", flush=True)
        write_atomically(path, export())
    return path


def run_or_exit(wick: Path, program: Path, inputs: Sequence[np.ndarray]) -> np.ndarray:
    """The program's first output."""
    try:
        return command.run(wick, program, inputs)[0]
    except command.WickError as error:
        sys.exit(str(error) or f"wick ended with status {error.status}")
