"""What IPython completes, and what a type checker sees."""

import subprocess
import sys
from pathlib import Path

import pytest
from IPython.core.completer import IPCompleter

from ijby import Column, DataTable

ROOT = Path(__file__).parent.parent

PRELUDE = """
from ijby import EACHI, SD, Column, DataTable, J, N, by, f, having, keyby, let, on, order
DT = DataTable(g=["a", "b"], x=[1, 2], key="g")
Y = DataTable(g=["a"])
def first(x: list[int]) -> int: return x[0]
"""
GIVES = {
    "DataTable": [
        "DT[0]",
        "DT[1:]",
        "DT[[0, 1]]",
        "DT[f.x > 1]",
        'DT[order("x")]',
        'DT[J("a")]',
        "DT[Y]",
        'DT[["g", "x"]]',
        "DT[:, :]",
        'DT[0, ["x"]]',
        'DT[:, {"n": N}]',
        "DT[:, let(z=1)]",
        'DT[:, by("g")]',
        'DT[:, "x", by("g")]',
        'DT[:, f.x.sum(), keyby("g")]',
        'DT[:, first, by("g")]',
        'DT[:, N, by("g"), having(N > 0)]',
        'DT[Y, on("g")]',
        'DT[Y, ["x"], on("g")]',
        'DT[Y, N, on("g"), by(EACHI)]',
        'DT[Y, by(EACHI), on("g")]',
    ],
    "Column": [
        'DT[:, "x"]',
        "DT[[0], 1]",
        'DT[Y, "x", on("g")]',
        'DT[:, "x"][1:]',
        'DT[:, "x"] + 1',
    ],
    "Column | Any": ['DT["x"]', 'DT[f.x > 1, "x"]'],
    "Any": ['DT[0, "x"]', "DT[:, f.x.sum()]", "DT[:, SD]", 'DT[:, "x"][0]', 'DT[:, "x"].sum()'],
}


def test_mypy_knows_what_a_query_gives(tmp_path):
    checks = [f"assert_type({query}, {kind})" for kind in GIVES for query in GIVES[kind]]
    sample = "\n".join(["from typing import Any, assert_type", PRELUDE, *checks])
    command = [sys.executable, "-m", "mypy", "--follow-imports=silent", "sample.py"]
    (tmp_path / "sample.py").write_text(sample)
    (tmp_path / "mypy.ini").write_text(
        f"[mypy]\nmypy_path = {ROOT / 'src'}\ncache_dir = {ROOT / '.mypy_cache' / 'sample'}\n"
        "[mypy-pandas.*,polars.*,pyarrow.*,tqdm.*]\nfollow_imports = skip\n"
    )

    checked = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)

    assert checked.returncode == 0, checked.stdout


@pytest.mark.parametrize("kind", ["DataTable", "Column", "Column | Any"])
def test_the_queries_give_just_that(kind):
    names = {}
    exec(PRELUDE, names)

    assert {type(eval(query, names)) for query in GIVES[kind]} == {
        DataTable if kind == "DataTable" else Column
    }


@pytest.mark.parametrize("line", ['DT["arr', 'DT[:, "arr', 'DT[:5, "arr'])
def test_ipython_completes_names(line):
    completer = IPCompleter(namespace={"DT": DataTable(arr_delay=1, arr_time=2, origin="JFK")})
    completer.text_until_cursor = completer.line_buffer = line

    assert set(completer.dict_key_matches("arr")) == {"arr_delay", "arr_time"}
