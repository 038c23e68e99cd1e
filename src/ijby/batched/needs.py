"""What some expressions need of a table: which columns, and whether all rows at once."""

import inspect
from collections.abc import Container, Iterable
from contextlib import suppress

from ijby.data.deferred import row_bytes
from ijby.data.frame import Frame
from ijby.data.memory import spare_bytes
from ijby.errors import Error, in_clause
from ijby.expr.build import HoldsNode, order
from ijby.expr.nodes import Kind, Node, walk
from ijby.query.batches import makes_levels
from ijby.query.clauses import let
from ijby.query.parse import Query
from ijby.query.select import items_of
from ijby.query.selection import Selection
from ijby.settings import current

_LOCAL = (Kind.COLUMN, Kind.CONSTANT, Kind.EACH_ROW, Kind.KEY, Kind.SEVERAL, Kind.RENAME)
_MOST_BATCHES_AT_ONCE = 64


def local_nodes(roots: Iterable[Node], known: Container[Node] = ()) -> list[Node] | None:
    """All their nodes, if each row's answer needs no other row; or else None.

    Those that are `known` are left out, with their arguments.
    """

    def operands(node: Node) -> tuple[Node, ...]:
        return () if node in known else operands_of(node)

    nodes = [node for node in walk(roots, operands) if node not in known]
    return nodes if all(map(is_local, nodes)) else None


def are_local(roots: Iterable[Node]) -> bool:
    return local_nodes(roots) is not None


def operands_of(node: Node) -> tuple[Node, ...]:
    """Its arguments, less any constants that it looks among."""
    return node.args[:1] if _is_among_constants(node) else node.args


def _is_among_constants(node: Node) -> bool:
    return node.kind is Kind.LOOKUP and not any(arg.free for arg in node.args[1:])


def is_local(node: Node) -> bool:
    """Whether, given its operands, a row's answer needs no other row."""
    if makes_levels(node):
        return False
    is_position = node.kind is Kind.SYMBOL and node.op == "I"
    return node.kind in _LOCAL or is_position or _is_among_constants(node)


def roots_of_j(query: Query) -> list[Node]:
    if query.j is None:
        return []
    with in_clause("j"):
        items = query.j.items if isinstance(query.j, let) else items_of(query.j).items
    return [node for _, node in items]


def roots_of_by(query: Query) -> list[Node]:
    return [] if query.by is None else [node for _, node in query.by.items]


def roots_of_having(query: Query) -> list[Node]:
    return [] if query.having is None else [query.having.condition]


def roots_of_i(query: Query) -> list[Node]:
    sides = (side for c in (query.on.conditions if query.on else ()) for side in (c.left, c.right))
    own = query.i.rule if isinstance(query.i, order) else None
    own = query.i._node if isinstance(query.i, HoldsNode) else own
    return [node for node in (own, *sides) if node is not None]


def names_in(roots: Iterable[Node], frame: Frame) -> set[str]:
    """The columns, symbols and parameters that they name, and "SD" if they may touch any column."""
    names = set()
    for node in walk(roots):
        if node.kind in (Kind.COLUMN, Kind.SYMBOL):
            names.add(node.op)
        elif node.kind is Kind.SEVERAL:
            with suppress(Error):  # they are of i, or else the query itself will say what is wrong
                names.update(node.op.names(Selection.everything(frame).schema("f")))
        elif node.kind is Kind.FUNCTION and not node.args:
            with suppress(ValueError, TypeError):
                names.update(inspect.signature(node.op).parameters)
    return names


def width_of(frame: Frame, roots: Iterable[Node]) -> float:
    """About how many bytes of each row they read."""
    names = names_in(roots, frame)
    return sum(row_bytes(v) for name, v in frame.columns.items() if name in names or "SD" in names)


def full_width(frame: Frame) -> float:
    return sum(map(row_bytes, frame.columns.values()))


def query_width(frame: Frame, query: Query) -> float:
    if query.j is None:
        return full_width(frame)
    roots = [*roots_of_i(query), *roots_of_j(query), *roots_of_by(query), *roots_of_having(query)]
    written = [name for name, _ in query.j.items] if isinstance(query.j, let) else []
    outputs = (frame.columns.get(name or "") for name in written)
    return width_of(frame, roots) + sum(8 if v is None else row_bytes(v) for v in outputs)


def working_bytes(rows: int, width: float) -> float:
    """What a query takes to work on those rows at once: a copy of them, and some positions."""
    return rows * (2 * width + 16)


def rows_at_once(width: float) -> int:
    """The most rows to take when each further batch would cost another pass through the table."""
    room = min(spare_bytes() / 3, _MOST_BATCHES_AT_ONCE * current.batch_bytes)
    return max(int(room / working_bytes(1, width)), 1)
