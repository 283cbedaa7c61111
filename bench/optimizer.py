"""Prints, as a Markdown table, what the optimizer costs and what it does to the arenas of plain exports."""

import argparse
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from wick_tools import command

ROUNDS = 5


def arenas(wick: Path, program: Path, saved: Path) -> tuple[int, int, int]:
    """The exporter's bytes, wick's with `--backend portable`, and their lower bound."""
    report = command.call(wick, "optimize", program, "-o", saved, "--backend=portable")
    sizes = re.search(r"arena +(\d+) bytes.*? (\d+) bytes.*\n +arena lower bound +(\d+) bytes", report)
    if sizes is None:
        sys.exit(f"error: {program} was not optimized:\n{report}")
    return int(sizes[1]), int(sizes[2]), int(sizes[3])


def cost(wick: Path, program: Path, saved: Path) -> tuple[float, float]:
    """The milliseconds and the peak resident MiB of one `wick optimize`."""
    start = time.perf_counter()
    with subprocess.Popen([wick, "optimize", program, "-o", saved], stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        sys.exit(f"error: wick could not optimize {program}")
    return (time.perf_counter() - start) * 1e3, usage.ru_maxrss / 1024


def added_to_load(wick: Path, program: Path, saved: Path) -> float:
    def load_ms(path: Path) -> float:
        return float(json.loads(command.call(wick, "bench", path, "--runs=1", "--json"))["load_ms"])

    return load_ms(program) - load_ms(saved)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    command.add_wick_option(parser)
    parser.add_argument("programs", nargs="+", type=Path, metavar="MODEL.pte")
    parser.add_argument("--no-load", action="store_true", help="skip the load time, for which a model is run")
    args = parser.parse_args()
    command.require_wick(parser, args.wick)

    print("| Model | Exporter's arena | wick's | Ratio | / lower bound | Optimize ms | Peak MB | Load +ms |")
    print("|---|--:|--:|--:|--:|--:|--:|--:|")
    ratios = []
    with tempfile.TemporaryDirectory() as folder:
        saved = Path(folder) / "saved.pte"
        for program in args.programs:
            before, after, bound = arenas(args.wick, program, saved)
            ms, peak = map(
                statistics.median, zip(*(cost(args.wick, program, saved) for _ in range(ROUNDS)), strict=True)
            )
            added = [added_to_load(args.wick, program, saved) for _ in range(0 if args.no_load else ROUNDS)]
            ratios.append(after / before)
            cells = [
                program.stem,
                f"{before:,}",
                f"{after:,}",
                f"{ratios[-1]:.2f}",
                f"{after / bound:.3f}",
                f"{ms:.0f}",
                f"{peak:.0f}",
            ]
            print(
                f"| {' | '.join(cells)} | {f'{statistics.median(added):.0f}' if added else ''} |", flush=True
            )
    print(f"\nGeometric mean of the ratios: {statistics.geometric_mean(ratios):.2f}.")


if __name__ == "__main__":
    try:
        main()
    except command.WickError as failure:
        sys.exit(str(failure))
