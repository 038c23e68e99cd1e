"""The columns of a join's result: their names, where their values come from, and their key."""

from collections.abc import Container

import numpy as np

from ijby.compute.exact import family
from ijby.compute.ordering import is_sorted
from ijby.data.dtypes import Kind
from ijby.data.frame import Frame, Names
from ijby.data.vector import Vector
from ijby.query.conditions import Pair
from ijby.query.selection import JoinColumns, JoinSelection, Source


def join_columns(frame: Frame, other: Frame, pairs: list[Pair]) -> JoinColumns:
    ours = {name: Source(vector) for name, vector in frame.columns.items()}
    theirs = {name: Source(vector, of_i=True) for name, vector in other.columns.items()}
    result = dict(ours)
    renamed: dict[str, str] = {}
    for _, op, probes, name, i_name, _, _ in pairs:
        if op == "==" and name is not None and i_name is not None and not result[name].of_i:
            result[name] = theirs[i_name] = Source(probes, of_i=True)
            renamed.setdefault(i_name, name)
    for name, source in theirs.items():
        if name not in renamed:
            renamed[name] = free_name(name, result, theirs)
            result[renamed[name]] = source
    heading = dict.fromkeys(renamed[name] for pair in pairs for name in pair.i_names)
    return JoinColumns({"f": result, "fx": ours, "fi": theirs}, tuple(heading))


def free_name(name: str, taken: Container[str], siblings: Container[str]) -> str:
    """The name, or if it is taken, one with the prefix `i_` that its own table does not have."""
    free = name
    while free in taken or (free != name and free in siblings):
        free = f"i_{free}"
    return free


def surviving_key(selection: JoinSelection, rolled: str | None) -> Names:
    """The table's key, if its rows come out in order and with the values that they had."""
    frame, rows = selection.frame, selection.rows
    if not frame.key or not rows.complete or not is_sorted([Vector.of(rows.positions)]):
        return ()
    key: list[str] = []
    for name in frame.key:
        ours, theirs = frame.columns[name], selection.source("f", name).vector
        if name == rolled or not _in_one_order(ours, theirs):
            break
        key.append(name)
    return tuple(key)


def _in_one_order(a: Vector, b: Vector) -> bool:
    """Whether values that are equal in the two also sort alike."""
    if Kind.CATEGORY in (a.dtype.kind, b.dtype.kind):
        return a.dtype == b.dtype and all(map(np.array_equal, a.pool.strings, b.pool.strings))
    return family(a.dtype) == family(b.dtype)
