"""Vectors from Arrow's arrays, and back. pyarrow is imported on first use, as it loads slowly."""

from typing import Any

import numpy as np

from ijby.data import dtypes
from ijby.data.arrays import Array, Mask, check_rows, copied, sequence
from ijby.data.dtypes import BOOL, CATEGORY, DATE, NUMBERS, STR, TIME, DType, Kind
from ijby.data.frame import Frame
from ijby.data.pool import Pool
from ijby.data.vector import Vector
from ijby.errors import InvalidError


def speaks_arrow(source: object) -> bool:
    return hasattr(source, "__arrow_c_stream__") or hasattr(source, "__arrow_c_array__")


def from_arrow(source: Any) -> Vector:
    """A copy of an array or a stream of them, as its buffers may be those of a NumPy array.

    Text is left as it comes: a pool, of text or of levels, may hold a string twice.
    """
    import pyarrow as pa

    if not isinstance(source, pa.Array | pa.ChunkedArray):
        source = (pa.array if hasattr(source, "__arrow_c_array__") else pa.chunked_array)(source)
    check_rows(len(source), "the column")
    kind, types = source.type, pa.types
    if types.is_dictionary(kind) and _is_text(kind.value_type):
        return _from_dictionary(source)
    if types.is_dictionary(kind):
        return from_arrow(source.cast(kind.value_type))
    if _is_text(kind):
        return _from_strings(_whole(source.cast(pa.large_string())))
    if types.is_null(kind):
        return Vector(BOOL, np.zeros(len(source), np.bool_), np.ones(len(source), np.bool_))
    if types.is_boolean(kind):
        array = _whole(source)
        return Vector(BOOL, _bits(array, 1), _mask(array))
    if (dtype := _fixed_width_type(kind)) is not None:
        return _from_fixed_width(source.cast(arrow_type(dtype)), dtype)
    array = _whole(source)
    codes = sequence(len(array))
    if array.null_count:
        codes[_bits(array.is_null(), 1)] = -1
    return Vector(dtypes.carried(kind), codes, carried=array)


def _is_text(kind: Any) -> bool:
    import pyarrow as pa

    return kind in (pa.string(), pa.large_string(), pa.string_view())


def _whole(source: Any) -> Any:
    if not hasattr(source, "chunks"):
        return source
    return source.chunk(0) if source.num_chunks == 1 else source.combine_chunks()


def _fixed_width_type(kind: Any) -> DType | None:
    from pyarrow import types

    if types.is_integer(kind):
        sign = "i" if types.is_signed_integer(kind) else "u"
        return NUMBERS[np.dtype(f"{sign}{kind.byte_width}")]
    if types.is_floating(kind):
        return dtypes.FLOAT64 if kind.byte_width == 8 else dtypes.FLOAT32
    if types.is_timestamp(kind):
        return dtypes.datetime_type(kind.unit, kind.tz or None)
    if types.is_duration(kind):
        return dtypes.duration_type(kind.unit)
    return DATE if types.is_date(kind) else TIME if types.is_time(kind) else None


def _buffer(array: Any, at: int, storage: Any, extra: int = 0) -> Array:
    if not len(array):
        return np.zeros(extra, storage)
    count = array.offset + len(array) + extra
    return np.frombuffer(array.buffers()[at], storage, count)[array.offset :]


def _bits(array: Any, at: int) -> Mask:
    if not len(array):
        return np.zeros(0, np.bool_)
    packed = np.frombuffer(array.buffers()[at], np.uint8)
    bits = np.unpackbits(packed, count=array.offset + len(array), bitorder="little")
    return bits[array.offset :].astype(np.bool_)


def _mask(array: Any) -> Mask | None:
    return ~_bits(array, 0) if array.null_count else None


def _from_fixed_width(source: Any, dtype: DType) -> Vector:
    array = _whole(source)
    return Vector(dtype, copied(_buffer(array, 1, dtype.storage))).without(_mask(array))


def _from_strings(array: Any) -> Vector:
    import pyarrow as pa

    try:
        array.validate(full=True)
    except pa.ArrowInvalid as error:
        raise InvalidError(f"Arrow text is damaged: {error}. Read it as binary.") from None
    offsets = _buffer(array, 1, np.int64, extra=1)
    used = np.frombuffer(array.buffers()[2] or b"", np.uint8)[offsets[0] : offsets[-1]]
    pool = Pool(offsets - offsets[0], copied(used), distinct=False)
    return Vector(STR, sequence(len(array)), pool=pool).without(_mask(array))


def _from_dictionary(source: Any) -> Vector:
    import pyarrow as pa

    array = _whole(source.cast(pa.dictionary(pa.int32(), pa.large_string())))
    levels = _from_strings(array.dictionary)
    indices = from_arrow(array.indices)
    codes = indices.data if indices.mask is None else np.where(indices.mask, -1, indices.data)
    return Vector(CATEGORY, levels.take(codes).data, pool=levels.pool)


def arrow_type(dtype: DType) -> Any:
    import pyarrow as pa

    match dtype.kind:
        case Kind.DATE:
            return pa.date32()
        case Kind.TIME:
            return pa.time64("ns")
        case Kind.DATETIME:
            return pa.timestamp(dtype.unit, dtype.zone)
        case Kind.DURATION:
            return pa.duration(dtype.unit)
    return pa.from_numpy_dtype(dtype.storage)


def pool_to_arrow(pool: Pool) -> Any:
    import pyarrow as pa

    buffers = [None, *map(_shared, pool.strings)]
    return pa.Array.from_buffers(pa.large_string(), len(pool), buffers)


def _shared(array: Array) -> Any:
    """An immutable Arrow buffer that keeps the array alive, and so safe from writes in place."""
    import pyarrow as pa

    return pa.py_buffer(array.data.toreadonly())


def _array(kind: Any, data: Array, size: int, missing: Mask | None) -> Any:
    import pyarrow as pa

    valid = None if missing is None else _shared(np.packbits(~missing, bitorder="little"))
    return pa.Array.from_buffers(kind, size, [valid, _shared(data)])


def to_arrow(vector: Vector) -> Any:
    """An Arrow array. Numbers share their memory with it."""
    import pyarrow as pa

    dtype = vector.dtype
    if dtype.kind is Kind.OBJECT:
        try:
            return pa.array(vector.data.tolist())
        except pa.ArrowException as error:
            raise InvalidError(
                f"Arrow has no type for a column of objects: {error}. Leave that column out."
            ) from None
    data = np.packbits(vector.data, bitorder="little") if dtype is BOOL else vector.data
    array = _array(arrow_type(dtype), data, len(vector), vector.missing())
    if dtype.kind is Kind.STR:
        return pool_to_arrow(vector.pool).take(array)
    if dtype.kind is Kind.CATEGORY:
        levels = pool_to_arrow(vector.pool)
        return pa.DictionaryArray.from_arrays(array, levels, ordered=True, safe=False)
    return vector.carried.take(array) if dtype.kind is Kind.CARRIED else array


def to_arrow_table(frame: Frame) -> Any:
    import pyarrow as pa

    arrays = [to_arrow(vector) for vector in frame.columns.values()]
    return pa.Table.from_arrays(arrays, names=list(frame.columns))
