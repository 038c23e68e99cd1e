"""Exact comparison of values of any two types that can be compared."""

import math

import numpy as np

from ijby import _native
from ijby.compute import text
from ijby.compute.digits import digits_of
from ijby.compute.exact import (
    EXACT_INTEGERS,
    exactly,
    family,
    is_all_nan,
    mismatch,
    surely_holds,
    unify,
)
from ijby.compute.grouping import check_comparable
from ijby.compute.parse import iso_text_for
from ijby.compute.sorting import sort_digits
from ijby.compute.threads import common_size
from ijby.data.arrays import Array, Test, allocate, either, gather, is_set, scatter
from ijby.data.dtypes import BOOL, FLOAT64, INT32, INT64, NANOSECONDS, DType, Kind
from ijby.data.pool import code_type
from ijby.data.python import item
from ijby.data.vector import Vector
from ijby.errors import InvalidError, KindError, listed, shown

OPERATORS = {
    "==": np.equal,
    "!=": np.not_equal,
    "<": np.less,
    "<=": np.less_equal,
    ">": np.greater,
    ">=": np.greater_equal,
}
MIRRORED = {"==": "==", "!=": "!=", "<": ">", "<=": ">=", ">": "<", ">=": "<="}

_ZERO = np.zeros(1, np.int8)
_LARGEST = {name: float(np.finfo(name).max) for name in ("float32", "float64")}


def of_one_family(a: Vector, b: Vector, problem: str) -> tuple[Vector, Vector]:
    """The two, with None, NaN and ISO text given the other's type. Raises if they are unlike."""
    if a.dtype.is_number and b.dtype.is_number:
        return a, b
    check_comparable(a)
    check_comparable(b)
    if family(a.dtype) == family(b.dtype):
        return a, b
    if a.is_untyped():
        return b.blank(len(a)), b
    if b.is_untyped() or is_all_nan(b):
        return a, a.blank(len(b))
    a, b = iso_text_for(a, b.dtype), iso_text_for(b, a.dtype)
    if family(a.dtype) != family(b.dtype):
        raise mismatch(problem, a, b)
    return a, b


def compare(a: Vector, b: Vector, op: str) -> Vector:
    a, b = of_one_family(a, b, "cannot compare {} with {}")
    if len(a) == 1 and len(b) > 1:
        a, op, b = b, MIRRORED[op], a
    flags = allocate(common_size(a, b), np.bool_)
    if a.dtype.is_text:
        left, right = _text_operands(a, b, op)
    else:
        left, op, right = _number_operands(a, op, b)
    may_have_gaps = _native.compare(left, op, right, flags)
    a_missing = a.mask if left is a.data and not may_have_gaps else a.missing()
    b_missing = b.mask if right is b.data and not may_have_gaps else b.missing()
    return Vector(BOOL, flags).without(either(a_missing, b_missing))


def as_test(a: Vector, b: Vector, op: str) -> Test:
    """Where `compare` is true. With one value on a side, no flags are written to find that."""
    a, b = of_one_family(a, b, "cannot compare {} with {}")
    if len(a) == 1 and len(b) > 1:
        a, op, b = b, MIRRORED[op], a
    if len(b) == 1 and b.missing() is None and (op == "==" or not a.dtype.is_text):
        if a.dtype.is_text:
            how, (left, right) = op, _text_operands(a, b, op)
        else:
            left, how, right = _number_operands(a, op, b)
        if left is a.data and right.dtype == left.dtype:
            return a.numbers, how, right
    return is_set(*compare(a, b, op).numbers)


def _number_operands(a: Vector, op: str, b: Vector) -> tuple[Array, str, Array]:
    """A comparison of arrays, for the kernel, that gives what this one should."""
    if a.dtype is b.dtype:
        return a.data, op, b.data
    if a.dtype.is_number and len(b) == 1 and (constant := item(b)) is not None:
        return a.data, *_in_type(a.dtype, op, constant)
    if a.dtype.is_number:
        common = INT64 if a.dtype.is_whole and b.dtype.is_whole else FLOAT64
        if surely_holds(common, a) and surely_holds(common, b):
            return a.data, op, b.data
    short_is_b = len(b) <= len(a)
    short, changed = exactly(b, a.dtype) if short_is_b else exactly(a, b.dtype)
    if changed is None:
        return (a.data, op, short.data) if short_is_b else (short.data, op, b.data)
    (a_whole, a_rest), (b_whole, b_rest) = _in_two_parts(a, b), _in_two_parts(b, a)
    signs = np.where(a_whole == b_whole, a_rest - b_rest, np.where(a_whole > b_whole, 1, -1))
    return signs, op, _ZERO


def _in_type(dtype: DType, op: str, constant: float) -> tuple[str, Array]:
    """A comparison with a value of `dtype` that all of its values pass as they do this one."""
    near = _neighbour(dtype, constant)
    if near != constant and op in ("==", "!="):
        op, near = "<" if op == "==" else ">=", _neighbour(dtype, -math.inf)
    elif near != constant:
        less, greater = ("<=", ">") if near < constant else ("<", ">=")
        op = less if op in ("<", "<=") else greater
    return op, np.array([near], dtype.storage)


def _neighbour(dtype: DType, number: float) -> float:
    """A value of the type, such that no other lies between it and the number."""
    if dtype.is_whole:
        least, most = EXACT_INTEGERS[dtype.name]
        return int(min(max(number, least), most))
    if abs(number) > _LARGEST[dtype.name]:
        return math.copysign(math.inf, number)
    return float(dtype.storage.type(number))


def _in_two_parts(vector: Vector, other: Vector) -> tuple[Array, Array]:
    """Each value as the nearest of a coarse type that suits both vectors, and the rest."""
    data = vector.data
    if vector.dtype.is_temporal:
        steps = NANOSECONDS[other.dtype.unit] // NANOSECONDS[vector.dtype.unit]
        return np.divmod(data, max(steps, 1))
    nearest = data.astype(np.float64, copy=False)
    if data.dtype.kind == "f" or data.itemsize < 8:
        return nearest, np.zeros(1, np.int64)
    high, low = (data >> 32).astype(np.float64) * 2**32, (data & 0xFFFF_FFFF).astype(np.int64)
    return nearest, (high - nearest).astype(np.int64) + low


def _text_operands(a: Vector, b: Vector, op: str) -> tuple[Array, Array]:
    is_equality = op in ("==", "!=")
    if not is_equality and Kind.CATEGORY in (a.dtype.kind, b.dtype.kind):
        return in_level_order(a, b)
    if a.pool is b.pool and a.pool.distinct and is_equality:
        return a.data, b.data
    if len(b) == 1 and len(a.pool) < len(a):
        signs = text.compare(text.every_string(a.pool), b)
        if a.pool.distinct and is_equality:  # the code of that string, or one that no row has
            code = np.append(signs, 0).astype(bool).argmin(0, keepdims=True)
            return a.data, text.as_codes_of(a, code)
        return gather(signs, a.data), _ZERO
    return text.compare(a, b), _ZERO


def in_level_order(a: Vector, b: Vector) -> tuple[Array, Array]:
    """The codes of two texts, of which one is a category, among that one's levels."""
    if a.dtype.kind is not Kind.CATEGORY:
        second, first = in_level_order(b, a)
        return first, second
    levels = a.pool
    if (
        b.dtype.kind is Kind.CATEGORY
        and b.pool is not levels
        and b.pool.decode() != levels.decode()
    ):
        raise KindError(
            f"categories with different levels have no common order: {listed(levels.decode())} "
            f"and {listed(b.pool.decode())}. Give them the same levels, or use .astype(str)."
        )
    codes = text.codes_in(b, levels)
    if (unknown := codes >= len(levels)).any():
        raise InvalidError(
            f"a category is ordered by its levels, and {shown(item(b, int(unknown.argmax())))} is "
            f"not among {listed(levels.decode())}. To compare the labels, use .astype(str)."
        )
    return a.data, codes.astype(max(a.data.dtype, code_type(len(levels))), copy=False)


def in_one_order(a: Vector, b: Vector) -> tuple[Vector, Vector, bool]:
    """Two vectors of one family, not text, in one type that keeps their order, and whether that
    also keeps their distances. `a` stays as it is if `b` fits its type.
    """
    fit, changed = exactly(b, a.dtype)
    if changed is None:
        return a, fit, True
    try:
        left, right = unify([a, b])
    except InvalidError:
        return *_joint_ranks(a, b), False
    return left, right, True


def _joint_ranks(a: Vector, b: Vector) -> tuple[Vector, Vector]:
    parts = [np.broadcast_arrays(*_in_two_parts(v, other)) for v, other in ((a, b), (b, a))]
    columns = [np.concatenate(pair) for pair in zip(*parts, strict=True)]
    digits = [digit for column in columns for digit in digits_of((column, None))]
    order, breaks = sort_digits(digits, breaks=True)
    ranks = scatter(np.cumsum(breaks, dtype=np.int32), order)
    return Vector(INT32, ranks[: len(a)], a.missing()), Vector(INT32, ranks[len(a) :], b.missing())
