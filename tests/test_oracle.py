"""Random queries, with the answers that R's data.table gave.

To record them anew: python -m oracle --count 1300 --record tests/oracle.jsonl
"""

import json
from pathlib import Path

import pytest

from ijby.settings import override
from oracle.compare import difference
from oracle.queries import KINDS, case

RECORDS = list(map(json.loads, (Path(__file__).parent / "oracle.jsonl").read_text().splitlines()))


@pytest.mark.parametrize("tuning", [{}, {"chunk_rows": 2, "threads": 3}])
@pytest.mark.parametrize("kind", range(len(KINDS)), ids=lambda at: KINDS[at].__name__)
def test_the_answers_are_those_of_r(kind, tuning):
    records = RECORDS[kind :: len(KINDS)]
    assert records
    for record in records:
        each = case(record["seed"])
        assert each.theirs == record["r"], "the queries have changed: record them anew"
        with override(**tuning):
            assert difference(each, record) is None, record["r"]


def test_a_wrong_answer_is_noticed():
    record = next(r for r in RECORDS if len(r.get("columns", {}).get("row", ())) > 1)
    turned = {name: values[::-1] for name, values in record["columns"].items()}
    assert "in R, and" in difference(case(record["seed"]), {"columns": turned})
