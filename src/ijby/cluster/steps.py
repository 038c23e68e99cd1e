"""A partitioned table as a plan: its schema, and how to make the tasks for what is asked of it."""

import enum
from collections.abc import Callable, Collection, Iterable, Sequence
from contextvars import ContextVar
from functools import partial
from itertools import accumulate, pairwise
from math import ceil
from typing import NamedTuple

import numpy as np

from ijby.batched.needs import full_width
from ijby.cluster import shuffle
from ijby.cluster.graph import Layer
from ijby.cluster.parts import Part, conformed, emptied, only
from ijby.cluster.shuffle import Order
from ijby.cluster.spread import Bound, Size, Spread, brought_here, first, itself
from ijby.compute.exact import concat
from ijby.data.dtypes import INT64
from ijby.data.frame import Frame, Names
from ijby.data.rows import Rows
from ijby.data.vector import Vector
from ijby.errors import InvalidError
from ijby.settings import current
from ijby.verbs import distinct

_built: ContextVar[dict[object, Spread] | None] = ContextVar("built", default=None)


class Demand(NamedTuple):
    """At least one column. Rows that fail a bound, or are past the limit, may be left out."""

    names: frozenset[str]
    bounds: tuple[Bound, ...] = ()
    limit: int | None = None

    def bounds_on(self, names: Collection[str]) -> tuple[Bound, ...]:
        return tuple(bound for bound in self.bounds if bound.name in names)


class Form(enum.Enum):
    """What a user gets of it."""

    TABLE = enum.auto()
    COLUMN = enum.auto()
    VALUE = enum.auto()


class Step(NamedTuple):
    """`schema` has no rows, and `rows` is a guess from above. `here` is the table, if it is here.

    `build` gives partitions with just the columns that are demanded. It may itself run tasks.
    """

    schema: Frame
    rows: int
    build: Callable[[Demand], Spread]
    here: Frame | None = None
    form: Form = Form.TABLE

    def spread(
        self, names: Iterable[str], bounds: tuple[Bound, ...] = (), limit: int | None = None
    ) -> Spread:
        """Any names that are not its own are ignored."""
        columns = self.schema.columns
        wanted = columns.keys() & names
        if not wanted and columns:  # rows are counted by a column
            wanted = {min(columns, key=lambda name: _cost(columns[name]))}
        return self.built(Demand(frozenset(wanted), bounds, limit))

    def built(self, demand: Demand) -> Spread:
        """Once in a run, or a chain of queries that use their table twice would be exponential."""
        if (known := _built.get()) is None:
            token = _built.set({})
            try:
                return self.built(demand)
            finally:
                _built.reset(token)
        if (self.build, demand) not in known:
            known[self.build, demand] = self.build(demand)
        return known[self.build, demand]

    def whole(self, limit: int | None = None) -> Spread:
        return self.spread(self.schema.columns, limit=limit)

    def collected(self, limit: int | None = None) -> Frame:
        return Frame(brought_here(self.whole(limit), limit).columns, self.schema.key)

    def spare_name(self) -> str:
        """For a column that no user sees."""
        names = (f"\0{number}" for number in range(len(self.schema.columns) + 1))
        return next(name for name in names if name not in self.schema.columns)


def refusal(what: str, advice: str) -> InvalidError:
    return InvalidError(
        f"{what} cannot be distributed. {advice}, or bring the rows here first, with .collect()."
    )


def _cost(vector: Vector) -> int:
    return vector.dtype.storage.itemsize + 8 * vector.dtype.is_coded


def derived(schema: Frame, rows: int, build: Callable[[Demand], Spread]) -> Step:
    """From partitions that may have further columns, and other types that fit."""

    def conforming(demand: Demand) -> Spread:
        return build(demand).map("select", partial(conformed, only(schema, demand.names)))

    return Step(schema, rows, conforming)


# Tables that are made already


def of_frame(frame: Frame, sizes: Sequence[int] | None = None) -> Step:
    """With so many rows in each partition."""
    if sizes is None:
        sizes = even_sizes(
            frame.nrow, ceil(frame.nrow * full_width(frame) / current.partition_bytes)
        )
    spans = [Rows.between(*span) for span in pairwise(accumulate(sizes, initial=0))]
    frame = Frame(frame.columns, frame.key)

    def build(demand: Demand) -> Spread:
        wanted, layer = only(frame, demand.names), Layer("table")
        parts = [layer.value(Part(wanted.take(rows), at)) for at, rows in enumerate(spans)]
        width = full_width(wanted)
        spread = Spread(parts, True, sizes=[Size(size, int(size * width)) for size in sizes])
        if not frame.key or not demand.bounds:
            return spread
        key = frame.columns[frame.key[0]]
        edges = concat([_edges(key.read(r.start, r.start + r.count)) for r in spans])
        return _within(spread, frame.key[0], edges, demand)

    return Step(emptied(frame), frame.nrow, build, frame)


def even_sizes(rows: int, count: int) -> list[int]:
    count = max(count, 1)
    return [rows // count + (at < rows % count) for at in range(count)]


def _edges(key: Vector) -> Vector:
    """Its first value and its last."""
    return key.take(np.array([0, len(key) - 1], np.int32)) if len(key) else key.read(0, 0).blank(2)


def _within(spread: Spread, name: str, edges: Vector, demand: Demand) -> Spread:
    lows, highs = (edges.take(np.arange(k, len(edges), 2, dtype=np.int32)) for k in (0, 1))
    return spread.within({name: (lows, highs)}, demand.bounds)


def persisted(table: Step) -> Step:
    """Rows that are here pass through a task, as only a task's result stays with the workers."""
    spread = table.whole().map("persist", itself).held()
    return of_held(spread, table.schema)._replace(form=table.form)


def of_held(spread: Spread, schema: Frame) -> Step:
    edges = None
    if schema.key and spread.is_ordered:
        edges = concat(spread.ask("measure", partial(_edges_of, schema.key[0])))

    def build(demand: Demand) -> Spread:
        kept = spread if edges is None else _within(spread, schema.key[0], edges, demand)
        wanted = only(schema, demand.names)
        share = full_width(wanted) / max(full_width(schema), 1)
        sizes = kept.sizes and [Size(rows, int(size * share)) for rows, size in kept.sizes]
        return kept.map("select", partial(conformed, wanted))._replace(sizes=sizes)

    return Step(schema, spread.size.rows, build)


def _edges_of(name: str, part: Part) -> Vector:
    return Part(Frame({name: _edges(part.frame.columns[name])}), 0).detached().frame.columns[name]


# Steps that compute no expression


def with_only(table: Step, names: Collection[str]) -> Step:
    schema = only(table.schema, names)
    return (
        table
        if len(schema.columns) == len(table.schema.columns)
        else Step(schema, table.rows, table.build)
    )


def limited(table: Step, count: int) -> Step:
    def build(demand: Demand) -> Spread:
        frame = brought_here(table.spread(demand.names, limit=count), count)
        return of_frame(frame).whole()

    def build_large(demand: Demand) -> Spread:
        spread = shuffle.in_order(table.spread(demand.names))
        layer, parts, left = Layer("head"), [], count
        for part, size in zip(spread.parts, spread.measured(), strict=True):
            parts += [layer.task(first(left), part)] if left > 0 else []
            left -= size.rows
        return Spread(parts, True)

    is_small = count <= current.chunk_rows
    return Step(table.schema, min(table.rows, count), build if is_small else build_large)


def numbered(table: Step, name: str) -> Step:
    """With each row's position in a further column."""

    def build(demand: Demand) -> Spread:
        spread = table.spread(demand.names)
        if name not in demand.names:
            return spread
        spread, layer = shuffle.in_order(spread), Layer("number")
        starts = accumulate((size.rows for size in spread.measured()), initial=0)
        pairs = zip(spread.parts, starts, strict=False)
        parts = [layer.task(partial(_numbered, name, start), part) for part, start in pairs]
        return spread._replace(parts=parts, sizes=None)

    return derived(_numbered(name, 0, Part(table.schema, 0)).frame, table.rows, build)


def _numbered(name: str, start: int, part: Part) -> Part:
    frame = part.frame
    positions = Vector(INT64, np.arange(start, start + frame.nrow, dtype=np.int64))
    return Part(Frame(frame.columns | {name: positions}, frame.key), part.place)


def in_order_of(table: Step, order: Order) -> Step:
    """It is keyed if the order keeps its ties."""
    order.of(Part(table.schema, 0))  # which checks the names and types

    def build(demand: Demand) -> Spread:
        spread = table.spread({*demand.names, *order.names}, demand.bounds)
        if demand.limit is not None and demand.limit <= current.chunk_rows:
            few = spread.map("top", partial(order.first, demand.limit))
            spread = Spread([few.as_one()], False)
        return shuffle.by_ranges(spread, order, demand.bounds)

    return derived(Frame(table.schema.columns, order.names * order.keeps_ties), table.rows, build)


def keyed(table: Step, names: Names) -> Step:
    if table.schema.key[: len(names)] == names:
        return derived(Frame(table.schema.columns, names), table.rows, table.build)
    return in_order_of(table, Order(names, (False,) * len(names), keeps_ties=True))


def unique(table: Step, names: Names, from_last: bool) -> Step:
    distinct.unique(table.schema, names, from_last)  # which checks the types
    keep = partial(_unique, names, from_last)

    def build(demand: Demand) -> Spread:
        spread = table.spread({*demand.names, *names}, demand.bounds_on(names)).map("unique", keep)
        if spread.keeps_together(names):
            return spread
        return shuffle.by_columns(spread, names).map("unique", keep)

    return derived(table.schema, table.rows, build)


def _unique(names: Names, from_last: bool, part: Part) -> Part:
    return part.take(Rows.where(~distinct.duplicated(part.frame, names, from_last).data))
