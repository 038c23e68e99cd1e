"""What a user's function gets, and what becomes of what it returns."""

import datetime
from functools import partial

import numpy as np
import pytest
from hypothesis import given
from models import clauses, grouped_tables, groups_of
from strategies import TYPES, tunings

import ijby as dt
from ijby import Column, DataTable, N, by, f, having, let
from ijby.settings import override


@pytest.fixture
def table():
    return DataTable(g=["a", "b", "a"], v=[1, 2, 4], gappy=[1, None, 3], s=["x", None, "z"])


@given(grouped_tables(v=TYPES), tunings)
def test_it_is_called_once_for_each_group_with_its_rows_in_order(grouped, tuning):
    table, names = grouped
    calls, values = [], table["v"].to_list()

    def record(BY, SD, I, N, GRP, NGRP):
        calls.append((BY, SD["v"].to_list(), I.tolist(), N, GRP, NGRP))

    with override(**tuning):
        table[:, record, *clauses(names)]
    groups = groups_of(table, names)
    assert calls == [
        (
            dict(zip(names, key, strict=True)),
            [values[r] for r in rows],
            rows,
            len(rows),
            k,
            len(groups),
        )
        for k, (key, rows) in enumerate(groups.items(), 1)
    ]


def test_columns_are_read_only_arrays_typed_by_the_whole_column(table):
    seen = []
    table[f.g == "a", lambda v, gappy, s: seen.extend([v, gappy, s])]
    assert [(a.dtype, a.tolist()) for a in seen] == [
        (np.int64, [1, 4]),
        (np.float64, [1, 3]),
        (object, ["x", "z"]),
    ]
    assert not any(array.flags.writeable for array in seen)


def test_parameters(table):
    def scaled(v, factor=10, *, gappy=None, offset=1):
        return v[0] * factor + gappy[0] + offset

    assert table[:, scaled] == 12
    assert table[:, partial(scaled, factor=20)] == 22
    assert table[:, dt.apply(np.dot, f.v, f.v * 2)] == 42
    assert table[:, dt.apply(lambda *xs: len(xs), dt.SD, N)] == 5


def test_it_stands_wherever_an_expression_can(table):
    assert table[lambda v: v > 1, "v"].to_list() == [2, 4]
    assert table[:, N, by(odd=lambda v: v % 2)].rows() == [(1, 1), (0, 2)]
    assert table[:, N, by("g"), having(lambda v: v.sum() > 2)].rows() == [("a", 2)]
    assert table[dt.order(lambda v: -v), "v"].to_list() == [4, 2, 1]
    assert table[:, (f.v - dt.apply(np.ptp, f.v)).over("g")].to_list() == [-2, 2, 1]
    assert table[:, let(w=lambda v: np.cumsum(v)), by("g")]["w"].to_list() == [1, 2, 5]


@pytest.mark.parametrize(
    ("function", "expected"),
    [
        (lambda v: v.sum(), [("a", 5), ("b", 2)]),
        (lambda v: np.asarray(v[0]), [("a", 1), ("b", 2)]),
        (lambda v: v[1:], [("a", 4)]),
        (lambda v: [0.5] * len(v), [("a", 0.5), ("a", 0.5), ("b", 0.5)]),
        (lambda v: Column(v) if len(v) > 1 else 0.5, [("a", 1), ("a", 4), ("b", 0.5)]),
        (lambda v: v[0] if len(v) == 1 else None, [("b", 2)]),
        (lambda v: None if len(v) == 1 else {"x": v, "y": 0}, [("a", 1, 0), ("a", 4, 0)]),
        (lambda v: {"x": v[0], "y": "t" if len(v) > 1 else None}, [("a", 1, "t"), ("b", 2, None)]),
        (lambda SD: SD[-1, ["v", "s"]], [("a", 4, "z"), ("b", 2, None)]),
        (lambda s: s[0] or np.nan, [("a", "x"), ("b", None)]),
        (lambda s: s[:1] if s[0] else np.full(1, np.nan), [("a", "x"), ("b", None)]),
        (lambda v: np.ma.masked_equal(v[:1], 1), [("a", None), ("b", 2)]),
        (lambda v: set(v.tolist()), [("a", {1, 4}), ("b", {2})]),
        (lambda N: (N, "pair"), [("a", (2, "pair")), ("b", (1, "pair"))]),
        (
            lambda N: datetime.timedelta(N),
            [("a", datetime.timedelta(2)), ("b", datetime.timedelta(1))],
        ),
        ([lambda v: v[0] if len(v) == 1 else None], [("a", None), ("b", 2)]),
    ],
)
def test_what_it_returns_for_each_group(table, function, expected):
    assert table[:, function, by("g")].rows() == expected


def test_an_array_of_no_dimensions_gives_its_value(table):
    firsts = table[:, lambda s: np.asarray(s[0], object), by("g")]["V1"]
    assert firsts.equals(Column(["x", None]))


def test_without_by_a_value_comes_back_as_it_is(table):
    model = object()
    assert table[:, lambda: model] is model
    assert table[:, lambda: None] is None
    assert table[:, lambda v: [v[0], None]].equals(Column([1, None]))


def test_a_side_effect_gives_no_rows(table):
    drawn = []
    result = table[:, dt.invisible(lambda BY: drawn.append(BY["g"]) or "a figure"), by("g")]
    assert (result.to_dict(), drawn) == ({"g": []}, ["a", "b"])


def test_it_is_not_called_for_no_groups(table):
    assert table[:0, lambda: 1 / 0, by("g")].to_dict() == {"g": []}


def test_a_buffer_that_it_reuses_is_not_shared_with_the_result(table):
    buffer = np.zeros(3)
    result = table[:, lambda: buffer]
    buffer[:] = 1
    assert result.to_list() == [0, 0, 0]


@pytest.mark.parametrize(
    ("function", "advice"),
    [
        (lambda vv: 0, "Did you mean 'v'"),
        (lambda v: f.v.sum(), "returned the expression"),
        (lambda N: {f"x{N}": 1}, "Return the same ones"),
        (lambda N: {"x": 1} if N == 1 else 1, "columns for one group"),
        (lambda N: "text" if N == 1 else 1, "holds both"),
        (lambda v: {"x": [1, 2], "y": [1, 2, 3]}, "cannot go with"),
        (lambda v: np.zeros((2, 2)), "one dimension"),
        ({"one": lambda v: {"x": 1}}, "where one is needed"),
    ],
)
def test_mistakes(table, function, advice):
    with pytest.raises(dt.Error, match=advice):
        table[:, function, by("g")]


def test_an_exception_names_its_group_and_suggests_map(table):
    with pytest.raises(ZeroDivisionError, match="group 2 of 2, where g='b'"):
        table[:, lambda N: 1 / (N - 1), by("g")]
    with pytest.raises(AttributeError, match=r"f\.x\.map\(function\)"):
        table[:, lambda s: s.upper()]
    with pytest.raises(RuntimeError, match="StopIteration"):
        table[:, lambda v: next(iter(v[1:])), by("g")]
