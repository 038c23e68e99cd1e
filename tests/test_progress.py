"""Progress bars, and Ctrl-C."""

import contextlib
import os
import signal
import subprocess
import sys
import textwrap

import pytest

import ijby as dt
from ijby import DataTable, by
from ijby.settings import override

pty = pytest.importorskip("pty")
termios = pytest.importorskip("termios")


def on_terminal(work):
    """What `work` writes to stderr, when that is a terminal."""
    screen, line = pty.openpty()
    termios.tcsetwinsize(line, (24, 80))
    with open(line, "w", encoding="utf-8") as stream, contextlib.redirect_stderr(stream):
        work()
    written = b""
    with open(screen, "rb", buffering=0) as reader, contextlib.suppress(OSError):  # at its end
        while more := reader.read(4096):
            written += more
    return written.decode()


def per_group():
    assert DataTable(g=range(50))[:, lambda g: g[0], by("g")][:, 1].to_list() == list(range(50))


def test_a_terminal_gets_a_bar_that_is_then_wiped():
    with override(progress_seconds=0.0):
        written = on_terminal(per_group)

    assert "groups:" in written
    assert "1/50" in written
    assert "\n" not in written
    assert not written.rstrip("\r").rpartition("\r")[2].strip()


@pytest.mark.parametrize(("form", "label"), [("parquet", "Parquet"), ("ipc", "Arrow IPC")])
def test_files_show_progress(tmp_path, form, label):
    def work():
        getattr(DataTable(x=range(50)), f"write_{form}")(tmp_path / "x")
        getattr(dt, f"read_{form}")(tmp_path / "x")

    with override(progress_seconds=0.0, chunk_rows=1):
        written = on_terminal(work)

    assert f"writing {label}:" in written
    assert f"reading {label}:" in written


def test_quick_work_and_the_option_show_nothing():
    with override(progress_seconds=1e9):
        assert on_terminal(per_group) == ""
    with override(progress_seconds=0.0), dt.options(progress=False):
        assert on_terminal(per_group) == ""


def test_a_pipe_or_a_file_gets_nothing(capfd):
    with override(progress_seconds=0.0):
        per_group()
        with contextlib.redirect_stderr(None):
            per_group()

    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("last", [0, 1, 70, 199])
def test_stop_iteration_does_not_pass_for_the_end_of_the_groups(last):
    def stops(g):
        return next(iter([] if g[0] == last else [1]))

    with pytest.raises(RuntimeError, match="StopIteration") as caught:
        DataTable(g=range(200))[:, stops, by("g")]

    assert f"where g={last}." in caught.value.__notes__[0]


def interrupted(script, folder):
    """Runs a script, sends it SIGINT once it prints a line, and gives what it prints after."""
    start = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)\n"
    command = [sys.executable, "-c", start + textwrap.dedent(script)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, cwd=folder) as child:
        try:
            assert child.stdout.readline() == "working\n"
            child.send_signal(signal.SIGINT)
            return child.communicate(timeout=60)[0]
        finally:
            child.kill()


def test_ctrl_c_stops_a_function_and_leaves_the_table_as_it_was(tmp_path):
    script = """
        import time
        from ijby import DataTable, by, let
        table = DataTable(g=range(10_000), v=1, key="g")
        def slow(g):
            if g[0] == 3:
                print("working", flush=True)
            time.sleep(0.1 * (g[0] >= 3))
            return 2
        try:
            table[:, let(v=slow, w=0), by("g")]
        except KeyboardInterrupt:
            print(table.names, table.key, table["v"].sum(), table.set(0, "v", 5)["v"].sum())
    """

    assert interrupted(script, tmp_path) == "('g', 'v') ('g',) 10000 10004\n"


def test_ctrl_c_never_leaves_half_an_update(tmp_path):
    script = """
        from ijby import DataTable, f, let
        table = DataTable(a=range(200_000), b=range(200_000))
        try:
            while True:
                table[1:, let(a=f.a + 1, b=f.b + 1)]
                if table[1, "a"] == 3:
                    print("working", flush=True)
        except KeyboardInterrupt:
            print(table[:, (f.a == f.b).all()], table[2:, f.a.diff().uniqueN(skipna=True)])
    """

    assert interrupted(script, tmp_path) == "True 1\n"


def test_ctrl_c_during_a_write_leaves_the_old_file(tmp_path):
    script = """
        import glob, threading, time
        from ijby import DataTable
        from ijby.settings import override
        def watch():
            while not glob.glob(".*"):
                time.sleep(0.01)
            print("working", flush=True)
        threading.Thread(target=watch).start()
        override(chunk_rows=1)
        try:
            DataTable(x=range(5_000_000)).write_parquet("old")
        except KeyboardInterrupt:
            print("stopped")
    """
    (tmp_path / "old").write_text("old")

    assert interrupted(script, tmp_path) == "stopped\n"
    assert os.listdir(tmp_path) == ["old"]
    assert (tmp_path / "old").read_text() == "old"
