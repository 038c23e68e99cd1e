"""Conversions that a user asks for, and fitting new values to a column."""

from typing import Any

import numpy as np

from ijby.compute import text
from ijby.compute.exact import exactly, family, is_all_nan, rescaled, unify
from ijby.compute.grouping import find_groups
from ijby.compute.ordering import sort_rows
from ijby.compute.parse import iso_text_for, parse
from ijby.data.arrays import Mask, converted, gather
from ijby.data.arrow import from_arrow, to_arrow
from ijby.data.dtypes import BOOL, CATEGORY, FLOAT32, NUMBERS, OBJECT, STR, DType, Kind
from ijby.data.pool import code_type
from ijby.data.python import from_values, item, to_list
from ijby.data.vector import Vector
from ijby.errors import InvalidError, KindError, shown

# Up to this many strings are written one by one, so that a distinct pool stays distinct.
_FEW_STRINGS = 1 << 12


def astype(vector: Vector, dtype: DType, strict: bool = True) -> Vector:
    """Raises where a value would change or cannot be read, or if not `strict` makes it missing."""
    result, bad = _convert(vector, dtype)
    if bad is None or not strict:
        return result.without(bad)
    value, count = shown(item(vector, int(bad.argmax()))), int(bad.sum())
    others = f" (and {count - 1:,} more)" if count > 1 else ""
    if vector.dtype.is_text:
        raise InvalidError(
            f"{value}{others} cannot be read as {dtype}. With strict=False it becomes missing."
        )
    rounding = "Column(values, dtype='float32') rounds" if dtype is FLOAT32 else "Round it first"
    raise InvalidError(
        f"{dtype} cannot hold {value}{others} exactly. {rounding}, "
        "or with strict=False it becomes missing."
    )


def _convert(vector: Vector, dtype: DType) -> tuple[Vector, Mask | None]:
    source = vector.dtype
    if family(source) == family(dtype) or vector.is_untyped() or dtype is OBJECT:
        return exactly(vector, dtype)
    if dtype.kind is Kind.CATEGORY:
        return _as_category(vector), None
    if dtype is STR:
        return as_text(vector), None
    if source.is_text:
        return parse(vector, dtype)
    if not source.is_ordered:
        values = from_values(_as_numbers(to_list(vector), dtype))
        if values.dtype is not OBJECT:
            return _convert(values, dtype)
    if source.is_temporal and dtype.is_number:
        return exactly(Vector(NUMBERS[source.storage], vector.data, vector.mask), dtype)
    if source.is_number and dtype.is_temporal and dtype.kind is not Kind.TIME:
        steps, bad = exactly(vector, NUMBERS[dtype.storage])
        return Vector(dtype, steps.data, steps.mask), bad
    if {family(source), family(dtype)} == {"date", "datetime"}:
        return rescaled(vector, dtype)
    hint = (
        " Use .dt.tz_localize() or .dt.date()." if source.is_temporal and dtype.is_temporal else ""
    )
    raise KindError(f"{source} cannot be converted to {dtype}.{hint}")


def _as_numbers(values: list[Any], dtype: DType) -> list[Any]:
    """Each Decimal or Fraction as the nearest of Python's own numbers; anything else as it is."""
    from decimal import Decimal
    from fractions import Fraction

    def nearest(value: Any) -> object:
        if not isinstance(value, Decimal | Fraction):
            return value
        return int(value) if dtype.is_whole and value == value // 1 else float(value)

    return list(map(nearest, values)) if dtype.is_number else values


def as_text(vector: Vector) -> Vector:
    """Any values as str: numbers in their shortest exact form, dates and times in ISO's."""
    if vector.dtype.is_text:
        return text.as_str(vector)
    if vector.dtype is BOOL:
        codes = Vector(STR, vector.data.astype(np.int32), pool=from_values(["False", "True"]).pool)
        return codes.without(vector.mask)
    if vector.dtype.kind in (Kind.DATE, Kind.DATETIME, Kind.TIME):
        from ijby.compute.time_text import iso_text  # which builds on this module

        return iso_text(vector)
    if vector.dtype.is_ordered and vector.dtype.kind is not Kind.DURATION:
        return text.coded_if_repeating(from_arrow(to_arrow(vector).cast("large_string")))
    strings = [None if value is None else str(value) for value in to_list(vector)]
    return exactly(from_values(strings), STR)[0]


def _as_category(vector: Vector) -> Vector:
    """The levels are in the order of the values, not of their text."""
    groups = find_groups([vector])
    groups = groups.reordered(sort_rows([vector.take(groups.firsts)]).order)
    labels = text.coded(as_text(vector.take(groups.firsts)))
    present = labels.data[labels.data >= 0]
    levels = labels.pool.take(present, distinct=True)
    return Vector(CATEGORY, groups.ids, pool=levels).narrowed().without(vector.missing())


def with_levels(vector: Vector, levels: Vector) -> Vector:
    """A category with exactly these levels, in this order."""
    labels = text.coded(as_text(levels))
    if labels.missing() is not None or len(np.unique(labels.data)) < len(labels):
        raise InvalidError(f"levels must be distinct and not missing: {shown(to_list(levels))}.")
    pool = labels.pool.take(labels.data, distinct=True)
    codes = text.codes_in(as_text(vector), pool)
    if (unknown := codes >= len(pool)).any():
        raise InvalidError(
            f"{shown(item(vector, int(unknown.argmax())))} is not among the levels, and would be "
            "lost. Add it to them, or replace it with None first."
        )
    return Vector(CATEGORY, codes, pool=pool).narrowed()


def fitted(values: Vector, column: Vector) -> Vector | None:
    """The values in the column's type, in a pool that extends its pool; None if they do not fit.

    Their codes are as wide as the column's, or wider if that pool needs them so.
    """
    dtype = column.dtype
    if dtype.is_text and values.dtype.is_text:
        fit = _fitted_text(values, column)
        return fit.stored_as(max(column.data.dtype, code_type(len(fit.pool))))
    if values.dtype is dtype and not dtype.is_coded:
        return values
    if dtype is BOOL and values.dtype is not BOOL and column.is_untyped():
        return None
    if values.is_untyped() or (not dtype.is_number and is_all_nan(values)):
        return column.blank(len(values))
    if dtype.kind is Kind.CARRIED:
        return None
    values = iso_text_for(values, dtype)
    if dtype is not OBJECT and family(values.dtype) != family(dtype):
        return None
    result, changed = exactly(values, dtype)
    return result if changed is None else None


def _fitted_text(values: Vector, column: Vector) -> Vector:
    if column.pool.starts_with(values.pool):
        return column.like(values.data)
    is_category = column.dtype.kind is Kind.CATEGORY
    has_levels = is_category and values.dtype.kind is Kind.CATEGORY
    values = values if has_levels else text.compact(text.as_str(values))
    if is_category or len(values.pool) <= _FEW_STRINGS:
        values = text.coded(values)
        used, firsts = np.unique(values.data[values.data >= 0], return_index=True)
        if not has_levels:  # new levels come in order of appearance, as that of codes means nothing
            used = used[np.argsort(firsts)]
        pool, codes = column.pool.including(values.pool.decode(used), keep_distinct=is_category)
        code_of = np.full(len(values.pool), -1, np.int32)
        code_of[used] = codes
        return Vector(column.dtype, gather(code_of, values.data), pool=pool)
    codes = np.where(values.data < 0, np.int32(-1), values.codes + len(column.pool))
    return Vector(column.dtype, codes, pool=column.pool.extended(values.pool))


def together(column: Vector, values: Vector) -> tuple[Vector, Vector]:
    """Both in the column's type if the values fit it, else in one that holds both exactly."""
    if (fit := fitted(values, column)) is not None:
        return fit.like(converted(column.data, fit.data.dtype), column.mask), fit
    return widened(column, values)


def widened(column: Vector, values: Vector) -> tuple[Vector, Vector]:
    """Both in one type that holds them exactly. Text may be ISO text for the column's times."""
    if column.dtype.kind is Kind.CARRIED and values.dtype is OBJECT:
        values = _carried_if_exact(values, column.dtype)
    wide, fit = unify([column, iso_text_for(values, column.dtype)])
    return wide, fit


def _carried_if_exact(objects: Vector, dtype: DType) -> Vector:
    import pyarrow as pa

    values = to_list(objects)
    try:
        array = pa.array(values, dtype.arrow)
        return from_arrow(array) if array.to_pylist() == values else objects
    except (pa.ArrowException, ValueError, TypeError, OverflowError):
        return objects
