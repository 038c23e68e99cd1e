"""The peak of fread's memory, and that what is done to bound it changes no value."""

import datetime
import io
import warnings

import pytest
from delimited import tiny_pieces
from hypothesis import given
from hypothesis import strategies as st
from processes import on_linux, output_of, unsanitized

import ijby as dt
from ijby import settings

ROWS = 4_000_000


def peak_and_kept(paths, **options) -> tuple[int, int]:
    """Resident bytes, beside the files and what a small read has already taken."""
    script = f"""
        import warnings, pyarrow, pyarrow.compute
        warnings.simplefilter("ignore")
        def used(field):
            return next(int(x.split()[1]) for x in open("/proc/self/status") if field in x) * 1024
        def read(**more):
            with dt.settings.override(threads=2):
                return dt.fread({list(map(str, paths))}, header=True, **{options}, **more)
        read(nrows=3000)
        before = used("VmRSS")
        table = read()
        peak = used("VmHWM") - before - {sum(path.stat().st_size for path in paths)}
        pyarrow.default_memory_pool().release_unused()
        print(peak, used("VmRSS") - before)
    """
    peak, kept = output_of(script)
    return int(peak), int(kept)


def is_bounded(peak: int, kept: int) -> bool:
    return peak <= 1.5 * kept + 2 * 4e6  # and a few megabytes for each thread


@on_linux
@unsanitized
@pytest.mark.parametrize(
    ("usual", "odd", "share"),
    [
        (["1"], "x", 0.5),
        (["1"], "x", 0.96),
        (["1", ""], "x", 0.96),
        (["0.5"], "x", 0.96),
        (["1"], '"1,234"', 0.96),
        (["01/02/2024"], "03/02/2024", 0.96),
    ],
)
def test_peak_when_most_columns_prove_to_be_text(usual, odd, share, tmp_path):
    def lines(values, count):
        return "".join(",".join([value] * 4) + "\n" for value in values) * (count // len(values))

    path, before = tmp_path / "late.csv", int(ROWS * share)
    path.write_text(
        f"a,b,c,d\n{lines(usual, before)}{lines([odd], 1)}{lines(usual, ROWS - before)}"
    )
    assert is_bounded(*peak_and_kept([path]))


@on_linux
@unsanitized
@pytest.mark.parametrize(("columns", "rows"), [(20, 1_000_000), (200, 100_000)])
def test_peak_when_many_columns_prove_to_be_text(columns, rows, tmp_path):
    names, usual, odd = (
        ",".join(map(cell.format, range(columns))) + "\n" for cell in ("c{}", "1", "x")
    )
    before = rows * 93 // 100
    (path := tmp_path / "wide.csv").write_text(
        names + usual * before + odd + usual * (rows - before)
    )
    assert is_bounded(*peak_and_kept([path]))


@on_linux
@unsanitized
def test_peak_for_many_small_files(tmp_path):
    (path := tmp_path / "small.csv").write_text("a,b,c,d\n" + "1,2,3,4\n" * 2000)
    peak, _ = peak_and_kept([path] * 300)
    assert is_bounded(peak, 300 * 2000 * 4 * 8)


@on_linux
@unsanitized
def test_peak_when_the_last_of_many_files_has_text(tmp_path):
    (numbers := tmp_path / "numbers.csv").write_text("a,b,c,d\n" + "1,2,3,4\n" * (ROWS // 10))
    (text := tmp_path / "text.csv").write_text("a,b,c,d\nw,x,y,z\n")
    assert is_bounded(*peak_and_kept([*[numbers] * 10, text]))


@on_linux
@unsanitized
@pytest.mark.parametrize(
    ("cell", "distinct", "dtype"),
    [
        *[("k{}", levels, "category") for levels in (80_000, ROWS // 4, ROWS)],
        ("k{}", 1000, "object"),
        ("{}.0", ROWS, "uint64"),
        ("+{}e3", ROWS, "uint64"),
    ],
)
def test_peak_for_a_type_that_is_asked_for(cell, distinct, dtype, tmp_path):
    path, lines = tmp_path / "asked.csv", "".join(map(f"{cell}\n".format, range(distinct)))
    path.write_text("a\n" + lines * (ROWS // distinct))
    assert is_bounded(*peak_and_kept([path], dtypes=dtype))


@on_linux
@unsanitized
@pytest.mark.parametrize("dtype", [None, "category"])
@pytest.mark.parametrize("width", [100, 2000])
def test_peak_when_long_text_has_a_bare_na(dtype, width, tmp_path):
    lines = "".join(f"k{row:0{width}}\n" for row in range(40_000_000 // width))
    (path := tmp_path / "worded.csv").write_text(f"a\nNA\n{lines}")
    assert is_bounded(*peak_and_kept([path], dtypes=dtype))


CELLS = {
    "int": ["1", "22", "-3", ""],
    "float": ["0.5", "2", "NA"],
    "moment": ["2024-01-02 03:04", "2024-01-02 03:05", ""],
    "doubtful": ["01/02/2024", "03/04/2024"],
}
ODD = ["x", "0.25", '"1,234"', '"1,234,567"', "13/02/2024", "007"]


@st.composite
def files_of_few_values(draw) -> list[str]:
    kinds = draw(st.lists(st.sampled_from(list(CELLS)), min_size=2, max_size=4))
    random, size = draw(st.randoms(use_true_random=True)), draw(st.integers(1, 200))
    rows = [[random.choice(CELLS[kind]) for kind in kinds] for _ in range(size)]
    for odd in draw(st.lists(st.sampled_from(ODD), max_size=2)):
        random.choice(rows)[random.randrange(len(kinds))] = odd
    cuts = sorted(draw(st.lists(st.integers(0, size), max_size=2)))
    return [
        "".join(",".join(row) + "\n" for row in ["abcd"[: len(kinds)], *rows[start:stop]])
        for start, stop in zip([0, *cuts], [*cuts, size], strict=True)
    ]


@given(files_of_few_values(), st.sampled_from([1, 20, 60]))
def test_rows_that_are_withheld_read_as_the_others_do(texts, chunk_bytes):
    def read():
        table = dt.fread(map(io.StringIO, texts), header=True, sep=",")
        return table.dtypes, table.to_dict()

    with warnings.catch_warnings(action="ignore"):
        expected = read()
        with tiny_pieces(chunk_bytes):
            assert read() == expected


def test_a_batch_that_is_in_doubt_by_itself_is_stored(tmp_path):
    text = "day\n" + "01/02/2024\n" * 200 + "13/02/2024\n"
    with tiny_pieces(11), settings.override(batch_rows=50):
        table = dt.fread(text=text, into=tmp_path / "days")
    days = [datetime.date(2024, 2, day) for day in [1] * 200 + [13]]
    assert table.to_dict() == {"day": days}


def test_a_unit_is_changed_in_every_chunk_and_a_loss_names_its_row():
    text = "t\n" + "1970-01-01 00:00:07\nNA\n" * 4
    with tiny_pieces(rows=3):
        table = dt.fread(text=text, dtypes="datetime[s]")
        with pytest.raises(ValueError, match="row 8 of column 't'"):
            dt.fread(text=text + "1970-01-01 00:00:07.5\n", dtypes="datetime[s]")
    assert table.to_dict() == {"t": [datetime.datetime(1970, 1, 1, 0, 0, 7), None] * 4}


@pytest.mark.parametrize("repeats", [1, 50])
def test_objects_are_made_in_every_chunk(repeats):
    values = [value for row in range(200 // repeats) for value in (f"v{row}", None)] * repeats
    with tiny_pieces(20, rows=7):
        table = dt.fread(
            text="k,t\n" + "".join(f"1,{value or ''}\n" for value in values), dtypes={"t": object}
        )
    assert (table.dtypes["t"], table.to_dict()["t"]) == ("object", values)
