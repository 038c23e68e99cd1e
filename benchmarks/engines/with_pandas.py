"""The queries in pandas. Those on which it is not a contender are left out.

Grouping by a categorical is up to five times faster with `observed=False`. Where some group may
then be empty, `min_count` and `dropna` remove it.
"""

import pandas as pd
import pyarrow as pa
from pandas.api.typing import DataFrameGroupBy

from benchmarks.engines import Engine, Spelling, cells, repeated
from benchmarks.queries import WINDOW

Answer = pd.DataFrame | pd.Series


def load(name: str, table: pa.Table) -> pd.DataFrame:
    frame = table.to_pandas()
    return frame.set_index("k").sort_index() if name == "keyed" else frame


def to_arrow(answer: Answer | list[Answer]) -> pa.Table:
    if isinstance(answer, list):
        # A key that has one row comes back as a Series.
        frames = (part.to_frame().T if part.ndim == 1 else part for part in answer)
        answer = pd.concat(frames).rename_axis("k")
    frame = pd.DataFrame(answer).rename(columns=str).reset_index(drop=answer.index.names == [None])
    return pa.Table.from_pandas(frame, preserve_index=False)


def function(g: pd.DataFrame) -> pd.Series:
    def square(series: pd.Series) -> float:
        v3 = series.to_numpy()
        return v3 @ v3

    return g.groupby("id6", sort=False)["v3"].agg(square)


def tiny(table: pd.DataFrame) -> pd.Series:
    return table[table["v3"] > 50].groupby("id1")["v1"].sum()


def set_cells(table: pd.DataFrame) -> pd.DataFrame:
    for row in cells(len(table)):
        table.at[row, "value"] = 0.5
    return table


def rolling(quotes: pd.DataFrame) -> pd.DataFrame:
    means = quotes.groupby("sym", sort=False)["price"].rolling(WINDOW).mean()
    return quotes.assign(value=means.droplevel(0))


def grouped(dropna: bool) -> dict[str, Spelling]:
    """The queries that group. Only missing keys need `dropna=False`, which may cost time."""

    def coded(g: pd.DataFrame, keys: str | list[str]) -> DataFrameGroupBy:
        return g.groupby(keys, observed=False, dropna=dropna)

    def hashed(g: pd.DataFrame, keys: str | list[str]) -> DataFrameGroupBy:
        return g.groupby(keys, sort=False, dropna=dropna)

    return {
        "g1": lambda g: coded(g, "id1")["v1"].sum(),
        "g2": lambda g: coded(g, ["id1", "id2"])["v1"].sum(min_count=1).dropna(),
        "g3": lambda g: coded(g, "id3").agg({"v1": "sum", "v3": "mean"}).dropna(),
        "g4": lambda g: hashed(g, "id4")[["v1", "v2", "v3"]].mean(),
        "g5": lambda g: hashed(g, "id6")[["v1", "v2", "v3"]].sum(),
        "g6": lambda g: hashed(g, ["id4", "id5"])["v3"].agg(median="median", sd="std"),
        "sparse_group": lambda sparse: hashed(sparse, "k")["v1"].sum(),
        "rowid": lambda g: (coded(g, "id3").cumcount() + 1).to_frame("value"),
        "group_update": lambda g: g.assign(value=g.v3 - hashed(g, "id6")["v3"].transform("mean")),
        "group_shift": lambda g: g.assign(value=hashed(g, "id6")["v3"].shift()),
    }


QUERIES = {
    **grouped(dropna=True),
    **{f"{name}/missing": spelling for name, spelling in grouped(dropna=False).items()},
    "g2/missing": lambda g: g.groupby(["id1", "id2"], dropna=False)["v1"].sum(),
    "g3/arrow": lambda g: g.groupby("id3", sort=False).agg({"v1": "sum", "v3": "mean"}),
    "sparse_join": (
        lambda sparse, lookup: sparse.merge(lookup, on="k", how="left"),
        lambda sparse, lookup: sparse.assign(v2=sparse["k"].map(lookup.set_index("k")["v2"])),
    ),
    "roll": lambda quotes, trades: pd.merge_asof(trades, quotes, on="t", by="sym"),
    "function": function,
    "lookup": lambda keyed, probes: [keyed.iloc[keyed.index.get_loc(k)] for k in probes],
    "tiny": repeated(tiny),
    "melt": lambda wide: wide.melt("id"),
    "dcast": lambda long: long.pivot(index="id", columns="variable", values="value"),
    "rolling": rolling,
    "set": set_cells,
}
QUERIES["g3/distinct"] = QUERIES["g3/arrow"]
QUERIES["rowid/distinct"] = lambda g: (g.groupby("id3", sort=False).cumcount() + 1).to_frame(
    "value"
)

ENGINE = Engine(
    load,
    to_arrow,
    QUERIES,
    from_arrow=lambda name, table: table.to_pandas(split_blocks=True),
    above=lambda answer, column, least: answer[answer[column] > least],
)
