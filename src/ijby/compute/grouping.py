"""The `group` primitive: equal rows, in groups numbered by first appearance."""

from collections.abc import Sequence

import numpy as np

from ijby import _native
from ijby.compute import text
from ijby.compute.digits import Numbers, digits_of, take_numbers
from ijby.compute.groups import Groups, Runs, singles
from ijby.compute.slots import Slots, find_slots
from ijby.compute.sorting import offsets_at
from ijby.data.arrays import Mask, filled
from ijby.data.vector import Vector
from ijby.errors import KindError
from ijby.settings import current

_SAMPLED_PAIRS = 128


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


def _columns(vectors: Sequence[Vector], within: Groups | None = None) -> list[Numbers]:
    columns = [_identities(vector) for vector in vectors]
    return columns if within is None or within.count <= 1 else [(within.ids, None), *columns]


def _slots(columns: Sequence[Numbers]) -> Slots:
    return find_slots([digit for column in columns for digit in digits_of(column)])


def slots_of(vectors: Sequence[Vector], within: Groups | None = None) -> Slots:
    return _slots(_columns(vectors, within))


def find_groups(vectors: Sequence[Vector], within: Groups | None = None) -> Groups:
    """Missing equals missing. Rows in different groups of `within` are never equal."""
    return groups_and_method(vectors, within)[0]


def groups_and_method(
    vectors: Sequence[Vector], within: Groups | None = None
) -> tuple[Groups, str]:
    columns = _columns(vectors, within)
    if _look_sorted(columns) and (starts := _starts_if_sorted(columns)) is not None:
        return _runs_from(starts), "runs of sorted rows"
    slots = _slots(columns)
    return Groups.by_first_appearance(slots), slots.method


def _look_sorted(columns: Sequence[Numbers]) -> bool:
    """Whether there are many rows, and some pairs of neighbours from all over them are in order."""
    size = len(columns[0][0])
    if size <= current.chunk_rows:
        return False
    step = max(size // _SAMPLED_PAIRS, 2)
    rows = np.arange(0, size - 1, step, dtype=np.int32).repeat(2)
    rows[1::2] += 1
    return _starts_if_sorted(take_numbers(columns, rows)) is not None


def _first_only(size: int) -> Mask:
    flags = filled(size, False, np.bool_)
    flags[:1] = True
    return flags


def _starts_if_sorted(columns: Sequence[Numbers]) -> Mask | None:
    flags = _first_only(len(columns[0][0]))
    return flags if all(_native.mark_changes(column, flags) for column in columns) else None


def changes(vectors: Sequence[Vector]) -> Mask:
    """Whether each row differs from the one before. The first does."""
    flags = _first_only(len(vectors[0]))
    for column in _columns(vectors):
        _native.mark_changes(column, flags)
    return flags


def _runs_from(starts: Mask) -> Runs:
    if starts.all():
        return singles(len(starts))
    runs = Runs(offsets_at(starts))
    runs.__dict__["firsts"] = runs.offsets[:-1]  # none is empty
    return runs


def find_runs(vectors: Sequence[Vector]) -> Runs:
    """Each run of equal rows as a group: for sorted rows, the same as `find_groups`."""
    return _runs_from(changes(vectors))
