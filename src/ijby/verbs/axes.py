"""The two sides of a dcast: the sorted combinations of some columns' values."""

from math import prod
from typing import NamedTuple

import numpy as np

from ijby.compute.grouping import find_groups
from ijby.compute.ordering import sort_rows
from ijby.compute.threads import run_ufunc
from ijby.data.arrays import Positions, filled, sequence
from ijby.data.dtypes import CATEGORY
from ijby.data.vector import Vector


class Axis(NamedTuple):
    """Each row's place among `size`, and each column's value at each place."""

    places: Positions
    size: int
    heads: list[Vector]


def factors_of(vectors: list[Vector], drop: bool) -> list[Axis]:
    """The axes whose every combination is a place. Their sizes tell its size before it is made."""
    if not vectors:
        return []
    return [_occurring(vectors)] if drop else list(map(_possible, vectors))


def size_of(factors: list[Axis]) -> int:
    """An empty factor counts as one, so that no product on the way to the whole is greater."""
    return prod(max(factor.size, 1) for factor in factors)


def crossed(factors: list[Axis], nrow: int) -> Axis:
    """The last varies fastest. Requires: the size fits a position."""
    axis = factors[0] if factors else Axis(filled(nrow, 0, np.int32), 1, [])
    for inner in factors[1:]:
        every = sequence(axis.size * inner.size)
        outer_at, inner_at = np.divmod(every, np.int32(max(inner.size, 1)))
        heads = [head.take(outer_at) for head in axis.heads]
        heads += [head.take(inner_at) for head in inner.heads]
        axis = Axis(pairs_of(axis, inner), len(every), heads)
    return axis


def pairs_of(outer: Axis, inner: Axis) -> Positions:
    """Each row's place among all the pairs."""
    starts = run_ufunc(np.multiply, outer.places, np.array([inner.size], np.int32))
    return run_ufunc(np.add, starts, inner.places)


def _occurring(vectors: list[Vector]) -> Axis:
    groups = find_groups(vectors)
    groups = groups.reordered(sort_rows([vector.take(groups.firsts) for vector in vectors]).order)
    return Axis(groups.ids, groups.count, [vector.take(groups.firsts) for vector in vectors])


def _possible(vector: Vector) -> Axis:
    """A category has a place for each level, used or not."""
    if vector.dtype is not CATEGORY:
        return _occurring([vector])
    levels = sequence(len(vector.pool))
    if (missing := vector.missing()) is None:
        return Axis(vector.codes, len(levels), [vector.like(levels)])
    places = np.where(missing, np.int32(len(levels)), vector.data)
    return Axis(places, len(levels) + 1, [vector.like(np.append(levels, np.int32(-1)))])
