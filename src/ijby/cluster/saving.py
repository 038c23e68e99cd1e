"""Writes a partitioned table as a folder of Parquet files."""

import io
import os
import re
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from ijby.cluster import shuffle
from ijby.cluster.graph import Layer, compute
from ijby.cluster.parts import Part
from ijby.cluster.sources import File, located
from ijby.cluster.steps import Step
from ijby.data.dtypes import OBJECT
from ijby.errors import InvalidError, KindError, listed, shown
from ijby.io import columnar

# Object stores cannot rename a folder. So until all is written, it holds a file that has the
# suffix of Parquet and is none, on which any reader of the folder fails.
_UNFINISHED = "UNFINISHED.parquet"
_NOTICE = b"This folder is still being written, or its writing failed. Write it again.\n"
_OURS = re.compile(r"part-\d+-[0-9a-f]{8}\.parquet")


def check_finished(files: Sequence[File]) -> None:
    for system, folder in {(file.system, os.path.dirname(file.path)) for file in files}:
        if system.exists(f"{folder}/{_UNFINISHED}"):
            raise InvalidError(f"{shown(folder)} was never finished. Write it again.")


def write_parquet(
    table: Step, path: object, compression: str | None, options: Mapping[str, Any]
) -> None:
    system, folder = located(path, options)
    if objects := [name for name, vector in table.schema.columns.items() if vector.dtype is OBJECT]:
        raise KindError(
            f"the Python objects in {listed(objects)} could get another type in each file. "
            "Convert them, as with .map(str), or leave them out."
        )
    columnar.write_parquet(table.schema, columnar.Sink(io.BytesIO()), compression)  # which checks
    _check_is_free(system, folder)
    parts = shuffle.in_order(table.whole()).parts
    system.makedirs(folder, exist_ok=True)
    system.pipe_file(f"{folder}/{_UNFINISHED}", _NOTICE)
    # A task of an attempt that failed may still be writing, so each attempt has names of its own.
    attempt, digits, layer = os.urandom(4).hex(), max(len(str(len(parts))), 5), Layer("write")
    names = [f"part-{at:0{digits}}-{attempt}.parquet" for at in range(len(parts))]
    writes = (partial(_write, system, f"{folder}/{name}", compression) for name in names)
    compute([layer.task(write, part) for write, part in zip(writes, parts, strict=True)])
    present = _names_in(system, folder)
    if not present.issuperset(names):
        raise InvalidError(
            f"the workers wrote their files where this process cannot see them. {shown(folder)} "
            "must be the same folder on every machine."
        )
    for name in filter(_OURS.fullmatch, present.difference(names)):
        system.rm_file(f"{folder}/{name}")
    system.rm_file(f"{folder}/{_UNFINISHED}")


def _names_in(system: Any, folder: str) -> set[str]:
    system.invalidate_cache()
    try:
        paths = system.ls(folder, detail=False)
    except FileNotFoundError:  # `exists` would take any failure for that
        return set()
    # An object store may list an empty object that stands for the folder itself.
    return {os.path.basename(path.rstrip("/")) for path in paths if path != f"{folder}/"}


def _check_is_free(system: Any, folder: str) -> None:
    names = _names_in(system, folder)
    if _UNFINISHED in names:
        names = {name for name in names if name != _UNFINISHED and not _OURS.fullmatch(name)}
    if names:
        raise InvalidError(
            f"{shown(folder)} is left alone, as it holds {listed(sorted(names))}. Give a new "
            "folder, or remove that one."
        )


def _write(system: Any, path: str, compression: str | None, part: Part) -> None:
    with system.open(path, "wb") as file:
        columnar.write_parquet(part.frame, columnar.Sink(file), compression)
