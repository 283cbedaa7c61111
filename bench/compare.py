"""Times wick against the runtime in ExecuTorch's wheel on full-size models, and prints a Markdown table.

Each result is checked against PyTorch's first. The contenders then take short turns on the same cores, round
after round, and are compared within each round, so a machine whose speed drifts treats them alike.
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
TURN_MS = 150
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


@contextmanager
def pinned(cores: int) -> Iterator[None]:
    """Keeps the processes started meanwhile to that many cores, where the system allows it."""
    if sys.platform != "linux":
        yield
        return
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(allowed)[-cores:])
    try:
        yield
    finally:
        os.sched_setaffinity(0, allowed)


def measure(wick: Path, model: Model, threads: int, rounds: int) -> dict[str, list[Report]]:
    """Each contender's reports, round by round."""
    with pinned(threads), wheel_timer(model, threads) as wheel:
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
    return reports


def cells_of(own: list[Report], bases: list[list[Report]]) -> list[str]:
    def median(key: str) -> float:
        return statistics.median(report[key] for report in own)

    def ratio(base: list[Report]) -> float:
        return statistics.median(a["median_ms"] / b["median_ms"] for a, b in zip(own, base, strict=True))

    times = [median("median_ms"), *map(ratio, bases)]
    return [*(f"{time:.2f}" for time in times), *(f"{median(key):.0f}" for key in ("load_ms", "peak_rss_mb"))]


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
    parser.add_argument("--rounds", type=int, default=21, help="default: %(default)s")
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
            for name, own in reports.items():
                cells = [
                    model.name,
                    str(threads),
                    name,
                    *cells_of(own, [reports[WHEEL], reports[WICK_DELEGATED]]),
                ]
                print(f"| {' | '.join(cells)} |", flush=True)
    print(f"\n{cpu_name()}, {os.cpu_count()} logical cores; medians of {args.rounds} interleaved rounds.")
    print("wick's peak memory is its whole process; ExecuTorch's is what it adds to Python and PyTorch.")


if __name__ == "__main__":
    try:
        main()
    except command.WickError as failure:
        sys.exit(str(failure) or f"wick ended with status {failure.status}")
