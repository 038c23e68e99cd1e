"""A table that lives in a folder."""

import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, Self

from ijby.compute.convert import as_frame
from ijby.data.arrays import Array
from ijby.data.dtypes import as_dtype
from ijby.data.frame import Frame
from ijby.errors import InvalidError, KindError, check_choice, checked_count, shown
from ijby.expr.build import order
from ijby.io.atomic import Path
from ijby.keywords import checks_keywords
from ijby.query.parse import Query
from ijby.store import changes
from ijby.store.columns import StoredColumn
from ijby.store.folder import absolute, located
from ijby.store.manifest import Version, check_stored_rows, read_version
from ijby.store.writer import Writer
from ijby.table import DataTable
from ijby.table.updates import chosen_names

if TYPE_CHECKING:
    from ijby.io.csv import Options


class StoredTable(DataTable):
    """What `dt.open`, `dt.create` and `dt.fread(into=)` give: a DataTable whose rows stay on disk.

    If it takes updates, each is on the disk when it returns. As a `with` block, it closes.
    """

    __slots__ = ("_path", "_state")

    def __init__(self, path: str, state: Version | Writer) -> None:
        self._path, self._state = path, state
        self._writer = threading.RLock()

    @classmethod
    def _of(cls, frame: Frame) -> Any:
        """Results are not tied to the folder."""
        return DataTable._of(frame)

    @property
    def _frame(self) -> Frame:
        state = self._state
        return (state.visible if isinstance(state, Writer) else state).frame()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Gives up the right to write, so that another may. The table can still be read.

        >>> dt.create("table", {"v": int}, 2).close()
        >>> dt.open("table", "r+").set(0, "v", 5)["v"]
        Column([5, 0], int64)
        """
        with self._writer:
            if isinstance(self._state, Writer):
                self._state.close()

    @contextmanager
    def transaction(self) -> Iterator[Self]:
        """A `with` block whose updates are committed as one when it ends, or not if it raises.

        >>> with dt.create("table", {"v": int}, 2) as T, T.transaction():
        ...     _ = T.set(0, "v", -5).set(1, "v", 5)
        >>> dt.open("table")["v"]
        Column([-5, 5], int64)
        """
        with self._writer, self._writable().transaction():
            yield self

    def save(self, path: Path) -> None:
        state = self._state
        if isinstance(state, Writer) and not state.folder.obstacle and located(path) == self._path:
            with self._writer:  # each update is there already
                state.check_settled("saved to its own folder")
        else:
            super().save(path)

    def _writable(self) -> Writer:
        state = self._state
        why = state.folder.obstacle if isinstance(state, Writer) else "it is open for reading"
        if isinstance(state, Writer) and why is None:
            return state
        raise InvalidError(
            f"this table is read-only, as {why}. To change it on disk, use "
            f'dt.open({shown(self._path)}, mode="r+"); to change it only in memory, DT.copy().'
        )

    def _change(self, change: Callable[[Frame], Frame]) -> Self:
        with self._writer:
            self._writable().change(change)
        return self

    def _write(self, query: Query) -> None:
        self._change(lambda frame: changes.after_let(self._path, frame, query, self._of))

    def _delete_rows(self, query: Query) -> None:
        self._change(lambda frame: changes.after_delete(self._path, frame, query, self._of))

    def set(self, row: int, name: str, value: object) -> Self:
        path = self._path
        return self._change(
            lambda frame: changes.after_set(path, frame, row, name, value, self._of)
        )

    def append(self, table: object) -> Self:
        return self._change(lambda frame: changes.after_append(frame, as_frame(table)))

    def setkey(self, *names: object) -> Self:
        return self._change(lambda frame: _keyed(self._path, frame, names))

    def setindex(self, *names: object) -> Self:
        def indexed(frame: Frame) -> Frame:
            chosen = chosen_names(frame, "setindex", names)
            if not chosen or chosen in frame.indices or changes.sorts_in_memory(frame):
                return DataTable._of(frame).setindex(*names)._frame
            return changes.after_setindex(self._path, frame, chosen)

        return self._change(indexed)

    @checks_keywords
    def setorder(self, *columns: object, na_last: bool = True) -> Self:
        def ordered(frame: Frame) -> Frame:
            rule, after = order(*columns, na_last=na_last).rule, None
            if not changes.sorts_in_memory(frame):
                after = changes.after_setorder(self._path, frame, rule, self._of)
            return after or changes.in_memory(
                frame, lambda table: table.setorder(*columns, na_last=na_last), self._of
            )

        return self._change(ordered)


def _keyed(path: str, frame: Frame, names: tuple[object, ...]) -> Frame:
    key = chosen_names(frame, "setkey", names)
    if changes.sorts_in_memory(frame):
        return DataTable._of(frame).setkey(*names)._frame
    return changes.after_setkey(path, frame, key, DataTable._of)


def opened(path: Path, mode: str) -> StoredTable:
    check_choice("mode", mode, ("r", "r+"))
    if mode == "r":
        return StoredTable(folder := absolute(path), read_version(folder))
    return StoredTable(folder := located(path), Writer.opening(folder))


def created(path: Path, dtypes: Mapping[str, object], nrow: int) -> StoredTable:
    if not isinstance(dtypes, Mapping):
        raise KindError(f"dtypes is a dict of name -> type, as in DT.dtypes, not {shown(dtypes)}.")
    folder, rows = located(path), checked_count("nrow", nrow, least=0)
    check_stored_rows(rows)
    if rows and not dtypes:
        raise InvalidError("a table without columns has no rows. Name some in dtypes.")
    frame = Frame.of(
        (name, StoredColumn.filled(folder, as_dtype(dtype), rows, is_missing=False).vector())
        for name, dtype in dtypes.items()
    )
    return StoredTable(folder, Writer.creating(folder, lambda: frame))


def read_into(
    path: Path,
    contents: Callable[[str], Iterable[tuple[Array, str]]],
    options: "Options",
    key: tuple[object, ...] | None,
) -> tuple[StoredTable, list[str]]:
    """Delimited files as a stored table, and the warnings. `contents` is given a folder to use."""
    from ijby.io.csv import read_in_batches

    folder, doubts = located(path), []

    def read() -> Frame:
        batches, found = read_in_batches(contents(folder), options)
        doubts.extend(found)
        frame = changes.with_levels_sorted(changes.of_batches(folder, batches))
        return frame if key is None else _keyed(folder, frame, key)

    return StoredTable(folder, Writer.creating(folder, read)), doubts
