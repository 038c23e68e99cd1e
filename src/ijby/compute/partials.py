"""Reductions in three steps, for rows that come in batches: begin, merge and finish.

A state is a few Vectors with a value for each group. To merge is to reduce states that stand one
below another, in the order of their rows, so merged states can be merged again. Only a lone group
may be empty, and then its state is the only one.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from ijby.compute import reductions as reduce
from ijby.compute.arithmetic import arithmetic
from ijby.compute.groups import Groups
from ijby.compute.sequences import running_sum
from ijby.data.arrays import Array, gather
from ijby.data.dtypes import INT64
from ijby.data.vector import Vector

States: TypeAlias = list[Vector]


class Steps(NamedTuple):
    """Each step is also given the reduction's options."""

    begin: Callable[..., States]  # of groups, and the reduction's arguments
    merge: Callable[..., States]  # of groups, and the states
    finish: Callable[..., Vector] = lambda value, **options: value
    needs_order: bool = False  # whether the order of the batches matters


def _added(groups: Groups, *states: Vector, **options: Any) -> States:
    """A missing state is one that a missing value has spoiled."""
    return [reduce.total(groups, state, skipna=False) for state in states]


def _alone(function: Callable[..., Vector]) -> Callable[..., States]:
    return lambda groups, *vectors, **options: [function(groups, *vectors, **options)]


# Sums and means. The last state holds no value, but carries the type of those that were added.


def _begin_sum(groups: Groups, vector: Vector, skipna: bool, counted: bool = False) -> States:
    (reduce.check_averaged if counted else reduce.check_summed)(vector)
    low, high, counts = reduce.sums_of(groups, vector, counted)
    if high is None and not vector.dtype.is_float:
        low, high = low & 0xFFFF_FFFF, low >> 32
    nothing = np.zeros(groups.count, np.int64)
    return [
        Vector.of(low, reduce.spoiled_groups(groups, vector, skipna)),
        Vector.of(nothing if high is None else high),
        Vector.of(nothing) if counts is None else Vector.of_counts(counts),
        vector.blank(groups.count),
    ]


def _merge_sums(groups: Groups, *states: Vector, skipna: bool) -> States:
    low, high, counts = _added(groups, *states[:-1])
    if low.dtype is INT64:
        low, high = (
            low.like(low.data & 0xFFFF_FFFF, low.mask),
            high.like(high.data + (low.data >> 32)),
        )
    return [low, high, counts, states[-1].blank(groups.count)]


def _sums(low: Vector, high: Vector, counts: Vector) -> reduce.Sums:
    sums = reduce.Sums(low.data, high.data, counts.data)
    return sums if low.dtype is INT64 else reduce.Sums(sums.as_floats(), None, counts.data)


def _finish_sum(low: Vector, high: Vector, counts: Vector, like: Vector, skipna: bool) -> Vector:
    return reduce.total_of(_sums(low, high, counts), like.dtype, low.mask)


def _finish_mean(low: Vector, high: Vector, counts: Vector, like: Vector, skipna: bool) -> Vector:
    return reduce.mean_of(_sums(low, high, counts), like.dtype, low.mask)


# Variances. The states are the count, whether it is spoiled, a value of each column, the sum of
# each one's distances from that, and the sums of products of deviations from the means.


def _pairs(columns: int) -> list[tuple[int, int]]:
    return [(0, 0)] if columns == 1 else [(0, 0), (0, 1), (1, 1)]


def _total(groups: Groups, values: Array, skipna: bool) -> Array:
    return reduce.total(groups, Vector.of(values), skipna).data


def _begin_moments(groups: Groups, *vectors: Vector, skipna: bool, **options: Any) -> States:
    columns = reduce.complete_pairs(vectors[0], vectors[-1], "var, std, cov or corr")[
        : len(vectors)
    ]
    complete = [Vector.of(column) for column in columns]
    counts = reduce.count(groups, complete[0], skipna)
    centres = [
        np.nan_to_num(reduce.end(groups, v, False, True).data, posinf=0, neginf=0) for v in complete
    ]
    with np.errstate(all="ignore"):
        distances = [
            x - groups.spread(Vector.of(c)).data for x, c in zip(columns, centres, strict=True)
        ]
        products = reduce.covariances(groups, complete, centres)
        products = [np.where(counts.data > 1, p * (counts.data - 1), 0) for p in products]
    sums = [_total(groups, values, skipna=True) for values in distances]
    return [counts, *map(Vector.of, [*centres, *sums, *products])]


def _merge_moments(groups: Groups, counts: Vector, *states: Vector, **options: Any) -> States:
    columns, arrays = 1 if len(states) == 3 else 2, [state.data for state in states]
    n, (totals,) = counts.data, _added(groups, counts)
    centres, sums, shifts = [], [], []
    with np.errstate(all="ignore"):
        for centre, own in zip(arrays[:columns], arrays[columns : 2 * columns], strict=True):
            first = reduce.end(groups, Vector.of(centre, n == 0), last=False, skipna=True)
            centres.append(np.nan_to_num(first.data))
            moved = own + n * (centre - groups.spread(Vector.of(centres[-1])).data)
            sums.append(_total(groups, moved, skipna=False))
            mean = groups.spread(Vector.of(sums[-1] / totals.data)).data
            shifts.append(np.where(n > 0, moved / n - mean, 0))
        products = [
            _total(groups, own + n * shifts[a] * shifts[b], skipna=False)
            for own, (a, b) in zip(arrays[2 * columns :], _pairs(columns), strict=True)
        ]
    return [totals, *map(Vector.of, [*centres, *sums, *products])]


def _per_freedom(counts: Vector, products: Vector) -> Array:
    divisors = Vector.of(counts.data - 1.0, counts.data < 2).without(counts.mask)
    return arithmetic(products, divisors, "/").data


def _finish_variance(counts: Vector, *states: Vector, root: bool, skipna: bool) -> Vector:
    variances = _per_freedom(counts, states[-1])
    return Vector.of(np.sqrt(variances) if root else variances)


def _finish_correlation(counts: Vector, *states: Vector, skipna: bool) -> Vector:
    return reduce.correlation_of(*(_per_freedom(counts, state) for state in states[-3:]))


# The position of an extreme: the value, its position, and the number of rows.


def _begin_position(groups: Groups, vector: Vector, **options: Any) -> States:
    best, at = (f(groups, vector, **options) for f in (reduce.extreme, reduce.arg_extreme))
    return [best, at, reduce.size(groups, vector)]


def _merge_positions(
    groups: Groups, best: Vector, at: Vector, sizes: Vector, **options: Any
) -> States:
    winners = reduce.extreme_rows(groups, best, **options)
    before = running_sum(groups, sizes).data - sizes.data
    at = Vector(INT64, gather(at.data + before, winners), winners < 0)
    return [best.take(winners), at, *_added(groups, sizes)]


STEPS: dict[Callable[..., Vector], Steps] = {
    reduce.total: Steps(_begin_sum, _merge_sums, _finish_sum),
    reduce.mean: Steps(
        lambda groups, vector, skipna: _begin_sum(groups, vector, skipna, counted=True),
        _merge_sums,
        _finish_mean,
    ),
    reduce.weighted_mean: Steps(
        reduce.weighted_sums, _added, lambda top, bottom, skipna: arithmetic(top, bottom, "/")
    ),
    reduce.size: Steps(_alone(reduce.size), _added),
    reduce.count: Steps(_alone(reduce.count), _added),
    reduce.product: Steps(
        _alone(reduce.product), lambda groups, state, skipna: [reduce.product(groups, state, False)]
    ),
    reduce.extreme: Steps(_alone(reduce.extreme), _alone(reduce.extreme)),
    reduce.any_or_all: Steps(_alone(reduce.any_or_all), _alone(reduce.any_or_all)),
    reduce.end: Steps(_alone(reduce.end), _alone(reduce.end), needs_order=True),
    reduce.arg_extreme: Steps(
        _begin_position, _merge_positions, lambda best, at, sizes, **options: at, needs_order=True
    ),
    reduce.variance: Steps(_begin_moments, _merge_moments, _finish_variance),
    reduce.covariance: Steps(
        _begin_moments,
        _merge_moments,
        lambda counts, *states, skipna: Vector.of(_per_freedom(counts, states[-2])),
    ),
    reduce.correlation: Steps(_begin_moments, _merge_moments, _finish_correlation),
}
