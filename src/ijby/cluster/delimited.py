"""Delimited files as a table, whose columns have the types that all their rows need."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from math import inf
from typing import Any

from ijby.cluster import sources
from ijby.cluster.scans import Piece, each_file, table_of
from ijby.cluster.sources import File
from ijby.cluster.steps import Step
from ijby.compute.exact import blank
from ijby.data.arrays import Array
from ijby.data.dtypes import BOOL, STR
from ijby.data.frame import Frame
from ijby.io import csv
from ijby.io.sources import is_plain, load
from ijby.settings import current


def of_csv(
    files: Sequence[File], options: csv.Options, encoding: str
) -> tuple[Step, list[str], list[str]]:
    """The table, the columns that are still to become categories, and the warnings."""
    found = each_file(partial(_survey, options, encoding, current.partition_bytes), files)
    # A file of no bytes has no columns to agree on.
    kept = [(f, *own) for f, own in zip(files, found, strict=True) if own[0].schema.columns]
    files, surveys, stamps = zip(*kept or [(files[0], *found[0])], strict=True)
    texts = dict.fromkeys(_texts_in_all(surveys), blank(STR, 0))
    schemas = [Frame({n: texts.get(n, v) for n, v in s.schema.columns.items()}) for s in surveys]
    schema = sources.common_schema(files, schemas, [survey.blank for survey in surveys])
    pieces = []
    for at, survey in enumerate(surveys):
        read = partial(_records, files[at], stamps[at], encoding, texts.keys() - _texts_of(survey))
        pieces += [Piece(at, partial(read, stretch)) for stretch in survey.stretches]
    rows = sum(stretch.rows for survey in surveys for stretch in survey.stretches)
    doubts = [doubt for survey in surveys for doubt in survey.warnings]
    return table_of(files, schema, rows, lambda _: pieces), sorted(surveys[0].categories), doubts


def _texts_in_all(surveys: Sequence[csv.Survey]) -> list[str]:
    """Those that one file has as text, or that two have as booleans, numbers or times apart."""
    kinds: dict[str, set[object]] = defaultdict(set)
    for survey in surveys:
        for name, vector in survey.schema.columns.items():
            if name not in survey.blank:
                dtype = vector.dtype
                kinds[name].add(dtype if dtype in (BOOL, STR) else dtype.is_number)
    return [name for name, own in kinds.items() if len(own) > 1 or STR in own]


def _texts_of(survey: csv.Survey) -> set[str]:
    return {name for name, vector in survey.schema.columns.items() if vector.dtype is STR}


def _bytes_of(file: File, encoding: str) -> Array:
    if file.is_local:
        return load(file.path, None, encoding)[0]
    with file.open() as opened:
        return load(opened, None, encoding)[0]


def _survey(options: csv.Options, encoding: str, size: float, file: File) -> tuple[csv.Survey, Any]:
    """A file is cut into partitions only if each can map it, and so need not read it all."""
    stamp, data = file.stamp(), _bytes_of(file, encoding)
    options = options if len(data) else replace(options, select=None, drop=None, dtypes=None)
    size = size if file.is_local and is_plain(file.path, encoding) else inf
    return csv.surveyed(data, repr(file.path), options, size), stamp


def _records(
    file: File,
    stamp: Any,
    encoding: str,
    texts: set[str],
    stretch: csv.Stretch,
    names: list[str],
    bounds: object,
) -> Frame:
    file.check_unchanged(stamp)
    return stretch.read(_bytes_of(file, encoding), names, texts)
