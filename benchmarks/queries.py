"""What each query reads and how its answers are compared. `engines/` has the spellings."""

from dataclasses import dataclass

TINY_REPEATS = 2_000


@dataclass(frozen=True, slots=True)
class Query:
    name: str
    about: str
    inputs: tuple[str, ...] = ("g",)
    """Names from `tables.py`, in the order that each spelling takes them."""
    inexact: tuple[str, ...] = ()
    """Columns of the answer in which engines may round differently. The others must be equal."""
    ordered_by: tuple[str, ...] = ()
    """Columns whose row order is part of the answer."""
    per_row: bool = False
    """The answer is the column `value`, in the input's row order or beside positions in `row`."""


QUERIES = {
    query.name: query
    for query in (
        Query("g1", "sum v1 by id1"),
        Query("g2", "sum v1 by id1, id2"),
        Query("g3", "sum v1, mean v3 by id3", inexact=("v3",)),
        Query("g4", "mean v1-v3 by id4", inexact=("v1", "v2", "v3")),
        Query("g5", "sum v1-v3 by id6", inexact=("v3",)),
        Query("g6", "median, sd of v3 by id4, id5", inexact=("median", "sd")),
        Query("g7", "max v1 - min v2 by id3"),
        Query("g8", "largest two v3 by id6"),
        Query("g9", "corr(v1, v2) squared by id2, id4", inexact=("r2",)),
        Query("g10", "sum v3, count by id1-id6", inexact=("v3",)),
        Query("j1", "x inner small on id1", ("x", "small")),
        Query("j2", "x inner medium on id2", ("x", "medium")),
        Query("j3", "x left medium on id2", ("x", "medium")),
        Query("j4", "x inner medium on id5", ("x", "medium")),
        Query("j5", "x inner big on id3", ("x", "big")),
        Query("sparse_group", "sum by k", ("sparse",), inexact=("v1",)),
        Query("sparse_join", "sparse left lookup", ("sparse", "lookup")),
        Query("filter", "v3 > 50 and id4 < 50, all columns"),
        Query("sort", "g by id3, id4, all columns", ordered_by=("id3", "id4")),
        Query("rowid", "rowid(id3)", per_row=True),
        Query("group_update", "new column v3 - mean(v3) by id6", inexact=("value",), per_row=True),
        Query("group_shift", "new column shift(v3) by id6", per_row=True),
        Query("roll", "trades rolled to quotes on sym, t", ("quotes", "trades")),
        Query("function", "the user's function v3 @ v3 by id6", inexact=("v3",)),
        Query("lookup", "2,000 single lookups in keyed sparse", ("keyed", "probes")),
        Query("tiny", "2,000 times: filter and sum by id1, 1,000 rows", ("tiny",)),
        Query("fread", "read g as CSV", ("csv",), inexact=("v3",)),
    )
}

CORE = ("g1", "g2", "g3", "g4", "g5", "j3", "j5", "sort", "rowid", "roll", "lookup")
