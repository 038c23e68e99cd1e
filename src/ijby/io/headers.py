"""Whether a table's first line has names, and what its columns are called."""

from collections import Counter
from collections.abc import Collection
from typing import NamedTuple

from ijby.errors import listed, shown
from ijby.io.delimited import File
from ijby.io.lines import Heading, Line, Lines, is_typed
from ijby.io.titles import Top, blocks_of, rows_below


class Hints(NamedTuple):
    """What the user has said of the layout."""

    header: bool | None = None
    skip: int | str | None = None
    nrows: int | None = None
    names: Collection[str] = ()  # of columns that other options speak of


def has_header(lines: Lines, top: Top, hints: Hints, doubts: list[str]) -> bool:
    if hints.header is not None:
        return hints.header
    if top.heading in (Heading.NAMES, Heading.TEXT):
        return True
    cells = lines.cells(top.line)
    if not set(hints.names).isdisjoint(cells):
        return True
    if top.heading is not Heading.ROW:
        doubts.append(doubt_of_top(lines.file, cells, top.heading.is_row))
    return not top.heading.is_row


def doubt_of_top(file: File, cells: list[str], is_row: bool) -> str:
    return (
        f"the first line of {file.name} was taken for {'a row' if is_row else 'names'}, but might "
        f"not be: {listed(cells)}. Pass header=True if it has names, or else header=False."
    )


def fitted_header(lines: Lines, top: Top, rows: list[Line], doubts: list[str]) -> list[str]:
    """A name for each field of the rows, if the header has a known reason to have more or fewer."""
    names, width = lines.cells(top.line), top.width
    if len(names) == width + 1 and names[0] == "#":
        return names[1:]
    if len(names) > width and not any(names[width:]):
        return names[:width]
    if len(names) != width - 1 or lines.file.dialect.fill:
        return names
    rows = rows_below(lines, rows, top.line, width)
    cells = [lines.cells(row) for row in rows[:20]]
    if not any(row[-1] for row in cells):
        return [*names, ""]
    labels = {row[0] for row in cells} - {""}
    is_quoted = lines.is_all_quoted(top.line) and all(lines.text(row)[0] == '"' for row in rows)
    has_labels = len(cells) > 1 and not any(lines.types(rows, 1))
    has_labels &= not any(", " in lines.text(row) for row in rows)
    if len(labels) < len(cells) or not (
        is_quoted or has_labels or lines.file.dialect.sep in b"\t "
    ):
        return names
    if not is_quoted:
        doubts.append(
            f"the header of {lines.file.name} has one name fewer than its rows have fields, so the "
            "first was taken for row names, V1. Pass fill=True if it is the last that has no name."
        )
    return ["", *names]


def check_one_header(
    lines: Lines, header: Line, rows: list[Line], hints: Hints, doubts: list[str]
) -> None:
    """A second header would quietly turn every column to text."""
    file, width, size = lines.file, header.fields, header.end - header.begin
    for block in blocks_of(lines, rows[: hints.nrows]):
        at = rows.index(block[0])
        is_first, is_apart = at == 0, at > 0 and rows[at - 1].fields == 0
        if block[0].fields != width or len(block) < 3 or not (is_first or is_apart):
            continue
        own, below = lines.types(block[:1], width), lines.types(block[1:], width)
        if any(map(is_typed, own)) or not any(map(is_typed, below)):
            continue
        if lines.heading(block[0], block[1:]) is not Heading.NAMES:
            continue
        if is_apart and lines.count_typed(rows[:at], width):
            remedy = "Read one at a time, with skip= and nrows=."
            raise file.error(block[0].begin, "starts a second table", remedy)
        if is_first and hints.header is None:
            doubts.append(
                f"the first row of {file.name} looks like names or units, and makes its columns "
                f"text: {shown(lines.text(block[0]))}. Pass skip= to start lower, or header=True."
            )
    names = file.bytes_of((header.begin, size))
    alike = (row for row in rows[: hints.nrows] if row.end - row.begin == size)
    if (
        width > 1
        and hints.header is None
        and any(file.bytes_of((row.begin, size)) == names for row in alike)
    ):
        doubts.append(
            f"the names of {file.name} come again among its rows, as if files were joined. Pass "
            "fread a list of those files, or header=True if this is right."
        )


def unique_names(given: list[str]) -> list[str]:
    """V1, V2… for empty names, and a suffix for repeats. No name in the file goes to another."""
    reserved, repeats = set(given), Counter[str]()
    names: dict[str, None] = {}
    for number, text in enumerate(given, 1):
        name = stem = text or f"V{number}"
        while name in names or (name != text and name in reserved):
            repeats[stem] += 1
            name = f"{stem}_{repeats[stem]}"
        names[name] = None
    return list(names)
