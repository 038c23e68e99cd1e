"""Rows shared out among groups."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import DTypeLike

from ijby import _native
from ijby.compute.digits import digits_of
from ijby.compute.slots import Labels, Slots
from ijby.compute.sorting import sort_digits
from ijby.data.arrays import (
    NO_POSITIONS,
    Array,
    Mask,
    Positions,
    Route,
    allocate,
    copied,
    filled,
    gather,
    offsets_of,
    scatter,
    segment_ids,
    sequence,
    which,
)
from ijby.data.dtypes import OBJECT
from ijby.data.vector import Vector, take_all
from ijby.lazy import lazy
from ijby.settings import current

_PADDING = 32  # cells between the totals of two chunks, so that threads share no cache line
_FEW_SLOTS = 1 << 10


def _listing_pays(labels: Labels) -> bool:
    """Whether to list the slots as they appear is quicker than to sort their first rows.

    Threads share a list poorly, so if they are many it must be short.
    """
    is_shared_enough = current.threads <= 4 or labels.slots <= 4 * current.chunk_rows
    return labels.slots * 8 <= labels.nrow and is_shared_enough


class Groups:
    """`nrow` rows in `count` groups, of which some may be empty. A group's rows keep their order.

    Each view of them is computed when first asked for, so a sum builds no ids and no permutation.
    The kernels work on `labels`; `slot_of` gives each group's slot, if that is not its own number.
    """

    def __init__(self, labels: Labels, slot_of: Positions | None = None) -> None:
        self.labels = labels
        self.slot_of = slot_of
        self.nrow = labels.nrow
        self.count = labels.slots if slot_of is None else len(slot_of)

    @staticmethod
    def of_ids(ids: Positions, count: int) -> "Groups":
        if count == 1:
            return whole(len(ids))
        groups = Groups(Labels.of(ids, count))
        groups.__dict__["ids"] = ids
        return groups

    @staticmethod
    def by_first_appearance(slots: Slots) -> "Groups":
        labels, slot_of = slots.labels, None
        nrow = labels.nrow
        if slots.firsts is None and _listing_pays(labels):
            slot_of, firsts = labels.appearances()
            count = len(firsts)
        else:
            firsts, count = slots.first_rows()
        if count == nrow:
            return singles(count)
        if count == 1:
            return whole(nrow)
        if firsts is slots.firsts:
            groups = Groups.of_ids(labels.key[0][0][0], count)
        else:
            if slot_of is None:
                slot_of = _slots_by_first_row(firsts, count)
                firsts = gather(firsts, slot_of)
            groups = Groups(labels, slot_of)
            if labels.slots > max(2 * count, _FEW_SLOTS):  # unused slots would only fill the cache
                groups = Groups.of_ids(groups.ids, count)
        groups.__dict__["firsts"] = firsts
        return groups

    @lazy
    def ids(self) -> Positions:
        """Each row's group."""
        if self.slot_of is None:
            return self.labels.written()
        return self.labels.look_up(self.per_slot(sequence(self.count)))

    @lazy
    def firsts(self) -> Positions:
        """Each group's first row, or -1."""
        return self.per_group(self.labels.first_rows()[0])

    @lazy
    def sizes(self) -> Array:
        """Each group's number of rows, as int32."""
        return self.per_group(self.tally[-1])

    @lazy
    def offsets(self) -> Positions:
        """Where each group starts in `order`, and then `nrow`."""
        return offsets_of(self.sizes)

    @lazy
    def order(self) -> Positions | None:
        """The rows, group by group; None if that is how they stand."""
        return None if self._route is None else self._route.scatter(None)

    @lazy
    def _route(self) -> Route | None:
        """From each row to its place in `order`."""
        places = self.places_from(self.offsets[:-1])
        return Route(places, self.nrow, in_streams=self.count <= current.followed_streams)

    def places_from(self, starts: Positions) -> Positions:
        """For each row, the start of its group plus the group's rows before it."""
        return self._numbers(self.per_slot(starts), np.int32)

    def counts_within(self, start: int) -> Array:
        """Each row's number within its group, as int64."""
        return self._numbers(start, np.int64)

    def positions_of(self, rows: Positions) -> Positions:
        """The position within its group of one row of each, or -1 where that is."""
        return gather(self._numbers(0, np.int32), rows)

    def rows_at_each(self, positions: Positions) -> Positions:
        """The inverse, which needs no `order`. Requires: each is -1, or within its group."""
        starts = filled(self.labels.slots, 1, np.int32)
        slot_of = sequence(self.count) if self.slot_of is None else self.slot_of
        rows = which(self._numbers(scatter(-positions, slot_of, starts), np.int32) == 0)
        return gather(rows, self.subset(rows).firsts)

    def previous_rows(self) -> Positions:
        """The row before each one in its group, or -1."""
        rows = allocate(self.nrow, np.int32)
        _native.previous_rows(self.labels, self.chunks(), rows)
        return rows

    def reduce(
        self, kernel: Callable[..., None], parts: Sequence[DTypeLike], *inputs: object
    ) -> list[Array]:
        """Runs a kernel of native/reduce.cpp, and gives each of the `parts` of its states."""
        state = np.dtype(parts[0] if len(parts) == 1 else [("", part) for part in parts])
        states = allocate(self.labels.slots, state)
        kernel(self.labels, *inputs, states.view(np.uint8))
        if self.slot_of is None:
            return [states] if state.names is None else [copied(states[n]) for n in state.names]
        results = [allocate(self.count, part) for part in parts]
        _native.take_fields(states.view(np.uint8), self.slot_of, results)
        return results

    def chunks(self, cells: int = 1) -> int:
        """Into how many chunks to cut the rows, if each needs some cells for every slot."""
        affordable = 2 * self.nrow // (self.labels.slots * cells + 1)
        return max(min(current.threads, self.nrow // current.chunk_rows, affordable), 1)

    def per_group(self, per_slot: Array) -> Array:
        return per_slot[: self.count] if self.slot_of is None else gather(per_slot, self.slot_of)

    def per_slot(self, per_group: Array) -> Array:
        """The entries of slots that belong to no group are left undefined."""
        if self.slot_of is None:
            return per_group
        return scatter(per_group, self.slot_of, allocate(self.labels.slots, per_group.dtype))

    @lazy
    def tally(self) -> Array:
        """For each chunk, the rows of each slot up to its end."""
        totals = allocate(self.chunks() * self._stride, np.int32)
        _native.tally_rows(self.labels, self._stride, totals)
        return totals.reshape(-1, self._stride)

    @property
    def _stride(self) -> int:
        return self.labels.slots + _PADDING

    def _numbers(self, starts: Array | int, dtype: DTypeLike) -> Array:
        """For each row, the start of its slot plus the slot's rows before it."""
        totals = self.tally if self.chunks() > 1 else NO_POSITIONS
        firsts, numbers = np.array(starts, np.int32, copy=None, ndmin=1), allocate(self.nrow, dtype)
        _native.number_rows(self.labels, self._stride, totals, firsts, numbers)
        return numbers

    def spread(self, per_group: Vector) -> Vector:
        """Each group's value, in each of its rows."""
        if self.count == 1:
            return per_group.repeated(self.nrow)
        if per_group.dtype is OBJECT:
            return per_group.take(self.ids, complete=True)
        data, mask = per_group.numbers
        mask = None if mask is None else self.labels.look_up(self.per_slot(mask))
        return per_group.like(self.labels.look_up(self.per_slot(data)), mask)

    def arranged(self, vector: Vector) -> Vector:
        """A value for each row, put in the order of the groups."""
        if (route := self._route) is None:
            return vector
        if vector.dtype is OBJECT:
            return vector.take(route.scatter(None), complete=True)
        mask = None if vector.mask is None else route.scatter(vector.mask)
        return vector.like(route.scatter(vector.data), mask)

    def restored(self, arranged: Vector) -> Vector:
        """The inverse of `arranged`."""
        return arranged if self._route is None else take_all([arranged], self._route, True)[0]

    def rows_at(self, places: Positions) -> Positions:
        """The rows at some places of `order`."""
        return places if self.order is None else gather(self.order, places)

    def subset(self, rows: Positions) -> "Groups":
        """The same groups, holding only `rows`."""
        if self.count == 1:
            return whole(len(rows))
        if "ids" in self.__dict__ or not self.labels.key:
            return Groups.of_ids(gather(self.ids, rows), self.count)
        return Groups(self.labels.at(rows), self.slot_of)

    def reordered(self, order: Positions) -> "Groups":
        """The same rows, with the groups put in another order."""
        groups = Groups(self.labels, order if self.slot_of is None else gather(self.slot_of, order))
        groups.__dict__["firsts"] = gather(self.firsts, order)
        return groups

    def only(self, keep: Mask) -> tuple[Positions, "Groups"]:
        """The rows of the groups to keep, and those groups renumbered."""
        kept = which(keep)
        numbers = scatter(sequence(len(kept)), kept, filled(self.count, -1, np.int32))
        ids = gather(numbers, self.ids)
        rows = which(ids >= 0)
        return rows, Groups.of_ids(gather(ids, rows), len(kept))


class Runs(Groups):
    """Groups whose rows stand side by side, in the order of the groups."""

    def __init__(self, offsets: Positions) -> None:
        self.slot_of = None
        self.nrow = offsets.item(-1)
        self.count = len(offsets) - 1
        self.__dict__.update(offsets=offsets, _route=None)

    @lazy
    def labels(self) -> Labels:
        return Labels([], self.offsets, self.count)

    @staticmethod
    def of_sizes(sizes: Array) -> "Runs":
        return Runs(offsets_of(sizes if sizes.dtype == np.int32 else copied(sizes, np.int32)))

    @lazy
    def ids(self) -> Positions:
        return segment_ids(self.offsets)

    @lazy
    def sizes(self) -> Array:
        return np.diff(self.offsets)

    @lazy
    def firsts(self) -> Positions:
        return np.where(self.sizes > 0, self.offsets[:-1], np.int32(-1))

    def positions_of(self, rows: Positions) -> Positions:
        return np.where(rows < 0, rows, rows - self.offsets[:-1])

    def rows_at_each(self, positions: Positions) -> Positions:
        return np.where(positions < 0, positions, positions + self.offsets[:-1])


def whole(nrow: int) -> Runs:
    """All rows in one group."""
    return Runs(np.array([0, nrow], np.int32))


class Singles(Runs):
    """Each row in a group of its own, as when every key is distinct."""

    @lazy
    def ids(self) -> Positions:
        return self.offsets[:-1]

    @lazy
    def firsts(self) -> Positions:
        return self.offsets[:-1]

    @lazy
    def sizes(self) -> Array:
        return filled(self.count, 1, np.int32)

    def spread(self, per_group: Vector) -> Vector:
        return per_group


def singles(nrow: int) -> Runs:
    return Singles(sequence(nrow + 1))


def _slots_by_first_row(firsts: Positions, count: int) -> Positions:
    """The `count` slots that have a first row, in the order of those rows."""
    rows = firsts.view(np.uint32)  # which puts -1 last
    if len(rows) <= _FEW_SLOTS:
        return rows.argsort()[:count].astype(np.int32)
    used = which(firsts >= 0)
    return gather(used, sort_digits(digits_of((gather(firsts, used), None))).order)
