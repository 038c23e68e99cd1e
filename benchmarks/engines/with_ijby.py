"""The queries in ijby."""

from pathlib import Path

import numpy as np
import pyarrow as pa

import ijby as dt
from benchmarks.engines import Engine, Spelling, cells, rename_clashes, repeated
from benchmarks.queries import IN_PLACE, WINDOW
from benchmarks.tables import plain_text
from ijby import EACHI, SD, DataTable, I, J, N, by, f, fi, let, on, order, rowid

IDS = ["id1", "id2", "id3", "id4", "id5", "id6"]


def load(name: str, table: pa.Table) -> DataTable:
    # A column at a time, so that the plain text of 100 million rows is never held at once.
    columns = (DataTable(plain_text(table.select([c])))[c] for c in table.column_names)
    loaded = DataTable(dict(zip(table.column_names, columns, strict=True)))
    return loaded.setkey("k") if name == "keyed" else loaded


def to_arrow(answer: DataTable | list[DataTable]) -> pa.Table:
    if isinstance(answer, list):
        return pa.concat_tables(part.to_arrow() for part in answer)
    return rename_clashes(answer.to_arrow(), "i_")


def prepare(query: str, table: DataTable) -> DataTable:
    """A query stores nothing on a table, but for the columns that `let` adds."""
    return table if query in IN_PLACE else table.copy()


def turned(key: str, nomatch: str = "drop") -> Spelling:
    def join(x: DataTable, right: DataTable) -> DataTable:
        joined = x[right, on(key, nomatch=nomatch)]
        return joined.setnames({n: f"{n[2:]}_right" for n in joined.names if n.startswith("i_")})

    return join


def nonequi(quotes: DataTable, windows: DataTable) -> DataTable:
    within = on("sym", f.t >= fi.lo, f.t <= fi.hi, nomatch="drop")
    return quotes[windows, {"price": f.price.sum()}, by(EACHI), within]


def overlap(spells: DataTable, windows: DataTable) -> DataTable:
    by_x, by_y = ["sym", "start", "stop"], ["sym", "lo", "hi"]
    return dt.foverlaps(spells, windows, by_x=by_x, by_y=by_y, nomatch="drop")


def disk_lookup(path: Path, ids: list[int]) -> list[DataTable]:
    return [dt.open(path)[f.id == k] for k in ids]


def disk_sum(path: Path) -> DataTable:
    return dt.open(path)[:, {"amount": f.amount.sum()}, by("sym")]


def set_cells(table: DataTable) -> DataTable:
    for row in cells(len(table)):
        table.set(row, "value", 0.5)
    return table


def update(table: DataTable) -> DataTable:
    for rows in np.arange(100)[:, None] + np.arange(1_000) * (len(table) // 1_100):
        table[rows, let(value=f.value + 1)]
    return table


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
    "fwrite": lambda g, target: dt.fwrite(g, target),
    "nonequi": nonequi,
    "melt": lambda wide: wide.melt("id"),
    "dcast": lambda long: long.dcast("id", "variable", "value"),
    "rolling": lambda quotes: quotes[:, let(value=f.price.frollmean(WINDOW)), by("sym")],
    "overlap": overlap,
    "j1/turned": turned("id1"),
    "j2/turned": turned("id2"),
    "j3/turned": turned("id2", nomatch="na"),
    "j4/turned": turned("id5"),
    "j5/turned": turned("id3"),
    "disk_lookup": disk_lookup,
    "disk_sum": disk_sum,
    "raw_lookup": disk_lookup,
    "raw_sum": disk_sum,
    "set": set_cells,
    "update": update,
    "setkey": lambda g: g.setkey("id3", "id4"),
}

SPELT = {
    "find": (
        lambda keyed, probes: [keyed[J(k)] for k in probes[:200]],
        lambda keyed, probes: [keyed[f.k == k] for k in probes[:200]],
        lambda keyed, probes: [keyed[f.k.isin([k])] for k in probes[:200]],
    ),
    "first": (
        lambda g: g[:, SD.first(), by("id6")],
        lambda g: g[:, SD[0], by("id6")],
        lambda g: g[:, SD.head(1), by("id6")],
        lambda g: g.unique(by="id6"),
    ),
    "top": (
        QUERIES["g8"],
        lambda g: g[:, ["id6", "v3"]][:, SD[order(-f.v3)][:2], by("id6")],
        lambda g: g[:, {"v3": f.v3.sort(descending=True).head(2)}, by("id6")],
    ),
    "count": (
        lambda g: g[:, {"n": f.v2.uniqueN()}, by("id6")],
        lambda g: g[:, ["id6", "v2"]].unique()[:, {"n": N}, by("id6")],
    ),
    "count_sparse": (
        lambda sparse: sparse[:, {"n": f.v1.uniqueN()}, by("k")],
        lambda sparse: sparse[:, {"n": f.v1.unique().count()}, by("k")],
        lambda sparse: sparse.unique()[:, {"n": N}, by("k")],
    ),
    "best": (
        lambda g: g[:, SD[f.v3.argmax()], by("id6")],
        lambda g: g[g[:, {"row": I[f.v3.argmax()]}, by("id6")]["row"]],
        lambda g: g[order(-f.v3), SD[0], by("id6")],
    ),
    "some": (
        lambda g: g[f.v3 > 50, {"v1": f.v1.sum()}, by("id6")],
        lambda g: g[:, {"v1": f.v1[f.v3 > 50].sum()}, by("id6")],
        lambda g: g[:, {"v1": dt.fifelse(f.v3 > 50, f.v1, 0).sum()}, by("id6")],
    ),
    "centre": (
        QUERIES["group_update"],
        lambda g: g[:, let(value=f.v3 - f.v3.mean().over("id6"))],
    ),
    "add": (
        lambda x, medium: x[medium, let(value=fi.v2), on("id2")],
        lambda x, medium: x[:, let(value=medium[x, f.v2, on("id2")])],
    ),
}

ENGINE = Engine(
    load,
    to_arrow,
    QUERIES | SPELT,
    from_arrow=lambda name, table: DataTable(table),
    above=lambda answer, column, least: answer[f[column] > least],
    prepare=prepare,
    store=lambda table, path: load("ledger", table).setkey("id").save(path),
)
