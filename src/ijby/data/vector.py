"""The values of one column."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ijby import _native
from ijby.data.arrays import (
    Array,
    Mask,
    Positions,
    Route,
    aligned,
    converted,
    copied,
    filled,
    gather,
    has_gaps,
)
from ijby.data.dtypes import BOOL, INT64, NUMBERS, OBJECT, DType, Kind
from ijby.data.pool import EMPTY_POOL, Pool, code_type
from ijby.data.routes import Mover

# A slice is copied unless it has this share of the rows, so that a few rows do not keep a whole
# column alive, or make the next write to it copy it.
_SHARED_SLICE = 0.25


class Vector:
    """A flat array and what it means. It never changes while anything else can see it.

    Floats are missing as NaN, objects as None, and codes as -1. Other types are missing where
    `mask` is set, and their data there mean nothing; without a mask, none is missing.
    Codes refer to `pool`, or for a carried type to the Arrow array `carried`. Those of text may
    take 1, 2 or 4 bytes, so arithmetic on them starts from `codes`.
    """

    __slots__ = ("carried", "data", "dtype", "mask", "pool")

    def __init__(
        self,
        dtype: DType,
        data: Array,
        mask: Mask | None = None,
        pool: Pool = EMPTY_POOL,
        carried: Any = None,
    ) -> None:
        self.dtype = dtype
        self.data = data
        self.mask = mask
        self.pool = pool
        self.carried = carried

    @staticmethod
    def of(data: Array, missing: Mask | None = None) -> "Vector":
        """Numbers or booleans, typed as the array is."""
        return Vector(NUMBERS[data.dtype], data).without(missing)

    @staticmethod
    def of_counts(counts: Array) -> "Vector":
        return Vector(INT64, copied(counts, np.int64))

    @staticmethod
    def of_positions(rows: Positions) -> "Vector":
        return Vector(INT64, copied(rows, np.int64), rows < 0 if has_gaps(rows) else None)

    def __len__(self) -> int:
        return len(self.data)

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickled, (self.dtype, self.data, self.mask, self.pool, self.carried)

    def like(self, data: Array, mask: Mask | None = None) -> "Vector":
        """Other data of the same type and pool."""
        return Vector(self.dtype, data, mask, self.pool, self.carried)

    @property
    def numbers(self) -> tuple[Array, Mask | None]:
        """As the kernels take a column of numbers."""
        return self.data, self.mask

    @property
    def text(self) -> tuple[Array, tuple[Array, Array]]:
        """As the kernels take a column of text."""
        return self.data, self.pool.strings

    @property
    def codes(self) -> Positions:
        """As int32."""
        return converted(self.data, np.int32)

    def stored_as(self, storage: np.dtype[Any]) -> "Vector":
        """The same text. Requires: its codes fit that type."""
        return self if self.data.dtype == storage else self.like(copied(self.data, storage))

    def narrowed(self) -> "Vector":
        """The same text, with codes that take as little memory as its pool allows."""
        return self.stored_as(code_type(len(self.pool)))

    def missing(self) -> Mask | None:
        """Where values are missing, or None if none is."""
        if self.dtype.is_masked:
            mask = self.mask
        elif self.dtype is OBJECT:
            mask = np.fromiter((item is None for item in self.data), np.bool_, len(self))
        elif self.dtype.is_float:
            mask = np.isnan(self.data) if _has_nan(self.data) else None
        else:
            mask = self.data < 0 if has_gaps(self.data) else None
        return mask if mask is not None and mask.any() else None

    def has_missing(self) -> bool:
        """Whether the whole column has a missing value."""
        return self.missing() is not None

    def is_untyped(self) -> bool:
        """None has no type of its own: it is stored as a missing bool, and meets any other type."""
        if self.dtype is not BOOL:
            return False
        return len(self) == 0 or (self.mask is not None and bool(self.mask.all()))

    def without(self, missing: Mask | None) -> "Vector":
        """The same values, but missing wherever `missing` is set."""
        if missing is None:
            return self
        if len(missing) != len(self):
            missing = filled(len(self), missing[0], np.bool_)
        if self.dtype.is_masked:
            return self.like(self.data, missing if self.mask is None else missing | self.mask)
        data = copied(self.data)
        data[missing] = _MISSING_VALUE.get(self.dtype.kind, -1)
        return self.like(data)

    def read(self, start: int, stop: int) -> "Vector":
        """The rows from `start` up to `stop`, both within the vector."""
        size = len(self.data)
        if stop - start == size:
            return self
        data, mask = self.data[start:stop], None if self.mask is None else self.mask[start:stop]
        if stop - start < size * _SHARED_SLICE:
            data, mask = data.copy(), None if mask is None else mask.copy()
        return Vector(self.dtype, data, mask, self.pool, self.carried)

    def take(self, rows: Positions, complete: bool = False) -> "Vector":
        """The values at `rows`, missing for -1. `complete` promises that there is no -1."""
        if self.mask is not None or self.dtype is OBJECT:
            return take_all([self], Route(rows, len(self.data)), complete)[0]
        data = gather(self.data, rows, fill=0 if self.dtype.is_masked else -1)
        has_mask = self.dtype.is_masked and not complete and has_gaps(rows)
        return Vector(self.dtype, data, rows < 0 if has_mask else None, self.pool, self.carried)

    def repeated(self, size: int) -> "Vector":
        """One value `size` times, or else this vector, which already has that size."""
        if len(self.data) == size:
            return self
        if self.dtype is OBJECT:
            return self.like(self.data.repeat(size))
        gone = self.mask is not None and self.mask[0]
        data = filled(size, self.data[0], self.data.dtype)
        return self.like(data, filled(size, True, np.bool_) if gone else None)

    def blank(self, size: int) -> "Vector":
        """`size` missing values of this type."""
        if self.dtype is OBJECT:
            return self.like(np.empty(size, object))
        if self.dtype.is_masked:
            return self.like(filled(size, 0, self.data.dtype), filled(size, True, np.bool_))
        return self.like(filled(size, np.nan if self.dtype.is_float else -1, self.data.dtype))

    def copy(self) -> "Vector":
        return self.like(copied(self.data), None if self.mask is None else copied(self.mask))


def _unpickled(dtype: DType, data: Array, *rest: Any) -> Vector:
    return Vector(dtype, aligned(data), *rest)


_MISSING_VALUE = {Kind.FLOAT: np.nan, Kind.OBJECT: None}


def take_all(vectors: Sequence[Vector], route: Mover, complete: bool = False) -> list[Vector]:
    """`Vector.take` for several vectors of one length, which is quicker than one at a time."""
    arrays, needs_gaps = [], False
    for vector in vectors:
        if vector.dtype.is_masked:
            needs_gaps |= vector.mask is None
            arrays += (
                [(vector.data, 0)] if vector.mask is None else [(vector.data, 0), (vector.mask, 1)]
            )
        elif vector.dtype is not OBJECT:
            arrays.append((vector.data, -1))  # all bits set is both a NaN and the code -1
    gaps = route.gaps() if needs_gaps and not complete else None
    moved = iter(route.gather(arrays))
    taken = []
    for vector in vectors:
        if vector.dtype.is_masked:
            taken.append(vector.like(next(moved), gaps if vector.mask is None else next(moved)))
        elif vector.dtype is OBJECT:
            taken.append(vector.like(_objects_at(vector.data, route.rows)))
        else:
            taken.append(vector.like(next(moved)))
    return taken


def _objects_at(objects: Array, rows: Positions) -> Array:
    taken = np.empty(len(rows), object)
    taken[rows >= 0] = objects[rows[rows >= 0]]
    return taken


def _has_nan(floats: Array) -> bool:
    return _native.bounds((floats, None))[2]


class HoldsVector:
    """The base of Column, by which the floors below it know one."""

    __slots__ = ()
    _vector: Vector
