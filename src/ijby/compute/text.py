"""Makes the codes of text fit to compare: equal for equal strings, or in the strings' order."""

from collections.abc import Sequence

import numpy as np

from ijby import _native
from ijby.compute.digits import digits_of
from ijby.compute.groups import Groups
from ijby.compute.slots import find_slots
from ijby.compute.sorting import offsets_at, sort_digits
from ijby.data.arrays import Array, Positions, allocate, gather, scatter, sequence, which
from ijby.data.dtypes import CATEGORY, STR, Kind
from ijby.data.pool import NO_CODE, SEED, Pool, code_type
from ijby.data.vector import Vector

_SAMPLE = 1 << 14
_BYTES_PER_WORD = 7


def as_str(vector: Vector) -> Vector:
    return vector if vector.dtype is STR else Vector(STR, vector.data, pool=vector.pool)


def every_string(pool: Pool) -> Vector:
    """A row for each string. A result for these, taken at a column's codes, is that column's."""
    return Vector(STR, sequence(len(pool)), pool=pool)


def compact(vector: Vector) -> Vector:
    """The same text, in a pool that is not much longer than it, so that work on the pool is not."""
    if vector.dtype.kind is not Kind.STR or len(vector.pool) <= 2 * len(vector):
        return vector
    codes = np.where(vector.data < 0, np.int32(-1), sequence(len(vector)))
    return Vector(STR, codes, pool=vector.pool.take(vector.data))


def compare(left: Vector, right: Vector) -> Array:
    """-1, 0 or 1 for each pair, by code point. A side of one row is repeated."""
    signs = allocate(len(right) if len(left) == 1 else len(left), np.int8)
    _native.compare_text(left.text, right.text, signs)
    return signs


def _equal_strings(pool: Pool) -> Groups:
    """Groups the strings by their hashes, with another seed if two different ones collide."""
    everything = every_string(pool)
    hashes = allocate(len(pool), np.uint64)
    seed = SEED >> 1
    while True:
        _native.hash_strings(pool.strings, seed, hashes)
        groups = Groups.by_first_appearance(find_slots(digits_of((hashes, None))))
        if groups.count == len(pool):
            return groups
        if not compare(everything, everything.like(gather(groups.firsts, groups.ids))).any():
            return groups
        seed += 1


def coded(vector: Vector) -> Vector:
    """The same text in a distinct pool."""
    if vector.pool.distinct:
        return vector
    vector = compact(vector)
    if (few := Pool.coding([vector.pool.strings])) is not None:
        return Vector(vector.dtype, gather(few[1], vector.data), pool=few[0])
    pool, groups = vector.pool, _equal_strings(vector.pool)
    if groups.count == len(pool):
        return Vector(vector.dtype, vector.data, pool=Pool(*pool.strings, distinct=True))
    codes = gather(groups.ids, vector.data)
    return Vector(vector.dtype, codes, pool=pool.take(groups.firsts, distinct=True))


def coded_if_repeating(vector: Vector) -> Vector:
    """Codes a category, and text whose sample shows that each string occurs a few times."""
    size = len(vector.pool)
    if vector.pool.distinct or vector.dtype.kind is Kind.CATEGORY or size <= 4 * _SAMPLE:
        return coded(vector)
    picks = np.unique(np.random.default_rng(0).integers(size, size=_SAMPLE, dtype=np.int32))
    repeats = len(picks) - _equal_strings(vector.pool.take(picks)).count
    # If each string had one twin in the pool, the sample would hold about this many pairs.
    pairs_of_twins = len(picks) ** 2 / (2 * size)
    return coded(vector) if repeats > max(pairs_of_twins, 1) else vector


def in_one_pool(vectors: Sequence[Vector], distinct: bool) -> list[Vector]:
    """The same texts with one type of code and one pool, which starts with the first one's strings.

    It is distinct if asked, or if all of theirs are.
    """
    distinct = distinct or all(vector.pool.distinct for vector in vectors)
    first = vectors[0].pool
    if all(vector.pool is first for vector in vectors) and (first.distinct or not distinct):
        return in_one_width(vectors)
    vectors = [vectors[0], *(v if v.pool is first else compact(v) for v in vectors[1:])]
    pools = {id(vector.pool): vector.pool for vector in vectors}
    starts = dict(zip(pools, np.cumsum([0, *map(len, pools.values())]).tolist(), strict=False))
    every = every_string(Pool.joined([pool.strings for pool in pools.values()]))
    every = (coded(every) if distinct else every).narrowed()

    def recoded(vector: Vector) -> Vector:
        if vector.pool is first and (first.distinct or not distinct):
            return Vector(vector.dtype, vector.data, pool=every.pool)
        codes = gather(every.data[starts[id(vector.pool)] :], vector.data)
        return Vector(vector.dtype, codes, pool=every.pool)

    return in_one_width([recoded(vector) for vector in vectors])


def in_one_width(vectors: Sequence[Vector]) -> list[Vector]:
    """Texts of one pool, with one type of code. The longest is copied only if it is too narrow."""
    storage = max(max(vectors, key=len).data.dtype, code_type(len(vectors[0].pool)))
    return [vector.stored_as(storage) for vector in vectors]


def as_codes_of(column: Vector, codes: Array) -> Array:
    """Codes in the column's own type. Those that it cannot hold come after all of its own."""
    storage = column.data.dtype
    if codes.itemsize > storage.itemsize:
        codes = np.minimum(codes, NO_CODE[storage.itemsize])
    return codes.astype(storage, copy=False)


def identities(vectors: Sequence[Vector]) -> list[Array]:
    """Integers that are equal where the texts are, within one or across them. Missing is -1."""
    vectors = [compact(vector) for vector in vectors]
    if all(vector.pool.distinct for vector in vectors):
        return [vector.data for vector in in_one_pool(vectors, distinct=True)]
    vectors = in_one_pool(vectors, distinct=False)
    pool = vectors[0].pool
    few = Pool.coding([pool.strings])
    ids = _equal_strings(pool).ids if few is None else few[1]
    return [gather(ids, vector.data) for vector in vectors]


def codes_in(vector: Vector, levels: Pool) -> Positions:
    """Each string's code in the distinct pool `levels`, or a greater one if it is not there."""
    return in_one_pool([Vector(CATEGORY, sequence(0), pool=levels), vector], True)[1].codes


def ranks(vector: Vector) -> Array:
    """Integers in the order of the text, equal where it is equal, and -1 where it is missing.

    Those of str are a new array.
    """
    if vector.dtype.kind is Kind.CATEGORY:
        return vector.data
    vector = compact(vector)
    return gather(_pool_ranks(vector.pool).astype(code_type(len(vector.pool))), vector.data)


def _pool_ranks(pool: Pool) -> Positions:
    """Sorts by the first seven bytes, then the strings still tied by the next seven, and so on."""
    order, breaks = sequence(len(pool)), np.zeros(len(pool), np.bool_)
    breaks[:1] = True
    tied, depth = sequence(len(pool)), 0
    while len(tied) > 1:
        codes = gather(order, tied)
        words = allocate(len(tied), np.uint64)
        _native.prefix_words((codes, pool.strings), depth, words)
        runs = offsets_at(gather(breaks, tied))
        moved, starts = sort_digits(digits_of((words, None)), breaks=True, offsets=runs)
        scatter(gather(codes, moved), tied, order)
        scatter(starts, tied, breaks)
        alone = starts & np.append(starts[1:], True)
        goes_on = gather(words.astype(np.uint8), moved) > _BYTES_PER_WORD
        tied = gather(tied, which(goes_on & ~alone))
        depth += _BYTES_PER_WORD
    return scatter(np.cumsum(breaks, dtype=np.int32) - 1, order)


def as_category(vector: Vector) -> Vector:
    """Text as a category whose levels are the strings that occur, sorted."""
    places = ranks(as_str(vector))
    groups = Groups.by_first_appearance(find_slots(digits_of((places, None))))
    rows = groups.firsts[gather(places, groups.firsts) >= 0]
    rows = gather(rows, sort_digits(digits_of((gather(places, rows), None))).order)
    level_of_place = np.empty(int(places.max(initial=-1)) + 1, code_type(len(rows)))
    level_of_place[gather(places, rows)] = sequence(len(rows))
    levels = vector.pool.take(gather(vector.data, rows), distinct=True)
    return Vector(CATEGORY, gather(level_of_place, places), pool=levels)


def glued(pieces: Vector, offsets: Positions) -> Vector:
    """One string for each segment of `pieces`: theirs, end to end."""
    flat = pieces.pool.take(pieces.data)
    pool = Pool(gather(flat.offsets, offsets), flat.bytes, distinct=False)
    return every_string(pool)


def interleaved(vectors: Sequence[Vector], size: int) -> Vector:
    """The first string of each vector, then the second of each, and so on."""
    shared = in_one_pool([compact(as_str(vector)) for vector in vectors], distinct=False)
    codes = np.stack([vector.repeated(size).data for vector in shared], axis=1)
    return shared[0].like(codes.ravel())


def concatenate(left: Vector, right: Vector) -> Vector:
    """Each pair of strings, joined. A side of one row is repeated."""
    size = len(right) if len(left) == 1 else len(left)
    if len(left) == 1 and len(right.pool) < size:
        return concatenate(left, every_string(right.pool)).take(right.data)
    if len(right) == 1 and len(left.pool) < size:
        return concatenate(every_string(left.pool), right).take(left.data)
    joined = glued(interleaved([left, right], size), sequence(size + 1, step=2))
    return joined.without(left.missing()).without(right.missing())
