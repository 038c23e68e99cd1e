"""Turns an expression on several columns into one expression for each."""

from collections.abc import Callable
from typing import TypeAlias

from ijby.errors import InvalidError
from ijby.expr.nodes import Kind, Node, column, columns_in, transform
from ijby.expr.selectors import Schema

Expanded: TypeAlias = Node | dict[str, Node]


def expand(root: Node, schema_of: Callable[[str], Schema]) -> Expanded:
    """`schema_of` gives the columns of "f", "fx" or "fi"."""
    if not root.several:
        return root

    def step(node: Node, args: list[Expanded]) -> Expanded:
        if not node.several:
            return node
        if node.kind is Kind.SEVERAL:
            nodes = {
                name: column(name, node.label) for name in node.op.names(schema_of(node.label))
            }
            return nodes.popitem()[1] if node.options.get("one") else nodes
        if node.kind is Kind.RENAME:
            named = args[0] if isinstance(args[0], dict) else {name_of(args[0]) or "V1": args[0]}
            renamed: dict[str, Node] = node.op(named, lambda which: which.names(schema_of("f")))
            return renamed
        return _for_each(node, _spliced(node, args))

    return transform(root, step)


def _spliced(node: Node, args: list[Expanded]) -> list[Expanded]:
    result: list[Expanded] = []
    for old, new in zip(node.args, args, strict=True):
        result += new.values() if old.kind is Kind.KEY and isinstance(new, dict) else [new]
    if not result:
        raise InvalidError(f"{node!r} needs at least one column, and there is none.")
    return result


def _for_each(node: Node, args: list[Expanded]) -> Expanded:
    """Several columns pair up by position, and take the names of the first."""
    several = [arg for arg in args if isinstance(arg, dict)]
    if not several:
        return node.with_args(arg for arg in args if isinstance(arg, Node))
    names = list(several[0])
    if any(len(other) != len(names) for other in several):
        counts = " and ".join(str(len(other)) for other in several)
        raise InvalidError(f"{node!r} pairs {counts} columns. Give as many on each side, or one.")
    columns = [list(arg.values()) if isinstance(arg, dict) else [arg] * len(names) for arg in args]
    rows = zip(*columns, strict=True)
    return {name: node.with_args(row) for name, row in zip(names, rows, strict=True)}


def plain_name(node: Node) -> str | None:
    """The name that a plain column or symbol keeps in a result."""
    return node.op if node.kind is Kind.COLUMN or node.kind is Kind.SYMBOL else None


def name_of(node: Node) -> str | None:
    """The name of its first column."""
    return plain_name(node) or next((found.op for found in columns_in(node)), None)
