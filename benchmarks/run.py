"""Runs each engine in a process of its own, one at a time, and compares the answers."""

import importlib.metadata
import importlib.util
import multiprocessing
import sys
import tempfile
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

from benchmarks import measure_r, tables
from benchmarks.measure import Failure, Outcome, measure
from benchmarks.queries import Query

OURS = "ijby"
PEERS = ("r", "polars", "duckdb", "pandas")

Results = dict[str, dict[str, Outcome]]
"""Outcomes by query, then by engine."""


def version(engine: str) -> str | None:
    """The engine's version, or None if it is not installed."""
    if engine == "r":
        return measure_r.version()
    try:
        return importlib.metadata.version(engine)
    except importlib.metadata.PackageNotFoundError:
        return "from source" if importlib.util.find_spec(engine) else None


def run(queries: Sequence[Query], engines: Sequence[str], rows: int, runs: int) -> Results:
    # A process holds only one set of inputs: R's collector slows with every string that is alive.
    batches: dict[tuple[str, ...], list[Query]] = {}
    for query in queries:
        batches.setdefault(query.inputs, []).append(query)
    results: Results = {query.name: {} for query in queries}
    with tempfile.TemporaryDirectory(prefix="ijby-benchmarks-") as folder:
        tables.write({name for inputs in batches for name in inputs}, rows, Path(folder))
        for batch in batches.values():
            for engine in engines:
                print(f"{engine}:", *(query.name for query in batch), file=sys.stderr)
                for name, outcome in _measure_apart(engine, batch, Path(folder), runs).items():
                    results[name][engine] = outcome
    return results


def _measure_apart(engine: str, batch: list[Query], folder: Path, runs: int) -> dict[str, Outcome]:
    work = measure_r.measure if engine == "r" else partial(measure, engine)
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        try:
            return process.submit(work, batch, folder, runs).result()
        except Exception as error:
            return {query.name: Failure(f"{type(error).__name__}: {error}") for query in batch}


def problems(results: Results) -> Iterator[str]:
    """Every failure, and every answer that differs from the last engine's, a peer if one ran."""
    for query, outcomes in results.items():
        answers = []
        for engine, outcome in outcomes.items():
            if isinstance(outcome, Failure):
                yield f"{query}: {engine} failed.\n{outcome.message}"
            else:
                answers += [(engine, timing.digest) for timing in outcome]
        for engine, answer in answers[:-1]:
            last, expected = answers[-1]
            if difference := answer.difference(expected):
                yield f"{query}: {engine} and {last} disagree: {difference}."
