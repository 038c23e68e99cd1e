"""Plans how columns of numbers pack into the 64-bit words that the kernels order and hash."""

from collections.abc import Sequence
from math import prod
from typing import NamedTuple, TypeAlias

import numpy as np

from ijby import _native
from ijby.data.arrays import BITS_OF_ZERO, Array, Mask, Positions, Route

Numbers: TypeAlias = tuple[Array, Mask | None]
Key: TypeAlias = list[tuple[Numbers, int, int, int, int, int]]

WORD_VALUES = 1 << 64
_ALL_BITS = WORD_VALUES - 1


class Digit(NamedTuple):
    """A column as one digit of a word, which takes `size` values. native/key.h has the formula.

    `probe` is the column that a join looks up in it. Its values that are out of `column`'s range
    all get one digit, which no row of `column` has.
    """

    column: Numbers
    probe: Numbers | None
    flip: int
    low: int
    limit: int
    missing: int
    size: int


def digits_of(
    column: Numbers,
    probe: Numbers | None = None,
    descending: bool = False,
    na_last: bool = True,
) -> list[Digit]:
    """The column's digit, or two if its values leave no room for missing."""
    low, high, has_missing = _native.bounds(column)
    low = min(low, high)
    flip = _ALL_BITS if descending else 0
    values = high - low + 1
    size = values + has_missing + (probe is not None)
    if size > WORD_VALUES:
        gaps = None if probe is None else _gaps(probe)
        return [
            *digits_of(_gaps(column), gaps, descending=not na_last),
            Digit(column, probe, flip, 0, _ALL_BITS, 0, WORD_VALUES),
        ]
    low = high ^ flip if descending else low
    if has_missing and not na_last:
        return [Digit(column, probe, flip, (low - 1) & _ALL_BITS, size - 1, 0, size)]
    return [Digit(column, probe, flip, low, size - 1 - has_missing, size - 1, size)]


def _gaps(column: Numbers) -> Numbers:
    data, mask = column
    return np.zeros(len(data), np.bool_) if mask is None else mask, None


def split_into_words(digits: Sequence[Digit]) -> list[list[Digit]]:
    """The digits, most significant first, in as few words as hold them."""
    words: list[list[Digit]] = []
    size = WORD_VALUES + 1
    for digit in digits:
        size *= digit.size
        if size > WORD_VALUES:
            words.append([])
            size = digit.size
        words[-1].append(digit)
    return words


def size_of(word: Sequence[Digit]) -> int:
    return prod(digit.size for digit in word)


def key_of(word: Sequence[Digit], probes: bool = False) -> Key:
    """A word as the kernels take it, on its own columns or on their probes."""
    key: Key = []
    weight = 1
    for digit in reversed(word):
        column = digit.probe if probes and digit.probe is not None else digit.column
        key.append((column, digit.flip, digit.low, digit.limit, digit.missing, weight & _ALL_BITS))
        weight *= digit.size
    return key


def take_numbers(columns: Sequence[Numbers], rows: Positions) -> list[Numbers]:
    arrays = [(array, 0) for column in columns for array in column if array is not None]
    moved = iter(Route(rows, len(columns[0][0])).gather(arrays))
    return [(next(moved), None if mask is None else next(moved)) for _, mask in columns]


def taken(word: Sequence[Digit], rows: Positions) -> list[Digit]:
    """The same digits, on some of their rows."""
    columns = take_numbers([digit.column for digit in word], rows)
    return [digit._replace(column=column) for digit, column in zip(word, columns, strict=True)]


def integer_range(column: Numbers) -> tuple[int, int]:
    """The least and greatest of the integers present, or (0, 0)."""
    low, high, _ = _native.bounds(column)
    if low > high:
        return 0, 0
    zero = BITS_OF_ZERO if column[0].dtype.kind == "i" else 0
    return low - zero, high - zero
