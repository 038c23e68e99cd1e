"""The repr and the HTML of a table."""

import datetime
import os
import tracemalloc
from html.parser import HTMLParser
from unittest import mock

import numpy as np
import pyarrow as pa
import pytest
from exchanged import any_tables
from hypothesis import given
from hypothesis import strategies as st
from wcwidth import wcswidth

import ijby as dt
from ijby import Column, DataTable

AWKWARD = [
    "\x1b[31m",
    "a\nb",
    "\r",
    "\t",
    "\x9b",
    "\u202e",
    "\u2066",
    "\u2028",
    "\0",
    "<b>",
    "&lt;",
    "$x$",
]
WIDE = ["東京", "😀", "e\u0301", "❤\ufe0f", "한글", "🇫🇷", "x", "é" * 50, "東" * 50]
texts = st.lists(st.sampled_from(AWKWARD + WIDE), min_size=1, max_size=3).map("".join)


def lines_of(table, width=100):
    with mock.patch.dict(os.environ, COLUMNS=str(width)):
        return repr(table).split("\n")


class Page(HTMLParser):
    def __init__(self, table):
        super().__init__()
        self.tags, self.texts = set(), []
        self.feed(table._repr_html_())

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)

    def handle_data(self, data):
        self.texts.append(data)


def test_a_long_table_shows_its_ends_and_its_key():
    table = DataTable(k=range(1000), s="a", v=np.arange(1000) / 4, key="k").setindex("s", "v")

    lines = lines_of(table)

    assert lines[:3] == [
        "         k  s          v",
        "     int64  str  float64",
        "  0      0  a       0.00",
    ]
    assert lines[7] == "  …      …  …          …"
    assert lines[12:] == [
        "999    999  a     249.75",
        "[1,000 rows x 3 columns; key: k; index: s, v]",
    ]


def test_no_rows_and_no_columns():
    assert lines_of(DataTable()) == ["[0 rows x 0 columns]"]
    assert lines_of(DataTable(x=Column([], int))) == ["      x", "  int64", "[0 rows x 1 column]"]


@given(st.dictionaries(texts, texts, min_size=1, max_size=8), st.integers(20, 120))
def test_every_line_fits_and_a_terminal_obeys_none_of_it(cells, width):
    table = DataTable(cells, key=list(cells)[:2])

    lines = lines_of(table, width)

    assert all(line.isprintable() and wcswidth(line) <= width for line in lines)
    assert repr(table[:, 0]).isprintable()


@given(st.lists(st.sampled_from(WIDE), min_size=1, max_size=5), st.sampled_from(WIDE))
def test_wide_characters_line_up(cells, name):
    lines = lines_of(DataTable({name: cells, "n": 1}))

    assert len(set(map(wcswidth, lines[:-1]))) == 1


def test_columns_that_do_not_fit_are_named():
    table = DataTable({f"column{at}": [at] for at in range(6)})

    assert lines_of(table, 30) == [
        "   column0  column1  column2",
        "     int64    int64    int64",
        "0        0        1        2",
        "[1 row x 6 columns; 3 more:",
        " column3, column4, column5]",
    ]


def test_text_that_would_pass_for_something_else_is_quoted():
    lines = lines_of(DataTable({"": ["None", None, "", " a", "…"]}))

    assert [line[3:] for line in lines[:-1]] == ["''", "str", "'None'", "None", "''", "' a'", "'…'"]


def test_floats_show_no_digits_that_only_binary_rounding_made():
    lines = lines_of(DataTable(x=[1234567.891, 0.00012345678]))

    assert [line.split()[1] for line in lines[2:4]] == ["1234568", "0.0001234568"]


def test_times_show_every_digit():
    moments = Column(pa.array([1, -1, 10**9], pa.timestamp("ns", "Asia/Tokyo")))

    assert [line[3:] for line in lines_of(DataTable(t=moments))[2:-1]] == [
        "1970-01-01 09:00:00.000000001",
        "1970-01-01 08:59:59.999999999",
        "1970-01-01 09:00:01",
    ]
    assert "09:00:00.000000001+09:00" in repr(moments)


def test_negative_durations_read_as_such():
    spans = Column([datetime.timedelta(seconds=-90), datetime.timedelta(days=2, seconds=1)])

    assert repr(spans) == "Column([-0:01:30, 2 days, 0:00:01], duration[us])"
    assert (
        repr(Column(pa.array([-1], pa.duration("ns"))))
        == "Column([-0:00:00.000000001], duration[ns])"
    )


@pytest.mark.parametrize("text", AWKWARD)
def test_cells_names_and_types_stay_text(text):
    struct = pa.StructArray.from_arrays([[1]], [text])
    table = DataTable({text: dt.factor([text]), "s": struct}, key=text)
    escaped = repr(text)[1:-1]

    page = Page(table)

    assert page.tags == Page(DataTable(x=1)).tags
    assert sum(escaped in piece for piece in page.texts) == 5  # two cells, a name, a type, the key
    assert "".join([*page.texts, *lines_of(table), repr(table["s"])]).isprintable()
    assert 'class="tex2jax_ignore mathjax_ignore"' in table._repr_html_()


@given(any_tables())
def test_the_page_has_the_cells_of_the_repr(table):
    assert (
        " ".join(Page(table).texts).split()
        == " ".join(lines_of(table, 500))
        .replace(f"[{len(table)} row", f"{len(table)} row")[:-1]
        .split()
    )


def test_the_cost_does_not_grow_with_the_table():
    labels = Column(np.arange(100_000)).astype(str)
    long = DataTable(s=labels, c=dt.factor(labels), v=np.arange(100_000.0), huge="x" * 10**6)
    wide = DataTable({f"c{at}": labels for at in range(20_000)})
    repr(DataTable(warm="é"))

    tracemalloc.start()
    try:
        sizes = [len(repr(long)), len(repr(long["huge"])), len(long._repr_html_()), len(repr(wide))]
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()

    assert max(*sizes, peak) < 100_000
