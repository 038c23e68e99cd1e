"""Joins: which columns pair up, which rows match, and what the result's columns are called."""

import re
from typing import NamedTuple

import numpy as np

from ijby.compute.compare import of_one_family
from ijby.compute.exact import family
from ijby.compute.grouping import find_groups
from ijby.compute.groups import Runs
from ijby.compute.matching import Matches, SortedBy, match
from ijby.compute.ordering import is_sorted
from ijby.data.arrays import (
    Mask,
    copied,
    either,
    expand,
    filled,
    offsets_of,
    segment_ids,
    which,
)
from ijby.data.dtypes import Kind as TypeKind
from ijby.data.frame import Frame, Names
from ijby.data.python import item
from ijby.data.rows import Rows
from ijby.data.vector import Vector
from ijby.errors import (
    ColumnError,
    InvalidError,
    LimitError,
    in_clause,
    listed,
    no_such_column,
    shown,
)
from ijby.expr.nodes import Kind, Node, column, columns_in, transform
from ijby.query.clauses import Condition, on
from ijby.query.evaluate import evaluate
from ijby.query.scope import Scope, Wrap
from ijby.query.selection import JoinColumns, JoinSelection, Selection, Source
from ijby.query.values import conformed

_R_CONDITION = re.compile(r"(.+?)\s*(==|[<>]=?)\s*(.+)")


class Pair(NamedTuple):
    """One condition of a join, `column op probes`. A side that is a plain column has a name."""

    column: Vector
    op: str
    probes: Vector
    name: str | None
    i_name: str | None
    i_names: Names  # every column of `i` that the probes are computed from
    label: str


class Join:
    """The matches in `frame` of each row of `other`, which is `i`.

    The first `unnamed` columns of `other` were given by position, so their names pair with nothing.
    """

    def __init__(
        self, frame: Frame, other: Frame, options: on, wrap: Wrap, unnamed: int = 0
    ) -> None:
        self.frame = frame
        self.other = other
        self.options = options
        if options.conditions:
            conditions = _named_conditions(frame, other, unnamed, options, wrap)
        else:
            conditions = _key_conditions(frame, other, unnamed)
        self.pairs = [_pair(condition, frame, other, wrap) for condition in conditions]
        if options.validate:
            self._validate(options.validate)
        self.matches = self._match()
        if options.nomatch == "raise" and not (found := self.matches.found()).all():
            raise InvalidError(
                f"{np.count_nonzero(~found):,} of the {len(found):,} rows of i have no match, "
                f"such as {self.described(int(found.argmin()))}. "
                'nomatch="na" keeps them, and "drop" leaves them out.'
            )

    def described(self, row: int, of_i: bool = True) -> str:
        """A row's values in the join's columns, for a message."""
        values = (item(pair.probes if of_i else pair.column, row) for pair in self.pairs)
        return ", ".join(f"{p.label}={shown(v)}" for p, v in zip(self.pairs, values, strict=True))

    def _validate(self, kind: str) -> None:
        for of_i, mark in enumerate(kind.split(":")):
            vectors = [pair.probes if of_i else pair.column for pair in self.pairs]
            if mark == "1" and (groups := find_groups(vectors)).count < groups.nrow:
                repeated = groups.sizes > 1
                if not self.options.match_na and (gaps := _any_missing(vectors)) is not None:
                    repeated &= ~gaps[groups.firsts]
                if repeated.any():
                    row = int(groups.firsts[repeated.argmax()])
                    raise InvalidError(
                        f"validate={kind!r} needs unique keys in {'i' if of_i else 'the table'}, "
                        f"but {self.described(row, bool(of_i))} is there more than once. "
                        "Remove the repeats with .unique(by=...), or join on more columns."
                    )

    def _match(self) -> Matches:
        options = self.options
        if any(pair.op != "==" for pair in self.pairs):
            raise InvalidError("a join on an inequality is not available yet.")
        pairs, known = self._in_sorted_order()
        probes = [pair.probes for pair in pairs]
        matches = match([pair.column for pair in pairs], probes, known, options.roll)
        if not options.match_na:
            matches = matches.without(_any_missing(probes))
        return matches if options.mult == "all" else matches.one_each(last=options.mult == "last")

    def _in_sorted_order(self) -> tuple[list[Pair], SortedBy | None]:
        """The pairs in the order of a key or index that starts with their columns, if any does."""
        # Text that was read as times, to meet those of `i`, may no longer be in order.
        columns = self.frame.columns
        by_name = {p.name: p for p in self.pairs if p.name and p.column is columns[p.name]}
        if len(by_name) == len(self.pairs):
            for names, order in self.frame.orderings():
                # In a longer index, equal rows are not in the table's order, as matches must be.
                names = names[: len(by_name)] if order is None else names
                rolls_last = self.options.roll is None or names[-1] == self.pairs[-1].name
                if by_name.keys() == set(names) and rolls_last:
                    return [by_name[name] for name in names], SortedBy(order)
        return self.pairs, None

    def unmatched_rows(self) -> Rows:
        """The rows of the table that no row of `i` matches."""
        matches, free = self.matches, filled(self.frame.nrow + 1, True, np.bool_)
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
        """A pair of rows for each match. If `guarded`, not more than both tables have."""
        matches = self.matches
        if matches.counts is None:
            i_rows = (
                Rows.between(0, self.other.nrow) if keep_unmatched else Rows.where(matches.found())
            )
            return self._selection(Rows.at(i_rows.of(Vector.of(matches.starts)).data), i_rows)
        if guarded:
            self._check_size(keep_unmatched)
        starts, counts = matches.starts, matches.counts
        if keep_unmatched:
            starts, counts = np.where(counts > 0, starts, np.int32(-1)), np.maximum(counts, 1)
        offsets = offsets_of(counts, "the join")
        if offsets[-1] == len(counts) and counts.all():
            i_rows = Rows.between(0, len(counts))
        else:
            i_rows = Rows.at(segment_ids(offsets), ascending=True)
        return self._selection(Rows.at(matches.rows_at(expand(starts, offsets))), i_rows)

    def each_i(self, keep_unmatched: bool) -> tuple[JoinSelection, Runs, Rows]:
        """The matches, in a group for each row of `i`, and those rows."""
        matches = self.matches
        counts = copied(matches.found(), np.int32) if matches.counts is None else matches.counts
        each = Rows.between(0, len(counts)) if keep_unmatched else Rows.where(counts > 0)
        starts, counts = (each.of(Vector.of(array)).data for array in (matches.starts, counts))
        runs = Runs(offsets_of(counts, "the join"))
        rows = Rows.at(matches.rows_at(expand(starts, runs.offsets)))
        return self._selection(rows, each.then(Rows.at(runs.ids, ascending=True))), runs, each

    def _check_size(self, keep_unmatched: bool) -> None:
        counts, starts = self.matches.counts, self.matches.starts
        assert counts is not None
        total = int(counts.sum(dtype=np.int64)) + keep_unmatched * int(
            np.count_nonzero(counts == 0)
        )
        if self.options.allow_cartesian or total <= self.frame.nrow + self.other.nrow:
            return
        hit = which(counts > 0)
        repeats = find_groups([Vector.of(starts[hit])])
        worst = int((repeats.sizes.astype(np.int64) * counts[hit[repeats.firsts]]).argmax())
        row = int(hit[repeats.firsts[worst]])
        raise LimitError(
            f"the join would give {total:,} rows, more than the {self.frame.nrow:,} + "
            f"{self.other.nrow:,} of the two tables: {self.described(row)} is in the table "
            f"{counts[row]:,} times and in i {repeats.sizes[worst]:,} times. Remove the repeats "
            "from i with .unique(), reduce with by(EACHI), or say on(..., allow_cartesian=True)."
        )

    def _selection(self, rows: Rows, i_rows: Rows) -> JoinSelection:
        selection = JoinSelection(self.frame, rows, i_rows, self._columns(), ())
        selection.key = self._surviving_key(selection)
        return selection

    def _surviving_key(self, selection: JoinSelection) -> Names:
        """The table's key, if its rows come out in order and with the values that they had."""
        rows = selection.rows
        if not self.frame.key or not rows.complete or not is_sorted([Vector.of(rows.positions)]):
            return ()
        key: list[str] = []
        for name in self.frame.key:
            ours, theirs = self.frame.columns[name], selection.source("f", name).vector
            rolled = self.options.roll is not None and name == self.pairs[-1].name
            if rolled or not _in_one_order(ours, theirs):
                break
            key.append(name)
        return tuple(key)

    def _columns(self) -> JoinColumns:
        ours = {name: Source(vector) for name, vector in self.frame.columns.items()}
        theirs = {name: Source(vector, of_i=True) for name, vector in self.other.columns.items()}
        result = dict(ours)
        renamed: dict[str, str] = {}
        for _, op, probes, name, i_name, _, _ in self.pairs:
            if op == "==" and name is not None and i_name is not None and not result[name].of_i:
                result[name] = theirs[i_name] = Source(probes, of_i=True)
                renamed.setdefault(i_name, name)
        for name, source in theirs.items():
            if name not in renamed:
                renamed[name] = name
                while renamed[name] in result or (
                    renamed[name] != name and renamed[name] in theirs
                ):
                    renamed[name] = f"i_{renamed[name]}"
                result[renamed[name]] = source
        heading = dict.fromkeys(renamed[name] for pair in self.pairs for name in pair.i_names)
        return JoinColumns({"f": result, "fx": ours, "fi": theirs}, tuple(heading))


def _in_one_order(a: Vector, b: Vector) -> bool:
    """Whether values that are equal in the two also sort alike."""
    if TypeKind.CATEGORY in (a.dtype.kind, b.dtype.kind):
        return a.dtype == b.dtype and a.pool is b.pool
    return family(a.dtype) == family(b.dtype)


def _any_missing(vectors: list[Vector]) -> Mask | None:
    missing = None
    for vector in vectors:
        missing = either(missing, vector.missing())
    return missing


def _key_conditions(frame: Frame, other: Frame, unnamed: int) -> list[Condition]:
    if not frame.key:
        shared = [name for name in other.columns if name in frame.columns]
        example = listed(shared or list(frame.columns)[:1] or ["id"])
        raise InvalidError(
            f"a join needs to know which columns to match, and the table has no key. Name them, "
            f"as in DT[Y, on({example})], or set a key first: DT.setkey({example})."
        )
    names = list(zip(frame.key, other.key or other.columns, strict=False))
    if not names:
        raise InvalidError("i has no columns to join on.")
    for ours, theirs in names:
        if ours != theirs and ours in list(other.columns)[unnamed:]:
            raise InvalidError(
                f"the key's {shown(ours)} would be matched with {shown(theirs)} of i, though i "
                f"also has a column {shown(ours)}. Say which is meant, as in on({ours!r})."
            )
    return [Condition(column(ours), "==", column(theirs, "fi")) for ours, theirs in names]


def _named_conditions(
    frame: Frame, other: Frame, unnamed: int, options: on, wrap: Wrap
) -> list[Condition]:
    """A bare name pairs with the same name in `i`, or with its next column that has none."""
    conditions = [found for given in options.conditions for found in _each(given, frame, wrap)]
    names = list(other.columns)
    bare = {left.op for left, _, right in conditions if right is None}
    if not bare.issubset(names) and names == [f"V{at + 1}" for at in range(len(names))]:
        unnamed = len(names)  # a table such as CJ makes of values without names
    by_position = iter(names[:unnamed])

    def partner(name: str) -> Node:
        theirs = name if name in names[unnamed:] else next(by_position, None)
        if theirs is None and unnamed:
            raise InvalidError(
                f"on has {len(bare)} names, and i has no values left for {shown(name)}. "
                "Give J an argument for each name."
            )
        if theirs is None:
            raise no_such_column(name, names, "i")
        return column(theirs, "fi")

    return [c._replace(right=partner(c.left.op)) if c.right is None else c for c in conditions]


def _each(condition: Condition, frame: Frame, wrap: Wrap) -> list[Condition]:
    """A condition for each column that a bare name, or a choice such as `f[int]`, stands for."""
    if condition.right is not None:
        return [condition]
    found = Scope(Selection.everything(frame), wrap).expand(condition.left)
    names = [node.op for node in (found.values() if isinstance(found, dict) else [found])]
    if not names:
        raise InvalidError(f"{condition.left!r} picks no columns, so there is nothing to join on.")
    for name in names:
        if name not in frame.columns and (parts := _R_CONDITION.fullmatch(name)):
            ours, op, theirs = parts.groups()
            raise ColumnError(f"R's {shown(name)} is written f[{ours!r}] {op} fi[{theirs!r}].")
        frame.column(name)
    return [Condition(column(name), "==", None) for name in names]


def _pair(condition: Condition, frame: Frame, other: Frame, wrap: Wrap) -> Pair:
    left, op, right = condition
    assert right is not None
    i_names = tuple(node.op for node in columns_in(right))
    for name in i_names:
        if name not in other.columns:
            raise no_such_column(name, other.columns, "i")
    label = left.op if left.kind is Kind.COLUMN else repr(left)
    ours, probes = _side(left, frame, wrap), _side(right, other, wrap)
    with in_clause(f"the join on {shown(label)}"):
        ours, probes = of_one_family(ours, probes, "cannot match {} with {}")
    names = [node.op if node.kind is Kind.COLUMN else None for node in (left, right)]
    return Pair(ours, op, probes, names[0], names[1], i_names, label)


def _side(root: Node, frame: Frame, wrap: Wrap) -> Vector:
    """One side of a condition, computed on its own table."""
    if root.kind is Kind.COLUMN:
        return frame.column(root.op)

    def as_own(node: Node, args: list[Node]) -> Node:
        return Node(
            node.kind, node.op, "f" if node.label == "fi" else node.label, tuple(args), node.options
        )

    scope = Scope(Selection.everything(frame), wrap)
    return conformed(evaluate(transform(root, as_own), scope), scope.groups)
