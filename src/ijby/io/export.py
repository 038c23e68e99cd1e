"""A Frame as another library's table."""

from typing import Any

import numpy as np

from ijby.compute.exact import family, unify
from ijby.data.arrays import Array
from ijby.data.arrow import to_arrow, to_arrow_table
from ijby.data.dtypes import Kind
from ijby.data.frame import Frame
from ijby.data.python import to_list, to_numpy
from ijby.data.vector import Vector
from ijby.errors import InvalidError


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

    return pd.DataFrame({name: _pandas_column(vector) for name, vector in frame.columns.items()})


def _pandas_column(vector: Vector) -> Any:
    import pandas as pd

    if vector.dtype.kind is Kind.OBJECT:
        return pd.Series(vector.data, dtype=object)
    if vector.dtype.is_whole and (missing := vector.missing()) is not None:
        nullable = (
            pd.arrays.BooleanArray if vector.dtype.kind is Kind.BOOL else pd.arrays.IntegerArray
        )
        return nullable(vector.data, missing, copy=True)
    return to_arrow(vector).to_pandas()


def to_polars(frame: Frame) -> Any:
    import polars as pl

    table = pl.from_arrow(to_arrow_table(frame))
    # Only an Enum keeps the order of the levels.
    return table.cast(
        {
            name: pl.Enum(vector.pool.decode())
            for name, vector in frame.columns.items()
            if vector.dtype.kind is Kind.CATEGORY
        }
    )
