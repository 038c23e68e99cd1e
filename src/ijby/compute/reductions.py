"""One value for each group. Missing values are skipped, or without `skipna` passed on."""

from typing import NamedTuple

import numpy as np

from ijby import _native
from ijby.compute import text
from ijby.compute.arithmetic import arithmetic, from_steps, steps_of
from ijby.compute.cast import as_text
from ijby.compute.exact import described
from ijby.compute.grouping import find_groups
from ijby.compute.groups import Groups, Runs
from ijby.compute.logic import is_true
from ijby.compute.ordering import sort_rows, sortable
from ijby.compute.partials import States, fold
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
from ijby.data.dtypes import BOOL, FLOAT64, INT64, Kind
from ijby.data.python import from_scalar
from ijby.data.vector import Vector
from ijby.errors import KindError, LimitError


def as_floats(vector: Vector, what: str) -> Array:
    """float64, with NaN for missing."""
    if not vector.dtype.is_number:
        raise KindError(f"{what} needs numbers, not {described(vector)}.")
    return Vector(FLOAT64, converted(vector.data, np.float64)).without(vector.mask).data


def _only_if_any(flags: Mask) -> Mask | None:
    return flags if flags.any() else None


def _count_flags(groups: Groups, flags: Mask | None) -> Array:
    if flags is None:
        return np.zeros(groups.count, np.int64)
    return fold(groups, (flags, None), _native.partial_sum, np.add, np.int64).parts[0]


def _spoiled(groups: Groups, vector: Vector, skipna: bool) -> Mask | None:
    """The groups whose result is missing because one of their values is."""
    return None if skipna else _only_if_any(_count_flags(groups, vector.missing()) > 0)


class _Total(NamedTuple):
    """Sums, each `high * 2**32 + low` if the integers are wide."""

    low: Array
    high: Array | None
    skipped: Array

    def as_floats(self) -> Array:
        return self.low if self.high is None else self.high * 2.0**32 + self.low


def _total(groups: Groups, vector: Vector) -> _Total:
    is_float = vector.dtype.kind is Kind.FLOAT
    if is_float or vector.data.itemsize < 8:
        storage = np.float64 if is_float else np.int64
        (sums,), skipped = fold(groups, vector.numbers, _native.partial_sum, np.add, storage)
        return _Total(sums, None, skipped)
    (high, low), skipped = fold(groups, vector.numbers, _native.partial_sum, np.add, np.int64, 2)
    return _Total(low & 0xFFFF_FFFF, high + (low >> 32), skipped)


def total(groups: Groups, vector: Vector, skipna: bool) -> Vector:
    if vector.dtype.kind is Kind.DURATION:
        return from_steps(total(groups, steps_of(vector), skipna), vector.dtype)
    if not vector.dtype.is_number:
        hint = " To join text, use .collapse(sep)." if vector.dtype.is_text else ""
        raise KindError(f"sum needs numbers or durations, not {described(vector)}.{hint}")
    sums = _total(groups, vector)
    spoiled = None if skipna else _only_if_any(sums.skipped > 0)
    if sums.high is None:
        return Vector.of(sums.low, spoiled)
    overflows = (sums.high >= 2**31) | (sums.high < -(2**31))
    if (overflows if spoiled is None else overflows & ~spoiled).any():
        raise LimitError(
            f"a sum of about {sums.as_floats()[overflows.argmax()]:.3g} overflows int64. "
            "If an approximate result will do, sum floats, as in (f.x * 1.0).sum()."
        )
    return Vector(INT64, sums.high << 32 | sums.low, spoiled)


def mean(groups: Groups, vector: Vector, skipna: bool) -> Vector:
    """That of dates, times or durations is rounded down to their unit."""
    if not vector.dtype.is_number and not vector.dtype.is_temporal:
        raise KindError(f"mean needs numbers, dates or times, not {described(vector)}.")
    sums = _total(groups, vector)
    counts = groups.sizes - sums.skipped
    spoiled = None if skipna else _only_if_any(sums.skipped > 0)
    if vector.dtype.is_number:
        return Vector.of(run_ufunc(np.true_divide, sums.as_floats(), counts), spoiled)
    divisors = np.maximum(counts, 1)
    high, rest = np.divmod(0 if sums.high is None else sums.high, divisors)
    steps = (high.astype(np.int64) << 32) + ((rest.astype(np.int64) << 32) + sums.low) // divisors
    return from_steps(Vector.of(steps, either(spoiled, _only_if_any(counts == 0))), vector.dtype)


def weighted_mean(groups: Groups, vector: Vector, weights: Vector, skipna: bool) -> Vector:
    x, w = _complete_pairs(vector, weights, "weighted_mean")
    # A weight of 0 leaves a value out, even an infinite one.
    weighted = Vector.of(np.where(w == 0, 0.0, run_ufunc(np.multiply, x, w)))
    return arithmetic(total(groups, weighted, skipna), total(groups, Vector.of(w), skipna), "/")


def product(groups: Groups, vector: Vector, skipna: bool) -> Vector:
    column = (as_floats(vector, "prod"), None)
    (products,), skipped = fold(groups, column, _native.partial_product, np.multiply, np.float64)
    return Vector.of(products, None if skipna else skipped > 0)


def size(groups: Groups, vector: Vector) -> Vector:
    return Vector.of_counts(groups.sizes)


def count(groups: Groups, vector: Vector, skipna: bool) -> Vector:
    counts = groups.sizes - _count_flags(groups, vector.missing())
    return Vector(INT64, counts, _spoiled(groups, vector, skipna))


def any_or_all(groups: Groups, vector: Vector, every: bool, skipna: bool) -> Vector:
    """Three-valued without `skipna`: one true settles `any`, and one false `all`."""
    true = is_true(vector, "each value given to any or all")
    settling = is_true(vector.like(~true, vector.mask)) if every else true
    settled = _count_flags(groups, settling) > 0
    spoiled = _spoiled(groups, vector, skipna)
    return Vector(BOOL, settled != every, None if spoiled is None else spoiled & ~settled)


def _extreme_numbers(groups: Groups, numbers: Vector, greatest: bool, skipna: bool) -> Vector:
    kernel, combine = (
        (_native.partial_max, np.maximum) if greatest else (_native.partial_min, np.minimum)
    )
    (best,), skipped = fold(groups, numbers.numbers, kernel, combine, numbers.data.dtype)
    undefined = skipped == groups.sizes
    return numbers.like(best).without(
        _only_if_any(undefined if skipna else undefined | (skipped > 0))
    )


def extreme(groups: Groups, vector: Vector, greatest: bool, skipna: bool) -> Vector:
    if vector.dtype.is_coded or not vector.dtype.is_ordered:
        return vector.take(_extreme_rows(groups, vector, greatest, skipna))
    return _extreme_numbers(groups, vector, greatest, skipna)


def _extreme_rows(groups: Groups, vector: Vector, greatest: bool, skipna: bool) -> Positions:
    numbers = Vector.of(*sortable(vector))
    best = groups.spread(_extreme_numbers(groups, numbers, greatest, skipna))
    hits = Vector(
        BOOL, run_ufunc(np.equal, numbers.data, best.data), either(numbers.mask, best.mask)
    )
    return _end_rows(groups, which(is_true(hits)), last=False)


def _end_rows(groups: Groups, rows: Positions | None, last: bool) -> Positions:
    """Each group's first or last row among the ascending `rows`, or among all; else -1."""
    if rows is not None:
        return gather(rows, _end_rows(groups.subset(rows), None, last))
    if not last:
        return groups.firsts
    if isinstance(groups, Runs):
        return np.where(groups.sizes > 0, groups.offsets[1:] - 1, np.int32(-1))
    column = (sequence(groups.nrow), None)
    return np.maximum(fold(groups, column, _native.partial_max, np.maximum, np.int32).parts[0], -1)


def arg_extreme(groups: Groups, vector: Vector, greatest: bool, skipna: bool) -> Vector:
    """The position within the group of the first least or greatest value."""
    rows = _extreme_rows(groups, vector, greatest, skipna)
    if groups.count == 1:
        return Vector.of_positions(rows)
    return Vector(INT64, groups.counts_within(0)).take(rows)


def end(groups: Groups, vector: Vector, last: bool, skipna: bool) -> Vector:
    missing = vector.missing() if skipna else None
    return vector.take(_end_rows(groups, None if missing is None else which(~missing), last))


def count_distinct(groups: Groups, vector: Vector, skipna: bool) -> Vector:
    firsts = find_groups([vector], within=groups).firsts
    if skipna and (missing := vector.take(firsts).missing()) is not None:
        firsts = firsts[~missing]
    return Vector.of_counts(groups.subset(firsts).sizes)


def mode(groups: Groups, vector: Vector, skipna: bool) -> Vector:
    """The commonest value, and of those the first to appear."""
    values = find_groups([vector], within=groups)
    counts = Vector.of(values.sizes, vector.take(values.firsts).missing())
    commonest = _extreme_rows(groups.subset(values.firsts), counts, True, skipna)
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
    return result.without(_spoiled(groups, vector, skipna))


def _quantile_of_times(groups: Groups, vector: Vector, q: float) -> Vector:
    """In integers, as nanoseconds are too many for a float; rounded down to the unit."""
    steps = steps_of(vector).take(sort_rows([vector], within=groups).order)
    counts = count(groups, vector, skipna=True).data
    share, below = np.modf(q * np.maximum(counts - 1, 0))
    places = np.where(counts > 0, groups.offsets[:-1] + below.astype(np.int32), np.int32(-1))
    low, high = steps.take(places), steps.take(places + (share > 0))
    extra = np.floor(arithmetic(high, low, "-").data * share).astype(np.int64)
    return from_steps(Vector.of(low.data + extra, low.mask), vector.dtype)


def collapse(groups: Groups, vector: Vector, sep: str, skipna: bool) -> Vector:
    spoiled = _spoiled(groups, vector, skipna)
    if (missing := vector.missing()) is not None:
        groups, vector = groups.subset(which(~missing)), vector.take(which(~missing))
    pieces = text.interleaved([from_scalar(sep), groups.arranged(as_text(vector))], len(vector))
    starts = groups.offsets[:-1][groups.sizes > 0]
    pieces.data[2 * starts] = -1  # no separator before a group's first value
    return text.glued(pieces, 2 * groups.offsets).without(either(spoiled, groups.sizes == 0))


def _complete_pairs(a: Vector, b: Vector, what: str) -> tuple[Array, Array]:
    """Both as floats, each missing wherever either is."""
    x, y = Vector.of(as_floats(a, what)), Vector.of(as_floats(b, what))
    return x.without(b.missing()).data, y.without(a.missing()).data


def _covariances(groups: Groups, x: Array, y: Array, skipna: bool) -> tuple[Array, Array, Array]:
    """Of x with itself, x with y, and y with itself. Requires: they are missing together."""
    x_sums = _total(groups, Vector.of(x))
    y_sums = x_sums if y is x else _total(groups, Vector.of(y))
    counts = (groups.sizes - x_sums.skipped).astype(np.float64)
    states = States(groups, np.float64, width=5)
    with np.errstate(all="ignore"):
        centres = [states.per_slot(sums.low / counts) for sums in (x_sums, y_sums)]
        _native.partial_moments(
            x, y, centres[0], centres[1], states.labels, states.stride, states.cells
        )
        dx, dy, xx, xy, yy = states.merged(np.add)
        undefined = (counts < 2) | (False if skipna else x_sums.skipped > 0)
        degrees = np.where(undefined, np.nan, counts - 1)
        # The deviations would sum to 0 but for the rounding of the means, which this takes out.
        return (
            np.maximum(xx - dx * dx / counts, 0) / degrees,
            (xy - dx * dy / counts) / degrees,
            np.maximum(yy - dy * dy / counts, 0) / degrees,
        )


def variance(groups: Groups, vector: Vector, root: bool, skipna: bool) -> Vector:
    values = as_floats(vector, "std" if root else "var")
    variances = _covariances(groups, values, values, skipna)[0]
    return Vector.of(np.sqrt(variances) if root else variances)


def covariance(groups: Groups, a: Vector, b: Vector, skipna: bool) -> Vector:
    return Vector.of(_covariances(groups, *_complete_pairs(a, b, "cov"), skipna)[1])


def correlation(groups: Groups, a: Vector, b: Vector, skipna: bool) -> Vector:
    xx, xy, yy = _covariances(groups, *_complete_pairs(a, b, "corr"), skipna)
    with np.errstate(all="ignore"):
        ratios = np.clip(xy / (np.sqrt(xx) * np.sqrt(yy)), -1, 1)
    return Vector.of(ratios, (xx == 0) | (yy == 0))
