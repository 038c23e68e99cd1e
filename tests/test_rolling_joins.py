"""Rolling joins take the neighbour that a scan of every row takes."""

import datetime
import math
import random

import numpy as np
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
from strategies import LEVELS, column

import ijby as dt
from ijby import DataTable, I, J, f, fi, on

more = settings(max_examples=4 * settings.default.max_examples)
ends = st.none() | st.tuples(st.booleans(), st.booleans())

# For each type: its value at a number of steps, and that many steps as the limit of a roll.
SCALES = {
    "int8": (lambda n: n, lambda n: n),
    "uint64": (lambda n: 2**64 - 20 + n, lambda n: n + 0.5),
    "float64": (lambda n: n / 4 - 1, lambda n: n / 4),
    "date": (lambda n: datetime.date(2031, 1, 1 + n), lambda n: n),
    "datetime[us]": (lambda n: datetime.datetime(2031, 1, 1, 0, n), lambda n: 60 * n),
    "duration[us]": (datetime.timedelta, datetime.timedelta),
    "time": (lambda n: datetime.time(n), lambda n: np.timedelta64(n, "h")),
}


def rolled(values, rows, probe, direction, rollends, limit=None):
    """Those of the `rows` that the probe takes. A direction of 0 is the nearest."""
    if equal := [row for row in rows if values[row] == probe]:
        return equal
    present = sorted((values[row], row) for row in rows if None not in (values[row], probe))
    before = [found for found in present if found[0] < probe][-1:]
    after = [found for found in present if found[0] > probe][:1]
    if before and after:
        takes_before = direction > 0 if direction else probe - before[0][0] <= after[0][0] - probe
        taken = before if takes_before else after
    else:
        first, last = rollends or (direction <= 0, direction >= 0)
        taken = before * last + after * first
    return [row for value, row in taken if limit is None or abs(value - probe) <= limit]


def tables(rng, make_last):
    sizes = rng.choice([0, 1, 4, 4, 12, 12]), rng.choice([1, 8, 8])
    names = ["g", "h"][: rng.choice([0, 1, 1, 2])]
    columns = {name: two_columns(rng, sizes, ("bool", "str", "category")) for name in names}
    columns["t"] = make_last(sizes)
    columns["v"] = [column(rng.choices(range(3), k=size), "int64") for size in sizes]
    x, y = (DataTable({name: both[side] for name, both in columns.items()}) for side in (0, 1))
    x, y = arranged(rng, x, [*names, "t"]), y[:, dt.let(row=I)]
    return Case(x, y, [(name, "==", name) for name in names])


def check(case, expected, tuning, **options):
    clause = on(case.conditions, "t", allow_cartesian=True, **options)
    with tuned(tuning):
        joined, anti = case.x[case.y, clause], case.x[~case.y, "row", clause]

    assert joined[:, ["row", "i_row"]].rows() == pairs_of(expected)
    assert joined[:, "t"].to_list() == [case.y[at, "t"] for _, at in pairs_of(expected)]
    assert anti.to_list() == sorted(set(range(len(case.x))).difference(*expected))
    assert_key_is_true(joined)


@more
@given(
    seeds,
    st.sampled_from(list(SCALES)),
    st.sampled_from([1, -1, 0]),
    st.none() | st.integers(1, 4),
    ends,
    st.sampled_from(["all", "all", "first", "last"]),
    join_tunings,
)
def test_limits_ends_and_nearest(seed, dtype, direction, limit, rollends, mult, tuning):
    rng, (value_at, distance) = random.Random(seed), SCALES[dtype]
    steps = {None: None} | {value_at(n): n for n in range(14)}
    case = tables(rng, lambda sizes: [column(rng.choices(list(steps), k=n), dtype) for n in sizes])
    values, probes = ([steps[value] for value in table[:, "t"]] for table in case[:2])
    expected = [
        picked(rolled(values, rows, probe, direction, rollends, limit), mult)
        for rows, probe in zip(case.matches(), probes, strict=True)
    ]
    reach = math.inf if limit is None else distance(limit)
    options = {"roll": reach * direction} if direction else {"roll": "nearest", "limit": reach}

    check(case, expected, tuning, rollends=rollends, mult=mult, **options)


@more
@given(seeds, st.sampled_from([1, -1]), ends, st.booleans(), join_tunings)
def test_any_ordered_type_rolls(seed, direction, rollends, match_na, tuning):
    rng = random.Random(seed)
    case = tables(rng, lambda sizes: two_columns(rng, sizes))
    values, probes = (table[:, "t"].to_list() for table in case[:2])
    if str(case.x.dtypes["t"]) == "category":
        values, probes = (
            [v if v is None else LEVELS.index(v) for v in vs] for vs in (values, probes)
        )
    expected = [
        rolled(values, rows, probe, direction, rollends) if match_na or probe is not None else []
        for rows, probe in zip(case.matches(match_na=match_na), probes, strict=True)
    ]

    check(case, expected, tuning, roll=direction * math.inf, rollends=rollends, match_na=match_na)


X = DataTable(t=[10, 20], s=["b", "d"])


def test_rolltolast_stops_at_the_last_value():
    probes = J([5, 15, 20, 25])

    assert X[probes, I, on("t", roll=True)].to_list() == [None, 0, 1, 1]
    assert X[probes, I, on("t", rolltolast=True)].to_list() == [None, 0, 1, None]


def test_the_rolled_side_may_be_an_expression():
    assert X[J(at=[20, 21]), I, on(f.t == fi.at - 1, roll=True)].to_list() == [0, 1]


@pytest.mark.parametrize(
    "limit", [np.timedelta64(1500, "ms"), datetime.timedelta(seconds=1.5), 1.5]
)
def test_a_limit_is_inclusive_in_any_spelling(limit):
    x = DataTable(t=np.array([0], "datetime64[ms]"))
    y = DataTable(t=np.array([-1501, -1500, 1500, 1501], "datetime64[ms]"))

    assert x[y, I, on("t", roll=limit)].to_list() == [None, None, 0, None]
    assert x[y, I, on("t", roll=-limit)].to_list() == [None, 0, None, None]


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("t", {"roll": datetime.timedelta(1)}, "not a timedelta"),
        ("t", {"roll": "near"}, "'nearest'"),
        ("t", {"roll": math.nan}, "a number or a timedelta"),
        ("t", {"roll": True, "limit": 3}, "limit goes with"),
        ("t", {"roll": "nearest", "limit": -1}, "cannot be -1"),
        ("t", {"rollends": True}, "no effect without a roll"),
        ("t", {"rolltolast": True, "rollends": True}, "give one"),
        ("s", {"roll": "nearest"}, "needs distances"),
    ],
)
def test_errors_name_the_cause(name, options, message):
    with pytest.raises(dt.Error, match=message):
        X[X, on(name, **options)]
