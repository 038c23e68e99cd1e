"""Conversions, choices and look-ups on each row, against a model of one value."""

import datetime
import math
import re
from bisect import bisect_left, bisect_right
from decimal import Decimal

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from models import can_meet, holds, type_of
from strategies import FLOATS, NUMBERS, TYPES, column, columns, notable, sort_key, tables, tunings

import ijby as dt
from ijby import Column, DataTable, by, f
from ijby.settings import override


def alike(*names, types=TYPES):
    """A table of columns of one type, and of the conditions p and q."""
    return st.sampled_from(types).flatmap(
        lambda dtype: tables(p=("bool",), q=("bool",), **dict.fromkeys(names, (dtype,)))
    )


@pytest.mark.parametrize("source", NUMBERS)
def test_astype_changes_no_number(source):
    everything = [*notable(source), None]
    for target in NUMBERS:
        for values in everything, everything[:2], everything[:5]:
            expected = [value if holds(target, value) else None for value in values]
            found = column(values, source).astype(target, strict=False)
            assert (str(found.dtype), found.to_list()) == (target, expected)
            if expected != values:
                with pytest.raises(ValueError, match="strict=False"):
                    column(values, source).astype(target)


@pytest.mark.parametrize("dtype", [dtype for dtype in TYPES if dtype != "duration[us]"])
def test_text_reads_back_as_what_it_was_written_from(dtype):
    values = [*notable(dtype), None]
    assert column(values, dtype).astype(str).astype(dtype).to_list() == values


READINGS = {
    "int16": {" 7 ": 7, "+7": 7, "1e3": 1000, "2.0": 2, "2.5": None, "40000": None, "0x1": None},
    "uint64": {"18446744073709551615": 2**64 - 1, "-1": None, "1_0": None, "٣": None, "": None},
    "float64": {".5": 0.5, "-Inf": -math.inf, "1,5": None, "1e": None, "1e999": None, "0x1": None},
    "float32": {"0.5": 0.5, "1e39": None},
    "bool": {"TRUE": True, "f": False, "yes": None},
    "date": {"2032-02-29": datetime.date(2032, 2, 29), "2031-02-29": None, "20310101": None},
    "time": {"09:30": datetime.time(9, 30), "25:00": None, "09:30Z": None},
    "datetime[s]": {
        "2031-01-02 03:04": datetime.datetime(2031, 1, 2, 3, 4),
        "2031-01-02": datetime.datetime(2031, 1, 2),
        "2031-01-02T03:04:05.5": None,
        "2031-01-02T03:04:05Z": None,
    },
    "datetime[ns]": {"9000-01-01T00:00:00": None},
}


@pytest.mark.parametrize("dtype", READINGS)
def test_text_is_read_alike_in_short_and_long_columns(dtype):
    """A long column of readable text is read by another parser."""
    steps = Column([] if dtype in ("bool", "time") else range(1100), dtype)
    readable, filler = steps.to_list(), steps.astype(str).to_list()
    for text, expected in READINGS[dtype].items():
        assert Column([text]).astype(dtype, strict=False)[0] == expected, text
        found = Column([*filler[:9], text, *filler[9:]]).astype(dtype, strict=False).to_list()
        assert found == [*readable[:9], expected, *readable[9:]], text
        if expected is None:
            with pytest.raises(ValueError, match=re.escape(repr(text))):
                Column([None, text]).astype(dtype)


def test_times_keep_their_nanoseconds_through_text():
    text = ["09:30:00.000000001", None]
    assert Column(text).astype("time").astype(str).to_list() == text


def test_other_conversions():
    noon = Column([datetime.datetime(2031, 1, 2, 12), datetime.datetime(2031, 1, 3)])
    assert noon.astype("date", strict=False).to_list() == [None, datetime.date(2031, 1, 3)]
    assert Column([datetime.date(1970, 1, 3)]).astype(int).to_list() == [2]
    assert Column([10, 9, None]).astype("category").levels == ("9", "10")
    assert dt.factor(["10", "9"]).astype(int).to_list() == [10, 9]
    assert Column([Decimal("1.5"), None]).astype(float).to_list() == [1.5, None]
    assert Column([1, None]).astype(object).astype(int).to_list() == [1, None]
    with pytest.raises(TypeError, match="tz_localize"):
        noon.astype("datetime[us, UTC]")
    with pytest.raises(ValueError, match="'b' is not among the levels"):
        dt.factor(["a", "b"], levels=["a"])


@given(alike("a", "b", "c"), tunings)
def test_choices(table, tuning):
    key = sort_key(type_of(table, "a"))

    def present(*values):
        return [value for value in values if value is not None]

    def clipped(a, low, high):
        raised = None if a is None else max(present(a, low), key=key)
        return None if a is None else min(present(raised, high), key=key)

    cases = [
        (dt.fifelse(f.p, f.a, f.b), lambda p, q, a, b, c: {True: a, False: b}.get(p)),
        (dt.fifelse(f.p, f.a, None, f.c), lambda p, q, a, b, c: {True: a, None: c}.get(p)),
        (dt.fcase(f.p, f.a, f.q, f.b), lambda p, q, a, b, c: a if p else b if q else None),
        (dt.fcase(f.q, f.a, default=f.c), lambda p, q, a, b, c: a if q else c),
        (dt.fcoalesce(f.a, f.b, f.c), lambda p, q, *xs: next(iter(present(*xs)), None)),
        (dt.pmin(f.a, f.b, f.c), lambda p, q, *xs: None if None in xs else min(xs, key=key)),
        (f["a":"c"].max(axis=1), lambda p, q, *xs: max(present(*xs), key=key, default=None)),
        (f["a":"c"].count(axis=1), lambda p, q, *xs: len(present(*xs))),
        (f["p", "q"].all(axis=1), lambda p, q, *xs: False not in (p, q)),
        (f.a.clip(f.b, f.c), lambda p, q, *xs: clipped(*xs)),
        (f.a.notna(), lambda p, q, a, b, c: a is not None),
    ]
    with override(**tuning):
        for item, model in cases:
            assert table[:, item].to_list() == [model(*row) for row in table.rows()], item


@given(tables(p=("bool",), a=NUMBERS, b=NUMBERS, max_size=4))
def test_numbers_meet_in_a_type_that_holds_them_or_raise(table):
    floats = [0.0 for name in "ab" if type_of(table, name) in FLOATS]
    if can_meet([*table["a"], *table["b"], *floats]):
        expected = [{True: a, False: b}.get(p) for p, a, b in table.rows()]
        assert table[:, dt.fifelse(f.p, f.a, f.b)].to_list() == expected
    else:
        with pytest.raises(ValueError, match="no type holds"):
            table[:, dt.fifelse(f.p, f.a, f.b)]


def test_the_type_of_a_choice():
    small = Column([1, None], "int8")
    assert small.fillna(0).equals(Column([1, 0], "int8"))
    assert small.fillna(0.5).equals(Column([1, 0.5]))
    assert small.clip(hi=0).equals(Column([0, None], "int8"))
    assert dt.factor(["b", None]).fillna("a").levels == ("b", "a")
    assert dt.fifelse([True, False], "a", None).equals(Column(["a", None]))
    assert dt.fifelse([True, False], "a", math.nan).equals(Column(["a", None]))
    assert dt.fifelse([True, False], Column([{}, {}]), 1).to_list() == [{}, 1]
    assert dt.fifelse(True, [1, 2], 0).to_list() == [1, 2]
    with pytest.raises(TypeError, match="no type holds"):
        dt.fifelse([True, False], "a", 1)


def test_text_beside_a_category_goes_by_its_levels():
    sizes = column(["high", "low"], "category")
    for xs in (sizes, "mid"), ("mid", sizes), (None, "mid", sizes):
        assert dt.pmin(*xs, skipna=True).to_list() == ["mid", "low"]


def test_sums_across_columns():
    table = DataTable(a=[1, None, None], b=[0.5, 2, None], c=[True, True, None])
    assert table[:, dt.SD.sum(axis=1)].to_list() == [2.5, 3, 0]
    assert table[:, dt.SD.mean(axis=1)].to_list() == [2.5 / 3, 1.5, None]
    assert table[:, dt.SD.sum(axis=1, skipna=False)].to_list() == [2.5, None, None]
    day = datetime.timedelta(1)
    assert DataTable(a=[day, None], b=day)[:, dt.SD.sum(axis=1)].to_list() == [2 * day, day]


@given(alike("a", "b") | tables(p=("bool",), a=NUMBERS, b=NUMBERS), tunings)
def test_isin_is_never_missing(table, tuning):
    rows, among = table[:, ["p", "a", "b"]].rows(), table["b"].to_list()
    with override(**tuning):
        assert table[:, f.a.isin(table["b"])].to_list() == [a in among for _, a, _ in rows]
        found = table[:, f.a.isin(f.b).over("p")].to_list()
    assert found == [(p, a) in [(p, b) for p, _, b in rows] for p, a, _ in rows]


@given(alike("a", "b") | tables(p=("bool",), a=NUMBERS, b=NUMBERS), tunings)
def test_match_gives_the_first_position(table, tuning):
    def position(value, values):
        return values.index(value) if value in values else None

    rows, among = table[:, ["p", "a", "b"]].rows(), table["b"].to_list()
    with override(**tuning):
        found = table[:, f.a.match(table["b"])].to_list()
        in_groups = table[:, f.a.match(f.b).over("p")].to_list()
    assert found == [position(a, among) for _, a, _ in rows]
    assert in_groups == [position(a, [b for q, _, b in rows if q == p]) for p, a, _ in rows]


def test_match_does_not_take_a_pattern_for_a_value():
    with pytest.raises(TypeError, match="like"):
        f.s.match("^a")


def test_isin_takes_any_collection():
    days = Column([datetime.date(2031, 1, 1), None])
    for values in ["2031-01-01"], {days[0]}, "2031-01-01", np.array(["2031-01-01"], "M8[D]"):
        assert days.isin(values).to_list() == [True, False]
    assert days.isin([]).to_list() == [False, False]
    assert days.isin([None]).to_list() == days.isin([math.nan]).to_list() == [False, True]
    assert dt.factor(["a", "b"]).isin(["b", "z"]).to_list() == [False, True]


@given(alike("a", "b", "c") | tables(a=NUMBERS, b=NUMBERS, c=NUMBERS), st.booleans(), tunings)
def test_between_and_inrange(table, closed, tuning):
    key, rows = sort_key(type_of(table, "a")), table[:, ["a", "b", "c"]].rows()

    def below(x, y):
        return None if None in (x, y) else key(x) <= key(y) if closed else key(x) < key(y)

    def inside(a, low, high):
        sides = below(low, a), below(a, high)
        return False if False in sides else None if None in sides else True

    with override(**tuning):
        assert table[:, f.a.between(f.b, f.c, closed)].to_list() == [inside(*row) for row in rows]
        found = table[:, f.a.inrange(f.b, f.c, closed)].to_list()
    assert found == [
        None if a is None else any(inside(a, *bounds) for _, *bounds in rows) for a, _, _ in rows
    ]


@given(columns(NUMBERS), st.sampled_from(NUMBERS), st.booleans(), st.booleans(), st.data())
def test_cut(values, dtype, right, include_lowest, data):
    breaks = data.draw(st.lists(st.sampled_from(notable(dtype)), min_size=2, unique=True))
    edges, labels = sorted(breaks), [f"bin {k}" for k in range(len(breaks) - 1)]

    def label(value):
        place = (bisect_left if right else bisect_right)(edges, value) - 1
        if include_lowest and value == edges[0 if right else -1]:
            return labels[0 if right else -1]
        return labels[place] if 0 <= place < len(labels) else None

    found = values.cut(column(breaks, dtype), labels, right, include_lowest)
    assert found.to_list() == [None if value is None else label(value) for value in values]
    assert found.levels == tuple(labels)


@pytest.mark.parametrize("breaks", [4, 200])
def test_cut_of_many_rows_at_few_breaks_or_many(breaks):
    values, edges = np.arange(150_000) % 997, np.linspace(-1, 1000, breaks)
    with override(threads=2, chunk_rows=1000):
        found = Column(values).cut(edges, range(breaks - 1)).astype(int)
    assert np.array_equal(found, np.searchsorted(edges, values) - 1)


def test_the_labels_of_intervals():
    x = Column([1])
    assert x.cut([0, 10.5, math.inf]).levels == ("(0,10.5]", "(10.5,Inf]")
    assert x.cut([0, 1, 2], right=False, include_lowest=True).levels == ("[0,1)", "[1,2]")
    assert x.cut([0, 0.1 + 0.2]).levels == ("(0,0.3]",)
    with pytest.raises(ValueError, match="distinct breaks"):
        x.cut([1, 1, 2])


def test_qcut():
    table = DataTable(g=[1, 1, 2, 2, 2], x=[1, 2, 30, None, 40])
    assert table["x"].qcut(2).to_list() == ["[1,16]", "[1,16]", "(16,40]", None, "(16,40]"]
    assert table[:, f.x.qcut(2), by("g")][:, 1].to_list() == ["1", "2", "1", None, "2"]
    assert table[:2, f.x.qcut(2), by("g")][:, 1].to_list() == ["1", "2"]  # though it is one group
    with pytest.raises(ValueError, match="repeat"):
        Column([1, 1, 1, 2]).qcut(2)


def test_qcut_puts_every_value_in_a_bin():
    for values in [2**53 + 1, 2**53 + 101, 2**53 + 301], [-math.inf, 0, math.inf]:
        assert Column(values).qcut(2, ["low", "high"]).to_list() == ["low", "low", "high"]
    for size in 11, 31, 50:  # where k / n * (size - 1) is a whole number, but not in floats
        bins = Column(range(size)).qcut(size - 1, range(size - 1)).astype(int)
        assert bins.to_list() == [0, *range(size - 1)]


@given(alike("a", "b", "c"))
def test_map_by_dict(table):
    mapping = dict(table[:, ["b", "c"]].rows())
    assert table["a"].map(mapping).to_list() == [mapping.get(a, a) for a in table["a"]]
    numbers = {key: number for number, key in enumerate(mapping)}
    assert table["a"].map(numbers, default=-1).to_list() == [numbers.get(a, -1) for a in table["a"]]


def test_map_to_another_kind_must_cover_every_value():
    assert Column([1, None]).map({1: "one"}).to_list() == ["one", None]
    with pytest.raises(TypeError, match=r"2 is not among the keys.*default="):
        Column([1, 2]).map({1: "one"})


def test_map_calls_a_function_once_for_each_distinct_value():
    seen = []
    lengths = Column(["ab", None, "c", "ab"]).map(lambda text: seen.append(text) or len(text))
    assert (lengths.to_list(), seen) == ([2, None, 1, 2], ["ab", "c"])


def test_like():
    words = Column(["a.c", "ABC", None, "é"])
    assert words.like("^a.c$", ignore_case=True).to_list() == [True, True, None, False]
    assert words.like(".", fixed=True).to_list() == [True, False, None, False]
    assert dt.factor(words).like("^.$").to_list() == [False, False, None, True]
    with pytest.raises(ValueError, match="fixed=True"):
        words.like("(")
