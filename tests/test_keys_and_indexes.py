"""A key or an index changes how a query is answered, and never the answer."""

import random
import re
from unittest import mock

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from join_model import OPERATORS, arranged, assert_key_is_true, seeds, two_columns
from strategies import INTEGERS, TYPES, tunings

import ijby as dt
from ijby import EACHI, GRP, DataTable, I, J, N, by, f, fi, having, keyby, let, on
from ijby.query.lookup import looked_up
from ijby.query.selection import Selection
from ijby.settings import override

more = settings(max_examples=3 * settings.default.max_examples)


def table_and_values(rng, types=TYPES):
    size = rng.choice([0, 1, 10, 10, 25])
    columns = {name: two_columns(rng, (size, 3), types) for name in "abv"}
    table = DataTable({name: ours for name, (ours, _) in columns.items()})
    return table, {name: theirs for name, (_, theirs) in columns.items()}


def unordered(table):
    return table.copy().setkey(None).setindex(None)


@more
@given(seeds, tunings)
def test_a_filter_finds_what_a_scan_finds(seed, tuning):
    rng = random.Random(seed)
    table, values = table_and_values(rng)
    table, condition = arranged(rng, table, ["a", "b"]), None
    for name in rng.choice(["a", "aa", "ab", "ba", "abb", "av", "abv"]):
        present = [value for value in values[name] if value is not None]
        op = rng.choice([*OPERATORS, "==", "==", "isin", "isin"]) if present else "isin"
        term = f[name].isin(values[name]) if op == "isin" else OPERATORS[op](f[name], present[0])
        condition = term if condition is None else condition & term

    with override(**tuning):
        found = table[condition]

    assert found.rows() == unordered(table)[condition].rows()
    assert found.key == table.key


@more
@given(seeds, st.sampled_from([by, keyby]), st.sampled_from(["a", "ab", "ba"]), tunings)
def test_groups_are_those_of_an_unordered_table(seed, grouping, names, tuning):
    rng = random.Random(seed)
    table = arranged(rng, table_and_values(rng)[0], ["a", "b"])
    queries = [
        (slice(None), [N, GRP, f.row.sum()], grouping(*names)),
        (slice(None), [I, f.row.shift()], grouping(*names), having(N < 4)),
        (slice(1, None), N, grouping(*names)),
    ]

    for query in queries:
        with override(**tuning):
            result = table[query]
        assert result.rows() == unordered(table)[query].rows()
        assert_key_is_true(result)


@more
@given(seeds)
def test_one_lookup_gives_what_the_join_gives(seed):
    rng = random.Random(seed)
    table, values = table_and_values(rng, (*INTEGERS, "str", "str", "str", "category", "float64"))
    table.setkey("a", "b")
    probe = J(*(rng.choice([*table[:, name], *values[name]]) for name in "ab"[: rng.randint(1, 2)]))

    quick, general = table[probe], table[probe, on()]

    assert (quick.dtypes, quick.rows(), quick.key) == (general.dtypes, general.rows(), general.key)


def test_one_lookup_needs_no_join():
    table = DataTable(a=dt.Column([1, 1, 2], "int8"), b=["p", "q", "p"], key=["a", "b"])

    assert looked_up(table._frame, J(1)).nrow == 2
    assert looked_up(table._frame, J(1, "q")).nrow == 1


CHANGES = {
    "replace": lambda t: t[:, let(a=-f.a)],
    "some rows": lambda t: t[f.a == 1, let(a=9)],
    "by group": lambda t: t[:, let(a=N), by("b")],
    "join": lambda t: t[J(b=0, new=7), let(a=fi.new), on("b")],
    "assign": lambda t: t.__setitem__((0, "a"), 5),
    "set": lambda t: t.set(0, "a", 5),
    "append": lambda t: t.append(DataTable(a=[0], b=[0])),
    "delete rows": lambda t: t.__delitem__(slice(0, 2)),
    "delete and add": lambda t: (t.__delitem__("a"), t[:, let(a=f.b)]),
    "setorder": lambda t: t.setorder(-f.b),
    "setkey": lambda t: t.setkey("b"),
    "swap names": lambda t: t.setnames({"a": "b", "b": "a"}),
    "keyby": lambda t: t[:, let(n=N), keyby("b")],
}


@pytest.mark.parametrize("mark", [DataTable.setindex, DataTable.setkey])
@pytest.mark.parametrize("change", CHANGES)
def test_no_key_or_index_outlives_a_change(mark, change):
    table = mark(DataTable(a=[3, 1, 2, 1, 0], b=[1, 0, 2, 2, 0]), "a")

    CHANGES[change](table)

    assert_key_is_true(table)
    for names, order in table._frame.indices.items():
        rows = table[:, list(names)].rows()
        assert order.tolist() == sorted(range(len(rows)), key=rows.__getitem__)
    for value in table[:, "a"]:
        assert table[f.a == value].rows() == unordered(table)[f.a == value].rows()


def test_an_index_survives_a_change_to_another_column():
    table = DataTable(a=[2, 1], b=[0, 0]).setindex("a").setindex("b")

    table[0, let(b=5)]

    assert list(table.indices) == [("a",)]


Y = DataTable(g=[10**9, 0], t=[5, 900])


@pytest.mark.parametrize(
    ("query", "step"),
    [
        ((f.g == 0,), "i: binary search of {}, 10 of 1,000 rows"),
        ((Y, on("g")), "i: join on 'g' by binary search of {}, 2 of 2 rows of i matched"),
        ((~Y, on("g")), "i: anti join by binary search of {}, 980 of 1,000 rows"),
        ((Y, on("g", "t", roll=True)), "i: rolling join on 'g', 't' by binary search of {}, 2 of"),
        ((Y, on("g", f.t > fi.t)), "i: inequality join on 'g', 't' by binary search of {}, 1 of"),
        ((Y, on("g", f.v > fi.t, f.t > fi.t)), "by binary search of {}, then a tree of maxima"),
        ((slice(None), N, by("g")), "by: runs of {}, 100 groups"),
        ((slice(None), N, keyby("g", "t")), "keyby: runs of {}, 1,000 groups"),
    ],
)
@pytest.mark.parametrize("mark", ["the key", "an index"])
def test_verbose_tells_that_a_key_or_index_served(capsys, mark, query, step):
    t = np.arange(1000)[::-1]
    table = DataTable(g=t % 100 * 10**9, t=t, v=t)
    (table.setkey if mark == "the key" else table.setindex)("g", "t")

    with dt.options(verbose=True):
        table[query]

    assert step.format(mark) in capsys.readouterr().out


def test_verbose_tells_each_step_with_its_time(capsys):
    x = DataTable(k=[1, 2, 1, 2], v=[1, 2, 3, 4])

    with override(batch_rows=2):
        x.query(x, f.v.sum(), by=EACHI, having=fi.v > 1, on="k", verbose=True)
        x.query(x, N, by=EACHI, on=f.v < fi.v, verbose=True)

    assert re.split(r" \(\d+\.\d\d ms\)\n", capsys.readouterr().out) == [
        "i: join on 'k' by direct addressing, 4 of 4 rows of i matched",
        "by: each row of i, 4 groups",
        "having: 3 groups kept",
        "j: computed for all groups at once from the matches in any order, in 3 batches, 3 rows",
        "i: inequality join on 'v' by binary search, 3 of 4 rows of i matched",
        "by: each row of i, 4 groups",
        "j: computed for all groups at once from only the matches' counts, 4 rows",
        "",
    ]


def test_many_names_are_looked_up_in_one_schema():
    names = [f"c{at}" for at in range(50)]
    table = DataTable({name: [2, 1] for name in names})

    with mock.patch.object(
        Selection, "schema", autospec=True, side_effect=Selection.schema
    ) as made:
        table.setkey([names[:9], [names[9:]]])

    assert (table.key, made.call_count) == (tuple(names), 1)
