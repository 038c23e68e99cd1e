"""Reads records into columns, each in the first form that takes all of its rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np

from ijby import _native, settings
from ijby.compute.slots import SEED
from ijby.data.arrays import Array, allocate
from ijby.data.dtypes import STR, DType
from ijby.data.pool import Pool
from ijby.data.vector import Vector
from ijby.errors import InvalidError, LimitError, shown
from ijby.io.delimited import Cell, Fault, File
from ijby.io.forms import TEXT_FORMS, TYPES, Form
from ijby.io.layout import Layout

Piece: TypeAlias = tuple[int, int, int]  # whole records: where they begin and end, and their count

WORD = -2  # in text, the code of a bare word that may mean missing

_SAMPLED_PIECES = 16
# Text is coded only while each distinct value has this many rows, on average.
_ROWS_PER_CODE = 4


@dataclass(slots=True)
class Plan:
    """How to read one field of each record."""

    field: int
    forms: list[Form]  # those that no row has refused yet, best first
    asked: DType | None = None


class Reading(NamedTuple):
    """A column, whose text may still have WORD among its codes, and counts of its fields."""

    vector: Vector
    values: int  # those that are not missing
    words: int  # bare words for missing
    quoted: int


class _Target(NamedTuple):
    """As native/csv_read.cpp describes it."""

    field: int
    form: Form
    asked: bool
    data: Array
    mask: Array
    sizes: Array
    places: Array


class Records:
    """Some of a file's records, and the words that stand for missing in them."""

    def __init__(self, layout: Layout, pieces: Sequence[Piece], words: Sequence[str]) -> None:
        self.layout = layout
        self.pieces = pieces
        self.words = words
        self.count = sum(rows for _, _, rows in pieces)
        self._most_codes = max(self.count // _ROWS_PER_CODE, settings.current.chunk_rows)

    def read(self, plans: Sequence[Plan]) -> dict[int, Reading]:
        """The column of each plan's field.

        A sample first rules out most forms, so that most files are read in one pass. Any row may
        still refuse a form, and then that column alone is read again.
        """
        if len(self.pieces) > 1:
            self._narrow_by_sample(plans)
        readings = self._settle(plans)
        # Quotes round nothing, or round NA, make it text if nothing else gives the column a type.
        texts = [
            Plan(plan.field, list(TEXT_FORMS))
            for plan in plans
            if plan.asked is None and _is_all_quoted_gaps(readings[plan.field])
        ]
        return readings | self._settle(texts)

    def _narrow_by_sample(self, plans: Sequence[Plan]) -> None:
        step = max(_SAMPLED_PIECES, len(self.pieces) // _SAMPLED_PIECES)
        sample = Records(self.layout, self.pieces[::step], self.words)
        sample._most_codes = self._most_codes
        try:
            readings = sample._settle(plans)
        except InvalidError:
            return  # the full pass reports the first faulty line, which this may not be
        for plan in plans:
            if plan.forms[0] is Form.CODED and self._rarely_repeats(readings[plan.field]):
                plan.forms.remove(Form.CODED)

    def _rarely_repeats(self, sample: Reading) -> bool:
        """Among n draws from d values, about n² / 2d are repeats."""
        repeats = sample.values - len(sample.vector.pool)
        return sample.values**2 > 2 * (repeats + 1) * self._most_codes

    def _settle(self, plans: Sequence[Plan]) -> dict[int, Reading]:
        readings: dict[int, Reading] = {}
        while plans := [plan for plan in plans if plan.field not in readings]:
            readings |= self._attempt(plans)
        return readings

    def _attempt(self, plans: Sequence[Plan]) -> dict[int, Reading]:
        """One pass. A plan whose form is refused gives no column, and loses that form."""
        file, fields = self.layout.file, len(self.layout.names)
        targets = [self._target(plan) for plan in plans]
        (fault, place, found), outcomes = _native.read_columns(
            file.native, self.pieces, fields, targets, self.words, SEED
        )
        if fault != Fault.NONE:
            raise file.damage(fault, place, found, fields)
        readings = {}
        for plan, (refused, missing, words, quoted, distinct) in zip(plans, outcomes, strict=True):
            target = targets.pop(0)  # so that its scratch is freed before the next pool is made
            if refused is None:
                vector = _vector(file, target, missing, distinct)
                readings[plan.field] = Reading(vector, self.count - missing, words, quoted)
            else:
                self._drop_forms(plan, refused)
        return readings

    def _target(self, plan: Plan) -> _Target:
        form, rows = plan.forms[0], self.count
        sizes = min(self._most_codes, rows) if form is Form.CODED else 0
        return _Target(
            plan.field,
            form,
            plan.asked is not None,
            data=allocate(rows, TYPES[form].storage),
            # Zeros take no memory until they are written, and most columns have no gap.
            mask=np.zeros(rows if TYPES[form].is_masked else 0, np.bool_),
            sizes=allocate(sizes, np.int32),
            places=allocate(1 + (rows if form is Form.PLAIN else sizes), np.int64),
        )

    def _drop_forms(self, plan: Plan, refused: Cell) -> None:
        file, name = self.layout.file, shown(self.layout.names[plan.field])
        if forms := [form for form in plan.forms[1:] if takes(file, refused, form)]:
            plan.forms = forms
            return
        if plan.asked is None or plan.asked.is_text:
            raise LimitError(
                f"column {name} has a field of 2 GiB or more. Leave it out with drop=."
            )
        value = shown(file.bytes_of(refused).decode())
        raise file.error(
            refused[0],
            f"has {value} in column {name}, which cannot be read as {plan.asked}",
            "If it means missing, add it to na_strings=. Otherwise change dtypes=.",
        )


def takes(file: File, cell: Cell, form: Form) -> bool:
    return form in TEXT_FORMS or _native.form_takes(file.native, *cell, form)


def _is_all_quoted_gaps(reading: Reading) -> bool:
    return reading.vector.dtype is not STR and reading.quoted > 0 and reading.values == 0


def _vector(file: File, target: _Target, missing: int, distinct: int) -> Vector:
    if target.form not in TEXT_FORMS:
        dtype = TYPES[target.form]
        return Vector(dtype, target.data, target.mask if missing and dtype.is_masked else None)
    if target.form is Form.CODED:
        sizes, offsets = target.sizes[:distinct], target.places[: distinct + 1].copy()
    else:
        sizes, offsets = target.data, target.places
    strings = allocate(
        int(sizes.sum(dtype=np.int64, where=sizes > 0 if missing else True)), np.uint8
    )
    _native.copy_fields(file.native, sizes, offsets, strings)
    return Vector(STR, target.data, pool=Pool(offsets, strings, target.form is Form.CODED))
