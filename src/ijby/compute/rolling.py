"""Matching with a roll: a probe that equals no row in the last column takes a neighbour."""

import math
import sys
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ijby import _native
from ijby.compute.groups import Groups
from ijby.compute.matching import (
    Matches,
    Ranges,
    Rule,
    SortedBy,
    in_order_of,
    is_series,
    known_ranges,
    narrow_many,
    shared_slots,
    sorted_ranges,
)
from ijby.compute.threads import run_ufunc
from ijby.data.arrays import (
    allocate,
    gather,
    sequence,
    which,
)
from ijby.data.dtypes import NANOSECONDS, DType, Kind
from ijby.data.vector import Vector
from ijby.errors import InvalidError, KindError


class Span(NamedTuple):
    """A length of time, as against a plain number."""

    nanoseconds: int

    @staticmethod
    def of(duration: Vector) -> "Span":
        return Span(int(duration.data[0]) * NANOSECONDS[duration.dtype.unit])


class Roll(NamedTuple):
    direction: int  # 1 carries values forward, -1 backward, and 0 takes the nearest
    ends: tuple[bool, bool]  # whether to roll to a probe before the first value; after the last
    limit: float | Span = math.inf


def match_rolling(
    columns: Sequence[Vector], probes: Sequence[Vector], known: SortedBy | None, roll: Roll
) -> Matches:
    """Requires: each column and its probes are of one family."""
    last, last_probes, has_distances = in_order_of(columns[-1], probes[-1])
    if not has_distances and (roll.direction == 0 or roll.limit != math.inf):
        raise KindError(
            f"a roll to the nearest value, or with a limit, needs distances, and there are none "
            f"between {columns[-1].dtype} and {probes[-1].dtype}. Use roll=True, or convert them."
        )
    rule = (roll.direction, *roll.ends, *_limits(roll.limit, last.dtype))
    count = len(last_probes)
    if last.dtype.kind is Kind.CATEGORY:  # as plain integers, so that a roll knows what is missing
        last, last_probes = (Vector.of(v.codes, v.missing()) for v in (last, last_probes))
    if known is None and _can_sweep(columns, last, last_probes, roll):
        swept = _swept(columns[:-1], probes[:-1], last, last_probes, rule)
        if swept is not None:
            return swept
    ranges = known and known_ranges(columns[:-1], probes[:-1], known, count, len(last))
    if known is not None and ranges is not None:
        hopeless, method = None, known.method
    else:
        ranges, hopeless, method = sorted_ranges(columns[:-1], probes[:-1], last, count)
    narrow_many(ranges, last, last_probes, rule)
    return ranges.matches(method).without(hopeless)


def _can_sweep(columns: Sequence[Vector], times: Vector, probes: Vector, roll: Roll) -> bool:
    """Whether two series in time order are rolled forward within groups, as is most usual."""
    if len(columns) < 2 or times.dtype.is_text or (roll.direction, roll.ends) != (1, (False, True)):
        return False
    return is_series(probes) and is_series(times)


def _swept(
    columns: Sequence[Vector], probes: Sequence[Vector], times: Vector, at: Vector, rule: Rule
) -> Matches | None:
    """In one pass through both, with no order built. None if a probe may equal several rows."""
    slots, hopeless = shared_slots(columns, probes)
    assert slots.probes is not None
    rows, chunks = allocate(len(at), np.int32), Groups(slots.labels).chunks()
    _native.latest_rows(slots.labels, times.data, slots.probes.written(), at.data, chunks, rows)
    exact = which(run_ufunc(np.equal, gather(times.data, rows), at.data))
    before = gather(rows, exact) - 1
    if ((gather(times.data, before) == gather(at.data, exact)) & (before >= 0)).any():
        return None
    method = f"{slots.method}, then one pass through both"
    if rule[-1] == math.inf:
        return Matches(rows, None, None, method).without(hopeless)
    ranges = Ranges(sequence(len(at)), sequence(len(at)) + (rows >= 0), rows)
    ranges.narrow(times, at, rule)
    return ranges.matches(method).without(hopeless)


def _limits(limit: float | Span, dtype: DType) -> tuple[int, float]:
    """A distance in the steps of a column's type, as an integer and as a float."""
    from fractions import Fraction

    if limit == math.inf:
        return 2**64 - 1, math.inf
    if isinstance(limit, Span):
        if not dtype.is_temporal:
            raise InvalidError(f"the limit of a roll on {dtype} is a number, not a timedelta.")
        steps = Fraction(limit.nanoseconds, NANOSECONDS[dtype.unit])
    else:
        steps = Fraction(str(limit))  # so that 0.3 seconds is 300 ms, and not a hair less
        if dtype.is_temporal and dtype.kind is not Kind.DATE:
            steps *= NANOSECONDS["s"] // NANOSECONDS[dtype.unit]
    return min(math.floor(steps), 2**64 - 1), float(min(steps, Fraction(sys.float_info.max)))
