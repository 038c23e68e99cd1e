"""The results as Markdown: a short table for each part that was measured."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from statistics import geometric_mean

from benchmarks.digest import LONG_ROWS
from benchmarks.kinds import KINDS, STANDARD
from benchmarks.queries import BESIDE, CORE, ON_DISK, QUERIES, SCORED, SPELT
from benchmarks.record import Record
from benchmarks.run import CONTENDER, OURS, SLOW, Case, Outcome, best_peer

TITLES = {OURS: OURS, "r": "data.table", "polars": "Polars", "duckdb": "DuckDB", "pandas": "pandas"}
METHOD = (
    f"A peer's best spelling counts. A peer over {SLOW} times behind the fastest so far gets no "
    "second run and no further spelling. Answers are compared by their rows' count and hashes; "
    f"beyond {LONG_ROWS:,} rows, one row in a hundred is hashed."
)
SETKEY_BYTES_PER_ROW = 4 + 8  # the order, and the widest column

Rows = Mapping[str, dict[str, Outcome]]
"""Outcomes by query, then by engine."""


def report(record: Record) -> str:
    versions = ", ".join(f"{TITLES[engine]} {each}" for engine, each in record.versions.items())
    blocks = [f"{record.rows:,} rows, best of {record.runs}, on {record.machine}. {versions}."]
    if record.borrowed:
        blocks.append("**Not from one run:** the peers' figures were saved earlier.")
    blocks.append(METHOD)
    for section in _times, _other_data, _memory, _growth, _threads, _spellings, _small, _disk:
        blocks += section(record)
    return "\n\n".join(blocks)


def measured(
    record: Record, names: Iterable[str], data: str = STANDARD, measure: str = "time"
) -> Rows:
    found = {name: record.results.get(Case(name, data, record.rows, measure)) for name in names}
    return {name: outcomes for name, outcomes in found.items() if outcomes}


def scores(rows: Rows) -> dict[str, float]:
    ratios = {name: best_peer(row) / _ours(row) for name, row in rows.items()}
    return {name: ratio for name, ratio in ratios.items() if 0 < ratio < math.inf}


def _ours(row: Mapping[str, Outcome]) -> float:
    return row.get(OURS, Outcome()).best


def _times(record: Record) -> Iterator[str]:
    for names in SCORED, BESIDE:
        if not (rows := measured(record, names)):
            continue
        yield (
            "Milliseconds. A score is the fastest peer's time over ijby's."
            if names is SCORED
            else "Milliseconds for other work, which is not in the mean."
        )
        yield _race(rows)
        if names is SCORED and (scored := scores(rows)):
            yield _summary(scored)


def _race(rows: Rows) -> str:
    engines, scored = _engines(rows), scores(rows)
    lines = (
        [name, QUERIES[name].about, *_cells(row, engines, 1e3), _ratio(scored.get(name))]
        for name, row in rows.items()
    )
    return _table(["Query", "", *map(TITLES.get, engines), "Score"], lines, left=2)


def _disk(record: Record) -> Iterator[str]:
    size = record.rows * 10
    found = {name: record.results.get(Case(name, STANDARD, size)) for name in ON_DISK}
    if rows := {name: outcomes for name, outcomes in found.items() if outcomes}:
        yield (
            f"Milliseconds on {size:,} stored rows, in the system's cache. DuckDB reads its own "
            "file, and Polars the Parquet that it writes by default."
        )
        yield _race(rows)


def _summary(scored: Mapping[str, float]) -> str:
    worst = min(scored, key=scored.__getitem__)
    text = f"Geometric mean of the {len(scored)} scored: {geometric_mean(scored.values()):.2f}."
    if set(scored) > set(CORE):
        text += f" Of the core set: {geometric_mean(scored[name] for name in CORE):.2f}."
    return f"{text} Worst: {scored[worst]:.2f} ({worst})."


def _other_data(record: Record) -> Iterator[str]:
    kinds = {data: measured(record, SCORED, data) for data in KINDS if data != STANDARD}
    if not (kinds := {data: rows for data, rows in kinds.items() if rows}):
        return
    scored = {data: scores(rows) for data, rows in kinds.items()}

    def cell(data: str, name: str) -> str:
        if name in scored[data]:
            return _ratio(scored[data][name])
        ours = kinds[data].get(name, {}).get(OURS)
        return _figure(ours, 1e3) + " ms" * bool(ours and ours.figures)

    names = [name for name in SCORED if any(name in rows for rows in kinds.values())]
    lines = [[name, *(cell(data, name) for data in kinds)] for name in names]
    for title, summarise in ("**Mean**", geometric_mean), ("**Worst**", min):
        figures = (summarise(each.values()) if each else None for each in scored.values())
        lines.append([title, *map(_ratio, figures)])
    yield (
        "Scores on other data, for the queries that each kind changes. R and pandas are left out "
        f"where they took over {CONTENDER} times the fastest peer's time on the standard data, "
        f"except on {' and '.join(f'*{d}*' for d in list(KINDS)[1:] if KINDS[d].all_peers)}."
    )
    yield _table(["Query", *kinds], lines)
    yield " ".join(f"*{data}*: {KINDS[data].about}." for data in kinds)


def _memory(record: Record) -> Iterator[str]:
    if rows := measured(record, SCORED, measure="memory"):
        engines = _engines(rows)
        yield (
            "Peak extra megabytes: how far resident memory rises above the loaded tables, answer "
            "included, with each allocator set to return freed memory at once. "
            "A peer's leanest spelling counts."
        )
        lines = ([name, *_cells(row, engines, 1e-6)] for name, row in rows.items())
        yield _table(["Query", *map(TITLES.get, engines)], lines)
    for row in measured(record, ["setkey"], measure="memory").values():
        yield (
            f"`setkey` on `g` takes {_figure(row.get(OURS), 1e-6)} MB more; the order and its "
            f"widest column come to {_number(record.rows * SETKEY_BYTES_PER_ROW / 1e6)} MB."
        )


def _growth(record: Record) -> Iterator[str]:
    for small in record.rows // 10, record.rows:
        lines = []
        for name in SCORED | BESIDE:
            if pair := _pair(record, name, (small, "alone"), (small * 10, "alone")):
                lines.append([name, *_milliseconds(pair), _ratio(pair[1] / pair[0] / 10)])
        if lines:
            yield "ijby's milliseconds at two sizes, and how the time for each row grows."
            yield _table(["Query", f"{small:,}", f"{small * 10:,}", "Growth"], lines)


def _threads(record: Record) -> Iterator[str]:
    lines = []
    for name in SCORED:
        if pair := _pair(record, name, (record.rows, "one thread"), (record.rows, "alone")):
            lines.append([name, *_milliseconds(pair), _ratio(pair[0] / pair[1])])
    if lines:
        yield "ijby's milliseconds on one thread and on all cores."
        yield _table(["Query", "One", "All", "Gain"], lines)


def _spellings(record: Record) -> Iterator[str]:
    lines = []
    for name, row in measured(record, SPELT).items():
        if figures := row[OURS].figures:
            timed = zip(SPELT[name].spellings, _milliseconds(figures), strict=False)
            each = ", ".join(f"`{title}` {figure}" for title, figure in timed)
            lines.append([SPELT[name].about, each, _ratio(max(figures) / min(figures))])
    if lines:
        yield "Spellings of one query, and the slowest one's time over the fastest's."
        yield _table(["Query", "Milliseconds", "Spread"], lines, left=2)


def _small(record: Record) -> Iterator[str]:
    lines = []
    for row in measured(record, ["set"]).values():
        calls = {OURS: "DT.set", "pandas": "df.at"}
        each = ", ".join(f"{_figure(row[engine], 1e3)} ms by `{calls[engine]}`" for engine in row)
        lines.append(f"- {QUERIES['set'].about}: {each}.")
    sizes = record.rows // 10, record.rows
    if pair := _pair(record, "update", *((size, "alone") for size in sizes)):
        timed = zip(_milliseconds(pair), sizes, strict=True)
        each = ", ".join(f"{figure} ms in {size:,} rows" for figure, size in timed)
        lines.append(f"- {QUERIES['update'].about}: {each}.")
    if record.import_seconds:
        lines.append(f"- `import ijby` adds {_number(record.import_seconds * 1e3)} ms to NumPy's.")
    if lines:
        yield "\n".join(lines)


def _pair(record: Record, name: str, *cases: tuple[int, str]) -> list[float] | None:
    times = [_ours(record.results.get(Case(name, STANDARD, *case), {})) for case in cases]
    return None if math.inf in times else times


def _engines(rows: Rows) -> list[str]:
    return [engine for engine in TITLES if any(engine in row for row in rows.values())]


def _cells(row: Mapping[str, Outcome], engines: Sequence[str], scale: float) -> Iterator[str]:
    least = min(outcome.best for outcome in row.values())
    for outcome in map(row.get, engines):
        text = _figure(outcome, scale)
        yield f"**{text}**" if outcome and outcome.best == least < math.inf else text


def _figure(outcome: Outcome | None, scale: float) -> str:
    if outcome is None:
        return ""
    if outcome.figures:
        return _number(outcome.best * scale)
    return "failed" if outcome.error else f"over {outcome.stopped_at:.0f} s"


def _milliseconds(seconds: Iterable[float]) -> list[str]:
    return [_number(each * 1e3) for each in seconds]


def _number(number: float) -> str:
    return f"{number:.{2 if number < 1 else 1 if number < 10 else 0}f}"


def _ratio(ratio: float | None) -> str:
    return "" if ratio is None else f"{ratio:.{2 if ratio < 2 else 1}f}"


def _table(header: list[str], lines: Iterable[list[str]], left: int = 1) -> str:
    rule = "|" + "---|" * left + "--:|" * (len(header) - left)
    header_line, *rest = ("| " + " | ".join(cells) + " |" for cells in [header, *lines])
    return "\n".join([header_line, rule, *rest])
