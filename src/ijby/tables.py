"""Functions that make a table from values or from other tables."""

from collections.abc import Callable
from typing import cast

from ijby.compute import keys
from ijby.compute.convert import as_frame, as_vector, is_table
from ijby.errors import InvalidError, KindError, checked_flag, shown
from ijby.expr.expand import name_of
from ijby.expr.expression import Expr
from ijby.keywords import checks_keywords
from ijby.query.clauses import J, numbered
from ijby.table import DataTable
from ijby.verbs import bind
from ijby.verbs.headings import optional_name


class _Combinations(J):
    __slots__ = ("_options",)

    def __init__(
        self, values: tuple[object, ...], named: dict[str, object], *options: bool
    ) -> None:
        super().__init__(*values, **named)
        self._options = options

    def __repr__(self) -> str:
        return f"C{super().__repr__()}"

    def given(self, values_of: Callable[[object], object]) -> DataTable:
        columns = []
        for at, (name, value) in enumerate(numbered(self.values, self.named)):
            own = at < len(self.values) and isinstance(value, Expr) and name_of(value._node)
            columns.append((own or name, as_vector(values_of(value))))
        return DataTable._of(bind.cross_product(columns, *self._options))


def CJ(*values: object, sorted: bool = True, unique: bool = False, **named: object) -> DataTable:
    """Every combination of the values: sorted and keyed, unless `sorted` is false.

    `unique` first drops repeats from each. Unnamed columns are V1, V2 and so on.
    With expressions, it is for `i` alone, and each is named after its first column.

    >>> CJ(a=[2, 1], b=["x", "y"]).rows()
    [(1, 'x'), (1, 'y'), (2, 'x'), (2, 'y')]
    """
    for option, value in (("sorted", sorted), ("unique", unique)):
        if not isinstance(value, bool):
            raise InvalidError(
                f"{option}= is an option of CJ, either True or False. For a column of that name, "
                "give it another and call .setnames() on the result."
            )
    combinations = _Combinations(values, named, sorted, unique)
    if combinations.reads_table:
        return cast(DataTable, combinations)  # which it will be, once a query has computed it
    return combinations.given(lambda value: value)


def SJ(*values: object, **named: object) -> DataTable:
    """The rows of `J`, as a table that is sorted and keyed by all its columns.

    >>> SJ(id=[2, 1]).key
    ('id',)
    """
    frame = J(*values, **named).frame()
    return DataTable._of(keys.keyed(frame, tuple(frame.columns)))


@checks_keywords
def rbindlist(
    tables: object, fill: bool = False, idcol: str | bool | None = None, use_names: bool = True
) -> DataTable:
    """The rows of a list or dict of tables, one below another. None among them is passed over.

    Columns match by name, or without `use_names` by position. With `fill`, one that a table lacks
    is missing there. `idcol` names a first column, with each table's key or position.

    >>> dt.rbindlist([DataTable(a=[1]), DataTable(b=[2])], fill=True).rows()
    [(1, None), (None, 2)]
    """
    from ijby.verbs import stack

    fill, use_names = checked_flag("fill", fill), checked_flag("use_names", use_names)
    idcol = optional_name("idcol", idcol, ".id")
    return DataTable._of(stack.row_bound(stack.frames_of(tables), fill, idcol, use_names))


def cbindlist(tables: object) -> DataTable:
    """The columns of some tables of one length, side by side.

    >>> dt.cbindlist([DataTable(a=[1]), DataTable(b=[2])]).to_dict()
    {'a': [1], 'b': [2]}
    """
    from ijby.verbs import stack

    return DataTable._of(stack.column_bound(stack.frames_of(tables)))


def funion(x: object, y: object, all: bool = False) -> DataTable:
    """The distinct rows of both tables; with `all`, every row of both.

    >>> dt.funion(DataTable(v=[1, 2]), DataTable(v=[2, 3])).rows()
    [(1,), (2,), (3,)]
    """
    from ijby.verbs import sets

    return DataTable._of(sets.union(as_frame(x), as_frame(y), checked_flag("all", all)))


def fintersect(x: object, y: object, all: bool = False) -> DataTable:
    """The distinct rows of `x` that `y` has; with `all`, as many copies as both have.

    >>> dt.fintersect(DataTable(v=[1, 1, 2]), DataTable(v=[1, 3])).rows()
    [(1,)]
    """
    from ijby.verbs import sets

    return DataTable._of(sets.intersection(as_frame(x), as_frame(y), checked_flag("all", all)))


def fsetdiff(x: object, y: object, all: bool = False) -> DataTable:
    """The distinct rows of `x` that `y` lacks; with `all`, the copies that `x` has beyond `y`'s.

    >>> dt.fsetdiff(DataTable(v=[1, 1, 2]), DataTable(v=[1, 3])).rows()
    [(2,)]
    """
    from ijby.verbs import sets

    return DataTable._of(sets.difference(as_frame(x), as_frame(y), checked_flag("all", all)))


def fsetequal(x: object, y: object, all: bool = False) -> bool:
    """Whether the tables have the same rows in any order; with `all`, as many copies of each.

    >>> dt.fsetequal(DataTable(v=[1, 2]), DataTable(v=[2, 1]))
    True
    """
    from ijby.verbs import sets

    return sets.are_equal(as_frame(x), as_frame(y), checked_flag("all", all))


@checks_keywords
def foverlaps(
    X: object,
    Y: object,
    by_x: object = None,
    by_y: object = None,
    *,
    type: str = "any",
    mult: str = "all",
    nomatch: str | int = "na",
    which: bool = False,
) -> DataTable:
    """For each interval of `X`, the intervals of `Y` that it overlaps, in their sorted order.

    `by_x` and `by_y` name any columns that must be equal, and then a start and an end, which both
    belong to the interval. They default to the keys, and `by_x` otherwise to `by_y`.
    `type`: "any" overlap, X's "within" Y's, the same "start", the same "end", or "equal".
    `mult` and `nomatch` are as in `on`. `which` gives only the positions, as `xid` and `yid`.

    >>> X, Y = DataTable(a=[1, 7], b=[4, 9]), DataTable(lo=[3], hi=[5])
    >>> dt.foverlaps(X, Y, ["a", "b"], ["lo", "hi"]).rows()
    [(3, 5, 1, 4), (None, None, 7, 9)]
    """
    from ijby.verbs import overlaps

    for name, table in ("X", X), ("Y", Y):
        if not is_table(table):
            raise KindError(f"foverlaps joins two tables, and {name} is {shown(table)}.")
    which = checked_flag("which", which)
    x, y = as_frame(X), as_frame(Y)
    names = overlaps.interval_names(x, y, by_x, by_y)
    rows = overlaps.overlapping(x, y, *names, type, mult, nomatch)
    return DataTable._of(
        overlaps.positions(*rows) if which else overlaps.side_by_side(x, y, *names, *rows)
    )
