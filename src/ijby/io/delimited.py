"""Delimited text as the kernels take it, and the errors that point at a line of it."""

import enum
import re
from typing import NamedTuple, TypeAlias

from ijby import _native
from ijby.data.arrays import Array
from ijby.errors import InvalidError, shown

Cell: TypeAlias = tuple[int, int]  # the place of a field's first byte, and its size

NO_QUOTE = 0xFF  # a byte that UTF-8 never has
SEPARATORS = ",;\t|"
_LINE_SHOWN = 200


class Fault(enum.IntEnum):
    """Numbered as in native/csv_records.h."""

    NONE = 0
    OPEN_QUOTE = 1
    TEXT_AFTER_QUOTE = 2
    FIELD_COUNT = 3
    NOT_UTF8 = 4
    CHANGED = 5


class Dialect(NamedTuple):
    sep: int
    quote: int
    dec: int
    trim: bool = False  # spaces round a field are no part of it
    blank_lines: bool = False  # a blank line is a record of one empty field, and not skipped


class File(NamedTuple):
    data: Array
    name: str
    dialect: Dialect

    @property
    def native(self) -> tuple[Array, int, int, int, bool, bool]:
        return (self.data, *self.dialect)

    def with_dialect(self, **changes: bool) -> "File":
        return self._replace(dialect=self.dialect._replace(**changes))

    def bytes_of(self, cell: Cell) -> bytes:
        return self.data[cell[0] : cell[0] + cell[1]].tobytes()

    def text_of(self, cell: Cell) -> str:
        """What a field says, without its quotes."""
        raw, quote = self.bytes_of(cell), bytes([self.dialect.quote])
        try:
            text = raw.decode()
        except UnicodeDecodeError as error:
            raise self.damage(Fault.NOT_UTF8, cell[0] + error.start) from None
        return raw[1:-1].replace(quote * 2, quote).decode() if raw.startswith(quote) else text

    def error(self, place: int, problem: str, remedy: str) -> InvalidError:
        """An error that numbers and shows the line at `place`."""
        start = max(place - _LINE_SHOWN, 0)
        before = re.split(rb"[\r\n]", self.bytes_of((start, place - start)))[-1]
        after = re.split(rb"[\r\n]", self.bytes_of((place, _LINE_SHOWN)))[0]
        line = (before + after).decode(errors="replace")
        number = _native.line_number(self.native, place)
        return InvalidError(f"line {number} of {self.name} {problem}: {line!r}. {remedy}")

    def damage(self, fault: int, place: int, found: int = 0, expected: int = 0) -> InvalidError:
        """The error for a fault that a kernel met, perhaps in a record of `found` fields."""
        sep = chr(self.dialect.sep)
        unquoted = "If quotes are ordinary text in this file, pass quote=''."
        match fault:
            case Fault.OPEN_QUOTE:
                problem = "opens a quote that is never closed"
                remedy = f"Check that the file is whole. {unquoted}"
            case Fault.TEXT_AFTER_QUOTE:
                problem = f"opens a quote whose close is not followed by {sep!r} or the line's end"
                remedy = f"Check sep=, and that quotes within a field are doubled. {unquoted}"
            case Fault.FIELD_COUNT:
                problem = f"has the wrong number of fields, {found} and not {expected}"
                remedy = (
                    f"Mend the line: a field that holds {sep!r} needs quotes, and an empty one its "
                    "separator. If the table ends before this line, stop there with nrows=."
                )
            case Fault.NOT_UTF8:
                problem = f"has the byte {self.bytes_of((place, 1))!r}, and so is not UTF-8"
                remedy = "Name its encoding, such as encoding='cp1252' or encoding='utf-16'."
            case _:
                problem, remedy = "changed while it was read", "Read it again once it is written."
        return self.error(place, problem, remedy)


def dialect_of(sep: str, quote: str, dec: str) -> Dialect:
    """The dialect of a user's options, which are checked."""
    dialect = Dialect(
        _mark("sep", sep), NO_QUOTE if quote == "" else _mark("quote", quote), _mark("dec", dec)
    )
    if quote in (sep, dec, " "):
        raise InvalidError(f"quote={shown(quote)} must differ from sep, from dec and from a space.")
    if dec not in ".,":
        raise InvalidError(f"dec={shown(dec)} is not a decimal mark. Give '.' or ','.")
    return dialect


def _mark(option: str, mark: object) -> int:
    if not (isinstance(mark, str) and len(mark) == 1 and mark.isascii()) or mark in "\r\n":
        raise InvalidError(
            f"{option}={shown(mark)} must be one ASCII character, and not the end of a line."
        )
    return ord(mark)
