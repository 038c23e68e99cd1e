"""Groups from an index, which has the equal rows side by side already."""

from collections.abc import Sequence
from math import prod

import numpy as np

from ijby.compute.digits import digits_of
from ijby.compute.grouping import changes, find_runs
from ijby.compute.groups import Groups
from ijby.compute.slots import Labels, Slots
from ijby.data.arrays import Positions, gather, scatter
from ijby.data.vector import Vector
from ijby.settings import current

_SAMPLE = 1 << 11
# Reading the columns in an index's order beats hashing once there are this many groups for each
# row, as the hash table then leaves the cache; and direct addressing only if it also saves a sort.
_GROUPS_TO_BEAT_HASHING = 1 / 128
_GROUPS_TO_BEAT_SORTING = 1 / 8


def index_pays(vectors: Sequence[Vector], order: Positions, sorts: bool) -> bool:
    """Whether `groups_in` is the quicker. `sorts` tells that the index's order is wanted."""
    if len(order) < 2:
        return False
    places = np.random.default_rng(0).integers(len(order) - 1, size=min(len(order), _SAMPLE))
    neighbours = gather(order, np.stack([places, places + 1], axis=1, dtype=np.int32).ravel())
    groups_per_row = changes([vector.take(neighbours, True) for vector in vectors])[1::2].mean()
    if sorts and groups_per_row >= _GROUPS_TO_BEAT_SORTING:
        return True
    if groups_per_row < _GROUPS_TO_BEAT_HASHING:
        return False
    slots = prod(digit.size for vector in vectors for digit in digits_of(vector.numbers))
    return slots > len(order) * current.direct_slots_per_row + current.direct_slots_free


def groups_in(vectors: Sequence[Vector], order: Positions, sorts: bool) -> Groups:
    """In the index's order if `sorts`, and otherwise by first appearance."""
    runs = find_runs([vector.take(order, complete=True) for vector in vectors])
    ids = scatter(runs.ids, order)
    if sorts:
        return Groups.of_ids(ids, runs.count)
    return Groups.by_first_appearance(Slots(Labels.of(ids, runs.count)))
