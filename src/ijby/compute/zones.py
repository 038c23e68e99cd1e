"""Time zones as tables of offsets, so that a column is converted by one search.

The tables come from zoneinfo, which also makes the datetimes that users see. Arrow's own zones
know no summer time after 2037.
"""

import datetime
import functools
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ijby.data.arrays import Array
from ijby.data.dtypes import DType, Kind, datetime_type, tzinfo_of
from ijby.data.vector import Vector

DAY = 86_400
_EPOCH = datetime.datetime(1970, 1, 1, tzinfo=datetime.UTC)
_ERA = 1461 * DAY  # four years: how much of a zone is looked up at a time
_CYCLE = 146_097 * DAY  # 400 years, after which dates fall on the same weekdays again
# No zone changes before 1800. From 2100, each follows one yearly rule.
_FIRST_CHANGE = -62_091 * DAY
_LAST_RULE = 47_482 * DAY


class _Period(NamedTuple):
    start: int
    offset: int
    name: str


def _period_at(zone: str, second: int) -> _Period:
    moment = (_EPOCH + datetime.timedelta(0, second)).astimezone(tzinfo_of(zone))
    offset = moment.utcoffset() or datetime.timedelta()
    return _Period(second, int(offset.total_seconds()), moment.tzname() or "")


@functools.cache
def _changes(zone: str, era: int) -> list[_Period]:
    """zoneinfo lists no changes, so each day is probed. No zone changes twice in one."""
    days = [_period_at(zone, day) for day in range(era * _ERA, (era + 1) * _ERA + 1, DAY)]
    return [_start_of(zone, new) for old, new in pairwise(days) if old[1:] != new[1:]]


def _start_of(zone: str, period: _Period) -> _Period:
    """Of a period that was first seen within a day of its start."""
    seconds = range(period.start - DAY, period.start + 1)
    at = bisect_left(seconds, True, key=lambda second: _period_at(zone, second)[1:] == period[1:])
    return period._replace(start=seconds[at])


def is_fixed(zone: str) -> bool:
    return isinstance(tzinfo_of(zone), datetime.timezone)


class Readings(NamedTuple):
    """The instants at which a clock shows some times, each by the offset before a change and by
    that after it. `before < after` for a repeated time, and `before > after` for a skipped one.
    """

    before: Array
    after: Array
    change: Array  # for a skipped time, the instant at which the clocks jumped


class Periods:
    """The stretches of one offset that hold some seconds since 1970, in UTC or on the clock."""

    def __init__(self, zone: str, seconds: Array) -> None:
        periods = [_period_at(zone, 0)]
        self._seconds = self._probes = seconds
        if len(seconds) and not is_fixed(zone):
            if seconds.min() < _FIRST_CHANGE or seconds.max() >= _LAST_RULE + _CYCLE:
                cycles = np.maximum((seconds - _LAST_RULE) // _CYCLE, 0)
                self._probes = np.maximum(seconds - cycles * _CYCLE, _FIRST_CHANGE)
            first = (int(self._probes.min()) - DAY) // _ERA
            last = (int(self._probes.max()) + DAY) // _ERA
            periods = [_period_at(zone, first * _ERA)]
            periods += [period for era in range(first, last + 1) for period in _changes(zone, era)]
        self._starts = np.array([period.start for period in periods], np.int64)
        self.offsets = np.array([period.offset for period in periods], np.int64)
        self.names = [period.name for period in periods]

    def of_instants(self) -> Array:
        """The period that each lies in."""
        return self._starts[1:].searchsorted(self._probes, "right")

    def of_clock_times(self) -> Readings:
        changes, offsets = self._starts[1:], self.offsets
        not_ended = (changes + offsets[:-1]).searchsorted(self._probes, "right")
        begun = (changes + offsets[1:]).searchsorted(self._probes, "right")
        return Readings(
            self._seconds - offsets[np.minimum(not_ended, begun)],
            self._seconds - offsets[np.maximum(not_ended, begun)],
            self._starts[not_ended] + (self._seconds - self._probes),
        )


def offsets_at(zone: str, instants: Array) -> Array:
    """The seconds by which the clock is ahead of UTC: one for each instant, or one for all."""
    periods = Periods(zone, instants)
    return periods.offsets[periods.of_instants()] if len(periods.offsets) > 1 else periods.offsets


def with_zone_again(vector: Vector, results: Sequence[object], given: Iterable[DType]) -> Vector:
    """The column made of a function's `results`. NumPy has no zones, so the function got zoned
    datetimes as UTC. If all that it was `given` were such, so are NumPy's datetimes from it.
    """
    zones = [dtype.zone for dtype in given if dtype.kind is Kind.DATETIME]
    is_unzoned = vector.dtype.kind is Kind.DATETIME and vector.dtype.zone is None
    if zones and None not in zones and is_unzoned and any(map(_has_numpy_times, results)):
        return Vector(datetime_type(vector.dtype.unit, zones[0]), vector.data, vector.mask)
    return vector


def _has_numpy_times(result: object) -> bool:
    if isinstance(result, list):
        return any(isinstance(value, np.datetime64) for value in result)
    return isinstance(result, np.ndarray | np.datetime64) and result.dtype.kind == "M"
