"""Joins as nested loops over Python values, and the tables and settings to try them on."""

import operator
import random
from contextlib import contextmanager
from typing import NamedTuple
from unittest import mock

from hypothesis import strategies as st
from strategies import LEVELS, NUMBERS, TEXTS, TYPES, column, notable, sort_key, tunings

import ijby as dt
from ijby import DataTable, f, fi
from ijby.compute import reaching
from ijby.settings import override

OPERATORS = {
    "==": operator.eq,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
INEQUALITIES = ("<", "<=", ">", ">=")

# One seed makes a whole case, which is far quicker than drawing each cell.
seeds = st.integers(0, 2**32)
join_tunings = st.tuples(tunings, st.sampled_from([1, 2, 5, 1000]), st.sampled_from([0, 1, 16]))


@contextmanager
def tuned(tuning):
    settings, batch_rows, steps = tuning
    with (
        override(**settings, batch_rows=batch_rows),
        mock.patch.object(reaching, "STEPS_PER_ROW", steps),
    ):
        yield


def two_columns(rng, sizes, types=TYPES):
    """Columns that can be compared, perhaps of two types, with values that repeat and meet."""
    ours = rng.choice(types)
    kin = next((kin for kin in (NUMBERS, TEXTS) if ours in kin), [ours])
    theirs = rng.choice(kin) if rng.random() < 0.4 else ours
    known = LEVELS if "category" in (ours, theirs) else notable(ours) + notable(theirs)
    few = rng.sample(list(known), min(len(known), rng.randint(2, 7)))
    result = []
    for dtype, size in zip((ours, theirs), sizes, strict=True):
        own = {value: value for value in (LEVELS if known is LEVELS else notable(dtype))}
        pool = [own[value] for value in few if value in own] or [next(iter(own))]
        pool += [None] * (rng.random() < 0.4)
        result.append(column(rng.choices(pool, k=size), dtype))
    return result


def arranged(rng, table, names):
    """As it is, or with a key or an index that may serve; then its rows are numbered in `row`."""
    names = rng.choice([names, names, [*names, "v"], rng.sample(names, len(names)), names[:1]])
    how = rng.choice(["plain", "key", "index"])
    if how == "key":
        table.setkey(*names)
    if how == "index":
        table.setindex(*names)
    return table[:, dt.let(row=dt.I)]


class Case(NamedTuple):
    x: DataTable
    y: DataTable
    terms: list  # of a column of x, an operator and a column of y

    @property
    def conditions(self):
        return [OPERATORS[op](f[ours], fi[theirs]) for ours, op, theirs in self.terms]

    def matches(self, mult="all", match_na=True):
        """For each row of y, those of x."""
        found = [list(range(len(self.x))) for _ in range(len(self.y))]
        for ours, op, theirs in self.terms:
            xs, ys = self.x[:, ours], self.y[:, theirs]
            if "category" in (str(xs.dtype), str(ys.dtype)):
                xs, ys = ([v if v is None else LEVELS.index(v) for v in vs] for vs in (xs, ys))
            xs = list(xs)
            for rows, value in zip(found, ys, strict=True):
                rows[:] = [row for row in rows if _holds(xs[row], op, value, match_na)]
        return [picked(rows, mult) for rows in found]


def _holds(ours, op, theirs, match_na):
    if ours is None or theirs is None:
        return op == "==" and match_na and ours is theirs
    return OPERATORS[op](ours, theirs)


def picked(rows, mult):
    return {"all": rows, "first": rows[:1], "last": rows[-1:]}[mult]


def random_case(seed, unequal):
    """Both tables have `row` and `v`. The columns to match are x0, x1... and y0, y1..."""
    rng = random.Random(seed)
    sizes = rng.choice([0, 1, 6, 6, 20, 20, 90]), rng.choice([0, 1, 5, 5, 12, 12])
    ops = ["=="] * rng.choice([0, 0, 1, 1, 2] if unequal else [1, 1, 2, 3])
    ops += rng.choices(INEQUALITIES, k=rng.choice([1, 2, 2, 2, 3]) if unequal else 0)
    x, y, terms = {}, {}, []
    for at, op in enumerate(ops):
        x[f"x{at}"], y[f"y{at}"] = two_columns(rng, sizes)
        terms.append((f"x{at}", op, f"y{at}"))
        if op != "==" and rng.random() < 0.3:  # a second bound on the same column
            y[f"z{at}"] = column(rng.sample(list(y[f"y{at}"]), sizes[1]), str(y[f"y{at}"].dtype))
            terms.append((f"x{at}", rng.choice(INEQUALITIES), f"z{at}"))
    names = list(x)
    x["v"], y["v"] = (column(rng.choices([*range(9), None], k=n), "int64") for n in sizes)
    rng.shuffle(terms)
    return Case(arranged(rng, DataTable(x), names), DataTable(y)[:, dt.let(row=dt.I)], terms)


def cases(unequal=None):
    kinds = st.booleans() if unequal is None else st.just(unequal)
    return st.builds(random_case, seeds, kinds)


def pairs_of(matches, nomatch="na"):
    """A row of x and a row of y for each row of the result."""
    blank = [None] if nomatch == "na" else []
    return [(row, at) for at, rows in enumerate(matches) for row in rows or blank]


def assert_key_is_true(table):
    orders = [sort_key(str(table.dtypes[name])) for name in table.key]
    rows = table[:, list(table.key)].rows() if table.key else []
    ranks = [[order(value) for order, value in zip(orders, row, strict=True)] for row in rows]
    assert ranks == sorted(ranks)
