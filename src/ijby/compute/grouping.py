"""The `group` primitive: equal rows, in groups numbered by first appearance."""

from collections.abc import Sequence

import numpy as np

from ijby import _native
from ijby.compute import text
from ijby.compute.digits import Digit, Numbers, digits_of, key_of, split_into_words
from ijby.compute.groups import Groups, Runs
from ijby.compute.slots import Slots, find_slots
from ijby.compute.sorting import offsets_at
from ijby.data.arrays import Mask, filled
from ijby.data.vector import Vector
from ijby.errors import KindError


def check_comparable(vector: Vector) -> None:
    if not vector.dtype.is_ordered:
        raise KindError(
            f"a column of {vector.dtype} cannot be compared, sorted, grouped or joined on. "
            "Derive a column of numbers or text from it first, for example with .map(str)."
        )


def _identities(vector: Vector) -> Numbers:
    """Numbers that are equal where the vector's values are."""
    check_comparable(vector)
    return (text.coded(vector) if vector.dtype.is_text else vector).numbers


def _digits(vectors: Sequence[Vector], within: Groups | None) -> list[Digit]:
    columns = [_identities(vector) for vector in vectors]
    if within is not None and within.count > 1:
        columns.insert(0, (within.ids, None))
    return [digit for column in columns for digit in digits_of(column)]


def slots_of(vectors: Sequence[Vector], within: Groups | None = None) -> Slots:
    return find_slots(_digits(vectors, within))


def find_groups(vectors: Sequence[Vector], within: Groups | None = None) -> Groups:
    """Missing equals missing. Rows in different groups of `within` are never equal."""
    return Groups.by_first_appearance(slots_of(vectors, within))


def changes(vectors: Sequence[Vector]) -> Mask:
    """Whether each row differs from the one before. The first does."""
    flags = filled(len(vectors[0]), False, np.bool_)
    flags[:1] = True
    for word in split_into_words(_digits(vectors, None)):
        _native.mark_changes(key_of(word), flags)
    return flags


def find_runs(vectors: Sequence[Vector]) -> Runs:
    """Each run of equal rows as a group: for sorted rows, the same as `find_groups`."""
    return Runs(offsets_at(changes(vectors)))
