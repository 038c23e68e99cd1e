"""Sorts a Frame's rows, and gives it a key or an index."""

from ijby.compute.ordering import sort_rows
from ijby.compute.sorting import is_identity
from ijby.data.arrays import Positions
from ijby.data.frame import Frame, Names
from ijby.data.rows import Rows


def in_order(frame: Frame, order: Positions) -> Frame:
    """If no row moves, the key and the indexes still hold."""
    return frame if is_identity(order) else frame.take(Rows.at(order))


def keyed(frame: Frame, names: Names) -> Frame:
    if frame.key[: len(names)] != names:
        known = frame.indices.get(names)
        frame = in_order(frame, sort_rows(frame.vectors(names)).order if known is None else known)
    return Frame(dict(frame.columns), names, frame.indices)


def indexed(frame: Frame, names: Names) -> Frame:
    if not names:
        return Frame(dict(frame.columns), frame.key)
    if names in frame.indices:
        return frame
    indices = {**frame.indices, names: sort_rows(frame.vectors(names)).order}
    return Frame(dict(frame.columns), frame.key, indices)
