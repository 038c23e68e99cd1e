"""Matches the rows of two tables on pairs of their columns."""

from typing import NamedTuple

from ijby.compute.compare import of_one_family
from ijby.compute.matching import Matches, SortedBy, match
from ijby.data.frame import Frame, Names
from ijby.data.vector import Vector
from ijby.errors import in_clause, shown


class Pairing(NamedTuple):
    """The columns of each side, fit to compare, and the rows of Y that equal each row of X."""

    x: list[Vector]
    y: list[Vector]
    matches: Matches


def paired(x: Frame, x_names: Names, y: Frame, y_names: Names) -> Pairing:
    ours, theirs = [], []
    for name, a, b in zip(x_names, x.vectors(x_names), y.vectors(y_names), strict=True):
        with in_clause(f"column {shown(name)}"):
            a, b = of_one_family(a, b, "cannot match {} with {}")
        ours.append(a)
        theirs.append(b)
    is_sorted = y.key[: len(y_names)] == y_names and theirs == y.vectors(y_names)
    return Pairing(ours, theirs, match(theirs, ours, SortedBy(None) if is_sorted else None))
