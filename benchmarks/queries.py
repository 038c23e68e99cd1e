"""What each query reads and how its answers are compared. `engines/` has the spellings."""

from dataclasses import dataclass

TINY_REPEATS = 2_000
WINDOW = 50
CELLS_SET = 20_000


@dataclass(frozen=True, slots=True)
class Query:
    name: str
    about: str
    inputs: tuple[str, ...] = ("g",)
    """Names from `tables.py`, in the order that each spelling takes them."""
    inexact: tuple[str, ...] = ()
    """Columns of the answer in which engines may round differently. The others must be equal."""
    sums: tuple[str, ...] = ()
    """Columns in which a missing value counts as 0, as SQL gives one for a sum over nothing."""
    ordered_by: tuple[str, ...] = ()
    """Columns whose row order is part of the answer."""
    per_row: bool = False
    """The answer is the column `value`, in the input's row order or beside positions in `row`."""
    sample: str | None = None
    """Floats up to 100, whose top hundredth picks the rows of a long answer to check."""
    spellings: tuple[str, ...] = ()
    """Titles for ijby's spellings, where they are compared with each other."""


def _named(*queries: Query) -> dict[str, Query]:
    return {query.name: query for query in queries}


_VALUE = ("value",)

SCORED = _named(
    Query("g1", "sum v1 by id1"),
    Query("g2", "sum v1 by id1, id2", sums=("v1",)),
    Query("g3", "sum v1, mean v3 by id3", inexact=("v3",), sample="v3"),
    Query("g4", "mean v1-v3 by id4", inexact=("v1", "v2", "v3")),
    Query("g5", "sum v1-v3 by id6", inexact=("v3",)),
    Query("g6", "median, sd of v3 by id4, id5", inexact=("median", "sd")),
    Query("g7", "max v1 - min v2 by id3"),
    Query("g8", "largest two v3 by id6"),
    Query("g9", "corr(v1, v2) squared by id2, id4", inexact=("r2",)),
    Query("g10", "sum v3, count by id1-id6", inexact=("v3",), sums=("v3",), sample="v3"),
    Query("j1", "x inner small on id1", ("x", "small"), sample="v1"),
    Query("j2", "x inner medium on id2", ("x", "medium"), sample="v1"),
    Query("j3", "x left medium on id2", ("x", "medium"), sample="v1"),
    Query("j4", "x inner medium on id5", ("x", "medium"), sample="v1"),
    Query("j5", "x inner big on id3", ("x", "big"), sample="v1"),
    Query("sparse_group", "sum by k", ("sparse",), inexact=("v1",), sums=("v1",)),
    Query("sparse_join", "sparse left lookup", ("sparse", "lookup"), sample="v1"),
    Query("filter", "v3 > 50 and id4 < 50, all columns", sample="v3"),
    Query("sort", "g by id3, id4, all columns", ordered_by=("id3", "id4"), sample="v3"),
    Query("rowid", "rowid(id3)", per_row=True),
    Query("group_update", "new column v3 - mean(v3) by id6", inexact=_VALUE, per_row=True),
    Query("group_shift", "new column shift(v3) by id6", per_row=True),
    Query("roll", "trades rolled to quotes on sym, t", ("quotes", "trades"), sample="size"),
    Query("nonequi", "sum of quotes in each window", ("quotes", "windows"), inexact=("price",)),
    Query("function", "the user's function v3 @ v3 by id6", inexact=("v3",)),
    Query("lookup", "2,000 single lookups in keyed sparse", ("keyed", "probes")),
    Query("tiny", "2,000 times: filter and sum by id1, 1,000 rows", ("tiny",)),
    Query("fread", "read g as CSV", ("csv",), inexact=("v3",), sample="v3"),
    Query("fwrite", "write g as CSV", ("g", "target"), inexact=("v3",), sample="v3"),
)

BESIDE = _named(
    Query("melt", "ten columns into one", ("wide",), sample="value"),
    Query("dcast", "one column into ten", ("long",), sample="id01"),
    Query("rolling", "mean of 50 prices by sym", ("quotes",), inexact=_VALUE, per_row=True),
    Query("overlap", "spells that meet windows, by sym", ("spells", "windows"), sample="size"),
)

ON_DISK = _named(
    Query("disk_lookup", "200 times: open, and find one id", ("ledger", "ids")),
    Query("disk_sum", "open, and sum amount by sym", ("ledger",), inexact=("amount",)),
    Query("raw_lookup", "the lookups, with Parquet uncompressed", ("ledger", "ids")),
    Query("raw_sum", "the sum, with Parquet uncompressed", ("ledger",), inexact=("amount",)),
)

IN_PLACE = _named(
    Query("set", "20,000 single cells set", ("cells",), per_row=True),
    Query("update", "100 times: update 1,000 rows by position", ("cells",)),
    Query("setkey", "key g on id3, id4"),
)

SPELT = _named(
    Query("find", "200 lookups", ("keyed", "probes"), spellings=("J(x)", "f.k == x", "isin([x])")),
    Query("first", "first row by id6", spellings=("SD.first()", "SD[0]", "SD.head(1)", "unique")),
    Query("top", "largest two by id6", spellings=("topn(2)", "SD[order(-f.v3)][:2]", "sort, head")),
    Query("count", "distinct v2 by id6", spellings=("uniqueN()", "unique, then N")),
    Query(
        "count_sparse",
        "distinct v1 by k",
        ("sparse",),
        spellings=("uniqueN()", "unique().count()", "unique, then N"),
    ),
    Query("best", "row of the largest v3 by id6", spellings=("SD[argmax]", "I[argmax]", "order")),
    Query("some", "sum where v3 > 50 by id6", spellings=("in i", "v1[...]", "fifelse")),
    Query("centre", "v3 - mean(v3) by id6", inexact=_VALUE, per_row=True, spellings=("by", "over")),
    Query("add", "bring v2 into x", ("x", "medium"), per_row=True, spellings=("let", "j")),
)

QUERIES = SCORED | BESIDE | ON_DISK | IN_PLACE | SPELT

GROUP_BYS = tuple(f"g{number}" for number in range(1, 11))
JOINS = tuple(f"j{number}" for number in range(1, 6))
CORE = ("g1", "g2", "g3", "g4", "g5", "j3", "j5", "sort", "rowid", "roll", "lookup")
