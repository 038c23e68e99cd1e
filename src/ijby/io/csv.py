"""Reads delimited files into a Frame: checks the options, and picks and finishes the columns."""

from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from ijby.compute.exact import blank
from ijby.data.arrays import MAX_ROWS, Array, check_rows
from ijby.data.deferred import rows_per_batch
from ijby.data.dtypes import BOOL, CATEGORY, STR, DType, as_dtype
from ijby.data.frame import Frame
from ijby.errors import (
    InvalidError,
    KindError,
    PositionError,
    check_choice,
    checked_count,
    listed,
    no_such_column,
    shown,
)
from ijby.io import forms
from ijby.io.columns import Records, read_withheld
from ijby.io.delimited import DamageError, File, dialect_of
from ijby.io.doubts import Doubts
from ijby.io.finishing import NA, finished
from ijby.io.forms import TEXT, Form, Spelling, Style
from ijby.io.headers import Hints, doubt_of_top
from ijby.io.layout import Layout, Piece, find_layout, without_comments
from ijby.io.lines import Lines
from ijby.io.plans import Plan, Reading
from ijby.io.stores import Store
from ijby.progress import Progress


@dataclass(frozen=True, slots=True, kw_only=True)
class Options:
    """As `fread` documents them. None leaves the matter to the file, or to a default."""

    sep: str | None
    dec: str | None
    thousands: str | None
    quote: str
    header: bool | None
    skip: int | str | None
    nrows: int | None
    select: list[Any] | None
    drop: list[Any] | None
    dtypes: object
    na_strings: list[Any] | None
    fill: bool
    comment: str | None
    date_format: object


def one_or_many(given: Any) -> list[Any] | None:
    if given is None:
        return None
    if isinstance(given, Mapping):
        raise KindError(f"{shown(given)} must be a list. The types of columns go in dtypes=.")
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]


class _Parsed(NamedTuple):
    """The columns that make the table, as they were read from all the rows."""

    layouts: Sequence[Layout]
    words: Sequence[str]
    plans: list[Plan]
    readings: dict[str, Reading]
    na_is_text: set[str]
    warnings: list[str]


def read_csv(sources: Iterable[tuple[Array, str]], options: Options) -> tuple[Frame, list[str]]:
    """The table of some bytes, each with its name, and a warning for each thing not settled."""
    _, _, plans, readings, na_is_text, warnings = _parsed(sources, options, keeps_values=True)
    columns = {p.name: finished(p, readings.pop(p.name), p.name in na_is_text) for p in plans}
    return Frame(columns), warnings


def read_in_batches(
    sources: Iterable[tuple[Array, str]], options: Options
) -> tuple[Iterator[Frame], list[str]]:
    """The same rows, in at least one batch. A first pass keeps nothing, and settles the types."""
    parsed = _parsed(sources, options, keeps_values=False)
    return _batches(parsed), parsed.warnings


def _batches(parsed: _Parsed) -> Iterator[Frame]:
    done, size = 0, sum(len(layout.file.data) for layout in parsed.layouts)
    with Progress("storing", size, "B") as bar:
        for layout in parsed.layouts:
            for pieces in _in_runs(layout, rows_per_batch(_row_bytes(layout, parsed))):
                records = Records(replace(layout, pieces=pieces), 0, parsed.words, bar)
                yield _batch(parsed, records, done)
                done += records.count


def _row_bytes(layout: Layout, parsed: _Parsed) -> float:
    return len(layout.file.data) / max(layout.count, 1) + 8 * len(parsed.plans)


def _in_runs(layout: Layout, rows: int) -> list[list[Piece]]:
    """Its pieces, in at least one run, each of about so many rows."""
    ends = np.cumsum([count for _, _, count in layout.pieces], dtype=np.int64)
    cuts = (np.flatnonzero(np.diff((ends - 1) // rows)) + 1).tolist()
    return [layout.pieces[first:last] for first, last in pairwise([0, *cuts, len(ends)])]


class Stretch(NamedTuple):
    """Some of a file's records, and how to read them. It holds none of its bytes."""

    parsed: _Parsed
    first_row: int
    end: int  # of the table in the file

    @property
    def rows(self) -> int:
        return self.parsed.layouts[0].count

    def read(self, data: Array, names: Container[str], texts: Container[str] = ()) -> Frame:
        """Some columns, from all the file's bytes, with those in `texts` as they are written."""
        (layout,) = self.parsed.layouts
        layout = replace(layout, file=layout.file._replace(data=data[: self.end]))
        plans = [
            replace(plan, ways=TEXT, asked=STR) if plan.name in texts else plan
            for plan in self.parsed.plans
            if plan.name in names
        ]
        records = Records(layout, 0, self.parsed.words, None)
        return _batch(self.parsed._replace(plans=plans), records, self.first_row)


class Survey(NamedTuple):
    """What a pass through one file has settled."""

    schema: Frame
    blank: set[str]  # the columns that have no value, and so no type of their own
    categories: set[str]  # those that were asked for as one, and are read as text
    stretches: list[Stretch]
    warnings: list[str]


def surveyed(data: Array, name: str, options: Options, stretch_bytes: float) -> Survey:
    parsed = _parsed([(data, name)], options, keeps_values=False)
    (layout,), readings = parsed.layouts, parsed.readings
    categories = {plan.name for plan in parsed.plans if plan.asked is CATEGORY}
    plans = [replace(p, asked=STR) if p.name in categories else p for p in parsed.plans]
    blank = {
        p.name for p in plans if p.dtype is BOOL and not p.asked and not readings[p.name].values
    }
    bare = Layout(layout.file._replace(data=np.empty(0, np.uint8)), layout.names)

    def stretch(pieces: list[Piece], first_row: int) -> Stretch:
        own = parsed._replace(layouts=[replace(bare, pieces=pieces)], plans=plans, readings={})
        return Stretch(own, first_row, len(layout.file.data))

    rows = max(int(min(stretch_bytes / max(_row_bytes(layout, parsed), 1), MAX_ROWS // 2)), 1)
    runs = _in_runs(layout, rows)
    firsts = accumulate((sum(piece[2] for piece in run) for run in runs), initial=0)
    stretches = list(map(stretch, runs, firsts))
    schema = stretch([], 0).read(data, layout.names)
    return Survey(schema, blank, categories, stretches, parsed.warnings)


def _batch(parsed: _Parsed, records: Records, first_row: int) -> Frame:
    plans = [
        replace(
            plan,
            ways=forms.text_ways(plan.asked) if plan.ways[0].is_text else plan.ways[:1],
            store=Store(records.count),
        )
        for plan in parsed.plans
    ]
    present = [plan for plan in plans if plan.name in records.fields]
    readings = records.read(present) if present else {}
    columns = {
        plan.name: finished(
            plan, readings.pop(plan.name), plan.name in parsed.na_is_text, first_row
        )
        if plan.name in readings
        else blank(plan.asked or plan.dtype, records.count)
        for plan in plans
    }
    return Frame(columns)


def _parsed(sources: Iterable[tuple[Array, str]], options: Options, keeps_values: bool) -> _Parsed:
    dialect = dialect_of(options.sep, options.quote, options.comment, options.fill)
    pattern = None if isinstance(options.date_format, Mapping) else options.date_format
    spelling = forms.spelling_of(options.dec, options.thousands, pattern)
    words, hints = _missing_words(options.na_strings), _hints(options)
    layouts: list[Layout] = []
    left = hints
    for data, name in sources:
        layouts.append(find_layout(Lines(File(data, name, dialect), spelling, words), left))
        if left.nrows is not None:
            left = left._replace(nrows=left.nrows - layouts[-1].count)
    while True:
        try:
            tables = [layout for layout in layouts if layout.names] or layouts[:1]
            return _read(tables, options, spelling, words, keeps_values)
        except DamageError as damage:
            at = [id(layout.file) for layout in layouts].index(damage.file_id)
            is_whole = options.comment is None and (hints.nrows is None or len(layouts) == 1)
            if not (is_whole and (mended := without_comments(layouts[at], damage, hints.nrows))):
                raise
            layouts[at] = mended


def _read(
    layouts: Sequence[Layout],
    options: Options,
    spelling: Spelling,
    words: Sequence[str],
    keeps_values: bool,
) -> _Parsed:
    name = layouts[0].file.name if len(layouts) == 1 else "the files"
    firsts = [0, *accumulate(layout.count for layout in layouts)]
    plans = _plans(_Names(_names_in(layouts, options), name), options, spelling)
    with Progress("fread", sum(len(layout.file.data) for layout in layouts), "B") as bar:
        parts = [Records(x, first, words, bar) for x, first in zip(layouts, firsts, strict=False)]
        parts[0].narrow_by_head(plans, forms.ways_for(None, spelling))
        for plan in plans:
            if keeps_values:
                check_rows(firsts[-1], "the table")
                plan.store = Store(firsts[-1])
            else:
                plan.ways = tuple(way for way in plan.ways if way.form is not Form.CODED)
        doubts = Doubts(parts, plans, spelling, name)
        doubts.settle_styles()
        if all(layout.has_quoted_top for layout in layouts) and doubts.is_all_text():
            del doubts, plans
            return _read_with_names(layouts, options, keeps_values)
        read_withheld(parts, plans)
        na_is_text = set()
        if options.na_strings is None:
            na_is_text = doubts.columns_where_na_is_text()
            doubts.warn_of_likely_words()
    readings, warnings = doubts.readings, _of_layouts(layouts) + doubts.warnings
    warnings += _of_pattern(options, readings, name) if spelling.pattern and firsts[-1] else []
    margins = _margins(layouts, readings) if options.select is None else set()
    plans = [plan for plan in plans if plan.name not in margins]
    return _Parsed(layouts, words, plans, readings, na_is_text, warnings)


def _read_with_names(layouts: Sequence[Layout], options: Options, keeps_values: bool) -> _Parsed:
    """For quoted text that only looked like numbers, and so does not show its top to be a row."""
    sources = [(layout.file.data, layout.file.name) for layout in layouts]
    parsed = _parsed(sources, replace(options, header=True), keeps_values)
    top = layouts[0].file.texts_at(layouts[0].pieces[0][0])
    parsed.warnings.insert(0, doubt_of_top(layouts[0].file, top, is_row=False))
    return parsed


def _of_pattern(options: Options, readings: Mapping[str, Reading], name: str) -> list[str]:
    """A warning if the pattern that was given for all columns fits none."""
    if any(r.way.style in (Style.PATTERN, *forms.DATE_ORDERS) for r in readings.values()):
        return []
    return [
        f"date_format={shown(options.date_format)} fits no whole column of {name}. To see the "
        "line that it does not fit, name the column: date_format={'name': ...}."
    ]


def _hints(options: Options) -> Hints:
    check_choice("header", options.header, (None, True, False))
    skip, nrows = options.skip, options.nrows
    if skip is not None and not isinstance(skip, str):
        skip = checked_count("skip", skip, least=0)
    if nrows is not None:
        nrows = min(checked_count("nrows", nrows, least=0), 2**62)
    typed = list(options.dtypes) if isinstance(options.dtypes, Mapping) else []
    named = [name for name in (options.select or options.drop or []) + typed if type(name) is str]
    return Hints(options.header, skip, nrows, named)


def _missing_words(na_strings: list[Any] | None) -> list[str]:
    words = [NA] if na_strings is None else na_strings
    if not all(isinstance(word, str) for word in words):
        raise KindError(f"na_strings={shown(na_strings)} must be text, as the file spells it.")
    return [word for word in words if word]  # an empty field is always missing


def _names_in(layouts: Sequence[Layout], options: Options) -> list[str]:
    """The columns of all the files, which must each have those that are read, unless `fill`."""
    names = list(dict.fromkeys(name for layout in layouts for name in layout.names))
    wanted = set(names) - set(options.drop or ())
    if options.select is not None and all(isinstance(name, str) for name in options.select):
        wanted.intersection_update(options.select)
    for layout in layouts:
        if not options.fill and (lacking := wanted.difference(layout.names)):
            raise InvalidError(
                f"{layout.file.name} lacks {listed(sorted(lacking))}, which another of the files "
                "has. With fill=True, absent columns are missing."
            )
    return names


class _Names:
    """Looks up the columns that a user names, or gives by position."""

    def __init__(self, names: list[str], source: str) -> None:
        self.every = names
        self._known = set(names)
        self._source = source

    def of(self, column: object) -> str:
        count = len(self.every)
        if isinstance(column, Integral) and not isinstance(column, bool):
            if not -count <= int(column) < count:
                raise PositionError(f"{self._source} has {count} columns, and none at {column}.")
            return self.every[int(column)]
        if not isinstance(column, str) or column not in self._known:
            raise no_such_column(column, self.every, self._source)
        return column


def _plans(names: _Names, options: Options, spelling: Spelling) -> list[Plan]:
    if options.select is not None and options.drop is not None:
        raise InvalidError("select= and drop= cannot both be given. List the columns in select=.")
    chosen = names.every if options.select is None else map(names.of, options.select)
    dropped = set(map(names.of, options.drop or ()))
    asked: dict[str, DType] = {}
    if isinstance(options.dtypes, Mapping):
        asked = {names.of(column): as_dtype(dtype) for column, dtype in options.dtypes.items()}
    elif options.dtypes is not None:
        asked = dict.fromkeys(names.every, as_dtype(options.dtypes))
    patterns = options.date_format if isinstance(options.date_format, Mapping) else {}
    dated = {names.of(column): forms.checked_pattern(text) for column, text in patterns.items()}
    guesses = forms.ways_for(None, spelling)

    def plan_of(name: str) -> Plan:
        dtype = asked.get(name)
        ways = guesses if dtype is None else forms.ways_for(dtype, spelling)
        if name in dated:
            ways = forms.ways_of_pattern(dated[name])
        return Plan(name, ways, dtype)

    return [plan_of(name) for name in dict.fromkeys(chosen) if name not in dropped]


def _of_layouts(layouts: Sequence[Layout]) -> list[str]:
    """Their doubts, after one warning for all the lines that were skipped."""
    doubts = [doubt for layout in layouts for doubt in layout.doubts]
    if not (skipping := [layout for layout in layouts if layout.skipped]):
        return doubts
    lines = [line for layout in skipping for line in layout.skipped]
    name = skipping[0].file.name if len(skipping) == 1 else f"{len(skipping)} files"
    count = "1 line" if len(lines) == 1 else f"{len(lines):,} lines"
    return [
        f"skipped {count} of {name}, taken for a title, comment or footer: {listed(lines)}. "
        "Pass skip=, comment= or nrows= to say so, or fill=True to read every line as a row.",
        *doubts,
    ]


def _margins(layouts: Sequence[Layout], readings: Mapping[str, Reading]) -> set[str]:
    """The columns at either side that have no name and no values, as spreadsheets leave them."""
    layout, found = layouts[0], set()
    if layout.header is None or not any(layout.header) or not layout.pieces:
        return set()
    fields = range(len(layout.header))
    for side in fields, reversed(fields):
        for field in side:
            reading = readings.get(name := layout.names[field])
            if layout.header[field] or reading is None or reading.words or reading.values:
                break
            found.add(name)
    return found
