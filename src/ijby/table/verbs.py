"""The methods that make a new table of some rows, or of two tables."""

from typing import Any, Self

from ijby.column import Column
from ijby.compute.convert import as_frame
from ijby.compute.groups import whole
from ijby.data.arrays import check_rows
from ijby.data.frame import Frame, Names
from ijby.data.state import State
from ijby.data.vector import Vector
from ijby.errors import checked_count, checked_flag
from ijby.expr.methods import sample_rule
from ijby.keywords import methods_check_keywords
from ijby.query.names import names_or_all
from ijby.table.queries import Queries
from ijby.verbs import distinct


@methods_check_keywords
class Verbs(Queries):
    __slots__ = ()

    def head(self, n: int = 6) -> Self:
        """The first n rows, or all but the last -n.

        >>> T = DataTable(g=["a", "b", "a"], v=[1, 2, 3])
        >>> T.head(1).rows()
        [('a', 1)]
        """
        result: Self = self[: checked_count("n", n)]
        return result

    def tail(self, n: int = 6) -> Self:
        """The last n rows, or all but the first -n.

        >>> T = DataTable(g=["a", "b", "a"], v=[1, 2, 3])
        >>> T.tail(1).rows()
        [('a', 3)]
        """
        result: Self = self[-n if checked_count("n", n) else self._frame.nrow :]
        return result

    def copy(self) -> Self:
        """An independent table. It costs nothing until one of the two is written.

        >>> T = DataTable(g=["a", "b", "a"], v=[1, 2, 3])
        >>> T.copy()[:, let(v=0)]["v"].sum(), T["v"].sum()
        (0, 6)
        """
        return self._of(self._frame)

    def equals(self, other: object) -> bool:
        """Whether it has the same names, types and values in the same order. Keys may differ.

        >>> DataTable(v=[None, 1]).equals(DataTable(v=[None, 1]))
        True
        """
        return isinstance(other, State) and distinct.same_tables(self._frame, other._frame)

    def describe(self) -> Self:
        """A row for each column: its type, its counts, and where they apply its statistics.

        >>> T = DataTable(g=["a", "b", "a"], v=[1, 2, 3])
        >>> T.describe()[:, ["column", "unique", "max"]].rows()
        [('g', 2, 'b'), ('v', 3, 3)]
        """
        from ijby.verbs import summary

        return self._of(summary.describe(self._frame))

    def unique(self, by: object = None, from_last: bool = False) -> Self:
        """The first of each set of rows that are equal in the columns `by`, or in all.

        >>> T = DataTable(g=["a", "b", "a"], v=[1, 2, 3])
        >>> T.unique("g", from_last=True).rows()
        [('b', 2), ('a', 3)]
        """
        frame = self._frame
        backward, names = checked_flag("from_last", from_last), names_or_all(frame, by)
        if frame.is_stored and names:
            return self._of(self._distinct_rows(frame, names, backward).loaded())
        return self._of(distinct.unique(frame, names, backward))

    def _distinct_rows(self, frame: Frame, names: Names, last: bool) -> Frame:
        from ijby.batched.distinct import distinct_rows

        return distinct_rows(frame, names, last, self._of)

    def duplicated(self, by: object = None, from_last: bool = False) -> Column:
        """Whether each row equals an earlier one in the columns `by`, or in all.

        >>> T = DataTable(g=["a", "b", "a"], v=[1, 2, 3])
        >>> T.duplicated("g")
        Column([False, False, True], bool)
        """
        frame = self._frame
        backward = checked_flag("from_last", from_last)
        return Column(distinct.duplicated(frame, names_or_all(frame, by), backward))

    def uniqueN(self, by: object = None) -> int:
        """The number of distinct rows in the columns `by`, or in all.

        >>> T = DataTable(g=["a", "b", "a"], v=[1, 2, 3])
        >>> T.uniqueN("g")
        2
        """
        frame = self._frame
        if (names := names_or_all(frame, by)) and frame.is_stored:
            return self._distinct_rows(frame, names, last=False).nrow
        return distinct.count_unique(frame, names)

    def dropna(self, cols: object = None) -> Self:
        """The rows that have no missing value in the columns `cols`, or in any.

        >>> DataTable(a=[1, None], b=[2, 3]).dropna().rows()
        [(1, 2)]
        """
        from ijby.verbs import gaps

        frame = self._frame
        return self._of(gaps.dropna(frame, names_or_all(frame, cols)))

    def sample(
        self,
        n: int | None = None,
        *,
        frac: float | None = None,
        replace: bool = False,
        seed: int | None = None,
    ) -> Self:
        """n rows at random, or the share `frac`.

        >>> T = DataTable(g=["a", "b", "a"], v=[1, 2, 3])
        >>> len(T.sample(2))
        2
        """
        frame, rule = self._frame, sample_rule(n, frac, replace, seed)
        check_rows(frame.nrow, "a table to sample from")
        picked = self._of(frame)[rule.op(whole(frame.nrow), **rule.options).rows]
        return self._of(Frame(picked._frame.columns))

    def split(self, by: object) -> dict[Any, Self]:
        """A table for each group, under its value, or its tuple of values for several columns.

        >>> T = DataTable(g=["a", "b", "a"], v=[1, 2, 3])
        >>> T.split("g")["a"].rows()
        [('a', 1), ('a', 3)]
        """
        from ijby.verbs import groups

        parts = groups.split(self._frame, by, self._of)
        return {label: self._of(part) for label, part in parts.items()}

    def merge(
        self,
        other: object,
        on: object = None,
        *,
        left_on: object = None,
        right_on: object = None,
        how: str = "inner",
        suffixes: tuple[str, str] = ("_x", "_y"),
        sort: bool = True,
        validate: str | None = None,
        indicator: str | bool | None = None,
        allow_cartesian: bool = False,
    ) -> Self:
        """Joins on equal columns, which come first; then come this table's others, then `other`'s.

        `on`: by default the shared key, or else this table's key, or else all shared names.
        `how`: "inner", "left", "right", "full", "semi", "anti" or "cross".
        `sort`: sorts and keys the result by the columns joined on.
        `validate`: "1:1", "1:m" or "m:1", where keys must be unique on the side marked 1.
        `indicator`: names a column that says "left_only", "right_only" or "both".
        `allow_cartesian`: allows more matches than the two tables have rows.

        >>> T = DataTable(g=["a", "b", "a"], v=[1, 2, 3])
        >>> T.merge(DataTable(g=["a"], w=[9]), how="left").rows()
        [('a', 1, 9), ('a', 3, 9), ('b', 2, None)]
        """
        from ijby.verbs import merge

        options = merge.Options.checked(how, suffixes, sort, validate, indicator, allow_cartesian)
        x, y = self._frame, as_frame(other)
        return self._of(merge.merge(x, y, on, left_on, right_on, options, self._rows_matching))

    def _rows_matching(self, frame: Frame, names: Names, probes: list[Vector]) -> Frame:
        from ijby.batched import reading

        return reading.rows_matching(frame, names, probes, self._of)
