"""The kernels in native/intervals.cpp, where each has its contract."""

from typing import Any, TypeAlias

from numpy.typing import NDArray

_Array: TypeAlias = NDArray[Any]
# places, trees, floors, starts, stops
_Probes: TypeAlias = tuple[int, list[_Array], list[_Array], _Array, _Array]

UNSETTLED: int

def tree_size(places: int, /) -> int: ...
def ordered_words(values: _Array, rows: _Array, reverse: bool, words: _Array, /) -> None: ...
def fill_tree(places: int, tree: _Array, /) -> None: ...
def count_reaching(probes: _Probes, visits: _Array, most: int, counts: _Array, /) -> None: ...
def list_reaching(probes: _Probes, offsets: _Array, places: _Array, /) -> None: ...
def best_reaching(
    probes: _Probes, visits: _Array, merits: _Array, most: int, bests: _Array, /
) -> None: ...
def sweep_reaching(
    probes: _Probes,
    by_word: _Array,
    by_floor: _Array,
    merits: _Array | None,
    cells: _Array,
    answers: _Array,
    /,
) -> None: ...
