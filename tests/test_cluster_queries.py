"""However its rows are partitioned, a table answers as it does on one machine."""

from itertools import pairwise

import dask
import numpy as np
import pyarrow as pa
import pytest
from dask.sizeof import sizeof
from dask.task_spec import Task
from hypothesis import given
from hypothesis import strategies as st
from ledgers import GROUPINGS, IN_ORDER, JOINS, REDUCTIONS, ledgers, others
from storage import contents, every_type, is_close
from strategies import TYPES, tables

import ijby as dt
from ijby import (
    EACHI,
    GRP,
    NGRP,
    SD,
    DataTable,
    I,
    J,
    N,
    by,
    f,
    fi,
    fx,
    keyby,
    let,
    on,
    order,
    rowid,
)
from ijby.settings import override

# With these, a few rows take several rounds of shuffling, and each way of joining.
tunings = st.fixed_dictionaries(
    {
        "partition_bytes": st.sampled_from([60, 1 << 26]),
        "broadcast_bytes": st.sampled_from([0, 150, 1 << 26]),
        "shuffle_fan": st.sampled_from([2, 3, 16]),
    }
)


@pytest.fixture(autouse=True)
def tasks():
    """The kind of each task that has run."""
    kinds = []

    def get(graph, keys, **options):
        kinds.extend(
            name.rpartition("-")[0] for (name, _), node in graph.items() if type(node) is Task
        )
        return dask.get(graph, keys)

    with dask.config.set(scheduler=get):
        yield kinds


@st.composite
def partitionings(draw, table):
    """A function that gives it anew: with empty partitions, and perhaps with its rows shuffled."""
    cuts = sorted(draw(st.lists(st.integers(0, len(table)), max_size=5)))
    sizes = [stop - start for start, stop in pairwise([0, *cuts, len(table)])]
    if not draw(st.booleans()):
        return lambda: dt.distribute(table, sizes)
    lots = table.copy()[:, let(lot=I % 3)]
    return lambda: dt.distribute(lots, sizes)[:, let(lot=N), by("lot")][:, list(table.names)]


def seen(result, with_key):
    columns = contents(result)
    if not isinstance(result, DataTable):
        return columns
    assert not result.key or result.equals(result.copy().setkey(None).setkey(*result.key))
    return columns[0], result.key if with_key else ()


def agree(table, partitioned, tuning, query, with_key=True):
    try:
        expected = seen(query(table.copy()), with_key)
    except dt.Error as error:
        with override(**tuning), pytest.raises(type(error)):
            query(partitioned()).collect()
    else:
        with override(**tuning):
            found = seen(query(partitioned()).collect(), with_key)
        assert is_close(found, expected), (found, expected)


ROWS = st.sampled_from(
    [
        *(slice(None), slice(3), slice(1, -1, 2), f.n > -5, f.n > 99, f.x > f.x.mean(), I % 2 == 0),
        *(rowid(f.g) < 3, f.n == f.n.max().over("h"), f.g.isna(), order(-f.n, "g", na_last=False)),
    ]
)
MERGING = {name: j for name, j in (REDUCTIONS | IN_ORDER).items() if name != "GRP"}
EACH_ROW = [
    slice(None),
    "n",
    ["g", f.x * 2, I, dt.lit("k")],
    {"centred": f.x - f.x.mean(), "share": f.n / N, "kinds": f.g.uniqueN()},
    [rowid(f.g, f.h), f.h.duplicated(), f.n.cumsum().over("g")],
    f["n", "x"].astype("category"),
    [f.n.fillna(f.x), f.n.map(lambda n: n if n < 3 else n / 2)],
]
BY_GROUP = [
    SD[-1],
    [I, f.n.cumsum(), f.x.median(), f.x.shift(), f.x.frollmean(2)],
    {"u": f.h.uniqueN(), "over": f.n.sum().over("h").max()},
    lambda n: {"type": str(n.dtype), "size": len(n)} if len(n) > 1 else None,
    lambda SD: SD[::-1, ["n"]],
    f.x.frollapply(2, lambda window: str(window[0])),
    {},
]


@given(ledgers(), ROWS, st.sampled_from(GROUPINGS), tunings, st.data())
def test_reductions(table, i, clauses, tuning, data):
    partitioned = data.draw(partitionings(table))
    agree(table, partitioned, tuning, lambda t: t[i, MERGING, *clauses])
    agree(table, partitioned, tuning, lambda t: t[i, N, *clauses])


@given(ledgers(), ROWS, st.sampled_from(EACH_ROW), tunings, st.data())
def test_each_row(table, i, j, tuning, data):
    agree(table, data.draw(partitionings(table)), tuning, lambda t: t[i, j])


@given(
    ledgers(), ROWS, st.sampled_from(BY_GROUP), st.sampled_from(GROUPINGS[1:]), tunings, st.data()
)
def test_any_j_by_group(table, i, j, clauses, tuning, data):
    agree(table, data.draw(partitionings(table)), tuning, lambda t: t[i, j, *clauses])


@given(ledgers(), ROWS, st.sampled_from([by("h"), keyby("g", odd=f.n % 2)]), tunings, st.data())
def test_groups_are_numbered_across_partitions(table, i, groups, tuning, data):
    agree(table, data.draw(partitionings(table)), tuning, lambda t: t[i, [GRP, NGRP], groups])


UPDATES = [
    (let(twice=f.n * 2, g=None),),
    (let(n=0.5, new="k"),),
    (let(n=f.x, centred=f.x - f.x.mean()),),
    (let(nth=rowid(f.g), top=f.x.max().over("h")),),
    (let(total=f.n.cumsum(), group=GRP), by("g")),
    (let(n=lambda n: n[::-1]), by("h")),
    (let(lambda n: {"size": len(n)}), by("h"), dt.having(N > 1)),
    (let(size=N), keyby("h")),
]


@given(ledgers(), ROWS, st.sampled_from(UPDATES), tunings, st.data())
def test_updates(table, i, update, tuning, data):
    agree(table, data.draw(partitionings(table)), tuning, lambda t: t[i, *update], with_key=False)


SUMS = {"N": N, "x": (fx.x * fi.w).sum(), "last": f.x.last()}
JOINED = [
    lambda x, y, clause: x[y, clause],
    lambda x, y, clause: x[~y, clause],
    lambda x, y, clause: x[y, [I, fx.n + fi.n], clause],
    lambda x, y, clause: x[y, SUMS, by("w"), clause],
    lambda x, y, clause: x[y, SUMS | {"w2": fi.w * 2}, by(EACHI), clause],
    lambda x, y, clause: x[y, [f.x.median(), f.x.rev()], keyby(EACHI), clause],
    lambda x, y, clause: x[y, let(x=fi.w, found=True), clause.but(conflict="last")],
    lambda x, y, clause: x[y, let(size=N), by(EACHI), clause.but(conflict="first")],
]


@pytest.mark.parametrize("join", JOINED)
@given(table=ledgers(), clause=st.sampled_from(JOINS), tuning=tunings, data=st.data())
def test_joins(join, table, clause, tuning, data):
    other = data.draw(others(table))
    partitioned, theirs = data.draw(partitionings(table)), data.draw(partitionings(other))
    is_here = data.draw(st.booleans())
    clause = clause.but(allow_cartesian=True)
    if len(clause.conditions) == 1 and (clause.roll or clause.conditions[0].op != "=="):
        tuning["broadcast_bytes"] = 1 << 26  # as there is nothing to shuffle on

    def query(t):
        return join(t, other if is_here or isinstance(t, DataTable) else theirs(), clause)

    agree(table, partitioned, tuning, query, with_key=False)


@given(ledgers(), st.sampled_from(JOINS[:4]), st.data())
def test_a_table_that_is_here_joins_a_partitioned_one(table, clause, data):
    other, clause = data.draw(others(table)), clause.but(allow_cartesian=True)
    agree(table, data.draw(partitionings(table)), {}, lambda t: other[t, clause], with_key=False)


@given(tables(a=TYPES, b=TYPES, max_size=30), tunings, st.booleans(), st.data())
def test_sorts_and_distinct_rows_of_every_type(table, tuning, last, data):
    table[:, let(at=I)]
    partitioned = data.draw(partitionings(table))
    for query in [
        lambda t: t.setkey("a", "b"),
        lambda t: t[order(-f.b, na_last=last)],
        lambda t: t.unique(["a", "b"], from_last=last),
    ]:
        agree(table, partitioned, tuning, query)
    count = data.draw(st.integers(0, 5))
    with override(**tuning):
        assert partitioned().head(count).equals(table.head(count))
        assert partitioned()[order("a")].head(count).equals(table[order("a")].head(count))


@given(ledgers(), tunings, st.booleans(), st.data())
def test_lookups(table, tuning, persists, data):
    partitioned = data.draw(partitionings(table))
    value = table[data.draw(st.integers(0, len(table) - 1)), "g"]

    def keyed(t):
        return (
            t.setkey("g").persist() if persists and not isinstance(t, DataTable) else t.setkey("g")
        )

    bounds = [] if value is None else [f.g == value, f.g >= value, f.g > value, f.g < value]
    for i in [J([value]), f.g.isin([value, None]), *bounds]:
        agree(table, partitioned, tuning, lambda t, i=i: keyed(t)[i], with_key=False)


def test_keys_of_different_types_meet():
    days = np.arange(40).astype("datetime64[D]")
    x = DataTable(
        n=np.arange(40, dtype=np.int8), s=dt.factor(days.astype(str)), t=days.astype("M8[s]")
    )
    y = DataTable(
        n=-np.arange(0.0, -40, -1), s=days.astype(str), t=days.astype("M8[ns]"), w=range(40)
    )
    with override(broadcast_bytes=0):
        joined = dt.distribute(x, 7)[dt.distribute(y, 3), "w", on("n", "s", "t", nomatch="raise")]
        assert joined.collect().to_list() == list(range(40))


def test_every_type_goes_through_a_shuffle():
    table = every_type(30)[:, let(lot=I % 4)]
    shuffled = dt.distribute(table, 5)[:, let(lot=f.lot.max()), by("lot")]
    assert contents(shuffled.collect()) == contents(table)


def numbers(rows=600):
    return DataTable(k=np.arange(rows) * 7 % 100, v=np.arange(rows))


def test_what_each_query_moves(tasks):
    table = dt.distribute(numbers(), 6)
    small = DataTable(k=[1, 2], w=[10, 20])

    def shuffles(result):
        tasks.clear()
        result.collect()
        return tasks.count("shuffle") // 6

    assert shuffles(table[f.v > 5, f.v.mean(), by("k")]) == 0
    assert shuffles(table[small, on("k")]) == shuffles(small[table, on("k")]) == 0
    assert shuffles(table[small, f.v.sum(), by(EACHI), on("k")]) == 0
    assert shuffles(table[small, on("k", mult="last")]) == 0
    lagged = table.copy()[:, let(before=f.v.shift()), by("k")]
    assert shuffles(lagged) == 1
    assert shuffles(lagged[f.v > 5][:, f.before.median(), by("k")]) == 1
    assert shuffles(lagged.persist()[:, rowid(f.k)]) == 0
    assert shuffles(lagged[:, f.before.median(), by(f.k // 2)]) == 2
    assert shuffles(table[:, f.v.rev(), by(h=f.k % 9)][:, f.V1.median(), by("h")]) == 1
    with override(broadcast_bytes=0):
        assert shuffles(table[table, on("v")]) == 2


def test_a_shuffles_tasks_grow_as_n_log_n(tasks):
    counts = []
    for partitions in 16, 256:
        tasks.clear()
        medians = dt.distribute(numbers(), partitions)[:, f.v.median(), by("k")]
        assert medians.collect().equals(numbers()[:, f.v.median(), by("k")])
        counts.append(len(tasks) / partitions)
    assert counts[1] < 2 * counts[0]


def test_a_lookup_or_a_head_touches_few_partitions(tasks):
    with override(partition_bytes=1000):
        table = dt.distribute(numbers(), 6).setkey("k").persist()
    for query, expected in [
        (lambda: table[J(42), N].collect(), 6),
        (lambda: table[f.k >= 99, N].collect(), 6),
        (lambda: table.head(3)["v"].to_list(), [0, 100, 200]),
    ]:
        tasks.clear()
        assert query() == expected
        assert tasks.count("select") <= 2
    tasks.clear()
    table.collect()
    assert tasks.count("select") == 10


@pytest.mark.parametrize("cell", [str, str.encode, lambda text: list(text.encode())])
def test_a_partition_is_about_as_large_as_it_tells_dask(cell):
    cells = [cell(f"{n:01000}") for n in range(400)]
    table = dt.distribute(DataTable(pa.table({"n": range(400), "cell": cells})), 2)
    assert sizeof(table._step().whole().ask("fetch", lambda part: part)) > 400_000

    few = table[f.n % 200 == 7]
    for part in few._step().whole().ask("fetch", lambda part: part):
        vector = part.frame.columns["cell"]
        assert len(vector.pool if cell is str else vector.carried) == 1
    assert few["cell"].collect().to_list() == [cells[7], cells[207]]


def test_objects_count_towards_the_size_of_a_side(tasks):
    table = dt.distribute(DataTable(k=range(50), o=[(k,) * 500 for k in range(50)]), 2)
    with override(broadcast_bytes=50_000):
        assert table[table, on("k")].collect()["k"].to_list() == list(range(50))
    assert "shuffle" in tasks


def test_nothing_runs_until_it_is_asked_for(tasks):
    calls = []
    table = dt.distribute(numbers(), 3)
    chain = table[f.v > f.v.mean(), lambda v: calls.append(1) or {"n": len(v)}, by("k")][f.n > 0]
    assert table[:, let(w=f.v + 1)] is table
    assert (table.names, tasks) == (("k", "v", "w"), [])
    assert "not known until it runs" in repr(chain)
    assert chain.collect().equals(chain.collect())
    assert len(calls) == 100


def test_a_random_pick_is_made_once():
    picks = dt.distribute(numbers(), 4)[:, {"v": f.v.sample(2)}, by("k")]
    assert picks[:, let(z=f.v - f.v.mean())][:, f.z.sum()].collect() == pytest.approx(0, abs=1e-6)


def test_a_function_keeps_the_values_that_its_names_had():
    table = dt.distribute(DataTable(a=[3]), 1)
    for k in 1, 2:
        table[:, let({f"map{k}": f.a.map(lambda a: a * k)})]  # noqa: B023
        table[:, let({f"by{k}": lambda a: a * k}), by("a")]  # noqa: B023
    assert table.collect().rows() == [(3, 3, 3, 6, 6)]


def test_a_misspelt_name_raises_at_once_and_changes_nothing():
    table = dt.distribute(DataTable(s=["a", "b"], price=[1, 3], key="s"), 2)
    table[:, let(z=f.price - f.price.mean())]
    for mistake in [lambda: table["prise"], lambda: table[:, let(q=f.prise)]]:
        with pytest.raises(KeyError, match="Did you mean 'price'"):
            mistake()
    assert table["z"].collect().to_list() == [-1.0, 1.0]


def test_a_function_that_gives_no_rows_still_gives_its_columns():
    nothing = dt.distribute(numbers(), 3)[:, lambda SD: SD[:0], by("k")]
    assert nothing.collect().equals(numbers()[:0])


def test_an_update_join_is_checked_though_its_column_is_not_read():
    table = dt.distribute(numbers(), 3)[DataTable(k=[1]), let(w=1), on("k", validate="1:1")]
    with pytest.raises(dt.Error, match="needs unique keys"):
        table[:, N].collect()


def test_a_chain_that_uses_its_table_twice_does_not_double_its_tasks(tasks):
    tables = [numbers(), dt.distribute(numbers(), 2)]
    for table in tables * 12:
        table[table[:, {"m": f.v.min()}, by("k")], let(v=f.v - fi.m + 1), on("k")]
    assert tables[1].collect().equals(tables[0])
    assert len(tasks) < 1000


def test_a_random_pick_takes_whole_rows():
    table = dt.distribute(numbers()[:, let(same=f.v)], 4)
    with dask.config.set(scheduler="processes", num_workers=1):
        picks = table[:, SD.sample(2), by("k")].collect()
    assert picks["v"].equals(picks["same"])


@pytest.mark.parametrize(
    "query",
    [
        lambda t: t[:, f.v.median()],
        lambda t: t[:, let(total=f.v.cumsum())],
        lambda t: t[:, lambda v: v.sum()],
        lambda t: t[f.v.isin(f.k)],
        lambda t: t[[3, 1]],
        lambda t: t[::-1],
        lambda t: t[:, let(w=list(range(600)))],
        lambda t: t[:, f.v.sample(1, seed=1), by("k")],
        lambda t: t[:, lambda GRP: GRP, by("k")],
        lambda t: numbers()[t, let(w=fi.v), on("v")],
        lambda t: t.melt("k"),
        lambda t: t[J(f.v), on("k")],
        lambda t: t[:, dt.apply(sum, f.v // f.k), by("k")],
        lambda t: t[numbers(), lambda x_v: x_v, on("v"), by("k")],
        lambda t: numbers().setkey("v")[dt.distribute(DataTable(a=[1], b=[2], key="b"))[J(2)]],
    ],
)
def test_what_cannot_be_distributed_says_so(query, tasks):
    with pytest.raises(dt.Error, match=r"cannot be distributed.*\.collect\(\)"):
        query(dt.distribute(numbers(), 3))
    assert not tasks


def test_large_joins_need_an_equality_and_keep_their_guard():
    table = dt.distribute(numbers(), 3)
    with override(broadcast_bytes=0), pytest.raises(dt.Error, match="no equality"):
        table[table, on(f.v < fi.k)].collect()
    with pytest.raises(OverflowError, match="allow_cartesian"):
        table[DataTable(k=[1] * 900), on("k")].collect()


@pytest.mark.parametrize("use", [len, list, bool, np.asarray, DataTable, lambda t: t.nrow])
def test_it_never_collects_unasked(use):
    with pytest.raises(dt.Error, match=r"\.collect\(\)"):
        use(dt.distribute(numbers(), 3))
