"""The ways to name several columns at once."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ijby.data.dtypes import ABSTRACT_TYPES, NUMBERS, DType, Kind, as_dtype
from ijby.errors import (
    ColumnError,
    InvalidError,
    KindError,
    PositionError,
    checked_count,
    checked_text,
    listed,
    no_such_column,
    shown,
)


class Schema(NamedTuple):
    """The columns that a selector may pick from."""

    types: Mapping[str, DType]
    own: Sequence[str]  # those of SD
    grouped: Sequence[str]  # named plainly in `by`, so left out unless asked for by name

    def ungrouped(self, names: Iterable[str]) -> list[str]:
        grouped = set(self.grouped)
        return [name for name in names if name not in grouped]


class Selector:
    def names(self, schema: Schema) -> list[str]:
        raise NotImplementedError


@dataclass(frozen=True, repr=False)
class Subset(Selector):
    def names(self, schema: Schema) -> list[str]:
        return schema.ungrouped(schema.own)

    def __repr__(self) -> str:
        return "SD"


# By the names that we, Python and NumPy give them.
_FAMILIES: dict[str, tuple[Kind, ...]] = {
    "number": (Kind.INTEGER, Kind.FLOAT),
    **dict.fromkeys(("int", "integer"), (Kind.INTEGER,)),
    **dict.fromkeys(("float", "floating"), (Kind.FLOAT,)),
    **dict.fromkeys(("datetime", "datetime64"), (Kind.DATETIME,)),
    **dict.fromkeys(("duration", "timedelta", "timedelta64"), (Kind.DURATION,)),
}


def _numbers_under(spec: object) -> list[DType]:
    """The types that a class such as np.signedinteger stands for."""
    if not isinstance(spec, type) or spec not in ABSTRACT_TYPES or not issubclass(spec, np.number):
        return []
    return [dtype for dtype in NUMBERS.values() if issubclass(dtype.storage.type, spec)]


class types(Selector):
    """In `f[...]`, the columns of some types. "number", `int`, `float`, "datetime" and "duration"
    take in every width, unit and zone.

    >>> T = DataTable(g=["a", "b", "a"], v=[1, 2, 3])
    >>> T[:, f[dt.types("number")]].names
    ('v',)
    """

    def __init__(self, *wanted: object) -> None:
        self._kinds: list[Kind] = []
        self._types: list[DType] = []
        for spec in wanted:
            name = spec.__name__ if isinstance(spec, type) else spec
            if isinstance(name, str) and name in _FAMILIES:
                self._kinds += _FAMILIES[name]
            elif numbers := _numbers_under(spec):
                self._types += numbers
            else:
                self._types.append(as_dtype(spec))

    def names(self, schema: Schema) -> list[str]:
        return schema.ungrouped(
            name
            for name, dtype in schema.types.items()
            if dtype.kind in self._kinds or dtype in self._types
        )

    def __repr__(self) -> str:
        return f"types({listed([*(kind.value for kind in self._kinds), *map(str, self._types)])})"


class patterns(Selector):
    """In `f[...]`, the columns whose names match any of some regular expressions.

    In `melt` each gives a column of values, and a keyword is that column's name.

    >>> DataTable(id=[1], x1=[2], x2=[3])[:, f[dt.patterns("^x")]].names
    ('x1', 'x2')
    """

    def __init__(self, /, *regexes: str, **named: str) -> None:
        if regexes and named:
            raise InvalidError("give every pattern a name, or none of them.")
        self.labels = list(named)
        regexes = regexes or tuple(named.values())
        try:
            self.regexes = [re.compile(checked_text("a pattern", regex)) for regex in regexes]
        except re.error as error:
            raise InvalidError(
                f"{shown(error.pattern)} is not a regular expression: {error}."
            ) from None

    def names(self, schema: Schema) -> list[str]:
        found = [name for name in schema.types if any(r.search(name) for r in self.regexes)]
        if not found:
            raise ColumnError(f"no column matches {self!r}. They are {listed(schema.types)}.")
        return schema.ungrouped(found)

    def __repr__(self) -> str:
        return f"patterns({listed(regex.pattern for regex in self.regexes)})"


@dataclass(frozen=True, repr=False)
class Listed(Selector):
    """Names, positions, ranges of either, and other selectors."""

    parts: tuple[str | int | slice | Selector, ...]

    @staticmethod
    def of(spec: object) -> "Listed":
        if isinstance(spec, str | Selector):
            return Listed((spec,))
        if isinstance(spec, slice):
            return Listed((_checked_range(spec),))
        if isinstance(spec, int | np.integer) and not isinstance(spec, bool):
            return Listed((int(spec),))
        if isinstance(spec, type | DType):
            return Listed((types(spec),))
        if isinstance(spec, list | tuple | range | np.ndarray) or hasattr(spec, "to_list"):
            return Listed(tuple(part for item in spec for part in Listed.of(item).parts))  # type: ignore[attr-defined]
        raise KindError(
            f"{shown(spec)} does not pick columns. Give names, positions, a range such as "
            '"a":"c", a type, dt.types(...) or dt.patterns(...).'
        )

    def names(self, schema: Schema) -> list[str]:
        every = [] if all(isinstance(part, str) for part in self.parts) else list(schema.types)
        found = (name for part in self.parts for name in _names(part, schema, every))
        return list(dict.fromkeys(found))

    def __repr__(self) -> str:
        return f"f[{listed(self.parts)}]"


def _checked_range(columns: slice) -> slice:
    start, stop = (
        end
        if isinstance(end, str | None)
        else checked_count("an end of a range of columns, unless it is a name,", end)
        for end in (columns.start, columns.stop)
    )
    if columns.step is not None and checked_count("the step of a range", columns.step) == 0:
        raise InvalidError("the step of a range of columns cannot be 0.")
    return slice(start, stop, columns.step)


def _names(part: str | int | slice | Selector, schema: Schema, every: list[str]) -> list[str]:
    if isinstance(part, Selector):
        return part.names(schema)
    if isinstance(part, str):
        if part not in schema.types:
            raise no_such_column(part, schema.types)
        return [part]
    if isinstance(part, int):
        if not -len(every) <= part < len(every):
            raise PositionError(
                f"there is no column {part} among {len(every)}. Positions start at 0; "
                f"for the constant, write dt.lit({part})."
            )
        return [every[part]]
    if not isinstance(part.start, str) and not isinstance(part.stop, str):
        return every[part]
    first, last = (
        default if end is None else every.index(_names(end, schema, every)[0])
        for end, default in ((part.start, 0), (part.stop, len(every) - 1))
    )
    span = every[first : last + 1] if first <= last else every[last : first + 1][::-1]
    return span[:: part.step]
