"""What depends only on the distinct values of a long column, which one scan collects."""

from collections.abc import Sequence

import numpy as np

from ijby.batched.excerpts import Excerpt, at_positions
from ijby.batched.merging import batches_of, reduced
from ijby.batched.needs import are_local, roots_of_j
from ijby.batched.plan import Form, Plan
from ijby.compute import picks, reductions
from ijby.compute.compare import of_one_family
from ijby.compute.matching import match
from ijby.data.frame import Frame, Names
from ijby.data.vector import Vector
from ijby.errors import in_clause
from ijby.expr.expression import Expr, I
from ijby.expr.nodes import Kind, Node, rewritten, walk
from ijby.query import run
from ijby.query.batches import makes_levels
from ijby.query.clauses import by, let
from ijby.query.parse import ALL, Query
from ijby.query.scope import Wrap
from ijby.query.select import Items, expanded, items_of


def distinct_rows(frame: Frame, names: Names, last: bool, wrap: Wrap) -> Excerpt:
    """The first, or last, of each set of rows that are equal in some columns."""
    plan = Plan(Excerpt.all_of(frame), Query(ALL, list(names)), Form.ALL, wrap)
    end = (I.last() if last else I.first())._node
    rows = reduced(batches_of(plan), by(*names), [end], wrap).values[end]
    return at_positions(frame, np.sort(rows.data))


def _values(plan: Plan, node: Node) -> Vector:
    """In order of first appearance."""
    return reduced(batches_of(plan), by(value=Expr(node)), [], plan.wrap).keys["value"]


def _can_scan(plan: Plan) -> bool:
    in_row_order = plan.splits and plan.form is not Form.JOIN
    return in_row_order and plan.query.having is None and plan.is_long


def _expanded_j(plan: Plan) -> Items:
    query = plan.query
    nothing = run.scope_of(plan.rows.none(), query, plan.wrap)
    with in_clause("j"):
        j = Items(query.j.items, True) if isinstance(query.j, let) else items_of(query.j)
        items, several = expanded(j.items, nothing)
    return Items(items, j.is_table or several)


def _are_of_each_row(nodes: Sequence[Node]) -> bool:
    return are_local(nodes) and all(node.free for node in nodes)


# Categories


def with_levels_known(plan: Plan) -> Plan:
    """Each new category in `j` gets the levels of all the rows, so that it can take batches."""
    if not any(map(makes_levels, walk(roots_of_j(plan.query)))) or not _can_scan(plan):
        return plan

    def known(_: Node, node: Node) -> Node:
        if node.kind is Kind.EACH_ROW and makes_levels(node) and _are_of_each_row(node.args):
            return with_known_levels(node, _values(plan, node.args[0]))
        return node

    j, given = _expanded_j(plan), plan.query.j
    j = j.with_roots(rewritten(j.roots, known))
    query = plan.query.but(j=let.writing(j.items) if isinstance(given, let) else j)
    return plan._replace(query=query)


def with_known_levels(node: Node, values: Vector) -> Node:
    """For one that makes a category, given all the distinct values of its argument."""
    with in_clause("j"):
        options = {"keys": values, "results": node.op(values, **node.options)}
    return Node(Kind.EACH_ROW, _looked_up, node.label, node.args, options)


def _looked_up(vector: Vector, keys: Vector, results: Vector) -> Vector:
    vector, keys = of_one_family(vector, keys, "cannot look {} up among {}")
    return results.take(match([keys], [vector]).one_each().starts)


# unique and uniqueN


def _subject(node: Node) -> Node | None:
    """What it takes or counts the distinct values of."""
    if node.op is reductions.count_distinct:
        return node.args[0]
    is_unique = node.kind is Kind.TAKE and node.args[1].op is picks.distinct
    return node.args[0] if is_unique and node.args[1].args == node.args[:1] else None


def with_distinct_known(plan: Plan) -> Plan:
    """If all of `j` is `unique` or `uniqueN`, a plan that has those values and needs no row."""
    query = plan.query
    if query.by is not None or not any(map(_subject, roots_of_j(query))) or not _can_scan(plan):
        return plan
    j = _expanded_j(plan)
    subjects = [subject for _, node in j.items if (subject := _subject(node))]
    if len(subjects) < len(j.items) or not _are_of_each_row(subjects):
        return plan
    run.check_use_of_n(plan.rows, query, subjects)
    items = []
    for (name, node), subject in zip(j.items, subjects, strict=True):
        values = Node(Kind.VALUES, _values(plan, subject))
        items.append((name, values if node.kind is Kind.TAKE else node.with_args([values])))
    return plan._replace(query=query.but(j=j._replace(items=items))).of_all(plan.rows.none())
