"""Every example in the README, the docs and the docstrings runs, and prints what it shows."""

import datetime
import doctest
import inspect
import re
from pathlib import Path

import pytest

import ijby as dt
from ijby.cluster.table import PartitionedTable
from ijby.table.stored import StoredTable

ROOT = Path(__file__).parent.parent
EXAMPLE = re.compile(r"^```pycon\n(.*?)^```", re.MULTILINE | re.DOTALL)
PAGES = [
    page
    for page in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
    if EXAMPLE.search(page.read_text("utf-8"))
]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_print_what_the_page_shows(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "100")
    examples = "\n".join(EXAMPLE.findall(page.read_text("utf-8")))
    test = doctest.DocTestParser().get_doctest(examples, {}, page.name, str(page), 0)

    results = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(test)

    assert results.attempted > 0
    assert results.failed == 0


NAMES = {name: getattr(dt, name) for name in dt.__all__} | {"dt": dt}
NAMES |= {name: getattr(datetime, name) for name in ("date", "datetime", "timedelta")}
CLASSES = [dt.DataTable, StoredTable, PartitionedTable, dt.Expr, dt.Column]
CLASSES += [type(dt.f.x.str), type(dt.f.x.dt)]
PUBLIC = {name: each for name, each in NAMES.items() if name in dt.__all__ and callable(each)}
PUBLIC |= {"open": dt.open} | {
    f"{cls.__name__}.{name}": member
    for cls in CLASSES
    for name, member in inspect.getmembers(cls)
    if not name.startswith("_")
}
DOCSTRINGS = {inspect.getdoc(member): name for name, member in PUBLIC.items()}


@pytest.mark.parametrize("docstring", DOCSTRINGS, ids=DOCSTRINGS.get)
def test_each_public_name_has_an_example_that_runs(docstring, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    test = doctest.DocTestParser().get_doctest(docstring or "", dict(NAMES), "docstring", None, 0)

    results = doctest.DocTestRunner().run(test)

    assert results.attempted > 0
    assert results.failed == 0
