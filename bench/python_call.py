"""Prints how much longer a run takes from Python than from C++, on tiny models.

Each figure is the least of 250 timings of this thread's CPU time. It fails if an overhead is above the goal.
"""

import argparse
import subprocess
import sys
import time
import timeit
from pathlib import Path
from typing import Any

import numpy as np

import wick

ROOT = Path(__file__).resolve().parents[1]
GOAL_US = 5
TIMINGS = 50
TURNS = 5
# What is timed, the fixture, and the call on its inputs `a`, `b` and so on, or on the torch tensor `t`.
CALLS = [
    ("one array", "mlp_portable.pte", "model(a)"),
    ("one torch tensor", "mlp_portable.pte", "model(t)"),
    ("an array and a number", "kv_cache_portable.pte", "model(a, 0)"),
    ("five arrays in, three out", "sessions/named_portable.pte", "model(a, b, c, d, e)"),
    ("the same, two by name", "sessions/named_portable.pte", "model(a, d, e, ids=b, mask=c)"),
]


def python_us(path: Path, call: str, runs: int) -> float:
    model = wick.load(path, threads=1)
    arrays = [np.zeros(info.shape, info.dtype) for info in model.inputs()]
    names: dict[str, Any] = {"model": model, **dict(zip("abcde", arrays, strict=False))}
    if "(t)" in call:
        import torch

        names["t"] = torch.from_numpy(arrays[0])
    return (
        min(timeit.repeat(call, timer=time.thread_time, repeat=TIMINGS, number=runs, globals=names))
        * 1e6
        / runs
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--native", type=Path, default=ROOT / "build/bindings/python/python_call")
    parser.add_argument("--runs", type=int, default=2000, help="in each timing")
    args = parser.parse_args()

    print("| Call | C++, µs | Python, µs | Overhead, µs |\n|---|--:|--:|--:|")
    worst = 0.0
    for label, fixture, call in CALLS:
        path = ROOT / "test/fixtures" / fixture
        command = [args.native, path, "forward", str(args.runs)]
        # They take turns, as a shared machine can be slow for seconds.
        turns = [
            (float(subprocess.check_output(command)), python_us(path, call, args.runs)) for _ in range(TURNS)
        ]
        native, python = map(min, zip(*turns, strict=True))
        print(f"| {label.capitalize()} | {native:.2f} | {python:.2f} | {python - native:.2f} |")
        worst = max(worst, python - native)
    if worst > GOAL_US:
        print(f"error: an overhead is {worst:.2f} µs, but the goal is {GOAL_US}", file=sys.stderr)
    return 1 if worst > GOAL_US else 0


if __name__ == "__main__":
    sys.exit(main())
