"""The verbs of one table, against plain Python."""

import statistics
from collections import Counter
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from strategies import TYPES, columns, sort_key, tables, tunings

import ijby as dt
from ijby import CJ, SJ, DataTable, f
from ijby.settings import override

NAMES = st.sampled_from([["a"], ["b"], ["b", "a"], None])


@st.composite
def keyed_tables(draw):
    key = draw(st.sampled_from([[None], ["a"], ["b", "a"]]))
    return draw(tables(a=TYPES, b=TYPES)).setkey(*key)


def in_order(rows, dtypes):
    keys = list(map(sort_key, dtypes))
    return sorted(rows, key=lambda row: [key(v) for key, v in zip(keys, row, strict=True)])


@given(keyed_tables(), NAMES, st.booleans(), tunings)
def test_repeats_are_rows_seen_before(table, by, from_last, tuning):
    keys = table[:, by or ["a", "b"]].rows()
    repeats = [key in (keys[at + 1 :] if from_last else keys[:at]) for at, key in enumerate(keys)]

    with override(**tuning):
        unique = table.unique(by, from_last)
        assert table.duplicated(by, from_last).to_list() == repeats
        assert table.uniqueN(by) == len(set(keys))

    assert unique.rows() == [
        row for row, seen in zip(table.rows(), repeats, strict=True) if not seen
    ]
    assert unique.key == table.key


@given(keyed_tables(), NAMES, tunings)
def test_dropna_keeps_complete_rows(table, cols, tuning):
    with override(**tuning):
        result = table.dropna(cols)

    rows = table.rows(named=True)
    assert result.rows(named=True) == [r for r in rows if None not in map(r.get, cols or r)]
    assert result.key == table.key


@given(keyed_tables(), NAMES.filter(bool), tunings)
def test_split_gives_each_group_in_order_of_appearance(table, by, tuning):
    expected = {}
    for row, key in zip(table.rows(), table[:, by].rows(), strict=True):
        expected.setdefault(key if len(by) > 1 else key[0], []).append(row)

    with override(**tuning):
        parts = table.split(by)

    assert [(key, part.rows()) for key, part in parts.items()] == list(expected.items())
    assert all((part.key, part.dtypes) == (table.key, table.dtypes) for part in parts.values())


def test_split_by_an_expression_gives_independent_tables():
    table = DataTable(v=[1, 2, 3])
    parts = table.split(f.v > 1)
    parts[True].set(0, "v", 9)
    assert [part[:, "v"].to_list() for part in (*parts.values(), table)] == [[1], [9, 3], [1, 2, 3]]


def test_split_loses_no_group_whose_value_python_cannot_tell_from_another():
    with pytest.raises(dt.Error, match="nanoseconds"):
        DataTable(t=np.array([1, 2], "datetime64[ns]")).split("t")


@given(keyed_tables(), st.integers(0, 12), st.integers(0, 5))
def test_sample_draws_whole_rows_once_each(table, n, seed):
    n = min(n, len(table))
    result = table.sample(n, seed=seed)
    assert len(result) == n
    assert Counter(result.rows()) <= Counter(table.rows())
    assert result.equals(table.sample(n, seed=seed))
    assert (result.key, result.dtypes) == ((), table.dtypes)


def test_sample_by_share_and_with_replacement():
    table = DataTable(N=range(10))
    assert len(table.sample(frac=0.3)) == 3
    assert set(table.sample(500, replace=True, seed=1)[:, "N"]) == set(range(10))
    with pytest.raises(dt.Error, match="replace=True"):
        table.sample(11)


@given(tables(a=TYPES, v=("int8",)))
def test_describe_has_each_columns_figures(table):
    for row, (name, column) in zip(
        table.describe().rows(named=True), table.to_dict().items(), strict=True
    ):
        found = sorted((v for v in column if v is not None), key=sort_key(table.dtypes[name]))
        assert (row["column"], row["type"]) == (name, str(table.dtypes[name]))
        assert (row["count"], row["missing"]) == (len(found), column.count(None))
        assert row["unique"] == len(set(found))
        assert (row["min"], row["max"]) == ((found[0], found[-1]) if found else (None, None))
        if name == "v" and len(found) > 1:
            figures = statistics.mean(found), statistics.stdev(found), statistics.median(found)
            assert (row["mean"], row["std"], row["median"]) == pytest.approx(figures)


@given(st.lists(columns(max_size=4), min_size=1, max_size=3), st.booleans(), st.booleans())
def test_cj_is_the_product(sides, sort, unique):
    rows = list(product(*(dict.fromkeys(side) if unique else side for side in sides)))
    result = CJ(*sides, sorted=sort, unique=unique)
    assert result.rows() == (in_order(rows, [side.dtype for side in sides]) if sort else rows)
    assert result.key == (result.names if sort else ())


@given(tables(a=TYPES, b=TYPES))
def test_sj_is_sorted_and_keyed(table):
    result = SJ(table[:, "a"], b=table[:, "b"])
    assert result.rows() == in_order(table.rows(), table.dtypes.values())
    assert result.key == ("V1", "b")


@given(keyed_tables(), st.integers(0, 12))
def test_append_matches_by_name_and_keeps_types(table, cut):
    first, rest = table[:cut], table[cut:, ["b", "a"]]
    assert first.append(rest) is first
    assert first.rows() == table.rows()
    assert first.dtypes == table.dtypes
    assert first.key == (() if len(rest) else table.key)


def test_an_append_that_raises_changes_nothing():
    table = DataTable(a=[1], b=[2])
    for more in {"a": [1]}, {"a": [0.5], "b": ["x"]}:
        with pytest.raises(dt.Error):
            table.append(more)
    assert table.equals(DataTable(a=[1], b=[2]))


@given(keyed_tables())
def test_setnames_can_swap_names_and_the_key_follows(table):
    swap, before = {"a": "b", "b": "a"}, table.copy()
    table.setindex("b").setnames(swap)
    assert (table.names, table.rows()) == (("b", "a"), before.rows())
    assert (table.key, table.indices) == (tuple(map(swap.get, before.key)), (("a",),))
    assert table.setnames(swap.get).equals(before)


@pytest.mark.parametrize("names", [{"a": "b"}, {"c": "d"}, {"a": 1}, len, "a"])
def test_setnames_that_raises_changes_nothing(names):
    table = DataTable(a=[1], b=[2])
    with pytest.raises(dt.Error):
        table.setnames(names)
    assert table.names == ("a", "b")


@given(st.lists(st.sampled_from("abcd"), unique=True))
def test_setcolorder_moves_columns_or_the_key_to_the_front(first):
    table = DataTable({name: [name] for name in "abcd"}, key="c").setcolorder(*first)
    expected = tuple(dict.fromkeys([*(first or "c"), *"abcd"]))
    assert (table.names, table.rows(), table.key) == (expected, [expected], ("c",))


def test_setcolorder_moves_columns_beside_another():
    table = DataTable({name: [name] for name in "abcd"})
    assert table.setcolorder("d", "a", before="c").names == ("b", "d", "a", "c")
    assert table.setcolorder("b", after=-1).rows() == [("d", "a", "c", "b")]
    for place in {"after": "a"}, {"after": ["b", "c"]}, {"before": "b", "after": "b"}:
        with pytest.raises(ValueError, match=r"one column that stays|not both"):
            table.setcolorder("a", **place)


@given(tables(a=TYPES, b=TYPES, max_size=4), st.data())
def test_equals_is_true_of_the_same_values_in_the_same_order(table, data):
    moved = table[np.array(data.draw(st.permutations(range(len(table)))), np.int64)]
    assert table.equals(moved) is (table.rows() == moved.rows())


def test_equals_minds_names_types_and_levels_but_not_keys():
    table = DataTable(a=[1], b=dt.factor(["x"]))
    assert table.equals(table.copy().setkey("a"))
    assert not table.equals(table[:, ["b", "a"]])
    assert not table.equals(DataTable(a=[1.0], b=dt.factor(["x"])))
    assert not table.equals(DataTable(a=[1], b=dt.factor(["x"], levels=["x", "y"])))
    assert not table.equals(table.to_dict())


@pytest.mark.parametrize(
    ("cell", "other"),
    [
        (lambda: [1, [2, 3]], [1, [2, 4]]),
        (lambda: [1, "a"], ["1", "a"]),
        (lambda: {"k": np.arange(2)}, {"k": np.arange(3)}),
        (lambda: np.array([1.0, np.nan]), np.array([1.0, 2.0])),
        (lambda: [float("nan")], [None, None]),
        (lambda: DataTable(a=[1]), DataTable(a=[2])),
        (lambda: dt.Column([1, 2]), dt.Column([1, 3])),
        (lambda: 1, np.ones(2)),
    ],
)
def test_equals_looks_inside_objects(cell, other):
    def table(value):
        return DataTable(o=dt.Column([value], object))

    assert table(cell()).equals(table(cell()))
    assert not table(cell()).equals(table(other))
