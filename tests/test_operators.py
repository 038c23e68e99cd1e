"""Arithmetic, comparison and logic on every pair of notable values, against Python's own."""

import copy
import datetime
import math
import operator
from fractions import Fraction
from itertools import product

import numpy as np
import pytest
from models import large, without_nan
from numpy.testing import assert_array_equal
from strategies import FLOATS, INTEGERS, LEVELS, NUMBERS, TIMES, column, notable

import ijby as dt
from ijby import Column, DataTable, f
from ijby.settings import override

COMPARISONS = [operator.eq, operator.ne, operator.lt, operator.le, operator.gt, operator.ge]
WHOLE = (*INTEGERS, "bool")
INT64 = range(-(2**63), 2**63)
DAY, HOUR = datetime.timedelta(days=1), datetime.timedelta(hours=1)


def pairs_of(left, right):
    return list(product([*notable(left), None], [*notable(right), None]))


def columns_of(pairs, left, right):
    return column([a for a, _ in pairs], left), column([b for _, b in pairs], right)


def passing_on_missing(op, pairs):
    return [None if a is None or b is None else op(a, b) for a, b in pairs]


def check_comparisons(left, right, key=lambda value: value):
    pairs = pairs_of(left, right)
    a, b = columns_of(pairs, left, right)
    for op in COMPARISONS:
        expected = passing_on_missing(lambda x, y: op(key(x), key(y)), pairs)  # noqa: B023
        assert op(a, b).to_list() == expected, (op, right)


@pytest.mark.parametrize("left", NUMBERS)
def test_numbers_of_any_two_types_compare_exactly(left):
    for right in NUMBERS:
        check_comparisons(left, right)


@pytest.mark.parametrize("dtype", NUMBERS)
def test_numbers_compare_exactly_with_a_constant_on_either_side(dtype):
    values = [*notable(dtype), None]
    numbers = column(values, dtype)
    constants = {
        *notable("int64"),
        *notable("uint64"),
        *notable("float64"),
        127.5,
        -128.5,
        2**24 + 1,
    }
    for constant, op in product(constants, COMPARISONS):
        expected = passing_on_missing(op, product(values, [constant]))
        assert op(numbers, constant).to_list() == expected, (op, constant)
    for constant in -0.5, 2**63, 2**53 + 1:
        expected = passing_on_missing(operator.lt, product([constant], values))
        assert (Column([constant]) < numbers).to_list() == expected
    assert (numbers != math.nan).to_list() == [None] * len(values)


def test_integers_beyond_64_bits_are_refused():
    with pytest.raises(OverflowError, match="65 bits"):
        _ = Column([1]) < 2**64


@pytest.mark.parametrize("dtype", ["str", *TIMES])
def test_text_and_times_compare_with_their_own_kind(dtype):
    check_comparisons(dtype, dtype)
    values = [*notable(dtype), None] * 2
    for constant, op in product(notable(dtype)[:4], COMPARISONS):
        assert op(column(values, dtype), constant).to_list() == passing_on_missing(
            op, product(values, [constant])
        )


def test_a_category_equals_text_by_label_and_is_ordered_by_its_levels():
    check_comparisons("category", "category", LEVELS.index)
    sizes = column(["high", "low", None, "mid"], "category")
    assert (sizes >= "mid").to_list() == [True, False, None, True]
    assert (sizes == "huge").to_list() == [False, False, None, False]
    assert (sizes != "huge").to_list() == [True, True, None, True]
    assert (sizes == dt.factor(["high", "a", "a", "mid"])).to_list() == [True, False, None, True]
    with pytest.raises(ValueError, match="'huge' is not among"):
        _ = sizes < "huge"
    with pytest.raises(TypeError, match="different levels"):
        _ = sizes < dt.factor(["low"] * 4)


def test_text_that_was_never_hashed_compares_by_its_strings():
    words = Column(["a", "b", "a", None]) + Column(["x", "x", "x", "x"])
    assert (words == "ax").to_list() == [True, False, True, None]
    assert (words == words.rev()).to_list() == [None, False, False, None]


def test_times_compare_exactly_across_units_and_zones():
    seconds = Column(np.array(["1500-01-01", "2031-01-01", "9000-01-01"], "M8[s]"))
    nanos = Column(np.array(["2031-01-01T00:00:00.000000001"] * 3, "M8[ns]"))
    assert (seconds < nanos).to_list() == (nanos > seconds).to_list() == [True, True, False]
    assert (seconds == nanos[0:1]).to_list() == [False] * 3
    assert (seconds >= "2031-01-01T00:00:00.5").to_list() == [False, False, True]
    paris = Column(["2031-01-01T01:00:00+01:00"], "datetime[us, Europe/Paris]")
    assert (paris == "2031-01-01T00:00:00Z").to_list() == [True]


@pytest.mark.parametrize(
    ("left", "right"),
    [
        ("date", "datetime[us]"),
        ("datetime[us]", "datetime[us, UTC]"),
        ("str", "int64"),
        ("category", "float64"),
        ("date", "int32"),
        ("duration[us]", "int64"),
    ],
)
def test_unlike_kinds_do_not_compare(left, right):
    a, b = column(notable(left)[:1], left), column(notable(right)[:1], right)
    for one, other in (a, b), (b, a):
        with pytest.raises(dt.Error, match="cannot compare"):
            _ = one == other


@pytest.mark.parametrize(
    ("dtype", "text"),
    [
        ("date", "2031-01-01T00:00"),
        ("date", "1/2/2031"),
        ("datetime[us]", "2031-01-01"),
        ("datetime[us]", "2031-01-01T00:00Z"),
        ("datetime[us, UTC]", "2031-01-01T00:00"),
    ],
)
def test_iso_text_must_be_of_the_columns_own_kind(dtype, text):
    with pytest.raises(TypeError, match="not ISO text"):
        _ = column(notable(dtype), dtype) < text


def flooring(op):
    return lambda a, b: op(a, b) if b else None


@pytest.mark.parametrize("left", WHOLE)
def test_integer_arithmetic_is_exact_or_raises(left):
    exact = {op: op for op in (operator.add, operator.sub, operator.mul)}
    exact |= {op: flooring(op) for op in (operator.floordiv, operator.mod)}
    for right, (op, model) in product(["int64", "uint64", "int32", "uint8"], exact.items()):
        pairs = pairs_of(left, right)
        results = dict(zip(pairs, passing_on_missing(model, pairs), strict=True))
        fitting = {pair: r for pair, r in results.items() if r is None or int(r) in INT64}
        found = op(*columns_of(fitting, left, right))
        assert (str(found.dtype), found.to_list()) == ("int64", list(fitting.values())), (op, right)
        overflowing = sorted(results.keys() - fitting.keys(), key=lambda pair: abs(results[pair]))
        for pair in overflowing[:4] + overflowing[-2:]:
            with pytest.raises(OverflowError, match="overflows int64"):
                op(*columns_of([(0, 1), pair], left, right))


def test_what_lies_under_a_missing_value_cannot_overflow():
    hidden = Column(np.ma.array([2**63 - 1, -(2**63), 3], mask=[True, True, False]))
    for result in hidden * 2 - 3, -hidden + 6, abs(hidden), hidden // -1 + 6, hidden**2 - 6:
        assert result.to_list() == [None, None, 3]


def test_unsigned_hashes_can_be_cut_into_buckets():
    array, hashes = large("distinct")
    assert_array_equal(hashes % 1000, array % 1000)
    assert_array_equal(hashes // 4, (array // 4).astype(np.int64))


def test_powers():
    assert (Column([2, -3, 0, None]) ** 3).to_list() == [8, -27, 0, None]
    assert (Column([3, -2]) ** [39, 63]).to_list() == [3**39, -(2**63)]
    assert (Column([2, 4]) ** [-1, 2]).to_list() == [0.5, 16.0]
    assert (Column([None, 1.0, -1.0]) ** [0, None, 0.5]).to_list() == [None] * 3
    for exponent in 63, 2**62, 2**63:
        with pytest.raises(OverflowError):
            _ = Column([2]) ** exponent


@pytest.mark.parametrize("left", NUMBERS)
def test_float_arithmetic_is_numpys(left):
    for right, op in product([*FLOATS, "int64"], [np.add, np.multiply, np.divide, np.remainder]):
        if left in WHOLE and right in WHOLE and op is not np.divide:
            continue
        pairs = pairs_of(left, right)
        dtype = "float32" if left == right == "float32" else "float64"
        with np.errstate(all="ignore"):
            expected = op(*np.array(pairs, dtype).T).tolist()
        found = op(*columns_of(pairs, left, right))
        assert (str(found.dtype), found.to_list()) == (dtype, list(map(without_nan, expected)))


@pytest.mark.parametrize("dtype", [*NUMBERS, "duration[us]"])
@pytest.mark.parametrize("op", [operator.neg, abs])
def test_signs(dtype, op):
    values = [v for v in notable(dtype) if dtype not in WHOLE or int(op(v)) in INT64]
    assert op(column([*values, None], dtype)).to_list() == [*map(op, values), None]
    if dtype == "int64":
        with pytest.raises(OverflowError):
            op(Column([1, -(2**63)]))


def test_rounding():
    halves = Column([0.5, 1.5, 2.5, -0.5, None, math.inf, 1e300])
    assert halves.round().to_list() == [0, 2, 2, 0, None, math.inf, 1e300]
    assert Column([0.125, 0.375, 2.675, 1.005, 1e307]).round(2).to_list() == [
        *(0.12, 0.38, 2.67, 1.0, 1e307)
    ]
    assert Column([150.0, 250.0, 251.0]).round(-2).to_list() == [200, 200, 300]
    assert Column([0.1, 5.0]).round(400).to_list() == [0.1, 5]
    assert Column([1.26], "float32").round(1).equals(Column([1.3], "float32"))
    whole = [15, 25, -15, -26, 2**62 + 1]
    assert Column(whole).round(-1).to_list() == [round(value, -1) for value in whole]


def test_logic_is_three_valued():
    states = [True, False, None]
    pairs = list(product(states, states))
    ands = [False if False in pair else None if None in pair else True for pair in pairs]
    ors = [True if True in pair else None if None in pair else False for pair in pairs]
    a, b = columns_of(pairs, "bool", "bool")
    assert (a & b).to_list() == (~(~a | ~b)).to_list() == ands
    assert (a | b).to_list() == (~(~a & ~b)).to_list() == ors
    assert (a ^ b).to_list() == passing_on_missing(operator.xor, pairs)
    for at, state in enumerate(states):
        for one in state, [state] * 3:
            for op, expected in (operator.and_, ands), (operator.or_, ors):
                assert op(Column(states), one).to_list() == expected[at::3]
                assert op(one, ~~Column(states)).to_list() == expected[at::3]


def test_a_missing_condition_selects_no_row_either_way():
    table = DataTable(x=[1.0, None, 3.0], n=[1, None, 3], s=["a", None, "c"])
    for condition in f.x != 1, f.n != 1, f.s != "a":
        assert table[condition, "n"].to_list() == [3]
        assert table[~condition, "n"].to_list() == [1]


def test_text_is_joined_by_plus():
    assert ("<" + Column(["a", None, "é"]) + dt.factor(["x", "y", "z"])).to_list() == [
        *("<ax", None, "<éz")
    ]


def test_arithmetic_on_times_is_pythons():
    day, moment = datetime.date(2031, 2, 27), datetime.datetime(2031, 2, 27, 23, 30)
    cases = [
        (operator.add, day, 2 * DAY),
        (operator.add, DAY, day),
        (operator.sub, day, datetime.date(1, 1, 1)),
        (operator.add, moment, HOUR),
        (operator.sub, moment, datetime.datetime.min),
        (operator.sub, moment.replace(tzinfo=datetime.UTC), HOUR),
        (operator.mul, 3, HOUR),
        (operator.mul, HOUR, 0.1),
        (operator.truediv, HOUR, 7),
        (operator.floordiv, -HOUR, 7),
        (operator.truediv, HOUR, DAY),
        (operator.floordiv, DAY, 5 * HOUR),
        (operator.mod, DAY, 5 * HOUR),
    ]
    for op, a, b in cases:
        assert op(Column([a, None]), b).to_list() == [op(a, b), None], (op, a, b)
    assert (Column([day]) - 27).to_list() == [datetime.date(2031, 1, 31)]
    for op, a, b in [
        (operator.add, day, HOUR),
        (operator.add, day, day),
        (operator.add, moment, 1),
        (operator.sub, moment, day),
        (operator.sub, HOUR, moment),
        (operator.mul, HOUR, HOUR),
        (operator.add, day, 2**40),
        (operator.mul, DAY, 2**40),
    ]:
        with pytest.raises(dt.Error):
            op(Column([a]), b)


def test_ufuncs_pass_missing_on_and_do_not_wrap():
    assert np.sqrt(Column([4, None, -1])).to_list() == [2.0, None, None]
    assert np.hypot(Column([None, 3.0]), [math.inf, 4]).to_list() == [None, 5.0]
    assert np.square(Column([100], "int8")).to_list() == [10_000]
    assert np.maximum(Column([1, None]), 2).to_list() == [2, None]
    assert np.floor(Column([2**53 + 1, None])).to_list() == [2**53 + 1, None]
    for ufunc, other in (np.left_shift, 2), (np.lcm, 3):
        with pytest.raises(dt.Error):
            ufunc(Column([2**62]), other)


def test_a_missing_value_is_neither_finite_nor_infinite():
    table = DataTable(x=[1.0, math.nan, math.inf], n=[1, None, 3])
    assert table[~np.isfinite(f.x), dt.I].to_list() == [1, 2]
    assert table[:, np.isinf(f.x)].to_list() == [False, False, True]
    assert table[:, np.isfinite(f.n)].to_list() == [True, False, True]


def test_ufuncs_on_integers_lose_nothing():
    assert np.reciprocal(Column([2, 0, None])).to_list() == [0.5, math.inf, None]
    assert np.fmod(Column([-5, 5, 5]), [3, 0, None]).to_list() == [-2, None, None]
    assert np.fmod(Column([5, 7]), 0).to_list() == [None, None]
    hashes = Column([2**63 + 1, None])
    assert np.fmod(hashes, 2).to_list() == [1, None]
    assert np.right_shift(hashes, 1).to_list() == [2**62, None]
    assert np.gcd(hashes, 6).to_list() == [3, None]
    with pytest.raises(dt.Error, match="uint64 with a negative"):
        np.fmod(hashes, -2)


def test_long_durations_are_divided_exactly():
    steps = [2**60 + 1, 2**60 + 3, -(2**60) - 1, 2**63 - 1, 7]
    spans = Column([*steps, None]).astype("duration[ns]")
    for divisor in 1, 2, -2, 3, -7, 2**62, -(2**63):
        expected = [round(Fraction(step, divisor)) for step in steps]
        assert (spans / divisor).astype(int).to_list() == [*expected, None], divisor
    assert (spans / 0).count() == 0


def test_a_scaled_duration_is_missing_only_when_divided_by_zero():
    days = Column([DAY, DAY])
    assert (days / [0.0, 2.0]).to_list() == (days // [0.0, 2.0]).to_list() == [None, DAY / 2]
    assert (days / 0).to_list() == [None, None]
    assert (days * 0.0).to_list() == [0 * DAY] * 2
    for op, factor in (operator.mul, 1e305), (operator.mul, math.inf), (operator.truediv, 1e-305):
        with pytest.raises(OverflowError, match="out of the range"):
            op(days, factor)


@pytest.mark.parametrize("tuning", [{"threads": 1}, {"threads": 3, "chunk_rows": 3001}])
def test_large_columns_compute_as_in_numpy(tuning):
    (n, ns), (k, ks), (x, xs) = large("dense"), large("few"), large("rounded floats")
    last = np.arange(len(n)) == len(n) - 1
    with override(**tuning):
        assert_array_equal(ns * ks - 1, n * k - 1)
        assert_array_equal(
            (ns > ks) & (xs <= 0.3) | (ns == xs), (n > k) & (x <= np.float64(0.3)) | (n == x)
        )
        assert_array_equal(dt.fifelse(ks > 2, ns, xs), np.where(k > 2, n, x))
        assert_array_equal((dt.fifelse(last, None, xs) > 0).isna(), last)
        with pytest.raises(OverflowError):
            _ = dt.fifelse(last, 2**63 - 1, ns) + 1


def test_between_no_bounds_is_true_of_every_value_present():
    for values in [1, None], [0.5, None], ["a", None], dt.factor(["a", None]):
        assert Column(values).between(None, None, incbounds=False).to_list() == [True, None]
    assert DataTable(x=[2, None, 1], key="x")[f.x.between(None, None), "x"].to_list() == [1, 2]


def test_a_copy_of_the_symbol_for_positions_picks_the_same_rows():
    table = DataTable(x=[5, 6, 7])
    assert table[:, dt.SD[f.x > 5][copy.deepcopy(dt.I == 1)]].rows() == [(6,)]


@pytest.mark.parametrize("name", ["word", "alnum", "alpha", "lower", "upper"])
def test_a_negated_class_of_letters_has_what_the_class_has_not(name):
    letters = Column([*map(chr, range(128)), *"éÉ٣—"])
    assert letters.like(f"[[:^{name}:]]").equals(~letters.like(f"[[:{name}:]]"))
