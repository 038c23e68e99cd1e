"""The queries in pandas. Those on which it is not a contender are left out.

Grouping by a categorical is up to five times faster with `observed=False`. Where some group may
then be empty, `min_count` and `dropna` remove it.
"""

import pandas as pd
import pyarrow as pa

from benchmarks.engines import Engine, repeated

Answer = pd.DataFrame | pd.Series


def load(name: str, table: pa.Table) -> pd.DataFrame:
    frame = table.to_pandas()
    return frame.set_index("k").sort_index() if name == "keyed" else frame


def to_arrow(answer: Answer | list[Answer]) -> pa.Table:
    if isinstance(answer, list):
        # A key that has one row comes back as a Series.
        frames = (part.to_frame().T if part.ndim == 1 else part for part in answer)
        answer = pd.concat(frames).rename_axis("k")
    frame = pd.DataFrame(answer).reset_index(drop=answer.index.names == [None])
    return pa.Table.from_pandas(frame, preserve_index=False)


def function(g: pd.DataFrame) -> pd.Series:
    def square(series: pd.Series) -> float:
        v3 = series.to_numpy()
        return v3 @ v3

    return g.groupby("id6", sort=False)["v3"].agg(square)


def tiny(table: pd.DataFrame) -> pd.Series:
    return table[table["v3"] > 50].groupby("id1")["v1"].sum()


QUERIES = {
    "g1": lambda g: g.groupby("id1", observed=False)["v1"].sum(),
    "g2": lambda g: g.groupby(["id1", "id2"], observed=False)["v1"].sum(min_count=1).dropna(),
    "g3": lambda g: g.groupby("id3", observed=False).agg({"v1": "sum", "v3": "mean"}),
    "g4": lambda g: g.groupby("id4", sort=False)[["v1", "v2", "v3"]].mean(),
    "g5": lambda g: g.groupby("id6", sort=False)[["v1", "v2", "v3"]].sum(),
    "g6": lambda g: g.groupby(["id4", "id5"], sort=False)["v3"].agg(median="median", sd="std"),
    "sparse_group": lambda sparse: sparse.groupby("k", sort=False)["v1"].sum(),
    "sparse_join": (
        lambda sparse, lookup: sparse.merge(lookup, on="k", how="left"),
        lambda sparse, lookup: sparse.assign(v2=sparse["k"].map(lookup.set_index("k")["v2"])),
    ),
    "rowid": lambda g: (g.groupby("id3", observed=False).cumcount() + 1).rename("value"),
    "group_update": lambda g: g.assign(
        value=g["v3"] - g.groupby("id6", sort=False)["v3"].transform("mean")
    ),
    "group_shift": lambda g: g.assign(value=g.groupby("id6", sort=False)["v3"].shift()),
    "roll": lambda quotes, trades: pd.merge_asof(trades, quotes, on="t", by="sym"),
    "function": function,
    "lookup": lambda keyed, probes: [keyed.iloc[keyed.index.get_loc(k)] for k in probes],
    "tiny": repeated(tiny),
}

ENGINE = Engine(load, to_arrow, QUERIES)
