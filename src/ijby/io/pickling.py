"""What pickle and deepcopy keep of a Vector."""

import copy
from typing import Any, TypeAlias

import numpy as np

from ijby.data.arrays import Array, Mask, Positions, aligned, gather, scatter, sequence, which
from ijby.data.arrow import to_arrow
from ijby.data.dtypes import DType, Kind
from ijby.data.pool import Pool
from ijby.data.python import from_objects
from ijby.data.vector import Vector

# The type, the data, the mask, and what any codes refer to. It names none of our inner classes, so
# that they can change while old pickles still load.
Packed: TypeAlias = tuple[DType, Array, Mask | None, Any]


def read_only(array: Array) -> Array:
    """Protocol 5 hands this very memory to the caller, who must not write to a table through it."""
    view = array.view()
    view.flags.writeable = False
    return view


def packed(vector: Vector) -> Packed:
    """It holds no string or carried value that the rows do not use. A category keeps its levels."""
    dtype, data, pool = vector.dtype, vector.data, vector.pool
    values: Any = None
    if dtype.kind is Kind.CARRIED:
        data, values = np.where(data < 0, data, sequence(len(data))), to_arrow(vector)
    elif dtype.is_text:
        if dtype.kind is Kind.STR:
            data, pool = _only_used(data, pool)
        values = read_only(pool.offsets), read_only(pool.bytes), pool.distinct
    return dtype, read_only(data), None if vector.mask is None else read_only(vector.mask), values


def _only_used(codes: Positions, pool: Pool) -> tuple[Positions, Pool]:
    if len(pool) > 16 * len(codes):  # a few rows must not pay for a pass over the pool
        used = np.unique(codes[codes >= 0])
        places = np.searchsorted(used, codes).astype(np.int32)
        return np.where(codes < 0, codes, places), pool.take(used, pool.distinct)
    flags = np.zeros(len(pool) + 1, np.bool_)  # the last is for the code -1
    flags[codes] = True
    used = which(flags[:-1])
    if len(used) == len(pool):
        return codes, pool
    places = scatter(sequence(len(used)), used, np.empty(len(pool), np.int32))
    return gather(places, codes), pool.take(used, pool.distinct)


def unpacked(parts: Packed) -> Vector:
    dtype, data, mask, values = parts
    if dtype.is_text:
        return Vector(dtype, aligned(data), pool=Pool.unpickled(*values))
    return Vector(dtype, aligned(data), mask, carried=values)


def deep_copy(vector: Vector, memo: dict[int, Any]) -> Vector:
    """Only objects can change, so all else is shared until a write."""
    if vector.dtype.kind is not Kind.OBJECT:
        return vector
    return from_objects(copy.deepcopy(vector.data.tolist(), memo))
