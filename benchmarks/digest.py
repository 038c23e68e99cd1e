"""A summary of an answer, small enough to pass between processes and compare across engines.

The exact columns of each row are hashed together, and the hashes summed, so that row order does not
count but the pairing of values does. Inexact columns cannot be hashed: each is summed with weights
taken from those hashes, which ties its values to their rows and leaves room for rounding.

Of a long answer, the rows are counted and about one in a hundred is hashed. Those are picked by
their values, so that every engine picks the same, whatever its row order.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from numpy.typing import NDArray

from benchmarks.queries import Query

TOLERANCE = 1e-9
LONG_ROWS = 200_000
SAMPLE_ABOVE = 99.0000005  # between two values of six decimals, so that rounding cannot cross it

Hashes = NDArray[np.uint64]


@dataclass(frozen=True, slots=True)
class Digest:
    names: list[str]
    rows: int
    values: int
    order: int
    inexact: dict[str, tuple[float, float]]
    """For each inexact column, its weighted sum and the norm that scales the tolerance."""

    def difference(self, other: "Digest") -> str | None:
        """How the two answers differ, or None if they agree."""
        if self.names != other.names:
            return f"columns {self.names} against {other.names}"
        if self.rows != other.rows:
            return f"{self.rows:,} rows against {other.rows:,}"
        if self.values != other.values:
            return "different values"
        if self.order != other.order:
            return "a different row order"
        for name, (total, norm) in self.inexact.items():
            other_total, other_norm = other.inexact[name]
            if not abs(total - other_total) <= TOLERANCE * min(norm, other_norm):
                return f"different values in {name}"
        return None


def digest(answer: pa.Table, query: Query, rows: int) -> Digest:
    """`answer` has all `rows` of the answer, or their sample."""
    if query.per_row:
        row = answer["row"].to_numpy() if "row" in answer.column_names else np.arange(rows)
        answer = pa.table({"row": row, "value": answer["value"]})
        if rows > LONG_ROWS:
            answer = answer.filter(row % 97 == 0)
    for name in query.sums:
        sums = np.nan_to_num(_numbers(answer[name]))
        answer = answer.drop_columns(name).append_column(name, [sums])
    names = sorted(answer.column_names)
    hashes = _fold(answer, [name for name in names if name not in query.inexact], 0)
    weights = hashes.view(np.int64) / 2.0**63
    inexact = {}
    for name in query.inexact:
        values = _numbers(answer[name])
        missing = np.isnan(values)
        hashes = _mix(hashes + missing)
        values = np.where(missing, 0.0, values)
        # Not by BLAS, whose threads would go on spinning while the next query is timed.
        inexact[name] = float((weights * values).sum()), float(np.sqrt(np.square(values).sum()))
    order = _fold(answer, query.ordered_by, np.arange(len(answer)))
    return Digest(names, rows, int(hashes.sum()), int(order.sum()), inexact)


def digest_file(path: Path, query: Query) -> Digest:
    """The digest of a CSV file that an engine wrote, which is then removed."""
    answer = pyarrow.csv.read_csv(path)
    path.unlink()
    rows = len(answer)
    if rows > LONG_ROWS:
        answer = answer.filter(pc.greater(answer[query.sample], SAMPLE_ABOVE))
    return digest(answer, query, rows)


def _fold(table: pa.Table, names: Iterable[str], seed: int | NDArray[np.int64]) -> Hashes:
    hashes = np.full(len(table), seed, np.uint64)
    for name in names:
        hashes = _mix(hashes * 3 + _mix(_bits(table[name])))
    return hashes


def _bits(column: pa.ChunkedArray) -> Hashes:
    """64 bits for each value, the same whichever type an engine chose to hold it."""
    kind = column.type
    if pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind):
        values = _numbers(column)
        return (np.where(np.isnan(values), np.nan, values) + 0.0).view(np.uint64)  # one NaN and 0
    return np.concatenate([np.empty(0, np.uint64), *map(_text_bits, column.chunks)])


def _numbers(column: pa.ChunkedArray) -> NDArray[np.float64]:
    return column.cast(pa.float64()).to_numpy()


def _text_bits(chunk: pa.Array) -> Hashes:
    if pa.types.is_dictionary(chunk.type):
        chunk = chunk.dictionary_decode()
    text = chunk.cast(pa.string()).fill_null("\x01")
    words = (pc.max(pc.binary_length(text)).as_py() or 0) // 8 + 1
    padded = pc.ascii_rpad(text, 8 * words, "\0")
    grid = np.frombuffer(padded.buffers()[2], np.uint64, len(text) * words).reshape(-1, words)
    # Taken last word first, padding leaves the hash at zero, so the chunk's width does not count.
    hashes = np.zeros(len(text), np.uint64)
    for word in grid.T[::-1]:
        hashes = _mix(hashes + word)
    return hashes


def _mix(bits: Hashes) -> Hashes:
    """Spreads each bit over all 64, one to one. Zero stays zero."""
    for _ in range(2):
        bits = (bits ^ (bits >> 32)) * np.uint64(0x9E3779B97F4A7C15)
    return bits ^ (bits >> 29)
