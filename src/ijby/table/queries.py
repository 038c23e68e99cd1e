"""The brackets of a table."""

from typing import Any, Self, TypeAlias, overload

from ijby.column import Column
from ijby.data.frame import Frame
from ijby.data.state import State
from ijby.data.vector import Vector
from ijby.errors import InvalidError, checked_flag, in_clause
from ijby.expr.expression import Expr, I
from ijby.query import lookup, run
from ijby.query.clauses import Anti, Elsewhere, J, by, having, let, on
from ijby.query.evaluate import evaluate
from ijby.query.names import means_columns
from ijby.query.parse import ALL, Query, parse, parse_keywords
from ijby.query.scope import Scope
from ijby.query.selection import Selection
from ijby.settings import current

_Several: TypeAlias = list[Any] | dict[str, Any] | slice | let | by | having | on
_GivesTable: TypeAlias = (
    tuple[object, _Several]
    | tuple[object, _Several, on]
    | tuple[object, object, by | having]
    | tuple[object, object, object, object]  # of two clauses, one groups
    | tuple[object, object, object, object, object]
)


class Queries(State):
    __slots__ = ()

    # The form of a query decides what it gives, as far as its types show that form. An expression
    # may be a reduction or several columns, and text may be a value of the key: hence the Any.
    @overload
    def __getitem__(self, brackets: str) -> Column | Any: ...  # type: ignore[overload-overlap]
    @overload
    def __getitem__(self, brackets: tuple[int, str | int]) -> Any: ...
    @overload
    def __getitem__(self, brackets: tuple[Expr, str | int]) -> Column | Any: ...  # type: ignore[overload-overlap]
    @overload
    def __getitem__(  # type: ignore[overload-overlap]
        self, brackets: tuple[object, str | int] | tuple[object, str | int, on]
    ) -> Column: ...
    @overload
    def __getitem__(self, brackets: _GivesTable) -> Self: ...
    @overload
    def __getitem__(self, brackets: tuple[object, ...]) -> Any: ...
    @overload
    def __getitem__(self, brackets: object) -> Self: ...
    def __getitem__(self, brackets: Any) -> Any:
        if not current.verbose:
            found = None
            if type(brackets) is J:
                found = lookup.looked_up(self._frame, brackets)
            elif type(brackets) is Expr:
                found = lookup.filtered(self._frame, brackets._node)
            if found is not None:
                return self._of(found)
        if is_text(brackets) and means_columns(self._near(brackets), brackets):
            brackets = ALL, brackets
        return self._run(parse(brackets))

    def query(
        self,
        i: object = ALL,
        j: object = None,
        *clauses: object,
        by: object = None,
        keyby: object = None,
        having: object = None,
        on: object = None,
        which: bool = False,
        verbose: bool | None = None,
        **options: Any,
    ) -> Any:
        """`DT[i, j, by]` with keywords. `options` are those of `on`, such as `roll`.

        `which` gives the positions of the rows. `verbose` prints each step's method and time.

        >>> T = DataTable(g=["a", "b", "a"], v=[1, 2, 3])
        >>> T.query(f.v > 1, N, keyby="g").rows()
        [('a', 1), ('b', 1)]
        """
        if checked_flag("which", which) and j is not None:
            raise InvalidError("which=True gives the positions of rows, so it takes no j.")
        named = {"by": by, "keyby": keyby, "having": having, "on": on}
        return self._run(parse_keywords(i, I if which else j, clauses, named, options, verbose))

    def _run(self, query: Query) -> Any:
        if isinstance(query.i, (J, Anti, Elsewhere)):
            other = query.i.other if isinstance(query.i, Anti) else query.i
            if isinstance(other, Elsewhere):
                return other._joined_to(self, query)
            query.i = computed_lookup(self, query.i)
        if isinstance(query.j, let):
            self._write(query)
            return self
        frame = self._frame
        if frame.is_stored or (isinstance(query.i, State) and query.i._frame.is_stored):
            from ijby.batched import reading

            result = reading.read(frame, query, self._of)
        else:
            result = run.read(frame, query, self._of)
        if type(result) is Frame:
            return self._of(result)
        return Column(result) if isinstance(result, Vector) else result

    def _write(self, query: Query) -> None:
        run.write(self, query)

    def _near(self, texts: object) -> Frame:
        """Enough of the table to tell whether some texts are values of its key."""
        if not (frame := self._frame).is_stored:
            return frame
        from ijby.batched import reading

        return reading.rows_near(frame, texts, self._of)

    def __invert__(self) -> Anti:
        return Anti(self)


def computed_lookup(table: State, i: object) -> object:
    """`i`, with any expressions in its `J` or `CJ` computed on the table."""
    if isinstance(i, Anti):
        return Anti(computed_lookup(table, i.other))
    if not isinstance(i, J) or not i.reads_table:
        return i
    scope = Scope(Selection.everything(table._frame), table._of)

    def values_of(value: object) -> object:
        return Column(evaluate(value._node, scope).vector) if isinstance(value, Expr) else value

    with in_clause("i"):
        return i.given(values_of)


def is_text(brackets: object) -> bool:
    if type(brackets) is list:
        return bool(brackets) and all(isinstance(text, str) for text in brackets)
    return isinstance(brackets, str)
