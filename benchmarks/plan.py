"""The cases that each part of the benchmark measures."""

from collections.abc import Iterator, Sequence

from benchmarks.kinds import KINDS, STANDARD
from benchmarks.queries import BESIDE, GROUP_BYS, JOINS, ON_DISK, SCORED, SPELT
from benchmarks.run import Case
from benchmarks.tables import MAX_ROWS, MIN_ROWS

PARTS = {
    "time": "each query against the peers",
    "memory": "peak extra memory, on Linux",
    "threads": "all cores against one",
    "small": "set, updates, import, and the spellings of one query",
    "growth": "nonequi, melt, dcast, rolling and overlap at a tenth of the rows",
    "large": "the group-bys and roll at ten times the rows",
    "disk": "a stored table of ten times the rows, beside DuckDB's file and Parquet",
}

HEAVY = ("g3", "g5", "g6", "g8", "g10", "j3", "j5", "sparse_group", "sparse_join", "sort", "roll")


def cases(part: str, data: Sequence[str], rows: int) -> Iterator[Case]:
    def standard(names: Sequence[str], measure: str, *sizes: int) -> Iterator[Case]:
        sizes = [size for size in sizes or [rows] if MIN_ROWS <= size <= MAX_ROWS]
        return (Case(name, STANDARD, size, measure) for size in sizes for name in names)

    match part:
        case "time":
            for kind in filter(data.__contains__, KINDS):
                names = filter(KINDS[kind].queries.__contains__, SCORED | BESIDE)
                yield from (Case(name, kind, rows) for name in names)
        case "memory":
            yield from standard([*GROUP_BYS, *JOINS, "setkey"], "memory")
        case "threads":
            for measure in "alone", "one thread":
                yield from standard([*HEAVY, "nonequi", "fread", "fwrite"], measure)
        case "small":
            yield from standard(["set", *SPELT], "time")
            yield from standard(["update"], "alone", rows // 10, rows)
        case "growth":
            yield from standard(["nonequi", *BESIDE], "alone", rows // 10, rows)
        case "large":
            yield from standard([*GROUP_BYS, "roll"], "alone", rows, rows * 10)
        case "disk":
            yield from standard(list(ON_DISK), "time", rows * 10)
