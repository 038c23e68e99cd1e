"""Where the table in a delimited file starts and ends, and how it is cut into pieces."""

import re
from array import array
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import TypeAlias

from ijby import _native, settings
from ijby.errors import InvalidError, shown
from ijby.io.delimited import NO_MARK, NO_SEPARATOR, DamageError, File
from ijby.io.footers import FOOTER_LINES, comments_among_rows, find_footer
from ijby.io.headers import Hints, check_one_header, fitted_header, has_header, unique_names
from ijby.io.lines import HEAD_BYTES, HEAD_LINES, TYPED_ROWS, Heading, Line, Lines
from ijby.io.separators import with_separator
from ijby.io.titles import Top, find_top, has_quoted_names, top_at
from ijby.progress import Progress

Piece: TypeAlias = tuple[int, int, int]  # whole records: where they begin and end, and their count

# Each thread takes this many pieces before Python has a turn, to show progress and heed Ctrl-C.
WAVE_PIECES = 128

_FIRST_BYTES = 16
_SEP_LINE = re.compile(rb"sep=([^\w\"\r\n\x80-\xff])[,;\t]*(\r\n?|\n)", re.IGNORECASE)
_RULE = re.compile(r"(?=.*(---|===|[+|:]--))[-=+|:,;\t ]+")


@dataclass(frozen=True, slots=True)
class Layout:
    file: File
    names: list[str] = field(default_factory=list)  # one for each field of a record
    header: list[str] | None = None  # as the file has it
    starts: Sequence[int] = ()  # of the first few rows
    pieces: list[Piece] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)  # lines that have text but are not rows
    doubts: list[str] = field(default_factory=list)
    has_quoted_top: bool = False  # its first line is quoted, as names are, but passes for a row

    @property
    def count(self) -> int:
        return sum(rows for _, _, rows in self.pieces)


def find_layout(lines: Lines, hints: Hints) -> Layout:
    _check_is_text(lines.file)
    lines, begin = _after_skipping(lines, hints.skip)
    begin, comments = _after_long_preamble(lines.file, begin)
    lines, doubt = with_separator(lines, begin)
    head = lines.head(begin)
    if all(not (line.fields or line.is_faulty) or lines.is_blank(line) for line in head):
        return Layout(lines.file)
    top = _top(lines, head, hints)
    doubts = [] if doubt is None else [doubt]
    file = _trimming_if_padded(lines.file, top.line)
    skipped = [line for line in head if line.begin < top.line.begin]
    rows, header, begin = head[len(skipped) :], None, top.line.begin
    # Quotes round the names show a program's work, with no notes that look like rows.
    is_exact = not skipped and has_quoted_names(lines, top.line)
    if has_header(lines, top, hints, doubts):
        rows, begin = rows[1:], top.line.end
        if rows and not is_exact and _RULE.fullmatch(lines.text(rows[0], 1 << 20)):
            skipped.append(rows.pop(0))
            begin = skipped[-1].end
        header = fitted_header(lines._replace(file=file), top, rows, doubts)
        if not is_exact and hints.skip is None:
            check_one_header(lines, top.line, rows, hints, doubts)
    width = top.width if header is None else len(header)
    pieces = _pieces(file, begin, hints.nrows)
    if file.dialect.fill:
        width = max(width, _native.widest_record(file.native, pieces))
    elif width > 1 and (footer := _footer(lines, pieces, rows, width, not is_exact)):
        file, skipped = file.up_to(footer[0].begin), skipped + footer
        pieces = _cut(file, pieces)
    rows = [row for row in rows if row.fields == width and pieces and row.end <= pieces[-1][1]]
    starts = array("q", (row.begin for row in rows[:TYPED_ROWS]))
    names = unique_names((header or []) + [""] * (width - len(header or [])))
    notes = comments + [lines.text(line) for line in skipped if not line.is_empty]
    has_quoted_top = is_exact and header is None and hints.header is None
    return Layout(file, names, header, starts, pieces, notes, doubts, has_quoted_top)


def without_comments(layout: Layout, damage: DamageError, nrows: int | None) -> Layout | None:
    """The layout with comments skipped among its rows, if the damage is only one of those."""
    file = layout.file
    if file.dialect.comment != NO_MARK or file.bytes_of((damage.place, 1)) != b"#":
        return None
    begin = layout.pieces[0][0]
    if not (comments := comments_among_rows(file, begin, len(layout.names))):
        return None
    file = file.with_dialect(comment=ord("#"))
    pieces = _pieces(file, begin, nrows)
    return replace(layout, file=file, pieces=pieces, skipped=layout.skipped + comments)


def _check_is_text(file: File) -> None:
    """Raises at the zero bytes of UTF-16 or a binary format, which may well pass for UTF-8."""
    if (place := file.bytes_of((0, _FIRST_BYTES)).partition(b"\n")[0].find(0)) >= 0:
        raise file.error(
            place, "has zero bytes", "If it is text, name its encoding, such as encoding='utf-16'."
        )


def _after_skipping(lines: Lines, skip: int | str | None) -> tuple[Lines, int]:
    """The place after the lines that the user skips, and after Excel's `sep=;`."""
    file, begin = lines.file, 0
    if match := _SEP_LINE.match(file.data.data):
        begin = match.end()
        if file.dialect.sep == NO_SEPARATOR and match[1][0] != file.dialect.quote:
            lines = lines.with_dialect(sep=match[1][0])
    if isinstance(skip, str):
        if not (match := re.search(re.escape(skip.encode()), file.data.data)):
            raise InvalidError(f"no line of {file.name} has skip={shown(skip)}.")
        skip = _native.line_number(file.native, match.start()) - 1
    return lines, max(begin, _native.skip_lines(file.native, 0, min(skip or 0, 2**62)))


def _after_long_preamble(file: File, begin: int) -> tuple[int, list[str]]:
    """Passes blank lines and comments, if they would fill the lines that are judged.

    The last is left, as it may be the header. Returns the place, and the comments to report.
    """
    mark = bytes([file.dialect.comment])
    pattern = rb"(?:(?:(?:# |##|%b)[^\r\n]*+|[ \t]*+)(?:\r\n?|\n))*+" % re.escape(mark)
    match = re.compile(pattern).match(file.data.data, begin)
    found = match[0].splitlines(keepends=True)[:-1] if match else []
    size = sum(map(len, found))
    if len(found) < HEAD_LINES // 2 and size < HEAD_BYTES // 2:
        return begin, []
    comments = (line for line in found if line.strip() and not line.startswith(mark))
    return begin + size, [line.decode(errors="replace").rstrip() for line in comments]


def _top(lines: Lines, head: list[Line], hints: Hints) -> Top:
    dialect = lines.file.dialect
    first = next(line for line in head if line.fields or line.is_faulty)
    if dialect.blank_lines and hints.header is False:
        return Top(first, Heading.ROW, 1)
    if hints.skip is None and not dialect.fill:
        top = find_top(lines, head, skips_padded=hints.header is not False)
    else:
        is_title = hints.skip is None and lines.is_comment(first)
        top = find_top(lines, head, True) if is_title else top_at(lines, head, first)
    return top._replace(width=top.line.fields) if hints.header is False else top


def _trimming_if_padded(file: File, first: Line) -> File:
    """Spaces are data, unless the first line shows that this file is padded with them."""
    plain, padded = file.with_dialect(trim=False), file.with_dialect(trim=True)
    cells = padded.cells_at(first.begin)
    return plain if _native.read_record(plain.native, first.begin)[0] == cells else padded


def _pieces(file: File, begin: int, nrows: int | None) -> list[Piece]:
    pieces: list[Piece] = []
    size, end = settings.current.chunk_bytes, len(file.data)
    wave = size * WAVE_PIECES * settings.current.threads
    with Progress("fread, counting rows", end - begin, "B") as bar:
        while begin < end and nrows != 0:
            more = _native.split_records(file.native, begin, begin + wave, size, nrows)
            pieces += more
            bar.advance(more[-1][1] - begin)
            begin = more[-1][1]
            nrows = nrows and nrows - sum(rows for _, _, rows in more)
    return pieces


def _footer(
    lines: Lines, pieces: list[Piece], rows: list[Line], width: int, may_be_padded: bool
) -> list[Line]:
    """Only the pieces know where records start, as the last lines might lie within quotes."""
    start, count = len(pieces), 0
    while start > 0 and count <= FOOTER_LINES:
        start -= 1
        count += pieces[start][2]
    if not pieces or len(lines.file.data) - pieces[-1][1] > 1 << 16:  # nrows= stops well short
        return []
    begin, surplus = pieces[start][0], count - FOOTER_LINES - 1
    if surplus > 0:
        begin = _pieces(lines.file, begin, surplus)[-1][1]
    tail = lines.rest(begin)[-FOOTER_LINES - 1 :]
    body = [row for row in rows if row.fields == width and row.filled > 1]
    types = lines.types(body[: max(len(body) // 2, 2)], width)
    footer = find_footer(lines, tail, types, may_be_padded)
    return footer if footer and footer[0].begin < pieces[-1][1] else []


def _cut(file: File, pieces: list[Piece]) -> list[Piece]:
    """The pieces of a file that has lost its last lines."""
    kept = [piece for piece in pieces if piece[1] <= len(file.data)]
    return kept + _pieces(file, pieces[len(kept)][0], None)
