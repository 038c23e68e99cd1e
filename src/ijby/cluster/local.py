"""Steps in which each task runs an ordinary query, on rows that it has all together."""

from collections.abc import Callable, Collection, Iterable, Sequence
from functools import partial
from typing import NamedTuple

from ijby.batched.needs import names_in, roots_of_i
from ijby.cluster import shuffle
from ijby.cluster.inference import typed, with_gaps
from ijby.cluster.parts import Part, emptied, untied
from ijby.cluster.spread import Bound, Spread
from ijby.cluster.steps import Demand, Step, derived
from ijby.data.dtypes import BOOL
from ijby.data.frame import Frame
from ijby.data.rows import Rows
from ijby.data.vector import Vector
from ijby.errors import KindError, in_clause
from ijby.expr.expression import Expr
from ijby.expr.nodes import Kind, Node, calls_function, terms_of
from ijby.query import filters, run
from ijby.query.clauses import let
from ijby.query.evaluate import columns_of, evaluate_all
from ijby.query.parse import ALL, Query
from ijby.query.scope import Scope
from ijby.query.select import Items
from ijby.query.selection import Selection
from ijby.table import DataTable

wrap = DataTable._of


def scope_of(frame: Frame) -> Scope:
    return Scope(Selection.everything(frame), wrap)


def names_read(roots: Iterable[Node], schema: Frame) -> set[str]:
    names = names_in(roots, schema)
    return names | set(schema.columns) if "SD" in names else names


# Rows


def filtered(table: Step, condition: Node) -> Step:
    """Requires: each row's answer needs no other row."""
    with in_clause("i"):
        if evaluate_all([condition], scope_of(table.schema))[0].vector.dtype is not BOOL:
            raise KindError(
                f"{condition!r} is not a condition, and a partitioned table's rows cannot be "
                "picked by their positions, except with a slice."
            )
        found = (filters.as_bound(term, table.schema) for term in terms_of(condition))
        bounds = tuple(Bound(name, own.op, own.values) for name, own in filter(None, found))
    keep = partial(_filtered, Query(Expr(condition), verbose=False))
    keep(Part(table.schema, 0))

    def build(demand: Demand) -> Spread:
        names = demand.names | names_read([condition], table.schema)
        return table.spread(names, demand.bounds + bounds).map("filter", keep)

    return derived(table.schema, table.rows, build)


def _filtered(query: Query, part: Part) -> Part:
    return part.take(run.selection_of(part.frame, query, wrap).rows) if part.frame.nrow else part


def selected(table: Step, items: list[tuple[str, Node]]) -> Step:
    """Requires: each row's values need no other row, and some item reads the table."""
    j = Items(list(items), True)
    schema = emptied(run.read(table.schema, Query(ALL, j, verbose=False), wrap))
    passed = {name for name, node in items if node.kind is Kind.COLUMN and node.op == name}

    def build(demand: Demand) -> Spread:
        wanted = j._replace(items=[item for item in j.items if item[0] in demand.names])
        names = names_read(wanted.roots, table.schema)
        spread = table.spread(names, demand.bounds_on(passed), demand.limit)
        return spread.changing(lambda name: name not in passed).map(
            "select", partial(_selected, wanted)
        )

    return typed(Step(schema, table.rows, build), items, scope_of(table.schema))


def _selected(j: Items, part: Part) -> Part:
    with in_clause("j"):
        return Part(frame_of(j, scope_of(part.frame)), part.place)


def frame_of(j: Items, scope: Scope) -> Frame:
    """Requires: each item has a name, and a value for each row or one for all."""
    vectors = columns_of(j.roots, scope)
    return Frame({name or "": vector for (name, _), vector in zip(j.items, vectors, strict=True)})


# Groups


def in_groups(spread: Spread, keys: Sequence[Node]) -> Spread:
    """Requires: each row's keys need no other row."""
    names = [key.op if key.kind is Kind.COLUMN else None for key in keys]
    if spread.keeps_together(names):
        return spread
    if all(names):
        return shuffle.by_columns(spread, tuple(map(str, names)))
    values = partial(_values, Items([(None, key) for key in keys], True))
    return shuffle.by_values(spread, values, len(spread.parts))


def _values(keys: Items, part: Part) -> list[Vector]:
    with in_clause("by"):
        return columns_of(keys.roots, scope_of(part.frame))


def roots_of(query: Query) -> list[Node]:
    """Requires: `i` is a colon, a condition, an order or a table, and `j` is Items."""
    i = roots_of_i(query.but(on=None))
    keys = [node for _, node in query.by.items] if query.by else []
    return [*i, *query.j.roots, *keys, *([query.having.condition] if query.having else [])]


def by_group(table: Step, query: Query, gaps: frozenset[str]) -> Step:
    """`DT[:, j, by]`, for any `j` in which no group needs another."""
    assert query.by is not None
    keys, nothing = [node for _, node in query.by.items], run.scope_of(table.schema, query, wrap)
    compute = partial(_by_group, query, gaps)

    def build(demand: Demand) -> Spread:
        spread = table.spread(
            names_read(roots_of(query), table.schema), demand.bounds_on(nothing.plain)
        )
        return one_for_each(in_groups(spread, keys).map("group", compute), nothing)

    outline = Step(emptied(compute(Part(table.schema, 0)).frame), table.rows, build)
    return typed(outline, query.j.items, nothing)


def one_for_each(result: Spread, nothing: Scope) -> Spread:
    """For a grouped query's result, in which each group lies in one partition."""
    result = result.changing(lambda name: name not in nothing.plain)
    return result if result.together else result._replace(together=frozenset(nothing.keys))


def _by_group(query: Query, gaps: frozenset[str], part: Part) -> Part:
    def firsts(scope: Scope) -> Rows:
        return scope.selection.rows.then(Rows.at(scope.groups.firsts))

    return read_groups(with_gaps(gaps, part.frame), query, part, firsts)


def read_groups(frame: Frame, query: Query, ranked: Part, rows: Callable[[Scope], Rows]) -> Part:
    """A grouped query's result, in which each group stands where its one of `rows` does."""
    if isinstance(ranked.place, int):
        return Part(run.read(frame, query, wrap), ranked.place)
    names = [f"\0rank {at}" for at in range(len(ranked.place))]

    def tags(scope: Scope) -> dict[str, Vector]:
        return dict(zip(names, ranked.ranks_at(rows(scope)), strict=True))

    result = run.read(frame, query.but(j=query.j._replace(tags=tags)), wrap)
    columns = dict(result.columns)
    ranks = [
        columns.pop(name, rank.read(0, 0)) for name, rank in zip(names, ranked.place, strict=True)
    ]
    return Part(Frame(columns, result.key), untied(ranks))


# Updates


class Update(NamedTuple):
    """A query whose `j` has the Items to write."""

    query: Query
    gaps: frozenset[str] = frozenset()

    def apply(self, part: Part, **changes: object) -> Part:
        table = wrap(with_gaps(self.gaps, part.frame))
        run.write(table, self.query.but(j=let.writing(self.query.j.items), **changes))
        return Part(table._frame, part.place)

    def is_changed(self, name: str) -> bool:
        return any(written in (name, None) for written, _ in self.query.j.items)

    def outline(self, result: Part, rows: int, build: Callable[[Demand], Spread]) -> Step:
        """Given its result on no rows, where it wrote nothing, and so left the key."""
        columns = emptied(result.frame).columns
        written = [name for name, _ in self.query.j.items]
        return Step(result.frame.with_columns(columns, written), rows, build)

    def of_only(self, names: Collection[str]) -> "Update | None":
        """Without what nothing asks for."""
        j = self.query.j
        items = j.items if calls_function(j.roots) else [i for i in j.items if i[0] in names]
        return self._replace(query=self.query.but(j=j._replace(items=items))) if items else None


def updated(table: Step, update: Update, keys: Sequence[Node] = ()) -> Step:
    """Requires: a row's new values need only the rows that equal it in the keys, or else none."""
    query = update.query

    def build(demand: Demand) -> Spread:
        if (wanted := update.of_only(demand.names)) is None:
            return table.built(demand)
        names = {*demand.names, *names_read([*roots_of(wanted.query), *keys], table.schema)}
        if keys:
            spread = in_groups(table.spread(names), keys)
        else:
            bounds = tuple(bound for bound in demand.bounds if not update.is_changed(bound.name))
            spread = table.spread(names, bounds, demand.limit)
        return spread.changing(wanted.is_changed).map("let", wanted.apply)

    outline = update.outline(update.apply(Part(table.schema, 0)), table.rows, build)
    is_patch = not query.takes_all_rows or query.having is not None
    return typed(outline, query.j.items, run.scope_of(table.schema, query, wrap), is_patch)
