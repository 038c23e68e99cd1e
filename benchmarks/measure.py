"""Times one of the Python engines, in the calling process."""

import gc
import importlib
import time
import traceback
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import pyarrow as pa

from benchmarks import tables
from benchmarks.digest import Digest, digest
from benchmarks.engines import Engine, Spelling
from benchmarks.queries import Query


@dataclass(frozen=True, slots=True)
class Timing:
    seconds: float
    digest: Digest


@dataclass(frozen=True, slots=True)
class Failure:
    message: str


Outcome = list[Timing] | Failure
"""A timing for each of an engine's spellings of a query: none, if it leaves the query out."""


def measure(package: str, queries: Sequence[Query], folder: Path, runs: int) -> dict[str, Outcome]:
    """Times queries that all have the same inputs."""
    engine: Engine = importlib.import_module(f"benchmarks.engines.with_{package}").ENGINE

    def load() -> list[Any]:
        read = {name: tables.read(name, folder) for name in queries[0].inputs}
        return [engine.load(n, t) if isinstance(t, pa.Table) else t for n, t in read.items()]

    inputs = load if engine.reload else cache(load)
    outcomes: dict[str, Outcome] = {}
    for query in queries:
        try:
            outcomes[query.name] = [
                _time(engine, query, spelling, inputs, runs)
                for spelling in engine.spellings(query.name)
            ]
        except Exception:
            outcomes[query.name] = Failure(traceback.format_exc())
    return outcomes


def _time(
    engine: Engine, query: Query, spelling: Spelling, load: Callable[[], list[Any]], runs: int
) -> Timing:
    times = []
    for _ in range(runs):
        answer = inputs = None  # freeing the last run's memory is no part of this run
        gc.collect()
        inputs = load()
        start = time.perf_counter()
        answer = spelling(*inputs)
        times.append(time.perf_counter() - start)
    return Timing(min(times), digest(engine.to_arrow(answer), query))
