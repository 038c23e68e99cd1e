"""A row for each part of a text or a list."""

from collections.abc import Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from ijby.compute import text
from ijby.compute.convert import as_vector
from ijby.compute.strings import split_strings
from ijby.data.arrays import Array, Positions, check_rows, expand, gather, offsets_of, segment_ids
from ijby.data.arrow import from_arrow, to_arrow
from ijby.data.dtypes import OBJECT
from ijby.data.frame import Frame, Names
from ijby.data.python import from_objects, from_values, to_list
from ijby.data.rows import Rows
from ijby.data.vector import HoldsVector, Vector
from ijby.errors import Error, InvalidError, KindError, checked_text, in_clause, shown


class _Parts(NamedTuple):
    """Row r has `sizes[r]` of the values, from `starts[r]`."""

    values: Vector
    starts: Positions
    sizes: Array

    @staticmethod
    def in_order(values: Vector, sizes: Array) -> "_Parts":
        return _Parts(values, offsets_of(sizes)[:-1], sizes)


def explode(frame: Frame, names: Names, sep: str | None) -> Frame:
    """A missing value or an empty list counts as one missing part, so that no row is lost."""
    if not names:
        raise InvalidError('explode needs a column, as in DT.explode("tags", sep=",").')
    if sep is not None and not checked_text("sep", sep):
        raise InvalidError("sep cannot be empty.")
    parts = {}
    for name in names:
        with in_clause(f"column {shown(name)}"):
            parts[name] = _parts_of(frame.columns[name], sep)
    offsets = offsets_of(_common_sizes(parts))
    rows = Rows.at(segment_ids(offsets), ascending=True)

    def exploded(name: str) -> Vector:
        if name not in parts:
            return rows.of(frame.columns[name])
        values, starts, sizes = parts[name]
        return values.take(expand(np.where(sizes > 0, starts, np.int32(-1)), offsets))

    columns = {name: exploded(name) for name in frame.columns}
    return Frame(columns, frame.with_columns(frame.columns, changed=names).key)


def _common_sizes(parts: dict[str, _Parts]) -> Array:
    first, *others = parts
    sizes: Array = np.maximum(parts[first].sizes, 1)
    for name in others:
        if (differ := np.maximum(parts[name].sizes, 1) != sizes).any():
            row = int(differ.argmax())
            raise InvalidError(
                f"row {row:,} has {parts[first].sizes[row]:,} parts in {shown(first)} and "
                f"{parts[name].sizes[row]:,} in {shown(name)}. Columns that explode together need "
                "as many; for every combination, explode one after the other."
            )
    return sizes


def _parts_of(vector: Vector, sep: str | None) -> _Parts:
    if vector.is_untyped():
        return _Parts.in_order(vector, np.ones(len(vector), np.int32))
    if vector.dtype is OBJECT:
        return _parts_of_objects(vector, sep)
    if vector.dtype.is_text:
        return _parts_of_text(vector, sep)
    if not _is_list(vector.dtype.arrow):
        raise KindError(f"only text and lists have parts, and this is {vector.dtype}.")
    return _parts_of_lists(to_arrow(vector))


def _is_list(arrow_type: Any) -> bool:
    import pyarrow as pa

    kinds = pa.ListType | pa.LargeListType | pa.FixedSizeListType
    kinds |= pa.ListViewType | pa.LargeListViewType
    return isinstance(arrow_type, kinds) and not isinstance(arrow_type, pa.MapType)


def _parts_of_lists(lists: Any) -> _Parts:
    import pyarrow.compute as pc

    lengths = from_arrow(pc.list_value_length(lists))
    sizes = lengths.data if lengths.mask is None else np.where(lengths.mask, 0, lengths.data)
    return _Parts.in_order(as_vector(lists.flatten()), sizes.astype(np.int32))


def _parts_of_text(vector: Vector, sep: str | None) -> _Parts:
    """Each string of the pool is split once."""
    if sep is None:
        raise InvalidError('text needs a separator to be split at, as in sep=",".')
    vector = text.compact(vector)
    values, starts, sizes = _parts_of_lists(split_strings(vector.pool, sep))
    return _Parts(values, gather(starts, vector.data), gather(sizes, vector.data, fill=0))


def _parts_of_objects(vector: Vector, sep: str | None) -> _Parts:
    def items(cell: Any) -> Sequence[Any]:
        if isinstance(cell, list | tuple | range):
            return cell
        if isinstance(cell, np.ndarray) and cell.ndim:
            return list(cell)
        if isinstance(cell, HoldsVector | set | frozenset):
            return to_list(as_vector(cell))  # which raises for a set, as it has no order
        return cell.split(sep) if isinstance(cell, str) and sep else (cell,)

    cells = list(map(items, vector.data))
    sizes = list(map(len, cells))
    check_rows(sum(sizes), "the result")
    flat = list(chain.from_iterable(cells))
    try:
        values = from_values(flat)
    except Error:  # no narrower type holds them all
        values = from_objects(flat)
    return _Parts.in_order(values, np.array(sizes, np.int32))
