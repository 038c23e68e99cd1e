"""Which columns a melt stacks, and what it calls each block of rows."""

from collections.abc import Container, Mapping, Sequence
from itertools import product
from math import prod
from numbers import Integral
from typing import NamedTuple

from ijby.compute.cast import astype
from ijby.compute.convert import as_typed_vector
from ijby.data.arrays import sequence
from ijby.data.dtypes import CATEGORY, STR, as_dtype
from ijby.data.frame import Frame, checked_name
from ijby.data.pool import Pool
from ijby.data.python import to_list
from ijby.data.vector import Vector
from ijby.errors import (
    ColumnError,
    InvalidError,
    KindError,
    LimitError,
    checked_text,
    in_clause,
    listed,
    shown,
)
from ijby.expr.selectors import patterns
from ijby.query.names import names_of
from ijby.verbs.headings import MAX_NEW_COLUMNS, check_distinct

_VALUE = "value"
_RENAME = "Choose another variable_name or value_name."


class Measures(NamedTuple):
    """For each block of rows: its labels, and the source of each value column, if it has one."""

    labels: dict[str, Vector]
    sources: dict[str, list[str | None]]


class measure:
    """For melt: splits each column's name into parts, at `sep` or by the groups of `pattern`.

    The part called "value" names the column that the values go to. Each other part becomes a
    column of text, or of its type in `dtypes`. Names that do not split so are not melted.

    >>> wide = DataTable(bp_1=[140], bp_2=[131])
    >>> wide.melt(measure_vars=dt.measure("what", "visit", sep="_")).rows()
    [('bp', '1', 140), ('bp', '2', 131)]
    """

    def __init__(
        self,
        *parts: str,
        sep: str | None = None,
        pattern: str | None = None,
        dtypes: Mapping[str, object] | None = None,
    ) -> None:
        self.parts = tuple(checked_text("the name of a part", part) for part in parts)
        check_distinct(self.parts, "Give each part its own name.")
        labels = [part for part in self.parts if part != _VALUE]
        if not labels:
            raise InvalidError('measure needs a part besides "value", as in ("value", "visit").')
        if sep is not None and pattern is not None:
            raise InvalidError("measure splits names by sep or by pattern. Give only one.")
        self.sep = "_" if sep is None else checked_text("sep", sep)
        self.regex = None if pattern is None else patterns(pattern).regexes[0]
        if self.regex is None and (not self.sep or len(self.parts) < 2):
            raise InvalidError("to split at sep, measure needs two parts or more, and a sep.")
        if self.regex is not None and self.regex.groups != len(self.parts):
            raise InvalidError(
                f"{shown(pattern)} has {self.regex.groups} groups, for the parts "
                f"{listed(self.parts)}. Put each part in parentheses, and others in (?:...)."
            )
        if not isinstance(dtypes, Mapping | None) or not set(dtypes or ()) <= set(labels):
            raise InvalidError(
                f"dtypes is a dict of types for some of {listed(labels)}, not {shown(dtypes)}."
            )
        self.dtypes = {part: as_dtype(spec) for part, spec in (dtypes or {}).items()}

    def __repr__(self) -> str:
        how = f"sep={self.sep!r}" if self.regex is None else f"pattern={self.regex.pattern!r}"
        return f"measure({listed(self.parts)}, {how})"


def measures_of(
    frame: Frame, given: object, ids: Container[str], variable_name: str, value_name: object
) -> Measures:
    """A selector or a measure passes over the `ids`."""
    if isinstance(given, measure):
        free = [name for name in frame.columns if name not in ids]
        return _by_parts(given, free, checked_text("value_name", value_name))
    if isinstance(given, patterns) and (given.labels or len(given.regexes) > 1):
        value_name = given.labels or value_name
        given = [[patterns(regex.pattern)] for regex in given.regexes]
    if (
        isinstance(given, list | tuple)
        and given
        and all(isinstance(g, list | tuple) for g in given)
    ):
        given = dict(zip(_value_names(value_name, len(given)), given, strict=True))
    if not isinstance(given, Mapping):
        names = [name for name in _sources(frame, given, ids) if name is not None]
        if len(set(names)) < len(names):
            raise InvalidError(f"a column is named twice among {listed(names)}.")
        return Measures({variable_name: _levels(names)}, {_value_names(value_name, 1)[0]: [*names]})
    sources = {checked_name(name): _sources(frame, spec, ids) for name, spec in given.items()}
    if not sources:
        raise InvalidError("measure_vars is an empty dict, so there is nothing to melt.")
    count = max(map(len, sources.values()))
    padded = {name: names + [None] * (count - len(names)) for name, names in sources.items()}
    return Measures({variable_name: _levels([str(at + 1) for at in range(count)])}, padded)


def _levels(labels: list[str]) -> Vector:
    return Vector(CATEGORY, sequence(len(labels)), pool=Pool.of(labels, distinct=True))


def _value_names(given: object, count: int) -> Sequence[str]:
    if isinstance(given, str):
        return [given] if count == 1 else [f"{given}{at + 1}" for at in range(count)]
    if not isinstance(given, list | tuple) or len(given) != count:
        raise KindError(f"value_name is a name, or a list of {count}, not {shown(given)}.")
    check_distinct(map(checked_name, given), _RENAME)
    return given


def _sources(frame: Frame, given: object, ids: Container[str]) -> list[str | None]:
    """None holds the place of a column that the table lacks."""
    names: list[str | None] = []
    for part in given if isinstance(given, list | tuple) else [given]:
        if part is None:
            names.append(None)
        elif isinstance(part, str):
            frame.column(part)
            names.append(part)
        else:
            found = names_of(frame, [part])
            names += found if isinstance(part, Integral) else (n for n in found if n not in ids)
    if all(name is None for name in names):
        raise ColumnError(f"there is no column to melt. The table has {listed(frame.columns)}.")
    return names


def _by_parts(rule: measure, names: list[str], value_name: str) -> Measures:
    split = {name: parts for name in names if (parts := _parts(rule, name))}
    if not split:
        raise ColumnError(f"no name splits as {rule!r} asks. They are {listed(names)}.")
    columns = dict(zip(rule.parts, zip(*split.values(), strict=True), strict=True))
    targets = columns.pop(_VALUE, (value_name,) * len(split))
    values = [to_list(_converted(rule, part, texts)) for part, texts in columns.items()]
    source: dict[tuple[object, ...], str] = {}
    for name, *cell in zip(split, targets, *values, strict=True):
        if (other := source.setdefault(tuple(cell), name)) != name:
            raise InvalidError(
                f"{rule!r} gives {shown(other)} and {shown(name)} the same parts, so their rows "
                "could not be told apart. Add a part for what differs."
            )
    blocks = _combinations(values) if _VALUE in rule.parts else list(zip(*values, strict=True))
    labels = {}
    for (part, texts), own, wanted in zip(
        columns.items(), values, zip(*blocks, strict=True), strict=True
    ):
        text_of = dict(zip(own, texts, strict=True))
        labels[part] = _converted(rule, part, [text_of[value] for value in wanted])
    sources = {
        checked_name(target): [source.get((target, *block)) for block in blocks]
        for target in dict.fromkeys(targets)
    }
    return Measures(labels, sources)


def _parts(rule: measure, name: str) -> Sequence[str | None]:
    """Empty if the name is not one to melt."""
    if rule.regex is not None:
        return found.groups() if (found := rule.regex.search(name)) else ()
    parts = name.split(rule.sep)
    if len(parts) > len(rule.parts):
        raise InvalidError(
            f"{shown(name)} has {len(parts)} parts, and {rule!r} names {len(rule.parts)}. "
            "List it in id_vars, or split by pattern=."
        )
    return parts if len(parts) == len(rule.parts) else ()


def _converted(rule: measure, part: str, texts: Sequence[str | None]) -> Vector:
    with in_clause(f"the part {shown(part)}"):
        return astype(as_typed_vector(texts, STR), rule.dtypes.get(part, STR))


def _combinations(columns: list[list[object]]) -> list[tuple[object, ...]]:
    """Of each column's distinct values, with the first varying fastest."""
    distinct = [dict.fromkeys(values) for values in reversed(columns)]
    if (count := prod(map(len, distinct))) > MAX_NEW_COLUMNS:
        raise LimitError(
            f"the parts of the names have {count:,} combinations, and the limit is "
            f'{MAX_NEW_COLUMNS:,}. Call no part "value", and dcast the result.'
        )
    return [combination[::-1] for combination in product(*distinct)]
