"""The `match` primitive: for each probe, the rows of a table that equal it."""

from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from ijby import _native
from ijby.compute import text
from ijby.compute.by_slot import BySlot, reading_by_slot_pays
from ijby.compute.compare import in_level_order, in_one_order
from ijby.compute.digits import Numbers, digits_of, size_of
from ijby.compute.exact import exactly
from ijby.compute.grouping import changes, find_groups
from ijby.compute.groups import Groups, whole
from ijby.compute.ordering import is_sorted, sort_rows
from ijby.compute.slots import Labels, Slots, find_slots, is_dense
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
from ijby.data.dtypes import Kind
from ijby.data.routes import Sieve
from ijby.data.rows import Rows
from ijby.data.vector import Vector
from ijby.lazy import lazy
from ijby.settings import current

Rule: TypeAlias = tuple[int, bool, bool, int, float]  # a roll, as native/search.cpp takes it


class Matches:
    """Probe p matches `counts[p]` places from `starts[p]`, and place k is row `order[k]` (or k).

    Without `counts`, no probe has two matches, and `starts` is each one's row or -1.
    """

    def __init__(
        self, starts: Positions, counts: Array | None, order: Positions | None, method: str
    ) -> None:
        self.starts, self.counts, self.order, self.method = starts, counts, order, method

    def found(self) -> Mask:
        return self.starts >= 0 if self.counts is None else self.counts > 0

    def matched(self) -> Rows:
        """The probes that have a match."""
        cells, op = (self.starts, ">=") if self.counts is None else (self.counts, ">")
        return Rows.passing([((cells, None), op, np.zeros(1, cells.dtype))])

    def pairs(self, keep_unmatched: bool) -> tuple[Rows, Rows]:
        """The table's rows, and the probes that they match. Requires: no `counts`."""
        probes = Rows.between(0, len(self.starts)) if keep_unmatched else self.matched()
        return Rows.at(probes.of(Vector.of(self.starts)).data), probes

    def probes_by_row(self, nrow: int) -> Groups:
        """A group for each of the table's rows, and then some for the probes that match none.

        Requires: no `counts`.
        """
        return Groups(Labels.of(self.starts, nrow + 1))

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
            return Matches(np.where(probes, np.int32(-1), self.starts), None, None, self.method)
        counts = np.where(probes, np.int32(0), self.counts)
        return Matches(self.starts, counts, self.order, self.method)


class _MatchesBySlot(Matches):
    """Each probe matches the row, or the -1, that `table` has for its slot."""

    def __init__(self, labels: Labels, table: Positions, method: str) -> None:
        self._labels, self._table = labels, table
        self.counts, self.order, self.method = None, None, method

    @lazy
    def starts(self) -> Positions:
        return self._labels.look_up(self._table)

    def found(self) -> Mask:
        return self._labels.look_up(self._table >= 0)

    @lazy
    def _sieve(self) -> Sieve:
        return Sieve(_native.Sieve(self._labels, self._table >= 0), self._labels.nrow)

    def matched(self) -> Rows:
        return Rows.sifted(self._sieve)

    def pairs(self, keep_unmatched: bool) -> tuple[Rows, Rows]:
        probes = Rows.between(0, self._labels.nrow) if keep_unmatched else self.matched()
        mover = BySlot(self._labels, self._table, None if probes.is_range else self._sieve)
        return Rows.moved_by(mover, probes.count, complete=not keep_unmatched), probes

    def probes_by_row(self, nrow: int) -> Groups:
        used = which(self._table >= 0)
        slot_of = filled(nrow, -1, np.int32)
        slot_of[self._table[used]] = used
        unslotted, slots = which(slot_of < 0), self._labels.slots
        slot_of[unslotted] = sequence(len(unslotted), start=slots)  # new ones, which stay empty
        labels = self._labels._replace(slots=slots + len(unslotted))
        return Groups(labels, np.concatenate([slot_of, which(self._table < 0)]))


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
            ours, theirs = _cells(column, probes)
            _native.narrow(ours, order, theirs, self.starts, self.stops, roll)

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


def _cells(column: Vector, probes: Vector) -> tuple[Numbers, Numbers]:
    if column.dtype.kind is not Kind.CATEGORY:
        return column.numbers, probes.numbers
    unsigned = f"u{column.data.itemsize}"  # which puts the code of missing last
    theirs = text.as_codes_of(column, probes.data)
    return (column.data.view(unsigned), None), (theirs.view(unsigned), None)


class SortedBy(NamedTuple):
    """A promise that a table's rows, taken in `order` if given, ascend by the columns to match."""

    order: Positions | None

    @property
    def method(self) -> str:
        return f"binary search of {'the key' if self.order is None else 'an index'}"


def search_pays(nrow: int, probes: int) -> bool:
    return probes * current.search_rows_per_probe <= max(nrow, current.direct_slots_free)


def match(
    columns: Sequence[Vector],
    probes: Sequence[Vector],
    known: SortedBy | None = None,
) -> Matches:
    """Missing equals missing. A probe's matches are in the order of their places.

    Requires: each column and its probes are of one family.
    """
    if known is not None and search_pays(len(columns[0]), len(probes[0])):
        ranges, hopeless = _searched_ranges(columns, probes, known, len(probes[0]), len(columns[0]))
        return ranges.matches(known.method).without(hopeless)
    if len(columns) == 1 and _merge_pays(columns[0], probes[0]):
        rows = allocate(len(probes[0]), np.int32)
        _native.merge_rows(columns[0].data, probes[0].data, rows)
        return Matches(rows, None, None, "one pass through both")

    if len(columns) == 1 and _matching_the_pool_pays(probes[0]):
        return _match_the_pool(columns[0], probes[0])

    slots, hopeless = shared_slots(columns, probes)
    assert slots.probes is not None
    if slots.labels.slots >= len(columns[0]):  # or else some rows must be equal
        firsts, distinct = slots.first_rows()
        if distinct == len(columns[0]):
            if slots.found is not None:
                return Matches(slots.found, None, None, slots.method).without(hopeless)
            return _one_for_each_slot(slots.probes, firsts, slots.method).without(hopeless)
    groups = Groups(slots.labels)
    starts, counts = map(slots.probes.look_up, (groups.offsets, groups.sizes))
    return Matches(starts, counts, groups.order, slots.method).without(hopeless)


def _one_for_each_slot(probes: Labels, rows: Positions, method: str) -> Matches:
    if reading_by_slot_pays(probes.slots, probes.nrow):
        return _MatchesBySlot(probes, rows, method)
    return Matches(probes.look_up(rows), None, None, method)


def _matching_the_pool_pays(probes: Vector) -> bool:
    strings = len(probes.pool) + 1  # and missing
    is_short = strings < len(probes) and reading_by_slot_pays(strings, len(probes))
    return probes.dtype.is_text and probes.pool.distinct and is_short


def _match_the_pool(column: Vector, probes: Vector) -> Matches:
    """Matches each string once, and then reads the answers by code."""
    codes = np.append(sequence(len(probes.pool)), np.int32(-1))
    each, labels = match([column], [probes.like(codes)]), Labels.of(probes.data, len(codes))
    if each.counts is None:
        return _MatchesBySlot(labels, each.starts, each.method)
    starts, counts = map(labels.look_up, (each.starts, each.counts))
    return Matches(starts, counts, each.order, each.method)


def _merge_pays(column: Vector, probes: Vector) -> bool:
    """Whether both are in order, and the column's values are distinct and would be hashed."""
    if len(probes) <= current.chunk_rows or column.dtype.is_text or column.dtype != probes.dtype:
        return False
    if not is_series(column):
        return False
    hashed = not is_dense(size_of(digits_of(column.numbers)), len(column), len(probes))
    return hashed and is_series(probes) and bool(changes([column]).all())


def is_series(vector: Vector) -> bool:
    """Whether there are some values, in order, and none is missing."""
    size = len(vector)
    return size > 0 and vector.read(size - 1, size).missing() is None and is_sorted([vector])


def contains(values: Vector, probes: Vector) -> Mask:
    """Whether each probe is among the values. Requires: the two are of one family."""
    if probes.dtype.is_text and len(probes.pool) < len(probes):
        found = contains(values, text.every_string(probes.pool))
        return gather(found, probes.data, fill=values.missing() is not None)
    slots, hopeless = shared_slots([values], [probes])
    assert slots.probes is not None
    found = slots.probes.look_up(slots.first_rows()[0] >= 0)
    return found if hopeless is None else found & ~hopeless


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


def shared_slots(columns: Sequence[Vector], probes: Sequence[Vector]) -> tuple[Slots, Mask | None]:
    digits, hopeless = [], None
    for column, probe in zip(columns, probes, strict=True):
        if column.dtype.is_text:
            column, probe = map(Vector.of, text.identities([column, probe]))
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
        slots, hopeless = shared_slots(columns, probes)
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
