"""The seeded inputs. Each depends only on the row count, never on which others are built.

Text is stored as sorted dictionaries, shared by tables that join, from which peers make enums.
"""

import os
import zlib
from collections.abc import Callable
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


def write(table: pa.Table, path: Path) -> None:
    """The file appears only when whole, so that an interrupted run leaves nothing to trust."""
    path.parent.mkdir(parents=True, exist_ok=True)
    part = path.with_suffix(".part")
    if path.suffix == ".csv":
        options = pyarrow.csv.WriteOptions(quoting_style="none", quoting_header="none")
        pyarrow.csv.write_csv(plain_text(table), part, options)
    else:
        with pa.ipc.new_file(part, table.schema) as writer:
            writer.write_table(table)
    part.rename(path)


def settle(rows: int) -> None:
    """Frees what building took, and waits for the disk, or it would be busy while we time."""
    pa.default_memory_pool().release_unused()
    if rows > 1_000_000:
        os.sync()


def read(path: Path) -> pa.Table:
    # Read and not mapped, or an engine that borrows the buffers would fault them in while timed.
    with pa.OSFile(str(path)) as file:
        return pa.ipc.open_file(file).read_all()


def plain_text(table: pa.Table) -> pa.Table:
    columns = [c.cast(pa.string()) if pa.types.is_dictionary(c.type) else c for c in table.columns]
    return pa.table(columns, names=table.column_names)


def labels(table: pa.Table) -> dict[str, pa.Array]:
    """The sorted labels of each text column."""
    texts = (field.name for field in table.schema if pa.types.is_dictionary(field.type))
    return {name: table[name].chunk(0).dictionary for name in texts}


def build(name: str, rows: int) -> pa.Table:
    name = _SAME_ROWS_AS.get(name, name)
    return _BUILDERS[name](seeded(name), rows)


def seeded(name: str) -> Generator:
    return np.random.default_rng(zlib.crc32(name.encode()))


def _draw(random: Generator, values: int, n: int) -> Integers:
    return random.integers(1, values, n, dtype=np.int32, endpoint=True)


def _floats(random: Generator, n: int) -> NDArray[np.float64]:
    return random.uniform(0, 100, n).round(6)


def text(ids: Integers, values: int, digits: int = 10) -> pa.DictionaryArray:
    """Labels for ids from 1 to `values`, padded so that they sort as the ids do."""
    numbers = pc.ascii_lpad(pa.array(np.arange(1, values + 1)).cast(pa.string()), digits, "0")
    return pa.DictionaryArray.from_arrays(ids - 1, pc.binary_join_element_wise("id", numbers, ""))


def _g(random: Generator, n: int) -> pa.Table:
    return pa.table(
        {
            "id1": text(_draw(random, 100, n), 100, digits=3),
            "id2": text(_draw(random, 100, n), 100, digits=3),
            "id3": text(_draw(random, n // 100, n), n // 100),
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
        domain = seeded(f"id{place}").permutation(count + spare).astype(np.int32) + 1
        side = domain[:count] if left else domain[spare:]
        column = random.permutation(np.resize(side, counts[-1]))
        numbers[f"id{place}"] = column
        texts[f"id{place + 3}"] = text(column, len(domain), digits=len(str(len(domain))))
    return pa.table(numbers | texts | {"v1" if left else "v2": _floats(random, counts[-1])})


def _sparse_keys(n: int) -> NDArray[np.int64]:
    return seeded("k").choice(2**53, n // 10, replace=False)


def _sparse(random: Generator, n: int) -> pa.Table:
    return pa.table({"k": random.choice(_sparse_keys(n), n), "v1": _floats(random, n)})


def _lookup(random: Generator, n: int) -> pa.Table:
    return pa.table({"k": _sparse_keys(n), "v2": _floats(random, n // 10)})


def _probes(random: Generator, n: int) -> pa.Table:
    """Keys that are all present, because engines differ on what an absent one gives."""
    return build("sparse", n).select(["k"]).take(random.choice(n, 2_000, replace=False))


def _ticks(random: Generator, n: int, *, gap: int, value: str) -> pa.Table:
    """One row in each `gap` of time. No time repeats, because engines break ties differently."""
    starts = np.arange(0, 10 * n, gap, dtype=np.int32)
    rows = len(starts)
    return pa.table(
        {
            "sym": text(_draw(random, 1_000, rows), 1_000, digits=4),
            "t": starts + _draw(random, gap, rows),
            value: _floats(random, rows),
        }
    )


def _windows(random: Generator, n: int) -> pa.Table:
    """No start repeats, so that grouping by the bounds gives a row for each window."""
    lo = random.choice(10 * n, n // 100, replace=False).astype(np.int32)
    sym = text(_draw(random, 1_000, len(lo)), 1_000, digits=4)
    return pa.table({"sym": sym, "lo": lo, "hi": lo + 200_000})


def _spells(random: Generator, n: int) -> pa.Table:
    rows = n // 5
    start = _draw(random, 10 * n, rows)
    return pa.table(
        {
            "sym": text(_draw(random, 1_000, rows), 1_000, digits=4),
            "start": start,
            "stop": start + _draw(random, 20_000, rows),
            "size": _floats(random, rows),
        }
    )


def _wide(random: Generator, n: int) -> pa.Table:
    values = {f"v{place}": _floats(random, n // 10) for place in range(10)}
    return pa.table({"id": np.arange(n // 10, dtype=np.int32)} | values)


def _long(random: Generator, n: int) -> pa.Table:
    ids, variables = np.divmod(random.permutation(n).astype(np.int32), 10)
    variable = text(variables + 1, 10, digits=2)
    return pa.table({"id": ids, "variable": variable, "value": _floats(random, n)})


def _ledger(random: Generator, n: int) -> pa.Table:
    """In the order of `id`, so that the peers' statistics lead them to one block."""
    ids = np.sort(_draw(random, n // 10, n)).astype(np.int64)
    sym = text(_draw(random, 1_000, n), 1_000, digits=4)
    return pa.table({"id": ids, "sym": sym, "amount": _floats(random, n)})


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
    "windows": _windows,
    "spells": _spells,
    "wide": _wide,
    "long": _long,
    "ledger": _ledger,
    "ids": lambda random, n: pa.table({"k": _draw(random, n // 10, 200)}),
    "cells": lambda random, n: pa.table({"value": _floats(random, n)}),
}

# Each engine sorts or indexes `keyed` on `k` as it loads it.
_SAME_ROWS_AS = {"csv": "g", "keyed": "sparse"}
