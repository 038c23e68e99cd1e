"""Chooses and orders the levels of a category."""

from collections.abc import Sequence

import numpy as np

from ijby.compute import text
from ijby.compute.cast import astype, with_levels
from ijby.compute.grouping import find_groups
from ijby.compute.groups import Groups
from ijby.compute.lookup import Among
from ijby.data.arrays import Positions, filled, scatter, sequence
from ijby.data.dtypes import CATEGORY
from ijby.data.pool import Pool
from ijby.data.vector import Vector
from ijby.errors import InvalidError, listed, shown


def _with_codes(category: Vector, kept: Positions) -> Vector:
    """Only the levels `kept`, in that order."""
    codes = scatter(sequence(len(kept)), kept, filled(len(category.pool), -1, np.int32))
    levels = category.pool.take(kept, distinct=True)
    return Vector(CATEGORY, codes, pool=levels).narrowed().take(category.data)


def _distinct(vector: Vector) -> Vector:
    """The values that occur, in order of first appearance."""
    values = vector.take(find_groups([vector]).firsts)
    missing = values.missing()
    return values if missing is None else values.take(sequence(len(values))[~missing])


def of_values(vector: Vector, sort: bool, rev: bool = False) -> Vector:
    """The levels are the values that occur: in their own order, or that of first appearance."""
    category = astype(vector, CATEGORY)
    kept = _distinct(category).codes
    kept = np.sort(kept) if sort else kept
    return _with_codes(category, kept[::-1].copy() if rev else kept)


def of_computed_levels(groups: Groups, vector: Vector, levels: Among) -> Vector:
    """One column has one set of levels, so those of several groups are joined."""
    values = levels.vector if levels.groups is None else levels.groups.arranged(levels.vector)
    return with_levels(vector, _distinct(values))


def relevel(vector: Vector, first: Sequence[str]) -> Vector:
    category = astype(vector, CATEGORY)
    codes = text.codes_in(text.every_string(Pool.of(first, distinct=True)), category.pool)
    if (unknown := codes >= len(category.pool)).any():
        raise InvalidError(
            f"{shown(first[int(unknown.argmax())])} is not a level. "
            f"The levels are {listed(category.pool.decode())}."
        )
    rest = np.setdiff1d(sequence(len(category.pool)), codes)
    return _with_codes(category, np.concatenate([codes, rest]))
