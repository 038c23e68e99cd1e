"""Within each probe's range of places, those whose words all reach the probe's floors.

A tree of maxima leads to each match in logarithmic time, however the words are arranged. Where
only a count or the best match is wanted, probes with many matches are settled by a sweep.
"""

from typing import NamedTuple

import numpy as np

from ijby import _native
from ijby.compute.digits import digits_of
from ijby.compute.sorting import sort_digits
from ijby.compute.threads import run_ufunc
from ijby.data.arrays import (
    MAX_ROWS,
    NO_POSITIONS,
    Array,
    Mask,
    Positions,
    allocate,
    expand,
    gather,
    which,
)
from ijby.data.rows import Rows
from ijby.data.vector import Vector

# A sweep costs about as much, for each place and each probe, as this many steps in a tree.
STEPS_PER_ROW = 16


def words_of(values: Array, reverse: bool) -> Array:
    """uint64 in the order of the numbers, or in the reverse."""
    words = allocate(len(values), np.uint64)
    _native.ordered_words(values, NO_POSITIONS, reverse, words)
    return words


def tree_of(values: Array, order: Positions | None, reverse: bool) -> Array:
    """The words of the values, taken in `order` if given, and then the maxima above them."""
    places = len(values if order is None else order)
    tree = allocate(_native.tree_size(places), np.uint64)
    _native.ordered_words(values, NO_POSITIONS if order is None else order, reverse, tree[:places])
    _native.fill_tree(places, tree)
    return tree


class Reaching(NamedTuple):
    """Place k matches probe p if it is in p's range and each `trees[t][k] >= floors[t][p]`.

    The methods take the probes in the order of `visits`, or in their own if that is empty.
    """

    places: int
    trees: list[Array]
    floors: list[Array]
    starts: Positions
    stops: Positions

    def counts(self, visits: Positions, most: int = MAX_ROWS) -> Array:
        """Each probe's number of matches, up to `most`. The ranges may shrink to fit them."""
        if not self.trees:
            return run_ufunc(np.minimum, self.stops - self.starts, np.array([most], np.int32))
        counts, patience = allocate(len(self.starts), np.int32), self._patience()
        _native.count_reaching(self, visits, min(most, patience), counts)
        if patience < most:
            self._sweep(counts == patience, None, counts)
            np.minimum(counts, most, out=counts)
        return counts

    def best(self, visits: Positions, merits: Array) -> Array:
        """For each probe, the greatest merit of a match, or -1. They are int32, none negative."""
        tree = tree_of(merits.view(np.uint32), None, reverse=False)
        bests = allocate(len(self.starts), np.int32)
        _native.best_reaching(self, visits, tree, self._patience(), bests)
        self._sweep(bests == _native.UNSETTLED, tree, bests)
        return bests

    def listed(self, probes: Rows, offsets: Positions) -> Positions:
        """The matches of some probes, one after another. `offsets` are those of their counts."""

        def theirs(array: Array) -> Array:
            return probes.of(Vector.of(array)).data

        if not self.trees:
            return expand(theirs(self.starts), offsets)
        floors = [theirs(floors) for floors in self.floors]
        some = self._replace(floors=floors, starts=theirs(self.starts), stops=theirs(self.stops))
        places = allocate(int(offsets[-1]), np.int32)
        _native.list_reaching(some, offsets, places)
        return places

    def _patience(self) -> int:
        """The steps after which a probe is left to the sweep, which serves only one tree."""
        if len(self.trees) != 1:
            return MAX_ROWS
        return min(1 + STEPS_PER_ROW * (1 + self.places // max(len(self.starts), 1)), MAX_ROWS)

    def _sweep(self, unsettled: Mask, merits: Array | None, answers: Array) -> None:
        if unsettled.any():
            probes = which(unsettled)
            by_floor = gather(probes, _descending(gather(self.floors[0], probes)))
            by_word = _descending(self.trees[0][: self.places])
            cells = allocate(len(self.trees[0]), np.int32)
            _native.sweep_reaching(self, by_word, by_floor, merits, cells, answers)


def _descending(words: Array) -> Positions:
    return sort_digits(digits_of((words, None), descending=True)).order
