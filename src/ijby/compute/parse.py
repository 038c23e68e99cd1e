"""Reads numbers, booleans, dates and times from text."""

import datetime
import math
import re
import struct
from collections.abc import Callable
from typing import Any

import numpy as np

from ijby.compute import text
from ijby.compute.exact import EXACT_INTEGERS, blank, concat, exactly
from ijby.data import dtypes
from ijby.data.arrays import Mask, either, filled, scatter, sequence, which
from ijby.data.arrow import arrow_type, from_arrow, pool_to_arrow
from ijby.data.dtypes import FLOAT32, NANOSECONDS, DType, Kind
from ijby.data.pool import Pool
from ijby.data.python import from_values, item, present_among
from ijby.data.vector import Vector
from ijby.errors import KindError, shown

# Below this many strings, Python reads them sooner than Arrow loads.
_FEW_STRINGS = 1 << 10

# The patterns are compiled on first use, which keeps the import quick.
_NUMBER = r"(?ai)[+-]?((\d+(\.\d*)?|\.\d+)(e[+-]?0*\d{1,4})?|inf|infinity|nan)"
# Python's fromisoformat takes more than this, differently in each version, and misreads it: a
# date's offset as its time of day, 10.5 hours as 10:00:00.5, and 24:00 as 00:00.
_DAY = r"(?P<day>\d{4}-\d\d-\d\d)"
_CLOCK = (
    r"(?P<hour>[01]\d|2[0-3])(?:(?P<colon>:?)(?P<minute>[0-5]\d)"
    r"(?:(?P=colon)(?P<second>[0-5]\d)(?:[.,](?P<fraction>\d{1,9})0*)?)?)?"
)
_OFFSET = (
    r"(?P<offset>Z|(?P<sign>[+-])(?P<offset_hour>[01]\d|2[0-3])"
    r"(?::?(?P<offset_minute>[0-5]\d)(?::?(?P<offset_second>[0-5]\d))?)?)"
)
_TIME = f"T?{_CLOCK}"
_DATETIME = f"{_DAY}(?:[Tt _]{_CLOCK}(?: ?{_OFFSET})?)?"
_EPOCH_DAY = datetime.date(1970, 1, 1).toordinal()
_BOOLEANS = {"true": True, "t": True, "1": True, "false": False, "f": False, "0": False}
_PLAIN = {
    Kind.INTEGER: r"^-?\d{1,18}$",
    Kind.FLOAT: r"^-?\d+(\.\d+)?([eE][+-]?\d\d?)?$",
    Kind.DATE: r"^\d{4}-\d\d-\d\d$",
    Kind.DATETIME: r"^\d{4}-\d\d-\d\d[T ]\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[+-]\d\d:\d\d)?$",
}


def parse(vector: Vector, dtype: DType) -> tuple[Vector, Mask | None]:
    """Text as `dtype`, and where it cannot be read so exactly (None: nowhere)."""
    vector = text.compact(text.as_str(vector))
    parsed, unread = _parse_pool(vector.pool, dtype)
    bad = None if unread is None else Vector.of(unread).take(vector.data).data
    return parsed.take(vector.data), None if bad is None else present_among(bad, vector)


def _parse_pool(pool: Pool, dtype: DType) -> tuple[Vector, Mask | None]:
    """Arrow reads the strings that are plainly written, and Python the others."""
    if len(pool) < _FEW_STRINGS or dtype.kind not in _PLAIN:
        return _parse_each(pool.decode(), dtype)
    import pyarrow.compute as pc

    strings = pool_to_arrow(pool)
    may_be_hexadecimal = dtype.kind is Kind.INTEGER and (pool.bytes > ord("9")).any()
    if not may_be_hexadecimal and (parsed := _parse_all(strings, dtype)) is not None:
        return parsed, None
    strings = pc.ascii_trim_whitespace(strings)
    is_plain = pc.match_substring_regex(strings, _PLAIN[dtype.kind])
    if (parsed := _parse_all(strings.filter(is_plain), dtype)) is None:
        return _parse_each(pool.decode(), dtype)
    plain = from_arrow(is_plain).data
    odd = which(~plain)
    rest, unread = _parse_each(pool.decode(odd), dtype)
    places = scatter(sequence(len(pool)), np.append(which(plain), odd))
    bad = None if unread is None else scatter(unread, odd, filled(len(pool), False, np.bool_))
    return concat([parsed, rest]).take(places), bad


def _parse_all(strings: Any, dtype: DType) -> Vector | None:
    """Arrow's answer, if it can read every string as `_parse_one` would."""
    import pyarrow as pa

    try:
        parsed = from_arrow(strings.cast(arrow_type(dtype)))
    except pa.ArrowInvalid:
        return None
    may_have_overflowed = dtype.kind is Kind.FLOAT and np.isinf(parsed.data).any()
    return None if may_have_overflowed else parsed


def _parse_each(strings: list[str], dtype: DType) -> tuple[Vector, Mask | None]:
    value_of = {string: _parse_one(string.strip(), dtype) for string in set(strings)}
    values = list(map(value_of.__getitem__, strings))
    unread = np.array([value is None for value in values], np.bool_)
    if unread.all():
        return blank(dtype, len(values)), unread
    parsed, changed = exactly(from_values(values), dtypes.NUMBERS[dtype.storage])
    return Vector(dtype, parsed.data, parsed.mask), either(unread, changed)


def _parse_one(string: str, dtype: DType) -> Any:
    """The value, or None. That of a date or time is a count of its type's unit."""
    if dtype.kind not in _READERS:
        raise KindError(f"text cannot be read as {dtype}. Read a number, and convert that.")
    try:
        return _READERS[dtype.kind](string, dtype)
    except (ValueError, OverflowError):
        return None


def _read_float(string: str, dtype: DType) -> float | None:
    if not re.fullmatch(_NUMBER, string):
        return None
    number = float(string)
    if dtype is FLOAT32:
        number = _off_any_tie(number, string)
        (number,) = struct.unpack("<f", struct.pack("<f", number))  # rounds, or raises on overflow
    return None if math.isinf(number) and "inf" not in string.lower() else number


def _off_any_tie(number: float, string: str) -> float:
    """A float64 that rounds to the float32 nearest the text, as Arrow reads it.

    If reading has put it just halfway between two, the text says on which side it belongs.
    """
    from decimal import Decimal

    may_be_halfway = (math.frexp(number)[0] * 2**25).is_integer()
    if may_be_halfway and (exact := Decimal(string)) != (read := Decimal.from_float(number)):
        return math.nextafter(number, math.inf if exact > read else -math.inf)
    return number


def _read_integer(string: str, dtype: DType) -> int | None:
    from decimal import Decimal

    if not re.fullmatch(_NUMBER, string):
        return None
    number, (least, most) = Decimal(string), EXACT_INTEGERS[dtype.name]
    fits = number.is_finite() and least <= number <= most and number == int(number)
    return int(number) if fits else None


def _read_date(string: str, dtype: DType) -> int | None:
    return _days(string) if re.fullmatch(_DAY, string, re.A) else None


def _read_time(string: str, dtype: DType) -> int | None:
    found = re.fullmatch(_TIME, string, re.A)
    return _since_midnight(found) if found and found["colon"] else None


def _read_datetime(string: str, dtype: DType) -> int | None:
    """In UTC if the type has a zone, and then the text must have an offset."""
    found = re.fullmatch(_DATETIME, string, re.A)
    if not found or (found["offset"] is None) != (dtype.zone is None):
        return None
    nanoseconds = _days(found["day"]) * NANOSECONDS["D"] + _since_midnight(found)
    if found["sign"]:
        offset = _nanoseconds(*found.group("offset_hour", "offset_minute", "offset_second"))
        nanoseconds += offset if found["sign"] == "-" else -offset
    steps, rest = divmod(nanoseconds, NANOSECONDS[dtype.unit])
    return None if rest or abs(steps) >= 2**63 else steps


def _days(day: str) -> int:
    if day < "0001":  # Arrow reads the year 0, which Python's quicker calendar lacks
        return int(np.datetime64(day, "D").view(np.int64))
    return datetime.date.fromisoformat(day).toordinal() - _EPOCH_DAY


def _nanoseconds(hour: str | None, minute: str | None, second: str | None) -> int:
    return (int(hour or 0) * 3600 + int(minute or 0) * 60 + int(second or 0)) * NANOSECONDS["s"]


def _since_midnight(clock: re.Match[str]) -> int:
    fraction = int((clock["fraction"] or "").ljust(9, "0"))
    return _nanoseconds(*clock.group("hour", "minute", "second")) + fraction


_READERS: dict[Kind, Callable[[str, DType], Any]] = {
    Kind.BOOL: lambda string, _: _BOOLEANS.get(string.lower()),
    Kind.INTEGER: _read_integer,
    Kind.FLOAT: _read_float,
    Kind.DATE: _read_date,
    Kind.TIME: _read_time,
    Kind.DATETIME: _read_datetime,
}

_EXAMPLES = {Kind.DATE: "2031-02-28", Kind.TIME: "09:30:00", Kind.DATETIME: "2031-02-28T09:30:00"}


def iso_text_for(vector: Vector, like: DType) -> Vector:
    """ISO text as values that compare with `like`, if that is a date or time; else as it is."""
    if vector.dtype.kind is not Kind.STR or like.kind not in _EXAMPLES:
        return vector
    vector = text.compact(vector)
    parsed, bad = parse(vector, like)
    if like.kind is Kind.DATETIME:
        for unit in ("us", "ns"):
            if bad is not None:
                parsed, bad = parse(vector, dtypes.with_unit(like, unit))
        lengths = np.diff(vector.pool.offsets)
        dates = Vector.of(lengths <= len(_EXAMPLES[Kind.DATE])).take(vector.data)
        bad = either(bad, present_among(dates.data, vector))
    if bad is not None:
        example = _EXAMPLES[like.kind] + ("Z" if like.zone else "")
        raise KindError(
            f"{shown(item(vector, int(bad.argmax())))} is not ISO text for {like}, "
            f"which is written like {example!r}."
        )
    return parsed
