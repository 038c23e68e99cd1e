"""Random queries of each kind, on the tables X and Y."""

import math
from collections.abc import Callable
from random import Random
from typing import Any, NamedTuple

import ijby as dt
from ijby import EACHI, GRP, SD, I, N, by, f, fi, fx, keyby, let, on, order
from oracle.expressions import COMPARISONS, Both, condition, in_row_order, number, reduction, window
from oracle.tables import NAMES, Table, in_r, table


class Case(NamedTuple):
    x: Table
    y: Table
    ours: Callable[[dt.DataTable, dt.DataTable], Any]
    theirs: str

    @property
    def script(self) -> str:
        return f"X <- {self.x.theirs()}; Y <- {self.y.theirs()}; {self.theirs}"


def _names(random: Random, counts: tuple[int, ...] = (1, 1, 2), but: str = "") -> list[str]:
    return random.sample([name for name in NAMES if name not in but], random.choice(counts))


def _rows(random: Random) -> Both:
    match random.randrange(5):
        case 0 | 1:
            return condition(random, NAMES)
        case 2:
            keys = [(name, random.random() < 0.5) for name in _names(random)]
            last = random.random() < 0.7
            ours = order(*(-f[name] if down else f[name] for name, down in keys), na_last=last)
            theirs = ", ".join("-" * down + name for name, down in keys)
            return Both(ours, f"order({theirs}, na.last = {in_r(last)})")
    return Both(slice(None), "")


def _items(random: Random, make: Callable[[Random, list[str]], Both], names: list[str]) -> Both:
    items = {f"v{at}": make(random, names) for at in range(random.randint(1, 3))}
    theirs = ", ".join(f"{name} = {item.theirs}" for name, item in items.items())
    return Both({name: item.ours for name, item in items.items()}, theirs)


def _groups(random: Random) -> tuple[list[str], list[str]]:
    """And the other columns, as in R's j those of `by` have one value."""
    keys = _names(random, but=random.choice("bx"))
    return keys, [name for name in NAMES if name not in keys]


def select(random: Random) -> Case:
    i, j = _rows(random), _items(random, random.choice([number, condition, reduction]), NAMES)
    return Case(
        table(random),
        table(random),
        lambda x, y: x[i.ours, j.ours],
        f"X[{i.theirs}][, .({j.theirs})]",
    )


def group(random: Random) -> Case:
    (keys, rest), i = _groups(random), _rows(random)
    j = _items(random, random.choice([reduction, reduction, in_row_order]), rest)
    j = random.choice([j] * 6 + [Both({"g": GRP, "n": N}, "g = .GRP, n = .N")])
    theirs = f"X[{i.theirs}, .({j.theirs}), by = {in_r(keys)}]"
    if random.random() < 0.3 and "g" not in j.ours:
        theirs = f"sorted_({theirs}, {in_r(keys)})"
        return Case(
            table(random), table(random), lambda x, y: x[i.ours, j.ours, keyby(keys)], theirs
        )
    return Case(table(random), table(random), lambda x, y: x[i.ours, j.ours, by(keys)], theirs)


def pick(random: Random) -> Case:
    (keys, rest), i = _groups(random), _rows(random)
    x, test = number(random, rest), condition(random, rest)
    j = random.choice(
        [
            Both(SD[0], ".SD[1L]"),
            Both(SD[-1], ".SD[.N]"),
            Both(SD[1], ".SD[2L]"),
            Both(SD.tail(2), "tail(.SD, 2L)"),
            Both(SD[test.ours], f".SD[which({test.theirs})]"),
            Both(SD[order(-x.ours)][:2], f"head(.SD[base::order(-{x.theirs})], 2L)"),
            Both({"at": I[test.ours]}, f".(at = .I[which({test.theirs})] - 1L)"),
        ]
    )
    theirs = f"X[{i.theirs}, {j.theirs}, by = {in_r(keys)}]"
    return Case(table(random), table(random), lambda x, y: x[i.ours, j.ours, by(keys)], theirs)


def update(random: Random) -> Case:
    """It ends with a filter, which a key or an index that had gone stale would get wrong."""
    (keys, rest), i, after = _groups(random), _rows(random), condition(random, NAMES)
    is_grouped = random.random() < 0.5
    value = random.choice([number, reduction, in_row_order, window])(random, rest)
    name = "new"
    if "x" in rest and random.random() < 0.5:
        name, value = "x", number(random, rest)
        value = Both(value.ours * 1.0, f"{value.theirs} + 0")
    clauses, theirs = ([by(keys)], f", by = {in_r(keys)}") if is_grouped else ([], "")

    def ours(x: dt.DataTable, y: dt.DataTable) -> Any:
        return x[i.ours, let({name: value.ours}), *clauses][after.ours, ["row", name]]

    script = f"X[{i.theirs}, {name} := {value.theirs}{theirs}]; X[{after.theirs}, .(row, {name})]"
    return Case(table(random, least=1), table(random), ours, script)


def rolling(random: Random) -> Case:
    keys, rest = _groups(random)
    j = _items(random, window, rest)
    theirs = f"X[, .({j.theirs}), by = {in_r(keys[:1])}]"
    return Case(
        table(random, least=9), table(random), lambda x, y: x[:, j.ours, by(keys[:1])], theirs
    )


# Joins


def _joined(
    random: Random, conditions: list[Both], options: dict[str, Any], whole: tuple[str, ...]
) -> Case:
    """`options` are spelt as ours are."""
    # R crashes when it rolls in a table of no rows.
    x, y = table(random, whole, least="roll" in options), table(random, whole)
    if random.random() < 0.4:
        x = x._replace(
            key=[each.theirs.split()[0] for each in conditions][:1]
            + [n for n in whole[-1:] if n != conditions[0].theirs.split()[0]]
        )
    kind = random.randrange(6)
    options["mult"] = random.choice(["all", "all", "first", "last"]) if kind != 3 else "all"
    theirs = "".join(f", {name} = {in_r(value)}" for name, value in options.items())
    theirs = f"on = {in_r([each.theirs for each in conditions])}{theirs}"
    drops = kind < 3 and random.random() < 0.5
    ours = on(
        *(each.ours for each in conditions),
        nomatch="drop" if drops else "na",
        allow_cartesian=True,
        conflict="last",
        **options,
    )
    read = f"{theirs}, allow.cartesian = TRUE" + ", nomatch = NULL" * drops
    if kind < 2:
        j = {"ours": fx.row, "theirs": fi.row, "s": fx.s}
        return Case(
            x,
            y,
            lambda x, y: x[y, j, ours],
            f"X[Y, .(ours = x.row, theirs = i.row, s = x.s), {read}]",
        )
    if kind == 2:
        j = {"n": N, "total": (fx.row + fi.row).sum()}
        script = f"X[Y, .(n = .N, total = sum(x.row + i.row, na.rm = TRUE)), by = .EACHI, {read}]"
        return Case(
            x,
            y,
            lambda x, y: x[y, j, by(EACHI), ours][:, ["n", "total"]],
            f"{script}[{'n > 0' * drops}, .(n, total)]",
        )
    if kind == 3:
        return Case(x, y, lambda x, y: x[~y, ["row"], ours], f"X[!Y, .(row), {theirs}]")
    script = f"X[, new := -1L]; X[Y, new := i.row, {theirs}]; X[, .(row, new)]"
    return Case(
        x, y, lambda x, y: x[:, let(new=-1)][y, let(new=fi.row), ours][:, ["row", "new"]], script
    )


def _equalities(random: Random, counts: tuple[int, ...], but: str = "") -> list[Both]:
    """Some are across types."""
    conditions = []
    for name in _names(random, counts, but):
        other = (
            random.choice([n for n in "abx" if n not in but])
            if name in "abx" and random.random() < 0.3
            else name
        )
        conditions.append(Both(f[name] == fi[other], f"{name} == {other}"))
    return conditions


def join(random: Random) -> Case:
    return _joined(random, _equalities(random, (1, 1, 2, 3)), {}, ())


def roll(random: Random) -> Case:
    name = random.choice("bxd")
    options: dict[str, Any] = {"roll": random.choice([True, -math.inf, "nearest", 1, 2.5, -1, -3])}
    if random.random() < 0.4:
        options["rollends"] = (random.random() < 0.5, random.random() < 0.5)
    last = Both(f[name] == fi[name], f"{name} == {name}")
    return _joined(random, [*_equalities(random, (0, 1, 2), but=name), last], options, (name,))


def nonequi(random: Random) -> Case:
    conditions = _equalities(random, (0, 0, 1), but="bxd")
    # R raises if one column meets both integers and floats.
    partners = dict(zip("bxd", random.choice(["bxd", "xbd"]), strict=True))
    for _ in range(random.choice([1, 2, 2, 3])):
        name, op = random.choice("bxd"), random.choice(["<", "<=", ">", ">="])
        other = partners[name]
        conditions.append(Both(COMPARISONS[op](f[name], fi[other]), f"{name} {op} {other}"))
    return _joined(random, conditions, {}, ("b", "x", "d"))


def merge(random: Random) -> Case:
    keys, how = _names(random), random.choice(["inner", "left", "right", "full"])
    sides = f"all.x = {in_r(how in ('left', 'full'))}, all.y = {in_r(how in ('right', 'full'))}"
    columns = [*keys, "row"]

    def ours(x: dt.DataTable, y: dt.DataTable) -> Any:
        merged = x[:, columns].merge(y[:, columns], keys, how=how, allow_cartesian=True)
        return merged[order(keys, "row_x", "row_y")]

    tables = f"X[, {in_r(columns)}], Y[, {in_r(columns)}]"
    options = 'suffixes = c("_x", "_y"), allow.cartesian = TRUE'
    theirs = f"merge({tables}, by = {in_r(keys)}, {sides}, {options})"
    return Case(
        table(random), table(random), ours, f"sorted_({theirs}, {in_r([*keys, 'row_x', 'row_y'])})"
    )


def overlaps(random: Random) -> Case:
    keys = [*_names(random, (0, 1), but="abx"), "b", "end"]
    kind, mult = (
        random.choice(["any", "within", "start", "end"]),
        random.choice(["all", "first", "last"]),
    )
    drops = random.random() < 0.5

    def ours(x: dt.DataTable, y: dt.DataTable) -> Any:
        x, y = (each[:, let(end=f.b + f.a - 1)] for each in (x, y))
        found = dt.foverlaps(
            x, y, keys, keys, type=kind, mult=mult, nomatch="drop" if drops else "na"
        )
        return found[:, {"ours": f.row, "theirs": f.i_row}][order("theirs", "ours")]

    options = f'type = "{kind}", mult = "{mult}"' + ", nomatch = NULL" * drops
    theirs = (
        f"X[, end := b + a - 1L]; Y[, end := b + a - 1L]; setkeyv(Y, {in_r(keys)}); "
        f"foverlaps(X, Y, {in_r(keys)}, {options})"
        "[, .(ours = row, theirs = i.row)][order(theirs, ours)]"
    )
    return Case(table(random, ("a", "b"), 1), table(random, ("a", "b"), 1), ours, theirs)


# Whole tables


def reshape(random: Random) -> Case:
    x, y = table(random, ("a",), least=1), table(random)
    keys, drops = _names(random, but="abx"), random.random() < 0.5
    match random.randrange(3):
        case 0:
            theirs = f'melt(X, {in_r(keys)}, c("b", "x"), na.rm = {in_r(drops)})'
            return Case(x, y, lambda x, y: x.melt(keys, ["b", "x"], na_rm=drops), theirs)
        case 1:
            cast = (
                f'dcast(X, {" + ".join(keys)} ~ a, sum, na.rm = TRUE, value.var = "x", fill = NA)'
            )
            return Case(
                x, y, lambda x, y: x.dcast(keys, "a", f.x.sum()), f"sorted_({cast}, {in_r(keys)})"
            )
    verb, j = random.choice(["rollup", "cube"]), {"n": N, "total": f.x.sum()}
    theirs = f"{verb}(X, .(n = .N, total = sum(x, na.rm = TRUE)), {in_r(keys)}, id = TRUE)"
    return Case(x, y, lambda x, y: getattr(x, verb)(j, keys, id=True), theirs)


def sets(random: Random) -> Case:
    x, y, names, flag = table(random), table(random), _names(random), random.random() < 0.5
    verb = random.choice(["fintersect", "fsetdiff", "funion", "unique"])
    if verb == "unique":
        theirs = f"unique(X, by = {in_r(names)}, fromLast = {in_r(flag)})"
        return Case(x, y, lambda x, y: x.unique(names, from_last=flag), theirs)
    theirs = f"{verb}(X[, {in_r(names)}], Y[, {in_r(names)}], all = {in_r(flag)})"

    def ours(x: dt.DataTable, y: dt.DataTable) -> Any:
        return getattr(dt, verb)(x[:, names], y[:, names], all=flag)[order(names)]

    return Case(x, y, ours, f"sorted_({theirs}, {in_r(names)})")


KINDS = [
    select,
    group,
    group,
    pick,
    update,
    rolling,
    join,
    roll,
    nonequi,
    merge,
    overlaps,
    reshape,
    sets,
]


def case(seed: int) -> Case:
    return KINDS[seed % len(KINDS)](Random(seed))
