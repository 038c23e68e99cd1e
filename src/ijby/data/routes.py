"""Ways to move a column's values that are quicker than reading each by its position."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from ijby import _native
from ijby.data.arrays import NO_POSITIONS, Array, Positions, Test, allocate, filled
from ijby.lazy import lazy


class Mover(Protocol):
    """What `Route` does, which takes the values at any positions."""

    @property
    def rows(self) -> Positions: ...

    def gather(self, arrays: Sequence[tuple[Array, int]]) -> list[Array]: ...


class Sieve:
    """The rows that pass all of some tests, among the first `size`."""

    def __init__(self, tests: Sequence[Test]) -> None:
        self._bits = _native.Sieve(tests)
        self.size = len(tests[0][0][0])
        self.count = self._bits.count

    @lazy
    def rows(self) -> Positions:
        rows = allocate(self.count, np.int32)
        self._bits.list(rows)
        return rows

    def gather(self, arrays: Sequence[tuple[Array, int]]) -> list[Array]:
        moves = [(array[: self.size], allocate(self.count, array.dtype)) for array, _ in arrays]
        self._bits.copy(moves)
        return [out for _, out in moves]


class Placing:
    """Rows that each know their place in a result of `count`, and are left out if it is past that.

    No two have one place, and the places that none has are `gaps`.
    """

    def __init__(self, places: Positions, count: int, gaps: Positions = NO_POSITIONS) -> None:
        self._places, self.count, self.gaps = places, count, gaps

    @lazy
    def rows(self) -> Positions:
        rows = filled(self.count, -1, np.int32)
        _native.scatter(None, self._places, rows)
        return rows

    def gather(self, arrays: Sequence[tuple[Array, int]]) -> list[Array]:
        moved = [allocate(self.count, array.dtype) for array, _ in arrays]
        for (array, fill), out in zip(arrays, moved, strict=True):
            _native.scatter(array, self._places, out)
            out.view(f"i{out.itemsize}")[self.gaps] = fill
        return moved
