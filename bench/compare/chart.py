"""An SVG chart of wick's speed on each model, relative to the fastest peer's."""

from html import escape

from bench.compare.catalog import MODELS
from bench.compare.measure import Heat
from bench.compare.report import lead, title_of

AHEAD, BEHIND, LINE = "#d9480f", "#868e96", "#212529"
LEFT, TOP, PANEL_WIDTH, BAR, GAP = 180, 52, 340, 14, 6
LONGEST_BAR = PANEL_WIDTH - 130


def text(x: float, y: float, words: str, attributes: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {attributes}>{escape(words)}</text>'


def box(x: float, y: float, width: float, height: float, colour: str) -> str:
    return f'<rect x="{x:.0f}" y="{y:.0f}" width="{width:.0f}" height="{height:.0f}" fill="{colour}"/>'


def chart(heats: list[Heat]) -> str:
    """A panel for each number of threads. Some heat must include wick and a peer."""
    counts = sorted({heat.threads for heat in heats})
    rows: dict[str, dict[int, tuple[float, str]]] = {}  # By title and threads.
    for heat in heats:
        for task in (model := MODELS[heat.model]).tasks:
            if found := lead(heat, task):
                rows.setdefault(title_of(model, task), {})[heat.threads] = found[0], found[1].title
    scale = LONGEST_BAR / max(ratio for bars in rows.values() for ratio, _ in bars.values())
    left = {threads: LEFT + i * PANEL_WIDTH for i, threads in enumerate(counts)}

    heading = "wick's speed over that of the fastest peer (longer is faster; the line is a tie)"
    parts = [text(10, 18, heading, 'font-weight="bold"')]
    parts += [text(left[count], TOP - 8, f"{count} thread{'s' * (count > 1)}") for count in counts]
    y = TOP
    for title, bars in rows.items():
        parts.append(text(LEFT - 8, y + BAR - 3, title, 'text-anchor="end"'))
        for threads, (ratio, peer) in bars.items():
            parts.append(box(left[threads], y, ratio * scale, BAR, AHEAD if ratio >= 1 else BEHIND))
            label = f"{ratio:.2f}x {peer}"
            parts.append(
                text(left[threads] + max(ratio, 1) * scale + 4, y + BAR - 3, label, 'font-size="10"')
            )
        y += BAR + GAP
    parts += [box(left[count] + scale, TOP, 1, y - TOP - GAP, LINE) for count in counts]
    width = LEFT + max(len(counts), 2) * PANEL_WIDTH
    size = f'width="{width}" height="{y}" viewBox="0 0 {width} {y}"'
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="12">'
    return "\n".join([opening, box(0, 0, width, y, "white"), *parts, "</svg>\n"])
