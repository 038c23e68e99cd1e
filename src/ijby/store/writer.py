"""Takes a stored table from one state to the next: each statement alone, or several as one."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace

from ijby.data.deferred import Stored
from ijby.data.frame import Frame
from ijby.data.memory import explaining_shortage
from ijby.data.vector import Vector
from ijby.errors import Error, InvalidError
from ijby.progress import Progress
from ijby.store.changes import in_column
from ijby.store.column_writer import check_storable, written
from ijby.store.columns import StoredColumn
from ijby.store.folder import Folder, located, replacing
from ijby.store.manifest import Version, check_stored_rows, encoded, files_of, read_version


class Writer:
    """Requires of its methods: one thread at a time, though any may read `visible`."""

    def __init__(self, folder: Folder, version: Version) -> None:
        self.folder = folder
        self._committed = version
        self._draft: tuple[int, Version] | None = None  # a transaction's thread, and its state
        self._is_changing = False
        self._sweep()

    @staticmethod
    def opening(path: str) -> "Writer":
        read_version(path)  # so that no lock is left in a folder that is not a table
        folder = Folder(path)
        try:
            return Writer(folder, read_version(path))
        except BaseException:
            folder.close()
            raise

    @staticmethod
    def creating(path: str, make: Callable[[], Frame]) -> "Writer":
        """A new table, which takes the place of any that is there."""
        with replacing(path) as folder, explaining_shortage():
            version = _stored(folder, make())
            folder.commit(version, durable=set())
            folder.confirm()
            return Writer(folder, version)

    @property
    def visible(self) -> Version:
        """A transaction's changes are seen only by its own thread."""
        draft = self._draft
        return draft[1] if draft and draft[0] == threading.get_ident() else self._committed

    def change(self, make: Callable[[Frame], Frame]) -> None:
        self._check_idle()
        with self._recovering(), explaining_shortage():
            try:
                self._is_changing = True
                version = _stored(self.folder, make(self.visible.frame()))
            finally:
                self._is_changing = False
            if self._draft is None:
                self._commit(version)
            else:
                self._draft = self._draft[0], version

    @contextmanager
    def transaction(self) -> Iterator[None]:
        self._check_idle()
        if self._draft is not None:
            raise InvalidError("transactions do not nest. The one that is open covers this block.")
        with self._recovering():
            try:
                self._draft = threading.get_ident(), self._committed
                yield
                version = self.visible
            finally:
                self._draft = None
            self._commit(version)

    def close(self) -> None:
        self.check_settled("closed")
        self.folder.close()

    def check_settled(self, verb: str) -> None:
        self._check_idle()
        if self._draft is not None:
            raise InvalidError(f"a table cannot be {verb} within a transaction. End that first.")

    def _check_idle(self) -> None:
        if self._is_changing:
            raise InvalidError("a function changed the table while an update of it was running.")

    def _commit(self, version: Version) -> None:
        before = self._committed
        if version != before or list(version.columns) != list(before.columns):
            self.folder.commit(version, durable=before.files())
            self._committed = version
            self.folder.confirm()

    @contextmanager
    def _recovering(self) -> Iterator[None]:
        """After Ctrl-C, only the disk knows whether a commit took place."""
        before = self._committed
        try:
            yield
        except BaseException as error:
            with suppress(Error, OSError):
                if self.folder.obstacle is None:
                    self._committed = read_version(self.folder.path)
                    self._sweep()
                    is_undone = self._draft is None and encoded(before) == encoded(self._committed)
                    if isinstance(error, OSError) and is_undone:
                        error.add_note(f"The table in {self.folder.path!r} is as it was.")
            raise
        self._sweep()

    def _sweep(self) -> None:
        drafted = set() if self._draft is None else self._draft[1].files()
        self.folder.sweep(self._committed.files() | drafted)


def _stored(folder: Folder, frame: Frame) -> Version:
    """Writes each column that does not lie whole in this folder already."""
    check_stored_rows(frame.nrow)
    present = folder.files()

    def stored(vector: Vector) -> StoredColumn:
        if isinstance(vector, Stored) and isinstance(source := vector.source, StoredColumn):
            is_whole = len(vector) == len(source) and present.issuperset(files_of(source))
            if is_whole and source.folder == folder.path:
                return source
            if is_whole and located(source.folder) == folder.path:  # it was opened through a link
                return replace(source, folder=folder.path)
        return written(folder.path, [vector])

    for name, vector in frame.columns.items():
        with in_column(name):
            check_storable(vector.dtype)
    columns = {}
    with Progress("saving", len(frame.columns), "column") as progress:
        for name, vector in frame.columns.items():
            columns[name] = stored(vector)
            progress.advance(1)
    orders = {
        n: o if isinstance(o, Vector) else Vector.of_counts(o) for n, o in frame.indices.items()
    }
    return Version(columns, frame.key, {names: stored(order) for names, order in orders.items()})
