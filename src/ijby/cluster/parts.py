"""One partition: its rows, and where they stand among those of the others."""

from collections.abc import Container, Iterable, Sequence
from itertools import zip_longest
from typing import Any, TypeAlias

import numpy as np

from ijby.batched.needs import full_width
from ijby.compute import text
from ijby.compute.exact import blank, concat, described, exactly, family, is_all_nan
from ijby.compute.ordering import sort_rows
from ijby.compute.sorting import is_identity
from ijby.data.arrays import sequence
from ijby.data.deferred import Deferred, row_bytes
from ijby.data.dtypes import CATEGORY, OBJECT, STR
from ijby.data.frame import Frame, Names
from ijby.data.python import item
from ijby.data.rows import Rows
from ijby.data.vector import Vector
from ijby.errors import InvalidError, shown
from ijby.io.pickling import Packed, packed, unpacked

Ranks: TypeAlias = list[Vector]


class Part:
    """Its rows are in the table's order. If they are a stretch of the table, `place` is the number
    of that stretch. Otherwise it is their ranks: integers by which all the table's rows ascend,
    with no ties, where any columns that one Part has fewer of count as 0.
    """

    __slots__ = ("frame", "place")

    def __init__(self, frame: Frame, place: int | Ranks) -> None:
        self.frame, self.place = frame, place

    def ranks_at(self, rows: Rows) -> Ranks:
        if isinstance(self.place, list):
            return rows.of_all(self.place)
        return [Vector.of(np.add(rows.positions, self.place << 32, dtype=np.int64))]

    @property
    def ranks(self) -> Ranks:
        return self.ranks_at(Rows.between(0, self.frame.nrow))

    def place_of(self, rows: Rows, may_repeat: bool = False) -> int | Ranks:
        """That of a result which has a row for each of some rows, in their order."""
        if isinstance(self.place, int):
            return self.place
        return untied(self.ranks_at(rows)) if may_repeat else self.ranks_at(rows)

    def take(self, rows: Rows) -> "Part":
        return Part(self.frame.take(rows), self.place_of(rows))

    def __sizeof__(self) -> int:
        """By which Dask knows when to spill."""
        ranks = self.place if isinstance(self.place, list) else []
        return int(self.frame.nrow * (full_width(self.frame) + sum(map(row_bytes, ranks))))

    def __reduce__(self) -> tuple[Any, ...]:
        columns = {name: packed(vector) for name, vector in self.frame.columns.items()}
        return _unpacked, (columns, self.frame.key, self.place)

    def detached(self) -> "Part":
        """Without the strings that only other rows use, so that it is as small as it says."""
        rebuild, arguments = self.__reduce__()
        result: Part = rebuild(*arguments)
        return result

    def trimmed(self) -> "Part":
        """`detached`, for only the columns in which a few rows keep many others' values alive."""
        columns = self.frame.columns
        loose = {name: unpacked(packed(v)) for name, v in columns.items() if _is_loose(v)}
        return Part(Frame(columns | loose, self.frame.key), self.place) if loose else self


def _is_loose(vector: Vector) -> bool:
    if isinstance(vector, Deferred):
        return False
    values = vector.pool if vector.dtype is STR else vector.carried
    return values is not None and len(values) > 2 * len(vector)


def _unpacked(columns: dict[str, Packed], key: Names, place: int | Ranks) -> Part:
    return Part(Frame({name: unpacked(each) for name, each in columns.items()}, key), place)


def untied(ranks: Ranks) -> Ranks:
    """For rows that are in order, but may share their ranks."""
    return [*ranks, Vector.of(sequence(len(ranks[0])))]


def only(frame: Frame, names: Container[str]) -> Frame:
    return frame.with_columns({n: vector for n, vector in frame.columns.items() if n in names})


def emptied(frame: Frame) -> Frame:
    """Names, types, levels and key: a table's schema."""
    return Part(Frame(frame.columns, frame.key), 0).take(Rows.between(0, 0)).detached().frame


def end_to_end(frames: Sequence[Frame]) -> Frame:
    """Requires: they have the same columns."""
    names = frames[0].columns
    return Frame({name: concat([frame.columns[name] for frame in frames]) for name in names})


def stacked(parts: Sequence[Part]) -> Part:
    """One below another, with their ranks, which may then be out of order."""
    columns: Iterable[tuple[Vector | None, ...]] = zip_longest(*(part.ranks for part in parts))
    ranks = [
        concat(
            [
                Vector.of(np.zeros(part.frame.nrow, np.int8)) if own is None else own
                for part, own in zip(parts, column, strict=True)
            ]
        )
        for column in columns
    ]
    return Part(end_to_end([part.frame for part in parts]), ranks)


def merged(*parts: Part) -> Part:
    """All their rows, in the table's order."""
    if len(parts) == 1:
        return parts[0]
    whole = stacked(parts)
    order = sort_rows(whole.ranks).order
    whole = whole if is_identity(order) else whole.take(Rows.at(order))
    return Part(Frame(whole.frame.columns, parts[0].frame.key), whole.place)


def conformed(schema: Frame, part: Part) -> Part:
    """With just the schema's columns, in its types. One that it lacks is missing."""
    given, columns = part.frame.columns, {}
    for name, model in schema.columns.items():
        vector = given.get(name)
        columns[name] = (
            model.blank(part.frame.nrow) if vector is None else like(model, vector, name)
        )
    return Part(Frame(columns, schema.key), part.place)


def like(model: Vector, vector: Vector, name: str) -> Vector:
    """The same values in another's type, and with its levels."""
    dtype = model.dtype
    if vector.dtype != dtype:
        if not len(vector) or vector.is_untyped() or is_all_nan(vector):
            return blank(dtype, len(vector)) if dtype is not CATEGORY else model.blank(len(vector))
        if family(vector.dtype) != family(dtype) and dtype is not OBJECT:
            raise _misfit(name, described(vector), model)
        converted, changed = exactly(vector, dtype)
        if changed is not None:
            raise _misfit(name, shown(item(vector, int(changed.argmax()))), model)
        vector = converted
    if dtype is CATEGORY and not all(map(np.array_equal, vector.pool.strings, model.pool.strings)):
        codes = text.codes_in(vector, model.pool)
        if (unknown := codes >= len(model.pool)).any():
            raise _misfit(name, shown(item(vector, int(unknown.argmax()))), model)
        return model.like(codes)
    return vector.like(*vector.numbers)


def _misfit(name: str, value: str, model: Vector) -> InvalidError:
    return InvalidError(
        f"column {shown(name)} has {value} here, and is elsewhere {model.dtype}, which cannot hold "
        "that. Convert its values to one type first."
    )
