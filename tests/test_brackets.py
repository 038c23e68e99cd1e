"""Each form of i and j, and the kind of result that it gives."""

import pickle
import sys
from functools import reduce
from operator import add, or_

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from models import sorted_rows
from strategies import TYPES, column, tables, tunings

import ijby as dt
from ijby import GRP, NGRP, SD, Column, DataTable, I, J, N, by, f, having, keyby, let, order
from ijby.settings import override


@pytest.fixture
def table():
    columns = {"g": ["a", "a", "b", "c"], "v1": [4, 1, 3, 2], "v2": [0.5, None, 1.5, 2.5]}
    return DataTable({**columns, "a b": column(["low", "mid"] * 2, "category")}, key="g")


@given(tables(min_size=1, a=TYPES, b=TYPES, p=("bool",)), st.booleans(), st.data(), tunings)
def test_rows_are_taken_as_from_a_list_and_a_key_survives_only_if_true(table, keyed, data, tuning):
    rows, size = table.setkey("a" if keyed else None).rows(), len(table)
    span = data.draw(st.slices(size))
    positions = data.draw(st.lists(st.integers(-size, size - 1) | st.none(), max_size=5))
    cases = [
        (span, rows[span]),
        (Column(positions, int), [(None,) * 3 if at is None else rows[at] for at in positions]),
        (f.p, [row for row in rows if row[2]]),
        (table[:, "p"], [row for row in rows if row[2]]),
    ]
    for i, expected in cases:
        with override(**tuning):
            found = table[i]
        assert (found.rows(), found.dtypes) == (expected, table.dtypes)
        assert sorted_rows(found, found.key) == list(range(len(found)))


@pytest.mark.parametrize(
    ("i", "rows"),
    [
        (3, [3]),
        (-4, [0]),
        (np.uint8(1), [1]),
        (N - 1, [3]),
        (f.v1.argmin(), [1]),
        ([], []),
        ([2, 2, -1], [2, 2, 3]),
        (range(1, 3), [1, 2]),
        (np.array([1, 0], np.uint64), [1, 0]),
        (f.v1 - 1, [3, 0, 2, 1]),
        (slice(1, None, 2), [1, 3]),
        (slice(-99, 2**70), [0, 1, 2, 3]),
        ([True, None, False, True], [0, 3]),
        (np.array([False, True, False, False]), [1]),
        (f.v2 < 2, [0, 2]),
        (I % 2 == 0, [0, 2]),
        (f.v1 > f.v1.mean(), [0, 2]),
        (f.v1 == f.v1.min().over("g"), [1, 2, 3]),
        (lambda v1: v1 > 2, [0, 2]),
        (f[int, float].notna().all(axis=1), [0, 2, 3]),
        (order(-f["a b"], "v1"), [1, 3, 2, 0]),
        (J("a"), [0, 1]),
        (["c", "b"], [3, 2]),
        (~J("a"), [2, 3]),
    ],
)
def test_forms_of_i(table, i, rows):
    assert table[i].rows() == [table.rows()[row] for row in rows]
    assert table[i, [I]]["I"].to_list() == rows


@pytest.mark.parametrize(
    ("i", "j", "expected"),
    [
        (slice(2), "v1", Column([4, 1])),
        (slice(2), 1, Column([4, 1])),
        (slice(2), -3, Column([4, 1])),
        (slice(1), f.v1 + 1, Column([5])),
        ([3], I, Column([3])),
        (slice(0), "v1", Column([], int)),
        (slice(None), f.v1.head(1), Column([4])),
        (slice(2), lambda v1: v1[::-1], Column([1, 4])),
        (3, "v1", 2),
        (1, "v2", None),
        (N - 1, f.v1 * 2, 4),
        (f.v1.argmax(), "g", "a"),
        (slice(None), N, 4),
        (slice(0), N, 0),
        (slice(None), f.v1.max() - f.v1.min(), 3),
        (slice(None), f.v1[-1], 2),
        (slice(None), f.v1[4], None),
        (slice(None), dt.lit("v1"), "v1"),
        (slice(None), lambda v1: v1.sum(), 10),
    ],
)
def test_the_form_decides_between_a_column_and_a_value(table, i, j, expected):
    found = table[i, j]
    assert type(found) is type(expected)
    assert found.equals(expected) if isinstance(expected, Column) else found == expected


@pytest.mark.parametrize(
    ("j", "expected"),
    [
        (["v1"], {"v1": [4, 1]}),
        ([1, "g"], {"v1": [4, 1], "g": ["a", "a"]}),
        ([f.v1, f.v1 * 2, N, I], {"v1": [4, 1], "V2": [8, 2], "N": [2, 2], "I": [0, 1]}),
        ([GRP, NGRP], {"GRP": [1], "NGRP": [1]}),
        ([f["v1":"v2"].max(), f.g[0]], {"v1": [4], "v2": [0.5], "V3": ["a"]}),
        (["v1", {"k": "g", "n": 1}], {"v1": [4, 1], "k": ["g", "g"], "n": [1, 1]}),
        ({"none": f.v1[f.v1 > 9], "one": N}, {"none": [], "one": []}),
        ({"listed": [7, 8, 9], "one": N}, {"listed": [7, 8, 9], "one": [2, 2, 2]}),
        (f["v1", "v2"] - f["v2", "v1"], {"v1": [3.5, None], "v2": [-3.5, None]}),
        (f[int].sum().prefix("sum ").suffix("!"), {"sum v1!": [5]}),
        (lambda v1: {"low": v1.min()}, {"low": [1]}),
        ([], {}),
    ],
)
def test_the_names_and_lengths_in_a_table(table, j, expected):
    assert list(table[:2, j].to_dict().items()) == list(expected.items())


@pytest.mark.parametrize(
    ("columns", "names"),
    [
        (f["v2", "g"], ("v2", "g")),
        (f[["g"]], ("g",)),
        (f["v1":"a b"], ("v1", "v2", "a b")),
        (f[:"v1"], ("g", "v1")),
        (f[float], ("v2",)),
        (f[dt.types("number", "category")], ("v1", "v2", "a b")),
        (f[dt.patterns("^v")], ("v1", "v2")),
        (f[bool], ()),
        (SD, ("g", "v1", "v2", "a b")),
        (SD.drop(f.g, f[float]), ("v1", "a b")),
    ],
)
def test_several_columns_are_taken_wherever_names_are(table, columns, names):
    assert table[:, columns].names == table[:, columns.count()].names == names
    if names:
        assert table[:, N, by(columns)].names == (*names, "N")
        assert table[order(columns), I].to_list() == sorted_rows(table, names)
        assert table.setkey(columns).key == names


def test_what_keeps_the_key(table):
    table.setkey("g", "v1")
    assert table[f.v2 > 0].key == table[1:].key == table[:, ["v1", "g"]].key == ("g", "v1")
    assert table[:, ["g", "v2"]].key == table[:, ["g", {"v1": -f.v1}]].key == ("g",)
    assert table[::-1].key == table[:, ["v1"]].key == table[:, {"g": f.g.rev()}].key == ()


def test_text_alone_is_a_column_or_a_key(table):
    assert table["v1"].equals(table[:, "v1"])
    assert table[["v1", "g"]].names == ("v1", "g")
    assert table["a"].equals(table[J("a")])


def test_query_is_the_brackets_with_keywords(table):
    found = table.query(f.v1 < 4, {"n": N}, keyby="a b", having=N > 1)
    assert found.equals(table[f.v1 < 4, {"n": N}, having(N > 1), keyby("a b")])
    assert found.rows() == [("mid", 2)]
    assert table.query(f.v1 < 3, which=True).to_list() == [1, 3]


def test_an_expression_is_shown_as_written_and_can_be_pickled(table):
    item = (f.v1[f["a b"] == "low"].sum() * 2).over("g")
    assert repr(item) == "(f.v1[(f['a b'] == 'low')].sum() * 2).over(f.g)"
    assert table[:, pickle.loads(pickle.dumps(item))].to_list() == [8, 8, 6, 0]


def test_f_completes_the_columns_of_the_sessions_tables(table, monkeypatch):
    monkeypatch.setattr(sys.modules["__main__"], "table", table, raising=False)
    assert dir(f) == ["g", "v1", "v2"]


def test_thousands_of_terms(table):
    total = reduce(add, (f.v1 * k for k in range(3000)))
    assert table[:, total].to_list() == [v * sum(range(3000)) for v in (4, 1, 3, 2)]
    assert len(repr(pickle.loads(pickle.dumps(total)))) < 500
    assert table[reduce(or_, (f.v1 == k for k in range(3, 1500))), I].to_list() == [0, 2]


def test_a_term_that_is_used_twice_is_computed_once(table):
    doubled = reduce(lambda x, _: x + x, range(60), f[int])
    assert table[0, doubled].rows() == [(2**62,)]


def test_ten_thousand_columns():
    wide = DataTable(np.arange(20_000).reshape(2, 10_000))
    assert wide[1:, let(SD + 1)][1].rows() == [tuple(range(10_001, 20_001))]
    assert wide[:1, SD.sum(axis=1)].to_list() == [sum(range(10_000))]


@pytest.mark.parametrize("j", [slice(f.g, f.v1), slice(np.array([1, 2]), None)])
def test_a_slice_of_columns_with_other_bounds_is_explained(table, j):
    with pytest.raises(dt.Error, match="In j"):
        table[:, j]
