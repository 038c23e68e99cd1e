"""Rows taken within each group, against indexing a list."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from models import (
    AS_IF_HUGE,
    ROWS,
    clauses,
    grouped_tables,
    groups_of,
    large,
    large_groups,
    sorted_rows,
)
from numpy.testing import assert_array_equal
from strategies import TYPES, tunings

import ijby as dt
from ijby import SD, DataTable, I, N, by, f, order
from ijby.settings import override

bounds = st.none() | st.integers(-5, 5) | st.sampled_from([2**40, -(2**70)])


def check(grouped, pick, model):
    """`model` takes a group's rows and gives those picked, with None for a missing row."""
    table, names = grouped
    table = table.copy()
    table["row"] = range(len(table))
    values = table["v"].to_list()
    assert table[:, [pick(f.row), pick(f.v)], *clauses(names)].rows() == [
        (*key, row, None if row is None else values[row])
        for key, rows in groups_of(table, names).items()
        for row in model(rows)
    ]


def check_values(grouped, item, model):
    table, names = grouped
    values = table["v"].to_list()
    assert table[:, [item], *clauses(names)].rows() == [
        (*key, value)
        for key, rows in groups_of(table, names).items()
        for value in model([values[row] for row in rows])
    ], item


def at(rows, position):
    return rows[position] if -len(rows) <= position < len(rows) else None


@given(grouped_tables(v=TYPES), bounds, bounds, bounds.filter(lambda step: step != 0), tunings)
def test_slices(grouped, start, stop, step, tuning):
    with override(**tuning):
        check(grouped, lambda x: x[start:stop:step], lambda rows: rows[start:stop:step])


@given(grouped_tables(v=TYPES), st.integers(-4, 4), tunings)
def test_positions_head_and_tail(grouped, n, tuning):
    with override(**tuning):
        check(grouped, lambda x: x[n], lambda rows: [at(rows, n)])
        check(grouped, lambda x: x[[n, 0, n]], lambda rows: [at(rows, k) for k in (n, 0, n)])
        check(grouped, lambda x: x[N // 2], lambda rows: [at(rows, len(rows) // 2)])
        check(grouped, lambda x: x.head(n), lambda rows: rows[:n])
        check(grouped, lambda x: x.tail(n), lambda rows: rows[-n:] if n else [])


@given(grouped_tables(v=TYPES, w=("bool",)), tunings)
def test_conditions_and_orders(grouped, tuning):
    table = grouped[0]
    v, w, ranks = table["v"].to_list(), table["w"].to_list(), sorted_rows(table, "v", [True])

    def greatest(rows):
        return [r for r in rows if v[r] is not None and v[r] == v[min(rows, key=ranks.index)]]

    with override(**tuning):
        check(grouped, lambda x: x[f.w], lambda rows: [row for row in rows if w[row]])
        check(grouped, lambda x: x[f.w][-1], lambda rows: [at([r for r in rows if w[r]], -1)])
        check(grouped, lambda x: x[f.v == f.v.max()], greatest)
        check(grouped, lambda x: x[f.v.argmax()], lambda rows: [at(greatest(rows), 0)])
        check(grouped, lambda x: x[order(-f.v)], lambda rows: sorted(rows, key=ranks.index))


@given(grouped_tables(max_size=40, v=TYPES), st.integers(0, 4), st.booleans(), tunings)
def test_sort_topn_and_unique(grouped, n, descending, tuning):
    values = grouped[0]["v"].to_list()
    ranked = [values[row] for row in sorted_rows(grouped[0], "v", [descending])]
    with override(**tuning):
        check_values(grouped, f.v.sort(descending), lambda xs: sorted(xs, key=ranked.index))
        check_values(grouped, f.v.topn(n, descending), lambda xs: sorted(xs, key=ranked.index)[:n])
        check_values(grouped, f.v.unique(), dict.fromkeys)


@given(grouped_tables(max_size=40, v=TYPES, w=TYPES), st.integers(-1, 3), st.booleans(), tunings)
def test_the_first_rows_in_an_order(grouped, n, na_last, tuning):
    ranks = sorted_rows(grouped[0], "vw", [True, False], na_last)
    rule = order(-f.v, "w", na_last=na_last)

    def ordered(rows):
        return sorted(rows, key=ranks.index)

    with override(**tuning):
        check(grouped, lambda x: x[rule].head(n), lambda rows: ordered(rows)[:n])
        check(grouped, lambda x: x[rule][n:3], lambda rows: ordered(rows)[n:3])
        check(grouped, lambda x: x[rule][n], lambda rows: [at(ordered(rows), n)])


def test_sd_takes_the_same_rows_of_every_column_but_the_groups():
    table = DataTable(g=["a", "b", "a", "a"], v=[3, 1, 9, 4], s=["p", "q", "r", "s"])
    assert table[:, SD[f.v.argmax()], by("g")].rows() == [("a", 9, "r"), ("b", 1, "q")]
    assert table[:, SD[1], by("g")].to_dict() == {"g": ["a", "b"], "v": [9, None], "s": ["r", None]}
    assert table[:, SD[order(-f.v)][1:], by("g")].rows() == [("a", 4, "s"), ("a", 3, "p")]
    assert table[:, SD[order(-f.v)][:2][f.v < 9], by("g")].rows() == [("a", 4, "s"), ("b", 1, "q")]
    assert table[:, SD[f.v > 3][order("v")][0], by("g")].rows() == [
        ("a", 4, "s"),
        ("b", None, None),
    ]
    assert table[:, SD.sort(descending=True).head(1), by("g")][0].rows() == [("a", 9, "s")]
    for _, v, s in table[:, SD.sample(9, replace=True), by("g")].rows():
        assert (v, s) in table[:, ["v", "s"]].rows()


@given(grouped_tables(), st.sampled_from([0, 0.4, 1]), st.booleans(), tunings)
def test_a_sample_comes_from_its_group_and_depends_only_on_the_seed(grouped, frac, replace, tuning):
    table, names = grouped
    query = slice(None), [I.sample(frac=frac, replace=replace, seed=7)], *clauses(names)
    with override(**tuning):
        found = table[query].rows()
    assert found == table[query].rows()
    for key, rows in groups_of(table, names).items():
        drawn = [row[-1] for row in found if row[:-1] == key]
        assert len(drawn if replace else set(drawn)) == round(frac * len(rows))
        assert set(drawn) <= set(rows)


@pytest.mark.parametrize("replace", [False, True])
def test_each_row_of_a_group_is_as_likely_to_be_sampled(replace):
    table = DataTable(g=np.arange(12_000) % 3000, place=np.arange(12_000) // 3000)
    counts = Counter(table[:, f.place.sample(1, replace=replace, seed=1), by("g")][:, 1])
    assert [counts[place] for place in range(4)] == pytest.approx([750] * 4, abs=100)


def test_a_sample_cannot_be_larger_than_its_group():
    with pytest.raises(dt.Error, match=r"cannot sample 2 of 1 rows.*replace=True"):
        DataTable(g=[1, 1, 2])[:, I.sample(2), by("g")]


@pytest.mark.parametrize("shape", ["few", "dense", "sparse", "skewed", "ascending"])
def test_large_groups_give_their_top_and_last_rows(shape):
    x, ids = large("rounded floats")[0], large_groups(shape)[0]
    table = DataTable(g=large(shape)[1], x=x)
    sizes = np.bincount(ids)
    places = np.arange(ROWS) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    with override(**AS_IF_HUGE):
        for n in 2, 40:
            found = table[:, f.x.topn(n), by("g")][:, 1]
            assert_array_equal(found, x[np.lexsort([-x, ids])][places < n])
        last = table[:, I.tail(2), by("g")][:, 1]
        assert_array_equal(table[:, f.x.topn(5, descending=False)], np.sort(x)[:5])
    assert_array_equal(last, np.argsort(ids, kind="stable")[places >= np.repeat(sizes, sizes) - 2])
