"""Other kinds of data, each made from the standard tables, and the files that hold them all."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
from numpy.random import Generator

from benchmarks import tables
from benchmarks.queries import GROUP_BYS, JOINS, QUERIES

STANDARD = "standard"

Columns = dict[str, pa.Array]
Change = Callable[[Generator, Columns], Columns]
"""Gives the columns that replace their namesakes."""


@dataclass(frozen=True, slots=True)
class Kind:
    about: str
    queries: tuple[str, ...]
    changes: Mapping[str, Change] = field(default_factory=dict)
    all_peers: bool = False
    """The data may favour a peer that is far behind on the standard data, so none is left out."""


def _missing(*names: str) -> Change:
    def change(random: Generator, columns: Columns) -> Columns:
        rows = len(next(iter(columns.values())))
        return {
            name: columns[name].take(pa.array(np.arange(rows), mask=random.random(rows) < 0.05))
            for name in names or columns
        }

    return change


def _numbers(column: pa.Array) -> np.ndarray:
    return (column.indices if pa.types.is_dictionary(column.type) else column).to_numpy()


def _sorted(*keys: str) -> Change:
    """Sorts each key, of one or two columns, apart from the rest: every query's key is in order."""

    def change(random: Generator, columns: Columns) -> Columns:
        changed = {}
        for names in map(str.split, keys):
            if len(names) == 1:
                changed[names[0]] = _like(columns[names[0]], np.sort(_numbers(columns[names[0]])))
            else:
                major, minor = (_numbers(columns[name]).astype(np.int64) for name in names)
                parts = np.divmod(np.sort(major << 32 | minor), 1 << 32)
                changed |= {n: _like(columns[n], p) for n, p in zip(names, parts, strict=True)}
        return changed

    return change


def _like(column: pa.Array, numbers: np.ndarray) -> pa.Array:
    numbers = numbers.astype(_numbers(column).dtype)
    if pa.types.is_dictionary(column.type):
        return pa.DictionaryArray.from_arrays(numbers, column.dictionary)
    return pa.array(numbers)


def _two_groups(random: Generator, columns: Columns) -> Columns:
    ids = random.integers(1, 3, len(columns["id1"]), np.int32)
    texts = dict.fromkeys(["id1", "id2", "id3"], tables.text(ids, 2))
    return texts | dict.fromkeys(["id4", "id5", "id6"], pa.array(ids))


def _zipf(*keys: str) -> Change:
    """Draws each key again, so that its k-th commonest value has about 1/k of the first's rows."""

    def change(random: Generator, columns: Columns) -> Columns:
        changed = {}
        for names in map(str.split, keys):
            numbers = _numbers(columns[names[0]])
            count = np.count_nonzero(np.diff(np.sort(numbers))) + 1
            # The first rows stand for the values. They are in random order, and so are the ranks.
            ranks = ((count + 1) ** random.random(len(numbers))).astype(np.int32) - 1
            firsts = pa.table({n: _numbers(columns[n]) for n in names}).group_by(names, False)
            values = firsts.aggregate([]).combine_chunks().take(ranks)
            changed |= {name: _like(columns[name], values[name].to_numpy()) for name in names}
        return changed

    return change


def _retyped(
    convert: Callable[[np.ndarray], np.ndarray], _: Generator, columns: Columns
) -> Columns:
    keys = (n for n, c in columns.items() if c.type == pa.int32() and not n.startswith("v"))
    return {name: pa.array(convert(columns[name].to_numpy())) for name in keys}


def _distinct_g(random: Generator, columns: Columns) -> Columns:
    rows = len(columns["id3"])
    ids = random.permutation(rows).astype(np.int32) + 1
    return {"id3": tables.text(ids, rows).cast(pa.string())}


def _distinct_join(random: Generator, columns: Columns) -> Columns:
    return {"id3": columns["id6"].cast(pa.string()), "id6": columns["id3"]}


def _plain(random: Generator, columns: Columns) -> Columns:
    return {n: c.cast(pa.string()) for n, c in columns.items() if pa.types.is_dictionary(c.type)}


_BY_ROW = ("sort", "rowid", "group_update", "group_shift")
_SPARSE = ("sparse_group", "sparse_join")
_RIGHT = ("small", "medium", "big")
_PAIRS = ("id1 id4", "id2 id5", "id3 id6")
_NUMBERED = ("g", "x", *_RIGHT, "quotes", "trades")
_ON_NUMBERS = (
    *("g4", "g5", "g6", "g8", "g9", "g10", "j1", "j2", "j3", "j5"),
    *("sort", "group_update", "group_shift", "roll"),
)

ARROW_COLUMNS = {
    "g1": ["id1", "v1"],
    "g2": ["id1", "id2", "v1"],
    "g3": ["id3", "v1", "v3"],
    "g7": ["id3", "v1", "v2"],
    "g10": ["id1", "id2", "id3", "id4", "id5", "id6", "v3"],
}
"""From Arrow, an engine is handed only the columns that the query reads."""

KINDS = {
    STANDARD: Kind("the standard tables", tuple(QUERIES), all_peers=True),
    "turned": Kind("the joins turned round, as x[medium]", JOINS),
    "missing": Kind(
        # Engines differ on whether missing matches missing, so the keys looked among are whole.
        "5% missing in keys and values, but not in the keys that are looked among",
        (*GROUP_BYS, *JOINS, *_SPARSE, "filter", *_BY_ROW, "roll"),
        {"g": _missing(), "x": _missing(), "sparse": _missing()}
        | dict.fromkeys([*_RIGHT, "lookup"], _missing("v2"))
        | {"quotes": _missing("price"), "trades": _missing("sym", "size")},
    ),
    "sorted": Kind(
        "keys in order, which no engine is told",
        (*GROUP_BYS, *JOINS, *_SPARSE, *_BY_ROW),
        {"g": _sorted("id1 id2", "id3", "id4 id5", "id6"), "x": _sorted(*_PAIRS)}
        | {name: _sorted(*_PAIRS[:ids]) for ids, name in enumerate(_RIGHT, 1)}
        | dict.fromkeys(["sparse", "lookup"], _sorted("k")),
        all_peers=True,
    ),
    "two": Kind("two groups", (*GROUP_BYS, *_BY_ROW), {"g": _two_groups}, all_peers=True),
    "zipf": Kind(
        "keys skewed by Zipf's law",
        (*GROUP_BYS, *JOINS, *_SPARSE, *_BY_ROW, "roll"),
        {"g": _zipf("id1", "id2", "id3", "id4", "id5", "id6"), "x": _zipf(*_PAIRS)}
        | {"sparse": _zipf("k"), "quotes": _zipf("sym"), "trades": _zipf("sym")},
    ),
    "int64": Kind(
        "integer keys held as int64",
        _ON_NUMBERS,
        dict.fromkeys(_NUMBERED, partial(_retyped, lambda ids: ids.astype(np.int64))),
    ),
    "float": Kind(
        "integer keys divided by 10",
        _ON_NUMBERS,
        dict.fromkeys(_NUMBERED, partial(_retyped, lambda ids: ids / 10)),
    ),
    "distinct": Kind(
        "id3 is plain text that never repeats",
        ("g3", "g10", "j5", "filter", "sort", "rowid"),
        {"g": _distinct_g, "x": _distinct_join, "big": _distinct_join},
    ),
    "arrow": Kind(
        "timed from an Arrow table with plain text, conversion included",
        (*ARROW_COLUMNS, "j4", "sort", "roll"),
        dict.fromkeys(["g", "x", "medium", "quotes", "trades"], _plain),
    ),
}


def file(name: str, data: str, rows: int, folder: Path) -> Path:
    """The file of an input, which is built unless the folder has it. `target` is for writing to."""
    if name == "target":
        return folder / "target.csv"
    change = KINDS[data].changes.get(name)
    place = folder / str(rows) / (data if change else STANDARD)
    path = place / ("g.csv" if name == "csv" else f"{name}.arrow")
    if not path.exists():
        if change:
            table = tables.read(file(name, STANDARD, rows, folder))
            columns = {column: table[column].chunk(0) for column in table.column_names}
            table = pa.table(columns | change(tables.seeded(f"{data} {name}"), columns))
        else:
            table = tables.build(name, rows)
        tables.write(table, path)
        del table
        tables.settle(rows)
    return path
