"""foverlaps pairs the intervals that nested loops pair."""

import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from join_model import (
    Case,
    arranged,
    assert_key_is_true,
    join_tunings,
    pairs_of,
    picked,
    seeds,
    tuned,
    two_columns,
)
from strategies import TYPES, column, notable, sort_key

import ijby as dt
from ijby import DataTable, f, let

BOUNDS = {
    "any": [("lo", "<=", "end"), ("hi", ">=", "start")],
    "within": [("lo", "<=", "start"), ("hi", ">=", "end")],
    "start": [("lo", "==", "start")],
    "end": [("hi", "==", "end")],
    "equal": [("lo", "==", "start"), ("hi", "==", "end")],
}


@settings(max_examples=3 * settings.default.max_examples)
@given(
    seeds,
    st.sampled_from([*BOUNDS, "any"]),
    st.sampled_from(["all", "all", "first", "last"]),
    st.sampled_from(["na", "drop"]),
    join_tunings,
)
def test_intervals_pair_as_in_nested_loops(seed, kind, mult, nomatch, tuning):
    rng = random.Random(seed)
    dtype, ids = rng.choice(TYPES), ["g"] * rng.randint(0, 1)
    sizes = rng.choice([0, 1, 8, 8]), rng.choice([0, 1, 8, 30])
    by_x, by_y, tables = [*ids, "start", "end"], [*ids, "lo", "hi"], []
    for names, size, g in zip((by_x, by_y), sizes, two_columns(rng, sizes), strict=True):
        spans = [sorted(rng.choices(notable(dtype), k=2), key=sort_key(dtype)) for _ in range(size)]
        bounds = {names[at]: column([span[at] for span in spans], dtype) for at in (-2, -1)}
        v = column(rng.choices(range(3), k=size), "int64")
        tables.append(arranged(rng, DataTable(g=g, **bounds, v=v), names))
    x, y = tables
    ranks = [tuple(map(sort_key(dtype), span)) for span in y[:, ["lo", "hi"]].rows()]
    found = Case(y, x, [(name, "==", name) for name in ids] + BOUNDS[kind]).matches()
    expected = pairs_of(
        [picked(sorted(rows, key=ranks.__getitem__), mult) for rows in found], nomatch
    )

    with tuned(tuning):
        options = {"type": kind, "mult": mult, "nomatch": nomatch}
        joined = dt.foverlaps(x, y, by_x, by_y, **options)
        positions = dt.foverlaps(x, y, by_x, by_y, **options, which=True)

    assert joined[:, ["row", "i_row"]].rows() == expected
    assert positions[:, ["yid", "xid"]].rows() == expected
    assert_key_is_true(joined)


X = DataTable(v=[1, 2], room=["a", "b"], start=[1, 5], end=[4, 9])
Y = DataTable(v=[7, 8], hall=["a", "a"], start=[4, 0], end=[6, 2])


def test_the_equal_columns_come_first_and_the_key_of_x_survives():
    x, y = X.copy().setkey("room", "start", "end"), Y.copy().setkey("hall", "start", "end")

    joined = dt.foverlaps(x, y)

    assert joined.names == ("room", "v", "start", "end", "i_v", "i_start", "i_end")
    assert joined.rows() == [
        ("a", 8, 0, 2, 1, 1, 4),
        ("a", 7, 4, 6, 1, 1, 4),
        ("b", None, None, None, 2, 5, 9),
    ]
    assert joined.key == ("room", "i_start", "i_end")


def test_a_point_names_its_column_twice():
    in_y = dt.foverlaps(X, Y, ["start", "start"], ["start", "end"], which=True)
    in_x = dt.foverlaps(X, Y, ["start", "end"], ["end", "end"], which=True)

    assert in_y.rows() == in_x.rows() == [(0, 1), (1, 0)]


def test_an_equal_column_of_x_gives_way_to_another_of_y():
    y = Y.copy()[:, let(room=0)]

    joined = dt.foverlaps(X, y, ["room", "start", "end"], ["hall", "start", "end"], mult="last")

    assert joined[:, ["i_room", "room"]].rows() == [("a", 0), ("b", None)]


SPAN = ["start", "end"]


@pytest.mark.parametrize(
    ("x", "y", "options", "message"),
    [
        (X, Y, {}, "Y has no key"),
        (X, [1], {}, r"Y is \[1\]"),
        (X, Y, {"by_y": "start"}, "a start and an end"),
        (X, Y, {"by_y": ["hall", *SPAN]}, "by_x.*no column 'hall'"),
        (X, Y, {"by_y": SPAN, "by_x": ["room", *SPAN]}, "equally many"),
        (X.copy().setkey("v", "end"), Y, {"by_y": SPAN}, "Say which are meant"),
        (
            X,
            Y,
            {"by_y": ["end", "start"], "by_x": SPAN},
            "Y's.*row 0 starts at 6, after it ends at 4",
        ),
        (X.copy()[f.v == 2, let(end=None)], Y, {"by_y": SPAN}, "X's.*'end' is missing in row 1"),
        (X, Y, {"by_y": SPAN, "by_x": ["room", "room"]}, "cannot match int64"),
        (X, Y, {"by_y": SPAN, "type": "inside"}, "'any', 'within'"),
        (X, Y, {"by_y": SPAN, "type": "equal", "nomatch": "raise"}, "2 of the 2 rows of X"),
    ],
)
def test_errors_name_the_cause(x, y, options, message):
    with pytest.raises(dt.Error, match=message):
        dt.foverlaps(x, y, **options)
