"""Some of a table's rows, which a query takes for the whole table."""

from collections.abc import Iterator

import numpy as np

from ijby.data.arrays import Array, gather
from ijby.data.deferred import Excerpted
from ijby.data.dtypes import INT64
from ijby.data.frame import Frame
from ijby.data.rows import Rows
from ijby.data.vector import Vector
from ijby.progress import Progress
from ijby.query.scope import Scope, Wrap
from ijby.query.selection import Selection


class Excerpt(Frame):
    """The rows from `origin` on, or at those ascending int64 positions, of `whole`.

    A column is read when a query first touches it, so to make one costs nothing at any size.
    """

    __slots__ = ("origin", "whole")

    def __init__(self, whole: Frame, origin: int | Array, size: int) -> None:
        columns = {name: Excerpted(vector, origin, size) for name, vector in whole.columns.items()}
        super().__init__(dict(columns), whole.key)
        self.whole, self.origin = whole, origin

    @staticmethod
    def all_of(whole: Frame) -> "Excerpt":
        return Excerpt(whole, 0, whole.nrow)

    @property
    def table_rows(self) -> int:
        return self.whole.nrow

    @property
    def positions(self) -> Array:
        origin = self.origin
        return np.arange(origin, origin + self.nrow) if isinstance(origin, int) else origin

    def positions_of(self, rows: Rows) -> Vector:
        places = Vector.of_positions(rows.positions)
        return Vector(INT64, self.positions_at(places.data), places.mask)

    def positions_at(self, places: Array) -> Array:
        if isinstance(self.origin, int):
            return np.add(places, self.origin, dtype=np.int64)
        return gather(self.origin, places)

    def part(self, start: int, stop: int) -> "Excerpt":
        origin = self.origin + start if isinstance(self.origin, int) else self.origin[start:stop]
        return Excerpt(self.whole, origin, stop - start)

    def none(self) -> "Excerpt":
        """With no rows: only names and types."""
        return self.part(0, 0)

    def empty_scope(self, wrap: Wrap) -> Scope:
        """In which to expand names and find types, without reading a row."""
        return Scope(Selection.everything(self.none()), wrap)

    def parts(self, step: int, label: str) -> Iterator["Excerpt"]:
        """At least one. `label` is what a progress bar calls the work."""
        with Progress(label, self.nrow, " rows") as progress:
            for start in range(0, max(self.nrow, 1), step):
                yield self.part(start, min(start + step, self.nrow))
                progress.advance(min(step, self.nrow - start))


def at_positions(whole: Frame, positions: Array) -> Excerpt:
    """Requires: they ascend, and none is repeated."""
    size = len(positions)
    is_range = size > 0 and positions.item(-1) - positions.item(0) == size - 1
    return Excerpt(whole, positions.item(0) if is_range else positions, size)
