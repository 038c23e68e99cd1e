"""The tasks that read Parquet and delimited files: only the columns and row groups that count."""

import operator
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial, reduce
from math import inf
from typing import Any, NamedTuple

import numpy as np

from ijby.batched.needs import full_width
from ijby.cluster import sources
from ijby.cluster.graph import Layer, compute
from ijby.cluster.parts import Part, conformed, emptied, only
from ijby.cluster.sources import File
from ijby.cluster.spread import Bound, Size, Spread, in_runs
from ijby.cluster.steps import Demand, Step
from ijby.compute import foreign
from ijby.compute.exact import blank, concat
from ijby.data.arrays import Array, sequence
from ijby.data.arrow import to_arrow
from ijby.data.dtypes import BOOL, CATEGORY, STR
from ijby.data.frame import Frame
from ijby.data.rows import Rows
from ijby.data.vector import Vector
from ijby.errors import in_clause, shown
from ijby.io import columnar, csv
from ijby.io.sources import is_plain, load
from ijby.settings import current

_COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_MOST_VALUES_SOUGHT = 64  # or else only their range is
_TEXT_BYTES = 16  # for each row at least, as a file may hold a repeated value just once


class _Piece(NamedTuple):
    """One partition. `read` takes the names of columns, and the bounds."""

    file: int
    read: Callable[[list[str], tuple[Bound, ...]], Frame]


def _table(
    files: Sequence[File], schema: Frame, rows: int, cut: Callable[[Frame], list[_Piece]]
) -> Step:
    """`cut` is given the columns that are to be read."""
    labels = sources.label_columns(files, schema.columns)
    whole = Frame(schema.columns | emptied(labels).columns)

    def build(demand: Demand) -> Spread:
        names = [name for name in schema.columns if name in demand.names] or [*schema.columns][:1]
        pieces, bounds = cut(only(schema, names)), demand.bounds_on(schema.columns)
        each = labels.take(Rows.at(np.array([piece.file for piece in pieces], np.int32)))
        wanted, layer, parts = Part(only(whole, demand.names), 0), Layer("read"), []
        for at, (file, read) in enumerate(pieces):
            own = Part(each.take(Rows.between(at, at + 1)), at)
            task = partial(_read, partial(read, names, bounds), files[file].path, own, wanted)
            parts.append(layer.task(task))
        edges = {name: (vector, vector) for name, vector in each.columns.items()}
        return Spread(parts, True).within(edges, demand.bounds)

    return Step(whole, rows, build)


def _read(read: Callable[[], Frame], path: str, labels: Part, schema: Part) -> Part:
    frame = read()
    constants = {name: v.repeated(frame.nrow) for name, v in labels.frame.columns.items()}
    with in_clause(shown(path)):
        return conformed(schema.frame, Part(Frame(frame.columns | constants), labels.place))


def _each_file(function: Callable[[File], Any], files: Sequence[File]) -> list[Any]:
    layer = Layer("survey")
    return compute([layer.task(partial(function, file)) for file in files])


def are_parquet(files: Sequence[File]) -> bool:
    if any(file.path.lower().endswith((".parquet", ".pq")) for file in files):
        return True
    with files[0].open() as opened:
        return bool(opened.read(4) == b"PAR1")


# Parquet


class _Footer(NamedTuple):
    schema: Part
    blank: set[str]
    sizes: list[Size]  # of each row group, with the bytes that it has before compression
    stamp: Any


def of_parquet(files: Sequence[File]) -> Step:
    footers: list[_Footer] = _each_file(_footer, files)
    schemas = [footer.schema.frame for footer in footers]
    schema = sources.common_schema(files, schemas, [footer.blank for footer in footers])

    def cut(wanted: Frame) -> list[_Piece]:
        weight = _weigher(schema, wanted)
        return [
            _Piece(at, partial(_row_groups, files[at], footer.stamp, groups))
            for at, footer in enumerate(footers)
            for groups in in_runs(list(map(weight, footer.sizes)), current.partition_bytes)
        ]

    return _table(files, schema, sum(rows for each in footers for rows, _ in each.sizes), cut)


def _weigher(schema: Frame, wanted: Frame) -> Callable[[Size], int]:
    """It guesses the bytes that some columns of a row group will take. Those whose values vary in
    length share what the others leave of the group's own.
    """
    varying = [name for name, vector in schema.columns.items() if vector.dtype.is_coded]
    count = len(wanted.columns.keys() & varying)
    fixed, least = full_width(only(schema, schema.columns.keys() - varying)), full_width(wanted)

    def weight(size: Size) -> int:
        each = (size.bytes - size.rows * fixed) / max(len(varying), 1)
        return int(size.rows * least + count * max(each, size.rows * _TEXT_BYTES))

    return weight


def _source(file: File) -> columnar.Source:
    return file.path if file.is_local else columnar.Remote(file.open(), file.path)


def _footer(file: File) -> _Footer:
    """It reads any categories whole, as their levels must be known everywhere."""
    import pyarrow as pa

    stamp = file.stamp()
    sizes: list[Size] = []
    fields: dict[str, Any] = {}

    def look(opened: Any, parquet: Any) -> list[int]:
        groups = map(parquet.metadata.row_group, range(parquet.metadata.num_row_groups))
        sizes.extend(Size(group.num_rows, group.total_byte_size) for group in groups)
        fields.update((field.name, field) for field in parquet.schema_arrow)
        return []

    columns = dict(columnar.read_parquet(_source(file), None, look).columns)
    names = [name for name, vector in columns.items() if vector.dtype is CATEGORY]
    parts = [
        emptied(_row_groups(file, stamp, range(at, at + 1), names, ()))
        for at in range(len(sizes) if names else 0)
    ]
    for name in names if parts else ():
        columns[name] = _as_if_read_whole(fields.get(name), [part.columns[name] for part in parts])
    nulls = {name for name, field in fields.items() if pa.types.is_null(field.type)}
    return _Footer(Part(Frame(columns), 0), nulls, sizes, stamp)


def _as_if_read_whole(field: Any, categories: list[Vector]) -> Vector:
    """No rows, and the levels of them all: sorted, if the field says that they have no order."""
    joined = concat(categories)
    if field is None:  # pandas' index, under another name
        return joined
    return foreign.from_field(field, to_arrow(joined.like(sequence(len(joined.pool))))).read(0, 0)


def _row_groups(
    file: File, stamp: Any, groups: range, names: list[str], bounds: tuple[Bound, ...]
) -> Frame:
    file.check_unchanged(stamp)
    return columnar.read_parquet(_source(file), names, partial(_may_pass, groups, bounds))


def _may_pass(groups: range, bounds: Sequence[Bound], opened: Any, parquet: Any) -> Sequence[int]:
    """Those whose statistics do not rule out every row."""
    tests = [
        test for bound in bounds if (test := _as_test(bound, parquet.schema_arrow)) is not None
    ]
    if not tests or not groups:
        return groups
    import pyarrow as pa
    import pyarrow.dataset as ds

    fragment = ds.ParquetFileFormat().make_fragment(opened, row_groups=list(groups))
    try:
        return [group.id for group in fragment.subset(reduce(operator.and_, tests)).row_groups]
    except pa.ArrowNotImplementedError:  # it cannot compare this type
        return groups


def _as_test(bound: Bound, schema: Any) -> Any:
    """None if the file's type cannot hold its values exactly, or it asks for missing."""
    import pyarrow as pa
    import pyarrow.compute as pc

    name, op, vector = bound
    if (
        vector.dtype is CATEGORY
        or vector.has_missing()
        or len(schema.get_all_field_indices(name)) != 1
    ):
        return None
    with suppress(pa.ArrowException):
        given = to_arrow(vector)
        values = given.cast(schema.field(name).type)
        if not values.cast(given.type).equals(given):
            return None
        field = pc.field(name)
        if op != "==":
            return _COMPARISONS[op](field, values[0])
        if len(values) <= _MOST_VALUES_SOUGHT:
            return reduce(operator.or_, (field == value for value in values), pc.scalar(False))
        return (field >= pc.min(values)) & (field <= pc.max(values))
    return None


# Delimited text


def of_csv(
    files: Sequence[File], options: csv.Options, encoding: str
) -> tuple[Step, list[str], list[str]]:
    """The table, the columns that are still to become categories, and the warnings."""
    found = _each_file(partial(_survey, options, encoding, current.partition_bytes), files)
    # A file of no bytes has no columns to agree on.
    kept = [(f, *own) for f, own in zip(files, found, strict=True) if own[0].schema.columns]
    files, surveys, stamps = zip(*kept or [(files[0], *found[0])], strict=True)
    texts = dict.fromkeys(_texts_in_all(surveys), blank(STR, 0))
    schemas = [Frame({n: texts.get(n, v) for n, v in s.schema.columns.items()}) for s in surveys]
    schema = sources.common_schema(files, schemas, [survey.blank for survey in surveys])
    pieces = []
    for at, survey in enumerate(surveys):
        read = partial(_records, files[at], stamps[at], encoding, texts.keys() - _texts_of(survey))
        pieces += [_Piece(at, partial(read, stretch)) for stretch in survey.stretches]
    rows = sum(stretch.rows for survey in surveys for stretch in survey.stretches)
    doubts = [doubt for survey in surveys for doubt in survey.warnings]
    return _table(files, schema, rows, lambda _: pieces), sorted(surveys[0].categories), doubts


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
