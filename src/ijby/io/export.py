"""A Frame as another library's table."""

from contextlib import suppress
from typing import Any

import numpy as np

from ijby.compute.exact import family, unify
from ijby.data.arrays import Array
from ijby.data.arrow import in_column, in_milliseconds, pool_to_arrow, to_arrow
from ijby.data.dtypes import Kind, datetime_type
from ijby.data.frame import Frame
from ijby.data.python import check_not_nat, to_list, to_numpy
from ijby.data.vector import Vector
from ijby.errors import InvalidError, KindError


def to_matrix(frame: Frame) -> Array:
    vectors = list(frame.columns.values())
    if not vectors:
        return np.empty((0, 0))
    if len({family(vector.dtype) for vector in vectors}) == 1 and not vectors[0].dtype.is_coded:
        try:
            same = unify(vectors)
            gaps = any(vector.missing() is not None for vector in same)
            return np.stack([to_numpy(vector, gaps) for vector in same], axis=1)
        except InvalidError:  # no one type holds them all
            pass
    return np.stack([np.fromiter(to_list(v), object, frame.nrow) for v in vectors], axis=1)


def to_pandas(frame: Frame) -> Any:
    import pandas as pd

    columns = {}
    for name, vector in frame.columns.items():
        with in_column(name):
            columns[name] = to_pandas_series(vector)
    return pd.DataFrame(columns, copy=False)


def to_pandas_series(vector: Vector) -> Any:
    """Numbers are copied, as pandas writes in place."""
    import pandas as pd

    dtype = vector.dtype
    if dtype.is_whole and (missing := vector.missing()) is not None:
        nullable = pd.arrays.BooleanArray if dtype.kind is Kind.BOOL else pd.arrays.IntegerArray
        return pd.Series(nullable(vector.data, missing, copy=True), copy=False)
    if dtype.is_number or dtype.kind is Kind.OBJECT:
        return pd.Series(vector.data, dtype=dtype.storage, copy=True)
    array = to_arrow(vector)
    if dtype.kind in (Kind.DATE, Kind.TIME):
        return _as_objects_if_exact(array)
    if dtype.is_temporal:
        check_not_nat(vector, "pandas")
    is_pandas_own = getattr(array.type, "extension_name", "").startswith("pandas.")
    if dtype.kind is Kind.CARRIED and not is_pandas_own:
        return pd.Series(pd.arrays.ArrowExtensionArray(array))
    return array.to_pandas().copy()


def _as_objects_if_exact(array: Any) -> Any:
    """Python's dates and times, which more of pandas' users can take than Arrow's."""
    import pandas as pd

    if array.null_count < len(array):  # or nothing would show the type
        with suppress(ValueError, OverflowError):  # nanoseconds, or a year beyond Python's
            return array.to_pandas()
    return pd.Series(pd.arrays.ArrowExtensionArray(array))


def to_polars(frame: Frame) -> Any:
    import polars as pl

    columns = {}
    for name, vector in frame.columns.items():
        with in_column(name):
            columns[name] = to_polars_series(vector)
    return pl.DataFrame(columns)


def to_polars_series(vector: Vector) -> Any:
    import polars as pl

    dtype = vector.dtype
    if dtype.kind is Kind.OBJECT:
        return pl.Series(vector.data.tolist(), dtype=pl.Object)
    if dtype.kind is Kind.CATEGORY:  # only an Enum keeps the order of the levels
        levels = pl.Series(pool_to_arrow(vector.pool))
        codes = pl.Series(to_arrow(vector).indices)
        return levels.cast(pl.Enum(levels)).gather(codes)
    if dtype.zone and dtype.zone[0] in "+-":  # Polars knows only the zones that have names
        vector = Vector(datetime_type(dtype.unit, _named(dtype.zone)), *vector.numbers)
    array = to_arrow(in_milliseconds(vector, "Polars"))
    try:
        return pl.Series(array)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException):  # a panic is no Exception
        raise KindError(
            f"Polars has no type for {dtype}. Convert the column, or leave it out."
        ) from None


def _named(offset: str) -> str:
    """The zone that always has this offset, or else UTC. Such names have the opposite sign."""
    hours = int(offset[:3])
    return f"Etc/GMT{-hours:+}" if offset.endswith("00") and hours and -12 <= hours <= 14 else "UTC"
