"""let, set and del in every form."""

import datetime
import math
from decimal import Decimal
from itertools import product

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from models import can_meet, holds, type_of
from strategies import NUMBERS, TYPES, column, notable, tables, tunings, values

import ijby as dt
from ijby import SD, Column, DataTable, I, N, by, f, keyby, let, order
from ijby.settings import override

DAY = datetime.date(2031, 1, 2)


@pytest.fixture
def table():
    return DataTable(g=["a", "b", "a"], v=[1, 2, 3], x=[0.5, None, 2.5])


@given(tables(min_size=1, v=TYPES, p=("bool",)), st.data(), tunings)
def test_the_rows_of_i_are_written_and_the_last_value_wins(table, data, tuning):
    dtype, size, expected = type_of(table, "v"), len(table), table["v"].to_list()
    positions = st.lists(st.integers(-size, size - 1) | st.none(), min_size=1, max_size=6)
    i = data.draw(st.slices(size) | positions.map(lambda p: Column(p, int)) | st.just(f.p))
    rows = table[i, I].to_list()
    written = data.draw(st.lists(values(dtype), min_size=len(rows), max_size=len(rows)))
    value = column(written, dtype)
    if data.draw(st.booleans()):
        value = data.draw(values(dtype))
        written = [value] * len(rows)
    new = [None] * size
    for row, item in zip(rows, written, strict=True):
        if row is not None:
            expected[row] = new[row] = item
    with override(**tuning):
        assert table[i, let(v=value, new=value)] is table
    assert (table["v"].to_list(), table["new"].to_list()) == (expected, new)
    assert type_of(table, "v") == dtype or i == slice(None)


@pytest.mark.parametrize("dtype", TYPES)
def test_set_writes_each_value_of_a_type(dtype):
    expected = [notable(dtype)[0]] * 3
    table = DataTable(v=column(expected, dtype))
    for turn, value in enumerate([*notable(dtype), None, None, *notable(dtype), math.nan]):
        table.set(turn % 3 - turn % 2 * 3, "v", value)
        expected[turn % 3] = None if value is math.nan else value
        assert (type_of(table, "v"), table["v"].to_list()) == (dtype, expected)


@pytest.mark.parametrize("dtype", NUMBERS)
def test_a_column_of_numbers_widens_only_if_it_must(dtype):
    numbers = [True, 1, -1, 255, 2**24 + 1, 2**53 + 1, 2**63, 2.0, 0.5, 0.1, math.inf]
    numbers += [
        np.int8(-1),
        np.int64(2**40 + 1),
        np.uint64(2**63),
        np.float32(0.1),
        np.float64(0.1),
    ]
    for old, value in product([notable(dtype)[1], notable(dtype)[-1]], numbers):
        new = np.asarray(value).item()
        tables = [DataTable(v=column([old, old], dtype)) for _ in "ab"]
        writes = lambda: tables[0].set(1, "v", value), lambda: tables[1][1, let(v=value)]  # noqa: B023
        for table, write in zip(tables, writes, strict=True):
            if can_meet([old, new]):
                assert write()["v"].to_list() == [old, new]
                assert (type_of(table, "v") == dtype) == holds(dtype, new)
            else:
                with pytest.raises(ValueError, match="no type holds"):
                    write()
                assert table["v"].equals(column([old, old], dtype))


def test_a_value_that_is_overwritten_does_not_stand_in_the_way_of_widening():
    assert DataTable(v=[2**53 + 1, 1]).set(0, "v", 0.5)["v"].equals(Column([0.5, 1]))


def test_a_colon_replaces_the_column_type_and_all(table):
    assert table[:, let(v="text", g=1.5)].dtypes == {"g": "float64", "v": "str", "x": "float64"}
    with pytest.raises(TypeError, match=r"for 'x'.*no type holds"):
        table[0:2, let(x="text")]


def test_none_writes_missing_and_keeps_the_type(table):
    table[:, let(v=None, new=None)][0, let(g=None)]
    assert table["v"].equals(Column([None] * 3, int))
    assert table["g"].to_list() == [None, "b", "a"]
    assert table[1, let(new="text")]["new"].equals(Column([None, "text", None]))


@pytest.mark.parametrize("dtype", TYPES)
def test_nan_written_into_any_column_is_missing(dtype):
    first = notable(dtype)[0]
    table = DataTable(v=column([first] * 3, dtype))
    assert table[1:, let(v=np.full(2, np.nan))]["v"].equals(column([first, None, None], dtype))


def test_a_category_gains_labels_in_order_of_appearance():
    table = DataTable(c=dt.factor(["m"] * 4))
    before = table["c"]
    table[1:, let(c=Column(["a", "m", "z"]).rev())].set(0, "c", "b")
    assert table["c"].to_list() == ["b", "z", "m", "a"]
    assert (table["c"].levels, before.levels) == (("m", "z", "a", "b"), ("m",))


def test_iso_text_goes_into_times_and_widens_their_unit():
    table = DataTable(day=[DAY, DAY], at=Column(["2031-01-02T03:04:05"] * 2, "datetime[s]"))
    table[1, let(day="2031-05-06", at="2031-01-02T03:04:05.25")]
    assert table.dtypes == {"day": "date", "at": "datetime[us]"}
    assert [at.microsecond for at in table["at"]] == [0, 250_000]
    assert table["day"].to_list() == [DAY, datetime.date(2031, 5, 6)]
    with pytest.raises(TypeError, match="not ISO text"):
        table.set(0, "day", "tomorrow")


def test_objects_are_written_as_they_are():
    table = DataTable(o=Column([{}, {}, {}]))
    table.set(0, "o", {"a": 1})[1:, let(o=Column([[1, 2]], object))].set(2, "o", "text")
    assert table["o"].to_list() == [{"a": 1}, [1, 2], "text"]


def test_a_column_of_an_arrow_type_keeps_it_if_the_values_fit():
    table = DataTable(d=pa.array([Decimal("1.5"), Decimal("2.5"), None]))
    table.set(2, "d", Decimal("7"))[:2, let(d=f.d.shift())]
    assert (type_of(table, "d"), table["d"].to_list()) == ("decimal128(2, 1)", [None, 1.5, 7])
    table.set(0, "d", Decimal("0.25"))
    assert (type_of(table, "d"), table["d"].to_list()) == ("object", [0.25, 1.5, 7])


def test_many_strings_at_once_and_one_cell_many_times():
    words = [f"word {k}" for k in range(5000)]
    table = DataTable(s=["old"] * 5001)
    assert table[1:, let(s=words)]["s"].to_list() == ["old", *words]
    assert table.set(0, "s", "word 7")[:, f.s.uniqueN()] == 5000
    table = DataTable(s=["kept", "old"])
    for word in words[:2500]:
        table.set(1, "s", word)
    assert table["s"].to_list() == ["kept", "word 2499"]


def test_all_values_are_computed_before_any_is_written(table):
    assert table[:, let(v=f.g, g=f.v)][0].rows() == [(1, "a", 0.5)]
    assert table[[2, 1, 0], let(g=f.g.rev())]["g"].to_list() == [3, 2, 1]
    with pytest.raises(KeyError, match="'first'"):
        table[:, let(first=1, second=f.first)]


def test_let_takes_dicts_several_columns_and_functions(table):
    table[:, let({"v 2": f.v * 2}, f[float].fillna(0), f["v", "x"].max().prefix("max_")), by("g")]
    table[:, let(lambda v: {"low": v - 1, "high": v + 1}, size=lambda g: len(g))]
    assert table.names[3:] == ("v 2", "max_v", "max_x", "low", "high", "size")
    assert table[1].rows() == [("b", 2, 0.0, 4, 2, None, 1, 3, 3)]


def test_values_follow_the_order_of_i_and_the_groups(table):
    assert table[order(-f.v), let(nth=dt.rowid()), by("g")]["nth"].to_list() == [2, 1, 1]
    assert table[f.g == "a", let(listed=[7, 8]), by("g")]["listed"].to_list() == [7, None, 8]
    assert table[:, let(n=N), keyby("g")][:, ["v", "n"]].rows() == [(1, 2), (3, 2), (2, 1)]
    assert table.key == ("g",)


def test_an_update_of_no_rows_only_adds_its_new_columns(table):
    table.setkey("v")[f.v > 9, let(v=0.5, new="text")]
    assert (table.key, type_of(table, "v")) == (("v",), "int64")
    assert table["new"].equals(Column([None] * 3, str))


def test_let_on_a_table_with_no_columns():
    assert DataTable()[:, let(a=[1, 2], b="x")].rows() == [(1, "x"), (2, "x")]
    assert DataTable()[:, let(a=1)].rows() == [(1,)]
    assert DataTable(a=[])[:, let(b=1)].shape == (0, 2)


def test_assignment_is_let(table):
    table["w"] = f.v * 10
    table[f.v > 1, "g"] = "z"
    table[0, ["v", "w"]] = [7, 8]
    table[-1, ["v", "x"]] = None
    assert table.rows() == [("a", 7, 0.5, 8), ("z", 2, None, 20), ("z", None, None, 30)]
    with pytest.raises(ValueError, match="named twice"):
        table[0, ["v", "v"]] = [1, 2]


def test_text_alone_is_always_a_column_to_write_or_delete(table):
    table.setkey("g")["a"] = 1
    assert table.names == ("g", "v", "x", "a")
    del table["a"]
    assert table.shape == (3, 3)


def test_del(table):
    table.setkey("g", "v")
    del table[f.x > 1]
    assert (table["v"].to_list(), table.key) == ([1, 2], ("g", "v"))
    del table[:, "v"]
    assert (table.names, table.key) == (("g", "x"), ("g",))
    del table[:, f[float]]
    del table[-1]
    assert table.rows() == [("a",)]
    with pytest.raises(ValueError, match=r"let\(x=None\)"):
        del table[0, "g"]


@pytest.mark.parametrize(
    "write", [lambda t: t.set(0, "v", 9), lambda t: t[0, let(v=9)], lambda t: t[:, let(v=9)]]
)
def test_a_write_cuts_the_key_and_drops_the_indexes_that_it_touches(table, write):
    write(table.setkey("g", "v", "x").setindex("x", "v").setindex("x"))
    assert (table.key, table.indices) == (("g",), (("x",),))
    assert write(table.setkey(None).setindex(None).setindex("v")).indices == ()


def test_renaming_and_reordering_columns(table):
    table.setkey("v").setindex("g").setnames({"v": "g", "g": "v"}).setnames(str.upper).setcolorder()
    assert (table.names, table.key, table.indices) == (("G", "V", "X"), ("G",), (("V",),))
    assert table.setcolorder("X")[0].rows() == [(0.5, 1, "a")]


def fail(v):
    raise ZeroDivisionError


@pytest.mark.parametrize(
    "update",
    [
        lambda t: t[0, let(v=9, new=1, x="text")],
        lambda t: t[:, let(v=9, x=[1, 2])],
        lambda t: t[:, let(x=0, v=[1, 2]), by("g")],
        lambda t: t[[0, 3], let(v=9)],
        lambda t: t[:, let(x=0, v=f.v * 2**62)],
        lambda t: t[1:, let(x=0, v=fail)],
        lambda t: t[0, let(g="new", v=2**53 + 1, x=2**53 + 1)],
        lambda t: t[:, let({"v": 1}, v=2)],
        lambda t: t[:, let(f.v + 1)],
        lambda t: t[:, let(both=SD)],
        lambda t: t.set(3, "v", 1),
        lambda t: t.set(-4, "v", 1),
        lambda t: t.set(True, "v", 1),
        lambda t: t.set(0, "v", [1, 2]),
        lambda t: t.set(0, "v", f.v),
        lambda t: t.set(0, "g", "\ud800"),
        lambda t: t.set(0, ["v"], 1),
        lambda t: t.setkey("x", "nope"),
        lambda t: t.setorder("x", f.g + 1),
        lambda t: t.setnames({"x": "v"}),
        lambda t: t.append(DataTable(g=["c"], v=["text"], x=[1.0])),
    ],
)
def test_an_update_that_raises_changes_nothing(table, update):
    table.setkey("v").setindex("g")
    before = table.to_dict(), table.dtypes, table.key, table.indices
    with pytest.raises((dt.Error, ZeroDivisionError)):
        update(table)
    assert (table.to_dict(), table.dtypes, table.key, table.indices) == before


def test_a_function_cannot_change_the_table_under_its_own_update(table):
    with pytest.raises(dt.Error, match="changed the table"):
        table[:, let(w=lambda v: len(table.set(0, "v", 9)))]
    assert "w" not in table


def test_new_columns_keep_their_order_when_there_is_no_group():
    table = DataTable(g=[1])[:0]
    assert table[:, let(n=N, twice=lambda g: g * 2), by("g")].names == ("g", "n", "twice")
