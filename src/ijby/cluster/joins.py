"""Joins. A small side goes to every partition of the other; otherwise both are shuffled."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial

from ijby.batched.merging import all_mergeable
from ijby.batched.needs import are_local, roots_of_i
from ijby.cluster import inference, join_tasks, local, reducing, shuffle
from ijby.cluster.graph import Layer, Lazy
from ijby.cluster.inference import gaps_in
from ijby.cluster.join_tasks import I_ROW, Terms
from ijby.cluster.local import Update, names_read, wrap
from ijby.cluster.parts import Part, emptied
from ijby.cluster.spread import Bound, Spread
from ijby.cluster.steps import Demand, Step, derived, refusal
from ijby.compute.matching import in_type_of
from ijby.data.frame import Frame
from ijby.errors import in_clause
from ijby.expr.nodes import Kind, Node, columns_in, walk
from ijby.query import run
from ijby.query.clauses import on
from ijby.query.conditions import conditions_of
from ijby.query.parse import Query
from ijby.query.scope import Scope
from ijby.query.select import Items
from ijby.settings import current


class Joining:
    """`x[y, on(...)]`. The first `unnamed` columns of `y` were given by position."""

    def __init__(self, x: Step, y: Step, options: on, unnamed: int) -> None:
        self.x, self.y = x, y
        terms = Terms(options, Part(x.schema, 0), Part(y.schema, 0), (x.rows, y.rows))
        with in_clause("i"):
            conditions = conditions_of(x.schema, y.schema, options, wrap, unnamed)
        is_by_place = any(right and left.op != right.op for left, _, right in conditions)
        if is_by_place and not (options.conditions or y.schema.key or y.here):
            # On one machine, it might have a key that would say otherwise.
            raise refusal("a join by the places of i's columns", "Name them with on(...)")
        self.terms = terms.but(conditions=conditions)
        self._sides = roots_of_i(self.terms.query(y.schema))
        if not are_local(self._sides) or any(side.several for side in self._sides):
            raise refusal("this join's condition", "Put its sides in columns first, with let")
        self.nothing = self.terms.selection(x.schema, y.schema)

    def _spreads(self, names: Iterable[str], bounds: tuple[Bound, ...] = ()) -> list[Spread]:
        """A column's name in the result depends on its namesakes, so those are read too."""
        wanted = {*names, *names_read(self._sides, self.x.schema)}
        stems = set(map(_stem, wanted))
        every = [*self.x.schema.columns, *self.y.schema.columns]
        wanted = {name for name in every if _stem(name) in stems}
        return [self.x.spread(wanted, bounds), self.y.spread(wanted)]

    def _names_read(self, roots: Sequence[Node]) -> set[str]:
        names = names_read(roots, self.x.schema)
        return names | set(self.y.schema.columns) if "SD" in names else names

    def _bounds(self) -> tuple[Bound, ...]:
        """For the rows of x that could match a `y` that is here."""
        x, y = self.x.schema, self.y.here
        if y is None or y.nrow > current.chunk_rows or not self.terms.may_part(0):
            return ()
        return tuple(
            Bound(pair.name, "==", in_type_of(pair.column, pair.probes)[0])
            for pair in self.terms.equal_pairs(x, y)
            if pair.name and pair.column is x.columns[pair.name]
        )

    def _small_side(self, spreads: list[Spread], sides: Iterable[int]) -> int | None:
        """One that may go to every partition of the other. It holds those that it measures."""
        for side in sorted(sides, key=self.terms.rows.__getitem__):
            if self.terms.may_part(1 - side):
                spreads[side] = spreads[side].held()
                if spreads[side].size.bytes <= current.broadcast_bytes:
                    return side
        return None

    def _paired(self, spreads: list[Spread], function: Callable[[Part, Part], Part]) -> Spread:
        """`function(x, y)`, on partitions that each have all the matches of their rows."""
        terms, (xs, ys) = self.terms, spreads
        if terms.equal_pairs(self.x.schema, self.y.schema):
            count = max(len(xs.parts), len(ys.parts))
            xs, ys = (
                shuffle.by_values(xs, terms.of_x, count),
                shuffle.by_values(ys, terms.of_y, count),
            )
            layer, pairs = Layer("join"), zip(xs.parts, ys.parts, strict=True)
            return Spread([layer.task(function, *pair) for pair in pairs], False)
        xs, ys = xs.held(), ys.held()
        if max(xs.size.bytes, ys.size.bytes) > current.broadcast_bytes:
            raise refusal("a join of so many rows, with no equality to shuffle on,", "Add one")
        return Spread([Layer("join").task(function, xs.as_one(), ys.as_one())], False)

    # In the order of i

    def _read(
        self,
        names: Iterable[str],
        function: Callable[[Part, Part], Part],
        in_place: Callable[[Spread, Lazy], Spread] | None,
    ) -> Spread:
        """`function(x, y)` needs all the matches of its rows of y, and `in_place` does not."""
        spreads = self._spreads(names, self._bounds())
        small = self._small_side(spreads, (1, 0))
        if small == 1:
            xs, y = spreads[0], spreads[1].as_one()
            if in_place is not None and self.terms.is_pairwise:
                return in_place(xs, y)
            spreads[0] = xs.map("match", partial(join_tasks.candidates, self.terms), y)
            small = self._small_side(spreads, (0,))
        if small is None:
            return self._paired(spreads, function)
        ys = spreads[1]._replace(together=None)
        return ys.map("join", partial(join_tasks.turned, function), spreads[0].as_one())

    def pairs(self, items: list[tuple[str, Node]]) -> Step:
        """A row for each match, with some of the join's columns."""

        def build(demand: Demand) -> Spread:
            j = Items([item for item in items if item[0] in demand.names], True)
            whole = partial(join_tasks.pairs, self.terms, j)
            return self._read(self._names_read(j.roots), whole, partial(self._pairs_in_place, j))

        schema = join_tasks.pairs(
            self.terms, Items(list(items), True), self.terms.x, self.terms.y
        ).frame
        return derived(emptied(schema), self.x.rows + self.y.rows, build)

    def _pairs_in_place(self, j: Items, xs: Spread, y: Lazy) -> Spread:
        terms, some = self.terms, partial(join_tasks.some_pairs, self.terms, j)
        if terms.options.nomatch == "drop":
            return Spread(xs.map("join", some, y).parts, False)
        joins, checks = Layer("join"), Layer("match")
        found = [checks.task(partial(join_tasks.found, terms), x, y) for x in xs.parts]
        rest = Layer("unmatched").task(partial(join_tasks.unmatched_pairs, terms, j), y, *found)
        return Spread([*(joins.task(some, x, y) for x in xs.parts), rest], False)

    def each_i(self, query: Query) -> Step:
        """Requires: its expressions need no other group."""
        terms, roots = self.terms, local.roots_of(query)
        whole = partial(
            join_tasks.each_i, terms, query, (gaps_in(self.x, roots), gaps_in(self.y, roots))
        )
        nothing = run.scope_of(self.x.schema, terms.query(self.y.schema, query), wrap)
        reductions = _of_pairs(roots, nothing)
        in_place = (
            None if reductions is None else partial(self._reduced_in_place, query, reductions)
        )

        def build(demand: Demand) -> Spread:
            return self._read(self._names_read(roots), whole, in_place)

        schema = emptied(Frame(whole(terms.x, terms.y).frame.columns))
        return inference.typed(
            Step(schema, self.x.rows + self.y.rows, build), query.j.items, nothing
        )

    def _reduced_in_place(self, query: Query, reductions: Items, xs: Spread, y: Lazy) -> Spread:
        xs = reducing.in_order_for(reductions, xs)._replace(together=None)
        states = xs.map("reduce", partial(join_tasks.states, self.terms, reductions), y)
        values = reducing.finished(states, (I_ROW,), reductions, Frame({})).as_one()
        known = join_tasks.with_values_known(query, reductions)
        finish = partial(join_tasks.each_i_of_values, self.terms, query, known)
        return Spread([Layer("join").task(finish, y, values)], False)

    # In the order of the table

    def _for_each_row(
        self, names: Iterable[str], function: Callable[[Part, Part], Part], may_send: bool
    ) -> Spread:
        spreads = self._spreads(names)
        if may_send and self.terms.is_pairwise and self._small_side(spreads, (1,)):
            return spreads[0].map("join", function, spreads[1].as_one())
        return self._paired(spreads, function)

    def unmatched(self, name: str) -> Step:
        """The table, and in a further column whether no row of i matches."""
        flag = partial(join_tasks.flagged, self.terms, name)

        def build(demand: Demand) -> Spread:
            return self._for_each_row(demand.names, flag, self.terms.options.nomatch != "raise")

        return derived(flag(self.terms.x, self.terms.y).frame, self.x.rows, build)

    def updated(self, query: Query) -> Step:
        """Requires: its expressions are of each row, or by EACHI need no other group."""
        terms, roots = self.terms, local.roots_of(query)
        update = Update(query, gaps_in(self.x, roots))
        is_checked = terms.options.validate is not None or terms.options.nomatch == "raise"
        may_send = query.by is None and terms.options.nomatch != "raise"

        def build(demand: Demand) -> Spread:
            if (wanted := update if is_checked else update.of_only(demand.names)) is None:
                return self.x.built(demand)
            names = demand.names | self._names_read(local.roots_of(wanted.query))
            spread = self._for_each_row(names, partial(join_tasks.updated, terms, wanted), may_send)
            return spread.changing(wanted.is_changed)

        outline = update.outline(
            join_tasks.updated(terms, update, terms.x, terms.y), self.x.rows, build
        )
        nothing = run.scope_of(self.x.schema, terms.query(self.y.schema, query), wrap)
        return inference.typed(outline, query.j.items, nothing, is_patch=True)


def _stem(name: str) -> str:
    while name[:2] in ("i_", "x_"):
        name = name[2:]
    return name


def _of_pairs(roots: Sequence[Node], nothing: Scope) -> Items | None:
    """The reductions of each row of i's matches, if they merge and nothing else needs those."""
    columns = [node for node in walk(roots) if node.kind is Kind.COLUMN]
    of_i = {node for node in columns if not nothing.has_rows_of(node.label, node.op)}
    found = all_mergeable(roots, True, of_i)
    if found is None or any(node.args and of_i.issuperset(columns_in(node)) for node in found):
        return None
    return reducing.named(found)
