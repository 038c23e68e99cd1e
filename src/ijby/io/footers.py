"""Tells the notes below a table, and the comments within it, from damaged rows."""

import enum
import re

from ijby.io.delimited import File
from ijby.io.lines import BLANK, Heading, Line, Lines, agree, is_typed
from ijby.io.titles import blocks_of

FOOTER_LINES = 50  # the most that are looked for

_NOTE = re.compile(
    r"""\s*( [(\[#*<©\x1a] | [-=+_`]{2} | \w[\w ]*:\s | \d[\d,.]*\s(rows?|records?|lines?)\b
        | (end\sof|eof|totals?|sources?|notes?|generated|exported|printed|copyright)\b )""",
    re.IGNORECASE | re.VERBOSE,
)
_CODE = re.compile(r"[A-Za-z_-]+\d\w*[,;|\t]")  # such as A4, which starts a row and no sentence


class _Role(enum.Enum):
    ROW = enum.auto()  # whole or damaged
    EMPTY = enum.auto()
    NOTE = enum.auto()
    NOTE_IF_APART = enum.auto()  # from the rows, by an empty line


def find_footer(
    lines: Lines, tail: list[Line], types: list[int], may_be_padded: bool
) -> list[Line]:
    """The lines at the end of `tail` that are no part of a table whose columns have `types`."""
    roles: list[_Role] = []
    for line in reversed(tail):
        is_padded = line.fields == len(types)
        role = _Role.ROW if is_padded and not may_be_padded else _role(lines, line, types)
        if role is _Role.ROW:
            break
        if len(roles) == FOOTER_LINES:
            return []
        roles.insert(0, role)
    joined = roles[: roles.index(_Role.EMPTY)] if _Role.EMPTY in roles else roles
    rows = max((at + 1 for at, role in enumerate(joined) if role is _Role.NOTE_IF_APART), default=0)
    footer = tail[len(tail) - len(roles) + rows :]
    is_table = any(
        lines.heading(block[0], block[1:]) is Heading.NAMES for block in blocks_of(lines, footer)
    )
    return [] if is_table or all(line.is_empty for line in footer) else footer


def _role(lines: Lines, line: Line, types: list[int]) -> _Role:
    if line.is_faulty or line.is_empty:
        return _Role.ROW if line.is_faulty else _Role.EMPTY
    # The table may start to the right of an empty column.
    first = next((at for at, bits in enumerate(types[: line.fields]) if bits != BLANK), 0)
    text, own = lines.text(line)[first:].lstrip('"'), lines.types([line], len(types))
    is_note = _NOTE.match(text) is not None
    is_misplaced = is_typed(types[first]) and own[first] == 0
    if line.fields == len(types):
        if not is_note and line.filled == line.fields and any(map(agree, own, types)):
            return _Role.ROW
        is_lone = line.filled == 1 and own[first] == 0
        if is_misplaced:
            return _Role.NOTE if is_lone and is_note else _Role.NOTE_IF_APART
        is_prose = is_lone and (is_note or text.count(" ") > 2)
        return _Role.NOTE_IF_APART if is_prose else _Role.ROW
    if is_misplaced and (is_note or (text[:1].isalpha() and not _CODE.match(text))):
        return _Role.NOTE
    if is_note and (line.fields == 1 or lines.file.dialect.gap):
        return _Role.NOTE
    return _Role.ROW if any(map(agree, own, types)) and not is_note else _Role.NOTE_IF_APART


def comments_among_rows(file: File, begin: int, width: int) -> list[str]:
    """The lines from `begin` on that start with #, or none if one of them may be a row."""
    found = re.compile(rb"#(?<![^\r\n]#)[^\r\n]*").findall(file.data.data, begin)
    sep = None if file.dialect.gap else bytes([file.dialect.sep])
    if any(len(line.split(sep)) == width and not line.startswith(b"# ") for line in found):
        return []
    return [line.decode(errors="replace") for line in found]
