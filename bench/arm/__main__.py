"""Estimates the cycles of wick and of ExecuTorch on Arm cores, under qemu. Run it as `make bench-arm` does.

Every load counts as a hit in the first-level cache, and every branch as predicted.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from bench.arm.cycles import Samples
from bench.arm.peer import executorch_program
from bench.compare.accuracy import distance
from bench.compare.catalog import EXECUTORCH, MODELS, OWN, Contender, Model
from bench.compare.measure import pinned
from bench.compare.prepare import prepare
from bench.compare.report import least_of, mean_of, verdict

from wick_tools.files import cache_dir

CORES = {"cortex-a710": "A710", "cortex-a510": "A510"}
CHOICES = [name for name, model in MODELS.items() if not model.slow and not model.decodes]


def sample(build: Path, model: Model, contender: Contender) -> Samples:
    """Exits if the result is not PyTorch's."""
    program = executorch_program() if contender == EXECUTORCH else build / "arm-clang/bench/three_runs"
    with tempfile.TemporaryDirectory() as name, pinned(1):
        output, samples = Path(name) / "output", Path(name) / "samples"
        inputs = [Path(name) / path.stem for path in model.inputs]
        for source, raw in zip(model.inputs, inputs, strict=True):
            np.load(source).tofile(raw)
        qemu = [
            cache_dir("qemu") / "bin/qemu-execve-aarch64",
            "-L",
            "/usr/aarch64-linux-gnu",
            "-cpu",
            "cortex-a710",
        ]
        plugin = ["-plugin", f"{build}/bench/libqemu_sampler.so,to={samples}"]
        command = [*qemu, *plugin, program, model.file(contender.suffix), output, *inputs]
        if subprocess.run(list(map(str, command)), stdout=subprocess.DEVNULL, check=False).returncode != 0:
            sys.exit(f"error: {model.title} fails in {contender.title}")
        error = distance(np.fromfile(output, np.float32), np.load(model.expected).ravel())
        if not error <= (limit := json.loads(model.file("facts.json").read_text())["tolerance"]):
            sys.exit(
                f"error: {model.title} in {contender.title} is {error:.3g} from PyTorch's result; "
                f"the limit is {limit:.3g}"
            )
        return Samples(samples)


def report(build: Path, models: list[Model], top: int) -> Iterator[str]:
    yield "Estimated cycles, in millions. wick's are those of its slower export.\n"
    yield "| Model |" + "".join(f" {core}: wick | ExecuTorch | Speed |" for core in CORES.values())
    yield "|---|" + "--:|" * 3 * len(CORES)
    speeds: dict[str, list[float | None]] = {core: [] for core in CORES}
    for model in models:
        own = [sample(build, model, contender) for contender in filter(model.runs_on, OWN)]
        peer, row = sample(build, model, EXECUTORCH), f"| {model.title} |"
        for core in CORES:
            slower = Counter(max((each.cycles(core) for each in own), key=lambda by: sum(by.values())))
            ours, theirs = slower.total() / 1e6, sum(peer.cycles(core).values()) / 1e6
            speeds[core].append(theirs / ours)
            row += f" {ours:.3g} | {theirs:.3g} | {theirs / ours:.2f}x |"
            for function, cycles in slower.most_common(top):
                print(f"{core} {cycles / 1e6:8.2f} {function}", file=sys.stderr)
        yield row
    big, little = (speeds[core] + [None] * (len(CHOICES) - len(models)) for core in CORES)
    yield ""
    yield verdict("A710", ("mean", mean_of(big), 1.3), ("slowest", least_of(big), 1.05))
    yield verdict("A510", ("mean", mean_of(little), 1), ("slowest", least_of(little), 1))


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench.arm", description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"), help="the build folder (default: build)")
    parser.add_argument("--models", nargs="+", choices=CHOICES, default=CHOICES)
    parser.add_argument("--top", type=int, default=0, help="how many of wick's costliest functions to list")
    args = parser.parse_args()
    models = [MODELS[name] for name in CHOICES if name in args.models]
    prepare({model: list(filter(model.runs_on, OWN)) for model in models})
    for line in report(args.build, models, args.top):
        print(line, flush=True)


if __name__ == "__main__":
    main()
