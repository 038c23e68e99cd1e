"""Reductions of any number of rows: each batch gives a state for each group, and those merge."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from ijby.batched.excerpts import Excerpt
from ijby.batched.needs import are_local, full_width, local_nodes, roots_of_by, roots_of_having
from ijby.batched.plan import Form, Plan
from ijby.compute import reductions
from ijby.compute.exact import concat
from ijby.compute.grouping import find_groups
from ijby.compute.groups import singles, whole
from ijby.compute.ordering import sort_rows
from ijby.compute.partials import STEPS, States, Steps
from ijby.data.arrays import Array, gather
from ijby.data.deferred import loaded, row_bytes, rows_per_batch
from ijby.data.frame import Frame, Names
from ijby.data.memory import check_fits
from ijby.data.rows import Rows
from ijby.data.vector import Vector
from ijby.errors import LimitError, in_clause
from ijby.expr.expand import plain_name
from ijby.expr.expression import Expr
from ijby.expr.nodes import Kind, Node, replaced, walk
from ijby.query import grouped, run
from ijby.query.clauses import by, having
from ijby.query.evaluate import columns_of
from ijby.query.rows import as_table
from ijby.query.scope import Scope, Wrap
from ijby.query.select import Items, select, to_compute
from ijby.query.selection import JoinSelection, Selection
from ijby.settings import current


class Batches(NamedTuple):
    """The rows that `i` picks. A join's come out of order: by the table's rows, and not by i's."""

    selections: Iterable[Selection]
    are_in_order: bool


class Reduced(NamedTuple):
    """The groups' columns, what they are sorted by, and each reduction's value for each."""

    keys: dict[str, Vector]
    sorted_by: Names
    values: dict[Node, Vector]


def batches_of(plan: Plan) -> Batches:
    """Requires: the plan splits."""
    if plan.form is Form.JOIN:
        return Batches(_guarded(plan, _joined_parts(plan)), False)
    parts = plan.parts("reducing")
    return Batches((run.selection_of(part, plan.query, plan.wrap) for part in parts), True)


def batches_of_i(plan: Plan) -> Batches:
    """For a join in which `i` is the long table."""
    other = Excerpt.all_of(as_table(plan.query.i)[0])
    queries = (
        plan.query.but(i=plan.wrap(part))
        for part in other.parts(rows_per_batch(full_width(other)), "reducing")
    )
    selections = (run.selection_of(plan.rows, query, plan.wrap) for query in queries)
    return Batches(_guarded(plan, selections), True)


def _joined_parts(plan: Plan) -> Iterator[Selection]:
    """The matches in each part, and at last the rows of `i` that had none."""
    unmatched = np.ones(as_table(plan.query.i)[0].nrow, np.bool_)
    query = plan.joining(nomatch="drop")
    for part in plan.parts("joining"):
        selection = run.selection_of(part, query, plan.wrap)
        assert isinstance(selection, JoinSelection)
        unmatched[selection.i_rows.positions] = False
        yield selection
    if plan.options.nomatch != "drop":
        yield run.selection_of(plan.rows.none(), plan.query, plan.wrap).subset(
            Rows.where(unmatched)
        )


def _guarded(plan: Plan, selections: Iterable[Selection]) -> Iterator[Selection]:
    """Applies the limit on a join's rows to all its batches together."""
    most, count = plan.rows.table_rows + as_table(plan.query.i)[0].nrow, 0
    for selection in selections:
        count += selection.rows.count
        if count > most and plan.is_equal_join and not plan.options.allow_cartesian:
            raise LimitError(
                f"the join would give more than the {most:,} rows of the two tables. Remove the "
                "repeats from i with .unique(), or say on(..., allow_cartesian=True)."
            )
        yield selection


def _is_count(node: Node) -> bool:
    return node.kind is Kind.SYMBOL and node.op == "N"


def _mergeable(roots: Sequence[Node], in_order: bool) -> list[Node] | None:
    """Their outermost reductions, if all can be merged."""

    def merges(node: Node) -> bool:
        steps = STEPS.get(node.op)
        if steps is None or (steps.needs_order and not in_order) or not are_local(node.args):
            return False
        return any(arg.free for arg in node.args)

    nodes = walk(roots, lambda node: () if node.kind is Kind.REDUCTION else node.args)
    found = [node for node in nodes if node.kind is Kind.REDUCTION]
    return [*found, *filter(_is_count, nodes)] if all(map(merges, found)) else None


def all_mergeable(
    roots: Sequence[Node], in_order: bool, per_group: Collection[Node] = ()
) -> list[Node] | None:
    """The same, if beyond those and the nodes `per_group` they need nothing of any row."""
    found = _mergeable(roots, in_order)
    rest = None if found is None else local_nodes(roots, {*found, *per_group})
    needs_rows = rest is None or any(node.kind in (Kind.COLUMN, Kind.SYMBOL) for node in rest)
    return None if needs_rows else found


def with_reductions_done(plan: Plan, roots: Sequence[Node]) -> list[Node] | None:
    """With a constant for each reduction of the plan's rows; None unless they are then local."""
    found = _mergeable(roots, plan.form is not Form.JOIN)
    if found is None or local_nodes(roots, set(found)) is None:
        return None
    if not found:
        return list(roots)
    plan = plan._replace(query=plan.query.but(j=[Expr(node) for node in found], by=None))
    values = reduced(batches_of(plan), None, found, plan.wrap).values
    known = {node: Node(Kind.CONSTANT, vector) for node, vector in values.items()}
    return replaced(roots, known)


def merged(plan: Plan, batches: Batches, nothing: Scope, j: Items) -> Any:
    """The query's result, or NotImplemented if it is more than reductions that can be merged.

    `nothing` is its scope on no rows, which has its names.
    """
    query = plan.query
    with in_clause("j"):
        items, several = to_compute(j.items, nothing)
    conditions = [nothing.expand(root) for root in roots_of_having(query)]
    roots = [node for _, node in items] + [c for c in conditions if isinstance(c, Node)]
    numbers = [n for n in walk(roots) if n.kind is Kind.SYMBOL and n.op in ("GRP", "NGRP")]
    found = all_mergeable(roots, batches.are_in_order, numbers)
    is_single = len(roots) == len(items) + len(conditions)
    if found is None or not is_single or not are_local(roots_of_by(query)):
        return NotImplemented

    keys, sorted_by, values = reduced(batches, query.by, found, plan.wrap)
    # Each group is now one row, whose first value is that of the reduction.
    columns = {str(at): vector for at, vector in enumerate(values.values())}
    known = {node: _first_of(name) for node, name in zip(values, columns, strict=True)}
    roots = replaced(roots, known)
    count = len(next(iter(keys.values()))) if keys else 1
    scope = Scope(Selection(Frame(columns), Rows.between(0, count)), plan.wrap, singles(count))
    scope.keys, scope.sorted_by = keys, sorted_by
    if query.by is not None and query.by.sorts:
        scope = grouped.in_key_order(scope)
    if conditions:
        with in_clause("having"):
            scope = grouped.kept_by(scope, having(Expr(roots[-1])))
    named = [(name or plain_name(old), new) for (name, old), new in zip(items, roots, strict=False)]
    with in_clause("j"):
        return select(Items(named, j.is_table or several), scope, query.by is not None, False)


def _first_of(name: str) -> Node:
    options = {"last": False, "skipna": False}
    return Node(Kind.REDUCTION, reductions.end, ".first", (Node(Kind.COLUMN, name, "f"),), options)


class _Part(NamedTuple):
    """For some groups: their columns, each reduction's states, and their first row of `i`."""

    keys: list[Vector]
    states: list[States]
    firsts: Array | None
    size: int


def reduced(batches: Batches, clause: by | None, nodes: Sequence[Node], wrap: Wrap) -> Reduced:
    """The groups are in order of first appearance."""
    parts: list[_Part] = []
    for selection in batches.selections:
        with in_clause("by"):
            scope = (
                Scope(selection, wrap)
                if clause is None
                else grouped.grouped(selection, clause, wrap)[0]
            )
        if selection.rows.count:
            parts.append(_begun(scope, nodes, batches.are_in_order))
        # Not before the new parts outweigh the first, so that merging takes linear time in all.
        waiting = sum(part.size for part in parts[1:])
        if waiting > current.batch_rows // 4 and waiting > parts[0].size:
            parts = [_merged(parts, nodes)]
    keys, states, _, _ = _merged(parts, nodes) if parts else _begun(scope, nodes, True)
    with in_clause("j"):
        values = {
            n: steps_of(n).finish(*own, **n.options) for n, own in zip(nodes, states, strict=True)
        }
    is_keyed = not selection.is_join
    return Reduced(dict(zip(scope.keys, keys, strict=True)), scope.sorted_by * is_keyed, values)


def steps_of(node: Node) -> Steps:
    return STEPS[reductions.size if _is_count(node) else node.op]


def states_of(scope: Scope, nodes: Sequence[Node]) -> list[States]:
    with in_clause("j"):
        return [
            [Vector.of_counts(scope.groups.sizes)]
            if _is_count(node)
            else steps_of(node).begin(scope.groups, *columns_of(node.args, scope), **node.options)
            for node in nodes
        ]


def _begun(scope: Scope, nodes: Sequence[Node], in_order: bool) -> _Part:
    groups, selection, states = scope.groups, scope.selection, states_of(scope, nodes)
    firsts = None
    if not in_order and isinstance(selection, JoinSelection):
        firsts = gather(selection.i_rows.positions, groups.firsts)
    return _Part(list(map(loaded, scope.keys.values())), states, firsts, groups.count)


def _merged(parts: Sequence[_Part], nodes: Sequence[Node]) -> _Part:
    first, count = parts[0], sum(part.size for part in parts)
    width = sum(row_bytes(vector) for vectors in (first.keys, *first.states) for vector in vectors)
    check_fits(count * (2 * width + 16), f"a result of up to {count:,} groups")
    rows, firsts = Rows.between(0, count), None
    if first.firsts is not None:
        firsts = np.concatenate([part.firsts for part in parts if part.firsts is not None])
        rows = Rows.at(sort_rows([Vector.of(firsts)]).order)

    def stacked(each: Iterable[list[Vector]]) -> list[Vector]:
        return rows.of_all([concat(vectors) for vectors in zip(*each, strict=True)])

    keys = stacked(part.keys for part in parts)
    groups = find_groups(keys) if keys else whole(count)
    with in_clause("j"):
        states = [
            steps_of(node).merge(
                groups, *stacked(part.states[at] for part in parts), **node.options
            )
            for at, node in enumerate(nodes)
        ]
    if firsts is not None:
        firsts = gather(gather(firsts, rows.positions), groups.firsts)
    return _Part(
        [key.take(groups.firsts, complete=True) for key in keys], states, firsts, groups.count
    )
