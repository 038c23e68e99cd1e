"""Ways to move a column's values that are quicker than reading each by its position."""

import math
from collections.abc import Sequence
from typing import Protocol

import numpy as np

from ijby import _native
from ijby.data.arrays import Array, Mask, Positions, Test, allocate, shortened
from ijby.lazy import lazy
from ijby.settings import current

# With fewer than this share of the rows, reading by position skips enough memory to be quicker.
SIFTED_SHARE = 1 / 32
_SAMPLED_ROWS = 1 << 12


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
        self._early: dict[int, tuple[Array, Array]] = {}  # by id: an array, and what passed of it

    @staticmethod
    def of(tests: Sequence[Test], wanted: Sequence[Array] = ()) -> "Sieve":
        """`wanted` will be gathered. Those that are tested too are copied as they are read."""
        size, tested = len(tests[0][0][0]), {id(values) for (values, _), _, _ in tests}
        both = {id(array): array for array in wanted if id(array) in tested}.values()
        room = _room_for_passing(tests, size) if both and size > current.routed_cells else 0
        moves = [(array, allocate(room, array.dtype)) for array in both] if room else []
        sieve = Sieve(_native.Sieve(tests, moves), size)
        if room // 2 <= sieve.count <= room:  # or else the sample misled
            sieve._early = {id(a): (a, shortened(out, sieve.count)) for a, out in moves}
        return sieve

    @lazy
    def rows(self) -> Positions:
        rows = allocate(self.count, np.int32)
        self.bits.list(rows)
        return rows

    def gaps(self) -> None:
        return None

    def gather(self, arrays: Sequence[tuple[Array, int]]) -> list[Array]:
        moves, gathered = [], []
        for array, _ in arrays:
            if (move := self._early.pop(id(array), None)) is None:
                moves.append(move := (array[: self.size], allocate(self.count, array.dtype)))
            gathered.append(move[1])
        self.bits.copy(moves)
        return gathered


def _room_for_passing(tests: Sequence[Test], size: int) -> int:
    """Rather more rows than are likely to pass, or 0 if they would not be copied by a sieve."""
    step = size // _SAMPLED_ROWS | 1
    sample = [
        ((values[::step].copy(), None if mask is None else mask[::step].copy()), op, value)
        for (values, mask), op, value in tests
    ]
    passed, tried = _native.Sieve(sample, []).count, len(range(0, size, step))
    if not tried * SIFTED_SHARE <= passed < tried:
        return 0
    deviation = math.sqrt(passed * (tried - passed) / tried)
    return min(math.ceil((passed + 4 * deviation + 4) * step), size)
