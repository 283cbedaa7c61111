"""An SVG chart of each contender's speed, relative to ExecuTorch's."""

from html import escape

from bench.compare.catalog import CONTENDERS, EXECUTORCH, MODELS
from bench.compare.measure import Heat
from bench.compare.report import speedup, title_of

COLOURS = dict(
    zip(CONTENDERS, ["#d9480f", "#ffa94d", "#495057", "#1c7ed6", "#0ca678", "#9775fa"], strict=True)
)
LEFT, TOP, PANEL_WIDTH, BAR, GAP = 160, 72, 300, 9, 10
LONGEST_BAR = PANEL_WIDTH - 45


def text(x: float, y: float, words: str, attributes: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {attributes}>{escape(words)}</text>'


def box(x: float, y: float, width: float, height: float, colour: str) -> str:
    return f'<rect x="{x:.0f}" y="{y:.0f}" width="{width:.0f}" height="{height:.0f}" fill="{colour}"/>'


def chart(heats: list[Heat]) -> str:
    """A panel for each number of threads. Every heat must include ExecuTorch."""
    counts = sorted({heat.threads for heat in heats})
    groups: dict[str, dict[str, dict[int, float]]] = {}  # By title, contender and threads.
    for heat in heats:
        for task in (model := MODELS[heat.model]).tasks:
            for name, contender in CONTENDERS.items():
                if ratio := speedup(heat, task, contender, EXECUTORCH):
                    groups.setdefault(title_of(model, task), {}).setdefault(name, {})[heat.threads] = ratio
    scale = LONGEST_BAR / max(max(bars.values()) for group in groups.values() for bars in group.values())
    left = {threads: LEFT + i * PANEL_WIDTH for i, threads in enumerate(counts)}

    parts = [text(10, 18, "Speed relative to ExecuTorch (longer is faster)", 'font-weight="bold"')]
    x = 10
    for name, contender in CONTENDERS.items():
        if any(name in group for group in groups.values()):
            parts += [box(x, 30, 10, 10, COLOURS[name]), text(x + 14, 39, contender.title)]
            x += 30 + 7 * len(contender.title)
    parts += [text(left[count], TOP - 8, f"{count} thread{'s' * (count > 1)}") for count in counts]
    y = TOP
    for title, group in groups.items():
        parts.append(text(LEFT - 8, y + len(group) * BAR / 2 + 4, title, 'text-anchor="end"'))
        for name, bars in group.items():
            for threads, ratio in bars.items():
                parts.append(box(left[threads], y, ratio * scale, BAR - 1, COLOURS[name]))
                parts.append(
                    text(left[threads] + ratio * scale + 3, y + BAR - 2, f"{ratio:.2f}", 'font-size="9"')
                )
            y += BAR
        y += GAP
    width = max(x, LEFT + len(counts) * PANEL_WIDTH)
    size = f'width="{width}" height="{y}" viewBox="0 0 {width} {y}"'
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="12">'
    return "\n".join([opening, box(0, 0, width, y, "white"), *parts, "</svg>\n"])
