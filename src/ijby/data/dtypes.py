"""The types of columns."""

import datetime
import enum
import functools
import re
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ijby.errors import InvalidError, KindError, listed, nearest, shown


class Kind(enum.Enum):
    BOOL = "bool"
    INTEGER = "integer"
    FLOAT = "float"
    STR = "str"
    CATEGORY = "category"
    DATE = "date"
    TIME = "time"
    DATETIME = "datetime"
    DURATION = "duration"
    OBJECT = "object"
    CARRIED = "carried"  # an Arrow type that is moved but not computed on


NANOSECONDS = {"D": 86_400 * 10**9, "s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1}
UNITS = ("s", "ms", "us", "ns")


@dataclass(frozen=True, slots=True, eq=False, repr=False)
class DType:
    """The type of a column. `str()` gives its name, and it equals that name.

    >>> str(Column([1.5]).dtype), Column([1.5]).dtype == "float64"
    ('float64', True)
    """

    name: str
    kind: Kind
    storage: np.dtype[Any]
    unit: str = ""  # what one step of a date, time, datetime or duration is: a key of NANOSECONDS
    zone: str | None = None
    arrow: Any = None  # the Arrow type of a carried column

    # Fields, not properties, as a small query reads them dozens of times.
    is_number: bool = field(init=False)  # booleans count as numbers
    is_whole: bool = field(init=False)
    is_float: bool = field(init=False)
    is_text: bool = field(init=False)
    is_temporal: bool = field(init=False)
    is_coded: bool = field(init=False)  # its data are codes, with -1 for missing
    is_masked: bool = field(init=False)  # a mask says what is missing, as no value of its data does
    is_ordered: bool = field(init=False)

    def __post_init__(self) -> None:
        is_whole, is_float = self.kind in (Kind.INTEGER, Kind.BOOL), self.kind is Kind.FLOAT
        is_text = self.kind in (Kind.STR, Kind.CATEGORY)
        flags = {
            "is_number": is_whole or is_float,
            "is_whole": is_whole,
            "is_float": is_float,
            "is_text": is_text,
            "is_temporal": bool(self.unit),
            "is_coded": is_text or self.kind is Kind.CARRIED,
            "is_masked": is_whole or bool(self.unit),
            "is_ordered": self.kind not in (Kind.OBJECT, Kind.CARRIED),
        }
        for name, flag in flags.items():
            object.__setattr__(self, name, flag)

    def __repr__(self) -> str:
        return self.name

    def __eq__(self, other: object) -> bool:
        if isinstance(other, DType):
            return self.name == other.name
        return self.name == other if isinstance(other, str) else NotImplemented

    def __hash__(self) -> int:
        return hash(self.name)

    def __reduce__(self) -> tuple[Any, ...]:
        return (as_dtype, (self.name,)) if self.arrow is None else (carried, (self.arrow,))


_KIND_OF_NUMPY = {"b": Kind.BOOL, "i": Kind.INTEGER, "u": Kind.INTEGER, "f": Kind.FLOAT}
_NUMBER_NAMES = ["bool", "float32", "float64"]
_NUMBER_NAMES += [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
NUMBERS: dict[np.dtype[Any], DType] = {
    np.dtype(name): DType(name, _KIND_OF_NUMPY[np.dtype(name).kind], np.dtype(name))
    for name in _NUMBER_NAMES
}

BOOL = NUMBERS[np.dtype(np.bool_)]
INT32 = NUMBERS[np.dtype(np.int32)]
INT64 = NUMBERS[np.dtype(np.int64)]
UINT64 = NUMBERS[np.dtype(np.uint64)]
FLOAT32 = NUMBERS[np.dtype(np.float32)]
FLOAT64 = NUMBERS[np.dtype(np.float64)]
STR = DType("str", Kind.STR, INT32.storage)
CATEGORY = DType("category", Kind.CATEGORY, INT32.storage)
DATE = DType("date", Kind.DATE, INT32.storage, "D")
TIME = DType("time", Kind.TIME, INT64.storage, "ns")
OBJECT = DType("object", Kind.OBJECT, np.dtype(object))

_OFFSET = r"([+-])([01]\d|2[0-3]):?([0-5]\d)"


@functools.cache
def tzinfo_of(zone: str) -> datetime.tzinfo:
    if zone == "UTC":
        return datetime.UTC
    if match := re.fullmatch(_OFFSET, zone):
        offset = datetime.timedelta(hours=int(match[2]), minutes=int(match[3]))
        return datetime.timezone(-offset if match[1] == "-" else offset)
    import zoneinfo

    try:
        return zoneinfo.ZoneInfo(zone)
    except (KeyError, ValueError, OSError):
        raise InvalidError(
            f"{shown(zone)} is not a time zone. Give a name such as 'Europe/Paris' or 'UTC', "
            "or an offset such as '+05:30'."
        ) from None


def usual_spelling(zone: str) -> str:
    """An offset has a colon, without which Arrow cannot hand it to Python."""
    match = re.fullmatch(_OFFSET, zone)
    return f"{match[1]}{match[2]}:{match[3]}" if match else zone


@functools.cache
def datetime_type(unit: str, zone: str | None = None) -> DType:
    if zone is not None:
        tzinfo_of(zone)
        if zone != (usual := usual_spelling(zone)):
            return datetime_type(unit, usual)
    name = f"datetime[{unit}]" if zone is None else f"datetime[{unit}, {zone}]"
    return DType(name, Kind.DATETIME, INT64.storage, unit, zone)


@functools.cache
def duration_type(unit: str) -> DType:
    return DType(f"duration[{unit}]", Kind.DURATION, INT64.storage, unit)


def with_unit(dtype: DType, unit: str) -> DType:
    """A datetime or duration type, in another unit."""
    return datetime_type(unit, dtype.zone) if dtype.kind is Kind.DATETIME else duration_type(unit)


def carried(arrow_type: Any) -> DType:
    return DType(str(arrow_type), Kind.CARRIED, INT32.storage, arrow=arrow_type)


_NAMED: dict[object, DType] = {
    **{dtype.name: dtype for dtype in (*NUMBERS.values(), STR, CATEGORY, DATE, TIME, OBJECT)},
    **dict.fromkeys((int, "int"), INT64),
    **dict.fromkeys((float, "float"), FLOAT64),
    **dict.fromkeys((datetime.datetime, "datetime"), datetime_type("us")),
    **dict.fromkeys((datetime.timedelta, "duration"), duration_type("us")),
    bool: BOOL,
    str: STR,
    object: OBJECT,
    datetime.date: DATE,
    datetime.time: TIME,
}
# NumPy's classes that stand for several of its types.
ABSTRACT_TYPES = frozenset(
    {np.generic, np.number, np.integer, np.signedinteger, np.unsignedinteger}
    | {np.inexact, np.floating, np.complexfloating, np.flexible, np.character}
)
_WITH_UNIT = r"(datetime|duration)\[\s*(s|ms|us|ns)\s*(?:,\s*(.+?)\s*)?\]"


def as_dtype(spec: object) -> DType:
    """The type that a user names by text, or by a type of Python's or NumPy's."""
    if isinstance(spec, DType):
        return spec
    if isinstance(spec, type) and spec in ABSTRACT_TYPES:
        raise KindError(
            f"np.{spec.__name__} is a family of types. Name one, such as 'int64' or 'str'."
        )
    if isinstance(spec, np.dtype) or (isinstance(spec, type) and issubclass(spec, np.generic)):
        spec = np.dtype(spec).name.replace("datetime64", "datetime")
        spec = spec.replace("timedelta64", "duration").replace("datetime[D]", "date")
    if isinstance(spec, str | type) and spec in _NAMED:
        return _NAMED[spec]
    if isinstance(spec, str) and (match := re.fullmatch(_WITH_UNIT, spec)):
        if match[1] == "datetime":
            return datetime_type(match[2], match[3])
        if match[3] is None:
            return duration_type(match[2])
    names = [name for name in _NAMED if isinstance(name, str)]
    close = nearest(str(spec), names)
    common = ["int64", "float64", "bool", "str", "category", "date", "datetime[us, UTC]"]
    hint = f"Did you mean {close!r}?" if close else f"Common types are {listed(common)}."
    raise KindError(f"{shown(spec)} is not a type of column. {hint}")
