"""A table's partitions as tasks, with what is known of how its rows lie among them."""

from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial
from itertools import pairwise
from math import ceil
from typing import Any, NamedTuple

import numpy as np

from ijby.cluster.graph import Layer, Lazy, compute, followed_by, hold
from ijby.cluster.parts import Part, end_to_end, merged
from ijby.compute.compare import compare
from ijby.compute.logic import is_true, isna
from ijby.compute.matching import Ranges
from ijby.compute.ordering import sort_rows
from ijby.data.dtypes import CATEGORY
from ijby.data.frame import Frame
from ijby.data.rows import Rows
from ijby.data.vector import Vector
from ijby.settings import current

# To use more workers, partitions may be this many times smaller than they are meant to be.
_SMALLEST_SHARE = 16
_OPPOSITES = {"<": ">=", "<=": ">", ">": "<=", ">=": "<"}


class Size(NamedTuple):
    rows: int
    bytes: int


class Bound(NamedTuple):
    """A row passes if its column is `op` one of the values, which have that column's type."""

    name: str
    op: str
    values: Vector


class Spread(NamedTuple):
    """At least one partition.

    If it `is_ordered`, they are stretches of the table, in order. Rows that are equal in the
    columns `together` are in one of them. They have `sizes` once they are held.
    """

    parts: list[Lazy]
    is_ordered: bool
    together: frozenset[str] | None = None
    sizes: list[Size] | None = None

    def map(self, name: str, function: Callable[..., Part], *shared: Lazy) -> "Spread":
        """Requires: the function keeps rows in order, and the columns `together` as they are."""
        return self._replace(parts=followed_by(self.parts, name, function, *shared), sizes=None)

    def ask(self, name: str, function: Callable[[Part], Any]) -> list[Any]:
        """Runs now, and brings here the function's answer for each partition."""
        return compute(followed_by(self.parts, name, function))

    def keeps_together(self, names: Collection[str | None]) -> bool:
        return len(self.parts) == 1 or (self.together is not None and self.together <= set(names))

    def changing(self, is_changed: Callable[[str], bool]) -> "Spread":
        """For when some columns are given other values, or go."""
        is_lost = self.together is not None and any(map(is_changed, self.together))
        return self._replace(together=None) if is_lost else self

    def held(self) -> "Spread":
        if self.sizes is not None:
            return self
        parts, sizes = hold(self.parts, size_of)
        return self._replace(parts=parts, sizes=sizes)

    def measured(self) -> list[Size]:
        """If it is not held, this takes a pass of its own."""
        return self.sizes or self.ask("measure", size_of)

    @property
    def size(self) -> Size:
        """Requires: it is held."""
        assert self.sizes is not None
        return Size(*map(sum, zip(*self.sizes, strict=True)))

    @property
    def fitting_count(self) -> int:
        """How many partitions its rows are worth. Requires: it is held."""
        rows, size = self.size
        full = size / current.partition_bytes
        return max(
            min(max(ceil(full), min(ceil(full * _SMALLEST_SHARE), len(self.parts))), rows), 1
        )

    def bundles(self) -> list[list[Lazy]]:
        """Its partitions, in runs that would each make no more than one. Requires: it is held."""
        assert self.sizes is not None
        runs = in_runs([size.bytes for size in self.sizes], current.partition_bytes)
        return [self.parts[run.start : run.stop] for run in runs]

    def as_one(self) -> Lazy:
        """Requires: it is small."""
        return self.parts[0] if len(self.parts) == 1 else Layer("gather").task(merged, *self.parts)

    def within(
        self, edges: Mapping[str, tuple[Vector, Vector]], bounds: Sequence[Bound]
    ) -> "Spread":
        """Less the partitions in which no row can pass. `edges` has some columns' least and
        greatest value in each, or a missing one where that is not known.
        """
        keep = np.ones(len(self.parts), np.bool_)
        for name, op, values in bounds:
            if name in edges:
                lows, highs = map(_numbered, edges[name])
                keep &= _may_pass(lows, highs, _numbered(values), op)
        places = np.flatnonzero(keep).tolist() or [0]
        sizes = self.sizes and [self.sizes[at] for at in places]
        return self._replace(parts=[self.parts[at] for at in places], sizes=sizes)


def in_runs(sizes: Sequence[int], most: float) -> list[range]:
    """At least one range of their places. Each has just one, or else at most that size in all."""
    starts, total = [0], 0
    for at, size in enumerate(sizes):
        if at and total + size > most:
            starts.append(at)
            total = 0
        total += size
    return [range(*span) for span in pairwise([*starts, len(sizes)])]


def size_of(part: Part) -> Size:
    return Size(part.frame.nrow, part.__sizeof__())


def _numbered(vector: Vector) -> Vector:
    return Vector.of(vector.codes, vector.missing()) if vector.dtype is CATEGORY else vector


def _may_pass(lows: Vector, highs: Vector, values: Vector, op: str) -> Any:
    if not len(values):
        return False
    if op != "==":
        return ~is_true(compare(lows if op in ("<", "<=") else highs, values, _OPPOSITES[op]))
    values = values.take(sort_rows([values]).order)
    if values.has_missing():
        return True
    everything = Ranges.everything(len(values), len(lows), None)
    starts = everything.where(values, ">=", lows).starts
    stops = everything.where(values, "<=", highs).stops
    starts = np.where(isna(lows).data, 0, starts)
    return starts < np.where(isna(highs).data, len(values), stops)


def brought_here(spread: Spread, limit: int | None = None) -> Frame:
    """The rows in order, or the first few, for which as few partitions as may be are computed."""
    if limit is None:
        return _in_order(spread, spread.ask("fetch", itself))
    parts: list[Part] = []
    while len(parts) < len(spread.parts) and sum(p.frame.nrow for p in parts) < max(limit, 1):
        stop = 4 * len(parts) + 1 if spread.is_ordered else None
        parts += spread._replace(parts=spread.parts[len(parts) : stop]).ask("fetch", first(limit))
    frame = _in_order(spread, parts)
    return frame.take(Rows.between(0, min(limit, frame.nrow)))


def _in_order(spread: Spread, parts: list[Part]) -> Frame:
    return end_to_end([part.frame for part in parts]) if spread.is_ordered else merged(*parts).frame


def itself(part: Part) -> Part:
    return part


def first(count: int) -> Callable[[Part], Part]:
    return partial(_first, count)


def _first(count: int, part: Part) -> Part:
    return part.take(Rows.between(0, min(count, part.frame.nrow)))
