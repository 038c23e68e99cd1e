"""Measures the engines one at a time, spends little on hopeless peers, and compares the answers."""

import importlib.metadata
import importlib.util
import math
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from benchmarks import exchange_r, kinds
from benchmarks.digest import Digest
from benchmarks.kinds import KINDS, STANDARD
from benchmarks.process import NO_CACHES, Process
from benchmarks.queries import QUERIES
from benchmarks.tables import MIN_ROWS

OURS = "ijby"
PEERS = ("polars", "duckdb", "pandas", "r")  # the likeliest to be fastest go first

SLOW = 3
"""A peer this many times behind the fastest so far gets no second run and no further spelling."""
HOPELESS, LEAST_LIMIT, MOST_LIMIT = 5, 10.0, 120.0
"""A peer is stopped when so many times behind the fastest so far, within these seconds."""
CONTENDER = 2
"""On other data, R and pandas run where they came within this of the fastest on the standard."""

ENVIRONMENTS = {"time": {}, "alone": {}, "one thread": {"IJBY_THREADS": "1"}, "memory": NO_CACHES}


class Case(NamedTuple):
    query: str
    data: str
    rows: int
    measure: str = "time"
    """`time` or `memory` of every engine, or the time of ijby `alone` or on `one thread`."""


@dataclass(slots=True)
class Outcome:
    figures: list[float] = field(default_factory=list)
    """Seconds, or bytes, for each spelling that was tried."""
    digests: list[Digest] = field(default_factory=list)
    stopped_at: float | None = None
    error: str | None = None

    @property
    def best(self) -> float:
        return min(self.figures, default=math.inf)


Results = dict[Case, dict[str, Outcome]]
"""Outcomes by case, then by engine."""


def version(engine: str) -> str | None:
    """The engine's version, or None if it is not installed."""
    if engine == "r":
        return exchange_r.version()
    try:
        return importlib.metadata.version(engine)
    except importlib.metadata.PackageNotFoundError:
        return "from source" if importlib.util.find_spec(engine) else None


def best_peer(outcomes: dict[str, Outcome]) -> float:
    return min((each.best for engine, each in outcomes.items() if engine != OURS), default=math.inf)


def build(cases: Sequence[Case], engines: Sequence[str], folder: Path) -> None:
    """Builds now the tables that `run` would build when it came to them."""
    for case in cases:
        for name in QUERIES[case.query].inputs:
            path = kinds.file(name, case.data, case.rows, folder)
            if "r" in engines and case.measure == "time" and KINDS[case.data].all_peers:
                exchange_r.export(path)


def run(
    cases: Sequence[Case], engines: Sequence[str], runs: int, folder: Path, results: Results
) -> Iterator[None]:
    """Adds to `results`, and yields after each engine's turn, so that the caller can save them."""
    # The standard data goes first, as it shows which peers contend. A table is loaded once a turn.
    batches: dict[tuple[str, bool], dict[str, list[Case]]] = {}
    for case in cases:
        families = batches.setdefault((case.measure, case.data == STANDARD), {})
        families.setdefault(QUERIES[case.query].inputs[0], []).append(case)
    for (measure, _), families in batches.items():
        for engine in engines if measure in ("time", "memory") else {OURS} & set(engines):
            with closing(Process(engine, ENVIRONMENTS[measure])) as process:
                for name, family in families.items():
                    start = time.perf_counter()
                    _run_family(process, family, runs, folder, results)
                    seconds = time.perf_counter() - start
                    if seconds > 1:
                        print(f"{engine}: {measure} on {name}, {seconds:.0f} s", file=sys.stderr)
                    if engine == "r":  # its collector slows with every string that it has seen
                        process.close()
            yield


def _run_family(
    process: Process, cases: list[Case], runs: int, folder: Path, results: Results
) -> None:
    if cases[0].measure == "memory":  # so that code and threads are resident before it is counted
        for case in cases:
            rows = max(case.rows // 20, MIN_ROWS)  # on too few, an engine starts no thread
            _outcome(process, case._replace(rows=rows), 1, folder, math.inf)
    for case in cases:
        if _contends(process.engine, case, results):
            outcomes = results.setdefault(case, {})
            outcome = _outcome(process, case, runs, folder, best_peer(outcomes))
            if outcome != Outcome():
                outcomes[process.engine] = outcome


def _contends(engine: str, case: Case, results: Results) -> bool:
    standard = results.get(case._replace(data=STANDARD), {})
    if engine not in ("r", "pandas") or KINDS[case.data].all_peers or engine not in standard:
        return True
    return standard[engine].best <= CONTENDER * best_peer(standard)


def _outcome(process: Process, case: Case, runs: int, folder: Path, fastest: float) -> Outcome:
    query, outcome = QUERIES[case.query], Outcome()
    racing = process.engine != OURS and case.measure == "time"
    limit = MOST_LIMIT
    try:
        for place in range(process.ask("count", case.query, case.data)):
            if racing and outcome.figures and outcome.best > SLOW * fastest:
                break
            files = [kinds.file(name, case.data, case.rows, folder) for name in query.inputs]
            if case.measure == "memory":
                process.prepare(case.query, case.data, place, files)
                outcome.figures.append(process.peak_bytes(limit))
                continue
            times = []
            for _ in range(runs):
                if racing:
                    limit = min(max(HOPELESS * fastest, LEAST_LIMIT), MOST_LIMIT)
                process.prepare(case.query, case.data, place, files)
                times.append(process.ask("run", limit=limit))
                fastest = min(fastest, *times)
                if racing and min(times) > SLOW * fastest:
                    break
            outcome.figures.append(min(times))
            if case.measure == "time":
                outcome.digests.append(process.digest(query, files))
    except TimeoutError:
        outcome.stopped_at = limit
    except ChildProcessError as error:
        outcome.error = str(error)
    return outcome


def problems(results: Results) -> Iterator[str]:
    """Every failure, and every answer that differs from the first peer's, or else the first."""
    for case, outcomes in results.items():
        where = f"{case.query} on {case.data} data"
        answers = []
        for engine, outcome in sorted(outcomes.items(), key=lambda item: item[0] == OURS):
            if outcome.error:
                yield f"{where}: {engine} failed.\n{outcome.error}"
            if outcome.stopped_at and engine == OURS:
                yield f"{where}: {engine} was stopped after {outcome.stopped_at:.0f} seconds."
            answers += [(engine, digest) for digest in outcome.digests]
        for engine, answer in answers[1:]:
            first, expected = answers[0]
            if difference := answer.difference(expected):
                yield f"{where}: {engine} and {first} disagree: {difference}."
