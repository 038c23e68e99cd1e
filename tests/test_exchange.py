"""To and from NumPy, Arrow, pandas, Polars and DuckDB."""

import datetime
from decimal import Decimal

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pytest
from exchanged import CARRIED, OTHER_UNITS, any_tables, assert_same
from hypothesis import given
from hypothesis import strategies as st
from strategies import columns, tunings, values

import ijby as dt
from ijby import Column, DataTable, f, let, on, order
from ijby.data.deferred import row_bytes
from ijby.settings import override

BIG = 2**63 - 1


@given(any_tables(), st.integers(0, 12), st.integers(1, 9))
def test_round_trip_through_arrow_in_slices_and_chunks(table, start, size):
    batches = table.to_arrow().slice(start).to_batches(size)
    chunked = pa.Table.from_batches(batches) if batches else table[:0].to_arrow()

    assert_same(DataTable(chunked), table[start:])


@given(any_tables())
def test_round_trip_through_pandas(table):
    assert_same(DataTable(table.to_pandas()), table)


@given(any_tables([a for a in OTHER_UNITS + CARRIED if getattr(a.type, "unit", "") != "s"]))
def test_round_trip_through_polars(table):
    assert_same(DataTable(table.to_polars()), table)


@given(columns())
def test_a_column_goes_alone(column):
    for other in column.to_arrow(), pa.array(column), column.to_pandas(), column.to_polars():
        assert Column(other).equals(column)


@given(
    st.lists(st.lists(values("str"), max_size=10), max_size=4),
    st.sampled_from([pa.string(), pa.large_string(), pa.string_view()]),
    tunings,
    st.sampled_from([1, 1 << 20]),
)
def test_text_of_each_layout(chunks, kind, tuning, hashed_words):
    with override(**tuning | {"hashed_words": hashed_words}):
        column = Column(pa.chunked_array([pa.array(c, kind)[1:] for c in chunks], kind))

    assert column.dtype == "str"
    assert column.to_list() == [value for chunk in chunks for value in chunk[1:]]


@given(
    st.lists(st.lists(values("str"), max_size=6), max_size=4), st.sampled_from(["mask", "encode"])
)
def test_dictionaries_may_differ_and_hold_nulls(chunks, nulls):
    encoded = [pa.array(c, pa.string()).dictionary_encode(null_encoding=nulls) for c in chunks]
    flat = [value for chunk in chunks for value in chunk]

    column = Column(pa.chunked_array(encoded, pa.dictionary(pa.int32(), pa.string())))

    assert column.to_list() == flat
    assert column.levels == tuple(value for value in dict.fromkeys(flat) if value is not None)


def test_many_levels_keep_their_order():
    levels = [str(level) for level in range(500, 0, -1)]

    with override(chunk_rows=7, threads=3):
        column = Column(pa.DictionaryArray.from_arrays([499], levels))

    assert (column.levels, column.to_list()) == (tuple(levels), ["1"])


@pytest.mark.parametrize("steps", [range(10**12), range(0, -(10**30), -7)])
def test_a_range_that_is_too_long_is_refused_before_it_is_made(steps):
    with pytest.raises(dt.Error, match="the limit is"):
        Column(steps)


def test_a_reader_of_batches_is_a_table():
    table = DataTable(x=[1, None, 3])

    assert_same(DataTable(table.to_arrow().to_reader(2)), table)


def test_a_null_in_a_union_is_missing():
    union = pa.UnionArray.from_sparse(pa.array([0, 0], pa.int8()), [pa.array([1, None])])

    assert Column(union).isna().to_list() == [False, True]


def test_encodings_of_other_values_are_undone():
    numbers = pa.array([BIG, None, BIG])

    for encoded in numbers.dictionary_encode(), pc.run_end_encode(numbers):
        assert Column(encoded).equals(Column([BIG, None, BIG]))


# Nothing changes because something else did


@pytest.mark.parametrize(
    "wrap",
    [
        lambda x: {"x": x},
        lambda x: pa.table({"x": x}),
        lambda x: pl.DataFrame({"x": x}),
        lambda x: pd.DataFrame({"x": x}, copy=False),
        lambda x: pd.DataFrame({"x": pd.arrays.IntegerArray(x, x < 0)}, copy=False),
        lambda x: pa.table({"x": pa.FixedSizeListArray.from_arrays(x, 2)}),
        lambda x: pa.table({"x": pa.StructArray.from_arrays([x], ["a"])}),
        lambda x: pa.table({"x": pa.DictionaryArray.from_arrays(x.view(np.int32), list("abcd"))}),
    ],
)
def test_a_table_outlives_a_write_to_its_source(wrap):
    source = np.arange(4)
    table = DataTable(wrap(source))
    before = table.to_dict()

    source[:] = 0

    assert table.to_dict() == before


@pytest.mark.parametrize("export", ["to_arrow", "to_polars", "to_pandas", "to_numpy"])
def test_an_export_outlives_a_write_to_the_table(export):
    table = DataTable(x=[1, 2])
    whole, alone = getattr(table, export)(), getattr(table["x"], export)()

    table.set(0, "x", 9)

    assert np.asarray(whole).tolist() == [[1], [2]]
    assert np.asarray(alone).tolist() == [1, 2]


def test_numbers_leave_without_a_copy():
    table = DataTable(x=np.arange(100.0))
    own = table["x"].to_numpy()

    assert np.shares_memory(own, table.to_arrow()["x"].to_numpy())
    assert np.shares_memory(own, table.to_polars()["x"].to_numpy())
    assert not own.flags.writeable


def test_numpy_is_told_that_a_table_cannot_be_viewed():
    table = DataTable(x=[1, 2])
    np.array(table)[0] = 7

    assert np.asarray(table, float).tolist() == [[1.0], [2.0]]
    with pytest.raises(ValueError, match="must be copied"):
        np.asarray(table, copy=False)


def test_pandas_may_write_to_what_it_is_given():
    moments = [datetime.datetime(2031, 1, 1), datetime.datetime(2031, 1, 2)]
    table = DataTable(i=[1, 2], n=[1, None], t=moments, c=dt.factor(["a", "b"]), s=["a", "b"])
    before, frame = table.to_dict(), table.to_pandas()

    for at in range(table.ncol):
        frame.iloc[1, at] = frame.iloc[0, at]

    assert DataTable(frame)[1].equals(table[0])
    assert table.to_dict() == before


# Damage


def _text(offsets, content, valid=None):
    buffers = [valid, pa.py_buffer(np.array(offsets, np.int32)), pa.py_buffer(content)]
    return pa.Array.from_buffers(pa.string(), len(offsets) - 1, buffers)


@pytest.mark.parametrize(
    "make",
    [
        lambda: pa.DictionaryArray.from_arrays([0, 7], ["a"], safe=False),
        lambda: pa.DictionaryArray.from_arrays([0, -2], ["a"], safe=False),
        lambda: pa.DictionaryArray.from_arrays([0, 2**32], ["a"], safe=False),
        lambda: pa.DictionaryArray.from_arrays([0, 7], [1.5], safe=False),
        lambda: pa.DictionaryArray.from_arrays([0, 0], _text([0, 1], b"\xff")),
        lambda: _text([0, 1, 2], b"a\xff"),
        lambda: _text([0, 1, 2], "é".encode()),
        lambda: _text([0, 900, 2], b"ab"),
        lambda: pa.ListArray.from_arrays([0, 1], _text([0, 1], b"\xff")),
        lambda: pa.array([0, 10**18]).view(pa.time64("ns")),
    ],
)
def test_damaged_arrow_is_refused(make):
    with pytest.raises(dt.Error, match="In column 'x': the Arrow data are not valid"):
        DataTable(pa.table({"x": make()}))


def test_bytes_under_a_null_are_not_text():
    column = Column(_text([0, 1, 2, 3], b"a\xffa", valid=pa.py_buffer(b"\x05")))

    assert column[[0, 1, 2] * 3].to_list() == ["a", None, "a"] * 3


# Types that are only carried


@pytest.mark.parametrize(
    "array",
    [
        *CARRIED,
        pa.array([b"a", None], pa.binary_view()),
        pa.array([["a"], None], pa.list_(pa.string_view())),
        pa.array([{"a": "x"}, None], pa.struct([("a", pa.string_view())])),
        pa.array([[("k", 1)], None], pa.map_(pa.string(), pa.int8())),
        pa.array([["a"], None], pa.list_(pa.dictionary(pa.int8(), pa.string()))),
        pa.table(pl.DataFrame({"x": [["a"], None]}, {"x": pl.List(pl.Categorical)}))["x"],
        pa.array([b"0123456789abcdef", None], pa.uuid()),
    ],
    ids=lambda array: str(array.type),
)
def test_carried_types_pass_through_subsets_and_joins(array):
    table, items = DataTable(id=range(len(array)), x=array), array.to_pylist()

    assert table[order(-f.id), "x"].to_list() == items[::-1]
    assert table[DataTable(id=[1, 99, 0]), "x", on("id")].to_list() == [items[1], None, items[0]]
    assert table.append(DataTable(id=0, x=array[:1]))["x"].to_list() == [*items, items[0]]


def test_lists_have_one_type_whatever_their_items_are_called():
    theirs = pa.array([[1]], pa.list_(pa.field("element", pa.int64())))

    assert Column(theirs).dtype == Column(pa.array([[1]])).dtype


@pytest.mark.parametrize(
    "objects",
    [
        ["a", b"b"],
        [1, "a"],
        [2**70],
        [object()],
        [datetime.time(1), datetime.time(1, tzinfo=datetime.UTC)],
    ],
)
def test_objects_that_arrow_would_change_are_refused(objects):
    with pytest.raises(dt.Error, match="In column 'x': Arrow has no type"):
        DataTable(x=Column(objects, object)).to_arrow()


def test_objects_stay_themselves_in_pandas_and_polars():
    thing = object()
    table = DataTable(x=[thing, None])

    assert DataTable(table.to_pandas())["x"].to_list() == [thing, None]
    assert DataTable(table.to_polars())["x"].to_list() == [thing, None]


# pandas


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        (lambda d: d, {"k": ["b", "a"], "v": [1, 2]}),
        (lambda d: d.sort_values("k"), {"k": ["a", "b"], "v": [2, 1]}),
        (lambda d: d.groupby("k")["v"].sum(), {"k": ["a", "b"], "v": [2, 1]}),
        (lambda d: d.set_index("v"), {"v": [1, 2], "k": ["b", "a"]}),
        (lambda d: d.set_index("v", drop=False), {"k": ["b", "a"], "v": [1, 2]}),
        (lambda d: d.set_index(["v", "k"]), {"v": [1, 2], "k": ["b", "a"]}),
        (lambda d: d.set_index("k").rename_axis(None), {"index": ["b", "a"], "v": [1, 2]}),
        (lambda d: d.set_axis([0, 1.5], axis=1)[[1.5]], {"1.5": [1, 2]}),
        (lambda d: d.groupby("k").agg(["min"]).reset_index(), {"k": ["a", "b"], "v_min": [2, 1]}),
    ],
)
def test_pandas_indexes_and_labels(change, expected):
    table = DataTable(change(pd.DataFrame({"k": ["b", "a"], "v": [1, 2]})))

    assert list(table.to_dict().items()) == list(expected.items())


def test_pandas_labels_that_clash_are_refused():
    frame = pd.DataFrame({"v": [1, 2]})

    for clash in frame[["v", "v"]], frame.rename_axis("v"), pd.DataFrame({1: [1], "1": [2]}):
        with pytest.raises(dt.Error, match="two columns would be named"):
            DataTable(clash)


@pytest.mark.parametrize(
    ("source", "dtype", "expected"),
    [
        (pd.Series([1, "a", np.nan]), "object", [1, "a", None]),
        (pd.Series([2**70, None]), "object", [2**70, None]),
        (pd.Series([Decimal("0.1"), pd.NA]), "object", [Decimal("0.1"), None]),
        (pd.Series(["a", np.nan, pd.NaT], dtype=object), "str", ["a", None, None]),
        (pd.Series([BIG, None], dtype=object), "int64", [BIG, None]),
        (pd.array([BIG, None], "Int64"), "int64", [BIG, None]),
        (pd.Index([2**64 - 1, None], dtype="UInt64"), "uint64", [2**64 - 1, None]),
        (pd.array([True, None], "boolean"), "bool", [True, None]),
        (pd.Categorical([BIG, None]), "int64", [BIG, None]),
        (pd.cut([1, 9], [0, 5]), "category", ["(0, 5]", None]),
        (pd.arrays.SparseArray([0, 3]), "int64", [0, 3]),
        (pd.Series([1, 2]).array, "int64", [1, 2]),
        (pd.Series([], dtype="str"), "str", []),
    ],
)
def test_pandas_columns(source, dtype, expected):
    for column in Column(source), DataTable(pd.DataFrame({"x": source}))["x"]:
        assert (column.dtype, column.to_list()) == (dtype, expected)


@pytest.mark.parametrize("ordered", [False, True])
def test_pandas_categories_keep_their_order_and_unused_levels(ordered):
    column = Column(pd.Categorical(["a", None], ["z", "a"], ordered))

    assert (column.levels, column.to_list()) == (("z", "a"), ["a", None])


def test_dates_beyond_pythons_survive_pandas():
    column = Column(np.array(["12031-01-01", "-0500-01-01", "2031-01-01"], "datetime64[D]"))

    assert Column(column.to_pandas()).equals(column)
    assert column[2:].to_pandas().dtype == object


def test_pandas_own_types_come_back():
    frame = pd.DataFrame({"p": pd.period_range("2031", periods=2, freq="M")})

    pd.testing.assert_frame_equal(DataTable(frame).to_pandas(), frame)


# Polars


def test_a_polars_categorical_sorts_as_it_does_there():
    frame = pl.DataFrame({"c": pl.Series(["b", "c", "a"], dtype=pl.Categorical)})

    for source in frame, pa.table(frame):
        assert DataTable(source)[order("c"), "c"].to_list() == frame["c"].sort().to_list()


def test_polars_wide_integers_are_narrowed_or_refused():
    assert Column(pl.Series([BIG, None], dtype=pl.Int128)).equals(Column([BIG, None]))
    with pytest.raises(OverflowError):
        Column(pl.Series([2**70], dtype=pl.Int128))


@pytest.mark.parametrize(("zone", "there"), [("+05:30", "UTC"), ("-03:00", "Etc/GMT+3")])
def test_polars_gets_the_same_instants(zone, there):
    column = Column(pa.array([10**9, None], pa.timestamp("s", zone)))

    series = column.to_polars()

    assert series.dtype == pl.Datetime("ms", there)
    assert series.to_list() == column.to_list()


def test_seconds_do_not_wrap_in_polars():
    with pytest.raises(OverflowError, match="In column 't': Polars counts milliseconds"):
        DataTable(t=pa.array([2**62], pa.duration("s"))).to_polars()


@pytest.mark.parametrize(
    "array",
    [
        pa.array([Decimal(1)], pa.decimal256(50)),
        pa.array([(1, 2, 3)], pa.month_day_nano_interval()),
    ],
    ids=["panic", "error"],
)
def test_a_type_that_polars_lacks_is_named(array):
    with pytest.raises(dt.Error, match="column 'x': Polars has no type for"):
        DataTable(x=array).to_polars()


def test_a_lazy_frame_is_told_to_collect():
    with pytest.raises(dt.Error, match=r"\.collect\(\)"):
        DataTable(pl.LazyFrame({"a": [1]}))


# DuckDB


def test_duckdb_finds_a_table_by_its_name_and_sees_updates():
    sales = DataTable(shop=dt.factor(["a", None, "a"]), id=[BIG, None, 1], note=["x", "", None])
    query = "select a.* from sales a join sales b on a.id is not distinct from b.id order by a.id"

    with duckdb.connect() as connection:
        assert DataTable(connection.sql(query)).to_dict() == sales[order("id")].to_dict()
        sales[f.id == 1, let(id=2)]
        assert connection.sql("select min(id) from sales").fetchall() == [(2,)]


def test_duckdb_types():
    query = """select 'a'::enum('z', 'a') e, 18446744073709551615::ubigint u, null::date d,
        timestamptz '2031-01-01 00:00:00+00' t, sum(3) s"""

    with duckdb.connect() as connection:
        table = DataTable(connection.sql(query))

    moment = datetime.datetime(2031, 1, 1, tzinfo=datetime.UTC)
    assert table.rows() == [("a", 2**64 - 1, None, moment, 3)]
    assert table["e"].levels == ("z", "a")
    assert table["s"].astype(int).equals(Column([3]))


def test_an_offset_gets_its_colon():
    kind = pa.timestamp("s", "+0100")
    table = DataTable(t=pa.array([1], kind), nested=pa.array([[1]], pa.list_(kind)))
    frame = table.to_pandas()

    assert table.dtypes["t"] == "datetime[s, +01:00]"
    assert frame["t"][0].isoformat() == "1970-01-01T01:00:01+01:00"
    assert frame["nested"][0] == [frame["t"][0]]
    assert table["t"].dt.tz_convert("-0330").dtype == "datetime[s, -03:30]"


@pytest.mark.parametrize("kind", [pa.json_(), pa.opaque(pa.string(), "shape", "maker")])
def test_an_extension_comes_back_from_polars(kind):
    values = pa.array(["1", None, '"longer than twelve bytes"'], kind)
    table = DataTable(j=values, nested=pa.StructArray.from_arrays([values], ["j"]))

    back = DataTable(table.to_polars())

    assert back[::-1].to_dict() == table[::-1].to_dict()
    assert back.to_arrow()["j"].type.extension_name == kind.extension_name


@pytest.mark.parametrize("kind", [pa.timestamp("ns"), pa.timestamp("s", "UTC"), pa.duration("us")])
def test_the_least_time_does_not_become_missing(kind):
    table = DataTable(t=pa.array([-(2**63), 0], kind))

    for export in table.to_pandas, table["t"].to_numpy:
        with pytest.raises(OverflowError, match="would take it for missing"):
            export()
    if kind.unit != "ns":
        with pytest.raises(OverflowError, match="would take it for missing"):
            table.to_dict()
    assert table.to_arrow()["t"].cast(pa.int64())[0].as_py() == -(2**63)
    assert f"{-(2**63)} {kind.unit}" in repr(table)
    assert table[[None, 1]].to_pandas()["t"].isna().tolist() == [True, False]


@pytest.mark.parametrize("kind", [pa.timestamp("s"), pa.duration("s")])
def test_nested_seconds_do_not_wrap_in_polars(kind):
    nested = pa.struct([("times", pa.list_(kind))])
    made = Column(pa.array([{"times": [1, None]}, None, {"times": [2**62]}], nested))

    assert made[:2].to_polars().to_list() == made[:2].to_list()
    with pytest.raises(OverflowError, match="Polars counts milliseconds"):
        made.to_polars()


@pytest.mark.parametrize("make", [pa.array, list])
def test_the_width_of_a_row_counts_carried_values_and_objects(make):
    made = Column(make([b"x" * 1000] * 100))

    for part in made, made[:3]:
        assert 1000 < row_bytes(part._vector) < 1100
