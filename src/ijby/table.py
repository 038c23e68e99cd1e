"""DataTable."""

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NoReturn, Self

import numpy as np

from ijby.column import Column
from ijby.compute import keys
from ijby.compute.convert import as_frame, frame_of_columns
from ijby.data import arrow, python
from ijby.data.arrays import Array
from ijby.data.dtypes import DType
from ijby.data.frame import Frame, Names, checked_name
from ijby.data.state import State
from ijby.data.vector import Vector
from ijby.display import table_html, table_text
from ijby.errors import (
    ColumnError,
    InvalidError,
    KindError,
    checked_count,
    checked_flag,
    no_such_method,
    shown,
)
from ijby.expr.build import order
from ijby.expr.expression import Expr, I
from ijby.io import export
from ijby.query import run, update
from ijby.query.clauses import Anti, J, assignments, let
from ijby.query.evaluate import ordered_rows
from ijby.query.lookup import looked_up
from ijby.query.names import means_columns, names_of, names_or_all
from ijby.query.parse import ALL, Query, parse, parse_keywords
from ijby.query.scope import Scope
from ijby.query.selection import Selection
from ijby.settings import current
from ijby.verbs import arrange, bind, distinct, summary

_HABITS = {
    "agg": 'DT[:, {"name": f.x.sum()}, by("g")]',
    "assign": "DT[:, let(name=...)]",
    "columns": "DT.names",
    "drop": 'del DT[:, "x"], or DT[:, SD.drop("x")]',
    "drop_duplicates": "DT.unique()",
    "filter": "DT[f.x > 0]",
    "group_by": 'DT[:, j, by("g")]',
    "groupby": 'DT[:, j, by("g")]',
    "iloc": "DT[rows, columns]",
    "iterrows": "DT.rows()",
    "join": 'DT[Y, on("id")]',
    "loc": "DT[rows, columns]",
    "rename": "DT.setnames({old: new})",
    "select": 'DT[:, ["a", "b"]]',
    "set_index": 'DT.setkey("id")',
    "sort": 'DT[order("x")], or DT.setorder("x")',
    "sort_values": 'DT[order("x")], or DT.setorder("x")',
    "values": "DT.to_numpy()",
    "with_columns": "DT[:, let(name=...)]",
}


class DataTable(State):
    """Named columns of one length, queried with `DT[i, j, by]`.

    Make one from keywords, `DataTable(a=[1, 2], b="x")`, or from a dict of columns, a list of dicts
    or of tuples, a NumPy array, or a table of pandas, Polars, Arrow or DuckDB. `names` names its
    columns, and `key` sorts and keys it. It shares nothing that can change with its source.
    """

    __slots__ = ()
    __hash__ = None  # type: ignore[assignment]

    def __init__(
        self,
        source: object = None,
        /,
        *,
        key: str | Sequence[str] | None = None,
        names: Sequence[str] | None = None,
        **columns: object,
    ) -> None:
        if (source is None and names is not None) or isinstance(names, str):
            raise _option_not_column("names", "names the columns of a source")
        frame = Frame({}) if source is None else as_frame(source, names)
        if columns:
            frame = frame_of_columns([*frame.columns.items(), *columns.items()])
        if key is not None:
            try:
                frame = keys.keyed(frame, _key_names(frame, key))
            except ColumnError as error:
                raise ColumnError(
                    f"{error} {_option_not_column('key', 'sorts the table')}"
                ) from None
        self._start(frame)

    # What it is

    @property
    def nrow(self) -> int:
        return self._frame.nrow

    @property
    def ncol(self) -> int:
        return len(self._frame.columns)

    @property
    def shape(self) -> tuple[int, int]:
        frame = self._frame
        return frame.nrow, len(frame.columns)

    @property
    def names(self) -> Names:
        return tuple(self._frame.columns)

    @property
    def dtypes(self) -> dict[str, DType]:
        return {name: vector.dtype for name, vector in self._frame.columns.items()}

    @property
    def key(self) -> Names:
        """The columns that the rows are sorted by; empty if there is no key."""
        return self._frame.key

    @property
    def indices(self) -> tuple[Names, ...]:
        """The columns of each index."""
        return tuple(self._frame.indices)

    def __len__(self) -> int:
        return self._frame.nrow

    def __contains__(self, name: object) -> bool:
        return isinstance(name, str) and name in self._frame.columns

    def __repr__(self) -> str:
        return table_text(self._frame)

    def _repr_html_(self) -> str:
        return table_html(self._frame)

    def _ipython_key_completions_(self) -> list[str]:
        return list(self.names)

    # Queries

    def __getitem__(self, brackets: Any) -> Any:
        plain_lookup = type(brackets) is J and not current.verbose
        if plain_lookup and (found := looked_up(self._frame, brackets)) is not None:
            return self._of(found)
        if _is_text(brackets) and means_columns(self._frame, brackets):
            brackets = ALL, brackets
        return self._run(parse(brackets))

    def query(
        self,
        i: object = ALL,
        j: object = None,
        *clauses: object,
        by: object = None,
        keyby: object = None,
        having: object = None,
        on: object = None,
        which: bool = False,
        verbose: bool | None = None,
        **options: Any,
    ) -> Any:
        """`DT[i, j, by]` with keywords. `options` are those of `on`, such as `roll`.

        `which` gives the positions of the rows. `verbose` prints each step's method and time.
        """
        if checked_flag("which", which) and j is not None:
            raise InvalidError("which=True gives the positions of rows, so it takes no j.")
        named = {"by": by, "keyby": keyby, "having": having, "on": on}
        return self._run(parse_keywords(i, I if which else j, clauses, named, options, verbose))

    def _run(self, query: Query) -> Any:
        if isinstance(query.j, let):
            run.write(self, query)
            return self
        result = run.read(self._frame, query, self._of)
        if type(result) is Frame:
            return self._of(result)
        return Column(result) if type(result) is Vector else result

    def __invert__(self) -> Anti:
        return Anti(self)

    def head(self, n: int = 6) -> Self:
        """The first n rows, or all but the last -n."""
        result: Self = self[: checked_count("n", n)]
        return result

    def tail(self, n: int = 6) -> Self:
        """The last n rows, or all but the first -n."""
        result: Self = self[-n if checked_count("n", n) else self.nrow :]
        return result

    def copy(self) -> Self:
        """An independent table. It costs nothing until one of the two is written."""
        return self._of(self._frame)

    def equals(self, other: object) -> bool:
        """Whether it has the same names, types and values in the same order. Keys may differ."""
        return isinstance(other, DataTable) and distinct.same_tables(self._frame, other._frame)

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

    # Changes in place

    def __setitem__(self, brackets: Any, value: object) -> None:
        query = parse((ALL, brackets) if _is_text(brackets) else brackets)
        query.j = let(assignments(query.j, value))
        run.write(self, query)

    def __delitem__(self, brackets: Any) -> None:
        query = parse((ALL, brackets) if _is_text(brackets) else brackets)
        if query.by or query.having or (query.j is not None and not query.takes_all_rows):
            raise InvalidError(
                'del removes whole rows, del DT[i], or whole columns, del DT[:, "x"]. '
                "To blank some cells, write DT[i, let(x=None)]."
            )
        if query.j is None:
            self._change(lambda frame: run.without_rows(frame, query, self._of))
        else:
            self._change(lambda frame: arrange.without_columns(frame, names_of(frame, [query.j])))

    def _change(self, change: Callable[[Frame], Frame]) -> Self:
        with self._writer:
            self._swap(change(self._frame))
        return self

    def set(self, row: int, name: str, value: object) -> Self:
        """Writes one cell, with little overhead: for loops."""
        with self._writer:
            self._patch(update.cell_patch(self._frame, row, checked_name(name), value))
        return self

    def append(self, table: object) -> Self:
        """Adds another table's rows at the end, matching columns by name. The key is dropped."""
        more = as_frame(table)
        return self._change(lambda frame: bind.appended(frame, more))

    def setkey(self, *names: object) -> Self:
        """Sorts the rows by some columns and marks them as the key. `None` removes the key."""
        return self._change(lambda frame: keys.keyed(frame, _chosen(frame, "setkey", names)))

    def setindex(self, *names: object) -> Self:
        """Keeps the order by some columns, without moving a row. `None` removes all indexes."""
        return self._change(lambda frame: keys.indexed(frame, _chosen(frame, "setindex", names)))

    def setorder(self, *columns: object, na_last: bool = True) -> Self:
        """Sorts the rows, as `DT[order(...)]` would."""
        rule = order(*columns, na_last=na_last).rule

        def sorted_rows(frame: Frame) -> Frame:
            scope = Scope(Selection.everything(frame), self._of)
            return keys.in_order(frame, ordered_rows(rule, scope))

        return self._change(sorted_rows)

    def setnames(self, names: Mapping[str, str] | Callable[[str], str]) -> Self:
        """Renames columns, by a dict of old -> new or a function. The key and indexes follow."""
        return self._change(lambda frame: arrange.renamed(frame, names))

    def setcolorder(self, *names: object) -> Self:
        """Moves some columns to the front; with no names, the key's."""
        return self._change(
            lambda frame: arrange.with_first(frame, names_of(frame, names or frame.key))
        )

    # Other forms

    def rows(self, named: bool = False) -> list[Any]:
        """A tuple for each row, or if `named` a dict."""
        columns = self.to_dict()
        rows = zip(*columns.values(), strict=True)
        return [dict(zip(columns, row, strict=True)) for row in rows] if named else list(rows)

    def to_dict(self) -> dict[str, list[Any]]:
        """A list of Python's values for each column, with None for missing."""
        return {name: python.to_list(vector) for name, vector in self._frame.columns.items()}

    def to_numpy(self) -> Array:
        """A two-dimensional array: of one type if that holds every value exactly, else objects."""
        return export.to_matrix(self._frame)

    def to_arrow(self) -> Any:
        """A pyarrow Table."""
        return arrow.to_arrow_table(self._frame)

    def to_pandas(self) -> Any:
        """A pandas DataFrame. Integers and booleans with a gap get its nullable types."""
        return export.to_pandas(self._frame)

    def to_polars(self) -> Any:
        """A Polars DataFrame."""
        return export.to_polars(self._frame)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self.to_numpy(), dtype, copy=copy)

    def __arrow_c_stream__(self, requested_schema: object = None) -> Any:
        return self.to_arrow().__arrow_c_stream__(requested_schema)

    def __reduce__(self) -> tuple[Any, ...]:
        frame = self._frame
        return self._of, (Frame(dict(frame.columns), frame.key, dict(frame.indices)),)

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


def _is_text(brackets: object) -> bool:
    if type(brackets) is list:
        return bool(brackets) and all(isinstance(text, str) for text in brackets)
    return isinstance(brackets, str)


def _option_not_column(option: str, effect: str) -> InvalidError:
    return InvalidError(
        f"{option}= is an option that {effect}. For a column of that name, pass a dict: "
        f"DataTable({{{option!r}: ...}})."
    )


def _key_names(frame: Frame, key: object) -> Names:
    parts = key if isinstance(key, list | tuple) else [key]
    if not all(isinstance(part, str | Expr) for part in parts):
        raise _option_not_column(
            "key", f"names the columns to sort by, and {shown(key)} names none"
        )
    return names_of(frame, parts)


def _chosen(frame: Frame, method: str, names: tuple[object, ...]) -> Names:
    if not names:
        raise InvalidError(f"{method}() needs the names of columns, or None to remove it.")
    return () if len(names) == 1 and names[0] is None else names_of(frame, names)
