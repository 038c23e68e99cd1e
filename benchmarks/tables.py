"""The seeded inputs. Each depends only on the row count, never on which others are built.

Text is stored as sorted dictionaries, shared by tables that join, from which peers make enums.
"""

import zlib
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from numpy.random import Generator
from numpy.typing import NDArray

MIN_ROWS = 10_000  # `medium` needs ten rows for 90% of them to match
MAX_ROWS = 200_000_000  # times go up to ten times the row count, and R's integers have 32 bits

Integers = NDArray[np.int32]


def write(names: Iterable[str], rows: int, folder: Path) -> None:
    for name in names:
        table = _build(name, rows)
        if name == "csv":
            options = pyarrow.csv.WriteOptions(quoting_style="none", quoting_header="none")
            pyarrow.csv.write_csv(plain_text(table), path(name, folder), options)
        else:
            with pa.ipc.new_file(path(name, folder), table.schema) as writer:
                writer.write_table(table)


def path(name: str, folder: Path) -> Path:
    return folder / ("g.csv" if name == "csv" else f"{name}.arrow")


def read(name: str, folder: Path) -> pa.Table | Path | list[int]:
    """A table, except that `csv` is a path and `probes` a list of keys."""
    if name == "csv":
        return path(name, folder)
    table = read_table(name, folder)
    return table["k"].to_pylist() if name == "probes" else table


def read_table(name: str, folder: Path) -> pa.Table:
    # Read and not mapped, or an engine that borrows the buffers would fault them in while timed.
    with pa.OSFile(str(path(name, folder))) as file:
        return pa.ipc.open_file(file).read_all()


def plain_text(table: pa.Table) -> pa.Table:
    columns = [c.cast(pa.string()) if pa.types.is_dictionary(c.type) else c for c in table.columns]
    return pa.table(columns, names=table.column_names)


def labels(table: pa.Table) -> dict[str, pa.Array]:
    """The sorted labels of each text column."""
    texts = (field.name for field in table.schema if pa.types.is_dictionary(field.type))
    return {name: table[name].chunk(0).dictionary for name in texts}


def _build(name: str, rows: int) -> pa.Table:
    name = _SAME_ROWS_AS.get(name, name)
    return _BUILDERS[name](_random(name), rows)


def _random(name: str) -> Generator:
    return np.random.default_rng(zlib.crc32(name.encode()))


def _draw(random: Generator, values: int, n: int) -> Integers:
    return random.integers(1, values, n, dtype=np.int32, endpoint=True)


def _floats(random: Generator, n: int) -> NDArray[np.float64]:
    return random.uniform(0, 100, n).round(6)


def _text(ids: Integers, values: int, digits: int = 10) -> pa.DictionaryArray:
    """Labels for ids from 1 to `values`, padded so that they sort as the ids do."""
    numbers = pc.ascii_lpad(pa.array(np.arange(1, values + 1)).cast(pa.string()), digits, "0")
    return pa.DictionaryArray.from_arrays(ids - 1, pc.binary_join_element_wise("id", numbers, ""))


def _g(random: Generator, n: int) -> pa.Table:
    return pa.table(
        {
            "id1": _text(_draw(random, 100, n), 100, digits=3),
            "id2": _text(_draw(random, 100, n), 100, digits=3),
            "id3": _text(_draw(random, n // 100, n), n // 100),
            "id4": _draw(random, 100, n),
            "id5": _draw(random, 100, n),
            "id6": _draw(random, n // 100, n),
            "v1": _draw(random, 5, n),
            "v2": _draw(random, 15, n),
            "v3": _floats(random, n),
        }
    )


def _join_table(random: Generator, n: int, *, ids: int, left: bool) -> pa.Table:
    """The first `ids` join columns, of which the last is unique, and the same ids as text."""
    counts = (10, n // 1000, n)[:ids]
    numbers, texts = {}, {}
    for place, count in enumerate(counts, 1):
        spare = count // 10
        domain = _random(f"id{place}").permutation(count + spare).astype(np.int32) + 1
        side = domain[:count] if left else domain[spare:]
        column = random.permutation(np.resize(side, counts[-1]))
        numbers[f"id{place}"] = column
        texts[f"id{place + 3}"] = _text(column, len(domain), digits=len(str(len(domain))))
    return pa.table(numbers | texts | {"v1" if left else "v2": _floats(random, counts[-1])})


def _sparse_keys(n: int) -> NDArray[np.int64]:
    return _random("k").choice(2**53, n // 10, replace=False)


def _sparse(random: Generator, n: int) -> pa.Table:
    return pa.table({"k": random.choice(_sparse_keys(n), n), "v1": _floats(random, n)})


def _lookup(random: Generator, n: int) -> pa.Table:
    return pa.table({"k": _sparse_keys(n), "v2": _floats(random, n // 10)})


def _probes(random: Generator, n: int) -> pa.Table:
    """Keys that are all present, because engines differ on what an absent one gives."""
    return _build("sparse", n).select(["k"]).take(random.choice(n, 2_000, replace=False))


def _ticks(random: Generator, n: int, *, gap: int, value: str) -> pa.Table:
    """One row in each `gap` of time. No time repeats, because engines break ties differently."""
    starts = np.arange(0, 10 * n, gap, dtype=np.int32)
    rows = len(starts)
    return pa.table(
        {
            "sym": _text(_draw(random, 1_000, rows), 1_000, digits=4),
            "t": starts + _draw(random, gap, rows),
            value: _floats(random, rows),
        }
    )


_BUILDERS: dict[str, Callable[[Generator, int], pa.Table]] = {
    "g": _g,
    "tiny": lambda random, n: _g(random, 1_000),
    "x": partial(_join_table, ids=3, left=True),
    "small": partial(_join_table, ids=1, left=False),
    "medium": partial(_join_table, ids=2, left=False),
    "big": partial(_join_table, ids=3, left=False),
    "sparse": _sparse,
    "lookup": _lookup,
    "probes": _probes,
    "quotes": partial(_ticks, gap=10, value="price"),
    "trades": partial(_ticks, gap=50, value="size"),
}

# Each engine sorts or indexes `keyed` on `k` as it loads it.
_SAME_ROWS_AS = {"csv": "g", "keyed": "sparse"}
