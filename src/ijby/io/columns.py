"""Reads records into columns, each in the first way that takes all of its rows."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from ijby import _native, settings
from ijby.data.arrays import MAX_ROWS, NO_FLAGS, Array, allocate
from ijby.data.dtypes import CATEGORY
from ijby.data.pool import NO_CODE, SEED
from ijby.errors import LimitError, shown
from ijby.io import budget
from ijby.io.delimited import Cell, DamageError, Fault
from ijby.io.forms import TEXT, TYPES, Form, Way, Ways, marked
from ijby.io.layout import WAVE_PIECES, Layout
from ijby.io.lines import BLANK, LIKELY_MISSING
from ijby.io.plans import Plan, Reading
from ijby.io.shares import SPARE_PLACES, Share, Texts
from ijby.io.stores import Store
from ijby.progress import Progress

_SAMPLED_PIECES = 16

_NO_SIZES, _NO_PLACES = np.empty(0, np.int32), np.empty(0, np.int64)


class _Target(NamedTuple):
    """As native/csv_read.cpp describes it."""

    field: int
    way: Way
    data: Array
    mask: Array
    sizes: Array
    places: Array
    levels: "_native.Levels | None"


class Records:
    """Some of a file's records, and the words that stand for missing in them."""

    def __init__(
        self, layout: Layout, first_row: int, words: Sequence[str], bar: Progress | None
    ) -> None:
        self.layout = layout
        self.fields = {name: field for field, name in enumerate(layout.names)}
        self.count = layout.count
        self.rows = slice(first_row, first_row + self.count)  # of the table
        self._pieces = layout.pieces
        self._words = words
        self._bar = bar

    def narrow_by_head(self, plans: Sequence[Plan], ways: Ways) -> None:
        """For the plans that have just these `ways`, rules out those that the first rows refuse."""
        layout, typed = self.layout, tuple(way for way in ways if not way.is_text)
        starts, words = list(layout.starts), [*self._words, *LIKELY_MISSING]
        found = _native.ways_of_fields(layout.file.native, starts, len(self.fields), typed, words)
        left = cache(lambda bits: marked(ways, bits))
        for plan in plans:
            if plan.ways is ways and plan.name in self.fields:
                bits = found[self.fields[plan.name]]
                plan.ways, plan.is_typed = left(bits), bits not in (0, BLANK)

    def read(self, plans: Sequence[Plan]) -> dict[str, Reading]:
        """The column of each plan.

        A sample first rules out most ways, so that most files are read in one pass. Any row may
        still refuse a way, and then that column alone is read again.
        """
        if len(self._pieces) >= _SAMPLED_PIECES and self.count > len(plans):
            self._narrow_by_sample(plans)
        readings = self._settle(plans, self.count)
        for plan in plans:
            if plan.asked is CATEGORY and plan.store is not None:
                shares = readings[plan.name].shares
                shares[0] = plan.store.as_levels(shares[0])
        return readings

    def read_from(self, row: int, plans: Sequence[Plan]) -> None:
        """Stores at least the table's rows from `row` on, in each plan's way, which is settled."""
        starts = list(accumulate((piece[2] for piece in self._pieces), initial=self.rows.start))
        first = max(bisect_right(starts, row) - 1, 0)
        layout = replace(self.layout, pieces=self._pieces[first:])
        settled = [replace(plan, ways=plan.ways[:1]) for plan in plans if plan.name in self.fields]
        if layout.pieces:
            Records(layout, starts[first], self._words, self._bar)._settle(settled, self.count)

    def _narrow_by_sample(self, plans: Sequence[Plan]) -> None:
        step = max(_SAMPLED_PIECES, len(self._pieces) // _SAMPLED_PIECES)
        pieces = [*self._pieces[:-1:step], self._pieces[-1]]  # the last has any totals
        sample = Records(replace(self.layout, pieces=pieces), 0, self._words, None)
        trials = [
            replace(p, store=p.store and Store(sample.count), may_repeat=False) for p in plans
        ]
        try:
            readings = sample._settle(trials, self.count)
        except DamageError:  # the full pass reports the first faulty line, which this may not be
            return
        most_codes = budget.most_codes(trials, self.count)
        for plan, trial in zip(plans, trials, strict=True):
            plan.ways, plan.stopped_by = trial.ways, trial.stopped_by
            if trial.store is not None:
                values, _ = trial.store.room(trial.dtype, trial.storage, sample.rows)
                self._foresee(plan, readings[plan.name], values, most_codes)

    def _foresee(self, plan: Plan, sample: Reading, values: Array, most_codes: int) -> None:
        """Notes what a sample's values, or their codes, tell of the room that a column needs."""
        store, texts = plan.store, sample.shares[0].texts
        assert store is not None
        if texts is None:
            plan.may_have_gaps = sample.shares[0].has_gaps
            if plan.may_be_text and values.itemsize == 8:
                plan.may_repeat = budget.may_repeat(values, store.size)
            if plan.may_be_text and budget.may_stay_in_doubt(sample):
                store.withheld_from = 0
        elif texts.are_distinct:
            if budget.has_too_many(sample.values, len(texts.sizes), most_codes):
                plan.ways = plan.ways[1:]
            # Beside narrow codes, numbers that were already stored would break the bound.
            elif store.size == self.count and store.is_unwritten:
                plan.strings = budget.most_strings(values)

    def _settle(self, plans: Sequence[Plan], rows: int) -> dict[str, Reading]:
        """Text is coded as suits a file of `rows` records, of which these may be a sample."""
        readings: dict[str, Reading] = {}
        while unread := [plan for plan in plans if plan.name not in readings]:
            budget.withhold_last_rows(plans)
            readings |= self._attempt(unread, budget.most_codes(plans, rows))
        return readings

    def _attempt(self, plans: Sequence[Plan], most_codes: int) -> dict[str, Reading]:
        """One pass. A plan whose way is refused gives no column, and loses that way."""
        file, readings = self.layout.file, {}
        targets = [self._target(plan, most_codes) for plan in plans]
        reader = self._filling(targets)
        for at in reversed(range(len(plans))):
            plan, target = plans[at], targets.pop()
            refused, doubtful, proved, missing, words, quoted, distinct = reader.finish(at)
            if refused is not None:
                self._drop_ways(plan, refused)
                continue
            share = Share(self.rows, missing > 0, words > 0, self._texts(target, distinct))
            example = None if doubtful is None else file.bytes_of(doubtful).decode()
            readings[plan.name] = Reading(
                [share], target.way, self.count - missing, words, quoted, proved, example
            )
        return readings

    def _filling(self, targets: Sequence[_Target]) -> "_native.ColumnReader":
        file, fields = self.layout.file, len(self.fields)
        threads = min(settings.current.threads, len(self._pieces))
        reader = _native.ColumnReader(
            file.native, self.count, fields, targets, self._words, threads, SEED
        )
        wave = WAVE_PIECES * settings.current.threads
        for start in range(0, len(self._pieces), wave):
            pieces = self._pieces[start : start + wave]
            fault, place, found = reader.read(pieces)
            if fault != Fault.NONE:
                raise file.damage(fault, place, found, fields)
            if self._bar is not None:
                self._bar.advance(pieces[-1][1] - pieces[0][0])
        return reader

    def _target(self, plan: Plan, most_codes: int) -> _Target:
        way, sizes, places = plan.ways[0], _NO_SIZES, _NO_PLACES
        data, mask, levels = NO_FLAGS, NO_FLAGS, None
        if plan.store is not None:
            stop = self.rows.stop if way.is_text else min(self.rows.stop, plan.store.withheld_from)
            data, mask = plan.store.room(plan.dtype, plan.storage, slice(self.rows.start, stop))
            if way.form is Form.LEVELS:
                levels = plan.store.levels_in(self.layout.file)
        if way.form is Form.CODED:  # one code is kept for a word that proves to be text
            sizes = allocate(min(most_codes, len(data), NO_CODE[data.itemsize] - 1), np.int32)
        if way.is_text:
            places = allocate(
                SPARE_PLACES + len(data if way.form is Form.PLAIN else sizes), np.int64
            )
        return _Target(self.fields[plan.name], way, data, mask, sizes, places, levels)

    def _texts(self, target: _Target, distinct: int) -> Texts | None:
        if target.way.form is Form.CODED:
            sizes, places = target.sizes[:distinct], target.places[: distinct + SPARE_PLACES]
            return Texts(self.layout.file, sizes.copy(), places.copy(), True)
        is_plain = target.way.form is Form.PLAIN
        return Texts(self.layout.file, target.data, target.places, False) if is_plain else None

    def _drop_ways(self, plan: Plan, refused: Cell) -> None:
        file, name, failed = self.layout.file, shown(plan.name), plan.ways[0]
        if failed.form is Form.CODED and plan.storage != plan.dtype.storage:
            plan.strings = MAX_ROWS
            return
        others = plan.ways[1:]
        typed = [way for way in others if not way.is_text]
        plan.ways = marked(others, _native.ways_of_value(file.native, refused, typed))
        value = "" if failed.is_text else file.bytes_of(refused).decode()
        is_bare = file.data[refused[0] - 1] != file.dialect.quote
        if plan.is_typed and value in LIKELY_MISSING and is_bare:
            plan.stopped_by = value
        if plan.ways:
            return
        if failed.is_text:
            raise LimitError(
                f"column {name} has a field of 2 GiB or more. Leave it out with drop=."
            )
        wanted = plan.asked or TYPES[failed.form].kind.value
        option = "dtypes= or date_format=" if TYPES[failed.form].is_temporal else "dtypes="
        raise file.error(
            refused[0],
            f"has {shown(value)} in column {name}, which cannot be read as {wanted}",
            f"If it means missing, add it to na_strings=. Otherwise change {option}.",
        )


def read_columns(parts: Sequence[Records], plans: Sequence[Plan]) -> dict[str, Reading]:
    """The column of each plan, read in one way from every file that has it."""
    found: list[dict[str, Reading]] = [{} for _ in parts]

    def is_stale(plan: Plan, reading: Reading | None) -> bool:
        way = plan.ways[0]
        return reading is None or not (way == reading.way or (way.is_text and reading.way.is_text))

    is_settled = False
    while not is_settled:
        is_settled = True
        for part, readings in zip(parts, found, strict=True):
            own = (plan for plan in plans if plan.name in part.fields)
            if stale := [plan for plan in own if is_stale(plan, readings.get(plan.name))]:
                readings |= part.read(stale)
                is_settled = len(parts) == 1
    merged = found[0] if len(parts) == 1 else {p.name: _merged(p, parts, found) for p in plans}
    # Quotes round nothing, or round NA, make it text if nothing else gives the column a type.
    texts = [p for p in plans if p.asked is None and _is_all_quoted_gaps(merged[p.name])]
    for plan in texts:
        plan.ways = TEXT if plan.store else TEXT[1:]
    return merged | read_columns(parts, texts) if texts else merged


def read_withheld(parts: Sequence[Records], plans: Sequence[Plan]) -> None:
    """Stores the rows that were only tallied, now that each column's way is settled."""
    waiting: dict[int, list[Plan]] = {}
    for plan in plans:
        if (store := plan.store) and store.withheld_from < store.size and not plan.ways[0].is_text:
            waiting.setdefault(store.withheld_from, []).append(plan)
            store.withheld_from = store.size
    for row, own in waiting.items():
        for part in parts:
            part.read_from(row, own)


def _merged(plan: Plan, parts: Sequence[Records], found: Sequence[dict[str, Reading]]) -> Reading:
    each = [readings[plan.name] for readings in found if plan.name in readings]
    shares = [
        own[plan.name].shares[0] if plan.name in own else Share(part.rows, True, is_absent=True)
        for part, own in zip(parts, found, strict=True)
    ]
    _, ways, values, words, quoted, proofs, examples = zip(*each, strict=True)
    doubtful = None if any(proofs) else next(filter(None, examples), None)
    return Reading(shares, ways[0], sum(values), sum(words), sum(quoted), any(proofs), doubtful)


def _is_all_quoted_gaps(reading: Reading) -> bool:
    return reading.values == 0 and reading.quoted > 0 and not reading.way.is_text
