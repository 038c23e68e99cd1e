"""fwrite writes every value exactly, so that fread gives it back."""

import csv
import gzip
import io
import math
import os
import re
import threading
import warnings
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pytest
import strategies
from delimited import SMALL, SMALL_COLUMNS, many, tiny_pieces
from hypothesis import given
from hypothesis import strategies as st

import ijby as dt
from ijby.progress import Progress
from ijby.settings import override


def written(columns, **options):
    out = io.StringIO()
    dt.fwrite(dt.DataTable(columns), out, **options)
    return out.getvalue()


@pytest.mark.parametrize(
    ("values", "cells"),
    [
        ([True, False, None], ["TRUE", "FALSE", ""]),
        ([0, -7, 10**8, -(2**63)], ["0", "-7", "100000000", str(-(2**63))]),
        ([1.0, -0.0, 1e16, 1e-5, -math.inf, None], ["1.0", "-0.0", "1e+16", "1e-05", "-inf", ""]),
        (np.array([0.1], np.float32), ["0.10000000149011612"]),
        (
            ["007", "", "NA", None, " a", 'a"b', "a;b"],
            ["007", '""', '"NA"', "", '" a"', '"a""b"', '"a;b"'],
        ),
        ([date(2024, 2, 29), date.min], ["2024-02-29", "0001-01-01"]),
        ([time(9, 30), time(0, 0, 1, 250_000)], ["09:30:00", "00:00:01.250"]),
        ([datetime(1969, 12, 31, 23, 59, 59, 1)], ["1969-12-31T23:59:59.000001"]),
        ([datetime(2024, 1, 5, tzinfo=UTC)], ["2024-01-05T00:00:00Z"]),
        ([timedelta(0), timedelta(1), -timedelta(seconds=61.5)], ["PT0S", "P1DT0S", "-PT1M1.500S"]),
        (pa.array([Decimal("1.50"), None]), ["1.50", ""]),
    ],
)
def test_how_each_type_is_written(values, cells):
    text = written({"id": list(range(len(cells))), "x": values})
    assert text.splitlines() == ["id,x", *(f"{row},{cell}" for row, cell in enumerate(cells))]


@pytest.mark.parametrize(
    ("options", "text"),
    [
        ({"sep": ";", "dec": ","}, "s;x\na b;1,125\nc;\n"),
        ({"sep": ";"}, "s;x\na b;1.1250\nc;\n"),
        ({"sep": " "}, '"s" "x"\n"a b" 1.125\n"c" NA\n'),
        ({"na": "NA"}, '"s","x"\n"a b",1.125\n"c",NA\n'),
        ({"quote": True, "header": False}, '"a b",1.125\n"c",\n'),
        ({"quote": False, "na": "?"}, "s,x\na b,1.125\nc,?\n"),
    ],
)
def test_options(options, text):
    assert written({"s": ["a b", "c"], "x": [1.125, None]}, **options) == text


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"dec": ","}, "occurs within values"),
        ({"sep": "::"}, "one ASCII character"),
        ({"na": "a,b"}, "must not hold"),
        ({"quote": False}, "column 's' has 'a,b'"),
        ({"header": "no"}, "True or False"),
    ],
)
def test_a_refused_write_leaves_the_file(options, message, tmp_path):
    path = tmp_path / "t.csv"
    path.write_text("old")
    with tiny_pieces(), pytest.raises(dt.Error, match=message):
        dt.fwrite(dt.DataTable(s=["a"] * 20 + ["a,b"]), path, **options)
    assert (path.read_text(), os.listdir(tmp_path)) == ("old", ["t.csv"])


@pytest.mark.parametrize("append", [False, True])
def test_ctrl_c_leaves_the_file(append, tmp_path, monkeypatch):
    def interrupt(bar, steps):
        raise KeyboardInterrupt

    path = tmp_path / "t.csv"
    path.write_text(SMALL)
    monkeypatch.setattr(Progress, "advance", interrupt)
    with tiny_pieces(), pytest.raises(KeyboardInterrupt):
        dt.fwrite(dt.DataTable(SMALL_COLUMNS), path, append=append)
    assert (path.read_text(), os.listdir(tmp_path)) == (SMALL, ["t.csv"])


def test_for_excel_no_text_runs_as_a_formula():
    text = written({"=a": ["=1+1", " @b", "-c,d", "e"], "n": [-1, 2, 3, 4]}, excel=True)
    assert text == "\ufeff'=a,n\n'=1+1,-1\n\"' @b\",2\n\"'-c,d\",3\ne,4\n"


@pytest.mark.parametrize("name", ["t.csv", "t.csv.gz", "t.zst", "t.bz2", "t.xz"])
@pytest.mark.parametrize("excel", [False, True])
def test_compressing_and_appending(name, excel, tmp_path):
    table, path = dt.DataTable(SMALL_COLUMNS), tmp_path / name
    with tiny_pieces():
        for _ in range(3):
            dt.fwrite(table, path, append=True, excel=excel)
    assert dt.fread(path).to_dict() == {name: 3 * cells for name, cells in SMALL_COLUMNS.items()}
    assert (b"id,item\n1,bolt" in path.read_bytes()) == (name == "t.csv")


def test_gzip_reads_what_is_written(tmp_path):
    dt.fwrite(dt.DataTable(SMALL_COLUMNS), tmp_path / "t.gz")
    assert gzip.decompress((tmp_path / "t.gz").read_bytes()) == SMALL.encode()


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (b"", b"a,b\n3,4\n"),
        (b"a,b\n1,2", b"a,b\n1,2\n3,4\n"),
        (b"a,b\r\n1,2\r\n", b"a,b\r\n1,2\r\n3,4\r\n"),
        (b"1,2\n1,1\n", b"1,2\n1,1\n3,4\n"),
    ],
)
def test_appending_goes_on_as_the_file_does(old, new, tmp_path):
    (path := tmp_path / "t.csv").write_bytes(old)
    dt.fwrite(dt.DataTable(a=[3], b=[4]), path, append=True)
    assert path.read_bytes() == new


@pytest.mark.parametrize("old", ["b,a\n1,2\n", "a;b\n1;2\n", "a,b,c\n", "1,2,3\n"])
def test_appending_checks_the_columns(old, tmp_path):
    (path := tmp_path / "t.csv").write_text(old)
    with pytest.raises(dt.Error, match="the table has 'a', 'b'"):
        dt.fwrite(dt.DataTable(a=[3], b=[4]), path, append=True)
    assert path.read_text() == old


@pytest.mark.parametrize(
    ("columns", "text"),
    [
        ({"1": [2], "2": [3]}, '"1","2"\n2,3\n'),
        ({"a": ["b"], "007": ["008"]}, '"a","007"\nb,008\n'),
        ({"a": ["---", "b"], "c": ["---", "d"]}, '"a","c"\n---,---\nb,d\n'),
        ({"a b": ["1 2", "3 4"]}, '"a b"\n"1 2"\n"3 4"\n'),
    ],
)
def test_quotes_keep_a_table_from_being_misread(columns, text):
    assert written(columns) == text
    assert dt.fread(text=text).to_dict() == columns


def test_standard_output_and_binary_files(capsys):
    table, out = dt.DataTable(SMALL_COLUMNS), io.BytesIO()
    dt.fwrite(table)
    dt.fwrite(table, out)
    assert capsys.readouterr().out == out.getvalue().decode() == SMALL


def test_tables_without_rows_or_columns():
    assert (written({}), written({"a": [], "b": []})) == ("", "a,b\n")


SHORT_DECIMALS = st.builds(lambda n, k: n / 10**k, st.integers(0, 10**16), st.integers(0, 12))


@given(st.lists(st.floats(allow_nan=False) | SHORT_DECIMALS, min_size=1, max_size=40))
def test_floats_are_written_as_python_writes_them(values):
    assert written({"x": values}, header=False).split() == list(map(repr, values))


@pytest.mark.parametrize("unit", ["D", "s", "ms", "us", "ns"])
def test_dates_are_written_as_numpy_writes_them_and_come_back(unit):
    limit = {"D": 2**31 - 1, "s": 2**42, "ms": 2**52}.get(unit, 2**63 - 1)
    random = np.random.default_rng(0)
    steps = random.integers(-limit, limit, 500) >> random.integers(0, 30, 500)
    moments = np.append(steps, [-limit, limit]).astype(f"M8[{unit}]")
    table = dt.DataTable(x=moments)
    text = written(table)
    cells = [cell.rstrip("Z") for cell in text.split()[1:]]
    assert all(np.datetime64(c, unit) == m for c, m in zip(cells[:-2], moments, strict=False))
    assert dt.fread(text=text, dtypes=table.dtypes).to_arrow() == table.to_arrow()


WORDS = [
    "a",
    "b c",
    " ",
    "  ",
    ",",
    ";",
    "\t",
    "|",
    '"',
    "\r\n",
    "\n",
    "\r",
    "#",
    "# ",
    "\ufeff",
    "é",
]
WORDS += ["NA", "007", "1", "2024", "1.5", "1,234", "TRUE", "---", "sep=;", "Source: x", "(2 rows)"]
TEXTS = st.lists(st.sampled_from(WORDS), max_size=3).map("".join)
MARKS = st.sampled_from(
    [
        {},
        {},
        {"na": "NA"},
        {"sep": "\t"},
        {"sep": "|", "dec": ","},
        {"sep": ";"},
        {"sep": ";", "dec": ","},
    ]
)


@st.composite
def awkward_tables(draw):
    names = draw(st.lists(TEXTS.filter(bool), min_size=1, max_size=3, unique=True))
    size = draw(st.integers(0, 8))
    texts, floats = (
        st.lists(st.none() | values, min_size=size, max_size=size).map(
            lambda v, t=dtype: dt.Column(v, t)
        )
        for values, dtype in [(TEXTS, "str"), (st.sampled_from([1.125, 12.345, 2022.0]), "float64")]
    )
    kinds = st.sampled_from([texts, texts, floats, strategies.columns(size=size)])
    return dt.DataTable({name: draw(draw(kinds)) for name in names})


def needs_dtypes(table):
    """Whether it has a uint64 beyond int64, or text that may read wholly as another type."""
    for name, values in table.to_dict().items():
        if table.dtypes[name] == "uint64" and any(value >= 2**63 for value in values if value):
            return True
        if table.dtypes[name].is_text:
            present = {value.strip(" ") for value in values if value} - {"", "NA"}
            if present and all(re.fullmatch(r"-?[1-9][\d,. ]*|TRUE", value) for value in present):
                return True
    return False


@many
@given(awkward_tables(), MARKS, st.integers(1, 30), st.integers(1, 5))
def test_what_is_written_comes_back(table, marks, size, rows):
    with tiny_pieces(size, rows):
        text = written(table, **marks)
        typed = dt.fread(text=text, dtypes=table.dtypes)
    assert text == written(table, **marks)
    assert (typed.dtypes, typed.to_dict()) == (table.dtypes, table.to_dict())
    if not needs_dtypes(table):
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "text is kept")
            assert dt.fread(text=text).to_dict() == table.to_dict()


@pytest.mark.parametrize("marks", [{}, {"quote": True}, {"na": "NA"}])
@pytest.mark.parametrize(
    "columns",
    [
        {"2023": ["007", "008"], "2024": ["010", "011"]},
        {"1": ["1,234", "2,345"]},
        {"1": [*["1,5"] * 2000, "late"]},
    ],
)
@pytest.mark.filterwarnings("ignore:text is kept", "ignore:the first line .* for names")
def test_names_and_text_that_both_look_like_numbers_come_back(columns, marks):
    text = written(columns, **marks)
    assert dt.fread(text=text).to_dict() == columns
    assert dt.fread(text=text, select=0).to_dict() == dict([next(iter(columns.items()))])


@given(st.lists(TEXTS, min_size=1, max_size=4), st.integers(1, 12))
def test_pythons_csv_reads_the_text(texts, repeats):
    text = written({"n": [1] * (len(texts) * repeats), "s": texts * repeats})
    rows = list(csv.reader(io.StringIO(text, newline=""), strict=True))
    assert [row[1] for row in rows[1:]] == texts * repeats


def test_a_file_object_is_used_only_on_the_thread_that_gave_it():
    class Bound(io.BytesIO):
        def write(self, content):
            threads.add(threading.get_ident())
            return super().write(content)

    threads, table = set(), dt.DataTable(n=range(20_000))
    with override(threads=4, chunk_bytes=256):
        dt.fwrite(table, file := Bound())

    assert threads == {threading.get_ident()}
    assert file.getvalue().split() == [b"n", *(b"%d" % n for n in range(20_000))]
