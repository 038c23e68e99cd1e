"""Reads a segment: values that never change, in pieces that each have their own strings.

Whatever a kernel would trust, such as a code or an offset, is checked before it is handed on.
"""

import math
from bisect import bisect_right
from collections.abc import Callable, Sequence
from operator import ge
from typing import Any, NamedTuple

import numpy as np

from ijby.compute.digits import integer_range
from ijby.compute.exact import blank, concat
from ijby.compute.grouping import find_groups
from ijby.compute.text import compact
from ijby.data.arrays import Array, Mask, gather, sequence
from ijby.data.arrow import pool_to_arrow
from ijby.data.deferred import Cells
from ijby.data.dtypes import BOOL, NANOSECONDS, STR, TIME, DType, Kind
from ijby.data.pool import Pool
from ijby.data.vector import Vector
from ijby.lazy import lazy
from ijby.store.pages import Pages

_BYTE, _FLAG, _INT64 = np.dtype(np.uint8), np.dtype(np.bool_), np.dtype(np.int64)
# Fewer rows than this are copied, so that a small result does not keep a file on the disk.
_COPIED_ROWS = 1 << 12
# So few strings are copied with no search for repeats.
_FEW_STRINGS = 32
_AFTER_ALL_TEXT = b"\xff"  # which no UTF-8 has


class Entry(NamedTuple):
    """A piece in the directory at a segment's end. Places are in bytes, and -1 if there is none."""

    end: int  # the row after its last
    data: int
    mask: int = -1
    strings: int = 0  # how many, or how many values of a carried type
    offsets: int = -1
    text: int = -1
    text_size: int = 0
    distinct: int = 0


ENTRY_BYTES = 8 * len(Entry._fields)


def read_across(
    ends: Sequence[int], start: int, stop: int, read: Callable[[int, int, int], Vector]
) -> Vector:
    """Some rows of parts that lie end to end, given `read(part, start, stop)` within one."""
    if len(ends) == 1:
        return read(0, start, stop)
    vectors, at = [], bisect_right(ends, start)
    while start < stop:
        first, end = ends[at - 1] if at else 0, min(ends[at], stop)
        vectors.append(read(at, start - first, end - first))
        start, at = end, at + 1
    return vectors[0] if len(vectors) == 1 else concat(vectors)


def take_across(ends: Sequence[int], rows: Array, take: Callable[[int, Array], Vector]) -> Vector:
    """The same for ascending rows, given `take(part, rows)`."""
    if len(ends) == 1:
        return take(0, rows)
    cuts = np.append(0, rows.searchsorted(ends))
    parts = np.flatnonzero(np.diff(cuts)).tolist()
    firsts = [ends[at - 1] if at else 0 for at in parts]
    pairs = zip(parts, firsts, strict=True)
    return concat([take(at, rows[cuts[at] : cuts[at + 1]] - first) for at, first in pairs])


class Segment:
    """Requires of each method: it is asked for at least one row.

    `only` is the entry of its one piece, if that is known without reading the directory.
    """

    def __init__(
        self, dtype: DType, rows: int, pieces: int, pages: Pages, only: Entry | None
    ) -> None:
        self.dtype, self.rows, self.pieces, self.pages = dtype, rows, pieces, pages
        self.only = only
        self._opened: dict[int, _Piece] = {}
        self._pools: dict[tuple[int, ...], Pool] = {}

    def __len__(self) -> int:
        return self.rows

    @lazy
    def _directory(self) -> Array:
        pages, at = self.pages, self.pages.size - self.pieces * ENTRY_BYTES
        entries = pages.unchecked(at, self.pieces * len(Entry._fields), _INT64)
        pages.check(at, pages.size)
        return entries.reshape(self.pieces, -1)

    @lazy
    def _ends(self) -> list[int]:
        ends: list[int] = [self.only.end] if self.only else self._directory[:, 0].tolist()
        if ends[-1] != self.rows or any(map(ge, [0, *ends], ends)):
            raise self.pages.damage("has pieces that do not make up its rows")
        return ends

    def _piece(self, at: int) -> "_Piece":
        if (piece := self._opened.get(at)) is None:
            entry = self.only or Entry(*self._directory[at].tolist())
            rows = self._ends[at] - (self._ends[at - 1] if at else 0)
            piece = self._opened[at] = _Piece(self.dtype, rows, entry, self.pages, self._pools)
        return piece

    @property
    def size(self) -> int:
        return self.pages.size

    @property
    def may_have_gaps(self) -> bool:
        if not self.dtype.is_masked:
            return True
        if self.only is not None:
            return self.only.mask >= 0
        return bool((self._directory[:, Entry._fields.index("mask")] >= 0).any())

    def read(self, start: int, stop: int) -> Vector:
        return read_across(self._ends, start, stop, lambda at, a, b: self._piece(at).read(a, b))

    def take(self, rows: Array) -> Vector:
        return take_across(self._ends, rows, lambda at, own: self._piece(at).take(own))

    @property
    def cells(self) -> Cells:
        return self._piece(0).cells if self.pieces == 1 else self

    def _place_of(self, row: int) -> tuple["_Piece", int]:
        at = bisect_right(self._ends, row)
        return self._piece(at), row - (self._ends[at - 1] if at else 0)

    def __getitem__(self, row: int) -> Any:
        piece, row = self._place_of(row)
        return piece[row]

    def check(self, row: int) -> None:
        piece, row = self._place_of(row)
        piece.check(row)


class _Piece:
    def __init__(
        self, dtype: DType, rows: int, entry: Entry, pages: Pages, pools: dict[Any, Pool]
    ) -> None:
        self._dtype, self._entry, self._pages, self._pools = dtype, entry, pages, pools
        self._data = pages.unchecked(entry.data, rows, dtype.storage)
        has_mask = entry.mask >= 0 and dtype.is_masked
        self._mask = pages.unchecked(entry.mask, rows, _FLAG) if has_mask else None
        if dtype.is_coded:
            self._text = pages.unchecked(entry.text, entry.text_size, _BYTE)
        if dtype is STR:
            self._offsets = pages.unchecked(entry.offsets, max(entry.strings, 0) + 1, _INT64)

    def __len__(self) -> int:
        return len(self._data)

    def _check_range(self, start: int, stop: int) -> None:
        at, width = self._entry.data, self._data.itemsize
        self._pages.check(at + start * width, at + stop * width)
        if self._mask is not None:
            self._pages.check(self._entry.mask + start, self._entry.mask + stop)

    def read(self, start: int, stop: int) -> Vector:
        self._check_range(start, stop)
        data, mask = self._data[start:stop], None if self._mask is None else self._mask[start:stop]
        if stop - start < _COPIED_ROWS:
            data, mask = data.copy(), None if mask is None else mask.copy()
        return self._vector(data, mask)

    def take(self, rows: Array) -> Vector:
        mask = None if self._mask is None else self._checked_at(self._entry.mask, self._mask, rows)
        return self._vector(self._checked_at(self._entry.data, self._data, rows), mask)

    def _checked_at(self, at: int, array: Array, rows: Array) -> Array:
        """Some cells of the array that begins there."""
        low, high = integer_range((rows, None))
        if high - low < 64 * len(rows):  # so hardly a page between them could be passed over
            self._pages.check(at + low * array.itemsize, at + (high + 1) * array.itemsize)
        else:
            begins = at + rows.astype(np.int64, copy=False) * array.itemsize
            self._pages.check_each(begins, begins + array.itemsize)
        return gather(array, rows)

    def _vector(self, data: Array, mask: Mask | None) -> Vector:
        dtype = self._dtype
        if mask is not None:
            self._check_within(mask.view(np.uint8), 0, 2)
        if dtype is BOOL:
            self._check_within(data.view(np.uint8), 0, 2)
        elif dtype is TIME:
            self._check_within(data, 0, NANOSECONDS["D"])
        elif dtype.is_coded:
            self._check_within(data, -1, self._entry.strings)
            return (
                self._strings(data) if dtype is STR else Vector(dtype, data, carried=self._values)
            )
        return Vector(dtype, data, mask)

    def _check_within(self, values: Array, least: int, limit: int) -> None:
        low, high = integer_range((values, None))
        if low < least or high >= limit:
            raise self._pages.damage("has a value that its type does not allow")

    def _strings(self, codes: Array) -> Vector:
        """With the whole pool, unless the rows are too few to need most of it."""
        entry = self._entry
        if entry.strings <= 2 * len(codes):
            return Vector(STR, codes, pool=self._whole_pool())
        unchecked = Pool(self._offsets, self._text, False)
        if len(codes) <= _FEW_STRINGS:
            self._pages.check_strings(*unchecked.strings, codes)
            return compact(Vector(STR, codes, pool=unchecked))
        groups = find_groups([Vector.of(codes)])
        used = gather(codes, groups.firsts)
        self._pages.check_strings(*unchecked.strings, used)
        pool = unchecked.take(used[used >= 0], bool(entry.distinct))
        numbers = np.where(used < 0, np.int32(-1), np.cumsum(used >= 0, dtype=np.int32) - 1)
        return Vector(STR, gather(numbers, groups.ids), pool=pool)

    def _whole_pool(self) -> Pool:
        """Pieces that share their strings get one Pool, so that their codes are known to agree."""
        entry = self._entry
        if (pool := self._pools.get(entry[3:])) is None:
            self._pages.check(entry.offsets, entry.offsets + self._offsets.nbytes)
            self._pages.check(entry.text, entry.text + entry.text_size)
            pool = self._valid(Pool(self._offsets, self._text, bool(entry.distinct)))
            self._pools[entry[3:]] = pool
        return pool

    def _valid(self, pool: Pool) -> Pool:
        import pyarrow as pa

        try:
            if pool.offsets[0] != 0 or pool.offsets[-1] != len(pool.bytes):
                raise pa.ArrowInvalid
            pool_to_arrow(pool).validate(full=True)
        except pa.ArrowException:
            raise self._pages.damage("has text that is not valid") from None
        return pool

    @lazy
    def _values(self) -> Any:
        """The Arrow array of a carried type."""
        import pyarrow as pa

        entry = self._entry
        self._pages.check(entry.text, entry.text + entry.text_size)
        try:
            array = pa.ipc.open_stream(pa.py_buffer(self._text)).read_next_batch().column(0)
            array.validate(full=True)
            if array.type != self._dtype.arrow or len(array) != entry.strings:
                raise pa.ArrowInvalid
        except (pa.ArrowException, OSError, StopIteration, IndexError, UnicodeError):
            raise self._pages.damage("has Arrow data that are not valid") from None
        return array

    @property
    def cells(self) -> Cells:
        return self if self._mask is not None or self._dtype is STR else self._data.data

    def __getitem__(self, row: int) -> Any:
        value = self._data.item(row)
        if self._dtype is not STR:
            return math.inf if self._mask is not None and self._mask[row] else value
        if not 0 <= value < self._entry.strings:
            return _AFTER_ALL_TEXT
        return self._text[self._offsets.item(value) : self._offsets.item(value + 1)].tobytes()

    def check(self, row: int) -> None:
        self._check_range(row, row + 1)
        entry = self._entry
        if self._dtype is STR and 0 <= (code := self._data.item(row)) < entry.strings:
            self._pages.check(entry.offsets + 8 * code, entry.offsets + 8 * (code + 2))
            begin, end = self._offsets[code : code + 2].clip(0, entry.text_size).tolist()
            self._pages.check(entry.text + begin, entry.text + end)


class Fill:
    """Rows that are all zero, or all missing, and so take no room. Zero in text is ""."""

    size = 0

    def __init__(self, dtype: DType, rows: int, is_missing: bool) -> None:
        self.dtype, self.rows, self.may_have_gaps = dtype, rows, is_missing

    def __len__(self) -> int:
        return self.rows

    def _repeated(self, count: int) -> Vector:
        if self.may_have_gaps or self.dtype.kind is Kind.CARRIED:
            return blank(self.dtype, count)
        if self.dtype is STR:
            return Vector(STR, sequence(1), pool=Pool.of([""], True)).repeated(count)
        return Vector(self.dtype, np.zeros(count, self.dtype.storage))

    def read(self, start: int, stop: int) -> Vector:
        return self._repeated(stop - start)

    def take(self, rows: Array) -> Vector:
        return self._repeated(len(rows))


def cell_of(vector: Vector) -> Any:
    """The one value of a vector, as `Cells` has it."""
    if vector.missing() is not None:
        return _AFTER_ALL_TEXT if vector.dtype is STR else math.inf
    return (
        vector.pool.decode(vector.data)[0].encode() if vector.dtype is STR else vector.data.item()
    )
