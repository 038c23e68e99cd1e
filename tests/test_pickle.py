"""Pickle, copy and deepcopy."""

import copy
import pickle

import numpy as np
import pyarrow as pa
import pytest
from exchanged import any_tables, assert_same
from hypothesis import given
from hypothesis import strategies as st

from ijby import Column, DataTable, f


@given(any_tables(), st.integers(2, 5), st.integers(1, 3))
def test_round_trip(table, protocol, step):
    table = table.setkey("a")[::step].setindex("b.c")

    loaded, column = pickle.loads(pickle.dumps((table, table[:, "a"]), protocol))

    assert_same(loaded, table)
    assert (loaded.key, loaded.indices) == (table.key, table.indices)
    assert column.equals(table[:, "a"])


@pytest.mark.parametrize("rows", [3, 100, 999])
def test_a_subset_carries_nothing_of_the_other_rows(rows):
    texts = [f"{at:04}" for at in range(999)] + ["secret"]
    part = DataTable(s=texts, b=pa.array(texts).cast(pa.binary()))[:rows]
    part.set(1, "s", None)

    for thing in part, part["s"], part["b"]:
        pickled = pickle.dumps(thing)
        assert b"secret" not in pickled
        assert len(pickled) < 1500 + 40 * rows
        assert pickle.loads(pickled).equals(thing)


def test_buffers_go_out_of_band_and_both_tables_stay_independent():
    table, buffers = DataTable(x=np.arange(10_000), s=["a", "b"] * 5000), []

    pickled = pickle.dumps(table, 5, buffer_callback=buffers.append)
    loaded = pickle.loads(pickled, buffers=buffers)
    assert np.shares_memory(loaded["x"].to_numpy(), table["x"].to_numpy())
    table.set(0, "x", -1)
    loaded.set(1, "x", -2).set(1, "s", "new")

    assert len(pickled) < 1000
    assert all(buffer.raw().readonly for buffer in buffers)
    assert table[:2].rows() == [(-1, "a"), (1, "b")]
    assert loaded[:2].rows() == [(0, "a"), (-2, "new")]


@pytest.mark.parametrize(
    "clone", [copy.copy, copy.deepcopy, lambda t: pickle.loads(pickle.dumps(t))]
)
def test_a_copy_is_keyed_and_independent(clone):
    table = DataTable(k=[1, 2], v=[3, None], key="k")
    other = clone(table)

    other.set(1, "v", 5)
    table.set(0, "v", 4)

    assert (table.rows(), other.rows()) == ([(1, 4), (2, None)], [(1, 3), (2, 5)])
    assert other.key == ("k",)
    assert other[f.k == 2, "v"].to_list() == [5]


def test_only_deepcopy_copies_objects():
    inner = [1]
    table = DataTable(x=Column([inner], object))
    shallow, deep, column = copy.copy(table), copy.deepcopy(table), copy.deepcopy(table["x"])

    inner.append(2)

    assert (shallow[0, "x"], deep[0, "x"], column[0]) == ([1, 2], [1], [1])


def test_buffers_may_come_back_unaligned():
    table, buffers = DataTable(x=[3.5, 1.0], s=["b", "a"]).setindex("x"), []
    stream = pickle.dumps(table, 5, buffer_callback=buffers.append)
    shifted = [memoryview(b"." + bytes(buffer))[1:] for buffer in buffers]
    loaded = pickle.loads(stream, buffers=shifted)
    assert loaded.copy().setkey("x").rows() == loaded.setkey("s").rows() == [(1.0, "a"), (3.5, "b")]
