"""The queries in ijby."""

import pyarrow as pa

import ijby as dt
from benchmarks.engines import Engine, rename_clashes, repeated
from benchmarks.tables import plain_text
from ijby import DataTable, J, N, by, f, let, on, order, rowid

IDS = ["id1", "id2", "id3", "id4", "id5", "id6"]


def load(name: str, table: pa.Table) -> DataTable:
    loaded = DataTable(plain_text(table))
    return loaded.setkey("k") if name == "keyed" else loaded


def to_arrow(answer: DataTable | list[DataTable]) -> pa.Table:
    if isinstance(answer, list):
        return pa.concat_tables(part.to_arrow() for part in answer)
    return rename_clashes(answer.to_arrow(), "i_")


QUERIES = {
    "g1": lambda g: g[:, {"v1": f.v1.sum()}, by("id1")],
    "g2": lambda g: g[:, {"v1": f.v1.sum()}, by("id1", "id2")],
    "g3": lambda g: g[:, {"v1": f.v1.sum(), "v3": f.v3.mean()}, by("id3")],
    "g4": lambda g: g[:, f["v1", "v2", "v3"].mean(), by("id4")],
    "g5": lambda g: g[:, f["v1", "v2", "v3"].sum(), by("id6")],
    "g6": lambda g: g[:, {"median": f.v3.median(), "sd": f.v3.std()}, by("id4", "id5")],
    "g7": lambda g: g[:, {"range": f.v1.max() - f.v2.min()}, by("id3")],
    "g8": lambda g: g[:, {"v3": f.v3.topn(2)}, by("id6")],
    "g9": lambda g: g[:, {"r2": dt.corr(f.v1, f.v2) ** 2}, by("id2", "id4")],
    "g10": lambda g: g[:, {"v3": f.v3.sum(), "n": N}, by(IDS)],
    "j1": lambda x, small: small[x, on("id1", nomatch="drop")],
    "j2": lambda x, medium: medium[x, on("id2", nomatch="drop")],
    "j3": lambda x, medium: medium[x, on("id2")],
    "j4": lambda x, medium: medium[x, on("id5", nomatch="drop")],
    "j5": lambda x, big: big[x, on("id3", nomatch="drop")],
    "sparse_group": lambda sparse: sparse[:, {"v1": f.v1.sum()}, by("k")],
    "sparse_join": lambda sparse, lookup: lookup[sparse, on("k")],
    "filter": lambda g: g[(f.v3 > 50) & (f.id4 < 50)],
    "sort": lambda g: g[order("id3", "id4")],
    "rowid": lambda g: g[:, {"value": rowid(f.id3)}],
    "group_update": lambda g: g[:, let(value=f.v3 - f.v3.mean()), by("id6")],
    "group_shift": lambda g: g[:, let(value=f.v3.shift()), by("id6")],
    "roll": lambda quotes, trades: quotes[trades, on("sym", "t", roll=True)],
    "function": lambda g: g[:, {"v3": lambda v3: v3 @ v3}, by("id6")],
    "lookup": lambda keyed, probes: [keyed[J(k)] for k in probes],
    "tiny": repeated(lambda tiny: tiny[f.v3 > 50, {"v1": f.v1.sum()}, by("id1")]),
    "fread": lambda csv: dt.fread(csv),
}

ENGINE = Engine(load, to_arrow, QUERIES, reload=True)
