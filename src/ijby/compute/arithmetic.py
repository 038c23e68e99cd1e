"""Arithmetic on numbers, with checks on integers, and on dates, times and text."""

import operator
from collections.abc import Callable, Sequence

import numpy as np

from ijby import _native
from ijby.compute import text
from ijby.compute.digits import integer_range
from ijby.compute.exact import described, exactly, family, mismatch, rescaled, surely_holds
from ijby.compute.threads import common_size, run_ufunc
from ijby.data import dtypes
from ijby.data.arrays import Array, allocate, converted, either
from ijby.data.dtypes import DATE, FLOAT32, FLOAT64, INT64, NANOSECONDS, UINT64, DType, Kind
from ijby.data.python import item, present_among
from ijby.data.vector import Vector
from ijby.errors import InvalidError, KindError, LimitError

UFUNCS = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.true_divide,
    "//": np.floor_divide,
    "%": np.remainder,
    "**": np.power,
}
_EXACT: dict[str, Callable[[int, int], int]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "//": operator.floordiv,
    "%": operator.mod,
    "**": operator.pow,
}
_INT64 = range(-(2**63), 2**63)
# Up to this size, an integer's quotient in float64 rounds to the same integer as the true one.
_BITS_DIVIDED_AS_FLOATS = 52


def arithmetic(a: Vector, b: Vector, op: str) -> Vector:
    if a.dtype.is_number and b.dtype.is_number:
        return _on_numbers(a, b, op)
    if a.is_untyped() or b.is_untyped():
        return (b if a.is_untyped() else a).blank(common_size(a, b))
    if a.dtype.is_text and b.dtype.is_text and op == "+":
        return text.concatenate(a, b)
    result = _on_times(a, b, op) if a.dtype.is_temporal or b.dtype.is_temporal else None
    if result is None:
        if op in "+-" and a.dtype.kind in (Kind.DATETIME, Kind.DURATION) and b.dtype.is_number:
            raise KindError(
                f"cannot compute {described(a)} {op} {described(b)}. Give the number a unit, "
                f"as in f.t {op} f.n * timedelta(seconds=1)."
            )
        raise mismatch(f"cannot compute {{}} {op} {{}}", a, b)
    return result


def _on_numbers(a: Vector, b: Vector, op: str) -> Vector:
    whole = a.dtype.is_whole and b.dtype.is_whole
    if whole and op != "/" and (op != "**" or integer_range(b.numbers)[0] >= 0):
        return _on_integers(a, b, op)
    dtype = FLOAT32 if a.dtype is FLOAT32 and b.dtype is FLOAT32 else FLOAT64
    data = run_ufunc(UFUNCS[op], a.data, b.data, dtype=dtype.storage)
    # NumPy has NaN ** 0 and 1 ** NaN as 1.
    missing = either(a.missing(), b.missing()) if op == "**" else either(a.mask, b.mask)
    if missing is not None and len(missing) == len(data):
        _native.select(missing, np.full(1, np.nan, data.dtype), data, data)
        return Vector(dtype, data)
    return Vector(dtype, data).without(missing)


def _on_integers(a: Vector, b: Vector, op: str) -> Vector:
    """Wrapping arithmetic is right whenever the true result fits, so only that is checked."""
    missing = either(a.mask, b.mask)
    if op in ("//", "%"):
        missing = either(missing, present_among(run_ufunc(np.logical_not, b.data), b))
        data, doubtful = _divided(a, b, op)
    elif op == "**":
        data, doubtful = _powers(a, b)
    else:
        data = allocate(common_size(a, b), np.int64)
        doubtful = _native.wrapping(a.data, op, b.data, data)
        doubtful = doubtful or not (surely_holds(INT64, a) and surely_holds(INT64, b))
    result = Vector(INT64, data).without(missing)
    if doubtful:
        _settle_large_results(a, b, op, result)
    return result


def _bits(integers: Vector) -> int:
    return max(map(abs, integer_range(integers.numbers))).bit_length()


def _powers(a: Vector, b: Vector) -> tuple[Array, bool]:
    """Powers, and whether any may be wrong. Requires: no exponent is negative."""
    most = integer_range(b.numbers)[1]
    if most not in _INT64:
        raise _overflow(f"the exponent {most}")
    exponents = b.data if b.mask is None else np.where(b.mask, 0, b.data)
    data = run_ufunc(np.power, a.data, exponents, dtype=np.int64, casting="unsafe")
    return data, _bits(a) * most >= 64


def _divided(a: Vector, b: Vector, op: str) -> tuple[Array, bool]:
    """Quotients or remainders, and whether any may be wrong."""
    least, most = integer_range(b.numbers)
    if a.dtype is UINT64 and least >= 0:
        data = run_ufunc(UFUNCS[op], a.data, b.data, dtype=np.uint64, casting="unsafe")
        return data.view(np.int64), not surely_holds(INT64, Vector(UINT64, data))
    data = run_ufunc(UFUNCS[op], a.data, b.data, dtype=np.int64, casting="unsafe")
    negates = op == "//" and least <= -1 <= most and _bits(a) == 64
    return data, negates or most not in _INT64 or not surely_holds(INT64, a)


def _settle_large_results(a: Vector, b: Vector, op: str, result: Vector) -> None:
    """Recomputes with Python's integers the rows near or past the edge of int64."""
    left, right = (np.broadcast_to(v.data, len(result)) for v in (a, b))
    if op in ("//", "%"):
        size = np.maximum(np.abs(left.astype(np.float64)), np.abs(right.astype(np.float64)))
    else:
        size = np.abs(run_ufunc(UFUNCS[op], left, right, dtype=np.float64))
    doubtful = present_among(size >= 2.0**63 - 2.0**20, result)
    for row in () if doubtful is None else np.flatnonzero(doubtful).tolist():
        x, y = int(left[row]), int(right[row])
        if size[row] > 2.0**65 or (exact := _EXACT[op](x, y)) not in _INT64:
            raise _overflow(f"{x} {op} {y}")
        result.data[row] = exact


def _overflow(what: str) -> LimitError:
    return LimitError(
        f"{what} overflows int64. If an approximate result will do, "
        "make one side a float, as in f.x * 1.0."
    )


def steps_of(vector: Vector) -> Vector:
    """Dates, times or durations as plain counts of their unit."""
    return Vector.of(vector.data, vector.mask)


def from_steps(steps: Vector, dtype: DType) -> Vector:
    fit, changed = exactly(steps, dtypes.NUMBERS[dtype.storage])
    # The least int64 is left out, as NumPy's NaT.
    if changed is not None or integer_range(fit.numbers)[0] == _INT64.start:
        raise LimitError(f"a result is out of the range of {dtype}.")
    return Vector(dtype, fit.data, fit.mask)


def _in_unit(vector: Vector, unit: str) -> Vector:
    """As counts of a unit that is no coarser than the vector's own."""
    scaled, changed = rescaled(vector, dtypes.duration_type(unit))
    if changed is not None:
        raise LimitError(
            f"{item(vector, int(changed.argmax()))} is out of range when counted in {unit}. "
            "Convert the other side to a coarser unit with .astype()."
        )
    return steps_of(scaled)


def _on_times(a: Vector, b: Vector, op: str) -> Vector | None:
    """None if the operation has no meaning."""
    left, right = a.dtype.kind, b.dtype.kind
    if (op == "+" and right in (Kind.DATE, Kind.DATETIME)) or (op == "*" and a.dtype.is_number):
        a, b, left, right = b, a, right, left
    if left is Kind.DATE and op in "+-" and right in (Kind.DURATION, Kind.INTEGER):
        return from_steps(_on_integers(steps_of(a), _whole_days(b), op), DATE)
    if left is Kind.DATE and op == "+" and right is Kind.TIME:
        return _date_at_time(a, b)
    if left is Kind.DURATION and b.dtype.is_number and op in ("*", "/", "//"):
        return _scaled_duration(a, b, op)
    if not (a.dtype.is_temporal and b.dtype.is_temporal):
        return None

    unit = min(a.dtype.unit, b.dtype.unit, "s", key=NANOSECONDS.__getitem__)
    if left is Kind.DATETIME and right is Kind.DURATION and op in "+-":
        dtype = dtypes.with_unit(a.dtype, unit)
    elif family(a.dtype) == family(b.dtype) and (op == "-" or left is Kind.DURATION):
        dtype = dtypes.duration_type(unit)
    else:
        return None
    if op in ("*", "**"):
        return None
    steps = _on_numbers(_in_unit(a, unit), _in_unit(b, unit), op)
    return steps if op in ("/", "//") else from_steps(steps, dtype)


def _date_at_time(days: Vector, clock: Vector) -> Vector:
    """In microseconds, as nanoseconds reach only from 1678 to 2262."""
    since_midnight, changed = rescaled(clock, dtypes.duration_type("us"))
    if changed is not None:
        raise InvalidError(
            "a date plus a time is a datetime[us], which would lose this time's nanoseconds. "
            "Write f.d.astype('datetime[ns]') + (f.t - time(0))."
        )
    steps = _on_integers(_in_unit(days, "us"), steps_of(since_midnight), "+")
    return from_steps(steps, dtypes.datetime_type("us"))


def _whole_days(span: Vector) -> Vector:
    if span.dtype.is_whole:
        return span
    days, changed = rescaled(span, DATE)
    if changed is not None:
        raise InvalidError(
            f"a date moves by whole days, and {item(span, int(changed.argmax()))} is not. "
            "Convert the date with .astype('datetime') first."
        )
    return steps_of(days)


def _scaled_duration(span: Vector, factor: Vector, op: str) -> Vector:
    """As Python's timedelta: a fraction is rounded, to microseconds or finer."""
    if factor.dtype.is_whole and op == "*":
        return from_steps(_on_integers(steps_of(span), factor, op), span.dtype)
    unit = min(span.dtype.unit, "us", key=NANOSECONDS.__getitem__)
    steps = _in_unit(span, unit)
    if factor.dtype.is_whole and op == "/" and _bits(steps) > _BITS_DIVIDED_AS_FLOATS:
        steps = _nearest_quotients(steps, factor)
    elif (steps := _on_numbers(steps, factor, op)).dtype is FLOAT64:
        by_zero = None if op == "*" else present_among(factor.data == 0, factor)
        steps = Vector.of(np.rint(steps.data), by_zero)
    return from_steps(steps, dtypes.duration_type(unit))


def _nearest_quotients(a: Vector, b: Vector) -> Vector:
    """Of integers, exactly. A half goes to the even neighbour."""
    floors, rests = _on_integers(a, b, "//"), _on_integers(a, b, "%")
    past, short = rests.data, _on_integers(b, rests, "-").data
    up = np.where(b.data < 0, past < short, past > short)
    up |= (past == short) & (floors.data % 2 == 1)
    return floors.like(floors.data + up, floors.mask)


def _check_signed(vector: Vector, what: str) -> None:
    if not vector.dtype.is_number and vector.dtype.kind is not Kind.DURATION:
        raise KindError(f"{what} needs numbers or durations, not {described(vector)}.")


def negate(vector: Vector) -> Vector:
    _check_signed(vector, "a minus sign, other than directly in order(),")
    if vector.dtype.kind is Kind.FLOAT:
        return vector.like(run_ufunc(np.negative, vector.data))
    negated = _on_integers(Vector.of(np.zeros(1, np.int8)), steps_of(vector), "-")
    return from_steps(negated, vector.dtype) if vector.dtype.is_temporal else negated


def absolute(vector: Vector) -> Vector:
    _check_signed(vector, "abs")
    if vector.dtype.kind is Kind.FLOAT:
        return vector.like(run_ufunc(np.absolute, vector.data))
    if vector.data.dtype.kind == "u":
        return vector
    dtype = vector.dtype if vector.dtype.is_temporal else INT64
    result = Vector(dtype, run_ufunc(np.absolute, vector.data, dtype=np.int64), vector.mask)
    if (least := integer_range(result.numbers)[0]) < 0:
        raise _overflow(f"abs({least})")
    return result


def rounded(vector: Vector, digits: int) -> Vector:
    """Halves go to the even neighbour, as in Python and R."""
    if not vector.dtype.is_number:
        raise KindError(f"round needs numbers, not {described(vector)}.")
    if vector.dtype.kind is Kind.FLOAT:
        return vector.like(_rounded_floats(vector, digits))
    if digits >= 0:
        return vector
    if digits < -18:
        raise LimitError(f"integers cannot be rounded to {digits} digits; the limit is -18.")
    step = Vector.of(np.array([10**-digits]))
    return _on_integers(_nearest_quotients(vector, step), step, "*")


def _rounded_floats(vector: Vector, digits: int) -> Array:
    result = allocate(len(vector), np.float64)
    scale = 10.0 ** min(abs(digits), 308)
    _native.round_floats(converted(vector.data, np.float64), scale, digits >= 0, result)
    with np.errstate(over="ignore"):
        return converted(result, vector.data.dtype)


# The size of the true result, for the functions whose integers could wrap.
_MAGNITUDES: dict[np.ufunc, Callable[[Array, Array], Array]] = {
    np.left_shift: lambda a, b: a * np.exp2(np.minimum(b, 64)),
    np.lcm: lambda a, b: a / np.maximum(np.gcd(a, b), 1) * b,
}
# Given uint64 and a signed type, NumPy refuses these or runs them on floats.
_ON_INTEGERS = (np.fmod, np.gcd, np.lcm, np.left_shift, np.right_shift)
# As in NumPy and R, a missing value is neither finite nor infinite.
_FALSE_FOR_MISSING = (np.isfinite, np.isinf)


def _operands(vectors: Sequence[Vector], ufunc: np.ufunc) -> list[Array]:
    """In types in which NumPy loses nothing."""
    if ufunc is np.reciprocal and vectors[0].dtype.is_whole:
        return [converted(vectors[0].data, np.float64)]
    whole = all(vector.dtype.is_whole for vector in vectors)
    if whole and ufunc in _ON_INTEGERS and any(vector.dtype is UINT64 for vector in vectors):
        if not all(surely_holds(UINT64, vector) for vector in vectors):
            raise InvalidError(
                f"np.{ufunc.__name__} cannot take uint64 with a negative number. "
                "Convert the uint64 with .astype(int) first."
            )
        return [converted(vector.data, np.uint64) for vector in vectors]
    return [
        converted(v.data, np.int64) if v.dtype.is_whole and v.dtype is not UINT64 else v.data
        for v in vectors
    ]


def apply_ufunc(*vectors: Vector, ufunc: np.ufunc) -> Vector:
    """Any other of NumPy's functions, on numbers."""
    for vector in vectors:
        if not vector.dtype.is_number:
            raise KindError(f"np.{ufunc.__name__} needs numbers, not {described(vector)}.")
    arrays = _operands(vectors, ufunc)
    try:
        data = run_ufunc(ufunc, *arrays)
    except TypeError:
        types = " and ".join(str(vector.dtype) for vector in vectors)
        raise KindError(f"np.{ufunc.__name__} is not defined for {types}.") from None
    if data.dtype not in dtypes.NUMBERS:
        raise KindError(f"np.{ufunc.__name__} gives {data.dtype}, which no column holds.")
    if ufunc in _FALSE_FOR_MISSING:
        return Vector.of(data if (mask := vectors[0].mask) is None else data & ~mask)
    result = Vector.of(data)
    for vector in vectors:
        result = result.without(vector.missing())
    if ufunc is np.fmod:
        result = result.without(present_among(arrays[1] == 0, vectors[1]))
    if ufunc in _MAGNITUDES:
        too_large = np.abs(_MAGNITUDES[ufunc](*arrays)) >= float(np.iinfo(data.dtype).max)
        if present_among(too_large, result) is not None:
            raise LimitError(f"a result of np.{ufunc.__name__} overflows {data.dtype}.")
    return result
