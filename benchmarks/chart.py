"""The scores as an SVG chart. It has no background, and its colours suit light and dark pages."""

import math
from statistics import geometric_mean

from benchmarks.queries import SCORED
from benchmarks.record import Record
from benchmarks.report import measured, scores

INK, WIN, LOSS = "#767e88", "#2f81d8", "#d9622b"
WIDTH, LEFT, RIGHT, TOP, STEP = 640, 140, 44, 64, 17


def chart(record: Record) -> str:
    """A bar for each query, best first, from 1 along a scale of doublings."""
    scored = scores(measured(record, SCORED))
    powers = [0.0, 1.0, *map(math.log2, scored.values())]
    low, high = math.floor(min(powers)), math.ceil(max(powers))
    bottom = TOP + STEP * len(scored)

    def x(score: float) -> float:
        return round(LEFT + (math.log2(score) - low) / (high - low) * (WIDTH - LEFT - RIGHT), 1)

    title = "How many times as fast as the fastest peer"
    about = f"{record.rows:,} rows"
    if scored:
        about += f"; geometric mean of {len(scored)} queries: {geometric_mean(scored.values()):.1f}"
    if record.borrowed:
        about += "; not from one run"
    marks = [_text(0, 16, title, 'font-size="15" font-weight="bold"'), _text(0, 34, about)]
    for tick in (2.0**power for power in range(low, high + 1)):
        line = f'd="M{x(tick)} {TOP - 4}V{bottom}" stroke-opacity="{1 if tick == 1 else 0.25}"'
        marks.append(f'<path {line} stroke="{INK}"/>')
        marks.append(_text(x(tick), TOP - 9, f"{tick:g}", 'text-anchor="middle"'))
    for place, name in enumerate(sorted(scored, key=scored.__getitem__, reverse=True)):
        score, y = scored[name], TOP + STEP * place
        bar = f'd="M{x(1)} {y + 2}H{x(score)}v12H{x(1)}z" fill="{WIN if score >= 1 else LOSS}"'
        marks.append(f"<path {bar}/>")
        marks.append(_text(LEFT - 10, y + 12, name, 'text-anchor="end"'))
        marks.append(_text(x(max(score, 1)) + 5, y + 12, f"{score:.{1 if score >= 1 else 2}f}"))
    size = f'width="{WIDTH}" height="{bottom + 4}" viewBox="0 0 {WIDTH} {bottom + 4}"'
    style = f'font-family="sans-serif" font-size="12" fill="{INK}"'
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" role="img" {size} {style}>'
    return "\n".join([opening, f"<title>{title}</title>", *marks, "</svg>\n"])


def _text(x: float, y: float, text: str, attributes: str = "") -> str:
    return f'<text x="{x:g}" y="{y:g}" {attributes}>{text}</text>'
