"""Each engine's spelling of each query. Importing a module here starts that engine.

Peers get their best types and need not keep row order. Where the fastest spelling depends on the
size or the machine, a peer lists several and its best time counts; ijby has one. A spelling calls
the engine's own operations: grouping or searching by hand in NumPy would time NumPy.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa

from benchmarks.queries import CELLS_SET, TINY_REPEATS

Spelling = Callable[..., Any]
"""Takes a query's inputs and returns its answer, fully computed. Only this call is timed."""


@dataclass(frozen=True, slots=True)
class Engine:
    load: Callable[[str, pa.Table], Any]
    """Converts a named table, and keys the one named `keyed` on `k`."""
    to_arrow: Callable[[Any], pa.Table]
    """Converts an answer. In a join, the right table's clashing names end in `_right`."""
    queries: Mapping[str, Spelling | tuple[Spelling, ...]]
    """By name, or by `name/data` where a kind of data needs another spelling. The best go first."""
    from_arrow: Callable[[str, pa.Table], Any]
    """The quickest way to query a named table that has plain text. It is timed."""
    above: Callable[[Any, str, float], Any]
    """The rows of an answer in which a column is above a number."""
    value: Callable[[Any], Any] = lambda answer: answer[["value"]]
    """The columns that matter in an answer with a value for each row."""
    prepare: Callable[[str, Any], Any] = lambda query, table: table
    """What a run of the named query is given in place of a loaded table."""
    store: Callable[[pa.Table, Path], None] | None = None
    """Writes `ledger` in the engine's own format. Its queries are given that path."""

    def spellings(self, query: str, data: str) -> tuple[Spelling, ...]:
        found = self.queries.get(f"{query}/{data}") or self.queries.get(query, ())
        return found if isinstance(found, tuple) else (found,)


def repeated(spelling: Spelling) -> Spelling:
    def run(*inputs: Any) -> Any:
        for _ in range(TINY_REPEATS):
            answer = spelling(*inputs)
        return answer

    return run


def cells(rows: int) -> range:
    """The rows that `set` writes to: as many as it can of 20,000, spread over the table."""
    return range(0, rows, max(rows // CELLS_SET, 1))[:CELLS_SET]


def rename_clashes(answer: pa.Table, prefix: str) -> pa.Table:
    """The shared names for the result of `right[left]`, which prefixes the left table's columns."""
    names = answer.column_names
    return answer.rename_columns(
        [f"{name}_right" if prefix + name in names else name.removeprefix(prefix) for name in names]
    )
