"""Joins each interval of one table to those of another that it overlaps."""

from ijby.compute.compare import compare
from ijby.compute.logic import is_true
from ijby.compute.ordering import sort_rows
from ijby.data.frame import Frame, Names
from ijby.data.python import item
from ijby.data.rows import Rows
from ijby.data.vector import Vector
from ijby.errors import InvalidError, check_choice, in_clause, listed, shown
from ijby.expr.expression import f, fi
from ijby.query.clauses import on
from ijby.query.join import Join
from ijby.query.joined import free_name
from ijby.query.names import names_of

TYPES = ("any", "within", "start", "end", "equal")


def interval_names(x: Frame, y: Frame, by_x: object, by_y: object) -> tuple[Names, Names]:
    """For each table, the columns that must be equal, and then its start and end."""
    if by_y is None and not y.key:
        raise InvalidError(
            "foverlaps needs to know Y's intervals, and Y has no key. Name them, as in "
            'by_y=["id", "start", "end"], or set such a key first.'
        )
    theirs = y.key if by_y is None else _names(y, by_y, "by_y")
    if len(theirs) < 2:
        raise InvalidError(
            f"by_y, or else Y's key, must end with a start and an end, and it is {listed(theirs)}. "
            "For points, name the column twice."
        )
    if by_x is not None:
        ours = _names(x, by_x, "by_x")
    elif len(x.key) != len(theirs):
        ours = _names(x, theirs, "by_x, which is by default X's key or else the same as by_y")
    elif (ours := x.key) != theirs and x.columns.keys() >= set(theirs):
        raise InvalidError(
            f"X's key {listed(ours)} would be matched with {listed(theirs)} of Y, though X also "
            "has columns of those names. Say which are meant with by_x."
        )
    if len(ours) != len(theirs):
        raise InvalidError(
            f"by_x has {listed(ours)} and by_y has {listed(theirs)}. Give them equally many: the "
            "columns that must be equal, then a start and an end."
        )
    return ours, theirs


def _names(frame: Frame, given: object, option: str) -> Names:
    specs = given if isinstance(given, list | tuple) else [given]
    with in_clause(option):
        return tuple(name for spec in specs for name in names_of(frame, [spec]))


def _check_intervals(frame: Frame, names: Names, table: str) -> None:
    starts, ends = frame.vectors(names[-2:])
    with in_clause(f"{table}'s intervals"):
        for name in names[-2:]:
            if (missing := frame.columns[name].missing()) is not None:
                raise InvalidError(
                    f"{shown(name)} is missing in row {missing.argmax():,}. Drop such rows, or "
                    "give open intervals a bound with .fillna()."
                )
        if (reversed_ := is_true(compare(starts, ends, ">"))).any():
            row = int(reversed_.argmax())
            raise InvalidError(
                f"row {row:,} starts at {shown(item(starts, row))}, after it ends at "
                f"{shown(item(ends, row))}. Check that {listed(names[-2:])} are the start and the "
                "end, or put each pair in order with dt.pmin and dt.pmax."
            )


def _conditions(by_x: Names, by_y: Names, kind: str) -> list[object]:
    """Y is the table that is searched, so it is `f`."""
    *ids, start, end = (fi[name] for name in by_x)
    *y_ids, y_start, y_end = (f[name] for name in by_y)
    bounds = {
        "any": [y_start <= end, y_end >= start],
        "within": [y_start <= start, y_end >= end],
        "start": [y_start == start],
        "end": [y_end == end],
        "equal": [y_start == start, y_end == end],
    }
    return [*(theirs == ours for theirs, ours in zip(y_ids, ids, strict=True)), *bounds[kind]]


def overlapping(
    x: Frame, y: Frame, by_x: Names, by_y: Names, kind: str, mult: str, nomatch: str | int
) -> tuple[Rows, Rows]:
    """The pairs of rows, in the order of `x` and then of `y` sorted by its columns."""
    check_choice("type", kind, TYPES)
    strict = nomatch == "raise"
    options = on(
        *_conditions(by_x, by_y, kind),
        mult=mult,
        nomatch="na" if strict else nomatch,
        allow_cartesian=True,
    )
    _check_intervals(x, by_x, "X")
    _check_intervals(y, by_y, "Y")
    key = tuple(dict.fromkeys(by_y))
    if y.key[: len(key)] == key:
        in_order = Rows.between(0, y.nrow)
    else:
        in_order = Rows.at(y.order_of(key) if key in y.indices else sort_rows(y.vectors(key)).order)
    intervals = Frame({name: in_order.of(y.columns[name]) for name in key}, key)
    with in_clause("foverlaps"):
        join = Join.of(intervals, x, options, lambda frame: frame)
        if strict and not (found := join.matches.found()).all():
            raise InvalidError(
                f"{(~found).sum():,} of the {x.nrow:,} rows of X have no match, such as row "
                f'{found.argmin():,}. nomatch="na" keeps them, and "drop" leaves them out.'
            )
        pairs = join.selection(keep_unmatched=options.nomatch != "drop")
    return pairs.i_rows, in_order.then(pairs.rows)


def positions(x_rows: Rows, y_rows: Rows) -> Frame:
    return Frame(
        {"xid": Vector.of_positions(x_rows.positions), "yid": Vector.of_positions(y_rows.positions)}
    )


def side_by_side(x: Frame, y: Frame, by_x: Names, by_y: Names, x_rows: Rows, y_rows: Rows) -> Frame:
    """The columns that are equal, as `x` has them; `y`'s others; and then `x`'s others."""
    theirs = [name for name in y.columns if name not in by_y[:-2]]
    names: dict[str, str] = {}
    for name in dict.fromkeys([*by_x[:-2], *x.columns]):
        names[name] = free_name(name, [*theirs, *names.values()], x.columns)
    columns = list(zip(names.values(), x_rows.of_all(x.vectors(names)), strict=True))
    shared = len(set(by_x[:-2]))
    columns[shared:shared] = zip(theirs, y_rows.of_all(y.vectors(theirs)), strict=True)
    return Frame(dict(columns), tuple(names[name] for name in x.key))
