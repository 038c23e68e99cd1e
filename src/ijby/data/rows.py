"""A choice of rows: the one way in which a query reads a column."""

from collections.abc import Sequence

from ijby import _native
from ijby.data.arrays import Mask, Positions, Route, gather, sequence, which
from ijby.data.vector import Vector, has_gaps, take_all
from ijby.settings import current


class Rows:
    """Rows of a table, as a contiguous range or as positions, where -1 is a row of missing values.

    `ascending` promises that they are real rows in the table's order, so that its key holds.
    """

    __slots__ = ("_complete", "_positions", "_route", "ascending", "count", "start")

    def __init__(
        self, start: int, count: int, positions: Positions | None, ascending: bool
    ) -> None:
        self.start = start
        self.count = count
        self.ascending = ascending
        self._positions = positions
        self._route: Route | None = None
        self._complete = True if ascending else None

    @staticmethod
    def between(start: int, stop: int) -> "Rows":
        return Rows(start, stop - start, None, True)

    @staticmethod
    def at(positions: Positions, ascending: bool = False) -> "Rows":
        return Rows(0, len(positions), positions, ascending)

    @staticmethod
    def where(flags: Mask) -> "Rows":
        count = _native.count_set(flags)
        if count == len(flags):
            return Rows.between(0, count)
        return Rows(0, count, which(flags, count), True)

    @property
    def is_range(self) -> bool:
        return self._positions is None

    @property
    def positions(self) -> Positions:
        return sequence(self.count, self.start) if self._positions is None else self._positions

    @property
    def complete(self) -> bool:
        """Whether every row is a real one."""
        if self._complete is None:
            self._complete = not has_gaps(self.positions)
        return self._complete

    def of(self, vector: Vector) -> Vector:
        if self._positions is None:
            return vector.read(self.start, self.start + self.count)
        if len(vector.data) < current.routed_cells:
            return vector.take(self._positions, bool(self._complete))
        return self.of_all([vector])[0]

    def of_all(self, vectors: Sequence[Vector]) -> list[Vector]:
        """Requires: every vector that these rows are ever taken from has one length."""
        if self._positions is None or not vectors:
            return [vector.read(self.start, self.start + self.count) for vector in vectors]
        if self._route is None:
            self._route = Route(self._positions, len(vectors[0]))
        return take_all(vectors, self._route, bool(self._complete))

    def then(self, inner: "Rows") -> "Rows":
        """The rows that `inner` picks from among these."""
        if self.is_range and inner.is_range:
            return Rows(self.start + inner.start, inner.count, None, True)
        if self.is_range and self.start == 0:
            return inner
        if self.is_range and inner.complete:
            return Rows.at(inner.positions + self.start, inner.ascending)
        positions = gather(self.positions, inner.positions)
        return Rows.at(positions, self.ascending and inner.ascending)
