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
from ijby.expr.nodes import Kind, Node, walk
from ijby.query import grouped, update
from ijby.query.clauses import keyby, let
from ijby.query.join import Join
from ijby.query.parse import Query
from ijby.query.rows import Picked, rows_of_i
from ijby.query.scope import Scope, Wrap
from ijby.query.select import items_of, select
from ijby.query.selection import Selection
from ijby.query.trace import counted


def read(frame: Frame, query: Query, wrap: Wrap) -> Any:
    """A Frame, a Vector, or else a Python value."""
    picked = _rows(frame, query, wrap)
    keep_unmatched = query.on is None or query.on.nomatch != "drop"
    if query.j is None and query.by is None and query.having is None:
        result = _selection(frame, picked, keep_unmatched, query).to_frame()
    else:
        scope = _scope(frame, picked, keep_unmatched, query, wrap)
        with in_clause("j"):
            j = items_of(SD if query.j is None else query.j)
            _check_use_of_n(frame, query, (node for _, node in j.items if node.args))
            one_row = isinstance(picked, Picked) and picked.is_one
            result = select(j, scope, query.by is not None, one_row)
    if query.trace:
        size = (
            result.nrow
            if isinstance(result, Frame)
            else len(result)
            if isinstance(result, Vector)
            else 1
        )
        query.trace.step("j", f"{_method_of_j(query)}, {counted(size, 'row')}")
    return result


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
        _check_use_of_n(frame, query, (node for _, node in clause.items if node.args))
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


def without_rows(frame: Frame, query: Query, wrap: Wrap) -> Frame:
    """The rows that `i` does not pick."""
    picked = _rows(frame, query, wrap)
    if isinstance(picked, Join):
        return frame.take(picked.unmatched_rows())
    keep = filled(frame.nrow + 1, True, bool)
    keep[picked.rows.positions] = False  # a missing position lands on the spare last flag
    return frame.take(Rows.where(keep[:-1]))


def _rows(frame: Frame, query: Query, wrap: Wrap) -> Picked | Join:
    with in_clause("i"):
        if "N" in frame.columns and isinstance(query.i, order | HoldsNode):
            _check_use_of_n(
                frame, query, [query.i.rule if isinstance(query.i, order) else query.i._node]
            )
        picked = rows_of_i(frame, query, wrap)
    if query.trace and isinstance(picked, Join):
        found, kind = (
            int(picked.matches.found().sum()),
            "rolling join" if picked.options.roll else "join",
        )
        labels = ", ".join(repr(pair.label) for pair in picked.pairs)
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
        return Selection(frame, picked.rows)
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
        if not query.by.each_i:
            scope, method = grouped.grouped(
                _selection(frame, picked, keep_unmatched, query), query.by, wrap
            )
        elif isinstance(picked, Join):
            scope, method = grouped.for_each_i(picked, keep_unmatched, wrap), "each row of i"
        else:
            raise InvalidError("EACHI makes a group of each row of i in a join, and this is none.")
        if query.by.sorts:
            scope = grouped.in_key_order(scope)
    if query.trace:
        query.trace.step(
            type(query.by).__name__, f"{method}, {counted(scope.groups.count, 'group')}"
        )
    if query.having is not None:
        with in_clause("having"):
            scope = grouped.kept_by(scope, query.having)
        if query.trace:
            query.trace.step("having", f"{counted(scope.groups.count, 'group')} kept")
    return scope


def _check_use_of_n(frame: Frame, query: Query, roots: Iterable[Node]) -> None:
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
    if any(node.kind is Kind.FUNCTION for node in walk(node for _, node in items)):
        return "a Python function called for each group"
    return "computed for all groups at once" if query.by else "computed"
