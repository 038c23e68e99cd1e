"""fread gives every value as the file has it."""

import math
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from typing import Any

import pytest
from delimited import column, many, read, tiny_pieces
from hypothesis import given
from hypothesis import strategies as st

import ijby as dt


@pytest.mark.parametrize(
    ("cells", "dtype", "values"),
    [
        (["TRUE", "false", "", "True"], "bool", [True, False, None, True]),
        (["0", "-12", "+5", "NA", " 7 ", '"8"', '""'], "int64", [0, -12, 5, None, 7, 8, None]),
        ([str(2**63 - 1), "", str(-(2**63))], "int64", [2**63 - 1, None, -(2**63)]),
        (["1", "2.5", ".5", "1.", "-1E+3", "NA"], "float64", [1, 2.5, 0.5, 1, -1000, None]),
        (["inf", "-Inf", "NaN", "5e-324"], "float64", [math.inf, -math.inf, None, 5e-324]),
        (["0.1000000000000000000000", "1.000000000000000056e-01"], "float64", [0.1, 0.1]),
        (["2024-02-29", "", "0001-01-01"], "date", [date(2024, 2, 29), None, date.min]),
        (["09:30:00", "23:59:59.25"], "time", [time(9, 30), time(23, 59, 59, 250000)]),
        (
            ["2024-01-05", "2024-01-05 13:45", "9999-12-31T23:59:59.999999"],
            "datetime[us]",
            [datetime(2024, 1, 5), datetime(2024, 1, 5, 13, 45), datetime.max],
        ),
        (
            ["2024-03-31T00:00:00Z", "2024-03-30 18:30:00-05:30", "2024-03-31 02:00:00 +0200"],
            "datetime[us, UTC]",
            [datetime(2024, 3, 31, tzinfo=UTC)] * 3,
        ),
        (["", "NA"], "bool", [None, None]),
        (['""', "", '"NA"'], "str", ["", None, "NA"]),
    ],
)
def test_a_column_gets_the_first_type_that_holds_it(
    cells: list[str], dtype: str, values: list[Any]
):
    assert column(cells) == (dtype, values)


@pytest.mark.parametrize(
    "cells",
    [
        ["10115", "01067"],
        ["1.5", "-01.5"],
        ["1.5", "+12025550101"],
        ["1", str(2**63)],
        ["1.5", str(2**53 + 1)],
        ["0.01", "123456789012345678.91"],
        ["0.01", "99999999999999.99"],
        ["1", "4E1021"],
        ["1", "1e-400"],
        ["1", "--"],
        ["100245", "231E04"],
        ["612 345 678", "1"],
        ["192.168.100.200", "10.100.100.100"],
        ["1,23,4567", "1"],
        ["1,234.5", "1.234,5"],
        ["2024.1.5", "2024.2.1"],
        ["1.2.10", "1.3.11"],
        ["31/01/2024", "01/31/2024"],
        ["P1D", "P2D"],
        ["1", "1e"],
        ["1", "true"],
        ["2024-02-28", "2023-02-29"],
        ["12:30", "13:45"],
        ["23:59:59", "24:00:00"],
        ["2024-03-30T12:00:00+01:00", "2024-03-30T12:00:00"],
        ["9999-12-31T00:00:00", "2024-03-30T12:00:00.000000001"],
        ["None", "null", "nan", "N/A", "Pollen"],
    ],
)
def test_what_a_type_would_change_stays_text(cells: list[str]):
    for ordered in cells, cells[::-1]:
        assert column([f'"{cell}"' if "," in cell else cell for cell in ordered]) == (
            "str",
            ordered,
        )


def test_nanoseconds_are_kept():
    table = dt.fread(text="t\n1970-01-01T00:00:01Z\n1970-01-01T00:00:00.123456789Z\n")
    assert table.dtypes["t"] == "datetime[ns, UTC]"
    assert table.to_arrow()["t"].cast("int64").to_pylist() == [10**9, 123456789]


@pytest.mark.parametrize(
    ("usual", "odd", "dtype", "values"),
    [
        ("7", "2.5", "float64", (7.0, 2.5)),
        ("1.50", "1.5.2", "str", ("1.50", "1.5.2")),
        ("", "7", "int64", (None, 7)),
        (str(2**53 + 1), "0.5", "str", (str(2**53 + 1), "0.5")),
    ],
)
def test_one_late_row_changes_the_type(usual: str, odd: str, dtype: str, values: tuple[Any, Any]):
    with tiny_pieces(20):
        found = column([usual] * 497 + [odd, usual])
    assert found == (dtype, [values[0]] * 497 + [values[1], values[0]])


@pytest.mark.parametrize("chunk_bytes", [500, 1 << 20])
def test_numbers_that_prove_to_be_text_are_coded_as_text_is(chunk_bytes: int):
    # Among ten columns of text, a dictionary of 500 strings is too large for 5,000 rows.
    header = ",".join("abcdefghij") + "\n"
    rows = "".join(",".join([str(row % 500)] * 10) + "\n" for row in range(2500))
    with tiny_pieces(chunk_bytes):
        table = dt.fread(text=(header + rows) * 2, header=True)
    numbers = [str(row % 500) for row in range(2500)]
    assert table.to_dict()["j"] == [*numbers, "j", *numbers]
    assert [vector.pool.distinct for vector in table._frame.columns.values()] == [False] * 10


def test_text_is_coded_only_if_it_repeats():
    text = "few,many\n" + "".join(f"k{row % 3},v{row}\n" for row in range(5000))
    with tiny_pieces(500):
        few, many = dt.fread(text=text)._frame.columns.values()
    assert (few.pool.distinct, len(few.pool), many.pool.distinct) == (True, 3, False)


@pytest.mark.parametrize(
    "text", ["n,s\n1,a\nNA,NA\n", 'n,s\n1,"a"\n2,NA\n', "n,s\n2024-01-01,a\nNA,NA\n"]
)
@pytest.mark.parametrize("options", [{}, {"select": "s"}, {"dtypes": str}])
def test_na_in_text_is_missing_if_the_file_shows_so(text: str, options: dict[str, Any]):
    assert read(text, **options)["s"] == ["a", None]


def test_na_in_text_is_otherwise_kept_with_a_warning():
    text = "country,n\nZA,1\nNA,2\n,3\n"
    with pytest.warns(UserWarning, match="'country'.*na_strings="):
        assert read(text)["country"] == ["ZA", "NA", None]
    assert read(text, na_strings=[])["country"] == ["ZA", "NA", None]
    assert read(text, na_strings="NA")["country"] == ["ZA", None, None]


def test_quoted_text_is_never_missing():
    assert read('n,s\nNA,"NA"\n1,""\n2,NA\n3,\n4,a\n')["s"] == ["NA", "", None, None, "a"]


def test_na_strings_replace_na_and_may_be_numbers():
    assert column(["1", "-999", "?"], na_strings=["-999", "?"]) == ("int64", [1, None, None])
    assert column(["1", "NA"], na_strings="?") == ("str", ["1", "NA"])


@many
@given(st.integers(1, 10**21) | st.integers(10**15, 10**19), st.integers(-30, 5))
def test_a_decimal_is_a_float_exactly_if_no_digit_is_lost(digits: int, exponent: int):
    digits += digits % 10 == 0
    number = Decimal(f"{digits}e{exponent}")
    text = f"{number:f}" if exponent < 0 else f"{number:e}"
    nearest = float(text)
    kept = number in (Decimal(repr(nearest)), Decimal(f"{nearest:.{len(str(digits)) - 1}e}"))
    assert column([text])[1] == [nearest if kept else text]
    assert column([text], dtypes={"x": float})[1] == [nearest]


def lines(cells, sep="\t", **options):
    return read(f"x{sep}y\n" + "".join(f"{cell}{sep}y\n" for cell in cells), **options)["x"]


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1,234.50", "87.25", "-2,000,000"], [1234.5, 87.25, -2e6]),
        (["1.234,50", "87,25", "-2.000.000"], [1234.5, 87.25, -2e6]),
        (["1 234,5", "1\u00a0234", "1\u202f234", "\u22125"], [1234.5, 1234, 1234, -5]),
        (["1'234.5", "1\u2019234", "12.50-"], [1234.5, 1234, -12.5]),
        (["1,234", "12,34,567", "9,007,199,254,740,993"], [1234, 1234567, 2**53 + 1]),
        (["1,234", "0,125"], [1.234, 0.125]),
        (["1.234", "15.000"], [1.234, 15]),
        (["1,5E+03"], [1500]),
        (["2024/2/3", "2024.02.03", "2024-Feb-03", "2024-2-3"], [date(2024, 2, 3)] * 4),
        (
            ["3 Feb 2024", "03FEB2024", "Sat, Feb. 3, 2024", "3. february 2024"],
            [date(2024, 2, 3)] * 4,
        ),
        (["2/3/2024", "1/31/2024"], [date(2024, 2, 3), date(2024, 1, 31)]),
        (["2-3-2024", "31-1-2024"], [date(2024, 3, 2), date(2024, 1, 31)]),
        (["01/01/2023", "01/01/2024"], [date(2023, 1, 1), date(2024, 1, 1)]),
        (
            ["1/31/2024 12:05 AM", "1/31/2024, 1:05:09 pm"],
            [datetime(2024, 1, 31, 0, 5), datetime(2024, 1, 31, 13, 5, 9)],
        ),
        (
            ["Mon, 05 Feb 2024 10:00:00 GMT", "2024-02-05 10:00:00,0 UTC"],
            [datetime(2024, 2, 5, 10, tzinfo=UTC)] * 2,
        ),
        (["9:30:00", "12:30 PM"], [time(9, 30), time(12, 30)]),
        (["-P1DT2H", "PT0.5S"], [-timedelta(hours=26), timedelta(seconds=0.5)]),
    ],
)
def test_spellings(cells, values):
    assert lines(cells) == values


@pytest.mark.parametrize(
    ("cells", "sep", "option", "values"),
    [
        (["1,234", "870"], "\t", {"dec": "."}, [1234, 870]),
        (["1,234", "870"], "\t", {"dec": ","}, [1.234, 870]),
        (["1.234", "870"], ";", {"dec": ","}, [1234, 870]),
        (["01/02/2024"], ",", {"date_format": "%d/%m/%Y"}, [date(2024, 2, 1)]),
        (["01/02/2024 9:30"], ",", {"date_format": "%m/%d/%Y"}, [datetime(2024, 1, 2, 9, 30)]),
        (["15-Mar-21"], ",", {"date_format": {"x": "%d-%b-%y"}}, [date(2021, 3, 15)]),
    ],
)
def test_what_the_file_cannot_settle_stays_text(cells, sep, option, values):
    with pytest.warns(UserWarning, match=f"'x'.*{next(iter(option))}="):
        assert lines(cells, sep) == cells
    assert lines(cells, sep, **option) == values


@pytest.mark.parametrize("options", [{}, {"select": "x"}])
@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("x\ty\n1.200\t0,25\n", 1200),
        ("x\ty\n1,200\t0,25\n", 1.2),
        ("x\ty\n1,200\t0.25\n", 1200),
        ("x;y\n1,200;a\n", 1.2),
        ("x,y\n01/02/2024,01/31/2024\n", date(2024, 1, 2)),
        ("x,y\n01/02/2024,31/01/2024\n", date(2024, 2, 1)),
    ],
)
def test_the_rest_of_the_file_settles_a_column(text, value, options):
    assert read(text, **options)["x"] == [value]


def test_one_late_row_settles_a_column():
    with tiny_pieces(40):
        assert lines(["01/02/2024"] * 300 + ["01/13/2024"])[0] == date(2024, 1, 2)
        assert lines(["1.200"] * 300 + ["2,5"])[0] == 1200


def test_asking_for_a_type_settles_no_doubt_wrongly():
    with pytest.raises(dt.Error, match=r"'1\.000'"):
        read("x,y\n1.000,a\n", dtypes={"x": int})
    with pytest.raises(dt.Error, match="date_format="):
        lines(["01/02/2024"], dtypes={"x": "date"})
    assert lines(["1,234"], dtypes={"x": int}) == [1234]


def test_thousands_can_be_named_or_forbidden():
    assert lines(["612 345 678"], thousands=" ") == [612345678]
    assert lines(["1,234,567"], thousands="") == ["1,234,567"]


def test_a_date_format_that_does_not_fit_is_reported():
    cells = ["20240131", "20240231"]
    assert lines(cells[:1], date_format="%Y%m%d") == [date(2024, 1, 31)]
    with pytest.warns(UserWarning, match="fits no whole column"):
        lines(cells, date_format="%Y%m%d")
    with pytest.raises(dt.Error, match=r"line 3 .*'20240231'"):
        lines(cells, date_format={"x": "%Y%m%d"})


@pytest.mark.parametrize("word", ["NULL", "\\N", "#N/A", "-"])
def test_another_word_among_numbers_is_kept_with_a_warning(word):
    with pytest.warns(UserWarning, match="'x'.*na_strings="):
        assert lines(["1", word]) == ["1", word]
    assert lines(["1", word], na_strings=word) == [1, None]


@pytest.mark.parametrize("whole", ["", "0", "-0", "07", "-9", "1234567", "-99999999", "123456789"])
def test_the_quick_parsers_agree_with_the_thorough_ones(whole):
    """They are not used if a word for missing has a digit."""
    cells = [whole + mark + "1230567891"[:size] for mark in ("", *".,x") for size in range(11)]
    text = "\t".join(["x"] * len(cells) + ["y\n"]) + "\t".join([*cells, "y" * 30])
    for dec in ".,":
        options = {"text": text, "sep": "\t", "header": True, "dec": dec, "thousands": ""}
        quick, thorough = (dt.fread(na_strings=word, **options) for word in ("z", "z0"))
        assert repr(quick.to_dict()) == repr(thorough.to_dict())


@pytest.mark.parametrize(("half", "hours"), [("AM", [1, 0]), ("PM", [13, 12])])
def test_the_half_of_the_day_may_come_before_the_hour(half, hours):
    text = f"a,b\n2020-01-01 {half} 01:30,1\n2020-01-01 {half} 12:30,2\n"
    table = dt.fread(text=text, date_format="%Y-%m-%d %p %I:%M")
    assert [moment.hour for moment in table["a"]] == hours
