"""One state of a stored table, and the file that describes it."""

import base64
import json
import os
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from ijby import _native
from ijby.data import dtypes
from ijby.data.dtypes import CATEGORY, INT64, OBJECT, STR, DType, Kind
from ijby.data.frame import Frame, Names
from ijby.errors import Error, InvalidError, LimitError, shown
from ijby.store.columns import Extent, Overlay, StoredColumn, stored_type
from ijby.store.pages import SUFFIX, Pages, damaged, is_plain_file
from ijby.store.segments import Entry, Fill, Segment

FORMAT = 1
MANIFEST = "table.ijby"
MARK = b"ijby table "
_MAX_ROWS, _MAX_COUNT = 2**46, 2**62
SEGMENT_NAME = re.compile(r"[0-9a-f]{16}")
_HEAD = re.compile(MARK + rb"([1-9]\d{0,8}) ")
_FILLS = {"zero": False, "missing": True}


class Version(NamedTuple):
    columns: dict[str, StoredColumn]
    key: Names
    indices: dict[Names, StoredColumn]

    def frame(self) -> Frame:
        """A new one each time, so that what a query loads goes when the query does."""
        indices = {names: order.vector() for names, order in self.indices.items()}
        return Frame({name: c.vector() for name, c in self.columns.items()}, self.key, indices)

    def files(self) -> set[str]:
        columns = [*self.columns.values(), *self.indices.values()]
        return {name for column in columns for name in files_of(column)}


def files_of(column: StoredColumn) -> Iterator[str]:
    return (s.pages.name + SUFFIX for s in column.segments() if not s.pages.is_inline)


def check_stored_rows(count: int) -> None:
    if count > _MAX_ROWS:
        raise LimitError(f"a stored table has at most {_MAX_ROWS:,} rows, and not {count:,}.")


def _head(body: bytes) -> bytes:
    return b"%s%d %016x\n" % (MARK, FORMAT, _native.checksum(memoryview(body), 0))


# Writing


def encoded(version: Version) -> bytes:
    columns = {name: {"name": name, **_of_column(c)} for name, c in version.columns.items()}
    if version.key and (span := version.columns[version.key[0]].found_span()):
        columns[version.key[0]]["span"] = span
    table = {
        "columns": list(columns.values()),
        "key": version.key,
        "indices": [{"names": names, **_of_column(c)} for names, c in version.indices.items()],
    }
    body = json.dumps(table).encode() + b"\n"
    return _head(body) + body


def _of_column(column: StoredColumn) -> dict[str, Any]:
    entry = {"type": _of_type(column.dtype), "extents": list(map(_of_extent, column.extents))}
    if column.overlays:
        entry["overlays"] = [list(map(_of_extent, overlay)) for overlay in column.overlays]
    if column.levels is not None:
        entry["levels"] = _of_extent(column.levels)
    return entry


def _of_type(dtype: DType) -> Any:
    if dtype.kind is not Kind.CARRIED:
        return dtype.name
    import pyarrow as pa

    return {"arrow": base64.b64encode(pa.schema([("values", dtype.arrow)]).serialize()).decode()}


def _of_extent(extent: Extent) -> dict[str, Any]:
    if isinstance(extent, Fill):
        return {"rows": extent.rows, "fill": "missing" if extent.may_have_gaps else "zero"}
    pages = extent.pages
    entry = {"rows": extent.rows, "pieces": extent.pieces, "bytes": pages.size, "name": pages.name}
    if pages.is_inline:
        return entry | {"inline": base64.b64encode(pages.content.data).decode()}
    return entry if extent.only is None else entry | {"only": list(map(int, extent.only))}


# Reading


def read_version(folder: str) -> Version:
    """The table as it is now. Its files are mapped, so a writer may go on to remove them."""
    content = _content(folder)
    while True:
        try:
            return _decoded(folder, content)
        except FileNotFoundError as error:
            before, content = content, _content(folder)
            if content == before:  # or else a writer has just replaced it
                lost = os.path.basename(error.filename or "a file")
                raise damaged(folder, f"{lost} is not there") from None


def _content(folder: str) -> bytes:
    path = os.path.join(folder, MANIFEST)
    try:
        if not is_plain_file(path):
            if os.path.isdir(path):
                raise FileNotFoundError
            raise damaged(folder, f"{MANIFEST} is a link, or no file")
        with open(path, "rb", buffering=0) as file:
            return file.readall()
    except NotADirectoryError:
        raise InvalidError(
            f"{shown(folder)} is a file, and a stored table is a folder. Give the folder, or "
            "to read a file, use dt.fread, dt.read_parquet or dt.read_ipc."
        ) from None
    except FileNotFoundError:
        os.stat(folder)
        raise InvalidError(
            f"{shown(folder)} is not a stored table, or was never finished: it lacks {MANIFEST}. "
            "Make one with DT.save(path), dt.create or dt.fread(..., into=path)."
        ) from None


def _decoded(folder: str, content: bytes) -> Version:
    if (head := _HEAD.match(content)) and int(head[1]) > FORMAT:
        raise InvalidError(
            f"the table in {shown(folder)} has format {int(head[1])}, and this ijby reads up to "
            f"{FORMAT}. Upgrade ijby."
        )
    line, end, body = content.partition(b"\n")
    if line + end != _head(body):
        raise damaged(folder, f"{MANIFEST} fails its checksum")
    try:
        return _version(folder, json.loads(body))
    except Error:
        raise
    except (ValueError, TypeError, LookupError, AttributeError, RecursionError):
        raise damaged(folder, f"{MANIFEST} does not describe a table") from None


def _expect(holds: object) -> None:
    if not holds:
        raise ValueError


def _count(value: object) -> int:
    if type(value) is not int or not 1 <= value <= _MAX_COUNT:
        raise ValueError
    return value


def _version(folder: str, table: Any) -> Version:
    columns = {entry["name"]: _column(folder, entry) for entry in table["columns"]}
    indices = {tuple(entry["names"]): _column(folder, entry) for entry in table["indices"]}
    key = tuple(table["key"])
    _expect(len(columns) == len(table["columns"]) and all(type(name) is str for name in columns))
    _expect(len({len(column) for column in (*columns.values(), *indices.values())}) <= 1)
    _expect(all(columns[name].dtype.is_ordered for names in (key, *indices) for name in names))
    _expect(all(names and order.dtype is INT64 for names, order in indices.items()))
    return Version(columns, key, indices)


def _column(folder: str, entry: Any) -> StoredColumn:
    dtype = _type(entry["type"])
    held = stored_type(dtype)
    extents = tuple(_extent(folder, held, each) for each in entry["extents"])
    overlays = tuple(
        Overlay(_segment(folder, INT64, rows), _segment(folder, held, values))
        for rows, values in entry.get("overlays", ())
    )
    levels = _segment(folder, STR, entry["levels"]) if "levels" in entry else None
    span = None
    if "span" in entry:
        first, last = span = tuple(entry["span"])
        _expect(type(first) is type(last) is int and dtype.is_masked)
    column = StoredColumn(folder, dtype, extents, overlays, levels, span)
    _expect(all(len(rows) == len(values) for rows, values in overlays))
    _expect((levels is None or dtype is CATEGORY) and len(column) <= _MAX_ROWS)
    return column


def _type(given: Any) -> DType:
    if type(given) is str:
        _expect((dtype := dtypes.as_dtype(given)) is not OBJECT)
        return dtype
    import pyarrow as pa

    try:
        schema = pa.ipc.read_schema(pa.py_buffer(base64.b64decode(given["arrow"])))
    except (pa.ArrowException, OSError):
        raise ValueError from None
    return dtypes.carried(schema.field(0).type)


def _extent(folder: str, dtype: DType, entry: Any) -> Extent:
    if "fill" in entry:
        return Fill(dtype, _count(entry["rows"]), _FILLS[entry["fill"]])
    return _segment(folder, dtype, entry)


def _segment(folder: str, dtype: DType, entry: Any) -> Segment:
    _expect(SEGMENT_NAME.fullmatch(entry["name"]))
    inline = base64.b64decode(entry["inline"]) if "inline" in entry else None
    pages = Pages(folder, entry["name"], _count(entry["bytes"]), inline)
    only = Entry._make(entry["only"]) if "only" in entry else None
    if only is not None:
        _expect(entry["pieces"] == 1 and set(map(type, only)) == {int})
        _expect(min(only) >= -1 and max(only) <= _MAX_COUNT)
    return Segment(dtype, _count(entry["rows"]), _count(entry["pieces"]), pages, only)
