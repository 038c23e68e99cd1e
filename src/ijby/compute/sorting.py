"""The stable order of rows by their digits."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ijby import _native
from ijby.compute.digits import Digit, Numbers, key_of, size_of, split_into_words, taken
from ijby.data.arrays import (
    NO_FLAGS,
    Mask,
    Positions,
    allocate,
    concatenated,
    gather,
    scatter,
    sequence,
    which,
)
from ijby.settings import current


class Sorted(NamedTuple):
    order: Positions
    breaks: Mask  # whether each place differs from the one before; empty unless asked for


def sort_digits(
    digits: Sequence[Digit],
    breaks: bool = False,
    offsets: Positions | None = None,
    spare: Positions | None = None,
) -> Sorted:
    """Sorts by the first word, then each run of ties by the next.

    Given `offsets`, it sorts each of their segments of the rows on its own. `spare` is one of
    the digits' own columns, which may be overwritten with the order.
    """
    first, *others = split_into_words(digits)
    order, flags = _sort_word(first, offsets, breaks or bool(others), None if others else spare)
    for word in others:
        tied = which(~(flags & np.append(flags[1:], True)))
        if not len(tied):
            break
        rows = gather(order, tied)
        moved, starts = _sort_word(taken(word, rows), offsets_at(gather(flags, tied)), True)
        scatter(gather(rows, moved), tied, order)
        scatter(starts, tied, flags)
    return Sorted(order, flags)


def _sort_word(
    word: Sequence[Digit], offsets: Positions | None, breaks: bool, spare: Positions | None = None
) -> Sorted:
    size, key = len(word[0].column[0]), key_of(word)
    if offsets is None and not breaks and size > current.chunk_rows and _native.ascends(key):
        return Sorted(sequence(size), NO_FLAGS)
    order = allocate(size, np.int32) if spare is None else spare
    result = Sorted(order, allocate(size, np.bool_) if breaks else NO_FLAGS)
    offsets = np.array([0, size], np.int32) if offsets is None else offsets
    _native.sort_rows(key, size_of(word) - 1, offsets, *result)
    return result


def offsets_at(breaks: Mask) -> Positions:
    """The offsets of the runs that start at each flag."""
    return concatenated([which(breaks), np.array([len(breaks)], np.int32)])


def ascends(column: Numbers) -> bool:
    """Whether numbers are in order, with any missing last."""
    return _native.column_ascends(column)


def is_identity(permutation: Positions) -> bool:
    return ascends((permutation, None))
