"""Tables and columns as people read them. Cells and names stay text, whatever they hold."""

from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from ijby.data.arrays import Positions
from ijby.data.dtypes import Kind
from ijby.data.frame import Frame
from ijby.data.python import to_list
from ijby.data.vector import Vector

_ALL_ROWS_UP_TO = 20
_END_ROWS = 5
_CELL_WIDTH = 36
_CELL_CHARACTERS = 3 * _CELL_WIDTH  # some take no room
_MOST_COLUMNS = 60
_MOST_NAMES = 30
_GAP = "…"
_SIGNIFICANT_DIGITS = 7
_EXACT_DIGITS = 15  # any more show how a float was rounded in binary


class _Shown(NamedTuple):
    """A column's name, its type and then its cells, as text."""

    lines: list[str]
    to_right: bool

    @property
    def width(self) -> int:
        return max(map(_width, self.lines))

    def padded(self) -> list[str]:
        width = self.width
        pairs = ((" " * (width - _width(line)), line) for line in self.lines)
        return [space + line if self.to_right else line + space for space, line in pairs]


def _width(text: str) -> int:
    """In a terminal's cells. Requires: it is printable."""
    if text.isascii():
        return len(text)
    from wcwidth import wcswidth

    return int(wcswidth(text))


def _cut(text: str, width: int) -> str:
    if _width(text) <= width:
        return text
    while text and _width(text) >= width:
        text = text[:-1]
    return text + _GAP


def _printable(text: str) -> str:
    """Cut to fit a cell. What a terminal would obey or hide, such as a bidi mark, is escaped."""
    start = text[:_CELL_CHARACTERS] + _GAP * (len(text) > _CELL_CHARACTERS)
    return _cut("".join(c if c.isprintable() else repr(c)[1:-1] for c in start), _CELL_WIDTH)


def _floats(values: Sequence[float | None]) -> list[str]:
    """With the same number of decimals, so that the points line up, unless sizes differ widely."""
    short = {v: f"{v:.{_SIGNIFICANT_DIGITS}g}" for v in values if v is not None}
    finite = [v for v in short if np.isfinite(v)]
    needed = (len(short[v].partition(".")[2]) for v in finite if "e" not in short[v])
    decimals = min(max([1, *needed]), _SIGNIFICANT_DIGITS + 3)
    largest = 10.0 ** (_EXACT_DIGITS - decimals * (decimals > 1))
    if any(v and not 1e-4 <= abs(v) < largest for v in finite):
        return ["None" if v is None else short[v] for v in values]
    return ["None" if v is None else f"{v:.{decimals}f}" for v in values]


def _label(text: str) -> str:
    """Quoted, if it would pass for something else."""
    start = text[: _CELL_CHARACTERS + 1]
    return _printable(
        repr(start) if start in ("", "None", _GAP) or start != start.strip() else start
    )


def _times(vector: Vector, offsets: bool = False) -> list[str]:
    """On the local clock, and with the nanoseconds that Python drops."""
    steps = vector.data.tolist()
    if -(2**63) in steps:  # NumPy's NaT, which only a count can show
        least = vector.data == np.int64(-(2**63))
        others = _times(vector.like(np.where(least, 0, vector.data), vector.mask), offsets)
        return [
            f"{count} {vector.dtype.unit}" if count == -(2**63) and cell != "None" else cell
            for count, cell in zip(steps, others, strict=True)
        ]
    signs = ["-" * (vector.dtype.kind is Kind.DURATION and count < 0) for count in steps]
    if any(signs):  # Python would write a second less than nothing as "-1 day, 23:59:59"
        vector = vector.like(np.abs(vector.data), vector.mask)
    cells = []
    for value, count, sign in zip(to_list(vector), vector.data.tolist(), signs, strict=True):
        cell = clock = str(value.replace(tzinfo=None) if hasattr(value, "tzinfo") else value)
        if vector.dtype.unit == "ns" and count % 1000:
            cell = f"{cell.partition('.')[0]}.{count % 10**9:09}"
        offset = str(value).removeprefix(clock) * offsets
        cells.append("None" if value is None else sign + cell + offset)
    return cells


def _values(vector: Vector) -> list[Any]:
    """Of a long string, only as much as a cell could show, and one character more."""
    if not vector.dtype.is_text:
        return to_list(vector)
    offsets, text = vector.pool.strings
    most = 4 * (_CELL_CHARACTERS + 2)  # a character has up to four bytes
    parts = [None if c < 0 else text[offsets[c] : offsets[c + 1]][:most] for c in vector.data]
    return [None if part is None else part.tobytes().decode(errors="ignore") for part in parts]


def _rows_shown(nrow: int) -> Positions:
    ends = [*range(_END_ROWS), *range(nrow - _END_ROWS, nrow)]
    return np.array(range(nrow) if nrow <= _ALL_ROWS_UP_TO else ends, np.int64)


def _cells(vector: Vector) -> list[str]:
    if vector.dtype.kind is Kind.FLOAT:
        return _floats(to_list(vector))
    if vector.dtype.is_temporal:
        return _times(vector)
    return [_label(v) if isinstance(v, str) else _printable(str(v)) for v in _values(vector)]


def _with_gap(cells: list[str], nrow: int) -> list[str]:
    return cells if len(cells) == nrow else [*cells[:_END_ROWS], _GAP, *cells[_END_ROWS:]]


def _shown(frame: Frame, room: float) -> list[_Shown]:
    """The row numbers, and then the first columns that fit in `room`: at least one."""
    rows = _rows_shown(frame.nrow)
    columns = [_Shown(["", "", *_with_gap(list(map(str, rows)), frame.nrow)], True)]
    room -= columns[0].width
    for name, vector in islice(frame.columns.items(), _MOST_COLUMNS):
        cells = _with_gap(_cells(vector.take(rows)), frame.nrow)
        lines = [_label(name), _printable(str(vector.dtype)), *cells]
        room -= 2
        if len(columns) == 1 and room < _CELL_WIDTH:
            lines = [_cut(line, int(room)) for line in lines]
        column = _Shown(lines, vector.dtype.is_number)
        room -= column.width
        if room < 0 and len(columns) > 1:
            break
        columns.append(column)
    return columns


def _names(names: Iterable[str]) -> list[str]:
    first = list(map(_label, islice(names, _MOST_NAMES + 1)))
    first[_MOST_NAMES:] = [_GAP] * (len(first) > _MOST_NAMES)
    return [f"{name}," for name in first[:-1]] + first[-1:]


def _caption(frame: Frame, shown: int) -> list[str]:
    """In pieces, between which a line may break."""
    ncol = len(frame.columns)
    parts = [
        [f"{frame.nrow:,} row{'s' * (frame.nrow != 1)} x", f"{ncol:,} column{'s' * (ncol != 1)}"]
    ]
    if frame.key:
        parts.append(["key:", *_names(frame.key)])
    parts += [["index:", *_names(names)] for names in frame.indices]
    if shown < ncol:
        parts.append([f"{ncol - shown:,} more:", *_names(islice(frame.columns, shown, None))])
    for part in parts[:-1]:
        part[-1] += ";"
    return [piece for part in parts for piece in part]


def _in_brackets(pieces: list[str], width: int) -> list[str]:
    lines = ["[" + _cut(pieces[0], width - 2)]
    for piece in pieces[1:]:
        if _width(f"{lines[-1]} {piece}]") <= width:
            lines[-1] += " " + piece
        else:
            lines.append(" " + _cut(piece, width - 2))
    return [*lines[:-1], lines[-1] + "]"]


def table_text(frame: Frame) -> str:
    import shutil

    width = shutil.get_terminal_size((100, 24)).columns
    columns = _shown(frame, width)
    lines = [
        "  ".join(cells).rstrip() for cells in zip(*(c.padded() for c in columns), strict=True)
    ]
    caption = _in_brackets(_caption(frame, len(columns) - 1), width)
    return "\n".join([*lines, *caption] if frame.columns else caption)


def table_html(frame: Frame) -> str:
    """It sets no colour, so that it suits a light page and a dark one."""
    import html

    columns = _shown(frame, float("inf"))

    def cell(column: _Shown, line: int) -> str:
        text, tag = column.lines[line], "td" if line else "th"
        faint = column is columns[0] or line == 1 or text in ("None", _GAP)
        style = f"text-align:{'right' if column.to_right else 'left'};white-space:pre"
        return f'<{tag} style="{style}{";opacity:.6" * faint}">{html.escape(text)}</{tag}>'

    rows = [
        f"<tr>{''.join(cell(column, line) for column in columns)}</tr>"
        for line in range(len(columns[0].lines))
    ]
    pieces = _caption(frame, len(columns) - 1)
    caption = " ".join(f"<bdi>{html.escape(piece)}</bdi>" for piece in pieces)
    # The classes keep MathJax from reading dollar signs in cells as formulas.
    return (
        '<div class="tex2jax_ignore mathjax_ignore" style="overflow-x:auto">'
        '<table style="margin:0;font-variant-numeric:tabular-nums">'
        f"<thead>{''.join(rows[:2])}</thead><tbody>{''.join(rows[2:])}</tbody></table>"
        f"<small>{caption}</small></div>"
    )


def column_text(vector: Vector) -> str:
    part = vector.take(_rows_shown(len(vector)))
    plain = vector.dtype.is_temporal
    cells = (
        _times(part, offsets=True)
        if plain
        else [_printable(repr(value)) for value in _values(part)]
    )
    size = "" if len(part) == len(vector) else f", {len(vector):,} rows"
    dtype = _printable(str(vector.dtype))
    return f"Column([{', '.join(_with_gap(cells, len(vector)))}], {dtype}{size})"
