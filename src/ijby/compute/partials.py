"""Runs a reduction's kernel over chunks of rows, and merges the chunks' states for each group."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from ijby import _native
from ijby.compute.digits import Numbers
from ijby.compute.groups import Groups
from ijby.compute.slots import Labels
from ijby.data.arrays import NO_POSITIONS, Array, allocate

_LANES = Labels(NO_POSITIONS, 0, _native.LANES)
_LANE_STRIDE = 32


class States:
    """Room for `width` numbers in each slot of each chunk of the groups' rows."""

    def __init__(self, groups: Groups, dtype: DTypeLike, width: int = 1) -> None:
        self._groups = groups
        self._width = width
        self.labels = _LANES if groups.count == 1 else groups.labels
        self.stride = _LANE_STRIDE if groups.count == 1 else groups.stride
        self.cells = allocate(groups.chunks * self.stride * width, dtype)

    def per_slot(self, per_group: Array) -> Array:
        """What a kernel is to know of each group."""
        groups = self._groups
        return per_group.repeat(_native.LANES) if groups.count == 1 else groups.per_slot(per_group)

    def merged(self, combine: np.ufunc) -> list[Array]:
        """Each of the numbers for each group, combined in the order of the chunks."""
        cells = self.cells.reshape(-1, self.stride, self._width)
        if self._groups.count == 1:
            cells = cells[:, : _native.LANES].reshape(-1, 1, self._width)
        with np.errstate(all="ignore"):
            total = cells[0] if len(cells) == 1 else combine.reduce(cells, dtype=cells.dtype)
        parts = (np.ascontiguousarray(total[:, part]) for part in range(self._width))
        return [self._groups.per_group(part) for part in parts]


class Folded(NamedTuple):
    parts: list[Array]
    skipped: Array  # the number of missing values in each group


def fold(
    groups: Groups,
    column: Numbers,
    kernel: Callable[[Any, Any, int, Array, Array], None],
    combine: np.ufunc,
    dtype: DTypeLike,
    width: int = 1,
) -> Folded:
    states, skipped = States(groups, dtype, width), States(groups, np.int32)
    kernel(column, states.labels, states.stride, states.cells, skipped.cells)
    return Folded(states.merged(combine), skipped.merged(np.add)[0])
