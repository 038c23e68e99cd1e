"""The memory of a column that is being read, of which each file fills its own rows."""

import mmap
from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import numpy as np

from ijby import _native, settings
from ijby.compute.text import coded, every_string
from ijby.data.arrays import NO_FLAGS, Array, allocate, concatenated, copied, release_freed
from ijby.data.dtypes import STR, DType
from ijby.data.pool import Pool
from ijby.data.vector import Vector
from ijby.io.delimited import File

EMPTY, WORD = -1, -2  # in text, the codes of an empty field, and of a word that may mean missing

# The strings of several files are made distinct only if each has this many rows, on average.
_ROWS_PER_STRING = 32


class Texts(NamedTuple):
    """Strings that are still in a file, as native/csv_read.cpp describes them."""

    file: File
    sizes: Array
    places: Array  # and a spare one
    are_distinct: bool  # or else there is one for each row, and `sizes` are to be the codes


class Share(NamedTuple):
    """The rows of a column that come from one file."""

    rows: slice
    has_gaps: bool
    texts: Texts | None = None
    is_absent: bool = False


class Store:
    def __init__(self, size: int) -> None:
        self.size = size
        self.withheld_from = size  # from this row on, values other than text are only tallied
        self.clear()

    @property
    def is_unwritten(self) -> bool:
        return self._dtype is None or self.withheld_from == 0

    def clear(self) -> None:
        self._dtype: DType | None = None
        self._data = self._mask = NO_FLAGS

    def room(self, dtype: DType, storage: np.dtype[Any], rows: slice) -> tuple[Array, Array]:
        """The values and the mask of those rows. What was stored in another type is lost."""
        if dtype != self._dtype or storage != self._data.dtype:
            self._dtype = dtype
            if self._data.itemsize == storage.itemsize and len(self._data) == self.size:
                self._data = self._data.view(storage)
            else:
                if len(self._data):
                    self._data = NO_FLAGS
                    release_freed(self.size)
                self._data = allocate(self.size, storage)
            self._mask = _unset_flags(self.size * dtype.is_masked)
        return self._data[rows], self._mask[rows]

    def vector(self, shares: list[Share]) -> Vector:
        """Takes the column out, and uses up the shares. Text may have WORD among its codes."""
        dtype, data, mask = self._dtype, self._data, self._mask
        assert dtype is not None
        assert dtype is STR or self.withheld_from == self.size
        self.clear()
        for rows in (share.rows for share in shares if share.is_absent):
            data[rows] = EMPTY if dtype is STR else 0 if dtype.is_masked else np.nan
            mask[rows] = True
        if dtype is STR:
            return Vector(STR, data, pool=_pool(data, shares))
        has_gaps = dtype.is_masked and any(share.has_gaps for share in shares)
        return Vector(dtype, data, copied(mask) if has_gaps else None)


def _unset_flags(size: int) -> Array:
    """They take no memory until they are written, unlike zeros that come from the heap."""
    if size < mmap.PAGESIZE:
        return np.zeros(size, np.bool_)
    return np.frombuffer(mmap.mmap(-1, size, access=mmap.ACCESS_COPY), np.bool_)


class _Part(NamedTuple):
    codes: Array
    texts: Texts
    size: int  # of its strings


def _pool(codes: Array, shares: list[Share]) -> Pool:
    """Copies the strings out of their files, and makes the codes refer to them."""
    offsets = _joined([share.texts.places for share in shares if share.texts])
    parts = [
        _Part(codes[s.rows], s.texts._replace(places=offsets), _size(s.texts, s.has_gaps))
        for s in shares
        if s.texts
    ]
    shares.clear()  # their places go before the strings come
    firsts = [0, *accumulate(len(part.texts.sizes) for part in parts)]
    starts = [0, *accumulate(part.size for part in parts)]
    strings = allocate(starts[-1], np.uint8)
    # From the last, as each file's final offset takes the place of the next one's first.
    for at in reversed(range(len(parts))):
        texts, own = parts[at].texts, offsets[firsts[at] : firsts[at + 1] + 1]
        _native.copy_fields(
            texts.file.native, texts.sizes, own, strings[starts[at] : starts[at + 1]]
        )
        if starts[at]:
            own += starts[at]
    if len(parts) == 1:
        return Pool(offsets, strings, parts[0].texts.are_distinct)
    return _shared(Pool(offsets, strings, distinct=False), parts, firsts)


def _shared(pool: Pool, parts: Sequence[_Part], firsts: Sequence[int]) -> Pool:
    """Gives the codes of several files one meaning. `firsts` are where their strings start."""
    most = max(
        sum(len(part.codes) for part in parts) // _ROWS_PER_STRING, settings.current.chunk_rows
    )
    if len(pool) <= most and all(part.texts.are_distinct for part in parts):
        merged = coded(every_string(pool))
        for part, (first, last) in zip(parts, pairwise(firsts), strict=True):
            recode(part.codes, merged.data[first:last])
        return merged.pool
    for part, first in zip(parts[1:], firsts[1:], strict=False):
        np.add(part.codes, first, out=part.codes, where=part.codes >= 0)
    return pool


def _size(texts: Texts, has_gaps: bool) -> int:
    return int(texts.sizes.sum(dtype=np.int64, where=texts.sizes > 0 if has_gaps else True))


def _joined(places: Sequence[Array]) -> Array:
    if len(places) == 1:
        return places[0]
    return concatenated([*(each[:-1] for each in places), places[-1][-1:]])


def recode(codes: Array, new: Array) -> None:
    """Replaces each code of a string with `new[code]`, in place."""
    table = np.concatenate([[WORD, EMPTY], new], dtype=codes.dtype)
    _native.take([(table, 0, codes)], codes, WORD)
