"""Gives rows that are equal one slot of a table: the step that grouping and matching share."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ijby import _native
from ijby.compute.digits import (
    WORD_VALUES,
    Digit,
    Key,
    key_of,
    size_of,
    split_into_words,
    take_numbers,
)
from ijby.data.arrays import (
    BITS_OF_ZERO,
    MAX_ROWS,
    NO_POSITIONS,
    Array,
    Positions,
    Route,
    allocate,
    copied,
    filled,
    gather,
    sequence,
)
from ijby.data.pool import SEED
from ijby.settings import current

_CACHED_TABLES = 8  # up to this many times `routed_cells`, prefetching serves a single table


class Labels(NamedTuple):
    """How a kernel finds each row's slot, of `slots` in all, with no array of them being written.

    The slot is the row's word in `key`, or without a key its segment of `offsets`.
    """

    key: Key
    offsets: Positions
    slots: int

    @staticmethod
    def of(ids: Positions, slots: int) -> "Labels":
        """An id of -1 stands for the last slot."""
        return Labels(
            [((ids, None), 0, BITS_OF_ZERO, max(slots - 1, 0), 0, 1)], NO_POSITIONS, slots
        )

    @property
    def nrow(self) -> int:
        return len(self.key[0][0][0]) if self.key else int(self.offsets[-1])

    def written(self) -> Positions:
        """Each row's slot."""
        ids = allocate(self.nrow, np.int32)
        _native.write_labels(self, ids)
        return ids

    def at(self, rows: Positions) -> "Labels":
        """Those of some real rows. Requires: a key."""
        columns = take_numbers([field[0] for field in self.key], rows)
        return self._replace(key=[(c, *f[1:]) for c, f in zip(columns, self.key, strict=True)])

    def look_up(self, table: Array) -> Array:
        """Each row's entry in a table that has one for each slot."""
        if self.slots >= current.routed_cells:
            return gather(table, self.written())
        out = allocate(self.nrow, table.dtype)
        _native.look_up(self, [(table, out)])
        return out

    def first_rows(self) -> tuple[Positions, int]:
        """Each slot's first row or -1, and how many slots have one."""
        if self.slots >= current.routed_cells * _CACHED_TABLES and self.key:
            route = Route(self.written(), self.slots)
            if route.dealt_for(4):
                firsts = route.scatter(None, filled(self.slots, -1, np.int32))
                return firsts, int(np.count_nonzero(firsts >= 0))
        firsts = allocate(self.slots, np.int32)
        return firsts, _native.first_rows(self, firsts)

    def appearances(self) -> tuple[Positions, Positions]:
        """The slots that have rows, and the first row of each, in the order of those rows."""
        slots, firsts = allocate(self.slots, np.int32), allocate(self.slots, np.int32)
        count = _native.list_appearances(self, slots, firsts)
        return slots[:count], firsts[:count]


class Slots(NamedTuple):
    """The labels of some columns, and of their probes, which may have slots that no row has.

    Hashing numbers the slots by first appearance, and gives their `firsts`. It has one slot more
    for the probes that it does not find, and in `found` each probe's slot, or -1 for that one.
    """

    labels: Labels
    probes: Labels | None = None
    firsts: Positions | None = None
    found: Positions | None = None

    @property
    def method(self) -> str:
        return "direct addressing" if self.firsts is None else "hashing"

    def first_rows(self) -> tuple[Positions, int]:
        """Each slot's first row or -1, and how many slots have one."""
        if self.firsts is None:
            return self.labels.first_rows()
        spare = self.probes is not None
        return np.append(self.firsts, np.int32(-1)) if spare else self.firsts, len(self.firsts)


def find_slots(digits: Sequence[Digit]) -> Slots:
    words = split_into_words(digits)
    if len(words) > 1 and digits[0].probe is None and (hashed := _slots_of_hashes(words)):
        return hashed
    slots = _slots_of(words[0])
    # The slots so far take at most 31 bits, and lead the next word.
    while len(words) > 1 and not _are_all_distinct(slots):
        rest = [digit for word in words[1:] for digit in word]
        words = split_into_words([_as_digit(slots), *rest])
        if len(words[0]) == 1:
            words[0].append(_as_digit(_slots_of([words[1].pop(0)])))
            words = [word for word in words if word]
        slots = _slots_of(words[0])
    return slots


def _slots_of_hashes(words: Sequence[Sequence[Digit]]) -> Slots | None:
    """With one hash of all the words for each row. None if unequal rows prove to share one."""
    keys, hashes = list(map(key_of, words)), allocate(len(words[0][0].column[0]), np.uint64)
    _native.hash_rows(keys, SEED, hashes)
    slots = _slots_of([Digit((hashes, None), None, 0, 0, WORD_VALUES - 1, 0, WORD_VALUES)])
    if _are_all_distinct(slots):
        return slots
    firsts = slots.first_rows()[0]
    # A hash and all but one of the words settle the other.
    agree = (_native.words_agree(key, slots.labels, firsts) for key in keys[1:])
    return slots if all(agree) else None


def _are_all_distinct(slots: Slots) -> bool:
    """Whether further columns cannot matter."""
    known = slots.probes is None and slots.firsts is not None
    return known and slots.labels.slots == slots.labels.nrow


def _as_digit(slots: Slots) -> Digit:
    count = slots.labels.slots
    probe = None if slots.probes is None else (slots.probes.written(), None)
    return Digit((slots.labels.written(), None), probe, 0, BITS_OF_ZERO, count, count, count + 1)


def is_dense(size: int, rows: int, probes: int) -> bool:
    """Whether a table with a slot for every possible word costs less than hashing."""
    rows += min(probes, current.chunk_rows)
    return size <= min(rows * current.direct_slots_per_row + current.direct_slots_free, MAX_ROWS)


def _slots_of(word: Sequence[Digit]) -> Slots:
    probe, size = word[0].probe, size_of(word)
    rows, probes = len(word[0].column[0]), 0 if probe is None else len(probe[0])
    key, probe_key = key_of(word), [] if probe is None else key_of(word, probes=True)
    if is_dense(size, rows, probes):
        theirs = None if probe is None else Labels(probe_key, NO_POSITIONS, size)
        return Slots(Labels(key, NO_POSITIONS, size), theirs)

    ids, firsts, found = (allocate(count, np.int32) for count in (rows, rows, probes))
    count = _native.hash_labels(key, probe_key, SEED, current.hashed_words, ids, firsts, found)
    if count == rows:
        del ids, firsts
        ids = firsts = sequence(rows)
    else:
        firsts = copied(firsts[:count])
    if probe is None:
        return Slots(Labels.of(ids, count), None, firsts)
    return Slots(Labels.of(ids, count + 1), Labels.of(found, count + 1), firsts, found)
