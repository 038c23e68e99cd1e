"""A stored column with some cells changed, or rows added, at a cost in proportion to those.

New overlays and extents are merged with the last ones that are not much larger. So a column has a
logarithmic number of them, and each value is written a logarithmic number of times.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ijby.compute.cast import together
from ijby.compute.exact import concat, unify
from ijby.data.arrays import Array
from ijby.data.deferred import in_batches
from ijby.data.vector import Vector
from ijby.settings import current
from ijby.store.column_writer import ColumnWriter, converted, sample_of, written
from ijby.store.columns import Overlay, StoredColumn
from ijby.store.segments import Segment

_OVERLAID_SHARE = 1 / 8


def _met(
    column: StoredColumn, values: Vector, keeps_type: bool = True
) -> tuple[StoredColumn, Vector]:
    """Both in one type: if it `keeps_type`, then the column's, as long as the values fit that."""
    if values.dtype == column.dtype:
        return column, values
    sample = sample_of(column)
    wide, values = together(sample, values) if keeps_type else unify([sample, values])
    return converted(column, wide.dtype), values


def _segment(column: StoredColumn) -> Segment:
    (only,) = column.extents
    assert isinstance(only, Segment)
    return only


def _to_merge(sizes: Sequence[int]) -> int:
    """Where the run of parts at the end begins that should become one."""
    start, total = len(sizes) - 1, sizes[-1]
    while start > 0 and sizes[start - 1] <= 2 * total:
        start -= 1
        total += sizes[start]
    return start


def overlaid(column: StoredColumn, rows: Array, values: Vector, keeps_type: bool) -> StoredColumn:
    """Requires: the rows are int64, distinct and in order. `tidied` follows the last of these."""
    column, values = _met(column, values, keeps_type)
    new = written(column.folder, [values], like=column)
    if not len(rows):
        return replace(column, levels=new.levels)
    overlay = Overlay(_segment(written(column.folder, [Vector.of(rows)])), _segment(new))
    return replace(column, overlays=(*column.overlays, overlay), levels=new.levels)


def tidied(column: StoredColumn) -> StoredColumn:
    sizes = [len(overlay.rows) for overlay in column.overlays]
    if sum(sizes) > min(len(column) * _OVERLAID_SHARE, current.batch_rows):
        return written(column.folder, [column.vector()], like=column)
    if not sizes or (start := _to_merge(sizes)) == len(sizes) - 1:
        return column
    latest_first = column.overlays[start:][::-1]
    rows, values = (
        concat([s.read(0, len(s)) for s in side]) for side in zip(*latest_first, strict=True)
    )
    distinct, places = np.unique(rows.data, return_index=True)
    sides = Vector.of(distinct), values.take(places, complete=True)
    merged = Overlay(*(_segment(written(column.folder, [side])) for side in sides))
    return replace(column, overlays=(*column.overlays[:start], merged))


def extended(column: StoredColumn, values: Vector) -> StoredColumn:
    """Requires: there is at least one value."""
    writer = ColumnWriter(column.folder, like=column)
    for batch in in_batches(values):
        column, batch = _met(column, batch)
        writer.write(batch)
    new = converted(writer.finish(), column.dtype)
    extents = (*column.extents, *new.extents)
    if (start := _to_merge([extent.rows for extent in extents])) < len(extents) - 1:
        tail = replace(column.as_stored(), extents=extents[start:], overlays=())
        extents = (*extents[:start], *written(column.folder, [tail.vector()]).extents)
    return replace(column, extents=extents, levels=new.levels)
