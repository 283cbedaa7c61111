"""The table, the geometric means and the goals, as Markdown."""

import statistics
from collections.abc import Callable, Iterator

from bench.compare.catalog import (
    CONTENDERS,
    EXECUTORCH,
    LLAMA_CPP,
    MODELS,
    OWN,
    PEERS,
    PROMPT_TOKENS,
    SHORT_PROMPT,
    WICK,
    WICK_PLAIN,
    Contender,
    Model,
    Scheme,
)
from bench.compare.measure import Figures, Heat

TOKENS = {"run": PROMPT_TOKENS, SHORT_PROMPT: 8, "decode": 1}
ABSENT = "-"


def title_of(model: Model, task: str) -> str:
    if not model.decodes:
        return model.title
    return f"{model.title}, {'decoding' if task == 'decode' else f'{TOKENS[task]} tokens'}"


def speedup(heat: Heat, task: str, own: Contender, peer: Contender) -> float | None:
    """The median of the ratios within each round, which the machine's drift cancels out of."""
    if own.name not in heat.figures or peer.name not in heat.figures:
        return None
    ours, theirs = (heat.figures[contender.name].rounds_ms[task] for contender in (own, peer))
    return statistics.median(b / a for a, b in zip(ours, theirs, strict=True))


def lead(heat: Heat, task: str) -> tuple[float, Contender] | None:
    """The speed of wick's slower export over that of the fastest peer, and that peer."""
    pairs = [(ratio, peer) for own in OWN for peer in PEERS if (ratio := speedup(heat, task, own, peer))]
    return min(pairs, key=lambda pair: pair[0], default=None)


def share_of_peak(heat: Heat) -> str:
    figures = heat.figures.get(WICK.name) or heat.figures.get(WICK_PLAIN.name)
    if figures is None or heat.multiply_adds is None:
        return ABSENT
    rounds = zip(figures.rounds_ms["run"], heat.peak_rates, strict=True)
    return f"{statistics.median(heat.multiply_adds / (ms / 1e3) / peak for ms, peak in rounds):.0%}"


def ready_ms(figures: Figures) -> float:
    """Work that is put off until the first run counts as loading."""
    return figures.load_ms + max(0, figures.first_run_ms - figures.median_ms("run"))


def table(heats: list[Heat]) -> Iterator[str]:
    shown = [c for c in CONTENDERS.values() if any(c.name in heat.figures for heat in heats)]

    def row(*cells: str) -> str:
        return f"| {' | '.join(cells)} |"

    def speed(figures: Figures, model: Model, task: str) -> str:
        ms = figures.median_ms(task)
        return f"{TOKENS[task] * 1e3 / ms:.0f}/s" if model.decodes else f"{ms:.{2 if ms < 10 else 1}f}"

    titles = [c.title for c in shown]
    yield "Milliseconds a run, or tokens a second:\n"
    yield row("Model", "Threads", *titles, "Over the fastest peer", "Of peak")
    yield "|---|" + "--:|" * (len(shown) + 3)
    for heat in heats:
        model, own = MODELS[heat.model], [heat.figures.get(c.name) for c in shown]
        for task in model.tasks:
            cells = (speed(f, model, task) if f else ABSENT for f in own)
            ahead = f"{found[0]:.2f}x" if (found := lead(heat, task)) else ABSENT
            yield row(title_of(model, task), str(heat.threads), *cells, ahead, share_of_peak(heat))

    fewest = min(heat.threads for heat in heats)
    costs: dict[str, Callable[[Figures], float]] = {
        "Milliseconds to load": ready_ms,
        "Peak MiB": lambda figures: figures.peak_mib,
    }
    for caption, cost in costs.items():
        yield f"\n{caption}, with threads: {fewest}\n"
        yield row("Model", *titles)
        yield "|---|" + "--:|" * len(shown)
        for heat in (heat for heat in heats if heat.threads == fewest):
            own = [heat.figures.get(c.name) for c in shown]
            yield row(MODELS[heat.model].title, *(f"{cost(f):.0f}" if f else ABSENT for f in own))


class Standings:
    """The heats at one number of threads."""

    def __init__(self, heats: list[Heat], threads: int) -> None:
        self.heats = {heat.model: heat for heat in heats if heat.threads == threads}

    def leads(self, *schemes: Scheme) -> list[float | None]:
        """None for a model that was not timed in every runtime that can run it."""
        ratios: list[float | None] = []
        for model in (model for model in MODELS.values() if model.scheme in schemes):
            heat = self.heats.get(model.name)
            wanted = {name for name, contender in CONTENDERS.items() if model.runs_on(contender)}
            for task in model.tasks:
                found = lead(heat, task) if heat and wanted <= heat.figures.keys() else None
                ratios.append(found[0] if found else None)
        return ratios

    def memory_savings(self) -> list[float | None]:
        """ExecuTorch's peak over wick's."""
        savings = []
        for model in MODELS.values():
            figures = self.heats[model.name].figures if model.name in self.heats else {}
            for own in filter(model.runs_on, (WICK, WICK_PLAIN)):
                ours, theirs = figures.get(own.name), figures.get(EXECUTORCH.name)
                savings.append(theirs.peak_mib / ours.peak_mib if ours and theirs else None)
        return savings

    def means(self) -> Iterator[str]:
        for peer in PEERS:
            ratios = [
                min(both)
                for heat in self.heats.values()
                for task in MODELS[heat.model].tasks
                if (both := [ratio for own in OWN if (ratio := speedup(heat, task, own, peer))])
            ]
            if ratios:
                mean = statistics.geometric_mean(ratios)
                yield f"{mean:.2f}x the speed of {peer.title}, over {len(ratios)} rows"

    def goals(self) -> Iterator[str]:
        yield verdict(
            "Speed over the fastest peer's",
            ("float mean", mean_of(self.leads(Scheme.FLOAT)), 1.3),
            ("int8 mean", mean_of(self.leads(Scheme.INT8, Scheme.DYNAMIC_INT8)), 1.3),
            ("slowest", least_of(self.leads(*Scheme)), 0.95),
        )
        decoder = self.heats.get("decoder")
        yield verdict(
            "The decoder's speed over llama.cpp's",
            *((task, speedup(decoder, task, WICK, LLAMA_CPP) if decoder else None, 1.3) for task in TOKENS),
        )
        yield verdict("ExecuTorch's memory over wick's", ("least", least_of(self.memory_savings()), 1))


def mean_of(ratios: list[float | None]) -> float | None:
    return None if None in ratios else statistics.geometric_mean(filter(None, ratios))


def least_of(ratios: list[float | None]) -> float | None:
    return None if None in ratios else min(filter(None, ratios))


def verdict(goal: str, *parts: tuple[str, float | None, float]) -> str:
    """Each part is a name, its ratio if all of it was measured, and the least that passes."""
    outcome = "incomplete" if any(ratio is None for _, ratio, _ in parts) else "pass"
    if any(ratio is not None and ratio < least for _, ratio, least in parts):
        outcome = "FAIL"
    details = (
        f"{name} {'not measured' if ratio is None else f'{ratio:.3f}x'} (needs {least}x)"
        for name, ratio, least in parts
    )
    return f"{goal}: {outcome}; {'; '.join(details)}"


def report(heats: list[Heat]) -> Iterator[str]:
    yield from table(heats)
    for threads in sorted({heat.threads for heat in heats}):
        standings = Standings(heats, threads)
        peak = statistics.median(rate for heat in standings.heats.values() for rate in heat.peak_rates)
        yield f"\nThreads: {threads}. The peak is {peak / 1e9:.0f} billion multiply-adds a second.\n"
        yield from (f"- {line}" for line in (*standings.means(), *standings.goals()))
