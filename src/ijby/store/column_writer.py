"""Writes a new column from batches, which may differ in type, or in their levels."""

from collections.abc import Iterable, Iterator
from itertools import chain

from ijby.compute import text
from ijby.compute.exact import blank, exactly, is_all_nan, unify
from ijby.data.arrays import Array, sequence
from ijby.data.deferred import Deferred, in_batches
from ijby.data.dtypes import BOOL, CATEGORY, INT32, OBJECT, STR, DType
from ijby.data.pool import Pool
from ijby.data.python import item
from ijby.data.vector import Vector
from ijby.errors import InvalidError, KindError
from ijby.store.columns import StoredColumn
from ijby.store.segment_writer import SegmentWriter
from ijby.store.segments import Segment


def check_storable(dtype: DType) -> None:
    if dtype is OBJECT:
        raise KindError(
            "Python objects cannot be stored, as reading them back would run code. Convert them, "
            "as with .map(str), or leave the column out."
        )


class ColumnWriter:
    """If it is `like` a category, its levels start with that one's, so that their codes agree."""

    def __init__(self, folder: str, like: StoredColumn | None = None) -> None:
        self.rows = 0
        self._folder, self._like = folder, like
        self._levels = like.pool if like is not None and like.dtype is CATEGORY else None
        self._dtype: DType | None = None
        self._segment: SegmentWriter | None = None
        self._earlier: list[StoredColumn] = []  # the rows that came in other types

    def write(self, vector: Vector) -> None:
        is_long = isinstance(vector, Deferred) and len(vector)
        for batch in in_batches(vector) if is_long else [vector]:
            self._write(batch)

    def _write(self, vector: Vector) -> None:
        dtype = self._dtype
        if dtype is not None and (
            vector.is_untyped() or (not dtype.is_number and is_all_nan(vector))
        ):
            vector = blank(dtype, len(vector))
        elif vector.dtype != dtype:
            check_storable(vector.dtype)
            if dtype is not None:
                self._earlier.append(self._finish_run())
            self._dtype, self._segment = vector.dtype, None
        if vector.dtype is CATEGORY:
            vector = Vector(INT32, self._codes(vector))
        if len(vector):
            self._segment = self._segment or SegmentWriter(self._folder, vector.dtype)
            self._segment.write(vector)
            self.rows += len(vector)

    def _codes(self, category: Vector) -> Array:
        if self._levels is not None and category.pool is not self._levels:
            levels = Vector(CATEGORY, sequence(0), pool=self._levels)
            category = text.in_one_pool([levels, category], distinct=True)[1]
        if self._levels is None or len(category.pool) > len(self._levels):
            self._levels = category.pool
        return category.codes

    def _finish_run(self) -> StoredColumn:
        dtype, like = self._dtype or BOOL, self._like
        extents = () if self._segment is None else (self._segment.finish(),)
        if dtype is not CATEGORY or not self._levels:
            return StoredColumn(self._folder, dtype, extents)
        if like is not None and self._levels is like.pool:
            return StoredColumn(self._folder, dtype, extents, levels=like.levels)
        levels = _of_levels(self._folder, self._levels)
        return StoredColumn(self._folder, dtype, extents, levels=levels)

    def finish(self) -> StoredColumn:
        runs = [*self._earlier, self._finish_run()]
        if len(runs) == 1:
            return runs[0]
        dtype = unify([sample_of(run) for run in runs])[0].dtype
        return written(self._folder, (b for run in runs for b in _as_type(run, dtype)), self._like)


def _of_levels(folder: str, levels: Pool) -> Segment:
    writer = SegmentWriter(folder, STR)
    writer.write(text.every_string(levels))
    return writer.finish()


def written(
    folder: str, batches: Iterable[Vector], like: StoredColumn | None = None
) -> StoredColumn:
    writer = ColumnWriter(folder, like)
    for batch in batches:
        writer.write(batch)
    return writer.finish()


def sample_of(column: StoredColumn) -> Vector:
    """Enough rows to show its type. Booleans and floats may meet any, until one is present."""
    if not len(column) or not (column.dtype is BOOL or column.dtype.is_float):
        return column.read(0, 0)
    first = column.read(0, 1)
    batches = chain([first], in_batches(column.vector()))
    return next((b for b in batches if not b.is_untyped() and not is_all_nan(b)), first)


def converted(column: StoredColumn, dtype: DType) -> StoredColumn:
    """Requires: that is a type in which its values may meet others."""
    return column if column.dtype == dtype else written(column.folder, _as_type(column, dtype))


def _as_type(column: StoredColumn, dtype: DType) -> Iterator[Vector]:
    check_storable(dtype)
    yield blank(dtype, 0)
    for batch in in_batches(column.vector()):
        result, changed = exactly(blank(dtype, len(batch)) if is_all_nan(batch) else batch, dtype)
        if changed is not None:
            raise InvalidError(
                f"the column would have to become {dtype}, which cannot hold "
                f"{item(batch, int(changed.argmax()))} exactly. Round the values, or convert them "
                "to one type first."
            )
        yield result
