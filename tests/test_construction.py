"""Tables and Columns from Python's values and NumPy's arrays, and back."""

import ctypes
import datetime
import math
import zoneinfo
from collections import deque, namedtuple
from decimal import Decimal

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from strategies import NUMBERS, TYPES, column, notable

import ijby as dt
from ijby import Column, DataTable, f

DAY = datetime.date(2031, 1, 2)
NOON = datetime.datetime(2031, 1, 2, 12)
PARIS = zoneinfo.ZoneInfo("Europe/Paris")


@pytest.mark.parametrize("dtype", TYPES)
def test_values_come_back_as_they_went_in(dtype):
    for values in notable(dtype), [None, *notable(dtype)], [None], []:
        made = column(values, dtype)
        assert str(made.dtype) == dtype
        assert made.to_list() == list(made) == [made[k] for k in range(len(made))] == values
        assert list(map(type, made)) == list(map(type, values))


@pytest.mark.parametrize(
    ("values", "dtype", "stored"),
    [
        ([None, None], "bool", None),
        ([True, 2], "int64", None),
        ([1, 2.5, None], "float64", None),
        ([2**63, 1], "uint64", None),
        ([2**53 + 1, 2.0, math.nan], "int64", [2**53 + 1, 2, None]),
        ([np.int8(1), np.uint64(2)], "int64", None),
        (["a", math.nan], "str", ["a", None]),
        ([True, math.nan], "bool", [True, None]),
        ([np.str_("a"), "b"], "str", None),
        ([DAY, None], "date", None),
        ([np.datetime64("2031-01-02"), np.datetime64("NaT")], "date", [DAY, None]),
        ([NOON, np.datetime64("2031-01-02T12")], "datetime[us]", [NOON, NOON]),
        ([NOON.replace(tzinfo=PARIS)], "datetime[us, Europe/Paris]", None),
        (
            [NOON.replace(tzinfo=PARIS), NOON.replace(tzinfo=datetime.UTC)],
            "datetime[us, UTC]",
            None,
        ),
        ([np.timedelta64(2, "h")], "duration[s]", [datetime.timedelta(hours=2)]),
        ([Decimal(1), "a", None], "object", None),
        ([[1], [2, 3]], "object", None),
        ([b"a"], "object", None),
    ],
)
def test_the_type_is_the_one_that_holds_the_values(values, dtype, stored):
    made = Column(values)
    assert (str(made.dtype), made.to_list()) == (dtype, stored or values)


def test_nan_among_objects_is_missing():
    for made in Column([{}, math.nan]), Column(["a", np.float32("nan")], object):
        assert made.isna().to_list() == [False, True]


@pytest.mark.parametrize(
    ("values", "advice"),
    [
        ([1, "a"], "dtype=object"),
        ([DAY, NOON], "no type of column holds both"),
        ([2**53 + 1, 0.5], r"float\(\)"),
        ([2**63, -1], "64-bit"),
        ([10**400, 1.0], "64-bit"),
        ([NOON, NOON.replace(tzinfo=PARIS)], "time zone"),
        ([datetime.timedelta.max], "too long"),
        ([np.datetime64("9000-01-01T00", "s"), np.datetime64(1, "ns")], "out of the range"),
        (np.array([2**62], "M8[h]"), "out of the range"),
        (["\ud800"], "surrogate"),
        ({1, 2}, "sorted"),
        (np.zeros((2, 2)), "one dimension"),
        (np.array([1], "m8[M]"), "exactly"),
        (np.array([1], "m8"), "a unit"),
    ],
)
def test_values_that_no_type_holds_are_refused(values, advice):
    with pytest.raises(dt.Error, match=advice):
        Column(values)


def test_only_float32_rounds_to_a_named_type():
    assert Column([0.1], "float32")[0] == float(np.float32(0.1))
    for values, dtype in ([0.5], int), ([300], "uint8"), ([1e300], "float32"), ([2], bool):
        with pytest.raises(ValueError, match="cannot hold"):
            Column(values, dtype)


@pytest.mark.parametrize("dtype", [*NUMBERS, "M8[D]", "M8[s]", "M8[ns]", "m8[ms]"])
def test_arrays_of_any_layout_are_copied_in_and_come_out_read_only(dtype):
    base = np.array([0, 1, 1, 0, 1, 1]).astype(dtype)
    unaligned = np.frombuffer(b"\0" + base.tobytes(), dtype, offset=1)
    for array in base[::-2], base.astype(base.dtype.newbyteorder(">")), unaligned, base:
        exported = DataTable(x=array)["x"].rev().rev().to_numpy()
        assert exported.dtype == base.dtype
        assert_array_equal(exported, array)
        assert not exported.flags.writeable
    assert not np.shares_memory(Column(base).to_numpy(), base)


def test_gaps_in_arrays():
    assert Column(np.ma.array([1, 2], mask=[True, False])).equals(Column([None, 2]))
    assert Column(np.ma.array(["a", "b"], mask=[True, False])).to_list() == [None, "b"]
    assert Column(np.array(["a", None], object)).equals(Column(["a", None]))
    assert Column(np.array(["NaT", "2031-01"], "M8[M]")).to_list() == [None, DAY.replace(day=1)]
    assert_array_equal(Column([1, None]).to_numpy(), [1.0, np.nan], strict=True)
    with pytest.raises(ValueError, match="fillna"):
        Column([2**53 + 1, None]).to_numpy()


Row = namedtuple("Row", "a b")


@pytest.mark.parametrize(
    "make",
    [
        lambda: DataTable(a=range(1, 3), b=(3, 3)),
        lambda: DataTable(a=(k for k in [1, 2]), b=3),
        lambda: DataTable({"a": np.array([1, 2])}, b=[3]),
        lambda: DataTable([{"a": 1, "b": 3}, {"b": 3, "a": 2}]),
        lambda: DataTable([(1, 3), (2, 3)], names=["a", "b"]),
        lambda: DataTable([Row(1, 3), Row(2, 3)]),
        lambda: DataTable(np.array([[1, 3], [2, 3]]), names=["a", "b"]),
        lambda: DataTable(np.array([(1, 3), (2, 3)], [("a", int), ("b", int)])),
        lambda: DataTable(DataTable(a=[2, 1], b=3), key="a"),
    ],
)
def test_each_source_gives_the_same_table(make):
    table = make()
    assert table.to_dict() == {"a": [1, 2], "b": [3, 3]}
    assert (table.shape, table.names, len(table)) == ((2, 2), ("a", "b"), 2)
    assert table.dtypes == {"a": "int64", "b": "int64"}


def test_tables_with_little_in_them():
    assert DataTable().shape == DataTable([]).shape == (0, 0)
    assert DataTable(a=[], b=1).shape == DataTable([], names=["a", "b"]).shape == (0, 2)
    assert DataTable(a=1, b="text").rows() == [(1, "text")]
    assert DataTable([{"a": 1}, {"b": 2}]).rows() == [(1, None), (None, 2)]


@pytest.mark.parametrize(
    ("make", "advice"),
    [
        (lambda: DataTable(a=[1, 2], b=[1, 2, 3, 4]), "'a' has 2, 'b' has 4"),
        (lambda: DataTable([(1, 2), (3,)]), "row 1 has 1 values"),
        (lambda: DataTable({"a": 1}, a=2), "two columns"),
        (lambda: DataTable({1: [1]}), "must be text"),
        (lambda: DataTable(key=[1, 2], a=[3, 4]), "pass a dict"),
        (lambda: DataTable(names=["x", "y"], a=[3, 4]), "pass a dict"),
        (lambda: DataTable("data.csv"), "fread"),
        (lambda: DataTable(a=[1, "x"]), "column 'a'"),
    ],
)
def test_bad_sources_are_refused(make, advice):
    with pytest.raises(dt.Error, match=advice):
        make()


def test_numpys_abstract_types_pick_every_width_and_unit():
    table = DataTable(
        x=np.ones(1, np.float32), t=np.ones(1, "M8[ns]"), span=np.ones(1, "m8[s]"), n=1, y=0.5
    )
    assert table[:, dt.f[np.floating]].names == ("x", "y")
    assert table[:, dt.f[np.datetime64]].names == ("t",)
    assert table[:, dt.f[np.timedelta64]].names == ("span",)


def test_numpy_takes_columns_in_any_sequence():
    pair = namedtuple("Pair", "a b")(Column([1]), Column([2]))
    assert np.concatenate(pair).tolist() == np.concatenate(deque(pair)).tolist() == [1, 2]


def test_an_array_gives_the_directions_of_a_ranking():
    table = DataTable(g=[1, 1, 0], x=[1, 2, 3])
    assert dt.frankv(table, order=np.array([1, -1])).to_list() == [3, 2, 1]


@pytest.mark.parametrize("holding", [np.array, iter, dict.fromkeys])
def test_names_may_come_in_anything_that_has_an_order(holding):
    assert DataTable([(1, 2)], names=holding(["a", "b"])).to_dict() == {"a": [1], "b": [2]}


@pytest.mark.parametrize(("names", "advice"), [(2, "names= is an option"), ({"a", "b"}, "a set")])
def test_names_that_have_no_order_are_refused(names, advice):
    with pytest.raises(dt.Error, match=advice):
        DataTable([(1, 2)], names=names)


@pytest.mark.parametrize("values", [[1, None], [True, None], ["a"], [DAY], [NOON, None]])
def test_numpy_is_told_when_a_copy_cannot_be_avoided(values):
    with pytest.raises(ValueError, match="Leave out copy=False"):
        np.asarray(Column(values), copy=False)


@pytest.mark.parametrize("values", [[1, 2], [1.5, None], [True], [NOON], []])
def test_numpy_gets_a_view_when_it_asks_for_one(values):
    made = Column(values)
    assert_array_equal(np.asarray(made, copy=False), made.to_numpy())


@pytest.mark.parametrize("size", [2, 1 << 19])
@pytest.mark.parametrize("c_type", [ctypes.c_double, ctypes.c_float, ctypes.c_int64, ctypes.c_bool])
def test_an_array_from_c(c_type, size):
    assert Column(np.ctypeslib.as_array((c_type * size)(1, 1))).sum() == 2


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("code", ["f2", "f8", "u2", "i8", "m8[s]"])
def test_either_byte_order(code, order):
    made = Column(np.array([1, 2]).astype(np.dtype(code).newbyteorder(order)))
    assert made.sum() == (datetime.timedelta(seconds=3) if code == "m8[s]" else 3)


@pytest.mark.parametrize("gap", [None, math.nan])
@pytest.mark.parametrize("values", [["a", "é"], ["a", None], [None], []])
def test_numpy_strings_of_any_length(values, gap):
    array = np.array([value or gap for value in values], np.dtypes.StringDType(na_object=gap))
    assert (Column(array).dtype, Column(array).to_list()) == ("str", values)


def test_any_byte_but_zero_is_true():
    flags = np.array([2, 1, 0], "u1").view(bool)

    assert Column(flags).sum() == 2
    assert Column(np.ma.array([1, 2, 3], mask=flags)).isna().sum() == 2


@pytest.mark.parametrize("dtype", ["i8", "?", "M8[s]"])
def test_a_subclass_of_array_is_left_behind(dtype):
    class Tagged(np.ndarray):
        pass

    assert type(Column(np.arange(2).astype(dtype).view(Tagged)).to_numpy()) is np.ndarray


def test_a_matrix_gives_its_columns():
    assert DataTable(np.array([[1, 2], [3, 4]]).view(np.matrix)).rows() == [(1, 2), (3, 4)]


def test_a_long_float_is_not_rounded():
    assert Column([np.longdouble(0.5), np.longdouble("nan")]).to_list() == [0.5, None]
    if np.finfo(np.longdouble).nmant > 52:
        with pytest.raises(dt.Error, match=r"longdouble 0\.3333.* float\(\)"):
            Column([None, np.longdouble(1) / 3])


@pytest.mark.parametrize("gap", [np.datetime64("NaT", "ns"), np.timedelta64("NaT", "s")])
@pytest.mark.parametrize("value", [DAY, NOON, NOON.replace(tzinfo=PARIS), 1, "a", Decimal(1)])
def test_nat_is_a_gap_among_any_values(gap, value):
    assert Column([gap, value]).to_list() == [None, value]
    assert Column([gap, None]).dtype == Column([gap]).dtype


def test_days_of_numpy_and_python_meet():
    assert Column([np.datetime64(DAY), DAY]).equals(Column([DAY, DAY]))
    with pytest.raises(dt.Error, match="no type of column holds both"):
        Column([np.datetime64(NOON), DAY])


def test_a_family_of_numpy_picks_columns_but_is_no_type():
    table = DataTable(i=np.int8([1]), u=np.uint8([1]), x=1.5, b=True)

    for family, name in (np.signedinteger, "i"), (np.unsignedinteger, "u"), (np.inexact, "x"):
        assert table[:, f[family]].names == (name,)
    with pytest.raises(dt.Error, match="family of types"):
        Column([1], np.integer)


def test_a_masked_array_on_the_left_of_arithmetic():
    masked = np.ma.array([5, 6, 7], mask=[False, True, False])

    assert (masked + Column([1, 2, None])).to_list() == [6, None, None]
    assert DataTable(x=[1, 2, 3])[:, masked - f.x].to_list() == [4, None, 4]


@pytest.mark.parametrize("others", [0, 2000])
@pytest.mark.parametrize(
    ("text", "nearest"),
    [
        ("1.00000005960464477539062500001", 1 + 2**-23),
        ("1.000000059604644775390625", 1.0),
        ("-1.00000017881393432617187499999", -1 - 2**-23),
        ("7.00649232162408535461864791645e-46", 2**-149),
        (str(2**128 - 2**103 - 1), 2.0**128 - 2.0**104),
        ("1e-999", 0.0),
    ],
)
def test_text_is_rounded_once_to_float32(text, nearest, others):
    assert Column([text, *map(str, range(others))]).astype("float32")[0] == nearest
