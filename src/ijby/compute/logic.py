"""Three-valued logic, and the functions that choose among values."""

from collections.abc import Sequence
from functools import partial, reduce

import numpy as np

from ijby import _native
from ijby.compute import text
from ijby.compute.arithmetic import arithmetic
from ijby.compute.cast import together
from ijby.compute.compare import compare, in_level_order
from ijby.compute.exact import described, unify
from ijby.compute.threads import common_size, run_ufunc
from ijby.data.arrays import Array, Mask, allocate, either, filled
from ijby.data.dtypes import BOOL, CATEGORY, Kind
from ijby.data.python import from_scalar
from ijby.data.vector import Vector
from ijby.errors import KindError

_UFUNCS = {"&": np.logical_and, "|": np.logical_or, "^": np.logical_xor}
_PRESENT = np.zeros(1, np.bool_)


def is_true(condition: Vector, what: str = "a condition") -> Mask:
    """Missing is not true."""
    if condition.dtype is not BOOL:
        raise KindError(f"{what} must be true or false, and this is {described(condition)}.")
    return condition.data if condition.mask is None else _but_not(condition.data, condition.mask)


def _but_not(flags: Mask, others: Mask) -> Mask:
    return run_ufunc(np.greater, flags, others)


def logical(a: Vector, b: Vector, op: str) -> Vector:
    for side in (a, b):
        if side.dtype is not BOOL:
            raise KindError(
                f"{op} takes only booleans, not {described(side)}. It binds tighter than a "
                f"comparison, so put each one in parentheses: (f.a == 1) {op} (f.b > 2)."
            )
    result = Vector(BOOL, run_ufunc(_UFUNCS[op], a.data, b.data))
    if op == "^" or (a.mask is None and b.mask is None):
        return result.without(either(a.mask, b.mask))
    # False settles an `&`, and true an `|`, whatever the other side is.
    unsettled = _but_not if op == "|" else partial(run_ufunc, np.logical_and)
    for mask, other in (a.mask, b), (b.mask, a):
        if mask is not None:
            result = result.without(unsettled(mask, other.data))
    return result if a.mask is None or b.mask is None else result.without(a.mask & b.mask)


def invert(vector: Vector) -> Vector:
    if vector.dtype is not BOOL:
        raise KindError(
            f"~ takes only booleans, not {described(vector)}. It binds tighter than a comparison, "
            "so put that in parentheses: ~(f.a == 1)."
        )
    return vector.like(run_ufunc(np.logical_not, vector.data), vector.mask)


def isna(vector: Vector) -> Vector:
    missing = vector.missing()
    return Vector(BOOL, filled(len(vector), False, np.bool_) if missing is None else missing)


def select(flags: Mask, yes: Vector, no: Vector) -> Vector:
    """Requires: the two have one type and pool. Any of the three may have length 1."""
    yes, no = text.in_one_width([yes, no]) if yes.dtype.is_text else (yes, no)
    data = _chosen(flags, yes.data, no.data)
    if yes.mask is None and no.mask is None:
        return yes.like(data)
    mask = _chosen(flags, *(_PRESENT if v.mask is None else v.mask for v in (yes, no)))
    return yes.like(data).without(mask if mask.any() else None)


def _chosen(flags: Mask, yes: Array, no: Array) -> Array:
    if len(flags) == 1 or yes.dtype.hasobject:
        return np.where(flags, yes, no)
    data = allocate(len(flags), yes.dtype)
    _native.select(flags, yes, no, data)
    return data


def fifelse(test: Vector, yes: Vector, no: Vector, na: Vector) -> Vector:
    flags = is_true(test, "the test of fifelse")
    yes, no, na = unify([yes, no, na])
    result = select(flags, yes, no)
    if test.mask is not None:
        result = select(test.mask, na, result)
    return result.repeated(common_size(test, yes, no, na))


def fcase(*arguments: Vector) -> Vector:
    """Conditions and values in turn, and then the default."""
    *values, result = unify([*arguments[1::2], arguments[-1]])
    for condition, value in reversed(list(zip(arguments[:-1:2], values, strict=True))):
        result = select(is_true(condition, "a condition of fcase"), value, result)
    return result


def fillna(vector: Vector, fill: Vector) -> Vector:
    """Keeps the vector's type if the values that are used fit it."""
    size, missing = common_size(vector, fill), vector.missing()
    if len(fill) == len(vector) > 1 and (fill.dtype is not vector.dtype or fill.dtype.is_text):
        fill = fill.without(filled(size, True, np.bool_) if missing is None else ~missing)
    vector, fill = together(vector, fill)
    return vector.repeated(size) if missing is None else select(missing, fill, vector)


def fcoalesce(*vectors: Vector) -> Vector:
    return reduce(fillna, vectors)


def extreme(*vectors: Vector, op: str, skipna: bool) -> Vector:
    """In each row, the value that is `op` all the others."""

    def better(best: Vector, other: Vector) -> Vector:
        wins = is_true(compare(other, best, op))
        replaced = (best if skipna else other).missing()
        return select(wins if replaced is None else wins | replaced, other, best)

    return reduce(better, _in_one_order(vectors))


def _in_one_order(vectors: Sequence[Vector]) -> list[Vector]:
    """Unified; text beside a category is taken as its labels, so that its order holds."""
    category = next((v for v in vectors if v.dtype is CATEGORY), None)
    if category is not None and all(v.dtype.is_text or v.is_untyped() for v in vectors):
        texts = (v if v.dtype.is_text else category.blank(len(v)) for v in vectors)
        vectors = [category.like(in_level_order(category, v)[1]) for v in texts]
    return unify(vectors)


def clip(vector: Vector, low: Vector, high: Vector) -> Vector:
    """A missing bound does not bind."""
    for bound, op in ((low, "<"), (high, ">")):
        beyond = is_true(compare(vector, bound, op))
        vector, bound = together(vector, bound)
        vector = select(beyond, bound, vector)
    return vector


def across(*vectors: Vector, how: str, skipna: bool) -> Vector:
    """A reduction of each row's values in several columns."""
    if how in ("min", "max"):
        return extreme(*vectors, op="<" if how == "min" else ">", skipna=skipna)
    if how in ("any", "all"):
        neutral = from_scalar(how == "all")
        flags = [fillna(vector, neutral) if skipna else vector for vector in vectors]
        return reduce(partial(logical, op="&" if how == "all" else "|"), flags, neutral)
    add, zero = partial(arithmetic, op="+"), Vector.of(np.zeros(1, np.int8))
    counts = reduce(add, (invert(isna(vector)) for vector in vectors), zero)
    if how == "count":
        return counts.without(None if skipna else counts.data < len(vectors))
    if durations := [vector for vector in vectors if vector.dtype.kind is Kind.DURATION]:
        zero = durations[0].like(np.zeros(1, np.int64))
    totals = reduce(add, (fillna(vector, zero) if skipna else vector for vector in vectors), zero)
    return totals if how == "sum" else arithmetic(totals, counts, "/")
