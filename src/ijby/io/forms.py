"""The ways in which the kernel may read a column, and the type that each gives."""

import enum
import re
from functools import lru_cache
from typing import NamedTuple, TypeAlias

from ijby.data import dtypes
from ijby.data.dtypes import DType, Kind, datetime_type, duration_type
from ijby.errors import InvalidError, check_choice, checked_text, shown


class Form(enum.IntEnum):
    """Numbered as in native/csv_values.h."""

    BOOL = 0
    INT = 1
    FLOAT = 2
    DATE = 3
    TIME = 4
    LOCAL = 5
    LOCAL_NS = 6
    ZONED = 7
    ZONED_NS = 8
    DURATION = 9
    DURATION_NS = 10
    UNSIGNED = 11
    CODED = 12  # text, each distinct value kept once
    PLAIN = 13  # text, not hashed
    LEVELS = 14  # text, coded more slowly but in less memory, and sorted


class Style(enum.IntEnum):
    """A convention for numbers or for dates. Numbered as in native/csv_cursor.h."""

    USUAL = 0  # what can be read in only one way
    POINT = 1
    COMMA = 2
    DAY_FIRST = 3
    MONTH_FIRST = 4
    SHORT_YEAR = 5  # known for a date, but never settled
    PATTERN = 6


class Way(NamedTuple):
    form: Form
    style: Style = Style.USUAL
    asked: bool = False  # zeros and a plus may be dropped, and floats rounded
    detail: str = ""  # the marks that may group a number's digits, or a date's pattern

    @property
    def is_text(self) -> bool:
        return self.form >= Form.CODED


Ways: TypeAlias = tuple[Way, ...]  # best first

TYPES = {
    Form.BOOL: dtypes.BOOL,
    Form.INT: dtypes.INT64,
    Form.FLOAT: dtypes.FLOAT64,
    Form.DATE: dtypes.DATE,
    Form.TIME: dtypes.TIME,
    Form.LOCAL: datetime_type("us"),
    Form.LOCAL_NS: datetime_type("ns"),
    Form.ZONED: datetime_type("us", "UTC"),
    Form.ZONED_NS: datetime_type("ns", "UTC"),
    Form.DURATION: duration_type("us"),
    Form.DURATION_NS: duration_type("ns"),
    Form.UNSIGNED: dtypes.UINT64,
    Form.CODED: dtypes.STR,
    Form.PLAIN: dtypes.STR,
    Form.LEVELS: dtypes.STR,
}
TEXT: Ways = (Way(Form.CODED), Way(Form.PLAIN))
NUMBER_STYLES = (Style.POINT, Style.COMMA)
DATE_ORDERS = (Style.DAY_FIRST, Style.MONTH_FIRST)

_MOMENTS = (Form.DATE, Form.LOCAL, Form.LOCAL_NS, Form.ZONED, Form.ZONED_NS)
_DIRECTIVES = "YymbBdaAHIpMSfz%"


class Spelling(NamedTuple):
    """What the user has said of how values are written. None leaves it to the file."""

    dec: str | None = None
    thousands: str | None = None
    pattern: str | None = None

    def number_styles(self) -> tuple[Style, ...]:
        if self.dec == "." or self.thousands == ",":
            return (Style.POINT,)
        return (Style.COMMA,) if self.dec == "," or self.thousands == "." else NUMBER_STYLES

    def date_orders(self) -> tuple[Style, ...]:
        """A pattern for dates gives its order to the file's datetimes too."""
        match re.findall("%(.)", self.pattern or "")[:2]:
            case ["d", "m"]:
                return (Style.DAY_FIRST,)
            case ["m", "d"]:
                return (Style.MONTH_FIRST,)
        return DATE_ORDERS


def spelling_of(dec: str | None, thousands: str | None, pattern: object) -> Spelling:
    """The Spelling of a user's options, which are checked."""
    check_choice("dec", dec, (None, ".", ","))
    check_choice("thousands", thousands, (None, ",", ".", " ", "'", "_", ""))
    if dec is not None and dec == thousands:
        raise InvalidError(f"dec= and thousands= are both {dec!r}, and must differ.")
    return Spelling(dec, thousands, None if pattern is None else checked_pattern(pattern))


def checked_pattern(given: object) -> str:
    pattern = checked_text("date_format", given).replace("%F", "%Y-%m-%d").replace("%T", "%H:%M:%S")
    found = set(re.findall("%(.?)", pattern))
    if unknown := found - set(_DIRECTIVES):
        known = " ".join(f"%{letter}" for letter in _DIRECTIVES)
        raise InvalidError(f"date_format={shown(given)} has %{min(unknown)}. It may have {known}.")
    is_time = found & set("HI") and found <= set("HIpMSf%")
    if not (found & set("Yy") or is_time) or ("I" in found and "p" not in found):
        raise InvalidError(
            f"date_format={shown(given)} must give a year or a time of day, as '%d/%m/%Y' and "
            "'%I:%M %p' do."
        )
    return pattern


def ways_of_pattern(pattern: str) -> Ways:
    found = set(re.findall("%(.)", pattern))
    forms: tuple[Form, ...] = (Form.TIME,)
    if found & set("Yy"):
        forms = _MOMENTS[1:] if found & set("HIMSfz") else _MOMENTS
    return tuple(Way(form, Style.PATTERN, detail=pattern) for form in forms)


@lru_cache(maxsize=64)
def typed_ways(spelling: Spelling, asked: bool = False) -> Ways:
    """Every way but text."""
    marks = ",.' " if spelling.thousands is None else spelling.thousands
    ways = [Way(Form.BOOL), *(ways_of_pattern(spelling.pattern) if spelling.pattern else ())]
    ways.append(Way(Form.INT))
    for style in spelling.number_styles():
        ways += [Way(form, style, detail=marks) for form in (Form.INT, Form.FLOAT)]
    for style in (Style.USUAL, *spelling.date_orders()):
        ways += [Way(form, style) for form in _MOMENTS]
    ways += [Way(Form.TIME), Way(Form.DURATION), Way(Form.DURATION_NS)]
    ways += [Way(Form.LOCAL, Style.SHORT_YEAR), Way(Form.ZONED, Style.SHORT_YEAR)]
    return tuple(way._replace(asked=asked) for way in ways)


@lru_cache(maxsize=64)
def ways_for(dtype: DType | None, spelling: Spelling) -> Ways:
    """The ways to try for a column that is to have `dtype`, or any type."""
    if dtype is None:
        return typed_ways(spelling) + TEXT
    if dtype is dtypes.UINT64:
        return tuple(way._replace(form=Form.UNSIGNED) for way in ways_for(dtypes.INT64, spelling))
    unit = "ns" if dtype.unit == "ns" else "us"
    nearest = {
        Kind.INTEGER: dtypes.INT64,
        Kind.FLOAT: dtypes.FLOAT64,
        Kind.DATETIME: datetime_type(unit, dtype.zone and "UTC"),
        Kind.DURATION: duration_type(unit),
    }.get(dtype.kind, dtype)
    ways = [way for way in typed_ways(spelling, asked=True) if way.style is not Style.SHORT_YEAR]
    return tuple(way for way in ways if TYPES[way.form] == nearest) or text_ways(dtype)


def text_ways(asked: DType | None) -> Ways:
    return (Way(Form.CODED), Way(Form.LEVELS)) if asked is dtypes.CATEGORY else TEXT


def marked(ways: Ways, bits: int) -> Ways:
    """Those of the ways whose bits a kernel has set, and those of text, which take anything."""
    return tuple(way for at, way in enumerate(ways) if bits >> at & 1 or way.is_text)
