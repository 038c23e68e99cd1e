"""A query as it is now, for one that runs later: its functions see no later value of a name."""

from contextlib import suppress
from copy import copy
from types import CellType, FunctionType
from typing import Any

from ijby.expr.build import order, to_node
from ijby.expr.expression import Expr
from ijby.expr.nodes import Node, rewritten
from ijby.query.clauses import Item, having, let
from ijby.query.parse import Query
from ijby.query.select import Items, items_of


def frozen(query: Query) -> Query:
    query = query.but()
    if isinstance(query.i, Expr | FunctionType):
        query.i = Expr(_frozen_node(to_node(query.i)))
    elif isinstance(query.i, order):
        query.i = copy(query.i)
        query.i.rule = _frozen_node(query.i.rule)
    if isinstance(query.j, let):
        query.j = let.writing(_frozen_items(query.j.items))
    elif query.j is not None:
        j = items_of(query.j)
        query.j = j._replace(items=_frozen_items(j.items))
    if query.by is not None:
        query.by = copy(query.by)
        query.by.items = _frozen_items(query.by.items)
    if query.having is not None:
        query.having = having(Expr(_frozen_node(query.having.condition)))
    return query


def _frozen_items(items: list[Item]) -> list[Item]:
    given = Items(items, True)
    return given.with_roots(rewritten(given.roots, _with_frozen_functions)).items


def _frozen_node(root: Node) -> Node:
    return rewritten([root], _with_frozen_functions)[0]


def _with_frozen_functions(_: Node, node: Node) -> Node:
    if not any(map(_is_users, [node.op, *node.options.values()])):
        return node
    options = {name: _frozen(value) for name, value in node.options.items()}
    return Node(node.kind, _frozen(node.op), node.label, node.args, options)


def _is_users(value: object) -> bool:
    """Whether it is a function of a script, or one that is made as a program runs."""
    if not isinstance(value, FunctionType) or str(value.__module__).startswith("ijby."):
        return False
    return value.__module__ == "__main__" or "<" in value.__qualname__


def _frozen(function: Any) -> Any:
    """Its names keep the objects that they have now, as when it is made in a loop."""
    if not _is_users(function):
        return function
    cells = tuple(map(_copied, function.__closure__ or ()))
    names = dict(function.__globals__)
    new = FunctionType(function.__code__, names, function.__name__, function.__defaults__, cells)
    new.__kwdefaults__ = function.__kwdefaults__
    vars(new).update(vars(function))
    return new


def _copied(cell: CellType) -> CellType:
    with suppress(ValueError):  # it has no value yet
        return CellType(cell.cell_contents)
    return cell
