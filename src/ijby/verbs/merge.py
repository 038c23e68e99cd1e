"""Joins laid out as R's merge: the columns joined on, then X's others, then Y's."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ijby.compute.by_slot import repeated_rows
from ijby.compute.exact import concat
from ijby.compute.grouping import find_groups
from ijby.compute.keys import keyed
from ijby.compute.matching import Matches
from ijby.compute.ordering import sort_rows
from ijby.compute.sorting import is_identity
from ijby.data.arrays import (
    Positions,
    check_rows,
    expand,
    filled,
    offsets_of,
    which,
)
from ijby.data.dtypes import CATEGORY
from ijby.data.frame import Frame, Names
from ijby.data.pool import Pool
from ijby.data.python import item
from ijby.data.rows import Rows
from ijby.data.vector import Vector
from ijby.errors import (
    InvalidError,
    KindError,
    LimitError,
    check_choice,
    checked_flag,
    in_clause,
    listed,
    shown,
)
from ijby.query.names import names_of
from ijby.verbs.headings import check_distinct, optional_name
from ijby.verbs.pairing import Pairing, paired

_SOURCES = Pool.of(["left_only", "right_only", "both"], distinct=True)


class Options(NamedTuple):
    how: str
    suffixes: tuple[str, str]
    sort: bool
    validate: str | None
    indicator: str | None
    allow_cartesian: bool

    @staticmethod
    def checked(
        how: str,
        suffixes: tuple[str, str],
        sort: bool,
        validate: str | None,
        indicator: str | bool | None,
        allow_cartesian: bool,
    ) -> "Options":
        check_choice("how", how, ("inner", "left", "right", "full", "semi", "anti", "cross"))
        check_choice("validate", validate, (None, "1:1", "1:m", "m:1", "m:m"))
        if not isinstance(suffixes, tuple | list) or list(map(type, suffixes)) != [str, str]:
            raise KindError(f'suffixes is a pair such as ("_x", "_y"), not {shown(suffixes)}.')
        indicator = optional_name("indicator", indicator, "_merge")
        if indicator is not None and how in ("semi", "anti"):
            raise InvalidError(f'how={how!r} gives only X\'s columns. For an indicator use "left".')
        sort = checked_flag("sort", sort)
        allow_cartesian = checked_flag("allow_cartesian", allow_cartesian)
        return Options(how, suffixes, sort, validate, indicator, allow_cartesian)


class _Side(NamedTuple):
    """A table, the columns that it is joined on, and the result's name for each of its others."""

    frame: Frame
    on: Names
    others: dict[str, str]


def merge(
    x: Frame,
    y: Frame,
    on: object,
    left_on: object,
    right_on: object,
    options: Options,
    matching: Callable[[Frame, Names, list[Vector]], Frame],
) -> Frame:
    """`matching` finds the rows of a stored table that equal some probes in some columns."""
    if options.how == "cross":
        if any(given is not None for given in (on, left_on, right_on, options.validate)):
            raise InvalidError('how="cross" pairs all rows, so it takes no on and no validate.')
        return _assembled({}, *_sides(x, (), y, (), options), *_all_pairs(x, y), options)
    x_on, y_on = _join_names(x, y, on, left_on, right_on)
    marks, how = (options.validate or "m:m").split(":"), options.how
    if x.is_stored and x.nrow > y.nrow and marks[0] == "m" and how in ("inner", "right", "semi"):
        x = matching(x, x_on, paired(x.take(Rows.between(0, 0)), x_on, y, y_on).y)
    elif y.is_stored and y.nrow > x.nrow and marks[1] == "m" and how not in ("right", "full"):
        y = matching(y, y_on, paired(x, x_on, y.take(Rows.between(0, 0)), y_on).x)
    pairing = paired(x, x_on, y, y_on)
    for mark, table, names, vectors in zip(marks, "XY", (x_on, y_on), pairing[:2], strict=True):
        if mark == "1":
            _check_unique(table, names, vectors, options)
    if options.how in ("semi", "anti"):
        kept = x.take(Rows.where(pairing.matches.found() == (options.how == "semi")))
        return (keyed(kept, x_on) if options.sort else kept).loaded()
    return _joined(*_sides(x, x_on, y, y_on, options), pairing, options).loaded()


def _join_names(
    x: Frame, y: Frame, on: object, left_on: object, right_on: object
) -> tuple[Names, Names]:
    if (left_on is None) != (right_on is None) or (on is not None and left_on is not None):
        raise InvalidError("give either on, or both left_on and right_on.")
    if left_on is None:
        left_on = right_on = _default_names(x, y) if on is None else on
    with in_clause("X"):
        ours = names_of(x, [left_on])
    with in_clause("Y"):
        theirs = names_of(y, [ours if on is not None else right_on])
    if not ours or len(ours) != len(theirs):
        raise InvalidError(
            f"a merge pairs columns one to one, and X has {listed(ours)} where Y has "
            f'{listed(theirs)}. For all pairs of rows, say how="cross".'
        )
    return ours, theirs


def _default_names(x: Frame, y: Frame) -> list[str]:
    """What the keys share; or else X's key, if Y has its columns; or else every shared name."""
    x_key = list(x.key) if all(name in y.columns for name in x.key) else []
    shared = [name for name in x.columns if name in y.columns]
    if not shared:
        raise InvalidError(
            f"the tables share no name: X has {listed(x.columns)}, and Y has {listed(y.columns)}. "
            'Pair columns with left_on and right_on, or say how="cross".'
        )
    return [name for name in x.key if name in y.key] or x_key or shared


def _sides(x: Frame, x_on: Names, y: Frame, y_on: Names, options: Options) -> tuple[_Side, _Side]:
    ours = dict.fromkeys(name for name in x.columns if name not in x_on)
    theirs = dict.fromkeys(name for name in y.columns if name not in y_on)
    x_suffix, y_suffix = options.suffixes
    left = {name: name + x_suffix * (name in theirs) for name in ours}
    right = {name: name + y_suffix * (name in x.columns) for name in theirs}
    indicator = [] if options.indicator is None else [options.indicator]
    check_distinct(
        [*x_on, *left.values(), *right.values(), *indicator],
        "Rename one of them first, or choose other suffixes or another indicator.",
    )
    return _Side(x, x_on, left), _Side(y, y_on, right)


def _described(names: Names, vectors: list[Vector], row: int) -> str:
    return ", ".join(f"{n}={shown(item(v, row))}" for n, v in zip(names, vectors, strict=True))


def _check_unique(table: str, names: Names, vectors: list[Vector], options: Options) -> None:
    groups = find_groups(vectors)
    if groups.count < groups.nrow:
        worst = int(groups.sizes.argmax())
        raise InvalidError(
            f"validate={options.validate!r} needs unique keys in {table}, but "
            f"{_described(names, vectors, int(groups.firsts[worst]))} is there "
            f"{groups.sizes[worst]:,} times. Remove the repeats with .unique(by=...), or join on "
            "more columns."
        )


def _all_pairs(x: Frame, y: Frame) -> tuple[Rows, Rows]:
    check_rows(x.nrow * y.nrow, f"the cross merge of {x.nrow:,} x {y.nrow:,} rows")
    offsets = offsets_of(filled(x.nrow, y.nrow, np.int32))
    y_rows = expand(filled(x.nrow, 0, np.int32), offsets)
    return repeated_rows(offsets), Rows.at(y_rows)


def _joined(x: _Side, y: _Side, pairing: Pairing, options: Options) -> Frame:
    keep_x, keep_y = options.how in ("left", "full"), options.how in ("right", "full")
    if not options.allow_cartesian:
        _check_size(x, y, pairing)
    x_rows, y_rows = _matched_rows(pairing.matches, keep_x)
    heads = {name: x_rows.of(x.frame.columns[name]) for name in x.on}
    if keep_y:
        alone = _unmatched(y_rows, y.frame.nrow)
        for name, ours, theirs in zip(x.on, pairing.x, pairing.y, strict=True):
            with in_clause(f"column {shown(name)}"):
                heads[name] = concat([x_rows.of(ours), theirs.take(alone, complete=True)])
        x_rows = Rows.at(np.concatenate([x_rows.positions, filled(len(alone), -1, np.int32)]))
        y_rows = Rows.at(np.concatenate([y_rows.positions, alone]))
    in_order = not keep_y and x.frame.key[: len(x.on)] == x.on
    if options.sort and not in_order:
        order = sort_rows(list(heads.values())).order
        if not is_identity(order):
            moved = Rows.at(order)
            heads = Frame(heads).take(moved).columns
            x_rows, y_rows = x_rows.then(moved), y_rows.then(moved)
    return _assembled(heads, x, y, x_rows, y_rows, options)


def _check_size(x: _Side, y: _Side, pairing: Pairing) -> None:
    counts, most = pairing.matches.counts, x.frame.table_rows + y.frame.table_rows
    if counts is None or (total := int(counts.sum(dtype=np.int64))) <= most:
        return
    groups = find_groups(pairing.x)
    worst = int((groups.sizes.astype(np.int64) * counts[groups.firsts]).argmax())
    row = int(groups.firsts[worst])
    raise LimitError(
        f"the merge would match {total:,} pairs of rows, more than the {x.frame.table_rows:,} + "
        f"{y.frame.table_rows:,} of the two tables: {_described(x.on, pairing.x, row)} is in X "
        f"{groups.sizes[worst]:,} times and in Y {counts[row]:,} times. Remove the repeats with "
        ".unique(by=...), join on more columns, or say allow_cartesian=True."
    )


def _matched_rows(matches: Matches, keep_unmatched: bool) -> tuple[Rows, Rows]:
    """A row of X and one of Y for each match, in X's order."""
    if matches.counts is None:
        y_rows, x_rows = matches.pairs(keep_unmatched)
        return x_rows, y_rows
    starts, counts = matches.starts, matches.counts
    if keep_unmatched:
        starts, counts = np.where(counts > 0, starts, np.int32(-1)), np.maximum(counts, 1)
    offsets = offsets_of(counts, "the merge")
    return repeated_rows(offsets), Rows.at(matches.rows_at(expand(starts, offsets)))


def _unmatched(rows: Rows, nrow: int) -> Positions:
    free = filled(nrow + 1, True, np.bool_)
    free[rows.positions] = False  # no row lands on the spare last flag
    return which(free[:-1])


def _assembled(
    heads: dict[str, Vector], x: _Side, y: _Side, x_rows: Rows, y_rows: Rows, options: Options
) -> Frame:
    columns = dict(heads)
    for side, rows in (x, x_rows), (y, y_rows):
        vectors = rows.of_all(side.frame.vectors(side.others))
        columns.update(zip(side.others.values(), vectors, strict=True))
    if options.indicator is not None:
        codes = np.where(y_rows.positions < 0, np.int32(0), np.int32(1) + (x_rows.positions >= 0))
        columns[options.indicator] = Vector(CATEGORY, codes, pool=_SOURCES)
    return Frame(columns, x.on if options.sort else ())
