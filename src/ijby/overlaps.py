"""Joins on intervals that overlap."""

from ijby.compute.convert import as_frame, is_table
from ijby.errors import KindError, checked_flag, shown
from ijby.table import DataTable
from ijby.verbs import overlaps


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
    """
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


__all__ = ["foverlaps"]
