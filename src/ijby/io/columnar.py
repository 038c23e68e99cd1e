"""Parquet and Arrow IPC files, a batch of rows at a time."""

import io
import json
import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from itertools import accumulate, takewhile
from typing import IO, Any, NamedTuple, TypeAlias

import numpy as np

from ijby.compute import foreign, text
from ijby.compute.exact import exactly
from ijby.compute.ordering import is_sorted
from ijby.data import arrow
from ijby.data.arrays import Array, check_rows
from ijby.data.deferred import in_batches
from ijby.data.dtypes import CATEGORY, Kind, with_unit
from ijby.data.frame import Frame, Names, checked_name
from ijby.data.pool import Pool
from ijby.data.rows import Rows
from ijby.data.vector import Vector
from ijby.errors import Error, InvalidError, KindError, check_choice, listed, no_such_column, shown
from ijby.io.atomic import Path, replacing
from ijby.io.parquet import RowGroups
from ijby.progress import Progress
from ijby.settings import current


class Remote(NamedTuple):
    """An open file, of which only the parts that are needed are read. It is then closed."""

    file: Any
    name: str


Source: TypeAlias = Path | IO[bytes] | Remote

_NOTES = b"ijby"
_CHUNKS_PER_BATCH = 16


class Sink(NamedTuple):
    """An open file, whose owner answers for what a failure leaves in it."""

    file: Any


class _Notes(NamedTuple):
    """What a format cannot say, kept as JSON among a file's metadata. Other tools copy it into
    files whose rows they have changed, so a reader takes each note only as far as it is true.
    """

    key: list[str]
    seconds: list[str]  # the datetimes that Parquet holds as milliseconds
    levels: dict[str, list[str]]  # of categories without a value, which may get no dictionary

    @staticmethod
    def of(frame: Frame) -> "_Notes":
        columns = frame.columns.items()
        return _Notes(
            list(frame.key),
            [name for name, v in columns if v.dtype.kind is Kind.DATETIME and v.dtype.unit == "s"],
            {name: v.read(0, 0).pool.decode() for name, v in columns if _is_blank_category(v)},
        )

    @staticmethod
    def read(schema: Any) -> "_Notes":
        def texts(values: Any) -> list[str]:
            return [str.encode(value).decode() for value in values]

        try:
            notes = json.loads(schema.metadata[_NOTES])
            levels = {name: texts(labels) for name, labels in notes["levels"].items()}
            return _Notes(texts(notes["key"]), texts(notes["seconds"]), levels)
        except (TypeError, KeyError, ValueError, AttributeError, RecursionError):  # none of ours
            return _Notes([], [], {})

    def restored(self, name: str, vector: Vector) -> Vector:
        if name in self.levels and _is_blank_category(vector):
            levels = Pool.of(list(dict.fromkeys(self.levels[name])), distinct=True)
            return Vector(CATEGORY, vector.data, pool=levels)
        if name in self.seconds and vector.dtype.kind is Kind.DATETIME:
            seconds, changed = exactly(vector, with_unit(vector.dtype, "s"))
            return seconds if changed is None else vector
        return vector


def _is_blank_category(vector: Vector) -> bool:
    return vector.dtype is CATEGORY and all(part.data.max() < 0 for part in in_batches(vector))


# Writing


def write_parquet(frame: Frame, path: Path | Sink, compression: str | None) -> None:
    import pyarrow.parquet as pq

    check_choice("compression", compression, ("snappy", "zstd", "lz4", "gzip", "brotli", None))
    notes = _Notes.of(frame)
    columns = dict(frame.columns)
    for name in notes.seconds:
        with arrow.in_column(name):
            columns[name] = arrow.in_milliseconds(columns[name], "Parquet")

    def start(file: Any, schema: Any) -> Any:
        return pq.ParquetWriter(file, schema, compression=compression, write_page_checksum=True)

    _write(Frame(columns), notes, path, start, "Parquet")


def write_ipc(frame: Frame, path: Path, compression: str | None) -> None:
    import pyarrow as pa

    check_choice("compression", compression, ("zstd", "lz4", None))
    options = pa.ipc.IpcWriteOptions(compression=compression, use_threads=current.threads > 1)

    def start(file: Any, schema: Any) -> Any:
        return pa.ipc.new_file(file, schema, options=options)

    _write(frame, _Notes.of(frame), path, start, "Arrow IPC")


def _schema_of(frame: Frame) -> Any:
    return arrow.to_arrow_table(frame.take(Rows.between(0, 0))).schema


def _tables_of(frame: Frame) -> Iterator[Any]:
    size = current.chunk_rows * _CHUNKS_PER_BATCH
    for first in range(0, frame.nrow, size):
        yield arrow.to_arrow_table(frame.take(Rows.between(first, min(first + size, frame.nrow))))


def batch_reader(frame: Frame) -> Any:
    """For another library, which then need not hold all the rows."""
    import pyarrow as pa

    frame = _without_objects(frame)
    batches = (batch for table in _tables_of(frame) for batch in table.to_batches())
    return pa.RecordBatchReader.from_batches(_schema_of(frame), batches)


def _write(
    frame: Frame, notes: _Notes, path: Path | Sink, start: Callable[[Any, Any], Any], form: str
) -> None:
    import pyarrow as pa

    if not isinstance(path, str | os.PathLike | Sink):
        raise KindError(f"the path of a file is needed, not {shown(path)}.")
    frame = _without_objects(frame)
    schema = _schema_of(frame).with_metadata({_NOTES: json.dumps(notes._asdict())})
    try:
        with (
            Progress(f"writing {form}", frame.nrow, "row") as progress,
            nullcontext(path.file) if isinstance(path, Sink) else replacing(path) as file,
            start(file, schema) as writer,
        ):
            for table in _tables_of(frame):
                writer.write_table(table)
                progress.advance(len(table))
    except (pa.ArrowNotImplementedError, pa.ArrowInvalid) as error:
        raise KindError(
            f"{form} cannot hold one of the columns: {error}. Convert it, or leave it out."
        ) from None


def _without_objects(frame: Frame) -> Frame:
    """Arrow infers a type for objects, which must be the same in every batch."""
    columns = dict(frame.columns)
    for name, vector in columns.items():
        if vector.dtype.kind is Kind.OBJECT:
            with arrow.in_column(name):
                columns[name] = arrow.from_arrow(arrow.to_arrow(vector), private=True)
    return Frame(columns)


# Reading


def read_parquet(
    source: Source,
    columns: Sequence[str] | str | None,
    pick: Callable[[Any, Any], Sequence[int]] | None = None,
) -> Frame:
    """`pick` chooses the row groups, given pyarrow's open file and its ParquetFile."""
    import pyarrow as pa

    with _opened(source, "Parquet") as file:
        stored = RowGroups(file)
        groups = range(len(stored.sizes)) if pick is None else pick(file, stored.parquet)
        check_rows(nrow := sum(stored.sizes[group] for group in groups), "the table")
        wanted = _Wanted(stored.schema if groups else stored.sampled_schema(), columns)
        wanted.keep_rows(stored.sizes, groups)
        for table in stored.read(groups, wanted.fields):
            wanted.add(table)
        if wanted.nrow != nrow:
            raise pa.ArrowInvalid(f"it should have {nrow:,} rows, not {wanted.nrow:,}")
        return wanted.frame(stored.sorted_by())


def read_ipc(source: Source, columns: Sequence[str] | str | None) -> Frame:
    import pyarrow as pa

    with _opened(source, "Arrow IPC") as file:
        is_stream = file.read(6) != b"ARROW1"
        start = pa.ipc.open_stream if is_stream else pa.ipc.open_file
        file.seek(0)
        wanted = _Wanted(start(file).schema, columns)
        file.seek(0)
        options = pa.ipc.IpcReadOptions(
            included_fields=wanted.fields, use_threads=current.threads > 1
        )
        reader = start(file, options=options)
        count = None if is_stream else reader.num_record_batches
        with Progress("reading Arrow IPC", count, "batch") as progress:
            for batch in reader if count is None else map(reader.get_batch, range(count)):
                wanted.add(batch)
                progress.advance(1)
        return wanted.frame([])


@contextmanager
def _opened(source: Source, form: str) -> Iterator[Any]:
    """A local file is read and not mapped, so that no later change to it reaches the table."""
    import pyarrow as pa

    if isinstance(source, str | os.PathLike):
        name, path = repr(os.fspath(source)), os.path.expanduser(source)
        with open(path, "rb") as own:  # Python's errors are the clearer
            file = pa.OSFile(os.fsencode(path)) if own.seekable() else pa.BufferReader(own.read())
    elif isinstance(source, Remote):
        name, file = repr(source.name), pa.PythonFile(source.file, "r")
    elif hasattr(source, "read") and not isinstance(source, io.TextIOBase):
        name, file = "the file", pa.BufferReader(bytes(source.read()))
    else:
        raise KindError(f"a path or a binary file object is needed, not {shown(source)}.")
    with file:
        try:
            yield file
        except (Error, MemoryError):
            raise
        except (pa.ArrowException, OSError, UnicodeError) as error:
            raise InvalidError(
                f"{name} cannot be read as {form}. It is damaged, cut short or in another "
                f"format: {shown(str(error).strip())}."
            ) from error


class _Wanted:
    """The columns that are asked for, and their chunks as those are read."""

    def __init__(self, schema: Any, columns: Sequence[str] | str | None) -> None:
        self._schema = schema
        self._counted = foreign.counted_index(schema)
        named = foreign.named_fields(schema)
        known = [*self._counted, *(name for name, _ in named)]
        self._names = None if columns is None else _checked_names(columns, known)
        chosen = set(known if self._names is None else self._names)
        self._named = [(name, at) for name, at in named if name in chosen]
        if twice := [name for name, n in Counter(name for name, _ in self._named).items() if n > 1]:
            raise InvalidError(
                f"the file has several columns named {listed(twice)}. Leave them out with columns=."
            )
        self.fields = sorted(at for _, at in self._named)
        self._chunks: dict[int, list[Any]] = {at: [] for at in self.fields}
        self.nrow = 0
        self._counted_rows: tuple[int, Array] | None = None

    def keep_rows(self, sizes: Sequence[int], groups: Sequence[int]) -> None:
        """Says that only some groups of rows will be added."""
        if self._counted and len(groups) < len(sizes):
            starts = [0, *accumulate(sizes)]
            spans = (np.arange(starts[at], starts[at + 1]) for at in groups)
            self._counted_rows = starts[-1], np.concatenate([np.arange(0), *spans])

    def add(self, batch: Any) -> None:
        """A table or record batch that starts with `fields`."""
        batch.validate()
        self.nrow += batch.num_rows
        check_rows(self.nrow, "the table")
        for chunks, column in zip(self._chunks.values(), batch.columns, strict=False):
            chunks += getattr(column, "chunks", [column])

    def frame(self, sorted_by: list[str]) -> Frame:
        notes = _Notes.read(self._schema)
        named = [(name, notes.restored(name, self._vector(name, at))) for name, at in self._named]
        counted = foreign.counted_columns(self._counted, *self._counted_rows or (self.nrow, None))
        frame = Frame.of([*counted, *named])
        if self._names is not None:
            frame = Frame({name: frame.column(name) for name in self._names})
        return Frame(frame.columns, _true_key(frame, notes.key) or _true_key(frame, sorted_by))

    def _vector(self, name: str, at: int) -> Vector:
        """It lets go of the chunks, so that only one column at a time is held twice."""
        import pyarrow as pa

        field, chunks = self._schema.field(at), self._chunks.pop(at)
        with arrow.in_column(name):
            column = pa.chunked_array(chunks, None if chunks else field.type)
            vector = foreign.from_field(field, column, private=True)
        return text.as_str(vector) if arrow.is_text(field.type) else vector


def _checked_names(columns: object, known: list[str]) -> list[str]:
    many = columns if isinstance(columns, Iterable) and not isinstance(columns, str) else [columns]
    names = list(map(checked_name, many))
    for name in set(names).difference(known):
        raise no_such_column(name, known, "the file")
    if len(set(names)) < len(names):
        raise InvalidError(f"a column is named twice among {listed(names)}.")
    return names


def _true_key(frame: Frame, claimed: list[str]) -> Names:
    """As much of a claimed key as was read, if the rows do ascend by it."""
    ordered = {name for name, vector in frame.columns.items() if vector.dtype.is_ordered}
    key = tuple(takewhile(ordered.__contains__, dict.fromkeys(claimed)))
    return key if key and is_sorted(frame.vectors(key)) else ()
