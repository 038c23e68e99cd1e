"""What `i` means: the rows that it picks, or the table that it joins."""

from typing import Any, NamedTuple

import numpy as np

from ijby.compute.convert import as_frame, is_table
from ijby.compute.digits import integer_range
from ijby.compute.exact import described
from ijby.compute.logic import is_true
from ijby.compute.sorting import ascends
from ijby.data.arrays import Positions, copied, sequence
from ijby.data.dtypes import BOOL
from ijby.data.frame import Frame
from ijby.data.rows import Rows
from ijby.errors import InvalidError, KindError, PositionError
from ijby.expr.build import checked_slice, order, to_node
from ijby.expr.expression import Expr
from ijby.expr.nodes import Kind, Node
from ijby.query import filters, lookup
from ijby.query.clauses import DEFAULT_ON, Anti, J, let
from ijby.query.conditions import pairs_of
from ijby.query.evaluate import evaluate, ordered_rows
from ijby.query.join import Join
from ijby.query.parse import Query
from ijby.query.scope import Scope, Wrap
from ijby.query.selection import JoinSelection, Selection
from ijby.query.values import Value, conformed
from ijby.settings import current


class Picked(NamedTuple):
    rows: Rows
    method: str
    is_one: bool = False  # whether `i` is one integer
    pairs: JoinSelection | None = None  # if the rows are those of a join that took a short cut


def rows_of_i(frame: Frame, query: Query, wrap: Wrap) -> Picked | Join:
    i: Any = query.i
    if type(i) is slice and query.on is None:
        return Picked(_sliced(i, frame.nrow), "slice")
    if type(i) is int and query.on is None:
        return Picked(one_row(i, frame.nrow), "position", is_one=True)
    if type(i) is Expr and query.on is None and i._node.free:
        return _picked_by(frame, i._node, query, wrap)
    if isinstance(i, Anti):
        other, unnamed = as_table(i.other)
        join = Join.of(frame, other, query.on or DEFAULT_ON, wrap, unnamed)
        rows = join.unmatched_rows()
        return Picked(rows, f"anti join by {join.matches.method}")
    if isinstance(i, J) or is_table(i):
        return _single_lookup(frame, query) or _join(frame, i, query, wrap)
    if i is None:
        raise KindError("None picks no rows. For all of them, write a colon: DT[:, ...].")

    node = None if isinstance(i, order | slice) else to_node(i)
    if node is not None and is_lookup(node, query):
        return _single_lookup(frame, query) or _join(frame, J(node.op), query, wrap)
    if query.on is not None:
        raise InvalidError(
            "on(...) is for a join, so i must be a table, J(...) or values to look up."
        )
    if node is not None:
        return _picked_by(frame, node, query, wrap)
    scope = Scope(Selection.everything(frame), wrap)
    return Picked(Rows.at(ordered_rows(i.rule, scope)), "radix sort")


def _picked_by(frame: Frame, node: Node, query: Query, wrap: Wrap) -> Picked:
    found = _searched(frame, node, wrap) if frame.key or frame.indices else None
    return found or _evaluated(node, Scope(Selection.everything(frame), wrap), query.j is None)


def _single_lookup(frame: Frame, query: Query) -> Picked | None:
    probe = J(query.i) if type(query.i) is str else query.i
    if type(probe) is not J or query.on or query.trace or (query.by and query.by.each_i):
        return None
    pairs = lookup.joined(frame, probe, keep_unmatched=not isinstance(query.j, let))
    return None if pairs is None else Picked(pairs.rows, "binary search of the key", pairs=pairs)


def as_table(i: object) -> tuple[Frame, int]:
    """And how many of its columns were given without names."""
    return (i.frame(), len(i.values)) if isinstance(i, J) else (as_frame(i), 0)


def _join(frame: Frame, i: object, query: Query, wrap: Wrap) -> Picked | Join:
    from ijby.query.turned import turned

    (other, unnamed), options = as_table(i), query.on or DEFAULT_ON
    pairs = pairs_of(frame, other, options, wrap, unnamed)
    if (found := turned(frame, other, pairs, query)) is not None:
        labels = ", ".join(repr(pair.label) for pair in pairs)
        return Picked(found[0].rows, f"join on {labels} by {found[1]} of i", pairs=found[0])
    return Join(frame, other, options, pairs)


def is_lookup(node: Node, query: Query) -> bool:
    """Values that cannot be positions are looked up, as are any when `on` names a column."""
    if node.kind not in (Kind.CONSTANT, Kind.VALUES):
        return False
    dtype = node.op.dtype
    return (
        dtype.is_text
        or dtype.is_temporal
        or bool(query.on and query.on.conditions)
        or (query.on is not None and not len(node.op))
    )


def span_of(rows: slice, nrow: int) -> range:
    return range(*slice(*checked_slice(rows)).indices(nrow))


def _sliced(rows: slice, nrow: int) -> Rows:
    span = span_of(rows, nrow)
    if span.step == 1 or len(span) <= 1:
        return Rows.between(span.start, span.start + len(span)) if span else Rows.between(0, 0)
    return Rows.at(sequence(len(span), span.start, span.step), ascending=span.step > 0)


def _out_of_range(position: int, nrow: int) -> PositionError:
    hint = " The last row is -1, or N - 1." if position == nrow else ""
    return PositionError(
        f"there is no row {position:,} among {nrow:,}. Positions start at 0.{hint} "
        f"To look a number up in the key, write J({position})."
    )


def one_row(position: int, nrow: int) -> Rows:
    if not -nrow <= position < nrow:
        raise _out_of_range(position, nrow)
    return Rows.between(position % nrow, position % nrow + 1)


def _are_flags(value: Value, node: Node) -> bool:
    return value.vector.dtype is BOOL and (len(value.vector) > 0 or node.kind is not Kind.VALUES)


def checked_positions(value: Value, node: Node, nrow: int, dtype: type) -> Positions:
    """From 0, and -1 for a missing one. Requires: it is not a flag for each row."""
    positions = value.vector
    if _are_flags(value, node):
        found = "one value" if value.is_single else f"{len(positions):,} values"
        raise InvalidError(
            f"a condition needs a value for each of the {nrow:,} rows, and this has {found}. "
            "Booleans are never repeated; for every second row, write a slice such as 1::2."
        )
    if not positions.dtype.is_whole:
        raise KindError(
            f"rows are picked by booleans or integers, not by {described(positions)}. To look "
            "values up in the key, write J(...); for a column, put it second: DT[:, ...]."
        )
    missing = positions.missing()
    least, most = integer_range(positions.numbers)
    if (
        len(positions)
        and (missing is None or not missing.all())
        and (least < -nrow or most >= nrow)
    ):
        raise _out_of_range(most if most >= nrow else least, nrow)
    rows = copied(positions.data, dtype)
    if least < 0:
        rows[rows < 0] += nrow
    if missing is not None:
        rows[missing] = -1
    return rows


def _searched(frame: Frame, condition: Node, wrap: Wrap) -> Picked | None:
    if (rows := lookup.filtered_rows(frame, condition)) is not None:
        return Picked(rows, "binary search of the key")
    found = None if condition.several else filters.search(frame, condition)
    if found is None:
        return None
    rows, method = found.rows, f"binary search of {found.method}"
    for term in found.rest:
        scope = Scope(Selection(frame, rows), wrap)
        flags = is_true(conformed(evaluate(term, scope), scope.groups), "each side of &")
        rows = rows.then(Rows.where(flags))
    return Picked(rows, method + (", then a scan of its rows" if found.rest else ""))


def _evaluated(node: Node, scope: Scope, keeps_columns: bool) -> Picked:
    nrow = scope.groups.nrow
    if nrow > current.chunk_rows and (rows := filters.scan(node, scope, keeps_columns)) is not None:
        return Picked(rows, "scan")
    value = evaluate(node, scope)
    if _are_flags(value, node) and len(value.vector) == nrow and not value.is_single:
        return Picked(Rows.where(is_true(value.vector)), "scan")
    at = checked_positions(value, node, nrow, np.int32)
    is_ascending = ascends((at, None)) and (not len(at) or at.item(0) >= 0)
    return Picked(Rows.at(at, is_ascending), "positions", is_one=value.is_single)
