"""Runs a Query."""

from collections.abc import Iterable
from typing import Any

from ijby.data.arrays import filled
from ijby.data.frame import Frame
from ijby.data.rows import Rows
from ijby.data.state import State
from ijby.data.vector import Vector
from ijby.errors import InvalidError, in_clause
from ijby.expr.build import HoldsNode, order
from ijby.expr.expression import SD
from ijby.expr.nodes import Kind, Node, calls_function, walk
from ijby.query import grouped, update
from ijby.query.batches import spans_groups
from ijby.query.clauses import keyby, let
from ijby.query.join import Join
from ijby.query.parse import Query
from ijby.query.rows import Picked, rows_of_i
from ijby.query.scope import Batch, Scope, Wrap
from ijby.query.select import Items, items_of, select
from ijby.query.selection import Selection
from ijby.query.trace import counted


def read(frame: Frame, query: Query, wrap: Wrap) -> Any:
    """A Frame, a Vector, or else a Python value."""
    picked = _rows(frame, query, wrap)
    keep_unmatched = _keeps_unmatched(query)
    source = ""
    if query.j is None and query.by is None and query.having is None:
        selection = _selection(frame, picked, keep_unmatched, query)
        del picked  # a join's matches may take as much memory as a column
        result = selection.to_frame()
    else:
        with in_clause("j"):
            j = items_of(SD if query.j is None else query.j)
            check_use_of_n(frame, query, (node for _, node in j.items if node.args))
        if _can_batch(query, j):
            result, source = _in_batches(picked, keep_unmatched, query, j, wrap)
        else:
            scope = _scope(frame, picked, keep_unmatched, query, wrap)
            with in_clause("j"):
                one_row = isinstance(picked, Picked) and picked.is_one
                result = select(j, scope, query.by is not None, one_row)
    if query.trace:
        size = len(result) if isinstance(result, Vector) else 1
        rows = counted(result.nrow if isinstance(result, Frame) else size, "row")
        query.trace.step("j", f"{_method_of_j(query)}{source}, {rows}")
    return result


def _can_batch(query: Query, j: Items) -> bool:
    if query.by is None or not query.by.each_i:
        return False
    condition = [] if query.having is None else [query.having.condition]
    return not spans_groups([*condition, *(node for _, node in j.items)])


def _in_batches(
    picked: Picked | Join, keep_unmatched: bool, query: Query, j: Items, wrap: Wrap
) -> tuple[Frame, str]:
    from ijby.query.each_i import EachI

    with in_clause(type(query.by).__name__):
        groups = EachI(_joined(picked), keep_unmatched, isinstance(query.by, keyby), wrap)
    _trace_groups(query, "each row of i", groups.count)
    if query.having is not None:
        with in_clause("having"):
            groups.keep(query.having)
        _trace_kept(query, groups.count)
    with in_clause("j"):
        result, method = groups.select(j)
    return result, f" {method}"


def _joined(picked: Picked | Join) -> Join:
    if not isinstance(picked, Join):
        raise InvalidError("EACHI makes a group of each row of i in a join, and this is none.")
    return picked


def write(state: State, query: Query) -> None:
    with state._writer:
        # Nothing here may still hold the Frame when it is written, or it would be copied.
        change = _plan(state, query)
        change.apply(state)
    if query.trace:
        columns = "whole columns replaced" if change.frame else "cells written"
        query.trace.step("let", columns)


def _plan(state: State, query: Query) -> update.Change:
    frame, wrap = state._frame, state._of
    clause = query.j
    assert isinstance(clause, let)
    picked = _rows(frame, query, wrap)
    scope = _scope(frame, picked, False, query, wrap)
    replaces = query.takes_all_rows and query.having is None
    key = tuple(scope.keys) if isinstance(query.by, keyby) else ()
    if key and not (replaces and key == scope.plain):
        raise InvalidError(
            "keyby with let keys the whole table, so it takes only names of columns, with no i "
            "and no having. Write by(...) instead."
        )
    with in_clause("j"):
        check_use_of_n(frame, query, (node for _, node in clause.items if node.args))
        is_first = replaces and not frame.columns and not scope.keys
        values = update.values_of(clause, scope, any_length=is_first)
        if state._frame is not frame:
            raise InvalidError("a function changed the table while an update of it was running.")
        if query.trace:
            query.trace.step("j", f"{_method_of_j(query)}, {counted(scope.groups.nrow, 'row')}")
        if replaces:
            return update.replacing(frame, values, key)
        conflict = picked.options.conflict if isinstance(picked, Join) else "last"
        return update.patching(frame, scope.selection.rows, values, conflict)


def unpicked_rows(frame: Frame, query: Query, wrap: Wrap) -> Rows:
    """The rows that `i` does not pick."""
    picked = _rows(frame, query, wrap)
    if isinstance(picked, Join):
        return picked.unmatched_rows()
    keep = filled(frame.nrow + 1, True, bool)
    keep[picked.rows.positions] = False  # a missing position lands on the spare last flag
    return Rows.where(keep[:-1])


def selection_of(frame: Frame, query: Query, wrap: Wrap) -> Selection:
    """The query as far as `i`."""
    return _selection(frame, _rows(frame, query, wrap), _keeps_unmatched(query), query)


def scope_of(frame: Frame, query: Query, wrap: Wrap) -> Scope:
    """The query as far as `j`."""
    return _scope(frame, _rows(frame, query, wrap), _keeps_unmatched(query), query, wrap)


def _keeps_unmatched(query: Query) -> bool:
    return query.on is None or query.on.nomatch != "drop"


def _rows(frame: Frame, query: Query, wrap: Wrap) -> Picked | Join:
    with in_clause("i"):
        if "N" in frame.columns and isinstance(query.i, order | HoldsNode):
            check_use_of_n(
                frame, query, [query.i.rule if isinstance(query.i, order) else query.i._node]
            )
        picked = rows_of_i(frame, query, wrap)
    if query.trace and isinstance(picked, Join):
        found = int(picked.matches.found().sum())
        kind = "rolling join" if picked.options.roll else "join"
        kind = "inequality join" if picked.is_unequal else kind
        labels = ", ".join(dict.fromkeys(repr(pair.label) for pair in picked.pairs))
        matched = f"{found:,} of {counted(picked.other.nrow, 'row')} of i matched"
        query.trace.step("i", f"{kind} on {labels} by {picked.matches.method}, {matched}")
    elif query.trace and isinstance(picked, Picked):
        query.trace.step(
            "i", f"{picked.method}, {picked.rows.count:,} of {counted(frame.nrow, 'row')}"
        )
    return picked


def _selection(
    frame: Frame, picked: Picked | Join, keep_unmatched: bool, query: Query
) -> Selection:
    if isinstance(picked, Picked):
        return picked.pairs or Selection(frame, picked.rows)
    with in_clause("i"):
        return picked.selection(keep_unmatched, guarded=not isinstance(query.j, let))


def _scope(
    frame: Frame, picked: Picked | Join, keep_unmatched: bool, query: Query, wrap: Wrap
) -> Scope:
    if query.by is None:
        if query.having is not None:
            raise InvalidError(
                "having(...) picks groups, so it needs by(...). To pick rows, use i."
            )
        return Scope(_selection(frame, picked, keep_unmatched, query), wrap)
    with in_clause(type(query.by).__name__):
        if query.by.each_i:
            from ijby.query.each_i import EachI

            groups = EachI(_joined(picked), keep_unmatched, sorts=False, wrap=wrap)
            scope, method = groups.at_once(), "each row of i"
        else:
            selection = _selection(frame, picked, keep_unmatched, query)
            scope, method = grouped.grouped(selection, query.by, wrap)
        if query.by.sorts:
            scope = grouped.in_key_order(scope)
    _trace_groups(query, method, scope.groups.count)
    if query.having is not None:
        with in_clause("having"):
            scope = grouped.kept_by(scope, query.having)
        _trace_kept(query, scope.groups.count)
    if (numbering := query.numbering) is not None:
        scope.batch = Batch(numbering.done, numbering.total)
        numbering.done += scope.groups.count
    return scope


def _trace_groups(query: Query, method: str, count: int) -> None:
    if query.trace:
        query.trace.step(type(query.by).__name__, f"{method}, {counted(count, 'group')}")


def _trace_kept(query: Query, count: int) -> None:
    if query.trace:
        query.trace.step("having", f"{counted(count, 'group')} kept")


def check_use_of_n(frame: Frame, query: Query, roots: Iterable[Node]) -> None:
    """In R, a bare N after a count is that column. Here it would quietly be the number of rows."""
    if query.by is None and "N" in frame.columns:
        nodes = walk(roots, lambda node: () if node.kind is Kind.OVER else node.args)
        if any(node.kind is Kind.SYMBOL and node.op == "N" for node in nodes):
            raise InvalidError(
                'N is the number of rows, but this table also has a column "N". '
                "Write f.N for the column, or len(DT) for the number."
            )


def _method_of_j(query: Query) -> str:
    if query.j is None:
        return "columns gathered"
    items = query.j.items if isinstance(query.j, let) else items_of(query.j).items
    if calls_function(node for _, node in items):
        return "a Python function called for each group"
    return "computed for all groups at once" if query.by else "computed"
