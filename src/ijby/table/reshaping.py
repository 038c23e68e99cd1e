"""The methods that give a table another shape."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Self

from ijby.data.frame import Names
from ijby.data.state import State
from ijby.errors import checked_flag
from ijby.keywords import methods_check_keywords
from ijby.query.names import names_of


@methods_check_keywords
class Reshaping(State):
    __slots__ = ()

    def melt(
        self,
        id_vars: object = None,
        measure_vars: object = None,
        variable_name: str = "variable",
        value_name: str | Sequence[str] = "value",
        na_rm: bool = False,
    ) -> Self:
        """Wide to long: stacks the columns `measure_vars`, and repeats the `id_vars` beside them.

        For several value columns, `measure_vars` is a dict of name -> columns, or a `dt.measure`.
        `na_rm` leaves out the rows in which any value is missing.

        >>> DataTable(id=[1], a=[2], b=[3]).melt("id").rows()
        [(1, 'a', 2), (1, 'b', 3)]
        """
        from ijby.verbs import melt

        drop = checked_flag("na_rm", na_rm)
        return self._of(
            melt.melt(self._frame, id_vars, measure_vars, variable_name, value_name, drop)
        )

    def dcast(
        self,
        rows: object,
        cols: object,
        value: object,
        fill: object = None,
        drop: bool | tuple[bool, bool] = True,
        sep: str = "_",
        margins: str | bool | None = None,
    ) -> Self:
        """Long to wide: a row for each combination of `rows`, and a column for each of `cols`.

        `rows` may be `...`, for the columns that neither `cols` nor `value` reads.
        `value` is a column, a reduction or a function, or a list or dict of them. A cell with no
        rows is `fill`. Without `drop`, combinations that do not occur are there too.
        `margins` is the label of a row and a column of totals.

        >>> T = DataTable(g=["a", "b", "a"], v=[1, 2, 3])
        >>> T.dcast("v", "g", N, fill=0).to_dict()
        {'v': [1, 2, 3], 'a': [1, 0, 1], 'b': [0, 1, 0]}
        """
        from ijby.verbs import dcast

        options = dcast.Options.checked(fill, drop, sep, margins)
        return self._of(dcast.dcast(self._frame, rows, cols, value, options, self._of))

    def transpose(self, keep_names: str | None = None, make_names: object = None) -> Self:
        """A column for each row, named by the column `make_names`, or V1, V2 and so on.

        `keep_names` names a first column, which holds the old names.

        >>> DataTable(a=[1, 2], b=[3, 4]).transpose(keep_names="name").rows()
        [('a', 1, 2), ('b', 3, 4)]
        """
        from ijby.verbs import transpose

        return self._of(transpose.transpose(self._frame, keep_names, make_names))

    def explode(self, cols: object, sep: str | None = None) -> Self:
        """A row for each item of a list, or each part of a text between `sep`s.

        Several columns go in step. A missing value or an empty list gives one row, missing there.

        >>> DataTable(id=[1], tags=["a,b"]).explode("tags", sep=",").rows()
        [(1, 'a'), (1, 'b')]
        """
        from ijby.verbs import explode

        frame = self._frame
        return self._of(explode.explode(frame, names_of(frame, [cols]), sep))

    def rollup(self, j: object, by: object, id: bool = False, label: object = None) -> Self:
        """`j` by all of `by`, then by all but the last, and so on up to the grand total.

        A column that a row totals over is missing, or shows `label`: one value, or a dict of them.
        `id` adds "grouping", with a bit set for each such column; the last column's is 1.

        >>> T = DataTable(g=["a", "b", "a"], v=[1, 2, 3])
        >>> T.rollup(f.v.sum(), "g").rows()
        [('a', 4), ('b', 2), (None, 6)]
        """
        from ijby.verbs import subtotals

        return self._subtotals(j, by, subtotals.rollup_sets, id, label)

    def cube(self, j: object, by: object, id: bool = False, label: object = None) -> Self:
        """As `rollup`, for every subset of `by`.

        >>> T = DataTable(g=["a", "b", "a"], v=[1, 2, 3])
        >>> T.cube(f.v.sum(), "g", label="all").rows()
        [('a', 4), ('b', 2), ('all', 6)]
        """
        from ijby.verbs import subtotals

        return self._subtotals(j, by, subtotals.cube_sets, id, label)

    def groupingsets(
        self, j: object, by: object, sets: object, id: bool = False, label: object = None
    ) -> Self:
        """As `rollup`, for each list of names in `sets`. An empty one is the grand total.

        >>> T = DataTable(g=["a", "b", "a"], v=[1, 2, 3])
        >>> T.groupingsets(N, ["g", "v"], [["g"], []]).rows()
        [('a', None, 2), ('b', None, 1), (None, None, 3)]
        """
        from ijby.verbs import subtotals

        return self._subtotals(j, by, partial(subtotals.listed_sets, sets), id, label)

    def _subtotals(
        self, j: object, by: object, sets: Callable[[Names], list[Names]], id: bool, label: object
    ) -> Self:
        from ijby.verbs import subtotals

        id = checked_flag("id", id)
        return self._of(subtotals.subtotals(self._frame, j, by, sets, id, label, self._of))
