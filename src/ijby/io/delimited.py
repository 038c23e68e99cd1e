"""Delimited text as the kernels take it, and the errors that point at a line of it."""

import enum
import re
from typing import Any, NamedTuple, TypeAlias

from ijby import _native
from ijby.data.arrays import Array
from ijby.errors import InvalidError, checked_flag, shown

Cell: TypeAlias = tuple[int, int]  # the place of a field's first byte, and its size

# Bytes that UTF-8 never has.
NO_MARK = 0xFF
NO_SEPARATOR = 0xFE

_LINE_SHOWN = 200


class Fault(enum.IntEnum):
    """Numbered as in native/csv_records.h."""

    NONE = 0
    OPEN_QUOTE = 1
    TEXT_AFTER_QUOTE = 2
    FIELD_COUNT = 3
    NOT_UTF8 = 4
    CHANGED = 5


class DamageError(InvalidError):
    """A line cannot be read."""

    file_id: int  # and not the File, which a kept error would hold in memory
    place: int


class Dialect(NamedTuple):
    sep: int = NO_SEPARATOR
    quote: int = ord('"')
    comment: int = NO_MARK  # a line that starts with it is skipped
    gap: int = 0  # if not zero, fields are separated by this many spaces or more
    trim: bool = False  # spaces round a field are no part of it
    blank_lines: bool = False  # a blank line is a record of one empty field, and not skipped
    fill: bool = False  # a record may lack its last fields


class File(NamedTuple):
    data: Array
    name: str
    dialect: Dialect

    @property
    def native(self) -> tuple[Array, int, int, int, int, bool, bool, bool]:
        return (self.data, *self.dialect)

    def with_dialect(self, **changes: Any) -> "File":
        return self._replace(dialect=self.dialect._replace(**changes))

    def up_to(self, end: int) -> "File":
        return self._replace(data=self.data[:end])

    def cells_at(self, place: int) -> list[Cell]:
        """The fields of the record that starts there, with their quotes."""
        cells, fault, end = _native.read_record(self.native, place)
        if fault != Fault.NONE:
            raise self.damage(fault, end)
        return cells

    def is_quoted(self, cell: Cell) -> bool:
        return cell[1] > 0 and self.data.data[cell[0]] == self.dialect.quote

    def bytes_of(self, cell: Cell) -> bytes:
        return self.data.data[cell[0] : cell[0] + cell[1]].tobytes()

    def texts_at(self, place: int) -> list[str]:
        """What the fields of the record that starts there say, without their quotes."""
        cells, data, quote = self.cells_at(place), self.data.data, chr(self.dialect.quote)
        try:
            texts = [str(data[(place := at) : at + size], "utf-8") for at, size in cells]
        except UnicodeDecodeError as error:
            raise self.damage(Fault.NOT_UTF8, place + error.start) from None
        if self.dialect.quote == NO_MARK:
            return texts
        return [
            text[1:-1].replace(quote * 2, quote) if text[:1] == quote else text for text in texts
        ]

    def error(self, place: int, problem: str, remedy: str) -> DamageError:
        """An error that numbers and shows the line at `place`."""
        start = max(place - _LINE_SHOWN, 0)
        before = re.split(rb"[\r\n]", self.bytes_of((start, place - start)))[-1]
        after = re.split(rb"[\r\n]", self.bytes_of((place, _LINE_SHOWN)))[0]
        line = (before + after).decode(errors="replace")
        number = _native.line_number(self.native, place)
        error = DamageError(f"line {number} of {self.name} {problem}: {line!r}. {remedy}")
        error.file_id, error.place = id(self), place
        return error

    def damage(self, fault: int, place: int, found: int = 0, expected: int = 0) -> DamageError:
        """The error for a fault that a kernel met, perhaps in a record of `found` fields."""
        sep = "a separator" if self.dialect.sep == NO_SEPARATOR else repr(chr(self.dialect.sep))
        unquoted = "If quotes are ordinary text in this file, pass quote=''."
        match fault:
            case Fault.OPEN_QUOTE:
                problem = "opens a quote that is never closed"
                remedy = f"Check that the file is whole. {unquoted}"
            case Fault.TEXT_AFTER_QUOTE:
                problem = f"opens a quote whose close is not followed by {sep} or the line's end"
                remedy = f"Check sep=, and that quotes within a field are doubled. {unquoted}"
            case Fault.FIELD_COUNT:
                problem = f"has the wrong number of fields, {found} and not {expected}"
                remedy = (
                    f"A field that holds {sep} needs quotes. Pass fill=True if rows may differ in "
                    "length, or skip= or nrows= if the table that you want starts or ends here."
                )
            case Fault.NOT_UTF8:
                problem = f"has the byte {self.bytes_of((place, 1))!r}, and so is not UTF-8"
                remedy = "Name its encoding, such as encoding='cp1252' or encoding='utf-16'."
            case _:
                problem, remedy = "changed while it was read", "Read it again once it is written."
        return self.error(place, problem, remedy)


def dialect_of(sep: str | None, quote: str, comment: str | None, fill: bool) -> Dialect:
    """The dialect of a user's options, which are checked."""
    dialect = Dialect(
        NO_SEPARATOR if sep is None else mark_of("sep", sep),
        NO_MARK if quote == "" else mark_of("quote", quote),
        NO_MARK if comment in (None, "") else mark_of("comment", comment),
        fill=checked_flag("fill", fill),
    )
    for option, mark, other in ("quote", quote, comment or None), ("comment", comment, quote):
        if mark and mark in (sep, other, " "):
            raise InvalidError(f"{option}={mark!r} must differ from a space and the other marks.")
    return dialect


def mark_of(option: str, mark: object) -> int:
    if not (isinstance(mark, str) and len(mark) == 1 and mark.isascii()) or mark in "\r\n":
        raise InvalidError(
            f"{option}={shown(mark)} must be one ASCII character, and not the end of a line."
        )
    return ord(mark)
