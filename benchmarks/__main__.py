"""Time ijby against its peers, and exit with 1 if any query fails or any answers differ."""

import argparse
import sys

from benchmarks.queries import CORE, QUERIES
from benchmarks.report import report
from benchmarks.run import OURS, PEERS, problems, run, version
from benchmarks.tables import MAX_ROWS, MIN_ROWS


def main() -> int:
    parser = _parser()
    options = parser.parse_args()
    names = [each for name in options.queries for each in (CORE if name == "core" else [name])]
    peers = PEERS if options.peers is None else [p for p in options.peers.split(",") if p != "none"]
    for chosen, known in (names, QUERIES), (peers, PEERS):
        if unknown := [name for name in chosen if name not in known]:
            parser.error(f"{unknown[0]!r} is not one of {', '.join(known)}")
    if not MIN_ROWS <= options.rows <= MAX_ROWS:
        parser.error(f"--rows must be from {MIN_ROWS:,} to {MAX_ROWS:,}")
    if options.runs < 1:
        parser.error("--runs must be at least 1")

    versions = {}
    for engine in peers if options.peers_only else [OURS, *peers]:
        if found := version(engine):
            versions[engine] = found
        elif engine == OURS or options.peers is not None:
            parser.error(f"{engine} is not installed")
        else:
            print(f"{engine} is not installed, and is left out", file=sys.stderr)
    if len(versions) < 2:
        print("With fewer than two engines, answers are not checked", file=sys.stderr)

    queries = [QUERIES[name] for name in dict.fromkeys(names or QUERIES)]
    results = run(queries, list(versions), options.rows, options.runs)
    print(report(results, versions, options.rows, options.runs), flush=True)
    found_problems = list(problems(results))
    for problem in found_problems:
        print(problem, file=sys.stderr)
    return 1 if found_problems else 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks",
        description=__doc__,
        epilog="Rscript is looked for in the environment variable RSCRIPT, then on the PATH.",
    )
    parser.add_argument(
        "queries", nargs="*", metavar="QUERY", help=f"core, {', '.join(QUERIES)} (default: all)"
    )
    parser.add_argument("--rows", type=int, default=10_000_000, help="default: %(default)s")
    parser.add_argument("--runs", type=int, default=2, help="the best counts (default: 2)")
    parser.add_argument(
        "--peers", help=f"some of {','.join(PEERS)}, or none (default: those installed)"
    )
    parser.add_argument("--peers-only", action="store_true", help="leave ijby out")
    return parser


if __name__ == "__main__":
    sys.exit(main())
