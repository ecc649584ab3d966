"""Draws the ratios in the README's table of speeds: python -m bench.chart > docs/speed.svg"""

import math
import re
from html import escape
from pathlib import Path

README = Path(__file__).parents[1] / "README.md"
ROW = re.compile(r"^\| (.+?) \| .+? \| ([\d.]+)x (.+?) \|$", re.MULTILINE)
WIDTH, LEFT, RIGHT, STEP, TOP = 860, 340, 150, 26, 36
TICKS = (1, 2, 4, 8, 16, 32, 64)
INK, GRID, BAR = "#24292f", "#d0d7de", "#31688e"


def place(ratio: float) -> float:
    return LEFT + (WIDTH - LEFT - RIGHT) * math.log(ratio) / math.log(TICKS[-1])


def text(x: float, y: float, anchor: str, words: str) -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}">{escape(words)}</text>'


def draw(readme: str) -> str:
    rows = ROW.findall(readme.replace("`", ""))
    bottom = TOP + STEP * len(rows)
    shapes = [text(LEFT, 20, "start", "Times as fast as the fastest peer (log scale)")]
    for tick in TICKS:
        shapes.append(f'<path d="M{place(tick):.0f} {TOP}V{bottom}" stroke="{GRID}"/>')
        shapes.append(text(place(tick), bottom + 16, "middle", f"{tick}x"))
    for number, (job, ratio, peer) in enumerate(rows):
        y, end = TOP + STEP * number + STEP / 2, place(float(ratio))
        shapes.append(f'<path d="M{LEFT} {y:.0f}H{end:.0f}" stroke="{BAR}" stroke-width="16"/>')
        shapes.append(text(LEFT - 8, y + 4, "end", job))
        shapes.append(text(max(end, LEFT) + 6, y + 4, "start", f"{ratio}x {peer}"))
    size = f'width="{WIDTH}" height="{bottom + 26}"'
    style = f'font-family="sans-serif" font-size="13" fill="{INK}"'
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" {size} {style}>'
    return "\n".join([opening, f'<rect {size} fill="white"/>', *shapes, "</svg>"])


if __name__ == "__main__":
    print(draw(README.read_text()))
