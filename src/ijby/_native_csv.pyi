"""The kernels for delimited text, each with its contract in native/."""

from collections.abc import Sequence
from typing import Any, TypeAlias

from numpy.typing import NDArray

_Array: TypeAlias = NDArray[Any]
_File: TypeAlias = tuple[_Array, int, int, int, int, bool, bool, bool]  # bytes, then the dialect
_Cell: TypeAlias = tuple[int, int]  # place, size
_Piece: TypeAlias = tuple[int, int, int]  # begin, end, rows
_Way: TypeAlias = tuple[int, int, bool, str]
_Target: TypeAlias = tuple[int, _Way, _Array, _Array, _Array, _Array]
_Source: TypeAlias = tuple[int, int, tuple[_Array, _Array | None], tuple[_Array, _Array]]
_Manner: TypeAlias = tuple[int, int, str, str, int, bool, bool]

# csv_read.cpp
class ColumnReader:
    def __init__(
        self,
        file: _File,
        rows: int,
        fields: int,
        targets: Sequence[_Target],
        missing: Sequence[str],
        threads: int,
        seed: int,
        /,
    ) -> None: ...
    def read(self, pieces: Sequence[_Piece], /) -> tuple[int, int, int]: ...
    def finish(self, t: int, /) -> tuple[_Cell | None, _Cell | None, bool, int, int, int, int]: ...

def copy_fields(file: _File, sizes: _Array, places: _Array, bytes: _Array, /) -> None: ...

# csv_split.cpp
def line_number(file: _File, place: int, /) -> int: ...
def skip_lines(file: _File, place: int, count: int, /) -> int: ...
def split_records(
    file: _File, begin: int, end: int, size: int, max_rows: int | None, /
) -> list[_Piece]: ...
def widest_record(file: _File, pieces: Sequence[_Piece], /) -> int: ...
def read_record(file: _File, begin: int, /) -> tuple[list[_Cell], int, int]: ...
def survey_records(
    file: _File, begin: int, stop: int, max_lines: int, /
) -> list[tuple[int, int, int, int, int, bool, bool, int]]: ...
def ways_of_value(file: _File, value: _Cell, ways: Sequence[_Way], /) -> int: ...
def ways_of_fields(
    file: _File, starts: Sequence[int], fields: int, ways: Sequence[_Way], missing: Sequence[str], /
) -> list[int]: ...

# csv_write.cpp
class RowWriter:
    def __init__(self, sources: Sequence[_Source], rows: int, manner: _Manner, /) -> None: ...
    def run_from(self, start: int, room: int, /) -> tuple[int, int]: ...
    def write(
        self, start: int, stop: int, room: _Array, /
    ) -> tuple[int, tuple[int, int] | None]: ...
