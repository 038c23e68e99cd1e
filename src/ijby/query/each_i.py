"""`by(EACHI)`: a group for each row of `i`, in batches, so that few pairs are held at once."""

import enum
from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from ijby.compute import reductions
from ijby.compute.groups import Runs
from ijby.compute.ordering import sort_rows
from ijby.data.arrays import NO_POSITIONS, Mask, check_rows, filled
from ijby.data.frame import Frame
from ijby.data.rows import Rows
from ijby.data.vector import Vector
from ijby.expr.nodes import Kind, Node, transform, walk
from ijby.query.batches import stacked
from ijby.query.clauses import Item, having
from ijby.query.grouped import flags_of
from ijby.query.join import Join
from ijby.query.scope import Batch, Scope, Wrap
from ijby.query.select import Items, select, to_compute
from ijby.query.selection import JoinSelection
from ijby.settings import current

_IN_ANY_ORDER = {
    reductions.any_or_all,
    reductions.correlation,
    reductions.count,
    reductions.count_distinct,
    reductions.covariance,
    reductions.extreme,
    reductions.mean,
    reductions.quantile,
    reductions.size,
    reductions.total,
    reductions.variance,
    reductions.weighted_mean,
}
_VALUE_BY_VALUE = (Kind.COLUMN, Kind.CONSTANT, Kind.SYMBOL, Kind.EACH_ROW, Kind.KEY)


class Need(enum.Enum):
    """What some expressions must be given of the matches."""

    COUNTS = "only the matches' counts"
    ANY_ORDER = "the matches in any order"
    ROW_ORDER = "the matches in row order"
    ALL_AT_ONCE = "all the matches at once"


class EachI:
    """The rows of `i` that make groups, in the order of the result.

    `keep` and `select` require expressions that do not span groups.
    """

    def __init__(self, join: Join, keep_unmatched: bool, sorts: bool, wrap: Wrap) -> None:
        self._join = join
        self._wrap = wrap
        self._each = (
            Rows.between(0, join.other.nrow) if keep_unmatched else Rows.where(join.counts > 0)
        )
        self._key = join.columns.heading if sorts else ()
        if self._key:
            order = sort_rows(list(self._heads(self._each).values())).order
            self._each = self._each.then(Rows.at(order))

    @property
    def count(self) -> int:
        return self._each.count

    def at_once(self) -> Scope:
        return self._scope(0, self.count, Need.ALL_AT_ONCE)

    def scopes(self) -> Iterator[Scope]:
        """At least one batch of groups, each with its matches in row order."""
        return self._batches(Need.ROW_ORDER)

    def keep(self, clause: having) -> None:
        """Leaves out the groups that `having` does not keep."""
        need = self._need([(None, clause.condition)])
        flags: list[Mask] = [flags_of(scope, clause) for scope in self._batches(need)]
        self._each = self._each.then(Rows.where(np.concatenate(flags)))

    def select(self, j: Items) -> tuple[Frame, str]:
        """The result, and the method."""
        need = self._need(j.items)
        parts, nrow = [], 0
        for scope in self._batches(need):
            parts.append(select(j, scope, is_grouped=True, one_row=False))
            check_rows(nrow := nrow + parts[-1].nrow, "the result")
        batches = f", in {len(parts):,} batches" if len(parts) > 1 else ""
        return Frame(stacked(parts), self._key), f"from {need.value}{batches}"

    def _need(self, items: list[Item]) -> Need:
        scope = self._scope(0, 0, Need.COUNTS)
        roots = [node for _, node in to_compute(items, scope)[0]]
        nodes = walk(roots)

        def is_per_pair(node: Node, args: Sequence[bool] = ()) -> bool:
            if node.kind is Kind.COLUMN:
                return not scope.column(node.label, node.op).is_single
            if node.kind is Kind.SYMBOL:
                return bool(node.op == "I")
            return node.kind in (Kind.EACH_ROW, Kind.KEY, Kind.IN_ROW_ORDER) and any(args)

        if any(transform(root, is_per_pair) for root in roots):
            return Need.ALL_AT_ONCE  # the result itself is as long as the pairs
        if all(node.kind in _VALUE_BY_VALUE and not is_per_pair(node) for node in nodes):
            return Need.COUNTS
        if all(n.kind in _VALUE_BY_VALUE or _reduces_in_any_order(n) for n in nodes):
            return Need.ANY_ORDER
        return Need.ROW_ORDER

    def _batches(self, need: Need) -> Iterator[Scope]:
        """At least one. Each has up to `batch_rows` pairs beyond those of its first group."""
        cuts: list[int] = []
        if need in (Need.ANY_ORDER, Need.ROW_ORDER):
            totals = np.cumsum(self._each.of(Vector.of(self._join.counts)).data, dtype=np.int64)
            batch = np.maximum(totals - 1, 0) // current.batch_rows
            cuts = (np.flatnonzero(batch[1:] != batch[:-1]) + 1).tolist()
        for start, stop in pairwise([0, *cuts, self.count]):
            yield self._scope(start, stop, need)

    def _scope(self, start: int, stop: int, need: Need) -> Scope:
        join, each = self._join, self._each.then(Rows.between(start, stop))
        if need is Need.COUNTS:
            nothing = Rows.at(NO_POSITIONS)
            selection = JoinSelection(join.frame, nothing, nothing, join.columns, ())
            runs = Runs(filled(each.count + 1, 0, np.int32))
        else:
            selection, runs = join.for_each(each, ordered=need is not Need.ANY_ORDER)
        scope = Scope(selection, self._wrap, runs)
        scope.each_i, scope.plain, scope.sorted_by = each, join.columns.heading, self._key
        scope.keys = self._heads(each)
        if need is not Need.ALL_AT_ONCE:
            scope.batch = Batch(start, lambda: self.count, each.of(Vector.of(join.counts)).data)
        return scope

    def _heads(self, each: Rows) -> dict[str, Vector]:
        columns = self._join.columns
        return {name: each.of(columns.tables["f"][name].vector) for name in columns.heading}


def _reduces_in_any_order(node: Node) -> bool:
    return node.kind is Kind.REDUCTION and node.op in _IN_ANY_ORDER
