"""order, setorder, setkey and frank, against Python's stable sort and NumPy's."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from models import (
    AS_IF_HUGE,
    ROWS,
    SHAPES,
    grouped_tables,
    groups_of,
    large,
    large_groups,
    sorted_rows,
)
from numpy.testing import assert_array_equal
from strategies import TYPES, column, notable, tables, tunings

import ijby as dt
from ijby import DataTable, I, by, f, order
from ijby.settings import override

directions = st.lists(st.booleans(), min_size=3, max_size=3)


def signed(names, descending):
    return [-f[name] if down else f[name] for name, down in zip(names, descending, strict=True)]


@pytest.mark.parametrize("dtype", TYPES)
def test_every_type_sorts_both_ways_with_missing_at_either_end(dtype):
    random = np.random.default_rng(0)
    ordinary, everything = notable(dtype)[:3], notable(dtype)
    for few in ordinary, [*ordinary, None], everything, [*everything, None], [None]:
        for size, chunk_rows in (9, 2), (300, 64), (300, 1 << 16):
            table = DataTable(x=column([few[k] for k in random.choice(len(few), size)], dtype))
            for down, na_last in (False, True), (True, True), (False, False), (True, False):
                with override(chunk_rows=chunk_rows, threads=2):
                    rows = table[order(*signed("x", [down]), na_last=na_last), I]
                assert rows.to_list() == sorted_rows(table, "x", [down], na_last)


@given(tables(max_size=40, a=TYPES, b=TYPES, c=TYPES), directions, st.booleans(), tunings)
def test_later_columns_break_ties(table, descending, na_last, tuning):
    before = table.rows()
    expected = [before[row] for row in sorted_rows(table, "abc", descending, na_last)]
    columns = signed("abc", descending)
    with override(**tuning):
        assert table[order(*columns, na_last=na_last)].rows() == expected
        assert table.rows() == before
        assert table.setorder(*columns, na_last=na_last).rows() == expected


@given(tables(max_size=40, a=TYPES, b=TYPES, c=TYPES), tunings)
def test_setkey_sorts_stably_and_setindex_moves_nothing(table, tuning):
    before = table.rows()
    expected = [before[row] for row in sorted_rows(table, "ab")]
    with override(**tuning):
        assert table.setindex("a", "b").rows() == before
        assert table[order("a", "b")].rows() == expected
        assert table.setkey("a", "b").rows() == expected
        assert table.key == ("a", "b")
        assert table.setkey("a").rows() == expected
        for names, descending in ("ab", [False, True]), ("a", [True]), ("ac", [False, False]):
            rows = table[order(*signed(names, descending)), I]
            assert rows.to_list() == sorted_rows(table, names, descending)


@given(st.lists(st.tuples(st.integers(0, 30), st.text("ab\0é\uffff😀", max_size=3))), tunings)
def test_long_text_sorts_by_code_point(parts, tuning):
    texts = ["x" * shared + end for shared, end in parts]
    with override(**tuning):
        assert dt.Column(texts, str).sort().to_list() == sorted(texts)


def test_text_sorts_after_writes_have_grown_its_pool():
    table = DataTable(s=["m", "c", "x", "c"])
    assert table[order("s"), I].to_list() == [1, 3, 0, 2]
    table.set(2, "s", "a").set(0, "s", "c")
    assert table[order("s"), I].to_list() == [2, 0, 1, 3]


def test_descending_is_no_negation_and_other_expressions_are_computed():
    table = DataTable(x=[0, -(2**63), 5], s=["b", "c", "a"])
    assert table[order(-f.x), I].to_list() == [2, 0, 1]
    assert table[order(dt.desc("s")), I].to_list() == [1, 0, 2]
    assert table[order(f.x % 5, "s"), I].to_list() == [2, 0, 1]


@pytest.mark.parametrize("shape", SHAPES)
def test_large_columns_sort_as_in_numpy(shape):
    array, values = large(shape)
    table = DataTable(x=values, few=large("few")[1], row=np.arange(ROWS))
    ranks = np.unique(array, return_inverse=True)[1]
    ascending = np.argsort(ranks, kind="stable")
    for tuning in {"threads": 1}, AS_IF_HUGE:
        with override(**tuning):
            assert_array_equal(table[order("x"), I], ascending)
            assert_array_equal(table.copy().setkey("x")["row"], ascending)
    assert_array_equal(table[order(-f.x), I], np.argsort(-ranks, kind="stable"))
    assert_array_equal(table[order("few", -f.x), I], np.lexsort([-ranks, large("few")[0]]))


@pytest.mark.parametrize("shape", ["dense", "sparse", "floats"])
@pytest.mark.parametrize("na_last", [True, False])
def test_large_columns_with_missing_values(shape, na_last):
    array, values = large(shape)
    missing = large("few")[0] == 0
    table = DataTable(x=dt.fifelse(missing, None, values), y=large("distinct")[1])
    expected = np.lexsort([large("distinct")[0], np.where(missing, 0, array), missing == na_last])
    assert_array_equal(table[order("x", "y", na_last=na_last), I], expected)


def ranks_of(rows, keys, method):
    """Row -> rank, given the rows in order."""
    ties = {}
    for place, row in enumerate(rows, 1):
        ties.setdefault(keys[row], []).append((place, row))
    return {
        row: {
            "first": place,
            "last": tie[0][0] + tie[-1][0] - place,
            "min": tie[0][0],
            "max": tie[-1][0],
            "average": (tie[0][0] + tie[-1][0]) / 2,
            "dense": dense,
        }[method]
        for dense, tie in enumerate(ties.values(), 1)
        for place, row in tie
    }


@given(
    grouped_tables(a=TYPES, b=TYPES), directions, st.sampled_from([True, False, "keep"]), tunings
)
def test_frank(grouped, descending, na_last, tuning):
    table, names = grouped
    keys = table[:, ["a", "b"]].rows()
    rows = sorted_rows(table, "ab", descending[:2], bool(na_last))
    rows = [row for row in rows if na_last != "keep" or None not in keys[row]]
    for method in "average", "first", "last", "min", "max", "dense":
        expected = {}
        for members in groups_of(table, names).values():
            expected |= ranks_of([row for row in rows if row in members], keys, method)
        ranks = dt.frank(*signed("ab", descending[:2]), ties_method=method, na_last=na_last)
        with override(**tuning):
            found = table[:, ranks.over(names) if names else ranks]
        assert found.to_list() == [expected.get(row) for row in range(len(table))]


def test_random_ranks_shuffle_only_ties():
    ranks = dt.frank([5] * 40 + [1], ties_method="random").to_list()
    assert ranks[-1] == 1
    assert ranks[:-1] != sorted(ranks[:-1]) == list(range(2, 42))


@pytest.mark.parametrize("shape", ["few", "skewed", "sparse"])
def test_large_groups_sort_within_themselves(shape):
    array, values = large("rounded floats")
    table = DataTable(g=large(shape)[1], x=values, row=np.arange(ROWS))
    found = table[:, f.row[order(-f.x)], by("g")]["V1"]
    assert_array_equal(found, np.lexsort([-array, large_groups(shape)[0]]))


@pytest.mark.parametrize("chunk_rows", [1000, 1 << 16])
@pytest.mark.parametrize("second", [1, 2**60])
def test_the_ranks_of_many_strings_make_room_for_the_order(chunk_rows, second):
    random = np.random.default_rng(0)
    names = [f"n{name}" for name in random.integers(60_000, size=70_000)]
    numbers = (random.integers(-3, 3, size=len(names)) * second).tolist()
    table = DataTable(name=names, number=numbers)

    with override(chunk_rows=chunk_rows):
        ordered = table[order("name", "number")]

    assert ordered.rows() == sorted(zip(names, numbers, strict=True))
    assert table.to_dict() == {"name": names, "number": numbers}
