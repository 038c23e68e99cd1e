"""Files that are long enough to be read a block at a time, and the memory that they take."""

import io
import random
import re
import tracemalloc

import numpy as np
import pytest
from delimited import column, read
from hypothesis import given
from hypothesis import strategies as st

import ijby as dt
from ijby import settings
from ijby.data import arrays

ENDS = st.sampled_from(["\n", "\r\n", "\r"])


def near_numbers(seed, count):
    choose = random.Random(seed)
    return ["".join(choose.choices("-.0019/:e", k=choose.randint(1, 11))) for _ in range(count)]


def test_short_numbers_read_as_pythons_do():
    choose = random.Random(0)
    ints = [choose.randint(-(10 ** (k % 12)), 10 ** (k % 12)) for k in range(3000)]
    floats = [f"{n / 997:.{choose.randint(0, 7)}f}" for n in ints if abs(n) < 10**10]
    for cells in ints, [n % 10_999 - 999 for n in ints], [7] * 20 + ints:
        assert column(list(map(str, cells))) == ("int64", cells)
    assert list(map(repr, column(floats)[1])) == [repr(float(text)) for text in floats]


@pytest.mark.filterwarnings("ignore:text is kept")
@pytest.mark.parametrize("usual", ["7", "77777", "7.5"])
def test_a_cell_reads_the_same_in_a_block_as_alone(usual):
    for cell in near_numbers(usual, 100):
        dtype, values = column([usual, cell])
        found, many = column([usual] * 120 + [cell] + [usual] * 300)
        assert (found, many[120]) == (dtype, values[1]), cell


@given(
    ENDS,
    ENDS,
    st.integers(0, 599),
    st.sampled_from(["1,é", '1,"a,b"', '1,5"', "1,", "1,NA", "", "# note", "1," + "long" * 9]),
    st.integers(100, 9000),
)
def test_one_odd_line_among_plain_ones(end, odd_end, at, odd, size):
    lines = [f"{k},w{k % 50}{end}" for k in range(600)]
    rows = [(k, f"w{k % 50}") for k in range(600)]
    lines.insert(at, odd + odd_end)
    if odd.startswith("1,"):
        rows.insert(at, (1, {"": None, "NA": None, '"a,b"': "a,b"}.get(odd[2:], odd[2:])))
    with settings.override(chunk_bytes=size, threads=3):
        found = read(f"n,w{end}" + "".join(lines), comment="#", na_strings="NA")
    assert list(zip(*found.values(), strict=True)) == rows


@pytest.mark.parametrize("end", [b"\n", b"\r\n"])
@pytest.mark.parametrize("odd", [b"1\n2,3,4", b"1,2,3\n4", b"1\r2", b"1,\xff", b"1\n2"])
def test_damage_is_found_even_if_the_marks_add_up(end, odd):
    rows = (b"1,2" + end) * 400
    with pytest.raises(dt.Error, match="line 402 "):
        dt.fread(io.BytesIO(b"a,b" + end + rows + odd.replace(b"\n", end) + end + rows))


def test_many_distinct_texts_of_every_length():
    choose = random.Random(0)
    words = [f"k{k}".ljust(k % 20, "_") for k in range(6000)]
    cells = choose.choices(words, k=40_000)
    with settings.override(chunk_bytes=20_000, threads=3):
        assert column(cells) == ("str", cells)


@pytest.mark.parametrize("dtype", ["int8", "uint8", "int16", "uint16", "int32", "uint32", "uint64"])
def test_narrow_integers_hold_their_range_and_no_more(dtype):
    low, high = int(np.iinfo(dtype).min), int(np.iinfo(dtype).max)
    cells = [str(low), "", str(high)] * 200
    assert column(cells, dtypes={"x": dtype}) == (dtype, [low, None, high] * 200)
    for value in low - 1, high + 1:
        with pytest.raises(dt.Error, match=re.escape(str(value))):
            column([*cells, str(value), *cells], dtypes={"x": dtype})


def test_float32_rounds_but_does_not_overflow():
    assert column(["0.1", "inf"], dtypes={"x": "float32"})[1] == [float(np.float32(0.1)), np.inf]
    with pytest.raises(dt.Error, match=r"line 3 .*'1e\+39'"):
        column(["1", "1e+39"], dtypes={"x": "float32"})


CELLS = st.sampled_from([["1", "22"], ["1.5"], ["a", "NA", 'q"'], [f"u{k}" for k in range(99)]])


@pytest.mark.filterwarnings("ignore:NA is kept")
@given(st.data(), st.integers(1, 50), st.sampled_from([None, {"x": "category"}]))
def test_several_files_read_as_their_rows_would_in_one(data, chunk_rows, dtypes):
    def some_cells():
        return data.draw(st.lists(st.sampled_from(["", *data.draw(CELLS)]), max_size=40))

    parts = [some_cells(), data.draw(st.integers(1, 3)), some_cells(), some_cells()]
    texts = [
        "n\n" + "1\n" * part
        if isinstance(part, int)
        else "n,x\n" + "".join(f"1,{c}\n" for c in part)
        for part in parts
    ]
    whole = "n,x\n" + "".join(text.partition("\n")[2] for text in texts)
    options = {"fill": True, "header": True, "dtypes": dtypes}
    with settings.override(chunk_rows=chunk_rows):
        found = dt.fread(map(io.StringIO, texts), **options)
    expected = dt.fread(text=whole, **options)
    assert (found.dtypes, found.to_dict()) == (expected.dtypes, expected.to_dict())


@pytest.mark.parametrize(
    ("last", "files", "dtypes"),
    [
        ("x", 1, None),
        ("0.5", 1, None),
        ("1", 1, "int32"),
        ("1", 1, "float32"),
        ("1", 1, "uint64"),
        ("1", 3, None),
        ("0.5", 3, None),
    ],
)
def test_peak_memory_is_near_that_of_the_result(last, files, dtypes, tmp_path, monkeypatch):
    monkeypatch.setattr(arrays, "_POOLED_ITEMS", 2**62)  # tracemalloc sees only NumPy's arrays
    path = tmp_path / "long.csv"
    path.write_text("a\n" + "1234567\n" * 600_000 + last + "\n")
    with settings.override(chunk_bytes=1 << 15):
        tracemalloc.start()
        table = dt.fread([path] * files, dtypes=dtypes)
        kept, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
    # An integer's mask is counted here, though it takes no memory until it is written.
    assert (table.nrow, peak <= 1.5 * kept + table.nrow) == (600_001 * files, True)
