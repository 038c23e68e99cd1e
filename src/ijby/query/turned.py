"""A join, turned round: each of the table's rows is looked up in a shorter `i` with unique keys.

The table is then read in its own order. An update writes it so too, and any other query sends each
value straight to its place in the result.
"""

import numpy as np

from ijby.compute.by_slot import repeated_rows
from ijby.compute.grouping import slots_of
from ijby.compute.intervals import any_missing
from ijby.compute.matching import Matches, match, search_pays
from ijby.compute.placing import placed_rows, placing_pays
from ijby.data.arrays import NO_POSITIONS, offsets_of
from ijby.data.frame import Frame
from ijby.data.rows import Rows
from ijby.expr.nodes import Kind, is_row_by_row
from ijby.query.clauses import DEFAULT_ON, let
from ijby.query.conditions import Pair
from ijby.query.joined import join_columns, surviving_key
from ijby.query.parse import Query
from ijby.query.selection import JoinSelection


def turned(
    frame: Frame, other: Frame, pairs: list[Pair], query: Query
) -> tuple[JoinSelection, str] | None:
    """The pairs of rows and the method, or None to leave the query to the general join."""
    if not _can_turn(pairs, query) or not _pays(frame, other, pairs, query):
        return None
    columns, probes = [pair.column for pair in pairs], [pair.probes for pair in pairs]
    if slots_of(probes).first_rows()[1] < other.nrow:
        return None
    options = query.on or DEFAULT_ON
    matches = match(probes, columns).without(None if options.match_na else any_missing(columns))
    if isinstance(query.j, let):
        i_rows, rows = matches.pairs(keep_unmatched=_only_brings_columns(frame, query))
    else:
        rows, i_rows = _in_order_of_i(matches, other.nrow, options.nomatch != "drop")
    selection = JoinSelection(frame, rows, i_rows, join_columns(frame, other, pairs), ())
    if not isinstance(query.j, let):
        selection.key = surviving_key(selection, None)
    return selection, matches.method


def _only_brings_columns(frame: Frame, query: Query) -> bool:
    """Whether `let` only copies columns of `i` to new ones. A row with no match can then be paired
    with a row of missing values, so that whole columns are written in one pass.

    A verbose query takes the long way, which counts the rows that match.
    """
    return query.trace is None and all(
        name is not None
        and name not in frame.columns
        and node.kind is Kind.COLUMN
        and node.label == "fi"
        for name, node in query.j.items
    )


def _can_turn(pairs: list[Pair], query: Query) -> bool:
    options = query.on or DEFAULT_ON
    if options.roll or options.mult != "all" or options.validate or options.nomatch == "raise":
        return False
    if any(pair.op != "==" for pair in pairs):
        return False
    if isinstance(query.j, let):  # the order of the pairs must not matter
        return query.by is None and all(is_row_by_row(node) for _, node in query.j.items)
    return query.by is None or not query.by.each_i


def _pays(frame: Frame, other: Frame, pairs: list[Pair], query: Query) -> bool:
    names = {pair.name for pair in pairs}
    is_sorted = any(set(by[: len(names)]) == names for by, _ in frame.orderings())
    if other.nrow > frame.nrow or (is_sorted and search_pays(frame.nrow, other.nrow)):
        return False
    return isinstance(query.j, let) or placing_pays(other.nrow, frame.nrow)


def _in_order_of_i(matches: Matches, count: int, keep_unmatched: bool) -> tuple[Rows, Rows]:
    """`matches` has, for each of the table's rows, one of the `count` rows of `i` or none."""
    groups = matches.probes_by_row(count)
    sizes = groups.sizes[:count]
    offsets = offsets_of(np.maximum(sizes, 1) if keep_unmatched else sizes, "the join")
    gaps = offsets[:-1][sizes == 0] if keep_unmatched else NO_POSITIONS
    return placed_rows(groups, offsets, gaps), repeated_rows(offsets)
