"""Each statement that changes a stored table, as the Frame that it becomes.

What is too large for memory is written to the table's folder here, but nothing is committed.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from ijby.batched import writing
from ijby.batched.excerpts import Excerpt
from ijby.batched.narrowing import check_room
from ijby.batched.needs import are_local, full_width, rows_at_once, width_of
from ijby.batched.writing import Update
from ijby.compute import text
from ijby.compute.ordering import is_sorted
from ijby.data.deferred import Excerpted, Stored, in_batches, rows_per_batch
from ijby.data.dtypes import CATEGORY
from ijby.data.frame import Frame, Names
from ijby.data.vector import Vector
from ijby.errors import checked_count, in_clause, shown
from ijby.expr.nodes import Kind, Node, column
from ijby.query import run, update
from ijby.query.evaluate import columns_of
from ijby.query.parse import Query
from ijby.query.rows import one_row
from ijby.query.scope import Scope, Wrap
from ijby.query.selection import Selection
from ijby.store.column_writer import ColumnWriter, check_storable, written
from ijby.store.columns import StoredColumn
from ijby.store.editing import extended, overlaid, tidied
from ijby.store.sorting import Order, is_in_order, sorted_batches
from ijby.verbs import bind


def in_column(name: str) -> in_clause:
    return in_clause(f"column {shown(name)}")


def _source(vector: Vector) -> StoredColumn:
    assert isinstance(vector, Stored) and isinstance(vector.source, StoredColumn)
    return vector.source


def in_memory(frame: Frame, change: Callable[[Any], object], wrap: Wrap) -> Frame:
    """By an ordinary change, which loads whatever it touches."""
    check_room(frame.nrow, full_width(frame))
    table = wrap(frame)
    change(table)
    after: Frame = table._frame
    return after


def of_batches(folder: str, batches: Iterable[Frame]) -> Frame:
    """Requires: there is at least one, and all have the same names."""
    writers: dict[str, ColumnWriter] = {}
    for batch in batches:
        for name, vector in batch.columns.items():
            with in_column(name):
                writers.setdefault(name, ColumnWriter(folder)).write(vector)
    return Frame({name: writer.finish().vector() for name, writer in writers.items()})


def with_levels_sorted(frame: Frame) -> Frame:
    """As those of a category are that is made from all its rows at once."""

    def sorted_levels(column: StoredColumn) -> Vector:
        labels = text.every_string(column.pool)
        if column.dtype is not CATEGORY or is_sorted([labels]):
            return column.vector()
        levels = text.as_category(labels)
        batches = (levels.take(batch.data) for batch in in_batches(column.vector()))
        return written(column.folder, batches).vector()

    return Frame({name: sorted_levels(_source(vector)) for name, vector in frame.columns.items()})


# Cells


def after_let(folder: str, frame: Frame, query: Query, wrap: Wrap) -> Frame:
    if not frame.columns or (query.by is not None and query.by.sorts):
        return in_memory(frame, lambda table: run.write(table, query), wrap)
    found = writing.update_of(frame, query.but(trace=None), wrap)
    after = _updated(folder, frame, found, replaces=query.takes_all_rows and query.having is None)
    if query.trace:
        query.trace.step("let", "whole columns rewritten" if found.is_sweep else "cells written")
    return after


def after_set(folder: str, frame: Frame, row: int, name: str, value: object, wrap: Wrap) -> Frame:
    with in_clause(f"set, for {shown(name)}"):
        cell = Excerpt(frame, one_row(checked_count("row", row), frame.nrow).start, 1)
    change = writing.written_by(cell, lambda table: update.set_cell(table, 0, name, value), wrap)
    return _updated(folder, frame, Update([change], is_sweep=False), replaces=False)


def _updated(folder: str, frame: Frame, found: Update, replaces: bool) -> Frame:
    columns = (_swept if found.is_sweep else _patched)(folder, frame, found, replaces)
    vectors = {name: column.vector() for name, column in columns.items()}
    return frame.with_columns(frame.columns | vectors, changed=columns)


def _base(folder: str, frame: Frame, name: str, values: Vector, replaces: bool) -> StoredColumn:
    """What the column holds in the rows that an update leaves alone."""
    if name in frame.columns and not replaces:
        return _source(frame.columns[name])
    check_storable(values.dtype)
    return StoredColumn.filled(folder, values.dtype, frame.nrow, is_missing=True)


def _patched(folder: str, frame: Frame, found: Update, replaces: bool) -> dict[str, StoredColumn]:
    columns: dict[str, StoredColumn] = {}
    for rows, changed in found.batches:
        for name, values in changed.items():
            with in_column(name):
                if name not in columns:
                    columns[name] = _base(folder, frame, name, values, replaces)
                columns[name] = overlaid(
                    columns[name], rows.positions, values, keeps_type=not replaces
                )
    return {name: tidied(column) for name, column in columns.items()}


def _swept(folder: str, frame: Frame, found: Update, replaces: bool) -> dict[str, StoredColumn]:
    writers: dict[str, tuple[ColumnWriter, Vector]] = {}
    for rows, changed in found.batches:
        assert isinstance(rows.origin, int)
        for name, values in changed.items():
            with in_column(name):
                if name not in writers:
                    base = _base(folder, frame, name, values, replaces)
                    writers[name] = ColumnWriter(folder), base.vector()
                writer, old = writers[name]
                _copy_up_to(writer, old, rows.origin)
                writer.write(values)
    columns = {}
    for name, (writer, old) in writers.items():
        with in_column(name):
            _copy_up_to(writer, old, frame.nrow)
            columns[name] = writer.finish()
    return columns


def _copy_up_to(writer: ColumnWriter, column: Vector, stop: int) -> None:
    for batch in in_batches(column, writer.rows, stop):
        writer.write(batch)


# Rows


def after_append(frame: Frame, more: Frame) -> Frame:
    if not frame.columns or not more.columns:
        return bind.appended(frame, more)
    bind.check_same_names(frame, more)
    if not more.nrow:
        return frame
    columns: dict[str, Vector] = {}
    for name, vector in frame.columns.items():
        with in_column(name):
            columns[name] = extended(_source(vector), more.columns[name]).vector()
    return Frame(columns)


def after_delete(folder: str, frame: Frame, query: Query, wrap: Wrap) -> Frame:
    kept = writing.kept_rows(frame, query, wrap) if frame.columns else None
    return frame if kept is None else Frame(of_batches(folder, kept).columns, frame.key)


# Order


def sorts_in_memory(frame: Frame) -> bool:
    return frame.nrow <= rows_at_once(full_width(frame))


def _batches(
    frame: Frame, keys: Sequence[Node], wrap: Wrap, step: int, label: str
) -> Iterator[tuple[Excerpt, list[Vector]]]:
    for part in Excerpt.all_of(frame).parts(step, label):
        yield part, columns_of(keys, Scope(Selection.everything(part), wrap))


def _sorted(
    folder: str, frame: Frame, keys: Sequence[Node], order: Order, wrap: Wrap
) -> Frame | None:
    """None if the rows are in that order already. `order` has a place for each of the keys."""
    step = rows_per_batch(width_of(frame, keys))
    if is_in_order((values for _, values in _batches(frame, keys, wrap, step, "scanning")), order):
        return None
    names, places, computed = list(frame.columns), [], []
    for node in keys:
        is_plain = node.kind is Kind.COLUMN
        computed += [] if is_plain else [node]
        places.append(names.index(node.op) if is_plain else len(names) + len(computed) - 1)
    parts = _batches(frame, computed, wrap, rows_at_once(full_width(frame)), "sorting")
    runs = ([*_fresh(part), *values] for part, values in parts)
    batches = sorted_batches(folder, runs, order._replace(columns=places))
    return of_batches(folder, (Frame(dict(zip(names, batch, strict=False))) for batch in batches))


def _fresh(part: Excerpt) -> list[Vector]:
    """Its columns, such that it does not keep what they load."""
    return [Excerpted(vector, part.origin, part.nrow) for vector in part.whole.columns.values()]


def after_setkey(folder: str, frame: Frame, key: Names, wrap: Wrap) -> Frame:
    after = None
    if frame.key[: len(key)] != key:
        after = _sorted(folder, frame, list(map(column, key)), Order(range(len(key))), wrap)
    return Frame(frame.columns, key, frame.indices) if after is None else Frame(after.columns, key)


def after_setorder(folder: str, frame: Frame, rule: Node, wrap: Wrap) -> Frame | None:
    """None if the order is by something that needs all the rows at once."""
    expanded = Excerpt.all_of(frame).empty_scope(wrap).expand(rule)
    assert isinstance(expanded, Node)
    if not are_local(expanded.args):
        return None
    descending = [key.op for key in expanded.args]
    order = Order(range(len(descending)), descending, rule.options["na_last"])
    return _sorted(folder, frame, [key.args[0] for key in expanded.args], order, wrap) or frame


def after_setindex(folder: str, frame: Frame, names: Names) -> Frame:
    columns = Frame({name: frame.columns[name] for name in names})
    parts = Excerpt.all_of(columns).parts(rows_at_once(full_width(columns) + 8), "sorting")
    runs = ([*_fresh(part), Vector.of(part.positions)] for part in parts)
    batches = sorted_batches(folder, runs, Order(range(len(names))))
    order = written(folder, (batch[-1] for batch in batches)).vector()
    return Frame(frame.columns, frame.key, {**frame.indices, names: order})
