"""Allocates flat arrays, and moves their values by position on all threads."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ijby import _native
from ijby.errors import LimitError

Array: TypeAlias = NDArray[Any]
Mask: TypeAlias = NDArray[np.bool_]
Positions: TypeAlias = NDArray[Any]  # int32, with -1 for no row

MAX_ROWS = 2**31 - 2
NO_POSITIONS: Positions = np.empty(0, np.int32)
NO_FLAGS: Mask = np.empty(0, np.bool_)

_POOLED_ITEMS = 1 << 19


def allocate(size: int, dtype: DTypeLike) -> Array:
    """An uninitialised array. Every large result and scratch buffer comes from here."""
    if size < _POOLED_ITEMS:
        return np.empty(size, dtype)
    import pyarrow as pa

    # Arrow's pool keeps freed pages for a moment, which saves faulting them in for each query.
    return np.frombuffer(pa.allocate_buffer(size * np.dtype(dtype).itemsize), dtype)


def filled(size: int, value: object, dtype: DTypeLike) -> Array:
    array = allocate(size, dtype)
    array.fill(value)
    return array


def copied(array: Array, dtype: DTypeLike | None = None) -> Array:
    """A contiguous copy, converted as C would if `dtype` is given."""
    if array.dtype == object and dtype is None:
        return array.copy()
    copy = allocate(len(array), array.dtype if dtype is None else dtype)
    np.copyto(copy, array, casting="unsafe")
    return copy


def converted(array: Array, dtype: DTypeLike) -> Array:
    return array if array.dtype == dtype else copied(array, dtype)


def check_rows(count: int, what: str) -> None:
    if count > MAX_ROWS:
        raise LimitError(
            f"{what} would have {count:,} rows, and the limit is {MAX_ROWS:,}. "
            "Filter or reduce first, or work in parts."
        )


def gather(values: Array, rows: Positions, fill: int = -1, base: int = 0) -> Array:
    """`values[rows - base]`, with the bits of `fill` wherever that is out of range."""
    out = allocate(len(rows), values.dtype)
    _native.take(values, rows, base, fill & 0xFFFF_FFFF_FFFF_FFFF, out)
    return out


def scatter(values: Array, rows: Positions, out: Array | None = None) -> Array:
    """Writes each value at its row of `out`. The rows are distinct: without `out`, all of them."""
    if out is None:
        out = allocate(len(rows), values.dtype)
    _native.scatter(values, rows, out)
    return out


def which(flags: Mask) -> Positions:
    rows = allocate(int(np.count_nonzero(flags)), np.int32)
    _native.which(flags, rows)
    return rows


def offsets_of(sizes: Array, what: str = "the result") -> Positions:
    """0, then the running totals of int32 `sizes`."""
    offsets = allocate(len(sizes) + 1, np.int32)
    check_rows(_native.offsets_of(sizes, offsets), what)
    return offsets


def expand(starts: Positions, offsets: Positions, step: int = 1) -> Positions:
    """For each segment of `offsets`: its start, then its start plus `step`, and so on."""
    out = allocate(int(offsets[-1]), np.int32)
    _native.expand(starts, step, offsets, out)
    return out


def segment_ids(offsets: Positions) -> Positions:
    """The segment of `offsets` that each place lies in."""
    return expand(NO_POSITIONS, offsets, step=0)


def sequence(size: int, start: int = 0, step: int = 1) -> Positions:
    if size < _POOLED_ITEMS:
        return np.arange(start, start + size * step, step, dtype=np.int32)
    return expand(np.array([start], np.int32), np.array([0, size], np.int32), step)


def either(a: Mask | None, b: Mask | None) -> Mask | None:
    """The union of two masks, each None if nothing is set."""
    if a is None or b is None:
        return b if a is None else a
    return a | b
