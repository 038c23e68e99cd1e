"""Chooses a partition for each row, by its values alone: the same in every type and process."""

from collections.abc import Sequence

import numpy as np

from ijby import _native
from ijby.compute import text
from ijby.compute.grouping import check_comparable
from ijby.data.arrays import Array, Positions, allocate, gather
from ijby.data.dtypes import NANOSECONDS
from ijby.data.vector import Vector


def destinations(vectors: Sequence[Vector], count: int) -> Positions:
    """Rows that are equal get the same one of `count`. Missing equals missing."""
    places = allocate(len(vectors[0]), np.int32)
    _native.hash_into(list(map(_words, vectors)), count, places)
    return places


def _words(vector: Vector) -> Array:
    check_comparable(vector)
    if vector.dtype.is_text:
        vector = text.compact(vector)
        hashes = allocate(len(vector.pool), np.uint64)
        _native.hash_strings(vector.pool.strings, 0, hashes)
        return gather(hashes, vector.data, fill=0)
    # Equal numbers round to one float. Adding zero makes one of the two zeros.
    numbers = np.add(_in_one_unit(vector), 0.0, dtype=np.float64)
    if (missing := vector.missing()) is not None:
        numbers[missing] = 0
    return numbers.view(np.uint64)


def _in_one_unit(vector: Vector) -> Array:
    if not vector.dtype.is_temporal:
        return vector.data
    unit = NANOSECONDS[vector.dtype.unit]
    return vector.data.astype(np.int64) * unit  # in nanoseconds, modulo 2**64
