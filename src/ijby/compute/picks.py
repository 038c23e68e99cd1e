"""Chooses rows within each group."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ijby import _native
from ijby.compute.digits import integer_range, key_of, size_of, split_into_words
from ijby.compute.groups import Groups, Runs
from ijby.compute.ordering import sort_rows, sortable_digits
from ijby.compute.reductions import count
from ijby.compute.sequences import duplicated
from ijby.compute.threads import run_ufunc
from ijby.data.arrays import (
    MAX_ROWS,
    Array,
    Mask,
    Positions,
    allocate,
    check_rows,
    converted,
    expand,
    gather,
    has_gaps,
    sequence,
    which,
)
from ijby.data.vector import Vector
from ijby.errors import InvalidError

_FEW_LEADERS = 32
_FEW_VALUES = 3


class Picked(NamedTuple):
    """Some rows, with -1 for a missing one, and the group of each."""

    rows: Positions
    groups: Groups


def by_flags(groups: Groups, flags: Mask) -> Picked:
    rows = which(flags)
    return Picked(rows, groups.subset(rows))


def at_positions(groups: Groups, positions: Vector, owners: Positions | None) -> Positions:
    """The row at each position within the group that owns it, or -1 if there is none.

    Without `owners`, there is one position for each group, or one for all.
    """
    if owners is None and len(positions) == 1 and positions.mask is None and positions.data[0] == 0:
        return groups.firsts
    sizes, starts = groups.sizes, groups.offsets[:-1]
    if owners is not None:
        sizes, starts = gather(sizes, owners), gather(starts, owners)
    at = (
        np.minimum(positions.data, np.uint64(MAX_ROWS))
        if positions.data.dtype == np.uint64
        else positions.data
    )
    at = at.astype(np.int64)
    at = np.where(at < 0, at + sizes, at)
    absent = (at < 0) | (at >= sizes)
    if positions.mask is not None:
        absent |= positions.mask
    if owners is None:
        return groups.rows_at_each(np.where(absent, -1, at).astype(np.int32))
    return groups.rows_at(np.where(absent, -1, starts + at).astype(np.int32))


def by_slice(groups: Groups, start: int | None, stop: int | None, step: int) -> Picked:
    """As Python slices a list."""
    if not start and stop == 1 and step == 1:
        present = groups.firsts >= 0
        return Picked(groups.firsts[present], Runs.of_sizes(present))
    sizes = groups.sizes.astype(np.int64)
    least, most = (0, sizes) if step > 0 else (-1, sizes - 1)

    def bound(position: int | None, default: Array | int) -> Array:
        if position is None:
            return np.broadcast_to(default, len(sizes))
        position = max(-MAX_ROWS - 1, min(position, MAX_ROWS))
        return np.clip(
            sizes + position if position < 0 else np.full_like(sizes, position), least, most
        )

    step = max(-MAX_ROWS, min(step, MAX_ROWS))
    first, last = (
        bound(start, least if step > 0 else most),
        bound(stop, most if step > 0 else least),
    )
    runs = Runs.of_sizes(np.maximum(-((first - last) // step), 0))
    places = expand((groups.offsets[:-1] + first).astype(np.int32), runs.offsets, step)
    return Picked(groups.rows_at(places), runs)


def head(groups: Groups, n: int) -> Picked:
    """The first n rows, or all but the last -n."""
    return by_slice(groups, None, n, 1)


def tail(groups: Groups, n: int) -> Picked:
    """The last n rows, or all but the first -n."""
    return by_slice(groups, -n, 0 if n == 0 else None, 1)


def in_order(
    groups: Groups, *vectors: Vector, descending: Sequence[bool], na_last: bool = True
) -> Picked:
    return Picked(sort_rows(vectors, descending, na_last, groups).order, Runs(groups.offsets))


def _are_few_for_each(groups: Groups, n: int) -> bool:
    return groups.labels.slots * n <= groups.nrow // 2


def _cells_of_groups(groups: Groups, cells: Array, n: int) -> tuple[Array, Runs]:
    """From n cells for each slot, those of each group."""
    runs = Runs(sequence(groups.count + 1, step=n))
    if groups.slot_of is None:
        return cells, runs
    found = allocate(runs.nrow, cells.dtype)
    _native.take_tuples(cells, n, groups.slot_of, found)
    return found, runs


def _without_spare_cells(groups: Groups, cells: Array, runs: Runs) -> tuple[Array, Runs]:
    """Of each group's run of cells, no more than it has rows."""
    kept = Runs.of_sizes(run_ufunc(np.minimum, groups.sizes, runs.sizes))
    return gather(cells, expand(runs.offsets[:-1], kept.offsets)), kept


def first_in_order(
    groups: Groups, *vectors: Vector, n: int, descending: Sequence[bool], na_last: bool = True
) -> Picked:
    """The first n rows that `in_order` would give. A few are found without sorting the rest."""
    if 0 < n <= _FEW_LEADERS and _are_few_for_each(groups, n):
        words = split_into_words(sortable_digits(vectors, descending, na_last))
        if len(words) == 1:
            best = allocate(groups.labels.slots * n, np.int32)
            key, high = key_of(words[0]), size_of(words[0]) - 1
            _native.least_rows(groups.labels, key, high, n, groups.chunks(4 * n), best)
            rows, runs = _cells_of_groups(groups, best, n)
            if has_gaps(rows):
                rows, runs = _without_spare_cells(groups, rows, runs)
            return Picked(rows, runs)
    ordered = in_order(groups, *vectors, descending=descending, na_last=na_last)
    heads = head(ordered.groups, n)
    return Picked(gather(ordered.rows, heads.rows), heads.groups)


def top(groups: Groups, vector: Vector, n: int, descending: bool) -> Picked:
    return first_in_order(groups, vector, n=n, descending=[descending])


def top_values(
    groups: Groups, vector: Vector, n: int, descending: bool
) -> tuple[Vector, Groups] | None:
    """Those of the rows that `top` picks, if they can be found as a sum is, without their rows."""
    fits_a_float = vector.dtype.is_float or (
        vector.data.itemsize <= 4 and not vector.dtype.is_coded
    )
    if not (fits_a_float and 0 < n <= _FEW_VALUES and _are_few_for_each(groups, n)):
        return None
    best = allocate(groups.labels.slots * n, np.float64)
    sign = 1.0 if descending else -1.0
    _native.reduce_greatest(groups.labels, vector.numbers, n, sign, best.view(np.uint8))
    best, runs = _cells_of_groups(groups, best, n)
    if has_blanks := _has_least_float(best):
        best, runs = _without_spare_cells(groups, best, runs)
    if vector.dtype.is_float and not best.all() and _has_negative_zero(vector.data):
        return None
    missing = None
    if has_blanks and _has_least_float(best):
        present = count(groups, vector, skipna=True).data
        missing = runs.counts_within(0) >= gather(present, runs.ids)
        best[missing] = 0
    values = converted(best if descending else 0 - best, vector.data.dtype)
    return vector.like(values).without(missing), runs


def _has_least_float(floats: Array) -> bool:
    return bool(floats.min(initial=0) == -np.inf)


def _has_negative_zero(floats: Array) -> bool:
    bits = floats.view(f"i{floats.itemsize}")
    return integer_range((bits, None))[0] == np.iinfo(bits.dtype).min


def distinct(groups: Groups, vector: Vector) -> Picked:
    return by_flags(groups, ~duplicated(groups, vector).data)


def sample(
    groups: Groups, n: int | None, frac: float | None, replace: bool, seed: int | None
) -> Picked:
    generator = np.random.default_rng(seed)
    sizes = groups.sizes
    check_rows(int(groups.count * (n or 0) + groups.nrow * (frac or 0)), "the sample")
    wanted = np.full(groups.count, n) if frac is None else np.rint(sizes * frac)
    if (short := (wanted > sizes) & (sizes == 0 if replace else True)).any():
        raise InvalidError(
            f"cannot sample {int(wanted[short.argmax()]):,} of {sizes[short.argmax()]:,} rows. "
            "Ask for fewer, or pass replace=True."
        )
    runs = Runs.of_sizes(wanted)
    if replace:
        draws = generator.integers(gather(sizes, runs.ids), dtype=np.int32)
        return Picked(groups.rows_at(gather(groups.offsets, runs.ids) + draws), runs)
    if groups.count == 1:
        return Picked(
            generator.choice(groups.nrow, runs.nrow, replace=False).astype(np.int32), runs
        )
    shuffled = sort_rows([Vector.of(generator.random(groups.nrow))], within=groups).order
    return Picked(gather(shuffled, expand(groups.offsets[:-1], runs.offsets)), runs)
