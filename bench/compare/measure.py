"""Checks one model in each runtime, then times them in turns on the same cores."""

import json
import math
import os
import statistics
import subprocess
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from bench.compare.accuracy import distance
from bench.compare.catalog import DECODE_STEPS, SHORT_PROMPT, Contender, Model
from bench.compare.prepare import python_for
from bench.compare.runner import Runner

TURN_MS = 120


@dataclass
class Figures:
    """Of one contender."""

    load_ms: float
    first_run_ms: float
    peak_mib: float = 0
    error: float = 0
    rounds_ms: dict[str, list[float]] = field(default_factory=dict)  # For each of the model's tasks.
    miss: str = ""  # A message, if the error is past its tolerance.

    def median_ms(self, task: str) -> float:
        return statistics.median(self.rounds_ms[task])


@dataclass
class Heat:
    """One model at one number of threads."""

    model: str
    threads: int
    multiply_adds: int | None
    peak_rates: list[float] = field(default_factory=list)  # The machine's multiply-adds a second, by round.
    figures: dict[str, Figures] = field(default_factory=dict)


@contextmanager
def pinned(cores: int) -> Iterator[None]:
    """Keeps the processes started meanwhile to that many cores."""
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(allowed)[-cores:])
    try:
        yield
    finally:
        os.sched_setaffinity(0, allowed)


def start(build: Path, model: Model, contender: Contender, threads: int) -> Runner:
    command: list[str | Path] = [build / "bench/bench_runner"]
    if contender.runtime != "wick":
        command = [python_for(contender), "-m", "bench.compare.peers", contender.runtime]
    return Runner(command, model.file(contender.suffix), threads, model.inputs)


def result_of(runner: Runner, model: Model) -> np.ndarray:
    """Laid out like `model.expected`."""
    runner.ask("run")
    rows = [runner.output()]
    # A runner decodes from the prompt's end, and keeps only its latest output.
    for steps in range(1, DECODE_STEPS + 1) if model.decodes else ():
        runner.ask("decode", steps)
        rows.append(runner.output())
    return np.concatenate(rows)


def load_and_check(runner: Runner, model: Model, contender: Contender, tolerance: float) -> Figures:
    runner.answer()
    runner.model.read_bytes()  # Nobody waits for the disk.
    runner.reset_peak()
    idle_mib = runner.peak_mib()
    figures = Figures(load_ms=runner.ask("load")[0], first_run_ms=runner.ask("run")[0])
    runner.ask("run")
    if model.decodes:
        runner.ask("decode", DECODE_STEPS)
    figures.peak_mib = runner.peak_mib() - idle_mib
    figures.error = distance(result_of(runner, model), np.load(model.expected))
    if not figures.error <= tolerance:
        figures.miss = (
            f"error: {model.title} in {contender.title} is {figures.error:.3g} from PyTorch's result; "
            f"the limit is {tolerance:.3g}"
        )
    runner.freeze()
    return figures


def take_turn(runner: Runner, model: Model, figures: Figures) -> None:
    estimate_ms = figures.median_ms("run") if figures.rounds_ms else figures.first_run_ms
    # The others have emptied the caches. A run that fills a turn does so itself.
    warm_up = int(estimate_ms < TURN_MS)
    times = runner.ask("run", warm_up + math.ceil(TURN_MS / estimate_ms))[warm_up:]
    figures.rounds_ms.setdefault("run", []).append(statistics.median(times))
    if model.decodes:
        for task, count in (("decode", DECODE_STEPS), (SHORT_PROMPT, 5)):
            figures.rounds_ms.setdefault(task, []).append(statistics.median(runner.ask(task, count)))
    runner.freeze()


def measure(build: Path, model: Model, contenders: list[Contender], threads: int, rounds: int) -> Heat:
    facts = json.loads(model.file("facts.json").read_text())
    heat = Heat(model.name, threads, facts.get("multiply_adds"))
    with pinned(threads), ExitStack() as stack:
        order = []
        for contender in contenders:
            runner = stack.enter_context(closing(start(build, model, contender, threads)))
            heat.figures[contender.name] = load_and_check(runner, model, contender, facts["tolerance"])
            order.append((runner, heat.figures[contender.name]))
        for _ in range(math.ceil(rounds / 2) if model.slow else rounds):
            for runner, figures in order:
                take_turn(runner, model, figures)
            order.append(order.pop(0))
            peak = subprocess.check_output([build / "bench/multiply_add_peak", str(threads)])
            heat.peak_rates.append(float(peak))
    return heat
