"""Each option of fread overrides a guess."""

from datetime import UTC, datetime, time
from decimal import Decimal
from typing import Any

import numpy as np
import pytest
from delimited import SMALL, SMALL_COLUMNS, column, read, tiny_pieces
from hypothesis import example, given
from hypothesis import strategies as st

import ijby as dt


def test_select_drop_nrows_and_key():
    text = "a,b,c\n2,x,5\n1,y,6\n"
    assert list(read(text, select=[-1, "a"]).items()) == [("c", [5, 6]), ("a", [2, 1])]
    assert list(read(text, drop="b")) == ["a", "c"]
    assert read(text + 'damaged "', nrows=1) == {"a": [2], "b": ["x"], "c": [5]}
    table = dt.fread(text=text, key="a")
    assert (table.key, table.to_dict()["b"]) == (("a",), ["y", "x"])


@pytest.mark.parametrize(
    ("cell", "dtype", "value"),
    [
        ("1.50", "str", "1.50"),
        ("007", "int64", 7),
        ("007", "int8", 7),
        ("7.0", "int64", 7),
        (str(2**64 - 1), "uint64", 2**64 - 1),
        ("0.12345678901234567890123", "float64", 0.12345678901234567890123),
        ("0.1", "float32", 0.10000000149011612),
        ("1", "bool", True),
        ("b", "category", "b"),
        ("12:30", "time", time(12, 30)),
        ("2024-01-05", "datetime[s]", datetime(2024, 1, 5)),
        ("2024-01-05T00:00Z", "datetime[ms, Asia/Tokyo]", datetime(2024, 1, 5, tzinfo=UTC)),
    ],
)
def test_dtypes(cell: str, dtype: str, value: object):
    assert column([cell, ""], dtypes={"x": dtype}) == (dtype, [value, None])


@given(
    st.from_regex(r"[+-]?[0-9]{1,21}(\.0{0,4}[05]?)?([eE][+-]?[0-2]?[0-9])?", fullmatch=True),
    st.sampled_from(["int8", "int64", "uint64"]),
)
@example("18446744073709551615.0", "uint64")
@example("1844674407370955161.6e1", "uint64")
@example("-92233720368547758.08e2", "int64")
@example("9223372036854775808.0", "int64")
@example("-0e999999999", "uint64")
@example("1e+05", "int64")
def test_an_integer_that_is_asked_for_has_any_exact_spelling(cell: str, dtype: str):
    number, limits = Decimal(cell), np.iinfo(dtype)
    fits = limits.min <= number <= limits.max and number == int(number)
    if fits:
        assert column([cell], dtypes={"x": dtype}, dec=".") == (dtype, [int(number)])
    else:
        with pytest.raises(ValueError, match=f"cannot be read as {dtype}"):
            column([cell], dtypes={"x": dtype}, dec=".")


@pytest.mark.parametrize("dtype", ["int64", "uint64"])
def test_an_integer_that_is_asked_for_may_have_thousands(dtype: str):
    assert read("n;t\n1.000;a\n", dtypes={"n": dtype})["n"] == [1000]
    assert read('n,t\n"1,234,567",a\n', dtypes={"n": dtype})["n"] == [1234567]


@pytest.mark.parametrize("dtype", ["int64", "uint64"])
@pytest.mark.parametrize(
    ("sep", "cell", "options", "value"),
    [
        (",", "7.000", {"dec": "."}, 7),
        (",", '"7,000"', {}, 7000),
        (",", "7.000", {"dec": ","}, 7000),
        (";", "7,000", {"dec": ","}, 7),
        (";", "7.000", {}, 7000),
        (";", "7.000", {"dec": "."}, 7),
        (";", "7.000", {"thousands": ""}, 7),
        (";", "1234.000", {}, 1234),
    ],
)
def test_three_zeros_in_an_integer_are_read_as_the_file_means(dtype, sep, cell, options, value):
    assert read(f"n{sep}t\n{cell}{sep}a\n", dtypes={"n": dtype}, **options)["n"] == [value]


@pytest.mark.parametrize(
    ("options", "builtin", "message"),
    [
        ({"select": "itme"}, KeyError, "Did you mean 'item'"),
        ({"dtypes": {"ID": int}}, KeyError, "Did you mean 'id'"),
        ({"select": {"id": str}}, TypeError, "dtypes="),
        ({"drop": 2}, IndexError, "has 2 columns"),
        ({"select": 0, "drop": 1}, ValueError, "both"),
        ({"dtypes": int}, ValueError, "line 2 .* 'bolt' in column 'item'"),
        ({"dtypes": "uint64"}, ValueError, "line 2 .* 'bolt' in column 'item'"),
        ({"sep": "::"}, ValueError, "one ASCII character"),
        ({"sep": '"'}, ValueError, "must differ"),
        ({"nrows": -1}, ValueError, "nrows"),
        ({"skip": "absent"}, ValueError, "no line"),
        ({"dec": ",", "thousands": ","}, ValueError, "must differ"),
        ({"date_format": "%Q"}, ValueError, "%Q"),
        ({"date_format": "dd/mm/yyyy"}, ValueError, "must give a year"),
        ({"comment": "//"}, ValueError, "one ASCII character"),
        ({"header": 0}, ValueError, "header"),
        ({"na_strings": [-999]}, TypeError, "must be text"),
    ],
)
def test_bad_options(options: dict[str, Any], builtin: type[Exception], message: str):
    with tiny_pieces(), pytest.raises(builtin, match=message) as caught:
        read(SMALL, **options)
    assert isinstance(caught.value, dt.Error)


def test_header():
    assert read("1,bolt\n2,nut\n", header=True) == {"1": [2], "bolt": ["nut"]}
    assert read(SMALL, header=False) == {"V1": ["id", "1", "2"], "V2": ["item", "bolt", "nut"]}


@pytest.mark.parametrize("skip", [4, "item"])
def test_skip_and_nrows_pick_one_table_of_several(skip):
    text = "shop,n,m\nA,1,1\nB,2,2\n\n" + SMALL + "\nx\ny\n"
    assert read(text, skip=skip, nrows=2) == SMALL_COLUMNS


def test_comment():
    text = '%a,b\nid,item\n%"\n1,bolt\n%1,2\r\n2,nut\n%'
    for size in 1, 1000:
        with tiny_pieces(size):
            assert read(text, comment="%") == SMALL_COLUMNS


def test_fill_pads_short_rows_and_widens_for_long_ones():
    with tiny_pieces():
        found = read("a,b\n1\n2,x,y\n\n3,z\n", fill=True)
    assert found == {"a": [1, 2, 3], "b": [None, "x", "z"], "V3": [None, "y", None]}


def test_a_space_as_separator_is_any_run_unless_fields_are_empty():
    assert read("a  b\nx   y\n", sep=" ") == {"a": ["x"], "b": ["y"]}
    assert read("a b c\n1  3\n", sep=" ") == {"a": [1], "b": [None], "c": [3]}


def test_the_first_bad_value_is_named_though_another_thread_meets_a_later_one_sooner():
    text = f"note,n\n{'x' * 5_000_000},first\n" + "x,later\n" * 3

    for _ in range(5):
        with tiny_pieces(), pytest.raises(ValueError, match=r"line 2 .* 'first' in column 'n'"):
            dt.fread(text=text, dtypes={"n": "int64"})
