"""Functions of several columns. On expressions they give one; on values they run at once."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from ijby.column import Column, run_or_defer
from ijby.compute import cast, categories, logic, reductions, sequences, times
from ijby.compute.convert import as_vector
from ijby.data.dtypes import UNITS
from ijby.errors import InvalidError, KindError, check_choice, checked_flag, checked_text, shown
from ijby.expr.build import call, keys, named_nodes, sort_keys, to_node
from ijby.expr.expression import Expr, f
from ijby.expr.nodes import Kind, Node
from ijby.expr.time import checked_zone
from ijby.keywords import checks_keywords
from ijby.query.names import names_or_all
from ijby.table import DataTable


def _result(node: Node, args: Sequence[object]) -> Any:
    return Expr(node) if any(isinstance(arg, Expr) for arg in args) else run_or_defer(node)


def _call(
    kind: Kind, function: Callable[..., Any], label: str, /, *args: object, **options: Any
) -> Any:
    return _result(call(kind, function, label, *args, **options), args)


def _columns(label: str, xs: Sequence[object], least: int = 1) -> list[Node]:
    """Arguments that must have rows. A table stands for its columns."""
    nodes: list[Node] = []
    for x in xs:
        if isinstance(x, str):
            raise KindError(
                f"{label}({x!r}) would work on that text. For the column, write {f[x]!r}."
            )
        nodes += (
            map(to_node, x._frame.columns.values()) if isinstance(x, DataTable) else [to_node(x)]
        )
    if len(nodes) < least:
        raise InvalidError(f"{label}() needs a column.")
    return nodes


def _variadic(
    function: Callable[..., Any], label: str, xs: Sequence[object], **options: Any
) -> Any:
    """A lone several-column expression is the arguments; among others, each column is one."""
    if not xs:
        raise InvalidError(f"{label}() needs a column.")
    nodes = tuple(map(to_node, xs))
    return _result(
        Node(Kind.EACH_ROW, function, label, keys(nodes) if len(xs) == 1 else nodes, options), xs
    )


def lit(value: object) -> Expr:
    """A constant, where text or an integer would otherwise pick a column.

    >>> T = DataTable(g=["a", "b", "a"], v=[1, 2, 3])
    >>> T[:2, ["v", dt.lit("v")]].rows()
    [(1, 'v'), (2, 'v')]
    """
    return Expr(to_node(value))


def desc(column: object) -> Expr:
    """In `order`, `setorder` and `frank`: descending. The same as `-f.x`.

    >>> T = DataTable(g=["a", "b", "a"], v=[1, 2, 3])
    >>> T[order(dt.desc("g"))].rows()
    [('b', 2), ('a', 1), ('a', 3)]
    """
    if len(nodes := named_nodes([column])) != 1:
        raise InvalidError(f"desc takes one column, not {shown(column)}. For several, -f[names].")
    return -Expr(nodes[0])


def apply(function: Callable[..., Any], *args: object) -> Expr:
    """Calls a function for each group, with expressions as its arguments by position.

    >>> T = DataTable(g=["a", "b", "a"], v=[1, 2, 3])
    >>> T[:, dt.apply(max, f.v), by("g")].rows()
    [('a', 3), ('b', 2)]
    """
    if not callable(function):
        raise KindError(
            f"apply takes a function and then its columns, not {shown(function)} first."
        )
    return Expr(Node(Kind.FUNCTION, function, "apply", keys(map(to_node, args))))


def invisible(function: Callable[..., Any] | Expr) -> Expr:
    """Calls a function for its side effect, such as a plot, and discards what it returns.

    >>> T = DataTable(g=["a", "b", "a"], v=[1, 2, 3])
    >>> _ = T[:, dt.invisible(lambda v: print(v)), by("g")]
    [1 3]
    [2]
    """
    node = to_node(function)
    if node.kind is not Kind.FUNCTION:
        raise KindError(f"invisible takes a function or dt.apply(...), not {shown(function)}.")
    return Expr(Node(node.kind, node.op, node.label, node.args, {"invisible": True}))


def _rows_of(values: object) -> Node:
    return (
        values._node if isinstance(values, Expr | Column) else Node(Kind.VALUES, as_vector(values))
    )


@checks_keywords
def factor(values: object, levels: object = None) -> Any:
    """A category: labels with an order, that of `levels` or else of the sorted values.

    `levels` may be an expression, whose distinct values are taken as they come:
    `dt.factor(f.shop, f.shop[order(-f.sales)])`.

    >>> dt.factor(["low", "high"], levels=["low", "mid", "high"]).levels
    ('low', 'mid', 'high')
    """
    rows = _rows_of(values)
    if levels is None:
        node = Node(Kind.EACH_ROW, categories.of_values, "factor", (rows,), {"sort": True})
    elif isinstance(levels, Expr):
        node = Node(Kind.LOOKUP, categories.of_computed_levels, "factor", (rows, levels._node))
    else:
        node = Node(
            Kind.EACH_ROW, cast.with_levels, "factor", (rows,), {"levels": as_vector(levels)}
        )
    return _result(node, [values, levels])


def fctr(values: object, *, sort: bool = False, rev: bool = False) -> Any:
    """A category whose levels come in order of first appearance, or sorted; `rev` reverses them.

    >>> dt.fctr(["b", "a", "b"]).levels
    ('b', 'a')
    """
    options = {"sort": checked_flag("sort", sort), "rev": checked_flag("rev", rev)}
    node = Node(Kind.EACH_ROW, categories.of_values, "fctr", (_rows_of(values),), options)
    return _result(node, [values])


def make_date(year: object, month: object, day: object, strict: bool = True) -> Any:
    """Dates from their parts. One that does not exist raises, or without `strict` is missing.

    >>> dt.make_date(2031, Column([1, 2]), 28).astype(str)
    Column(['2031-01-28', '2031-02-28'], str)
    """
    strict = checked_flag("strict", strict)
    return _call(Kind.EACH_ROW, times.make_date, "make_date", year, month, day, strict=strict)


def from_epoch(x: object, unit: str = "s", zone: object = "UTC") -> Any:
    """Datetimes from counts of "s", "ms", "us" or "ns" since 1970, or dates from days, "D".

    They are shown on the clock of `zone`. With None they are UTC's times, without a zone.

    >>> dt.from_epoch(Column([86_400])).dt.strftime("%F")
    Column(['1970-01-02'], str)
    """
    check_choice("unit", unit, (*UNITS, "D"))
    zone = None if zone is None else checked_zone(zone)
    return _call(Kind.EACH_ROW, times.from_epoch, "from_epoch", x, unit=unit, zone=zone)


def seq(start: object, end: object, by: object = 1) -> Any:
    """Numbers, dates or datetimes from `start` to `end`, inclusive; with expressions, by group.

    `by` is a number (days for dates, seconds for datetimes), a timedelta, or text such as
    "month" or "2 weeks". If it leads away from `end`, there are no values.

    >>> dt.seq(1, 7, by=3)
    Column([1, 4, 7], int64)
    """
    from ijby.compute import ranges

    if isinstance(by, Expr):
        raise KindError(f"seq has one step for all groups, so it cannot be {by!r}.")
    step = ranges.step_of(by)
    first = Node(Kind.REDUCTION, ranges.only, "", (to_node(start),))
    last = Node(Kind.REDUCTION, ranges.only, "", (to_node(end),))
    rule = Node(Kind.RULE, ranges.repeats, "steps", (first, last), {"step": step})
    bounds = tuple(Node(Kind.TAKE, None, "", (bound, rule)) for bound in (first, last))
    return _result(
        Node(Kind.IN_ROW_ORDER, ranges.values, "seq", bounds, {"step": step}), [start, end]
    )


def fifelse(test: object, yes: object, no: object, na: object = None) -> Any:
    """`yes` where the test is true, `no` where it is false, and `na` where it is missing.

    >>> dt.fifelse(Column([True, False, None]), "yes", "no")
    Column(['yes', 'no', None], str)
    """
    return _call(Kind.EACH_ROW, logic.fifelse, "fifelse", test, yes, no, na)


def fcase(*cases: object, default: object = None) -> Any:
    """`fcase(when, value, when, value, ...)`: the value of the first condition that is true.

    >>> T = DataTable(g=["a", "b", "a"], v=[1, 2, 3])
    >>> T[:, dt.fcase(f.v < 2, "few", f.v < 3, "some", default="many")]
    Column(['few', 'some', 'many'], str)
    """
    if not cases or len(cases) % 2:
        raise InvalidError(
            f"fcase takes a value after each condition, and has {len(cases)} arguments. "
            "Give the last resort as default=."
        )
    return _call(Kind.EACH_ROW, logic.fcase, "fcase", *cases, default)


def fcoalesce(*xs: object) -> Any:
    """In each row, the first value that is not missing.

    >>> dt.fcoalesce(Column([1, None]), Column([7, 8]))
    Column([1, 8], int64)
    """
    return _variadic(logic.fcoalesce, "fcoalesce", xs)


@checks_keywords
def pmin(*xs: object, skipna: bool = False) -> Any:
    """In each row, the least value.

    >>> dt.pmin(Column([1, 5, None]), 3, skipna=True)
    Column([1, 3, 3], int64)
    """
    return _variadic(logic.extreme, "pmin", xs, op="<", skipna=checked_flag("skipna", skipna))


@checks_keywords
def pmax(*xs: object, skipna: bool = False) -> Any:
    """In each row, the greatest value.

    >>> dt.pmax(Column([1, 5, None]), 3)
    Column([3, 5, None], int64)
    """
    return _variadic(logic.extreme, "pmax", xs, op=">", skipna=checked_flag("skipna", skipna))


@checks_keywords
def corr(x: object, y: object, skipna: bool = True) -> Any:
    """Pearson's correlation, over the rows that have both.

    >>> dt.corr(Column([1, 2, 3]), Column([6, 4, 2]))
    -1.0
    """
    return _call(
        Kind.REDUCTION, reductions.correlation, "corr", x, y, skipna=checked_flag("skipna", skipna)
    )


@checks_keywords
def cov(x: object, y: object, skipna: bool = True) -> Any:
    """The sample covariance, over the rows that have both.

    >>> dt.cov(Column([1, 2, 3]), Column([6, 4, 2]))
    -2.0
    """
    return _call(
        Kind.REDUCTION, reductions.covariance, "cov", x, y, skipna=checked_flag("skipna", skipna)
    )


def _numbering(
    function: Callable[..., Any], label: str, xs: Sequence[object], prefix: str | None, least: int
) -> Any:
    options = {"prefix": None if prefix is None else checked_text("prefix", prefix)}
    return _result(
        Node(Kind.IN_ROW_ORDER, function, label, keys(_columns(label, xs, least)), options), xs
    )


def rowid(*xs: object, prefix: str | None = None) -> Any:
    """1 for the first row with these values, 2 for the second, and so on; with none, 1 to N.

    >>> T = DataTable(g=["a", "b", "a"], v=[1, 2, 3])
    >>> T[:, rowid(f.g)]
    Column([1, 1, 2], int64)
    """
    return _numbering(sequences.rowid, "rowid", xs, prefix, least=0)


def rleid(*xs: object, prefix: str | None = None) -> Any:
    """1 for the first run of equal values, 2 for the second, and so on.

    >>> dt.rleid(Column(["a", "a", "b", "a"]))
    Column([1, 1, 2, 3], int64)
    """
    return _numbering(sequences.rleid, "rleid", xs, prefix, least=1)


@checks_keywords
def frank(*xs: object, ties_method: str = "average", na_last: bool | str = True) -> Any:
    """Each row's rank, from 1. `-f.x` ranks downward.

    Ties get their "average", "min" or "max", or are ranked "first", "last" or at "random";
    "dense" leaves no gaps. Missing values rank last, first, or with "keep" stay missing.

    >>> dt.frank(Column([5, 9, 5]))
    Column([1.5, 3.0, 1.5], float64)
    """
    check_choice(
        "ties_method", ties_method, ("average", "first", "last", "random", "min", "max", "dense")
    )
    check_choice("na_last", na_last, (True, False, "keep"))
    options = {"descending": None, "ties_method": ties_method, "na_last": na_last}
    by = sort_keys(_columns("frank", xs))
    return _result(Node(Kind.IN_ROW_ORDER, sequences.frank, "frank", by, options), xs)


def _named(table: DataTable, cols: object) -> list[Column]:
    if not isinstance(table, DataTable):
        raise KindError(f"this takes a table and names of its columns, not {shown(table)}.")
    frame = table._frame
    if not (names := names_or_all(frame, cols)):
        raise InvalidError("there is no column to work on.")
    return [Column(vector) for vector in frame.vectors(names)]


def rowidv(table: DataTable, cols: object = None, prefix: str | None = None) -> Column:
    """`rowid` of some columns of a table, or of all.

    >>> T = DataTable(g=["a", "b", "a"], v=[1, 2, 3])
    >>> dt.rowidv(T, "g", prefix="n")
    Column(['n1', 'n1', 'n2'], str)
    """
    result: Column = rowid(*_named(table, cols), prefix=prefix)
    return result


def rleidv(table: DataTable, cols: object = None, prefix: str | None = None) -> Column:
    """`rleid` of some columns of a table, or of all.

    >>> T = DataTable(g=["a", "b", "a"], v=[1, 2, 3])
    >>> dt.rleidv(T, "g")
    Column([1, 2, 3], int64)
    """
    result: Column = rleid(*_named(table, cols), prefix=prefix)
    return result


@checks_keywords
def frankv(
    table: DataTable,
    cols: object = None,
    order: int | Iterable[int] = 1,
    ties_method: str = "average",
    na_last: bool | str = True,
) -> Column:
    """`frank` of some columns of a table, or of all. `order` is 1 or -1, or one for each.

    >>> T = DataTable(g=["a", "b", "a"], v=[1, 2, 3])
    >>> dt.frankv(T, ["g", "v"], ties_method="first")
    Column([1, 3, 2], int64)
    """
    columns = _named(table, cols)
    signs = list(order) if isinstance(order, Iterable) else [order] * len(columns)
    if len(signs) != len(columns) or any(sign not in (1, -1) for sign in signs):
        raise InvalidError(f"order is 1, -1, or one of them for each column, not {shown(order)}.")
    xs = [
        lit(column) if sign == 1 else -lit(column)
        for column, sign in zip(columns, signs, strict=True)
    ]
    result: Column = run_or_defer(frank(*xs, ties_method=ties_method, na_last=na_last)._node)
    return result
