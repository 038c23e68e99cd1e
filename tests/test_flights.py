"""The flights example gives the tables that R's data.table gives, row for row."""

import json
import runpy
from pathlib import Path

import pytest

from ijby import DataTable

TESTS = Path(__file__).parent
IN_R = json.loads((TESTS / "flights_in_r.json").read_text())


@pytest.fixture(scope="module")
def tables() -> dict[str, DataTable]:
    return runpy.run_path(str(TESTS.parent / "examples" / "flights.py"))["tour"]()


def test_every_table_has_a_counterpart_in_r(tables: dict[str, DataTable]) -> None:
    assert list(tables) == list(IN_R)


@pytest.mark.parametrize("title", IN_R)
def test_table_matches_r(tables: dict[str, DataTable], title: str) -> None:
    columns = tables[title].to_dict()

    assert list(columns) == list(IN_R[title])
    for name, expected in IN_R[title].items():
        is_float = tables[title].dtypes[name] == "float64"
        assert columns[name] == (pytest.approx(expected, rel=1e-9) if is_float else expected), name
