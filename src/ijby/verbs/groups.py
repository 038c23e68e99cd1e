"""The columns that a verb groups by, which are given as they are to `by`."""

from typing import NamedTuple

from ijby.compute.grouping import find_groups
from ijby.compute.groups import Groups, whole
from ijby.data.frame import Frame, Names
from ijby.data.python import to_list
from ijby.data.rows import Rows
from ijby.data.vector import Vector
from ijby.errors import InvalidError, KindError, listed
from ijby.expr.nodes import Kind
from ijby.query.clauses import by
from ijby.query.evaluate import columns_of
from ijby.query.grouped import named_groups
from ijby.query.scope import Scope, Wrap
from ijby.query.selection import Selection


class GroupColumns(NamedTuple):
    """Each with a value for every row. `plain` names those that are the table's own."""

    names: Names
    vectors: list[Vector]
    plain: Names

    def named(self) -> list[tuple[str, Vector]]:
        return list(zip(self.names, self.vectors, strict=True))


def as_by(given: object) -> by:
    parts = given if isinstance(given, list | tuple) else [] if given is None else [given]
    return given if isinstance(given, by) else by(*parts)


def group_columns(frame: Frame, given: object, wrap: Wrap) -> GroupColumns:
    clause = as_by(given)
    if clause.each_i:
        raise KindError("EACHI makes a group of each row of i in a join, and this is none.")
    scope = Scope(Selection.everything(frame), wrap)
    names, nodes = named_groups(clause, scope)
    own = zip(names, nodes, strict=True)
    plain = tuple(name for name, node in own if node.kind is Kind.COLUMN and node.op == name)
    return GroupColumns(names, columns_of(nodes, scope), plain)


def groups_of(vectors: list[Vector], nrow: int) -> Groups:
    return find_groups(vectors) if vectors else whole(nrow)


def split(frame: Frame, given: object, wrap: Wrap) -> dict[object, Frame]:
    names, vectors, _ = group_columns(frame, given, wrap)
    if not vectors:
        raise InvalidError('split needs a column to split by, as in DT.split("g").')
    groups = find_groups(vectors)
    values = [to_list(vector.take(groups.firsts)) for vector in vectors]
    labels = dict.fromkeys(values[0] if len(values) == 1 else zip(*values, strict=True))
    if len(labels) < groups.count:
        raise InvalidError(
            f"Python takes some different times in {listed(names)} for equal, as it sees neither "
            "nanoseconds nor which of a repeated hour is meant. Split by their .astype(str)."
        )
    # Within each group the rows keep their order, so the key holds for each part.
    arranged = Frame({name: groups.arranged(v) for name, v in frame.columns.items()}, frame.key)
    offsets = groups.offsets.tolist()
    parts = map(arranged.take, map(Rows.between, offsets, offsets[1:]))
    return dict(zip(labels, parts, strict=True))
