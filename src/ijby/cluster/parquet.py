"""Parquet files as a table. Tasks read only the columns and row groups that count."""

import operator
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial, reduce
from typing import Any, NamedTuple

from ijby.batched.needs import full_width
from ijby.cluster import sources
from ijby.cluster.parts import Part, emptied, only
from ijby.cluster.scans import Piece, each_file, table_of
from ijby.cluster.sources import File
from ijby.cluster.spread import Bound, Size, in_runs
from ijby.cluster.steps import Step
from ijby.compute import foreign
from ijby.compute.exact import concat
from ijby.data.arrays import sequence
from ijby.data.arrow import to_arrow
from ijby.data.dtypes import CATEGORY
from ijby.data.frame import Frame
from ijby.data.vector import Vector
from ijby.io import columnar
from ijby.settings import current

_COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_MOST_VALUES_SOUGHT = 64  # or else only their range is
_TEXT_BYTES = 16  # for each row at least, as a file may hold a repeated value just once


def are_parquet(files: Sequence[File]) -> bool:
    if any(file.path.lower().endswith((".parquet", ".pq")) for file in files):
        return True
    with files[0].open() as opened:
        return bool(opened.read(4) == b"PAR1")


class _Footer(NamedTuple):
    schema: Part
    blank: set[str]
    sizes: list[Size]  # of each row group, with the bytes that it has before compression
    stamp: Any


def of_parquet(files: Sequence[File]) -> Step:
    footers: list[_Footer] = each_file(_footer, files)
    schemas = [footer.schema.frame for footer in footers]
    schema = sources.common_schema(files, schemas, [footer.blank for footer in footers])

    def cut(wanted: Frame) -> list[Piece]:
        weight = _weigher(schema, wanted)
        return [
            Piece(at, partial(_row_groups, files[at], footer.stamp, groups))
            for at, footer in enumerate(footers)
            for groups in in_runs(list(map(weight, footer.sizes)), current.partition_bytes)
        ]

    return table_of(files, schema, sum(rows for each in footers for rows, _ in each.sizes), cut)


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
