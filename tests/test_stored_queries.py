"""A stored table, taken a few rows at a time, answers as the same table in memory does."""

import datetime
import os
import pickle

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from ledgers import ANY_J, GROUPINGS, IN_ORDER, JOINS, KEYS, REDUCTIONS, ledgers, others, outcome
from storage import batchings, contents, every_type, is_close, on_disk, rewrite, saved
from strategies import TYPES, tables, values

import ijby as dt
from ijby import EACHI, DataTable, I, J, N, by, f, fi, let, order
from ijby.settings import override

pytestmark = pytest.mark.usefixtures("quick_disk")


def agree(table, batching, *queries):
    expected = [outcome(query, table) for query in queries]
    with override(**batching), on_disk(table) as (stored, _):
        for query, answer in zip(queries, expected, strict=True):
            found = outcome(query, stored)
            assert is_close(found, answer), (found, answer)


@given(
    ledgers(),
    st.sampled_from([slice(None), f.n > -5, f.n > 99]),
    st.sampled_from(GROUPINGS),
    batchings,
)
def test_reductions(table, i, clauses, batching):
    agree(
        table,
        batching,
        lambda t: t[i, REDUCTIONS | IN_ORDER, *clauses],
        lambda t: t[i, N, *clauses],
    )


@given(
    tables(v=TYPES, min_size=1), st.sampled_from(["sum", "mean", "min", "max", "last"]), batchings
)
def test_reductions_of_every_type(table, method, batching):
    if "float" not in str(table.dtypes["v"]) or method not in ("sum", "mean"):
        agree(table, batching, lambda t: t[:, {"v": getattr(f.v, method)()}])


def test_a_sum_may_pass_int64_on_its_way(tmp_path):
    table = saved(DataTable(v=[2**63 - 1, 2**63 - 1, 1 - 2**63]), tmp_path)
    with override(batch_rows=2):
        assert table[:, f.v.sum()] == 2**63 - 1
        with pytest.raises(OverflowError):
            table[:, f.v.abs().sum()]


def test_variances_keep_their_digits_across_batches(tmp_path):
    values = 1e12 + np.arange(1000) % 7
    table = saved(DataTable(v=values, same=0.1), tmp_path)
    with override(batch_rows=30):
        assert table[:, f.v.var()] == pytest.approx((values - 1e12).var(ddof=1), rel=1e-12)
        assert table[:, [f.same.var(), dt.corr(f.v, f.same)]].rows() == [(0.0, None)]


@given(
    ledgers(),
    st.sampled_from([slice(None), f.n != 0]),
    st.sampled_from(ANY_J),
    st.sampled_from(GROUPINGS),
    batchings,
)
def test_any_j_by_group(table, i, j, clauses, batching):
    agree(table, batching, lambda t: t[i, j, *clauses])


@given(ledgers(), batchings, st.data())
def test_rows_by_position_and_condition(table, batching, data):
    g, other = (data.draw(values(str(table.dtypes["g"]), missing=False)) for _ in range(2))
    positions = data.draw(st.lists(st.none() | st.integers(-len(table), len(table) - 1)))
    span = data.draw(st.slices(len(table)))
    choices = [span, positions, -1, N - 1, len(table), f.x.argmax(), order(-f.n), f.x > f.x.mean()]
    choices += [f.g == g, f.g >= g, (f.g == g) & (f.n < 3), f.g.isin([g, other, None]), I % 2 == 0]
    choices += [f.n > f.n.median(), f.n.abs() % len(table), [True] * len(table), [True], f.x]
    for i in data.draw(st.lists(st.sampled_from(choices), min_size=4, max_size=4)):
        agree(
            table,
            batching,
            lambda t, i=i: t[i],
            lambda t, i=i: t[i, I],
            lambda t, i=i: t[i, ["g", "x"]],
        )


@given(ledgers(), st.sampled_from(JOINS), batchings, st.data())
def test_joins(table, clause, batching, data):
    other = data.draw(others(table))
    sums = {"N": N, "x": f.x.sum(), "top": I.max()}

    def unkeyed(result):
        """A join's groups that happen to be in order may or may not be known to be."""
        return result.setkey(None)

    agree(
        table,
        batching,
        lambda t: t[other, clause],
        lambda t: t[other, I, clause],
        lambda t: t[~other, clause],
        lambda t: t[other, sums, clause],
        lambda t: unkeyed(t[other, sums, by("w", "x"), clause]),
        lambda t: unkeyed(t[other, f.x.last(), by("w"), clause]),
        lambda t: t[other, sums | {"m": f.x.median()}, by(EACHI), clause],
        lambda t: unkeyed(other[t, {"N": N, "x": fi.x.last(), "at": I.max()}, by("w"), clause]),
    )


@given(tables(a=KEYS, b=KEYS, min_size=1, max_size=20), st.integers(1, 5), st.data())
def test_a_lookup_in_a_column_of_many_pieces(table, rows, data):
    table.setkey("a", "b")
    a, b = (data.draw(values(str(table.dtypes[name]))) for name in "ab")
    with override(batch_rows=rows, batch_bytes=2), on_disk(table[::-1]) as (stored, _):
        stored.setkey("a", "b")
        for i in J(a), J(a, b), J([a]), *([] if a is None else [f.a == a]):
            assert contents(stored[i]) == contents(table[i])


@pytest.mark.parametrize("power", [0.5, 1, 3])
@pytest.mark.parametrize("gaps", [0, 9])
def test_a_lookup_may_guess_where_its_value_lies(power, gaps, tmp_path):
    keys = (np.arange(300) ** power).astype(int).tolist()
    table = DataTable(k=keys + [None] * gaps, at=range(300 + gaps), key="k")
    stored = saved(table, tmp_path)
    with override(chunk_rows=2):
        for value in {key + step for key in keys for step in (-1, 0)}:
            assert stored[f.k == value].equals(table[f.k == value])


@pytest.mark.parametrize("rows", [0, 5, 3000])
def test_every_type_is_read_back(rows, tmp_path):
    table = every_type(max(rows, 5))[:rows].setkey("str").setindex("date", "category")
    stored = saved(table, tmp_path, "r")

    assert isinstance(stored, DataTable)
    assert contents(stored) == contents(table)
    assert contents(stored[::-7]) == contents(table[::-7])
    assert (repr(stored), stored._repr_html_()) == (repr(table), table._repr_html_())
    assert contents(pickle.loads(pickle.dumps(stored))) == contents(table)
    assert stored.to_arrow().equals(table.to_arrow())


@given(ledgers(), batchings, st.booleans())
def test_distinct_values(table, batching, last):
    agree(
        table,
        batching,
        lambda t: t.unique(["g", "h"], from_last=last),
        lambda t: t.uniqueN("h"),
        lambda t: t[f.n > -5, [f.g.uniqueN(), (f.n % 3).uniqueN(skipna=True)]],
        lambda t: t[:, f.h.unique()],
        lambda t: t["g"].uniqueN(),
        lambda t: t["x"].weighted_mean(t["n"]),
    )


@given(
    ledgers(),
    st.sampled_from(["inner", "left", "right", "full", "semi", "anti"]),
    st.sampled_from([None, None, "1:m", "m:1"]),
    st.booleans(),
    batchings,
)
def test_merges(table, how, validate, sort, batching):
    other = table[[0, None, -1], ["g", "x"]]
    options = {"on": "g", "how": how, "validate": validate, "sort": sort}
    agree(table, batching, lambda t: t.merge(other, **options), lambda t: other.merge(t, **options))


def test_small_answers_need_no_whole_column(tmp_path, monkeypatch):
    table = dt.create(tmp_path, {"id": "int32", "v": "float64"}, 3_000_000).set(5, "id", 7)
    monkeypatch.setattr("ijby.data.memory.spare_bytes", lambda own_limit: 0)
    small = DataTable(id=[7], w=["x"])
    with override(batch_bytes=1 << 20):
        with pytest.raises(MemoryError, match="a group of 2,999,999 rows"):
            table[:, f.v.median(), by("id")]
        assert table["id"].sum() == 7
        assert table["id"].uniqueN() == table.uniqueN() == table.unique().nrow == 2
        assert table.merge(small).rows() == [(7, 0.0, "x")]
        assert small.merge(table, how="left").rows() == [(7, "x", 0.0)]
        assert table.sample(2, seed=1).rows() == [(0, 0.0)] * 2
        assert sum(map(len, pa.RecordBatchReader.from_stream(table))) == 3_000_000


def test_verbs_and_files_take_a_stored_table(tmp_path):
    table = DataTable(g=list("abab"), day=datetime.date(2031, 1, 2), v=[1, None, 3, 4], key="g")
    stored = saved(table, tmp_path / "table", "r")
    for verb in [
        lambda t: t.unique("g"),
        lambda t: t.describe(),
        lambda t: t.melt(["g", "day"]),
        lambda t: t.merge(t, on="v"),
        lambda t: dt.rbindlist([t, t]),
        lambda t: t.dcast("day", "g", f.v.sum()),
        lambda t: t["a"],
        lambda t: t["v"].cumsum(),
        lambda t: t.copy()[f.v > 1, let(v=0, w=f.g)].setorder(-f.v),
    ]:
        assert contents(verb(stored)) == contents(verb(table))
    with override(batch_rows=3):
        dt.fwrite(stored, tmp_path / "table.csv")
        stored.write_parquet(tmp_path / "table.parquet")
    assert dt.fread(tmp_path / "table.csv").equals(table)
    assert dt.read_parquet(tmp_path / "table.parquet").equals(table)
    assert stored.equals(table)


def test_verbose_names_the_method(tmp_path, capsys):
    table = saved(DataTable(g=[1, 1, 2, 3], v=[4, 3, 2, 1], key="g"), tmp_path)
    with override(batch_rows=2, verbose=True):
        table[f.g >= 2], table[:, f.v.sum(), by("v")], table[:, f.v.median(), by("g")]
    out = capsys.readouterr().out
    for words in "2 of 4 rows left to read", "merged over batches", "from batches of the key":
        assert words in out


@pytest.mark.parametrize("span", [None, [0, 5], [-(2**70), 2**70], [90, 10], [7, 7]])
def test_the_span_of_a_key_only_guides_a_lookup(span, tmp_path):
    keys = [key for key in range(10, 400, 3) for _ in range(2)]
    DataTable(k=keys, row=range(len(keys))).setkey("k").save(path := tmp_path / "t")

    def change(table):
        assert table["columns"][0]["span"] == [10, 397]
        table["columns"][0] |= {"span": span} if span else {}

    rewrite(path, change)
    with override(chunk_rows=2):
        found = [dt.open(path)[f.k == key]["row"].to_list() for key in range(405)]
    assert found == [[row for row, k in enumerate(keys) if k == key] for key in range(405)]


@pytest.mark.skipif(os.name != "posix", reason="needs links")
def test_a_table_opened_through_a_link_is_saved_to_its_folder_without_a_copy(tmp_path):
    DataTable(v=range(5000)).save(path := tmp_path / "t")
    (link := tmp_path / "link").symlink_to("t")
    files = sorted(path.glob("*.segment"))

    dt.open(link).save(path)

    assert sorted(path.glob("*.segment")) == files
    assert dt.open(path)["v"].to_list() == list(range(5000))
