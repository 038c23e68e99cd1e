"""Tables of every type, for the round trips through other libraries and files."""

import datetime
from decimal import Decimal

import pyarrow as pa
from hypothesis import strategies as st
from strategies import TYPES, columns

import ijby as dt

_STEPS = [0, 1, -1, 1_234_567_891, None]
_TIMES = [pa.timestamp(unit, zone) for unit in ("s", "ms", "ns") for zone in (None, "Asia/Tokyo")]
_TIMES += [pa.duration(unit) for unit in ("s", "ms", "ns")]

OTHER_UNITS = [pa.array(_STEPS, kind) for kind in _TIMES]
OTHER_UNITS.append(pa.array([0, 1, 86_399_999_999_999, None], pa.time64("ns")))
OTHER_UNITS.append(pa.array([0, -1, None], pa.date32()))
CARRIED = [
    pa.array([Decimal("1.10"), Decimal("-12345678901234567890.99"), None], pa.decimal128(22, 2)),
    pa.array([b"", b"\xff\0", None], pa.large_binary()),
    pa.array([[], [2**63 - 1, None], None], pa.large_list(pa.int64())),
    pa.array([[1.5, 2.5], [0.0, -1.0]], pa.list_(pa.float32(), 2)),
    pa.array([{"a": 1, "b": datetime.date(2031, 1, 2)}, {"a": None, "b": None}, None]),
]


@st.composite
def any_tables(draw, arrays=(*OTHER_UNITS, *CARRIED)):
    """Columns of the usual types, and one that draws on one of the Arrow `arrays`."""
    size = draw(st.integers(0, 12))
    named = {name: draw(columns(TYPES, size)) for name in ("a", "b.c", "é ")}
    array = draw(st.sampled_from(arrays))
    places = [place % len(array) for place in draw(st.binary(min_size=size, max_size=size))]
    return dt.DataTable({**named, "other": array.take(pa.array(places, pa.int32()))})


def assert_same(actual, expected):
    assert actual.dtypes == expected.dtypes
    assert actual.to_dict() == expected.to_dict()
    assert actual.equals(expected)  # which also sees levels and nanoseconds
