"""Vectors from Arrow's arrays, and back. pyarrow is imported on first use, as it loads slowly."""

from collections.abc import Callable, Sequence
from numbers import Real
from typing import Any

import numpy as np

from ijby.data import dtypes
from ijby.data.arrays import (
    Array,
    Mask,
    allocate,
    check_rows,
    concatenated,
    filled,
    gather,
    sequence,
)
from ijby.data.dtypes import BOOL, CATEGORY, DATE, NUMBERS, STR, TIME, DType, Kind
from ijby.data.frame import Frame
from ijby.data.pool import EMPTY_POOL, Pool
from ijby.data.vector import Vector
from ijby.errors import InvalidError, KindError, LimitError, in_clause, listed, shown


def speaks_arrow(source: object) -> bool:
    return hasattr(source, "__arrow_c_stream__") or hasattr(source, "__arrow_c_array__")


def from_arrow(source: Any, private: bool = False) -> Vector:
    """An array or a stream of them, checked for damage.

    It is copied, as Arrow's buffers may be those of a NumPy array that its owner can write to,
    unless `private` promises that nothing else sees them.
    Text is left as it comes: a pool, of text or of levels, may hold a string twice.
    """
    import pyarrow as pa

    try:
        if hasattr(source, "__arrow_c_array__") and not isinstance(source, pa.Array):
            source = pa.array(source)
        source = pa.chunked_array([source] if isinstance(source, pa.Array) else source)
        check_rows(len(source), "the column")
        if source.type == pa.string_view():  # Arrow takes an empty slice of views for damaged
            source = pa.chunked_array(list(filter(len, source.chunks)), source.type)
        source.validate(full=True)
        return _from_valid(source, private)
    except pa.ArrowNotImplementedError as error:
        raise KindError(
            f"this Arrow type cannot be held ({error}). Cast it, or leave the column out."
        ) from None
    except (pa.ArrowInvalid, pa.ArrowIndexError) as error:
        raise InvalidError(
            f"the Arrow data are not valid: {error}. Mend their source, or leave the column out."
        ) from None


def _from_valid(source: Any, private: bool) -> Vector:
    import pyarrow as pa

    kind, types = source.type, pa.types
    if types.is_dictionary(kind) and is_text(kind.value_type):
        return _from_dictionaries(source.chunks)
    if types.is_dictionary(kind):
        plain = _plain(kind.value_type)
        decoded = [chunk.dictionary.cast(plain).take(chunk.indices) for chunk in source.chunks]
        return _from_valid(pa.chunked_array(decoded, plain), private)
    if types.is_run_end_encoded(kind):
        import pyarrow.compute as pc

        return _from_valid(pc.run_end_decode(source), private)
    if is_text(kind):
        return _from_strings(source.chunks)
    if types.is_null(kind):
        return Vector(BOOL, np.zeros(len(source), np.bool_), np.ones(len(source), np.bool_))
    if types.is_boolean(kind):
        return Vector(BOOL, _joined(source.chunks, np.bool_, _bits), _missing(source.chunks))
    if (dtype := _fixed_width_type(kind)) is not None:
        return _from_fixed_width(source.cast(arrow_type(dtype)).chunks, dtype, private)
    return _carried(source)


def is_text(kind: Any) -> bool:
    import pyarrow as pa

    return kind in (pa.string(), pa.large_string(), pa.string_view())


def _storage_of(integers: Any) -> np.dtype[Any]:
    return np.dtype(str(integers))


def _fixed_width_type(kind: Any) -> DType | None:
    from pyarrow import types

    if types.is_integer(kind):
        return NUMBERS[_storage_of(kind)]
    if types.is_floating(kind):
        return dtypes.FLOAT64 if kind.byte_width == 8 else dtypes.FLOAT32
    if types.is_timestamp(kind):
        return dtypes.datetime_type(kind.unit, kind.tz or None)
    if types.is_duration(kind):
        return dtypes.duration_type(kind.unit)
    return DATE if types.is_date(kind) else TIME if types.is_time(kind) else None


def _buffer(array: Any, storage: Any, extra: int = 0) -> Array:
    """The values or the offsets of an array that has rows."""
    skipped = array.offset * np.dtype(storage).itemsize
    return np.frombuffer(array.buffers()[1], storage, len(array) + extra, skipped)


def _bits(array: Any, buffer: int = 1) -> Mask:
    first, skipped = divmod(array.offset, 8)
    packed = np.frombuffer(array.buffers()[buffer], np.uint8)[first:]
    bits = np.unpackbits(packed, count=skipped + len(array), bitorder="little")
    return bits[skipped:].view(np.bool_)


def _joined(chunks: Sequence[Any], storage: Any, values_of: Callable[[Any], Any]) -> Array:
    """The values of all the chunks, each copied once."""
    joined, at = allocate(sum(map(len, chunks)), storage), 0
    for chunk in filter(len, chunks):
        joined[at : at + len(chunk)] = values_of(chunk)
        at += len(chunk)
    return joined


def _missing(chunks: Sequence[Any]) -> Mask | None:
    if not any(chunk.null_count for chunk in chunks):
        return None
    return _joined(chunks, np.bool_, lambda chunk: ~_bits(chunk, 0) if chunk.null_count else False)


def _from_fixed_width(chunks: Sequence[Any], dtype: DType, private: bool) -> Vector:
    missing = _missing(chunks)
    gaps_in_data = missing is not None and not dtype.is_masked
    if private and len(chunks) == 1 and len(chunks[0]) and not gaps_in_data:
        data = _buffer(chunks[0], dtype.storage)
        data.flags.writeable = False  # two columns of a file may lie in the same bytes
        if data.flags.aligned:
            return Vector(dtype, data, missing)
    parts = [_buffer(chunk, dtype.storage) for chunk in chunks if len(chunk)]
    data = concatenated(parts or [np.empty(0, dtype.storage)])
    if gaps_in_data:
        data[missing] = np.nan
        return Vector(dtype, data)
    return Vector(dtype, data, missing)


def _strings_of(chunk: Any) -> tuple[Array, Array]:
    """Offsets, which may start anywhere, and the bytes that they refer to."""
    import pyarrow as pa

    chunk = chunk.cast(pa.large_string()) if chunk.type == pa.string_view() else chunk
    offsets = _buffer(chunk, np.int32 if chunk.type == pa.string() else np.int64, extra=1)
    return np.require(offsets, requirements="A"), np.frombuffer(chunk.buffers()[2] or b"", np.uint8)


def _from_strings(chunks: Sequence[Any]) -> Vector:
    # The bytes under a null may be anything, so they are kept out of the pool.
    parts = [_strings_of(_present(chunk)) for chunk in chunks if len(chunk) > chunk.null_count]
    pool = Pool.joined(parts)
    codes = sequence(len(pool))
    if (missing := _missing(chunks)) is not None:
        codes, present = filled(len(missing), -1, np.int32), codes
        codes[~missing] = present
    return Vector(STR, codes, pool=pool)


def coded_text(source: Any) -> Vector | None:
    """Plain text that repeats, coded where it lies, so that only distinct strings are checked.

    None for anything else, or for damage, which `from_arrow` then finds and names.
    """
    import pyarrow as pa

    if not isinstance(source, pa.Array | pa.ChunkedArray) or not is_text(source.type):
        return None
    check_rows(len(source), "the column")
    chunks = list(filter(len, getattr(source, "chunks", [source])))
    try:
        for chunk in chunks:
            chunk.validate(full=chunk.type == pa.string_view())  # views are followed to copy them
        if not chunks or (found := Pool.coding(list(map(_strings_of, chunks)))) is None:
            return None
        pool, codes = found
        pool_to_arrow(pool).validate(full=True)
    except pa.ArrowInvalid:
        return None
    if (missing := _missing(chunks)) is not None:
        codes[missing] = -1
    return Vector(STR, codes, pool=pool)


def _present(text: Any) -> Any:
    return text.cast(_plain(text.type)).drop_null() if text.null_count else text


def _from_dictionaries(chunks: Sequence[Any]) -> Vector:
    """The levels are those of each dictionary in turn."""
    if not chunks:
        return Vector(CATEGORY, sequence(0), pool=EMPTY_POOL)
    dictionaries: list[Any] = []
    starts, size = {}, 0
    for chunk in chunks:
        if not dictionaries or not chunk.dictionary.equals(dictionaries[-1]):
            dictionaries.append(chunk.dictionary)
            size += len(chunk.dictionary)
        starts[id(chunk)] = size - len(chunk.dictionary)
    check_rows(size, "the pool of strings")
    levels = _from_strings(dictionaries)

    def codes_of(chunk: Any) -> Array:
        indices = _buffer(chunk, _storage_of(chunk.type.index_type)).astype(np.int32, copy=False)
        return gather(levels.data[starts[id(chunk)] :], np.require(indices, requirements="A"))

    codes = _joined(chunks, np.int32, codes_of)
    if (missing := _missing([chunk.indices for chunk in chunks])) is not None:
        codes[missing] = -1
    return Vector(CATEGORY, codes, pool=levels.pool)


def _mapped(kind: Any, change: Callable[[Any], Any]) -> Any:
    """A list, map or struct with `change` applied to the types in it; any other type as it is."""
    import pyarrow as pa

    types = pa.types
    if types.is_list(kind) or types.is_large_list(kind):
        return (pa.list_ if types.is_list(kind) else pa.large_list)(change(kind.value_type))
    if types.is_fixed_size_list(kind):
        return pa.list_(change(kind.value_type), kind.list_size)
    if types.is_map(kind):
        return pa.map_(change(kind.key_type), change(kind.item_type), kind.keys_sorted)
    if types.is_struct(kind):
        return pa.struct([(field.name, change(field.type)) for field in kind])
    return kind


def _plain(kind: Any) -> Any:
    """The type without views, from which Arrow cannot take rows, and with one spelling of an
    offset and of the name of a list's items, which each library and format has its own way.
    """
    import pyarrow as pa

    types = pa.types
    if types.is_dictionary(kind):  # its dictionary would outlive the copy of a nested array
        values = _plain(kind.value_type)
        return values if values == kind.value_type else pa.dictionary(kind.index_type, values)
    if types.is_timestamp(kind) and kind.tz:
        return pa.timestamp(kind.unit, dtypes.usual_spelling(kind.tz))
    if isinstance(kind, pa.JsonType):
        return pa.json_(_plain(kind.storage_type))
    if isinstance(kind, pa.OpaqueType):
        return pa.opaque(_plain(kind.storage_type), kind.type_name, kind.vendor_name)
    if types.is_string_view(kind):
        return pa.large_string()
    return pa.large_binary() if types.is_binary_view(kind) else _mapped(kind, _plain)


def _as_stored(kind: Any) -> Any:
    """The type with each extension in it replaced by its storage."""
    storage = getattr(kind, "storage_type", None)
    return _mapped(kind, _as_stored) if storage is None else _as_stored(storage)


def _cast(source: Any, kind: Any) -> Any:
    """Arrow casts one extension to another only by way of their storage."""
    return source.cast(_as_stored(source.type)).cast(kind)


def _carried(source: Any) -> Vector:
    import pyarrow as pa

    while (kind := _plain(source.type)) != source.type:  # a dictionary of views takes two casts
        source = _cast(source, kind)
    chunks = source.chunks or [pa.nulls(0, kind)]
    array = pa.concat_arrays(chunks).view(kind)  # a copy; a cast alone may keep the items' name
    codes = sequence(len(array))
    array.take(to_arrow(Vector.of(codes[:1])))  # refuses now a type that could not be subset later
    if len(array):
        codes[_bits(array.is_null())] = -1
    return Vector(dtypes.carried(kind), codes, carried=array)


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
        return _inferred(vector.data.tolist())
    data = vector.codes if dtype.is_text else vector.data
    data = np.packbits(data, bitorder="little") if dtype is BOOL else data
    array = _array(arrow_type(dtype), data, len(vector), vector.missing())
    if dtype.kind is Kind.STR:
        return pool_to_arrow(vector.pool).take(array)
    if dtype.kind is Kind.CATEGORY:
        levels = pool_to_arrow(vector.pool)
        return pa.DictionaryArray.from_arrays(array, levels, ordered=True, safe=False)
    return vector.carried.take(array) if dtype.kind is Kind.CARRIED else array


def _inferred(objects: list[Any]) -> Any:
    """Objects of one type, as Arrow would make bytes of text among bytes, and so on."""
    import pyarrow as pa

    classes = set(map(type, objects)) - {type(None)}
    if len(classes) > 1 and not all(issubclass(cls, Real) for cls in classes):
        reason = f"they are of the types {listed(sorted(cls.__name__ for cls in classes))}"
    elif len({getattr(item, "tzinfo", None) is None for item in objects if item is not None}) > 1:
        reason = "some have a time zone and some have none"
    else:
        try:
            return pa.array(objects)
        except (pa.ArrowException, OverflowError, TypeError, ValueError) as error:
            reason = str(error)
    raise InvalidError(
        f"Arrow has no type for these objects: {reason}. "
        "Convert them, as with .map(str), or leave the column out."
    )


def in_column(name: str) -> in_clause:
    """A `with` block that names the column in any error of ours."""
    return in_clause(f"column {shown(name)}")


def to_arrow_table(frame: Frame) -> Any:
    import pyarrow as pa

    arrays = []
    for name, vector in frame.columns.items():
        with in_column(name):
            arrays.append(to_arrow(vector))
    return pa.Table.from_arrays(arrays, names=list(frame.columns))


def _without_seconds(kind: Any) -> Any:
    import pyarrow as pa

    if pa.types.is_timestamp(kind) and kind.unit == "s":
        return pa.timestamp("ms", kind.tz)
    if (storage := getattr(kind, "storage_type", None)) is not None:
        return kind if (finer := _without_seconds(storage)) == storage else finer
    return pa.duration("ms") if kind == pa.duration("s") else _mapped(kind, _without_seconds)


def in_milliseconds(vector: Vector, target: str) -> Vector:
    """Times that count seconds, nested or not, for a `target` that would let them wrap."""
    dtype = vector.dtype
    if dtype.unit != "s" and dtype.kind is not Kind.CARRIED:
        return vector
    import pyarrow as pa

    old = dtype.arrow if dtype.kind is Kind.CARRIED else arrow_type(dtype)
    if (kind := _without_seconds(old)) == old:
        return vector
    try:
        return from_arrow(_cast(to_arrow(vector), kind), private=True)
    except pa.ArrowInvalid:
        raise LimitError(
            f"{target} counts milliseconds, and a value is too large for them. "
            "Convert the times to int64."
        ) from None
