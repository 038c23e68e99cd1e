"""Stored tables on file systems, and under limits, that are not the usual ones."""

import errno
import io
import os
import stat
import sys
from types import SimpleNamespace

import numpy as np
import pyarrow as pa
import pytest
from storage import saved, segment_files

import ijby as dt
from ijby import DataTable, f, let
from ijby.data import memory
from ijby.store import folder

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's names and limits")
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs to open a folder")


def numbers():
    """Too many to lie in the manifest."""
    return DataTable(v=np.arange(1000))


def refuse(monkeypatch, name, code, when):
    """Makes a function of `os` fail for some arguments. Permissions would not stop root."""
    real = getattr(os, name)

    def call(*arguments, **options):
        if when(*arguments):
            raise OSError(code, os.strerror(code))
        return real(*arguments, **options)

    monkeypatch.setattr(os, name, call)


def is_folder(descriptor):
    return stat.S_ISDIR(os.fstat(descriptor).st_mode)


@posix_only
@pytest.mark.parametrize("code", [0, errno.ENOTSUP])
def test_on_macos_the_drive_is_flushed_on_each_side_of_the_rename(code, tmp_path, monkeypatch):
    fcntl = pytest.importorskip("fcntl")
    table, events, rename = saved(numbers(), tmp_path), [], os.replace

    def flush(descriptor, command):
        events.append((command, is_folder(descriptor)))
        if code:
            raise OSError(code, os.strerror(code))

    monkeypatch.setattr(folder, "sys", SimpleNamespace(platform="darwin"))
    monkeypatch.setattr(fcntl, "F_FULLFSYNC", 51, raising=False)
    monkeypatch.setattr(fcntl, "fcntl", flush)
    monkeypatch.setattr(os, "replace", lambda *paths: (events.append("rename"), rename(*paths)))

    table[:, let(a=f.v + 1, b=f.v + 2)]

    assert events == [(51, False), "rename", (51, True)]


def test_a_file_system_that_cannot_sync_a_folder(tmp_path, monkeypatch):
    refuse(monkeypatch, "fsync", errno.EINVAL, is_folder)
    saved(numbers(), path := tmp_path / "table")[:, let(v=f.v + 1)]
    assert (dt.open(path)[-1, "v"], len(segment_files(path))) == (1000, 1)


def test_a_file_that_cannot_be_synced_is_not_committed(tmp_path, monkeypatch):
    table = saved(numbers(), tmp_path)
    refuse(monkeypatch, "fsync", errno.EINVAL, lambda descriptor: not is_folder(descriptor))
    with pytest.raises(OSError):
        table.set(0, "v", 5)
    assert dt.open(tmp_path)[0, "v"] == 0


def test_a_parent_that_may_not_be_listed(tmp_path, monkeypatch):
    refuse(monkeypatch, "open", errno.EACCES, lambda path, *_: path == str(tmp_path))
    assert saved(numbers(), tmp_path / "table").equals(numbers())


@posix_only
def test_segments_may_be_read_only(tmp_path, monkeypatch):
    numbers().save(tmp_path)

    def writes_a_segment(path, flags, *_):
        return str(path).endswith(".segment") and flags & (os.O_WRONLY | os.O_RDWR)

    refuse(monkeypatch, "open", errno.EACCES, writes_a_segment)
    assert saved(dt.open(tmp_path), tmp_path).equals(numbers())


def test_a_failed_first_save_leaves_no_folder_if_a_held_lock_cannot_go(tmp_path, monkeypatch):
    """As on Windows, where the lock goes when it is released."""
    close = folder.Folder.close
    refuse(monkeypatch, "remove", errno.EACCES, lambda path: path.endswith("writer.lock"))

    def close_and_remove(self):
        close(self)
        (tmp_path / "table" / "writer.lock").unlink(missing_ok=True)

    monkeypatch.setattr(folder.Folder, "close", close_and_remove)
    with pytest.raises(dt.Error, match="cannot be stored"):
        DataTable(v=[object()]).save(tmp_path / "table")
    assert os.listdir(tmp_path) == []


@linux_only
def test_a_path_that_is_not_utf8(tmp_path):
    assert saved(numbers(), tmp_path / os.fsdecode(b"caf\xe9")).equals(numbers())


@linux_only
def test_an_open_table_holds_no_file_open(tmp_path):
    numbers().save(tmp_path)
    before = set(os.listdir("/proc/self/fd"))
    table = dt.open(tmp_path)
    assert set(os.listdir("/proc/self/fd")) <= before and table[-1, "v"] == 999


def test_a_file_that_cannot_be_mapped_is_explained(tmp_path, monkeypatch):
    def fail(path):
        raise OSError("Memory mapping file failed: Cannot allocate memory")

    numbers().save(tmp_path)
    monkeypatch.setattr(pa, "memory_map", fail)
    with pytest.raises(OSError, match="ulimit -v"):
        dt.open(tmp_path)


V1, V2 = "/sys/fs/cgroup/memory", "/sys/fs/cgroup"
SYSTEMS = {
    "no limit": (
        1_024_000,
        {
            "/proc/self/cgroup": "4:memory:/\n0::/job\n",
            f"{V1}/memory.limit_in_bytes": "9223372036854771712\n",
            f"{V2}/job/memory.max": "max\n",
        },
    ),
    "a container": (
        700,
        {
            "/proc/self/cgroup": "0::/\n",
            f"{V2}/memory.max": "1000\n",
            f"{V2}/memory.stat": "anon 300\nfile 650\n",
        },
    ),
    "a step of a job": (
        400,
        {
            "/proc/self/cgroup": "0::/job/step\n",
            f"{V2}/job/memory.max": "1000\n",
            f"{V2}/job/memory.stat": "anon 600\n",
            f"{V2}/job/step/memory.max": "900\n",
            f"{V2}/job/step/memory.stat": "anon 100\n",
        },
    ),
    "a container of version 1, which sees its own group as the root": (
        800,
        {
            "/proc/self/cgroup": "5:cpu,cpuacct:/docker/a\n4:memory:/docker/a\n0::/\n",
            f"{V1}/memory.limit_in_bytes": "1000\n",
            f"{V1}/memory.stat": "rss 50\ntotal_rss 200\ntotal_rss_huge 0\n",
        },
    ),
    "a limit with no statistics": (
        1000,
        {"/proc/self/cgroup": "0::/\n", f"{V2}/memory.max": "1000\n"},
    ),
    "a process whose name is cut within a letter": (
        2952,
        {
            "/proc/self/limits": "Max data size    5000    unlimited    bytes\n",
            "/proc/self/status": "Name:\tcaf\xc3\nVmData:\t   2 kB\n",
        },
    ),
}


@linux_only
@pytest.mark.parametrize("name", SYSTEMS)
def test_the_memory_that_is_left(name, monkeypatch):
    expected, files = SYSTEMS[name]
    files = files | {"/proc/meminfo": "MemFree:  10 kB\nMemAvailable:   1000 kB\n"}

    def opened(path, mode="r"):
        if path not in files:
            raise FileNotFoundError(path)
        file = io.BytesIO(files[path].encode("latin-1"))
        return file if "b" in mode else io.TextIOWrapper(file, "utf-8")

    monkeypatch.setattr(memory, "open", opened, raising=False)
    assert memory.spare_bytes() == expected
