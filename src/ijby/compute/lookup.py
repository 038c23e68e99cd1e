"""Each-row functions that look values up: in a set, in intervals, in a dict, by a pattern."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ijby.compute import text
from ijby.compute.cast import together
from ijby.compute.compare import compare, of_one_family
from ijby.compute.exact import concat, described, family
from ijby.compute.grouping import find_groups
from ijby.compute.groups import Groups, Runs, whole
from ijby.compute.logic import is_true, select
from ijby.compute.matching import Ranges, contains, in_order_of, match
from ijby.compute.ordering import sort_rows
from ijby.compute.patterns import for_letters_of
from ijby.compute.reductions import count, quantile
from ijby.compute.sequences import frank, running_extreme
from ijby.data.arrays import Positions, allocate, either, filled, gather, sequence, which
from ijby.data.arrow import from_arrow, pool_to_arrow
from ijby.data.dtypes import BOOL, CATEGORY, Kind
from ijby.data.pool import Pool
from ijby.data.python import from_scalar, from_values, item, present_among, to_list
from ijby.data.threads import in_parts
from ijby.data.vector import Vector
from ijby.errors import InvalidError, KindError, LimitError, listed, shown

_CANNOT_COMPARE = "cannot compare {} with {}"
_MAX_BINS = 100_000
# Up to this many breaks, comparing a cached block with each is faster than a search for each value.
_COUNTED_BREAKS = 64
_CACHED_ROWS = 1 << 16


class Among(NamedTuple):
    """Values to look among: each group's own, or without `groups` the same for all."""

    vector: Vector
    groups: Groups | None


def isin(groups: Groups, vector: Vector, among: Among) -> Vector:
    vector, values = of_one_family(vector, among.vector, "cannot look for {} among {}")
    if among.groups is None or groups.count == 1:
        return Vector(BOOL, contains(values, vector))
    ours, theirs = Vector.of(groups.ids), Vector.of(among.groups.ids)
    return Vector(BOOL, match([theirs, values], [ours, vector]).found())


def position_among(groups: Groups, vector: Vector, among: Among) -> Vector:
    vector, values = of_one_family(vector, among.vector, "cannot look for {} among {}")
    if among.groups is None or groups.count == 1:
        rows = match([values], [vector]).one_each().starts
        return Vector.of(rows.astype(np.int64), rows < 0)
    ours, theirs = Vector.of(groups.ids), Vector.of(among.groups.ids)
    rows = match([theirs, values], [ours, vector]).one_each().starts
    return Vector.of(among.groups.counts_within(0)).take(rows)


def inrange(groups: Groups, vector: Vector, lows: Among, highs: Among, incbounds: bool) -> Vector:
    """Whether each value lies in any of the intervals. Those with a missing bound hold nothing."""
    if len(lows.vector) != len(highs.vector) or lows.groups is not highs.groups:
        raise InvalidError(
            f"inrange needs an upper bound for each lower one, and has {len(highs.vector):,} "
            f"for {len(lows.vector):,}."
        )
    low, high = (of_one_family(vector, b.vector, _CANNOT_COMPARE)[1] for b in (lows, highs))
    intervals = whole(len(low)) if lows.groups is None else lows.groups
    if (incomplete := either(low.missing(), high.missing())) is not None:
        kept = which(~incomplete)
        intervals, low, high = intervals.subset(kept), low.take(kept), high.take(kept)
    order = sort_rows([low], within=intervals).order
    reach = running_extreme(Runs(intervals.offsets), high.take(order), greatest=True)

    owners = groups.ids if intervals.count > 1 else filled(len(vector), 0, np.int32)
    firsts = gather(intervals.offsets, owners)
    ranges = Ranges(firsts.copy(), gather(intervals.offsets[1:], owners), order)
    begun = _places(ranges, low, vector, past_equal=incbounds)
    furthest = reach.take(np.where(begun > firsts, begun - 1, np.int32(-1)))
    inside = is_true(compare(vector, furthest, "<=" if incbounds else "<"))
    return Vector(BOOL, inside).without(vector.missing())


def _places(ranges: Ranges, edges: Vector, vector: Vector, past_equal: bool) -> Positions:
    """Where each value would go among the sorted edges: before those that equal it, or after."""
    edges, vector, _ = in_order_of(*of_one_family(edges, vector, _CANNOT_COMPARE))
    ranges.narrow(edges, vector)
    return ranges.stops if past_equal else ranges.starts


def cut(
    vector: Vector,
    breaks: Vector,
    labels: Sequence[str] | None,
    right: bool,
    include_lowest: bool,
) -> Vector:
    breaks = of_one_family(vector, breaks, "cannot cut {} at {}")[1]
    breaks = breaks.take(sort_rows([breaks]).order)
    edges = to_list(breaks)
    if len(edges) < 2 or None in edges or len(set(edges)) < len(edges):
        raise InvalidError(
            f"cut needs two or more distinct breaks, not {listed(edges)}. For bins of equal width, "
            "give np.linspace(lo, hi, n + 1); for bins of equal count, use .qcut(n)."
        )
    labels = _interval_labels(edges, right, include_lowest) if labels is None else labels
    levels = _levels(labels, len(edges) - 1)

    passed = _breaks_passed(vector, breaks, right)
    if include_lowest:
        end = 0 if right else len(labels)
        passed[is_true(compare(vector, breaks.read(end, end + 1), "=="))] = max(end, 1)
    codes = gather(sequence(len(labels)), passed, base=1)
    return Vector(CATEGORY, codes, pool=levels)


def _breaks_passed(vector: Vector, breaks: Vector, right: bool) -> Positions:
    """How many of the sorted breaks lie below each value, or unless `right` at it too. A missing
    value passes none or all.
    """
    if len(breaks) > _COUNTED_BREAKS or vector.dtype.is_text:
        ranges = Ranges.everything(len(breaks), len(vector), None)
        return _places(ranges, breaks, vector, past_equal=not right)
    edges, vector, _ = in_order_of(*of_one_family(breaks, vector, _CANNOT_COMPARE))
    passes = np.greater if right else np.greater_equal
    passed = allocate(len(vector), np.int32)

    def count_some(rows: slice) -> None:
        for start in range(rows.start, rows.stop, _CACHED_ROWS):
            block = slice(start, min(start + _CACHED_ROWS, rows.stop))
            counts = np.zeros(block.stop - start, np.uint8)
            for edge in edges.data:
                counts += passes(vector.data[block], edge).view(np.uint8)
            passed[block] = counts if vector.mask is None else counts * ~vector.mask[block]

    in_parts(len(vector), count_some)
    return passed


def _levels(labels: Sequence[str], intervals: int) -> Pool:
    if len(set(labels)) != len(labels) or len(labels) != intervals:
        raise InvalidError(f"{intervals} intervals need as many distinct labels: {listed(labels)}.")
    return Pool.of(labels, distinct=True)


def _interval_labels(edges: Sequence[Any], right: bool, include_lowest: bool) -> list[str]:
    def written(edge: Any) -> str:
        if not isinstance(edge, float):
            return str(edge)
        short = f"{edge:.12g}"  # which hides the noise of a computed break, if they stay distinct
        return (short if tidy else repr(edge).removesuffix(".0")).replace("inf", "Inf")

    floats = [edge for edge in edges if isinstance(edge, float)]
    tidy = len({f"{edge:.12g}" for edge in floats}) == len(floats)
    last = len(edges) - 2
    return [
        ("[" if not right or (include_lowest and at == 0) else "(")
        + f"{written(edges[at])},{written(edges[at + 1])}"
        + ("]" if right or (include_lowest and at == last) else ")")
        for at in range(last + 1)
    ]


def _quantiles(vector: Vector, present: int, n: int) -> Vector:
    """At 0, 1/n and so on up to 1, each from its two neighbours in one sort."""
    order = sort_rows([vector]).order
    edges = []
    for k in range(n + 1):
        below, share = divmod(k * (present - 1), n)
        pair = vector.take(order[below : min(below + 2, present)])
        edges.append(quantile(whole(len(pair)), pair, share / n, True))
    return concat(edges)


def qcut(
    groups: Groups, vector: Vector, n: int, labels: Sequence[str] | None, by_group: bool
) -> Vector:
    """Cuts each group at its own quantiles. By group, the default labels are 1 to n."""
    if not vector.dtype.is_number and not vector.dtype.is_temporal:
        raise KindError(f"qcut needs numbers, dates or times, not {described(vector)}.")
    if n > _MAX_BINS:
        raise LimitError(f"qcut makes at most {_MAX_BINS:,} bins, not {n:,}.")
    counts = count(groups, vector, skipna=True)
    if not by_group and counts.data[0]:
        edges = to_list(_quantiles(vector, int(counts.data[0]), n))
        if len(set(edges)) <= n:
            raise InvalidError(
                f"the quantiles {listed(edges)} repeat, so some of {n} bins would be "
                "empty. Ask for fewer, or cut dt.frank(x, ties_method='first')."
            )
        labels = _interval_labels(edges, True, True) if labels is None else labels
    # A value is past a quantile if its rank is, which no rounding of the quantile can blur.
    ranks = frank(groups, vector, descending=[False], ties_method="min", na_last=True).data - 1
    codes = np.maximum(ranks * n - 1, 0) // np.maximum(groups.spread(counts).data - 1, 1)
    levels = _levels([str(k + 1) for k in range(n)] if labels is None else labels, n)
    return Vector(CATEGORY, codes.astype(np.int32), pool=levels).without(vector.missing())


def map_by_dict(vector: Vector, *default: Vector, keys: Vector, values: Vector) -> Vector:
    """Unlisted values stay, unless there is a default."""
    vector, keys = of_one_family(vector, keys, "cannot look {} up among the keys {}")
    rows = match([keys], [vector]).one_each().starts
    unlisted = rows < 0
    if default:
        mapped, rest = together(values.take(rows), default[0])
        return select(unlisted, rest, mapped)
    staying = present_among(unlisted, vector)
    if staying is None and family(vector.dtype) != family(values.dtype):
        return values.take(rows)
    try:
        rest, mapped = together(vector.without(~unlisted), values.take(rows))
    except KindError:
        assert staying is not None
        raise KindError(
            f"{shown(item(vector, int(staying.argmax())))} is not among the keys of map, and "
            f"cannot stay beside {described(values)}. Add it, or pass default=None or a value."
        ) from None
    return select(unlisted, rest, mapped)


def map_by_function(vector: Vector, function: Callable[[Any], Any]) -> Vector:
    """Calls it once for each distinct value. Missing stays missing."""
    groups = find_groups([vector]) if vector.dtype.is_ordered else None
    values = to_list(vector if groups is None else vector.take(groups.firsts))
    results = from_values([None if value is None else function(value) for value in values])
    return results if groups is None else groups.spread(results)


def on_strings(vector: Vector, function: Callable[[Any], Any], what: str) -> Vector:
    """Runs a function of Arrow's on the pool, so once for each distinct string."""
    if not vector.dtype.is_text:
        if not vector.is_untyped():
            raise KindError(f"{what} needs text, not {described(vector)}. Use .astype(str) first.")
        vector = from_scalar("").blank(len(vector))
    vector = text.compact(vector)
    result = from_arrow(function(pool_to_arrow(vector.pool)))
    if result.dtype.kind is Kind.STR and vector.pool.distinct:
        result = text.coded_if_repeating(result)
    return result.take(vector.data)


def like(vector: Vector, pattern: str, ignore_case: bool, fixed: bool) -> Vector:
    import pyarrow as pa
    import pyarrow.compute as pc

    def search(strings: Any) -> Any:
        if fixed:
            return pc.match_substring(strings, pattern, ignore_case=ignore_case)
        regex = for_letters_of(strings, pattern)
        return pc.match_substring_regex(strings, regex, ignore_case=ignore_case)

    try:
        return on_strings(vector, search, "like")
    except pa.ArrowInvalid as error:
        raise InvalidError(
            f"{shown(pattern)} is not a regular expression that RE2 takes: {shown(str(error))}. "
            "To look for it as it stands, pass fixed=True."
        ) from None
