"""What the examples with pretrained models have in common."""

import argparse
from collections.abc import Callable
from pathlib import Path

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
