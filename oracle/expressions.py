"""Random expressions, each in both languages. answer.R has the functions that end in `_`."""

import operator
from random import Random
from typing import Any, NamedTuple

import ijby as dt
from ijby import N, f
from oracle.tables import VALUES, in_r

COMPARISONS = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_ARITHMETIC = {"+": operator.add, "-": operator.sub, "*": operator.mul}


class Both(NamedTuple):
    ours: Any
    theirs: str


def column(name: str) -> Both:
    return Both(f[name], name)


def number(random: Random, names: list[str]) -> Both:
    """Requires: b or x is among the names."""
    left = column(random.choice([name for name in names if name in "abx"]))
    match random.randrange(9):
        case 0:
            op, right = random.choice(list(_ARITHMETIC)), number(random, names)
            return Both(
                _ARITHMETIC[op](left.ours, right.ours), f"({left.theirs} {op} {right.theirs})"
            )
        case 1:
            by = random.choice([2, -3, 1.5])
            if random.random() < 0.5:
                return Both(left.ours // by, f"({left.theirs} %/% {by})")
            return Both(left.ours % by, f"({left.theirs} %% {by})")
        case 2:
            test = condition(random, names)
            return Both(
                dt.fifelse(test.ours, left.ours, 7), f"fifelse({test.theirs}, {left.theirs} + 0, 7)"
            )
        case 3:
            return Both(left.ours.fillna(0.5), f"fcoalesce({left.theirs} + 0, 0.5)")
    return left


def condition(random: Random, names: list[str]) -> Both:
    name = random.choice(names)
    value, ours = random.choice(VALUES[name]), f[name]
    match random.randrange(10):
        case 0 | 1:
            (a, x), (b, y) = condition(random, names), condition(random, names)
            return (
                Both(a & b, f"({x} & {y})")
                if random.random() < 0.7
                else Both(a | b, f"({x} | {y})")
            )
        case 2:
            inner = condition(random, names)
            return Both(~inner.ours, f"(!({inner.theirs}))")
        case 3:
            return Both(ours.isna(), f"is.na({name})")
        case 4:
            values = [value, random.choice(VALUES[name]), *[None] * (random.random() < 0.3)]
            return Both(ours.isin(values), f"{name} %in% {in_r(values)}")
        case 5 if name in "abx":
            low, high = sorted([value, random.choice([0, 2.5, 6])])
            return Both(ours.between(low, high), f"between({name}, {low}, {high})")
        case 6 if name in "abx":
            value = random.choice([1.5, 2.0, 300, -0.0])
    op = random.choice(["==", "==", "!="] if name == "c" else ["==", *COMPARISONS])
    return Both(COMPARISONS[op](ours, value), f"{name} {op} {in_r(value)}")


def reduction(random: Random, names: list[str]) -> Both:
    (x, r), (y, s) = number(random, names), number(random, names)
    (any_type, name), (test, t) = column(random.choice(names)), condition(random, names)
    skip = random.random() < 0.7
    rm = f"na.rm = {in_r(skip)}"
    return random.choice(
        [
            Both(N, ".N"),
            Both(x.sum(skipna=skip), f"sum({r}, {rm})"),
            Both(x.mean(skipna=skip), f"mean({r}, {rm})"),
            Both(x.prod(skipna=skip), f"prod({r}, {rm})"),
            Both(x.median(skipna=skip), f"median({r} + 0, {rm})"),
            Both(x.quantile(0.3), f"unname(quantile({r} + 0, 0.3, na.rm = TRUE))"),
            Both(x.var(skipna=skip), f"var({r}, {rm})"),
            Both(x.std(skipna=skip), f"sd({r}, {rm})"),
            Both(x.min(skipna=skip), f"extreme_(min, {r}, {rm})"),
            Both(x.max(skipna=skip), f"extreme_(max, {r}, {rm})"),
            Both(x.argmax(), f"which.max({r})[1L] - 1L"),
            Both(dt.cov(x, y), f"cov_({r}, {s})"),
            Both(x[test].sum(), f"sum(({r})[which({t})], na.rm = TRUE)"),
            Both(test.any(skipna=skip), f"any({t}, {rm})"),
            Both(test.all(skipna=skip), f"all({t}, {rm})"),
            Both(any_type.uniqueN(skipna=skip), f"uniqueN({name}, {rm})"),
            Both(any_type.count(), f"sum(!is.na({name}))"),
            Both(any_type.first(), f"{name}[1L]"),
            Both(any_type.last(), f"rev({name})[1L]"),
        ]
    )


def in_row_order(random: Random, names: list[str]) -> Both:
    (x, r), (any_type, name) = number(random, names), column(random.choice(names))
    n, ties = random.randint(-2, 3), random.choice(["average", "first", "min", "max", "dense"])
    fill = random.choice(["locf", "nocb"])
    return random.choice(
        [
            Both(any_type.shift(n), f"shift({name}, {n})"),
            Both(x.shift(n, fill=9), f"shift({r}, {n}, fill = 9)"),
            Both(x.cumsum(), f"running_(cumsum, {r})"),
            Both(x.cummax(), f"running_(cummax, {r})"),
            Both(x.nafill(fill), f'nafill({r}, "{fill}")'),
            Both(x - x.mean(), f"{r} - mean({r}, na.rm = TRUE)"),
            Both(dt.rowid(any_type), f"rowid({name})"),
            Both(dt.rleid(any_type), f"rleid({name})"),
            Both(any_type.duplicated(), f"duplicated({name})"),
            Both(
                dt.frank(any_type, ties_method=ties), f'frank({name}, ties.method = "{ties}") + 0'
            ),
        ]
    )


def window(random: Random, names: list[str]) -> Both:
    x, r = number(random, names)
    function = "froll" + random.choice(["sum", "mean", "min", "max", "median", "var", "sd", "prod"])
    n, skip = random.randint(1, 5), random.random() < 0.4
    align = random.choice(["right", "left", "center"])
    partial = align != "center" and random.random() < 0.3
    options = f'align = "{align}", na.rm = {in_r(skip)}, partial = {in_r(partial)}'
    if align != "center" and not partial and random.random() < 0.2:
        ours = getattr(x, function)(f.row % 3 + 1, align=align, skipna=skip)
        return Both(ours, f"finite_({function}({r}, row %% 3L + 1L, {options}, adaptive = TRUE))")
    ours = getattr(x, function)(n, align=align, skipna=skip, partial=partial)
    return Both(ours, f"finite_({function}({r}, {n}, {options}))")
