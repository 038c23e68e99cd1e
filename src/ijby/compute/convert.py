"""Vectors and Frames from whatever a user hands over."""

from collections.abc import Iterable, Iterator, Mapping, MappingView, Sequence
from typing import Any

import numpy as np

from ijby.compute import foreign
from ijby.compute.cast import astype
from ijby.data.arrays import check_rows
from ijby.data.arrow import speaks_arrow
from ijby.data.dtypes import FLOAT32, OBJECT, DType
from ijby.data.frame import Frame
from ijby.data.python import from_numpy, from_objects, from_scalar, from_values
from ijby.data.state import State
from ijby.data.vector import HoldsVector, Vector
from ijby.errors import InvalidError, KindError, listed, shown

_SCALARS = (bool, int, float, str, bytes, type(None), np.generic)
_COLLECTIONS = (list, tuple, range, HoldsVector, Vector, Iterator, MappingView)


def is_table(source: object) -> bool:
    """Whether it is a table, of ours or another library's, and not one column."""
    if isinstance(source, State):
        return True
    if not hasattr(source, "__arrow_c_stream__") or isinstance(source, HoldsVector):
        return False
    # A column has one type. So has a DuckDB relation, where it is that of the query.
    cls = type(source)
    return not hasattr(cls, "dtype") and (hasattr(cls, "columns") or not hasattr(cls, "type"))


def is_column(source: object) -> bool:
    """Whether it holds a value for each row, and is not itself one value."""
    if isinstance(source, _SCALARS) or is_table(source):
        return False
    if isinstance(source, np.ndarray):
        return source.ndim > 0
    return isinstance(source, _COLLECTIONS) or hasattr(source, "__array__") or speaks_arrow(source)


def as_vector(source: Any) -> Vector:
    """A column's values, or one value as a vector of one row. Nothing stays shared with a user."""
    if isinstance(source, _SCALARS):
        return from_scalar(source)
    if isinstance(source, HoldsVector):
        return source._vector
    if isinstance(source, Vector):
        return source
    if isinstance(source, np.ndarray):
        return from_numpy(source if source.ndim else source.reshape(1))
    if isinstance(source, range):  # len() would overflow on the longest
        check_rows(-((source.start - source.stop) // source.step), "the column")
    if isinstance(source, range) and max(abs(source.start), abs(source.stop)) < 2**53:
        return Vector.of(np.arange(source.start, source.stop, source.step, dtype=np.int64))
    if isinstance(source, _COLLECTIONS):
        return from_values(source if isinstance(source, list | tuple) else list(source))  # type: ignore[arg-type]
    if isinstance(source, set | frozenset):
        raise KindError("a set has no order, so it cannot be a column. Use sorted() on it.")
    if is_table(source):
        raise KindError('a table cannot be one column. Pick its column, as in DT[:, "x"].')
    if (vector := foreign.vector_of(source)) is not None:
        return vector
    return from_numpy(np.asarray(source)) if hasattr(source, "__array__") else from_scalar(source)


def as_typed_vector(source: Any, dtype: DType) -> Vector:
    """Values in the type that the user names. Only float32 may round them."""
    if dtype is OBJECT and isinstance(source, list | tuple):
        return from_objects(source)
    vector = as_vector(source)
    if dtype is FLOAT32 and vector.data.dtype.kind == "f":
        with np.errstate(over="ignore"):
            rounded = vector.data.astype(np.float32)
        if np.array_equal(np.isinf(rounded), np.isinf(vector.data)):
            return Vector(FLOAT32, rounded)
    return astype(vector, dtype)


def frame_of_columns(named: Iterable[tuple[str, Any]]) -> Frame:
    """A scalar, or a column of one row, is repeated to the others' length."""
    vectors = []
    for name, source in named:
        try:
            vectors.append((name, as_vector(source)))
        except (InvalidError, KindError) as error:
            error.clause = f"column {shown(name)}"
            raise
    lengths = {len(vector): name for name, vector in reversed(vectors) if len(vector) != 1}
    if len(lengths) > 1:
        sizes = ", ".join(f"{shown(name)} has {size:,}" for size, name in reversed(lengths.items()))
        raise InvalidError(f"columns differ in length: {sizes}. Only a length of 1 is repeated.")
    nrow = next(iter(lengths), 1)
    return Frame.of((name, vector.repeated(nrow)) for name, vector in vectors)


def as_frame(source: Any, names: Sequence[str] | None = None) -> Frame:
    """A table from another, a dict of columns, a list of rows or an array."""
    if isinstance(source, State) and names is None:
        return source._frame
    if isinstance(source, Iterator) and not is_table(source):
        source = list(source)
    given, columns = _columns_of(source, 0 if names is None else len(names))
    if names is not None and len(names) != len(columns):
        raise InvalidError(f"there are {len(columns)} columns, but the names are {listed(names)}.")
    given = names or given or [f"V{at + 1}" for at in range(len(columns))]
    return frame_of_columns(zip(given, columns, strict=True))


def _columns_of(source: Any, expected: int) -> tuple[Sequence[Any] | None, Sequence[Any]]:
    """The names, if the source has any, and the columns."""
    if isinstance(source, State):
        source = source._frame.columns
    if isinstance(source, Mapping):
        return list(source), list(source.values())
    if isinstance(source, np.ndarray):
        if source.dtype.names:
            return source.dtype.names, [source[name] for name in source.dtype.names]
        if isinstance(source, np.matrix):  # whose columns would keep two dimensions
            source = np.asarray(source)
        return None, list(source.T) if source.ndim == 2 else [source]
    if hasattr(type(source), "to_frame"):  # a Series, such as pandas gives for a grouped sum
        source = source.to_frame()
    if is_table(source):
        named = foreign.columns_of(source)
        return [name for name, _ in named], [vector for _, vector in named]
    if isinstance(source, list | tuple):
        return _columns_of_rows(source) if source else (None, [[]] * expected)
    hint = " To read a file, use dt.fread(path)." if isinstance(source, str) else ""
    if hasattr(type(source), "collect"):
        hint = " A lazy table has no rows until .collect() is called."
    raise KindError(
        f"a table cannot be made from {shown(source)}. Give a dict of columns, a list of rows, "
        f"an array, or another library's table.{hint}"
    )


def _columns_of_rows(rows: Sequence[Any]) -> tuple[Sequence[Any] | None, Sequence[Any]]:
    if all(isinstance(row, Mapping) for row in rows):
        names = list(dict.fromkeys(name for row in rows for name in row))
        return names, [[row.get(name) for row in rows] for name in names]
    for at, row in enumerate(rows):
        if not isinstance(row, tuple | list):
            raise KindError(
                f"a list holds a table's rows, all as tuples or all as dicts, but row {at} is "
                f"{shown(row)}. For one column, write DataTable(name=values)."
            )
        if len(row) != len(rows[0]):
            raise InvalidError(f"row {at} has {len(row)} values, and row 0 has {len(rows[0])}.")
    return getattr(rows[0], "_fields", None), list(zip(*rows, strict=True))
