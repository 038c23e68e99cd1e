"""Joins on equalities and inequalities give what nested loops give."""

import datetime
import random
from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from join_model import Case, assert_key_is_true, cases, join_tunings, pairs_of, seeds, tuned

import ijby as dt
from ijby import CJ, EACHI, DataTable, I, J, N, by, f, fi, fx, keyby, let, on

mults = st.sampled_from(["all", "all", "first", "last"])
nomatches = st.sampled_from(["na", "drop"])
more = settings(max_examples=3 * settings.default.max_examples)


@more
@pytest.mark.parametrize("unequal", [False, True])
@given(st.data(), mults, nomatches, st.booleans(), join_tunings)
def test_rows_match_as_in_nested_loops(unequal, data, mult, nomatch, match_na, tuning):
    case = data.draw(cases(unequal))
    x, y, _ = case
    matches = case.matches(mult, match_na)
    expected = pairs_of(matches, nomatch)
    clause = on(
        case.conditions, mult=mult, nomatch=nomatch, match_na=match_na, allow_cartesian=True
    )

    with tuned(tuning):
        joined, which, anti = x[y, clause], x[y, I, clause], x[~y, clause]

    assert joined[:, ["row", "i_row"]].rows() == expected
    assert which.to_list() == [row for row, _ in expected]
    assert anti[:, "row"].to_list() == sorted(set(range(len(x))).difference(*matches))
    assert_key_is_true(joined)
    assert_key_is_true(anti)


@given(cases())
def test_an_equal_pair_is_one_column_and_an_unequal_pair_is_two(case):
    x, y, terms = case
    merged = {ours: theirs for ours, op, theirs in terms if op == "=="}
    pairs = pairs_of(case.matches())
    xs, ys = x.to_dict(), y.to_dict()
    expected = {name: [row if row is None else xs[name][row] for row, _ in pairs] for name in xs}
    for name in ys:
        own = next(
            (ours for ours in merged if merged[ours] == name), f"i_{name}" if name in xs else name
        )
        expected[own] = [ys[name][at] for _, at in pairs]

    joined = x[y, on(case.conditions, allow_cartesian=True)]

    assert list(joined.to_dict().items()) == list(expected.items())
    assert all(joined.dtypes[ours] == y.dtypes[theirs] for ours, theirs in merged.items())


@given(seeds, mults, join_tunings)
def test_intervals_that_nest_and_overlap(seed, mult, tuning):
    rng = np.random.default_rng(seed)

    def intervals(size):
        starts, longest = rng.integers(0, 300, size), rng.choice([3, 30, 400])
        ends = starts + rng.integers(0, longest, size)
        return DataTable(g=rng.integers(0, 2, size), lo=starts, hi=ends, row=range(size))

    terms = [
        [("lo", "<=", "hi"), ("hi", ">=", "lo")],
        [("lo", "<", "lo"), ("hi", ">", "hi"), ("g", "==", "g")],
        [("lo", ">=", "lo"), ("hi", "<=", "hi"), ("g", "<=", "g")],
    ][seed % 3]
    x, y, _ = case = Case(intervals(600), intervals(12), terms)
    matches, clause = case.matches(mult), on(case.conditions, mult=mult)

    with tuned(tuning):
        assert x[y, [fx.row, {"at": fi.row}], clause].rows() == pairs_of(matches)
        assert x[y, N, clause, by(EACHI)][:, "N"].to_list() == list(map(len, matches))
        assert x[~y, "row", clause].to_list() == sorted(set(range(600)).difference(*matches))


@more
@given(cases(), st.sampled_from(["raise", "first", "last"]), mults, join_tunings)
def test_an_update_join_writes_the_matched_rows(case, conflict, mult, tuning):
    x, y, _ = case
    before, theirs, offered = x.to_dict(), y[:, "v"].to_list(), {}
    for row, at in pairs_of(case.matches(mult), "drop"):
        offered.setdefault(row, []).append(theirs[at])
    clause = on(case.conditions, conflict=conflict, mult=mult)

    if conflict == "raise" and any(len(set(values)) > 1 for values in offered.values()):
        with tuned(tuning), pytest.raises(ValueError, match="different values"):
            x[y, let(v=fi.v, hit=True), clause]
        assert x.to_dict() == before
        return
    with tuned(tuning):
        x[y, let(v=fi.v, hit=True), clause]

    winner = -1 if conflict == "last" else 0
    values = [offered.get(row, [old])[winner] for row, old in enumerate(before["v"])]
    hits = [row in offered or None for row in range(len(x))]
    assert x.to_dict() == {**before, "v": values, "hit": hits}
    assert_key_is_true(x)


@more
@given(cases(), st.sampled_from(["1:1", "1:m", "m:1"]), st.booleans())
def test_validate_raises_just_when_a_side_marked_1_repeats(case, kind, match_na):
    x, y, terms = case
    if all(op == "==" for _, op, _ in terms):
        own = [
            Case(t, t, [(term[at], "==", term[at]) for term in terms]) for t, at in ((x, 0), (y, 2))
        ]
        most = [max(map(len, each.matches(match_na=match_na)), default=0) for each in own]
    else:
        matches = case.matches(match_na=match_na)
        uses = Counter(row for rows in matches for row in rows)
        most = [max(map(len, matches), default=0), max(uses.values(), default=0)]
    clause = on(case.conditions, validate=kind, match_na=match_na)

    if any(mark == "1" and count > 1 for mark, count in zip(kind.split(":"), most, strict=True)):
        with pytest.raises(ValueError, match=f"validate='{kind}'"):
            x[y, clause]
    else:
        assert x[y, ["row", "i_row"], clause].rows() == pairs_of(case.matches(match_na=match_na))


@given(cases())
def test_nomatch_raise_counts_the_rows_without_a_match(case):
    matches = case.matches()
    clause = on(case.conditions, nomatch="raise", allow_cartesian=True)

    if all(matches):
        assert case.x[case.y, ["row", "i_row"], clause].rows() == pairs_of(matches)
    else:
        with pytest.raises(ValueError, match=f"{matches.count([])} of the {len(matches)} rows"):
            case.x[case.y, clause]


@given(seeds, st.sampled_from(["==", "<", ">="]), join_tunings)
def test_text_matches_whatever_its_pool(seed, op, tuning):
    rng = random.Random(seed)

    def table(size):
        cells = rng.choices(["a", "b", "ab", "", "é", None], k=size * 4)
        made = DataTable(s=cells, t=rng.choices(["", "b"], k=size * 4))
        made[:, let(s=rng.choice([f.s, f.s + f.t]))]  # a sum's pool has repeats
        made.set(0, "s", "aa")
        return made[:size][:, let(row=I)]

    x, y, _ = case = Case(table(9), table(5), [("s", op, "s"), ("t", "<=", "s")][: 1 + seed % 2])

    with tuned(tuning):
        joined = x[y, ["row", "i_row"], on(case.conditions, allow_cartesian=True)]

    assert joined.rows() == pairs_of(case.matches())


def test_both_sides_may_be_expressions():
    x, y = DataTable(t=[10, 3, 7, 20], k=[1, 2, 3, 4]), DataTable(at=[8, 21], k=[5, 6])

    joined = x[y, on(f.t + 1 > fi.at - 1, fi.at * 2 >= f.t, f.k % 2 == fi.k % 2)]

    assert joined.to_dict() == {
        "t": [10, 7, 20],
        "k": [1, 3, 4],
        "at": [8, 8, 21],
        "i_k": [5, 5, 6],
    }


def test_categories_match_by_label_and_compare_by_level():
    x = DataTable(size=dt.factor(["L", "S", "M"], levels=["S", "M", "L"]))
    other = DataTable(size=dt.factor(["M", "XL"], levels=["XL", "M"]))

    assert x[other, I, on("size")].to_list() == [2, None]
    assert x[J(least="M"), I, on(f.size >= fi.least)].to_list() == [0, 2]
    with pytest.raises(TypeError, match="different levels"):
        x[other, on(f.size >= fi.size)]
    with pytest.raises(ValueError, match="'XL' is not among"):
        x[J(least="XL"), on(f.size >= fi.least)]


def test_dates_meet_iso_text_and_datetimes_of_another_unit():
    days = DataTable(d=[datetime.date(2031, 1, day) for day in (9, 1, 5)])
    seconds = DataTable(t=np.array([1, 2, 3], "datetime64[s]"))
    finer = DataTable(t=np.array([1500, 2000], "datetime64[ms]"))

    assert days[J(since="2031-01-05"), I, on(f.d >= fi.since)].to_list() == [0, 2]
    assert seconds[finer, I, on("t")].to_list() == [None, 1]
    assert seconds[finer, I, on(f.t > fi.t)].to_list() == [1, 2, 2]


def test_values_without_names_pair_with_the_names_of_on_by_position():
    x = DataTable(V2=[1, 2, 2], V1=[2, 1, 2], w=["p", "q", "r"])

    assert x[J(1, 2), "w", on("V2", "V1")].to_list() == ["p"]
    assert x[J(1, V2=2), "w", on("V2", "V1")].to_list() == ["q"]
    assert x[CJ(["q", "r"], [1]), I, on("w", "V1")].to_list() == [1, None]
    with pytest.raises(ValueError, match="no values left for 'V1'"):
        x[J(1), on("V2", "V1")]


def test_a_clashing_name_never_takes_one_that_is_in_use():
    x, y = DataTable(k=[1], v=[2]), DataTable(k=[1], v=[3], i_v=[4])

    assert x[y, on("k")].to_dict() == {"k": [1], "v": [2], "i_i_v": [3], "i_v": [4]}


def test_the_key_survives_only_while_the_rows_stay_in_order():
    x = DataTable(k=[1, 2, 3], v=[4, 5, 6], key="k")

    assert x[J([1, 3])].key == x[J(least=2), on(f.k >= fi.least)].key == ("k",)
    assert x[J([3, 1])].key == x[J([0, 1])].key == x[J(at=[1, 1]), on(f.k > fi.at)].key == ()


def test_keyby_with_let_keys_the_table():
    x = DataTable(g=["b", "a", "b"], v=[1, 2, 3])

    x[:, let(total=f.v.sum()), keyby("g")]

    assert (x.key, x.rows()) == (("g",), [("a", 2, 2), ("b", 1, 4), ("b", 3, 4)])
    with pytest.raises(ValueError, match="keyby with let"):
        x[f.v > 1, let(total=0), keyby("g")]


def test_repeated_keys_may_not_outgrow_both_tables():
    x, y = DataTable(k=[7, 7, 7, 1]), DataTable(k=[1, 7, 7, 7])

    with pytest.raises(
        OverflowError, match=r"10 rows.*k=7 is in the table 3 times and in i 3 times"
    ):
        x[y, on("k")]
    assert len(x[y[:3], on("k")]) == 7
    assert len(x[y, on("k", allow_cartesian=True)]) == 10
    assert len(x[y, on(f.k <= fi.k)]) == 13
    assert x[y, N, on("k"), by(EACHI)][:, "N"].to_list() == [1, 3, 3, 3]


MANY = 50_000  # whose square passes 2**31


@pytest.fixture(scope="module")
def nested():
    """Each interval holds all those of a smaller size."""
    sizes = np.random.default_rng(0).permutation(MANY)
    return DataTable(k=0, size=sizes, lo=-sizes, hi=sizes)


@pytest.mark.parametrize(
    "conditions", [["k"], [f.lo <= fi.hi], [f.lo <= fi.hi, f.hi >= fi.lo]], ids=str
)
def test_more_pairs_than_a_table_holds_are_counted_and_never_built(nested, conditions):
    def clause(**options):
        return on(conditions, allow_cartesian=True, **options)

    for j in ([], [[f.size + fi.size], by(EACHI)]):
        with pytest.raises(OverflowError, match="would have 2,500,000,000 rows"):
            nested[nested, *j, clause()]
    assert nested[nested, N, clause(), by(EACHI)][:, f.N.sum()] == MANY**2
    assert set(nested[nested, I, clause(mult="last")]) == {MANY - 1}
    assert len(nested[~nested, clause()]) == 0


def test_deeply_nested_intervals(nested):
    sizes, holds = nested[:, "size"].to_numpy(), [f.lo < fi.lo, f.hi > fi.hi]
    first_larger = np.searchsorted(np.maximum.accumulate(sizes), sizes, side="right")

    counts = nested[nested, N, on(holds), by(EACHI)][:, "N"]
    firsts = nested[nested, I, on(holds, mult="first")].fillna(MANY)

    assert np.array_equal(counts, MANY - 1 - sizes)
    assert np.array_equal(firsts, first_larger)
    assert nested[~nested, "size", on(holds)].to_list() == [0]


X = DataTable(a=[1, 2], s=["p", "q"], o=dt.Column([(), ()], "object"))
Y = DataTable(b=[1, 2], a=[2, 1])


@pytest.mark.parametrize(
    ("query", "error", "message"),
    [
        (lambda: X[Y], ValueError, r"no key.*on\('a'\)"),
        (lambda: X.copy().setkey("a")[Y], ValueError, "would be matched with 'b'"),
        (lambda: X[Y, on("a>=b")], KeyError, r"R's 'a>=b' is written f\['a'\] >= fi\['b'\]"),
        (lambda: X[Y, on("a == b")], KeyError, r"f\['a'\] == fi\['b'\]"),
        (lambda: X[Y, on("s")], KeyError, "i has no column 's'"),
        (lambda: X[Y, on(f.a < fi.c)], KeyError, "i has no column 'c'"),
        (lambda: X[Y, on(f.a != fi.b)], ValueError, "on cannot use"),
        (lambda: X[Y, on(f.a < 3)], ValueError, "on cannot use"),
        (lambda: X[Y, on(f.a - fi.b < fi.a)], ValueError, "on cannot use"),
        (lambda: X[Y, on(f.s < fi.b)], TypeError, "cannot match str"),
        (lambda: X[Y, on(f.o < fi.b)], TypeError, "object cannot be compared"),
        (lambda: X[Y, on(f.a < fi.b, roll=True)], ValueError, "only equalities"),
        (lambda: X[Y, on(f.a < fi.b, nomatch="raise")], ValueError, "such as a < 1"),
        (lambda: X[Y, on("a", nomatch=None)], ValueError, "NULL or its NA"),
        (lambda: X[Y, on("a", mult="any")], ValueError, "'all', 'first', 'last'"),
        (lambda: X[Y, on([])], ValueError, "empty list"),
        (lambda: X[f.a > 1, on("a")], ValueError, "is for a join"),
        (lambda: X[:, fi.a], KeyError, "has no join"),
        (lambda: X[:, N, by(EACHI)], ValueError, "this is none"),
        (lambda: X[Y, N, on("a"), by(EACHI, "s")], ValueError, "cannot be mixed"),
    ],
)
def test_errors_name_the_cause(query, error, message):
    with pytest.raises(error, match=message) as caught:
        query()
    assert isinstance(caught.value, dt.Error)


def test_j_and_cj_compute_expressions_on_the_table():
    table = DataTable(g=["b", "a", "b"], x=[1, 2, 3], boss=[3, 3, None])
    grid = CJ(f.x, f.g, unique=True)
    assert table[grid, N, on("g", "x"), by(EACHI)]["N"].to_list() == [0, 1, 1, 0, 0, 1]
    assert table[CJ(g="a", x=dt.seq(f.x.min(), 2)), "boss", on("g", "x")].to_list() == [None, 3]
    assert table[J(f.boss), "g", on("x")].to_list() == ["b", "b", None]
    assert table[~J(x=f.boss), "x", on("x")].to_list() == [1, 2]
    assert table.setkey("x")[J(f.x.max())].rows() == [("b", 3, None)]
    table[J(f.boss), "g"] = "top"
    del table[J(f.x.min())]
    assert table["g"].to_list() == ["a", "top"]
    with pytest.raises(dt.Error, match="outside i"):
        dt.SJ(f.x)
