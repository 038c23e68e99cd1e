"""Rows shared out among groups."""

import numpy as np

from ijby import _native
from ijby.compute.digits import digits_of
from ijby.compute.slots import Labels, Slots
from ijby.compute.sorting import sort_digits
from ijby.data.arrays import (
    Array,
    Mask,
    Positions,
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
from ijby.data.vector import Vector
from ijby.lazy import lazy
from ijby.settings import current

_MAX_CHUNKS = 64
_PADDING = 32  # cells between the states of two chunks, so that threads share no cache line
_FEW_SLOTS = 1 << 10


class Groups:
    """`nrow` rows in `count` groups, of which some may be empty. A group's rows keep their order.

    Each view of them is computed when first asked for, so a sum builds no permutation.
    The kernels work on `labels`; `slot_of` gives each group's slot, if that is not its own number.
    """

    def __init__(self, labels: Labels, slot_of: Positions | None = None) -> None:
        self.labels = labels
        self.slot_of = slot_of
        self.nrow = len(labels.values)
        self.count = labels.slots if slot_of is None else len(slot_of)

    @staticmethod
    def of_ids(ids: Positions, count: int) -> "Groups":
        return whole(len(ids)) if count == 1 else Groups(Labels(ids, 0, count))

    @staticmethod
    def by_first_appearance(slots: Slots) -> "Groups":
        labels = slots.labels
        firsts, count = slots.first_rows()
        if count == len(labels.values):
            return singles(count)
        if count == 1:
            return whole(len(labels.values))
        occupied = which(firsts >= 0)
        in_order = sort_digits(digits_of((gather(firsts, occupied), None))).order
        slot_of = gather(occupied, in_order)
        groups = Groups(labels, slot_of)
        if slots.hashed or labels.slots > max(count + count // 4, _FEW_SLOTS):
            groups = Groups.of_ids(groups.ids, count)  # unused slots would only fill the cache
        groups.__dict__["firsts"] = gather(firsts, slot_of)
        return groups

    @lazy
    def ids(self) -> Positions:
        """Each row's group."""
        if self.slot_of is None and self.labels.base == 0:
            return self.labels.values
        return self.labels.look_up(self.per_slot(sequence(self.count)))

    @lazy
    def firsts(self) -> Positions:
        """Each group's first row, or -1."""
        firsts = allocate(self.labels.slots, np.int32)
        _native.first_rows(self.labels, firsts)
        return self.per_group(firsts)

    @lazy
    def sizes(self) -> Array:
        """Each group's number of rows, as int32."""
        return self.per_group(self._counts.sum(axis=0, dtype=np.int32))

    @lazy
    def offsets(self) -> Positions:
        """Where each group starts in `order`, and then `nrow`."""
        return offsets_of(self.sizes)

    @lazy
    def order(self) -> Positions | None:
        """The rows, group by group; None if that is how they stand."""
        order = allocate(self.nrow, np.int32)
        cursors = self._cursors(self.per_slot(self.offsets[:-1]))
        _native.arrange_rows(self.labels, cursors, self.stride, order)
        return order

    def counts_within(self, start: int) -> Array:
        """Each row's number within its group, as int64."""
        numbers = allocate(self.nrow, np.int64)
        _native.number_rows(self.labels, self._cursors(start), self.stride, numbers)
        return numbers

    @property
    def stride(self) -> int:
        """The cells that one chunk of rows needs for a state in each slot."""
        return self.labels.slots + _PADDING

    @property
    def chunks(self) -> int:
        """How many chunks the kernels cut the rows into: as many as cost little to merge.

        It ignores the number of threads, and so then does the rounding of a sum.
        """
        rows_per_slot = self.nrow // (self.labels.slots if self.count > 1 else 1)
        worthwhile = max(rows_per_slot // 16, min(rows_per_slot // 2, 4))
        chunks = min(worthwhile, self.nrow // current.chunk_rows, _MAX_CHUNKS)
        return 1 << max(chunks, 1).bit_length() - 1

    def per_group(self, per_slot: Array) -> Array:
        return per_slot[: self.count] if self.slot_of is None else gather(per_slot, self.slot_of)

    def per_slot(self, per_group: Array) -> Array:
        """The entries of slots that belong to no group are left undefined."""
        if self.slot_of is None:
            return per_group
        return scatter(per_group, self.slot_of, allocate(self.labels.slots, per_group.dtype))

    @lazy
    def _counts(self) -> Array:
        counts = allocate(self.chunks * self.stride, np.int32)
        _native.count_rows(self.labels, self.stride, counts)
        return counts.reshape(-1, self.stride)

    def _cursors(self, starts: Array | int) -> Array:
        """For each chunk and slot, `starts` plus the slot's rows in earlier chunks."""
        counts = self._counts
        cursors = np.zeros_like(counts)
        cursors[0, : self.labels.slots] = starts
        for chunk in range(1, len(counts)):
            np.add(cursors[chunk - 1], counts[chunk - 1], out=cursors[chunk])
        return cursors

    def spread(self, per_group: Vector) -> Vector:
        """Each group's value, in each of its rows."""
        if self.count == 1:
            return per_group.repeated(self.nrow)
        return per_group.take(self.ids, complete=True)

    def arranged(self, vector: Vector) -> Vector:
        """A value for each row, put in the order of the groups."""
        return vector if self.order is None else vector.take(self.order, complete=True)

    def restored(self, arranged: Vector) -> Vector:
        """The inverse of `arranged`."""
        if self.order is None:
            return arranged
        if arranged.data.dtype == object:
            return arranged.take(scatter(sequence(self.nrow), self.order))
        mask = None if arranged.mask is None else scatter(arranged.mask, self.order)
        return arranged.like(scatter(arranged.data, self.order), mask)

    def rows_at(self, places: Positions) -> Positions:
        """The rows at some places of `order`."""
        return places if self.order is None else gather(self.order, places)

    def subset(self, rows: Positions) -> "Groups":
        """The same groups, holding only `rows`."""
        if self.count == 1:
            return whole(len(rows))
        values, base, slots = self.labels
        return Groups(Labels(gather(values, rows), base, slots), self.slot_of)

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
        self.nrow = int(offsets[-1])
        self.count = len(offsets) - 1
        self.__dict__.update(offsets=offsets, order=None)

    @staticmethod
    def of_sizes(sizes: Array) -> "Runs":
        return Runs(offsets_of(sizes if sizes.dtype == np.int32 else copied(sizes, np.int32)))

    @lazy
    def labels(self) -> Labels:
        return Labels(segment_ids(self.offsets), 0, self.count)

    @lazy
    def sizes(self) -> Array:
        return np.diff(self.offsets)

    @lazy
    def firsts(self) -> Positions:
        return np.where(self.sizes > 0, self.offsets[:-1], np.int32(-1))


def whole(nrow: int) -> Runs:
    """All rows in one group."""
    return Runs(np.array([0, nrow], np.int32))


def singles(nrow: int) -> Runs:
    """Each row in a group of its own."""
    return Runs(sequence(nrow + 1))
