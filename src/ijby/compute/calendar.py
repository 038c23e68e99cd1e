"""The Gregorian calendar, on arrays of days since 1970.

It rests on NumPy's datetime64, because Arrow's calendar wraps round past the year 32767.
"""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ijby.data.arrays import Array, Mask, gather

Counts: TypeAlias = NDArray[np.signedinteger[Any]]


def tabulated(function: Callable[[Array], Array], values: Array) -> Array:
    """`function(values)`, computed once for each integer in their range if that is less work."""
    if len(values):
        least, most = int(values.min()), int(values.max())
        if most - least < len(values) // 2 and max(-least, most) < 2**31:
            table = function(np.arange(least, most + 1, dtype=np.int64))
            return gather(table, values.astype(np.int32, copy=False), base=least)
    return function(values.astype(np.int64, copy=False))


def _recounted(counts: Counts, old: str, new: str) -> Counts:
    return counts.view(f"M8[{old}]").astype(f"M8[{new}]").view(np.int64)


def months_of(days: Counts) -> Counts:
    """Whole months since January 1970."""
    return _recounted(days, "D", "M")


def first_day(months: Counts) -> Counts:
    return _recounted(months, "M", "D")


def year(days: Counts) -> Counts:
    return months_of(days) // 12 + 1970


def month(days: Counts) -> Counts:
    return months_of(days) % 12 + 1


def mday(days: Counts) -> Counts:
    return days - start_of_months(days, 1) + 1


def yday(days: Counts) -> Counts:
    return days - start_of_months(days, 12) + 1


def isowday(days: Counts) -> Counts:
    return (days + 3) % 7 + 1


def start_of_months(days: Counts, count: int) -> Counts:
    """The first day of the month, the quarter (3) or the year (12)."""
    return first_day(months_of(days) // count * count)


def start_of_week(days: Counts) -> Counts:
    return days - (days + 3) % 7


def _thursday(days: Counts) -> Counts:
    """An ISO week belongs to the year of its Thursday."""
    return start_of_week(days) + 3


PARTS: dict[str, Callable[[Counts], Array]] = {
    "year": year,
    "quarter": lambda days: months_of(days) % 12 // 3 + 1,
    "month": month,
    "mday": mday,
    "yday": yday,
    "wday": lambda days: isowday(days) % 7 + 1,
    "isowday": isowday,
    "week": lambda days: (yday(days) - 1) // 7 + 1,
    "isoweek": lambda days: (yday(_thursday(days)) - 1) // 7 + 1,
    "isoyear": lambda days: year(_thursday(days)),
    "yearmon": lambda days: 1970 + months_of(days) / 12,
    "yearqtr": lambda days: 1970 + months_of(days) // 3 / 4,
}


def _days_in(months: Counts) -> Counts:
    return first_day(months + 1) - first_day(months)


def months_later(days: Counts, count: Counts) -> Counts:
    """The same day of another month, or its last if it is too short."""
    months = tabulated(months_of, days) + count
    day = np.minimum(tabulated(mday, days), tabulated(_days_in, months))
    later: Counts = tabulated(first_day, months) + day - 1
    return later


def days_of(years: Counts, months: Counts, mdays: Counts) -> tuple[Counts, Mask]:
    """The days, and where there is no such date."""
    count = (years - 1970) * 12 + (months - 1)
    impossible = (months < 1) | (months > 12) | (mdays < 1) | (mdays > tabulated(_days_in, count))
    return tabulated(first_day, count) + (mdays - 1), impossible
