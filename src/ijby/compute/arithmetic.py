"""Arithmetic on numbers, with checks on integers, and on dates, times and text."""

import operator
from collections.abc import Callable
from itertools import product

import numpy as np

from ijby.compute import text
from ijby.compute.digits import integer_range
from ijby.compute.exact import described, exactly, family, mismatch, rescaled
from ijby.compute.threads import common_size, run_ufunc
from ijby.data import dtypes
from ijby.data.arrays import Mask, either
from ijby.data.dtypes import DATE, FLOAT32, FLOAT64, INT64, NANOSECONDS, DType, Kind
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


def arithmetic(a: Vector, b: Vector, op: str) -> Vector:
    if a.dtype.is_number and b.dtype.is_number:
        return _on_numbers(a, b, op)
    if a.is_untyped() or b.is_untyped():
        return (b if a.is_untyped() else a).blank(common_size(a, b))
    if a.dtype.is_text and b.dtype.is_text and op == "+":
        return text.concatenate(a, b)
    result = _on_times(a, b, op) if a.dtype.is_temporal or b.dtype.is_temporal else None
    if result is None:
        raise mismatch(f"cannot compute {{}} {op} {{}}", a, b)
    return result


def _on_numbers(a: Vector, b: Vector, op: str) -> Vector:
    whole = a.dtype.is_whole and b.dtype.is_whole
    if whole and op != "/" and (op != "**" or integer_range(b.numbers)[0] >= 0):
        return _on_integers(a, b, op)
    dtype = FLOAT32 if a.dtype is FLOAT32 and b.dtype is FLOAT32 else FLOAT64
    result = Vector(dtype, run_ufunc(UFUNCS[op], a.data, b.data, dtype=dtype.storage))
    if op == "**":  # NumPy has NaN ** 0 and 1 ** NaN as 1
        return result.without(either(a.missing(), b.missing()))
    return result.without(either(a.mask, b.mask))


def _on_integers(a: Vector, b: Vector, op: str) -> Vector:
    missing = either(a.mask, b.mask)
    if op in ("//", "%"):
        missing = either(missing, present_among(b.data == 0, b))
    right = np.where(b.mask, 0, b.data) if op == "**" and b.mask is not None else b.data
    # Wrapping arithmetic is right whenever the true result fits, which is checked next.
    data = run_ufunc(UFUNCS[op], a.data, right, dtype=np.int64, casting="unsafe")
    result = Vector(INT64, data).without(missing)
    if not _surely_fits(a, b, op):
        _settle_large_results(a, b, op, result)
    return result


def _surely_fits(a: Vector, b: Vector, op: str) -> bool:
    if op != "**" and a.data.itemsize + b.data.itemsize < 8:
        return True
    lefts, rights = integer_range(a.numbers), integer_range(b.numbers)
    if op in ("//", "%"):
        return all(abs(value) in _INT64 for value in lefts + rights)
    if op == "**":
        return max(map(abs, lefts)).bit_length() * rights[1] < 64
    return all(_EXACT[op](left, right) in _INT64 for left, right in product(lefts, rights))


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
            raise LimitError(
                f"{x} {op} {y} overflows int64. If an approximate result will do, "
                "make one side a float, as in f.x * 1.0."
            )
        result.data[row] = exact


def steps_of(vector: Vector) -> Vector:
    """Dates, times or durations as plain counts of their unit."""
    return Vector.of(vector.data, vector.mask)


def from_steps(steps: Vector, dtype: DType) -> Vector:
    fit, changed = exactly(steps, dtypes.NUMBERS[dtype.storage])
    if changed is not None:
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
    steps = _on_numbers(_in_unit(span, unit), factor, op)
    if steps.dtype is FLOAT64:
        steps = Vector.of(np.rint(steps.data), np.isinf(steps.data))
    return from_steps(steps, dtypes.duration_type(unit))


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
    negated = negate(vector)
    return negated.like(np.where(vector.data < 0, negated.data, vector.data), vector.mask)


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
    count, rest = _on_integers(vector, step, "//"), _on_integers(vector, step, "%").data * 2
    up = (rest > step.data) | ((rest == step.data) & (count.data % 2 == 1))
    return _on_integers(count.like(count.data + up, count.mask), step, "*")


def _rounded_floats(vector: Vector, digits: int) -> np.typing.NDArray[np.floating]:
    values = vector.data.astype(np.float64, copy=False)
    scale = 10.0 ** min(abs(digits), 308)
    with np.errstate(all="ignore"):
        scaled = values * scale if digits >= 0 else values / scale
        nearest = np.rint(scaled)
        result = nearest / scale if digits >= 0 else nearest * scale
        if digits:
            # Scaling may land on a half that the value was just short of, or just past. Of the two
            # neighbours, take the one that is truly nearer, and the even one only on a tie.
            halves: Mask = np.abs(scaled - nearest) == 0.5
            other = 2 * scaled[halves] - nearest[halves]
            other = other / scale if digits > 0 else other * scale
            nearer = np.abs(other - values[halves]) < np.abs(result[halves] - values[halves])
            result[halves] = np.where(nearer, other, result[halves])
    return np.where(np.abs(scaled) < 2.0**52, result, values).astype(vector.data.dtype, copy=False)


def apply_ufunc(*vectors: Vector, ufunc: np.ufunc) -> Vector:
    """Any other of NumPy's functions, on numbers. Narrow integers are widened first."""
    for vector in vectors:
        if not vector.dtype.is_number:
            raise KindError(f"np.{ufunc.__name__} needs numbers, not {described(vector)}.")
    narrow = [v.dtype.is_whole and v.data.itemsize < 8 for v in vectors]
    arrays = [
        v.data.astype(np.int64) if n else v.data for v, n in zip(vectors, narrow, strict=True)
    ]
    try:
        data = run_ufunc(ufunc, *arrays)
    except TypeError:
        types = " and ".join(str(vector.dtype) for vector in vectors)
        raise KindError(f"np.{ufunc.__name__} is not defined for {types}.") from None
    if data.dtype not in dtypes.NUMBERS:
        raise KindError(f"np.{ufunc.__name__} gives {data.dtype}, which no column holds.")
    result = Vector.of(data)
    for vector in vectors:
        result = result.without(vector.missing())
    return result
