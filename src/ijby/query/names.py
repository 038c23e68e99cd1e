"""Names of columns, wherever a method takes some."""

from collections.abc import Iterable, Iterator
from functools import cache

from ijby.compute.matching import SortedBy, match
from ijby.data.frame import Frame, Names
from ijby.data.python import from_values
from ijby.errors import ColumnError, InvalidError, KindError, listed, no_such_column, shown
from ijby.expr.build import HoldsNode
from ijby.expr.expand import expand
from ijby.expr.nodes import Kind
from ijby.expr.selectors import Listed
from ijby.query.selection import Selection


def names_of(frame: Frame, specs: Iterable[object]) -> Names:
    """From names, lists of names, and expressions such as `f[float]` that only pick columns."""
    names: list[str] = []
    schema_of = cache(Selection.everything(frame).schema)
    for spec in _flattened(specs):
        if isinstance(spec, HoldsNode) and spec._node.free:
            found = expand(spec._node, schema_of)
            for node in found.values() if isinstance(found, dict) else [found]:
                if node.kind is not Kind.COLUMN:
                    raise KindError(f"{spec!r} is computed, and only a column's name will do here.")
                frame.column(node.op)
                names.append(node.op)
        else:
            names += Listed.of(spec).names(schema_of("f"))
    if len(set(names)) < len(names):
        raise InvalidError(f"a column is named twice among {listed(names)}.")
    return tuple(names)


def _flattened(specs: Iterable[object]) -> Iterator[object]:
    for spec in specs:
        yield from _flattened(spec) if isinstance(spec, list | tuple) else [spec]


def names_or_all(frame: Frame, spec: object) -> Names:
    return tuple(frame.columns) if spec is None else names_of(frame, [spec])


def means_columns(frame: Frame, given: str | list[str]) -> bool:
    """Whether `DT["x"]` or `DT[["x", "y"]]` names columns, as against values of the key."""
    texts = [given] if isinstance(given, str) else given
    are_columns = [text in frame.columns for text in texts]
    if not frame.key or not frame.columns[frame.key[0]].dtype.is_text:
        return all(are_columns) or not _look_like_times_of_key(frame, texts)
    key = frame.columns[frame.key[0]]
    are_values = match([key], [from_values(texts)], SortedBy(None)).found().tolist()
    spelled = shown(given)
    choice = f"Write DT[:, {spelled}] for the column, or DT[J({spelled})] for the rows."
    if all(are_columns) and all(are_values):
        raise InvalidError(f"{spelled} names both a column and a value of the key. {choice}")
    if isinstance(given, str) and not are_columns[0] and not are_values[0]:
        raise ColumnError(
            f"{no_such_column(texts[0], frame.columns)} Nor is it a value of the key. {choice}"
        )
    return any(column and not value for column, value in zip(are_columns, are_values, strict=True))


def _look_like_times_of_key(frame: Frame, texts: list[str]) -> bool:
    keyed_by_time = bool(frame.key) and frame.columns[frame.key[0]].dtype.is_temporal
    return keyed_by_time and all(text[:1].isdigit() for text in texts)
