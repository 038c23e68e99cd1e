"""One state of a table: named Vectors, a key and indexes."""

from collections.abc import Container, Iterable, Mapping
from itertools import takewhile
from typing import TypeAlias

import numpy as np

from ijby.data.arrays import Positions, copied
from ijby.data.deferred import Stored, loaded
from ijby.data.rows import Rows
from ijby.data.vector import Vector
from ijby.errors import InvalidError, KindError, no_such_column, shown

Names: TypeAlias = tuple[str, ...]

Indices: TypeAlias = Mapping[Names, Positions | Vector]  # a stored order is a Vector of int64

_NO_INDICES: Indices = {}


class Frame:
    """Never changes while anything else can see it.

    The rows ascend by the `key` columns, missing last. Each index is the stable order of the rows
    by the columns that it names. Whoever makes a Frame answers for both.
    If it `is_stored`, its columns are read only as far as they are needed.
    """

    __slots__ = ("columns", "indices", "is_stored", "key", "nrow")

    def __init__(
        self,
        columns: dict[str, Vector],
        key: Names = (),
        indices: Indices = _NO_INDICES,
    ) -> None:
        self.columns = columns
        self.key = key
        self.indices = indices
        self.nrow, self.is_stored = 0, False
        for vector in columns.values():
            self.nrow, self.is_stored = len(vector), type(vector) is Stored
            break

    @staticmethod
    def of(named: Iterable[tuple[str, Vector]], key: Names = ()) -> "Frame":
        """A Frame of columns whose names are still to be checked."""
        columns: dict[str, Vector] = {}
        for name, vector in named:
            if checked_name(name) in columns:
                raise InvalidError(
                    f"two columns would be named {shown(name)}. Give one of them another name."
                )
            columns[name] = vector
        return Frame(columns, key)

    def column(self, name: str) -> Vector:
        try:
            return self.columns[name]
        except KeyError:
            raise no_such_column(name, self.columns) from None

    def vectors(self, names: Iterable[str]) -> list[Vector]:
        return [self.column(name) for name in names]

    def take(self, rows: Rows) -> "Frame":
        columns = dict(zip(self.columns, rows.of_all(list(self.columns.values())), strict=True))
        return Frame(columns, self.key if rows.ascending else ())

    def loaded(self) -> "Frame":
        """With every column in memory."""
        return Frame({name: loaded(vector) for name, vector in self.columns.items()}, self.key)

    def with_columns(self, columns: dict[str, Vector], changed: Container[str] = ()) -> "Frame":
        """The same rows in other columns, less whatever the lost or `changed` ones made untrue."""

        def intact(name: str) -> bool:
            return name in columns and name not in changed

        indices = {names: rows for names, rows in self.indices.items() if all(map(intact, names))}
        return Frame(columns, tuple(takewhile(intact, self.key)), indices)

    def order_of(self, names: Names) -> Positions:
        """That of an index, in memory."""
        order = self.indices[names]
        return order if isinstance(order, np.ndarray) else checked_order(order, self.nrow, np.int32)

    def orderings(self) -> list[tuple[Names, Positions | None]]:
        """The key, whose order is the rows' own, and then each index."""
        indices = [(names, self.order_of(names)) for names in self.indices]
        return [(self.key, None), *indices] if self.key else [*indices]

    # An excerpt of a stored table answers these two for the table that it stands in for.

    @property
    def table_rows(self) -> int:
        return self.nrow

    def positions_of(self, rows: Rows) -> Vector:
        return Vector.of_positions(rows.positions)


def checked_order(order: Vector, nrow: int, dtype: type) -> Positions:
    """Rows from a stored index, which no kernel may be given unless they are real."""
    if len(order) and not 0 <= order.data.min() <= order.data.max() < nrow:
        raise InvalidError("an index is damaged. Remove it with DT.setindex(None).")
    return copied(order.data, dtype)


def checked_name(name: object) -> str:
    if not isinstance(name, str):
        raise KindError(f"a column's name must be text, and {shown(name)} is not. Use str().")
    return name
