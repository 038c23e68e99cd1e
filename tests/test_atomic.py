"""A file is written wholly, or left as it was."""

import os
import threading

import pytest

from ijby.io.atomic import appending, replacing

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs links, modes and pipes")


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
