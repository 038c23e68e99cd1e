"""One Python value as a column stores it, for the usual cases and without making an array."""

import datetime
from collections.abc import Callable
from typing import Any

import numpy as np

from ijby.compute.exact import EXACT_INTEGERS
from ijby.data.dtypes import BOOL, CATEGORY, DATE, FLOAT64, NUMBERS, STR
from ijby.data.pool import NO_CODE
from ijby.data.state import Cell
from ijby.data.vector import Vector

_SPARE_STRINGS = 1 << 10
_EPOCH = datetime.date(1970, 1, 1).toordinal()


def cell_of(column: Vector, value: object) -> Cell | None:
    """None unless it is plain that the value fits. `fitted` has the rules for all values."""
    store = _STORES.get((type(value), column.dtype.name))
    return None if store is None else store(column, value)


def is_mostly_overwritten(column: Vector) -> bool:
    """Whether its pool holds far more strings than its rows can still refer to."""
    return column.dtype is STR and len(column.pool) > 4 * len(column.data) + _SPARE_STRINGS


def _as_it_is(column: Vector, value: object) -> Cell:
    return value, column.pool


def _integer(column: Vector, value: int) -> Cell | None:
    least, most = EXACT_INTEGERS[column.dtype.name]
    return (value, column.pool) if least <= value <= most else None


def _text(column: Vector, value: str) -> Cell | None:
    if is_mostly_overwritten(column):
        return None
    pool, codes = column.pool.including([value], keep_distinct=column.dtype is CATEGORY)
    return (codes[0], pool) if len(pool) <= NO_CODE[column.data.itemsize] else None


def _missing(column: Vector, value: None) -> Cell | None:
    if column.dtype.is_masked:
        return None if column.mask is None else (None, column.pool)
    return -1 if column.dtype.is_coded else np.nan, column.pool


_STORES: dict[tuple[type, str], Callable[[Vector, Any], Cell | None]] = {
    **{(cls, t.name): _integer for cls in (int, np.int64) for t in NUMBERS.values() if t != BOOL},
    **{(t.storage.type, t.name): _as_it_is for t in NUMBERS.values()},
    **{(type(None), t.name): _missing for t in (*NUMBERS.values(), STR, CATEGORY, DATE)},
    (bool, BOOL.name): _as_it_is,
    (float, FLOAT64.name): _as_it_is,
    (str, STR.name): _text,
    (str, CATEGORY.name): _text,
    (datetime.date, DATE.name): lambda column, day: (day.toordinal() - _EPOCH, column.pool),
}
