"""A value for each row that depends on the other rows of its group, in their order."""

from collections.abc import Sequence

import numpy as np

from ijby import _native
from ijby.compute import text
from ijby.compute.arithmetic import arithmetic, from_steps, steps_of
from ijby.compute.cast import as_text, astype, together
from ijby.compute.exact import described
from ijby.compute.grouping import changes, slots_of
from ijby.compute.groups import Groups, Runs
from ijby.compute.logic import select
from ijby.compute.ordering import sort_rows, sortable
from ijby.compute.reductions import as_floats
from ijby.compute.sorting import offsets_at
from ijby.data.arrays import (
    Array,
    Positions,
    allocate,
    either,
    expand,
    filled,
    gather,
    scatter,
    sequence,
)
from ijby.data.dtypes import BOOL, FLOAT64, INT64, STR, Kind
from ijby.data.python import from_scalar
from ijby.data.vector import Vector
from ijby.errors import KindError, LimitError


def _lagged(groups: Groups, vector: Vector, n: int) -> Vector:
    if n == 1 and not isinstance(groups, Runs):
        return vector.take(groups.previous_rows())
    places = allocate(groups.nrow, np.int32)
    _native.lagged_places(groups.offsets, max(-groups.nrow, min(n, groups.nrow)), places)
    return groups.restored(groups.arranged(vector).take(places))


def shift(groups: Groups, vector: Vector, fill: Vector, n: int) -> Vector:
    if fill.is_untyped():
        return _lagged(groups, vector, n)
    vector, fill = together(vector, fill)
    absent = _lagged(groups, Vector(BOOL, filled(groups.nrow, False, np.bool_)), n).mask
    return vector if absent is None else select(absent, fill, _lagged(groups, vector, n))


def rotate(groups: Groups, vector: Vector, n: int) -> Vector:
    runs = Runs(groups.offsets)
    moves = (n % np.maximum(runs.sizes, 1, dtype=np.int64)).astype(np.int32)
    places = sequence(groups.nrow) - gather(moves, runs.ids)
    wrapped = places < gather(runs.offsets, runs.ids)
    np.add(places, gather(runs.sizes, runs.ids), out=places, where=wrapped)
    return groups.restored(groups.arranged(vector).take(places, complete=True))


def diff(groups: Groups, vector: Vector, n: int) -> Vector:
    return arithmetic(vector, _lagged(groups, vector, n), "-")


def reverse(groups: Groups, vector: Vector) -> Vector:
    places = expand(groups.offsets[1:] - 1, groups.offsets, step=-1)
    return groups.restored(groups.arranged(vector).take(places, complete=True))


def running_sum(groups: Groups, vector: Vector) -> Vector:
    if vector.dtype.kind is Kind.DURATION:
        return from_steps(running_sum(groups, steps_of(vector)), vector.dtype)
    if not vector.dtype.is_number:
        raise KindError(f"cumsum needs numbers or durations, not {described(vector)}.")
    values = astype(groups.arranged(vector), INT64 if vector.dtype.is_whole else FLOAT64)
    totals = allocate(len(values), values.data.dtype)
    if not _native.running_sum(values.numbers, groups.offsets, totals):
        raise LimitError(
            "a running sum overflows int64. If an approximate result will do, sum floats, "
            "as in (f.x * 1.0).cumsum()."
        )
    return groups.restored(Vector.of(totals)).without(vector.mask)


def running_product(groups: Groups, vector: Vector) -> Vector:
    products = allocate(len(vector), np.float64)
    _native.running_product(as_floats(groups.arranged(vector), "cumprod"), groups.offsets, products)
    return groups.restored(Vector.of(products))


def running_extreme(groups: Groups, vector: Vector, greatest: bool) -> Vector:
    arranged = groups.arranged(vector)
    places = allocate(len(vector), np.int32)
    _native.running_extreme(sortable(arranged), groups.offsets, greatest, places)
    return groups.restored(arranged.take(places))


def _nearest_present(runs: Runs, missing: Array, backward: bool) -> Positions:
    """For each place, the nearest at or before it in its run that is not missing, or -1."""
    places = sequence(len(missing))
    if backward:
        found = np.minimum.accumulate(np.where(missing, np.int32(len(missing)), places)[::-1])[::-1]
        return np.where(found < gather(runs.offsets[1:], runs.ids), found, np.int32(-1))
    found = np.maximum.accumulate(np.where(missing, np.int32(-1), places))
    return np.where(found >= gather(runs.offsets, runs.ids), found, np.int32(-1))


def nafill(groups: Groups, vector: Vector, method: str, limit: int | None) -> Vector:
    """Fills at most `limit` rows of each gap, counted from the value that is carried."""
    if method == "linear":
        vector = Vector.of(as_floats(vector, "nafill('linear')"))
    arranged, runs = groups.arranged(vector), Runs(groups.offsets)
    if (missing := arranged.missing()) is None:
        return vector
    places = sequence(len(vector))
    source = _nearest_present(runs, missing, backward=method == "nocb")
    if limit is not None:
        source[np.abs(source - places) > limit] = -1
    result = arranged.take(source)
    if method == "linear":
        after = _nearest_present(runs, missing, backward=True)
        with np.errstate(all="ignore"):
            share = (places - source) / (after - source)
            between = _interpolated(result.data, arranged.take(after).data, share)
        result = Vector.of(np.where(missing, between, arranged.data))
    return groups.restored(result)


def _interpolated(start: Array, stop: Array, share: Array) -> Array:
    """By the difference, which keeps a level line exact, unless that is not finite."""
    rise = stop - start
    between: Array = start + rise * share
    far = ~np.isfinite(rise)
    between[far] = start[far] * (1 - share[far]) + stop[far] * share[far]
    return between


def duplicated(groups: Groups, *vectors: Vector, from_last: bool = False) -> Vector:
    if from_last:
        backward = sequence(groups.nrow, groups.nrow - 1, -1)
        reversed_vectors = [vector.take(backward, complete=True) for vector in vectors]
        return duplicated(groups.subset(backward), *reversed_vectors).take(backward, complete=True)
    firsts, _ = slots_of(vectors, within=groups).first_rows()
    firsts = firsts[firsts >= 0]
    flags = filled(groups.nrow, True, np.bool_)
    return Vector(BOOL, scatter(filled(len(firsts), False, np.bool_), firsts, flags))


def _labelled(counts: Array, prefix: str | None) -> Vector:
    if prefix is None:
        return Vector(INT64, counts)
    numbers = as_text(Vector(INT64, np.arange(1, counts.max(initial=0) + 1)))
    labels = text.coded(text.concatenate(from_scalar(prefix), numbers))
    return Vector(STR, gather(labels.data, counts, base=1), pool=labels.pool)


def rowid(groups: Groups, *vectors: Vector, prefix: str | None) -> Vector:
    if vectors:
        groups = Groups(slots_of(vectors, within=groups).labels)
    return _labelled(groups.counts_within(1), prefix)


def rleid(groups: Groups, *vectors: Vector, prefix: str | None) -> Vector:
    starts = changes([groups.arranged(vector) for vector in vectors])
    starts[groups.offsets[:-1][groups.sizes > 0]] = True
    runs = running_sum(Runs(groups.offsets), Vector(BOOL, starts))
    return _labelled(groups.restored(runs).data, prefix)


def frank(
    groups: Groups,
    *vectors: Vector,
    descending: Sequence[bool],
    ties_method: str,
    na_last: bool | str,
) -> Vector:
    missing = None
    if na_last == "keep":  # rows with any missing value go last, so that they take no rank
        for vector in vectors:
            missing = either(missing, vector.missing())
        if missing is not None:
            vectors, descending = (Vector(BOOL, missing), *vectors), (False, *descending)
    if ties_method == "random":
        shuffled = Vector.of(np.random.default_rng().permutation(groups.nrow))
        vectors, descending, ties_method = (*vectors, shuffled), (*descending, False), "first"
    order, breaks = sort_rows(vectors, descending, bool(na_last), within=groups, breaks=True)
    ranks = _ranks_in_order(Runs(groups.offsets), breaks, ties_method)
    return Vector.of(scatter(ranks, order), missing)


def _ranks_in_order(runs: Runs, breaks: Array, ties_method: str) -> Array:
    if ties_method == "dense":
        return running_sum(runs, Vector(BOOL, breaks)).data
    first = runs.counts_within(1)
    if ties_method == "first":
        return first
    ties = Runs(offsets_at(breaks))
    least = gather(first, ties.offsets[:-1])
    most = least + ties.sizes - 1
    if ties_method == "last":
        return gather(least + most, ties.ids) - first
    shared = {"min": least, "max": most}.get(ties_method)
    return gather((least + most) / 2 if shared is None else shared, ties.ids)
