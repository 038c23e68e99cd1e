"""Files as a table: which they are, and the types in which their columns meet."""

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple
from urllib.parse import unquote

import fsspec
from fsspec.implementations.local import LocalFileSystem

from ijby.cluster.listing import paths_in
from ijby.cluster.parts import emptied
from ijby.compute.cast import astype
from ijby.compute.exact import concat, family
from ijby.data.dtypes import INT64, STR
from ijby.data.frame import Frame
from ijby.data.python import from_values, to_list
from ijby.data.vector import Vector
from ijby.errors import InvalidError, KindError, listed, shown

_HIVE_MISSING = "__HIVE_DEFAULT_PARTITION__"
# File systems promise only a size, and each has its own name for a version or a time of writing.
# Locally "created" changes with permissions too, so it counts only where there is nothing else.
_VERSIONS = ("ETag", "etag", "mtime", "modificationTime", "modify", "Last-Modified", "created")


class File(NamedTuple):
    """`labels` has the columns that its folders stand for, as in sales/year=2024/."""

    system: Any
    path: str
    labels: dict[str, str | None]

    @property
    def is_local(self) -> bool:
        return isinstance(self.system, LocalFileSystem)

    def open(self) -> Any:
        return self.system.open(self.path, "rb")

    def stamp(self) -> Any:
        """What changes if the file does."""
        self.system.invalidate_cache(self.path)
        info = self.system.info(self.path)
        return info.get("size"), next(filter(None, map(info.get, _VERSIONS)), None)

    def check_unchanged(self, stamp: Any) -> None:
        if self.stamp() != stamp:
            raise InvalidError(f"{shown(self.path)} has changed since dt.scan. Scan it again.")


def located(path: object, options: Mapping[str, Any]) -> tuple[Any, str]:
    """The file system, and the path within it, which does not depend on the current folder."""
    if not isinstance(path, str | os.PathLike) or not (text := os.fsdecode(path)):
        raise KindError(f"a path or a URL is needed, not {shown(path)}.")
    system, inner = fsspec.core.url_to_fs(text, **options)
    return system, inner


def files_in(source: object, options: Mapping[str, Any]) -> list[File]:
    """In the order given, and within a folder or a pattern in the order of their names."""
    is_many = isinstance(source, Iterable) and not isinstance(source, str | bytes)
    files = [file for each in (source if is_many else [source]) for file in _files(each, options)]  # type: ignore[attr-defined]
    if not files:
        raise InvalidError("scan was given no files.")
    return files


def _files(source: object, options: Mapping[str, Any]) -> list[File]:
    system, path = located(source, options)
    if not (paths := paths_in(system, path)):
        raise FileNotFoundError(f"no file matches {shown(os.fsdecode(source))}.")  # type: ignore[arg-type]
    return [File(system, name, _labels(name)) for name in paths]


def _labels(path: str) -> dict[str, str | None]:
    pairs = (folder.partition("=") for folder in path.split("/")[:-1] if "=" in folder[1:])
    return {unquote(k): None if v == _HIVE_MISSING else unquote(v) for k, _, v in pairs}


def label_columns(files: Sequence[File], taken: Iterable[str]) -> Frame:
    """A row for each file. Labels that are all integers, as Python writes them, become int64."""
    names = dict.fromkeys(name for file in files for name in file.labels if name not in taken)
    columns = {}
    for name in names:
        texts = astype(from_values([file.labels.get(name) for file in files]), STR)
        numbers = astype(texts, INT64, strict=False)
        is_exact = to_list(astype(numbers, STR)) == to_list(texts)
        columns[name] = numbers if is_exact else texts
    return Frame(columns)


def common_schema(
    files: Sequence[File], schemas: Sequence[Frame], blanks: Sequence[set[str]]
) -> Frame:
    """Columns match by name. One that is among a file's `blanks` has no type there."""
    names = schemas[0].columns.keys()
    for file, schema in zip(files, schemas, strict=True):
        if odd := names ^ schema.columns.keys():
            raise InvalidError(
                f"only one of {shown(files[0].path)} and {shown(file.path)} has the columns "
                f"{listed(sorted(odd))}. Scan them apart."
            )
    columns = {}
    for name in names:
        each = [
            (f.path, s.columns[name])
            for f, s, b in zip(files, schemas, blanks, strict=True)
            if name not in b
        ]
        columns[name] = _common(name, each) if each else schemas[0].columns[name]
    return emptied(Frame(columns))


def _common(name: str, each: Sequence[tuple[str, Vector]]) -> Vector:
    path, first = each[0]
    for other, vector in each:
        if family(vector.dtype) != family(first.dtype):
            raise KindError(
                f"column {shown(name)} is {first.dtype} in {shown(path)} and {vector.dtype} in "
                f"{shown(other)}, which do not mix. Scan them apart, or for text give dtypes=."
            )
    return concat([vector for _, vector in each])
