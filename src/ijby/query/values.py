"""What an expression gives for all groups at once, and how values of different shapes meet."""

import enum
from collections.abc import Sequence

import numpy as np

from ijby.compute.groups import Groups, Runs, singles, whole
from ijby.data.arrays import Array, Mask, expand, filled, gather
from ijby.data.vector import Vector
from ijby.errors import InvalidError


class Shape(enum.Enum):
    CONSTANT = enum.auto()  # one value for all groups
    PER_GROUP = enum.auto()  # one value for each group
    LISTED = enum.auto()  # the same rows for each group
    ROWS = enum.auto()  # rows of each group's own, which `groups` shares out


# Named here because `Shape.X` takes as long as three calls, before Python 3.12.
CONSTANT, PER_GROUP, LISTED, ROWS = Shape


class Value:
    """`is_single` tells that its form gives each group one value, whatever the data."""

    __slots__ = ("groups", "is_shared", "is_single", "shape", "vector")

    def __init__(self, vector: Vector, shape: Shape, groups: Groups | None = None) -> None:
        self.vector = vector
        self.shape = shape
        self.groups = groups
        self.is_single = shape is CONSTANT or shape is PER_GROUP
        self.is_shared = shape is CONSTANT or shape is LISTED


def as_rows(value: Value, count: int) -> tuple[Vector, Groups]:
    """Any value as rows in `count` groups."""
    vector = value.vector
    if value.groups is not None:
        return vector, value.groups
    if value.is_single:
        return vector.repeated(count), singles(count)
    if count == 1:
        return vector, whole(len(vector))
    runs = Runs.of_sizes(filled(count, len(vector), np.int32))
    return vector.take(expand(filled(count, 0, np.int32), runs.offsets), complete=True), runs


def common_groups(values: Sequence[Value], count: int) -> Groups | None:
    """The rows that the values have together, where a length of 1 is repeated to the others'.

    None if each has one value for each group.
    """
    layouts: dict[Groups, None] = {}
    lengths = set()
    for value in values:
        if value.groups is not None:
            layouts[value.groups] = None
        elif value.shape is LISTED:
            lengths.add(len(value.vector))
    if len(layouts) <= 1 and not lengths:
        return next(iter(layouts), None)
    every = [groups.sizes for groups in layouts]
    every += [filled(count, length, np.int32) for length in lengths]
    sizes = every[0]
    for other in every[1:]:
        _check_sizes(sizes, other, (sizes != other) & (sizes != 1) & (other != 1))
        sizes = np.where(sizes == 1, other, sizes)
    same = (groups for groups in layouts if np.array_equal(groups.sizes, sizes))
    return next(same, None) or Runs.of_sizes(sizes)


def _check_sizes(expected: Array, found: Array, differ: Mask) -> None:
    if differ.any():
        at = int(differ.argmax())
        where = f" in group {at + 1:,}" if len(differ) > 1 else ""
        raise InvalidError(
            f"{found[at]:,} values cannot go with {expected[at]:,} rows{where}. "
            "Only a length of 1 is repeated; give one value, or one for each row."
        )


def conformed(value: Value, target: Groups, repeat: bool = True) -> Vector:
    """A value for each row of `target`. Without `repeat`, one that serves all may stay one."""
    if value.groups is target:
        return value.vector
    if value.shape is CONSTANT or (value.is_single and target.count == 1):
        return value.vector.repeated(target.nrow) if repeat else value.vector
    if value.shape is PER_GROUP:
        return target.spread(value.vector)
    if value.shape is LISTED and len(value.vector) != 1:
        found = filled(target.count, len(value.vector), np.int32)
        _check_sizes(target.sizes, found, found != target.sizes)
    vector, groups = as_rows(value, target.count)
    differ = groups.sizes != target.sizes
    if not differ.any():
        return target.restored(groups.arranged(vector))
    _check_sizes(target.sizes, groups.sizes, differ & (groups.sizes != 1))
    within = np.where(gather(differ, target.ids), 0, target.counts_within(0)).astype(np.int32)
    return vector.take(groups.rows_at(gather(groups.offsets, target.ids) + within), complete=True)


def padded(value: Value, wanted: Mask) -> Value:
    """With one missing row in each of the `wanted` groups that has none."""
    if value.groups is None or not (empty := wanted & (value.groups.sizes == 0)).any():
        return value
    groups = value.groups
    runs = Runs.of_sizes(groups.sizes + empty)
    places = expand(np.where(empty, np.int32(-1), groups.offsets[:-1]), runs.offsets)
    return Value(value.vector.take(groups.rows_at(places)), ROWS, runs)
