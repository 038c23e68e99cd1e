"""merge, binding and the set operations, against nested loops."""

import datetime
from collections import Counter
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from strategies import TYPES, columns, sort_key, tables, tunings

import ijby as dt
from ijby import DataTable, f
from ijby.settings import override


@st.composite
def two_tables(draw):
    """Parts of one table, so that they share types and values. Either may be keyed."""
    both = draw(tables(a=TYPES, b=TYPES, max_size=14))
    cut = draw(st.integers(0, len(both)))
    keys = st.sampled_from([[None], ["a"], ["a", "b"], ["b", "a"]])
    return both[:cut].setkey(*draw(keys)), both[cut:].setkey(*draw(keys))


def is_keyed_truly(table):
    ranks = [map(sort_key(table.dtypes[name]), table[:, name]) for name in table.key]
    rows = list(zip(*ranks, strict=True))
    return rows == sorted(rows)


def merged_by_loops(x, y, width, how):
    """Rows of the first `width` columns, the other columns of each side, and the source."""
    no_x, no_y = (None,) * (x.ncol - width), (None,) * (y.ncol - width)
    rows = []
    for ours in x.rows():
        found = [theirs[width:] for theirs in y.rows() if theirs[:width] == ours[:width]]
        rows += [(*ours, *theirs, "both") for theirs in found]
        if not found and how in ("left", "full"):
            rows.append((*ours, *no_y, "left_only"))
    for theirs in y.rows() if how in ("right", "full") else []:
        if all(theirs[:width] != ours[:width] for ours in x.rows()):
            rows.append((*theirs[:width], *no_x, *theirs[width:], "right_only"))
    return rows


def in_key_order(rows, table, width):
    keys = [sort_key(dtype) for dtype in table.dtypes.values()][:width]
    return sorted(rows, key=lambda row: [key(value) for key, value in zip(keys, row, strict=False)])


@pytest.mark.parametrize("how", ["inner", "left", "right", "full"])
@given(two_tables(), st.integers(1, 2), st.booleans(), tunings)
def test_merge_pairs_rows_as_loops_do(how, pair, width, sort, tuning):
    x, y = (table[:, dt.let(row=np.arange(len(table)))] for table in pair)
    on = x.names[:width]
    expected = merged_by_loops(x, y, width, how)

    with override(**tuning):
        result = x.merge(y, on, how=how, sort=sort, indicator=True, allow_cartesian=True)

    others = x.names[width:]
    assert result.names == (*on, *(n + end for end in ("_x", "_y") for n in others), "_merge")
    assert result.rows() == (in_key_order(expected, x, width) if sort else expected)
    assert result.key == (on if sort else ())
    assert result.dtypes["a"] == x.dtypes["a"]


@given(two_tables(), st.sampled_from(["semi", "anti"]), st.booleans(), tunings)
def test_semi_and_anti_filter_the_rows_of_x(pair, how, sort, tuning):
    x, y = pair
    expected = [row for row in x.rows() if (row[0] in y[:, "a"].to_list()) == (how == "semi")]

    with override(**tuning):
        result = x.merge(y, "a", how=how, sort=sort)

    assert result.rows() == (in_key_order(expected, x, 1) if sort else expected)
    assert is_keyed_truly(result)


@given(tables(a=TYPES, max_size=4), tables(a=TYPES, b=TYPES, max_size=4))
def test_cross_merge_varies_y_fastest(x, y):
    result = x.merge(y, how="cross")
    assert result.names == ("a_x", "a_y", "b")
    assert result.rows() == [ours + theirs for ours in x.rows() for theirs in y.rows()]


@given(two_tables(), st.sampled_from(["1:1", "1:m", "m:1", "m:m"]))
def test_validate_raises_exactly_where_a_marked_side_repeats(pair, validate):
    sides = zip(validate.split(":"), pair, strict=True)
    if any(mark == "1" and len(set(table[:, "a"])) < len(table) for mark, table in sides):
        with pytest.raises(dt.Error, match="needs unique keys"):
            pair[0].merge(pair[1], "a", validate=validate, allow_cartesian=True)
    else:
        checked = pair[0].merge(pair[1], "a", validate=validate, allow_cartesian=True)
        assert checked.equals(pair[0].merge(pair[1], "a", allow_cartesian=True))


def test_merge_defaults_to_the_keys_and_then_to_shared_names():
    x, y = DataTable(a=[1], b=[2], c=[3]), DataTable(b=[2], a=[1])
    assert x.merge(y).key == ("a", "b")
    assert x.setkey("c").merge(y).key == ("a", "b")
    assert x.setkey("b").merge(y).names == ("b", "a_x", "c", "a_y")
    assert x.setkey("b", "a").merge(y.setkey("a")).key == ("a",)


def test_a_column_of_y_named_as_the_key_gets_a_suffix():
    result = DataTable(k=[1], j=[5]).merge(DataTable(j=[1], k=[2]), left_on="k", right_on="j")
    assert result.to_dict() == {"k": [1], "j": [5], "k_y": [2]}


def test_keys_of_different_types_match_exactly():
    x, y = DataTable(k=[2**53 + 1, 2]), DataTable(k=[2.0**53, 2.0], v=["near", "two"])
    assert x.merge(y, how="left").rows() == [(2, "two"), (2**53 + 1, None)]
    assert x.merge(y, how="full")[:, "k"].to_list() == [2, 2**53, 2**53 + 1]


def test_a_full_merge_of_categories_has_the_levels_of_both():
    x = DataTable(k=dt.factor(["z", "m"], levels=["z", "m", "unused"]))
    result = x.merge(DataTable(k=dt.factor(["a", "m"])), how="full")[:, "k"]
    assert (result.to_list(), list(result.levels)) == (["z", "m", "a"], ["z", "m", "unused", "a"])


def test_dates_merge_with_iso_text():
    x, y = DataTable(d=["2031-01-02"]), DataTable(d=[datetime.date(2031, 1, 2)], v=[1])
    assert x.merge(y)[:, "v"].to_list() == [1]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"on": "k"}, "k=1 is in X 3 times and in Y 3 times"),
        ({"on": "k", "suffixes": ("", "")}, "two columns would be named 'v'"),
        ({"on": "k", "indicator": "v_x"}, "two columns would be named 'v_x'"),
        ({"on": "k", "suffixes": "_x"}, "suffixes is a pair"),
        ({"on": "k", "how": "outer"}, "not one of"),
        ({"on": "k", "how": "cross"}, "takes no on"),
        ({"on": "k", "how": "semi", "indicator": True}, "only X's columns"),
        ({"on": "kk"}, "In X: .* Did you mean 'k'"),
        ({"on": "v"}, "cannot match int64 .* with str"),
        ({"on": []}, "one to one"),
        ({"left_on": "k"}, "both left_on and right_on"),
        ({"left_on": ["k", "v"], "right_on": "k"}, "one to one"),
    ],
)
def test_merge_explains_bad_input(options, message):
    with pytest.raises(dt.Error, match=message):
        DataTable(k=1, v=[1, 2, 3]).merge(DataTable(k=1, v=["a", "b", "c"]), **options)


@pytest.mark.parametrize("options", [{"how": "cross"}, {"allow_cartesian": True}])
def test_a_merge_past_the_row_limit_is_refused(options):
    table = DataTable(k=np.zeros(50_000, np.int8))
    with pytest.raises(OverflowError, match="2,500,000,000 rows"):
        table.merge(table, **options)


@given(tables(a=TYPES, b=TYPES, c=TYPES), st.data(), tunings)
def test_rbindlist_stacks_by_name_and_fills(table, data, tuning):
    rows = st.builds(slice, st.integers(0, 4), st.integers(0, 12))
    names = st.lists(st.sampled_from(table.names), unique=True)
    parts = [table[i, j] for i, j in data.draw(st.lists(st.tuples(rows, names), max_size=4))]
    seen = list(dict.fromkeys(name for part in parts for name in part.names))

    with override(**tuning):
        result = dt.rbindlist(parts, fill=True, idcol="at")

    assert result.rows() == [
        (at, *map(row.get, seen)) for at, part in enumerate(parts) for row in part.rows(named=True)
    ]
    assert all(result.dtypes[name] == table.dtypes[name] for name in seen)


def test_rbindlist_takes_any_tables_and_passes_over_none():
    parts = iter([{"a": [1]}, None, pa.table({"a": [2.5]}), [{"a": None}], DataTable()])
    assert dt.rbindlist(parts, idcol=True).to_dict() == {".id": [0, 2, 3], "a": [1.0, 2.5, None]}
    assert dt.rbindlist([]).shape == (0, 0)


def test_rbindlist_undoes_split():
    table = DataTable(g=["x", "x", None], h=[1, 2, 3])
    result = dt.rbindlist(table.split(["g", "h"]), idcol="part")
    assert result.rows() == [((g, h), g, h) for g, h in table.rows()]


def test_rbindlist_by_position_takes_the_first_names():
    result = dt.rbindlist([{"a": [1]}, {"x": [2], "y": ["s"]}], use_names=False, fill=True)
    assert result.to_dict() == {"a": [1, 2], "y": [None, "s"]}


def test_a_category_bound_to_text_keeps_its_levels():
    parts = [{"k": dt.factor(["hi"], levels=["lo", "hi"])}, {"k": ["new", None, "lo"]}]
    result = dt.rbindlist(parts)[:, "k"]
    assert result.to_list() == ["hi", "new", None, "lo"]
    assert list(result.levels) == ["lo", "hi", "new"]


def test_rbindlist_carries_other_types():
    first = pa.table({"d": [Decimal("1.5")], "n": [1]})
    parts = [first, {"n": [2], "o": [{"a": 1}]}, first]
    assert dt.rbindlist(parts, fill=True).to_dict() == {
        "d": [Decimal("1.5"), None, Decimal("1.5")],
        "n": [1, 2, 1],
        "o": [None, {"a": 1}, None],
    }


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda t: dt.rbindlist(t), "a list or a dict of tables"),
        (lambda t: dt.rbindlist([t, 5]), "In table 1"),
        (lambda t: dt.rbindlist([t, {"b": [1]}]), "fill=True"),
        (lambda t: dt.rbindlist([t, {"a": ["x"]}]), "In column 'a': no type holds"),
        (lambda t: dt.rbindlist([t], idcol="a"), "another name"),
        (lambda t: dt.rbindlist([t, {"a": [1], "b": [1]}], use_names=False), "has 2 columns"),
        (lambda t: dt.cbindlist([t, t]), "two columns would be named 'a'"),
        (lambda t: dt.cbindlist([t, {"b": [1]}]), "table 0 has 2, table 1 has 1"),
        (lambda t: dt.fsetdiff(t, {"b": [1]}), "only one of the tables"),
        (lambda t: dt.fintersect(t, {"a": ["x"]}), "cannot match"),
    ],
)
def test_binding_explains_bad_input(call, message):
    with pytest.raises(dt.Error, match=message):
        call(DataTable(a=[1, 2]))


def test_rbindlist_past_the_row_limit_is_refused():
    with pytest.raises(OverflowError, match="3,000,000,000 rows"):
        dt.rbindlist([DataTable(a=np.zeros(10**6, np.int8))] * 3000, idcol=True)


@given(tables(a=TYPES, b=TYPES), st.data())
def test_cbindlist_keeps_rows_and_the_first_key(table, data):
    more = DataTable(c=data.draw(columns(size=len(table))))
    result = dt.cbindlist([more, table.setkey("b")])
    assert result.rows() == [a + b for a, b in zip(more.rows(), table.rows(), strict=True)]
    assert result.key == ("b",)


def test_results_do_not_share_writes_with_their_sources():
    x = DataTable(a=[1, 2])
    for result in dt.rbindlist([x]), dt.cbindlist([x]), x.merge(x, how="left"), x.dropna():
        result[f.a == 1, "a"] = 9
    assert x.to_dict() == {"a": [1, 2]}


@given(two_tables(), st.booleans(), tunings)
def test_set_operations_count_copies_as_loops_do(pair, repeats, tuning):
    def rows_of(rows):
        return rows if repeats else list(dict.fromkeys(rows))

    x, y = pair
    shared, own, spare = [], [], rows_of(y.rows())
    for row in rows_of(x.rows()):
        (shared if row in spare else own).append(row)
        if row in spare:
            spare.remove(row)
    swapped = y[:, ["b", "a"]]

    with override(**tuning):
        results = [verb(x, swapped, repeats) for verb in (dt.funion, dt.fintersect, dt.fsetdiff)]
        equal = dt.fsetequal(x, swapped, repeats)
        assert dt.fsetequal(x, x[::-1], repeats) is True

    assert [result.rows() for result in results] == [rows_of(x.rows() + y.rows()), shared, own]
    assert equal is (Counter(rows_of(x.rows())) == Counter(rows_of(y.rows())))
    assert all(map(is_keyed_truly, results))


def test_set_operations_on_no_columns():
    for verb in dt.funion, dt.fintersect, dt.fsetdiff:
        assert verb(DataTable(), DataTable()).shape == (0, 0)
    assert dt.fsetequal(DataTable(), DataTable())


def test_binding_a_few_rows_leaves_the_other_carried_values_behind():
    a, b = (DataTable(v=pa.array([b"%c%d" % (c, n) for n in range(1000)])) for c in b"ab")

    bound = dt.rbindlist([a[[7, None]], b[:1], a[:0], a[-1:]])["v"]

    assert bound.to_list() == [b"a7", None, b"b0", b"a999"]
    assert len(bound._vector.carried) <= 4


def test_binding_an_extension_that_is_stored_in_two_ways():
    kinds = pa.json_(), pa.json_(pa.large_string())
    with pytest.raises(dt.Error, match="stored in different ways"):
        dt.rbindlist([DataTable(j=pa.array(["1"], kind)) for kind in kinds])
