"""Binary search of a key or index that is not in memory, for many probes at once."""

from typing import NamedTuple

import numpy as np

from ijby.batched.excerpts import Excerpt, at_positions
from ijby.compute.compare import compare
from ijby.compute.logic import is_true
from ijby.compute.text import as_str, codes_in
from ijby.data.arrays import Array
from ijby.data.dtypes import CATEGORY, STR
from ijby.data.frame import Frame, Names, checked_order
from ijby.data.memory import check_fits
from ijby.data.vector import Vector
from ijby.settings import current

# A step of a search costs this many times more than one in memory.
_SLOWNESS = 32


def orderings(frame: Frame) -> list[tuple[Names, Vector | None]]:
    """The key, and then each index with its order, which stays where it is."""
    indices = [(n, o if isinstance(o, Vector) else Vector.of(o)) for n, o in frame.indices.items()]
    return [(frame.key, None), *indices] if frame.key else [*indices]


def search_pays(nrow: int, probes: int) -> bool:
    return probes <= 1 or probes * current.search_rows_per_probe * _SLOWNESS <= nrow


class Stretches(NamedTuple):
    """For each probe, the int64 places from `starts` up to `stops` in `order`, or in the rows."""

    frame: Frame
    order: Vector | None
    starts: Array
    stops: Array

    @staticmethod
    def everything(frame: Frame, order: Vector | None, probes: int) -> "Stretches":
        return Stretches(frame, order, np.zeros(probes, np.int64), np.full(probes, frame.nrow))

    def equal_to(self, name: str, probes: Vector) -> "Stretches":
        """Missing equals missing. Requires: each stretch is sorted by that column."""
        rest = self._replace(starts=self._bisect(name, probes, "<"))
        return rest._replace(stops=rest._bisect(name, probes, "<="))

    def where(self, name: str, op: str, probes: Vector) -> "Stretches":
        """What is "<", "<=", ">" or ">=" each probe, which is not missing."""
        if op in ("<", "<="):
            return self._replace(stops=self._bisect(name, probes, op))
        rest = self._replace(starts=self._bisect(name, probes, "<=" if op == ">" else "<"))
        return rest._replace(stops=rest._bisect(name, probes.blank(len(probes)), "<"))

    def repeated(self, times: int) -> "Stretches":
        return self._replace(starts=self.starts.repeat(times), stops=self.stops.repeat(times))

    def _bisect(self, name: str, probes: Vector, op: str) -> Array:
        """The first place that is not "<", or "<=", its probe. Missing is the greatest value."""
        column, low, high = self.frame.columns[name], self.starts.copy(), self.stops.copy()
        if column.dtype is CATEGORY:
            probes = Vector.of(codes_in(probes, column.read(0, 0).pool), probes.missing())
        elif column.dtype is STR:
            probes = as_str(probes)
        absent = probes.missing()
        while len(active := np.flatnonzero(low < high)):
            middle = (low[active] + high[active]) // 2
            cells = column.take(self._rows_at(middle), complete=True)
            gaps = cells.missing()
            cells = Vector.of(cells.codes, gaps) if column.dtype is CATEGORY else cells
            passed = is_true(compare(cells, probes.take(active, complete=True), op))
            if absent is not None:
                passed = passed | (
                    absent[active] if op == "<=" or gaps is None else absent[active] & ~gaps
                )
            low[active] = np.where(passed, middle + 1, low[active])
            high[active] = np.where(passed, high[active], middle)
        return low

    def _rows_at(self, places: Array) -> Array:
        if self.order is None:
            return places
        return checked_order(self.order.take(places, complete=True), self.frame.nrow, np.int64)

    def rows(self) -> Excerpt | None:
        """Those in any stretch. None if they are so many and so strewn that a scan is better."""
        starts, stops = _disjoint(self.starts, self.stops)
        sizes = stops - starts
        count = int(sizes.sum())
        if self.order is None and len(starts) == 1:
            return Excerpt(self.frame, starts.item(), count)
        if count > current.batch_rows:
            return None
        check_fits(16 * count, "the rows that were found")
        places = (starts - (sizes.cumsum() - sizes)).repeat(sizes) + np.arange(count)
        return at_positions(self.frame, np.unique(self._rows_at(places)))


def _disjoint(starts: Array, stops: Array) -> tuple[Array, Array]:
    """The same places in the fewest stretches, in order."""
    order = np.flatnonzero(starts < stops)
    order = order[starts[order].argsort()]
    starts, reach = starts[order], np.maximum.accumulate(stops[order])
    breaks = starts[1:] > reach[:-1]
    return np.append(starts[:1], starts[1:][breaks]), np.append(reach[:-1][breaks], reach[-1:])
