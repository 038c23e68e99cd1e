"""Rewrites expressions so that a task needs no rows but its own: those of a partition, or a group.

What depends on other rows is worked out first, and becomes a constant or a hidden column.
"""

import inspect
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from ijby.batched.distinct import with_known_levels
from ijby.batched.merging import all_mergeable
from ijby.batched.needs import is_local, operands_of
from ijby.cluster import inference, local, reducing, steps
from ijby.cluster.shuffle import Order
from ijby.cluster.steps import Step, refusal
from ijby.compute import reductions, sequences
from ijby.expr.build import order
from ijby.expr.expression import Expr, N
from ijby.expr.nodes import Kind, Node, column, replaced, walk
from ijby.query.batches import makes_levels
from ijby.query.clauses import by
from ijby.query.evaluate import evaluate_alone
from ijby.query.parse import ALL, Query
from ijby.query.select import Items

_NUMBERS = ("I", "GRP", "NGRP")


def parameters_of(node: Node) -> set[str]:
    """What a user's function asks for by name."""
    with suppress(ValueError, TypeError):  # the query itself will say what is wrong
        if node.kind is Kind.FUNCTION and not node.args:
            return set(inspect.signature(node.op).parameters)
    return set()


def picked(table: Step, i: Any) -> Step:
    """Requires: `i` is a colon, or a condition or an order that is of each row."""
    if isinstance(i, Expr):
        return local.filtered(table, i._node)
    if not isinstance(i, order):
        return table
    visible, names = list(table.schema.columns), []
    for key in i.rule.args:
        table, name = with_column(table, key.args[0])
        names.append(name)
    rule = Order(tuple(names), tuple(key.op for key in i.rule.args), i.rule.options["na_last"])
    return steps.with_only(steps.in_order_of(table, rule), visible)


def with_column(
    table: Step, node: Node, i: Any = ALL, keys: Sequence[Node] = ()
) -> tuple[Step, str]:
    """And the name of the column that has the node's values."""
    if node.kind is Kind.COLUMN:
        return table, node.op
    name = table.spare_name()
    query = Query(i, Items([(name, node)], True), verbose=False)
    return local.updated(table, local.Update(query, inference.gaps_in(table, [node])), keys), name


class Lowering:
    """For expressions on the rows that `i` picks. `table` gains the hidden columns."""

    def __init__(self, table: Step, i: Any = ALL) -> None:
        self.table, self._i = table, i

    def of_rows(self, roots: Sequence[Node]) -> list[Node]:
        """Where there is no `by`. Each row's answer then needs no other row."""
        while ready := _innermost(roots):
            merging = [
                node for node in ready if node.free and all_mergeable([node], True) == [node]
            ]
            known = self._constants(merging) if merging else {ready[0]: self._of_rows(ready[0])}
            roots = replaced(roots, known)
        return list(roots)

    def of_keys(self, roots: Sequence[Node]) -> list[Node]:
        """The same, and each has one type in all partitions."""
        keys = self.of_rows(roots)
        for at, key in enumerate(keys):
            if inference.is_typed_by_values(key, local.scope_of(self.table.schema)):
                self.table, name = with_column(self.table, key, self._i)
                keys[at] = column(name)
        return keys

    def of_groups(self, roots: Sequence[Node]) -> list[Node]:
        """Within `by`. Each group's answer then needs no other group."""
        for node in walk(roots, lambda node: () if node.kind is Kind.OVER else node.args):
            if node.kind is Kind.OVER or makes_levels(node):
                if node.kind is not Kind.OVER and _innermost(node.args):
                    raise refusal(f"{node!r} by group", "Make the category in a query of its own")
                return self.of_groups(replaced(roots, {node: self.of_rows([node])[0]}))
            if node.options.get("seed") is not None:
                raise refusal("a sample with a seed", "Leave the seed out")
            if node.kind is Kind.SYMBOL and node.op in _NUMBERS:
                raise refusal(f"{node!r} at this place", "Put it in a column first, with let")
            if asked := parameters_of(node).intersection(_NUMBERS):
                name = min(asked)
                raise refusal(f"the parameter {name}", f"Pass it as in dt.apply(function, {name})")
        return list(roots)

    def _constants(self, nodes: Sequence[Node], table: Step | None = None) -> dict[Node, Node]:
        rows = table or picked(self.table, self._i)
        values = reducing.reduced(rows, None, reducing.named(nodes)).collected().columns.values()
        return {node: Node(Kind.CONSTANT, v) for node, v in zip(nodes, values, strict=True)}

    def _distinct(self, node: Node) -> Step:
        rows = picked(self.table, self._i)
        return reducing.reduced(rows, by(value=Expr(node)), reducing.named([]))

    def _of_rows(self, node: Node) -> Node:
        """Requires: its operands are of each row."""
        if not node.free and len(vector := evaluate_alone(node).vector) == 1:
            return Node(Kind.CONSTANT, vector)
        if node.kind is Kind.OVER:
            inner = self.of_groups(node.args[:1])
            return self._among_equals(node.with_args([*inner, *node.args[1:]]), node.args[1:])
        if node.op in (sequences.rowid, sequences.duplicated) and node.args:
            return self._among_equals(node, node.args)
        if node.op is sequences.rowid and self._i is ALL and node.options["prefix"] is None:
            self.table = steps.numbered(self.table, name := self.table.spare_name())
            return (Expr(column(name)) + 1)._node
        if node.op is reductions.count_distinct:
            count = Expr(column("value")).count() if node.options["skipna"] else N
            return self._constants([count._node], self._distinct(node.args[0]))[count._node]
        if node.kind is Kind.EACH_ROW and makes_levels(node):
            return with_known_levels(
                node, self._distinct(node.args[0]).collected().columns["value"]
            )
        raise refusal(f"{node!r} needs all the rows at once, and", "Compute it for each group")

    def _among_equals(self, node: Node, keys: Sequence[Node]) -> Node:
        plain = [key.args[0] if key.kind is Kind.KEY else key for key in keys]
        self.table, name = with_column(self.table, node, self._i, plain)
        return column(name)


def _innermost(roots: Sequence[Node]) -> list[Node]:
    """The nodes that need other rows, though their operands do not."""

    def operands(node: Node) -> tuple[Node, ...]:
        return node.args[1:] if node.kind is Kind.OVER else operands_of(node)

    found: list[Node] = []
    of_each_row: set[Node] = set()
    for node in walk(roots, operands):
        if of_each_row.issuperset(operands(node)):
            if is_local(node) or node.kind is Kind.RULE:  # the TAKE that uses a rule is refused
                of_each_row.add(node)
            else:
                found.append(node)
    return found
