"""Writes a Frame as delimited text that fread reads back as it was."""

import codecs
import enum
import io
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from itertools import islice
from typing import IO, Any, NamedTuple, TypeAlias

import numpy as np

from ijby import _native, settings
from ijby.compute.cast import as_text
from ijby.compute.text import compact
from ijby.data.arrays import Array, sequence
from ijby.data.deferred import row_bytes, rows_per_batch
from ijby.data.dtypes import NANOSECONDS, STR, DType, Kind
from ijby.data.frame import Frame
from ijby.data.pool import Pool
from ijby.data.python import item
from ijby.data.rows import Rows
from ijby.data.vector import Vector
from ijby.errors import (
    InvalidError,
    KindError,
    check_choice,
    checked_flag,
    checked_text,
    listed,
    shown,
)
from ijby.io.archives import packer_for
from ijby.io.atomic import Path, appending, is_stream, replacing
from ijby.io.delimited import Dialect, File, mark_of
from ijby.io.footers import FOOTER_LINES
from ijby.io.forms import Spelling
from ijby.io.headers import Hints
from ijby.io.layout import Layout, find_layout
from ijby.io.lines import HEAD_BYTES, HEAD_LINES, Lines
from ijby.io.sources import load
from ijby.progress import Progress

Target: TypeAlias = Path | IO[str] | IO[bytes]

# A thread prints rows into this many chunks of room at a time. It fills about a fifth of that.
_WAVE_RUNS = 12
_CHUNKS_OF_ROOM = 16


class _Meaning(enum.IntEnum):
    """Numbered as in native/csv_write.cpp, as is the next."""

    NUMBER = 0
    BOOL = 1
    DATE = 2
    TIME = 3
    LOCAL = 4
    ZONED = 5
    DURATION = 6
    TEXT = 7


class _Quoting(enum.IntEnum):
    NEEDED = 0
    ALWAYS = 1
    NEVER = 2


_MEANINGS = {
    Kind.INTEGER: _Meaning.NUMBER,
    Kind.FLOAT: _Meaning.NUMBER,
    Kind.BOOL: _Meaning.BOOL,
    Kind.DATE: _Meaning.DATE,
    Kind.TIME: _Meaning.TIME,
    Kind.DATETIME: _Meaning.LOCAL,
    Kind.DURATION: _Meaning.DURATION,
}


@cache
def _meaning_of(dtype: DType) -> tuple[_Meaning, int]:
    """And the nanoseconds in one step of a time."""
    meaning = _Meaning.ZONED if dtype.zone else _MEANINGS.get(dtype.kind, _Meaning.TEXT)
    return meaning, NANOSECONDS.get(dtype.unit, 1)


class Manner(NamedTuple):
    """As native/csv_write.cpp describes it."""

    sep: int
    dec: int
    na: str
    line_end: str
    quoting: _Quoting
    excel: bool
    pad_three: bool = False


def manner_of(sep: str, dec: str, na: str, quote: bool | None, excel: bool) -> Manner:
    """The Manner of a user's options, which are checked."""
    mark_of("sep", sep)
    check_choice("dec", dec, (".", ","))
    check_choice("quote", quote, (None, True, False))
    if sep.isalnum() or sep in f'"+-:.{dec}':
        raise InvalidError(f"sep={sep!r} occurs within values. Give another, such as ';' or '\\t'.")
    if set(checked_text("na", na)) & set(f'{sep}"\r\n'):
        raise InvalidError(f"na={shown(na)} must not hold the separator, a quote or a line's end.")
    na = na or "NA" * (sep == " ")  # a run of spaces is one separator
    # Quotes round all text show a reader that the bare word is not text.
    quoting = _Quoting.NEVER if quote is False else _Quoting(bool(quote or na))
    return Manner(ord(sep), ord(dec), na, "\n", quoting, checked_flag("excel", excel))


@dataclass(frozen=True, slots=True)
class _Rows:
    """Columns, and the kernel that prints them."""

    names: list[str]
    vectors: list[Vector]
    count: int
    writer: "_native.RowWriter"

    @staticmethod
    def of(frame: Frame, manner: Manner) -> "_Rows":
        vectors = [v if v.dtype.is_ordered else as_text(v) for v in frame.columns.values()]
        sources = [(*_meaning_of(v.dtype), v.numbers, v.pool.strings) for v in vectors]
        writer = _native.RowWriter(sources, frame.nrow, manner)
        return _Rows(list(frame.columns), vectors, frame.nrow, writer)

    def printed(self, start: int, stop: int, room: Array) -> memoryview:
        size, refused = self.writer.write(start, stop, room)
        if refused is not None:
            row, at = refused
            raise InvalidError(
                f"column {shown(self.names[at])} has {shown(item(self.vectors[at], row))}, which "
                "would break its row without quotes. Leave out quote=False, or give another sep=."
            )
        return room.data[:size]

    def runs(self, start: int, stop: int, room: int) -> Iterator[tuple[int, int, int]]:
        """Where each run of those rows starts and stops, and the room that it needs."""
        while start < stop:
            end, needed = self.writer.run_from(start, room)
            yield start, min(end, stop), needed
            start = end

    def text(self, start: int, stop: int) -> bytes:
        runs = self.runs(start, stop, HEAD_BYTES)
        return b"".join(self.printed(at, end, np.empty(room, np.uint8)) for at, end, room in runs)


def write_csv(frame: Frame, target: Target, manner: Manner, header: bool, append: bool) -> None:
    if not isinstance(target, str | os.PathLike):
        _write(frame, _sink_of(target), manner, header and not append, append)
        return
    pack = packer_for(target)
    old = _continued(target, frame, manner, header) if append and frame.columns else None
    with (appending if append else replacing)(target) as file:
        if old is not None:
            manner = manner._replace(line_end=old.line_end)
            file.write(b"" if old.is_ended else pack(old.line_end.encode()))
        if frame.columns or not append:
            sink = _Sink(file.write, pack, is_ours=True)
            _write(frame, sink, manner, header and old is None, old is not None)


class _Sink(NamedTuple):
    write: Callable[[Any], object]
    pack: Callable[[Any], Any]  # prepares a run of rows for `write`, on any thread
    is_ours: bool = False  # or else it is a user's object, and only for the thread that gave it


def _sink_of(file: Any) -> _Sink:
    if not hasattr(file, "write"):
        raise KindError(f"fwrite writes to a path or a file object, and {shown(file)} is neither.")
    if isinstance(file, io.TextIOBase) or hasattr(file, "encoding"):
        return _Sink(file.write, lambda content: str(content, "utf-8"))
    if not isinstance(file, io.RawIOBase):
        return _Sink(file.write, bytes)

    def write_all(content: memoryview) -> None:
        while content := content[file.write(content) or 0 :]:
            pass

    return _Sink(write_all, memoryview)


def _write(frame: Frame, sink: _Sink, manner: Manner, header: bool, is_continued: bool) -> None:
    start = codecs.BOM_UTF8 if manner.excel and not is_continued else b""
    if not frame.columns:
        sink.write(sink.pack(start))
        return
    # With one column, no separator hints at the decimal mark.
    sep = manner.sep if len(frame.columns) > 1 else None
    manner = manner._replace(pad_three=(sep == ord(";")) != (manner.dec == ord(",")))
    names, manner = _legible(_ends_of(frame), manner) if header else (b"", manner)
    start += names
    if start or not (frame.nrow or is_continued):
        sink.write(sink.pack(start))
    width = sum(map(row_bytes, frame.columns.values()))
    step = rows_per_batch(width) if frame.is_stored else max(frame.nrow, 1)
    with Progress("fwrite", frame.nrow, " rows") as bar:
        for first in range(0, frame.nrow, step):
            rows = _Rows.of(frame.take(Rows.between(first, min(first + step, frame.nrow))), manner)
            _Printer(rows, sink).run(bar)


def _ends_of(frame: Frame) -> Frame:
    """The first and last rows: all that fread judges a layout by."""
    if frame.nrow <= HEAD_LINES + FOOTER_LINES + 1:
        return frame
    rows = np.r_[:HEAD_LINES, frame.nrow - FOOTER_LINES - 1 : frame.nrow]
    return Frame({name: compact(v.take(rows, True)) for name, v in frame.columns.items()})


def _legible(frame: Frame, manner: Manner) -> tuple[bytes, Manner]:
    """The header and the rows' manner. Names, or else all text, are quoted if fread needs so."""
    names, quoted = list(frame.columns), manner._replace(quoting=_Quoting.ALWAYS)
    if manner.quoting is not _Quoting.NEEDED:
        return _header(names, manner), manner
    rows = _Rows.of(frame, manner)
    for choice in manner, quoted:
        header = _header(names, choice)
        if not _would_be_misread(header, rows, manner.sep):
            return header, manner
    return header, quoted


def _header(names: list[str], manner: Manner) -> bytes:
    column = Vector(STR, sequence(len(names)), pool=Pool.of(names, True))
    rows = _Rows.of(Frame({"names": column}), manner._replace(line_end=chr(manner.sep)))
    return rows.text(0, len(names))[:-1] + manner.line_end.encode()


def _would_be_misread(header: bytes, rows: _Rows, sep: int) -> bool:
    """Whether fread would take names for values, rows for notes, or text for several columns."""
    width = len(rows.names)
    head = min(rows.count, HEAD_LINES, max(rows.writer.run_from(0, 16 * HEAD_BYTES)[0], 4))
    tail = max(rows.count - min(FOOTER_LINES + 1, head), head)
    text = header + rows.text(0, head) + rows.text(tail, rows.count)
    dialect = Dialect() if chr(sep) in ",;\t|" else Dialect(sep)
    try:
        layout = _layout_of(File(np.frombuffer(text, np.uint8), "", dialect), Hints())
    except InvalidError:
        return True
    found = layout.file.dialect
    is_cut_right = found.sep == sep if width > 1 else found.blank_lines
    has_names = layout.header is not None and len(layout.header) == width
    has_rows = layout.count == head + rows.count - tail
    return not (is_cut_right and has_names and has_rows) or bool(layout.skipped or layout.doubts)


def _layout_of(file: File, hints: Hints) -> Layout:
    return find_layout(Lines(file, Spelling(), ["NA"]), hints)


class _Printer:
    """Each thread prints a run of rows, and then writes those that are ready, unless another is.

    So no thread waits for another, and most runs are written from the cache that printed them.
    """

    def __init__(self, rows: _Rows, sink: _Sink) -> None:
        self._rows, self._sink, self._caller = rows, sink, threading.get_ident()
        self._room = _CHUNKS_OF_ROOM * settings.current.chunk_bytes
        self._ready: dict[int, tuple[int, Any, Array]] = {}  # by first row: stop, content, buffer
        self._spare: list[Array] = []
        self._written, self._writing = 0, threading.Lock()

    def run(self, bar: Progress) -> None:
        runs = self._rows.runs(0, self._rows.count, self._room)
        while wave := list(islice(runs, _WAVE_RUNS * settings.current.threads)):
            _native.call_in_parallel(len(wave), partial(self._print, wave))
            if self._written < wave[0][0]:  # no thread that may write took part in that wave
                self._write_ready()
            bar.advance(wave[-1][1] - wave[0][0])
        self._write_ready()

    def _print(self, wave: list[tuple[int, int, int]], at: int) -> None:
        start, stop, needed = wave[at]
        buffer = self._buffer(max(needed, self._room))
        self._ready[start] = stop, self._sink.pack(self._rows.printed(start, stop, buffer)), buffer
        may_write = self._sink.is_ours or threading.get_ident() == self._caller
        if may_write and self._writing.acquire(blocking=False):
            self._write_ready()  # an error leaves the lock held, so that nothing more is written
            self._writing.release()

    def _write_ready(self) -> None:
        while self._written in self._ready:
            self._written, content, buffer = self._ready.pop(self._written)
            self._sink.write(content)
            self._spare.append(buffer)

    def _buffer(self, size: int) -> Array:
        with suppress(IndexError):
            if len(buffer := self._spare.pop()) >= size:
                return buffer
        return np.empty(size, np.uint8)


class _Ending(NamedTuple):
    line_end: str
    is_ended: bool  # whether the last line has one


def _continued(path: Path, frame: Frame, manner: Manner, header: bool) -> _Ending | None:
    """How the file ends, if it has anything. Raises unless it has the columns of `frame`."""
    path = os.path.expanduser(path)
    if is_stream(path) or not os.path.exists(path):
        return None
    file = File(*load(path, None, "utf-8"), Dialect(manner.sep))
    layout = _layout_of(file, Hints(nrows=0, names=frame.columns))
    if not layout.names:
        return None
    found = layout.header if header and layout.header is not None else None
    if found is not None and manner.excel:
        found = [name if name in frame.columns else name.removeprefix("'") for name in found]
    names = list(frame.columns)
    if len(layout.names) != len(names) or (
        found is not None and names not in (found, layout.names)
    ):
        raise InvalidError(
            f"{file.name} has the columns {listed(layout.names)}, and the table has "
            f"{listed(names)}. To append, give the same ones in that order, and the same sep=."
        )
    last = file.bytes_of((max(len(file.data) - 2, 0), 2))
    line_end = "\r\n" if last == b"\r\n" else "\r" if last.endswith(b"\r") else "\n"
    return _Ending(line_end, last.endswith(line_end.encode()))
