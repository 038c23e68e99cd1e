"""Brackets to a Query."""

import inspect
from collections.abc import Iterable, Mapping
from typing import Any, Final

from ijby.errors import InvalidError, KindError, nearest, shown
from ijby.expr.build import order
from ijby.query.batches import Numbering
from ijby.query.clauses import by, having, keyby, let, on
from ijby.query.trace import Trace
from ijby.settings import current

ALL: Final = slice(None)
_CLAUSES = (by, having, on)


def _is_colon(part: slice) -> bool:
    """Not by ==, which an expression or an array among the bounds would take for its own."""
    return part.start is None and part.stop is None and part.step is None


class Query:
    """`j` is None if it was left out, and `trace` unless the query is verbose."""

    __slots__ = ("by", "having", "i", "j", "numbering", "on", "trace")

    def __init__(self, i: Any, j: Any = None, verbose: bool | None = None) -> None:
        self.i = i
        self.j: Any = None if type(j) is slice and _is_colon(j) else j
        self.by: by | None = None
        self.having: having | None = None
        self.on: on | None = None
        self.numbering: Numbering | None = None  # if its groups follow those of other queries
        self.trace = Trace() if (current.verbose if verbose is None else verbose) else None

    def but(self, **changes: Any) -> "Query":
        """A copy with some parts replaced."""
        query = object.__new__(Query)
        for name in self.__slots__:
            setattr(query, name, changes.get(name, getattr(self, name)))
        return query

    @property
    def takes_all_rows(self) -> bool:
        return type(self.i) is slice and _is_colon(self.i)

    def add(self, clause: object) -> None:
        for kind in _CLAUSES:
            if isinstance(clause, kind):
                if getattr(self, kind.__name__) is not None:
                    raise InvalidError(f"a query takes one {kind.__name__}(...). Merge the two.")
                setattr(self, kind.__name__, clause)
                return
        if isinstance(clause, order):
            hint = "order(...) goes first, in i, or in a further pair of brackets."
        elif isinstance(clause, let):
            hint = "let(...) is j, so it comes second."
        else:
            hint = 'To group, write by("g"); for several columns in j, a list: DT[:, ["a", "b"]].'
        raise KindError(
            f"after i and j come only by, keyby, having and on, not {shown(clause)}. {hint}"
        )


def parse(brackets: Any) -> Query:
    if type(brackets) is not tuple:
        return _checked(Query(brackets))
    if not brackets:
        raise KindError("the brackets are empty. For all rows, write DT[:].")
    has_j = len(brackets) > 1 and not isinstance(brackets[1], _CLAUSES)
    query = Query(brackets[0], brackets[1] if has_j else None)
    for clause in brackets[1 + has_j :]:
        query.add(clause)
    return _checked(query)


def parse_keywords(
    i: Any,
    j: Any,
    clauses: Iterable[object],
    named: Mapping[str, Any],
    options: Mapping[str, Any],
    verbose: bool | None,
) -> Query:
    """`named` has what each clause would be given, or that clause itself, or None."""
    if isinstance(j, _CLAUSES):
        j, clauses = None, (j, *clauses)
    query = Query(ALL if i is None else i, j, verbose)
    for clause in clauses:
        query.add(clause)
    for kind in (by, keyby, having):
        if (given := named[kind.__name__]) is not None:
            query.add(given if type(given) is kind else kind(given))
    for name in options.keys() - inspect.signature(on).parameters.keys():
        close = nearest(name, [*inspect.signature(on).parameters, *named, "which", "verbose"])
        raise KindError(
            f"query has no option {name!r}." + f" Did you mean {close!r}?" * bool(close)
        )
    given = named["on"]
    if isinstance(given, on):
        query.add(given)
        given = None
    if given is not None or options:
        query.add(on(*() if given is None else [given], **options))
    return _checked(query)


def _checked(query: Query) -> Query:
    if isinstance(query.i, (*_CLAUSES, let, dict)):
        what = "{...}" if isinstance(query.i, dict) else f"{type(query.i).__name__}(...)"
        raise KindError(f"the rows come first. For all of them write a colon: DT[:, {what}].")
    return query
