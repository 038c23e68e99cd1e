"""What `by`, `keyby` and `having` mean: the groups that `j` is computed for."""

from itertools import compress
from operator import eq

from ijby.compute.grouping import find_runs, groups_and_method
from ijby.compute.indexes import groups_in, index_pays
from ijby.compute.logic import is_true
from ijby.compute.ordering import sort_rows
from ijby.compute.sorting import is_identity
from ijby.data.arrays import Mask, Positions
from ijby.data.frame import Frame, Names
from ijby.data.rows import Rows
from ijby.data.vector import Vector
from ijby.errors import InvalidError
from ijby.expr.expand import name_of
from ijby.expr.nodes import Kind, Node
from ijby.query.clauses import by, having
from ijby.query.evaluate import columns_of, evaluate
from ijby.query.scope import Scope, Wrap
from ijby.query.select import expanded
from ijby.query.selection import Selection


def grouped(selection: Selection, clause: by, wrap: Wrap) -> tuple[Scope, str]:
    """The selection in groups, and the method that found them."""
    scope = Scope(selection, wrap)
    names, nodes = named_groups(clause, scope)
    if not nodes:
        return scope, "no columns"
    vectors = columns_of(nodes, scope)
    own = [_own_name(node, selection) for node in nodes]
    leading = selection.key[: len(own)]
    is_sorted = False
    if leading and set(own) == set(leading):
        scope.groups, method = find_runs(vectors), "runs of the key"
        scope.sorted_by = tuple(names[own.index(name)] for name in leading)
    elif (index := _quicker_index(selection, own, vectors, clause.sorts)) is not None:
        order, is_sorted = index
        scope.groups, method = groups_in(vectors, order, is_sorted), "runs of an index"
        scope.sorted_by = names if is_sorted else ()
    else:
        scope.groups, method = groups_and_method(vectors)
    firsts = Rows.at(scope.groups.firsts, ascending=not is_sorted)
    if scope.groups.count == scope.groups.nrow and not is_sorted:
        firsts = Rows.between(0, scope.groups.count)
    scope.keys = Frame.of(zip(names, map(firsts.of, vectors), strict=True)).columns
    scope.plain = tuple(compress(names, map(eq, names, own)))
    return scope, method


def _quicker_index(
    selection: Selection, own: list[str | None], vectors: list[Vector], sorts: bool
) -> tuple[Positions, bool] | None:
    """An index that starts with the columns, if it pays, and whether its order is the result's."""
    frame, rows = selection.frame, selection.rows
    if not frame.indices or selection.is_join or not rows.is_range or rows.count < frame.nrow:
        return None
    for names in frame.indices:
        if set(names[: len(own)]) == set(own):
            order = frame.order_of(names)
            is_sorted = sorts and list(names[: len(own)]) == own
            return (order, is_sorted) if index_pays(vectors, order, is_sorted) else None
    return None


def _own_name(node: Node, selection: Selection) -> str | None:
    """The name that "f" has for it, if it is a plain column."""
    if node.kind is not Kind.COLUMN:
        return None
    if node.label == "f" or selection.sources("f").get(node.op) == selection.source(
        node.label, node.op
    ):
        return str(node.op)
    return None


def named_groups(clause: by, scope: Scope) -> tuple[Names, list[Node]]:
    names, nodes = [], []
    for name, node in expanded(clause.items, scope)[0]:
        nodes.append(node)
        names.append((name_of(node) or f"V{len(nodes)}") if name is None else name)
    return tuple(names), nodes


def in_key_order(scope: Scope) -> Scope:
    """With the groups sorted by their columns."""
    names = tuple(scope.keys)
    if scope.sorted_by != names and names:
        order = sort_rows(list(scope.keys.values())).order
        if not is_identity(order):
            scope = scope.regrouped(scope.selection, scope.groups.reordered(order), Rows.at(order))
    scope.sorted_by = names
    return scope


def flags_of(scope: Scope, clause: having) -> Mask:
    """Whether each group is kept."""
    value = evaluate(clause.condition, scope)
    if not value.is_single:
        raise InvalidError(
            f"{clause.condition!r} has a value for each row, and having needs one for each group. "
            "Reduce it, as with .any() or .all(), or to pick rows put it in i."
        )
    return is_true(value.vector.repeated(scope.groups.count))


def kept_by(scope: Scope, clause: having) -> Scope:
    keep = flags_of(scope, clause)
    if keep.all():
        return scope
    positions, groups = scope.groups.only(keep)
    rows = Rows.at(positions, ascending=True)
    kept = scope.regrouped(scope.selection.subset(rows), groups, Rows.where(keep))
    kept.before = (scope.selection, rows)
    return kept
