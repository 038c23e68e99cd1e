"""A choice of rows: the one way in which a query reads a column."""

from collections.abc import Sequence

from ijby.data.arrays import Mask, Positions, Route, Test, gather, has_gaps, is_set, sequence
from ijby.data.routes import SIFTED_SHARE, Mover, Sieve
from ijby.data.vector import Vector, take_all
from ijby.settings import current


class Rows:
    """Rows of a table, as a contiguous range or as positions, where -1 is a row of missing values.

    `ascending` promises that they are real rows in the table's order, so that its key holds.
    """

    __slots__ = ("_complete", "_mover", "_positions", "ascending", "count", "is_range", "start")

    def __init__(
        self,
        start: int,
        count: int,
        positions: Positions | None,
        ascending: bool,
        mover: Mover | None = None,
    ) -> None:
        self.start = start
        self.count = count
        self.ascending = ascending
        self.is_range = positions is None and mover is None
        self._positions = positions
        self._mover = mover
        self._complete = True if ascending else None

    @staticmethod
    def between(start: int, stop: int) -> "Rows":
        return Rows(start, stop - start, None, True)

    @staticmethod
    def at(positions: Positions, ascending: bool = False) -> "Rows":
        return Rows(0, len(positions), positions, ascending)

    @staticmethod
    def where(flags: Mask) -> "Rows":
        return Rows.passing([is_set(flags)])

    @staticmethod
    def passing(tests: Sequence[Test], wanted: Sequence[Vector] = ()) -> "Rows":
        """Those that pass all the tests. It is quicker to say which columns will be `wanted`."""
        return Rows.sifted(Sieve.of(tests, [vector.data for vector in wanted]))

    @staticmethod
    def sifted(sieve: Sieve) -> "Rows":
        if sieve.count == sieve.size:
            return Rows.between(0, sieve.size)
        if sieve.count < sieve.size * SIFTED_SHARE:
            return Rows.at(sieve.rows, ascending=True)
        return Rows(0, sieve.count, None, True, sieve)

    @staticmethod
    def moved_by(mover: Mover, count: int, complete: bool = False) -> "Rows":
        """`complete` promises that every row is a real one."""
        rows = Rows(0, count, None, False, mover)
        rows._complete = complete or None
        return rows

    @property
    def positions(self) -> Positions:
        if self._mover is not None:
            return self._mover.rows
        return sequence(self.count, self.start) if self._positions is None else self._positions

    @property
    def complete(self) -> bool:
        """Whether every row is a real one."""
        if self._complete is None:
            self._complete = not has_gaps(self.positions)
        return self._complete

    def of(self, vector: Vector) -> Vector:
        if self.is_range:
            return vector.read(self.start, self.start + self.count)
        if self._positions is not None and len(vector.data) < current.routed_cells:
            return vector.take(self._positions, bool(self._complete))
        return self.of_all([vector])[0]

    def of_all(self, vectors: Sequence[Vector]) -> list[Vector]:
        """Requires: every vector that these rows are ever taken from has one length."""
        if self.is_range or not vectors:
            return [vector.read(self.start, self.start + self.count) for vector in vectors]
        if self._mover is None:
            self._mover = Route(self.positions, len(vectors[0]))
        return take_all(vectors, self._mover, bool(self._complete))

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
