"""The tasks that read files, whatever their format."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ijby.cluster import sources
from ijby.cluster.graph import Layer, compute
from ijby.cluster.parts import Part, conformed, emptied, only
from ijby.cluster.sources import File
from ijby.cluster.spread import Bound, Spread
from ijby.cluster.steps import Demand, Step
from ijby.data.frame import Frame
from ijby.data.rows import Rows
from ijby.errors import in_clause, shown


class Piece(NamedTuple):
    """One partition. `read` takes the names of columns, and the bounds."""

    file: int
    read: Callable[[list[str], tuple[Bound, ...]], Frame]


def table_of(
    files: Sequence[File], schema: Frame, rows: int, cut: Callable[[Frame], list[Piece]]
) -> Step:
    """`cut` is given the columns that are to be read."""
    labels = sources.label_columns(files, schema.columns)
    whole = Frame(schema.columns | emptied(labels).columns)

    def build(demand: Demand) -> Spread:
        names = [name for name in schema.columns if name in demand.names] or [*schema.columns][:1]
        pieces, bounds = cut(only(schema, names)), demand.bounds_on(schema.columns)
        each = labels.take(Rows.at(np.array([piece.file for piece in pieces], np.int32)))
        wanted, layer, parts = Part(only(whole, demand.names), 0), Layer("read"), []
        for at, (file, read) in enumerate(pieces):
            own = Part(each.take(Rows.between(at, at + 1)), at)
            task = partial(_read, partial(read, names, bounds), files[file].path, own, wanted)
            parts.append(layer.task(task))
        edges = {name: (vector, vector) for name, vector in each.columns.items()}
        return Spread(parts, True).within(edges, demand.bounds)

    return Step(whole, rows, build)


def _read(read: Callable[[], Frame], path: str, labels: Part, schema: Part) -> Part:
    frame = read()
    constants = {name: v.repeated(frame.nrow) for name, v in labels.frame.columns.items()}
    with in_clause(shown(path)):
        return conformed(schema.frame, Part(Frame(frame.columns | constants), labels.place))


def each_file(function: Callable[[File], Any], files: Sequence[File]) -> list[Any]:
    layer = Layer("survey")
    return compute([layer.task(partial(function, file)) for file in files])
