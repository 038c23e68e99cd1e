"""The kernels in native/, where each has its contract. The caller allocates every output."""

from collections.abc import Sequence
from typing import Any, TypeAlias

from numpy.typing import NDArray

_Array: TypeAlias = NDArray[Any]
_Column: TypeAlias = tuple[_Array, _Array | None]  # values, mask
_Strings: TypeAlias = tuple[_Array, _Array]  # offsets, bytes
_Text: TypeAlias = tuple[_Array, _Strings]  # codes, pool
_Labels: TypeAlias = tuple[_Array, int, int]  # values, base, slots
_Key: TypeAlias = Sequence[tuple[_Column, int, int, int, int, int]]
_Roll: TypeAlias = tuple[int, bool, bool, int, float]
_File: TypeAlias = tuple[_Array, int, int, int, bool, bool]  # bytes, then the dialect
_Cell: TypeAlias = tuple[int, int]  # place, size
_Piece: TypeAlias = tuple[int, int, int]  # begin, end, rows
_Target: TypeAlias = tuple[int, int, bool, _Array, _Array, _Array, _Array]

# csv_read.cpp
def read_columns(
    file: _File,
    pieces: Sequence[_Piece],
    fields: int,
    targets: Sequence[_Target],
    missing: Sequence[str],
    seed: int,
    /,
) -> tuple[tuple[int, int, int], list[tuple[_Cell | None, int, int, int, int]]]: ...
def form_takes(file: _File, place: int, size: int, form: int, /) -> bool: ...
def copy_fields(file: _File, sizes: _Array, places: _Array, bytes: _Array, /) -> None: ...

# csv_split.cpp
def line_number(file: _File, place: int, /) -> int: ...
def split_records(file: _File, begin: int, size: int, max_rows: int | None, /) -> list[_Piece]: ...
def read_record(file: _File, begin: int, /) -> tuple[list[_Cell], int, int]: ...
