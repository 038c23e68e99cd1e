"""DataTable. Its methods are in a module for each kind."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, NoReturn, Self

import numpy as np

from ijby.compute.convert import as_frame, frame_of_columns
from ijby.data.dtypes import DType
from ijby.data.frame import Frame, Names
from ijby.errors import ColumnError, InvalidError, KindError, no_such_method, shown
from ijby.expr.expression import Expr
from ijby.query.names import names_of
from ijby.table.exchange import Exchange
from ijby.table.reshaping import Reshaping
from ijby.table.updates import Updates
from ijby.table.verbs import Verbs

_HABITS = {
    "agg": 'DT[:, {"name": f.x.sum()}, by("g")]',
    "assign": "DT[:, let(name=...)]",
    "columns": "DT.names",
    "drop": 'del DT[:, "x"], or DT[:, SD.drop("x")]',
    "drop_duplicates": "DT.unique()",
    "drop_nulls": "DT.dropna()",
    "filter": "DT[f.x > 0]",
    "group_by": 'DT[:, j, by("g")]',
    "groupby": 'DT[:, j, by("g")]',
    "iloc": "DT[rows, columns]",
    "iterrows": "DT.rows()",
    "join": 'DT[Y, on("id")]',
    "loc": "DT[rows, columns]",
    "pivot": "DT.dcast(rows, cols, value)",
    "pivot_table": "DT.dcast(rows, cols, f.x.mean())",
    "rename": "DT.setnames({old: new})",
    "select": 'DT[:, ["a", "b"]]',
    "set_index": 'DT.setkey("id")',
    "sort": 'DT[order("x")], or DT.setorder("x")',
    "sort_values": 'DT[order("x")], or DT.setorder("x")',
    "T": "DT.transpose()",
    "to_csv": "dt.fwrite(DT, path)",
    "unpivot": "DT.melt(id_vars)",
    "values": "DT.to_numpy()",
    "with_columns": "DT[:, let(name=...)]",
    "write_csv": "dt.fwrite(DT, path)",
}


class DataTable(Verbs, Reshaping, Updates, Exchange):
    """Named columns of one length, queried with `DT[i, j, by]`.

    Make one from keywords, `DataTable(a=[1, 2], b="x")`, or from a dict of columns, a list of dicts
    or of tuples, a NumPy array, or a table of pandas, Polars, Arrow or DuckDB. `names` names its
    columns, and `key` sorts and keys it. It shares nothing that can change with its source.

    >>> DataTable(g=["b", "a"], v=[1, None], key="g")
       g        v
       str  int64
    0  a     None
    1  b        1
    [2 rows x 2 columns; key: g]
    """

    __slots__ = ()
    __hash__ = None  # type: ignore[assignment]

    def __init__(
        self,
        source: object = None,
        /,
        *,
        key: str | Sequence[str] | None = None,
        names: Iterable[str] | None = None,
        **columns: object,
    ) -> None:
        if names is not None:
            names = _listed_names(source, names)
        frame = Frame({}) if source is None else as_frame(source, names)
        if columns:
            frame = frame_of_columns([*frame.columns.items(), *columns.items()])
        self._start(frame)
        del frame  # so that setkey can sort the columns where they are
        if key is not None:
            try:
                self.setkey(*_key_names(self._frame, key) or [None])
            except ColumnError as error:
                raise ColumnError(
                    f"{error} {_option_not_column('key', 'sorts the table')}"
                ) from None

    # What it is

    @property
    def nrow(self) -> int:
        """The number of rows, which is also `len(DT)`.

        >>> T = DataTable(g=["a", "b", "a"], v=[1, 2, 3])
        >>> T.nrow
        3
        """
        return self._frame.nrow

    @property
    def ncol(self) -> int:
        """The number of columns.

        >>> T = DataTable(g=["a", "b", "a"], v=[1, 2, 3])
        >>> T.ncol
        2
        """
        return len(self._frame.columns)

    @property
    def shape(self) -> tuple[int, int]:
        """Its size, as NumPy would give it.

        >>> T = DataTable(g=["a", "b", "a"], v=[1, 2, 3])
        >>> T.shape
        (3, 2)
        """
        frame = self._frame
        return frame.nrow, len(frame.columns)

    @property
    def names(self) -> Names:
        """The columns' names, in order.

        >>> T = DataTable(g=["a", "b", "a"], v=[1, 2, 3])
        >>> T.names
        ('g', 'v')
        """
        return tuple(self._frame.columns)

    @property
    def dtypes(self) -> dict[str, DType]:
        """Each column's type, by its name.

        >>> T = DataTable(g=["a", "b", "a"], v=[1, 2, 3])
        >>> T.dtypes
        {'g': str, 'v': int64}
        """
        return {name: vector.dtype for name, vector in self._frame.columns.items()}

    @property
    def key(self) -> Names:
        """The columns that the rows are sorted by; empty if there is no key.

        >>> T = DataTable(g=["a", "b", "a"], v=[1, 2, 3])
        >>> T.setkey("g", "v").key
        ('g', 'v')
        """
        return self._frame.key

    @property
    def indices(self) -> tuple[Names, ...]:
        """The columns of each index.

        >>> T = DataTable(g=["a", "b", "a"], v=[1, 2, 3])
        >>> T.setindex("v").indices
        (('v',),)
        """
        return tuple(self._frame.indices)

    def __len__(self) -> int:
        return self._frame.nrow

    def __contains__(self, name: object) -> bool:
        return isinstance(name, str) and name in self._frame.columns

    def __copy__(self) -> Self:
        return self.copy()

    # Habits that have no one meaning

    def __iter__(self) -> NoReturn:
        raise KindError("a table has both rows and columns. Iterate over DT.rows() or DT.names.")

    def __eq__(self, other: object) -> NoReturn:
        raise KindError("== does not compare tables. Call DT.equals(other), or compare columns.")

    def __bool__(self) -> NoReturn:
        raise KindError("a table is neither true nor false. Test len(DT), or `DT is not None`.")

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> NoReturn:
            if name.startswith("_"):
                raise AttributeError(name)
            as_column = {name: f"DT[:, {name!r}]"} if name in self else {}
            raise no_such_method(self, name, _HABITS | as_column)


def _option_not_column(option: str, effect: str) -> InvalidError:
    return InvalidError(
        f"{option}= is an option that {effect}. For a column of that name, pass a dict: "
        f"DataTable({{{option!r}: ...}})."
    )


def _listed_names(source: object, names: object) -> list[str]:
    names = names.tolist() if isinstance(names, np.ndarray) else names
    if source is None or isinstance(names, str) or not isinstance(names, Iterable):
        raise _option_not_column("names", "names the columns of a source")
    if isinstance(names, set | frozenset):
        raise KindError("names go with the columns in order, and a set has none. List them.")
    return list(names)


def _key_names(frame: Frame, key: object) -> Names:
    parts = key if isinstance(key, list | tuple) else [key]
    if not all(isinstance(part, str | Expr) for part in parts):
        raise _option_not_column(
            "key", f"names the columns to sort by, and {shown(key)} names none"
        )
    return names_of(frame, parts)
