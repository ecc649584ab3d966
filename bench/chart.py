"""Draws the ratios in the README's table of speeds: python -m bench.chart > docs/speed.svg"""

import math
import re
from html import escape
from pathlib import Path

README = Path(__file__).parents[1] / "README.md"
ROW = re.compile(r"^\| (.+?) \| .+? \| ([\d.]+x .+?) \| ([\d.]+x .+?) \|$", re.MULTILINE)
WIDTH, LEFT, RIGHT, STEP, TOP, BAR = 880, 350, 90, 42, 56, 15
TICKS = (0.5, 1, 2, 4, 8, 16, 32, 64)
INK, GRID = "#24292f", "#d0d7de"
COLOURS = {"an everyday script": "#9dbfd6", "an expert's script": "#1f4e6e"}


def place(ratio: float) -> float:
    share = math.log(ratio / TICKS[0]) / math.log(TICKS[-1] / TICKS[0])
    return LEFT + (WIDTH - LEFT - RIGHT) * share


def text(x: float, y: float, anchor: str, words: str) -> str:
    return f'<text x="{x:.0f}" y="{y + 4:.0f}" text-anchor="{anchor}">{escape(words)}</text>'


def bar(start: float, end: float, y: float, colour: str, label: str) -> list[str]:
    line = f'<path d="M{start:.0f} {y:.0f}H{end:.0f}" stroke="{colour}" stroke-width="{BAR}"/>'
    return [line, text(max(start, end) + 6, y, "start", label)]


def draw(readme: str) -> str:
    rows = ROW.findall(readme.replace("`", ""))
    bottom = TOP + STEP * len(rows)
    shapes = [text(LEFT, 16, "start", "Times as fast (log scale; left of 1x, gpuproc is slower)")]
    for number, (kind, colour) in enumerate(COLOURS.items()):
        start = LEFT + 200 * number
        shapes += bar(start, start + BAR, 38, colour, f"as {kind}")
    for tick in TICKS:
        colour = INK if tick == 1 else GRID
        shapes.append(f'<path d="M{place(tick):.0f} {TOP}V{bottom}" stroke="{colour}"/>')
        shapes.append(text(place(tick), bottom + 12, "middle", f"{tick}x"))
    for number, (job, *cells) in enumerate(rows):
        y = TOP + STEP * (number + 0.5)
        shapes.append(text(LEFT - 8, y, "end", job))
        for cell, colour, shift in zip(cells, COLOURS.values(), (-8, 8), strict=True):
            shapes += bar(place(1), place(float(cell.split("x")[0])), y + shift, colour, cell)
    size = f'width="{WIDTH}" height="{bottom + 26}"'
    style = f'font-family="sans-serif" font-size="13" fill="{INK}"'
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" {size} {style}>'
    return "\n".join([opening, f'<rect {size} fill="white"/>', *shapes, "</svg>"])


if __name__ == "__main__":
    print(draw(README.read_text()))
