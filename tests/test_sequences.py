"""Functions of row order, against a model of one group's list."""

import datetime
import itertools
import operator
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from models import (
    AS_IF_HUGE,
    ROWS,
    SHAPES,
    clauses,
    grouped_tables,
    in_each_group,
    large,
    large_groups,
    type_of,
    without_nan,
)
from numpy.testing import assert_allclose, assert_array_equal
from strategies import FLOATS, INTEGERS, TYPES, notable, sort_key, tunings

import ijby as dt
from ijby import DataTable, by, f, let
from ijby.settings import override


def check(grouped, item, model, columns="v"):
    table, names = grouped
    found = table.copy()[:, let(result=item), *clauses(names)]["result"]
    assert found.to_list() == in_each_group(table, names, model, *columns), item
    return found


def shifted(values, n, fill=None):
    return [values[k - n] if 0 <= k - n < len(values) else fill for k in range(len(values))]


def running(combine):
    def model(values):
        totals = itertools.accumulate((v for v in values if v is not None), combine)
        return [None if value is None else without_nan(next(totals)) for value in values]

    return model


def carried(values, limit):
    reach = len(values) if limit is None else limit
    windows = (values[max(k - reach, 0) : k + 1] for k in range(len(values)))
    return [next((v for v in reversed(window) if v is not None), None) for window in windows]


def row_ids(*columns):
    keys = list(zip(*columns, strict=True))
    return [Counter(keys[: k + 1])[key] for k, key in enumerate(keys)]


def run_ids(*columns):
    runs = itertools.groupby(zip(*columns, strict=True))
    return [number for number, (_, run) in enumerate(runs, 1) for _ in run]


@given(grouped_tables(v=TYPES), st.integers(-3, 3) | st.sampled_from([2**40, -(2**70)]), tunings)
def test_shift_and_rev(grouped, n, tuning):
    dtype = type_of(grouped[0], "v")
    fill = notable(dtype)[1]
    with override(**tuning):
        assert str(check(grouped, f.v.shift(n), lambda xs: shifted(xs, n)).dtype) == dtype
        check(grouped, f.v.shift(n, fill=fill), lambda xs: shifted(xs, n, fill))
        check(grouped, f.v.rev(), reversed)


@given(grouped_tables(v=TYPES), tunings)
def test_running_extremes(grouped, tuning):
    key = sort_key(type_of(grouped[0], "v"))
    with override(**tuning):
        check(grouped, f.v.cummin(), running(lambda a, b: min(a, b, key=key)))
        check(grouped, f.v.cummax(), running(lambda a, b: max(a, b, key=key)))


def differences(values):
    pairs = zip(values, shifted(values, 1), strict=True)
    return [None if None in pair else without_nan(operator.sub(*pair)) for pair in pairs]


@given(grouped_tables(v=(*INTEGERS, "bool")), tunings)
def test_running_sums_and_differences_of_integers_are_exact_or_raise(grouped, tuning):
    for item, model in (f.v.cumsum(), running(operator.add)), (f.v.diff(), differences):
        expected = in_each_group(*grouped, model, "v")
        with override(**tuning):
            if all(value is None or -(2**63) <= value < 2**63 for value in expected):
                assert str(check(grouped, item, model).dtype) == "int64"
            else:
                with pytest.raises(dt.Error, match="int64"):
                    check(grouped, item, model)


@given(grouped_tables(v=FLOATS), tunings)
def test_floats_accumulate_in_row_order(grouped, tuning):
    with override(**tuning):
        check(grouped, f.v.cumsum(), running(operator.add))
        check(grouped, f.v.cumprod(), running(operator.mul))


@given(grouped_tables(v=TYPES), st.none() | st.integers(0, 2), tunings)
def test_nafill_carries_values_within_the_group(grouped, limit, tuning):
    with override(**tuning):
        check(grouped, f.v.nafill("locf", limit), lambda xs: carried(xs, limit))
        check(grouped, f.v.nafill("nocb", limit), lambda xs: carried(xs[::-1], limit)[::-1])


def test_nafill_draws_a_line_between_values_but_not_past_them():
    table = DataTable(g=[1, 1, 2, 1, 1, 2, 1, 1], v=[None, 0, 9, None, None, None, 6, None])
    assert table[:, f.v.nafill("linear").over("g")].to_list() == [None, 0, 9, 2, 4, None, 6, None]
    assert table[f.g == 1, f.v.nafill("linear", limit=1)].to_list() == [None, 0, 2, None, 6, None]


@given(grouped_tables(max_size=30, v=TYPES, w=TYPES), tunings)
def test_rowid_rleid_and_duplicated(grouped, tuning):
    with override(**tuning):
        check(grouped, dt.rowid(), lambda xs: range(1, len(xs) + 1))
        check(grouped, dt.rowid(f.v), row_ids)
        check(grouped, dt.rowid(f.v, f.w), row_ids, "vw")
        check(grouped, dt.rleid(f.v), run_ids)
        check(grouped, dt.rleid(f.v, f.w), run_ids, "vw")
        check(grouped, f.v.duplicated(), lambda xs: [n > 1 for n in row_ids(xs)])
        check(grouped, f.v.duplicated(True), lambda xs: [n > 1 for n in row_ids(xs[::-1])][::-1])


def test_numbering_runs_at_once_on_values_and_takes_a_prefix():
    assert dt.rowid(["a", "a", "b"], prefix="v").to_list() == ["v1", "v2", "v1"]
    assert dt.rleid(np.array([4, 4, 2, 4]), prefix="r").to_list() == ["r1", "r1", "r2", "r3"]
    assert dt.rowidv(DataTable(a=[1, 1, 1], b=[1, 2, 1])).to_list() == [1, 1, 2]
    assert dt.rleidv(DataTable(a=[1, 1, 1], b=[1, 2, 1]), "a").to_list() == [1, 1, 1]


@pytest.mark.parametrize("shape", SHAPES)
def test_large_columns_are_numbered_as_in_numpy(shape):
    values, ids = large(shape)[1], large_groups(shape)[0]
    rows, sizes = np.argsort(ids, kind="stable"), np.bincount(ids)
    expected = np.empty(ROWS, int)
    expected[rows] = np.arange(1, ROWS + 1) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    for tuning in {"threads": 1}, AS_IF_HUGE:
        with override(**tuning):
            assert_array_equal(dt.rowid(values), expected)
            assert_array_equal(values.duplicated(), expected > 1)
            assert_array_equal(dt.rleid(values), np.cumsum(np.diff(ids, prepend=-1) != 0))


@pytest.mark.parametrize("shape", ["few", "sparse", "skewed", "ascending"])
def test_large_groups_accumulate_as_in_numpy(shape):
    x, ids = large("dense")[0], large_groups(shape)[0]
    table = DataTable(g=large(shape)[1], x=x)
    with override(**AS_IF_HUGE):
        table[:, let(total=f.x.cumsum(), most=f.x.cummax(), lag=f.x.shift(fill=0)), by("g")]
        assert_array_equal(table[:, f.x.cumsum()], np.cumsum(x))
        assert_allclose(table[:, (f.x / 3).cumsum()], np.cumsum(x / 3), atol=1e-6)
    rows, sizes = np.argsort(ids, kind="stable"), np.bincount(ids)
    x, ids, table, starts = x[rows], ids[rows], table[rows], np.cumsum(sizes) - sizes
    assert_array_equal(table["total"], np.cumsum(x) - (np.cumsum(x) - x)[starts][ids])
    assert_array_equal(table["most"], np.maximum.accumulate(x + ids * 10**6) - ids * 10**6)
    assert_array_equal(table["lag"], np.where(np.diff(ids, prepend=-1), 0, np.roll(x, 1)))


@given(grouped_tables(v=TYPES), st.integers(-30, 30) | st.sampled_from([2**63 - 1]), tunings)
def test_a_cyclic_shift_wraps_within_each_group(grouped, n, tuning):
    def rotated(values):
        return [values[(k - n) % len(values)] for k in range(len(values))]

    with override(**tuning):
        check(grouped, f.v.shift(n, cyclic=True), rotated)


@pytest.mark.parametrize(("options", "cause"), [({"fill": 0}, "fill"), ({"n": 2**63}, "int64")])
def test_a_cyclic_shift_refuses(options, cause):
    with pytest.raises(dt.Error, match=cause):
        f.v.shift(cyclic=True, **options)


@pytest.mark.parametrize("dtype", ["str", "category"])
def test_a_sequence_between_texts_does_not_depend_on_rows_that_are_left_out(dtype):
    table = DataTable(start=dt.Column(["2031-01-01", "not yet known"], dtype), end="2031-01-02")
    days = table[:1, dt.seq(f.start, f.end)]
    assert days.to_list() == [datetime.date(2031, 1, 1), datetime.date(2031, 1, 2)]


def test_an_empty_sequence_between_texts_has_their_type():
    assert dt.seq("2031-01-02", "2031-01-01").dtype == "date"
    assert dt.seq("2031-01-02 00:00", "2031-01-01 00:00").dtype == "datetime[us]"


@pytest.mark.parametrize(
    ("start", "stop", "middle"),
    [(-1e308, 1e308, 0), (np.inf, 1, np.inf), (1, np.inf, np.inf), (np.inf, np.inf, np.inf)],
)
def test_nafill_draws_a_line_between_values_too_far_apart_to_subtract(start, stop, middle):
    assert dt.Column([start, None, stop]).nafill("linear").to_list() == [start, middle, stop]
