"""A table in other forms: as text, as Python's values, and for other libraries."""

import sys
from typing import Any, Self

import numpy as np

from ijby.data import arrow, python
from ijby.data.arrays import Array, Positions, aligned
from ijby.data.frame import Frame, Names
from ijby.data.state import State
from ijby.errors import InvalidError
from ijby.io import export, pickling
from ijby.io.atomic import Path


class Exchange(State):
    __slots__ = ()

    def __repr__(self) -> str:
        from ijby.display import table_text

        return table_text(self._frame)

    def _repr_html_(self) -> str:
        from ijby.display import table_html

        return table_html(self._frame)

    def _ipython_key_completions_(self) -> list[str]:
        return list(self._frame.columns)

    def rows(self, named: bool = False) -> list[Any]:
        """A tuple for each row, or if `named` a dict.

        >>> DataTable(a=[1], b=["x"]).rows(named=True)
        [{'a': 1, 'b': 'x'}]
        """
        columns = self.to_dict()
        rows = zip(*columns.values(), strict=True)
        return [dict(zip(columns, row, strict=True)) for row in rows] if named else list(rows)

    def to_dict(self) -> dict[str, list[Any]]:
        """A list of Python's values for each column, with None for missing.

        >>> T = DataTable(g=["a", "b", "a"], v=[1, 2, 3])
        >>> T.to_dict()
        {'g': ['a', 'b', 'a'], 'v': [1, 2, 3]}
        """
        return {name: python.to_list(vector) for name, vector in self._frame.columns.items()}

    def to_numpy(self) -> Array:
        """A two-dimensional array: of one type if that holds every value exactly, else objects.

        >>> DataTable(a=[1, 2], b=[3, 4]).to_numpy().tolist()
        [[1, 3], [2, 4]]
        """
        return export.to_matrix(self._frame)

    def to_arrow(self) -> Any:
        """A pyarrow Table.

        >>> T = DataTable(g=["a", "b", "a"], v=[1, 2, 3])
        >>> T.to_arrow().column_names
        ['g', 'v']
        """
        return arrow.to_arrow_table(self._frame)

    def to_pandas(self) -> Any:
        """A pandas DataFrame. Integers and booleans with a gap get its nullable types.

        >>> T = DataTable(g=["a", "b", "a"], v=[1, 2, 3])
        >>> T.to_pandas().shape
        (3, 2)
        """
        return export.to_pandas(self._frame)

    def to_polars(self) -> Any:
        """A Polars DataFrame.

        >>> T = DataTable(g=["a", "b", "a"], v=[1, 2, 3])
        >>> T.to_polars().columns
        ['g', 'v']
        """
        return export.to_polars(self._frame)

    def save(self, path: Path) -> None:
        """Stores the table in a folder, with its key and indexes, for `dt.open`.

        A table that is there is replaced at one stroke. Any other folder is left alone.

        >>> T = DataTable(g=["a", "b", "a"], v=[1, 2, 3])
        >>> T.setkey("g").save("table")
        >>> dt.open("table").key
        ('g',)
        """
        from ijby.store.folder import located
        from ijby.store.writer import Writer

        Writer.creating(located(path), lambda: self._frame).close()

    def write_parquet(self, path: Path, compression: str | None = "snappy") -> None:
        """Writes a Parquet file, with the types and the key. `path` is replaced atomically.

        >>> T = DataTable(g=["a", "b", "a"], v=[1, 2, 3])
        >>> T.write_parquet("t.parquet", compression="zstd")
        """
        from ijby.io import columnar

        columnar.write_parquet(self._frame, path, compression)

    def write_ipc(self, path: Path, compression: str | None = None) -> None:
        """Writes an Arrow IPC (Feather) file, as `write_parquet` does.

        >>> T = DataTable(g=["a", "b", "a"], v=[1, 2, 3])
        >>> T.write_ipc("t.arrow", compression="zstd")
        """
        from ijby.io import columnar

        columnar.write_ipc(self._frame, path, compression)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        if copy is False:
            raise InvalidError("a table's columns must be copied into one array. Leave out copy=.")
        return np.asarray(self.to_numpy(), dtype)

    def __arrow_c_stream__(self, requested_schema: object = None) -> Any:
        frame = self._frame
        if not frame.is_stored:
            return arrow.to_arrow_table(frame).__arrow_c_stream__(requested_schema)
        from ijby.io import columnar

        return columnar.batch_reader(frame).__arrow_c_stream__(requested_schema)

    def __dataframe__(self, nan_as_null: bool = False, allow_copy: bool = True) -> Any:
        """The interchange protocol, by which seaborn knows a table."""
        return self.to_arrow().__dataframe__(nan_as_null, allow_copy)

    def __narwhals_dataframe__(self) -> Any:
        """plotly and scikit-learn read tables through Narwhals. They need no pandas, but some of
        scikit-learn, such as "passthrough", refuses the Arrow tables that it would be given.
        """
        from importlib.util import find_spec

        narwhals = sys.modules["narwhals"]  # which is the caller, and no dependency of ours

        native = self.to_pandas() if find_spec("pandas") else self.to_arrow()
        return narwhals.from_native(native)._compliant_frame

    def __reduce__(self) -> tuple[Any, ...]:
        frame = self._frame
        columns = {name: pickling.packed(vector) for name, vector in frame.columns.items()}
        indices = {names: pickling.read_only(frame.order_of(names)) for names in frame.indices}
        return self._unpickled, (columns, frame.key, indices)

    @classmethod
    def _unpickled(
        cls, columns: dict[str, pickling.Packed], key: Names, indices: dict[Names, Positions]
    ) -> Self:
        vectors = {name: pickling.unpacked(packed) for name, packed in columns.items()}
        return cls._of(
            Frame(vectors, key, {names: aligned(rows) for names, rows in indices.items()})
        )

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        frame = self._frame
        columns = {name: pickling.deep_copy(v, memo) for name, v in frame.columns.items()}
        return self._of(Frame(columns, frame.key, frame.indices))
