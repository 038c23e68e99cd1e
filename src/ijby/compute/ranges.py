"""dt.seq: evenly spaced numbers, dates or datetimes, for each group at once."""

import datetime
import re
from typing import NamedTuple

import numpy as np

from ijby.compute import calendar, text, times
from ijby.compute.arithmetic import arithmetic
from ijby.compute.cast import astype
from ijby.compute.compare import compare
from ijby.compute.convert import as_vector
from ijby.compute.exact import described, family, mismatch
from ijby.compute.groups import Groups, Runs
from ijby.compute.logic import is_true, select
from ijby.compute.parse import iso_text_for
from ijby.data.arrays import Array, Positions, check_rows, either
from ijby.data.dtypes import DATE, Kind, datetime_type
from ijby.data.python import from_scalar
from ijby.data.vector import Vector
from ijby.errors import InvalidError, KindError, listed, shown

_MONTHS_AND_DAYS = {
    "year": (12, 0),
    "quarter": (3, 0),
    "month": (1, 0),
    "week": (0, 7),
    "day": (0, 1),
}
_ELAPSED = ("hour", "minute", "second")
_STEP = re.compile(r"\s*([+-]?\d{1,9})?\s*([a-z]+?)s?\s*", re.ASCII)
_TOLERANCE = 1e-10  # of a step, so that 0.3 is reached from 0 in steps of 0.1
_ZERO = from_scalar(0)


class Step(NamedTuple):
    """An amount to add, or else months or days of the calendar."""

    amount: Vector | None = None
    months: int = 0
    days: int = 0

    @property
    def ascends(self) -> bool:
        return bool((self.months + self.days if self.amount is None else self.amount.data[0]) > 0)


def step_of(by: object) -> Step:
    if not isinstance(by, str):
        amount = as_vector(by)
        is_amount = amount.dtype.is_number or amount.dtype.kind is Kind.DURATION
        is_one = len(amount) == 1 and amount.missing() is None
        if is_amount and is_one and 0 < abs(amount.data.item()) < np.inf:
            return Step(amount)
    elif (match := _STEP.fullmatch(by)) and (count := int(match[1] or 1)):
        if match[2] in _ELAPSED:
            return Step(_duration_of(count, match[2]))
        if match[2] in _MONTHS_AND_DAYS:
            months, days = _MONTHS_AND_DAYS[match[2]]
            return Step(None, count * months, count * days)
    raise InvalidError(
        f"seq cannot step by {shown(by)}. Give a number or timedelta other than 0, or text such "
        f"as '2 months', in {listed([*_MONTHS_AND_DAYS, *_ELAPSED])}."
    )


def _duration_of(count: int, unit: str) -> Vector:
    return from_scalar(np.timedelta64(count * times.FIXED_UNITS[unit] // times.SECOND, "s"))


def _has_only_dates(texts: Vector) -> bool:
    """By length. With no text in any row, the pool tells what the rows were picked from."""
    lengths, codes = np.diff(texts.pool.offsets), texts.data[texts.data >= 0]
    return bool(((lengths[codes] if len(codes) else lengths) <= len(str(datetime.date.min))).all())


def _bounds(start: Vector, end: Vector, step: Step) -> tuple[Vector, Vector, Step]:
    """In one family of types, and with a plain number as days or seconds where they are times."""
    if start.dtype.is_text and end.dtype.is_text:
        start, end = text.as_str(start), text.as_str(end)
        start = iso_text_for(start, DATE if _has_only_dates(start) else datetime_type("us"))
    start, end = iso_text_for(start, end.dtype), iso_text_for(end, start.dtype)
    if start.is_untyped() or end.is_untyped():
        start = end = (end if start.is_untyped() else start).blank(len(start))
    if family(start.dtype) != family(end.dtype):
        raise mismatch("seq cannot run from {} to {}", start, end)
    by_number = step.amount is not None and step.amount.dtype.is_number
    if start.dtype.is_number and by_number:
        return start, end, step
    if start.dtype.kind not in times.WITH_DAYS:
        raise KindError(
            f"seq takes numbers with a number to step by, or dates or datetimes, "
            f"and has {described(start)}."
        )
    if by_number and step.amount is not None:
        unit = _duration_of(1, "day" if start.dtype is DATE else "second")
        step = Step(arithmetic(unit, step.amount, "*"))
    return start, end, step


def _moved(start: Vector, counts: Array, step: Step) -> Vector:
    """Always from the start, so that neither rounding nor a short month carries on."""
    if step.amount is None:
        months, days = (Vector.of(counts * size) for size in (step.months, step.days))
        return times.add(start, _ZERO, months, days)
    return arithmetic(start, arithmetic(step.amount, Vector.of(counts), "*"), "+")


def _passes(values: Vector, end: Vector, step: Step) -> Array:
    return is_true(compare(values, end, ">" if step.ascends else "<"))


def _steps_between(start: Vector, end: Vector, step: Step) -> Array:
    """As float64, which need be exact only up to the limit on rows. Negative if there is none."""
    if step.amount is not None:
        distance = arithmetic(end, start, "-")
        if distance.dtype.is_float or step.amount.dtype.is_float:
            return np.floor(arithmetic(distance, step.amount, "/").data + _TOLERANCE)
        return arithmetic(distance, step.amount, "//").data.astype(np.float64)
    if start.dtype.zone is not None:
        end = times.tz_convert(end, start.dtype.zone)
    first, last = (times.date_of(bound).data.astype(np.int64) for bound in (start, end))
    if step.months:
        first, last = calendar.months_of(first), calendar.months_of(last)
    steps = np.maximum((last - first) // (step.months or step.days), 0)
    return (steps - _passes(_moved(start, steps, step), end, step)).astype(np.float64)


def only(groups: Groups, vector: Vector) -> Vector:
    """Each group's one value."""
    if (most := groups.sizes.max(initial=0)) > 1:
        raise InvalidError(
            f"seq needs one start and one end, and has {most:,}. Reduce them, as in "
            "dt.seq(f.d.min(), f.d.max()), or make each row a group with by(row=I)."
        )
    return vector.take(groups.firsts)


def repeats(groups: Groups, start: Vector, end: Vector, step: Step) -> tuple[Positions, Groups]:
    """A rule that picks each group's one row, once for each value of its sequence.

    A missing bound gives one row, so that the group is not lost.
    """
    start, end, step = _bounds(start, end, step)
    counts = np.maximum(_steps_between(start, end, step) + 1, 0)
    if (missing := either(start.missing(), end.missing())) is not None:
        counts[missing] = 1
    if not np.isfinite(counts).all():
        raise InvalidError("seq cannot run from or to infinity.")
    check_rows(int(counts.sum()), "the sequence")
    runs = Runs.of_sizes(counts.astype(np.int32))
    return runs.ids, runs


def values(groups: Groups, start: Vector, end: Vector, step: Step) -> Vector:
    """Of the rows that `repeats` picked."""
    start, end, step = _bounds(start, end, step)
    result = _moved(start, groups.counts_within(0), step).without(end.missing())
    if not result.dtype.is_float:
        return result
    return select(_passes(result, end, step), astype(end, result.dtype, strict=False), result)
