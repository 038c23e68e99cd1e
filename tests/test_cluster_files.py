"""`scan` reads what one machine would, and no more than needed; `write_parquet` is all or none."""

import gzip
import os
from datetime import timedelta

import fsspec
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from fsspec.implementations.memory import MemoryFileSystem
from storage import contents, every_type

import ijby as dt
from ijby import DataTable, J, N, by, f, let, on, order
from ijby.io import columnar
from ijby.settings import override


def sales(rows=1000):
    numbers = np.arange(rows)
    return DataTable(id=numbers, shop=(numbers % 7).astype(str), price=numbers / 4)


def written(folder, *tables, **options):
    for at, table in enumerate(tables):
        pq.write_table(pa.table(table), folder / f"{at}.parquet", **options)
    return folder


def test_every_type_is_written_and_scanned(tmp_path):
    table = every_type(40)[:, let(lot=dt.I % 3)]
    shuffled = dt.distribute(table, [0, 25, 0, 15])[:, let(lot=f.lot.max()), by("lot")]
    with override(partition_bytes=3000):
        shuffled.write_parquet(tmp_path / "out")
    assert len(os.listdir(tmp_path / "out")) > 1
    assert contents(dt.scan(tmp_path / "out").collect()) == contents(table)


def test_only_the_columns_and_row_groups_that_count_are_read(tmp_path, monkeypatch):
    table = dt.scan(written(tmp_path, sales()[:500], sales()[500:], row_group_size=100))
    read, add = [], columnar._Wanted.add
    monkeypatch.setattr(
        columnar._Wanted, "add", lambda *args: read.append(args[1].column_names) or add(*args)
    )
    for query, groups, names in [
        (lambda t: t[f.id.between(250, 350), f.price.sum()], 2, ["id", "price"]),
        (lambda t: t[:, let(double=f.price * 2)][f.id == 7, "shop"], 1, ["id", "shop"]),
        (lambda t: t[J([5, 995]), "price", on("id")], 2, ["id", "price"]),
        (lambda t: t[:, N, by("price")][f.price > 240], 1, ["price"]),
        (lambda t: t[f.shop == "9", N], 0, []),
    ]:
        read.clear()
        assert contents(query(table.copy()).collect()) == contents(query(sales()))
        assert read == [names] * groups


def test_statistics_never_hide_a_row(tmp_path):
    columns = {
        "x": pa.array([np.nan, None, -0.0, 0.1], pa.float32()),
        "u": pa.array([1, 2, 2**63, None], pa.uint64()),
        "s": ["é", "z", None, ""],
        "half": np.arange(4, dtype=np.float16),
    }
    table = dt.scan(written(tmp_path, columns, row_group_size=2))
    for i in [
        f.x == 0,
        f.x < 0.1,
        f.x > 0.1,
        f.x.isin([None]),
        f.u > 5,
        f.s > "z",
        f.s.isin([""]),
        f.half > 1,
    ]:
        assert table[i].collect().equals(DataTable(columns)[i])


def test_a_category_without_an_order_has_its_levels_sorted_across_row_groups(tmp_path):
    field = pa.field("c", pa.dictionary(pa.int32(), pa.string()), metadata={"_PL_CATEGORICAL2": ""})
    table = dt.scan(
        written(tmp_path, pa.table([list("zzba")], schema=pa.schema([field])), row_group_size=2)
    )
    assert table[order("c"), "c"].collect().to_list() == list("abzz")
    assert table.collect().equals(dt.read_parquet(tmp_path / "0.parquet"))


def test_long_text_makes_partitions_of_fewer_rows(tmp_path):
    rows = {"n": range(100), "text": [f"{n:01000}" for n in range(100)]}
    table = dt.scan(written(tmp_path, rows, row_group_size=10, write_statistics=False))
    with override(partition_bytes=25_000):
        assert [size.rows for size in table._step().whole().measured()] == [20] * 5
        assert len(table["n"]._step().whole().parts) == 1


def test_types_that_differ_are_unified_exactly(tmp_path):
    first = {"n": pa.array([1], pa.int8()), "c": pa.array(["z"]).dictionary_encode(), "s": [None]}
    second = {"s": ["text"], "n": [0.5], "c": pa.array(["a"]).dictionary_encode()}
    table = dt.scan(written(tmp_path, first, second))
    assert contents(table.collect()) == contents(
        dt.rbindlist([DataTable(first), DataTable(second)])
    )
    assert table[:, N, dt.keyby("c")].collect()["c"].to_list() == ["z", "a"]


@pytest.mark.parametrize(
    ("second", "message"),
    [
        ({"n": ["text"]}, r"'n' is float64 in .*0.parquet' and str in .*1.parquet'"),
        ({"m": [1.5]}, r"only one of .*0.parquet' and .*1.parquet' has the columns 'm', 'n'"),
        ({"n": [2**53 + 1]}, r"1.parquet': column 'n' has 9007199254740993 here"),
    ],
)
def test_files_that_cannot_be_unified_are_named(second, message, tmp_path):
    with pytest.raises(dt.Error, match=message):
        dt.scan(written(tmp_path, {"n": [0.5]}, second)).collect()


def test_folders_that_stand_for_columns_and_files_that_hold_no_rows(tmp_path):
    rows = {"year": [2030, 2031, 2031], "area": ["a b", "007", None], "v": [1, 2, 3]}
    pq.write_to_dataset(pa.table(rows), tmp_path, partition_cols=["year", "area"])
    (tmp_path / "_SUCCESS").touch()
    for source in tmp_path, f"{tmp_path}/*/*/*.parquet", sorted(tmp_path.glob("year=*")):
        assert dt.scan(source).collect()[:, list(rows)].to_dict() == rows
    table = dt.scan(tmp_path)
    next(tmp_path.glob("year=2030/*/*")).unlink()
    assert table[f.year > 2030, N].collect() == 2


def test_an_index_that_pandas_left_as_a_note_is_cut_with_the_rows(tmp_path):
    frame = pd.DataFrame({"v": range(10)}, pd.RangeIndex(100, 120, 2, name="id"))
    frame.to_parquet(path := tmp_path / "frame.parquet", row_group_size=3)
    with override(partition_bytes=1):
        assert dt.scan(path)[f.v > 4].collect().equals(dt.read_parquet(path)[f.v > 4])


def test_delimited_files_are_cut_between_records(tmp_path):
    table = sales()[:, let(note=dt.fifelse(f.id % 3 == 0, 'two\r\nlines, "quoted"', None))]
    dt.fwrite(table[:900], tmp_path / "a.csv")
    dt.fwrite(table[900:], tmp_path / "b.csv.gz")
    (tmp_path / "c.csv").touch()
    with override(partition_bytes=5000, chunk_bytes=300):
        scanned = dt.scan(tmp_path, dtypes={"shop": "category"})
    assert len(scanned._step().whole().parts) > 5
    assert contents(scanned.collect()) == contents(table[:, let(shop=dt.factor(f.shop))])


def test_delimited_files_get_the_types_that_all_their_rows_need(tmp_path):
    (tmp_path / "a.csv").write_text("zip,n,day,when,flag\n10115,1,,01/02/2031,1\n")
    (tmp_path / "b.csv").write_bytes(
        gzip.compress(b"zip,n,day,when,flag\n01067,2.5,2031-01-02,,true\n")
    )
    with pytest.warns(UserWarning, match="date_format"):
        table = dt.scan(tmp_path / "*.csv").collect()
    with pytest.warns(UserWarning, match="date_format"):
        assert contents(table) == contents(dt.fread(sorted(tmp_path.iterdir())))
    assert table["zip"].to_list() == ["10115", "01067"]


def test_any_file_system_of_fsspec(tmp_path):
    url = f"memory://{tmp_path.name}"
    dt.distribute(sales(), 3).write_parquet(f"{url}/out")
    with fsspec.open(f"{url}/sales.csv", "wb") as file:
        dt.fwrite(sales(), file)
    assert dt.scan(f"{url}/out")[f.id > 700].collect().equals(sales()[701:])
    assert dt.scan(f"{url}/*.csv", dtypes={"shop": str}).collect().equals(sales())


def test_numbers_in_names_are_in_the_order_of_their_values(tmp_path):
    written(tmp_path, *({"v": [at]} for at in range(12)))
    for source in tmp_path, tmp_path / "*.parquet":
        assert dt.scan(source)["v"].collect().to_list() == list(range(12))


def in_folders(root, *names):
    for at, name in enumerate(names):
        (root / name).mkdir(parents=True)
        written(root / name, {"v": [at]})


@pytest.mark.parametrize("pattern", ["", "*", "*/*.parquet", "**/*.parquet", "**", "[ab]/?.*"])
def test_a_folder_that_is_a_link_is_read(pattern, tmp_path):
    in_folders(tmp_path, "all/a", "elsewhere", "all/_temporary")
    (tmp_path / "all/b").symlink_to(tmp_path / "elsewhere")
    assert dt.scan(tmp_path / "all" / pattern)["v"].collect().to_list() == [0, 1]
    (tmp_path / "all/b").unlink()
    (tmp_path / "all/b").symlink_to(tmp_path / "all/a")
    with pytest.raises(dt.Error, match="would count twice"):
        dt.scan(tmp_path / "all" / pattern)


@pytest.mark.parametrize("pattern", ["", "*/*.parquet"])
def test_a_folder_that_cannot_be_read_is_not_passed_over(pattern, tmp_path, monkeypatch):
    in_folders(tmp_path, "open", "locked")
    scandir = os.scandir

    def refusing(path):  # permissions would not bind a superuser
        if path.endswith("locked"):
            raise PermissionError(path)
        return scandir(path)

    with monkeypatch.context() as patch, pytest.raises(PermissionError, match="locked"):
        patch.setattr(os, "scandir", refusing)
        dt.scan(tmp_path / pattern)


def test_objects_that_stand_for_folders_are_not_files(tmp_path, monkeypatch):
    folder, ls, find = f"/{tmp_path.name}", MemoryFileSystem.ls, MemoryFileSystem.find
    with monkeypatch.context() as patch:
        patch.setattr(MemoryFileSystem, "ls", lambda *args, **kw: [f"{folder}/", *ls(*args, **kw)])
        fsspec.filesystem("memory").mkdir(folder)
        dt.distribute(sales(), 2).write_parquet(f"memory:/{folder}")
    markers = [f"{folder}/", f"{folder}/old_$folder$"]
    monkeypatch.setattr(MemoryFileSystem, "find", lambda *args: [*markers, *find(*args)])
    assert dt.scan(f"memory:/{folder}").collect().equals(sales())


def test_a_store_that_fails_to_answer_does_not_pass_for_an_empty_one(tmp_path, monkeypatch):
    url, failures = f"memory://{tmp_path.name}", [TimeoutError()]
    dt.distribute(sales(), 2).write_parquet(url)

    def failing_once(method):
        def call(*args, **options):
            if failures:
                raise failures.pop()
            return method(*args, **options)

        return call

    monkeypatch.setattr(MemoryFileSystem, "exists", fsspec.AbstractFileSystem.exists)
    for name in "info", "ls":
        monkeypatch.setattr(MemoryFileSystem, name, failing_once(getattr(MemoryFileSystem, name)))
    with pytest.raises(TimeoutError):
        dt.distribute(sales(3), 1).write_parquet(url)
    assert dt.scan(url).collect().equals(sales())


def test_a_change_that_keeps_the_size_is_seen_without_an_mtime(tmp_path):
    system, path = fsspec.filesystem("memory"), f"/{tmp_path.name}.csv"
    system.pipe(path, b"a,b\n1,2\n")
    system.store[path].created -= timedelta(days=1)
    table = dt.scan(f"memory:/{path}")
    system.pipe(path, b"b,a\n2,1\n")
    with pytest.raises(dt.Error, match="has changed since"):
        table.collect()


def test_a_file_that_changed_or_is_damaged_is_named(tmp_path):
    table = dt.scan(written(tmp_path, sales(), sales()))
    (tmp_path / "1.parquet").write_bytes((tmp_path / "0.parquet").read_bytes()[:-9])
    with pytest.raises(dt.Error, match=r"1.parquet' has changed"):
        table.collect()
    with pytest.raises(dt.Error, match=r"1.parquet' cannot be read as Parquet"):
        dt.scan(tmp_path)
    with pytest.raises(FileNotFoundError, match="no file matches"):
        dt.scan(tmp_path / "*.csv")


def test_a_failed_write_leaves_nothing_that_looks_complete(tmp_path):
    table = dt.distribute(sales()[999, let(shop="last")], 4)
    with pytest.raises(dt.Error, match="'last'"):
        table[:, f.shop.astype(int)].write_parquet(tmp_path)
    sales().write_parquet(tmp_path / "part-00000-0123abcd.parquet")
    with pytest.raises(dt.Error, match="never finished"):
        dt.scan(tmp_path / "part-*")
    with pytest.raises(pa.ArrowInvalid):
        pq.read_table(tmp_path)

    table.write_parquet(tmp_path)
    assert pq.read_table(tmp_path).equals(table.collect().to_arrow())
    with pytest.raises(dt.Error, match="is left alone"):
        table.write_parquet(tmp_path)


def test_objects_are_not_written(tmp_path):
    table = dt.distribute(sales(4), [2, 0, 2])[:, let(pair=f.id.map(lambda n: (n, n)))]
    with pytest.raises(dt.Error, match="objects in 'pair'"):
        table.write_parquet(tmp_path / "out")
    assert not os.listdir(tmp_path)
