"""What the tests of stored tables share."""

import datetime
import decimal
import json
import math
import os
import tempfile
from contextlib import contextmanager

import numpy as np
import pyarrow as pa
from hypothesis import strategies as st
from strategies import TYPES, column, notable

import ijby as dt
from ijby.store import manifest

# The keywords of `ijby.settings.override`, with which a few rows take many batches and passes.
batchings = st.sampled_from(
    [
        {
            "batch_rows": rows,
            "batch_bytes": size,
            "chunk_rows": chunk,
            "search_rows_per_probe": cost,
        }
        for rows in (1, 3, 7, 1000)
        for size in (2, 100, 1 << 20)
        for chunk in (2, 1 << 16)
        for cost in (0.0, 1e18)
    ]
)


def saved(table, path, mode="r+"):
    table.save(path)
    return dt.open(path, mode)


@contextmanager
def on_disk(table):
    """A stored copy that takes updates, and its path."""
    with tempfile.TemporaryDirectory() as path, saved(table, path) as stored:
        yield stored, path


def contents(result):
    """All that a user can see of a result."""
    if isinstance(result, dt.DataTable):
        columns = {name: contents(result[:, name]) for name in result.names}
        return list(columns.items()), result.key, result.indices
    if isinstance(result, dt.Column):
        return (
            str(result.dtype),
            result.levels if result.dtype == "category" else (),
            result.to_list(),
        )
    return result


def is_close(found, expected):
    """As ==, but floats may differ by the order in which they were added."""
    if isinstance(expected, list | tuple):
        return len(found) == len(expected) and all(map(is_close, found, expected))
    if isinstance(found, float) and isinstance(expected, float):
        return math.isclose(found, expected, rel_tol=1e-9, abs_tol=1e-12)
    return type(found) is type(expected) and found == expected


def every_type(rows):
    """A table with a column of each type that can be stored, each with missing values."""

    def repeated(values):
        return [[*values, None][row % (len(values) + 1)] for row in range(rows)]

    carried = {
        "decimal": pa.array(repeated([decimal.Decimal("1.50"), decimal.Decimal("-0.01")])),
        "list": pa.array(repeated([[1, None], []])),
        "struct": pa.array(repeated([{"x": 1.5, "y": "é"}])),
        "binary": pa.array(repeated([b"\x00\xff", b""])),
    }
    moments = np.array(repeated(["1969-12-31T23:59:59", "2031-07-01"]), "datetime64[ns]")
    times = {
        f"{kind}[{unit}]": dt.Column(values, f"{kind}[{unit}]")
        for kind, values in [("datetime", moments), ("duration", moments - moments[:1])]
        for unit in ("s", "ms", "ns")
    }
    noon = datetime.datetime(2031, 7, 1, 12, tzinfo=datetime.UTC)
    zoned = dt.Column(repeated([noon]), "datetime[us, Europe/Paris]")
    plain = {dtype: column(repeated(notable(dtype)), dtype) for dtype in TYPES}
    return dt.DataTable(plain | times | carried, zoned=zoned)


def segment_files(path):
    return sorted(name for name in os.listdir(path) if name.endswith(".segment"))


def named_files(path):
    """The files that the manifest refers to."""
    with open(os.path.join(path, "table.ijby")) as file:
        text = file.read()
    return [name for name in segment_files(path) if name.removesuffix(".segment") in text]


def rewrite(path, change):
    """Changes the manifest as a forger would, with a checksum to match."""
    table = json.loads((path / "table.ijby").read_bytes().partition(b"\n")[2])
    result = change(table)
    body = json.dumps(table).encode()
    (path / "table.ijby").write_bytes(manifest._head(body) + body)
    return result
