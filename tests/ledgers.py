"""Tables and queries, for tests that the answer does not depend on where the rows are."""

import numpy as np
from hypothesis import strategies as st
from storage import contents
from strategies import tables

import ijby as dt
from ijby import GRP, NGRP, SD, I, N, by, f, fi, having, keyby, let, on

KEYS = ("int8", "int64", "float64", "str", "category", "date", "bool")


@st.composite
def ledgers(draw):
    """A table, perhaps with a key or an index, whose numbers round alike however they are added."""
    table = draw(tables(g=KEYS, h=KEYS, min_size=1, max_size=24))
    numbers = st.lists(st.none() | st.integers(-9, 9), min_size=len(table), max_size=len(table))
    table[:, let(n=dt.Column(draw(numbers), int), x=dt.Column(draw(numbers), float) / 4)]
    method, names = (
        draw(st.sampled_from(["setkey", "setindex"])),
        draw(st.sampled_from(["", "g", "gh", "gn"])),
    )
    return getattr(table, method)(*names) if names else table


def outcome(query, table):
    try:
        return contents(query(table))
    except dt.Error as error:
        return type(error).__name__


REDUCTIONS = {
    "N": N,
    "GRP": GRP * 100 + NGRP,
    "range": f.n.max() - f.n.min(),
    "weighted": f.x.weighted_mean(f.n.abs()),
    "cov": dt.cov(f.n, f.x),
    "corr": dt.corr(f.n, f.x),
    "least": f.h.min(),
    "where": I.max(),
    **{
        f"{name}{method}{skipna}": getattr(f[name], method)(skipna=skipna)
        for name, method in [
            *zip(
                "nx" * 4, ["sum", "mean", "mean", "sum", "var", "std", "count", "prod"], strict=True
            )
        ]
        for skipna in (True, False)
    },
    **{f"{m}{s}": getattr(f.n > 0, m)(skipna=s) for m in ("any", "all") for s in (True, False)},
}
IN_ORDER = {
    f"{method}{skipna}": getattr(f.n, method)(skipna=skipna)
    for method in ("first", "last", "argmin", "argmax")
    for skipna in (True, False)
}
GROUPINGS = [(), (by("g"),), (keyby("h", "g"),), (by("g", odd=f.n % 2), having(N > 1))]


ANY_J = [
    SD[-1],
    [I, GRP, NGRP, f.n.cumsum(), f.x.median()],
    {"u": f.h.uniqueN(), "d": f.x - f.x.mean()},
    lambda n, GRP, NGRP: {"type": str(n.dtype), "share": GRP / NGRP} if len(n) > 1 else None,
    lambda SD: SD[::-1, ["n"]],
    {"over": f.n.sum().over("h").max()},
    [f.n.qcut(2), dt.fctr(f.n, rev=True), f.x.astype("category").max()],
    f["n", "x"].astype("category"),
]


JOINS = [
    on("g"),
    on("g", nomatch="drop", match_na=False),
    on("g", "h", mult="last"),
    on("g", nomatch="raise"),
    on("g", allow_cartesian=True),
    on("g", validate="1:m"),
    on("g", f.n >= fi.n),
    on(f.n < fi.n, mult="first"),
    on("n", roll=True),
    on("g", "n", roll=2),
    on("g", "n", roll="nearest"),
    on("g", "n", roll=-np.inf, rollends=(False, True)),
    on("g", "h", roll=True),
]


@st.composite
def others(draw, table):
    """A table to join to a ledger."""
    rows = draw(st.lists(st.none() | st.integers(0, len(table) - 1), min_size=1, max_size=6))
    return table[
        dt.Column(rows, int), {"g": f.g, "h": f.h, "n": f.n + dt.rowid() % 3, "w": dt.rowid() % 2}
    ]
