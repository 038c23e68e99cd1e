"""Whatever befalls a writer or the files, a stored table is whole, or says that it is not."""

import errno
import gc
import itertools
import os
import shutil
import signal
import subprocess
import sys
from operator import setitem
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from storage import contents, every_type, named_files, rewrite, saved, segment_files

import ijby as dt
from ijby import DataTable, J, _native, by, f, let, on
from ijby.settings import override
from ijby.store import folder, manifest, pages

KEPT = Path(__file__).parent / "stored"
needs_fork = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")


def ledger():
    numbers = np.arange(3000)
    return DataTable(k=numbers // 2, v=numbers * 7 % 1000, s=(numbers % 9).astype(str), key="k")


def in_one_transaction(path):
    with dt.open(path, "r+") as table, table.transaction():
        table.set(1, "v", -1)[:, let(w=f.v * 2)].setkey("w")


def sorted_in_runs(path):
    with override(batch_bytes=1500, batch_rows=1500):
        dt.open(path, "r+").setkey("v")


def read_into(path):
    dt.fread(text="a,b\n" + "1,x\n" * 1000, into=path)


CHANGES = {
    "set": lambda path: dt.open(path, "r+").set(5, "k", -1),
    "append": lambda path: dt.open(path, "r+").append(ledger()[:900]),
    "let": lambda path: dt.open(path, "r+")[:, let(k=-f.k, w=1)],
    "setkey": lambda path: dt.open(path, "r+").setkey("s", "v"),
    "external sort": sorted_in_runs,
    "transaction": in_one_transaction,
    "save": lambda path: ledger()[::-1].save(path),
    "fread": read_into,
}


def fail_at(step, fail, monkeypatch):
    """Calls `fail` in place of that step of writing. A write gets half way first."""
    steps = itertools.count()

    def guarded(real, halfway=lambda *args, **options: None):
        def call(*args, **options):
            if next(steps) == step:
                halfway(*args, **options)
                fail()
            return real(*args, **options)

        return call

    append = pages.append_to
    writing = guarded(
        append, lambda path, data, is_new: append(path, data[: len(data) // 2], is_new)
    )
    for module in folder, pages:
        monkeypatch.setattr(module, "append_to", writing)
    monkeypatch.setattr(os, "fsync", guarded(lambda descriptor: None))
    for name in "replace", "remove":
        monkeypatch.setattr(os, name, guarded(getattr(os, name)))
    return steps


def states_after_each_step(change, attempt, tmp_path):
    """Which state each failure leaves, until the change gets to its end untouched."""
    ledger().save(tmp_path / "after")
    change(tmp_path / "after")
    states = {"before": contents(ledger()), "after": contents(dt.open(tmp_path / "after"))}
    path, found = tmp_path / "table", []
    has_failed = True
    while has_failed:
        ledger().save(path)
        has_failed = attempt(len(found), path)
        with dt.open(path, "r+") as table:
            (state,) = (name for name, expected in states.items() if contents(table) == expected)
        assert sorted(os.listdir(path)) == [*named_files(path), "table.ijby", "writer.lock"]
        found.append(state)
    return found


@needs_fork
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("name", CHANGES)
def test_a_writer_is_killed_at_every_step(name, tmp_path, monkeypatch, quick_disk):
    def attempt(step, path):
        if (child := os.fork()) == 0:
            try:
                fail_at(step, lambda: os.kill(os.getpid(), signal.SIGKILL), monkeypatch)
                CHANGES[name](path)
                os._exit(0)
            finally:
                os._exit(1)
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        assert status in (0, -signal.SIGKILL)
        return status != 0

    states = states_after_each_step(CHANGES[name], attempt, tmp_path)

    assert [state for state, _ in itertools.groupby(states)] == ["before", "after"]
    assert states.count("after") > 1


@pytest.mark.parametrize("error", [OSError(errno.ENOSPC, "full"), KeyboardInterrupt()], ids=repr)
@pytest.mark.parametrize("name", CHANGES)
def test_a_write_fails_at_every_step(name, error, tmp_path, quick_disk):
    def fail():
        raise type(error)(*error.args)

    def attempt(step, path):
        with pytest.MonkeyPatch.context() as patch:
            steps = fail_at(step, fail, patch)
            try:
                CHANGES[name](path)
            except type(error):
                return True
        return next(steps) > step

    states = states_after_each_step(CHANGES[name], attempt, tmp_path)

    assert (states[0], states[-1]) == ("before", "after")


def test_a_writer_goes_on_after_a_failure_and_agrees_with_the_disk(tmp_path, quick_disk):
    table = saved(ledger(), tmp_path)

    def fail():
        raise OSError(errno.ENOSPC, "full")

    failures = 0
    for step in range(12):
        with pytest.MonkeyPatch.context() as patch:
            fail_at(step, fail, patch)
            try:
                table[:, let(v=f.v + 1)]
            except OSError:
                failures += 1
        assert contents(table) == contents(dt.open(tmp_path))
    assert 0 < failures < 12


def disk_dies_after_the_rename(monkeypatch):
    rename = os.replace

    def fail(*arguments):
        raise OSError(errno.EIO, "Input/output error")

    def rename_and_die(*paths):
        rename(*paths)
        monkeypatch.setattr(os, "fsync", fail)
        monkeypatch.setattr(manifest, "_content", fail)

    monkeypatch.setattr(os, "replace", rename_and_die)


@pytest.mark.parametrize("name", CHANGES)
def test_an_error_after_the_commit_says_that_the_change_was_made(name, tmp_path):
    for path in "expected", "table":
        ledger().save(tmp_path / path)
    CHANGES[name](tmp_path / "expected")
    with pytest.MonkeyPatch.context() as patch:
        disk_dies_after_the_rename(patch)
        with pytest.raises(OSError, match="has been made, so do not repeat it") as caught:
            CHANGES[name](tmp_path / "table")
    assert (caught.value.errno, hasattr(caught.value, "__notes__")) == (errno.EIO, False)
    assert contents(dt.open(tmp_path / "table")) == contents(dt.open(tmp_path / "expected"))


def test_a_writer_keeps_a_commit_that_the_disk_did_not_confirm(tmp_path):
    table = saved(ledger(), tmp_path)
    with pytest.MonkeyPatch.context() as patch, pytest.raises(OSError):
        disk_dies_after_the_rename(patch)
        table[:, let(v=-1)]
    assert table[:, f.v.sum()] == -3000
    with table.transaction():
        table.set(0, "v", 0)
        assert dt.open(tmp_path)[:, f.v.sum()] == -3000
    assert dt.open(tmp_path)[:, f.v.sum()] == -2999


def test_an_error_before_the_commit_says_once_that_nothing_changed(tmp_path, monkeypatch):
    table = saved(ledger(), tmp_path)

    def fail():
        raise OSError(errno.ENOSPC, "full")

    fail_at(0, fail, monkeypatch)
    with pytest.raises(OSError) as caught, table.transaction():
        table[:, let(v=-1)]
    assert caught.value.__notes__ == [f"The table in {str(tmp_path)!r} is as it was."]


def test_all_is_on_the_disk_before_the_manifest_names_it(tmp_path, monkeypatch):
    table, events, sync, rename = saved(ledger(), tmp_path), [], folder._sync, os.replace
    before = segment_files(tmp_path)
    monkeypatch.setattr(
        folder, "_sync", lambda path, **how: (events.append(Path(path).name), sync(path, **how))
    )
    monkeypatch.setattr(os, "replace", lambda *paths: (events.append("rename"), rename(*paths)))

    table[:, let(w=f.v + 1)]

    (new,) = set(segment_files(tmp_path)) - set(before)
    assert events == [new, tmp_path.name, "table.ijby.new", "rename", tmp_path.name]


@pytest.mark.skipif(os.name != "posix", reason="needs links")
def test_a_writer_stays_with_its_table_when_a_link_moves(tmp_path):
    for name in "ab":
        DataTable(v=[name]).save(tmp_path / name)
    (link := tmp_path / "link").symlink_to("a")
    table = dt.open(link, "r+")
    link.unlink()
    link.symlink_to("b")
    table.set(0, "v", "new")
    assert [dt.open(tmp_path / name)[0, "v"] for name in "ab"] == ["new", "b"]


@pytest.mark.skipif(os.name != "posix", reason="needs to remove open files")
@pytest.mark.parametrize("remove", [shutil.rmtree, lambda path: (path / "writer.lock").unlink()])
def test_a_writer_that_lost_its_lock_harms_no_other_table(remove, tmp_path):
    table = saved(DataTable(v=[1]), path := tmp_path / "table")
    with pytest.raises(dt.Error, match="moved or removed"), table.transaction():
        table.set(0, "v", 2)
        remove(path)
        ledger().save(path)
    with pytest.raises(dt.Error, match="moved or removed"):
        table.set(0, "v", 3)
    assert dt.open(path).equals(ledger())


@needs_fork
def test_a_forked_child_does_not_commit_its_parents_transaction(tmp_path):
    table, child = saved(DataTable(v=[1]), tmp_path), None
    try:
        with pytest.raises(ZeroDivisionError), table.transaction():
            table.set(0, "v", 2)
            if child := os.fork():
                os.waitpid(child, 0)
                raise ZeroDivisionError
    finally:
        if child == 0:
            os._exit(0)
    assert dt.open(tmp_path).rows() == table.rows() == [(1,)]


@needs_fork
def test_a_forked_child_that_drops_a_writer_leaves_it_its_lock(tmp_path):
    table = saved(DataTable(v=[1]), tmp_path)
    if not (child := os.fork()):
        del table
        gc.collect()
        os._exit(0)
    os.waitpid(child, 0)
    with pytest.raises(dt.Error, match="already has a writer"):
        dt.open(tmp_path, "r+")
    assert table.set(0, "v", 2).rows() == [(2,)]


@pytest.mark.parametrize("make", [lambda path: path.write_text("notes"), DataTable(v=[1]).save])
def test_a_namesake_of_the_manifest_does_not_make_a_table(make, tmp_path):
    make(tmp_path / "table.ijby")
    with pytest.raises(dt.Error, match="is left alone"):
        ledger().save(tmp_path)
    assert os.listdir(tmp_path) == ["table.ijby"]


def test_a_table_with_a_ruined_manifest_can_be_saved_over(tmp_path):
    ledger().save(tmp_path)
    (tmp_path / "table.ijby").write_bytes(bytes(100))
    assert saved(DataTable(v=[1]), tmp_path).rows() == [(1,)]


def test_mistaken_paths_are_explained(tmp_path):
    with pytest.raises(dt.Error, match="the path is empty"):
        ledger().save("")
    with pytest.raises(dt.Error, match=r"use dt\.open"):
        dt.fread(tmp_path)


def test_what_is_left_of_a_first_save_is_named_and_can_be_replaced(tmp_path):
    (tmp_path / "0123456789abcdef.segment").write_bytes(b"half")
    with pytest.raises(dt.Error, match="never finished"):
        dt.open(tmp_path)
    DataTable(v=[1]).save(tmp_path)
    assert sorted(os.listdir(tmp_path)) == ["table.ijby", "writer.lock"]


# Damage


def read_all(path):
    table = dt.open(path)
    searched = table[J("a")], table[f.date > "2031-01-01"], table[::-50]
    return contents(table), list(map(contents, searched))


@pytest.fixture
def copy(tmp_path):
    return Path(shutil.copytree(KEPT / "1", tmp_path / "table"))


def kept_table(start=lambda table: table):
    """How tests/stored/1 was made, with `start` saving the table and opening it."""
    table = start(every_type(600))
    table.append(every_type(30))
    table[:, let(filled=None)][:, let(mostly_missing=None)][[7], let(mostly_missing=1.5)]
    table.setkey("str")
    table[[3, 500], let(int64=-5, category="added", bool=True)]
    return table.setindex("date")


def test_the_first_format_opens_whole(copy):
    assert contents(dt.open(copy)) == contents(kept_table())
    assert dt.open(copy, "r+").append(kept_table()).nrow == 1260
    assert dt.open(KEPT / "1-zeros").rows() == [(0, ""), (0, "set"), *[(0, "")] * 18, (1, "more")]


def test_the_checksum_is_xxh64():
    known = {b"": 0xEF46DB3751D8E999, b"a": 0xD24EC4F1A98C6E5B, b"abc": 0x44BC2CF5AD770999}
    known[b"Nobody inspects the spammish repetition"] = 0xFBCEA83C8A378BF1
    assert {text: _native.checksum(memoryview(text), 0) for text in known} == known


@given(st.data())
def test_a_changed_byte_or_a_cut_is_found(copy, data):
    file = copy / data.draw(st.sampled_from(["table.ijby", *segment_files(copy)]))
    sound = file.read_bytes()
    at, bit = data.draw(st.integers(0, len(sound) - 1)), data.draw(st.integers(0, 7))
    expected = read_all(copy)
    try:
        file.write_bytes(sound[:at])
        with pytest.raises(dt.Error, match="damaged"):
            dt.open(copy)
        file.write_bytes(sound[:at] + bytes([sound[at] ^ 1 << bit]) + sound[at + 1 :])
        try:
            found = read_all(copy)
            dt.open(copy)._frame.orderings()
        except dt.Error as error:
            assert "damaged" in str(error) or "Upgrade" in str(error)
        else:
            assert found == expected  # it was padding
    finally:
        file.write_bytes(sound)


def test_a_lookup_that_damage_misleads_raises(tmp_path):
    DataTable(k=np.arange(100_000), key="k").save(tmp_path)
    file = tmp_path / segment_files(tmp_path)[0]
    content = bytearray(file.read_bytes())
    content[50_000 * 8 + 6] = 1  # the first cell that a search looks at
    file.write_bytes(content)

    assert dt.open(tmp_path)[J(10)].rows() == [(10,)]
    with pytest.raises(dt.Error, match="fails its checksum"):
        dt.open(tmp_path)[J(90_000)]


@given(st.data())
def test_a_forged_store_never_crashes(copy, monkeypatch, data):
    for check in "is_sound", "are_sound":
        monkeypatch.setattr(_native, check, lambda *arguments: True)
    file = copy / data.draw(st.sampled_from(segment_files(copy)))
    sound, described = file.read_bytes(), (copy / "table.ijby").read_bytes()
    forged = bytearray(sound)
    for at in data.draw(st.lists(st.integers(-120, len(sound) - 1), max_size=4)):
        forged[at] = data.draw(st.sampled_from([0, 1, 0x7F, 0x80, 0xFF]))

    def forge(table):
        entry = data.draw(st.sampled_from(table["columns"] + table["indices"]))
        entry = data.draw(st.sampled_from([table, entry, entry["extents"][0]]))
        odd = st.sampled_from(
            [None, -1, 0, 2, 10**30, "str", "int8", "object", [], [[]], {}, {"arrow": "AAAA"}]
        )
        entry[data.draw(st.sampled_from(sorted(entry)))] = data.draw(odd)

    try:
        file.write_bytes(forged)
        if data.draw(st.booleans()):
            rewrite(copy, forge)
        try:
            table = dt.open(copy)
            columns = [table[:, name].to_list() for name in table.names]
            table[::-50], repr(table), table[:, dt.N, by("str", "category")]
            table[table[:2], on("date")]
        except dt.Error:
            return
        assert all(len(column) == len(table) for column in columns)
    finally:
        file.write_bytes(sound)
        (copy / "table.ijby").write_bytes(described)


@pytest.mark.parametrize(
    ("place", "value"),
    [(0, 999), (1, 2**40), (1, -1), (1, 2**70), (1, 0.0), (3, 0), (4, 2**40), (5, -2), (6, 2**40)],
)
def test_a_false_directory_in_the_manifest_is_damage(place, value, tmp_path):
    DataTable(v=[str(n) for n in range(1000)]).save(path := tmp_path / "table")
    rewrite(path, lambda table: setitem(table["columns"][0]["extents"][0]["only"], place, value))

    with pytest.raises(dt.Error, match="is damaged"):
        dt.open(path).to_dict()


def test_a_newer_format_asks_for_an_upgrade(copy):
    (copy / "table.ijby").write_bytes(b"ijby table 2 whatever comes")
    with pytest.raises(dt.Error, match=r"has format 2.*Upgrade ijby"):
        dt.open(copy)


def test_a_lost_file_is_named(copy):
    lost = segment_files(copy)[0]
    (copy / lost).unlink()
    with pytest.raises(dt.Error, match=f"damaged: {lost} is not there"):
        dt.open(copy, "r+")


@pytest.mark.skipif(os.name != "posix", reason="needs links")
def test_a_store_reaches_no_file_outside_its_folder(tmp_path):
    DataTable(v=np.arange(1000)).save(path := tmp_path / "table")
    (name,) = segment_files(path)
    (path / name).rename(tmp_path / name)
    (path / name).symlink_to(tmp_path / name)
    with pytest.raises(dt.Error, match="is a link"):
        dt.open(path)
    rewrite(path, lambda table: table["columns"][0]["extents"][0].update(name=f"../{name[:16]}"))
    with pytest.raises(dt.Error, match="does not describe a table"):
        dt.open(path)


# Size


@pytest.mark.parametrize("text", [False, True])
def test_a_lookup_or_a_roll_reads_few_pages(text, tmp_path):
    keys = np.arange(1_000_000) // 10
    table = DataTable(k=keys, t=np.arange(1_000_000) * 2, v=keys * 0.5)
    table[:, let(k=f.k.astype(str) if text else f.k)].setkey("k", "t").setindex("v").save(tmp_path)
    key = "54321" if text else 54321
    probes = DataTable(k=[key], t=[1_086_425])

    for query, expected in [
        (lambda t: t[J(key)].nrow, 10),
        (lambda t: t[f.k == key, lambda t: t.min()], 1_086_420),
        (lambda t: t[f.v == 54321 / 2, dt.N], 10),
        (lambda t: t[probes, dt.fx.t, on("k", "t", roll=True)].to_list(), [1_086_424]),
    ]:
        stored = dt.open(tmp_path)
        assert query(stored) == expected
        columns = [*stored._state.columns.values(), *stored._state.indices.values()]
        pages_read = np.concatenate([s.pages._native[-1] for c in columns for s in c.segments()])
        assert pages_read.sum() < 60 < len(pages_read) / 25


UNDER_A_CAP = """
import resource, sys
import numpy as np, pyarrow
import ijby as dt
from ijby import by, f, let, settings

settings.override(batch_bytes=1 << 21, threads=1)
table = dt.create(sys.argv[1], {"g": "int64"}, 8_000_000)
used = next(int(line.split()[1]) for line in open("/proc/self/status") if "VmData" in line)
resource.setrlimit(resource.RLIMIT_DATA, (used * 1024 + 60_000_000,) * 2)

table[:, let(g=dt.I * 7919 % 1000, v=dt.I % 5 * 1.0)].setkey("g")
print(table[:, f.v.sum(), by("g")][:, f.V1.sum()], table[:, f.v.median(), by("g")].nrow)
try:
    table[f.v > 0, ["g", f.v + 1]]
except dt.Error as error:
    print(isinstance(error, MemoryError))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's limit on data")
@pytest.mark.skipif("IJBY_SANITIZED" in os.environ, reason="needs the usual allocator")
def test_a_table_of_twice_the_memory_is_sorted_and_grouped(tmp_path):
    environment = os.environ | {"ARROW_DEFAULT_MEMORY_POOL": "system"}
    command = [sys.executable, "-c", UNDER_A_CAP, tmp_path]
    output = subprocess.check_output(command, env=environment, text=True)
    assert output.split() == ["16000000.0", "1000", "True"]
