"""Times wick against the runtime in ExecuTorch's wheel on full-size models, and prints a Markdown table.

Each result is checked against PyTorch's first. The contenders then take turns, round after round, so a
machine whose speed drifts treats them alike.
"""

import argparse
import json
import os
import platform
import statistics
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from wick_tools import command
from wick_tools.files import cache_dir

HERE = Path(__file__).parent
MODELS = ["mobilenet_v2", "resnet18", "minilm"]
WHEEL, WICK_DELEGATED = "ExecuTorch, XNNPACK export", "wick, XNNPACK export"
WICK_CONTENDERS = {
    WICK_DELEGATED: ("xnnpack", []),
    "wick, plain export, as is": ("portable", ["--as-is"]),
    "wick, plain export": ("portable", []),
}
TURN_MS = 500
MIN_RUNS = 3
MAX_ERROR = 1e-3  # As a share of the largest output.

Report = dict[str, float]
Timer = Callable[[int], Report]


@dataclass
class Model:
    name: str
    folder: Path

    def program(self, variant: str) -> Path:
        return self.folder / f"{self.name}_{variant}.pte"

    @property
    def inputs(self) -> list[Path]:
        return sorted(self.folder.glob(f"{self.name}_input_*.npy"))

    def check(self, contender: str, got: np.ndarray) -> None:
        want = np.load(self.folder / f"{self.name}_output.npy")
        error = np.abs(got - want).max() / np.abs(want).max() if got.shape == want.shape else np.inf
        if not error <= MAX_ERROR:
            sys.exit(
                f"error: {self.name} ({contender}) is {error:.2g} from PyTorch; the limit is {MAX_ERROR}"
            )


@contextmanager
def wheel_timer(model: Model, threads: int) -> Iterator[Timer]:
    arguments = [HERE / "wheel_runner.py", model.program("xnnpack"), threads, *model.inputs]
    log_path = model.folder / "wheel.log"
    with (
        log_path.open("w") as log,
        subprocess.Popen(
            [sys.executable, *map(str, arguments)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
            text=True,
        ) as runner,
    ):

        def answer() -> str:
            line = runner.stdout.readline() if runner.stdout else ""
            return line or sys.exit(f"error: ExecuTorch's runtime failed on {model.name}; see {log_path}")

        def time(runs: int) -> Report:
            print(runs, file=runner.stdin, flush=True)
            return dict(json.loads(answer()))

        model.check(WHEEL, np.array(json.loads(answer())))
        yield time


def wick_timer(wick: Path, model: Model, threads: int, contender: str) -> Timer:
    variant, mode = WICK_CONTENDERS[contender]
    program, flags = model.program(variant), [*mode, f"--threads={threads}"]
    model.check(contender, command.run(wick, program, [np.load(path) for path in model.inputs], flags)[0])
    flags += [f"--input={path}" for path in model.inputs]
    return lambda runs: json.loads(command.call(wick, "bench", program, *flags, f"--runs={runs}", "--json"))


def measure(wick: Path, model: Model, threads: int, rounds: int) -> dict[str, Report]:
    """Each contender's medians over the rounds."""
    with wheel_timer(model, threads) as wheel:
        timers = {WHEEL: wheel} | {name: wick_timer(wick, model, threads, name) for name in WICK_CONTENDERS}
        runs = {name: max(MIN_RUNS, int(TURN_MS / time(1)["median_ms"])) for name, time in timers.items()}
        reports: dict[str, list[Report]] = {name: [] for name in timers}
        order = list(timers)
        for _ in range(rounds):
            for name in order:
                reports[name].append(report := timers[name](runs[name]))
                if report["threads"] != threads:
                    sys.exit(f"error: {name} ran on {report['threads']} threads, and not on {threads}")
            order.append(order.pop(0))
    keys = ("median_ms", "load_ms", "peak_rss_mb")
    return {name: {key: statistics.median(r[key] for r in reports[name]) for key in keys} for name in timers}


def cpu_name() -> str:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    names = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    return next(names, platform.machine())


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    command.add_wick_option(parser)
    parser.add_argument("--models", nargs="+", choices=MODELS, default=MODELS)
    parser.add_argument("--threads", nargs="+", type=int, default=[1, 2], help="default: 1 2")
    parser.add_argument("--rounds", type=int, default=5, help="default: %(default)s")
    args = parser.parse_args()
    if min(args.rounds, *args.threads) < 1:
        parser.error("--rounds and --threads must be at least 1")
    command.require_wick(parser, args.wick)
    return args


def main() -> None:
    args = parse_arguments()
    folder = cache_dir("bench")
    models = [Model(name, folder) for name in args.models]
    if missing := [m.name for m in models if not all(m.program(v).exists() for v in ("portable", "xnnpack"))]:
        print(f"Exporting {', '.join(missing)} into {folder}", file=sys.stderr)
        subprocess.run([sys.executable, HERE / "export_models.py", folder, *missing], check=True)

    print("| Model | Threads | Contender | Run ms | / ExecuTorch | / wick XNNPACK | Load ms | Peak MB |")
    print("|---|--:|---|--:|--:|--:|--:|--:|", flush=True)
    for model in models:
        for threads in args.threads:
            reports = measure(args.wick, model, threads, args.rounds)
            for name, report in reports.items():
                run_ms = report["median_ms"]
                ratios = [f"{run_ms / reports[base]['median_ms']:.2f}" for base in (WHEEL, WICK_DELEGATED)]
                costs = [f"{report[key]:.0f}" for key in ("load_ms", "peak_rss_mb")]
                cells = [model.name, str(threads), name, f"{run_ms:.2f}", *ratios, *costs]
                print(f"| {' | '.join(cells)} |", flush=True)
    print(f"\n{cpu_name()}, {os.cpu_count()} logical cores; medians of {args.rounds} interleaved rounds.")
    print("wick's peak memory is its whole process; ExecuTorch's is what it adds to Python and PyTorch.")


if __name__ == "__main__":
    try:
        main()
    except command.WickError as failure:
        sys.exit(str(failure) or f"wick ended with status {failure.status}")
