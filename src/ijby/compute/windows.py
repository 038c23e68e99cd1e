"""Rolling windows: a statistic of the rows around each row, within its group."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ijby import _native
from ijby.compute.cast import together
from ijby.compute.exact import blank, described
from ijby.compute.groups import Groups
from ijby.compute.logic import select
from ijby.compute.reductions import as_floats
from ijby.compute.threads import run_ufunc
from ijby.compute.zones import with_zone_again
from ijby.data.arrays import Array, Mask, Positions, allocate, filled, scatter, sequence, which
from ijby.data.dtypes import FLOAT64, NANOSECONDS, Kind
from ijby.data.python import from_values, item, present_among, to_numpy
from ijby.data.vector import Vector
from ijby.errors import InvalidError, KindError

_KERNELS = {
    "frollsum": _native.roll_sum,
    "frollmean": _native.roll_mean,
    "frollmin": _native.roll_min,
    "frollmax": _native.roll_max,
    "frollmedian": _native.roll_median,
    "frollvar": _native.roll_var,
    "frollsd": _native.roll_var,
    "frollprod": _native.roll_prod,
}
_NO_ROWS = np.zeros(1, np.int32)
_LONGEST_SPAN = 2**64 - 1


class Window(NamedTuple):
    """What was asked for. The columns that go with it are `n`, if it is None here, and an index."""

    n: Vector | None
    align: str
    partial: bool
    fill: Vector | None


class _Edges(NamedTuple):
    """As the kernels take windows: the rows before and after each row, in the order of groups."""

    offsets: Positions
    before: Array
    after: Array
    partial: bool


def _numbers(groups: Groups, vector: Vector, name: str) -> Array:
    if vector.dtype.is_temporal:
        raise KindError(
            f"{name} needs numbers, not {described(vector)}. For a duration take .dt.seconds() or "
            ".dt.days() first, and for a date or time .astype(int)."
        )
    return as_floats(groups.arranged(vector), name)


def roll(
    groups: Groups, vector: Vector, *columns: Vector, window: Window, name: str, skipna: bool
) -> Vector:
    values = _numbers(groups, vector, name)
    edges, undefined = _edges(groups, window, columns)
    out = allocate(len(values), np.float64)
    _KERNELS[name](values, edges, skipna, out)
    if name == "frollsd":
        out = run_ufunc(np.sqrt, out)
    return groups.restored(_padded(Vector.of(out, undefined), edges, undefined, window.fill))


def roll_function(
    groups: Groups,
    vector: Vector,
    *columns: Vector,
    window: Window,
    function: Callable[[Any], Any],
    skipna: bool,
) -> Vector:
    edges, undefined = _edges(groups, window, columns)
    los, his = _bounds(edges, groups.nrow)
    rows = which(los >= 0 if undefined is None else (los >= 0) & ~undefined)
    los, his, vector = los[rows], his[rows], groups.arranged(vector)
    if skipna and (missing := vector.missing()) is not None:
        present = which(~missing)
        los, his, vector = (
            present.searchsorted(los),
            present.searchsorted(his),
            vector.take(present),
        )
    array = to_numpy(vector)
    returned = [function(array[lo:hi]) for lo, hi in zip(los.tolist(), his.tolist(), strict=True)]
    if np.ndarray in set(map(type, returned)):  # np.cov and np.where give one value as an array
        returned = [r[()] if type(r) is np.ndarray and not r.ndim else r for r in returned]
    results = with_zone_again(from_values(returned), returned, [vector.dtype])
    if results.is_untyped():
        results = blank(FLOAT64, len(rows))
    places = scatter(sequence(len(rows)), rows, filled(groups.nrow, -1, np.int32))
    return groups.restored(_padded(results.take(places), edges, undefined, window.fill))


def _bounds(edges: _Edges, nrow: int) -> tuple[Positions, Positions]:
    """Each window's first row and the row after its last; -1 where it passes an end."""
    los, his = allocate(nrow, np.int32), allocate(nrow, np.int32)
    _native.window_edges(edges, los, his)
    return los, his


def _padded(results: Vector, edges: _Edges, undefined: Mask | None, fill: Vector | None) -> Vector:
    if fill is None:
        return results
    incomplete = _bounds(edges, len(results))[0] < 0
    results, fill = together(results, fill)
    return select(incomplete if undefined is None else incomplete & ~undefined, fill, results)


def ewm_mean(groups: Groups, vector: Vector, alpha: float, adjust: bool) -> Vector:
    values = _numbers(groups, vector, "ewm_mean")
    out = allocate(len(values), np.float64)
    _native.ewm_mean(values, groups.offsets, alpha, adjust, out)
    return groups.restored(Vector.of(out))


def _edges(groups: Groups, window: Window, columns: Sequence[Vector]) -> tuple[_Edges, Mask | None]:
    """The windows, and the rows that have none because their `n` is missing."""
    arranged = [groups.arranged(column) for column in columns]
    n = arranged.pop(0) if window.n is None else window.n
    if arranged:
        before, after = _rows_in_spans(groups, n, arranged[0], window.align)
    else:
        before, after = _rows_in_widths(groups, n, window.align)
    return _Edges(groups.offsets, before, after, window.partial or bool(arranged)), n.missing()


def _rows_in_widths(groups: Groups, n: Vector, align: str) -> tuple[Array, Array]:
    if not n.dtype.is_number or (n.dtype.kind is Kind.BOOL and not n.is_untyped()):
        raise KindError(
            f"the width of a window is a number of rows, not {described(n)}. For a span of time, "
            "give a timedelta and the column that it is measured on: index=f.t."
        )
    widths = as_floats(n, "a window")
    if (bad := present_among((widths < 0) | (widths != np.floor(widths)), n)) is not None:
        raise InvalidError(
            f"a window cannot have {item(n, int(bad.argmax()))} rows. Give a whole number from 0 "
            'up; to look ahead, pass align="left".'
        )
    # Wider than this, a window passes both ends of every group wherever it stands.
    widest = 2 * int(groups.sizes.max(initial=0)) + 1
    widths = np.fmin(widths, widest)
    if align == "center":
        return ((widths - 1) // 2).astype(np.int32), (widths // 2).astype(np.int32)
    others = np.minimum(widths - 1, widest // 2).astype(np.int32)
    return (others, _NO_ROWS) if align == "right" else (_NO_ROWS, others)


def _rows_in_spans(groups: Groups, n: Vector, index: Vector, align: str) -> tuple[Array, Array]:
    """Right is (t - n, t] and left [t, t + n), up to and from the row itself; center has both
    halves, (t - n/2, t + n/2].
    """
    _check_index(groups, index)
    _check_spans(n, index)

    def rows(spans: Array, ahead: bool, inclusive: bool = False) -> Array:
        counts = allocate(len(index), np.int32)
        _native.rows_in_span(index.data, groups.offsets, spans, ahead, inclusive, counts)
        return counts

    if index.dtype.kind is Kind.FLOAT:
        spans = as_floats(n, "a span")
        behind = ahead = spans / 2
    else:
        rounded_down, spans = _whole_steps(n, index)
        behind, ahead = spans - spans // 2, rounded_down // 2
    if align == "center":
        return rows(behind, False), rows(ahead, True, inclusive=True)
    return (rows(spans, False), _NO_ROWS) if align == "right" else (_NO_ROWS, rows(spans, True))


def _check_index(groups: Groups, index: Vector) -> None:
    if not index.dtype.is_number and not index.dtype.is_temporal:
        raise KindError(f"index= needs numbers, dates or times, not {described(index)}.")
    if index.missing() is not None:
        raise InvalidError(
            "index= has a missing value, which lies in no span. Leave those rows out, "
            "as in DT[f.t.notna(), ...]."
        )
    falls = np.zeros(len(index) + 1, np.bool_)
    np.less(index.data[1:], index.data[:-1], out=falls[1:-1])
    falls[groups.offsets] = False
    if falls.any():
        row = int(falls.argmax())
        raise InvalidError(
            f"index= must ascend, but {item(index, row)} comes after {item(index, row - 1)}. "
            'Put the rows in its order, as in DT[order("t"), ...].'
        )


def _check_spans(n: Vector, index: Vector) -> None:
    is_duration = n.dtype.kind is Kind.DURATION
    if not n.dtype.is_number and not (is_duration and index.dtype.is_temporal):
        wanted = "a timedelta or a number" if index.dtype.is_temporal else "a number"
        raise KindError(f"a span of {described(index)} is {wanted}, not {described(n)}.")
    if (bad := present_among(n.data <= 0, n)) is not None:
        raise InvalidError(f"a span must be more than 0, not {item(n, int(bad.argmax()))}.")


def _whole_steps(n: Vector, index: Vector) -> tuple[Array, Array]:
    """Spans in the index's unit, as uint64: rounded down, and up.

    A plain number is days for dates, and seconds for other times.
    """
    ours = theirs = 1
    if index.dtype.is_temporal:
        ours = NANOSECONDS[n.dtype.unit or ("D" if index.dtype.kind is Kind.DATE else "s")]
        theirs = NANOSECONDS[index.dtype.unit]
    if n.dtype.kind is Kind.FLOAT:
        steps = np.fmin(n.data.astype(np.float64), 2.0**64)
        if index.dtype.is_temporal:  # to the nanosecond, so that 0.1 is not a little over 100 ms
            steps = np.fmin(np.maximum(np.rint(steps * ours), 1) / theirs, 2.0**64)
        steps = np.minimum(steps, np.nextafter(2.0**64, 0))
        return np.floor(steps).astype(np.uint64), np.ceil(steps).astype(np.uint64)
    steps = n.data.astype(np.uint64)
    if ours < theirs:
        down, rest = np.divmod(steps, theirs // ours)
        return down, down + (rest > 0)
    factor = ours // theirs
    steps = np.where(steps > _LONGEST_SPAN // factor, np.uint64(_LONGEST_SPAN), steps * factor)
    return steps, steps
