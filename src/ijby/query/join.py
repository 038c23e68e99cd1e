"""Joins: which rows match."""

import numpy as np

from ijby.compute.by_slot import repeated_rows
from ijby.compute.grouping import find_groups
from ijby.compute.groups import Runs
from ijby.compute.intervals import Bounded, Ordering, Term, any_missing, sorted_within
from ijby.compute.matching import Matches, SortedBy, match, search_pays
from ijby.compute.rolling import match_rolling
from ijby.data.arrays import (
    Array,
    Positions,
    copied,
    expand,
    filled,
    gather,
    offsets_of,
    which,
)
from ijby.data.frame import Frame
from ijby.data.python import item
from ijby.data.rows import Rows
from ijby.data.vector import Vector
from ijby.errors import InvalidError, LimitError, shown
from ijby.lazy import lazy
from ijby.query.clauses import on
from ijby.query.conditions import Pair, pairs_of
from ijby.query.joined import join_columns, surviving_key
from ijby.query.scope import Wrap
from ijby.query.selection import JoinColumns, JoinSelection


class Join:
    """The matches in `frame` of each row of `other`, which is `i`."""

    def __init__(self, frame: Frame, other: Frame, options: on, pairs: list[Pair]) -> None:
        self.frame = frame
        self.other = other
        self.options = options
        self.pairs = pairs
        self.is_unequal = any(pair.op != "==" for pair in self.pairs)
        matches = self._match_unequal() if self.is_unequal else self._match_equal()
        self.matches = (
            matches if options.mult == "all" else matches.one_each(options.mult == "last")
        )
        if options.nomatch == "raise" and not (found := self.matches.found()).all():
            raise InvalidError(
                f"{np.count_nonzero(~found):,} of the {len(found):,} rows of i have no match, "
                f"such as {self.described(int(found.argmin()))}. "
                'nomatch="na" keeps them, and "drop" leaves them out.'
            )

    @staticmethod
    def of(frame: Frame, other: Frame, options: on, wrap: Wrap, unnamed: int = 0) -> "Join":
        return Join(frame, other, options, pairs_of(frame, other, options, wrap, unnamed))

    def described(self, row: int, of_i: bool = True) -> str:
        """A row's values in the join's columns, for a message."""
        return ", ".join(
            f"{pair.label}{f' {pair.op} ' if of_i and pair.op != '==' else '='}"
            f"{shown(item(pair.probes if of_i else pair.column, row))}"
            for pair in self.pairs
        )

    def _match_equal(self) -> Matches:
        self._check_unique_keys()
        pairs, known, is_longer = self._in_sorted_order()
        columns, probes = [pair.column for pair in pairs], [pair.probes for pair in pairs]
        roll = self.options.roll
        matches = (
            match_rolling(columns, probes, known, roll) if roll else match(columns, probes, known)
        )
        if is_longer:
            matches = _in_row_order(matches, self.frame.nrow) or match(columns, probes)
        return matches if self.options.match_na else matches.without(any_missing(probes))

    def _in_sorted_order(self) -> tuple[list[Pair], SortedBy | None, bool]:
        """The pairs in the order of a key or index that starts with their columns, if any does,
        and whether it is an index with further columns, which reorder the equal rows.
        """
        # Text that was read as times, to meet those of `i`, may no longer be in order.
        columns, count = self.frame.columns, len(self.pairs)
        by_name = {p.name: p for p in self.pairs if p.name and p.column is columns[p.name]}
        rolls, few = self.options.roll is not None, search_pays(self.frame.nrow, self.other.nrow)
        orderings = [(o is not None and len(n) > count, n, o) for n, o in self.frame.orderings()]
        for is_longer, names, order in sorted(orderings, key=lambda ordering: ordering[0]):
            names = names[:count]
            if len(by_name) < count or by_name.keys() != set(names):
                continue
            if (names[-1] == self.pairs[-1].name and not is_longer) if rolls else few:
                return [by_name[name] for name in names], SortedBy(order), is_longer
        return self.pairs, None, False

    def _check_unique_keys(self) -> None:
        kind = self.options.validate or "m:m"
        for of_i, mark in enumerate(kind.split(":")):
            vectors = [pair.probes if of_i else pair.column for pair in self.pairs]
            if mark == "1" and (groups := find_groups(vectors)).count < groups.nrow:
                repeated = groups.sizes > 1
                if not self.options.match_na and (gaps := any_missing(vectors)) is not None:
                    repeated &= ~gaps[groups.firsts]
                if repeated.any():
                    row = int(groups.firsts[repeated.argmax()])
                    raise InvalidError(
                        f"validate={kind!r} needs unique keys in {'i' if of_i else 'the table'}, "
                        f"but {self.described(row, bool(of_i))} is there more than once. "
                        "Remove the repeats with .unique(by=...), or join on more columns."
                    )

    def _match_unequal(self) -> Bounded:
        frame, kind = self.frame, self.options.validate or "m:m"
        terms = [Term(pair.column, pair.op, pair.probes) for pair in self.pairs]
        orderings = [Ordering(frame.vectors(names), order) for names, order in frame.orderings()]
        matches = Bounded(terms, orderings, self.options.match_na)
        for of_i, mark in zip((True, False), kind.split(":"), strict=True):
            if (
                mark == "1"
                and (many := (matches if of_i else matches.mirrored()).has_at_least(2)).any()
            ):
                one, other = ("i", "the table") if of_i else ("the table", "i")
                row = int(many.argmax())
                raise InvalidError(
                    f"validate={kind!r} allows each row of {one} one match, but row {row:,} "
                    f"({self.described(row, of_i)}) has several in {other}. "
                    "Narrow the bounds, or join on more columns."
                )
        return matches

    @lazy
    def columns(self) -> JoinColumns:
        return join_columns(self.frame, self.other, self.pairs)

    @lazy
    def counts(self) -> Array:
        """The number of matches of each row of `i`, as int32."""
        counts = self.matches.counts
        return copied(self.matches.found(), np.int32) if counts is None else counts

    def unmatched_rows(self) -> Rows:
        """The rows of the table that no row of `i` matches."""
        matches = self.matches
        if isinstance(matches, Bounded):
            if (ranges := matches.ranges()) is None:
                return Rows.where(~matches.mirrored().found())
            matches = ranges
        free = filled(self.frame.nrow + 1, True, np.bool_)
        if matches.counts is None:
            free[matches.starts] = False  # no match lands on the spare last flag
        else:
            hit = which(matches.counts > 0)
            starts, counts = matches.starts[hit], matches.counts[hit]
            depth = np.bincount(starts, minlength=len(free)) - np.bincount(
                starts + counts, minlength=len(free)
            )
            free[matches.rows_at(which(np.cumsum(depth) > 0))] = False
        return Rows.where(free[:-1])

    def selection(self, keep_unmatched: bool, guarded: bool = True) -> JoinSelection:
        """A pair of rows for each match. If `guarded`, equal keys give no more than both have."""
        matches, every = self.matches, Rows.between(0, self.other.nrow)
        if isinstance(matches, Matches) and matches.counts is None:
            return self._selection(*matches.pairs(keep_unmatched))
        if guarded and isinstance(matches, Matches) and not self.options.allow_cartesian:
            self._check_size(matches, keep_unmatched)
        counts = np.maximum(self.counts, 1) if keep_unmatched else self.counts
        offsets = offsets_of(counts, "the join")
        if not keep_unmatched or self.counts.all():
            rows = self._rows_of(every, offsets)
        elif isinstance(matches, Matches):
            rows = matches.rows_at(expand(self._or_no_row(matches.starts), offsets))
        else:
            tight = offsets_of(self.counts)
            rows = gather(self._rows_of(every, tight), expand(self._or_no_row(tight[:-1]), offsets))
        if offsets[-1] == len(counts) and counts.all():
            return self._selection(Rows.at(rows), every)
        return self._selection(Rows.at(rows), repeated_rows(offsets))

    def _or_no_row(self, starts: Positions) -> Positions:
        return np.where(self.counts > 0, starts, np.int32(-1))

    def for_each(self, each: Rows, ordered: bool = True) -> tuple[JoinSelection, Runs]:
        """The matches of some rows of `i`, in a group for each; if `ordered`, in row order."""
        runs = Runs(offsets_of(each.of(Vector.of(self.counts)).data, "the join"))
        rows = Rows.at(self._rows_of(each, runs.offsets, ordered))
        i_rows = each.then(Rows.at(runs.ids, ascending=True))
        return JoinSelection(self.frame, rows, i_rows, self.columns, ()), runs

    def _rows_of(self, each: Rows, offsets: Positions, ordered: bool = True) -> Positions:
        matches = self.matches
        if isinstance(matches, Bounded):
            return matches.rows_of(each, offsets, ordered)
        return matches.rows_at(expand(each.of(Vector.of(matches.starts)).data, offsets))

    def _check_size(self, matches: Matches, keep_unmatched: bool) -> None:
        counts = self.counts
        unmatched = int(np.count_nonzero(counts == 0)) if keep_unmatched else 0
        total = int(counts.sum(dtype=np.int64)) + unmatched
        if total <= self.frame.table_rows + self.other.table_rows:
            return
        hit = which(counts > 0)
        repeats = find_groups([Vector.of(matches.rows_at(matches.starts[hit]))])
        worst = int((repeats.sizes.astype(np.int64) * counts[hit[repeats.firsts]]).argmax())
        row = int(hit[repeats.firsts[worst]])
        raise LimitError(
            f"the join would give {total:,} rows, more than the {self.frame.table_rows:,} + "
            f"{self.other.table_rows:,} of the two tables: {self.described(row)} is in the table "
            f"{counts[row]:,} times and in i {repeats.sizes[worst]:,} times. Remove the repeats "
            "from i with .unique(), reduce with by(EACHI), or say on(..., allow_cartesian=True)."
        )

    def _selection(self, rows: Rows, i_rows: Rows) -> JoinSelection:
        selection = JoinSelection(self.frame, rows, i_rows, self.columns, ())
        rolled = None if self.options.roll is None else self.pairs[-1].name
        selection.key = surviving_key(selection, rolled)
        return selection


def _in_row_order(matches: Matches, nrow: int) -> Matches | None:
    """With each probe's matches sorted. None if they are so many that hashing is quicker."""
    counts = matches.counts
    assert counts is not None
    total = int(counts.sum(dtype=np.int64))
    if total > nrow or not search_pays(nrow, total):
        return None
    offsets = offsets_of(counts)
    rows = sorted_within(matches.rows_at(expand(matches.starts, offsets)), offsets)
    return Matches(offsets[:-1], counts, rows, matches.method)
