"""Tables from other tables' rows, and from every combination of some values."""

from math import prod

import numpy as np

from ijby.compute import picks
from ijby.compute.cast import together
from ijby.compute.exact import concat
from ijby.compute.groups import whole
from ijby.compute.keys import keyed
from ijby.compute.ordering import sort_rows
from ijby.data.arrays import check_rows, sequence
from ijby.data.frame import Frame
from ijby.data.vector import Vector
from ijby.errors import InvalidError, in_clause, listed, shown


def check_same_names(frame: Frame, more: Frame) -> None:
    if frame.columns.keys() != more.columns.keys():
        raise InvalidError(
            f"the table has the columns {listed(frame.columns)}, and the rows to append have "
            f"{listed(more.columns)}. Give both the same ones, with None where there is no value."
        )


def appended(frame: Frame, more: Frame) -> Frame:
    """Columns match by name, and keep their types if the new values fit."""
    if not frame.columns or not more.columns:
        return Frame(dict(more.columns)) if more.columns else frame
    check_same_names(frame, more)
    columns = {}
    for name, vector in frame.columns.items():
        with in_clause(f"column {shown(name)}"):
            columns[name] = concat(together(vector, more.columns[name]))
    return Frame(columns) if more.nrow else frame


def cross_product(named: list[tuple[str, Vector]], in_order: bool, unique: bool) -> Frame:
    """The last column varies fastest."""
    vectors = [vector for _, vector in named]
    distinct = (
        [picks.distinct(whole(len(v)), v).rows for v in vectors] if unique or in_order else []
    )
    repeats = any(len(rows) < len(v) for rows, v in zip(distinct, vectors, strict=False))
    if unique:
        vectors = [vector.take(rows) for vector, rows in zip(vectors, distinct, strict=True)]
    if in_order:
        vectors = [vector.take(sort_rows([vector]).order) for vector in vectors]
    sizes = [len(vector) for vector in vectors]
    check_rows(
        prod(sizes), f"the cross product of {' x '.join(f'{size:,}' for size in sizes)} values"
    )
    columns = []
    for at, ((name, _), vector) in enumerate(zip(named, vectors, strict=True)):
        rows = sequence(0)
        if all(sizes):
            rows = np.tile(sequence(sizes[at]).repeat(prod(sizes[at + 1 :])), prod(sizes[:at]))
        columns.append((name, vector.take(rows, complete=True)))
    frame = Frame.of(columns)
    if not in_order:
        return frame
    names = tuple(frame.columns)
    return keyed(frame, names) if repeats and not unique else Frame(frame.columns, names)
