"""Repeated rows, and whether two tables are the same."""

from collections.abc import Mapping
from typing import Any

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
from ijby.data.state import State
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
        return all(map(_same_object, to_list(a), to_list(b)))
    if a.dtype.kind is Kind.CATEGORY and a.pool.decode() != b.pool.decode():
        return False
    missing = isna(a).data
    return np.array_equal(missing, isna(b).data) and bool(
        (compare(a, b, "==").data | missing).all()
    )


def _same_object(a: Any, b: Any) -> bool:
    """As ==, but NaN equals NaN, and arrays, columns and tables compare whole, at any depth."""
    if a is b:
        return True
    if isinstance(a, State) or isinstance(b, State):
        return type(a) is type(b) and same_tables(a._frame, b._frame)
    if hasattr(a, "__array__") and hasattr(a, "__len__"):
        if type(a) is not type(b):
            return False
        a, b = np.asarray(a).tolist(), np.asarray(b).tolist()
    if isinstance(a, Mapping) and isinstance(b, Mapping):
        return a.keys() == b.keys() and all(_same_object(a[key], b[key]) for key in a)
    if isinstance(a, list | tuple) and type(a) is type(b):
        return len(a) == len(b) and all(map(_same_object, a, b))
    equal = a == b
    return isinstance(equal, bool | np.bool_) and bool(equal or (a != a and b != b))


def same_tables(a: Frame, b: Frame) -> bool:
    same_names = list(a.columns) == list(b.columns)
    return same_names and all(map(same_values, a.columns.values(), b.columns.values()))
