"""The methods that change a table in place."""

from collections.abc import Callable, Mapping
from typing import Any, Self

from ijby.compute import keys
from ijby.compute.convert import as_frame
from ijby.compute.sorting import is_identity
from ijby.data.arrays import Route
from ijby.data.frame import Frame, Names
from ijby.errors import InvalidError
from ijby.expr.build import order
from ijby.keywords import checks_keywords
from ijby.query import run, update
from ijby.query.clauses import assignments, let
from ijby.query.evaluate import ordered_rows
from ijby.query.names import names_of
from ijby.query.parse import ALL, Query, parse
from ijby.query.scope import Scope
from ijby.query.selection import Selection
from ijby.table.queries import Queries, computed_lookup, is_text
from ijby.verbs import arrange, bind


class Updates(Queries):
    __slots__ = ()

    def __setitem__(self, brackets: Any, value: object) -> None:
        query = self._target(brackets)
        query.j = let(assignments(query.j, value))
        self._write(query)

    def __delitem__(self, brackets: Any) -> None:
        query = self._target(brackets)
        if query.by or query.having or (query.j is not None and not query.takes_all_rows):
            raise InvalidError(
                'del removes whole rows, del DT[i], or whole columns, del DT[:, "x"]. '
                "To blank some cells, write DT[i, let(x=None)]."
            )
        if query.j is None:
            self._delete_rows(query)
        else:
            self._change(lambda frame: arrange.without_columns(frame, names_of(frame, [query.j])))

    def _delete_rows(self, query: Query) -> None:
        self._change(lambda frame: frame.take(run.unpicked_rows(frame, query, self._of)))

    def _target(self, brackets: Any) -> Query:
        query = parse((ALL, brackets) if is_text(brackets) else brackets)
        query.i = computed_lookup(self, query.i)
        return query

    def _change(self, change: Callable[[Frame], Frame]) -> Self:
        with self._writer:
            self._swap(change(self._frame))
        return self

    def set(self, row: int, name: str, value: object) -> Self:
        """Writes one cell, with little overhead: for loops.

        >>> T = DataTable(g=["a", "b", "a"], v=[1, 2, 3])
        >>> T.set(0, "v", 9)["v"]
        Column([9, 2, 3], int64)
        """
        with self._writer:
            update.set_cell(self, row, name, value)
        return self

    def append(self, table: object) -> Self:
        """Adds another table's rows at the end, matching columns by name. The key is dropped.

        >>> T = DataTable(g=["a", "b", "a"], v=[1, 2, 3])
        >>> T.append(DataTable(v=[4], g=["c"])).tail(1).rows()
        [('c', 4)]
        """
        more = as_frame(table)
        return self._change(lambda frame: bind.appended(frame, more))

    def setkey(self, *names: object) -> Self:
        """Sorts the rows by some columns and marks them as the key. `None` removes the key.

        >>> T = DataTable(g=["a", "b", "a"], v=[1, 2, 3])
        >>> T.setkey("g").rows()
        [('a', 1), ('a', 3), ('b', 2)]
        """
        with self._writer:
            key = chosen_names(self._frame, "setkey", names)
            rows = keys.key_order(self._frame, key)
            if rows is None or is_identity(rows):  # the indexes still hold
                self._swap(Frame(dict(self._frame.columns), key, self._frame.indices))
            else:
                route = Route(rows, len(rows))
                del rows  # so that the route can free them
                self._permute(route, key)
        return self

    def setindex(self, *names: object) -> Self:
        """Keeps the order by some columns, without moving a row. `None` removes all indexes.

        >>> T = DataTable(g=["a", "b", "a"], v=[1, 2, 3])
        >>> T.setindex("g")[f.g == "a", "v"]
        Column([1, 3], int64)
        """
        return self._change(
            lambda frame: keys.indexed(frame, chosen_names(frame, "setindex", names))
        )

    @checks_keywords
    def setorder(self, *columns: object, na_last: bool = True) -> Self:
        """Sorts the rows, as `DT[order(...)]` would.

        >>> T = DataTable(g=["a", "b", "a"], v=[1, 2, 3])
        >>> T.setorder(-f.v)["v"]
        Column([3, 2, 1], int64)
        """
        rule = order(*columns, na_last=na_last).rule
        with self._writer:
            rows = ordered_rows(rule, Scope(Selection.everything(self._frame), self._of))
            if not is_identity(rows):  # or else the key and the indexes still hold
                route = Route(rows, len(rows))
                del rows
                self._permute(route, ())
        return self

    def setnames(self, names: Mapping[str, str] | Callable[[str], str]) -> Self:
        """Renames columns, by a dict of old -> new or a function. The key and indexes follow.

        >>> T = DataTable(g=["a", "b", "a"], v=[1, 2, 3])
        >>> T.setnames({"v": "value"}).names
        ('g', 'value')
        """
        return self._change(lambda frame: arrange.renamed(frame, names))

    def setcolorder(self, *names: object, before: object = None, after: object = None) -> Self:
        """Moves some columns, or else the key's: to the front, or `before` or `after` another.

        >>> T = DataTable(g=["a", "b", "a"], v=[1, 2, 3])
        >>> T.setcolorder("v").names
        ('v', 'g')
        """
        beside = [name for name in (before, after) if name is not None]
        if len(beside) > 1:
            raise InvalidError("setcolorder takes before= or after=, not both.")

        def arranged(frame: Frame) -> Frame:
            moved = names_of(frame, names or frame.key)
            if not beside:
                return arrange.with_first(frame, moved)
            return arrange.with_beside(frame, moved, names_of(frame, beside), after is not None)

        return self._change(arranged)


def chosen_names(frame: Frame, method: str, names: tuple[object, ...]) -> Names:
    if not names:
        raise InvalidError(f"{method}() needs the names of columns, or None to remove it.")
    return () if len(names) == 1 and names[0] is None else names_of(frame, names)
