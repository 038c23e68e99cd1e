"""Turns a query on a partitioned table into steps."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from ijby.batched.merging import all_mergeable
from ijby.batched.needs import are_local
from ijby.cluster import inference, local, reducing, steps
from ijby.cluster.joins import Joining
from ijby.cluster.local import Update, wrap
from ijby.cluster.lowering import Lowering, parameters_of, picked, with_column
from ijby.cluster.steps import Form, Step, refusal
from ijby.data.frame import Frame
from ijby.errors import InvalidError, in_clause
from ijby.expr.build import checked_slice, order, to_node
from ijby.expr.expand import plain_name
from ijby.expr.expression import SD, Expr, I, N, fi
from ijby.expr.nodes import Kind, Node, calls_function, column, replaced, walk
from ijby.query import run
from ijby.query.batches import makes_levels, spans_groups
from ijby.query.clauses import DEFAULT_ON, EACHI, Anti, Item, by, having, let, on
from ijby.query.evaluate import evaluate_alone
from ijby.query.grouped import named_groups
from ijby.query.parse import ALL, Query
from ijby.query.scope import Scope
from ijby.query.select import Items, expanded, items_of, to_compute


class Other(NamedTuple):
    """The table in `i`, and how many of its columns were given without names."""

    table: Step
    unnamed: int = 0


class _Asked(NamedTuple):
    """A query with its names settled. `picks` is a condition, or an order's rule."""

    picks: Node | None
    j: Items
    keys: Items | None  # with none under EACHI
    condition: Node | None
    writes: bool
    sorts: bool

    @property
    def roots(self) -> list[Node]:
        lone = [node for node in (self.picks, self.condition) if node is not None]
        return [*lone, *self.j.roots, *(self.keys.roots if self.keys else ())]

    def replacing(self, known: dict[Node, Node]) -> "_Asked":
        new = dict(zip(self.roots, replaced(self.roots, known), strict=True))
        return self._replace(
            picks=self.picks and new[self.picks],
            j=self.j.with_roots(new[root] for root in self.j.roots),
            keys=self.keys and self.keys.with_roots(new[root] for root in self.keys.roots),
            condition=self.condition and new[self.condition],
        )

    @property
    def per_group(self) -> list[Node]:
        """What is computed for each group."""
        return [*self.j.roots, *([self.condition] if self.condition else [])]

    def with_per_group(self, roots: list[Node]) -> "_Asked":
        count = len(self.j.items)
        return self._replace(
            j=self.j.with_roots(roots[:count]), condition=self.condition and roots[-1]
        )

    @property
    def i(self) -> Any:
        if self.picks is None or self.picks.kind is not Kind.RULE:
            return ALL if self.picks is None else Expr(self.picks)
        clause = object.__new__(order)
        clause.rule = self.picks
        return clause

    @property
    def query(self) -> Query:
        query = Query(self.i, self.j, verbose=False)
        if self.keys is not None:
            named = {name: Expr(node) for name, node in self.keys.items}
            query.by = by(named) if named else by(EACHI)
        query.having = having(Expr(self.condition)) if self.condition else None
        return query


def planned(table: Step, query: Query, other: Other | None) -> Step:
    """For an update, the table as it then is."""
    if table.form is not Form.TABLE:
        raise InvalidError("this is a column or a value, and not a table. Call .collect() on it.")
    if other is None and query.on is not None:
        raise InvalidError("on(...) is for a join, so i must be a table, J(...) or values.")
    schema, is_anti = table.schema, isinstance(query.i, Anti)
    join = other and Joining(table, other.table, query.on or DEFAULT_ON, other.unnamed)
    nothing = _scope_of_nothing(schema, query, None if is_anti else join)
    if join is None and isinstance(query.i, slice):
        table, query = _sliced(table, query)
    asked = _settled(query.but(i=ALL) if join else query, schema, nothing)

    if positions := _symbols(walk(asked.roots), "I"):
        table = steps.numbered(table, name := table.spare_name())
        asked = asked.replacing(dict.fromkeys(positions, column(name)))
        join = other and Joining(table, other.table, query.on or DEFAULT_ON, other.unnamed)
    if join and is_anti:
        table = join.unmatched(name := table.spare_name())
        result = _of_one_table(table, asked._replace(picks=column(name)), schema)
    else:
        result = _of_join(join, asked, schema) if join else _of_one_table(table, asked, schema)

    result = steps.with_only(result, [n for n in result.schema.columns if _is_visible(n, schema)])
    if asked.writes and asked.sorts:  # which raises for what it does not take
        run.write(
            wrap(schema),
            query.but(i=ALL if query.takes_all_rows else slice(0), on=None, trace=None),
        )
    return steps.keyed(result, tuple(nothing.keys)) if asked.sorts else result


def _symbols(nodes: Iterable[Node], *names: str) -> list[Node]:
    return [node for node in nodes if node.kind is Kind.SYMBOL and node.op in names]


def _is_visible(name: str, before: Frame) -> bool:
    return not name.startswith("\0") or name in before.columns


def _scope_of_nothing(schema: Frame, query: Query, join: Joining | None) -> Scope:
    keys = [node for _, node in query.by.items] if query.by else []
    if calls_function(keys) or (query.by and not keys and not query.by.each_i):
        raise refusal("by with a function, or with no columns,", "Group by columns")
    plain = query.but(i=ALL, on=None, trace=None)
    plain = plain if join is None else join.terms.query(join.y.schema, plain)
    return run.scope_of(schema, plain.but(having=None) if query.by else plain, wrap)


def _sliced(table: Step, query: Query) -> tuple[Step, Query]:
    start, stop, step = checked_slice(query.i)
    if query.takes_all_rows:
        return table, query
    if step < 0:
        raise refusal("a slice that goes backward", "Write order(-I)")
    if stop is not None and min(start or 0, stop) >= 0 and not isinstance(query.j, let):
        table = steps.limited(table, stop)
        if not start and step == 1:
            return table, query.but(i=ALL)
    count = 2**62
    if min(start or 0, stop or 0) < 0:
        count = Lowering(table).of_rows([N._node])[0].op.data.item()
    span = range(*slice(start, stop, step).indices(count))
    return table, query.but(
        i=(span.start <= I) & (span.stop > I) & ((I - span.start) % min(step, count + 1) == 0)
    )


def _settled(query: Query, schema: Frame, nothing: Scope) -> _Asked:
    """With an item for each column, under the name that it keeps however it is rewritten."""
    picks = None
    if not query.takes_all_rows:
        with in_clause("i"):
            picks = _one(
                query.i.rule if isinstance(query.i, order) else to_node(query.i),
                local.scope_of(schema),
            )
            run.check_use_of_n(schema, query, [picks])
        if not picks.free:
            raise refusal("a choice of rows by position", "Write a slice or a condition")
    with in_clause("j"):
        j = _settled_j(query, nothing)
        run.check_use_of_n(schema, query, (node for node in j.roots if node.args))
    keys = None
    if query.by is not None:
        keys = Items(list(zip(*named_groups(query.by, nothing), strict=True)), True)
    with in_clause("having"):
        condition = _one(query.having.condition, nothing) if query.having else None
    return _Asked(
        picks, j, keys, condition, isinstance(query.j, let), bool(query.by and query.by.sorts)
    )


def _one(root: Node, scope: Scope) -> Node:
    node = scope.expand(root)
    if isinstance(node, dict) and len(node) != 1:
        raise InvalidError(f"{root!r} is {len(node)} columns, where one is needed.")
    return next(iter(node.values())) if isinstance(node, dict) else node


def _settled_j(query: Query, nothing: Scope) -> Items:
    if isinstance(query.j, let):
        return Items(expanded(query.j.items, nothing)[0], True)
    if query.j is None and query.by is None:
        return Items([(name, column(name)) for name in nothing.selection.sources("f")], True)
    j = items_of(SD if query.j is None else query.j)
    items, several = to_compute(j.items, nothing)
    named = [(plain_name(node) if name is None else name, node) for name, node in items]
    return Items(named, j.is_table or several or len(items) != 1)


def _with_names(items: list[Item]) -> list[tuple[str, Node]]:
    return [(f"V{at + 1}" if name is None else name, node) for at, (name, node) in enumerate(items)]


# Joins


def _of_join(join: Joining, asked: _Asked, schema: Frame) -> Step:
    if asked.keys is not None and not asked.keys.items:
        if _symbols(walk(asked.roots), "GRP", "NGRP") or spans_groups(asked.roots):
            raise refusal("a j that spans the groups of EACHI", "Make it a query of its own")
        _check_tables_given(asked, join.x, schema)
        Lowering(join.x).of_groups(asked.roots)  # which has nothing left to change, but checks
        return join.updated(asked.query) if asked.writes else join.each_i(asked.query)
    if asked.writes:
        if asked.keys is not None or not are_local(asked.roots):
            raise refusal("an update join that needs several rows of i", "Reduce i first")
        return join.updated(asked.query)

    # The pairs become a table, in which each of the join's columns has one name.
    sources = join.nothing.sources("f")
    items = {name: column(name) for name in sources}
    known = {}
    for node in walk(asked.roots):
        for name in parameters_of(node) - sources.keys():
            if name == "SD" or name[:2] in ("x_", "i_"):
                raise refusal(f"the parameter {name} in a join", "Group the join's result")
        if node.kind is Kind.COLUMN and node.label != "f":
            is_same = sources.get(node.op) == join.nothing.source(node.label, node.op)
            known[node] = column(name := node.op if is_same else f"\0{node!r}")
            items.setdefault(name, node)
    pairs = join.pairs(list(items.items()))
    return _of_one_table(pairs, asked.replacing(known), pairs.schema)


def _check_tables_given(asked: _Asked, table: Step, schema: Frame) -> None:
    """A function must not see the hidden columns."""
    has_hidden = len(table.schema.columns) > len(schema.columns)
    if has_hidden and any("SD" in parameters_of(node) for node in walk(asked.roots)):
        raise refusal("the parameter SD, in a query that needs such steps,", "Split the query")


# One table


def _of_one_table(table: Step, asked: _Asked, schema: Frame) -> Step:
    gaps = frozenset() if asked.keys is None else inference.gaps_in(table, asked.roots)
    table, asked = _with_rows_picked(table, asked, schema)
    if asked.keys is not None:
        return _of_groups(table, asked, gaps, schema)
    lowering, j = Lowering(table, asked.i), asked.j
    if asked.writes or any(root.free for root in j.roots):
        with in_clause("j"):
            j = j.with_roots(lowering.of_rows(j.roots))
    if asked.writes:
        return local.updated(lowering.table, Update(asked._replace(j=j).query))
    if not any(root.free for root in j.roots):
        return _of_constants(j)
    result = local.selected(lowering.table, _with_names(j.items))
    return result._replace(form=Form.TABLE if j.is_table else Form.COLUMN)


def _with_rows_picked(table: Step, asked: _Asked, schema: Frame) -> tuple[Step, _Asked]:
    """An update keeps the other rows, so its `i` stays, and is only made to be of each row."""
    if (picks := asked.picks) is None:
        return table, asked
    lowering = Lowering(table)
    with in_clause("i"):
        if picks.kind is Kind.RULE:
            asked = asked._replace(picks=picks.with_args(lowering.of_rows(picks.args)))
        else:
            asked = asked._replace(picks=lowering.of_rows([picks])[0])
    rows = picked(lowering.table, asked.i)
    if asked.writes:
        return lowering.table, asked
    asked = asked._replace(picks=None)
    return steps.with_only(rows, {*schema.columns, *local.names_read(asked.roots, schema)}), asked


def _of_constants(j: Items) -> Step:
    frame = run.read(Frame({}), Query(ALL, j._replace(is_table=True), verbose=False), wrap)
    form = Form.TABLE
    if not j.is_table:
        form = Form.VALUE if evaluate_alone(j.roots[0]).is_single else Form.COLUMN
    return steps.of_frame(frame)._replace(form=form)


def _of_groups(table: Step, asked: _Asked, gaps: frozenset[str], schema: Frame) -> Step:
    assert asked.keys is not None
    lowering = Lowering(table, asked.i)
    with in_clause("by"):
        keys = asked.keys.with_roots(lowering.of_keys(asked.keys.roots))
    table, asked = _with_groups_numbered(lowering.table, asked._replace(keys=keys))
    if asked.condition is not None and any(map(makes_levels, walk(asked.j.roots))):
        raise refusal("a new category, with having,", "Make it in a query of its own")
    lowering = Lowering(table, asked.i)
    with in_clause("j"):
        asked = asked.with_per_group(lowering.of_groups(asked.per_group))
    table, query = lowering.table, asked.query
    _check_tables_given(asked, table, schema)
    if asked.writes:
        return local.updated(table, Update(query, gaps), keys.roots)
    if (found := all_mergeable(asked.per_group, True)) is None:
        return local.by_group(table, query, gaps)

    reductions = reducing.named(found)
    known = {node: column(name) for name, node in _with_names(reductions.items)}
    asked = asked.with_per_group(replaced(asked.per_group, known))
    table = reducing.reduced(table, query.by, reductions)
    if asked.condition is not None:
        table = local.filtered(*_as_condition(table, asked.condition))
    heads = [(name, column(name)) for name, _ in _with_names(keys.items)]
    return local.selected(table, [*heads, *_with_names(asked.j.items)])


def _as_condition(table: Step, node: Node) -> tuple[Step, Node]:
    """Even a constant must have a value for each row."""
    if node.free:
        return table, node
    table, name = with_column(table, node)
    return table, column(name)


def _with_groups_numbered(table: Step, asked: _Asked) -> tuple[Step, _Asked]:
    """GRP and NGRP come from a table of the groups, which is joined on."""
    nodes = walk(asked.per_group, lambda node: () if node.kind is Kind.OVER else node.args)
    if not (symbols := _symbols(nodes, "GRP", "NGRP")):
        return table, asked
    if asked.condition is not None:
        raise refusal("GRP or NGRP, with having,", "Keep the groups in a query of its own")
    assert asked.keys is not None
    names = []
    for key in asked.keys.roots:
        table, name = with_column(table, key, asked.i)
        names.append(name)
    names = list(dict.fromkeys(names))
    groups = reducing.reduced(picked(table, asked.i), by(*names), reducing.named([]))
    groups = steps.persisted(steps.keyed(groups, tuple(names)) if asked.sorts else groups)
    known = dict.fromkeys(symbols, to_node(groups.rows))
    if numbers := _symbols(symbols, "GRP"):
        join = Joining(table, steps.numbered(groups, name := table.spare_name()), on(*names), 0)
        table = join.updated(Query(ALL, Items([(name, (fi[name] + 1)._node)], True), verbose=False))
        known |= dict.fromkeys(numbers, Expr(column(name)).first()._node)
    return table, asked.with_per_group(replaced(asked.per_group, known))
