"""What a table holds now, and the one path by which its cells are written."""

import threading
from collections.abc import Callable, Sequence
from functools import partial
from sys import getrefcount
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np

from ijby.data.arrays import Array, Positions, Route, filled, scatter
from ijby.data.dtypes import OBJECT
from ijby.data.frame import Frame, Names
from ijby.data.pool import Pool
from ijby.data.vector import Vector, take_all

# The count of a reference that is read from its only holder and passed straight to getrefcount.
_SOLE = 2
_PRESENT = np.zeros(1, np.bool_)

# What goes into a column's data, or None to set its mask, and a pool that starts with the column's.
Cell: TypeAlias = tuple[Any, Pool]


class Patch(NamedTuple):
    """New values for some rows of a column: one value for all, or one for each.

    The values have the column's type, and a pool that starts with the column's.
    `column` replaces the old one first, if it had to be widened, recoded or created.
    """

    rows: Positions | slice  # distinct, unless there is one value
    values: Vector
    column: Vector | None = None


class State:
    """The base of DataTable: a Frame that is swapped, or written in place if nothing else sees it.

    Readers take a snapshot and need no lock. A writer holds `_writer` from its first read to its
    last write, and hides the Frame while cells change, so that no reader sees half an update.
    """

    __slots__ = ("__weakref__", "_hidden", "_visible", "_writer")
    _hidden: Frame | None
    _visible: Frame | None
    _writer: threading.RLock

    @classmethod
    def _of(cls, frame: Frame) -> Self:
        state = object.__new__(cls)
        state._start(frame)
        return state

    def _start(self, frame: Frame) -> None:
        self._visible = frame
        self._writer = threading.RLock()

    @property
    def _frame(self) -> Frame:
        while (frame := self._visible) is None:
            with self._writer:
                pass
        return frame

    def _swap(self, frame: Frame) -> None:
        """Requires: `_writer` is held."""
        self._visible = frame

    def _patch(self, patches: dict[str, Patch]) -> None:
        """Writes all the patches or none.

        Requires: `_writer` is held. A column is copied first if the caller still holds the Frame.
        """
        self._hidden = self._visible
        try:
            self._visible = None
            alone = getrefcount(self._hidden) == _SOLE
            assert self._hidden is not None
            targets = _targets(self._hidden, patches, alone)
            written = self._hidden.with_columns(self._hidden.columns | targets, patches)
            steps = [partial(setattr, self, "_hidden", written), partial(_write, targets, patches)]
            _complete(steps)
        finally:
            self._visible, self._hidden = self._hidden, None

    def _permute(self, order: Route, key: Names) -> None:
        """Puts the rows in another order. A column that nothing else sees stays in its own memory,
        so this needs room for only one more.

        Requires: `_writer` is held, and the caller does not hold the Frame.
        """
        self._hidden = self._visible
        try:
            self._visible = None
            alone = getrefcount(self._hidden) == _SOLE
            assert self._hidden is not None
            result, steps = _permuted(self._hidden, order, key, alone)
            _complete([*steps, partial(setattr, self, "_hidden", result)])
        finally:
            self._visible, self._hidden = self._hidden, None

    def _put(self, row: int, name: str, cell: Cell) -> bool:
        """Writes one cell if that takes no copy and no new Frame, and tells whether it did.

        Requires: `_writer` is held, and the row and the column exist.
        """
        self._hidden = self._visible
        try:
            self._visible = None
            alone = getrefcount(self._hidden) == _SOLE
            frame = self._hidden
            assert frame is not None
            if not (alone and _owned(frame, name)) or _is_sorted_by(frame, name):
                return False
            vector = frame.columns[name]
            # In this order, the table is whole wherever an interrupt may come.
            stored, vector.pool = cell
            if stored is not None:
                vector.data[row] = stored
            if vector.mask is not None:
                vector.mask[row] = stored is None
            return True
        finally:
            self._visible, self._hidden = self._hidden, None


def _complete(steps: Sequence[Callable[[], None]]) -> None:
    """Runs all the steps even if it is interrupted. Each must be harmless to repeat."""
    done, interrupt = 0, None
    while done < len(steps):
        try:
            while done < len(steps):
                steps[done]()
                done += 1
        except BaseException as error:
            if interrupt is not None and isinstance(error, Exception):
                raise
            interrupt = error
    if interrupt is not None:
        raise interrupt


def _permuted(
    frame: Frame, route: Route, key: Names, alone: bool
) -> tuple[Frame, list[Callable[[], None]]]:
    """The Frame that the table is once the steps have run. All that can fail happens here."""
    shared = [
        name
        for name in list(frame.columns)  # an iterator would count as a holder
        if not (alone and _owned(frame, name)) or frame.columns[name].dtype is OBJECT
    ]
    taken = dict(zip(shared, take_all(frame.vectors(shared), route, complete=True), strict=True))
    own = (vector for name, vector in frame.columns.items() if name not in taken)
    arrays = [array for vector in own for array in vector.numbers if array is not None]
    return Frame(frame.columns | taken, key), route.steps_to_permute(arrays)


def _is_sorted_by(frame: Frame, name: str) -> bool:
    return name in frame.key or (bool(frame.indices) and any(name in by for by in frame.indices))


def _targets(frame: Frame, patches: dict[str, Patch], alone: bool) -> dict[str, Vector]:
    """The vectors to write into. All that can fail, such as allocation, happens here."""
    targets = {}
    for name, (_, values, column) in patches.items():
        if column is not None:
            target = column
        elif alone and _owned(frame, name):
            target = frame.columns[name]
        else:
            target = frame.columns[name].copy()
        mask = target.mask
        if mask is None and values.mask is not None:
            mask = filled(len(target), False, np.bool_)
        targets[name] = values.like(target.data, mask)
    return targets


def _owned(frame: Frame, name: str) -> bool:
    """Whether a column's buffers are reachable through this Frame alone."""
    if getrefcount(frame.columns) != _SOLE or getrefcount(frame.columns[name]) != _SOLE:
        return False
    vector = frame.columns[name]
    # A view of an array refers to that array, so its count also shows slices and exports of ours.
    if getrefcount(vector.data) != _SOLE or not _is_original(vector.data):
        return False
    return vector.mask is None or (getrefcount(vector.mask) == _SOLE and _is_original(vector.mask))


def _is_original(array: Array) -> bool:
    return array.flags.writeable and not isinstance(array.base, np.ndarray)


def _write(targets: dict[str, Vector], patches: dict[str, Patch]) -> None:
    for name, (rows, values, _) in patches.items():
        target = targets[name]
        _assign(target.data, rows, values.data)
        if target.mask is not None:
            _assign(target.mask, rows, _PRESENT if values.mask is None else values.mask)


def _assign(cells: Array, rows: Positions | slice, values: Array) -> None:
    if isinstance(rows, slice) or len(values) == 1 or cells.dtype == object:
        cells[rows] = values
    else:
        scatter(values, rows, cells)
