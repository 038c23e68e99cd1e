"""Evaluates expressions, each node once for all groups."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from ijby.compute import picks
from ijby.compute.exact import described
from ijby.compute.grouping import find_groups
from ijby.compute.groups import Groups, whole
from ijby.compute.logic import is_true
from ijby.compute.lookup import Among
from ijby.data.arrays import Positions
from ijby.data.dtypes import BOOL
from ijby.data.frame import Frame
from ijby.data.rows import Rows
from ijby.data.vector import Vector
from ijby.errors import InvalidError, KindError
from ijby.expr.nodes import Kind, Node, walk
from ijby.query.callback import call_function
from ijby.query.returns import Returned
from ijby.query.scope import Scope
from ijby.query.selection import Selection
from ijby.query.values import (
    CONSTANT,
    LISTED,
    PER_GROUP,
    ROWS,
    Value,
    as_rows,
    common_groups,
    conformed,
)

_COLUMN, _OVER, _TAKE = Kind.COLUMN, Kind.OVER, Kind.TAKE


def evaluate_items(roots: Sequence[Node], scope: Scope) -> list[Value | Returned]:
    """A function among the roots may give several columns. Requires: the roots are expanded."""
    nodes = walk(roots, _operands)
    # A long chain holds only what it still needs.
    spent = _spent_after(nodes, roots) if len(nodes) > len(roots) + 2 else {}
    results: dict[Node, Any] = {}
    for node in nodes:
        args = [_as_argument(results[arg]) for arg in _operands(node)] if node.args else []
        results[node] = _STEPS[node.kind](node, args, scope)
        for arg in spent.get(node, ()):
            del results[arg]
    return [results[root] for root in roots]


def _spent_after(nodes: Sequence[Node], roots: Sequence[Node]) -> dict[Node, list[Node]]:
    """For each node, those whose results it is the last to need."""
    last_use = {arg: node for node in nodes for arg in _operands(node)}
    for root in roots:
        last_use.pop(root, None)
    spent: dict[Node, list[Node]] = {}
    for arg, node in last_use.items():
        spent.setdefault(node, []).append(arg)
    return spent


def _as_argument(result: Any) -> Any:
    return result.single() if type(result) is Returned else result


def evaluate_all(roots: Sequence[Node], scope: Scope) -> list[Value]:
    return list(map(_as_argument, evaluate_items(roots, scope)))


def evaluate(root: Node, scope: Scope) -> Value:
    """One expression, which must be of one column."""
    node = scope.expand(root)
    if isinstance(node, dict):
        if len(node) != 1:
            raise InvalidError(
                f"{root!r} is {len(node)} columns, where one is needed. Combine them, as with "
                ".any(axis=1) or .all(axis=1)."
            )
        (node,) = node.values()
    return evaluate_all([node], scope)[0]


def columns_of(roots: Sequence[Node], scope: Scope) -> list[Vector]:
    """Each expression with a value for each of the scope's rows."""
    return [conformed(value, scope.groups) for value in evaluate_all(roots, scope)]


def evaluate_alone(root: Node) -> Value:
    """An expression that needs no table."""
    return evaluate_all([root], _NO_TABLE)[0]


def _operands(node: Node) -> tuple[Node, ...]:
    """The arguments that are evaluated in the node's own scope."""
    if node.kind is _TAKE and node.args[0].kind is _COLUMN:
        return node.args[1:]  # of a column, only the rows that are picked need be read
    return () if node.kind is _OVER else node.args


def _options(node: Node) -> Mapping[str, Any]:
    if node.options.get("descending", False) is None:
        return {**node.options, "descending": [key.op for key in node.args]}
    return node.options


def _count_for(values: Sequence[Value], scope: Scope) -> tuple[int, bool]:
    """The number of groups to compute for: one, if the values are the same for all."""
    for value in values:
        if not value.is_shared:
            return scope.groups.count, False
    return (1, True) if values else (scope.groups.count, False)


def _rows_value(vector: Vector, groups: Groups, shared: bool) -> Value:
    return Value(vector, LISTED) if shared else Value(vector, ROWS, groups)


def _single_value(vector: Vector, shared: bool) -> Value:
    return Value(vector, CONSTANT if shared else PER_GROUP)


def _each_row(node: Node, args: list[Value], scope: Scope) -> Value:
    count, shared = _count_for(args, scope)
    groups = common_groups(args, count)
    if groups is None:
        result = node.op(*(arg.vector for arg in args), **node.options)
        return _single_value(result.repeated(count), shared)
    result = node.op(*[conformed(arg, groups, repeat=False) for arg in args], **node.options)
    return _rows_value(result.repeated(groups.nrow), groups, shared)


def _aligned(args: list[Value], scope: Scope) -> tuple[Groups, list[Vector], bool]:
    """The arguments, each with a value for each of the same rows."""
    if len(args) == 1 and args[0].groups is not None:
        return args[0].groups, [args[0].vector], False
    count, shared = _count_for(args, scope)
    if not args:
        return scope.groups, [], shared
    groups = common_groups(args, count) or as_rows(args[0], count)[1]
    return groups, [conformed(arg, groups) for arg in args], shared


def _reduction(node: Node, args: list[Value], scope: Scope) -> Value:
    groups, vectors, shared = _aligned(args, scope)
    return _single_value(node.op(groups, *vectors, **node.options), shared)


def _in_row_order(node: Node, args: list[Value], scope: Scope) -> Value:
    groups, vectors, shared = _aligned(args, scope)
    options = _options(node)
    if "by_group" in options:
        options = {**options, "by_group": not shared and (bool(scope.keys) or groups.count != 1)}
    return _rows_value(node.op(groups, *vectors, **options), groups, shared)


def _lookup(node: Node, args: list[Value], scope: Scope) -> Value:
    count, shared = _count_for(args, scope)
    vector, groups = as_rows(args[0], count)
    if all(arg.is_shared for arg in args[1:]):
        others = [Among(arg.vector, None) for arg in args[1:]]
    else:
        theirs, vectors, _ = _aligned(args[1:], scope)
        others = [Among(other, theirs) for other in vectors]
    result = node.op(groups, vector, *others, **node.options)
    return (
        _single_value(result, shared) if args[0].is_single else _rows_value(result, groups, shared)
    )


class _Rule:
    """Picks rows once for each layout that it is used on, so that `SD[...]` picks them once."""

    def __init__(self, node: Node, args: list[Value], scope: Scope) -> None:
        self._node = node
        self.args = args
        self._picked: dict[Groups, tuple[Positions, Groups | None]] = {}
        self._among: dict[Rows, Rows] = {}

    def among(self, rows: Rows, groups: Groups) -> Rows:
        """Those that it picks of a table's rows, which `groups` shares out."""
        if rows not in self._among:
            self._among[rows] = rows.then(Rows.at(self.pick(groups)[0]))
        return self._among[rows]

    def pick(self, groups: Groups) -> tuple[Positions, Groups | None]:
        """The rows, and their groups, or None if there is one for each."""
        if groups not in self._picked:
            if self._node.op is None:
                self._picked[groups] = _pick_by_index(self.args[0], groups)
            else:
                vectors = [conformed(arg, groups) for arg in self.args]
                self._picked[groups] = self._node.op(groups, *vectors, **_options(self._node))
        return self._picked[groups]


def _pick_by_index(index: Value, groups: Groups) -> tuple[Positions, Groups | None]:
    vector = index.vector
    is_empty_list = index.shape is LISTED and not len(vector)
    if vector.dtype is BOOL and not is_empty_list:
        if index.shape is LISTED and (groups.sizes != len(vector)).any():
            raise InvalidError(f"{len(vector):,} booleans cannot pick rows: give one for each row.")
        return picks.by_flags(groups, is_true(conformed(index, groups)))
    if not vector.dtype.is_whole:
        raise KindError(f"rows are picked by integers or booleans, not by {described(vector)}.")
    if index.is_single:
        return picks.at_positions(groups, vector, None), None
    vector, owners = as_rows(index, groups.count)
    return picks.at_positions(groups, vector, owners.ids), owners


def _take(node: Node, args: list[Any], scope: Scope) -> Value:
    rule, column = args[-1], node.args[0]
    if node.args[1].op is picks.top and node.args[1].args[0] is column:
        count, shared = _count_for(rule.args, scope)
        vector, groups = as_rows(rule.args[0], count)
        if (best := picks.top_values(groups, vector, **node.args[1].options)) is not None:
            return _rows_value(*best, shared)
    if len(args) == 1 and scope.has_rows_of(column.label, column.op):
        source = scope.selection.source(column.label, column.op)
        taken = rule.among(scope.selection.rows_of(source), scope.groups).of(source.vector)
        picked = rule.pick(scope.groups)[1]
        return Value(taken, PER_GROUP) if picked is None else Value(taken, ROWS, picked)
    subject = args[0] if len(args) > 1 else scope.column(column.label, column.op)
    count, shared = _count_for([subject, *rule.args], scope)
    vector, groups = as_rows(subject, count)
    rows, picked = rule.pick(groups)
    taken = vector.take(rows)
    return _single_value(taken, shared) if picked is None else _rows_value(taken, picked, shared)


def _over(node: Node, args: list[Value], scope: Scope) -> Value:
    selection, kept = scope.before or (scope.selection, None)
    inner = Scope(selection, scope.wrap)
    vectors = columns_of(node.args[1:], inner)
    inner.groups = find_groups(vectors)
    labels = (repr(key).removeprefix("f.") for key in node.args[1:])
    inner.keys = {
        name: v.take(inner.groups.firsts) for name, v in zip(labels, vectors, strict=True)
    }
    (result,) = columns_of(node.args[:1], inner)
    return scope.per_row(result if kept is None else kept.of(result))


_STEPS: dict[Kind, Callable[[Node, list[Any], Scope], Any]] = {
    Kind.COLUMN: lambda node, args, scope: scope.column(node.label, node.op),
    Kind.CONSTANT: lambda node, args, scope: Value(node.op, CONSTANT),
    Kind.VALUES: lambda node, args, scope: Value(node.op, LISTED),
    Kind.SYMBOL: lambda node, args, scope: scope.symbol(node.op),
    Kind.KEY: lambda node, args, scope: args[0],
    Kind.EACH_ROW: _each_row,
    Kind.REDUCTION: _reduction,
    Kind.IN_ROW_ORDER: _in_row_order,
    Kind.LOOKUP: _lookup,
    Kind.FUNCTION: call_function,
    Kind.RULE: _Rule,
    Kind.TAKE: _take,
    Kind.OVER: _over,
}

_NO_TABLE = Scope(Selection.everything(Frame({})), lambda frame: frame, whole(0))


def ordered_rows(rule: Node, scope: Scope) -> Positions:
    """The rows that a rule such as `order(...)` picks from an ungrouped scope."""
    expanded = scope.expand(rule)
    assert isinstance(expanded, Node)
    return _Rule(expanded, evaluate_all(expanded.args, scope), scope).pick(scope.groups)[0]
