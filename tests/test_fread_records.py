"""fread cuts records where Python does, or says which line is wrong."""

import csv
import io
from datetime import datetime, timedelta, timezone
from typing import Any

import pytest
from delimited import many, read, tiny_pieces
from hypothesis import given
from hypothesis import strategies as st

import ijby as dt


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (b"3", "fields, 1 and not 2: '3'"),
        (b"3,nut,small", "fields, 3 and not 2: '3,nut,small'"),
        (b'3,"cut', "never closed: '3,\"cut'"),
        (b'3,"Best" offer', "quote.*'3,\"Best\" offer'"),
        (b"3,caf\xe9", "not UTF-8: '3,caf\ufffd'.*encoding="),
    ],
)
@pytest.mark.parametrize("size", [1, 7, 1000])
def test_damage_raises_with_its_line(line: bytes, message: str, size: int):
    content = b'a,b\r\n1,"two\nlines"\r\n\r\n' + line + b"\r\n4,x\r\n" * 50
    with tiny_pieces(size), pytest.raises(dt.Error, match=f"line 5 of the file .*{message}"):
        dt.fread(io.BytesIO(content), select="a")


ZONES = st.integers(-1439, 1439).map(lambda minutes: timezone(timedelta(minutes=minutes)))
VALUES = [
    st.booleans(),
    st.integers(-(2**63), 2**63 - 1),
    st.floats(allow_nan=False),
    st.dates(),
    st.times(),
    st.datetimes(),
    st.datetimes(datetime(2, 1, 1), datetime(9998, 1, 1), timezones=ZONES),
    st.text('ab,"\r\né😀', min_size=1, max_size=20),
]


@st.composite
def tables(draw: st.DrawFn) -> dict[str, list[Any]]:
    rows = draw(st.integers(1, 30))
    kinds = draw(st.lists(st.sampled_from(VALUES), min_size=1, max_size=4))
    return {
        f'c"\n{at}': draw(st.lists(st.none() | kind, min_size=rows, max_size=rows))
        for at, kind in enumerate(kinds)
    }


@given(tables(), st.sampled_from(",;\t"), st.integers(1, 40), st.integers(1, 8), st.integers(0, 40))
def test_what_pythons_csv_writes_comes_back(
    columns: dict[str, list[Any]], sep: str, size: int, rows: int, nrows: int
):
    columns = {"row": list(range(len(next(iter(columns.values()))))), **columns}
    out = io.StringIO()
    csv.writer(out, delimiter=sep).writerows([columns, *zip(*columns.values(), strict=True)])
    with tiny_pieces(size, rows):
        assert read(out.getvalue(), sep=sep) == columns
        head = read(out.getvalue(), sep=sep, nrows=nrows)
    assert head == {name: values[:nrows] for name, values in columns.items()}


@many
@given(
    st.lists(st.sampled_from(["a", ",", '"', '""', "\r", "\n", ",a\n"])),
    st.integers(1, 9) | st.just(100),
)
def test_any_text_is_cut_as_pythons_csv_cuts_it(parts: list[str], size: int):
    text = "x,y\n1,2\n" + "".join(parts) + "\n3,4"
    try:
        rows = [row for row in csv.reader(io.StringIO(text, newline=""), strict=True) if row]
    except csv.Error:
        rows = [[]]
    with tiny_pieces(size):
        if all(len(row) == 2 for row in rows):
            found = dt.fread(text=text, skip=0, dtypes=str).rows()
            assert [[cell or "" for cell in row] for row in found] == rows[1:]
        else:
            with pytest.raises(dt.Error, match="line"):
                dt.fread(text=text, skip=0)


@many
@given(
    st.lists(
        st.sampled_from(b"a\x80\x8f\x90\x9f\xa0\xbf\xc1\xc2\xe0\xed\xef\xf0\xf4\xf5"), max_size=4
    )
)
def test_exactly_the_bytes_that_python_decodes_are_read(codes: list[int]):
    cell = b"a" * 70 + bytes(codes)
    source = io.BytesIO(b"x\n" + cell)
    if "\ufffd" in cell.decode(errors="replace"):
        with pytest.raises(dt.Error, match="UTF-8"):
            dt.fread(source)
    else:
        assert dt.fread(source).to_dict() == {"x": [cell.decode()]}


@given(st.lists(st.text('a,"\r\n #', max_size=70), min_size=1, max_size=12), st.integers(1, 300))
def test_quotes_may_fall_anywhere_in_a_block_of_bytes(cells, size):
    out = io.StringIO()
    csv.writer(out, quoting=csv.QUOTE_ALL).writerows([["x", "y"], *zip(cells, cells, strict=True)])
    with tiny_pieces(size):
        assert read(out.getvalue(), dtypes=str) == {"x": cells, "y": cells}
