"""One state of a table: named Vectors, a key and indexes."""

from collections.abc import Container, Iterable, Mapping
from itertools import takewhile
from typing import TypeAlias

from ijby.data.arrays import Positions
from ijby.data.rows import Rows
from ijby.data.vector import Vector
from ijby.errors import InvalidError, KindError, no_such_column, shown

Names: TypeAlias = tuple[str, ...]

_NO_INDICES: Mapping[Names, Positions] = {}


class Frame:
    """Never changes while anything else can see it.

    The rows ascend by the `key` columns, missing last. Each index is the stable order of the rows
    by the columns that it names. Whoever makes a Frame answers for both.
    """

    __slots__ = ("columns", "indices", "key", "nrow")

    def __init__(
        self,
        columns: dict[str, Vector],
        key: Names = (),
        indices: Mapping[Names, Positions] = _NO_INDICES,
    ) -> None:
        self.columns = columns
        self.key = key
        self.indices = indices
        self.nrow = 0
        for vector in columns.values():
            self.nrow = len(vector.data)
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

    def with_columns(self, columns: dict[str, Vector], changed: Container[str] = ()) -> "Frame":
        """The same rows in other columns, less whatever the lost or `changed` ones made untrue."""

        def intact(name: str) -> bool:
            return name in columns and name not in changed

        indices = {names: rows for names, rows in self.indices.items() if all(map(intact, names))}
        return Frame(columns, tuple(takewhile(intact, self.key)), indices)

    def orderings(self) -> list[tuple[Names, Positions | None]]:
        """The key, whose order is the rows' own, and then each index."""
        return [(self.key, None), *self.indices.items()] if self.key else [*self.indices.items()]


def checked_name(name: object) -> str:
    if not isinstance(name, str):
        raise KindError(f"a column's name must be text, and {shown(name)} is not. Use str().")
    return name
