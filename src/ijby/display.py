"""Tables and columns as people read them. Cells and names stay text, whatever they hold."""

import html
import shutil
import unicodedata
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ijby.data.dtypes import Kind
from ijby.data.frame import Frame
from ijby.data.python import to_list
from ijby.data.vector import Vector

_ALL_ROWS_UP_TO = 20
_END_ROWS = 5
_CELL_WIDTH = 36
_MOST_COLUMNS = 60
_GAP = "…"
_SIGNIFICANT_DIGITS = 7


class _Shown(NamedTuple):
    """A column's name, its type and then its cells, as text."""

    lines: list[str]
    to_right: bool

    @property
    def width(self) -> int:
        return max(map(_width, self.lines))


def _width(text: str) -> int:
    """In a terminal's cells."""
    if text.isascii():
        return len(text)
    wide = sum(unicodedata.east_asian_width(char) in "WF" for char in text)
    return len(text) + wide - sum(unicodedata.category(char) in ("Mn", "Me") for char in text)


def _printable(text: str) -> str:
    """Cut to fit a cell, with control characters escaped."""
    text = "".join(c if c.isprintable() else repr(c)[1:-1] for c in text[: _CELL_WIDTH + 1])
    return text if len(text) <= _CELL_WIDTH else text[: _CELL_WIDTH - 1] + _GAP


def _floats(values: Sequence[float | None]) -> list[str]:
    """With the same number of decimals, so that the points line up, unless sizes differ widely."""
    short = {v: f"{v:.{_SIGNIFICANT_DIGITS}g}" for v in values if v is not None}
    finite = [v for v in short if np.isfinite(v)]
    if any(v and not 1e-4 <= abs(v) < 1e15 for v in finite):
        return ["None" if v is None else short[v] for v in values]
    needed = (len(short[v].partition(".")[2]) for v in finite if "e" not in short[v])
    decimals = min(max([1, *needed]), _SIGNIFICANT_DIGITS + 3)
    return ["None" if v is None else f"{v:.{decimals}f}" for v in values]


def _cell(value: Any, kind: Kind) -> str:
    if kind is Kind.DATETIME and hasattr(value, "tzinfo"):
        return str(value.replace(tzinfo=None))  # the type names the zone
    if isinstance(value, str) and (value in ("", "None") or value != value.strip()):
        return _printable(repr(value))  # quoted, or it would pass for something else
    return _printable(str(value))


def _rows_shown(nrow: int) -> list[int]:
    ends = [*range(_END_ROWS), *range(nrow - _END_ROWS, nrow)]
    return list(range(nrow)) if nrow <= _ALL_ROWS_UP_TO else ends


def _cells(vector: Vector, rows: list[int]) -> list[str]:
    values, kind = to_list(vector.take(np.array(rows, np.int32))), vector.dtype.kind
    cells = _floats(values) if kind is Kind.FLOAT else [_cell(value, kind) for value in values]
    return _with_gap(cells, len(vector))


def _with_gap(cells: list[str], nrow: int) -> list[str]:
    return cells if len(cells) == nrow else [*cells[:_END_ROWS], _GAP, *cells[_END_ROWS:]]


def _shown(frame: Frame, room: float) -> tuple[list[_Shown], list[str]]:
    """The row numbers and the first columns that fit in `room`, and the names of the others."""
    rows = _rows_shown(frame.nrow)
    columns = [_Shown(["", "", *_with_gap(list(map(str, rows)), frame.nrow)], True)]
    names = list(frame.columns)
    room -= columns[0].width
    for at, (name, vector) in enumerate(frame.columns.items()):
        lines = [_printable(name), _printable(str(vector.dtype)), *_cells(vector, rows)]
        column = _Shown(lines, vector.dtype.is_number)
        room -= column.width + 2
        if at and (room < 0 or at == _MOST_COLUMNS):
            return columns, names[at:]
        columns.append(column)
    return columns, []


def _caption(frame: Frame) -> str:
    ncol = len(frame.columns)
    parts = [f"{frame.nrow:,} row{'s' * (frame.nrow != 1)} x {ncol:,} column{'s' * (ncol != 1)}"]
    if frame.key:
        parts.append(f"key: {', '.join(map(_printable, frame.key))}")
    parts += [f"index: {', '.join(map(_printable, names))}" for names in frame.indices]
    return "; ".join(parts)


def _others(names: list[str]) -> str:
    listed = ", ".join(map(_printable, names[:_MOST_COLUMNS]))
    return f"{len(names):,} more: {listed}{f', {_GAP}' * (len(names) > _MOST_COLUMNS)}"


def table_text(frame: Frame) -> str:
    if not frame.columns:
        return f"[{_caption(frame)}]"
    columns, others = _shown(frame, shutil.get_terminal_size((100, 24)).columns)
    padded = []
    for column in columns:
        width = column.width
        spaces = [" " * (width - _width(line)) for line in column.lines]
        pairs = zip(spaces, column.lines, strict=True)
        padded.append([space + line if column.to_right else line + space for space, line in pairs])
    lines = ["  ".join(cells).rstrip() for cells in zip(*padded, strict=True)]
    return "\n".join([*lines, f"[{_caption(frame)}{f'; {_others(others)}' * bool(others)}]"])


def table_html(frame: Frame) -> str:
    columns, others = _shown(frame, float("inf"))

    def row(at: int, tag: str, style: str = "") -> str:
        cells = (
            f'<{tag} style="text-align:{"right" if column.to_right else "left"};{style}">'
            f"{html.escape(column.lines[at])}</{tag}>"
            for column in columns
        )
        return f"<tr>{''.join(cells)}</tr>"

    head = row(0, "th") + row(1, "td", "opacity:.6")
    body = "".join(row(at, "td") for at in range(2, len(columns[0].lines)))
    caption = html.escape(_caption(frame) + f"; {_others(others)}" * bool(others))
    # The classes keep MathJax from reading dollar signs in cells as formulas.
    return (
        '<div class="tex2jax_ignore mathjax_ignore">'
        f"<table><thead>{head}</thead><tbody>{body}</tbody></table><small>{caption}</small></div>"
    )


def column_text(vector: Vector) -> str:
    rows = _rows_shown(len(vector))
    values = to_list(vector.take(np.array(rows, np.int32)))
    plain = vector.dtype.is_temporal
    cells = [_printable(str(value) if plain else repr(value)) for value in values]
    size = "" if len(rows) == len(vector) else f", {len(vector):,} rows"
    return f"Column([{', '.join(_with_gap(cells, len(vector)))}], {vector.dtype}{size})"
