"""Finds the rows where a condition is true: by binary search of a key or index, or by a scan."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from ijby.compute import compare, lookup, picks
from ijby.compute.groups import whole
from ijby.compute.matching import Ranges, in_type_of, search_pays
from ijby.data.arrays import Positions, either, expand, gather, is_set, offsets_of, which
from ijby.data.dtypes import BOOL
from ijby.data.dtypes import Kind as TypeKind
from ijby.data.frame import Frame, Names
from ijby.data.rows import Rows
from ijby.data.vector import Vector
from ijby.expr.nodes import Kind, Node, is_row_by_row, terms_of
from ijby.query.evaluate import evaluate_all
from ijby.query.scope import Scope


class Bound(NamedTuple):
    """A term that compares a column with a constant, or looks for it among several."""

    term: Node
    op: str
    values: Vector


class Searched(NamedTuple):
    rows: Rows
    rest: list[Node]  # the terms still to be tested on those rows
    method: str


class Planned(NamedTuple):
    ordering: int  # which of them to search
    bounds: list[tuple[str, Bound]]  # on its first columns
    rest: list[Node]


def planned(
    frame: Frame, condition: Node, orderings: Sequence[Names], pays: Callable[[int], bool]
) -> Planned | None:
    """It looks at no row. `pays` tells whether to search for that many values beats a scan."""
    terms = terms_of(condition)
    bounds: dict[str, list[Bound]] = {}
    for term in terms if orderings else ():
        if (found := as_bound(term, frame)) is not None:
            bounds.setdefault(found[0], []).append(found[1])
    plans = [_usable(names, bounds, pays) for names in orderings]
    plan = max(plans, key=len, default=[])
    rest = [term for term in terms if all(term is not bound.term for _, bound in plan)]
    return (
        Planned(plans.index(plan), plan, rest) if plan and all(map(is_row_by_row, rest)) else None
    )


def search(frame: Frame, condition: Node) -> Searched | None:
    """None if no key or index helps."""
    orderings = frame.orderings()
    found = planned(frame, condition, [by for by, _ in orderings], partial(search_pays, frame.nrow))
    if found is None:
        return None
    (_, plan, rest), order = found, orderings[found.ordering][1]
    ranges = Ranges.everything(frame.nrow, 1, order)
    for name, bound in plan:
        narrow = _narrow_to_values if bound.op == "==" else _narrow_to_side
        ranges = narrow(ranges, frame.columns[name], bound)
    sizes = np.maximum(ranges.stops - ranges.starts, 0)
    if order is not None and not search_pays(frame.nrow, int(sizes.sum())):
        return None  # sorting so many rows back into place takes longer than a scan
    return Searched(_rows(ranges, sizes), rest, "the key" if order is None else "an index")


def scan(condition: Node, scope: Scope, keeps_columns: bool) -> Rows | None:
    """The rows that pass all its terms, found in one pass. None if it is no such condition.

    `keeps_columns` tells that the columns which it tests will be in the result.
    """
    terms = terms_of(condition)
    if condition.several or not all(term.free and is_row_by_row(term) for term in terms):
        return None
    if len(terms) == 1 and condition.op is not compare.compare:
        return None
    operands = [term.args if term.op is compare.compare else (term,) for term in terms]
    nodes = [node for nodes in operands for node in nodes]
    vectors = [value.vector for value in evaluate_all(nodes, scope)]
    tests, unused = [], iter(vectors)
    for term in terms:
        vector = next(unused)
        if term.op is compare.compare:
            tests.append(compare.as_test(vector, next(unused), term.label))
        elif vector.dtype is BOOL:
            tests.append(is_set(*vector.numbers))
        else:
            return None
    columns = [each for node, each in zip(nodes, vectors, strict=True) if node.kind is Kind.COLUMN]
    return Rows.passing(tests, columns if keeps_columns else ())


def as_bound(term: Node, frame: Frame) -> tuple[str, Bound] | None:
    """With its values in the column's type, and only those that a row could equal."""
    is_among = term.op is lookup.isin
    if not is_among and (term.op is not compare.compare or term.label == "!="):
        return None
    left, right = term.args
    op = "==" if is_among else term.label
    if left.kind is Kind.CONSTANT and not is_among:
        left, right, op = right, left, compare.MIRRORED[op]
    if left.kind is not Kind.COLUMN or left.label == "fi" or left.op not in frame.columns:
        return None
    if right.kind is not Kind.CONSTANT and not (is_among and right.kind is Kind.VALUES):
        return None
    column = frame.columns[left.op]
    if not column.dtype.is_ordered or (op != "==" and column.dtype.kind is TypeKind.CATEGORY):
        return None
    ours, values = compare.of_one_family(column, right.op, "cannot compare {} with {}")
    values, hopeless = in_type_of(column, values) if ours is column else (values, None)
    hopeless = hopeless if is_among else either(hopeless, values.missing())
    if ours is not column or (hopeless is not None and op != "=="):
        return None
    if hopeless is not None:
        values = values.take(which(~hopeless))
    return left.op, Bound(term, op, values)


def _usable(
    names: Names, bounds: dict[str, list[Bound]], pays: Callable[[int], bool]
) -> list[tuple[str, Bound]]:
    """Equalities on the first columns of an ordering, and then inequalities on the next."""
    plan: list[tuple[str, Bound]] = []
    probes = 1
    for name in names:
        equality = next((bound for bound in bounds.get(name, ()) if bound.op == "=="), None)
        if equality is None:
            return plan + [(name, bound) for bound in bounds.get(name, ())]
        probes *= len(equality.values)
        if not pays(probes):
            break
        plan.append((name, equality))
    return plan


def _narrow_to_values(ranges: Ranges, column: Vector, bound: Bound) -> Ranges:
    values = bound.values
    if len(values) > 1:
        numbers = Vector.of(values.data) if values.dtype.kind is TypeKind.CATEGORY else values
        values = values.take(picks.distinct(whole(len(values)), numbers).rows)
    starts, stops = ranges.starts.repeat(len(values)), ranges.stops.repeat(len(values))
    each = np.tile(np.arange(len(values), dtype=np.int32), len(ranges.starts))
    ranges = Ranges(starts, stops, ranges.order)
    ranges.narrow(column, values.take(each, complete=True))
    return ranges


def _narrow_to_side(ranges: Ranges, column: Vector, bound: Bound) -> Ranges:
    return ranges.where(column, bound.op, bound.values.repeated(len(ranges.starts)))


def _rows(ranges: Ranges, sizes: Positions) -> Rows:
    if ranges.order is None and len(sizes) == 1:
        return Rows.between(int(ranges.starts[0]), int(ranges.starts[0] + sizes[0]))
    in_place = np.argsort(ranges.starts)
    places = expand(ranges.starts[in_place], offsets_of(sizes[in_place]))
    return Rows.at(places if ranges.order is None else np.sort(gather(ranges.order, places)), True)
