"""Runs a query that changes nothing, by the first method that serves."""

from typing import Any

from ijby.batched.distinct import with_distinct_known, with_levels_known
from ijby.batched.groups import GroupBatches, group_batches
from ijby.batched.merging import batches_of, batches_of_i, merged
from ijby.batched.narrowing import check_room, narrowed, scanned
from ijby.batched.needs import are_local, full_width, roots_of_by, roots_of_i, roots_of_j
from ijby.batched.plan import Form, Plan
from ijby.data.arrays import check_rows
from ijby.data.deferred import Excerpted, Stored, loaded, rows_per_batch
from ijby.data.frame import Frame, Names
from ijby.data.memory import check_fits, explaining_shortage
from ijby.data.state import State
from ijby.data.vector import Vector
from ijby.errors import in_clause
from ijby.expr.expression import Expr
from ijby.expr.nodes import Kind, Node, column
from ijby.query import run
from ijby.query.batches import stacked
from ijby.query.clauses import J, on
from ijby.query.parse import ALL, Query
from ijby.query.scope import Wrap
from ijby.query.select import expanded, items_of
from ijby.query.trace import counted


def read(frame: Frame, query: Query, wrap: Wrap) -> Any:
    """What `run.read` would give if the table, and `i`, were in memory."""
    with explaining_shortage():
        plan = narrowed(frame, query.but(trace=None), wrap)
        if query.trace:
            rows = f"{plan.rows.nrow:,} of {counted(frame.nrow, 'row')}"
            query.trace.step("i", f"{rows} left to read")
        result, method = _answer(plan)
        if query.trace:
            query.trace.step("j", method)
        return result


def _answer(plan: Plan) -> tuple[Any, str]:
    if (result := _view(plan)) is not None:
        return result, "columns left where they are"
    plan = with_distinct_known(with_levels_known(plan))
    if (result := _reduced(plan)) is not NotImplemented:
        return result, "reductions merged over batches"
    if plan.is_long and (batches := group_batches(plan)) is not None:
        return _stacked(batches), f"whole groups, from {batches.method}"
    plan = scanned(plan) if plan.is_long else plan
    return _at_once(plan), f"{counted(plan.rows.nrow, 'row')} read at once"


def _view(plan: Plan) -> Frame | Vector | None:
    """For a range of rows of some columns."""
    query, start, frame = plan.query, plan.rows.origin, plan.rows.whole
    if plan.form is not Form.ALL or not isinstance(start, int) or query.by or query.having:
        return None
    stop = start + plan.rows.nrow
    if query.j is None:
        return _range_of(frame, start, stop)
    with in_clause("j"):
        items = expanded(items_of(query.j).items, plan.rows.empty_scope(plan.wrap))[0]
    if not items or any(node.kind is not Kind.COLUMN for _, node in items):
        return None
    form = run.read(plan.rows.none(), query, plan.wrap)
    vectors = [frame.columns[node.op].read(start, stop) for _, node in items]
    if not isinstance(form, Frame):
        return vectors[0]
    return Frame(dict(zip(form.columns, vectors, strict=True)), form.key)


def _reduced(plan: Plan) -> Any:
    query = plan.query
    if query.j is None or (query.by is not None and query.by.each_i):
        return NotImplemented
    if plan.is_long and plan.splits:
        batches = batches_of(plan)
        empty = plan.joining(nomatch="drop") if plan.form is Form.JOIN else query
    elif not plan.is_long and (other := _long_i(plan)) is not None:
        batches, empty = batches_of_i(plan), query.but(i=plan.wrap(_range_of(other, 0, 0)))
    else:
        return NotImplemented
    if not are_local(roots_of_by(query)):
        return NotImplemented
    run.check_use_of_n(plan.rows, query, (node for node in roots_of_j(query) if node.args))
    if query.by is None and query.having is not None:
        return NotImplemented
    nothing = run.scope_of(plan.rows.none(), empty.but(having=None), plan.wrap)
    return merged(plan, batches, nothing, items_of(query.j))


def _long_i(plan: Plan) -> Frame | None:
    """The table that is joined, if it is stored, long, and can be taken in parts."""
    i, options = plan.query.i, plan.options
    if plan.form is not Form.JOIN or not isinstance(i, State) or not (other := i._frame).is_stored:
        return None
    is_plain = options.validate is None and options.nomatch != "raise"
    is_long = other.nrow > rows_per_batch(full_width(other))
    return other if is_long and is_plain and are_local(roots_of_i(plan.query)) else None


def _range_of(frame: Frame, start: int, stop: int) -> Frame:
    return Frame({name: v.read(start, stop) for name, v in frame.columns.items()}, frame.key)


def _stacked(batches: GroupBatches) -> Frame:
    parts, nrow, size = [], 0, 0.0
    for plan in batches.plans:
        parts.append(_at_once(plan).loaded())
        nrow, size = nrow + parts[-1].nrow, size + parts[-1].nrow * full_width(parts[-1])
        check_rows(nrow, "the result")
        check_fits(size, f"a result of over {nrow:,} rows")
    key = parts[0].key if not plan.query.by or not plan.query.by.each_i else ()
    return Frame(stacked(parts), key)


def _at_once(plan: Plan) -> Any:
    check_room(plan.rows.nrow, plan.width)
    result = run.read(plan.rows, plan.query, plan.wrap)
    if isinstance(result, Frame):
        return Frame({name: _settled(v) for name, v in result.columns.items()}, result.key)
    return _settled(result) if isinstance(result, Vector) else result


def _settled(vector: Vector) -> Vector:
    """A result no longer stands in for the table that it came from."""
    return loaded(vector) if isinstance(vector, Excerpted) else vector


def rows_near(frame: Frame, texts: object, wrap: Wrap) -> Frame:
    """Those whose key may start with any of some texts."""
    is_by_text = bool(frame.key) and frame.columns[frame.key[0]].dtype.is_text
    return narrowed(frame, Query(J(texts)), wrap).rows if is_by_text else frame


def rows_matching(frame: Frame, names: Names, probes: list[Vector], wrap: Wrap) -> Frame:
    """Those that are equal, in some columns, to a row of the probes."""
    query = Query(wrap(Frame(dict(zip(names, probes, strict=True)))))
    query.on = on(*names, nomatch="drop")
    with explaining_shortage():
        return scanned(narrowed(frame, query, wrap)).rows


def reduction_of_columns(node: Node) -> Any:
    """Its value, or NotImplemented unless its arguments are stored columns of one length."""
    vectors = [arg.op for arg in node.args]
    if not all(type(vector) is Stored and len(vector) == len(vectors[0]) for vector in vectors):
        return NotImplemented
    frame = Frame({str(at): vector for at, vector in enumerate(vectors)})
    query = Query(ALL, Expr(node.with_args(map(column, frame.columns))), verbose=False)
    return read(frame, query, lambda frame: frame)
