"""Matching on inequalities: for each probe, the rows that equal it in some columns and lie on the
right side of it in others.

The rows are sorted by the equal columns and by one bounded column, so those conditions leave each
probe a range. The other bounds are floors for `Reaching`.
"""

from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np

from ijby.compute import text
from ijby.compute.compare import MIRRORED, in_level_order, in_one_order
from ijby.compute.digits import digits_of
from ijby.compute.exact import concat
from ijby.compute.matching import Matches, Ranges, SortedBy, known_ranges, sorted_ranges
from ijby.compute.ordering import is_sorted, sort_rows
from ijby.compute.reaching import Reaching, tree_of, words_of
from ijby.compute.sorting import sort_digits
from ijby.data.arrays import (
    MAX_ROWS,
    NO_POSITIONS,
    Array,
    Mask,
    Positions,
    either,
    gather,
    offsets_of,
    scatter,
    sequence,
    which,
)
from ijby.data.dtypes import Kind
from ijby.data.rows import Rows
from ijby.data.vector import Vector
from ijby.lazy import lazy
from ijby.settings import current

_GREATEST_WORD = np.uint64(2**64 - 1)


class Term(NamedTuple):
    """`column op probes`, for two vectors of one family."""

    column: Vector
    op: str
    probes: Vector

    def mirrored(self) -> "Term":
        return Term(self.probes, MIRRORED[self.op], self.column)


class Ordering(NamedTuple):
    """A key or an index: the rows, taken in `order` if given, ascend by `columns`."""

    columns: list[Vector]
    order: Positions | None


def any_missing(vectors: Sequence[Vector]) -> Mask | None:
    return reduce(either, (vector.missing() for vector in vectors), None)


def sorted_within(rows: Positions, offsets: Positions) -> Positions:
    """The rows, with each segment in ascending order."""
    return gather(rows, sort_digits(digits_of((rows, None)), offsets=offsets).order)


def in_level_terms(term: Term) -> Term:
    """An inequality between text and a category, as one between positions among its levels."""
    column, op, probes = term
    if op == "==" or Kind.CATEGORY not in (column.dtype.kind, probes.dtype.kind):
        return term
    ours, theirs = in_level_order(column, probes)
    if column.dtype.kind is Kind.CATEGORY:  # the same Vector, so that its key or index is found
        return Term(column, op, column.like(theirs))
    return Term(probes.like(ours), op, probes)


class _Located(NamedTuple):
    reaching: Reaching
    order: Positions | None  # the row at each place
    visits: Positions
    is_by_key: bool


class Bounded:
    """The matches of a join with an inequality. Each question does only the work that it needs.

    Missing satisfies no inequality. Requires: each term has been through `in_level_terms`.
    """

    def __init__(
        self, terms: Sequence[Term], orderings: Sequence[Ordering], match_na: bool
    ) -> None:
        self._terms = terms
        self._match_na = match_na
        self._equal = [term for term in terms if term.op == "=="]
        bounds = [term for term in terms if term.op != "=="]

        def known(column: Vector) -> Ordering | None:
            return next((o for o in orderings if _serves(o, self._equal, column)), None)

        def worth(column: Vector) -> tuple[int, bool]:
            return len({b.op[0] for b in bounds if b.column is column}), known(column) is not None

        self._leading = max((bound.column for bound in bounds), key=worth)
        self._known = known(self._leading)
        self._searched = [bound for bound in bounds if bound.column is self._leading]
        self._floors = [bound for bound in bounds if bound.column is not self._leading]
        self._steps: list[str] = []

    @property
    def method(self) -> str:
        """How the questions so far were answered."""
        return ", then ".join(self._steps)

    @lazy
    def counts(self) -> Array:
        return self._located.reaching.counts(self._located.visits)

    def has_at_least(self, count: int) -> Mask:
        return self._located.reaching.counts(self._located.visits, most=count) >= count

    def found(self) -> Mask:
        return self.has_at_least(1)

    def mirrored(self) -> "Bounded":
        """For each row, the probes that match it."""
        other = Bounded([term.mirrored() for term in self._terms], (), self._match_na)
        other._steps = [] if self._steps else self._steps
        return other

    def ranges(self) -> Matches | None:
        """The matches in no particular order, if each probe's stand side by side."""
        if self._floors:
            return None
        return Matches(self._located.reaching.starts, self.counts, self._located.order, self.method)

    def one_each(self, last: bool) -> Matches:
        """Only each probe's first or last match, in the order of the rows."""
        reaching, order, visits, _ = self._located
        if (ranges := self.ranges()) is not None and self._in_row_order:
            return ranges.one_each(last)
        rows = sequence(reaching.places) if order is None else order
        if last:
            return Matches(reaching.best(visits, rows), None, None, self.method)
        from_end = reaching.best(visits, MAX_ROWS - rows)
        firsts = np.where(from_end < 0, from_end, MAX_ROWS - from_end)
        return Matches(firsts, None, None, self.method)

    def rows_of(self, probes: Rows, offsets: Positions, ordered: bool = True) -> Positions:
        """The matches of some probes, one after another, and if `ordered` each one's ascending.

        `offsets` are those of their `counts`.
        """
        reaching, order, _, _ = self._located
        places = reaching.listed(probes, offsets)
        rows = places if order is None else gather(order, places)
        return sorted_within(rows, offsets) if ordered and not self._in_row_order else rows

    @lazy
    def _in_row_order(self) -> bool:
        """Whether the rows ascend within each range."""
        return self._located.is_by_key or is_sorted([self._leading])

    @lazy
    def _located(self) -> _Located:
        ranges, hopeless, is_by_key = self._equal_ranges()
        ranges, visits = _narrowed(ranges, self._searched)
        if not self._match_na:
            hopeless = either(hopeless, any_missing([term.probes for term in self._equal]))
        if (gaps := any_missing([bound.column for bound in self._floors])) is not None:
            ranges = _without_rows(ranges, gaps)
        trees, floors = [], []
        for bound in self._floors:
            tree, floor, beyond = _as_floor(bound, ranges.order)
            trees.append(tree)
            floors.append(floor)
            hopeless = either(hopeless, beyond)
        if trees:
            self._steps.append("a tree of maxima")
        starts, stops, order = ranges
        stops = stops if hopeless is None else np.where(hopeless, starts, stops)
        places = len(self._leading if order is None else order)
        return _Located(Reaching(places, trees, floors, starts, stops), order, visits, is_by_key)

    def _equal_ranges(self) -> tuple[Ranges, Mask | None, bool]:
        """The rows that equal each probe, sorted by the leading column; the probes that can equal
        nothing; and whether they are so sorted by the key.
        """
        count, known = len(self._terms[0].probes), self._known
        if known is not None and (ranges := _ranges_in(known, self._equal, count)) is not None:
            self._steps.append(
                f"binary search of {'the key' if known.order is None else 'an index'}"
            )
            return ranges, None, known.order is None
        columns, probes = [t.column for t in self._equal], [t.probes for t in self._equal]
        ranges, hopeless, method = sorted_ranges(columns, probes, self._leading, count)
        self._steps.append(method)
        return ranges, hopeless, False


def _serves(ordering: Ordering, equal: list[Term], leading: Vector) -> bool:
    """Whether it starts with the equal columns, in any order, and goes on with `leading`."""
    first, following = ordering.columns[: len(equal)], ordering.columns[len(equal) :]
    same = sorted(map(id, first)) == sorted(id(term.column) for term in equal)
    return same and bool(following) and following[0] is leading


def _ranges_in(known: Ordering, equal: list[Term], count: int) -> Ranges | None:
    equal = sorted(equal, key=lambda term: known.columns.index(term.column))
    columns, probes = [term.column for term in equal], [term.probes for term in equal]
    return known_ranges(columns, probes, SortedBy(known.order), count, len(known.columns[0]))


def _narrowed(ranges: Ranges, bounds: list[Term]) -> tuple[Ranges, Positions]:
    """What is within the bounds, and an order of the probes in which neighbours are close."""
    # Upper bounds go first: a search resumes from the last one that had the same start.
    bounds = sorted(bounds, key=lambda bound: bound.op)
    visits = None
    if len(ranges.starts) > current.chunk_rows:
        visits = sort_rows([Vector.of(ranges.starts), bounds[0].probes]).order
        ranges = Ranges(gather(ranges.starts, visits), gather(ranges.stops, visits), ranges.order)
    for column, op, probes in bounds:
        if not column.dtype.is_text:
            column, probes, _ = in_one_order(column, probes)
        ranges = ranges.where(column, op, probes if visits is None else probes.take(visits, True))
    if visits is None:
        return ranges, NO_POSITIONS
    starts, stops = scatter(ranges.starts, visits), scatter(ranges.stops, visits)
    return Ranges(starts, stops, ranges.order), visits


def _without_rows(ranges: Ranges, unwanted: Mask) -> Ranges:
    starts, stops, order = ranges
    kept = ~unwanted if order is None else gather(~unwanted, order)
    before = offsets_of(kept.astype(np.int32))
    rows = which(kept) if order is None else gather(order, which(kept))
    return Ranges(gather(before, starts), gather(before, stops), rows)


def _as_floor(bound: Term, order: Positions | None) -> tuple[Array, Array, Mask | None]:
    """The column's tree, the least word that each probe accepts, and those that accept none."""
    column, op, probes = bound
    if column.dtype.kind is Kind.STR:
        ranks = text.ranks(concat([column, probes]))
        ours, theirs = ranks[: len(column)], ranks[len(column) :]
    elif column.dtype.kind is Kind.CATEGORY:
        ours, theirs = column.codes, probes.codes
    else:
        ours, theirs = (vector.data for vector in in_one_order(column, probes)[:2])
    reverse = op in ("<", "<=")
    floors, beyond = words_of(theirs, reverse), probes.missing()
    if op in ("<", ">"):
        beyond = either(beyond, floors == _GREATEST_WORD)
        floors += np.uint64(1)
    return tree_of(ours, order, reverse), floors, beyond
