"""A stored column: segments end to end, and over them the cells that have been written since."""

from bisect import bisect_left
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from ijby.compute.digits import integer_range
from ijby.compute.exact import blank, unify
from ijby.compute.text import compact
from ijby.data.arrays import Array, copied, filled
from ijby.data.deferred import Cells, Stored
from ijby.data.dtypes import CATEGORY, INT32, STR, DType
from ijby.data.pool import EMPTY_POOL, Pool
from ijby.data.vector import Vector
from ijby.lazy import lazy
from ijby.store.pages import damaged
from ijby.store.segments import Fill, Segment, cell_of, read_across, take_across

Extent: TypeAlias = Segment | Fill


def stored_type(dtype: DType) -> DType:
    """What a column's segments hold. A category's levels are kept once, beside its codes."""
    return INT32 if dtype is CATEGORY else dtype


class Overlay(NamedTuple):
    """New values for some rows, which ascend."""

    rows: Segment
    values: Segment

    def within(self, start: int, stop: int) -> tuple[int, int]:
        """The places of the rows from `start` up to `stop`."""
        cells = self.rows.cells
        low, high = bisect_left(cells, start), bisect_left(cells, stop)
        for place in {low - 1, low, high - 1, high}:  # which is enough, as `Stored.find` explains
            if 0 <= place < len(self.rows):
                self.rows.check(place)
        return low, high

    def rows_between(self, low: int, high: int, start: int, stop: int) -> Array:
        rows = self.rows.read(low, high).data
        least, most = integer_range((rows, None))
        if least < start or most >= stop:
            raise self.rows.pages.damage("has rows that are out of order")
        return rows


@dataclass(frozen=True, eq=False)
class StoredColumn:
    """A later overlay wins over an earlier. `folder` is for messages, and `span` is a hint."""

    folder: str
    dtype: DType
    extents: tuple[Extent, ...]
    overlays: tuple[Overlay, ...] = ()
    levels: Segment | None = None
    span: tuple[int, int] | None = None

    @staticmethod
    def filled(folder: str, dtype: DType, rows: int, is_missing: bool) -> "StoredColumn":
        fill = Fill(stored_type(dtype), rows, is_missing or dtype is CATEGORY)
        return StoredColumn(folder, dtype, (fill,) if rows else ())

    @lazy
    def _ends(self) -> list[int]:
        return list(accumulate(extent.rows for extent in self.extents))

    def __len__(self) -> int:
        return self._ends[-1] if self.extents else 0

    def vector(self) -> Stored:
        return Stored(self, 0, len(self))

    def as_stored(self) -> "StoredColumn":
        """With a category's codes as plain integers."""
        return replace(self, dtype=stored_type(self.dtype), levels=None)

    def segments(self) -> list[Segment]:
        parts = [*self.extents, *(s for overlay in self.overlays for s in overlay), self.levels]
        return [part for part in parts if isinstance(part, Segment)]

    @lazy
    def row_bytes(self) -> float:
        size = sum(extent.size for extent in self.extents)
        return max(size / max(len(self), 1), self.dtype.storage.itemsize)

    @property
    def is_one_array(self) -> bool:
        only = self._only_segment
        return only is not None and only.pieces == 1 and self.dtype is not CATEGORY

    @lazy
    def _only_segment(self) -> Segment | None:
        only = self.extents[0] if len(self.extents) == 1 and not self.overlays else None
        return only if isinstance(only, Segment) else None

    @lazy
    def may_have_gaps(self) -> bool:
        parts = [*self.extents, *(overlay.values for overlay in self.overlays)]
        return self.dtype is CATEGORY or any(part.may_have_gaps for part in parts)

    @lazy
    def pool(self) -> Pool:
        """A category's levels."""
        if self.levels is None:
            return EMPTY_POOL
        labels = self.levels.read(0, len(self.levels))
        return labels.pool.take(labels.data, distinct=True)

    def read(self, start: int, stop: int) -> Vector:
        if start == stop:
            return self._typed(blank(stored_type(self.dtype), 0))
        vector = read_across(self._ends, start, stop, lambda at, a, b: self.extents[at].read(a, b))
        for overlay in self.overlays:
            low, high = overlay.within(start, stop)
            if low < high:
                places = overlay.rows_between(low, high, start, stop) - start
                vector = _overwritten(vector, places, overlay.values.read(low, high))
        return self._typed(vector)

    def take(self, rows: Array) -> Vector:
        if not len(rows):
            return self.read(0, 0)
        vector = take_across(self._ends, rows, lambda at, own: self.extents[at].take(own))
        start, stop = rows.item(0), rows.item(-1) + 1
        for overlay in self.overlays:
            low, high = overlay.within(start, stop)
            if low < high:
                theirs = overlay.rows_between(low, high, start, stop)
                found = theirs.searchsorted(rows).clip(max=len(theirs) - 1)
                if len(hits := np.flatnonzero(theirs[found] == rows)):
                    vector = _overwritten(vector, hits, overlay.values.take(found[hits] + low))
        return self._typed(vector)

    def _typed(self, vector: Vector) -> Vector:
        if self.dtype is not CATEGORY:
            return vector
        codes = vector.data if vector.mask is None else np.where(vector.mask, -1, vector.data)
        low, high = integer_range((codes, None))
        if len(codes) and (low < -1 or high >= len(self.pool)):
            raise damaged(self.folder, "a category has a code that is not among its levels")
        return Vector(CATEGORY, codes, pool=self.pool)

    @property
    def cells(self) -> Cells:
        return self if (only := self._only_segment) is None else only.cells

    def found_span(self) -> tuple[int, int] | None:
        """For one array of integers. They are not checked, so that damage stops no commit."""
        if not (self.is_one_array and self.dtype.is_masked):
            return None
        span = self.cells[0], self.cells[len(self) - 1]
        return span if type(span[0]) is type(span[1]) is int else None

    def __getitem__(self, row: int) -> Any:
        return cell_of(self.read(row, row + 1))

    def check(self, row: int) -> None:
        if (only := self._only_segment) is not None:  # or else each cell was checked as it was read
            only.check(row)


def _overwritten(vector: Vector, places: Array, values: Vector) -> Vector:
    vector, values = unify([compact(vector) if vector.dtype is STR else vector, values])
    data, mask = copied(vector.data), None
    data[places] = values.data
    if vector.mask is not None or values.mask is not None:
        mask = filled(len(data), False, np.bool_) if vector.mask is None else copied(vector.mask)
        mask[places] = False if values.mask is None else values.mask
    return vector.like(data, mask)
