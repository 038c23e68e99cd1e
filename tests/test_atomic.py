"""A file is written wholly, or left as it was."""

import errno
import os
import struct
import sys
import threading

import pytest

from ijby.io.atomic import appending, replacing

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs links, modes and pipes")
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs /proc and access lists")


@pytest.fixture
def old(tmp_path):
    path = tmp_path / "table"
    path.write_bytes(b"old")
    return path


def test_readers_see_the_old_file_until_the_end(old):
    with replacing(old) as file:
        file.write(b"new")
        file.flush()
        assert old.read_bytes() == b"old"
    assert (old.read_bytes(), os.listdir(old.parent)) == (b"new", ["table"])


@pytest.mark.parametrize("opening", [replacing, appending])
@pytest.mark.parametrize("name", ["table", "absent"])
def test_an_interrupted_write_leaves_no_trace(old, opening, name):
    with pytest.raises(KeyboardInterrupt), opening(old.parent / name) as file:
        file.write(b"new" * 10_000)
        raise KeyboardInterrupt
    assert (old.read_bytes(), os.listdir(old.parent)) == (b"old", ["table"])


def test_an_error_names_the_path_that_was_given(tmp_path):
    path = tmp_path / "absent" / "table"
    with pytest.raises(FileNotFoundError) as caught, replacing(path):
        pass
    assert caught.value.filename == str(path)


@posix_only
def test_links_and_permissions_are_kept(old):
    old.chmod(0o640)
    link = old.with_name("link")
    link.symlink_to(old)
    with replacing(link) as file:
        file.write(b"new")
    assert (link.is_symlink(), old.read_bytes(), old.stat().st_mode & 0o777) == (
        True,
        b"new",
        0o640,
    )


@posix_only
def test_a_pipe_is_written_to(tmp_path):
    pipe, received = tmp_path / "pipe", []
    os.mkfifo(pipe)
    reader = threading.Thread(target=lambda: received.append(pipe.read_bytes()))
    reader.start()
    with replacing(pipe) as file:
        file.write(b"new")
    reader.join()
    assert (received, pipe.is_fifo()) == ([b"new"], True)


@linux_only
def test_a_file_that_is_named_by_its_descriptor_is_not_replaced(old):
    with open(old, "ab") as log:
        with replacing(f"/proc/self/fd/{log.fileno()}") as file:
            file.write(b" new")
        log.write(b" later")
    assert old.read_bytes() == b"old new later"


@linux_only
def test_an_access_list_is_kept(old):
    name, anyone = "system.posix_acl_access", 2**32 - 1
    # The owner and one other user may read and write, and the group may not.
    entries = [
        (1, 6, anyone),
        (2, 6, os.getuid()),
        (4, 0, anyone),
        (16, 6, anyone),
        (32, 0, anyone),
    ]
    access = struct.pack("<I", 2) + b"".join(struct.pack("<HHI", *entry) for entry in entries)
    try:
        os.setxattr(old, name, access)
    except OSError:
        pytest.skip("this file system has no access lists")
    with replacing(old) as file:
        file.write(b"new")
    assert (os.getxattr(old, name), old.read_bytes()) == (access, b"new")


def test_a_file_system_that_has_no_modes(old, monkeypatch):
    def refuse(path, mode):
        raise PermissionError(errno.EPERM, "Operation not permitted", path)

    monkeypatch.setattr(os, "chmod", refuse)
    with replacing(old) as file:
        file.write(b"new")
    assert old.read_bytes() == b"new"


def test_a_file_that_cannot_be_replaced_is_explained(old, monkeypatch):
    def refuse(source, target):
        raise OSError(errno.EBUSY, "Device or resource busy", source)  # as if it were mounted

    monkeypatch.setattr(os, "replace", refuse)
    with pytest.raises(OSError, match="could not be replaced"), replacing(old) as file:
        file.write(b"new")
    assert (old.read_bytes(), os.listdir(old.parent)) == (b"old", ["table"])


def test_the_path_of_a_folder_does_not_become_a_file(tmp_path):
    with pytest.raises(OSError), replacing(f"{tmp_path}/results/"):
        pass
    assert os.listdir(tmp_path) == []
