"""Dates, times and durations: their parts, and their arithmetic on the local clock."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from ijby.compute import calendar, zones
from ijby.compute.calendar import tabulated
from ijby.compute.cast import astype
from ijby.compute.digits import integer_range
from ijby.compute.exact import blank, described
from ijby.compute.reductions import as_floats
from ijby.compute.threads import common_size, run_ufunc
from ijby.compute.zones import DAY
from ijby.data.arrays import Array, Mask, either
from ijby.data.dtypes import (
    DATE,
    INT64,
    NANOSECONDS,
    TIME,
    DType,
    Kind,
    datetime_type,
    duration_type,
)
from ijby.data.python import item, present_among
from ijby.data.vector import Vector
from ijby.errors import InvalidError, KindError, LimitError

SECOND = NANOSECONDS["s"]
FIXED_UNITS = {
    "day": DAY * SECOND,
    "hour": 3600 * SECOND,
    "minute": 60 * SECOND,
    "second": SECOND,
    "millisecond": NANOSECONDS["ms"],
    "microsecond": NANOSECONDS["us"],
}
CALENDAR_UNITS: dict[str, Callable[[Array], Array]] = {
    "year": partial(calendar.start_of_months, count=12),
    "quarter": partial(calendar.start_of_months, count=3),
    "month": partial(calendar.start_of_months, count=1),
    "week": calendar.start_of_week,
}
_CLOCK_PARTS = {"hour": (3600, 24), "minute": (60, 60), "second": (1, 60)}
_INT64_MAX = 2**63 - 1
# Seconds and counts stay below these, which leaves room to add them without wrapping round.
_MOST_SECONDS = 2**62
_MOST_UNITS = 2**40

WITH_DAYS = (Kind.DATETIME, Kind.DATE)
_WITH_CLOCK = (Kind.DATETIME, Kind.TIME)


def checked(vector: Vector, what: str, kinds: tuple[Kind, ...]) -> Vector:
    """The vector, if it is of one of the kinds, with harmless data where it is missing."""
    if vector.is_untyped():
        dtype = duration_type("s") if kinds[0] is Kind.DURATION else datetime_type("s")
        vector = blank(dtype, len(vector))
    if vector.dtype.kind not in kinds:
        hint = "Convert it with .astype(), or dt.from_epoch(x)."
        if vector.dtype.is_text:
            hint = "Read it with .str.to_date(format) or .str.to_datetime(format)."
        elif vector.dtype.kind is Kind.DURATION:
            hint = "For its length, use .dt.days() or .dt.seconds()."
        elif vector.dtype.is_temporal:
            hint = 'Use .astype("datetime") on a date, or subtract two for a duration.'
        wanted = " or ".join(f"{kind.value}s" for kind in kinds)
        raise KindError(f"{what} needs {wanted}, not {described(vector)}. {hint}")
    return _without_noise(vector)


def _without_noise(vector: Vector) -> Vector:
    """Data under a mask may be anything; a present value there keeps ranges and checks true."""
    if (mask := vector.missing()) is None:
        return vector.like(vector.data)
    return vector.like(
        np.where(mask, 0 if mask.all() else vector.data[mask.argmin()], vector.data), mask
    )


def _per_second(dtype: DType) -> int:
    return max(SECOND // NANOSECONDS[dtype.unit], 1)


def _out_of_range(dtype: DType) -> LimitError:
    hint = ' Convert it to a coarser unit first, as with .astype("datetime[us]").'
    return LimitError(f"a result is out of the range of {dtype}.{hint * (dtype.unit == 'ns')}")


class Clock:
    """What the local clock and calendar show for each row of a `checked` vector."""

    def __init__(self, vector: Vector) -> None:
        self._vector = vector
        dtype, steps = vector.dtype, vector.data.astype(np.int64, copy=False)
        if dtype.unit == "s" and max(map(abs, integer_range(vector.numbers))) > _MOST_SECONDS:
            raise LimitError("the calendar ends 146 billion years from 1970.")
        self.instants = steps * DAY if dtype is DATE else steps // _per_second(dtype)
        self.seconds = self.instants
        if dtype.zone not in (None, "UTC"):
            self.seconds = self.instants + zones.offsets_at(str(dtype.zone), self.instants)

    @property
    def days(self) -> Array:
        return self.seconds // DAY

    @property
    def fraction(self) -> Array:
        """The part of a second, in the vector's unit."""
        return _remainder(self._vector.data, _per_second(self._vector.dtype))

    @property
    def nanoseconds(self) -> Array:
        return self.fraction.astype(np.int64, copy=False) * (
            SECOND // _per_second(self._vector.dtype)
        )

    def part(self, name: str) -> Array:
        if name in calendar.PARTS:
            return tabulated(calendar.PARTS[name], self.days)
        if name == "nanosecond":
            return self.nanoseconds
        size, count = _CLOCK_PARTS[name]
        return _remainder(self.seconds // size, count)


def _remainder(values: Array, divisor: int) -> Array:
    """NumPy divides by a constant several times faster than it takes the remainder."""
    whole: Array = values // divisor
    whole *= divisor
    np.subtract(values, whole, out=whole)
    return whole


def out_of_range(seconds: Array, fraction: Array | int, dtype: DType) -> Mask:
    """Where a datetime type cannot hold a time. The least int64 is left out, as NumPy's NaT."""
    (first, least), (last, most) = (
        divmod(n, _per_second(dtype)) for n in (-_INT64_MAX, _INT64_MAX)
    )
    early = (seconds < first) | ((seconds == first) & (fraction < least))
    outside: Mask = early | (seconds > last) | ((seconds == last) & (fraction > most))
    return outside


def from_seconds(seconds: Array, fraction: Array | int, dtype: DType, mask: Mask | None) -> Vector:
    result = Vector(dtype, seconds * _per_second(dtype) + fraction).without(mask)
    if present_among(out_of_range(seconds, fraction, dtype), result) is not None:
        raise _out_of_range(dtype)
    return result


def _from_days(days: Array, mask: Mask | None) -> Vector:
    result = Vector(DATE, days.astype(np.int32)).without(mask)
    if present_among(result.data != days, result) is not None:
        raise _out_of_range(DATE)
    return result


def part(vector: Vector, name: str) -> Vector:
    is_daily = name in calendar.PARTS
    vector = checked(vector, f".dt.{name}()", WITH_DAYS if is_daily else (*_WITH_CLOCK, Kind.DATE))
    if is_daily and vector.dtype is DATE:
        return Vector.of(tabulated(calendar.PARTS[name], vector.data), vector.mask)
    return Vector.of(Clock(vector).part(name), vector.mask)


def date_of(vector: Vector) -> Vector:
    vector = checked(vector, ".dt.date()", WITH_DAYS)
    return _from_days(Clock(vector).days, vector.mask)


def time_of(vector: Vector) -> Vector:
    vector = checked(vector, ".dt.time()", _WITH_CLOCK)
    clock = Clock(vector)
    return Vector(TIME, _remainder(clock.seconds, DAY) * SECOND + clock.nanoseconds, vector.mask)


def total(vector: Vector, unit: str) -> Vector:
    """How many days, hours and so on a duration has."""
    vector = checked(vector, f".dt.{unit}s()", (Kind.DURATION,))
    steps = FIXED_UNITS[unit] // NANOSECONDS[vector.dtype.unit]
    return Vector.of(vector.data / steps, vector.mask)


def floor_to_calendar(vector: Vector, unit: str) -> Vector:
    vector = checked(vector, f".dt.floor({unit!r})", WITH_DAYS)
    if vector.dtype is DATE:
        return _from_days(tabulated(CALENDAR_UNITS[unit], vector.data), vector.mask)
    clock = Clock(vector)
    starts = tabulated(CALENDAR_UNITS[unit], clock.days) * DAY
    return _floored(vector, clock, starts, 0, whole_days=True)


def floor_to_step(vector: Vector, nanoseconds: int) -> Vector:
    """Steps count from the start of 1970 on the local clock."""
    vector = checked(vector, ".dt.floor()", (*WITH_DAYS, Kind.TIME, Kind.DURATION))
    dtype = vector.dtype
    if NANOSECONDS[dtype.unit] % nanoseconds == 0:
        return vector
    step, rest = divmod(nanoseconds, NANOSECONDS[dtype.unit])
    if rest or step > _MOST_SECONDS // 2:
        raise InvalidError(
            f"{dtype} cannot count in steps of {nanoseconds / SECOND:g} seconds. "
            "Convert it to another unit with .astype() first."
        )
    excess = _remainder(vector.data.astype(np.int64, copy=False), step)
    if dtype is DATE:
        return _from_days(vector.data - excess, vector.mask)
    if dtype.zone in (None, "UTC"):
        if (vector.data < excess - _INT64_MAX).any():
            raise _out_of_range(dtype)
        return vector.like(vector.data - excess, vector.mask)
    clock, per_second = Clock(vector), _per_second(dtype)
    excess = _remainder(excess + (clock.seconds - clock.instants) * per_second, step)
    fraction = clock.fraction - excess
    seconds, fraction = clock.seconds + fraction // per_second, _remainder(fraction, per_second)
    return _floored(vector, clock, seconds, fraction, whole_days=nanoseconds >= DAY * SECOND)


def _floored(
    vector: Vector, clock: Clock, seconds: Array, fraction: Array | int, whole_days: bool
) -> Vector:
    """A start that the clocks skipped is when they jumped. If they repeated it, a day began at
    the first, and a shorter step at the last that has passed.
    """
    if (zone := vector.dtype.zone) not in (None, "UTC"):
        before, after, change = zones.Periods(str(zone), seconds).of_clock_times()
        skipped = before > after
        seconds = before if whole_days else np.where(after <= clock.instants, after, before)
        seconds, fraction = np.where(skipped, change, seconds), np.where(skipped, 0, fraction)
    return from_seconds(seconds, fraction, vector.dtype, vector.mask)


class _Counts(NamedTuple):
    arrays: list[Array]
    missing: Mask | None


def _counts(size: int, **named: Vector) -> _Counts:
    """Whole numbers as int64 that are safe to compute on, each with one value or `size`."""
    arrays, missing = [], None
    for name, vector in named.items():
        if not vector.dtype.is_number:
            raise KindError(f"{name} must be a whole number, not {described(vector)}.")
        floats = as_floats(vector, name)
        if (bad := present_among(floats != np.floor(floats), vector)) is not None:
            raise InvalidError(f"{name} must be whole, not {item(vector, int(bad.argmax()))}.")
        if (bad := present_among(np.abs(floats) > _MOST_UNITS, vector)) is not None:
            raise LimitError(f"{name}={item(vector, int(bad.argmax()))} is out of range.")
        whole = _without_noise(astype(vector, INT64))
        arrays.append(whole.data)
        missing = either(missing, None if whole.mask is None else np.resize(whole.mask, size))
    return _Counts(arrays, missing)


def add(vector: Vector, years: Vector, months: Vector, days: Vector) -> Vector:
    """Keeps the time on the clock. One that was skipped moves forward by the gap, and one that
    was repeated keeps its offset if it can, and is otherwise the earlier.
    """
    size = common_size(vector, years, months, days)
    vector = checked(vector, ".dt.add()", WITH_DAYS).repeated(size)
    (year_count, month_count, day_count), missing = _counts(
        size, years=years, months=months, days=days
    )
    missing = either(missing, vector.mask)
    clock, month_count = Clock(vector), year_count * 12 + month_count
    old = clock.days
    new = (calendar.months_later(old, month_count) if month_count.any() else old) + day_count
    if vector.dtype is DATE:
        return _from_days(new, missing)
    if present_among(np.abs(new) > _MOST_SECONDS // DAY, Vector.of(new, missing)) is not None:
        raise _out_of_range(vector.dtype)
    elapsed = (new - old) * DAY
    seconds = clock.instants + elapsed
    if (zone := vector.dtype.zone) not in (None, "UTC"):
        before, after, _ = zones.Periods(str(zone), clock.seconds + elapsed).of_clock_times()
        seconds = np.where((before < after) & (after == seconds), after, before)
    return from_seconds(seconds, clock.fraction, vector.dtype, missing)


def make_date(year: Vector, month: Vector, day: Vector, strict: bool) -> Vector:
    parts, missing = _counts(common_size(year, month, day), year=year, month=month, day=day)
    parts = list(np.broadcast_arrays(*parts))
    days, impossible = calendar.days_of(*parts)
    bad = present_among(impossible, Vector.of(days, missing))
    if bad is not None and strict:
        y, m, d = (array[bad.argmax()] for array in parts)
        raise InvalidError(
            f"there is no day {d} in month {m} of {y}. With strict=False it becomes missing."
        )
    return _from_days(days, either(missing, bad))


def from_epoch(vector: Vector, unit: str, zone: str | None) -> Vector:
    """Floats are rounded to microseconds, unless they count nanoseconds."""
    if not vector.dtype.is_number:
        raise KindError(f"from_epoch needs numbers, not {described(vector)}.")
    if unit == "D":
        (days,), missing = _counts(len(vector), days=vector)
        return _from_days(days, missing)
    dtype = datetime_type("us" if vector.dtype.is_float and unit != "ns" else unit, zone)
    factor = NANOSECONDS[unit] // NANOSECONDS[dtype.unit]
    whole = Vector.of(run_ufunc(np.floor, vector.data)) if vector.dtype.is_float else vector
    steps = astype(whole, INT64, strict=False)
    most = _INT64_MAX // factor - (factor > 1)
    too_far = (steps.data > most) | (steps.data < -most)
    if steps.mask is not None:
        too_far |= steps.mask
    if (bad := present_among(too_far, vector)) is not None:
        raise LimitError(
            f"{item(vector, int(bad.argmax()))} is out of range as a count of {unit}. "
            'If it counts something finer, say so, as with unit="ms".'
        )
    if not vector.dtype.is_float:
        return Vector(dtype, steps.data, steps.mask)
    rest = np.rint(np.nan_to_num(vector.data - whole.data).astype(np.float64) * factor)
    return Vector(dtype, steps.data * factor + rest.astype(np.int64), steps.mask)


def tz_convert(vector: Vector, zone: str) -> Vector:
    is_untyped = vector.is_untyped()
    vector = checked(vector, ".dt.tz_convert()", (Kind.DATETIME,))
    if vector.dtype.zone is None and not is_untyped:
        raise KindError(
            f"{described(vector)} has no zone to convert from. Say whose clock it was read on "
            'first, as in .dt.tz_localize("UTC").'
        )
    return Vector(datetime_type(vector.dtype.unit, zone), vector.data, vector.mask)


def tz_localize(vector: Vector, zone: str | None, ambiguous: str, nonexistent: str) -> Vector:
    vector = checked(vector, ".dt.tz_localize()", (Kind.DATETIME,))
    dtype, missing = datetime_type(vector.dtype.unit, zone), vector.mask
    if vector.dtype == dtype:
        return vector
    if zone is not None and vector.dtype.zone is not None:
        raise KindError(
            f"{vector.dtype} already has a zone. For the same instants on another clock, use "
            ".dt.tz_convert(zone); to keep the clock's times, .dt.tz_localize(None) first."
        )
    clock = Clock(vector)
    if zone is None:
        return from_seconds(clock.seconds, clock.fraction, dtype, missing)
    before, after, _ = zones.Periods(zone, clock.seconds).of_clock_times()
    seconds = before
    for flags, choice, problem in (
        (before < after, ambiguous, 'repeated {}. Pass ambiguous="earliest", "latest"'),
        (before > after, nonexistent, 'skipped {}. Pass nonexistent="forward", "backward"'),
    ):
        if (rows := present_among(flags, vector)) is None:
            continue
        if choice == "raise":
            time = item(vector, int(rows.argmax()))
            raise InvalidError(f'the clocks in {zone} {problem.format(time)} or "missing".')
        if choice == "missing":
            missing = either(missing, rows)
        elif choice in ("latest", "backward"):
            seconds = np.where(rows, after, seconds)
    return from_seconds(seconds, clock.fraction, dtype, missing)
