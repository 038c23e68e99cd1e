"""Every reduction, against a model of one group's list."""

import datetime
import math
import statistics
from collections import Counter
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from models import (
    AS_IF_HUGE,
    clauses,
    close_to,
    grouped_tables,
    groups_of,
    large,
    large_groups,
    type_of,
)
from numpy.testing import assert_allclose, assert_array_equal
from strategies import FLOATS, INTEGERS, NUMBERS, TEXTS, TYPES, column, notable, sort_key, tunings

import ijby as dt
from ijby import DataTable, I, N, by, f
from ijby.settings import override


def present(values):
    return [value for value in values if value is not None]


def skipping(model, skipna, least=1):
    """A model of at least `least` present values, as a model of any."""

    def of_any(values):
        spoiled = None in values and not skipna
        return None if spoiled or len(present(values)) < least else model(present(values))

    return of_any


def check(table, names, cases, close=False):
    """Runs every (expression, model) in one `j`."""
    values = table["v"].to_list()
    groups = groups_of(table, names).values()
    items = {f"r{place}": item for place, (item, _) in enumerate(cases)}
    together = table[:, items, *clauses(names)]
    for (name, item), (_, model) in zip(items.items(), cases, strict=True):
        expected = [model([values[row] for row in rows]) for rows in groups]
        assert together[name].to_list() == (close_to(expected) if close else expected), item
    return together


def cases_of_any_type(v, dtype, skipna):
    key = sort_key(dtype)
    least = skipping(lambda xs: min(xs, key=key), skipna)
    most = skipping(lambda xs: max(xs, key=key), skipna)
    seen = present if skipna else list
    return [
        (v.min(skipna=skipna), least),
        (v.max(skipna=skipna), most),
        (v.argmin(skipna=skipna), lambda xs: None if least(xs) is None else xs.index(least(xs))),
        (v.argmax(skipna=skipna), lambda xs: None if most(xs) is None else xs.index(most(xs))),
        (v.first(skipna=skipna), lambda xs: next(iter(seen(xs)), None)),
        (v.last(skipna=skipna), lambda xs: next(reversed(seen(xs)), None)),
        (v.count(skipna=skipna), skipping(len, skipna, least=0)),
        (v.uniqueN(skipna=skipna), lambda xs: len(set(seen(xs)))),
        (v.mode(skipna=skipna), skipping(lambda xs: Counter(xs).most_common(1)[0][0], skipna)),
    ]


@given(grouped_tables(v=TYPES), st.booleans(), tunings)
def test_reductions_of_any_type(grouped, skipna, tuning):
    table, names = grouped
    with override(**tuning):
        check(table, names, cases_of_any_type(f.v, type_of(table, "v"), skipna))


@pytest.mark.parametrize("dtype", TYPES)
def test_each_edge_of_each_type_can_be_the_only_value_of_a_group(dtype):
    edges = notable(dtype)
    table = DataTable(
        g=[*range(len(edges))] * 2 + [-1], v=column([*edges, *[None] * len(edges), None], dtype)
    )
    for names in ["g"], []:
        result = check(table, names, cases_of_any_type(f.v, dtype, skipna=True))
        assert result.dtypes["r0"] == result.dtypes["r1"] == table.dtypes["v"]


@given(grouped_tables(v=(*INTEGERS, "bool")), st.booleans(), tunings)
def test_integer_sums_are_exact_or_raise(grouped, skipna, tuning):
    table, names = grouped
    values, total = table["v"].to_list(), skipping(sum, skipna, least=0)
    sums = [total([values[row] for row in rows]) for rows in groups_of(table, names).values()]
    with override(**tuning):
        check(table, names, [(f.v.mean(skipna=skipna), skipping(statistics.mean, skipna))], True)
        if all(-(2**63) <= value < 2**63 for value in present(sums)):
            assert type_of(check(table, names, [(f.v.sum(skipna=skipna), total)]), "r0") == "int64"
        else:
            with pytest.raises(OverflowError, match="overflows int64"):
                table[:, f.v.sum(skipna=skipna), *clauses(names)]


@pytest.mark.parametrize("names", [[], ["g"]])
@pytest.mark.parametrize("chunk_rows", [1, 3, 1000])
def test_only_the_total_need_fit(names, chunk_rows):
    top = 2**63 - 1
    table = DataTable(g=[0, 0, 0, 0, 0, 1], v=[top, top, -top, -top, top - 1, 1])
    with override(chunk_rows=chunk_rows):
        check(table, names, [(f.v.sum(), sum), ((-f.v).sum(), lambda xs: -sum(xs))])
        with pytest.raises(OverflowError):
            table[:, f.v.abs().sum(), *clauses(names)]


def quantile(values, q):
    ordered, place = sorted(values), Fraction(q) * (len(values) - 1)
    low, high = ordered[math.floor(place)], ordered[math.ceil(place)]
    return low + (high - low) * (place % 1)


@st.composite
def moderate_tables(draw):
    """Numbers of every type, small enough that floats add them without loss."""
    table, names = draw(grouped_tables(max_size=30))
    for name in "vw":
        dtype = draw(st.sampled_from(NUMBERS + FLOATS))
        few = [None, *({"bool": [False, True]}.get(dtype) or [0, 1, 2, 7, 100])]
        few += [-2.5, 0.125] if dtype in FLOATS else []
        places = draw(st.binary(min_size=len(table), max_size=len(table)))
        table[name] = column([few[(place + 1) % len(few)] for place in places], dtype)
    return table, names


@given(moderate_tables(), st.booleans(), st.sampled_from([0, 0.1, 0.25, 0.9, 1]), tunings)
def test_statistics(grouped, skipna, q, tuning):
    cases = [
        (f.v.sum(skipna=skipna), skipping(sum, skipna, least=0)),
        (f.v.prod(skipna=skipna), skipping(lambda xs: float(math.prod(xs)), skipna, least=0)),
        (f.v.mean(skipna=skipna), skipping(statistics.fmean, skipna)),
        (f.v.median(skipna=skipna), skipping(np.median, skipna)),
        (f.v.quantile(q, skipna=skipna), skipping(lambda xs: float(quantile(xs, q)), skipna)),
        (f.v.var(skipna=skipna), skipping(lambda xs: np.var(xs, ddof=1), skipna, least=2)),
        (f.v.std(skipna=skipna), skipping(lambda xs: np.std(xs, ddof=1), skipna, least=2)),
        (f.v.sum() - f.v.count() * N, lambda xs: sum(present(xs)) - len(present(xs)) * len(xs)),
        ((f.v - f.v.mean()).abs().max(), skipping(lambda xs: max(abs(xs - np.mean(xs))), True)),
    ]
    with override(**tuning):
        check(*grouped, cases, close=True)


@given(moderate_tables(), st.booleans(), tunings)
def test_statistics_of_pairs_use_the_rows_that_have_both(grouped, skipna, tuning):
    table, names = grouped
    items = [dt.cov(f.v, f.w, skipna), dt.corr(f.v, f.w, skipna)]
    with override(**tuning):
        found = table[:, [*items, f.v.weighted_mean(f.w, skipna=skipna)], *clauses(names)].rows()
    everything = table[:, ["v", "w"]].rows()
    for result, rows in zip(found, groups_of(table, names).values(), strict=True):
        pairs = [everything[row] for row in rows if None not in everything[row]]
        v, w = np.array(pairs if skipna or len(pairs) == len(rows) else [], float).reshape(-1, 2).T
        cov = statistics.covariance(v, w) if len(v) > 1 else None
        corr = statistics.correlation(v, w) if len(set(v)) > 1 and len(set(w)) > 1 else None
        assert list(result[-3:-1]) == close_to([cov, corr], 1e-9)
        if w.sum() or not w.any():
            assert [result[-1]] == close_to([v @ w / w.sum() if w.any() else None])


@given(grouped_tables(v=("bool",)), tunings)
def test_any_and_all_are_three_valued_unless_they_skip(grouped, tuning):
    cases = [
        (f.v.any(), lambda xs: True in xs),
        (f.v.all(), lambda xs: False not in xs),
        (f.v.any(skipna=False), lambda xs: True in xs or (None if None in xs else False)),
        (f.v.all(skipna=False), lambda xs: False not in xs and (None if None in xs else True)),
    ]
    with override(**tuning):
        check(*grouped, cases)


@given(grouped_tables(v=TEXTS), st.sampled_from(["", ", "]), st.booleans(), tunings)
def test_collapse(grouped, sep, skipna, tuning):
    with override(**tuning):
        check(*grouped, [(f.v.collapse(sep, skipna=skipna), skipping(sep.join, skipna))])


@given(grouped_tables(v=("date", "datetime[us]", "datetime[us, UTC]")), tunings)
def test_the_mean_and_median_of_moments_round_down(grouped, tuning):
    table, names = grouped
    start = notable(type_of(table, "v"))[0]
    unit = datetime.timedelta(1) if type_of(table, "v") == "date" else datetime.timedelta.resolution

    def in_units(model):
        return skipping(lambda xs: start + model([(x - start) // unit for x in xs]) * unit, True)

    cases = [
        (f.v.mean(), in_units(lambda steps: sum(steps) // len(steps))),
        (f.v.median(), in_units(lambda steps: math.floor(quantile(steps, 0.5)))),
    ]
    with override(**tuning):
        check(table, names, cases)


def test_durations_add_up():
    hours = dt.Column([datetime.timedelta(hours=1), None, datetime.timedelta(hours=2)])
    assert hours.sum() == datetime.timedelta(hours=3)
    assert hours.mean() == hours.median() == datetime.timedelta(minutes=90)


@given(grouped_tables(v=TYPES), tunings)
def test_a_group_may_be_left_with_no_rows(grouped, tuning):
    table, names = grouped
    values = table["v"].to_list()
    cases = cases_of_any_type(f.v[I % 3 == 0], type_of(table, "v"), skipna=True)
    with override(**tuning):
        found = table[:, [item for item, _ in cases], *clauses(names)].rows()
    assert found == [
        (*key, *(model([values[row] for row in rows if row % 3 == 0]) for _, model in cases))
        for key, rows in groups_of(table, names).items()
    ]


@pytest.mark.parametrize("dtype", ["int64", "uint8", "float64"])
def test_reductions_of_nothing(dtype):
    table = DataTable(g=[1, 2], v=dt.Column([1, 2], dtype))
    v = f.v[f.v > 5]
    items = [v.sum(), v.count(), v.uniqueN(), v.prod(), (v > 0).any(), (v > 0).all()]
    items += [v.mean(), v.median(), v.var(), v.min(), v.argmax(), v.first(), v.mode()]
    expected = (0, 0, 0, 1.0, False, True, *[None] * 7)
    assert table[:0, items].rows() == [expected]
    assert table[:, items, by("g")].rows() == [(1, *expected), (2, *expected)]


@pytest.mark.parametrize("names", [[], ["g"]])
def test_infinities_are_values_and_their_difference_is_missing(names):
    table = DataTable(g=[0, 0, 0, 0, 1], up=[1, math.inf, None, math.inf, math.inf])
    table["both"] = [-math.inf, math.inf, 1, 1, 1]
    items = [f.up.sum(), f.up.mean(), f.up.median(), f.up.var(), f.both.sum(), f.both.min()]
    found = table[:, items, *clauses(names)].rows()[0][len(names) :]
    assert found == (math.inf, math.inf, math.inf, None, None, -math.inf)


@pytest.mark.parametrize("names", [[], ["g"]])
@pytest.mark.parametrize("offset", [1e9, 1e15, -(2**52)])
def test_the_variance_of_large_close_values(names, offset):
    small = np.random.default_rng(0).integers(0, 10, 600)
    table = DataTable(g=np.arange(600) % 3, v=small + offset)
    with override(chunk_rows=50):
        check(table, names, [(f.v.var(), statistics.variance)], close=True)
        found = table[:, {"r": dt.corr(f.v, -f.v)}, *clauses(names)]["r"]
    assert_allclose(found, -1)


def test_a_correlation_whose_variance_overflows_is_missing_and_not_zero():
    assert dt.corr([1e150, 2e150, 3e150], [1, 2, 3]) == pytest.approx(1)
    assert dt.corr([1e200, 2e200, 3e200], [1, 2, 3]) is None


@pytest.mark.parametrize("shape", ["few", "dense", "sparse", "skewed", "ascending", "distinct"])
def test_large_tables_reduce_as_in_numpy(shape):
    ids = large_groups(shape)[0]
    x, wide = large("rounded floats")[0].astype(float), large("high bits")[0] // 2**12 + 1
    missing = large("dense")[0] % 10 == 0
    table = DataTable(g=large(shape)[1], x=x, wide=wide, gappy=np.where(missing, np.nan, x))
    items = [f.wide.sum(), f.wide.min(), f.x.max(), f.x.argmin(), f.x.last(), f.gappy.count()]
    items += [f.x.median(), f.x.mean(), f.gappy.sum(), f.x.var().fillna(0), f.x.uniqueN()]
    with override(**AS_IF_HUGE):
        found = table[:, items, by("g")]

    sizes, rows, ranked = np.bincount(ids), np.argsort(ids, kind="stable"), np.lexsort([x, ids])
    starts, means = np.cumsum(sizes) - sizes, np.bincount(ids, x) / sizes
    assert_array_equal(found["V1"], np.add.reduceat(wide[rows], starts))
    assert_array_equal(found["V2"], np.minimum.reduceat(wide[rows], starts))
    assert_array_equal(found["V3"], np.maximum.reduceat(x[rows], starts))
    assert_array_equal(rows[starts + found["V4"].to_numpy()], ranked[starts])
    assert_array_equal(found["V5"], x[rows[starts + sizes - 1]])
    assert_array_equal(found["V6"], np.bincount(ids, ~missing))
    middles = x[ranked[starts + sizes // 2]] + x[ranked[starts + (sizes - 1) // 2]]
    assert_allclose(found["V7"], middles / 2, atol=1e-12)
    assert_allclose(found["V8"], means, atol=1e-12)
    assert_allclose(found["V9"], np.bincount(ids, x * ~missing), atol=1e-9)
    squares = np.bincount(ids, (x - means[ids]) ** 2)
    assert_allclose(found["V10"], squares / np.maximum(sizes - 1, 1), atol=1e-12)
    assert_array_equal(found["V11"], np.bincount(np.unique(ids + 1j * x).real.astype(int)))


@pytest.mark.parametrize("shape", ["few", "dense", "sparse", "skewed"])
def test_floats_reduce_to_the_same_bits_on_any_number_of_threads(shape):
    table = DataTable(g=large(shape)[1], x=large("floats")[1], y=large("rounded floats")[1])
    items = [f.x.sum(), f.x.mean(), f.x.var(), (1 + f.y / 999).prod(), dt.corr(f.x, f.y)]
    results = set()
    for threads in 1, 2, 5:
        with override(threads=threads, chunk_rows=3000):
            both = table[:, items], table[:, items, by("g")]
        results.add(b"".join(t[name].to_numpy().tobytes() for t in both for name in t.names))
    assert len(results) == 1


@pytest.mark.parametrize("name", ["sum", "prod", "mean", "median", "var", "std", "any", "all"])
def test_text_is_not_reduced_as_numbers(name):
    with pytest.raises(TypeError, match="str"):
        getattr(dt.Column(["1", "2"]), name)()


def test_the_median_of_moments_far_apart_is_exact():
    moments = dt.Column([datetime.datetime(2031, 1, 2), datetime.datetime.max])
    assert moments.median() == datetime.datetime(6015, 7, 2, 23, 59, 59, 999_999)


@pytest.mark.parametrize(
    ("values", "variance"),
    [
        ([1e307, 2e307, 3e307] * 20, math.inf),
        ([1.7e308, -1.7e308], math.inf),
        ([None] + [1e307] * 100, 0),
        ([1e154, -1e154] * 50, 1e308 / 0.99),
    ],
)
def test_a_variance_is_right_even_if_its_sums_overflow(values, variance):
    table = DataTable(g=[1] * len(values) + [2, 2], v=[*values, 1e-100, 3e-100])
    found = table[:, {"var": f.v.var(skipna=True), "cov": dt.cov(f.v, -f.v, skipna=True)}, by("g")]
    assert found["var"].to_list() == pytest.approx([variance, 2e-200], rel=1e-12, abs=0)
    assert found["cov"].to_list() == pytest.approx([-variance, -2e-200], rel=1e-12, abs=0)


def test_a_variance_that_overflows_is_infinite_and_one_of_infinity_is_missing():
    table = DataTable(g=[1, 1, 1, 2, 2], v=[2.5, 1e200, 2.5, 1.0, math.inf])
    assert table[:, f.v.var(), by("g")].rows() == [(1, math.inf), (2, None)]
