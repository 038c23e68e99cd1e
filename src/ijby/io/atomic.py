"""Writes a file wholly, or leaves it as it was."""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO, TypeAlias

Path: TypeAlias = str | os.PathLike[str]

_OPEN_FILES = ("/dev/stdout", "/dev/stderr", "/dev/fd/", "/proc/self/fd/")
_ACCESS_LIST = "system.posix_acl_access"


def is_stream(path: Path) -> bool:
    """Whether this is a pipe, a device or the like, which can be neither replaced nor read back."""
    if os.fsdecode(path).startswith(_OPEN_FILES):
        return True
    return os.path.exists(path) and not os.path.isfile(path)


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """An open file that takes the place of `path` if the block ends well, and else is removed.

    Links to `path` are followed, and its permissions kept. The disk is not waited for.
    """
    path = os.path.expanduser(os.fsdecode(path))
    if is_stream(path) or not os.path.basename(path):  # `open` refuses a path that ends in a slash
        with open(path, "ab") as stream:
            yield stream
        return
    old = _status_if_writable(path)
    target = os.path.realpath(path)
    temporary = os.path.join(os.path.dirname(target), f".ijby-{os.urandom(8).hex()}.tmp")
    mode = 0o666 if old is None else 0o600  # nobody may open it who could not open the old one
    try:
        with open(temporary, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            if old is not None:
                _copy_access(target, old, temporary)
            yield file
        os.replace(temporary, target)
    except BaseException as error:
        with suppress(OSError):
            os.remove(temporary)
        if isinstance(error, OSError) and error.filename == temporary:
            named = OSError(error.errno, error.strerror, path)
            if old is not None:
                named.add_note(
                    "The file may be written, but it could not be replaced by a new one in its "
                    "folder. Get the right to change the folder, or write to another path."
                )
            raise named from None
        raise


@contextmanager
def appending(path: Path) -> Iterator[BinaryIO]:
    """An open file at the end of `path`, which is cut back unless the block ends well."""
    path = os.path.expanduser(path)
    if is_stream(path) or not os.path.exists(path):
        with replacing(path) as file:
            yield file
        return
    size = os.path.getsize(path)
    try:
        with open(path, "ab") as file:
            yield file
    except BaseException:
        if os.path.getsize(path) > size:
            os.truncate(path, size)
        raise


def _status_if_writable(path: str) -> os.stat_result | None:
    """None if there is no such file. Raises if it is read-only, which a rename would ignore."""
    try:
        os.close(os.open(path, os.O_WRONLY))
    except FileNotFoundError:
        return None
    return os.stat(path)


def _copy_access(source: str, old: os.stat_result, path: str) -> None:
    if hasattr(os, "chown"):
        with suppress(OSError):  # only a member may give a file to a group, and root to a user
            os.chown(path, -1, old.st_gid)
            os.chown(path, old.st_uid, -1)
    if hasattr(os, "getxattr"):
        with suppress(OSError):  # if it has a list, the mode alone would give its group too much
            os.setxattr(path, _ACCESS_LIST, os.getxattr(source, _ACCESS_LIST))
    with suppress(PermissionError):  # FAT and some shared folders have one mode for all files
        os.chmod(path, stat.S_IMODE(old.st_mode))
