"""Rolling windows, against nested loops."""

import math
import statistics
from datetime import date, datetime, timedelta
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from strategies import tunings

import ijby as dt
from ijby import Column, DataTable, N, by, f, let
from ijby.settings import override

inf = math.inf


def finite(values):
    return all(map(math.isfinite, values))


def total(values):
    return math.fsum(values) if finite(values) else sum(values)


def variance(values):
    return statistics.variance(values) if len(values) > 1 and finite(values) else None


MODELS = {
    "frollsum": total,
    "frollmean": lambda w: total(w) / len(w) if w else None,
    "frollmin": lambda w: min(w, default=None),
    "frollmax": lambda w: max(w, default=None),
    "frollmedian": lambda w: statistics.median(w) if w else None,
    "frollvar": variance,
    "frollsd": lambda w: variance(w) and math.sqrt(variance(w)),
    "frollprod": math.prod,
}
names = st.sampled_from(list(MODELS))
aligns = st.sampled_from(["right", "left", "center"])
numbers = st.sampled_from([0.0, 1.0, 2.0, 3.0, -1.5, 0.1, 7.25, 7.25, 1e9, inf, -inf, None])


def by_width(place, size, n, align, partial):
    if n is None:
        return None
    lo = place - {"right": n - 1, "left": 0, "center": (n - 1) // 2}[align]
    if not partial and (lo < 0 or lo + n > size):
        return None
    return range(max(lo, 0), min(lo + n, size))


def by_span(place, index, n, align):
    t, places = index[place], range(len(index))
    if align == "right":
        return [k for k in places if k <= place and t - n < index[k]]
    if align == "left":
        return [k for k in places if k >= place and index[k] < t + n]
    return [k for k in places if t - n / 2 < index[k] <= t + n / 2]


def rolled(name, groups, values, window_of, skipna):
    """`window_of(place, rows)` gives places among the group's rows, or None."""
    results = []
    for row, group in enumerate(groups):
        rows = [other for other, key in enumerate(groups) if key == group]
        places = window_of(rows.index(row), rows)
        window = [None] if places is None else [values[rows[k]] for k in places]
        spoiled = places is None or (None in window and not skipna)
        result = None if spoiled else MODELS[name]([v for v in window if v is not None])
        results.append(None if result != result else result)
    return results


def close_to(expected):
    if isinstance(expected, list):
        return [value and close_to(value) for value in expected]
    return pytest.approx(expected, rel=1e-12)


def computed(table, expression, tuning):
    with override(**tuning):
        return table.copy()[:, let(out=expression), by("g")][:, "out"].to_list()


@pytest.mark.parametrize("name", MODELS)
@given(
    rows=st.lists(
        st.tuples(st.integers(0, 1), numbers, st.none() | st.integers(0, 7)), max_size=20
    ),
    n=st.none() | st.integers(0, 6) | st.just(10**12),
    align=aligns,
    partial=st.booleans(),
    skipna=st.booleans(),
    tuning=tunings,
)
def test_fixed_and_adaptive_windows(name, rows, n, align, partial, skipna, tuning):
    g, x, w = ([row[at] for row in rows] for at in range(3))
    table = DataTable(g=Column(g, int), x=Column(x, float), w=Column(w, int))

    def window_of(place, rows):
        return by_width(place, len(rows), w[rows[place]] if n is None else n, align, partial)

    expression = getattr(f.x, name)(f.w if n is None else n, align, partial, skipna)
    assert computed(table, expression, tuning) == close_to(rolled(name, g, x, window_of, skipna))


@given(
    name=names,
    rows=st.lists(
        st.tuples(st.integers(0, 1), numbers, st.integers(0, 3), st.integers(1, 6)), max_size=20
    ),
    n=st.sampled_from([None, 1, 2, 3, 4, 0.5, 2.5, 1e30]),
    dtype=st.sampled_from(["int64", "int8", "uint64", "float64", "float32", "date", "datetime[s]"]),
    align=aligns,
    skipna=st.booleans(),
    tuning=tunings,
)
def test_windows_over_a_span(name, rows, n, dtype, align, skipna, tuning):
    g, x, steps, w = ([row[at] for row in rows] for at in range(4))
    t = np.cumsum(steps, dtype=int).tolist()
    table = DataTable(g=Column(g, int), x=Column(x, float), t=Column(t, dtype), w=Column(w, int))

    def window_of(place, rows):
        return by_span(place, [t[row] for row in rows], n or w[rows[place]], align)

    expression = getattr(f.x, name)(n or f.w, align, skipna=skipna, index=f.t)
    assert computed(table, expression, tuning) == close_to(rolled(name, g, x, window_of, skipna))


@pytest.mark.parametrize("widest", [40, 700, 2500])
@pytest.mark.parametrize("jumping", [False, True])
def test_wide_windows(widest, jumping):
    random = np.random.default_rng(widest)
    x = random.integers(-500, 500, 3000).astype(float)
    x[random.integers(len(x), size=30)] = np.nan
    x[0] = 1
    widths = random.integers(3, widest, len(x)) if jumping else np.full(len(x), widest)
    checked = range(5, len(x), 7)
    windows = [x[max(row + 1 - widths[row], 0) : row + 1] for row in checked]
    models = {"sum": np.sum, "max": np.max, "median": np.median, "var": lambda w: w.var(ddof=1)}
    for name, model in models.items():
        with override(chunk_rows=100, threads=2):
            method = getattr(Column(x), f"froll{name}")
            found = method(widths if jumping else widest, partial=True, skipna=True).to_list()
        assert [found[row] for row in checked] == close_to([model(w[w == w]) for w in windows])


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("n", [3, [3, 2, 1, 3, 2, 3, 1, 3]])
@pytest.mark.parametrize("spoiler", [1e20, 1e300, inf, None])
def test_a_value_that_has_left_the_window_leaves_no_trace(name, n, spoiler):
    rest = [0.1, 0.2, 0.3, 0.7, 1.1, 1.3, 0.9]
    clean, spoiled = (getattr(Column([first, *rest]), name)(n) for first in (1.0, spoiler))
    assert spoiled.to_list()[3:] == clean.to_list()[3:]


@pytest.mark.parametrize("name", MODELS)
def test_results_do_not_depend_on_the_threads(name):
    random = np.random.default_rng(0)
    x, widths = Column(random.normal(1, 1, 2000)), random.integers(1, 60, 2000)
    for n in (17, widths):
        results = []
        for threads in (1, 3):
            with override(threads=threads, chunk_rows=64):
                results.append(getattr(x, name)(n))
        assert results[0].equals(results[1])


@given(value=st.floats(-1e100, 1e100, allow_subnormal=False), n=st.integers(2, 12))
def test_equal_values_have_their_own_mean_and_no_variance(value, n):
    x = Column([value] * 30)
    assert set(x.frollmean(n).to_list()[n:]) == {value}
    assert set(x.frollvar(n).to_list()[n:]) == {0}


def test_precision_is_kept_within_a_window():
    assert Column([1e20, 1.0, -1e20]).frollsum(3)[-1] == 1
    assert Column([1e15, 1e15 + 1, 1e15 + 1]).frollvar(3)[-1] == close_to(1 / 3)
    assert Column([1e-200, 1e200, 1e200, 1e-200]).frollprod(3).to_list()[2:] == close_to(
        [1e200] * 2
    )
    assert Column([1.7e308, 1.5e308]).frollmedian(2)[-1] == close_to(1.6e308)


@pytest.mark.parametrize("unit", ["s", "ms", "us", "ns"])
def test_a_span_of_time_in_any_unit(unit):
    t = Column([datetime(1969, 12, 31, 23, 59, second) for second in (0, 1, 2, 4)])
    t, ones = t.astype(f"datetime[{unit}]"), Column([1] * 4)
    assert ones.frollsum(timedelta(seconds=2), index=t).to_list() == [1, 2, 2, 1]
    assert ones.frollsum(timedelta(seconds=2.001), index=t).to_list() == [1, 2, 3, 2]
    assert ones.frollsum(2, index=t).to_list() == [1, 2, 2, 1]
    assert ones.frollsum(timedelta(days=10**6), index=t).to_list() == [1, 2, 3, 4]


def test_spans_at_the_edges_of_their_types():
    ones = Column([1, 1, 1])
    assert ones.frollsum(2**63 + 1, index=[-(2**63), 0, 2**63 - 1]).to_list() == [1, 2, 2]
    assert ones.frollsum(1, index=[1e20, 1e20, inf]).to_list() == [1, 2, 1]
    assert ones.frollsum(0.07, index=Column([0, 70, 139], "datetime[ms]")).to_list() == [1, 1, 2]
    days = [date(2031, 1, day) for day in (1, 2, 3)]
    assert ones.frollsum(timedelta(hours=25), index=days).to_list() == [1, 2, 2]


def test_a_width_may_be_a_reduction_and_an_index_a_name():
    table = DataTable(g=[1, 2, 1, 1], x=[1, 2, 3, 4], t=[1, 0, 2, 9])
    assert computed(table, f.x.frollsum(N), {}) == [None, 2, None, 8]
    assert computed(table, f.x.frollsum(2, index="t"), {}) == [1, 2, 4, 4]


@given(
    rows=st.lists(st.tuples(st.integers(0, 1), st.none() | st.integers(0, 9)), max_size=12),
    n=st.integers(0, 4),
    align=aligns,
    partial=st.booleans(),
    skipna=st.booleans(),
)
def test_a_function_gets_the_same_windows(rows, n, align, partial, skipna):
    table = DataTable(g=Column([g for g, _ in rows], int), x=Column([x for _, x in rows], int))
    applied = computed(table, f.x.frollapply(n, np.sum, align, partial, skipna), {})
    assert applied == computed(table, f.x.frollsum(n, align, partial, skipna), {})


def test_a_function_may_take_and_give_text():
    assert Column(["a", "b", "c"]).frollapply(2, "".join).to_list() == [None, "ab", "bc"]
    assert Column([1]).frollapply(2, np.sum).dtype == "float64"


@given(
    rows=st.lists(st.tuples(st.integers(0, 1), st.none() | st.integers(1, 9)), max_size=12),
    alpha=st.sampled_from([0.25, 0.5, 1]),
    tuning=tunings,
)
def test_ewm_mean_weighs_rows_by_their_distance(rows, alpha, tuning):
    expected = []
    for row, (group, value) in enumerate(rows):
        earlier = [x for g, x in rows[: row + 1] if g == group][::-1]
        weighed = [(Fraction(1 - alpha) ** k, x) for k, x in enumerate(earlier) if x is not None]
        expected.append(
            value and float(sum(w * x for w, x in weighed) / sum(w for w, _ in weighed))
        )
    table = DataTable(g=Column([g for g, _ in rows], int), x=Column([x for _, x in rows], int))
    assert computed(table, f.x.ewm_mean(alpha=alpha), tuning) == close_to(expected)


def test_the_other_spellings_of_ewm_mean():
    x = Column([4, 8, 2])
    assert x.ewm_mean(span=3, adjust=False).to_list() == [4, 6, 4]
    assert x.ewm_mean(halflife=1, adjust=False).to_list() == close_to([4, 6, 4])
    assert Column([inf, 1.0]).ewm_mean(alpha=1).to_list() == [inf, 1]


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda x: x.frollsum(-1), "cannot have -1 rows"),
        (lambda x: x.frollsum(1.5), "cannot have 1.5 rows"),
        (lambda x: x.frollsum([1, -2, 1]), "cannot have -2 rows"),
        (lambda x: x.frollsum(None), "needs the width"),
        (lambda x: x.frollsum(True), "number of rows"),
        (lambda x: x.frollsum(timedelta(1)), "index=f.t"),
        (lambda x: x.frollsum(2, align="centre"), "'center'"),
        (lambda x: x.frollsum(2, index=[1, 3, 2]), "2 comes after 3"),
        (lambda x: x.frollsum(2, index=[1, None, 2]), "missing value"),
        (lambda x: x.frollsum(2, index=[]), "one column"),
        (lambda x: x.astype("duration").frollsum(2), "dt.seconds"),
        (lambda x: x.frollsum(0, index=x), "more than 0"),
        (lambda x: x.frollsum(timedelta(1), index=x), "is a number"),
        (lambda x: x.frollsum(2, index=x.astype(str)), "numbers, dates or times"),
        (lambda x: x.astype(str).frollmean(2), "frollmean needs numbers"),
        (lambda x: x.frollapply(sum, 2), "and then a function"),
        (lambda x: x.ewm_mean(), "exactly one"),
        (lambda x: x.ewm_mean(alpha=1.5), "cannot use 1.5"),
    ],
)
def test_bad_windows_are_explained(attempt, message):
    with pytest.raises(dt.Error, match=message):
        attempt(Column([1, 2, 3]))


def test_fill_stands_only_where_a_window_passes_an_end():
    table = DataTable(g=[1, 2, 1, 1, 2], x=[1, 10, 2, None, 20], n=[2, 1, None, 1, 3])

    def by_group(window):
        return table[:, window.over("g")].to_list()

    assert by_group(f.x.frollsum(2, fill=0)) == [0, 0, 3, None, 30]
    assert by_group(f.x.frollmax(2, align="left", fill=-1)) == [2, 20, None, -1, -1]
    assert by_group(f.x.frollsum(2, partial=True, fill=0)) == [1, 10, 3, None, 30]
    assert by_group(f.x.frollmean(f.n, fill=0)) == [0, 10, None, None, 0]
    assert by_group(f.x.frollapply(3, lambda _: "full", fill="")) == ["", "", "", "full", ""]
    assert Column([1]).frollapply(2, sum, fill="short").to_list() == ["short"]
    assert table[:0, f.x.frollsum(2, fill=0)].to_list() == []


@pytest.mark.parametrize("fill", ["none", [0, 0], f.x])
def test_fill_is_one_value_that_fits_the_results(fill):
    with pytest.raises(dt.Error, match=r"fill is one value|no type holds"):
        DataTable(x=[1, 2])[:, f.x.frollsum(2, fill=fill)]


def test_an_array_of_no_dimensions_from_a_function_is_one_value():
    assert Column([1, 2, 4]).frollapply(2, np.cov).equals(Column([None, 0.5, 2.0]))
