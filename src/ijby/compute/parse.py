"""Reads numbers, booleans, dates and times from text."""

import datetime
import re
from collections.abc import Callable
from decimal import Decimal
from typing import Any

import numpy as np

from ijby.compute import text
from ijby.compute.exact import blank, exactly
from ijby.data import dtypes
from ijby.data.arrays import Mask, either
from ijby.data.arrow import arrow_type, from_arrow, pool_to_arrow
from ijby.data.dtypes import DType, Kind
from ijby.data.pool import Pool
from ijby.data.python import from_values, item, present_among
from ijby.data.vector import Vector
from ijby.errors import KindError, shown

# Below this many strings, Python reads them sooner than Arrow loads.
_FEW_STRINGS = 1 << 10

_NUMBER = re.compile(r"[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d{1,4})?|inf|infinity|nan)", re.I | re.A)
_DATE = re.compile(r"\d{4}-\d\d-\d\d", re.A)
_NANOSECONDS = re.compile(r"[.,]\d{6}(\d+)", re.A)
_BOOLEANS = {"true": True, "t": True, "1": True, "false": False, "f": False, "0": False}


def parse(vector: Vector, dtype: DType) -> tuple[Vector, Mask | None]:
    """Text as `dtype`, and where it cannot be read so exactly (None: nowhere)."""
    vector = text.compact(text.as_str(vector))
    parsed = _parse_all_at_once(vector.pool, dtype)
    if parsed is not None:
        return parsed.take(vector.data), None
    values = [_parse_one(string.strip(), dtype) for string in vector.pool.decode()]
    unread = np.array([value is None for value in values], np.bool_)
    parsed, changed = _in_type(values, dtype)
    bad = Vector.of(unread if changed is None else unread | changed).take(vector.data)
    return parsed.take(vector.data), present_among(bad.data, vector)


def _parse_all_at_once(pool: Pool, dtype: DType) -> Vector | None:
    """Arrow's answer, if it can read every string. It accepts nothing that `_parse_one` refuses."""
    if len(pool) < _FEW_STRINGS or dtype.kind not in (
        Kind.INTEGER,
        Kind.FLOAT,
        Kind.DATE,
        Kind.DATETIME,
    ):
        return None
    import pyarrow as pa

    has_hexadecimal = dtype.kind is Kind.INTEGER and (pool.bytes > ord("9")).any()
    try:
        if not has_hexadecimal:
            return from_arrow(pool_to_arrow(pool).cast(arrow_type(dtype)))
    except pa.ArrowInvalid:
        pass
    return None


def _in_type(values: list[Any], dtype: DType) -> tuple[Vector, Mask | None]:
    if all(value is None for value in values):
        return blank(dtype, len(values)), None
    vector = from_values(values)
    if dtype.kind is Kind.FLOAT:
        with np.errstate(over="ignore"):
            return Vector(dtype, vector.data.astype(dtype.storage)), None
    return exactly(vector, dtype)


def _parse_one(string: str, dtype: DType) -> Any:
    """The value, or None."""
    if dtype.kind not in _READERS:
        raise KindError(f"text cannot be read as {dtype}. Read a number, and convert that.")
    try:
        return _READERS[dtype.kind](string, dtype)
    except (ValueError, OverflowError):
        return None


def _read_float(string: str, dtype: DType) -> float | None:
    return float(string) if _NUMBER.fullmatch(string) else None


def _read_integer(string: str, dtype: DType) -> int | None:
    if not _NUMBER.fullmatch(string):
        return None
    number, limits = Decimal(string), np.iinfo(dtype.storage)
    fits = number.is_finite() and limits.min <= number <= limits.max and number == int(number)
    return int(number) if fits else None


def _read_date(string: str, dtype: DType) -> datetime.date | None:
    return datetime.date.fromisoformat(string) if _DATE.fullmatch(string) else None


def _read_time(string: str, dtype: DType) -> datetime.time | None:
    time = datetime.time.fromisoformat(string)
    return time if ":" in string and not time.tzinfo and not _nanoseconds(string) else None


def _nanoseconds(string: str) -> int:
    """The digits beyond microseconds, which Python drops."""
    digits = match[1].rstrip("0") if (match := _NANOSECONDS.search(string)) else ""
    if len(digits) > 3:
        raise ValueError("finer than nanoseconds")
    return int(digits.ljust(3, "0"))


def _read_datetime(string: str, dtype: DType) -> np.datetime64 | None:
    """In UTC if the type has a zone, and then the text must have an offset."""
    if not _DATE.match(string):
        return None
    moment = datetime.datetime.fromisoformat(string)
    if (moment.tzinfo is None) != (dtype.zone is None):
        return None
    if moment.tzinfo is not None:
        moment = moment.astimezone(datetime.UTC).replace(tzinfo=None)
    microseconds = int(np.datetime64(moment, "us").astype(np.int64))
    steps, rest = divmod(microseconds * 1000 + _nanoseconds(string), dtypes.NANOSECONDS[dtype.unit])
    return None if rest else np.int64(steps).astype(f"M8[{dtype.unit}]")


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
