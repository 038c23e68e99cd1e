"""Times partitioned tables beside dask.dataframe, on one cluster of two worker processes."""

import argparse
import logging
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import dask.dataframe as dd
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from distributed import Client, LocalCluster, wait

import ijby as dt
from benchmarks import tables
from benchmarks.digest import digest
from benchmarks.engines import rename_clashes, with_ijby
from benchmarks.queries import QUERIES
from ijby import DataTable, N, by, f, fi, on

WORKERS, PARTITIONS, RUNS = 2, 8, 5
TIGHT_BYTES = 10**9  # for each worker, when the data are four times what they may hold

DASK = {
    "g1": lambda g: g.groupby("id1", observed=True).agg({"v1": "sum"}),
    "g3": lambda g: g.groupby("id3", observed=True).agg({"v1": "sum", "v3": "mean"}),
    "g6": lambda g: g.groupby(["id4", "id5"]).v3.agg(median="median", sd="std"),
    "j3": lambda x, medium: x.merge(medium, on="id2", how="left", suffixes=("", "_right")),
}


def cluster(**options: Any) -> LocalCluster:
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    return LocalCluster(
        n_workers=WORKERS, threads_per_worker=1, silence_logs=logging.ERROR, **loopback, **options
    )


def best(run: Callable[[], Any]) -> tuple[float, Any]:
    times = []
    for _ in range(RUNS):
        answer, start = None, time.perf_counter()
        answer = run()
        times.append(time.perf_counter() - start)
    return min(times), answer


def held_by_dask(frame: Any) -> Any:
    wait(frame := frame.persist())
    return frame


def race(name: str, ours: Callable[[], list[Any]], theirs: Callable[[], list[Any]]) -> list[float]:
    """A group-by's answer is brought here. A join's stays with the workers."""
    query, is_join = QUERIES[name], name.startswith("j")
    mine, answer = best(
        lambda: getattr(with_ijby.QUERIES[name](*ours()), "persist" if is_join else "collect")()
    )
    found = rename_clashes((answer.collect() if is_join else answer).to_arrow(), "i_")
    del answer
    other, answer = best(
        lambda: (held_by_dask if is_join else dd.DataFrame.compute)(DASK[name](*theirs()))
    )
    frame = answer.compute().reset_index(drop=True) if is_join else answer.reset_index()
    answers = (found, pa.Table.from_pandas(frame, preserve_index=False))
    first, second = (digest(table, query, len(table)) for table in answers)
    if difference := first.difference(second):
        sys.exit(f"{name}: the answers differ: {difference}.")
    return [mine, other]


def races(rows: int, folder: Path) -> None:
    print(f"Milliseconds for {rows:,} rows in {PARTITIONS} partitions.\n")
    print("| Query | Held: ijby | dask | Score | From Parquet: ijby | dask | Score |")
    print("|---|" + "--:|" * 6)
    for name in DASK:
        first, *small = (tables.build(each, rows) for each in QUERIES[name].inputs)
        (path := folder / name).mkdir()
        size = -(-rows // PARTITIONS)
        for at in range(PARTITIONS):
            part = tables.plain_text(first.slice(at * size, size))
            pq.write_table(part, path / f"{at}.parquet", row_group_size=size)
        cells = []
        for from_files in False, True:
            seconds = _race(name, list(tables.labels(first)), path, small, from_files)
            cells += [*(f"{each * 1e3:.0f}" for each in seconds), f"{seconds[1] / seconds[0]:.1f}"]
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


def _race(
    name: str, texts: list[str], path: Path, small: list[pa.Table], from_files: bool
) -> list[float]:
    ours = [with_ijby.load("", table) for table in small]
    theirs = [dd.from_pandas(tables.plain_text(table).to_pandas(), 1) for table in small]
    if from_files:
        return race(name, lambda: [dt.scan(path), *ours], lambda: [dd.read_parquet(path), *theirs])
    repeating = [text for text in texts if not (small and text == "id6")]
    other, *theirs = (
        held_by_dask(frame.categorize([text for text in repeating if text in frame.columns]))
        for frame in [dd.read_parquet(path), *theirs]
    )
    mine = dt.scan(path).persist()
    return race(name, lambda: [mine, *ours], lambda: [other, *theirs])


def beyond_memory(folder: Path) -> None:
    """Each answer is checked against sums that were taken as the rows were made."""
    random, keys, rows, width = np.random.default_rng(0), 10_000_000, 2_000_000, 32
    files, total = 4 * WORKERS * TIGHT_BYTES // (rows * width), 0
    for name in "facts", "weights":
        (folder / name).mkdir()
    for at in range(files):
        k, v = random.integers(keys, size=rows), random.integers(100, size=rows)
        part = DataTable(k=k, v=v, x=random.random(rows), y=random.random(rows))
        part.write_parquet(folder / "facts" / f"{at:04}.parquet", compression=None)
        total += int(v @ (k % 7))
    for at, k in enumerate(np.array_split(np.arange(keys), 5)):
        DataTable(k=k, w=k % 7, z=0.5).write_parquet(folder / "weights" / f"{at}.parquet")
    facts, weights = dt.scan(folder / "facts"), dt.scan(folder / "weights")
    medians = facts[:, {"n": N, "m": (f.x * f.y + f.v).median()}, by("k")]
    joined = weights[facts, {"v": f.v * f.w, "r": fi.x * fi.y * f.z}, on("k")]
    steps = {
        "Sum, by 10 million groups": (
            facts[:, {"n": N, "x": f.x.sum()}, by("k")][:, f.n.sum()],
            files * rows,
        ),
        "Median, by 10 million groups": (medians[:, f.n.sum()], files * rows),
        "Join to 10 million rows, both shuffled": (joined[f.r >= 0, f.v.sum()], total),
    }
    size = f"{files * rows * width / 1e9:.0f} GB, on {WORKERS} workers of 1 GB"
    print(f"| {size} | Seconds |\n|---|--:|")
    for title, (query, expected) in steps.items():
        start = time.perf_counter()
        if (found := query.collect()) != expected:
            sys.exit(f"{title}: the answer is {found}, and not {expected}.")
        print(f"| {title} | {time.perf_counter() - start:.0f} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks.cluster", description=__doc__)
    parser.add_argument("--rows", type=int, default=10_000_000, help="default: %(default)s")
    parser.add_argument("--tight", action="store_true", help="instead, data that outgrow memory")
    options = parser.parse_args()
    limit = {"memory_limit": TIGHT_BYTES} if options.tight else {}
    with tempfile.TemporaryDirectory() as temporary, cluster(**limit) as workers, Client(workers):
        beyond_memory(Path(temporary)) if options.tight else races(options.rows, Path(temporary))
