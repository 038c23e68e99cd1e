"""Rows in which nothing is missing."""

from collections.abc import Iterable
from functools import reduce

from ijby.data.arrays import either
from ijby.data.frame import Frame, Names
from ijby.data.rows import Rows
from ijby.data.vector import Vector


def complete_rows(vectors: Iterable[Vector], nrow: int) -> Rows:
    missing = reduce(either, map(Vector.missing, vectors), None)
    return Rows.between(0, nrow) if missing is None else Rows.where(~missing)


def dropna(frame: Frame, names: Names) -> Frame:
    return frame.take(complete_rows(frame.vectors(names), frame.nrow))
