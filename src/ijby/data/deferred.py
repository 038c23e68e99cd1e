"""Vectors whose values stay on disk until something asks for their arrays."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from sys import getsizeof
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from ijby.data.arrays import Array, Positions, check_rows
from ijby.data.dtypes import OBJECT, DType
from ijby.data.memory import check_fits
from ijby.data.vector import Vector
from ijby.settings import current

_GUESSES = 3
_OBJECTS_MEASURED = 32


class Cells(Protocol):
    """Integers, or text as bytes, in an order that has missing last. They may be damaged."""

    def __len__(self) -> int: ...
    def __getitem__(self, row: int, /) -> Any: ...


class Source(Protocol):
    """A stored column. It may have more rows than fit in memory, or in 32 bits."""

    @property
    def dtype(self) -> DType: ...
    @property
    def row_bytes(self) -> float: ...
    @property
    def is_one_array(self) -> bool:
        """Whether a range of its rows takes no memory, being mapped as it is."""

    @property
    def may_have_gaps(self) -> bool: ...
    @property
    def cells(self) -> Cells: ...
    @property
    def span(self) -> tuple[int, int] | None:
        """Its first and last cells, if they are known without reading them. It is only a hint."""

    def __len__(self) -> int: ...
    def read(self, start: int, stop: int) -> Vector: ...
    def take(self, rows: Array) -> Vector:
        """Requires: the rows are int64, real and in order."""

    def check(self, row: int) -> None:
        """Raises if that row's entry in `cells` is damaged."""


class Deferred(Vector):
    """Its arrays are loaded on first use, and kept. They are read-only, so a write copies them."""

    __slots__ = ("size",)
    size: int

    def __len__(self) -> int:
        return self.size

    def _load(self) -> Vector:
        raise NotImplementedError

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            if name not in Vector.__slots__:
                raise AttributeError(name)
            check_rows(self.size, "a column in memory")
            vector = self._load()
            self.data, self.mask = _read_only(vector.data), _read_only(vector.mask)
            self.pool, self.carried = vector.pool, vector.carried
            return getattr(self, name)


def _read_only(array: Array | None) -> Array | None:
    if array is not None and array.flags.writeable:
        array = array.view()
        array.flags.writeable = False
    return array


class Stored(Deferred):
    """A range of a stored column, of which `read` and `take` load only what they are asked for."""

    __slots__ = ("source", "start")

    def __init__(self, source: Source, start: int, size: int) -> None:
        self.dtype = source.dtype
        self.source, self.start, self.size = source, start, size

    def _load(self) -> Vector:
        if not self.source.is_one_array:
            check_fits(2 * self.size * self.source.row_bytes, f"a column of {self.size:,} rows")
        return self.source.read(self.start, self.start + self.size)

    def read(self, start: int, stop: int) -> Vector:
        if stop - start == self.size:
            return self
        if stop - start > current.chunk_rows:
            return Stored(self.source, self.start + start, stop - start)
        return self.source.read(self.start + start, self.start + stop)

    def take(self, rows: Positions, complete: bool = False) -> Vector:
        """The rows may be int64."""
        rows = rows.astype(np.int64, copy=False)
        if not len(rows) or (rows[0] >= 0 and (rows[:-1] <= rows[1:]).all()):
            return self.source.take(rows + self.start if self.start else rows)
        distinct, places = np.unique(rows, return_inverse=True)
        gaps = int(distinct[0] < 0)
        return self.source.take(distinct[gaps:] + self.start).take((places - gaps).astype(np.int32))

    def has_missing(self) -> bool:
        return self.source.may_have_gaps and any(map(Vector.has_missing, in_batches(self)))

    def find(self, value: int | bytes, start: int, stop: int) -> tuple[int, int]:
        """The rows of a sorted range that equal a value.

        Only the cells at the edges of the answer are checked for damage. If those are sound, then
        the answer is right, whatever the search met on its way there.
        """
        cells, start, stop = self.source.cells, self.start + start, self.start + stop
        span = self.source.span if stop - start == len(cells) else None
        low, step = bisect_left(cells, value, *_guessed(cells, value, start, stop, span)), 1
        while low + step < stop and cells[low + step] == value:
            step *= 2
        high = bisect_right(cells, value, low, min(low + step, stop))
        for row in {low - 1, low, high - 1, high}:
            if start <= row < stop:
                self.source.check(row)
        return low - self.start, high - self.start


def _guessed(
    cells: Cells, value: int | bytes, start: int, stop: int, span: tuple[int, int] | None
) -> tuple[int, int]:
    """A part of a long range that has the first cell not below the value, or else the whole range.

    Where integers are evenly spread, as ids and times often are, this reads a few pages in place
    of one for each halving.
    """
    if isinstance(value, bytes) or stop - start <= current.chunk_rows * 16:
        return start, stop
    least, most = span or (cells[start], cells[stop - 1])
    if not least < value <= most < math.inf:
        return start, stop
    row, found = start, least
    for _ in range(_GUESSES):
        row += (value - min(found, most)) * (stop - 1 - start) // (most - least)
        found = cells[row := min(max(row, start), stop - 1)]
    for reach in 64, current.chunk_rows // 32 + 1:
        low, high = max(row - reach, start), min(row + reach, stop - 1)
        if cells[low] < value <= cells[high]:
            return low, high
    return start, stop


class Excerpted(Deferred):
    """The rows of a column from `origin` on, or at those positions. They stand in for `whole`."""

    __slots__ = ("origin", "whole")

    def __init__(self, whole: Vector, origin: int | Array, size: int) -> None:
        self.dtype = whole.dtype
        self.whole, self.origin, self.size = whole, origin, size

    def _load(self) -> Vector:
        whole = self.whole
        if type(whole) is Stored:  # a new one, or the table's own would keep what is loaded
            whole = Stored(whole.source, whole.start, whole.size)
        if isinstance(self.origin, int):
            return whole.read(self.origin, self.origin + self.size)
        check_fits(2 * self.size * row_bytes(whole), f"a column of {self.size:,} rows")
        return whole.take(self.origin, complete=True)

    def has_missing(self) -> bool:
        return self.whole.has_missing()


def loaded(vector: Vector) -> Vector:
    """As a plain Vector."""
    return vector.like(*vector.numbers) if isinstance(vector, Deferred) else vector


def row_bytes(vector: Vector) -> float:
    """About how much memory each row takes once it is loaded."""
    if isinstance(vector, Excerpted):
        return row_bytes(vector.whole)
    if isinstance(vector, Stored):
        return vector.source.row_bytes
    return vector.dtype.storage.itemsize + _bytes_beyond(vector)


def _bytes_beyond(vector: Vector) -> float:
    """Each row's share of the strings, carried values or objects that the data refer to."""
    if vector.dtype is OBJECT:
        sample = vector.data[:: len(vector) // _OBJECTS_MEASURED + 1]
        return sum(map(getsizeof, sample)) / max(len(sample), 1)
    if vector.carried is None:
        size, count = len(vector.pool.bytes) + 8 * len(vector.pool), len(vector.pool)
    else:
        size, count = vector.carried.get_total_buffer_size(), len(vector.carried)
    return size / max(len(vector), count, 1)


def rows_per_batch(width: float) -> int:
    """How many rows of that many bytes to hold at once."""
    return max(min(int(current.batch_bytes / max(width, 1)), current.batch_rows), 1)


def in_batches(vector: Vector, start: int = 0, stop: int | None = None) -> Iterator[Vector]:
    stop = len(vector) if stop is None else stop
    step = rows_per_batch(row_bytes(vector))
    for at in range(start, stop, step):
        yield loaded(Excerpted(vector, at, min(step, stop - at)))
