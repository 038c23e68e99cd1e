"""The `match` primitive: for each probe, the rows of a table that equal it, or that it rolls to."""

import math
import sys
from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple, TypeAlias

import numpy as np

from ijby import _native
from ijby.compute import text
from ijby.compute.compare import in_level_order, in_one_order
from ijby.compute.digits import Numbers, digits_of
from ijby.compute.exact import exactly
from ijby.compute.grouping import find_groups
from ijby.compute.groups import Groups, whole
from ijby.compute.ordering import is_sorted, sort_rows
from ijby.compute.slots import Slots, find_slots
from ijby.compute.threads import run_ufunc
from ijby.data.arrays import (
    NO_POSITIONS,
    Array,
    Mask,
    Positions,
    allocate,
    copied,
    either,
    filled,
    gather,
    sequence,
    which,
)
from ijby.data.dtypes import NANOSECONDS, DType, Kind
from ijby.data.vector import Vector
from ijby.errors import InvalidError, KindError
from ijby.settings import current

Rule: TypeAlias = tuple[int, bool, bool, int, float]  # a roll, as native/search.cpp takes it


class Matches(NamedTuple):
    """Probe p matches `counts[p]` places from `starts[p]`, and place k is row `order[k]` (or k).

    Without `counts`, no probe has two matches, and `starts` is each one's row or -1.
    """

    starts: Positions
    counts: Array | None
    order: Positions | None
    method: str

    def found(self) -> Mask:
        return self.starts >= 0 if self.counts is None else self.counts > 0

    def rows_at(self, places: Positions) -> Positions:
        return places if self.order is None else gather(self.order, places)

    def one_each(self, last: bool = False) -> "Matches":
        """Only each probe's first or last match."""
        if self.counts is None:
            return self
        places = self.starts + (self.counts - 1) if last else self.starts
        rows = self.rows_at(np.where(self.counts > 0, places, np.int32(-1)))
        return Matches(rows, None, None, self.method)

    def without(self, probes: Mask | None) -> "Matches":
        """With no match for some probes."""
        if probes is None:
            return self
        if self.counts is None:
            return self._replace(starts=np.where(probes, np.int32(-1), self.starts))
        return self._replace(counts=np.where(probes, np.int32(0), self.counts))


class Span(NamedTuple):
    """A length of time, as against a plain number."""

    nanoseconds: int

    @staticmethod
    def of(duration: Vector) -> "Span":
        return Span(int(duration.data[0]) * NANOSECONDS[duration.dtype.unit])


class Roll(NamedTuple):
    direction: int  # 1 carries values forward, -1 backward, and 0 takes the nearest
    ends: tuple[bool, bool]  # whether to roll to a probe before the first value; after the last
    limit: float | Span = math.inf


class Ranges(NamedTuple):
    """For each probe, the places from `starts` up to `stops` in `order`, or in the rows' own."""

    starts: Positions
    stops: Positions
    order: Positions | None

    @staticmethod
    def everything(nrow: int, probes: int, order: Positions | None) -> "Ranges":
        return Ranges(filled(probes, 0, np.int32), filled(probes, nrow, np.int32), order)

    def narrow(self, column: Vector, probes: Vector, roll: Rule | None = None) -> None:
        """Keeps, in place, what equals each probe. Requires: each range is sorted by the column,
        and the two are both str or have one type and pool.
        """
        order = NO_POSITIONS if self.order is None else self.order
        if column.dtype.kind is Kind.STR:
            _native.narrow_text(column.text, order, probes.text, self.starts, self.stops, roll)
        else:
            _native.narrow(_cells(column), order, _cells(probes), self.starts, self.stops, roll)

    def where(self, column: Vector, op: str, probes: Vector) -> "Ranges":
        """What is "<", "<=", ">" or ">=" each probe. Missing is none of them, on either side."""
        equal = Ranges(copied(self.starts), copied(self.stops), self.order)
        narrow_many(equal, column, probes)
        edge = equal.starts if op in ("<", ">=") else equal.stops
        if op in ("<", "<="):
            starts, stops = self.starts, edge
        else:
            gaps = Ranges(copied(edge), copied(self.stops), self.order)
            gaps.narrow(column, probes.blank(len(probes)))
            starts, stops = edge, gaps.starts
        if (missing := probes.missing()) is not None:
            stops = np.where(missing, starts, stops)
        return Ranges(starts, stops, self.order)

    def matches(self, method: str) -> Matches:
        return Matches(
            self.starts, run_ufunc(np.subtract, self.stops, self.starts), self.order, method
        )


def _cells(vector: Vector) -> Numbers:
    if vector.dtype.kind is Kind.CATEGORY:
        return vector.data.view(np.uint32), None  # which puts the code of missing last
    return vector.numbers


class SortedBy(NamedTuple):
    """A promise that a table's rows, taken in `order` if given, ascend by the columns to match."""

    order: Positions | None


def search_pays(nrow: int, probes: int) -> bool:
    return probes * current.search_rows_per_probe <= max(nrow, current.direct_slots_free)


def match(
    columns: Sequence[Vector],
    probes: Sequence[Vector],
    known: SortedBy | None = None,
    roll: Roll | None = None,
) -> Matches:
    """Missing equals missing. A probe's matches are in the order of their places.

    Requires: each column and its probes are of one family.
    """
    if roll is not None:
        return _match_rolling(columns, probes, known, roll)
    if known is not None and search_pays(len(columns[0]), len(probes[0])):
        ranges, hopeless = _searched_ranges(columns, probes, known, len(probes[0]), len(columns[0]))
        return ranges.matches(_searched(known)).without(hopeless)

    slots, hopeless = _shared_slots(columns, probes)
    assert slots.probes is not None
    if slots.labels.slots >= len(columns[0]):  # or else some rows must be equal
        firsts, distinct = slots.first_rows()
        if distinct == len(columns[0]):
            rows = slots.probes.look_up(firsts) if slots.found is None else slots.found
            return Matches(rows, None, None, slots.method).without(hopeless)
    groups = Groups(slots.labels)
    starts, counts = map(slots.probes.look_up, (groups.offsets, groups.sizes))
    return Matches(starts, counts, groups.order, slots.method).without(hopeless)


def contains(values: Vector, probes: Vector) -> Mask:
    """Whether each probe is among the values. Requires: the two are of one family."""
    if probes.dtype.is_text and len(probes.pool) < len(probes):
        found = contains(values, text.every_string(probes.pool))
        return gather(found, probes.data, fill=values.missing() is not None)
    slots, hopeless = _shared_slots([values], [probes])
    assert slots.probes is not None
    found = slots.probes.look_up(slots.first_rows()[0] >= 0)
    return found if hopeless is None else found & ~hopeless


def _searched(known: SortedBy) -> str:
    return f"binary search of {'the key' if known.order is None else 'an index'}"


def in_type_of(column: Vector, probes: Vector) -> tuple[Vector, Mask | None]:
    """Probes that `Ranges.narrow` takes, and those that no value of that type could equal."""
    if column.dtype.kind is Kind.CATEGORY:
        return column.like(text.codes_in(probes, column.pool)), None
    return exactly(probes, column.dtype)


def _searched_ranges(
    columns: Sequence[Vector], probes: Sequence[Vector], known: SortedBy, count: int, nrow: int
) -> tuple[Ranges, Mask | None]:
    ranges, hopeless = Ranges.everything(nrow, count, known.order), None
    for column, probe in zip(columns, probes, strict=True):
        probe, changed = in_type_of(column, probe)
        ranges.narrow(column, probe)
        hopeless = either(hopeless, changed)
    return ranges, hopeless


def known_ranges(
    columns: Sequence[Vector], probes: Sequence[Vector], known: SortedBy, count: int, nrow: int
) -> Ranges | None:
    """The places that equal each of `count` probes, in an order that is known. Each distinct probe
    is searched for once; None if even so there are too many. There need be no columns.
    """
    if not columns:
        return Ranges.everything(nrow, count, known.order)
    groups = find_groups(probes)
    if not search_pays(nrow, groups.count):
        return None
    distinct = [probe.take(groups.firsts, complete=True) for probe in probes]
    (starts, stops, order), hopeless = _searched_ranges(
        columns, distinct, known, groups.count, nrow
    )
    stops = stops if hopeless is None else np.where(hopeless, starts, stops)
    return Ranges(gather(starts, groups.ids), gather(stops, groups.ids), order)


def _shared_slots(columns: Sequence[Vector], probes: Sequence[Vector]) -> tuple[Slots, Mask | None]:
    digits, hopeless = [], None
    for column, probe in zip(columns, probes, strict=True):
        if column.dtype.is_text:
            column, probe = text.in_one_pool([text.compact(column), probe], distinct=True)
        else:
            probe, changed = exactly(probe, column.dtype)
            hopeless = either(hopeless, changed)
        digits += digits_of(column.numbers, probe.numbers)
    return find_slots(digits), hopeless


def sorted_ranges(
    columns: Sequence[Vector], probes: Sequence[Vector], last: Vector, count: int
) -> tuple[Ranges, Mask | None, str]:
    """The rows that equal each of `count` probes, sorted by `last`; the probes that can equal
    nothing; and the method. There need be no columns.
    """
    groups: Groups = whole(len(last))
    ranges, hopeless, steps = Ranges.everything(len(last), count, None), None, []
    if columns:
        slots, hopeless = _shared_slots(columns, probes)
        assert slots.probes is not None
        groups = Groups(slots.labels)
        starts, stops = map(slots.probes.look_up, (groups.offsets[:-1], groups.offsets[1:]))
        ranges, steps = Ranges(starts, stops, groups.order), [slots.method]
    if not is_sorted([last]):
        ranges = ranges._replace(order=sort_rows([last], within=groups).order)
        steps.append("radix sort")
    return ranges, hopeless, ", then ".join([*steps, "binary search"])


def in_order_of(column: Vector, probes: Vector) -> tuple[Vector, Vector, bool]:
    """Both as `Ranges.narrow` takes them, with the column's order, and whether distances hold."""
    if column.dtype.kind is Kind.CATEGORY:
        return column, column.like(in_level_order(column, probes)[1]), False
    if column.dtype.kind is Kind.STR:
        return column, text.as_str(probes), False
    return in_one_order(column, probes)


def _match_rolling(
    columns: Sequence[Vector], probes: Sequence[Vector], known: SortedBy | None, roll: Roll
) -> Matches:
    last, last_probes, has_distances = in_order_of(columns[-1], probes[-1])
    if not has_distances and (roll.direction == 0 or roll.limit != math.inf):
        raise KindError(
            f"a roll to the nearest value, or with a limit, needs distances, and there are none "
            f"between {columns[-1].dtype} and {probes[-1].dtype}. Use roll=True, or convert them."
        )
    rule = (roll.direction, *roll.ends, *_limits(roll.limit, last.dtype))
    count = len(last_probes)
    if last.dtype.kind is Kind.CATEGORY:  # as plain integers, so that a roll knows what is missing
        last, last_probes = (Vector.of(v.data, v.missing()) for v in (last, last_probes))
    if known is None and _can_sweep(columns, last, last_probes, roll):
        swept = _swept(columns[:-1], probes[:-1], last, last_probes, rule)
        if swept is not None:
            return swept
    ranges = known and known_ranges(columns[:-1], probes[:-1], known, count, len(last))
    if known is not None and ranges is not None:
        hopeless, method = None, _searched(known)
    else:
        ranges, hopeless, method = sorted_ranges(columns[:-1], probes[:-1], last, count)
    narrow_many(ranges, last, last_probes, rule)
    return ranges.matches(method).without(hopeless)


def _can_sweep(columns: Sequence[Vector], times: Vector, probes: Vector, roll: Roll) -> bool:
    """Whether two series in time order are rolled forward within groups, as is most usual."""
    if len(columns) < 2 or times.dtype.is_text or (roll.direction, roll.ends) != (1, (False, True)):
        return False
    return _is_series(probes) and _is_series(times)


def _is_series(times: Vector) -> bool:
    """Whether there are some, in order, and none is missing."""
    size = len(times)
    return size > 0 and times.read(size - 1, size).missing() is None and is_sorted([times])


def _swept(
    columns: Sequence[Vector], probes: Sequence[Vector], times: Vector, at: Vector, rule: Rule
) -> Matches | None:
    """In one pass through both, with no order built. None if a probe may equal several rows."""
    slots, hopeless = _shared_slots(columns, probes)
    assert slots.probes is not None
    rows, chunks = allocate(len(at), np.int32), Groups(slots.labels).chunks()
    _native.latest_rows(slots.labels, times.data, slots.probes.written(), at.data, chunks, rows)
    exact = which(run_ufunc(np.equal, gather(times.data, rows), at.data))
    before = gather(rows, exact) - 1
    if ((gather(times.data, before) == gather(at.data, exact)) & (before >= 0)).any():
        return None
    method = f"{slots.method}, then one pass through both"
    if rule[-1] == math.inf:
        return Matches(rows, None, None, method).without(hopeless)
    ranges = Ranges(sequence(len(at)), sequence(len(at)) + (rows >= 0), rows)
    ranges.narrow(times, at, rule)
    return ranges.matches(method).without(hopeless)


def narrow_many(
    ranges: Ranges,
    column: Vector,
    probes: Vector,
    roll: Rule | None = None,
) -> None:
    """`Ranges.narrow`, on a sorted copy of the column if many probes would touch it at random."""
    many = not search_pays(len(column), len(probes))
    if ranges.order is not None and many and (column.dtype.is_text or not is_sorted([probes])):
        column, ranges = column.take(ranges.order, complete=True), ranges._replace(order=None)
    ranges.narrow(column, probes, roll)


def _limits(limit: float | Span, dtype: DType) -> tuple[int, float]:
    """A distance in the steps of a column's type, as an integer and as a float."""
    if limit == math.inf:
        return 2**64 - 1, math.inf
    if isinstance(limit, Span):
        if not dtype.is_temporal:
            raise InvalidError(f"the limit of a roll on {dtype} is a number, not a timedelta.")
        steps = Fraction(limit.nanoseconds, NANOSECONDS[dtype.unit])
    else:
        steps = Fraction(str(limit))  # so that 0.3 seconds is 300 ms, and not a hair less
        if dtype.is_temporal and dtype.kind is not Kind.DATE:
            steps *= NANOSECONDS["s"] // NANOSECONDS[dtype.unit]
    return min(math.floor(steps), 2**64 - 1), float(min(steps, Fraction(sys.float_info.max)))
