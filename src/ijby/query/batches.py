"""What a query needs in order to take its groups a few at a time."""

from collections.abc import Callable, Iterable

from ijby.compute import text
from ijby.compute.exact import concat
from ijby.compute.ordering import is_sorted
from ijby.data.dtypes import Kind as TypeKind
from ijby.data.frame import Frame
from ijby.data.vector import Vector
from ijby.errors import InvalidError, in_clause, listed, shown
from ijby.expr.nodes import Kind, Node, walk


class Numbering:
    """Counts groups across batches, for GRP. `total` is called only if NGRP is needed."""

    def __init__(self, total: Callable[[], int]) -> None:
        self.done = 0
        self.total = total


def spans_groups(roots: Iterable[Node]) -> bool:
    """Whether a group's value depends on the others: on their rows, or on their random draws."""
    return any(n.kind is Kind.OVER or n.options.get("seed") is not None for n in walk(roots))


def stacked(parts: list[Frame]) -> dict[str, Vector]:
    """A function that returned only None in some batch gave that one no columns, or a blank one."""
    if len(parts) == 1:
        return parts[0].columns

    def typed(part: Frame) -> set[str]:
        return {name for name, vector in part.columns.items() if not vector.is_untyped()}

    model = max(parts, key=lambda part: (len(typed(part)), len(part.columns))).columns
    for part in parts:
        lacks_some = part.nrow and part.columns.keys() < model.keys()
        if lacks_some or not typed(part) <= model.keys():
            raise InvalidError(
                f"a function gave the columns {listed(model)} for one group and "
                f"{listed(part.columns)} for another. Return the same ones, with None for a gap."
            )
    columns = {}
    for name, vector in model.items():
        with in_clause(f"j, for {shown(name)}"):
            columns[name] = _joined(
                [p.columns[name] if name in p.columns else vector.blank(p.nrow) for p in parts]
            )
    return columns


def _joined(vectors: list[Vector]) -> Vector:
    """Categories that were made from each batch's own labels get all the labels, sorted."""
    whole = concat(vectors)
    grew = whole.dtype.kind is TypeKind.CATEGORY and len(whole.pool) > len(vectors[0].pool)
    if grew and all(is_sorted([text.every_string(vector.pool)]) for vector in vectors):
        return text.as_category(text.every_string(whole.pool)).take(whole.data)
    return whole
