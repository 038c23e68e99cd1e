"""What a query needs in order to take its groups a few at a time."""

from collections.abc import Callable, Iterable

from ijby.compute import cast, categories
from ijby.compute.exact import concat
from ijby.data.dtypes import CATEGORY
from ijby.data.frame import Frame
from ijby.data.vector import Vector
from ijby.errors import InvalidError, in_clause, listed, shown
from ijby.expr.nodes import Kind, Node, walk

_LEVEL_MAKERS = (categories.of_values, categories.of_computed_levels, categories.relevel)


class Numbering:
    """Counts groups across batches, for GRP. `total` is called only if NGRP is needed."""

    def __init__(self, total: Callable[[], int]) -> None:
        self.done = 0
        self.total = total


def makes_levels(node: Node) -> bool:
    """Whether it gives a category whose levels depend on all the rows."""
    if node.kind is Kind.EACH_ROW and node.op is cast.astype:
        return node.options["dtype"] is CATEGORY
    return node.kind in (Kind.EACH_ROW, Kind.LOOKUP) and node.op in _LEVEL_MAKERS


def spans_groups(roots: Iterable[Node]) -> bool:
    """Whether a group's value depends on the others: on their rows, or on their random draws."""
    return any(
        node.kind is Kind.OVER or node.options.get("seed") is not None or makes_levels(node)
        for node in walk(roots)
    )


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
            columns[name] = concat(
                [p.columns[name] if name in p.columns else vector.blank(p.nrow) for p in parts]
            )
    return columns
