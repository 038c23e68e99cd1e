"""Parquet and Arrow IPC."""

import datetime
import json
import os
import random

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from exchanged import CARRIED, any_tables, assert_same
from hypothesis import given
from hypothesis import strategies as st

import ijby as dt
from ijby import Column, DataTable, J
from ijby.settings import override

each_format = pytest.mark.parametrize("form", ["parquet", "ipc"])


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("columnar") / "table é"


def write(table, form, path, **options):
    getattr(table, f"write_{form}")(path, **options)


def read(form, path, columns=None):
    return getattr(dt, f"read_{form}")(path, columns)


def write_with_arrow(table, form, path):
    start = pq.ParquetWriter if form == "parquet" else pa.ipc.new_file
    with start(path, table.schema) as writer:
        writer.write_table(table)


@each_format
@given(table=any_tables(), keys=st.integers(0, 3), copies=st.integers(1, 4))
def test_types_values_and_key_survive(form, path, table, keys, copies):
    table = DataTable(table[list(range(len(table))) * copies or slice(0)], key=table.names[:keys])

    with override(chunk_rows=1):
        write(table, form, path)
        found = read(form, path)

    assert_same(found, table)
    assert found.key == table.key


@each_format
@pytest.mark.parametrize("rows", [[], [None], [None] * 20 + ["a"], ["a"] + [None] * 20])
def test_unused_levels_survive(form, path, rows):
    table = DataTable(c=dt.factor(rows, ["z", "a", "m"]))

    with override(chunk_rows=1):
        write(table, form, path)

    assert_same(read(form, path), table)


@each_format
def test_repeated_text_stays_text(form, path):
    table = DataTable(s=["b", "a", None, ""] * 500, nested=pa.array([{"x": "a", "y": "b"}] * 2000))

    write(table[:, ["nested", "s"]], form, path, compression="zstd")

    assert_same(read(form, path, ["s", "nested"]), table)


@each_format
def test_a_file_object_and_a_name_like_that_of_pandas_index(form, path):
    table = DataTable(__index_level_0__=[1, 2], x=0)
    write(table, form, path)

    with path.open("rb") as file:
        assert_same(read(form, file), table)


@each_format
def test_no_columns(form, path):
    write(DataTable(), form, path)

    assert read(form, path).shape == (0, 0)


@each_format
def test_columns_come_in_the_order_asked_with_what_is_left_of_the_key(form, path):
    table = DataTable({"a": [1, 2], "a.b": [4, 3], "c": ["x", "y"]}, key=["a", "a.b"])
    write(table, form, path)

    assert_same(read(form, path, ["c", "a"]), table[:, ["c", "a"]])
    assert read(form, path, ["c", "a"]).key == ("a",)
    assert read(form, path, "a.b").key == ()
    assert read(form, path, []).shape == (0, 0)
    with pytest.raises(KeyError, match=r"the file has no column 'C'\. Did you mean 'c'"):
        read(form, path, ["C"])
    with pytest.raises(dt.Error, match="named twice"):
        read(form, path, ["c", "c"])


@each_format
def test_a_key_that_another_tool_made_stale_is_dropped(form, path):
    write(DataTable(k=[1, 2, 3], key="k"), form, path)
    theirs = (
        pq.read_table(path) if form == "parquet" else pa.ipc.open_file(path.read_bytes()).read_all()
    )

    write_with_arrow(theirs.take([2, 0, 1]), form, path)
    assert read(form, path).key == ()
    write_with_arrow(theirs.take([0, 2]), form, path)
    assert read(form, path).key == ("k",)


@pytest.mark.parametrize(
    ("rows", "key"), [([1, 2, 3, None], ("k",)), ([3, 4, 1, 2], ()), ([None, 1], ())]
)
def test_parquets_own_claim_of_order_is_checked(path, rows, key):
    claim = [pq.SortingColumn(0)]
    pq.write_table(pa.table({"k": rows}), path, sorting_columns=claim, row_group_size=2)

    assert dt.read_parquet(path).key == key


@each_format
@pytest.mark.parametrize(
    "notes",
    [
        "{",
        "[" * 5000,
        json.dumps({"key": [["t"]], "seconds": 1, "levels": []}),
        json.dumps({"key": ["gone", "t"], "seconds": ["t", "b"], "levels": {"t": ["a"]}}),
        json.dumps({"key": ["b"], "seconds": [], "levels": {}}),
    ],
    ids=range(5),
)
def test_false_notes_change_nothing(form, path, notes):
    theirs = pa.table({"t": pa.array([1500], pa.timestamp("ms")), "b": [b""]})
    write_with_arrow(theirs.replace_schema_metadata({"ijby": notes}), form, path)

    assert_same(read(form, path), DataTable(theirs))
    assert read(form, path).key == ()


@pytest.mark.parametrize(
    "index",
    [
        pd.RangeIndex(5, 1, -2, name="id"),
        pd.Index([7, 1], name="id"),
        pd.Index([7, 1]),
        pd.Index(["a", "b"]),
    ],
)
def test_an_index_in_a_file_fares_as_in_a_dataframe(path, index):
    frame = pd.DataFrame({"v": [1.5, 2.5]}, index)
    frame.to_parquet(path)

    assert dt.read_parquet(path).to_dict() == DataTable(frame).to_dict()
    assert DataTable(pa.table(frame)).to_dict() == DataTable(frame).to_dict()
    assert dt.read_parquet(path, "v").names == ("v",)


@pytest.mark.parametrize("encoding", ["DELTA_BYTE_ARRAY", "DELTA_LENGTH_BYTE_ARRAY"])
def test_delta_encoded_text(path, encoding):
    rows = {"s": ["ab", "ab", None, "ac"] * 9}
    pq.write_table(pa.table(rows), path, use_dictionary=False, column_encoding=encoding)

    assert_same(dt.read_parquet(path), DataTable(rows))


def test_text_that_turns_to_delta_encoding_in_a_later_row_group(path):
    texts = ["same"] * 2048 + [f"k{row}" for row in range(2048)]
    options = "format parquet, parquet_version v2, row_group_size 2048"
    with duckdb.connect() as database:
        database.register("texts", pa.table({"s": texts}))
        database.execute(f"copy texts to '{path}' ({options})")
    metadata = pq.read_metadata(path)
    encodings = [str(metadata.row_group(at).column(0).encodings) for at in range(2)]

    assert ["DELTA" in each for each in encodings] == [False, True]
    assert dt.read_parquet(path).to_dict() == {"s": texts}


def write_int96(table, path):
    pq.write_table(table, path, 1, use_deprecated_int96_timestamps=True, store_schema=False)


def test_sparks_timestamps_do_not_wrap(path):
    times = [datetime.datetime(2020, 1, 2, 3), datetime.datetime.max, None, datetime.datetime.min]
    rows = {"n": [1, 2, 3, 4], "t": times, "nested": [[time] for time in times]}
    write_int96(pa.table(rows), path)

    assert dt.read_parquet(path).to_dict() == rows


def test_int96_keeps_nanoseconds_if_a_row_has_them(path):
    fine = pa.array([0, None, -1], pa.timestamp("ns"))
    table = pa.table({"coarse": pa.array([0, None, -1], pa.timestamp("us")), "fine": fine})
    write_int96(table, path)

    assert_same(dt.read_parquet(path), DataTable(table))


@pytest.mark.parametrize(("unit", "steps"), [("ns", [1, 2000]), ("us", [1, 2**57])])
def test_a_scan_finds_the_unit_of_int96(path, unit, steps):
    write_int96(table := pa.table({"t": pa.array(steps, pa.timestamp(unit))}), path)

    with override(partition_bytes=1):
        assert_same(dt.scan(path).collect(), DataTable(table))


def test_int96_with_nanoseconds_and_far_years_is_refused(path):
    table = pa.table({"t": [datetime.datetime(9999, 1, 1, microsecond=123_456)]})
    options = {"compression": None, "write_statistics": False}
    pq.write_table(table, path, use_deprecated_int96_timestamps=True, **options)
    even, odd = (nanoseconds.to_bytes(8, "little") for nanoseconds in (123_456_000, 123_456_789))
    path.write_bytes(path.read_bytes().replace(even, odd))

    with pytest.raises(dt.Error, match="column 't' has nanoseconds, and also years beyond"):
        dt.read_parquet(path)


@each_format
def test_columns_of_one_name_must_be_left_out(form, path):
    write_with_arrow(pa.table([[1], ["x"], [3]], names=["a", "a", "b"]), form, path)

    assert read(form, path, "b").rows() == [(3,)]
    with pytest.raises(dt.Error, match=r"several columns named 'a'.*columns="):
        read(form, path)


@each_format
@pytest.mark.skipif(not os.path.isdir("/dev/fd"), reason="a pipe needs a path")
def test_the_path_of_a_pipe(form, path):
    write(table := DataTable(x=[1, 2]), form, path)
    reading, writing = os.pipe()
    with open(writing, "wb") as pipe:
        pipe.write(path.read_bytes())

    with open(reading, "rb"):
        assert_same(read(form, f"/dev/fd/{reading}"), table)


def test_polars_reads_our_files_and_we_read_its(path):
    table = DataTable(
        s=["a", None], c=dt.factor(["b", "a"]), d=[datetime.date.min, None], x=CARRIED[2][1:]
    )
    frame = table.to_polars()

    for form in "parquet", "ipc":
        write(table, form, path)
        assert (
            getattr(pl, f"read_{form}")(path.read_bytes()).to_dict(as_series=False)
            == table.to_dict()
        )
        write(frame, form, path)
        assert_same(read(form, path), table)
    frame.write_ipc_stream(path)
    assert_same(dt.read_ipc(path, ["x", "s"]), table[:, ["x", "s"]])


@each_format
def test_a_table_and_its_file_are_independent(form, path):
    write(DataTable(k=np.arange(5000), key="k"), form, path)
    table, other = read(form, path), read(form, path)

    table.set(0, "k", 7)
    path.write_bytes(b"")

    assert table["k"][:2].to_list() == [7, 1]
    assert other[J(4999)].rows() == [(4999,)]


@each_format
def test_objects_take_one_type_for_the_whole_file(form, path):
    lists = [None] * 20 + [[1, 2]]

    with override(chunk_rows=1):
        write(DataTable(x=Column(lists, object)), form, path)

    assert read(form, path)["x"].to_list() == lists


@pytest.mark.parametrize(
    "column",
    [
        Column([object()]),
        Column(pa.array([2**62], pa.timestamp("s"))),
        Column(pa.array([(1, 2, 3)], pa.month_day_nano_interval())),
    ],
    ids=["object", "seconds", "interval"],
)
def test_a_write_that_fails_leaves_the_old_file(tmp_path, column):
    (target := tmp_path / "old").write_text("old")

    with pytest.raises(dt.Error):
        DataTable(x=column).write_parquet(target)

    assert target.read_text() == "old"
    assert os.listdir(tmp_path) == ["old"]


@each_format
def test_what_is_not_such_a_file_is_named(form, path):
    write(DataTable(x=range(100)), form, path)
    whole = path.read_bytes()

    for content in b"", b"a,b\n1,2\n", whole[:-1], whole[: len(whole) // 2]:
        path.write_bytes(content)
        with pytest.raises(dt.Error, match="table é' cannot be read as"):
            read(form, path)
    with pytest.raises(FileNotFoundError):
        read(form, path.with_name("absent"))
    with pytest.raises(TypeError, match="a path or a binary file object"):
        read(form, 0)


def test_a_changed_value_in_parquet_is_noticed(path):
    DataTable(x=[1, 0x1122334455667788, 2**62]).write_parquet(path, compression=None)
    path.write_bytes(path.read_bytes().replace(b"\x88\x77", b"\x89\x77"))

    with pytest.raises(dt.Error, match="damaged"):
        dt.read_parquet(path)


@each_format
def test_random_damage_raises_our_error_or_gives_a_usable_table(form, path):
    table = DataTable(k=[1, 2, None], s=["é", None, "b"], c=dt.factor(list("aba")), x=CARRIED[2])
    write(table.setkey("k"), form, path)
    whole, chance, refused = path.read_bytes(), random.Random(0), 0

    for _ in range(80):
        damaged = bytearray(whole)
        damaged[chance.randrange(len(whole))] = chance.choice([0, 1, 127, 128, 255])
        path.write_bytes(damaged)
        try:
            found = read(form, path)
        except dt.Error:
            refused += 1
        else:
            assert {len(values) for values in found.to_dict().values()} <= {len(found)}

    assert refused
