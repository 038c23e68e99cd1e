"""by, keyby, having and over, against a dict of rows."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from models import AS_IF_HUGE, ROWS, SHAPES, groups_of, large, large_groups, sorted_rows
from numpy.testing import assert_array_equal
from strategies import TYPES, column, notable, tables, tunings

import ijby as dt
from ijby import GRP, NGRP, SD, DataTable, I, N, by, f, having, keyby, let
from ijby.settings import override

SUMMARY = {"n": N, "first": I.first(), "last": I.last(), "total": I.sum(), "number": GRP}
HASHED = {"direct_slots_per_row": 0.0, "direct_slots_free": 0}

three_columns = tables(max_size=30, a=TYPES, b=TYPES, c=TYPES)
some_names = st.sampled_from([["a"], ["a", "b"], ["a", "b", "c"], ["b", "a"], ["b"]])


def summary(groups):
    return [
        (*key, len(rows), rows[0], rows[-1], sum(rows), number)
        for number, (key, rows) in enumerate(groups.items(), 1)
    ]


def in_key_order(table, names):
    ranks = sorted_rows(table, names)
    return dict(sorted(groups_of(table, names).items(), key=lambda item: ranks.index(item[1][0])))


@pytest.mark.parametrize("dtype", TYPES)
def test_every_type_groups_by_every_method(dtype):
    random = np.random.default_rng(0)
    ordinary, everything = notable(dtype)[1:4], notable(dtype)
    for few in ordinary, [*ordinary, None], everything, [*everything, None], [None]:
        table = DataTable(g=column([few[k] for k in random.choice(len(few), 60)], dtype))
        appearing, ordered = summary(groups_of(table, "g")), summary(in_key_order(table, "g"))
        for tuning in {}, HASHED, {"chunk_rows": 7}, {"chunk_rows": 7, **HASHED}:
            with override(**tuning):
                result = table[:, SUMMARY, by("g")]
                assert result.rows() == appearing
                assert result.dtypes["g"] == table.dtypes["g"]
                assert table[:, SUMMARY, keyby("g")].rows() == ordered


@given(three_columns, some_names, tunings)
def test_groups_come_in_order_of_first_appearance_with_rows_in_order(table, names, tuning):
    groups = groups_of(table, names)
    with override(**tuning):
        assert table[:, SUMMARY, by(names)].rows() == summary(groups)
        listed = table[:, [I, NGRP], by(names)].rows()
    assert listed == [(*key, row, len(groups)) for key, rows in groups.items() for row in rows]


@given(three_columns, some_names, tunings)
def test_keyby_sorts_and_keys(table, names, tuning):
    groups = in_key_order(table, names)
    with override(**tuning):
        result = table[:, SUMMARY, keyby(names)]
        listed = table[:, I, keyby(names)]
    assert result.rows() == summary(groups)
    assert listed["I"].to_list() == sorted_rows(table, names)
    assert result.key == listed.key == tuple(names)


@given(three_columns, some_names, st.sampled_from(["setkey", "setindex"]), tunings)
def test_a_key_or_index_changes_no_answer(table, names, method, tuning):
    with override(**tuning):
        getattr(table, method)("a", "b")
        assert table[:, SUMMARY, by(names)].rows() == summary(groups_of(table, names))
        assert table[:, SUMMARY, keyby(names)].rows() == summary(in_key_order(table, names))


@given(three_columns, some_names, st.booleans(), st.data(), tunings)
def test_only_the_rows_of_i_are_grouped_in_the_order_picked(table, names, keyed, data, tuning):
    if keyed:
        table.setkey("a", "b")
    everything = list(range(len(table)))
    positions = st.lists(st.sampled_from(everything)) if everything else st.just([])
    i = data.draw(st.slices(len(table)) | positions)
    picked = everything[i] if isinstance(i, slice) else i
    groups = groups_of(table[i], names)
    with override(**tuning):
        found = table[i, SUMMARY, by(names)].rows()
    assert found == summary({key: [picked[k] for k in rows] for key, rows in groups.items()})


@given(three_columns, some_names, st.sampled_from([by, keyby]), tunings)
def test_having_drops_groups_before_they_are_numbered(table, names, clause, tuning):
    groups = (groups_of if clause is by else in_key_order)(table, names)
    kept = {key: rows for key, rows in groups.items() if len(rows) > 1}
    with override(**tuning):
        assert table[:, SUMMARY, clause(names), having(N > 1)].rows() == summary(kept)
        listed = table[:, [I, NGRP], having(N > 1), clause(names)].rows()
        table[:, let(n=N), by(names), having(N > 1)]
    assert listed == [(*key, row, len(kept)) for key, rows in kept.items() for row in rows]
    sizes = {row: len(rows) for rows in kept.values() for row in rows}
    assert table["n"].to_list() == [sizes.get(row) for row in range(len(table))]


@given(three_columns, some_names, tunings)
def test_over_and_let_give_each_row_its_groups_value(table, names, tuning):
    expected = {
        row: (len(rows), sum(rows), number)
        for number, rows in enumerate(groups_of(table, names).values(), 1)
        for row in rows
    }
    items = {"n": N, "total": I.sum(), "number": GRP}
    with override(**tuning):
        spread = table[:, {name: item.over(names) for name, item in items.items()}]
        alone = table[N.over(names) == 1, I]
        table[:, let(items), by(names)]
    assert spread.rows() == table[:, list(items)].rows() == [v for _, v in sorted(expected.items())]
    assert alone.to_list() == sorted(row for row, (n, _, _) in expected.items() if n == 1)


@given(three_columns, tunings)
def test_over_sees_all_the_rows_whatever_by_is(table, tuning):
    sizes = {row: len(rows) for rows in groups_of(table, "b").values() for row in rows}
    with override(**tuning):
        found = table[:, {"row": I, "n": N.over("b")}, by("a")]
    assert dict(found[:, ["row", "n"]].rows()) == sizes


def test_zeros_are_one_group_and_so_are_all_nans():
    odd_nan = np.array([0xFFF8_0000_0000_0001], np.uint64).view(np.float64)[0]
    table = DataTable(g=np.array([0.0, np.nan, -0.0, odd_nan]))
    assert table[:, N, by("g")].rows() == [(0.0, 2), (None, 2)]


def test_the_columns_of_a_grouped_result():
    table = DataTable(g=[1, 2, 1], v=[10, 25, 20])
    assert table[:, :, by("g")].rows() == table[:, by("g")].rows() == [(1, 10), (1, 20), (2, 25)]
    assert table[:, ["g"], by("g")].rows() == [(1,), (2,)]
    assert table[:, {"s": f.g.sum()}, by("g")].rows() == [(1, 2), (2, 2)]
    assert table[:, N, by(f.v // 10)].to_dict() == {"v": [1, 2], "N": [1, 2]}
    assert table[:, SD.sum(), by(odd=f.v % 2)].to_dict() == {
        "odd": [0, 1],
        "g": [2, 2],
        "v": [30, 25],
    }


def test_no_rows_give_no_groups_with_the_right_types():
    table = DataTable(g=dt.factor(["a"]), v=dt.Column([1], "int8"))
    result = table[:0, {"n": N, "mean": f.v.mean(), "min": f.v.min()}, keyby("g")]
    assert len(result) == 0
    assert list(map(str, result.dtypes.values())) == ["category", "int64", "float64", "int8"]


@pytest.mark.parametrize("shape", SHAPES)
def test_large_columns_group_as_in_numpy(shape):
    array, values = large(shape)
    ids, firsts = large_groups(shape)
    table = DataTable(g=values)
    for tuning in {"threads": 1}, AS_IF_HUGE:
        with override(**tuning):
            result = table[:, SUMMARY, by("g")]
            assert_array_equal(table[:, GRP.over("g")], ids + 1)
        assert_array_equal(result["first"], firsts)
        assert_array_equal(result["n"], np.bincount(ids))
        assert_array_equal(result["total"], np.bincount(ids, np.arange(ROWS)))
    assert_array_equal(result["g"], array[firsts])
    assert_array_equal(table[:, I, by("g")]["I"], np.argsort(ids, kind="stable"))
    counts = np.bincount(ids)[np.argsort(array[firsts])]
    assert_array_equal(table[:, N, keyby("g")]["N"], counts)
    assert_array_equal(table.setkey("g")[:, N, by("g")]["N"], counts)


@pytest.mark.parametrize(
    "shapes",
    [
        ("few", "repeated text"),
        ("dense", "skewed"),
        ("few", "sparse", "high bits"),
        ("floats", "distinct", "distinct text", "few"),
    ],
)
def test_large_tables_group_by_several_columns(shapes):
    ids = np.zeros(ROWS, np.int64)
    for shape in shapes:
        pairs = ids * ROWS + large_groups(shape)[0]
        _, firsts, ids = np.unique(pairs, return_index=True, return_inverse=True)
    result = DataTable({shape: large(shape)[1] for shape in shapes})[:, SUMMARY, by(*shapes)]
    assert_array_equal(result["first"], np.sort(firsts))
    assert_array_equal(result["total"], np.bincount(ids, np.arange(ROWS))[np.argsort(firsts)])


def test_a_list_of_one_column_takes_a_name():
    table = DataTable(k=[2, 1, 2], v=1)

    assert table[:, N, by(z=f[["k"]])].to_dict() == {"z": [2, 1], "N": [2, 1]}
    assert table[:, N, keyby(z=f[["k"]])].to_dict() == {"z": [1, 2], "N": [1, 2]}
    with pytest.raises(ValueError, match="is 2 columns, so it cannot have the one name 'z'"):
        table[:, N, by(z=f["k", "v"])]
