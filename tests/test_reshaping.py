"""melt, dcast, transpose, explode and subtotals, against nested loops."""

import datetime
from itertools import combinations, product

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from strategies import LEVELS, TYPES, columns, sort_key, tables, tunings, values

import ijby as dt
from ijby import SD, DataTable, N, f, let
from ijby.settings import override

PLAIN = ("int8", "category", "date")  # whose values are named in a heading as str() names them


@st.composite
def wide_tables(draw):
    """An id, and three measures of one type."""
    same = (draw(st.sampled_from(TYPES)),)
    return draw(tables(id=TYPES, a_1=same, a_2=same, b_2=same, max_size=6))


def numbered(table):
    return table[:, let(v=np.arange(len(table)))]


@given(wide_tables(), st.booleans(), tunings)
def test_melt_stacks_each_measure(table, na_rm, tuning):
    names = ["b_2", "a_1", "a_2"]
    expected = [(row["id"], name, row[name]) for name in names for row in table.rows(named=True)]

    with override(**tuning):
        result = table.melt(measure_vars=names, na_rm=na_rm)

    assert result.rows() == [row for row in expected if not na_rm or row[2] is not None]
    assert list(result[:, "variable"].levels) == names
    assert result.dtypes["value"] == table.dtypes["a_1"]
    assert result.key == ()


@pytest.mark.parametrize(
    ("measures", "labels"),
    [
        ({"a": dt.patterns("^a"), "b": [None, "b_2"]}, ("1", "2")),
        (dt.measure("value", "n"), ("1", "2")),
        (dt.measure("value", "n", pattern=r"(.)_(\d)", dtypes={"n": int}), (1, 2)),
    ],
)
@given(wide_tables(), st.booleans(), tunings)
def test_melt_to_several_values(measures, labels, table, na_rm, tuning):
    expected = [(id, labels[0], a, None) for id, a, _, _ in table.rows()]
    expected += [(id, labels[1], a, b) for id, _, a, b in table.rows()]

    with override(**tuning):
        result = table.melt("id", measures, na_rm=na_rm)

    assert result.names[2:] == ("a", "b")
    assert result.rows() == [row for row in expected if not na_rm or None not in row[2:]]


def test_melt_with_no_arguments_melts_the_numbers():
    result = DataTable(a=[1], s=["x"], b=[0.5]).melt()
    assert result.rows() == [("x", "a", 1.0), ("x", "b", 0.5)]


def test_several_patterns_give_a_value_column_each():
    table = DataTable(a1=[1], a2=[2], b1=["x"])
    result = table.melt(measure_vars=dt.patterns("^a", "^b"))
    assert result.to_dict() == {"variable": ["1", "2"], "value1": [1, 2], "value2": ["x", None]}
    assert table.melt([], [["a1"], ["b1"]], value_name=["a", "b"]).names == ("variable", "a", "b")


def test_selectors_and_measure_pass_over_the_ids():
    table = DataTable(the_id=[7], x_1=[1])
    assert table.melt("the_id", f[int]).rows() == [(7, "x_1", 1)]
    assert table.melt("the_id", dt.measure("value", "n")).rows() == [(7, "1", 1)]


def test_measure_with_a_value_has_every_combination_of_the_other_parts():
    result = DataTable(v_x_1=[1], v_x_2=[2], v_y_1=[3]).melt([], dt.measure("value", "p", "q"))
    assert result.rows() == [("x", "1", 1), ("y", "1", 3), ("x", "2", 2), ("y", "2", None)]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda t: t.melt("n_1"), "the columns to melt, .*no type holds"),
        (lambda t: t.melt(t.names), "no column to melt"),
        (lambda t: t.melt("s", value_name="s"), "two columns would be named 's'"),
        (lambda t: t.melt("s", ["n_1", "n_1"]), "named twice"),
        (lambda t: t.melt("s", ["n_2"]), "no column 'n_2'"),
        (lambda t: t.melt("s", {}), "nothing to melt"),
        (lambda t: t.melt("s", dt.measure("a", "b", sep="-")), "no name splits"),
        (lambda t: t.melt("s", dt.measure("a", "b", dtypes={"a": int})), "the part 'a'"),
        (lambda t: t.melt("s", dt.measure("a", "b", dtypes={"b": int})), "the same parts"),
        (lambda t: t.melt("s", dt.measure("value", "b", pattern="(x)?(.*1)")), "must be text"),
        (lambda t: DataTable(a_b_c=[1]).melt([], dt.measure("a", "b")), "has 3 parts"),
        (lambda t: dt.measure("a", "b", pattern="(.)"), "has 1 groups"),
        (lambda t: dt.measure("a", "b", sep="_", pattern="(.)(.)"), "only one"),
        (lambda t: dt.measure("value"), "a part besides"),
        (lambda t: dt.measure("a", "b", dtypes={"c": int}), "dtypes is a dict"),
    ],
)
def test_melt_explains_bad_input(call, message):
    with pytest.raises(dt.Error, match=message):
        call(DataTable(s=["x"], n_1=[1], n_01=[2]))


def test_a_melt_past_the_row_limit_is_refused():
    zeros = dt.Column(np.zeros(10**6, np.int8))
    with pytest.raises(OverflowError, match="3,000,000,000 rows"):
        DataTable({f"c{at}": zeros for at in range(3000)}).melt()


def places(table, names, drop):
    """The combinations of some columns' values that dcast shows, in order."""
    keys = [sort_key(table.dtypes[name]) for name in names]
    found = set(table[:, names].rows())
    if not drop:
        unused = [LEVELS if table.dtypes[name] == "category" else () for name in names]
        found = product(*({*table[:, n], *more} for n, more in zip(names, unused, strict=True)))
    return sorted(found, key=lambda row: [key(v) for key, v in zip(keys, row, strict=True)])


def heading(combination):
    return "_".join("NA" if value is None else str(value) for value in combination)


@given(tables(a=TYPES, b=TYPES, c=PLAIN, d=PLAIN), st.data(), tunings)
def test_dcast_reduces_each_cell(table, data, tuning):
    rows, cols = (data.draw(st.sampled_from([[*two], [two[1]]])) for two in ("ab", "cd"))
    drop, fill = data.draw(st.tuples(st.booleans(), st.booleans())), data.draw(values("int8"))
    value = data.draw(st.sampled_from([f.v.sum(), lambda v: v.sum(), f.v.cumsum().tail(1)]))
    cells = {}
    for at, cell in enumerate(zip(table[:, rows].rows(), table[:, cols].rows(), strict=True)):
        cells[cell] = cells.get(cell, 0) + at
    down, across = places(table, rows, drop[0]), places(table, cols, drop[1])

    with override(**tuning):
        result = numbered(table).dcast(rows, cols, value, fill=fill, drop=drop)

    assert result.names == (*rows, *map(heading, across))
    assert result.rows() == [(*r, *(cells.get((r, c), fill) for c in across)) for r in down]
    assert result.key == tuple(rows)


@given(tables(r=TYPES, c=PLAIN, v=TYPES), st.data(), tunings)
def test_dcast_spreads_values_of_any_type(table, data, tuning):
    once = table.unique(["r", "c"])
    fill = data.draw(values(str(table.dtypes["v"])))
    cells = {(r, c): v for r, c, v in once.rows()}
    across = places(table, ["c"], True)

    with override(**tuning):
        result = once.dcast("r", "c", "v", fill=fill)
        if len(once) < len(table):
            with pytest.raises(dt.Error, match=r"the cell r=.* has \d+ values"):
                table.dcast("r", "c", "v")

    assert result.rows() == [
        (r, *(cells.get((r, c), fill) for (c,) in across)) for (r,) in places(table, ["r"], True)
    ]
    if once[:, f.v.count()]:
        assert set(list(result.dtypes.values())[1:]) == {table.dtypes["v"]}


@pytest.mark.parametrize("reduction", ["median", "sum"])
@given(tables(r=("str", "category"), c=PLAIN, min_size=1), tunings)
def test_margins_reduce_their_own_rows(reduction, table, tuning):
    def reduced(r, c):
        found = [v for a, b, v in table.rows() if r in (a, "All") and c in (b, "All")]
        return getattr(np, reduction)(found) if found else None

    down, across = ([*(v for (v,) in places(table, [name], True)), "All"] for name in "rc")

    with override(**tuning):
        result = numbered(table).dcast("r", "c", getattr(f.v, reduction)(), margins="All")

    assert result.rows() == [(r, *(reduced(r, c) for c in across)) for r in down]
    assert (result.names[-1], result.key, result.dtypes["r"]) == ("All", (), table.dtypes["r"])


@pytest.fixture
def sales():
    return DataTable(shop=["b", "a", "b"], yr=[2, 1, 1], qty=[5, 6, 7], by=["x", "y", "z"])


def test_dcast_names_several_values_first(sales):
    result = sales.dcast("shop", "yr", {"n": N, "who": "by"}, fill={"n": 0}, sep=".")
    assert result.names == ("shop", "n.1", "n.2", "who.1", "who.2")
    assert result.rows() == [("a", 1, 0, "y", None), ("b", 1, 1, "z", "x")]
    assert sales.dcast("shop", "yr", SD.max()).names[1:] == ("qty_1", "qty_2", "by_1", "by_2")


def test_dcast_takes_expressions_and_functions_of_the_cell(sales):
    result = sales.dcast({"odd": f.qty % 2}, f.qty > 6, lambda BY, N: {"n": N, "odd": BY["odd"]})
    assert result.names == ("odd", "n_False", "n_True", "odd_False", "odd_True")
    assert result.rows() == [(0, 1, None, 0, None), (1, 1, 1, 1, 1)]


def test_dcast_with_one_side_empty(sales):
    total = f.qty.sum()
    assert sales.dcast([], "yr", total, margins=True).to_dict() == {
        "1": [13],
        "2": [5],
        "Total": [18],
    }
    assert sales.dcast("yr", None, total, margins=True).to_dict() == {
        "yr": ["1", "2", "Total"],
        "qty": [13, 5, 18],
    }


def test_a_function_may_return_nothing_for_the_margins(sales):
    result = sales.dcast([], "yr", lambda N: {"n": N} if N < 3 else None, margins=True)
    assert result.to_dict() == {"1": [2], "2": [1], "Total": [None]}


def test_a_function_of_no_rows_still_gives_a_column_for_each_level():
    table = DataTable(r=dt.factor([], levels=["x"]), c=dt.factor([], levels=["y"]))
    assert table.dcast("r", "c", lambda N: N, 0, drop=False).to_dict() == {"r": ["x"], "y": [0]}


def test_both_zeros_make_one_column_named_zero():
    assert DataTable(c=[-0.0, 0.0]).dcast([], "c", N).to_dict() == {"0": [2]}


def test_dcast_carries_objects_and_arrow_lists(sales):
    sales[:, let(o=dt.Column([{1}, {2}, None], object), l=pa.array([[1], [2], [3]]))]
    assert sales.dcast("shop", "yr", ["o", "l"], fill={"o": "-"}).rows() == [
        ("a", {2}, "-", [2], None),
        ("b", None, {1}, [3], [1]),
    ]


def test_a_write_to_one_column_of_a_dcast_changes_no_other(sales):
    wide = sales.dcast("shop", "yr", "qty")
    before = wide.copy()
    wide.set(0, "2", 9).set(1, "1", None)
    assert wide.rows() == [("a", 6, 9), ("b", None, 5)]
    assert before.rows() == [("a", 6, None), ("b", 7, 5)]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda t: t.dcast("shop", [], "qty"), "the cell shop='b' has 2 values"),
        (lambda t: t.dcast("shop ~ yr", None, "qty"), "two arguments"),
        (lambda t: t.dcast([], [], N), "a column in rows or in cols"),
        (lambda t: t.dcast("shop", "yr", None), "name a column"),
        (lambda t: t.dcast("shop", "year", "qty"), "In cols: .*'year'"),
        (lambda t: t.dcast("shop", "yr", [f.qty.min(), f.qty.max()]), "Name each value"),
        (lambda t: t.dcast({"a": f.yr}, "shop", "qty"), "two columns would be named 'a'"),
        (lambda t: t.dcast("shop", "yr", "qty", fill="-"), "the fill of 'qty'"),
        (lambda t: t.dcast("shop", "yr", "qty", fill=[0]), "fill is a constant"),
        (lambda t: t.dcast("shop", "yr", "qty", fill={"q": 0}), "fill names 'q'"),
        (lambda t: t.dcast("shop", "yr", "qty", margins=True), "need a reduction"),
        (lambda t: t.dcast("shop", "yr", N, margins="a"), "'a' is a value of 'shop'"),
        (lambda t: t.dcast("yr", "shop", N, margins="a"), "two columns would be named 'a'"),
    ],
)
def test_dcast_explains_bad_input(sales, call, message):
    with pytest.raises(dt.Error, match=message):
        call(sales)


def test_results_too_wide_or_too_large_are_refused():
    table = DataTable(a=range(300_000))[:, let(b=f.a % 10_000)]
    with pytest.raises(OverflowError, match="300,000 columns"):
        table.dcast("b", "a", N)
    with pytest.raises(OverflowError, match="300,000 x 10,000 cells"):
        table.dcast("a", "b", N)
    with pytest.raises(OverflowError, match="3,000,000,000 x 1 cells"):
        table.dcast(["a", "b"], [], N, drop=False)
    with pytest.raises(OverflowError, match="300,000 columns"):
        table.transpose()
    with pytest.raises(OverflowError, match="a cube of 40 columns"):
        DataTable({f"c{at}": [1] for at in range(40)}).cube(N, SD)


@given(wide_tables(), tunings)
def test_transpose_swaps_rows_and_columns(table, tuning):
    measures = table[:, SD.drop("id")]

    with override(**tuning):
        result = measures.transpose(keep_names="was")

    assert result.names == ("was", *(f"V{at + 1}" for at in range(len(table))))
    assert result.rows() == [(name, *column) for name, column in measures.to_dict().items()]
    if len(table):
        assert result.transpose(make_names="was").equals(measures)


def test_transpose_names_columns_by_any_values():
    table = DataTable(d=[datetime.date(2031, 1, 2), None], v=[1, 2])
    assert table.transpose(make_names="d").to_dict() == {"2031-01-02": [1], "NA": [2]}
    assert table[:, ["v"]].transpose(make_names="v").to_dict() == {"1": [], "2": []}
    assert DataTable().transpose().shape == (0, 0)
    with pytest.raises(dt.Error, match="two columns would be named 'x'"):
        DataTable(k=["x", "x"], v=[1, 2]).transpose(make_names="k")


LISTS = st.lists(st.none() | st.lists(st.none() | st.integers(0, 3), max_size=3), max_size=6)
HOLDERS = {
    "objects": lambda lists: dt.Column(lists, object),
    **{
        kind.__name__: lambda lists, kind=kind: pa.array(lists, kind(pa.int8()))
        for kind in (pa.list_, pa.large_list, pa.list_view)
    },
}


@pytest.mark.parametrize("holder", HOLDERS)
@given(LISTS, tunings)
def test_explode_gives_a_row_for_each_item(holder, lists, tuning):
    table = DataTable(at=np.arange(len(lists)), items=HOLDERS[holder](lists))[::-1]

    with override(**tuning):
        result = table.explode("items")

    assert result.rows() == [(at, item) for at, items in table.rows() for item in items or [None]]


@given(columns(("str", "category")), st.sampled_from(["x", "xx", "\0", "i", "é", "."]), tunings)
def test_explode_splits_text(texts, sep, tuning):
    table = DataTable(at=np.arange(len(texts)), s=texts, t=texts, key=["at", "s"])[1:]
    parts = [(at, [None] if s is None else s.split(sep)) for at, s, _ in table.rows()]

    with override(**tuning):
        result = table.explode(["s", "t"], sep)

    assert result.rows() == [(at, part, part) for at, found in parts for part in found]
    assert result.key == ("at",)


def test_explode_of_mixed_objects_and_fixed_lists():
    cells = dt.Column([np.array([1, 2]), "a,b", 5, (), {"k": 1}], object)
    assert DataTable(o=cells).explode("o")[:, "o"].to_list() == [1, 2, "a,b", 5, None, {"k": 1}]
    pairs = pa.array([[1, 2], None, [3, 4]], pa.list_(pa.int8(), 2))
    assert DataTable(p=pairs).explode("p")[:, "p"].to_list() == [1, 2, None, 3, 4]


@pytest.mark.parametrize(
    ("cols", "sep", "message"),
    [
        ("s", None, "needs a separator"),
        ("s", "", "cannot be empty"),
        ("n", ",", "only text and lists"),
        (["s", "t"], ",", "row 0 has 2 parts in 's' and 1 in 't'"),
        ([], ",", "needs a column"),
    ],
)
def test_explode_explains_bad_input(cols, sep, message):
    with pytest.raises(dt.Error, match=message):
        DataTable(s=["a,b"], t=["c"], n=[1]).explode(cols, sep)


def subtotals_by_loops(table, sets):
    rows = []
    for chosen in sets:
        groups = {} if chosen else {(None, None, None): []}
        for row in table.rows(named=True):
            head = tuple(row[name] if name in chosen else None for name in "abc")
            groups.setdefault(head, []).append(row["v"])
        id = sum(bit for name, bit in zip("abc", (4, 2, 1), strict=True) if name not in chosen)
        rows += [(id, *head, len(found), sum(found)) for head, found in groups.items()]
    return rows


@given(tables(a=TYPES, b=TYPES, c=TYPES), st.data(), tunings)
def test_subtotals_group_by_each_set(table, data, tuning):
    every = [list(chosen) for size in range(4) for chosen in combinations("abc", size)]
    sets = data.draw(st.lists(st.sampled_from(every), min_size=1, max_size=3))
    table, j, by = numbered(table), {"n": N, "v": f.v.sum()}, ["a", "b", "c"]

    with override(**tuning):
        rollup, cube = table.rollup(j, by, id=True), table.cube(j, by, id=True)
        listed = table.groupingsets(j, by, sets, id=True)

    assert rollup.rows() == subtotals_by_loops(table, ["abc", "ab", "a", ""])
    assert cube.rows() == sorted(subtotals_by_loops(table, every), key=lambda row: row[0])
    assert listed.rows() == subtotals_by_loops(table, sets)
    assert all(listed.dtypes[name] == table.dtypes[name] for name in by)


def test_a_label_goes_to_the_columns_of_its_kind(sales):
    assert sales.rollup(N, ["shop", "yr"], label="All").rows()[-2:] == [
        ("a", None, 1),
        ("All", None, 3),
    ]
    assert sales.cube(N, ["shop", "yr"], label={"yr": 0}).rows()[-1] == (None, 0, 3)
    sizes = DataTable(k=dt.factor(["hi", "lo"], levels=["lo", "hi"])).rollup(N, "k", label="All")
    assert list(sizes[:, "k"].levels) == ["lo", "hi", "All"]


def test_the_grand_total_appears_when_j_has_only_group_columns(sales):
    assert sales.rollup(["shop"], "shop", id=True).rows() == [(0, "b"), (0, "a"), (1, None)]


def test_subtotals_take_expressions_functions_and_sd(sales):
    assert sales.rollup(SD.max(), ["shop", "by"]).rows()[-1] == (None, None, 2, 7)
    result = sales.rollup({"top": lambda qty: qty.max()}, {"late": f.yr > 1})
    assert result.to_dict() == {"late": [True, False, None], "top": [5, 7, 7]}
    assert sales[:0].rollup({"n": lambda qty: len(qty)}, "shop").rows() == [(None, 0)]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda t: t.groupingsets(N, "shop", [["yr"]]), "a set has 'yr'"),
        (lambda t: t.groupingsets(N, "shop", []), "sets is a list"),
        (lambda t: t.groupingsets({"shop": N}, "shop", [[]]), "two columns would be named"),
        (lambda t: t.rollup({"grouping": N}, "shop", id=True), "two columns would be named"),
        (lambda t: t.rollup(N, ["shop", "shop"]), "two columns would be named"),
        (lambda t: t.rollup(let(a=1), "shop"), "not a value"),
        (lambda t: t.rollup(N, "yr", label="All"), "none of 'yr' can hold"),
        (lambda t: t.rollup(N, "yr", label={"yr": "All"}), "no type holds"),
        (lambda t: t.rollup(N, "yr", label={"y": 0}), "label names 'y'"),
        (lambda t: t.rollup(N, "shop", label="a"), "would pass for data"),
    ],
)
def test_subtotals_explain_bad_input(sales, call, message):
    with pytest.raises(dt.Error, match=message):
        call(sales)


def test_named_patterns_name_the_melted_columns():
    wide = DataTable(id=[7], a1=[1], a2=[2], b1=[3], b2=[4])
    long = wide.melt("id", dt.patterns(low="^a", high="^b"))
    assert long.to_dict() == {"id": [7, 7], "variable": ["1", "2"], "low": [1, 2], "high": [3, 4]}
    assert wide.melt("id", dt.patterns(low="^a")).names == ("id", "variable", "low")
    with pytest.raises(ValueError, match="every pattern"):
        dt.patterns("^a", high="^b")


def test_dots_are_the_columns_that_cols_and_value_do_not_read():
    wide = DataTable(id=[1, 2], arm=["x", "y"], a=[3, 4], b=[5, 6])
    long = wide.melt(["id", "arm"])
    assert long.dcast(..., "variable", "value").equals(wide)
    assert long.dcast(..., f.id * 2, f.value.sum()).names == ("arm", "variable", "2", "4")
    with pytest.raises(dt.Error, match="which columns a function reads"):
        long.dcast(..., "variable", lambda value: value.sum())
