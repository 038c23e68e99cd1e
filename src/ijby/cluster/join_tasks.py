"""What one task does of a join, with a Part of the table, `x`, and one of i, `y`."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ijby.batched.narrowing import candidate_rows
from ijby.cluster import local, reducing
from ijby.cluster.inference import with_gaps
from ijby.cluster.local import Update, wrap
from ijby.cluster.parts import Part, end_to_end
from ijby.compute.exact import unify
from ijby.compute.logic import isna, select
from ijby.data.arrays import Mask, filled, scatter, sequence
from ijby.data.frame import Frame
from ijby.data.rows import Rows
from ijby.data.vector import Vector
from ijby.errors import in_clause
from ijby.expr.expression import Expr
from ijby.expr.nodes import Kind, Node, column, replaced
from ijby.query import run
from ijby.query.clauses import having, on
from ijby.query.conditions import Pair, pairs_of
from ijby.query.each_i import EachI
from ijby.query.join import Join
from ijby.query.parse import Query
from ijby.query.scope import Scope
from ijby.query.select import Items
from ijby.query.selection import JoinSelection

I_ROW = "\0row of i"


class _Share(Frame):
    """Some of a table's rows. A join's guard on its size goes by the number of all of them."""

    __slots__ = ("_total",)

    def __init__(self, frame: Frame, total: int) -> None:
        super().__init__(frame.columns, frame.key)
        self._total = total

    @property
    def table_rows(self) -> int:
        return max(self._total, self.nrow)


class Terms(NamedTuple):
    """What a task knows of a join. Its conditions name their columns, so no key is needed."""

    options: on
    x: Part  # the schemas
    y: Part
    rows: tuple[int, int]

    def but(self, **changes: Any) -> "Terms":
        return self._replace(options=self.options.but(**changes))

    def query(self, y: Frame, given: Query | None = None) -> Query:
        i = wrap(_Share(y, self.rows[1]))
        return (given or Query(i, verbose=False)).but(i=i, on=self.options)

    def selection(self, x: Frame, y: Frame) -> JoinSelection:
        selection = run.selection_of(_Share(x, self.rows[0]), self.query(y), wrap)
        assert isinstance(selection, JoinSelection)
        return selection

    def equal_pairs(self, x: Frame, y: Frame) -> list[Pair]:
        """Those in which rows must be equal to match."""
        with in_clause("i"):
            pairs = pairs_of(x, y, self.options, wrap, 0)
        return pairs[:-1] if self.options.roll else [pair for pair in pairs if pair.op == "=="]

    def of_x(self, part: Part) -> list[Vector]:
        return [pair.column for pair in self.equal_pairs(part.frame, self.y.frame)]

    def of_y(self, part: Part) -> list[Vector]:
        return [pair.probes for pair in self.equal_pairs(self.x.frame, part.frame)]

    @property
    def is_pairwise(self) -> bool:
        """Whether two rows match whichever others there are."""
        return self.options.mult == "all" and not self.options.roll

    def may_part(self, side: int) -> bool:
        """Whether `validate` can be checked while the table's rows, or i's, lie anywhere."""
        marks = (self.options.validate or "m:m").split(":")
        is_equal = all(condition.op == "==" for condition in self.options.conditions)
        return marks[side] == "m" if is_equal else marks == ["m", "m"]


# With all the matches of y


def pairs(terms: Terms, j: Items, x: Part, y: Part) -> Part:
    selection = terms.selection(x.frame, y.frame)
    return Part(_columns(j, selection), y.place_of(selection.i_rows, may_repeat=True))


def _columns(j: Items, selection: JoinSelection) -> Frame:
    return local.frame_of(j, Scope(selection, wrap))


def each_i(terms: Terms, query: Query, gaps: Sequence[frozenset[str]], x: Part, y: Part) -> Part:
    query = terms.query(with_gaps(gaps[1], y.frame), query)
    return local.read_groups(with_gaps(gaps[0], x.frame), query, y, _rows_of_i)


def _rows_of_i(scope: Scope) -> Rows:
    assert scope.each_i is not None
    return scope.each_i


def turned(function: Callable[[Part, Part], Part], y: Part, x: Part) -> Part:
    return function(x, y)


# With all of y, and some of its matches


def candidates(terms: Terms, x: Part, y: Part) -> Part:
    """The rows that a roll, or a choice among matches, may come to."""
    return x.take(Rows.where(candidate_rows(x.frame, y.frame, terms.options, wrap, 0)))


def some_pairs(terms: Terms, j: Items, x: Part, y: Part) -> Part:
    selection = terms.but(nomatch="drop").selection(x.frame, y.frame)
    ranks = [Vector.of(selection.i_rows.positions), *x.ranks_at(selection.rows)]
    return Part(_columns(j, selection), ranks)


def found(terms: Terms, x: Part, y: Part) -> Mask:
    return Join.of(x.frame, y.frame, terms.but(nomatch="drop").options, wrap).matches.found()


def unmatched_pairs(terms: Terms, j: Items, y: Part, *flags: Mask) -> Part:
    rows = Rows.where(~np.logical_or.reduce(flags))
    selection = terms.selection(terms.x.frame, y.frame.take(rows))
    return Part(_columns(j, selection), [Vector.of(rows.positions)])


def states(terms: Terms, reductions: Items, x: Part, y: Part) -> Part:
    """For each row of i that has a match here."""
    join = Join.of(x.frame, y.frame, terms.but(nomatch="drop").options, wrap)
    frames = [
        Frame({I_ROW: Vector.of(_rows_of_i(s).positions)} | reducing.state_columns(s, reductions))
        for s in EachI(join, keep_unmatched=False, sorts=False, wrap=wrap).scopes()
    ]
    return Part(end_to_end(frames), x.place if isinstance(x.place, int) else 0)


def with_values_known(query: Query, reductions: Items) -> Query:
    """Each reduction is a column of i, but for the rows with no match, where it is of nothing."""
    known = {
        node: Node(
            Kind.EACH_ROW, _either, "", (column(I_ROW, "fi"), column(name or "", "fi"), node)
        )
        for name, node in reductions.items
    }
    roots = replaced([*query.j.roots, *([query.having.condition] if query.having else [])], known)
    condition = query.having and having(Expr(roots.pop()))
    return query.but(j=query.j.with_roots(roots), having=condition)


def _either(row: Vector, matched: Vector, unmatched: Vector) -> Vector:
    return select(isna(row).data, *unify([unmatched, matched]))


def each_i_of_values(terms: Terms, plain: Query, known: Query, y: Part, values: Part) -> Part:
    """`values` has the reductions for some rows of i, and `known` is the query that reads those."""
    if not values.frame.nrow:
        return each_i(terms, plain, [frozenset()] * 2, terms.x, Part(y.frame, 0))
    rows = values.frame.columns[I_ROW].data
    places = scatter(sequence(len(rows)), rows, filled(y.frame.nrow, -1, np.int32))
    if terms.options.nomatch == "raise":
        terms.selection(terms.x.frame, y.frame.take(Rows.where(places < 0)))
    wide = Frame(y.frame.columns | values.frame.take(Rows.at(places)).columns)
    wide = wide.take(Rows.where(places >= 0)) if terms.options.nomatch == "drop" else wide
    return each_i(terms.but(nomatch="na"), known, [frozenset()] * 2, terms.x, Part(wide, 0))


# With all the matches of x


def flagged(terms: Terms, name: str, x: Part, y: Part) -> Part:
    flags = np.zeros(x.frame.nrow, np.bool_)
    flags[Join.of(x.frame, y.frame, terms.options, wrap).unmatched_rows().positions] = True
    return Part(Frame(x.frame.columns | {name: Vector.of(flags)}, x.frame.key), x.place)


def updated(terms: Terms, update: Update, x: Part, y: Part) -> Part:
    return update.apply(x, i=wrap(y.frame), on=terms.options)
