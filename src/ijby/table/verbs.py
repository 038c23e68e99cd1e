"""The methods that make a new table of some rows, or of two tables."""

from typing import Self

from ijby.column import Column
from ijby.data.state import State
from ijby.errors import (
    checked_count,
    checked_flag,
)
from ijby.query.names import names_or_all
from ijby.table.queries import Queries
from ijby.verbs import distinct, summary


class Verbs(Queries):
    __slots__ = ()

    def head(self, n: int = 6) -> Self:
        """The first n rows, or all but the last -n."""
        result: Self = self[: checked_count("n", n)]
        return result

    def tail(self, n: int = 6) -> Self:
        """The last n rows, or all but the first -n."""
        result: Self = self[-n if checked_count("n", n) else self._frame.nrow :]
        return result

    def copy(self) -> Self:
        """An independent table. It costs nothing until one of the two is written."""
        return self._of(self._frame)

    def equals(self, other: object) -> bool:
        """Whether it has the same names, types and values in the same order. Keys may differ."""
        return isinstance(other, State) and distinct.same_tables(self._frame, other._frame)

    def describe(self) -> Self:
        """A row for each column: its type, its counts, and where they apply its statistics."""
        return self._of(summary.describe(self._frame))

    def unique(self, by: object = None, from_last: bool = False) -> Self:
        """The first of each set of rows that are equal in the columns `by`, or in all."""
        frame = self._frame
        backward = checked_flag("from_last", from_last)
        return self._of(distinct.unique(frame, names_or_all(frame, by), backward))

    def duplicated(self, by: object = None, from_last: bool = False) -> Column:
        """Whether each row equals an earlier one in the columns `by`, or in all."""
        frame = self._frame
        backward = checked_flag("from_last", from_last)
        return Column(distinct.duplicated(frame, names_or_all(frame, by), backward))

    def uniqueN(self, by: object = None) -> int:
        """The number of distinct rows in the columns `by`, or in all."""
        frame = self._frame
        return distinct.count_unique(frame, names_or_all(frame, by))
