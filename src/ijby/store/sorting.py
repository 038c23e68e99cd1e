"""A stable sort of more rows than fit in memory: sorted runs go to disk, and are then merged."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ijby.compute.exact import concat
from ijby.compute.ordering import sort_rows
from ijby.compute.sorting import is_identity
from ijby.data.deferred import loaded, row_bytes, rows_per_batch
from ijby.data.rows import Rows
from ijby.data.vector import Vector
from ijby.progress import Progress
from ijby.store.column_writer import ColumnWriter

# A round of the merge reads some rows that it must leave for the next: up to one in this many.
_BLOCKS_PER_RUN = 4


class Order(NamedTuple):
    """By the columns at some places among all of them."""

    columns: Sequence[int]
    descending: Sequence[bool] | None = None
    na_last: bool = True

    def of(self, vectors: Sequence[Vector]) -> Rows:
        keys = [vectors[at] for at in self.columns]
        return Rows.at(sort_rows(keys, self.descending, self.na_last).order)


def is_in_order(batches: Iterable[list[Vector]], order: Order) -> bool:
    last: list[Vector] = []
    for batch in batches:
        keys = [batch[at] for at in order.columns]
        if last:
            keys = [concat(pair) for pair in zip(last, keys, strict=True)]
        if not is_identity(order._replace(columns=range(len(keys))).of(keys).positions):
            return False
        last = [key.read(len(key) - 1, len(key)) for key in keys]
    return True


def sorted_batches(
    folder: str, batches: Iterable[list[Vector]], order: Order
) -> Iterator[list[Vector]]:
    """The rows of all the batches, in order. The runs are left in the folder, to be swept."""
    writers: list[ColumnWriter] = []
    ends = [0]
    for batch in batches:
        writers = writers or [ColumnWriter(folder) for _ in batch]
        rows = order.of(batch)
        for writer in writers:
            writer.write(rows.of(batch.pop(0)))  # so that each column is freed once it is written
        ends.append(writers[0].rows)
    return _merged([writer.finish().vector() for writer in writers], ends, order)


def _merged(columns: Sequence[Vector], ends: list[int], order: Order) -> Iterator[list[Vector]]:
    """The runs are cut into blocks, which are taken in the order of their first rows. Whatever
    sorts before the first row of the next block is then at hand, and can be given out.
    """
    step, runs = rows_per_batch(sum(map(row_bytes, columns))), len(ends) - 1
    block = max(step // (_BLOCKS_PER_RUN * runs), 1)
    starts = np.concatenate([np.arange(start, stop, block) for start, stop in pairwise(ends)])
    firsts = [
        column.take(starts) if at in order.columns else column for at, column in enumerate(columns)
    ]
    starts = starts[order.of(firsts).positions]
    owners = np.searchsorted(ends, starts, side="right") - 1
    given, reached, limits = np.array(ends[:-1]), np.array(ends[:-1]), np.array(ends[1:])
    count = max(step // block, 1)
    with Progress("merging", ends[-1], " rows") as progress:
        for at in range(0, len(starts), count):
            np.maximum.at(reached, owners[at : at + count], starts[at : at + count] + block)
            stops = np.minimum(reached, limits)
            is_last = at + count >= len(starts)
            if not is_last:
                stops[owners[at + count]] += 1  # the first row of the next block
            spans = [(a, b) for a, b in zip(given.tolist(), stops.tolist(), strict=True) if a < b]
            batch = [concat([loaded(column.read(*span)) for span in spans]) for column in columns]
            places, edges = order.of(batch).positions, np.cumsum(stops - given)
            if not is_last:
                places = places[: int((places == edges[owners[at + count]] - 1).argmax())]
            given += np.bincount(edges.searchsorted(places, side="right"), minlength=runs)
            yield Rows.at(places).of_all(batch)
            progress.advance(len(places))
