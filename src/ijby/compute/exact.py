"""Conversions that change no value, and the types in which values of several types can meet."""

from collections.abc import Sequence

import numpy as np

from ijby.compute import text
from ijby.compute.digits import integer_range
from ijby.data import dtypes
from ijby.data.arrays import Array, Mask, check_rows, concatenated, copied, either, filled, sequence
from ijby.data.arrow import to_arrow
from ijby.data.dtypes import FLOAT64, INT64, NANOSECONDS, NUMBERS, OBJECT, STR, UINT64, DType, Kind
from ijby.data.python import (
    from_objects,
    inexact_in_float,
    item,
    present_among,
    text_objects,
    to_list,
)
from ijby.data.vector import Vector
from ijby.errors import InvalidError, KindError, shown

_INT64_MAX = 2**63 - 1

# By a type's name, the least and greatest of the unbroken run of integers that it holds.
EXACT_INTEGERS: dict[str, tuple[int, int]] = {
    "bool": (0, 1),
    "float32": (-(2**24), 2**24),
    "float64": (-(2**53), 2**53),
    **{t.name: (np.iinfo(t).min, np.iinfo(t).max) for t in NUMBERS if t.kind in "iu"},
}


def family(dtype: DType) -> str:
    """Values meet, and compare, only within a family."""
    if dtype.is_number:
        return "number"
    if dtype.is_text:
        return "text"
    if dtype.kind is Kind.DATETIME:
        return "datetime" if dtype.zone is None else "zoned datetime"
    return "duration" if dtype.kind is Kind.DURATION else dtype.name


def described(vector: Vector) -> str:
    """A type with a value of it, for a message."""
    missing = vector.missing()
    row = 0 if missing is None else int(missing.argmin())
    if not len(vector) or (missing is not None and missing[row]):
        return str(vector.dtype)
    value = item(vector, row)
    value_shown = str(value) if vector.dtype.is_temporal else shown(value)
    return f"{vector.dtype} ({'' if len(vector) == 1 else 'such as '}{value_shown})"


def mismatch(problem: str, a: Vector, b: Vector) -> KindError:
    """`problem` has two places, for the two vectors."""
    families = {family(a.dtype), family(b.dtype)}
    if families == {"datetime", "zoned datetime"}:
        hint = "One has a time zone and one has none: give both a zone, or neither."
    elif "date" in families and families & {"datetime", "zoned datetime"}:
        hint = "A date is a whole day: use two dates, or two datetimes."
    elif families == {"duration", "number"}:
        hint = "Give the number a unit, as in timedelta(days=30), or take .dt.days() of the other."
    else:
        hint = "Convert one of them with .astype()."
    return KindError(f"{problem.format(described(a), described(b))}. {hint}")


def blank(dtype: DType, size: int) -> Vector:
    """`size` missing values."""
    empty = Vector(dtype, np.empty(0, dtype.storage))
    if dtype.kind is Kind.CARRIED:
        import pyarrow as pa

        empty.carried = pa.nulls(0, dtype.arrow)
    return empty.blank(size)


def exactly(vector: Vector, dtype: DType) -> tuple[Vector, Mask | None]:
    """The vector in another type of its family, and where that changes a value (None: nowhere)."""
    if vector.dtype == dtype:
        return vector, None
    if vector.is_untyped():
        return blank(dtype, len(vector)), None
    if dtype is OBJECT and vector.dtype.is_text:
        return Vector(OBJECT, text_objects(vector)), None
    if dtype is OBJECT:
        return from_objects(to_list(vector)), None
    if dtype.is_text:
        return (text.as_str if dtype is STR else text.as_category)(vector), None
    if dtype.is_temporal:
        return rescaled(vector, dtype)
    if surely_holds(dtype, vector):
        return Vector(dtype, copied(vector.data, dtype.storage)).without(vector.mask), None
    with np.errstate(all="ignore"):
        data = copied(vector.data, dtype.storage)
        changed = _changed_numbers(vector, data)
    return Vector(dtype, data).without(vector.missing()), changed


def surely_holds(dtype: DType, numbers: Vector) -> bool:
    """Whether a type of number holds them all, as far as their type or their range tells."""
    if not numbers.dtype.is_whole:
        return dtype is FLOAT64 or dtype is numbers.dtype
    least, most = EXACT_INTEGERS[dtype.name]
    low, high = EXACT_INTEGERS[numbers.dtype.name]
    if low < least or high > most:
        low, high = integer_range(numbers.numbers)
    return least <= low and high <= most


def _changed_numbers(vector: Vector, data: Array) -> Mask | None:
    source = vector.data
    if vector.dtype.is_whole and data.dtype.kind == "f":
        return inexact_in_float(vector, data)
    changed = data != source
    if source.dtype.kind == "f" and data.dtype.kind in "iu":  # 2.0**63 may saturate to 2**63 - 1
        changed |= source >= float(np.iinfo(data.dtype).max + 1)
    return present_among(changed, vector)


def rescaled(vector: Vector, dtype: DType) -> tuple[Vector, Mask | None]:
    """Dates, times or durations counted in another type's unit."""
    old, new = NANOSECONDS[vector.dtype.unit], NANOSECONDS[dtype.unit]
    steps = vector.data.astype(np.int64, copy=False)
    changed = None
    if old > new:
        most = _INT64_MAX // (old // new)
        if max(map(abs, integer_range(vector.numbers))) > most:
            changed = present_among((steps > most) | (steps < -most), vector)
        steps = steps * (old // new)
    elif old < new:
        steps, rest = np.divmod(steps, new // old)
        changed = present_among(rest != 0, vector)
    if dtype.storage != np.int64:
        changed = either(changed, present_among(np.abs(steps) >= 2**31, vector))
    return Vector(dtype, steps.astype(dtype.storage, copy=False), vector.mask), changed


def _candidates(types: Sequence[DType]) -> list[DType]:
    """The types that might hold values of all these, the most natural first."""
    first = types[0]
    if all(dtype == first for dtype in types):
        return [first]
    if first.is_text:
        return [STR]
    if first.is_temporal:
        units = sorted({dtype.unit for dtype in types}, key=NANOSECONDS.__getitem__)
        return [dtypes.with_unit(first, unit) for unit in units]
    promoted = NUMBERS[np.result_type(*{dtype.storage for dtype in types})]
    if not all(dtype.is_whole for dtype in types):
        return [FLOAT64, INT64, UINT64]
    return [promoted] if promoted.is_whole else [INT64, UINT64]


def is_all_nan(values: Vector) -> bool:
    """NaN is how NumPy and pandas write missing, whatever the type."""
    return values.dtype.kind is Kind.FLOAT and len(values) > 0 and bool(np.isnan(values.data).all())


def _in_one_type(vectors: Sequence[Vector]) -> list[Vector]:
    if all(vector.dtype is vectors[0].dtype for vector in vectors):
        return list(vectors)
    typed = [vector for vector in vectors if not vector.is_untyped()] or vectors
    if others := [vector for vector in typed if not vector.dtype.is_number]:
        vectors = [others[0].blank(len(v)) if is_all_nan(v) else v for v in vectors]
        typed = [vector for vector in typed if not is_all_nan(vector)]
    if any(vector.dtype is OBJECT for vector in typed):
        return [exactly(vector, OBJECT)[0] for vector in vectors]
    for vector in typed:
        if family(vector.dtype) != family(typed[0].dtype):
            raise mismatch("no type holds both {} and {}", typed[0], vector)
    victims = []
    for dtype in _candidates([vector.dtype for vector in typed]):
        results = [exactly(vector, dtype) for vector in vectors]
        lost = [(v, bad) for v, (_, bad) in zip(vectors, results, strict=True) if bad is not None]
        if not lost:
            return [result for result, _ in results]
        victims.append(str(item(lost[0][0], int(lost[0][1].argmax()))))
    raise InvalidError(
        f"no type holds both {' and '.join(victims[:2])} exactly. "
        "Round them, or convert them to one type first."
    )


def unify(vectors: Sequence[Vector]) -> list[Vector]:
    """The vectors in one type that holds them all exactly, and with one pool."""
    vectors = _in_one_type(vectors)
    if vectors[0].dtype.is_text:
        return text.in_one_pool(vectors, distinct=False)
    if vectors[0].dtype.kind is Kind.CARRIED:
        return _with_one_carried_array(vectors)
    return vectors


def _compact_carried(vector: Vector) -> Vector:
    """The same values, so that a few rows neither copy nor keep alive those of many others."""
    if len(vector.carried) <= 2 * len(vector):
        return vector
    codes = np.where(vector.data < 0, vector.data, sequence(len(vector)))
    return Vector(vector.dtype, codes, carried=to_arrow(vector))


def _with_one_carried_array(vectors: Sequence[Vector]) -> list[Vector]:
    import pyarrow as pa

    first = vectors[0].carried
    if all(vector.carried is first for vector in vectors):
        return list(vectors)
    if any(vector.carried.type != first.type for vector in vectors):
        raise KindError(
            f"these columns of {vectors[0].dtype} are stored in different ways. "
            "Cast them to one type with Arrow first."
        )
    vectors = list(map(_compact_carried, vectors))
    arrays = {id(vector.carried): vector.carried for vector in vectors}
    starts = dict(zip(arrays, np.cumsum([0, *map(len, arrays.values())]).tolist(), strict=False))
    joined = pa.concat_arrays(list(arrays.values()))
    return [
        Vector(
            v.dtype, np.where(v.data < 0, v.data, v.data + starts[id(v.carried)]), carried=joined
        )
        for v in vectors
    ]


def concat(vectors: Sequence[Vector]) -> Vector:
    """The vectors end to end, in a type that holds them all exactly."""
    check_rows(sum(map(len, vectors)), "the result")
    if len(vectors) == 1:
        return vectors[0]
    vectors = unify(vectors)
    data = concatenated([vector.data for vector in vectors])
    if all(vector.mask is None for vector in vectors):
        return vectors[0].like(data)
    masks = [filled(len(v), False, np.bool_) if v.mask is None else v.mask for v in vectors]
    return vectors[0].like(data, concatenated(masks))
