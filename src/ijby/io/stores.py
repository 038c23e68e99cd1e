"""The memory of a column that is being read, of which each file fills its own rows."""

import mmap
from typing import Any

import numpy as np

from ijby import _native
from ijby.data.arrays import NO_FLAGS, Array, allocate, copied, release_freed
from ijby.data.dtypes import CATEGORY, STR, DType
from ijby.data.pool import SEED, Pool
from ijby.data.vector import Vector
from ijby.io.delimited import File
from ijby.io.shares import EMPTY, Share, recode, text_of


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
        self._levels: _native.Levels | None = None
        self._files: list[File] = []  # that the levels lie in

    def levels_in(self, file: File) -> "_native.Levels":
        if self._levels is None:
            self._levels = _native.Levels(self.size, file.dialect.quote, SEED)
        self._files.append(file)
        return self._levels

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

    def as_levels(self, share: Share) -> Share:
        """Gives the codes of a file's own distinct strings the meaning that all files share."""
        if (texts := share.texts) is None:
            return share
        self.levels_in(texts.file).encode_fields(texts.file.native, texts.sizes, texts.places)
        recode(self._data[share.rows], texts.sizes)
        return share._replace(texts=None)

    def vector(self, shares: list[Share], word: str | None) -> Vector:
        """Takes the column out, and uses up the shares. WORD stands for `word`, or else missing."""
        dtype, data, mask = self._dtype, self._data, self._mask
        assert dtype is not None
        assert dtype is STR or self.withheld_from == self.size
        for rows in (share.rows for share in shares if share.is_absent):
            data[rows] = EMPTY if dtype is STR else 0 if dtype.is_masked else np.nan
            mask[rows] = True
        if self._levels is not None:
            vector = _category(data, self._levels, word)
        elif dtype is STR:
            vector = text_of(data, shares, word)
        else:
            has_gaps = dtype.is_masked and any(share.has_gaps for share in shares)
            vector = Vector(dtype, data, copied(mask) if has_gaps else None)
        self.clear()
        return vector


def _category(codes: Array, levels: "_native.Levels", word: str | None) -> Vector:
    if word:
        levels.keep_word(word)
    offsets = allocate(len(levels) + 1, np.int64)
    strings = allocate(levels.sort(codes, offsets), np.uint8)
    levels.copy(offsets, strings)
    return Vector(CATEGORY, codes, pool=Pool(offsets, strings, distinct=True))


def _unset_flags(size: int) -> Array:
    """They take no memory until they are written, unlike zeros that come from the heap."""
    if size < mmap.PAGESIZE:
        return np.zeros(size, np.bool_)
    return np.frombuffer(mmap.mmap(-1, size, access=mmap.ACCESS_COPY), np.bool_)
