"""Updates of a stored table do what they do in memory, and are there when it is opened again."""

import gzip
import io
import os
import threading

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from storage import (
    batchings,
    contents,
    every_type,
    is_close,
    named_files,
    on_disk,
    saved,
    segment_files,
)
from strategies import TYPES, tables

import ijby as dt
from ijby import GRP, DataTable, I, J, N, by, f, fi, having, keyby, let, on, rowid
from ijby.settings import override

pytestmark = pytest.mark.usefixtures("quick_disk")

PRICES = DataTable(s=["b", "z", None], price=[1.5, 2.0, 4.0])


def ledger(rows=40):
    random = np.random.default_rng(rows)
    labels = random.choice(np.array(["a", "b", "c", None]), rows).tolist()
    numbers = np.ma.masked_equal(random.integers(8, size=rows, dtype=np.int8), 0)
    return DataTable(
        g=random.integers(5, size=rows), n=numbers, s=labels, c=dt.factor(labels[::-1])
    )


def deleting(*brackets):
    return lambda t: t.__delitem__(brackets[0] if len(brackets) == 1 else brackets)


STATEMENTS = [
    lambda t: t.set(3, "n", 7),
    lambda t: t.set(-1, "n", 1000),
    lambda t: t.set(3, "n", None),
    lambda t: t.set(4, "s", "new"),
    lambda t: t.set(5, "c", "level"),
    lambda t: t.set(1, "g", 9),
    lambda t: t.set(2, "fresh", True),
    lambda t: t.set(2, "n", "text"),
    lambda t: t.set(999, "n", 1),
    lambda t: t[[7, 2, 7], let(n=[1, 2, 3])],
    lambda t: t[2:30, let(n=f.n + 1, c="wide")],
    lambda t: t[::-3, let(n=rowid())],
    lambda t: t[f.g == 2, let(n=0.5, s=None)],
    lambda t: t[f.g > 99, let(never=f.n)],
    lambda t: t[(f.g == 1) & (f.n > 5), let(c=f.s + "!")],
    lambda t: t[:, let(at=I, size=N, centred=f.g - f.g.mean())],
    lambda t: t[:, let(n=None)],
    lambda t: t[:, let(c=f.s.astype("category"))],
    lambda t: t[:, let(s=f.g.cumsum().astype(str))],
    lambda t: t[:, let(mixed=f.g.map(lambda g: None if g < 2 else g if g < 4 else 0.5))],
    lambda t: t[:, let(nth=rowid(), group=GRP), by("g")],
    lambda t: t[f.n > 2, let(n=lambda g: g.max()), by("s"), having(N > 3)],
    lambda t: t[:, let(lambda g: {"some": len(g)}), by("g"), having(f.g.max() > 2)],
    lambda t: t[:, let(size=N), keyby("s")],
    lambda t: t[:, let(g=f.n > 3)],
    lambda t: t[:, let(bin=f.n.qcut(2), c=(-f.g).astype("category")), by("g")],
    lambda t: t[f.g > 1, let(c=dt.fctr(f.s), kept=f.c.droplevels())],
    lambda t: t[:, let(late=lambda g: np.nan if g[0] < 3 else "k"), by("g")],
    lambda t: t[:, let(nan=np.nan)].set(7, "nan", "text"),
    lambda t: t[DataTable(g=[1] * 30, w=2), let(w=fi.w.sum() + N), on("g")],
    lambda t: t[PRICES, let(price=fi.price * f.g), on("s")],
    lambda t: t[PRICES, let(n=N), on("s", mult="last")],
    lambda t: t[~PRICES, let(n=-1), on("s")],
    lambda t: t[J(3), let(n=3), on("g")],
    lambda t: t.__setitem__("g", list(range(len(t)))),
    lambda t: t.append(t[:2]),
    lambda t: t.append(t),
    lambda t: t.append(t[:1][:, let(n=0.25, c="more", s=None)]),
    lambda t: t.append(DataTable(other=[1])),
    lambda t: t.setkey("g"),
    lambda t: t.setkey("s", "n"),
    lambda t: t.setkey("c"),
    lambda t: t.setkey(None),
    lambda t: t.setindex("s", "g"),
    lambda t: t.setindex(None),
    lambda t: t.setorder(-f.s, f.g % 2, na_last=False),
    lambda t: t.setorder(f.g.rev()),
    lambda t: t.setcolorder("s"),
    lambda t: t.setnames({"g": "n", "n": "g"}).setnames({"g": "n", "n": "g"}),
    deleting(f.g == 0),
    deleting(slice(3, 9)),
    deleting([0, -1, 0]),
    deleting(PRICES[:1], on("s")),
    deleting(slice(None), "fresh"),
]


def applied(statement, table):
    try:
        statement(table)
    except dt.Error as error:
        return type(error)
    return None


@settings(max_examples=3 * settings.default.max_examples)
@given(st.lists(st.integers(0, len(STATEMENTS) - 1), min_size=1, max_size=6), batchings)
def test_any_sequence_of_statements(picks, batching):
    model = ledger()
    with on_disk(model) as (table, path):
        for statement in map(STATEMENTS.__getitem__, picks):
            error = applied(statement, model)
            with override(**batching):
                assert applied(statement, table) is error
            assert is_close(contents(table), contents(model))
        reopened = dt.open(path)
        assert is_close(contents(reopened), contents(model))
        with override(search_rows_per_probe=0.0):
            assert is_close(contents(reopened[f.s == "b"]), contents(model[f.s == "b"]))
        assert segment_files(path) == named_files(path)


@given(tables(a=TYPES, b=TYPES, max_size=60), batchings)
def test_an_external_sort_is_stable(table, batching):
    table[:, let(at=I)]
    with override(**batching), on_disk(table) as (stored, _):
        for sort in [lambda t: t.setorder(-f.b), lambda t: t.setkey("a").setindex("b", "a")]:
            assert contents(sort(stored)) == contents(sort(table))
        (names,) = table.indices
        assert np.array_equal(stored._frame.order_of(names), table._frame.order_of(names))


def test_cells_of_every_type_are_written_and_appended(tmp_path):
    model = every_type(200)
    table = saved(model, tmp_path)
    for each in model, table:
        for row in range(6):
            each[[row * 30], let({name: model[[row + 1], name] for name in model.names})]
            each.append(each[[row]])
    assert contents(dt.open(tmp_path)) == contents(model)


def written_bytes(monkeypatch):
    from ijby.store import folder, pages

    sizes, append = [], pages.append_to

    def counting(path, content, is_new):
        sizes.append(len(content))
        append(path, content, is_new)

    for module in folder, pages:
        monkeypatch.setattr(module, "append_to", counting)
    return sizes


def test_small_changes_write_little_and_leave_few_files(tmp_path, monkeypatch):
    table = saved(DataTable(v=np.arange(1_000_000), s="text"), tmp_path)
    sizes = written_bytes(monkeypatch)
    for step in range(300):
        table.set(step * 3331, "v", -step)
        table.append(DataTable(v=[step], s=[str(step)]))

    assert sum(sizes) / 600 < 20_000  # of a table of 12 MB
    assert len(segment_files(tmp_path)) < 12
    assert table[:, f.v.sum()] == sum(range(1_000_000)) - 3331 * sum(range(300))
    assert table[-2:].rows() == [(298, "298"), (299, "299")]


def test_rows_beyond_32_bits(tmp_path):
    rows, far = 2**33, 2**32 + 5
    with dt.create(tmp_path, {"id": "int32", "name": str, "kind": "category"}, rows) as table:
        table.set(far, "id", 7)
        table[[far + 1, -1], let(name="far", kind="k")]
        table.append(DataTable(id=[1], name=["end"], kind=[None]))

    table = dt.open(tmp_path)
    assert sum(file.stat().st_size for file in tmp_path.iterdir()) < 10_000
    assert (len(table), table[far, "id"], table[:, "id"][far]) == (rows + 1, 7, 7)
    assert table[far - 1 : far + 2].rows() == [(0, "", None), (7, "", None), (0, "far", "k")]
    assert table[[-2, 3, far], [I, "name"]].rows() == [(rows - 1, "far"), (3, ""), (far, "")]
    assert table[far - 9 : far + 9, I[f.id == 7]].to_list() == [far]
    assert (table[:, N], table.tail(1).rows()) == (rows + 1, [(1, "end", None)])
    assert f"{rows}      1  end" in repr(table)
    with pytest.raises(OverflowError, match="at once"):
        table[:, f.id.median()]


@pytest.mark.parametrize("batch_rows", [2, 1000])
def test_fread_into_settles_types_by_all_rows(batch_rows, tmp_path):
    text = "id,code,kind,x\n" + "1,12,z,\n" * 9 + "2,007,a,1.5\n"
    options = {"dtypes": {"kind": "category"}, "key": "kind"}
    packed = tmp_path / "rows.csv.gz"
    packed.write_bytes(gzip.compress(text.encode("utf-16")))
    expected = contents(dt.fread(text=text, **options))

    with override(batch_rows=batch_rows, batch_bytes=batch_rows, chunk_bytes=1):
        for source in packed, io.StringIO(text):
            with dt.fread(source, encoding="utf-16", into=tmp_path / "table", **options) as table:
                assert contents(table) == expected
    assert contents(dt.open(tmp_path / "table")) == expected


def test_fread_into_takes_files_with_different_columns(tmp_path):
    files = [io.StringIO("a,b\n1,x\n"), io.StringIO("a,c\n2.5,7\n")]
    assert dt.fread(files, fill=True, into=tmp_path).rows() == [(1, "x", None), (2.5, None, 7)]


def test_a_transaction_commits_as_one_or_not_at_all(tmp_path):
    table = saved(DataTable(v=np.arange(1000)), tmp_path)
    seen = []
    with table.transaction():
        table.set(0, "v", 50)[:, let(w=f.v * 2)]
        with pytest.raises(KeyError):
            table[:, let(z=f.absent)]
        reader = threading.Thread(target=lambda: seen.append(table[0].rows()))
        reader.start()
        reader.join()
        assert (table[0].rows(), dt.open(tmp_path)[0].rows(), *seen) == (
            [(50, 100)],
            [(0,)],
            [(0,)],
        )
    with pytest.raises(ZeroDivisionError), table.transaction():
        table[:, let(v=f.v + 1)].setkey("w")
        raise ZeroDivisionError

    for each in table, dt.open(tmp_path):
        assert (each[0].rows(), each.key) == ([(50, 100)], ())
    assert segment_files(tmp_path) == named_files(tmp_path)


def test_there_is_one_writer_at_a_time(tmp_path):
    table = saved(DataTable(v=[1]), tmp_path)
    for second in (lambda: dt.open(tmp_path, "r+")), (lambda: DataTable(v=[2]).save(tmp_path)):
        with pytest.raises(dt.Error, match="already has a writer"):
            second()
    table.save(tmp_path)
    table.close()
    dt.open(tmp_path, "r+").set(0, "v", 3)  # which is dropped, and so closed
    assert dt.open(tmp_path, "r+").rows() == [(3,)]


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_process_reads_but_does_not_write(tmp_path):
    table = saved(DataTable(v=[1]), tmp_path)
    if (child := os.fork()) == 0:
        is_refused = applied(lambda t: t.set(0, "v", 2), table) is not None
        table.close()
        os._exit(0 if is_refused and table.rows() == [(1,)] else 1)

    assert os.waitpid(child, 0)[1] == 0
    assert applied(lambda t: dt.open(tmp_path, "r+"), None) is not None
    assert table.set(0, "v", 3).rows() == [(3,)]


@pytest.mark.parametrize("at", [0, 9, 29, 33, 37, 39, 41, 42, 43, 47])
def test_a_read_only_table_says_how_to_get_another(at, tmp_path):
    table = saved(ledger(), tmp_path, "r")
    with pytest.raises(dt.Error, match=r'read-only.*mode="r\+".*DT\.copy\(\)'):
        STATEMENTS[at](table)
    assert contents(table) == contents(ledger())


def test_readers_keep_their_snapshot(tmp_path):
    values = np.arange(100_000)
    with saved(DataTable(v=values), tmp_path) as writer:
        reader, column, copy = dt.open(tmp_path), writer[:, "v"], writer.copy()
        writer.set(0, "v", -1)[:, let(v=f.v * 2)]
        copy.set(1, "v", 99)
        assert writer[:2].rows() == [(-2,), (2,)]
        writer[:, let(old=column)]
    assert np.array_equal(dt.open(tmp_path)[:, "old"], values)
    reader[:10].save(tmp_path)

    assert segment_files(tmp_path) == []
    assert np.array_equal(reader[:, "v"], values)
    assert np.array_equal(column, values)
    assert copy[:2].rows() == [(0,), (99,)]


def test_a_reader_that_opens_during_commits_sees_a_whole_state(tmp_path):
    table = saved(DataTable(a=np.zeros(2000), b=np.zeros(2000)), tmp_path)
    writer = threading.Thread(
        target=lambda: [table[:, let(a=f.a + 1, b=f.b - 1)] for _ in range(100)]
    )
    writer.start()
    while writer.is_alive():
        assert dt.open(tmp_path)[:, (f.a + f.b).abs().sum()] == 0
    assert table[0, "a"] == 100


def test_save_replaces_nothing_but_a_table(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    for path in tmp_path, tmp_path / "notes.txt":
        with pytest.raises(dt.Error, match=r"not a table|is a file"):
            DataTable(v=[1]).save(path)
        with pytest.raises(dt.Error, match=r"not a stored table|is a file"):
            dt.open(path, "r+")
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("notes.txt", "mine")]

    DataTable(v=[1]).save(tmp_path / "table")
    (tmp_path / "table" / "notes.txt").write_text("mine too")
    DataTable(v=[2]).save(tmp_path / "table")
    assert (tmp_path / "table" / "notes.txt").read_text() == "mine too"


def test_objects_are_refused_and_nothing_is_left(tmp_path):
    things = dt.Column([object()], object)
    with pytest.raises(TypeError, match="column 'o': Python objects cannot be stored"):
        DataTable(v=[1], o=things).save(tmp_path / "table")
    assert os.listdir(tmp_path) == []
    table = saved(DataTable(v=[1]), tmp_path)
    with pytest.raises(TypeError, match="cannot be stored"):
        table[:, let(o=things)]
    assert table.names == ("v",)


def test_values_that_were_left_out_are_not_stored(tmp_path):
    secret = 0x1122334455667788
    table = DataTable(s=["public", "hidden"] * 2000, v=[1, secret] * 2000)
    table[:, {"s": dt.fifelse(f.v == 1, f.s, None), "v": f.v + dt.fifelse(f.v == 1, 0, None)}].save(
        tmp_path
    )

    stored = b"".join(file.read_bytes() for file in tmp_path.iterdir())
    assert b"public" in stored
    assert b"hidden" not in stored
    assert secret.to_bytes(8, "little") not in stored


def test_a_function_cannot_change_the_table_that_it_updates(tmp_path):
    table = saved(DataTable(v=[1, 2]), tmp_path)
    with pytest.raises(dt.Error, match="while an update of it was running"):
        table[:, let(w=lambda v: len(table.set(0, "v", 9)))]
    assert table.rows() == [(1,), (2,)]


def test_a_last_batch_of_one_missing_value_does_not_decide_the_type(tmp_path):
    table = saved(DataTable(k=[7, 8, 9], w=[1.0, -1.0, None]), tmp_path)
    with override(batch_rows=2):
        table[:, let(k=f.w > 0)]
    assert contents(table["k"]) == ("bool", (), [True, False, None])
