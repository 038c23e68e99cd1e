"""Compares ijby with R's data.table on random queries, and exits with 1 if any answers differ."""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from oracle.compare import difference
from oracle.queries import case

HERE = Path(__file__).parent
RSCRIPT = os.environ.get("RSCRIPT") or "Rscript"


def answers_of_r(scripts: list[str]) -> list[dict]:
    """If R itself crashes, that is the case's answer, and a new process takes the rest."""
    answers: list[dict] = []
    while len(answers) < len(scripts):
        with tempfile.TemporaryDirectory() as folder:
            (path := Path(folder, "cases.R")).write_text(
                "\n".join(scripts[len(answers) :]) + "\n", "utf-8"
            )
            command = [RSCRIPT, HERE / "answer.R", path]
            done = subprocess.run(command, capture_output=True)
        if done.returncode > 0:
            sys.exit(done.stderr.decode())
        answers += map(json.loads, done.stdout.splitlines())
        answers += [{"error": "a crash"}] * (done.returncode < 0)
    return answers


def main() -> int:
    epilog = (
        "It needs R, data.table and jsonlite. RSCRIPT names Rscript, if that is not on the PATH."
    )
    parser = argparse.ArgumentParser(prog="python -m oracle", description=__doc__, epilog=epilog)
    parser.add_argument("--count", type=int, default=20_000, help="default: %(default)s")
    parser.add_argument("--first", type=int, default=0, help="the first case's seed")
    parser.add_argument("--record", type=Path, metavar="JSONL", help="save R's answers")
    options = parser.parse_args()
    if not shutil.which(RSCRIPT):
        parser.error(f"{RSCRIPT} was not found. {epilog}")
    cases = {seed: case(seed) for seed in range(options.first, options.first + options.count)}
    answers = dict(zip(cases, answers_of_r([each.script for each in cases.values()]), strict=True))
    if options.record:
        lines = ({"seed": seed, "r": cases[seed].theirs, **answers[seed]} for seed in cases)
        options.record.write_text("".join(json.dumps(line) + "\n" for line in lines))
    differing = 0
    for seed, each in cases.items():
        try:
            problem = difference(each, answers[seed])
        except Exception as error:
            problem = f"ijby raised {error!r}"
        if problem:
            differing += 1
            print(f"{seed}: {each.theirs}\n    {problem}")
    print(f"{differing:,} of {len(cases):,} answers differ.")
    return 1 if differing else 0


if __name__ == "__main__":
    sys.exit(main())
