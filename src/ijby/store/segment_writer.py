"""Writes a segment, a piece at a time. Nothing is written that no row refers to."""

import numpy as np

from ijby.compute.logic import select
from ijby.data.arrays import Array, gather, scatter, sequence, which
from ijby.data.arrow import to_arrow
from ijby.data.dtypes import STR, DType, Kind
from ijby.data.pool import Pool
from ijby.data.vector import Vector
from ijby.store.pages import PageWriter
from ijby.store.segments import Entry, Segment

# One value of a carried type is read by checking its whole piece.
_CARRIED_ROWS = 1 << 14


class SegmentWriter:
    def __init__(self, folder: str, dtype: DType) -> None:
        self.dtype = dtype
        self.rows = 0
        self._pages = PageWriter(folder)
        self._entries: list[Entry] = []
        self._last_pool: Pool | None = None

    def write(self, vector: Vector) -> None:
        """Requires: it has this segment's type, and at least one row."""
        if self.dtype.kind is Kind.CARRIED:
            for start in range(0, len(vector), _CARRIED_ROWS):
                self._add_carried(vector.read(start, min(start + _CARRIED_ROWS, len(vector))))
        elif self.dtype is STR:
            self._add_text(vector)
        else:
            self._add_numbers(vector)

    def _begun(self, data: Array) -> Entry:
        self.rows += len(data)
        return Entry(self.rows, self._pages.write(data))

    def _add_numbers(self, vector: Vector) -> None:
        if self.dtype.is_masked and (mask := vector.missing()) is not None:
            zero = vector.like(np.zeros(1, self.dtype.storage))
            entry = self._begun(select(mask, zero, vector.like(vector.data)).data)
            self._entries.append(entry._replace(mask=self._pages.write(mask)))
        elif self._entries and self._entries[-1].mask < 0:  # it goes on as one array
            self._entries[-1] = self._entries[-1]._replace(end=self._begun(vector.data).end)
        else:
            self._entries.append(self._begun(vector.data))

    def _add_text(self, vector: Vector) -> None:
        if vector.pool is self._last_pool:
            entry = self._begun(vector.codes)
            self._entries.append(self._entries[-1]._replace(end=entry.end, data=entry.data))
            return
        vector = _with_used_strings(vector)
        entry, pool = self._begun(vector.codes), vector.pool
        text, self._last_pool = pool.bytes[pool.offsets[0] : pool.offsets[-1]], pool
        self._entries.append(
            entry._replace(
                strings=len(pool),
                offsets=self._pages.write(pool.offsets - pool.offsets[0]),
                text=self._pages.write(text),
                text_size=len(text),
                distinct=pool.distinct,
            )
        )

    def _add_carried(self, vector: Vector) -> None:
        import pyarrow as pa

        batch, sink = pa.record_batch([to_arrow(vector)], ["values"]), pa.BufferOutputStream()
        with pa.ipc.new_stream(sink, batch.schema) as stream:
            stream.write_batch(batch)
        words = np.frombuffer(sink.getvalue(), np.uint64)  # so that they are aligned
        entry = self._begun(np.where(vector.data < 0, np.int32(-1), sequence(len(vector))))
        text = self._pages.write(words)
        self._entries.append(entry._replace(strings=len(vector), text=text, text_size=words.nbytes))

    def finish(self) -> Segment:
        self._pages.write(np.array(self._entries, np.int64))
        pages, pieces = self._pages.finish(), len(self._entries)
        only = self._entries[0] if pieces == 1 and not pages.is_inline else None
        return Segment(self.dtype, self.rows, pieces, pages, only)


def _with_used_strings(vector: Vector) -> Vector:
    """A pool may hold the strings of rows that were left out or overwritten."""
    size = len(vector.pool)
    if size > 8 * len(vector):
        used = np.unique(vector.data[vector.data >= 0])
        codes = np.where(vector.data < 0, -1, used.searchsorted(vector.data)).astype(np.int32)
    else:
        flags = np.zeros(size + 1, np.bool_)
        flags[vector.data] = True  # missing lands on the spare last flag
        if len(used := which(flags[:-1])) == size:
            return vector
        codes = gather(scatter(sequence(len(used)), used, np.empty(size, np.int32)), vector.data)
    return Vector(STR, codes, pool=vector.pool.take(used, vector.pool.distinct))
