"""Sorts a Frame's rows, and gives it a key or an index."""

from ijby.compute.ordering import sort_rows
from ijby.compute.sorting import is_identity
from ijby.data.arrays import Positions
from ijby.data.frame import Frame, Names
from ijby.data.rows import Rows


def key_order(frame: Frame, names: Names) -> Positions | None:
    """The order of the rows by some columns, or None if they are known to be in it."""
    if frame.key[: len(names)] == names:
        return None
    is_known = names in frame.indices
    return frame.order_of(names) if is_known else sort_rows(frame.vectors(names)).order


def keyed(frame: Frame, names: Names) -> Frame:
    order = key_order(frame, names)
    if order is not None and not is_identity(order):
        frame = frame.take(Rows.at(order))
    return Frame(dict(frame.columns), names, frame.indices)


def indexed(frame: Frame, names: Names) -> Frame:
    if not names:
        return Frame(dict(frame.columns), frame.key)
    if names in frame.indices:
        return frame
    indices = {**frame.indices, names: sort_rows(frame.vectors(names)).order}
    return Frame(dict(frame.columns), frame.key, indices)
