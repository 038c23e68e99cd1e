"""What `j` means when it is not an update: a table, a column or a value."""

from collections.abc import Callable, Iterable, Mapping
from itertools import takewhile
from typing import Any, NamedTuple

import numpy as np

from ijby.compute.groups import Runs
from ijby.data.arrays import Mask
from ijby.data.frame import Frame, checked_name
from ijby.data.python import item
from ijby.data.vector import Vector
from ijby.errors import InvalidError, KindError, shown
from ijby.expr.build import to_node
from ijby.expr.expand import plain_name
from ijby.expr.expression import f
from ijby.expr.nodes import Kind, Node
from ijby.expr.selectors import Selector
from ijby.query.clauses import Item
from ijby.query.evaluate import evaluate_items
from ijby.query.returns import Returned
from ijby.query.scope import Scope
from ijby.query.values import Value, common_groups, conformed, padded


class Items(NamedTuple):
    """The parts of `j`, and whether its form is that of a table.

    `tags` gives further columns for a grouped result, with a value for each group.
    """

    items: list[Item]
    is_table: bool
    tags: Callable[[Scope], dict[str, Vector]] | None = None

    @property
    def roots(self) -> list[Node]:
        return [node for _, node in self.items]

    def with_roots(self, roots: Iterable[Node]) -> "Items":
        return self._replace(items=[(n, r) for (n, _), r in zip(self.items, roots, strict=True)])

    def __reduce__(self) -> tuple[Any, ...]:
        """As one tree, so that nodes which are shared stay so."""
        tree = Node(Kind.KEY, None, "", tuple(self.roots))
        return _unpickled, ([name for name, _ in self.items], tree, self.is_table)


def _unpickled(names: list[str | None], tree: Node, is_table: bool) -> Items:
    return Items(list(zip(names, tree.args, strict=True)), is_table)


class Computed(NamedTuple):
    name: str | None
    value: Value
    node: Node | None  # None for a column that a function named


def items_of(j: object) -> Items:
    if type(j) is Items:
        return j
    if isinstance(j, Mapping):
        return Items([(checked_name(name), to_node(value)) for name, value in j.items()], True)
    if isinstance(j, list | tuple | range):
        return Items([item for part in j for item in items_of(part).items], True)
    if isinstance(j, bool | np.bool_ | set):
        raise KindError(
            f"{shown(j)} does not pick columns. List their names; for a constant, use dt.lit()."
        )
    if isinstance(j, str | int | np.integer | slice | Selector):
        return Items([(None, f[j]._node)], False)
    return Items([(None, to_node(j))], False)


def expanded(items: list[Item], scope: Scope) -> tuple[list[Item], bool]:
    """One item for each column, and whether any stood for several."""
    result: list[Item] = []
    several = False
    for name, root in items:
        node = scope.expand(root)
        if not isinstance(node, dict):
            result.append((name, node))
        elif name is None:
            result += node.items()
            several = True
        elif len(node) == 1:
            result.append((name, next(iter(node.values()))))
        else:
            raise InvalidError(
                f"{root!r} is {len(node)} columns, so it cannot have the one name {name!r}. "
                "Leave the name out, and use .prefix() or .suffix(); or combine them with axis=1."
            )
    return result, several


def to_compute(items: list[Item], scope: Scope) -> tuple[list[Item], bool]:
    """As `expanded`, less the groups' own columns, which head the result anyway."""
    items, several = expanded(items, scope)
    others = [(name, node) for name, node in items if not _repeats_heading(name, node, scope)]
    return others, several


def computed(items: list[Item], scope: Scope) -> tuple[list[Computed], Returned | None]:
    """Each item's value, and what the last function among them returned."""
    result: list[Computed] = []
    returned = None
    values = evaluate_items([node for _, node in items], scope)
    for (name, node), value in zip(items, values, strict=True):
        if not isinstance(value, Returned):
            result.append(Computed(name, value, node))
            continue
        returned = value
        if name is None and value.value is None:
            result += [Computed(own, column, None) for own, column in value.columns.items()]
        elif scope.groups.count:  # with no group it was not called, so its type is unknown
            result.append(Computed(name, value.single(), node))
    return result, returned


def select(j: Items, scope: Scope, is_grouped: bool, one_row: bool) -> Any:
    """A Frame, a Vector, or else a Python value."""
    items, several = to_compute(j.items, scope)
    is_alone = not j.is_table and not several and len(items) == 1
    whole_j = is_alone and items[0][1].kind is Kind.FUNCTION
    if whole_j:
        node = items[0][1]
        options = {**node.options, "whole_j": True}
        items = [(None, Node(node.kind, node.op, node.label, node.args, options))]
    columns, returned = computed(items, scope)
    if whole_j and not columns:
        no_groups = {name: vector.read(0, 0) for name, vector in scope.keys.items()}
        return Frame(no_groups, scope.sorted_by) if is_grouped else None
    if is_alone and not is_grouped and columns[0].node is not None:
        return _alone(columns[0].value, one_row)
    heads = scope.keys if j.tags is None else scope.keys | j.tags(scope)
    return _table(heads, columns, scope, returned.silent if whole_j and returned else None)


def _repeats_heading(name: str | None, node: Node, scope: Scope) -> bool:
    if node.kind is not Kind.COLUMN or node.op not in scope.plain or name not in (None, node.op):
        return False
    selection = scope.selection
    return selection.source(node.label, node.op) == selection.source("f", node.op)


def _alone(value: Value, one_row: bool) -> Any:
    if not value.is_single and not one_row:
        return value.vector
    if len(value.vector) != 1:
        raise InvalidError(
            f"one row was asked for, so j must give one value, and it gives {len(value.vector):,}. "
            "For a Column, put the position in a list."
        )
    return item(value.vector)


def _table(
    heads: dict[str, Vector], columns: list[Computed], scope: Scope, silent: Mask | None
) -> Frame:
    values, count = [column.value for column in columns], scope.groups.count
    if scope.each_i is not None:
        unmatched = scope.groups.sizes == 0
        values = [
            padded(value, unmatched if silent is None else unmatched & ~silent) for value in values
        ]
    groups = common_groups(values, count)
    vectors: list[Vector]
    if groups is None:
        vectors = [value.vector.repeated(count) for value in values]
    else:
        runs = groups if isinstance(groups, Runs) else Runs(groups.offsets)
        heads = {name: runs.spread(vector) for name, vector in heads.items()}
        vectors = [conformed(value, runs) for value in values]
    names = [_name(column, at) for at, column in enumerate(columns)]
    key = scope.sorted_by if scope.keys else _surviving_key(names, columns, scope)
    return Frame.of([*heads.items(), *zip(names, vectors, strict=True)], key)


def _name(column: Computed, at: int) -> str:
    if column.name is not None:
        return column.name
    own = None if column.node is None else plain_name(column.node)
    return f"V{at + 1}" if own is None else own


def _surviving_key(names: list[str], columns: list[Computed], scope: Scope) -> tuple[str, ...]:
    """The key, up to its first column that `j` does not pass through as it is."""
    intact = {
        name
        for name, (_, _, node) in zip(names, columns, strict=True)
        if node is not None and node.kind is Kind.COLUMN and node.op == name and node.label != "fi"
    }
    return tuple(takewhile(intact.__contains__, scope.selection.key))
