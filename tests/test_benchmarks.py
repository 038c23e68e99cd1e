import math

import numpy as np
import pyarrow as pa
import pytest

from benchmarks import kinds, plan, run, tables
from benchmarks.__main__ import main
from benchmarks.digest import digest
from benchmarks.queries import QUERIES, SCORED
from benchmarks.record import Record
from benchmarks.report import report
from benchmarks.run import Case, Outcome
from benchmarks.tables import MIN_ROWS

# These repeat one small query thousands of times, whatever the size.
REPEATED = ("lookup", "tiny", "disk_lookup", "raw_lookup")


def test_ijby_agrees_with_the_python_peers(tmp_path, capsys):
    saved, drawn = tmp_path / "results.json", tmp_path / "scores.svg"
    names = [name for name in QUERIES if name not in REPEATED]
    data = "standard,turned,missing,distinct,arrow"  # those with spellings of their own
    options = f"--rows {MIN_ROWS} --runs 1 --parts time,disk --data {data}"
    options += " --peers polars,duckdb,pandas"

    assert main([*names, *options.split(), "--save", str(saved)]) == 0

    printed = capsys.readouterr().out
    assert f"Geometric mean of the {len(SCORED.keys() - REPEATED)} scored" in printed
    assert "| disk_sum |" in printed
    for outcomes in Record.read(saved).results.values():
        assert len(outcomes) > 1
        assert all(outcome.digests for outcome in outcomes.values())
    assert main(["--show", str(saved), "--chart", str(drawn)]) == 0
    assert capsys.readouterr().out == printed
    assert ">nonequi<" in drawn.read_text()


@pytest.mark.parametrize("data", [name for name, kind in kinds.KINDS.items() if kind.changes])
def test_a_kind_of_data_changes_every_query_that_it_runs(data, tmp_path):
    def inputs(query, data):
        names = QUERIES[query].inputs
        return [tables.read(kinds.file(name, data, MIN_ROWS, tmp_path)) for name in names]

    for case in plan.cases("time", [data], MIN_ROWS):
        changed, standard = inputs(case.query, data), inputs(case.query, kinds.STANDARD)
        assert changed != standard
        assert list(map(len, changed)) == list(map(len, standard))


def test_digests_ignore_row_order_and_types_but_not_pairing():
    def of(ids, sums):
        return digest(pa.table({"k": ids, "v1": sums}), QUERIES["sparse_group"], len(ids))

    answer = of([1, 2, None], [0.1, 0.2, 0.0])
    assert answer.difference(of([np.nan, 2.0, 1.0], [None, 0.2, 0.1 + 1e-15])) is None
    assert answer.difference(of([1, 2, None], [0.2, 0.1, 0.0])) == "different values in v1"
    assert answer.difference(of([1, 2, 3], [0.1, 0.2, 0.0])) == "different values"


class Scripted:
    """A peer with two spellings, whose runs take the given seconds."""

    engine = "polars"

    def __init__(self, *seconds):
        self.seconds = list(seconds)

    def ask(self, request, *words, limit=None):
        if request == "count":
            return 2
        if (seconds := self.seconds.pop(0)) > limit:
            raise TimeoutError
        return seconds

    def prepare(self, *arguments):
        pass

    def digest(self, *arguments):
        return None


@pytest.mark.parametrize(
    ("fastest", "seconds", "figures", "stopped_at"),
    [
        (1, [2, 1.5, 2.5, 2], [1.5, 2], None),
        (1, [4], [4], None),
        (math.inf, [1, 2, 4], [1, 4], None),
        (1, [11], [], 10),
    ],
)
def test_little_is_spent_on_a_slow_peer(fastest, seconds, figures, stopped_at, tmp_path):
    peer = Scripted(*seconds)
    outcome = run._outcome(peer, Case("g1", kinds.STANDARD, MIN_ROWS), 2, tmp_path, fastest)
    assert (outcome.figures, outcome.stopped_at, peer.seconds) == (figures, stopped_at, [])


def test_scores_against_saved_peers_are_marked():
    case = Case("g1", kinds.STANDARD, MIN_ROWS)
    before = {"ijby": Outcome([0.5]), "polars": Outcome([0.9, 0.6]), "r": Outcome(stopped_at=10)}
    earlier = Record(MIN_ROWS, 2, dict.fromkeys(before, "1"), results={case: before})
    record = Record(MIN_ROWS, 2, {"ijby": "2"}, results={case: {"ijby": Outcome([0.2])}})

    record.borrow_peers(earlier)

    assert "Not from one run" in report(record)
    assert "Not from one run" not in report(earlier)
    assert "| g1 | sum v1 by id1 | **200** | over 10 s | 600 | 3.0 |" in report(record)
