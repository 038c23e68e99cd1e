"""Puts the rows of some groups one group after another, without listing those rows."""

import math
from collections.abc import Sequence

import numpy as np

from ijby import _native
from ijby.compute.groups import Groups
from ijby.data.arrays import Array, Mask, Positions, allocate, filled, sequence, shortened
from ijby.data.rows import Rows
from ijby.lazy import lazy
from ijby.settings import current

# With fewer than this share of the rows, reading by position skips enough memory to be quicker.
_PLACED_SHARE = 1 / 4
_MOST_MEMBERS = 256
_SPARE_CELLS = 128  # for each chunk's rows that are left out, so that threads share no cache line


def placing_pays(groups: int, rows: int) -> bool:
    """Beside a general join. The more groups there are, the more rows each must have."""
    few = current.followed_streams
    most = max(few, min(16 * few, rows // 16))
    return rows > current.chunk_rows and 0 < groups <= most


def placed_rows(groups: Groups, offsets: Positions, gaps: Positions) -> Rows:
    """The rows of the first groups, each from its offset on. No row has the places in `gaps`."""
    placing = _Placing(groups, offsets, gaps)
    if placing.count < groups.nrow * _PLACED_SHARE:
        return Rows.at(placing.rows)
    return Rows.moved_by(placing, placing.count, complete=not len(gaps))


def _members(groups: int) -> int:
    """The groups in each stretch of native/place.cpp, so that both its steps have few streams."""
    is_one_step = groups <= current.followed_streams // 4
    return 1 if is_one_step else min(math.isqrt(groups * 3 // 2) + 1, _MOST_MEMBERS)


class _Placing:
    def __init__(self, groups: Groups, offsets: Positions, gaps: Positions) -> None:
        self._groups, self._offsets, self._gaps = groups, offsets, gaps
        self.count = offsets.item(-1)

    @lazy
    def rows(self) -> Positions:
        left_out = self._groups.count - (len(self._offsets) - 1)
        starts = np.pad(self._offsets, (0, left_out), "edge")[:-1]  # those go past the end
        rows = filled(self.count, -1, np.int32)
        _native.scatter(None, self._groups.places_from(starts), rows)
        return rows

    def gaps(self) -> Mask | None:
        if not len(self._gaps):
            return None
        flags = filled(self.count, False, np.bool_)
        flags[self._gaps] = True
        return flags

    def gather(self, arrays: Sequence[tuple[Array, int]]) -> list[Array]:
        if not arrays:
            return []
        groups, offsets, kept = self._groups, self._offsets, len(self._offsets) - 1
        slot_of = sequence(kept) if groups.slot_of is None else groups.slot_of[:kept]
        (chunks, stride), members = groups.tally.shape, _members(kept)
        size = self.count + chunks * _SPARE_CELLS
        moves = [(array, allocate(size, array.dtype)) for array, _ in arrays]
        room = allocate(size if members > 1 else 0, np.uint8)
        _native.place(groups.labels, stride, groups.tally, slot_of, offsets, members, moves, room)
        moved = [shortened(out, self.count) for _, out in moves]
        for (_, fill), out in zip(arrays, moved, strict=True):
            out.view(f"i{out.itemsize}")[self._gaps] = fill
        return moved
