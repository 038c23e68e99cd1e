"""Hypothesis strategies for columns and tables, and for the settings that choose a method."""

import datetime
import math
from functools import cache

import numpy as np
from hypothesis import strategies as st

import ijby as dt

INTEGERS = tuple(f"{sign}int{bits}" for sign in ("", "u") for bits in (64, 32, 16, 8))
FLOATS = ("float64", "float32")
NUMBERS = (*INTEGERS, *FLOATS, "bool")
TEXTS = ("str", "category")
TIMES = ("date", "time", "datetime[us]", "datetime[us, UTC]", "duration[us]")
TYPES = NUMBERS + TEXTS + TIMES

# Not in alphabetical order, so that sorting by label shows.
LEVELS = ("low", "mid", "high", "", "é")

# Text is sorted seven bytes at a time, so these tie for one word or several.
_STRINGS = ["", "a", "b", "B", "ab", "\0", "a\0", "é", "\uffff", "😀"]
_STRINGS += ["x" * size + end for size in (6, 7, 14) for end in ("", "\0", "a")]

_ADDRESSING = [
    {"direct_slots_per_row": 0.0, "direct_slots_free": 0},
    {"direct_slots_free": 1 << 17},
    {},
]
_BUCKETING = [
    {"hashed_words": 0, "routed_cells": 1, "followed_streams": 0},
    {"hashed_words": 2},
    {"routed_cells": 1, "followed_streams": 2},
    {},
]
_SEARCHING = [{"search_rows_per_probe": 0.0}, {"search_rows_per_probe": 1e18}]

# The keywords of `ijby.settings.override`, with which a few rows reach every path.
tunings = st.sampled_from(
    [
        {"chunk_rows": chunk_rows, "threads": threads, **addressing, **bucketing, **searching}
        for chunk_rows in range(1, 6)
        for threads in (1, 2, 3, 11)
        for addressing in _ADDRESSING
        for bucketing in _BUCKETING
        for searching in _SEARCHING
    ]
)


def _integers(dtype):
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    edges = [low, low + 1, high - 1, high, 2**31, 2**32, 2**53 + 1, -(2**53) - 1, 2**63]
    return [value for value in [0, 1, 2, 3, -1, -2, 7, *edges] if low <= value <= high]


def _floats(dtype):
    limits = np.finfo(dtype)
    edges = [limits.max, limits.min, limits.smallest_subnormal, math.inf, -math.inf]
    edges += [2.0**53, 2.0**63, -(2.0**63), 2.0**64]
    ordinary = [0.0, -0.0, 1.0, 2.0, -1.0, 0.5, -2.5, 0.1]
    return np.array(ordinary + edges, dtype).tolist()


def notable(dtype):
    """A few ordinary values of a type, and those at its edges."""
    if dtype in INTEGERS:
        return _integers(dtype)
    if dtype in FLOATS:
        return _floats(dtype)
    moments = [datetime.datetime(2031, 1, day) for day in (1, 2, 5)]
    moments += [datetime.datetime(1969, 12, 31, 23, 59, 59, 999_999), datetime.datetime(1970, 1, 1)]
    moments += [datetime.datetime.min, datetime.datetime.max]
    steps = [0, 1, -1, 10**6, 86_400 * 10**6, 2**63 - 1, 1 - 2**63]
    return {
        "bool": [False, True],
        "str": _STRINGS,
        "category": list(LEVELS),
        "date": [moment.date() for moment in moments],
        "time": [datetime.time(0), datetime.time(9, 30), datetime.time(12), datetime.time.max],
        "datetime[us]": moments,
        "datetime[us, UTC]": [moment.replace(tzinfo=datetime.UTC) for moment in moments],
        "duration[us]": [datetime.timedelta(microseconds=count) for count in steps],
    }[dtype]


@cache
def values(dtype, missing=True):
    """Python values that a column of the type holds exactly, and None."""
    present = notable(dtype)
    return st.sampled_from(present + [None] * (len(present) // 4 + 1 if missing else 0))


def column(items, dtype):
    return dt.factor(items, levels=LEVELS) if dtype == "category" else dt.Column(items, dtype)


@st.composite
def columns(draw, types=TYPES, size=None, max_size=12):
    """A Column of one of the types. It draws on a few values, so that they repeat."""
    dtype = draw(st.sampled_from(types))
    size = draw(st.integers(0, max_size)) if size is None else size
    few = draw(st.lists(values(dtype), min_size=2, max_size=6))
    places = draw(st.binary(min_size=size, max_size=size))
    return column([few[place % len(few)] for place in places], dtype)


@st.composite
def tables(draw, min_size=0, max_size=12, **types):
    """A table with a column for each keyword, of one of its types: `tables(g=TYPES, v=FLOATS)`."""
    size = draw(st.integers(min_size, max_size))
    return dt.DataTable({name: draw(columns(among, size)) for name, among in types.items()})


def sort_key(dtype):
    """Orders a type's Python values as ijby does, with missing last."""
    rank = LEVELS.index if dtype == "category" else lambda value: value
    return lambda value: (True, 0) if value is None else (False, rank(value))
