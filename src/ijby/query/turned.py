"""An update join, turned round: each of the table's rows is looked up in `i`.

The table is then read and written in its own order, and its rows are never grouped.
"""

from ijby.compute.grouping import slots_of
from ijby.compute.intervals import any_missing
from ijby.compute.matching import match, search_pays
from ijby.data.frame import Frame
from ijby.data.rows import Rows
from ijby.data.vector import Vector
from ijby.expr.nodes import Kind, walk
from ijby.query.clauses import let, on
from ijby.query.conditions import Pair
from ijby.query.joined import join_columns
from ijby.query.parse import Query
from ijby.query.selection import JoinSelection

_ROW_BY_ROW = (Kind.COLUMN, Kind.CONSTANT, Kind.EACH_ROW, Kind.KEY, Kind.SEVERAL, Kind.RENAME)


def can_turn(query: Query, options: on) -> bool:
    """Whether it is an update whose result cannot depend on the order of the pairs."""
    if not isinstance(query.j, let) or query.by is not None:
        return False
    plain = options.roll is None and options.mult == "all" and options.validate is None
    nodes = walk(node for _, node in query.j.items)
    return plain and options.nomatch != "raise" and all(node.kind in _ROW_BY_ROW for node in nodes)


def turned(
    frame: Frame, other: Frame, pairs: list[Pair], options: on
) -> tuple[JoinSelection, str] | None:
    """The pairs of rows and the method, if `i` is the shorter and its keys do not repeat."""
    names = {pair.name for pair in pairs}
    is_sorted = any(set(by[: len(names)]) == names for by, _ in frame.orderings())
    if other.nrow > frame.nrow or (is_sorted and search_pays(frame.nrow, other.nrow)):
        return None
    columns, probes = [pair.column for pair in pairs], [pair.probes for pair in pairs]
    if any(pair.op != "==" for pair in pairs) or slots_of(probes).first_rows()[1] < other.nrow:
        return None
    matches = match(probes, columns).without(None if options.match_na else any_missing(columns))
    rows = Rows.where(matches.found())
    i_rows = Rows.at(rows.of(Vector.of(matches.starts)).data)
    return JoinSelection(frame, rows, i_rows, join_columns(frame, other, pairs), ()), matches.method
