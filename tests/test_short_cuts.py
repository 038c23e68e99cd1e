"""The short cuts for single lookups, update joins and setkey give what the long way gives."""

import datetime
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from strategies import TYPES, notable, tables, tunings

from ijby import SD, Column, DataTable, I, J, N, by, f, fi, fx, let, on
from ijby.data import state
from ijby.settings import override

KEYS = ("int8", "int64", "uint64", "str", "date", "bool", "category")


def contents(result):
    if isinstance(result, DataTable):
        return result.dtypes, result.rows(), result.key
    return (result.dtype, result.to_list()) if hasattr(result, "dtype") else result


def some_value(data, table, name):
    present = [value for value in table[:, name] if value is not None]
    return data.draw(st.sampled_from(present * 3 + notable(str(table.dtypes[name]))))


@given(tables(a=KEYS, b=KEYS, v=["int32"]), st.data())
def test_one_lookup_with_j_is_the_join(table, data):
    table.setkey("a", "b")
    probe = J(*(some_value(data, table, name) for name in "ab"[: data.draw(st.integers(1, 2))]))

    for rest in [("v",), (N,), (I,), (SD,), ([f.b, fx.v], by("a")), ({"i": fi.V1, "x": fx.a},)]:
        assert contents(table[probe, *rest]) == contents(table[probe, *rest, on()])
    quick, general = table.copy()[probe, let(w=N)], table.copy()[probe, let(w=N), on()]
    assert contents(quick) == contents(general)


@given(tables(a=KEYS, b=KEYS, v=["int32"]), st.data())
def test_a_filter_on_the_key_is_the_scan(table, data):
    table.setkey("a", "b")
    a, b = (some_value(data, table, name) for name in "ab")
    unkeyed = table.copy().setkey(None)

    for condition in f.a == a, f.a.isin([a]), (f.a == a) & (f.b == b), (f.b == b) & (f.a == a):
        assert contents(table[condition]) == (*contents(unkeyed[condition])[:2], table.key)
        assert contents(table[condition, I]) == contents(unkeyed[condition, I])


def test_a_date_is_looked_up():
    days = [datetime.date(1969, 12, 31), datetime.date(2031, 1, 2)]
    assert DataTable(d=days, v=[1, 2], key="d")[J(days[0])].rows() == [(days[0], 1)]


@given(st.sampled_from(TYPES), st.booleans(), tunings, st.data())
def test_an_update_join_is_the_same_turned_round(dtype, match_na, tuning, data):
    table = data.draw(tables(k=[dtype], v=["int8"], min_size=3))
    other = table.unique(by="k")[::-2]
    other[:, let(new=I + 1)]
    values = let(w=fi.new * 10, v=fi.new + f.v)

    with override(**tuning):
        quick = table.copy()[other, values, on("k", match_na=match_na)]
    general = table.copy()[other, values, on("k", match_na=match_na, validate="m:1")]

    assert contents(quick) == contents(general)


def test_an_update_join_that_counts_keeps_the_order_of_i():
    table = DataTable(k=[1, 2, 1, 2])[DataTable(k=[2, 1]), let(n=(f.k * 0 + 1).cumsum()), on("k")]
    assert table[:, "n"].to_list() == [3, 1, 4, 2]


def shuffled(size):
    keys = np.random.default_rng(0).permutation(size)
    columns = {f"x{at}": keys * float(at) for at in range(8)}
    return DataTable(k=keys.astype(np.int32), gappy=np.ma.masked_less(keys, 5), **columns)


@pytest.mark.parametrize("routed_cells", [4096, 1 << 30])
def test_setkey_needs_room_for_one_column(routed_cells):
    size = 200_000
    table = shuffled(size)
    kept = table[:, "x1"]
    before = kept.to_list()
    tracemalloc.start()
    try:
        with override(routed_cells=routed_cells):
            table.setkey("k")
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()

    assert peak < size * 28  # the order, one column and the shared one, of 73 bytes in each row
    assert kept.to_list() == before
    assert np.array_equal(table[:, "x1"], np.arange(size))
    assert np.array_equal(table[:, "x7"], np.arange(size) * 7)
    assert table[3:7, "gappy"].to_list() == [None, None, 5, 6]


@pytest.mark.parametrize("routed_cells", [1, 1 << 30])
@pytest.mark.parametrize("after", [False, True])
def test_interrupts_during_setkey_leave_the_table_whole(routed_cells, after, monkeypatch):
    def interrupted_once(step):
        calls = []

        def run():
            calls.append(None)
            if after or len(calls) > 1:
                step()
            if len(calls) == 1:
                raise KeyboardInterrupt

        return run

    complete = state._complete
    monkeypatch.setattr(state, "_complete", lambda steps: complete([*map(interrupted_once, steps)]))
    table = shuffled(50)

    with override(routed_cells=routed_cells), pytest.raises(KeyboardInterrupt):
        table.setkey("k")

    assert table.key == ("k",)
    assert table[:, ["k", "x7"]].rows() == [(k, k * 7.0) for k in range(50)]


@given(
    st.sampled_from(["int8", "int64", "float64"]),
    st.lists(st.tuples(st.sampled_from(["a", "b", None]), st.integers(0, 40)), max_size=20),
    st.lists(st.tuples(st.sampled_from(["a", "b", "c", None]), st.integers(-2, 45)), max_size=12),
    st.sampled_from([True, 3]),
    tunings,
)
def test_series_in_time_order_roll_as_any_others_do(dtype, quotes, trades, roll, tuning):
    def series(rows):
        rows = sorted(rows, key=lambda row: row[1])
        return DataTable(s=Column([s for s, _ in rows], str), t=Column([t for _, t in rows], dtype))

    quotes, trades = series(quotes), series(trades)
    indexed = quotes.copy().setindex("s", "t")
    clause = on("s", "t", roll=roll, allow_cartesian=True)

    with override(**tuning):
        swept = quotes[trades, [I, fi.t], clause]

    assert swept.rows() == indexed[trades, [I, fi.t], clause].rows()


def test_series_in_time_order_need_no_search(capsys):
    quotes, trades = DataTable(s=[1, 2, 1], t=[1, 2, 5]), DataTable(s=[1, 2, 1], t=[0, 2, 9])
    assert quotes.query(trades, I, on=["s", "t"], roll=True, verbose=True).to_list() == [None, 1, 2]
    assert "one pass through both" in capsys.readouterr().out
