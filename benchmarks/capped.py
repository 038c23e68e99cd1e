"""Times a stored table of 4 GB under a cap on memory, on Linux. It needs 25 GB of disk."""

import argparse
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

import ijby as dt
from ijby import SD, DataTable, J, N, by, f, fi, let, on

CAP = 1 << 30
ROWS, PARTS = 120_000_000, 40
IDS, SYMBOLS = 1_000_000, 1_000


def timed(title: str, work: Callable[[], object]) -> None:
    start = time.perf_counter()
    work()
    print(f"| {title} | {time.perf_counter() - start:.2f} |", flush=True)


def sparse(folder: Path) -> None:
    """Goes first, as it reports the most memory that the process has had."""
    start, rows = time.perf_counter(), [167_000_000, 167_000_001, 167_000_002]
    with dt.create(folder, {"id": "int32", "date": "int32", "val": "float64"}, 180_000_000) as new:
        for row in rows:
            new.set(row, "val", row / 2)
    assert dt.open(folder)[rows, "val"].to_list() == [row / 2 for row in rows]
    seconds, peak = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    print(
        f"To create 180 million rows, set three cells, reopen and read them takes {seconds:.2f} "
        f"seconds, in a process of {peak / 1e3:.0f} MB.\n"
    )


def write_csv(path: Path) -> None:
    random, n = np.random.default_rng(0), ROWS // PARTS
    symbols = dt.Column([f"s{number:04}" for number in range(SYMBOLS)])
    for part in range(PARTS):
        rows = DataTable(
            id=random.integers(IDS, size=n),
            sym=symbols[random.integers(SYMBOLS, size=n)],
            t=random.integers(10**9, size=n),
            price=random.integers(10_000, size=n) / 100,
            size=random.integers(100, size=n),
        )
        dt.fwrite(rows, path, append=part > 0)


def capped(folder: Path) -> None:
    resource.setrlimit(resource.RLIMIT_DATA, (CAP, CAP))
    sparse(folder / "sparse")
    write_csv(csv := folder / "rows.csv")
    print(f"| {ROWS:,} rows, under a cap of {CAP >> 20:,} MiB | Seconds |\n|---|--:|")
    timed("`fread(into=)`", lambda: dt.fread(csv, into=folder / "table").close())
    csv.unlink()
    table = dt.open(folder / "table", "r+")
    probes = DataTable(id=range(0, IDS, 1_000), t=10**9 // 2)
    rates = DataTable(sym=["s0001", "s0002"], rate=[1.5, 2.5])
    steps = {
        "A filter that keeps 0.1%": lambda: table[(f.price > 99) & (f["size"] < 10)],
        "Sum and count, 1,000 groups": lambda: table[:, [f.price.sum(), N], by("sym")],
        "Sum, a million groups": lambda: table[:, f.price.sum(), by("id")],
        "Median, 1,000 groups": lambda: table[:, f.price.median(), by("sym")],
        "`setkey` on two columns": lambda: table.setkey("id", "t"),
        "Median, by the key": lambda: table[:, f.price.median(), by("id")],
        "`SD[0]`, by the key": lambda: table[:, SD[0], by("id")],
        "A Python function, by the key": lambda: table[:, lambda price: price[0], by("id")],
        "1,000 lookups": lambda: [table[J(k)] for k in probes["id"]],
        "A rolling join of 1,000 rows": lambda: table[probes, on("id", "t", roll=True)],
        "A join that is not on the key": lambda: table[rates, on("sym")],
        "`let` of a new column": lambda: table[:, let(value=f.price * f["size"])],
        "`let` by the key": lambda: table[:, let(total=f.value.cumsum()), by("id")],
        "An update join": lambda: table[rates, let(rate=fi.rate), on("sym")],
        "`append` of 1,000 rows": lambda: table.append(table[:1_000]),
    }
    for title, work in steps.items():
        timed(title, work)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks.capped", description=__doc__)
    parser.add_argument("--folder", help="where to work (default: the temporary folder)")
    options = parser.parse_args()
    if os.environ.get("ARROW_DEFAULT_MEMORY_POOL") != "system":  # others reserve past the cap
        environment = os.environ | {"ARROW_DEFAULT_MEMORY_POOL": "system"}
        sys.exit(subprocess.call([sys.executable, *sys.orig_argv[1:]], env=environment))
    with tempfile.TemporaryDirectory(dir=options.folder) as temporary:
        capped(Path(temporary))
