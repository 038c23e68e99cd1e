"""What a join compares: the pairs of columns that `on`, or else the key, stands for."""

import re
from typing import NamedTuple

from ijby.compute.compare import of_one_family
from ijby.compute.intervals import Term, in_level_terms
from ijby.data.frame import Frame, Names
from ijby.data.vector import Vector
from ijby.errors import ColumnError, InvalidError, in_clause, listed, no_such_column, shown
from ijby.expr.nodes import Kind, Node, column, columns_in, transform
from ijby.query.clauses import Condition, on
from ijby.query.evaluate import evaluate
from ijby.query.scope import Scope, Wrap
from ijby.query.selection import Selection
from ijby.query.values import conformed

_R_CONDITION = r"(.+?)\s*(==|[<>]=?)\s*(.+)"


class Pair(NamedTuple):
    """One condition of a join, `column op probes`. A side that is a plain column has a name."""

    column: Vector
    op: str
    probes: Vector
    name: str | None
    i_name: str | None
    i_names: Names  # every column of `i` that the probes are computed from
    label: str


def pairs_of(frame: Frame, other: Frame, options: on, wrap: Wrap, unnamed: int) -> list[Pair]:
    """The first `unnamed` columns of `other` were given by position: their names mean nothing."""
    conditions = conditions_of(frame, other, options, wrap, unnamed)
    return [_pair(condition, frame, other, wrap) for condition in conditions]


def conditions_of(
    frame: Frame, other: Frame, options: on, wrap: Wrap, unnamed: int
) -> list[Condition]:
    """Each with both its sides."""
    if options.conditions:
        return _named_conditions(frame, other, unnamed, options, wrap)
    return _key_conditions(frame, other, unnamed)


def _key_conditions(frame: Frame, other: Frame, unnamed: int) -> list[Condition]:
    if not frame.key:
        shared = [name for name in other.columns if name in frame.columns]
        example = listed(shared or list(frame.columns)[:1] or ["id"])
        raise InvalidError(
            f"a join needs to know which columns to match, and the table has no key. Name them, "
            f"as in DT[Y, on({example})], or set a key first: DT.setkey({example})."
        )
    names = list(zip(frame.key, other.key or other.columns, strict=False))
    if not names:
        raise InvalidError("i has no columns to join on.")
    for ours, theirs in names:
        if ours != theirs and ours in list(other.columns)[unnamed:]:
            raise InvalidError(
                f"the key's {shown(ours)} would be matched with {shown(theirs)} of i, though i "
                f"also has a column {shown(ours)}. Say which is meant, as in on({ours!r})."
            )
    return [Condition(column(ours), "==", column(theirs, "fi")) for ours, theirs in names]


def _named_conditions(
    frame: Frame, other: Frame, unnamed: int, options: on, wrap: Wrap
) -> list[Condition]:
    """A bare name pairs with the same name in `i`, or with its next column that has none."""
    conditions = [found for given in options.conditions for found in _each(given, frame, wrap)]
    names = list(other.columns)
    bare = {left.op for left, _, right in conditions if right is None}
    if not bare.issubset(names) and names == [f"V{at + 1}" for at in range(len(names))]:
        unnamed = len(names)  # a table such as CJ makes of values without names
    by_position = iter(names[:unnamed])

    def partner(name: str) -> Node:
        theirs = name if name in names[unnamed:] else next(by_position, None)
        if theirs is None and unnamed:
            raise InvalidError(
                f"on has {len(bare)} names, and i has no values left for {shown(name)}. "
                "Give J an argument for each name."
            )
        if theirs is None:
            raise no_such_column(name, names, "i")
        return column(theirs, "fi")

    return [c._replace(right=partner(c.left.op)) if c.right is None else c for c in conditions]


def _each(condition: Condition, frame: Frame, wrap: Wrap) -> list[Condition]:
    """A condition for each column that a bare name, or a choice such as `f[int]`, stands for."""
    if condition.right is not None:
        return [condition]
    found = Scope(Selection.everything(frame), wrap).expand(condition.left)
    names = [node.op for node in (found.values() if isinstance(found, dict) else [found])]
    if not names:
        raise InvalidError(f"{condition.left!r} picks no columns, so there is nothing to join on.")
    for name in names:
        if name not in frame.columns and (parts := re.fullmatch(_R_CONDITION, name)):
            ours, op, theirs = parts.groups()
            raise ColumnError(f"R's {shown(name)} is written f[{ours!r}] {op} fi[{theirs!r}].")
        frame.column(name)
    return [Condition(column(name), "==", None) for name in names]


def _pair(condition: Condition, frame: Frame, other: Frame, wrap: Wrap) -> Pair:
    left, op, right = condition
    assert right is not None
    for node in columns_in(right):
        if node.op not in other.columns:
            raise no_such_column(node.op, other.columns, "i")
    right = transform(right, _as_own)
    found = Scope(Selection.everything(other), wrap).expand(right)
    roots = found.values() if isinstance(found, dict) else [found]
    i_names = tuple(node.op for root in roots for node in columns_in(root))
    label = left.op if left.kind is Kind.COLUMN else repr(left)
    ours, probes = _side(left, frame, wrap), _side(right, other, wrap)
    with in_clause(f"the join on {shown(label)}"):
        ours, probes = of_one_family(ours, probes, "cannot match {} with {}")
        ours, _, probes = in_level_terms(Term(ours, op, probes))
    names = [node.op if node.kind is Kind.COLUMN else None for node in (left, right)]
    return Pair(ours, op, probes, names[0], names[1], i_names, label)


def _as_own(node: Node, args: list[Node]) -> Node:
    """With `fi` as `f`, to be computed on `i` alone."""
    label = "f" if node.label == "fi" else node.label
    return Node(node.kind, node.op, label, tuple(args), node.options)


def _side(root: Node, frame: Frame, wrap: Wrap) -> Vector:
    """One side of a condition, computed on its own table."""
    if root.kind is Kind.COLUMN:
        return frame.column(root.op)
    scope = Scope(Selection.everything(frame), wrap)
    return conformed(evaluate(root, scope), scope.groups)
