"""One value for each group. Missing values are skipped, or without `skipna` passed on."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ijby import _native
from ijby.compute import text
from ijby.compute.arithmetic import arithmetic, from_steps, steps_of
from ijby.compute.cast import as_text
from ijby.compute.compare import compare
from ijby.compute.digits import Numbers
from ijby.compute.exact import described
from ijby.compute.grouping import find_groups, slots_of
from ijby.compute.groups import Groups, Runs
from ijby.compute.logic import is_true
from ijby.compute.ordering import sort_rows, sortable
from ijby.compute.threads import run_ufunc
from ijby.data.arrays import (
    Array,
    Mask,
    Positions,
    allocate,
    converted,
    copied,
    either,
    gather,
    sequence,
    which,
)
from ijby.data.dtypes import BOOL, FLOAT64, INT64, DType, Kind
from ijby.data.python import from_scalar
from ijby.data.vector import Vector
from ijby.errors import KindError, LimitError

_SHRINK_BITS = 700  # after which no sum of squares overflows, and none that did is lost


def _check_numbers(vector: Vector, what: str) -> None:
    if not vector.dtype.is_number:
        raise KindError(f"{what} needs numbers, not {described(vector)}.")


def as_floats(vector: Vector, what: str) -> Array:
    """float64, with NaN for missing."""
    _check_numbers(vector, what)
    return Vector(FLOAT64, converted(vector.data, np.float64)).without(vector.mask).data


def _only_if_any(flags: Mask) -> Mask | None:
    return flags if flags.any() else None


def _count_flags(groups: Groups, flags: Mask | None) -> Array:
    if flags is None:
        return np.zeros(groups.count, np.int64)
    return groups.reduce(_native.reduce_sum, [np.int64], (flags, None))[0]


def spoiled_groups(groups: Groups, vector: Vector, skipna: bool) -> Mask | None:
    """The groups whose result is missing because one of their values is."""
    return None if skipna else _only_if_any(_count_flags(groups, vector.missing()) > 0)


class Sums(NamedTuple):
    """Sums, each `high * 2**32 + low` if the integers are wide."""

    low: Array
    high: Array | None
    counts: Array | None  # of the values present, if asked for

    def as_floats(self) -> Array:
        return self.low if self.high is None else self.high * 2.0**32 + self.low


def sums_of(groups: Groups, vector: Vector, counted: bool = False) -> Sums:
    is_float = vector.dtype.is_float
    is_wide = not is_float and vector.data.itemsize == 8
    kernel = _native.reduce_counted_sum if counted else _native.reduce_sum
    storage = np.float64 if is_float else np.int64
    parts = groups.reduce(kernel, [storage] * (1 + is_wide) + [np.int32] * counted, vector.numbers)
    counts = parts[-1] if counted else None
    if not is_wide:
        return Sums(parts[0], None, counts)
    return Sums(parts[1] & 0xFFFF_FFFF, parts[0] + (parts[1] >> 32), counts)


def check_summed(vector: Vector) -> None:
    if not vector.dtype.is_number and vector.dtype.kind is not Kind.DURATION:
        hint = " To join text, use .collapse(sep)." if vector.dtype.is_text else ""
        raise KindError(f"sum needs numbers or durations, not {described(vector)}.{hint}")


def total(groups: Groups, vector: Vector, skipna: bool) -> Vector:
    check_summed(vector)
    return total_of(sums_of(groups, vector), vector.dtype, spoiled_groups(groups, vector, skipna))


def total_of(sums: Sums, dtype: DType, spoiled: Mask | None) -> Vector:
    """For values of that type."""
    if sums.high is None:
        return Vector.of(sums.low, spoiled)
    overflows = (sums.high >= 2**31) | (sums.high < -(2**31))
    if (overflows if spoiled is None else overflows & ~spoiled).any():
        raise LimitError(
            f"a sum of about {sums.as_floats()[overflows.argmax()]:.3g} overflows int64. "
            "If an approximate result will do, sum floats, as in (f.x * 1.0).sum()."
        )
    totals = Vector(INT64, sums.high << 32 | sums.low, spoiled)
    return totals if dtype.is_number else from_steps(totals, dtype)


def check_averaged(vector: Vector) -> None:
    if not vector.dtype.is_number and not vector.dtype.is_temporal:
        raise KindError(f"mean needs numbers, dates or times, not {described(vector)}.")


def mean(groups: Groups, vector: Vector, skipna: bool) -> Vector:
    """That of dates, times or durations is rounded down to their unit."""
    check_averaged(vector)
    sums = sums_of(groups, vector, counted=True)
    return mean_of(sums, vector.dtype, spoiled_groups(groups, vector, skipna))


def mean_of(sums: Sums, dtype: DType, spoiled: Mask | None) -> Vector:
    counts = sums.counts
    assert counts is not None
    if dtype.is_number:
        return Vector.of(run_ufunc(np.true_divide, sums.as_floats(), counts), spoiled)
    divisors = np.maximum(counts, 1)
    high, rest = np.divmod(0 if sums.high is None else sums.high, divisors)
    # In two halves, which leaves room for 2**47 values.
    upper, rest = np.divmod((rest.astype(np.int64) << 16) + (sums.low >> 16), divisors)
    lower = ((rest << 16) + (sums.low & 0xFFFF)) // divisors
    steps = (high.astype(np.int64) << 32) + (upper << 16) + lower
    return from_steps(Vector.of(steps, either(spoiled, _only_if_any(counts == 0))), dtype)


def weighted_sums(groups: Groups, vector: Vector, weights: Vector, skipna: bool) -> list[Vector]:
    """Of the values times their weights, and of the weights."""
    x, w = complete_pairs(vector, weights, "weighted_mean")
    # A weight of 0 leaves a value out, even an infinite one.
    weighted = Vector.of(np.where(w == 0, 0.0, run_ufunc(np.multiply, x, w)))
    return [total(groups, weighted, skipna), total(groups, Vector.of(w), skipna)]


def weighted_mean(groups: Groups, vector: Vector, weights: Vector, skipna: bool) -> Vector:
    top, bottom = weighted_sums(groups, vector, weights, skipna)
    return arithmetic(top, bottom, "/")


def product(groups: Groups, vector: Vector, skipna: bool) -> Vector:
    column = (as_floats(vector, "prod"), None)
    (products,) = groups.reduce(_native.reduce_product, [np.float64], column)
    return Vector.of(products, spoiled_groups(groups, vector, skipna))


def size(groups: Groups, vector: Vector) -> Vector:
    return Vector.of_counts(groups.sizes)


def count(groups: Groups, vector: Vector, skipna: bool) -> Vector:
    counts = groups.sizes - _count_flags(groups, vector.missing())
    return Vector(INT64, counts, spoiled_groups(groups, vector, skipna))


def any_or_all(groups: Groups, vector: Vector, every: bool, skipna: bool) -> Vector:
    """Three-valued without `skipna`: one true settles `any`, and one false `all`."""
    true = is_true(vector, "each value given to any or all")
    settling = is_true(vector.like(~true, vector.mask)) if every else true
    settled = _count_flags(groups, settling) > 0
    spoiled = spoiled_groups(groups, vector, skipna)
    return Vector(BOOL, settled != every, None if spoiled is None else spoiled & ~settled)


def _extreme_numbers(groups: Groups, numbers: Vector, greatest: bool, skipna: bool) -> Vector:
    storage = numbers.data.dtype
    kernel = _native.reduce_max if greatest else _native.reduce_min
    (best,) = groups.reduce(kernel, [storage.str.replace("b1", "u1")], numbers.numbers)
    undefined = spoiled_groups(groups, numbers, skipna)
    # A group with no value has the opposite extreme of the type, which few groups with one do.
    if storage.kind == "f":
        doubtful = np.isinf(best).any()
    else:
        doubtful = (
            best == (np.iinfo(best.dtype).min if greatest else np.iinfo(best.dtype).max)
        ).any()
    if doubtful:
        undefined = either(undefined, _only_if_any(count(groups, numbers, skipna=True).data == 0))
    return numbers.like(best.astype(storage, copy=False)).without(undefined)


def extreme(groups: Groups, vector: Vector, greatest: bool, skipna: bool) -> Vector:
    if vector.dtype.is_coded or not vector.dtype.is_ordered:
        return vector.take(extreme_rows(groups, vector, greatest, skipna))
    return _extreme_numbers(groups, vector, greatest, skipna)


def extreme_rows(groups: Groups, vector: Vector, greatest: bool, skipna: bool) -> Positions:
    numbers = Vector.of(*sortable(vector))
    best = groups.spread(_extreme_numbers(groups, numbers, greatest, skipna))
    return _end_rows(groups, which(is_true(compare(numbers, best, "=="))), last=False)


def _end_rows(groups: Groups, rows: Positions | None, last: bool) -> Positions:
    """Each group's first or last row among the ascending `rows`, or among all; else -1."""
    if rows is not None:
        return gather(rows, _end_rows(groups.subset(rows), None, last))
    if not last:
        return groups.firsts
    if isinstance(groups, Runs):
        return np.where(groups.sizes > 0, groups.offsets[1:] - 1, np.int32(-1))
    column = (sequence(groups.nrow), None)
    return np.maximum(groups.reduce(_native.reduce_max, [np.int32], column)[0], -1)


def arg_extreme(groups: Groups, vector: Vector, greatest: bool, skipna: bool) -> Vector:
    """The position within the group of the first least or greatest value."""
    rows = extreme_rows(groups, vector, greatest, skipna)
    if groups.count == 1:
        return Vector.of_positions(rows)
    return Vector.of_positions(groups.positions_of(rows))


def end(groups: Groups, vector: Vector, last: bool, skipna: bool) -> Vector:
    missing = vector.missing() if skipna else None
    return vector.take(_end_rows(groups, None if missing is None else which(~missing), last))


def count_distinct(groups: Groups, vector: Vector, skipna: bool) -> Vector:
    firsts, count = slots_of([vector], within=groups).first_rows()
    firsts = firsts if count == len(firsts) else gather(firsts, which(firsts >= 0))
    if skipna and (missing := vector.take(firsts).missing()) is not None:
        firsts = firsts[~missing]
    return Vector.of_counts(groups.subset(firsts).sizes)


def mode(groups: Groups, vector: Vector, skipna: bool) -> Vector:
    """The commonest value, and of those the first to appear."""
    values = find_groups([vector], within=groups)
    counts = Vector.of(values.sizes, vector.take(values.firsts).missing())
    commonest = extreme_rows(groups.subset(values.firsts), counts, True, skipna)
    return vector.take(gather(values.firsts, commonest))


def quantile(groups: Groups, vector: Vector, q: float, skipna: bool) -> Vector:
    """Interpolated between the two nearest values, as is the default in R and NumPy."""
    if vector.dtype.is_temporal:
        result = _quantile_of_times(groups, vector, q)
    else:
        values = as_floats(groups.arranged(vector), "a median or quantile")
        result = Vector(FLOAT64, allocate(groups.count, np.float64))
        scratch = copied(values) if values is vector.data else values
        _native.quantiles(scratch, groups.offsets, q, result.data)
    return result.without(spoiled_groups(groups, vector, skipna))


def _quantile_of_times(groups: Groups, vector: Vector, q: float) -> Vector:
    """In integers, as nanoseconds are too many for a float; rounded down to the unit."""
    steps = steps_of(vector).take(sort_rows([vector], within=groups).order)
    counts = count(groups, vector, skipna=True).data
    share, below = np.modf(q * np.maximum(counts - 1, 0))
    places = np.where(counts > 0, groups.offsets[:-1] + below.astype(np.int32), np.int32(-1))
    low, high = steps.take(places), steps.take(places + (share > 0))
    start, stop = (converted(side.data, np.int64).view(np.uint64) for side in (low, high))
    upper, lower = np.divmod(stop - start, 2**32)
    part, whole = np.modf(upper * share)
    extra = (whole.astype(np.uint64) << 32) + (part * 2**32 + lower * share).astype(np.uint64)
    return from_steps(Vector.of((start + extra).view(np.int64), low.mask), vector.dtype)


def collapse(groups: Groups, vector: Vector, sep: str, skipna: bool) -> Vector:
    spoiled = spoiled_groups(groups, vector, skipna)
    if (missing := vector.missing()) is not None:
        groups, vector = groups.subset(which(~missing)), vector.take(which(~missing))
    pieces = text.interleaved([from_scalar(sep), groups.arranged(as_text(vector))], len(vector))
    starts = groups.offsets[:-1][groups.sizes > 0]
    pieces.data[2 * starts] = -1  # no separator before a group's first value
    return text.glued(pieces, 2 * groups.offsets).without(either(spoiled, groups.sizes == 0))


def complete_pairs(a: Vector, b: Vector, what: str) -> tuple[Array, Array]:
    """Both as floats, each missing wherever either is."""
    x, y = Vector.of(as_floats(a, what)), Vector.of(as_floats(b, what))
    return x.without(b.missing()).data, y.without(a.missing()).data


def covariances(groups: Groups, vectors: Sequence[Vector], near: Sequence[Array]) -> list[Array]:
    """Of one column with itself; or of x with x, x with y, and y with y, where both are present.

    `near` has a value of each column for each group, which spares most a second pass.
    """
    results, is_finite = _moments(groups, [vector.numbers for vector in vectors], near)
    if is_finite:
        return results
    columns = [(_shrunk(as_floats(vector, "var")), None) for vector in vectors]
    smaller, _ = _moments(groups, columns, list(map(_shrunk, near)))
    with np.errstate(over="ignore"):
        return [
            np.where(np.isfinite(result), result, np.ldexp(small, 2 * _SHRINK_BITS))
            for result, small in zip(results, smaller, strict=True)
        ]


def _moments(
    groups: Groups, columns: Sequence[Numbers], near: Sequence[Array]
) -> tuple[list[Array], bool]:
    results = [allocate(groups.labels.slots, np.float64) for _ in range(2 * len(columns) - 1)]
    centres = list(map(groups.per_slot, near))
    is_finite = _native.covariances(groups.labels, columns, centres, results)
    return list(map(groups.per_group, results)), is_finite


def _shrunk(floats: Array) -> Array:
    return run_ufunc(np.multiply, floats, np.array([2.0**-_SHRINK_BITS]))


def _covariances(groups: Groups, vectors: list[Vector], what: str, skipna: bool) -> list[Array]:
    for vector in vectors:
        _check_numbers(vector, what)
    firsts = [as_floats(vector.take(groups.firsts), what) for vector in vectors]
    results = covariances(groups, vectors, firsts)
    for vector in vectors:
        spoiled = spoiled_groups(groups, vector, skipna)
        results = [Vector.of(result, spoiled).data for result in results]
    return results


def variance(groups: Groups, vector: Vector, root: bool, skipna: bool) -> Vector:
    (variances,) = _covariances(groups, [vector], "std" if root else "var", skipna)
    return Vector.of(run_ufunc(np.sqrt, variances) if root else variances)


def covariance(groups: Groups, a: Vector, b: Vector, skipna: bool) -> Vector:
    return Vector.of(_covariances(groups, [a, b], "cov", skipna)[1])


def correlation(groups: Groups, a: Vector, b: Vector, skipna: bool) -> Vector:
    return correlation_of(*_covariances(groups, [a, b], "corr", skipna))


def correlation_of(xx: Array, xy: Array, yy: Array) -> Vector:
    """Missing where a variance is 0, or has overflowed, which would make any correlation 0."""
    with np.errstate(all="ignore"):
        scales = np.sqrt(xx) * np.sqrt(yy)
        return Vector.of(np.clip(xy / scales, -1, 1), (scales == 0) | np.isinf(scales))
