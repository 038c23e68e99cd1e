"""The pages for users of R, pandas and Polars: their spellings run, and no export is left out."""

import ast
import re
from pathlib import Path

import pytest

from ijby import Expr

TESTS = Path(__file__).parent
DOCS = TESTS.parent / "docs"
SETUP_OF = {
    "coming-from-r.md": "coming-from-r.md",
    "r-exports.md": "coming-from-r.md",
    "coming-from-pandas.md": "coming-from-pandas.md",
}
PHRASE_TABLE = re.compile(r"^\|.*\| (?:Python|ijby) \|\n\|[-|]+\n((?:\|.*\n)+)", re.MULTILINE)


def rows_of(page):
    tables = PHRASE_TABLE.findall((DOCS / page).read_text("utf-8"))
    return [line[2:-2].split(" | ") for table in tables for line in table.splitlines()]


def spellings_in(cell):
    """The code that a cell starts with. Whatever follows is a remark."""
    code = re.match(r"(`[^`]+`(, )?)*", cell)[0]
    return re.findall("`([^`]+)`", code.replace(r"\|", "|"))


def tables_for(page):
    text = (DOCS / SETUP_OF[page]).read_text("utf-8")
    exec(re.search(r"```python\n(.*?)```", text, re.DOTALL)[1], names := {})
    return names


def answer(code, names):
    """The value of the last statement, where a bare expression is `j`; or else `DT`."""
    *earlier, last = map(ast.unparse, statements := ast.parse(code).body)
    exec("\n".join(earlier), names)
    if not isinstance(statements[-1], ast.Expr):
        exec(last, names)
        return names["DT"]
    value = eval(last, names)
    return names["DT"][:, value] if isinstance(value, Expr) else value


@pytest.mark.parametrize(
    ("page", "code"),
    [(page, code) for page in SETUP_OF for row in rows_of(page) for code in spellings_in(row[-1])],
)
def test_each_spelling_gives_an_answer(page, code, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    value = answer(code, tables_for(page))

    assert not callable(value)  # as a method would be, without its parentheses


@pytest.mark.parametrize("page", SETUP_OF)
def test_each_page_has_spellings_to_run(page):
    assert sum(bool(spellings_in(row[-1])) for row in rows_of(page)) > 30


def test_every_export_of_data_table_has_a_row():
    exports = set((TESTS / "r_exports.txt").read_text("utf-8").split())  # those of version 1.18
    code = " ".join(code for row in rows_of("r-exports.md") for code in spellings_in(row[0]))

    calls_symbols_and_operators = re.findall(r"[\w.]+(?=\()|(?<!\w)\.[\w.]+|%\w+%|:=", code)

    assert len(exports) > 100
    assert exports - set(calls_symbols_and_operators) == set()
