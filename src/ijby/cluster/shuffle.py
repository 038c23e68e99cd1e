"""Moves rows between partitions: to those of their groups, or to their ranges in some order."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise
from math import ceil, log
from operator import itemgetter
from typing import NamedTuple, TypeAlias

import numpy as np

from ijby.cluster.graph import Layer, Lazy, followed_by
from ijby.cluster.hashing import destinations
from ijby.cluster.parts import Part, merged, only, stacked
from ijby.cluster.spread import Bound, Spread
from ijby.compute.exact import concat
from ijby.compute.groups import Groups
from ijby.compute.ordering import sort_rows
from ijby.data.arrays import Positions
from ijby.data.frame import Frame, Names
from ijby.data.rows import Rows
from ijby.data.vector import Vector
from ijby.settings import current

_SAMPLES_PER_RANGE = 100

Router: TypeAlias = Callable[[Part], Positions]  # gives each row's new partition


def _exchanged(
    parts: list[Lazy], route: Router, count: int, finish: Callable[[int], Callable[..., Part]]
) -> list[Lazy]:
    """`finish(k)` makes the k-th of `count` new partitions from its pieces.

    A piece for every pair of old and new would be quadratic. So rows move in rounds, each of which
    settles one digit of their new partition's number: n partitions take O(n log n) tasks.
    """
    most = max(len(parts), count, 2)
    rounds = ceil(log(most, current.shuffle_fan) - 1e-9)
    base = next(base for base in range(2, most + 1) if base**rounds >= most)
    slots = dict(enumerate(parts))
    for weight in (base**power for power in range(rounds)):
        arriving: dict[int, list[Lazy]] = defaultdict(list)
        split = partial(_split, route if count > weight else None, weight, base)
        pieces, splits = Layer("piece"), followed_by(list(slots.values()), "split", split)
        for slot, whole in zip(slots, splits, strict=True):
            above, below = slot - slot % (weight * base), slot % weight
            for digit in range(min(base, ceil((count - below) / weight))):
                arriving[above + digit * weight + below].append(
                    pieces.task(itemgetter(digit), whole)
                )
        layer, is_last = Layer("shuffle"), weight * base == base**rounds
        slots = {
            slot: layer.task(finish(slot) if is_last else merged, *arriving[slot])
            for slot in sorted(arriving)
        }
    return list(slots.values())


def _split(route: Router | None, weight: int, base: int, part: Part) -> list[Part]:
    """By one digit of the new partition. Without a route, that is 0 for every row."""
    part = Part(part.frame, part.ranks)
    if route is None:
        return [part]
    groups = Groups.of_ids(route(part) // np.int32(weight) % np.int32(base), base)
    ends = pairwise(groups.offsets.tolist())
    order = np.arange(groups.nrow, dtype=np.int32) if groups.order is None else groups.order
    return [part.take(Rows.at(order[a:b], ascending=True)).detached() for a, b in ends]


def _tell(spread: Spread, count: int, why: str) -> None:
    if current.verbose:
        print(f"shuffle: from {len(spread.parts):,} partitions to {count:,}, {why}")


# By group


def by_values(spread: Spread, values: Callable[[Part], list[Vector]], count: int) -> Spread:
    """Rows whose values are equal meet in one of `count` partitions, whichever their table."""
    _tell(spread, count, "by group")
    route = partial(_hashed, values, count)
    return Spread(_exchanged(spread.parts, route, count, lambda number: merged), False)


def _hashed(values: Callable[[Part], list[Vector]], count: int, part: Part) -> Positions:
    return destinations(values(part), count)


def by_columns(spread: Spread, names: Names, count: int | None = None) -> Spread:
    if spread.keeps_together(names):
        return spread
    spread = by_values(spread, partial(_columns, names), count or len(spread.parts))
    return spread._replace(together=frozenset(names))


def _columns(names: Names, part: Part) -> list[Vector]:
    return part.frame.vectors(names)


# By range


class Order(NamedTuple):
    """By some columns, and then as the rows are. Unless it `keeps_ties`, those may be parted."""

    names: Names = ()
    descending: tuple[bool, ...] = ()
    na_last: bool = True
    keeps_ties: bool = False

    def of(self, part: Part, by_rank: bool = True) -> Positions:
        ranks = part.ranks if by_rank else []
        descending = [*self.descending, *[False] * len(ranks)]
        return sort_rows([*part.frame.vectors(self.names), *ranks], descending, self.na_last).order

    def applied(self, number: int, *pieces: Part) -> Part:
        whole = stacked(pieces)
        return Part(whole.frame.take(Rows.at(self.of(whole))), number)

    def first(self, count: int, part: Part) -> Part:
        """Its first rows in this order, in their own."""
        rows = np.sort(self.of(part, by_rank=False)[:count])
        return Part(part.frame, part.ranks).take(Rows.at(rows, ascending=True))


def in_order(spread: Spread) -> Spread:
    return spread if spread.is_ordered else by_ranges(spread, Order())


def by_ranges(spread: Spread, order: Order, bounds: Sequence[Bound] = ()) -> Spread:
    """Sorted. Partitions whose rows would all fail the bounds may be left out."""
    together = frozenset(order.names) if order.keeps_ties else None
    if len(spread.parts) == 1:
        return Spread(spread.map("sort", partial(order.applied, 0)).parts, True, together)
    spread = spread.held()
    cuts = _cuts(spread, order)
    count = cuts.frame.nrow + 1
    _tell(spread, count, "by range")
    route = partial(_ranges, order, cuts)
    parts = _exchanged(spread.parts, route, count, lambda number: partial(order.applied, number))
    result = Spread(parts, True, together)
    if not order.names or order.descending[0] or not order.na_last:
        return result
    edges = cuts.frame.columns[order.names[0]]
    lows, highs = concat([edges.blank(1), edges]), concat([edges, edges.blank(1)])
    return result.within({order.names[0]: (lows, highs)}, bounds)


def _cuts(spread: Spread, order: Order) -> Part:
    """The first row of each range but the first, so that they are about equal."""
    count = spread.fitting_count
    share = min(count * _SAMPLES_PER_RANGE / max(spread.size.rows, 1), 1) * (count > 1)
    sample = stacked(spread.ask("sample", partial(_sample, order.names, share)))
    places = np.unique(np.arange(1, count) * sample.frame.nrow // count)
    cuts = sample.take(Rows.at(order.of(sample)[places[places < sample.frame.nrow]]))
    return cuts.detached()


def _sample(names: Names, share: float, part: Part) -> Part:
    nrow = part.frame.nrow
    rows = np.random.default_rng(nrow).choice(nrow, ceil(nrow * share), replace=False)
    picked = Rows.at(rows.astype(np.int32))
    return Part(_keys_of(part, names).take(picked), part.ranks_at(picked))


def _keys_of(part: Part, names: Names) -> Frame:
    """With at least one column, so that it has rows."""
    return only(part.frame, names) if names else Frame({"rank": part.ranks[0]})


def _ranges(order: Order, cuts: Part, part: Part) -> Positions:
    """The sort is stable, so a row that equals a cut comes after it."""
    both = stacked([cuts, Part(_keys_of(part, order.names), part.place)])
    rows = order.of(both, by_rank=not order.keeps_ties)
    ranges = np.empty(len(rows), np.int32)
    ranges[rows] = np.cumsum(rows < cuts.frame.nrow, dtype=np.int32)
    return ranges[cuts.frame.nrow :]
