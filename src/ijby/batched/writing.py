"""Works out an update or a deletion a batch at a time. It changes no table."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np

from ijby.batched.distinct import with_levels_known
from ijby.batched.excerpts import Excerpt
from ijby.batched.groups import group_batches
from ijby.batched.merging import with_reductions_done
from ijby.batched.narrowing import check_room, narrowed, scanned
from ijby.batched.needs import full_width
from ijby.batched.plan import Form, Plan
from ijby.data.arrays import Array
from ijby.data.deferred import rows_per_batch
from ijby.data.frame import Frame
from ijby.data.rows import Rows
from ijby.data.state import State
from ijby.data.vector import Vector
from ijby.errors import in_clause
from ijby.query import run
from ijby.query.clauses import let
from ijby.query.parse import Query
from ijby.query.scope import Wrap
from ijby.query.select import expanded
from ijby.settings import current

# With more than this share of the rows to write, it is better to write the whole column anew.
_PATCHED_SHARE = 1 / 8


class Written(NamedTuple):
    """What some columns now hold in some rows."""

    rows: Excerpt
    columns: dict[str, Vector]


class Update(NamedTuple):
    batches: Iterable[Written]
    is_sweep: bool  # whether they are ranges, in order, that cover much of the table


def written_by(rows: Excerpt, change: Callable[[State], None], wrap: Wrap) -> Written:
    """By an ordinary change to a table of just those rows."""
    table = wrap(rows)
    change(table)
    after = table._frame.columns
    return Written(rows, {name: v for name, v in after.items() if v is not rows.columns.get(name)})


def update_of(frame: Frame, query: Query, wrap: Wrap) -> Update:
    """Requires: `j` is `let`, and there is no `keyby`."""
    plan = with_levels_known(narrowed(frame, query, wrap))
    most = min(int(frame.nrow * _PATCHED_SHARE), current.batch_rows)
    if query.by is None and plan.splits and (local := _row_by_row(plan)) is not None:
        plan = scanned(local, most) if local.rows.nrow > most else local
        plans: Iterable[Plan] = (plan._replace(rows=part) for part in plan.parts("updating"))
        are_ranges = True
    elif plan.is_long and plan.form is not Form.JOIN and (groups := group_batches(plan)):
        plans, _, are_ranges = groups
    else:
        plan = scanned(plan) if plan.rows.nrow > most else plan
        plans, are_ranges = [plan], True
    is_sweep = are_ranges and isinstance(plan.rows.origin, int) and plan.rows.nrow > most
    return Update(map(_written, plans), is_sweep)


def _row_by_row(plan: Plan) -> Plan | None:
    """With each reduction in `let` done, if then no row's new values need another row."""
    clause = plan.query.j
    assert isinstance(clause, let)
    if plan.query.having is not None:
        return None
    run.check_use_of_n(plan.rows, plan.query, (node for _, node in clause.items if node.args))
    if plan.form is Form.JOIN:
        plan = plan._replace(query=plan.joining(nomatch="drop", allow_cartesian=True))
    nothing = run.scope_of(plan.rows.none(), plan.query, plan.wrap)
    with in_clause("j"):
        items = expanded(clause.items, nothing)[0]
    if (nodes := with_reductions_done(plan, [node for _, node in items])) is None:
        return None
    items = [(name, node) for (name, _), node in zip(items, nodes, strict=True)]
    return plan._replace(query=plan.query.but(j=let.writing(items)))


def _written(plan: Plan) -> Written:
    check_room(plan.rows.nrow, plan.width)
    return written_by(plan.rows, lambda table: run.write(table, plan.query), plan.wrap)


def kept_rows(frame: Frame, query: Query, wrap: Wrap) -> Iterator[Frame] | None:
    """The rows that `i` does not pick, in batches. None if that is known to be all of them."""
    plan = narrowed(frame, query, wrap)
    plan = scanned(plan, current.batch_rows if plan.splits else None)
    parts = Excerpt.all_of(frame).parts(rows_per_batch(full_width(frame)), "deleting")
    rows = plan.rows
    if plan.splits and isinstance(rows.origin, int) and rows.nrow:
        return (_less(part, _picked(plan, _overlap(part, rows))) for part in parts)
    check_room(rows.nrow, 8)
    dropped = _picked(plan, rows)
    return (_less(part, dropped) for part in parts) if len(dropped) else None


def _overlap(a: Excerpt, b: Excerpt) -> Excerpt:
    assert isinstance(a.origin, int) and isinstance(b.origin, int)
    start, stop = max(a.origin, b.origin), min(a.origin + a.nrow, b.origin + b.nrow)
    return Excerpt(a.whole, start, stop - start) if start < stop else a.none()


def _picked(plan: Plan, rows: Excerpt) -> Array:
    """The positions, in order, of those of some rows that `i` picks."""
    picked = np.ones(rows.nrow, np.bool_)
    picked[run.unpicked_rows(rows, plan.query, plan.wrap).positions] = False
    return rows.positions_at(np.flatnonzero(picked))


def _less(part: Excerpt, dropped: Array) -> Frame:
    assert isinstance(part.origin, int)
    low, high = dropped.searchsorted([part.origin, part.origin + part.nrow])
    keep = np.ones(part.nrow, np.bool_)
    keep[dropped[low:high] - part.origin] = False
    return part.take(Rows.where(keep))
