"""A table in other forms: as text, as Python's values, and for other libraries."""

from typing import Any

import numpy as np

from ijby.data import arrow, python
from ijby.data.arrays import Array
from ijby.data.frame import Frame
from ijby.data.state import State
from ijby.display import table_html, table_text
from ijby.io import export


class Exchange(State):
    __slots__ = ()

    def __repr__(self) -> str:
        return table_text(self._frame)

    def _repr_html_(self) -> str:
        return table_html(self._frame)

    def _ipython_key_completions_(self) -> list[str]:
        return list(self._frame.columns)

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
