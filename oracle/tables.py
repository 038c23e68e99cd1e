"""Small random tables with many ties and gaps, for both languages."""

import datetime
from random import Random
from typing import Any, NamedTuple

import ijby as dt

EPOCH = datetime.date(1970, 1, 1)
LEVELS = ["mid", "low", "top", "unused"]

VALUES: dict[str, list[Any]] = {
    "a": [1, 2, 3],
    "b": list(range(-4, 14)),
    "x": [-2.5, 0.0, 0.25, 1.0, 2.0, 3.0, 3.75, 8.5],  # R's keys tell -0.0 from 0.0
    "s": ["", "A", "a", "ab", "b", "é"],
    "t": [True, False],
    "d": [EPOCH + datetime.timedelta(days) for days in (-1, 0, 3, 4, 9, 40)],
    "c": LEVELS[:3],
}
NAMES = list(VALUES)
_TYPES = {"x": float, "s": str, "t": bool, "d": "date"}
_R_TYPES = {"x": "as.numeric", "s": "as.character", "c": "as.character", "t": "as.logical"}


def in_r(value: object) -> str:
    match value:
        case None:
            return "NA"
        case bool():
            return str(value).upper()
        case int():
            return f"{value}L"
        case str():
            return f'"{value}"'
        case datetime.date():
            return f'as.IDate("{value}")'
        case list() | tuple():
            return f"c({', '.join(map(in_r, value))})"
    return repr(value).replace("inf", "Inf")


class Table(NamedTuple):
    """`row` numbers the rows, before any key sorts them."""

    columns: dict[str, list[Any]]
    key: list[str]
    index: list[str]

    def ours(self) -> dt.DataTable:
        columns = {
            name: dt.factor(dt.Column(values, str), LEVELS)
            if name == "c"
            else dt.Column(values, _TYPES.get(name, "int32" if name == "a" else int))
            for name, values in self.columns.items()
        }
        table = dt.DataTable(columns, key=self.key or None)
        return table.setindex(*self.index) if self.index else table

    def theirs(self) -> str:
        columns = ", ".join(f"{name} = {self._column_in_r(name)}" for name in self.columns)
        return f"made(data.table({columns}), {in_r(self.key)}, {in_r(self.index)})"

    def _column_in_r(self, name: str) -> str:
        values = self.columns[name]
        if name == "d":
            return f"as.IDate(as.integer({in_r([day and (day - EPOCH).days for day in values])}))"
        vector = f"{_R_TYPES.get(name, 'as.integer')}({in_r(values)})"
        return f"factor({vector}, {in_r(LEVELS)})" if name == "c" else vector


def table(random: Random, whole: tuple[str, ...] = (), least: int = 0) -> Table:
    """The columns `whole` have no gaps."""
    rows, gaps = max(random.choice([0, 1, 2, 5, 9, 14, 30]), least), random.choice([0, 0.15, 0.5])
    columns = {
        name: [
            None if name not in whole and random.random() < gaps else random.choice(values)
            for _ in range(rows)
        ]
        for name, values in VALUES.items()
    }
    key, index = (random.sample(NAMES, random.choice([0, 0, 1, 2])) for _ in range(2))
    return Table(columns | {"row": list(range(rows))}, key, index)
