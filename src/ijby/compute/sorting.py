"""The stable order of rows by their digits."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ijby import _native
from ijby.compute.digits import Digit, Numbers, digits_of, key_of, size_of, split_into_words
from ijby.data.arrays import NO_FLAGS, NO_POSITIONS, Mask, Positions, allocate, which


class Sorted(NamedTuple):
    order: Positions
    breaks: Mask  # whether each place differs from the one before; empty unless asked for


def sort_digits(
    digits: Sequence[Digit],
    breaks: bool = False,
    offsets: Positions | None = None,
    rows: Positions | None = None,
) -> Sorted:
    """Sorts by the first word, then each run of ties by the next.

    Given `offsets`, it sorts each of their segments of the permutation `rows` on its own.
    """
    size = len(digits[0].column[0])
    words = split_into_words(digits)
    order = allocate(size, np.int32)
    flags = allocate(size, np.bool_) if breaks or len(words) > 1 else NO_FLAGS
    offsets = np.array([0, size], np.int32) if offsets is None else offsets
    rows = NO_POSITIONS if rows is None else rows
    for word in words:
        if word is not words[0]:
            if flags.all():
                break
            offsets, rows = offsets_at(flags), order
        scratch = allocate(size * (4 if size_of(word) <= 1 << 32 else 6), np.uint32)
        _native.sort_rows(key_of(word), offsets, rows, order, flags, scratch)
    return Sorted(order, flags)


def offsets_at(breaks: Mask) -> Positions:
    """The offsets of the runs that start at each flag."""
    return np.append(which(breaks), np.int32(len(breaks)))


def ascends(column: Numbers) -> bool:
    """Whether numbers are in order, with any missing last."""
    words = split_into_words(digits_of(column))
    if len(words) == 1:
        return _native.ascends(key_of(words[0]))
    return is_identity(sort_digits(digits_of(column)).order)


def is_identity(permutation: Positions) -> bool:
    return ascends((permutation, None))
