"""Vectors from Python's values and NumPy's arrays, and back."""

import datetime
import operator
from collections.abc import Callable, Sequence
from itertools import compress, repeat
from typing import Any

import numpy as np

from ijby.data import dtypes
from ijby.data.arrays import Array, Mask, check_rows, copied
from ijby.data.arrow import to_arrow
from ijby.data.dtypes import (
    BOOL,
    DATE,
    FLOAT64,
    INT64,
    NUMBERS,
    OBJECT,
    STR,
    TIME,
    Kind,
)
from ijby.data.pool import Pool, code_type
from ijby.data.vector import Vector
from ijby.errors import InvalidError, KindError, LimitError, shown

EXACT_IN_FLOAT64 = 2**53
_EPOCH = datetime.datetime(1970, 1, 1)
_EPOCH_UTC = _EPOCH.replace(tzinfo=datetime.UTC)
_MICROSECOND = datetime.timedelta(microseconds=1)
_NAT = np.iinfo(np.int64).min
_NUMPY_TIMES = frozenset((np.datetime64, np.timedelta64))
# By NumPy's kind and size, which leave out the byte order.
_STORAGE = {(storage.kind, storage.itemsize): storage for storage in NUMBERS}
_STORAGE["f", 2] = np.dtype(np.float32)

# In order of precedence: a bool is also an int, and a datetime also a date.
_FAMILIES: tuple[tuple[Any, Kind], ...] = (
    (bool | np.bool_, Kind.BOOL),
    (datetime.timedelta | np.timedelta64, Kind.DURATION),
    (int | np.integer, Kind.INTEGER),
    (float | np.floating, Kind.FLOAT),
    (str, Kind.STR),
    (datetime.datetime | np.datetime64, Kind.DATETIME),
    (datetime.date, Kind.DATE),
    (datetime.time, Kind.TIME),
)
_MISSING_TYPES = ("NoneType", "NAType", "NaTType", "MaskedConstant")  # ours, pandas' and NumPy's


def kind_of_type(cls: type) -> Kind | None:
    """The kind of column that holds a Python type's values; None if they mean missing."""
    if cls.__name__ in _MISSING_TYPES:
        return None
    return next((kind for family, kind in _FAMILIES if issubclass(cls, family)), Kind.OBJECT)


def from_scalar(value: object) -> Vector:
    if type(value) is int and _NAT <= value <= -1 - _NAT:
        return Vector(INT64, np.array([value], np.int64))
    if type(value) is float:
        return Vector(FLOAT64, np.array([value]))
    if type(value) is str:
        return Vector(STR, np.zeros(1, np.int32), pool=Pool.of([value], distinct=True))
    if type(value) is bool or value is None:
        return Vector(BOOL, np.array([bool(value)]), np.array([True]) if value is None else None)
    return from_values([value])


def from_values(values: Sequence[Any]) -> Vector:
    """The vector that holds all the values exactly."""
    check_rows(len(values), "the column")
    if (types := set(map(type, values))) == {int}:
        return _from_integers(values)
    kind_of = {cls: kind_of_type(cls) for cls in types}
    kinds = set(kind_of.values())
    if Kind.OBJECT in kinds:
        return from_objects(values)
    if np.longdouble in kind_of:
        _check_long_floats(values)
    if len(kind_of) > 1 and not _NUMPY_TIMES.isdisjoint(kind_of) and _has_stray_nat(values):
        return from_values([None if _is_nat(value) else value for value in values])
    if None not in kinds and (Kind.FLOAT not in kinds or kinds <= {Kind.FLOAT, Kind.INTEGER}):
        return _from_present(values, kinds)

    absent_types = {cls for cls, kind in kind_of.items() if kind is None}
    absent = np.fromiter(map(absent_types.__contains__, map(type, values)), np.bool_, len(values))
    if Kind.FLOAT in kinds and kinds - {Kind.FLOAT, Kind.INTEGER, None}:  # NaN may stand for a gap
        absent |= [kind_of[type(value)] is Kind.FLOAT and value != value for value in values]
    present = list(compress(values, (~absent).tolist()))
    vector = _from_present(present, {kind_of[cls] for cls in set(map(type, present))})
    return vector.take(np.where(absent, -1, np.cumsum(~absent, dtype=np.int32) - 1))


def _check_long_floats(values: Sequence[Any]) -> None:
    for value in values:
        if type(value) is np.longdouble and value == value and float(value) != value:
            raise KindError(
                f"no column holds the longdouble {value!s} exactly. "
                "Convert it with float() if it may be rounded."
            )


def _is_nat(value: Any) -> bool:
    return type(value) in _NUMPY_TIMES and bool(np.isnat(value))


def _has_stray_nat(values: Sequence[Any]) -> bool:
    """Whether NaT stands among values of another class, where it is a gap and gives no type."""
    gaps = set(map(type, filter(_is_nat, values)))
    others = (value for value in values if type(value) not in gaps) if gaps else ()
    return any(kind_of_type(type(value)) is not None and value == value for value in others)


def from_objects(values: Sequence[Any]) -> Vector:
    """As they are, but that NaN, NaT and other libraries' missing values become None."""
    objects = np.fromiter(values, object, len(values))
    for cls in set(map(type, values)) - {type(None)}:
        if (kind := kind_of_type(cls)) is None or kind is Kind.FLOAT or cls in _NUMPY_TIMES:
            gaps = np.fromiter(map(operator.is_, map(type, values), repeat(cls)), np.bool_)
            if kind is not None:
                gaps[gaps] = objects[gaps] != objects[gaps]
            objects[gaps] = None
    return Vector(OBJECT, objects)


def _from_present(values: Sequence[Any], kinds: set[Kind | None]) -> Vector:
    if kinds <= {Kind.BOOL}:
        return Vector(BOOL, np.array(values, np.bool_))
    if kinds <= {Kind.BOOL, Kind.INTEGER}:
        return _from_integers(values)
    if kinds <= {Kind.BOOL, Kind.INTEGER, Kind.FLOAT}:
        return _from_floats(values, has_integers=Kind.INTEGER in kinds)
    if len(kinds) > 1:
        if kinds == {Kind.DATE, Kind.DATETIME} and all(map(_is_day, values)):
            return from_numpy(np.array(values, "M8[D]"))
        first = kind_of_type(type(values[0]))
        other = next(value for value in values if kind_of_type(type(value)) is not first)
        raise KindError(
            f"no type of column holds both {shown(values[0])} and {shown(other)}. "
            "Convert them to one type, or keep them as they are with Column(values, dtype=object)."
        )
    return _BUILDERS[kinds.pop()](values)


def _is_day(value: Any) -> bool:
    if isinstance(value, np.datetime64):
        return np.datetime_data(value.dtype)[0] == "D"
    return not isinstance(value, datetime.datetime)


def _from_integers(values: Sequence[Any]) -> Vector:
    whole = list(map(int, values))
    for dtype in (np.int64, np.uint64):
        try:
            return Vector.of(np.array(whole, dtype))
        except OverflowError:
            continue
    widest = max(whole, key=abs)
    raise LimitError(
        f"no 64-bit type holds all of these integers, of which one has {widest.bit_length()} bits. "
        "Convert them to float or str, or use Column(values, dtype=object)."
    )


def _from_floats(values: Sequence[Any], has_integers: bool) -> Vector:
    if has_integers:
        large = [int(v) for v in values if isinstance(v, int | np.integer) and _is_large(v)]
        inexact = next((v for v in large if v.bit_length() > 1023 or float(v) != v), None)
        if inexact is not None:
            return _from_whole_floats(values, inexact)
    return Vector(FLOAT64, np.array(values, np.float64))


def _is_large(value: Any) -> bool:
    return not -EXACT_IN_FLOAT64 <= value <= EXACT_IN_FLOAT64


def _from_whole_floats(values: Sequence[Any], inexact: int) -> Vector:
    """Integers that float64 would change, among floats: an integer type may still hold them all."""
    for value in values:
        if isinstance(value, float | np.floating) and value == value and not value.is_integer():
            raise InvalidError(
                f"no type of column holds both {shown(inexact)} and {value} exactly. "
                "Convert the integers with float() if they may be rounded."
            )
    return from_values([int(value) if value == value else None for value in values])


def _from_strings(values: Sequence[str]) -> Vector:
    distinct = list(dict.fromkeys(values))
    code_of = dict(zip(distinct, range(len(distinct)), strict=True))
    codes = np.fromiter(map(code_of.__getitem__, values), code_type(len(distinct)), len(values))
    return Vector(STR, codes, pool=Pool.of(distinct, distinct=True))


def _from_dates(values: Sequence[datetime.date]) -> Vector:
    ordinals = np.fromiter(map(datetime.date.toordinal, values), np.int32, len(values))
    return Vector(DATE, ordinals - _EPOCH.toordinal())


def _from_times(values: Sequence[datetime.time]) -> Vector:
    if zoned := [value for value in values if value.tzinfo]:
        raise KindError(f"a time of day cannot have a zone, as {zoned[0]} has. Use a datetime.")
    moments = map(datetime.datetime.combine, repeat(_EPOCH), values)
    return Vector(TIME, _microseconds(list(map(operator.sub, moments, repeat(_EPOCH)))) * 1000)


def _from_datetimes(values: Sequence[Any]) -> Vector:
    zones = {getattr(value, "tzinfo", None) for value in values}
    if None in zones and len(zones) > 1:
        raise KindError(
            "some of these datetimes have a time zone and some have none. Give all of them one."
        )
    zone = _zone_name(zones.pop()) if len(zones) == 1 else "UTC"
    if set(map(type, values)) == {datetime.datetime}:
        elapsed = map(operator.sub, values, repeat(_EPOCH if zone is None else _EPOCH_UTC))
        return Vector(dtypes.datetime_type("us", zone), _microseconds(list(elapsed)))
    vector = _from_numpy_scalars([_as_datetime64(value) for value in values])
    if zone is None:
        return vector
    return Vector(dtypes.datetime_type(vector.dtype.unit, zone), vector.data, vector.mask)


def _as_datetime64(value: Any) -> np.datetime64:
    if hasattr(value, "to_datetime64"):  # a pandas Timestamp, which may have nanoseconds
        value = value.to_datetime64()
    elif getattr(value, "tzinfo", None):
        value = value.astimezone(datetime.UTC).replace(tzinfo=None)
    moment: np.datetime64 = np.datetime64(value)
    return moment


def _zone_name(tzinfo: datetime.tzinfo | None) -> str | None:
    if tzinfo is None:
        return None
    if name := getattr(tzinfo, "key", None) or getattr(tzinfo, "zone", None):
        return str(name)
    offset = tzinfo.utcoffset(None)
    if not offset or offset.total_seconds() % 60:
        return "UTC"
    hours, minutes = divmod(abs(offset) // datetime.timedelta(minutes=1), 60)
    return f"{'-' if offset.days < 0 else '+'}{hours:02}:{minutes:02}"


def _from_durations(values: Sequence[Any]) -> Vector:
    if set(map(type, values)) == {datetime.timedelta}:
        return Vector(dtypes.duration_type("us"), _microseconds(values))
    exact = [v.to_timedelta64() if hasattr(v, "to_timedelta64") else v for v in values]
    return _from_numpy_scalars(list(map(np.timedelta64, exact)))


def _from_numpy_scalars(values: Sequence[Any]) -> Vector:
    array = np.array(values)
    if len({value.dtype for value in values}) > 1:  # NumPy takes the finest unit, and may wrap
        for value, stored in zip(values, array, strict=True):
            if not np.isnat(value) and stored.astype(value.dtype) != value:
                raise LimitError(f"{value} is out of the range of {array.dtype}. Use one unit.")
    return from_numpy(array)


def _microseconds(spans: Sequence[datetime.timedelta]) -> Array:
    try:
        return np.fromiter(map(operator.floordiv, spans, repeat(_MICROSECOND)), np.int64)
    except OverflowError:
        raise LimitError(f"{max(spans, key=abs)} is too long for a duration[us].") from None


_BUILDERS: dict[Kind | None, Callable[[Sequence[Any]], Vector]] = {
    Kind.STR: _from_strings,
    Kind.DATE: _from_dates,
    Kind.TIME: _from_times,
    Kind.DATETIME: _from_datetimes,
    Kind.DURATION: _from_durations,
}


def from_numpy(array: Array) -> Vector:
    """A copy of a one-dimensional array, as its owner may change it later."""
    if array.ndim != 1:
        raise InvalidError(
            f"a column has one dimension, and this array has the shape {array.shape}. "
            "Pass each of its columns on its own, or flatten it with .ravel()."
        )
    check_rows(len(array), "the column")
    if type(array) is not np.ndarray:
        if isinstance(array, np.ma.MaskedArray):
            return from_numpy(array.data).without(_flags(np.ma.getmaskarray(array)))
        array = np.asarray(array)  # a subclass would bring its own arithmetic into every result
    given = array.dtype
    if (kind := given.kind) == "b":
        return Vector(BOOL, _flags(array))
    if (storage := _STORAGE.get((kind, given.itemsize))) is not None:
        if given is not storage and given == storage:  # kernels refuse a spelt-out byte order
            array = array.view(storage)
        return Vector.of(copied(array, storage))
    if kind in "mM":
        return _from_numpy_times(array)
    if kind == "f":
        raise KindError(f"no column holds {given} exactly. Convert it with .astype(float).")
    vector = from_values(array.tolist())
    has_no_string = kind in "UT" and vector.dtype.is_number
    return _from_strings([]).blank(len(array)) if has_no_string else vector


def _flags(array: Array) -> Mask:
    """A copy with only 0 and 1, as the kernels expect. NumPy takes any other byte for true."""
    return copied(array.view(np.uint8), np.bool_)


def _from_numpy_times(array: Array) -> Vector:
    unit = np.datetime_data(array.dtype)[0]
    is_date = array.dtype.kind == "M" and unit in ("Y", "M", "W", "D")
    has_no_unit = unit == "generic" and not np.isnat(array).all()
    if has_no_unit or unit in ("ps", "fs", "as") or (unit in ("Y", "M") and not is_date):
        raise KindError(
            f"no column holds {array.dtype} exactly. Convert it to a unit from s to ns."
        )
    unit = "D" if is_date else unit if unit in dtypes.UNITS else "s"
    scaled = array.astype(f"{array.dtype.kind}8[{unit}]", copy=False)
    steps = copied(scaled.view(np.int64))
    mask = np.isnat(array)
    if scaled is not array and (wrapped := (scaled.astype(array.dtype) != array) & ~mask).any():
        raise LimitError(f"{array[wrapped.argmax()]} is out of the range of {scaled.dtype}.")
    steps[mask] = 0
    if is_date:
        if len(steps) and np.abs(steps).max() >= 2**31:
            raise LimitError("a date is more than 5 million years from 1970.")
        dtype, steps = DATE, steps.astype(np.int32)
    else:
        dtype = (dtypes.datetime_type if array.dtype.kind == "M" else dtypes.duration_type)(unit)
    return Vector(dtype, steps, mask if mask.any() else None)


def to_list(vector: Vector) -> list[Any]:
    """Python's values, with None for missing. Python's times stop at microseconds."""
    dtype = vector.dtype
    if dtype.is_text:
        return (
            text_objects(vector).tolist() if _repeats(vector) else vector.pool.decode(vector.data)
        )
    if dtype.kind is Kind.CARRIED:
        return list(to_arrow(vector).to_pylist())
    if dtype.is_temporal:
        return _times_to_list(vector)
    missing = None if dtype.kind is Kind.OBJECT else vector.missing()
    if missing is None:
        return list(vector.data.tolist())
    objects = vector.data.astype(object)
    objects[missing] = None
    return list(objects.tolist())


def item(vector: Vector, row: int = 0) -> Any:
    """One of the values that `to_list` gives."""
    if vector.dtype.is_number:
        value = vector.data.item(row)
        return None if value != value or (vector.mask is not None and vector.mask[row]) else value
    return to_list(vector.read(row, row + 1))[0]


def _repeats(vector: Vector) -> bool:
    return len(vector.pool) < len(vector)


def text_objects(vector: Vector) -> Array:
    """A new array of str and None. Where strings repeat, rows that have one code share one str."""
    if _repeats(vector):
        return np.array([*vector.pool.decode(), None], object)[vector.data]
    return np.fromiter(vector.pool.decode(vector.data), object, len(vector))


def check_not_nat(vector: Vector, target: str) -> None:
    """Arrow and astype can give a time of the least int64, which NumPy takes for missing."""
    if vector.dtype is not DATE and present_among(vector.data == _NAT, vector) is not None:
        raise LimitError(
            f"{target} cannot hold a {vector.dtype} that counts -2**63, and would take it for "
            "missing. Filter it out, or use .astype(int) or .to_arrow()."
        )


def _numpy_times(vector: Vector) -> Array:
    dtype = vector.dtype
    steps = vector.data.astype(np.int64, copy=False)
    if vector.mask is not None:
        steps = np.where(vector.mask, _NAT, steps)
    return steps.view(f"{'M' if dtype.kind in (Kind.DATE, Kind.DATETIME) else 'm'}8[{dtype.unit}]")


def _times_to_list(vector: Vector) -> list[Any]:
    dtype = vector.dtype
    if dtype.unit == "ns":  # NumPy's own conversion wraps near the least value
        vector = Vector(dtypes.with_unit(dtype, "us"), vector.data // 1000, vector.mask)
    array = _numpy_times(vector)
    values: list[Any] = array.tolist()
    classes = set(map(type, values))
    if type(None) in classes:
        check_not_nat(vector, "Python")
    if int in classes:  # beyond Python's range, where NumPy's own scalars serve
        values = [array[at] if type(v) is int else v for at, v in enumerate(values)]
    if dtype.kind is Kind.TIME:
        return [None if span is None else (_EPOCH + span).time() for span in values]
    if dtype.zone is not None:
        return list(map(_in_zone, values, repeat(dtypes.tzinfo_of(dtype.zone))))
    return values


def _in_zone(utc: Any, zone: datetime.tzinfo) -> Any:
    if not isinstance(utc, datetime.datetime):
        return utc
    try:
        return utc.replace(tzinfo=datetime.UTC).astimezone(zone)
    except OverflowError:  # the last hours of the year 9999, east of Greenwich
        return utc.replace(tzinfo=datetime.UTC)


def to_numpy(vector: Vector, has_missing: bool | None = None) -> Array:
    """A read-only array. Integers and booleans become float64 if `has_missing`, which by default
    is whether this vector has any. Zoned datetimes are given in UTC.
    """
    dtype = vector.dtype
    if has_missing is None:
        has_missing = dtype.is_whole and vector.missing() is not None
    if dtype.is_text:
        array = text_objects(vector)
    elif dtype.is_coded or dtype.kind is Kind.TIME:
        array = np.fromiter(to_list(vector), object, len(vector))
    elif dtype.is_temporal:
        check_not_nat(vector, "NumPy")
        array = _numpy_times(vector)
    elif dtype.is_whole and has_missing:
        array = _as_exact_floats(vector)
    else:
        array = vector.data.view()
    array.flags.writeable = False
    return array


def _as_exact_floats(vector: Vector) -> Array:
    floats = copied(vector.data, np.float64)
    if (changed := inexact_in_float(vector, floats)) is not None:
        raise InvalidError(
            f"integers with missing values become float64 in NumPy, which would change "
            f"{vector.data[changed.argmax()]}. Fill the gaps first with .fillna(value), "
            "or use .to_list()."
        )
    if vector.mask is not None:
        floats[vector.mask] = np.nan
    return floats


def inexact_in_float(integers: Vector, floats: Array) -> Mask | None:
    """Where `floats`, which is `integers` converted, differs from them; None if nowhere."""
    if integers.data.itemsize * 2 <= floats.itemsize:
        return None
    with np.errstate(invalid="ignore"):
        changed = floats.astype(integers.data.dtype) != integers.data
    changed |= floats >= float(np.iinfo(integers.data.dtype).max + 1)
    return present_among(changed, integers)


def present_among(flags: Mask, vector: Vector) -> Mask | None:
    """The flags of the rows that are not missing, or None if there is no such flag."""
    if flags.any() and (missing := vector.missing()) is not None:
        flags = flags & ~missing
    return flags if flags.any() else None
