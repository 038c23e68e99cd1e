"""Ways to move a column's values that are quicker than reading each by its position."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from ijby import _native
from ijby.data.arrays import NO_POSITIONS, Array, Mask, Positions, allocate, filled
from ijby.lazy import lazy


class Mover(Protocol):
    """What `Route` does, which takes the values at any positions."""

    @property
    def rows(self) -> Positions: ...

    def gaps(self) -> Mask | None:
        """Where the row is -1, if it is anywhere."""

    def gather(self, arrays: Sequence[tuple[Array, int]]) -> list[Array]: ...


class Sieve:
    """The rows whose bits are set, among the first `size`."""

    def __init__(self, bits: _native.Sieve, size: int) -> None:
        self.bits, self.size, self.count = bits, size, bits.count

    @lazy
    def rows(self) -> Positions:
        rows = allocate(self.count, np.int32)
        self.bits.list(rows)
        return rows

    def gaps(self) -> None:
        return None

    def gather(self, arrays: Sequence[tuple[Array, int]]) -> list[Array]:
        moves = [(array[: self.size], allocate(self.count, array.dtype)) for array, _ in arrays]
        self.bits.copy(moves)
        return [out for _, out in moves]


class Placing:
    """Rows that each know their place in a result of `count`, and are left out if it is past that.

    No two have one place, and the places that none has are `gaps`.
    """

    def __init__(self, places: Positions, count: int, gaps: Positions = NO_POSITIONS) -> None:
        self._places, self.count, self._gaps = places, count, gaps

    @lazy
    def rows(self) -> Positions:
        rows = filled(self.count, -1, np.int32)
        _native.scatter(None, self._places, rows)
        return rows

    def gaps(self) -> Mask | None:
        if not len(self._gaps):
            return None
        flags = filled(self.count, False, np.bool_)
        flags[self._gaps] = True
        return flags

    def gather(self, arrays: Sequence[tuple[Array, int]]) -> list[Array]:
        moved = [allocate(self.count, array.dtype) for array, _ in arrays]
        for (array, fill), out in zip(arrays, moved, strict=True):
            _native.scatter(array, self._places, out)
            out.view(f"i{out.itemsize}")[self._gaps] = fill
        return moved
