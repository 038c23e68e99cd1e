"""Tables share buffers and write in place, and nobody can tell."""

import copy
import pickle
import sys
import threading
import tracemalloc

import numpy as np
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule
from strategies import LEVELS, column, sort_key

import ijby as dt
from ijby import DataTable, I, J, by, f, let

DTYPES = {"n": "int64", "x": "float64", "s": "str", "c": "category"}
VALUES = {"n": [1, 2, 3], "x": [0.5, -1.0, 2.0], "s": ["p", "", "é", "q", "r"], "c": LEVELS[:3]}
MAX_TABLES = 4

picks = st.integers(0, 59)  # taken modulo however many there are to pick from
names = st.sampled_from(list(DTYPES))
some_names = st.lists(names, min_size=1, max_size=2, unique=True)


def value_for(name, pick):
    return [*VALUES[name], None][pick % (len(VALUES[name]) + 1)]


def sorted_by(rows, names):
    return sorted(rows, key=lambda row: [sort_key(DTYPES[name])(row[name]) for name in names])


EXPORTS = [
    (lambda table, name: table[:, name], list),
    (lambda table, name: table[:, name].to_numpy(), lambda array: repr(array.tolist())),
    (lambda table, name: table[1:, name].to_numpy()[::-1], lambda array: repr(array.tolist())),
    (lambda table, name: table[:, name].to_arrow(), lambda array: array.to_pylist()),
    (lambda table, name: table.to_arrow(), lambda arrow: arrow.to_pydict()),
    (lambda table, name: table[:, f[name].isna()], list),
    (lambda table, name: table[:, f.n + 1], list),
    (lambda table, name: table[:, dt.apply(lambda x: [x], f[name])], lambda kept: repr(kept[0])),
]
COPIES = [
    DataTable.copy,
    copy.deepcopy,
    DataTable,
    lambda table: table[:],
    lambda table: table[:, list(DTYPES)],
    lambda table: DataTable({name: table[:, name] for name in DTYPES}),
    lambda table: pickle.loads(pickle.dumps(table)),
]


class RelatedTables(RuleBasedStateMachine):
    """Each table has a model, a list of dicts that shares nothing."""

    @initialize(seed=picks, key=some_names, index=some_names)
    def start(self, seed, key, index):
        draws = np.random.default_rng(seed).integers(60, size=(6, 4)).tolist()
        rows = [dict(zip(DTYPES, map(value_for, DTYPES, draw), strict=True)) for draw in draws]
        table = DataTable({n: column([row[n] for row in rows], t) for n, t in DTYPES.items()})
        self.tables, self.exports = [(table.setkey(key).setindex(index), sorted_by(rows, key))], []

    def one(self, pick):
        return self.tables[pick % len(self.tables)]

    def keep(self, table, rows):
        if rows:
            self.tables = [*self.tables, (table, copy.deepcopy(rows))][-MAX_TABLES:]

    @rule(pick=picks, how=st.sampled_from(COPIES))
    def copy(self, pick, how):
        table, rows = self.one(pick)
        self.keep(how(table), rows)

    @rule(pick=picks, rows=st.sampled_from([slice(1, None), slice(-1), slice(None, None, -2)]))
    def subset(self, pick, rows):
        table, model = self.one(pick)
        self.keep(table[rows], model[rows])

    @rule(pick=picks, name=names, how=st.sampled_from(EXPORTS))
    def export(self, pick, name, how):
        exported = how[0](self.one(pick)[0], name)
        self.exports = [*self.exports[-2:], (exported, how[1], how[1](exported))]

    @rule(pick=picks)
    def forget(self, pick):
        """What is left may now be the only holder of its buffers."""
        self.tables, self.exports = [self.one(pick)], []

    @rule(pick=picks, row=picks, value=picks, in_brackets=st.booleans())
    def write_a_row(self, pick, row, value, in_brackets):
        table, rows = self.one(pick)
        for offset, name in enumerate(DTYPES):
            rows[row % len(rows)][name] = new = value_for(name, value + offset)
            if in_brackets:
                table[row % len(rows), name] = new
            else:
                table.set(row % len(rows), name, new)

    @rule(pick=picks, name=names, value=picks, where=names, equals=picks)
    def write_where(self, pick, name, value, where, equals):
        table, rows = self.one(pick)
        wanted, value = value_for(where, equals), value_for(name, value)
        table[f[where].isin([wanted]), let({name: value})]
        for row in rows:
            row[name] = value if row[where] == wanted else row[name]

    @rule(pick=picks, name=names, group=names)
    def write_by_group(self, pick, name, group):
        table, rows = self.one(pick)
        table[0:, let({name: f[name].last()}), by(group)]
        lasts = {row[group]: row[name] for row in rows}
        for row in rows:
            row[name] = lasts[row[group]]

    @rule(pick=picks, source=picks, name=names, i=st.sampled_from([slice(None), slice(0, None)]))
    def write_from_another(self, pick, source, name, i):
        (table, rows), (other, theirs) = self.one(pick), self.one(source)
        if len(theirs) >= len(rows):
            table[i, name] = other[: len(rows), name]
            for row, new in zip(rows, [row[name] for row in theirs], strict=False):
                row[name] = new

    @rule(pick=picks, names=some_names, how=st.sampled_from(["setkey", "setindex", "setorder"]))
    def sort(self, pick, names, how):
        table, rows = self.one(pick)
        getattr(table, how)(*names)
        if how != "setindex":
            rows[:] = sorted_by(rows, names)

    @rule(pick=picks, source=picks, row=picks)
    def append_and_delete(self, pick, source, row):
        (table, rows), (other, theirs) = self.one(pick), self.one(source)
        table.append(other[:2])
        rows += copy.deepcopy(theirs[:2])
        del table[row % len(rows)], rows[row % len(rows)]

    @invariant()
    def each_table_is_its_model_and_its_claims_are_true(self):
        for table, rows in self.tables:
            assert table.rows(named=True) == rows
            assert sorted_by(rows, table.key) == rows
            for names in filter(None, [table.key, *table.indices]):
                wanted = [rows[-1][name] for name in names]
                with dt.settings.override(search_rows_per_probe=0.0):
                    found = table[J(*wanted), I, dt.on(*names)].to_list()
                assert found == [k for k, r in enumerate(rows) if [r[n] for n in names] == wanted]

    @invariant()
    def no_export_has_changed(self):
        for exported, read, contents in self.exports:
            assert read(exported) == contents


TestRelatedTables = RelatedTables.TestCase
TestRelatedTables.settings = settings(stateful_step_count=20)


def address(table, name):
    return table[name].to_numpy().ctypes.data


@pytest.mark.parametrize("size", [100, 600_000])  # a large buffer comes from another allocator
def test_a_shared_column_is_copied_once_and_then_written_in_place(size):
    source = DataTable(n=np.arange(size), x=np.zeros(size))
    table = source.copy().set(0, "n", -1)
    own = address(table, "n")
    assert own != address(source, "n")
    looked_up = table[5]
    for row in range(10):
        table.set(row, "n", table[row, "n"] * 2)
        table[[row, 50], let(n=f.n + 1)]
    assert address(table, "n") == own
    assert address(table, "x") == address(source, "x")
    assert (table[5, "n"], looked_up[0, "n"], source[5, "n"]) == (11, 5, 5)


@pytest.mark.parametrize("value", [7, 0.5, True, "old", "new", None, np.datetime64("2031-01-01")])
def test_writing_a_few_rows_allocates_nothing_like_a_column(value):
    size = 200_000
    filler = {str: "old", type(None): 1}.get(type(value), value)
    table = DataTable(k=np.arange(size), v=filler, key="k")[0, let(v=None)]
    tracemalloc.start()
    try:
        table.set(1, "v", value)[[9, 5], let(v=[value, value])][10:20, let(v=value)]
        table[f.k == 30, let(v=value)][J([40, 50]), let(v=value)][60:70, let(v=f.v.rev()), by("v")]
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < size // 2
    assert table[[1, 5, 15, 30, 50], "v"].to_list() == dt.Column([value] * 5).to_list()


def test_an_array_that_a_function_kept_does_not_change():
    table, kept = DataTable(x=[1.0, 2.0]), []
    table[:, lambda x: kept.append(x)]
    assert table.set(0, "x", 9.0)["x"].to_list() == [9, 2]
    assert kept[0].tolist() == [1, 2]


def test_two_columns_of_one_table_may_share_a_buffer():
    table = DataTable(a=[1, None])[:, let(b=f.a, gone=f.a.isna(), c=f.a * 2)]
    table.set(1, "a", 5).set(0, "b", None)
    assert table.rows() == [(1, None, False, 2), (5, None, True, None)]


def test_threads_see_only_whole_updates_and_lose_none():
    table = DataTable(a=np.zeros(50, int), b=np.zeros(50, int), s="0", last=0)
    torn, turns = [], 100

    def write():
        for turn in range(turns):
            table[1:, let(a=f.a + 1, b=f.b - 1, s=f"{turn}")]
            table.set(0, "last", None if turn % 2 else turn)

    def read():
        while any(writer.is_alive() for writer in writers):
            snapshot = table.copy()
            rows = snapshot.rows()
            if len(set(rows[1:])) > 1 or rows[1][0] != -rows[1][1] or snapshot.rows() != rows:
                torn.append(rows)

    writers = [threading.Thread(target=write) for _ in range(2)]
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        for writer in writers:
            writer.start()
        read()
    finally:
        sys.setswitchinterval(interval)
    assert not torn
    assert table[-1].rows() == [(2 * turns, -2 * turns, f"{turns - 1}", 0)]
