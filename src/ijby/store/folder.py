"""The one writer of a table's folder: its lock, its commits, and the removal of unneeded files."""

import errno
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress

from ijby.errors import InvalidError, KindError, listed, shown
from ijby.store.manifest import MANIFEST, MARK, SEGMENT_NAME, Version, encoded
from ijby.store.pages import SUFFIX, append_to, is_plain_file

_LOCK = "writer.lock"
_DRAFT = MANIFEST + ".new"
# How file systems say that they have no such kind of sync, as shared folders often have not.
_NO_SUCH_SYNC = (errno.EINVAL, errno.ENOTSUP, errno.ENOTTY)


def absolute(path: object) -> str:
    """Enough for a reader, which maps every file as it opens."""
    if not isinstance(path, str | os.PathLike):
        raise KindError(f"the path of a folder is needed, not {shown(path)}.")
    if not (text := os.fsdecode(path)):
        raise InvalidError("the path is empty. Name the table's folder.")
    text = os.path.expanduser(text)
    return text if os.path.isabs(text) else os.path.join(os.getcwd(), text)


def located(path: object) -> str:
    """With links followed, so that a table stays put when one changes, or the current folder."""
    return os.path.realpath(absolute(path))


def _is_ours(name: str) -> bool:
    """Whether it is a file that a writer makes, and may therefore remove."""
    stem, suffix = os.path.splitext(name)
    return name == _DRAFT or (suffix == SUFFIX and SEGMENT_NAME.fullmatch(stem) is not None)


def _sync(path: str, flush_drive: bool = True) -> None:
    """Waits until a file, or the list of a folder's files, is on the disk.

    On macOS, fsync leaves them in the drive's cache. One flush of that serves all earlier syncs.
    """
    is_folder, is_windows = os.path.isdir(path), sys.platform == "win32"
    if is_folder and is_windows:  # which cannot open one, and syncs only what is open for writing
        return
    descriptor = os.open(path, os.O_WRONLY if is_windows else os.O_RDONLY)
    try:
        with _where_supported() if is_folder else nullcontext():
            os.fsync(descriptor)
        if sys.platform == "darwin" and flush_drive:
            import fcntl

            with _where_supported():
                fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
    finally:
        os.close(descriptor)


@contextmanager
def _where_supported() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno not in _NO_SUCH_SYNC:
            raise


class Folder:
    """Holds the lock until it is closed or dropped, or its process ends."""

    def __init__(self, path: str) -> None:
        from filelock import FileLock, Timeout

        self.path = path
        self._process = os.getpid()
        self._lock = FileLock(os.path.join(path, _LOCK), timeout=0, thread_local=False)
        try:
            self._lock.acquire()
        except Timeout:
            raise InvalidError(
                f"the table in {shown(path)} already has a writer, and may have only one. It may "
                'be in this process: call .close() on it, or open this one with mode="r".'
            ) from None
        self._locked_file = os.stat(self._lock.lock_file)

    @property
    def _is_held(self) -> bool:
        """A forked process does not share the right to write."""
        return self._process == os.getpid() and self._lock.is_locked

    @property
    def obstacle(self) -> str | None:
        """Why nothing may be written here any more."""
        if not self._is_held:
            return "it is closed, in this process"
        with suppress(FileNotFoundError, NotADirectoryError):
            if os.path.samestat(os.stat(self._lock.lock_file), self._locked_file):
                return None
        return f"its folder, or the {_LOCK} there, has been moved or removed"

    def close(self) -> None:
        if self._is_held:
            self._lock.release()

    def discard(self) -> None:
        """Closes it, and removes it if it holds only the lock."""
        with suppress(OSError):  # on Windows, where closing removes the lock instead
            os.remove(self._lock.lock_file)
        self.close()
        with suppress(OSError):
            os.rmdir(self.path)

    def commit(self, version: Version, durable: set[str]) -> None:
        """Makes it the table's state, at one stroke. `durable` files are on the disk already.

        An error leaves the state as it was. `confirm` must follow.
        """
        if obstacle := self.obstacle:
            raise InvalidError(f"the change to the table was not stored, as {obstacle}.")
        if new := version.files() - durable:
            for name in new:
                _sync(os.path.join(self.path, name), flush_drive=False)
            _sync(self.path, flush_drive=False)
        draft = os.path.join(self.path, _DRAFT)
        with suppress(FileNotFoundError):
            os.remove(draft)
        append_to(draft, encoded(version), is_new=True)
        _sync(draft)
        os.replace(draft, _manifest_in(self.path))

    def confirm(self) -> None:
        """Waits until the last commit would outlive a power cut. An error does not undo it."""
        try:
            _sync(self.path)
        except OSError as error:
            raise OSError(
                error.errno,
                f"the change to the table in {shown(self.path)} has been made, so do not repeat "
                f"it. But the disk did not confirm it ({error.strerror}), and a power cut may "
                "undo it. Check the disk, or save the table to another.",
            ) from None

    def files(self) -> set[str]:
        return set(filter(_is_ours, os.listdir(self.path)))

    def sweep(self, needed: set[str]) -> None:
        """A reader keeps what it has mapped. A file that cannot go now goes on a later sweep."""
        with suppress(OSError):
            if unneeded := set() if self.obstacle else self.files() - needed:
                _sync(self.path)  # or a power cut could bring back a manifest that needs them
            for name in unneeded:
                with suppress(OSError):
                    os.remove(os.path.join(self.path, name))

    def manifest(self) -> bytes | None:
        with suppress(FileNotFoundError), open(_manifest_in(self.path), "rb") as file:
            return file.read()
        return None


@contextmanager
def replacing(path: str) -> Iterator[Folder]:
    """The folder for a new table, which the block commits. If it fails, all is as it was."""
    is_new = not os.path.lexists(path)
    if is_new:
        os.mkdir(path)
    else:
        _check_replaceable(path)
    folder = Folder(path)
    try:
        before, files = folder.manifest(), folder.files()
        try:
            if is_new:
                with suppress(PermissionError):  # a parent that may not be listed
                    _sync(os.path.dirname(path), flush_drive=False)
            yield folder
        except BaseException:
            if folder.manifest() == before:
                folder.sweep(files if before is not None else set())
            raise
    except BaseException:
        if is_new and folder.manifest() is None:
            folder.discard()
        else:
            folder.close()
        raise


def _manifest_in(path: str) -> str:
    return os.path.join(path, MANIFEST)


def _has_manifest(path: str) -> bool:
    with suppress(FileNotFoundError):
        if is_plain_file(_manifest_in(path)):
            with open(_manifest_in(path), "rb") as file:
                return file.read(len(MARK)) == MARK
    return False


def _check_replaceable(path: str) -> None:
    """It must be a table, what is left of an unfinished or damaged one, or empty."""
    if not os.path.isdir(path):
        raise InvalidError(
            f"{shown(path)} is a file, and would be lost. A table is a folder: give a new path."
        )
    names = os.listdir(path)
    others = sorted(name for name in names if name != _LOCK and not _is_ours(name))
    is_wreck = others == [MANIFEST] and len(names) > 1 and is_plain_file(_manifest_in(path))
    if others and not is_wreck and not _has_manifest(path):
        raise InvalidError(
            f"{shown(path)} is not a table, and is left alone: it holds {listed(others)}. "
            "Give a new path, or an empty folder."
        )
