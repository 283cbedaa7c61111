"""Checks wick and other runtimes against PyTorch on full-size models, times them, and prints a table.

The contenders take short turns on the same cores, round after round, and are compared within each round, so a
machine whose speed drifts treats them alike. Run it from the project's root, as `make bench` does.
"""

import argparse
import json
import os
import platform
import sys
from dataclasses import asdict
from pathlib import Path

from bench.compare.catalog import CONTENDERS, MODELS
from bench.compare.chart import chart
from bench.compare.measure import measure
from bench.compare.prepare import prepare
from bench.compare.report import lead, report

from wick_tools.files import write_atomically


def cpu_name() -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    names = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    return next(names, platform.machine())


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="bench.compare", description=__doc__)
    add = parser.add_argument
    add("--build", type=Path, default=Path("build"), help="the build folder (default: build)")
    add("--models", nargs="+", choices=MODELS, default=[m.name for m in MODELS.values() if not m.on_request])
    add("--contenders", nargs="+", choices=CONTENDERS, default=list(CONTENDERS))
    add("--threads", nargs="+", type=int, default=[1, 2], help="default: 1 2")
    add("--rounds", type=int, default=9, help="default: %(default)s")
    add("--json", type=Path, help="where the raw figures go (default: BUILD/bench/results.json)")
    add("--chart", type=Path, help="where the chart goes (default: BUILD/bench/results.svg)")
    args = parser.parse_args()
    args.json = args.json or args.build / "bench/results.json"
    args.chart = args.chart or args.build / "bench/results.svg"

    if sys.platform != "linux":
        parser.error("it needs Linux, to pin the processes and to read their memory")
    if min(args.rounds, *args.threads) < 1:
        parser.error("--rounds and --threads must be at least 1")
    if max(args.threads) > (cores := len(os.sched_getaffinity(0))):
        parser.error(f"--threads is {max(args.threads)}, but the cores to run on are {cores}")
    for program in ("bench_runner", "multiply_add_peak"):
        if not (args.build / "bench" / program).is_file():
            parser.error(f"{args.build}/bench/{program} is not built; run `make bench`")
    for path in (args.json, args.chart):
        if not path.parent.is_dir():
            parser.error(f"there is no folder {path.parent} to write {path.name} in")
    return args


def main() -> None:
    args = parse_arguments()
    chosen = [contender for name, contender in CONTENDERS.items() if name in args.contenders]
    models = [model for name, model in MODELS.items() if name in args.models]
    entries = {model: own for model in models if (own := list(filter(model.runs_on, chosen)))}
    if not entries:
        sys.exit("error: none of these contenders runs any of these models")
    prepare(entries)

    heats = []
    for model, contenders in entries.items():
        for threads in sorted(set(args.threads)):
            print(f"Timing {model.title}, threads: {threads}", file=sys.stderr)
            heats.append(measure(args.build, model, contenders, threads, args.rounds))

    machine = f"{cpu_name()}, {os.cpu_count()} logical cores"
    raw = {"machine": machine, "heats": [asdict(heat) for heat in heats]}
    write_atomically(args.json, json.dumps(raw, indent=1).encode())
    print(*report(heats), f"\n{machine}. Rounds: {args.rounds}. Raw figures: {args.json}", sep="\n")
    misses = [figures.miss for heat in heats for figures in heat.figures.values() if figures.miss]
    if misses:
        print(flush=True)  # The errors come last, even in a pipe.
        sys.exit("\n".join([*dict.fromkeys(misses), "The goals above cover only speed and memory."]))
    if any(lead(heat, "run") for heat in heats):
        write_atomically(args.chart, chart(heats).encode())
        print(f"Chart: {args.chart}")


if __name__ == "__main__":
    main()
