"""The results as Markdown."""

import os
import platform
from collections.abc import Mapping
from pathlib import Path
from statistics import geometric_mean

from benchmarks.measure import Failure, Outcome
from benchmarks.queries import CORE, QUERIES
from benchmarks.run import OURS, Results

TITLES = {"r": "data.table", "polars": "Polars", "duckdb": "DuckDB"}


def report(results: Results, versions: Mapping[str, str], rows: int, runs: int) -> str:
    titles = {engine: TITLES.get(engine, engine) for engine in versions}
    scores = {name: score for name, row in results.items() if (score := _score(row))}
    header = ["Query", "", *titles.values(), *(["Score"] if scores else [])]
    lines = [
        f"Milliseconds for {rows:,} rows, best of {runs}, on {_cores()} cores of {_processor()}.",
        ", ".join(f"{titles[engine]} {version}" for engine, version in versions.items())
        + f", Python {platform.python_version()}.",
        "",
        _line(header),
        "|---|---|" + "--:|" * (len(header) - 2),
    ]
    for name, row in results.items():
        fastest = min(filter(None, map(_best, row.values())), default=None)
        cells = [name, QUERIES[name].about, *(_cell(row[engine], fastest) for engine in versions)]
        if scores:
            cells.append(f"{scores[name]:.2f}" if name in scores else "")
        lines.append(_line(cells))
    return "\n".join(lines + _summary(scores))


def _summary(scores: Mapping[str, float]) -> list[str]:
    if not scores:
        return []
    lines = [
        "",
        "A score is the fastest peer's time over ijby's.",
        f"Geometric mean of the {len(scores)} scored: {geometric_mean(scores.values()):.2f}.",
    ]
    if all(name in scores for name in CORE):
        core = geometric_mean(scores[name] for name in CORE)
        lines.append(f"Geometric mean of the core set ({', '.join(CORE)}): {core:.2f}.")
    return lines


def _best(outcome: Outcome) -> float | None:
    if isinstance(outcome, Failure):
        return None
    return min((timing.seconds for timing in outcome), default=None)


def _score(row: Mapping[str, Outcome]) -> float | None:
    times = {engine: best for engine, outcome in row.items() if (best := _best(outcome))}
    ours = times.pop(OURS, None)
    return min(times.values()) / ours if ours and times else None


def _cell(outcome: Outcome, fastest: float | None) -> str:
    if (best := _best(outcome)) is None:
        return "failed" if isinstance(outcome, Failure) else ""
    text = f"{best * 1000:.{1 if best < 0.1 else 0}f}"
    return f"**{text}**" if best == fastest else text


def _line(cells: list[str]) -> str:
    return "| " + " | ".join(cells) + " |"


def _cores() -> int | None:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()


def _processor() -> str:
    info = Path("/proc/cpuinfo")
    for line in info.read_text().splitlines() if info.exists() else ():
        if line.startswith("model name"):
            return line.partition(":")[2].strip()
    return platform.processor() or platform.machine()
