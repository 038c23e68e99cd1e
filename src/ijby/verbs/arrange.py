"""Keys, indexes, and the order and names of rows and columns."""

from collections.abc import Callable, Mapping

from ijby.compute.ordering import sort_rows
from ijby.compute.sorting import is_identity
from ijby.data.arrays import Positions
from ijby.data.frame import Frame, Names
from ijby.data.rows import Rows
from ijby.errors import KindError, shown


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


def renamed(frame: Frame, names: Mapping[str, str] | Callable[[str], str]) -> Frame:
    if isinstance(names, Mapping):
        frame.vectors(names)
        new = {name: names.get(name, name) for name in frame.columns}
    elif callable(names):
        new = {name: names(name) for name in frame.columns}
    else:
        raise KindError(f"setnames takes a dict of old -> new, or a function, not {shown(names)}.")

    def translated(old: Names) -> Names:
        return tuple(new[name] for name in old)

    columns = Frame.of((new[name], vector) for name, vector in frame.columns.items()).columns
    indices = {translated(old): order for old, order in frame.indices.items()}
    return Frame(columns, translated(frame.key), indices)


def with_first(frame: Frame, names: Names) -> Frame:
    return frame.with_columns({name: frame.columns[name] for name in (*names, *frame.columns)})


def without_columns(frame: Frame, names: Names) -> Frame:
    return frame.with_columns({k: v for k, v in frame.columns.items() if k not in names})
