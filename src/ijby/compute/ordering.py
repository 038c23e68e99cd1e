"""The `order` primitive: a stable permutation that sorts rows."""

from collections.abc import Sequence

import numpy as np

from ijby import _native
from ijby.compute import text
from ijby.compute.digits import Digit, Numbers, digits_of, key_of, split_into_words
from ijby.compute.grouping import check_comparable
from ijby.compute.groups import Groups
from ijby.compute.sorting import Sorted, ascends, is_identity, sort_digits
from ijby.data.dtypes import STR
from ijby.data.vector import Vector


def sortable(vector: Vector) -> Numbers:
    """Numbers in the order of the vector's values."""
    check_comparable(vector)
    return (text.ranks(vector), vector.missing()) if vector.dtype.is_text else vector.numbers


def sortable_digits(
    vectors: Sequence[Vector], descending: Sequence[bool] | None = None, na_last: bool = True
) -> list[Digit]:
    directions = descending or [False] * len(vectors)
    return [
        digit
        for vector, down in zip(vectors, directions, strict=True)
        for digit in digits_of(sortable(vector), descending=down, na_last=na_last)
    ]


def sort_rows(
    vectors: Sequence[Vector],
    descending: Sequence[bool] | None = None,
    na_last: bool = True,
    within: Groups | None = None,
    breaks: bool = False,
) -> Sorted:
    """The rows in order; with `within`, group by group."""
    if within is None or within.count == 1:
        digits = sortable_digits(vectors, descending, na_last)
        first = digits[0].column[0]
        is_spare = vectors[0].dtype is STR and first.dtype == np.int32  # being its ranks
        return sort_digits(digits, breaks, spare=first if is_spare else None)
    digits = sortable_digits([within.arranged(vector) for vector in vectors], descending, na_last)
    places, flags = sort_digits(digits, breaks, within.offsets)
    return Sorted(within.rows_at(places), flags)


def is_sorted(vectors: Sequence[Vector]) -> bool:
    """Whether the rows ascend, missing last: whether these columns are a true key."""
    if len(vectors) == 1:
        return ascends(sortable(vectors[0]))
    digits = sortable_digits(vectors)
    first, *others = split_into_words(digits)
    return _native.ascends(key_of(first)) and (not others or is_identity(sort_digits(digits).order))
