"""by(EACHI) gives the same groups however few pairs it holds at once."""

import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from join_model import assert_key_is_true, cases, join_tunings, tuned
from strategies import sort_key

import ijby as dt
from ijby import EACHI, GRP, NGRP, SD, DataTable, I, N, by, f, fi, fx, having, keyby, let, on
from ijby.settings import override


def total(values):
    return sum(value for value in values if value is not None)


# Each j, and the rows that it gives for the matches `rows`, whose values are `vs`.
QUERIES = {
    "count": (N, lambda rows, vs: [len(rows)]),
    "sum": (fx.v.sum() + N, lambda rows, vs: [total(vs) + len(rows)]),
    "distinct": (fx.v.uniqueN(), lambda rows, vs: [len(set(vs))]),
    "last": (fx.v.last(), lambda rows, vs: vs[-1:] or [None]),
    "head": (fx.row.head(2), lambda rows, vs: rows[:2] or [None]),
    "rows": (I, lambda rows, vs: rows or [None]),
    "function": (lambda x_row: x_row[::-1], lambda rows, vs: rows[::-1] or [None]),
}
CONDITIONS = {
    "none": ([], lambda rows, vs: True),
    "count": ([having(N != 1)], lambda rows, vs: len(rows) != 1),
    "sum": ([having(fx.v.sum() % 2 == 0)], lambda rows, vs: total(vs) % 2 == 0),
}


@settings(max_examples=4 * settings.default.max_examples)
@given(
    cases(),
    st.sampled_from(list(QUERIES)),
    st.sampled_from(list(CONDITIONS)),
    st.sampled_from([by, keyby]),
    st.sampled_from(["na", "drop"]),
    st.sampled_from(["all", "all", "all", "first"]),
    join_tunings,
)
def test_groups_are_as_in_nested_loops(case, query, condition, grouping, nomatch, mult, tuning):
    x, y, terms = case
    (j, model), (clauses, keeps) = QUERIES[query], CONDITIONS[condition]
    values, heads = x[:, "v"].to_list(), y[:, [theirs for _, _, theirs in terms]]
    orders = [sort_key(str(dtype)) for dtype in heads.dtypes.values()]
    groups = [
        (head, at, rows, [values[row] for row in rows])
        for at, (head, rows) in enumerate(zip(heads.rows(), case.matches(mult), strict=True))
    ]
    groups = [g for g in groups if (g[2] or nomatch == "na") and keeps(*g[2:])]
    if grouping is keyby:
        groups.sort(key=lambda g: [order(v) for order, v in zip(orders, g[0], strict=True)])

    with tuned(tuning):
        clause = on(case.conditions, nomatch=nomatch, mult=mult)
        result = x[y, [GRP, NGRP, fi.row, {"j": j}], clause, grouping(EACHI), *clauses]

    assert result.rows() == [
        (*head, number, len(groups), at, value)
        for number, (head, at, rows, vs) in enumerate(groups, 1)
        for value in model(rows, vs)
    ]
    heading = tuple(ours if op == "==" else theirs for ours, op, theirs in terms)
    assert result.names[: len(terms)] == heading
    assert result.key == (heading if grouping is keyby else ())
    assert_key_is_true(result)


X = DataTable(k=[1, 2, 3, 1, 2, 3], v=[1, 2, 3, 4, 5, 6], s=["z", "m", "a", "y", "m", "b"])
Y = DataTable(k=[1, 2, 3])


def each(j, *clauses, batch_rows=1):
    with override(batch_rows=batch_rows):
        return X[Y, j, on("k"), by(EACHI), *clauses]


@pytest.mark.parametrize(
    "j",
    [
        SD[-1],
        SD[f.v > 4],
        f.v.sum() / f.v.sum().over("s").max(),
        f.v.sample(1, seed=3),
        f.s.astype("category").first(),
        lambda k: 0.5 if k[0] == 3 else 1,
        lambda k: None if k[0] < 3 else {"a": 1, "b": "x"},
        lambda k: None if k[0] > 1 else [7, 8],
        lambda k: None,
        [N, lambda k: None if k[0] < 3 else {"a": 1, "b": "x"}],
        {"a": lambda k: None if k[0] < 3 else "x"},
        lambda GRP, NGRP, N, I, BY, SD: f"{GRP} {NGRP} {N} {I} {BY} {SD.rows()}",
    ],
)
def test_batches_do_not_show_in_the_result(j):
    in_batches, at_once = each(j), each(j, batch_rows=1000)

    assert (in_batches.dtypes, in_batches.rows()) == (at_once.dtypes, at_once.rows())
    assert in_batches[dt.order(in_batches.names[-1])].equals(at_once[dt.order(at_once.names[-1])])


def test_a_heading_appears_once_unless_it_is_renamed():
    assert each(["k", N]).rows() == [(1, 2), (2, 2), (3, 2)]
    assert each({"again": f.k}).rows() == [(1, 1), (1, 1), (2, 2), (2, 2), (3, 3), (3, 3)]


def test_every_column_of_i_that_a_condition_reads_heads_the_groups():
    y = DataTable(a=[5, 1], b=[2, 3])

    result = X[y, N, on(f.v > fi["a", "b"].max(axis=1)), keyby(EACHI)]

    assert result.to_dict() == {"a": [1, 5], "b": [3, 2], "N": [3, 1]}


def test_over_sees_the_groups_that_having_leaves_out():
    result = each(f.v.sum().over(f.v % 2).first(), having(f.v.sum() > 7))

    assert result.rows() == [(3, 9)]


def test_batches_must_agree_on_their_columns_and_types():
    with pytest.raises(ValueError, match=r"'a'.* for one group and .*'b'"):
        each(lambda k: {"a" if k[0] == 1 else "b": 1})
    with pytest.raises(ValueError, match="no type holds both"):
        each(lambda k: 0.5 if k[0] == 1 else 2**53 + 1)


def test_an_exception_names_its_group():
    with pytest.raises(ZeroDivisionError) as caught:
        each(lambda k: 1 // int(k[0] - 3))

    assert caught.value.__notes__ == ["ijby: in group 3 of 3, where k=3."]


def test_let_computes_over_each_rows_matches():
    x = X.copy()

    x[DataTable(lo=[1, 5], hi=[2, 9]), let(t=f.v.sum()), on(f.v >= fi.lo, f.v <= fi.hi), by(EACHI)]

    assert x[:, "t"].to_list() == [3, 3, None, None, 11, 11]


@pytest.mark.parametrize("conditions", [["k"], [f.k <= fi.k, f.v >= fi.k]], ids=str)
def test_memory_does_not_grow_with_the_pairs(conditions):
    x = DataTable(k=0, v=np.arange(700))

    with override(batch_rows=5_000):
        tracemalloc.start()
        result = x[x, {"t": f.v.sum()}, on(conditions), by(EACHI)]
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()

    assert result[:, "t"].to_list() == [sum(range(700))] * 700
    assert peak < 700 * 700  # less than a byte for each pair
