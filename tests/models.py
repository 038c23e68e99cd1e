"""Plain models of grouping and sorting, on lists, and large seeded columns to check with NumPy."""

import math
from functools import cache

import numpy as np
import pytest
from hypothesis import strategies as st
from strategies import INTEGERS, NUMBERS, sort_key, tables

import ijby as dt

ROWS = 140_000  # more than two chunks, at the default settings

# With these, that many rows are treated as tens of millions would be.
AS_IF_HUGE = {"threads": 3, "chunk_rows": 5000, "hashed_words": 1000, "routed_cells": 4096}


def type_of(table, name):
    return str(table.dtypes[name])


def groups_of(table, names):
    """Each group's values -> its rows, in order of first appearance. No names give one group."""
    if not names:
        return {(): list(range(len(table)))}
    groups = {}
    for row, key in enumerate(zip(*(table[:, name] for name in names), strict=True)):
        groups.setdefault(key, []).append(row)
    return groups


def sorted_rows(table, names, descending=None, na_last=True):
    """The positions of the rows after a stable sort."""
    rows = list(range(len(table)))
    for name, down in reversed(list(zip(names, descending or [False] * len(names), strict=True))):
        values, key = table[:, name].to_list(), sort_key(type_of(table, name))
        missing = [row for row in rows if values[row] is None]
        present = [row for row in rows if values[row] is not None]
        present.sort(key=lambda row: key(values[row]), reverse=down)
        rows = present + missing if na_last else missing + present
    return rows


def in_each_group(table, names, model, *columns):
    """What a model of one group's lists gives for each row."""
    lists = [table[:, name].to_list() for name in columns]
    result = [None] * len(table)
    for rows in groups_of(table, names).values():
        answers = model(*([values[row] for row in rows] for values in lists))
        for row, answer in zip(rows, answers, strict=True):
            result[row] = answer
    return result


@st.composite
def grouped_tables(draw, max_size=20, **types):
    """A table and the names to group it by: none, a scattered column, or its key."""
    table = draw(tables(max_size=max_size, g=("int32", "int64", "str", "bool"), **types))
    layout = draw(st.sampled_from(["scattered", "whole", "keyed", "scattered"]))
    if layout == "keyed":
        table.setkey("g")
    return table, [] if layout == "whole" else ["g"]


def clauses(names):
    return (dt.by(names),) if names else ()


def holds(dtype, value):
    """Whether a type of number holds a Python value exactly."""
    if value is None:
        return True
    if dtype.startswith("float"):
        with np.errstate(over="ignore"):
            return np.dtype(dtype).type(value).item() == value
    least, most = (0, 1) if dtype == "bool" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    return least <= value <= most and value == int(value)


def can_meet(values):
    """Whether one type holds all the numbers. Integers alone never become floats."""
    whole = not any(isinstance(value, float) for value in values)
    types = INTEGERS if whole else NUMBERS
    return any(all(holds(dtype, value) for value in values) for dtype in types)


def close_to(values, tolerance=1e-12):
    """Equal to a list of about these numbers, with None in the same places."""
    return [None if v is None else pytest.approx(v, rel=tolerance, abs=tolerance) for v in values]


def without_nan(value):
    return None if isinstance(value, float) and math.isnan(value) else value


_SHAPES = {
    "few": lambda random: random.integers(0, 7, ROWS, dtype=np.int32),
    "dense": lambda random: random.integers(-20_000, 20_000, ROWS),
    "sparse": lambda random: random.choice(random.integers(-(2**63), 2**63, 30_000), ROWS),
    "distinct": lambda random: random.integers(0, 2**64, ROWS, dtype=np.uint64),
    "high bits": lambda random: random.integers(0, 3000, ROWS) << 44,
    "skewed": lambda random: random.zipf(1.3, ROWS),
    "ascending": lambda random: np.sort(random.integers(0, 10**5, ROWS)) * 1001,
    "descending": lambda random: np.sort(random.integers(0, 10**5, ROWS))[::-1] * 1001,
    "late outlier": lambda random: np.append(random.integers(0, 50, ROWS - 2), [2**62, -(2**62)]),
    "floats": lambda random: random.standard_normal(ROWS) * 10.0 ** random.integers(-9, 9, ROWS),
    "rounded floats": lambda random: random.standard_normal(ROWS).round(2).astype(np.float32),
    "repeated text": lambda random: np.char.add("id", random.integers(0, 999, ROWS).astype("U3")),
    "distinct text": lambda random: np.char.add(
        "one/prefix/", random.permutation(ROWS).astype("U6")
    ),
}
SHAPES = tuple(_SHAPES)


@cache
def large(shape):
    """A column as NumPy's array and as ours, of a size at which radix passes and hashing begin."""
    array = _SHAPES[shape](np.random.default_rng(SHAPES.index(shape)))
    return array, dt.Column(array)


@cache
def large_groups(shape):
    """Each row's group, numbered from 0 by first appearance, and each group's first row."""
    _, firsts, ids = np.unique(large(shape)[0], return_index=True, return_inverse=True)
    return np.argsort(np.argsort(firsts))[ids], np.sort(firsts)
