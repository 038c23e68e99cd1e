"""Finds the line at which a table starts, below any title, comments or settings."""

from collections import Counter
from collections.abc import Iterator
from itertools import groupby, pairwise
from typing import NamedTuple

from ijby.io.lines import TYPED_ROWS, Heading, Line, Lines, is_typed

_PADDED_TITLES = 30  # the most that may come together


class Top(NamedTuple):
    line: Line
    heading: Heading
    width: int  # of the rows, which may not be that of their header


def rows_below(lines: Lines, head: list[Line], line: Line, width: int) -> list[Line]:
    return [
        row
        for row in head
        if row.begin > line.begin and row.fields == width and not lines.is_comment(row)
    ]


def top_at(lines: Lines, head: list[Line], line: Line) -> Top:
    """For a table that is known to start at `line`."""
    rows = rows_below(lines, head, line, line.fields)
    if not rows and (wider := rows_below(lines, head, line, line.fields + 1)):
        return Top(line, Heading.NAMES, wider[0].fields)
    heading = lines.heading(line, rows)
    if heading is not Heading.TEXT and has_quoted_names(lines, line):
        # Quotes mark names, unless the rows have them too.
        quotes_rows = heading.is_row and rows and all(map(lines.is_all_quoted, rows[:TYPED_ROWS]))
        heading = Heading.LIKELY_ROW if quotes_rows else Heading.NAMES
    return Top(line, heading, line.fields)


def has_quoted_names(lines: Lines, line: Line) -> bool:
    """Whether all its cells are quoted and, but for one above row names, filled."""
    is_filled = line.filled >= line.fields - lines.text(line).startswith('""')
    return is_filled and lines.is_all_quoted(line)


def usual_width(lines: Lines, head: list[Line]) -> int:
    widths = Counter(line.fields for line in head if line.fields > 1 and not lines.is_comment(line))
    return max(widths, key=widths.__getitem__, default=1)


def find_top(lines: Lines, head: list[Line], skips_padded: bool) -> Top:
    """Requires: some line of `head` is not blank."""
    first = next(line for line in head if line.fields or line.is_faulty)
    if lines.file.dialect.blank_lines:
        return _top_of_one_column(lines, head)
    width = usual_width(lines, head)
    is_plain = not skips_padded and not lines.is_comment(first)
    if first.fields == width and (is_plain or has_quoted_names(lines, first)):
        return top_at(lines, head, first)
    if header := _first_sure_header(lines, head, width):
        return Top(header, Heading.NAMES, header.fields)
    records = rows_below(lines, head, first._replace(begin=-1), width)
    top = _top_by_width(lines, head, records) if records else top_at(lines, head, first)
    return top if top.heading is Heading.NAMES else _with_line_above(lines, head, top)


def _top_of_one_column(lines: Lines, head: list[Line]) -> Top:
    """A title is known only by text, a blank line, and then a name above numbers or dates."""
    first = head[:_PADDED_TITLES]
    filled = [line for line in first if not lines.is_blank(line)]
    filled = filled or [next(line for line in head if not lines.is_blank(line))]
    start = next((at for at, line in enumerate(filled) if not lines.is_comment(line)), 0)
    top = top_at(lines, head, filled[start])
    if start == 1 and top.heading is not Heading.NAMES:  # such as "# of items"
        top = top_at(lines, head, filled[0])
    if top.heading is Heading.TEXT and not has_quoted_names(lines, top.line):
        for above, line in pairwise(filled):
            if is_typed(lines.types([above], 1)[0]):
                break
            if (
                above.end < line.begin
                and (lower := top_at(lines, head, line)).heading is Heading.NAMES
            ):
                return lower._replace(width=1)
    return top._replace(width=1)


def blocks_of(lines: Lines, head: list[Line]) -> Iterator[list[Line]]:
    """The stretches of lines that have the same several fields, between empty lines."""

    def width(line: Line) -> int:
        return 0 if line.is_empty or lines.is_comment(line) else line.fields

    return (list(block) for fields, block in groupby(head, width) if fields > 1)


def _first_sure_header(lines: Lines, head: list[Line], width: int) -> Line | None:
    """The first line that is text above numbers or dates, unless rows have begun before it.

    Settings such as `Gain,2` can look like that, so one row, or a narrow block, may not do.
    """
    weak = None
    for at, block in enumerate(blocks_of(lines, head)):
        start = _header_in(lines, block)
        if start is None:
            if block[0].fields == width and _are_rows(lines, block):
                break
        elif len(block) > start + 2 and (block[0].fields >= width or at == 0):
            return block[start]
        elif block[0].fields == width:
            weak = block[start]
    return weak


def _header_in(lines: Lines, block: list[Line]) -> int | None:
    """Titles that a spreadsheet has padded with separators fill fewer cells than a header."""
    full, found = max(line.filled for line in block), None
    for at, line in enumerate(block[:-1][:_PADDED_TITLES]):
        is_header = lines.heading(line, block[at + 1 :]) is Heading.NAMES
        is_setting = line.filled <= 2 and lines.cells(block[at + 1])[0].endswith((":", "="))
        if is_header and not is_setting:
            found = at
        elif found is not None:
            break
        if line.filled == full and not _is_prose(lines, line, block[at + 1]):
            break
    return found


def _is_prose(lines: Lines, line: Line, below: Line) -> bool:
    return ", " in lines.text(line) and ", " not in lines.text(below)


def _are_rows(lines: Lines, block: list[Line]) -> bool:
    is_dense = all(line.filled > max(line.fields // 2, 2) for line in block)
    return (is_dense and len(block) > 2) or is_typed(lines.types(block[1:], 1)[0])


def _top_by_width(lines: Lines, head: list[Line], records: list[Line]) -> Top:
    """The first of the records that is no padded title."""
    full = max(line.filled for line in records)

    def is_title(line: Line) -> bool:
        lacks_only_index = 0 < line.filled == full - 1 and not lines.cells(line)[0]
        return 2 * line.filled <= full and not lacks_only_index

    start = next((at for at, line in enumerate(records) if not is_title(line)), 0)
    top = top_at(lines, head, records[start])
    above = [line for line in records[:start] if line.filled]
    if above and top.heading.is_row:
        top = top_at(lines, head, above[-1])
        return top if top.heading is Heading.NAMES else top_at(lines, head, above[0])
    return top


def _with_line_above(lines: Lines, head: list[Line], top: Top) -> Top:
    """Takes the line above for the header, even if it does not fit, unless it reads as a title."""
    at = head.index(top.line)
    if at == 0 or (above := head[at - 1]).is_empty:
        return top
    is_spaced = lines.file.dialect.gap > 0
    if lines.is_comment(above):
        fits = above.fields == top.width + (lines.file.dialect.gap == 1)
        return Top(above, Heading.NAMES, top.width) if fits and top.heading.is_row else top
    if above.is_faulty or above.fields == top.width:
        return top
    is_alone = at == 1 or head[at - 2].fields != above.fields
    if is_spaced:
        has_labels = top.width > 2 and not lines.types([top.line], 1)[0]
        is_set_off = has_labels or lines.text(above).startswith(('"', " "))
        lacks_one = above.fields == top.width - 1 and is_set_off
        return Top(above, Heading.NAMES, top.width) if lacks_one else top
    if (above.fields == 1 and not lines.is_all_quoted(above)) or _is_prose(lines, above, top.line):
        return top
    while not is_alone and at > 1 and head[at - 2].fields == above.fields:
        at -= 1
    return Top(head[at - 1], Heading.NAMES, top.width if is_alone else above.fields)
