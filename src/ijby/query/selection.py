"""The rows that `i` picked, and the columns that the rest of the query can see in them."""

from typing import NamedTuple

from ijby.data.frame import Frame, Names
from ijby.data.rows import Rows
from ijby.data.vector import Vector
from ijby.errors import ColumnError, no_such_column, shown
from ijby.expr.selectors import Schema


class Source(NamedTuple):
    """A whole column, of the table or of `i` in a join."""

    vector: Vector
    of_i: bool = False


class Selection:
    """A column is gathered when it is first asked for. `key` is what the rows are sorted by."""

    __slots__ = ("_gathered", "frame", "key", "rows")
    is_join = False

    def __init__(self, frame: Frame, rows: Rows) -> None:
        self.frame = frame
        self.rows = rows
        self.key: Names = frame.key if rows.ascending else ()
        self._gathered: dict[Source, Vector] = {}

    @staticmethod
    def everything(frame: Frame) -> "Selection":
        return Selection(frame, Rows.between(0, frame.nrow))

    def sources(self, table: str) -> dict[str, Source]:
        """The columns of "f", "fx" or "fi"."""
        if table == "fi":
            raise ColumnError("fi names the columns of i in a join, and this query has no join.")
        return {name: Source(vector) for name, vector in self.frame.columns.items()}

    def source(self, table: str, name: str) -> Source:
        if table != "fi":
            return Source(self.frame.column(name))
        return self.sources(table)[name]

    def rows_of(self, source: Source) -> Rows:
        return self.rows

    def values(self, source: Source) -> Vector:
        if (vector := self._gathered.get(source)) is None:
            vector = self._gathered[source] = self.rows_of(source).of(source.vector)
        return vector

    def subset(self, rows: Rows) -> "Selection":
        return Selection(self.frame, self.rows.then(rows))

    def schema(self, table: str, grouped: Names = ()) -> Schema:
        types = {name: source.vector.dtype for name, source in self.sources(table).items()}
        return Schema(types, list(self.frame.columns), grouped)

    def to_frame(self) -> Frame:
        return self.frame.take(self.rows)


class JoinColumns(NamedTuple):
    """What "f", "fx" and "fi" name in a join, and which of "f" head the groups of EACHI."""

    tables: dict[str, dict[str, Source]]
    heading: Names


class JoinSelection(Selection):
    """Pairs of rows: `rows` of the table and `i_rows` of `i`."""

    __slots__ = ("columns", "i_rows")
    is_join = True

    def __init__(
        self, frame: Frame, rows: Rows, i_rows: Rows, columns: JoinColumns, key: Names
    ) -> None:
        super().__init__(frame, rows)
        self.i_rows = i_rows
        self.columns = columns
        self.key = key

    def sources(self, table: str) -> dict[str, Source]:
        return self.columns.tables[table]

    def source(self, table: str, name: str) -> Source:
        sources = self.columns.tables[table]
        if name in sources:
            return sources[name]
        if table == "f" and name in self.columns.tables["fi"]:
            raise ColumnError(
                f"{shown(name)} of i is joined to a column of the table, and has that one's name "
                f"in the result. Write that name, or fi[{name!r}]."
            )
        raise no_such_column(name, sources, {"f": "the join", "fx": "the table", "fi": "i"}[table])

    def rows_of(self, source: Source) -> Rows:
        return self.i_rows if source.of_i else self.rows

    def subset(self, rows: Rows) -> "JoinSelection":
        key = self.key if rows.ascending else ()
        return JoinSelection(
            self.frame, self.rows.then(rows), self.i_rows.then(rows), self.columns, key
        )

    def to_frame(self) -> Frame:
        sources = self.sources("f")
        for rows, of_i in (self.rows, False), (self.i_rows, True):
            side = [source for source in sources.values() if source.of_i is of_i]
            self._gathered.update(zip(side, rows.of_all([s.vector for s in side]), strict=True))
        return Frame({name: self._gathered[source] for name, source in sources.items()}, self.key)
