"""The `order` primitive: a stable permutation that sorts rows."""

from collections.abc import Sequence

from ijby.compute import text
from ijby.compute.digits import Numbers, digits_of
from ijby.compute.grouping import check_comparable
from ijby.compute.groups import Groups
from ijby.compute.sorting import Sorted, ascends, is_identity, sort_digits
from ijby.data.vector import Vector


def sortable(vector: Vector) -> Numbers:
    """Numbers in the order of the vector's values."""
    check_comparable(vector)
    return (text.ranks(vector), vector.missing()) if vector.dtype.is_text else vector.numbers


def sort_rows(
    vectors: Sequence[Vector],
    descending: Sequence[bool] | None = None,
    na_last: bool = True,
    within: Groups | None = None,
    breaks: bool = False,
) -> Sorted:
    """The rows in order; with `within`, group by group."""
    directions = descending or [False] * len(vectors)
    digits = [
        digit
        for vector, down in zip(vectors, directions, strict=True)
        for digit in digits_of(sortable(vector), descending=down, na_last=na_last)
    ]
    if within is None:
        return sort_digits(digits, breaks)
    return sort_digits(digits, breaks, within.offsets, within.order)


def is_sorted(vectors: Sequence[Vector]) -> bool:
    """Whether the rows ascend, missing last: whether these columns are a true key."""
    if len(vectors) == 1:
        return ascends(sortable(vectors[0]))
    return is_identity(sort_rows(vectors).order)
