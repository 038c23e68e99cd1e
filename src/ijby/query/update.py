"""What `let` means. Everything that can fail happens here, before the table is touched."""

from typing import NamedTuple

import numpy as np

from ijby.compute import text
from ijby.compute.cast import fitted, widened
from ijby.compute.convert import as_vector
from ijby.compute.grouping import changes, find_groups, slots_of
from ijby.compute.groups import Groups, whole
from ijby.compute.keys import keyed
from ijby.compute.reductions import count_distinct, end
from ijby.compute.sorting import ascends
from ijby.data.arrays import Positions, filled, sequence, which
from ijby.data.frame import Frame, Names, checked_name
from ijby.data.python import item
from ijby.data.rows import Rows
from ijby.data.state import Cell, Patch, State
from ijby.data.vector import Vector
from ijby.errors import InvalidError, checked_count, in_clause, shown
from ijby.expr.build import to_node
from ijby.expr.expression import Expr
from ijby.expr.nodes import Kind
from ijby.query.cells import cell_of, is_mostly_overwritten
from ijby.query.clauses import let
from ijby.query.rows import one_row
from ijby.query.scope import Scope
from ijby.query.select import computed, expanded
from ijby.query.values import Value, common_groups, conformed


class Change(NamedTuple):
    """Either a whole new Frame, or patches to some rows of the present one."""

    frame: Frame | None
    patches: dict[str, Patch]

    def apply(self, state: State) -> None:
        if self.frame is None:
            state._patch(self.patches)
        else:
            state._swap(self.frame)


def values_of(clause: let, scope: Scope, any_length: bool) -> dict[str, Vector]:
    """For each column to write, a value for each of the scope's rows, or one for all.

    With `any_length`, the values themselves decide how many rows there are.
    """
    items, _ = expanded(clause.items, scope)
    for name, node in items:
        if name is None and node.kind is not Kind.FUNCTION:
            raise InvalidError(f"let needs a name for {node!r}, as in let(name=...).")
    if not scope.groups.count:  # a function is then not called, but its column still appears
        items = [
            (name, to_node(None) if name and node.kind is Kind.FUNCTION else node)
            for name, node in items
        ]
    values: dict[str, Vector] = {}
    results, rows = computed(items, scope)[0], scope.groups
    if any_length:
        rows = common_groups([result.value for result in results], 1) or whole(1)
    for name, value, _ in results:
        if name is None:
            raise InvalidError("a function without a name in let must return a dict or a table.")
        if name in values:
            raise InvalidError(f"let writes {shown(name)} twice. Keep one, or chain two updates.")
        with in_clause(f"j, for {shown(name)}"):
            values[name] = conformed(value, rows, repeat=any_length)
        if _is_none(value, scope) and name in (columns := scope.selection.frame.columns):
            values[name] = columns[name].blank(1)  # so that the column keeps its type
    return values


def _is_none(value: Value, scope: Scope) -> bool:
    """By its form, and not because the rows or groups at hand happen to be one."""
    return value.is_single and (value.is_shared or not scope.keys) and value.vector.is_untyped()


def replacing(frame: Frame, values: dict[str, Vector], key: Names = ()) -> Change:
    """Whole columns, type and all, and then a new `key`."""
    if not frame.columns:
        return Change(Frame(values), {})
    columns = frame.columns | {name: v.repeated(frame.nrow) for name, v in values.items()}
    frame = frame.with_columns(columns, changed=values)
    return Change(keyed(frame, key) if key else frame, {})


def patching(frame: Frame, rows: Rows, values: dict[str, Vector], conflict: str) -> Change:
    """`conflict` is "first", "last" or "raise", for a row that is there more than once."""
    if not rows.is_range:
        rows, values = _one_value_per_row(rows.positions, values, conflict)
    elif 0 < rows.count == frame.nrow and values.keys().isdisjoint(frame.columns):
        return replacing(frame, values)
    patches = {}
    for name, vector in values.items():
        if rows.count or name not in frame.columns:
            with in_clause(f"j, for {shown(name)}"):
                patches[name] = patch_of(frame, name, rows, vector)
    return Change(None, patches)


def set_cell(state: State, row: int, name: str, value: object) -> None:
    """Requires: the state's writer is held."""
    if type(row) is not int:
        row = checked_count("row", row)
    cell = _plain_cell(state._frame, row, checked_name(name), value)
    if cell is None or not state._put(row, name, cell):
        state._patch(_cell_patch(state._frame, row, name, value))


def _plain_cell(frame: Frame, row: int, name: str, value: object) -> Cell | None:
    column = frame.columns.get(name)
    return (
        cell_of(column, value) if column is not None and -frame.nrow <= row < frame.nrow else None
    )


def _cell_patch(frame: Frame, row: int, name: str, value: object) -> dict[str, Patch]:
    with in_clause(f"set, for {shown(name)}"):
        rows = one_row(row, frame.nrow)
        if isinstance(value, Expr) or callable(value) or len(vector := as_vector(value)) != 1:
            raise InvalidError(f"set writes one value, and {shown(value)} is not one. Use let.")
        return {name: patch_of(frame, name, rows, vector)}


def patch_of(frame: Frame, name: str, rows: Rows, values: Vector) -> Patch:
    """Requires: the rows are real, and distinct unless there is one value for all."""
    where = slice(rows.start, rows.start + rows.count) if rows.is_range else rows.positions
    if name not in frame.columns:
        return Patch(where, values, values.blank(frame.nrow))
    column = frame.columns[name]
    if is_mostly_overwritten(column):
        column = text.compact(column)
    if (fit := fitted(values, column)) is not None:
        if fit.data.dtype != column.data.dtype:  # its pool has outgrown its codes
            return Patch(where, fit, column.stored_as(fit.data.dtype))
        return Patch(where, fit, None if column is frame.columns[name] else column.copy())
    overwritten = filled(frame.nrow, False, np.bool_)
    overwritten[where] = True
    wide, fit = widened(column.without(overwritten), values)
    return Patch(where, fit, wide.copy())


def _one_value_per_row(
    positions: Positions, values: dict[str, Vector], conflict: str
) -> tuple[Rows, dict[str, Vector]]:
    def at(places: Positions) -> dict[str, Vector]:
        return {name: v if len(v) == 1 else v.take(places) for name, v in values.items()}

    if not Rows.at(positions).complete:
        real = which(positions >= 0)
        positions, values = positions[real], at(real)
    if all(len(vector) == 1 for vector in values.values()):  # a row may get one value twice
        return Rows.at(positions), values
    if ascends((positions, None)) and changes([Vector.of(positions)]).all():
        return Rows.at(positions), values
    slots = slots_of([Vector.of(positions)])
    if slots.first_rows()[1] == len(positions):
        return Rows.at(positions), values
    cells = Groups.by_first_appearance(slots)
    if conflict == "raise":
        for name, vector in values.items():
            _check_agreement(name, vector, cells, positions)
    places = end(cells, Vector.of(sequence(len(positions))), conflict == "last", skipna=False).data
    return Rows.at(positions[places]), at(places)


def _check_agreement(name: str, values: Vector, cells: Groups, positions: Positions) -> None:
    if len(values) == 1:
        return
    comparable = values
    if not values.dtype.is_ordered:  # these agree if they are the very same
        same = (
            np.fromiter(map(id, values.data), np.uint64)
            if values.data.dtype == object
            else values.data
        )
        comparable = Vector.of(same)
    disputed = count_distinct(cells, comparable, skipna=False).data > 1
    if disputed.any():
        places = which(cells.ids == disputed.argmax())
        first, second = places[find_groups([comparable.take(places)]).firsts[:2]]
        raise InvalidError(
            f"two rows of i would give row {positions[first]:,} of {shown(name)} different values, "
            f"{shown(item(values, first))} and {shown(item(values, second))}. Make the keys of i "
            'unique, or say which wins: on(..., conflict="first") or "last". No row was changed.'
        )
