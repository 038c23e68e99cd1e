"""Time ijby against its peers, and exit with 1 if any query fails or any answers differ."""

import argparse
import sys
import tempfile
from collections.abc import Callable, Collection
from pathlib import Path

from benchmarks import plan
from benchmarks.chart import chart
from benchmarks.kinds import KINDS, STANDARD
from benchmarks.queries import CORE, QUERIES
from benchmarks.record import Record, import_seconds
from benchmarks.report import report
from benchmarks.run import OURS, PEERS, Case, build, problems, run, version
from benchmarks.tables import MAX_ROWS, MIN_ROWS


def main(arguments: list[str] | None = None) -> int:
    parser = _parser()
    options = parser.parse_args(arguments)
    if options.build and not options.folder:
        parser.error("--build needs a --folder")
    earlier = options.against and _read(parser, options.against, options.rows)
    if options.show:
        record = _read(parser, options.show[0])
        for path in options.show[1:]:
            record.add(_read(parser, path, record.rows))
    elif options.build:
        build(_cases(parser, options), list(_versions(parser, options)), options.folder.resolve())
        return 0
    else:
        record = _measure(parser, options)
    if earlier:
        record.borrow_peers(earlier)
    print(report(record), flush=True)
    if options.chart:
        options.chart.write_text(chart(record))
    found = list(problems(record.results))
    for problem in found:
        print(problem, file=sys.stderr)
    return 1 if found else 0


def _read(parser: argparse.ArgumentParser, path: Path, rows: int | None = None) -> Record:
    try:
        record = Record.read(path)
    except (OSError, ValueError, KeyError) as error:
        parser.error(f"{path} does not hold saved results: {error}")
    if rows not in (None, record.rows):
        parser.error(f"{path} was measured at {record.rows:,} rows, not {rows:,}")
    return record


def _cases(parser: argparse.ArgumentParser, options: argparse.Namespace) -> list[Case]:
    names = [each for name in options.queries for each in (CORE if name == "core" else [name])]
    if unknown := [name for name in names if name not in QUERIES]:
        parser.error(f"{unknown[0]!r} is not one of {', '.join(QUERIES)}")
    if not MIN_ROWS <= options.rows <= MAX_ROWS:
        parser.error(f"--rows must be from {MIN_ROWS:,} to {MAX_ROWS:,}")
    if options.runs < 1:
        parser.error("--runs must be at least 1")
    planned = (c for part in options.parts for c in plan.cases(part, options.data, options.rows))
    cases = [case for case in dict.fromkeys(planned) if not names or case.query in names]
    if not cases:
        parser.error("none of these queries is measured by these --parts on this --data")
    return cases


def _measure(parser: argparse.ArgumentParser, options: argparse.Namespace) -> Record:
    cases = _cases(parser, options)
    record = Record(options.rows, options.runs, _versions(parser, options))
    if "small" in options.parts and OURS in record.versions and not options.queries:
        record.import_seconds = import_seconds()
    with tempfile.TemporaryDirectory(prefix="ijby-benchmarks-") as temporary:
        folder = (options.folder or Path(temporary)).resolve()
        for _ in run(cases, list(record.versions), options.runs, folder, record.results):
            if options.save:
                record.save(options.save)
    return record


def _versions(parser: argparse.ArgumentParser, options: argparse.Namespace) -> dict[str, str]:
    peers = PEERS if options.peers is None else options.peers
    versions = {}
    for engine in peers if options.peers_only else [OURS, *peers]:
        if found := version(engine):
            versions[engine] = found
        elif engine == OURS or options.peers is not None:
            parser.error(f"{engine} is not installed")
        else:
            print(f"{engine} is not installed, and is left out", file=sys.stderr)
    if len(versions) < 2 and not options.against:
        print("With fewer than two engines, answers are not checked", file=sys.stderr)
    return versions


def _some_of(known: Collection[str]) -> Callable[[str], list[str]]:
    def parse(text: str) -> list[str]:
        names = {"all": known, "none": ()}.get(text, text.split(","))
        if unknown := [name for name in names if name not in known]:
            raise argparse.ArgumentTypeError(f"{unknown[0]!r} is not one of {', '.join(known)}")
        return [name for name in known if name in names]

    return parse


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks",
        description=__doc__,
        epilog="Lists are written a,b or all. "
        "Rscript is looked for in the environment variable RSCRIPT, then on the PATH.",
    )
    add = parser.add_argument
    parts = "; ".join(f"{name}: {about}" for name, about in plan.PARTS.items())
    add("queries", nargs="*", metavar="QUERY", help=f"core, {', '.join(QUERIES)} (default: all)")
    add("--parts", type=_some_of(plan.PARTS), default=["time"], help=f"{parts} (default: time)")
    add("--data", type=_some_of(KINDS), default=[STANDARD], help=f"for time: {', '.join(KINDS)}")
    add("--rows", type=int, default=10_000_000, help="default: %(default)s")
    add("--runs", type=int, default=2, help="the best counts (default: 2)")
    add("--peers", type=_some_of(PEERS), help=f"{', '.join(PEERS)} or none (default: installed)")
    add("--peers-only", action="store_true", help="leave ijby out")
    add("--folder", type=Path, help="keep the built tables here, for later runs")
    add("--build", action="store_true", help="only build the tables")
    add("--save", type=Path, metavar="JSON", help="save the results, as they come")
    add(
        "--against",
        type=Path,
        metavar="JSON",
        help="take peers that are not run from saved results",
    )
    add("--show", type=Path, nargs="+", metavar="JSON", help="only report saved results")
    add("--chart", type=Path, metavar="SVG", help="draw the scores")
    return parser


if __name__ == "__main__":
    sys.exit(main())
