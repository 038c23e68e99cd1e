"""The names and the order of columns."""

from collections.abc import Callable, Mapping

from ijby.data.frame import Frame, Names
from ijby.errors import InvalidError, KindError, shown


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


def with_beside(frame: Frame, names: Names, anchor: Names, after: bool) -> Frame:
    if len(anchor) != 1 or anchor[0] in names:
        raise InvalidError(
            f"columns move beside one column that stays, and {shown(list(anchor))} is not that."
        )
    moved = set(names)
    others = [name for name in frame.columns if name not in moved]
    return with_first(frame, (*others[: others.index(anchor[0]) + after], *names))


def without_columns(frame: Frame, names: Names) -> Frame:
    return frame.with_columns({k: v for k, v in frame.columns.items() if k not in names})
