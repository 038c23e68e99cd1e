"""Nodes from what a user writes."""

from collections.abc import Callable, Iterable
from typing import Any

from ijby.compute import logic, picks, reductions
from ijby.compute.convert import as_vector, is_column
from ijby.data.arrays import MAX_ROWS
from ijby.data.python import from_scalar, from_values, item
from ijby.errors import InvalidError, KindError, check_choice, checked_count, shown
from ijby.expr.nodes import Kind, Node, column, transform, walk
from ijby.keywords import checks_keywords

_PLAIN_SCALARS = {int, float, bool, str, type(None)}
_CONSTANT = Kind.CONSTANT


class HoldsNode:
    """The base of expressions and Columns."""

    __slots__ = ()

    @property
    def _node(self) -> Node:
        raise NotImplementedError


class Clause:
    """A part of a query that is not a value, such as `by(...)`."""

    __slots__ = ()


def to_node(value: object) -> Node:
    """Text is text here, not a name."""
    if isinstance(value, HoldsNode):
        return value._node
    if type(value) in _PLAIN_SCALARS:
        return Node(_CONSTANT, from_scalar(value))
    if type(value) is list and _PLAIN_SCALARS.issuperset(map(type, value)):
        return Node(Kind.VALUES, from_values(value))
    if isinstance(value, Clause):
        raise KindError(
            f"{type(value).__name__}(...) is not a value. It is a part of the query in its own "
            "right, as in DT[order(...), let(...), by(...), on(...)]."
        )
    if value is Ellipsis:
        raise KindError("... means nothing in a query. For all rows or columns, write a colon.")
    if isinstance(value, type):
        raise KindError(
            f"the type {value.__name__} is not a value. For the columns of a type write f[float], "
            "and to convert one, f.x.astype(float)."
        )
    if callable(value):
        return Node(Kind.FUNCTION, value)
    if isinstance(value, list | tuple) and any(map(_is_expression, set(map(type, value)))):
        raise KindError(
            "a list of expressions is not one value. Give each its own name, or pass them "
            "as separate arguments."
        )
    return Node(Kind.VALUES if is_column(value) else Kind.CONSTANT, as_vector(value))


def _is_expression(cls: type) -> bool:
    return issubclass(cls, HoldsNode) and not hasattr(cls, "_vector")


def call(kind: Kind, op: Callable[..., Any], label: str, /, *args: object, **options: Any) -> Node:
    return Node(kind, op, label, tuple(map(to_node, args)), options)


def named_nodes(items: Iterable[object]) -> list[Node]:
    """Where names are expected: text is a column, and a list of names is those columns."""
    nodes = []
    for given in items:
        if isinstance(given, list | tuple) and all(
            isinstance(part, str | HoldsNode) for part in given
        ):
            nodes += named_nodes(given)
        elif isinstance(given, str):
            nodes.append(column(given))
        elif (node := to_node(given)).kind is Kind.CONSTANT:
            raise KindError(f"{shown(given)} is neither a column's name nor an expression.")
        else:
            nodes.append(node)
    return nodes


def keys(nodes: Iterable[Node]) -> tuple[Node, ...]:
    """A list of arguments, into which several columns are spliced."""
    return tuple(Node(Kind.KEY, False, "", (node,)) for node in nodes)


def sort_keys(nodes: Iterable[Node]) -> tuple[Node, ...]:
    """The same, where a minus sign means descending, whatever the type."""
    result = []
    for node in nodes:
        descending = False
        while node.label == "-" and len(node.args) == 1:
            node, descending = node.args[0], not descending
        result.append(Node(Kind.KEY, descending, "", (node,)))
    return tuple(result)


class order(Clause):
    """Rows in the order of some columns or expressions. `-f.x` or `dt.desc("x")` descends.

    The sort is stable, and puts missing values last unless `na_last` is false.

    >>> T = DataTable(g=["a", "b", "a"], v=[1, 2, 3])
    >>> T[order("g", -f.v)].rows()
    [('a', 3), ('a', 1), ('b', 2)]
    """

    __slots__ = ("rule",)

    @checks_keywords
    def __init__(self, *columns: object, na_last: bool = True) -> None:
        check_choice("na_last", na_last, (True, False))
        if not (by := sort_keys(named_nodes(columns))):
            raise InvalidError('order() needs a column to sort by, as in order("a", -f.b).')
        options = {"descending": None, "na_last": na_last}
        self.rule = Node(Kind.RULE, picks.in_order, "order", by, options)

    def __repr__(self) -> str:
        return repr(self.rule)


def checked_slice(rows: slice) -> tuple[int | None, int | None, int]:
    parts = [
        None if part is None else checked_count("each part of a slice of rows", part)
        for part in (rows.start, rows.stop, rows.step)
    ]
    if parts[2] == 0:
        raise InvalidError("the step of a slice cannot be 0.")
    return parts[0], parts[1], parts[2] or 1


def rule_of(index: object) -> Node:
    """What picks the rows in `expression[index]`."""
    if isinstance(index, order):
        return index.rule
    if isinstance(index, slice):
        if any(isinstance(part, HoldsNode) for part in (index.start, index.stop)):
            raise KindError(
                "a slice has the same bounds in every group. For a computed number of rows, "
                "write a condition, as in SD[rowid() <= N // 2]."
            )
        start, stop, step = checked_slice(index)
        return call(Kind.RULE, picks.by_slice, "slice", start=start, stop=stop, step=step)
    if isinstance(index, str | tuple | None):
        raise KindError(
            f"brackets after an expression pick rows, and {shown(index)} is not one. To pick "
            'columns as well, start from them, as in f["a", "b"][0].'
        )
    node = to_node(index)
    if node.kind is Kind.SYMBOL and node.op == "N":
        raise InvalidError("positions start at 0, so [N] is past the end. The last row is [-1].")
    return Node(Kind.RULE, None, "", (node,))


def take(subject: Node, rule: Node) -> Node:
    """In `SD[a][b]`, as in any chain on a table, `b` sees only the rows that `a` picked."""
    if _is_sorted(subject) and (n := _rows_reached(rule)) is not None:
        unsorted, by = subject.args
        first = Node(Kind.RULE, picks.first_in_order, "first", by.args, {**by.options, "n": n})
        subject = Node(Kind.TAKE, None, "", (unsorted, first))
        if rule.op is picks.head or rule.options == {"start": None, "stop": n, "step": 1}:
            return subject
    earlier, source = [], subject
    while source.kind is Kind.TAKE:
        earlier.append(source.args[1])
        source = source.args[0]
    if earlier and source.kind is Kind.SEVERAL and subject not in walk([rule]):
        rule = _after(rule, earlier[::-1])
    return Node(Kind.TAKE, None, "", (subject, rule))


def _is_sorted(node: Node) -> bool:
    return node.kind is Kind.TAKE and node.args[1].op is picks.in_order


def _rows_reached(rule: Node) -> int | None:
    """How many of a group's first rows a rule needs, if that is plain: the rest need no sort."""
    options = rule.options
    reach = None
    if rule.op is picks.head:
        reach = options["n"]
    elif rule.op is picks.by_slice and options["step"] > 0 and (options["start"] or 0) >= 0:
        reach = options["stop"]
    elif rule.op is None and rule.args[0].kind is Kind.CONSTANT:
        position = item(rule.args[0].op)
        reach = position + 1 if type(position) is int and position >= 0 else None
    return reach if reach is not None and 0 <= reach <= MAX_ROWS else None


def _after(rule: Node, earlier: list[Node]) -> Node:
    def picked(node: Node) -> Node:
        for step in earlier:
            node = Node(Kind.TAKE, None, "", (node, step))
        return node

    def step(node: Node, args: list[Node]) -> Node:
        if node.kind is Kind.OVER or (node.kind is Kind.FUNCTION and not args):
            raise InvalidError(
                "a function or .over() cannot pick among rows that were already picked from "
                "several columns. Make the second pair of brackets a query of its own."
            )
        if node.kind is Kind.SYMBOL and node.op == "N":
            return Node(Kind.REDUCTION, reductions.size, "N", (picked(ROW_POSITIONS),))
        if node.kind is Kind.IN_ROW_ORDER and not args:
            always = Node(Kind.EACH_ROW, logic.isna, ".isna", (ROW_POSITIONS,))
            return node.with_args([picked(always)])  # rowid() counts the rows of its argument
        is_position = node.kind is Kind.SYMBOL and node.op == "I"
        reads_rows = is_position or node.kind in (Kind.COLUMN, Kind.SEVERAL)
        return picked(node) if reads_rows else node.with_args(args)

    return transform(rule, step)


ROW_POSITIONS = Node(Kind.SYMBOL, "I")
