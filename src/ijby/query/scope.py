"""Selected rows in their groups: all that an expression is evaluated against."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ijby.compute.groups import Groups, whole
from ijby.data.arrays import Array, filled
from ijby.data.frame import Frame, Names
from ijby.data.rows import Rows
from ijby.data.vector import Vector
from ijby.expr.expand import Expanded, expand
from ijby.expr.nodes import Node
from ijby.query.selection import Selection, Source
from ijby.query.values import PER_GROUP, ROWS, Value

Wrap = Callable[[Frame], Any]  # makes the DataTable that a user's function gets as SD


class Batch(NamedTuple):
    """Some of a query's groups, whose rows may have been left out if only their number matters."""

    first: int  # how many groups come before these
    total: Callable[[], int]
    sizes: Array | None = None  # if they were left out


class Scope:
    """`keys` has the value of each group's columns, and `plain` names those that are the table's.

    Under EACHI, `each_i` is the row of `i` that each group is for. `batch` is set if
    the groups are taken a few at a time.
    After `having`, `before` is the selection that it filtered, with the rows that it kept.
    """

    __slots__ = (
        "batch",
        "before",
        "each_i",
        "groups",
        "keys",
        "plain",
        "selection",
        "sorted_by",
        "wrap",
    )

    def __init__(self, selection: Selection, wrap: Wrap, groups: Groups | None = None) -> None:
        self.selection = selection
        self.wrap = wrap
        self.groups = whole(selection.rows.count) if groups is None else groups
        self.keys: dict[str, Vector] = {}
        self.plain: Names = ()
        self.sorted_by: Names = ()
        self.each_i: Rows | None = None
        self.batch: Batch | None = None
        self.before: tuple[Selection, Rows] | None = None

    def regrouped(self, selection: Selection, groups: Groups, picked: Rows) -> "Scope":
        """With only the `picked` groups, in that order."""
        scope = Scope(selection, self.wrap, groups)
        scope.keys = {name: picked.of(vector) for name, vector in self.keys.items()}
        scope.plain, scope.before = self.plain, self.before
        scope.sorted_by = self.sorted_by if picked.ascending else ()
        scope.each_i = None if self.each_i is None else self.each_i.then(picked)
        return scope

    def expand(self, node: Node) -> Expanded:
        return expand(node, lambda table: self.selection.schema(table, self.plain))

    def per_row(self, vector: Vector) -> Value:
        return Value(vector, ROWS, self.groups)

    def has_rows_of(self, table: str, name: str) -> bool:
        """Whether a column has a value for each row. Under EACHI, most of `i`'s do not."""
        if self.each_i is None or not self.selection.source(table, name).of_i:
            return True
        return table != "fi" and name in self.plain

    def column(self, table: str, name: str) -> Value:
        source = self.selection.source(table, name)
        if self.each_i is not None and not self.has_rows_of(table, name):
            return Value(self.each_i.of(source.vector), PER_GROUP)
        return self.per_row(self.selection.values(source))

    def may_be_missing(self, source: Source) -> bool:
        """Whether the whole column has a missing value, or the join gives it one."""
        return source.vector.has_missing() or not self.selection.rows_of(source).complete

    def symbol(self, name: str) -> Value:
        count = self.groups.count
        if name == "I":
            return self.per_row(self.selection.frame.positions_of(self.selection.rows))
        if name == "N":
            numbers = (
                self.groups.sizes
                if not self.batch or self.batch.sizes is None
                else self.batch.sizes
            )
        elif name == "GRP":
            numbers = np.arange(self.first_group, self.first_group + count)
        else:
            numbers = filled(count, self.group_total, np.int64)
        return Value(Vector.of_counts(numbers), PER_GROUP)

    @property
    def first_group(self) -> int:
        """The GRP of the first of these groups."""
        return 1 if self.batch is None else self.batch.first + 1

    @property
    def group_total(self) -> int:
        """NGRP."""
        return self.groups.count if self.batch is None else self.batch.total()
