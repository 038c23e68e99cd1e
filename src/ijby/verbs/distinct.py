"""Repeated rows, and whether two tables are the same."""

import numpy as np

from ijby.compute import sequences
from ijby.compute.compare import compare
from ijby.compute.grouping import slots_of
from ijby.compute.groups import whole
from ijby.compute.logic import isna
from ijby.data.dtypes import Kind
from ijby.data.frame import Frame, Names
from ijby.data.python import to_list
from ijby.data.rows import Rows
from ijby.data.vector import Vector


def duplicated(frame: Frame, names: Names, from_last: bool) -> Vector:
    """With no columns to tell them apart, all rows are the same."""
    vectors = frame.vectors(names) or [Vector.of(np.zeros(frame.nrow, np.bool_))]
    return sequences.duplicated(whole(frame.nrow), *vectors, from_last=from_last)


def unique(frame: Frame, names: Names, from_last: bool) -> Frame:
    return frame.take(Rows.where(~duplicated(frame, names, from_last).data))


def count_unique(frame: Frame, names: Names) -> int:
    return slots_of(frame.vectors(names)).first_rows()[1] if names else min(frame.nrow, 1)


def same_values(a: Vector, b: Vector) -> bool:
    """The same type, levels and values, where missing equals missing."""
    if a.dtype != b.dtype or len(a) != len(b):
        return False
    if not a.dtype.is_ordered:
        return all(
            x is y or np.array_equal(x, y) for x, y in zip(to_list(a), to_list(b), strict=True)
        )
    if a.dtype.kind is Kind.CATEGORY and a.pool.decode() != b.pool.decode():
        return False
    missing = isna(a).data
    return np.array_equal(missing, isna(b).data) and bool(
        (compare(a, b, "==").data | missing).all()
    )


def same_tables(a: Frame, b: Frame) -> bool:
    same_names = list(a.columns) == list(b.columns)
    return same_names and all(map(same_values, a.columns.values(), b.columns.values()))
