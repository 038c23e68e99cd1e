"""Reads a short table by the slots of a long one, so that a join writes no row positions."""

from collections.abc import Sequence

from ijby import _native
from ijby.compute.slots import Labels
from ijby.data.arrays import Array, Mask, Positions, allocate, gather, segment_ids, sequence
from ijby.data.routes import Sieve
from ijby.data.rows import Rows
from ijby.lazy import lazy
from ijby.settings import current

# Each column is first gathered for every slot, which must be little beside the rest.
_ROWS_PER_SLOT = 16


def reading_by_slot_pays(slots: int, rows: int) -> bool:
    return rows > current.chunk_rows and slots <= max(rows // _ROWS_PER_SLOT, current.chunk_rows)


class BySlot:
    """For each labelled row, or each that passes `sieve`, the row that `table` has for its slot."""

    def __init__(self, labels: Labels, table: Positions, sieve: Sieve | None = None) -> None:
        self._labels, self._table, self._sieve = labels, table, sieve
        self.count = labels.nrow if sieve is None else sieve.count

    @lazy
    def rows(self) -> Positions:
        return self._look_up([self._table])[0]

    def gaps(self) -> Mask | None:
        (flags,) = self._look_up([self._table < 0])
        return flags if flags.any() else None

    def gather(self, arrays: Sequence[tuple[Array, int]]) -> list[Array]:
        return self._look_up([gather(array, self._table, fill) for array, fill in arrays])

    def _look_up(self, tables: Sequence[Array]) -> list[Array]:
        lookups = [(table, allocate(self.count, table.dtype)) for table in tables]
        look_up = _native.look_up if self._sieve is None else self._sieve.bits.look_up
        look_up(self._labels, lookups)
        return [out for _, out in lookups]


def repeated_rows(offsets: Positions) -> Rows:
    """Each row in turn, as many times as its segment of `offsets` is long."""
    count, total = len(offsets) - 1, int(offsets[-1])
    if not reading_by_slot_pays(count, total):
        return Rows.at(segment_ids(offsets), ascending=True)
    return Rows(0, total, None, True, BySlot(Labels([], offsets, count), sequence(count)))
