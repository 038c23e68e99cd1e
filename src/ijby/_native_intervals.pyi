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
