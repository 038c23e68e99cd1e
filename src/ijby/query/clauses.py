"""The parts of a query, as plain data that has been checked as far as it can be without a table."""

import datetime
import enum
import math
from collections.abc import Callable, Mapping
from numbers import Real
from typing import Any, Final, NamedTuple

import numpy as np

from ijby.compute.compare import MIRRORED
from ijby.compute.convert import as_frame, as_vector, frame_of_columns, is_column, is_table
from ijby.compute.rolling import Roll, Span
from ijby.data.frame import Frame, checked_name
from ijby.errors import InvalidError, KindError, check_choice, checked_flag, listed, shown
from ijby.expr.build import Clause, HoldsNode, named_nodes, to_node
from ijby.expr.nodes import Kind, Node, column, terms_of, walk
from ijby.keywords import checks_keywords


class _EachI(enum.Enum):
    EACHI = enum.auto()

    def __repr__(self) -> str:
        return "EACHI"


EACHI: Final = _EachI.EACHI

Item = tuple[str | None, Node]

_DISTANCES = (Real, datetime.timedelta, np.timedelta64)


class by(Clause):
    """Groups by names, lists of names and expressions, in order of first appearance.

    A keyword names its expression. In a join, `by(EACHI)` makes a group of each row of `i`.

    >>> T = DataTable(g=["a", "b", "a"], v=[1, 2, 3])
    >>> T[:, N, by("g", odd=f.v % 2)].rows()
    [('a', 1, 2), ('b', 0, 1)]
    """

    __slots__ = ("each_i", "items")
    sorts = False

    def __init__(self, /, *groups: object, **named: object) -> None:
        self.each_i = any(group is EACHI for group in groups)
        if self.each_i and len(groups) + len(named) > 1:
            raise InvalidError("EACHI cannot be mixed with other groups. Group its result again.")
        self.items: list[Item] = []
        for group in () if self.each_i else (*groups, named):
            if type(group) is str:
                self.items.append((None, column(group)))
            elif isinstance(group, Mapping):
                self.items += [(checked_name(name), _group_node(v)) for name, v in group.items()]
            else:
                self.items += [(None, node) for node in named_nodes([group])]


def _group_node(value: object) -> Node:
    return column(value) if isinstance(value, str) else to_node(value)


class keyby(by):
    """As `by`, and the result is sorted and keyed by the groups.

    >>> T = DataTable(g=["a", "b", "a"], v=[1, 2, 3])
    >>> T[:, N, keyby("g")].key
    ('g',)
    """

    __slots__ = ()
    sorts = True


class having(Clause):
    """Keeps the groups for which a reduction is true, as in `having(N > 2)`.

    >>> T = DataTable(g=["a", "b", "a"], v=[1, 2, 3])
    >>> T[:, f.v.sum(), by("g"), having(N > 1)].rows()
    [('a', 4)]
    """

    __slots__ = ("condition",)

    def __init__(self, condition: object) -> None:
        self.condition = to_node(condition)


class let(Clause):
    """Updates the table in place: R's `:=`. Takes `name=value`, dicts and several-column
    expressions. All values are computed before any is written, and None writes missing.

    >>> T = DataTable(g=["a", "b", "a"], v=[1, 2, 3])
    >>> T[f.g == "a", let(v=0, seen=True)].rows()
    [('a', 0, True), ('b', 2, None), ('a', 0, True)]
    """

    __slots__ = ("items",)

    def __init__(self, /, *columns: object, **named: object) -> None:
        self.items: list[Item] = []
        for given in (*columns, named):
            if isinstance(given, Mapping):
                self.items += [(checked_name(name), to_node(v)) for name, v in given.items()]
            elif isinstance(given, HoldsNode) or callable(given):
                self.items.append((None, to_node(given)))
            else:
                raise KindError(
                    f"let takes name=value, a dict or several columns, not {shown(given)}. "
                    "For a name held in a variable, write let({name: value})."
                )
        if not columns and not named:
            raise InvalidError("let() needs a column to write, as in let(x=1).")

    @staticmethod
    def writing(items: list[Item]) -> "let":
        clause = object.__new__(let)
        clause.items = items
        return clause


def assignments(names: object, value: object) -> dict[str, object]:
    """What `DT[i, names] = value` writes. Several names share a scalar or take a value each."""
    if isinstance(names, str):
        return {names: value}
    if not isinstance(names, list) or not all(isinstance(name, str) for name in names):
        raise KindError('an assignment needs the name of a column, as in DT[i, "x"] = value.')
    if len(set(names)) < len(names):
        raise InvalidError(f"a column is named twice among {listed(names)}.")
    if is_table(value):
        value = list(as_frame(value).columns.values())
    if not is_column(value):
        return dict.fromkeys(names, value)
    if not isinstance(value, list | tuple) or len(value) != len(names):
        raise InvalidError(
            f"{len(names)} columns take one scalar, or a list with a value for each."
        )
    return dict(zip(names, value, strict=True))


class J(Clause):
    """Values to look up in a table's key, or in the columns of `on`. Scalars are repeated.

    An expression is computed on the table itself, as in `J(f.parent)`.

    >>> T = DataTable(g=["a", "b", "a"], v=[1, 2, 3])
    >>> T.setkey("g")[J("a")].rows()
    [('a', 1), ('a', 3)]
    """

    __slots__ = ("named", "values")

    def __init__(self, /, *values: object, **named: object) -> None:
        self.values = values
        self.named = named

    def __invert__(self) -> "Anti":
        return Anti(self)

    def __repr__(self) -> str:
        parts = [*map(shown, self.values), *(f"{k}={shown(v)}" for k, v in self.named.items())]
        return f"J({', '.join(parts)})"

    @property
    def reads_table(self) -> bool:
        given = (*self.values, *self.named.values())
        return any(isinstance(value, HoldsNode) and value._node.free for value in given)

    def given(self, values_of: Callable[[object], object]) -> object:
        """With what each argument comes to in the table that is searched."""
        named = {name: values_of(value) for name, value in self.named.items()}
        return J(*map(values_of, self.values), **named)

    def frame(self) -> Frame:
        if self.reads_table:
            raise KindError(
                f'{self!r} has no values outside i. Give it a Column instead, as in DT["x"].'
            )
        return frame_of_columns(numbered(self.values, self.named))


def numbered(values: tuple[object, ...], named: Mapping[str, object]) -> list[tuple[str, object]]:
    return [*((f"V{at + 1}", value) for at, value in enumerate(values)), *named.items()]


class Elsewhere:
    """The base of a table whose rows are not in this process, by which a query on it is known."""

    __slots__ = ()

    def _joined_to(self, table: Any, query: Any) -> Any:
        """Runs a query of which it is `i`, or what `i` negates."""
        raise NotImplementedError


class Anti(Clause):
    """`~Y`: the rows that a join with `Y` does not match."""

    __slots__ = ("other",)

    def __init__(self, other: object) -> None:
        self.other = other


class Condition(NamedTuple):
    """`left op right`, with the table's side on the left. Without `right`, a column of each."""

    left: Node
    op: str
    right: Node | None


class on(Clause):
    """How a join matches: by names that both tables have, and comparisons of `f` with `fi`.

    `nomatch`: "na" keeps a row of `i` that has no match, "drop" leaves it out, "raise" raises.
    `mult`: "all" matches, or only the "first" or "last".
    `roll`: on the last column, True or a positive distance carries the last value forward,
    a negative one carries the next backward, and "nearest" takes the nearer, up to `limit`.
    `rollends`: whether to roll to a value before the first, and after the last.
    `rolltolast`: rolls forward, but never past the last value.
    `allow_cartesian`: allows repeated keys to give more than len(X) + len(Y) rows.
    `match_na`: whether missing equals missing.
    `validate`: "1:1", "1:m" or "m:1", where keys must be unique on the side marked 1 (X:Y).
    With an inequality, a row of the other side may then have only one match.
    `conflict`: in an update, whether the "first" or "last" of several values for one cell wins.

    >>> prices = DataTable(t=[1, 5], price=[10, 20])
    >>> prices[J([4, 6]), on("t", roll=True)].rows()
    [(4, 10), (6, 20)]
    """

    __slots__ = (
        "allow_cartesian",
        "conditions",
        "conflict",
        "match_na",
        "mult",
        "nomatch",
        "roll",
        "validate",
    )

    @checks_keywords
    def __init__(
        self,
        *conditions: object,
        nomatch: str | int = "na",
        mult: str = "all",
        roll: bool | float | str | datetime.timedelta = False,
        limit: float | datetime.timedelta | None = None,
        rollends: bool | tuple[bool, bool] | None = None,
        rolltolast: bool = False,
        allow_cartesian: bool = False,
        match_na: bool = True,
        validate: str | None = None,
        conflict: str = "raise",
    ) -> None:
        if nomatch is None:
            raise InvalidError('nomatch=None could mean R\'s NULL or its NA: write "drop" or "na".')
        check_choice("nomatch", nomatch, ("na", "drop", "raise", 0))
        check_choice("mult", mult, ("all", "first", "last"))
        check_choice("validate", validate, (None, "1:1", "1:m", "m:1", "m:m"))
        check_choice("conflict", conflict, ("raise", "first", "last"))
        self.conditions = [found for given in conditions for found in _conditions(given)]
        if conditions and not self.conditions:
            raise InvalidError("on was given an empty list of columns. Name at least one.")
        self.nomatch = "drop" if nomatch == 0 else nomatch
        self.mult = mult
        self.roll = _roll(roll, limit, rollends, checked_flag("rolltolast", rolltolast))
        if self.roll is not None and any(c.op != "==" for c in self.conditions):
            raise InvalidError(
                "a rolling join takes only equalities, and rolls on the last. To take one of the "
                'rows that an inequality matches, say mult="first" or "last".'
            )
        self.allow_cartesian = checked_flag("allow_cartesian", allow_cartesian)
        self.match_na = checked_flag("match_na", match_na)
        self.validate = validate
        self.conflict = conflict

    def but(self, **changes: Any) -> "on":
        """A copy with some attributes replaced, unchecked."""
        options = object.__new__(on)
        for name in self.__slots__:
            setattr(options, name, changes.get(name, getattr(self, name)))
        return options


def _conditions(given: object) -> list[Condition]:
    if isinstance(given, Mapping):
        return [
            Condition(column(checked_name(ours)), "==", column(checked_name(theirs), "fi"))
            for ours, theirs in given.items()
        ]
    return [_condition(term) for node in named_nodes([given]) for term in terms_of(node)]


def _condition(node: Node) -> Condition:
    if node.kind in (Kind.COLUMN, Kind.SEVERAL):
        return Condition(node, "==", None)
    if node.label in MIRRORED and node.label != "!=":
        left, right = node.args
        if _tables_of(left) == {"fi"}:
            left, right, op = right, left, MIRRORED[node.label]
        else:
            op = node.label
        if _tables_of(left) == {"f"} and _tables_of(right) == {"fi"}:
            return Condition(left, op, right)
    raise InvalidError(
        f"on cannot use {node!r}. Each condition is a name, or compares the table's columns (f) "
        "with those of i (fi) by ==, <, <=, > or >=, as in f.a == fi.b."
    )


def _tables_of(root: Node) -> set[str]:
    leaves = (node for node in walk([root]) if node.kind in (Kind.COLUMN, Kind.SEVERAL))
    return {"fi" if node.label == "fi" else "f" for node in leaves}


def _roll(roll: Any, limit: Any, rollends: Any, rolltolast: bool) -> Roll | None:
    roll = bool(roll) if isinstance(roll, np.bool_) else roll
    if rolltolast:
        if rollends is not None or not isinstance(roll, bool):
            raise InvalidError("rolltolast=True is roll=True, rollends=(False, False): give one.")
        roll, rollends = True, False
    if isinstance(roll, str):
        check_choice("roll", roll, ("nearest",))
        sign, distance = _signed_distance("limit", math.inf if limit is None else limit)
        if sign < 0:
            raise InvalidError(f"limit is a distance, so it cannot be {limit}.")
        return Roll(0, _ends(rollends, (True, True)), distance)
    if limit is not None:
        raise InvalidError('limit goes with roll="nearest". Otherwise roll is itself the limit.')
    if roll is False or roll is None:
        if rollends is not None:
            raise InvalidError("rollends has no effect without a roll. Add roll=True.")
        return None
    sign, distance = _signed_distance("roll", math.inf if roll is True else roll)
    return Roll(sign, _ends(rollends, (sign < 0, sign > 0)), distance)


def _signed_distance(option: str, value: Any) -> tuple[int, float | Span]:
    if isinstance(value, bool) or not isinstance(value, _DISTANCES) or value != value:
        raise KindError(f"{option} must be a number or a timedelta, not {shown(value)}.")
    if isinstance(value, datetime.timedelta | np.timedelta64):
        span = Span.of(as_vector(value))
        return -1 if span.nanoseconds < 0 else 1, Span(abs(span.nanoseconds))
    number: Any = int(value) if isinstance(value, np.integer) else value
    return -1 if number < 0 else 1, abs(number)


def _ends(rollends: Any, default: tuple[bool, bool]) -> tuple[bool, bool]:
    if rollends is None:
        return default
    pair = rollends if isinstance(rollends, tuple | list) else (rollends, rollends)
    if len(pair) != 2:
        raise InvalidError(f"rollends is a pair, (first, last), not {shown(rollends)}.")
    return checked_flag("rollends", pair[0]), checked_flag("rollends", pair[1])


DEFAULT_ON: Final = on()
