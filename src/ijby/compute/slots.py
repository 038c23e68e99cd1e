"""Gives rows that are equal one slot of a table: the step that grouping and matching share."""

import os
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ijby import _native
from ijby.compute.digits import BITS_OF_ZERO, Digit, Key, key_of, size_of, split_into_words
from ijby.data.arrays import MAX_ROWS, Array, Positions, allocate, gather
from ijby.settings import current

# Unknown in advance, so that no pattern of keys collides. No result depends on it.
SEED = int.from_bytes(os.urandom(8))

_CELLS_PER_WORD = 2


class Labels(NamedTuple):
    """Row r has the slot `values[r] - base`, of `slots` in all."""

    values: Positions
    base: int
    slots: int

    def look_up(self, table: Array, fill: int = -1) -> Array:
        """Each row's entry in a table that has one for each slot, or `fill` if it has no slot."""
        return gather(table, self.values, fill, self.base)


class Slots(NamedTuple):
    """The labels of some columns, and of their probes. A probe may have no slot."""

    labels: Labels
    probes: Labels | None
    hashed: bool

    @property
    def method(self) -> str:
        return "hashing" if self.hashed else "direct addressing"

    def first_rows(self) -> tuple[Positions, int]:
        """Each slot's first row or -1, and how many slots have one."""
        firsts = allocate(self.labels.slots, np.int32)
        return firsts, _native.first_rows(self.labels, firsts)


def find_slots(digits: Sequence[Digit]) -> Slots:
    # A word's slots take 31 bits, so at least two fit in each word of the next round.
    while len(words := split_into_words(digits)) > 1:
        digits = [_as_digit(_slots_of(word)) for word in words]
    return _slots_of(words[0])


def _as_digit(slots: Slots) -> Digit:
    values, base, count = slots.labels
    probe = None if slots.probes is None else (slots.probes.values, None)
    return Digit((values, None), probe, 0, BITS_OF_ZERO + base, count, count, count + 1)


def _is_dense(size: int, rows: int, probes: int) -> bool:
    """Whether a table with a slot for every possible word costs less than hashing."""
    rows += min(probes, current.chunk_rows)
    return size <= min(rows * current.direct_slots_per_row + current.direct_slots_free, MAX_ROWS)


def _slots_of(word: Sequence[Digit]) -> Slots:
    data, probe, size = word[0].column[0], word[0].probe, size_of(word)
    if _is_dense(size, len(data), 0 if probe is None else len(probe[0])):
        probes = None if probe is None else _direct_labels(word, size, probes=True)
        return Slots(_direct_labels(word, size, probes=False), probes, hashed=False)

    values = allocate(len(data), np.int32)
    cells = _hash(key_of(word), values)
    labels = Labels(values, 0, len(cells))
    if probe is None:
        return Slots(labels, None, hashed=True)
    found = allocate(len(probe[0]), np.int32)
    _native.find_labels(key_of(word, probes=True), SEED, cells, found)
    return Slots(labels, Labels(found, 0, len(cells)), hashed=True)


def _direct_labels(word: Sequence[Digit], size: int, probes: bool) -> Labels:
    key = key_of(word, probes)
    if len(word) == 1 and _are_labels_already(word[0]):
        return Labels(key[0][0][0], word[0].low - BITS_OF_ZERO, size)
    values = allocate(len(key[0][0][0]), np.int32)
    _native.pack_labels(key, values)
    return Labels(values, 0, size)


def _are_labels_already(digit: Digit) -> bool:
    columns = [digit.column] if digit.probe is None else [digit.column, digit.probe]
    plain = all(data.dtype == np.int32 and mask is None for data, mask in columns)
    return plain and len(digit.column[0]) > 0


def _hash(key: Key, labels: Positions) -> Array:
    """Labels the rows, and returns the table. One sized to the distinct words may stay in cache."""
    words = rows = len(labels)
    if rows > current.chunk_rows:
        words = min(rows, int(_native.estimate_distinct(key, SEED)))
    while True:
        cells = allocate(min(words * _CELLS_PER_WORD + 2, MAX_ROWS), np.uint64)
        if _native.hash_labels(key, SEED, cells, labels):
            return cells
        words = rows
