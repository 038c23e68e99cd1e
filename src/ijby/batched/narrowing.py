"""Finds the rows that `i` could pick: by position, by search, and failing those by a scan."""

from typing import Any

import numpy as np

from ijby.batched.excerpts import Excerpt, at_positions
from ijby.batched.merging import with_reductions_done
from ijby.batched.needs import are_local, roots_of_i, width_of, working_bytes
from ijby.batched.plan import Form, Plan
from ijby.batched.search import Stretches, orderings, search_pays
from ijby.compute.convert import as_frame, is_table
from ijby.compute.logic import is_true
from ijby.compute.rolling import Roll
from ijby.data.arrays import Array, Mask, check_rows
from ijby.data.deferred import rows_per_batch
from ijby.data.dtypes import BOOL, INT64
from ijby.data.frame import Frame
from ijby.data.memory import check_fits
from ijby.data.vector import Vector
from ijby.errors import in_clause
from ijby.expr.build import order, to_node
from ijby.expr.expression import Expr
from ijby.expr.nodes import Kind, Node
from ijby.query import filters, run
from ijby.query.clauses import Anti, J, on
from ijby.query.conditions import pairs_of
from ijby.query.evaluate import evaluate
from ijby.query.join import Join
from ijby.query.parse import Query
from ijby.query.rows import as_table, checked_positions, is_lookup, one_row, span_of
from ijby.query.scope import Scope, Wrap
from ijby.query.selection import Selection
from ijby.query.values import Value


def narrowed(frame: Frame, query: Query, wrap: Wrap) -> Plan:
    """It reads the whole of a column only if `i` needs a value that is computed from that."""
    plan, i = Plan(Excerpt.all_of(frame), query, Form.OTHER, wrap), query.i
    with in_clause("i"):
        if isinstance(i, Anti):
            plan = _of_join(plan, i.other)
            is_filter = plan.splits and plan.form is Form.JOIN
            query = plan.query.but(i=Anti(plan.query.i))
            return Plan(plan.rows, query, Form.FILTER if is_filter else Form.OTHER, wrap)
        if isinstance(i, J) or is_table(i):
            return _near_matches(_of_join(plan, i))
        node = None if i is None or isinstance(i, order | slice) else to_node(i)
        if node is not None and is_lookup(node, query):
            return _near_matches(_of_join(plan, J(node.op)))
        if query.on is not None:
            return plan._replace(rows=plan.rows.none())  # on which the query raises
        if isinstance(i, slice):
            return _sliced(plan, span_of(i, frame.nrow))
        if type(i) is int:
            row = one_row(i, frame.nrow).start
            return Plan(Excerpt(frame, row, 1), query.but(i=0), Form.OTHER, wrap)
        return plan if node is None else _picked_by(plan, node)


def _sliced(plan: Plan, span: range) -> Plan:
    if span.step == 1 or len(span) <= 1:
        return plan.of_all(Excerpt(plan.rows.whole, span[0] if span else 0, len(span)))
    check_fits(8 * len(span), "the slice")
    rising = span if span.step > 0 else span[::-1]
    plan = plan.of_all(
        at_positions(plan.rows.whole, np.arange(rising.start, rising.stop, rising.step))
    )
    if span.step > 0:
        return plan
    return plan._replace(query=plan.query.but(i=slice(None, None, -1)), form=Form.OTHER)


def _picked_by(plan: Plan, node: Node) -> Plan:
    frame, nothing = plan.rows.whole, plan.rows.empty_scope(plan.wrap)
    run.check_use_of_n(frame, plan.query, [node])
    if isinstance(expanded := nothing.expand(node), Node):
        everything = plan.of_all(plan.rows)
        node = (with_reductions_done(everything, [expanded]) or [expanded])[0]
    if not node.free:
        return _at(plan, evaluate(node, nothing), node)
    if are_local([node]) and evaluate(node, nothing).vector.dtype is BOOL:
        return _searched(Plan(plan.rows, plan.query.but(i=Expr(node)), Form.FILTER, plan.wrap))
    check_room(frame.nrow, width_of(frame, [node]))
    return _at(plan, evaluate(node, Scope(Selection.everything(frame), plan.wrap)), node)


def check_room(rows: int, width: float) -> None:
    what = f"a query that must hold {rows:,} rows at once"
    check_rows(rows, what)
    check_fits(working_bytes(rows, width), what, is_estimate=True)


def _at(plan: Plan, value: Value, node: Node) -> Plan:
    """For an `i` that came to flags or positions."""
    frame, vector = plan.rows.whole, value.vector
    if vector.dtype is BOOL and len(vector) == frame.nrow and not value.is_single:
        return plan.of_all(at_positions(frame, np.flatnonzero(is_true(vector))))
    positions = checked_positions(value, node, frame.nrow, np.int64)
    if (
        not value.is_single
        and (positions[:-1] < positions[1:]).all()
        and (positions[:1] >= 0).all()
    ):
        return plan.of_all(at_positions(frame, positions))
    distinct = np.unique(positions[positions >= 0])
    places = Vector(INT64, distinct.searchsorted(positions), positions < 0)
    i = Expr(Node(Kind.CONSTANT if value.is_single else Kind.VALUES, places))
    return Plan(at_positions(frame, distinct), plan.query.but(i=i), Form.OTHER, plan.wrap)


def _searched(plan: Plan) -> Plan:
    """For a condition that bounds the first columns of the key or an index."""
    frame, known = plan.rows.whole, orderings(plan.rows.whole)
    found = filters.planned(
        plan.rows.none(),
        plan.query.i._node,
        [names for names, _ in known],
        lambda probes: search_pays(frame.nrow, probes),
    )
    if found is None:
        return plan
    stretches = Stretches.everything(frame, known[found.ordering][1], 1)
    for name, (_, op, values) in found.bounds:
        each = np.tile(np.arange(len(values), dtype=np.int32), len(stretches.starts))
        stretches, probes = stretches.repeated(len(values)), values.take(each, complete=True)
        is_equal = op == "=="
        stretches = (
            stretches.equal_to(name, probes) if is_equal else stretches.where(name, op, probes)
        )
    if (rows := stretches.rows()) is None:
        return plan
    return plan._replace(rows=rows) if found.rest else plan.of_all(rows)


def _of_join(plan: Plan, i: Any) -> Plan:
    """With another library's table converted once, and not for each batch."""
    query = plan.query.but(i=i if isinstance(i, J) else plan.wrap(as_frame(i)))
    validate = plan.options.validate
    checks_only_i = validate in (None, "m:m") or (validate == "m:1" and plan.is_equal_join)
    is_local = checks_only_i and are_local(condition.left for condition in plan.options.conditions)
    return Plan(plan.rows, query, Form.JOIN if is_local else Form.OTHER, plan.wrap)


def _near_matches(plan: Plan) -> Plan:
    """The rows that equal a row of `i` in the first columns of the key or an index."""
    frame, nothing, roll = plan.rows.whole, plan.rows.none(), plan.options.roll
    other, unnamed = as_table(plan.query.i)
    if plan.form is not Form.JOIN or not search_pays(frame.nrow, other.nrow):
        return plan
    pairs = pairs_of(nothing, other, plan.options, plan.wrap, unnamed)
    equal = pairs[:-1] if roll else [pair for pair in pairs if pair.op == "=="]
    probes = {p.name: p.probes for p in equal if p.name and p.column is nothing.columns[p.name]}

    def usable(names: tuple[str, ...]) -> int:
        return next((at for at, name in enumerate(names) if name not in probes), len(names))

    def rolls_in(names: tuple[str, ...], index: Vector | None) -> bool:
        """Further columns of an index would put equal rows out of their order."""
        last, at = pairs[-1], usable(names)
        if not roll or at < len(equal) or last.column is not nothing.columns.get(last.name or ""):
            return False
        return names[at : at + 1] == (last.name,) and (index is None or len(names) == at + 1)

    known = orderings(frame) or [((), None)]
    names, index = max(known, key=lambda each: usable(each[0]) + rolls_in(*each))
    stretches = Stretches.everything(frame, index, other.nrow)
    for name in names[: usable(names)]:
        stretches = stretches.equal_to(name, probes[name])
    if rolls_in(names, index):
        exact = stretches.equal_to(names[usable(names)], pairs[-1].probes)
        starts = np.maximum(exact.starts - 1, stretches.starts)
        stretches = exact._replace(
            starts=starts, stops=np.minimum(exact.stops + 1, stretches.stops)
        )
    return plan._replace(rows=stretches.rows() or plan.rows)


def scanned(plan: Plan, most: int | None = None) -> Plan:
    """With only the rows that `i` picks or might match. As it was, if they are over `most`."""
    if plan.form not in (Form.FILTER, Form.JOIN):
        return plan
    found, count = [], 0
    step = rows_per_batch(width_of(plan.rows, roots_of_i(plan.query)) + 8)
    for part in plan.rows.parts(step, "scanning"):
        found.append(part.positions_at(_candidates(plan, part)))
        count += len(found[-1])
        if most is not None and count > most:
            return plan
        check_fits(8 * count, f"a query that picks over {count:,} rows")
    rows = at_positions(plan.rows.whole, np.concatenate(found))
    return plan.of_all(rows) if plan.form is Form.FILTER else plan._replace(rows=rows)


def _candidates(plan: Plan, part: Excerpt) -> Array:
    if plan.form is Form.FILTER:
        return run.selection_of(part, plan.query, plan.wrap).rows.positions
    other, unnamed = as_table(plan.query.i)
    return np.flatnonzero(candidate_rows(part, other, plan.options, plan.wrap, unnamed))


def candidate_rows(part: Frame, other: Frame, options: on, wrap: Wrap, unnamed: int) -> Mask:
    """Of some of a table's rows, those that a row of `other` may match."""
    # Whichever way a probe rolls, it takes one of its two neighbours in some part.
    rolls = [Roll(way, (True, True)) for way in (1, -1)] if options.roll else [None]
    matched = np.zeros(part.nrow, np.bool_)
    for roll in rolls:
        join = Join.of(part, other, options.but(roll=roll, nomatch="drop"), wrap, unnamed)
        others = np.ones(part.nrow, np.bool_)
        others[join.unmatched_rows().positions] = False
        matched |= others
    return matched
