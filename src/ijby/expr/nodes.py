"""The nodes of an expression, and the one walk over them, which never recurses."""

import enum
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, TypeAlias, TypeVar

from ijby.data.python import item, to_list

T = TypeVar("T")


class Kind(enum.Enum):
    """What a node does with its `op`. The evaluator knows these, and no function's name."""

    COLUMN = enum.auto()  # op: a name. The label is its table: "f", "fx" or "fi"
    CONSTANT = enum.auto()  # op: a Vector of one value
    VALUES = enum.auto()  # op: a Vector, the same for each group
    SYMBOL = enum.auto()  # op: "N", "I", "GRP" or "NGRP"

    EACH_ROW = enum.auto()  # op(*vectors), each with a value for every row or one for all
    REDUCTION = enum.auto()  # op(groups, *vectors) gives a value for each group
    IN_ROW_ORDER = enum.auto()  # op(groups, *vectors) gives a value for each row
    # If it has the option `by_group`, that is set to whether the query groups its rows.
    LOOKUP = enum.auto()  # op(groups, vector, *others), where the others have rows of their own
    FUNCTION = enum.auto()  # op: a user's function, called once for each group

    TAKE = enum.auto()  # the rows of the first argument that the second, a RULE, picks
    RULE = enum.auto()  # op(groups, *vectors) picks rows; without an op, the argument says which
    OVER = enum.auto()  # the first argument, computed in groups made by the others
    KEY = enum.auto()  # one of a list of arguments, where several columns are spliced in.
    # Its op is whether it descends, which the parent gets if its option `descending` is None.

    SEVERAL = enum.auto()  # op(columns) gives names. The label is as for COLUMN
    RENAME = enum.auto()  # op(dict of name -> node) gives another such dict

    __hash__ = object.__hash__  # Enum's own is written in Python


# Named here because `Kind.X` takes as long as three calls, before Python 3.12.
_COLUMN, _IN_ROW_ORDER = Kind.COLUMN, Kind.IN_ROW_ORDER
_READS_TABLE = {Kind.COLUMN, Kind.SYMBOL, Kind.FUNCTION, Kind.OVER, Kind.SEVERAL}
_NEEDS_NAMES = {Kind.SEVERAL, Kind.RENAME}
_ROW_BY_ROW = {Kind.COLUMN, Kind.CONSTANT, Kind.EACH_ROW, Kind.KEY, *_NEEDS_NAMES}
_NO_OPTIONS: Mapping[str, Any] = {}


class Node:
    """One step of an expression. `options` go to `op` by keyword; `label` is its spelling.

    `free` tells that it needs a table, and `several` that names in it are still to be expanded.
    """

    __slots__ = ("args", "free", "kind", "label", "op", "options", "several")

    def __init__(
        self,
        kind: Kind,
        op: Any,
        label: str = "",
        args: tuple["Node", ...] = (),
        options: Mapping[str, Any] = _NO_OPTIONS,
    ) -> None:
        self.kind = kind
        self.op = op
        self.label = label
        self.args = args
        self.options = options
        self.free: bool = kind in _READS_TABLE or (kind is _IN_ROW_ORDER and not args)
        self.several: bool = kind in _NEEDS_NAMES
        for arg in args:
            self.free |= arg.free
            self.several |= arg.several

    def with_args(self, args: Iterable["Node"]) -> "Node":
        return Node(self.kind, self.op, self.label, tuple(args), self.options)

    def __reduce__(self) -> tuple[Any, ...]:
        nodes = walk([self])
        place = {node: at for at, node in enumerate(nodes)}
        return _rebuilt, (
            [(n.kind, n.op, n.label, [place[a] for a in n.args], n.options) for n in nodes],
        )

    def __repr__(self) -> str:
        return transform(self, _spelling)


Children: TypeAlias = Callable[[Node], tuple[Node, ...]]


def walk(roots: Iterable[Node], children: Children = lambda node: node.args) -> list[Node]:
    """Each node once, after its arguments, from left to right."""
    done: dict[Node, None] = {}
    opened: set[Node] = set()
    stack = [*roots][::-1]
    while stack:
        node = stack.pop()
        if not node.args or node in opened:
            done[node] = None
        else:
            opened.add(node)
            stack.append(node)
            stack += children(node)[::-1]
    return list(done)


def transform(root: Node, step: Callable[[Node, list[T]], T]) -> T:
    """Folds a tree: `step` gets each node with the results for its arguments."""
    results: dict[Node, T] = {}
    for node in walk([root]):
        results[node] = step(node, [results[arg] for arg in node.args])
    return results[root]


def rewritten(roots: Sequence[Node], change: Callable[[Node, Node], Node]) -> list[Node]:
    """`change` gets each node, and the same with its new arguments.

    Nodes that were shared stay so, as a random pick of rows must.
    """
    new: dict[Node, Node] = {}
    for node in walk(roots):
        args = tuple(new[arg] for arg in node.args)
        new[node] = change(node, node if args == node.args else node.with_args(args))
    return [new[root] for root in roots]


def replaced(roots: Sequence[Node], known: Mapping[Node, Node]) -> list[Node]:
    return rewritten(roots, known.get)


def column(name: str, table: str = "f") -> Node:
    return Node(_COLUMN, name, table)


def columns_in(root: Node) -> list[Node]:
    return [node for node in walk([root]) if node.kind is Kind.COLUMN]


def calls_function(roots: Iterable[Node]) -> bool:
    return any(node.kind is Kind.FUNCTION for node in walk(roots))


def terms_of(root: Node) -> list[Node]:
    """The conditions that `&` joins."""

    def joined(node: Node) -> tuple[Node, ...]:
        return node.args if node.label == "&" else ()

    return [node for node in walk([root], joined) if node.label != "&"]


def is_row_by_row(root: Node) -> bool:
    """Whether a row's answer is the same whichever other rows are present."""

    def operands(node: Node) -> tuple[Node, ...]:
        among_constants = node.kind is Kind.LOOKUP and not any(arg.free for arg in node.args[1:])
        return node.args[:1] if among_constants else node.args

    nodes = walk([root], operands)
    return all(node.kind in _ROW_BY_ROW or len(operands(node)) < len(node.args) for node in nodes)


def _rebuilt(flat: list[tuple[Kind, Any, str, list[int], Mapping[str, Any]]]) -> Node:
    nodes: list[Node] = []
    for kind, op, label, args, options in flat:
        nodes.append(Node(kind, op, label, tuple(nodes[at] for at in args), options))
    return nodes[-1]


_SPELLING_WIDTH = 400
_VALUES_SHOWN = 3


def _spelling(node: Node, args: list[str]) -> str:
    text = (
        _leaf_spelling(node) if not args and node.kind not in _CALLS else _call_spelling(node, args)
    )
    return text if len(text) <= _SPELLING_WIDTH else "…" + text[-_SPELLING_WIDTH:]


_CALLS = (Kind.IN_ROW_ORDER, Kind.RULE)


def _leaf_spelling(node: Node) -> str:
    match node.kind:
        case Kind.COLUMN:
            return (
                f"{node.label}.{node.op}"
                if node.op.isidentifier()
                else f"{node.label}[{node.op!r}]"
            )
        case Kind.CONSTANT:
            return repr(item(node.op))
        case Kind.VALUES:
            head = repr(to_list(node.op.read(0, min(len(node.op), _VALUES_SHOWN))))
            return head if len(node.op) <= _VALUES_SHOWN else head[:-1] + ", …]"
        case Kind.FUNCTION:
            return str(getattr(node.op, "__name__", "function"))
    return str(node.op)


def _call_spelling(node: Node, args: list[str]) -> str:
    label = node.label
    if node.kind is Kind.TAKE:
        return f"{args[0]}[{args[1]}]"
    if node.kind is Kind.KEY:
        return f"-{args[0]}" if node.op else args[0]
    if not label:
        return args[0]
    if label.startswith("."):
        return f"{args[0]}{label}({', '.join(args[1:])})"
    if label[0].isalpha():
        return f"{label}({', '.join(args)})"
    return f"{label}{args[0]}" if len(args) == 1 else f"({args[0]} {label} {args[1]})"
