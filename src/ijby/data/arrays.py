"""Allocates flat arrays, and moves their values by position on all threads."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ijby import _native
from ijby.data.threads import in_parts
from ijby.errors import LimitError
from ijby.settings import current

Array: TypeAlias = NDArray[Any]
Mask: TypeAlias = NDArray[np.bool_]
Positions: TypeAlias = NDArray[Any]  # int32, with -1 for no row
# Numbers and their mask, a comparison, and one value of their type. A missing number fails it.
Test: TypeAlias = tuple[tuple[Array, Mask | None], str, Array]

MAX_ROWS = 2**31 - 2
BITS_OF_ZERO = 1 << 63  # of a signed integer, as the kernels order it
NO_POSITIONS: Positions = np.empty(0, np.int32)
NO_FLAGS: Mask = np.empty(0, np.bool_)

_FALSE = np.zeros(1, np.bool_)
_POOLED_ITEMS = 1 << 19
_UNPACKED_BYTES = 1 << 24  # the pool starts each block of this size on a new huge page
_ALL_BITS = (1 << 64) - 1
_SAMPLED_ROWS = 1 << 14
_CELLS_PER_LINE = 16
_MOST_PASSES = 3
_DEALT_BYTES = 24  # for each of `routed_cells`: to deal costs about as much as to move one array
_MOST_ROUTED_CELLS = 1 << 28  # past that, a chunk has too few positions in each bucket


def allocate(size: int, dtype: DTypeLike) -> Array:
    """An uninitialised array. Every large result and scratch buffer comes from here."""
    if size < _POOLED_ITEMS:
        return np.empty(size, dtype)
    import pyarrow as pa

    # Arrow's pool keeps freed pages for a moment, which saves faulting them in for each query.
    # Its system pool does not, and asks for aligned blocks, which glibc fails to use again.
    if (pool := pa.default_memory_pool()).backend_name == "system":
        return np.empty(size, dtype)
    buffer = pa.allocate_buffer(size * np.dtype(dtype).itemsize, pool)
    if buffer.size >= _UNPACKED_BYTES:
        _native.end_in_small_pages(np.frombuffer(buffer, np.uint8))
    return np.frombuffer(buffer, dtype)


def release_freed(size: int) -> None:
    """Gives the system the pool's unused pages, if an array of `size` items came from there."""
    if size >= _POOLED_ITEMS:
        import pyarrow as pa

        pa.default_memory_pool().release_unused()


def shortened(array: Array, size: int) -> Array:
    """The start of what `allocate` gave. Unlike a slice, it can be updated in place.

    Requires: `array` is not used again.
    """
    if array.base is not None:
        return np.frombuffer(array.base, array.dtype, size)
    array.resize(size, refcheck=False)
    return array


def filled(size: int, value: object, dtype: DTypeLike) -> Array:
    array = allocate(size, dtype)
    if size < _POOLED_ITEMS:
        array.fill(value)
    else:
        _native.fill(filled(1, value, dtype), array)
    return array


def concatenated(parts: Sequence[Array]) -> Array:
    """Requires: the parts have one type."""
    size = sum(map(len, parts))
    if size < _POOLED_ITEMS or not all(map(_is_plain, parts)):
        return np.concatenate(parts)
    out = allocate(size, parts[0].dtype)
    _native.concatenate(parts, out)
    return out


def _is_plain(array: Array) -> bool:
    """Whether a kernel can take it."""
    flags, dtype = array.flags, array.dtype
    return flags.c_contiguous and flags.aligned and dtype.isnative and dtype.char in "?bhilqBHILQfd"


def copied(array: Array, dtype: DTypeLike | None = None) -> Array:
    """A contiguous copy, converted as C would if `dtype` is given."""
    dtype = array.dtype if dtype is None else dtype
    if array.dtype == dtype and (array.flags.c_contiguous or array.dtype.hasobject):
        return array.copy() if len(array) < _POOLED_ITEMS else concatenated([array])
    copy = allocate(len(array), dtype)
    if len(array) < _POOLED_ITEMS:
        np.copyto(copy, array, casting="unsafe")
    else:
        in_parts(len(array), lambda rows: np.copyto(copy[rows], array[rows], casting="unsafe"))
    return copy


def converted(array: Array, dtype: DTypeLike) -> Array:
    return array if array.dtype == dtype else copied(array, dtype)


def aligned(array: Array) -> Array:
    """Pickle's buffers may come back at any address, as they do from Dask."""
    return array if array.flags.aligned else array.copy()


def check_rows(count: int, what: str) -> None:
    if count > MAX_ROWS:
        raise LimitError(
            f"{what} would have {count:,} rows, and the limit is {MAX_ROWS:,}. "
            "Filter or reduce first, or work in parts."
        )


def has_gaps(rows: Positions) -> bool:
    return _native.bounds((rows, None))[0] < BITS_OF_ZERO


def gather(values: Array, rows: Positions, fill: int = -1, base: int = 0) -> Array:
    """`values[rows - base]`, with the bits of `fill` wherever that is out of range."""
    if len(values) >= current.routed_cells and base == 0:
        return Route(rows, len(values)).gather([(values, fill)])[0]
    out = allocate(len(rows), values.dtype)
    _native.take([(values, fill & _ALL_BITS, out)], rows, base)
    return out


def scatter(values: Array, rows: Positions, out: Array | None = None) -> Array:
    """Writes each value at its row of `out`. The rows are distinct: without `out`, all of them."""
    return Route(rows, len(rows if out is None else out)).scatter(values, out)


def _are_strewn(rows: Positions, size: int) -> bool:
    """Whether to visit the positions in order would fetch a large array from memory many times."""
    if size > _MOST_ROUTED_CELLS or len(rows) < size // 4 or rows.dtype != np.int32:
        return False
    if size <= _SAMPLED_ROWS:  # too few to judge by
        return True
    spaced = np.linspace(0, len(rows) - 1, 101, dtype=np.int64)
    strays = np.sort(np.abs(rows[spaced] - spaced * (size / len(rows))))
    if strays[len(strays) // 2] < current.routed_cells // 8:
        return False  # they move through the array once, within reach of a cache
    start = max(len(rows) - _SAMPLED_ROWS, 0) // 2
    lines = np.sort(rows[start : start + _SAMPLED_ROWS] // _CELLS_PER_LINE)
    fetched = (np.count_nonzero(np.diff(lines)) + 1) * _CELLS_PER_LINE * len(rows)
    return bool(fetched > len(lines) * size * _MOST_PASSES)


class Route:
    """Positions in arrays of `size` cells, prepared once for moving the values of several.

    `in_streams` promises that they advance at so few places that a cache can follow them all.
    """

    __slots__ = ("_dealt", "_may_deal", "_moved", "_size", "rows")

    def __init__(self, rows: Positions, size: int, in_streams: bool = False) -> None:
        self.rows, self._size = rows, size
        self._may_deal, self._moved = not in_streams and size >= current.routed_cells, 0
        self._dealt: _native.Route | None = None

    def dealt_for(self, width: int) -> "_native.Route | None":
        """The positions in buckets, which native/route.cpp explains, once that pays for what has
        been moved and `width` more bytes for each cell.
        """
        self._moved += width
        if self._may_deal and self._moved * self._size >= current.routed_cells * _DEALT_BYTES:
            if _are_strewn(self.rows, self._size):
                self._dealt = _native.Route(self.rows, self._size)
            self._may_deal = False
        return self._dealt

    def gaps(self) -> Mask | None:
        return self.rows < 0 if has_gaps(self.rows) else None

    def gather(self, arrays: Sequence[tuple[Array, int]]) -> list[Array]:
        """Each array at the positions, with the bits of its fill where they are out of range."""
        size = len(self.rows)
        moves = [(array, fill & _ALL_BITS, allocate(size, array.dtype)) for array, fill in arrays]
        if (dealt := self.dealt_for(sum(array.itemsize for array, _ in arrays))) is None:
            _native.take(moves, self.rows, 0)
        else:
            for array, fill, out in moves:
                dealt.stage(array, fill, out)
                dealt.deliver(out, out)
        return [out for _, _, out in moves]

    def steps_to_permute(self, arrays: Sequence[Array]) -> list[Callable[[], None]]:
        """Steps that put the arrays in this order within their own memory. To repeat a step before
        the next one begins does no harm. This uses up the Route.
        """
        if (dealt := self.dealt_for(sum(array.itemsize for array in arrays))) is not None:
            self.rows = NO_POSITIONS  # the buckets take their room
        staging = allocate(max((array.nbytes for array in arrays), default=0), np.uint8)
        steps: list[Callable[[], None]] = []
        for array in arrays:
            staged = staging[: array.nbytes].view(array.dtype)
            if dealt is None:
                steps.append(partial(_native.take, [(array, 0, staged)], self.rows, 0))
                steps.append(partial(_native.concatenate, [staged], array))
            else:
                steps.append(partial(dealt.stage, array, 0, staged))
                steps.append(partial(dealt.deliver, staged, array))
        return steps

    def scatter(self, values: Array | None, out: Array | None = None) -> Array:
        """Writes each value, or else each count from 0, at its position of `out`.

        Without `out`, the positions are a permutation. They may repeat only if they were dealt,
        and then the first value wins.
        """
        dtype = np.int32 if values is None else values.dtype
        result = allocate(len(self.rows), dtype) if out is None else out
        if (dealt := self.dealt_for(result.itemsize)) is None:
            _native.scatter(values, self.rows, result)
        else:
            dealt.scatter(values, allocate(len(self.rows), dtype), result)
        return result


def is_set(flags: Mask, missing: Mask | None = None) -> Test:
    return (flags, missing), "!=", _FALSE


def which(flags: Mask) -> Positions:
    """The positions of the flags that are set."""
    sieve = _native.Sieve([is_set(flags)], [])
    rows = allocate(sieve.count, np.int32)
    sieve.list(rows)
    return rows


def offsets_of(sizes: Array, what: str = "the result") -> Positions:
    """0, then the running totals of int32 `sizes`."""
    offsets = allocate(len(sizes) + 1, np.int32)
    check_rows(_native.offsets_of(sizes, offsets), what)
    return offsets


def expand(
    starts: Positions, offsets: Positions, step: int = 1, dtype: DTypeLike = np.int32
) -> Positions:
    """For each segment of `offsets`: its start, then its start plus `step`, and so on."""
    out = allocate(int(offsets[-1]), dtype)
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
