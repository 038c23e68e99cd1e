"""Variances and covariances, from sums of deviations."""

from collections.abc import Sequence

import numpy as np

from ijby import _native
from ijby.compute.groups import Groups
from ijby.data.arrays import Array
from ijby.data.vector import Vector

# Sums of squares are taken again if subtracting the mean would leave less than this share.
_LEAST_SHARE = 2.0**-8
_MOST_PASSES = 3


def _sums(groups: Groups, vectors: Sequence[Vector], centres: Array) -> list[Array]:
    """The count, the deviations from each group's `centres`, and their products."""
    per_slot = np.stack([groups.per_slot(row) for row in centres], axis=1)
    columns = [vector.numbers for vector in vectors]
    if len(columns) == 1:
        return groups.reduce(_native.reduce_moments, [np.float64] * 3, *columns, per_slot)
    return groups.reduce(_native.reduce_comoments, [np.float64] * 6, *columns, per_slot)


def covariances(groups: Groups, vectors: Sequence[Vector], centres: Array) -> list[Array]:
    """Of one column with itself; or of x with x, x with y, and y with y, where both are present.

    `centres` has a value of each column for each group. Deviations are measured from that in one
    pass, and from the mean in another if the two prove far apart.
    """
    pairs = [(0, 0)] if len(vectors) == 1 else [(0, 0), (0, 1), (1, 1)]
    centres = np.where(np.isfinite(centres), centres, 0)
    with np.errstate(all="ignore"):
        for _ in range(_MOST_PASSES):
            counts, *sums = _sums(groups, vectors, centres)
            shifts, raw = np.array(sums[: len(vectors)]) / counts, sums[len(vectors) :]
            about_mean = [s - sums[a] * shifts[b] for s, (a, b) in zip(raw, pairs, strict=True)]
            lossy = [(about_mean[k] < raw[k] * _LEAST_SHARE) | np.isinf(raw[k]) for k in (0, -1)]
            moved = (lossy[0] | lossy[1]) & (counts > 1) & np.isfinite(shifts).all(axis=0)
            if not moved.any():
                break
            centres += np.where(moved, shifts, 0)
        for k in 0, -1:
            overflowed = np.isinf(raw[k]) & np.isfinite(shifts[k])
            about_mean[k] = np.where(overflowed, np.inf, np.maximum(about_mean[k], 0))
        return [total / np.where(counts < 2, np.nan, counts - 1) for total in about_mean]
