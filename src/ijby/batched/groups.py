"""Batches of whole groups, in the order of the result, for a `j` that may be anything."""

from collections.abc import Callable, Iterator
from functools import cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ijby.batched.excerpts import Excerpt, at_positions
from ijby.batched.merging import batches_of, reduced
from ijby.batched.narrowing import narrowed, scanned
from ijby.batched.needs import are_local, names_in, roots_of_having, roots_of_j, rows_at_once
from ijby.batched.plan import Form, Plan
from ijby.batched.search import Stretches
from ijby.compute.compare import of_one_family
from ijby.compute.matching import match
from ijby.compute.ordering import sort_rows
from ijby.data.arrays import Array
from ijby.data.deferred import rows_per_batch
from ijby.data.frame import Frame
from ijby.data.memory import check_fits
from ijby.data.rows import Rows
from ijby.data.vector import Vector
from ijby.errors import in_clause
from ijby.expr.expression import N
from ijby.expr.nodes import Kind, Node
from ijby.progress import Progress
from ijby.query import run
from ijby.query.batches import Numbering, spans_groups
from ijby.query.clauses import J
from ijby.query.evaluate import columns_of
from ijby.query.grouped import named_groups
from ijby.query.join import Join
from ijby.query.rows import as_table
from ijby.query.scope import Scope

_NUMBERS = {"GRP", "NGRP"}


class GroupBatches(NamedTuple):
    plans: Iterator[Plan]
    method: str
    are_ranges: bool  # whether they are ranges of the plan's rows, one after another


def group_batches(plan: Plan) -> GroupBatches | None:
    """None if the groups cannot be taken apart, or need not be."""
    query, frame = plan.query, plan.rows.whole
    roots = [*roots_of_j(query), *roots_of_having(query)]
    if query.by is None or not plan.splits or spans_groups(roots):
        return None
    most = rows_at_once(plan.width)
    if query.by.each_i:
        is_apart = not (query.by.sorts or names_in(roots, frame) & _NUMBERS)
        if plan.form is not Form.JOIN or not is_apart or plan.rows.nrow <= most:
            return None
        return GroupBatches(_of_i(plan, most), "batches of the rows of i", False)
    if plan.form is Form.JOIN:
        return None
    with in_clause(type(query.by).__name__):
        nodes = named_groups(query.by, plan.rows.empty_scope(plan.wrap))[1]
    if not nodes or not are_local(nodes) or names_in(roots_of_having(query), frame) & _NUMBERS:
        return None
    names = [node.op if node.kind is Kind.COLUMN else None for node in nodes]
    leading = list(frame.key[: len(names)])
    if names == leading or (set(names) == set(leading) and not query.by.sorts):
        return GroupBatches(_numbered(lambda: _runs(plan, leading)), "batches of the key", True)
    if plan.rows.nrow <= most:
        return None
    return GroupBatches(
        _numbered(lambda: _passes(plan, nodes, most)), "a scan for each batch", False
    )


def _numbered(plans: Callable[[], Iterator[Plan]]) -> Iterator[Plan]:
    @cache
    def total() -> int:
        return sum(run.read(p.rows, p.query.but(j={}), p.wrap).nrow for p in plans())

    numbering = Numbering(total)
    return (plan._replace(query=plan.query.but(numbering=numbering)) for plan in plans())


def _runs(plan: Plan, names: list[str]) -> Iterator[Plan]:
    rows, start, step = plan.rows, 0, rows_per_batch(plan.width)
    with Progress("groups", rows.nrow, " rows") as progress:
        while start < rows.nrow:
            stop = _end_of_group(rows, names, min(start + step, rows.nrow) - 1)
            yield plan._replace(rows=rows.part(start, stop))
            progress.advance(stop - start)
            start = stop


def _end_of_group(rows: Excerpt, names: list[str], place: int) -> int:
    row = int(rows.positions_at(np.array([place]))[0])
    group = Stretches(rows.whole, None, np.array([row]), np.array([rows.whole.nrow]))
    for name in names:
        group = group.equal_to(name, rows.whole.columns[name].read(row, row + 1))
    if isinstance(rows.origin, int):
        return min(max(int(group.stops[0]) - rows.origin, place + 1), rows.nrow)
    return max(int(rows.origin.searchsorted(group.stops[0])), place + 1)


def _cuts(sizes: Array, most: int) -> Iterator[tuple[int, int]]:
    """At least one range of groups. Each has up to `most` rows beyond those of its first."""
    batch = np.maximum(sizes.cumsum() - 1, 0) // most
    return pairwise([0, *(np.flatnonzero(np.diff(batch)) + 1).tolist(), len(sizes)])


def _passes(plan: Plan, nodes: list[Node], most: int) -> Iterator[Plan]:
    """Counts the rows of each group, and then scans for those of as many groups as fit."""
    clause, counting = plan.query.by, plan._replace(query=plan.query.but(j=N, having=None))
    assert clause is not None
    keys, _, counts = reduced(batches_of(counting), clause, [N._node], plan.wrap)
    groups = [*keys.values(), counts[N._node]]
    if clause.sorts:
        groups = Rows.at(sort_rows(groups[:-1]).order).of_all(groups)
    largest = int(groups[-1].data.max(initial=0))
    check_fits(largest * (plan.width + 8), f"a group of {largest:,} rows")
    ranges = list(_cuts(groups[-1].data, most))
    with Progress("groups", len(groups[-1]), "group") as progress:
        for start, stop in ranges:
            wanted = [vector.read(start, stop) for vector in groups[:-1]]
            found = [_rows_in(counting, part, nodes, wanted) for part in counting.parts("scanning")]
            yield plan.of_all(at_positions(plan.rows.whole, np.concatenate(found)))
            progress.advance(stop - start)


def _rows_in(plan: Plan, part: Excerpt, nodes: list[Node], groups: list[Vector]) -> Array:
    selection = run.selection_of(part, plan.query, plan.wrap)
    values = columns_of(nodes, Scope(selection, plan.wrap))
    pairs = [
        of_one_family(*pair, "cannot group {} with {}") for pair in zip(groups, values, strict=True)
    ]
    matches = match([ours for ours, _ in pairs], [theirs for _, theirs in pairs])
    return part.positions_at(selection.rows.then(matches.matched()).positions)


def _of_i(plan: Plan, most: int) -> Iterator[Plan]:
    other, unnamed = as_table(plan.query.i)
    counts = np.zeros(other.nrow, np.int64)
    with in_clause("i"):
        for part in plan.parts("joining"):
            counts += Join.of(part, other, plan.options, plan.wrap, unnamed).counts
    for start, stop in _cuts(counts, most):
        some = other.take(Rows.between(start, stop))
        query = plan.query.but(i=_as_j(some, unnamed) if unnamed else plan.wrap(some))
        yield scanned(narrowed(plan.rows.whole, query, plan.wrap))


def _as_j(frame: Frame, unnamed: int) -> J:
    columns = list(frame.columns.items())
    return J(*(vector for _, vector in columns[:unnamed]), **dict(columns[unnamed:]))
