"""The queries in Polars."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, Literal

import polars as pl
import pyarrow as pa
from polars import col

from benchmarks.engines import Engine, Spelling, repeated
from benchmarks.queries import WINDOW
from benchmarks.tables import labels

IDS = ["id1", "id2", "id3", "id4", "id5", "id6"]
VARIABLES = [f"id{number:02}" for number in range(1, 11)]


def load(name: str, table: pa.Table) -> pl.DataFrame:
    texts = labels(table)
    codes = [table[c].chunk(0).indices if c in texts else table[c] for c in table.column_names]
    frame = pl.DataFrame(pa.table(codes, names=table.column_names))
    enums = (_members(values).gather(frame[c]).alias(c) for c, values in texts.items())
    frame = frame.with_columns(enums).rechunk()
    if name == "keyed":
        return frame.sort("k")
    return frame.set_sorted("t") if name in ("quotes", "trades") else frame


_enums: dict[tuple[int, str], pl.Series] = {}


def _members(values: pa.Array) -> pl.Series:
    """Each member of the Enum of these labels. It is kept, as a large one is slow to make."""
    key = len(values), values[0].as_py()
    if key not in _enums:
        text = pl.Series(values)
        _enums[key] = text.cast(pl.Enum(text))
    return _enums[key]


def prepare(query: str, frame: pl.DataFrame) -> pl.DataFrame:
    """Plain strings are written several times faster than Enums."""
    return _plain(frame) if query == "fwrite" else frame


def _plain(frame: pl.DataFrame) -> pl.DataFrame:
    return frame.with_columns(pl.selectors.enum().cast(pl.String))


def to_arrow(answer: pl.DataFrame | list[pl.DataFrame]) -> pa.Table:
    frame = pl.concat(answer) if isinstance(answer, list) else answer
    return _plain(frame).to_arrow(compat_level=pl.CompatLevel.oldest())


def lazy(plan: Callable[..., pl.LazyFrame]) -> tuple[Spelling, ...]:
    """A lazy query on each of Polars' executors, since neither is always the faster."""

    def run(executor: Literal["streaming", "in-memory"], *inputs: Any) -> pl.DataFrame:
        frames = (each.lazy() if isinstance(each, pl.DataFrame) else each for each in inputs)
        return plan(*frames).collect(engine=executor)

    return partial(run, "streaming"), partial(run, "in-memory")


def roll(quotes: Any, trades: Any) -> Any:
    return trades.join_asof(quotes, on="t", by="sym", check_sortedness=False)


def nonequi(quotes: pl.LazyFrame, windows: pl.LazyFrame) -> pl.LazyFrame:
    pairs = windows.join_where(quotes, col.sym == col.sym_right, col.t >= col.lo, col.t <= col.hi)
    return pairs.group_by("sym", "lo", "hi").agg(col.price.sum())


def overlap(spells: pl.LazyFrame, windows: pl.LazyFrame) -> pl.LazyFrame:
    meet = col.sym == col.sym_right, col.start <= col.hi, col.stop >= col.lo
    return spells.join_where(windows, *meet).drop("sym_right")


def function(g: pl.DataFrame) -> pl.DataFrame:
    """Mapping over lists is about ten times faster than `map_batches` within the groups."""

    def square(series: pl.Series) -> float:
        v3 = series.to_numpy()
        return v3 @ v3

    return g.group_by("id6").agg("v3").with_columns(col.v3.map_elements(square, pl.Float64))


def lookup(keyed: pl.DataFrame, probes: list[int]) -> list[pl.DataFrame]:
    keys = keyed["k"]
    bounds = (keys.search_sorted(pl.Series([k, k + 1]), "left") for k in probes)
    return [keyed.slice(start, stop - start) for start, stop in bounds]


def tiny(table: Any) -> Any:
    return table.filter(col.v3 > 50).group_by("id1").agg(col.v1.sum())


def store(table: pa.Table, folder: Path) -> None:
    """As Polars does by default, and as is the quickest to read from the system's cache."""
    folder.mkdir()
    for compression in "zstd", "uncompressed":
        load("ledger", table).write_parquet(folder / compression, compression=compression)


def disk_lookup(name: str) -> tuple[Spelling, ...]:
    finds = lazy(lambda folder, k: pl.scan_parquet(folder / name).filter(col.id == k))
    return tuple(lambda folder, ids, find=find: [find(folder, k) for k in ids] for find in finds)


def disk_sum(name: str) -> tuple[Spelling, ...]:
    return lazy(lambda folder: pl.scan_parquet(folder / name).group_by("sym").agg(col.amount.sum()))


QUERIES = {
    "g1": lazy(lambda g: g.group_by("id1").agg(col.v1.sum())),
    "g2": lazy(lambda g: g.group_by("id1", "id2").agg(col.v1.sum())),
    "g3": lazy(lambda g: g.group_by("id3").agg(col.v1.sum(), col.v3.mean())),
    "g4": lazy(lambda g: g.group_by("id4").agg(col("v1", "v2", "v3").mean())),
    "g5": lazy(lambda g: g.group_by("id6").agg(col("v1", "v2", "v3").sum())),
    "g6": lazy(lambda g: g.group_by("id4", "id5").agg(median=col.v3.median(), sd=col.v3.std())),
    "g7": lazy(lambda g: g.group_by("id3").agg(range=col.v1.max() - col.v2.min())),
    "g8": (
        *lazy(lambda g: g.group_by("id6").agg(col.v3.top_k(2)).explode("v3")),
        *lazy(
            lambda g: (
                g.group_by("id6")
                .agg(col.v3.sort(descending=True, nulls_last=True).head(2))
                .explode("v3")
            )
        ),
    ),
    "g9": lazy(lambda g: g.group_by("id2", "id4").agg(r2=pl.corr("v1", "v2") ** 2)),
    "g10": lazy(lambda g: g.group_by(IDS).agg(col.v3.sum(), n=pl.len())),
    "j1": lazy(lambda x, small: x.join(small, on="id1")),
    "j2": lazy(lambda x, medium: x.join(medium, on="id2")),
    "j3": lazy(lambda x, medium: x.join(medium, on="id2", how="left")),
    "j4": lazy(lambda x, medium: x.join(medium, on="id5")),
    "j5": lazy(lambda x, big: x.join(big, on="id3")),
    "sparse_group": lazy(lambda sparse: sparse.group_by("k").agg(col.v1.sum())),
    "sparse_join": lazy(lambda sparse, lookup: sparse.join(lookup, on="k", how="left")),
    "filter": lazy(lambda g: g.filter(col.v3 > 50, col.id4 < 50)),
    "sort": lazy(lambda g: g.sort("id3", "id4")),
    "rowid": lazy(lambda g: g.select(value=col.id3.cum_count().over("id3"))),
    "group_update": lazy(lambda g: g.with_columns(value=col.v3 - col.v3.mean().over("id6"))),
    "group_shift": lazy(lambda g: g.with_columns(value=col.v3.shift().over("id6"))),
    "roll": (roll, *lazy(roll)),
    "function": function,
    "lookup": lookup,
    "tiny": tuple(map(repeated, (tiny, *lazy(tiny)))),
    "fread": lazy(pl.scan_csv),
    "fwrite": (
        lambda g, target: g.write_csv(target),
        lambda g, target: g.lazy().sink_csv(target),
    ),
    # Only streamed: the pairs of equal `sym` would not fit in memory.
    "nonequi": lazy(nonequi)[0],
    "overlap": lazy(overlap)[0],
    "melt": lazy(lambda wide: wide.unpivot(index="id")),
    "dcast": (
        lambda long: long.pivot("variable", index="id", values="value"),
        *lazy(lambda long: long.pivot("variable", VARIABLES, index="id", values="value")),
    ),
    "rolling": lazy(lambda q: q.with_columns(value=col.price.rolling_mean(WINDOW).over("sym"))),
    "disk_lookup": disk_lookup("zstd"),
    "disk_sum": disk_sum("zstd"),
    "raw_lookup": disk_lookup("uncompressed"),
    "raw_sum": disk_sum("uncompressed"),
    "j3/turned": lazy(lambda x, medium: x.join(medium, on="id2", how="right")),
    "sort/missing": lazy(lambda g: g.sort("id3", "id4", nulls_last=True)),
    "rowid/missing": (
        *lazy(lambda g: g.select(value=col.id3.is_null().cum_count().over("id3"))),
        *lazy(lambda g: g.select(value=pl.int_range(1, pl.len() + 1).over("id3"))),
    ),
}

ENGINE = Engine(
    load,
    to_arrow,
    QUERIES,
    from_arrow=lambda name, table: pl.from_arrow(table, rechunk=False),
    above=lambda answer, column, least: answer.filter(col(column) > least),
    prepare=prepare,
    store=store,
)
