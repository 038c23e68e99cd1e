"""Vectors from the tables and columns of pandas, Polars and whatever else speaks Arrow."""

import re
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np

from ijby.compute import text
from ijby.data.arrow import coded_text, from_arrow, in_column, speaks_arrow
from ijby.data.dtypes import CATEGORY, Kind
from ijby.data.pool import Pool, code_type
from ijby.data.python import from_numpy, from_objects, from_values
from ijby.data.vector import Vector
from ijby.errors import InvalidError, KindError, LimitError

_UNNAMED_INDEX = r"__index_level_\d+__"


def _is_a(source: object, library: str, *classes: str) -> bool:
    """Without importing the library: if nothing has, this cannot be one of its objects."""
    module = sys.modules.get(library)
    return module is not None and isinstance(source, tuple(getattr(module, c) for c in classes))


def _is_pandas_column(source: object) -> bool:
    return _is_a(source, "pandas", "Series", "Index") or _is_a(
        source, "pandas.api.extensions", "ExtensionArray"
    )


def vector_of(column: Any) -> Vector | None:
    """A copy of another library's column, or None if this is none."""
    if _is_pandas_column(column):
        return _from_pandas(column)
    if _is_a(column, "polars", "Series"):
        return _from_polars(column)
    return _from_arrow(column) if speaks_arrow(column) else None


def columns_of(table: Any) -> list[tuple[str, Vector]]:
    """A copy of each column of another library's table."""
    if _is_a(table, "pandas", "DataFrame"):
        named = [*_pandas_index(table), *((_name(label), c) for label, c in table.items())]
    elif _is_a(table, "polars", "DataFrame"):
        named = [(series.name, series) for series in table.get_columns()]
    else:
        return _arrow_columns(table)
    columns = []
    for name, column in named:
        with in_column(name):
            convert = _from_pandas if _is_pandas_column(column) else _from_polars
            columns.append((name, convert(column)))
    return columns


# Arrow


def _from_arrow(column: Any, private: bool = False) -> Vector:
    if (vector := coded_text(column)) is None:
        vector = text.coded_if_repeating(from_arrow(column, private))
    return vector.narrowed() if vector.dtype.is_text else vector


def _arrow_columns(source: Any) -> list[tuple[str, Vector]]:
    import pyarrow as pa

    try:
        table = source if isinstance(source, pa.Table) else pa.table(source)
    except (pa.ArrowException, ValueError, OSError) as error:
        raise InvalidError(f"the table could not be taken over through Arrow: {error}") from error
    columns = counted_columns(counted_index(table.schema), len(table))
    for name, at in named_fields(table.schema):
        with in_column(name):
            columns.append((name, from_field(table.field(at), table.column(at))))
    return columns


def named_fields(schema: Any) -> list[tuple[str, int]]:
    """The name and place of each column. An index from pandas fares as in a DataFrame."""
    from pyarrow import types

    names = schema.names
    unnamed = [at for at, name in enumerate(names) if re.fullmatch(_UNNAMED_INDEX, name)]
    if len(unnamed) != 1 or b"pandas" not in (schema.metadata or ()):
        return list(zip(names, range(len(names)), strict=True))
    others = [(name, at) for at, name in enumerate(names) if at not in unnamed]
    if types.is_integer(schema.field(unnamed[0]).type):
        return others
    return [(_unused("index", names), unnamed[0]), *others]


def counted_index(schema: Any) -> dict[str, range]:
    """A named index of evenly spaced integers, which pandas stores as a note and not a column."""
    import json

    try:
        (index,) = json.loads(schema.metadata[b"pandas"])["index_columns"]
        name, bounds = index["name"], np.array([index[k] for k in ("start", "stop", "step")])
        steps = range(*bounds.astype(np.int64, casting="equiv"))
        return {name: steps} if isinstance(name, str) and name not in schema.names else {}
    except (TypeError, KeyError, ValueError, RecursionError):  # no such note
        return {}


def counted_columns(
    counted: dict[str, range], nrow: int, rows: Any = None
) -> list[tuple[str, Vector]]:
    """At some rows, or all. The note outlives a change to the rows, so it must have as many."""
    rows = np.arange(nrow * bool(counted), dtype=np.int64) if rows is None else rows
    return [
        (name, Vector.of(steps.start + steps.step * rows))
        for name, steps in counted.items()
        if len(steps[: nrow + 1]) == nrow
    ]


def from_field(field: Any, column: Any, private: bool = False) -> Vector:
    vector = _from_arrow(column, private)
    # Polars sorts a Categorical as text, and the order of its dictionary is an accident.
    accidental = any(key.startswith(b"_PL_CATEGORICAL") for key in field.metadata or ())
    return text.as_category(vector) if accidental and vector.dtype is CATEGORY else vector


# Polars


def _from_polars(series: Any) -> Vector:
    import polars as pl
    import pyarrow as pa

    if series.dtype == pl.Object:  # through Arrow, they would come as their addresses
        return from_objects(series.to_list())
    if str(series.dtype) in ("Int128", "UInt128"):  # which Arrow lacks
        narrow = series.cast(pl.Int64, strict=False)
        if narrow.null_count() > series.null_count():
            return from_values(series.to_list())
        series = narrow
    try:
        table = pa.table(series.to_frame("values"))
    except pa.ArrowException:
        raise KindError(f"Arrow has no type for Polars' {series.dtype}. Cast it first.") from None
    return from_field(table.field(0), table.column(0))


# pandas


def _name(label: object) -> str:
    """Text for a label. The parts of one with several levels are joined by "_"."""
    if isinstance(label, tuple):
        return "_".join(filter(None, map(str, label)))
    return str(label)


def _unused(name: str, names: list[str]) -> str:
    while name in names:
        name += "_"
    return name


def _pandas_index(table: Any) -> Iterator[tuple[str, Any]]:
    """Its levels, unless it has no name and is integers: the positions that the rows once had."""
    index, names = table.index, list(map(_name, table.columns))
    for level, label in enumerate(index.names):
        values = index.get_level_values(level)
        if label is not None:
            name = _name(label)
            # set_index(drop=False) leaves the same values in a column.
            if name not in names or not values.array.equals(table.iloc[:, names.index(name)].array):
                yield name, values
        elif index.nlevels > 1:
            yield _unused(f"level_{level}", names), values
        elif len(values) and values.dtype.kind not in "iu":
            yield _unused("index", names), values


def _from_pandas(column: Any) -> Vector:
    import pandas as pd
    import pyarrow as pa

    dtype = column.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        return _from_categorical(pd.Categorical(column))
    if isinstance(dtype, np.dtype | pd.SparseDtype):
        array = np.asarray(column)
        return _from_pandas_objects(array) if array.dtype == object else from_numpy(array)
    try:
        array = pa.array(column)
    except (pa.ArrowException, UnicodeError):  # another library's extension of pandas
        return _from_pandas_objects(np.asarray(column))
    return _from_arrow(array)


def _from_pandas_objects(array: Any) -> Vector:
    """The type that holds them all exactly, and otherwise the objects that they are."""
    import pandas as pd

    objects = array.astype(object)
    objects[pd.isna(objects)] = None
    values = objects.tolist()
    try:
        return from_values(values)
    except (KindError, InvalidError, LimitError):
        return from_objects(values)


def _from_categorical(column: Any) -> Vector:
    """Labels that are text or intervals give a category, and any others their own type."""
    import pandas as pd

    labels = column.categories
    codes = column.codes.astype(code_type(len(labels)))
    if isinstance(labels, pd.IntervalIndex) or not len(labels):
        return Vector(CATEGORY, codes, pool=Pool.of(list(map(str, labels)), distinct=True))
    values = _from_pandas(labels)
    if values.dtype.kind is not Kind.STR:
        return values.take(codes.astype(np.int32))
    return Vector(CATEGORY, codes, pool=values.pool.take(values.data, distinct=True))
