"""Tables one below another, or side by side."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import accumulate

import numpy as np

from ijby.compute import picks, text
from ijby.compute.cast import with_levels
from ijby.compute.convert import as_frame, is_table
from ijby.compute.exact import concat
from ijby.compute.groups import Runs, whole
from ijby.data.arrays import check_rows, which
from ijby.data.dtypes import CATEGORY, STR
from ijby.data.frame import Frame
from ijby.data.python import from_values
from ijby.data.vector import Vector
from ijby.errors import InvalidError, KindError, in_clause, listed, shown
from ijby.verbs.headings import check_distinct


def frames_of(tables: object) -> dict[object, Frame]:
    """The tables by their keys or positions, less None and those that have no columns."""
    if is_table(tables) or isinstance(tables, str | bytes) or not isinstance(tables, Iterable):
        given = "one table" if is_table(tables) else shown(tables)
        raise KindError(f"give a list or a dict of tables, as in [X, Y], and not {given}.")
    frames = {}
    for label, table in tables.items() if isinstance(tables, Mapping) else enumerate(tables):
        with in_clause(f"table {shown(label)}"):
            if table is not None and (frame := as_frame(table)).columns:
                frames[label] = frame
    return frames


def row_bound(frames: dict[object, Frame], fill: bool, idcol: str | None, use_names: bool) -> Frame:
    if not frames:
        return Frame({})
    if not use_names:
        frames = _named_alike(frames, fill)
    if not fill:
        _check_same_names(frames)
    if idcol is None:
        return stacked(list(frames.values()))
    names = dict.fromkeys(name for frame in frames.values() for name in frame.columns)
    check_distinct([idcol, *names], "Give idcol another name.")
    with in_clause("idcol"):
        labels = from_values(list(frames))
    columns = stacked(list(frames.values())).columns
    runs = Runs.of_sizes(np.array([frame.nrow for frame in frames.values()]))
    return Frame({idcol: runs.spread(labels), **columns})


def _named_alike(frames: dict[object, Frame], fill: bool) -> dict[object, Frame]:
    """Each place takes the name that it has in the first table that reaches it."""
    names: list[str] = []
    for label, frame in frames.items():
        if names and len(frame.columns) != len(names) and not fill:
            raise InvalidError(
                f"table {shown(label)} has {len(frame.columns)} columns, and those before it have "
                f"{len(names)}. With fill=True, the absent ones are missing."
            )
        names += list(frame.columns)[len(names) :]
    check_distinct(names, "Rename one of them, or match the columns by name.")
    return {
        label: Frame(dict(zip(names, frame.columns.values(), strict=False)))
        for label, frame in frames.items()
    }


def _check_same_names(frames: dict[object, Frame]) -> None:
    first_label, first = next(iter(frames.items()))
    for label, frame in frames.items():
        if odd := frame.columns.keys() ^ first.columns.keys():
            raise InvalidError(
                f"only one of the tables {shown(first_label)} and {shown(label)} has the columns "
                f"{listed(sorted(odd))}. With fill=True they are missing in the other; "
                "use_names=False matches columns by position."
            )


def stacked(frames: Sequence[Frame]) -> Frame:
    """Columns match by name, and are missing in the rows of a table that lacks them."""
    *starts, nrow = accumulate((frame.nrow for frame in frames), initial=0)
    check_rows(nrow, "the result")
    pieces: dict[str, list[tuple[int, Vector]]] = defaultdict(list)
    for start, frame in zip(starts, frames, strict=True):
        for name, vector in frame.columns.items():
            pieces[name].append((start, vector))
    columns = {}
    for name, placed in pieces.items():
        with in_clause(f"column {shown(name)}"):
            columns[name] = _end_to_end(_with_gaps(placed, nrow))
    return Frame(columns)


def _with_gaps(placed: list[tuple[int, Vector]], nrow: int) -> list[Vector]:
    vectors, end = [], 0
    for start, vector in placed:
        vectors += [vector.blank(start - end), vector] if start > end else [vector]
        end = start + len(vector)
    return vectors if end == nrow else [*vectors, vectors[-1].blank(nrow - end)]


def _end_to_end(vectors: list[Vector]) -> Vector:
    """A category that meets text stays one, with levels in order of appearance."""
    result = concat(vectors)
    if result.dtype is not STR or not any(vector.dtype is CATEGORY for vector in vectors):
        return result
    labels = concat([text.every_string(v.pool) if v.dtype is CATEGORY else v for v in vectors])
    labels = labels.take(picks.distinct(whole(len(labels)), labels).rows)
    return with_levels(result, labels.take(which(labels.data >= 0)))


def column_bound(frames: dict[object, Frame]) -> Frame:
    """No row moves, so the first key among the tables still holds."""
    sizes = {frame.nrow: label for label, frame in reversed(frames.items())}
    if len(sizes) > 1:
        each = ", ".join(f"table {shown(label)} has {n:,}" for n, label in reversed(sizes.items()))
        raise InvalidError(f"the tables differ in rows: {each}. To pair rows by value, merge them.")
    named = [pair for frame in frames.values() for pair in frame.columns.items()]
    check_distinct((name for name, _ in named), "Rename one with .setnames(), or leave it out.")
    return Frame(dict(named), next((frame.key for frame in frames.values() if frame.key), ()))
