"""The methods for long tables give what plain Python, or the method for short ones, gives."""

import operator

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from strategies import NUMBERS, TYPES, notable, sort_key, tables, tunings

from ijby import Column, DataTable, I, N, _native, by, f, fi, let, lit, on
from ijby.settings import override

COMPARISONS = [operator.lt, operator.le, operator.gt, operator.ge, operator.eq, operator.ne]


def method_of(capsys, table, *query, **options):
    table.query(*query, verbose=True, **options)
    return capsys.readouterr().out


@given(tables(a=TYPES, b=NUMBERS, c=["bool"], max_size=90), tunings, st.data())
def test_a_scan_picks_the_rows_that_pass_every_term(table, tuning, data):
    dtype = str(table.dtypes["a"])
    first, second = (data.draw(st.sampled_from(COMPARISONS)) for _ in "ab")
    a = data.draw(st.sampled_from(notable(dtype)))
    b = data.draw(st.sampled_from(notable(data.draw(st.sampled_from(NUMBERS)))))
    with_flags, rank = data.draw(st.booleans()), sort_key(dtype)
    condition = first(f.a, a) & second(lit(b), f.b)

    with override(**tuning):
        picked = table[condition & f.c if with_flags else condition]

    assert picked.rows() == [
        (x, y, z)
        for x, y, z in table.rows()
        if None not in (x, y) and first(rank(x), rank(a)) and second(b, y) and (z or not with_flags)
    ]


@pytest.mark.parametrize("share", [0.01, 0.12, 0.5, 0.999])
@pytest.mark.parametrize("chunk_rows", [7, 300, 2500, 1 << 16])
def test_columns_of_every_width_go_through_the_sieve(share, chunk_rows):
    random = np.random.default_rng(0)
    columns = {
        f"int{bits}": random.integers(100, size=50_003, dtype=f"int{bits}")
        for bits in (8, 16, 32, 64)
    }
    draws = random.random(50_003)
    table = DataTable(columns, draws=draws, things=Column(draws.tolist(), object))

    with override(chunk_rows=chunk_rows):
        picked, rows = table[f.draws < share], table[f.draws < share, I]

    assert np.array_equal(rows, np.flatnonzero(draws < share))
    for name, values in (columns | {"things": draws}).items():
        assert np.array_equal(picked[:, name], values[draws < share])


@pytest.mark.parametrize("threads", [1, 2, 5])
@pytest.mark.parametrize("pattern", ["random", "sorted", "only sampled", "all but sampled", "all"])
def test_a_filter_copies_what_it_tests_however_well_a_sample_foretells(pattern, threads):
    rows = np.arange(40_000)  # of which every ninth is sampled
    draws = np.random.default_rng(0).random(len(rows))
    passes = {
        "random": draws < 0.3,
        "sorted": rows > 30_000,
        "only sampled": (rows % 9 == 0) & (draws < 0.9),
        "all but sampled": (rows % 9 > 0) | (draws < 0.1),
        "all": rows >= 0,
    }[pattern]
    columns = {"signed": np.where(passes, draws, -draws), "small": rows.astype(np.int16) % 100}
    table = DataTable(columns)[:, {"signed": f.signed, "small": f.small, "again": f.signed}]

    with override(chunk_rows=2000, routed_cells=1, threads=threads):
        picked = table[(f.signed > 0) & (f.small >= 0)]

    assert np.array_equal(picked["small"], columns["small"][passes])
    picked.set(0, "signed", 7.0)
    assert np.array_equal(picked["signed"], [7.0, *draws[passes][1:]])
    assert np.array_equal(picked["again"], draws[passes])


@pytest.mark.parametrize("rows", [10_000, 1_500_000])
def test_what_a_filter_copied_as_it_tested_is_updated_in_place(rows):
    with override(chunk_rows=500, routed_cells=1):
        picked = DataTable(v=np.random.default_rng(0).random(rows))[f.v < 0.5]
    address = picked["v"].to_numpy().ctypes.data

    picked.set(0, "v", 7.0)

    assert picked["v"].to_numpy().ctypes.data == address
    assert picked[0, "v"] == 7.0


def test_a_term_that_is_no_condition_is_named_in_a_long_table_too():
    with override(chunk_rows=1), pytest.raises(TypeError, match="& takes only booleans"):
        DataTable(a=[1, 2, 3])[(f.a > 1) & f.a]


@given(st.sampled_from(TYPES), st.sampled_from(["na", "drop"]), st.booleans(), tunings, st.data())
def test_a_join_is_the_same_turned_round(dtype, nomatch, match_na, tuning, data):
    table = data.draw(tables(k=[dtype], v=TYPES, min_size=6, max_size=30))
    other = table.unique(by="k")[::-1, {"k": f.k, "w": I}]
    table = table[data.draw(st.integers(0, 3)) :]
    if data.draw(st.booleans()):
        table.setkey("v")
    clause = on("k", nomatch=nomatch, match_na=match_na)

    for j in slice(None), [I, f.v, fi.w]:
        with override(**tuning):
            quick = table[other[1:], j, clause]
        plain = table[other[1:], j, clause]
        assert (quick.dtypes, quick.rows(), quick.key) == (plain.dtypes, plain.rows(), plain.key)


@given(st.sampled_from(TYPES), st.booleans(), tunings, st.data())
def test_columns_brought_by_a_join_are_missing_where_nothing_matches(dtype, match_na, tuning, data):
    table = data.draw(tables(k=[dtype], v=TYPES, min_size=6, max_size=30))
    other = table.unique(by="k")[:0:-1]
    places = other[table, I, on("k", match_na=match_na)].to_list()
    values = other["v"].to_list()

    with override(**tuning):
        table[other, let(w=fi.v), on("k", match_na=match_na)]

    assert table.dtypes["w"] == other.dtypes["v"]
    assert table["w"].to_list() == [None if at is None else values[at] for at in places]


@pytest.mark.parametrize("chunk_rows", [7, 300, 1000])
@pytest.mark.parametrize("key", ["int64", "str", "category"])
@pytest.mark.parametrize("repeats", [1, 2])
def test_a_short_table_is_read_through_the_slots_of_a_long_one(chunk_rows, key, repeats):
    random = np.random.default_rng(0)
    keys = [None if k == 0 else k for k in random.integers(40, size=3001).tolist()]
    known = [None, *range(10, 50)] * repeats
    long = DataTable(k=Column(keys).astype(key), at=range(len(keys)))
    short = DataTable(k=Column(known).astype(key), n=range(len(known)), o=Column(known, object))
    pairs = [(at, n) for at, k in enumerate(keys) for n, other in enumerate(known) if k == other]
    unmatched = [(at, None) for at, k in enumerate(keys) if k not in known]
    alone = [(None, n) for n, k in enumerate(known) if k not in keys]

    def joined(table, i, nomatch):
        with override(chunk_rows=chunk_rows):
            result = table[i, on("k", nomatch=nomatch, allow_cartesian=True)]
        assert result["o"].to_list() == [n if n is None else known[n] for n in result["n"]]
        return result[:, ["at", "n"]].rows()

    assert joined(short, long, "drop") == pairs
    assert joined(short, long, "na") == sorted(pairs + unmatched, key=lambda pair: pair[0])
    assert joined(long, short, "drop") == sorted(pairs, key=lambda pair: pair[1])
    assert joined(long, short, "na") == sorted(pairs + alone, key=lambda pair: pair[1])


@given(tables(a=TYPES, b=TYPES, v=["int8"], max_size=40), st.booleans(), tunings)
def test_sorted_rows_are_grouped_as_any_others(table, by_both, tuning):
    table.setorder(*"ab"[: 1 + by_both])
    groups = {}
    for a, b, v in table.rows():
        groups.setdefault((a, b), []).append(v or 0)

    with override(**tuning):
        result = table[:, [N, f.v.sum()], by("a", "b")]

    assert result.rows() == [(*key, len(values), sum(values)) for key, values in groups.items()]


@pytest.mark.parametrize("chunk_rows", [1, 5, 300])
def test_runs_of_any_length_are_summed_across_chunks(chunk_rows, capsys):
    sizes = np.array([1, 700, 2, 16, 15, 256, 1, 1, 1025])
    values = np.random.default_rng(0).integers(-99, 99, sizes.sum())
    table = DataTable(g=np.arange(len(sizes)).repeat(sizes), v=values, w=values / 4)
    sums = np.add.reduceat(values, sizes.cumsum() - sizes)

    with override(chunk_rows=chunk_rows):
        result = table[:, f["v", "w"].sum(), by("g")]
        assert "runs of sorted rows" in method_of(capsys, table, None, N, by="g")

    assert np.array_equal(result[:, "v"], sums)
    assert np.array_equal(result[:, "w"], sums / 4)


def test_one_row_out_of_order_is_not_missed():
    keys = np.arange(100_000) // 10
    keys[77_777] = 3
    assert DataTable(k=keys)[:, N, by("k")][f.N != 10].rows() == [(3, 11), (7777, 9)]


@given(st.sets(st.integers(0, 30), min_size=2), st.lists(st.integers(-2, 33)), tunings)
def test_two_sorted_columns_are_matched_in_one_pass(values, probes, tuning):
    values, probes = sorted(values), sorted(probes)
    table, other = (DataTable(k=Column([k * 1.5 for k in ks], float)) for ks in (values, probes))

    with override(**tuning):
        rows = table[other, I, on("k")]

    assert rows.to_list() == [values.index(k) if k in values else None for k in probes]


def test_the_one_pass_is_taken_for_sparse_keys(capsys):
    table, other = DataTable(k=[1, 10**12]), DataTable(k=[1, 1, 5, 10**12])
    with override(chunk_rows=1):
        assert "one pass through both" in method_of(capsys, table, other, on="k")


@pytest.mark.parametrize("kind", [float, str])
@pytest.mark.parametrize("size", [1, 100, 1500, 15_000])
def test_a_table_of_hashes_finds_every_key_however_full_it_is(size, kind):
    random = np.random.default_rng(size)
    keys = random.random(size + size // 3 + 1).astype(kind)
    picks = random.integers(len(keys), size=600_000)
    table, other = DataTable(k=keys[:size]), DataTable(k=keys[picks])

    rows = table[other, I, on("k")].fillna(-1).to_numpy()
    assert np.array_equal(rows, np.where(picks < size, picks, -1))
    assert other.uniqueN() == len(set(picks))


@pytest.mark.parametrize("collide", [False, True])
def test_wide_keys_are_told_apart_even_if_their_hashes_are_not(collide, monkeypatch):
    if collide:
        monkeypatch.setattr(_native, "hash_rows", lambda keys, seed, hashes: hashes.fill(0))
    table = DataTable(a=[1e300, -1e300] * 3, b=[0.5, -1e300, 1e300, -1e300, 0.5, 2.0])

    assert table[:, N, by("a", "b")][:, "N"].to_list() == [2, 2, 1, 1]


@pytest.mark.parametrize("nomatch", ["na", "drop"])
@pytest.mark.parametrize("spread", ["even", "skewed", "sparse"])
@pytest.mark.parametrize(
    ("groups", "followed_streams", "chunk_rows", "threads"),
    [(5, 64, 9000, 2), (300, 64, 100, 3), (300, 64, 30_000, 1), (2500, 256, 4000, 2)],
)
def test_rows_are_placed_in_the_order_of_i(
    groups, followed_streams, chunk_rows, threads, spread, nomatch
):
    random, size = np.random.default_rng(groups), 50_000
    draws = random.zipf(1.3, size) if spread == "skewed" else random.integers(groups + 2, size=size)
    scale = 2**40 if spread == "sparse" else 1
    keys, probes = draws % (groups + 2) * scale, (random.permutation(groups) - 1) * scale
    values = {
        f"v{bits}": random.integers(99, size=size, dtype=f"int{bits}") for bits in (8, 16, 32)
    }
    table = DataTable(k=keys, row=np.arange(size) * 1.0, **values)
    other = DataTable(k=probes, place=np.arange(groups))

    with override(followed_streams=followed_streams, chunk_rows=chunk_rows, threads=threads):
        joined = table[other, on("k", nomatch=nomatch)]

    rows_of, rows = {}, table.rows()
    for row in rows:
        rows_of.setdefault(row[0], []).append(row)
    assert joined.rows() == [
        (*row, place)
        for key, place in other.rows()
        for row in rows_of.get(key, [(key, None, None, None, None)] * (nomatch == "na"))
    ]
    assert joined.set(0, "v8", -1)[0, "v8"] == -1


@pytest.mark.parametrize("dtype", ["int8", "int16", "int64"])
def test_long_parts_are_joined_at_any_alignment(dtype):
    random = np.random.default_rng(0)
    sizes = [0, 1, 150_001, 63, 4097, 200_000]
    parts = [random.integers(100, size=size + 3, dtype=dtype)[3:] for size in sizes]
    joined = np.empty(sum(sizes) + 1, dtype)[1:]

    with override(chunk_rows=100, threads=2):
        _native.concatenate(parts, joined)

    assert np.array_equal(joined, np.concatenate(parts))


@pytest.mark.parametrize("chunk_rows", [50, 1 << 16])
def test_leaders_that_differ_only_in_their_low_bits_are_told_apart(chunk_rows):
    random = np.random.default_rng(0)
    keys, values = random.integers(20, size=2000), random.integers(1000, size=2000)
    values[0] = -(2**62)

    with override(chunk_rows=chunk_rows):
        top = DataTable(k=keys, v=values)[:, {"v": f.v.topn(3)}, by("k")]

    assert top.rows() == [
        (key, value)
        for key in dict.fromkeys(keys.tolist())
        for value in sorted(values[keys == key].tolist(), reverse=True)[:3]
    ]


@given(st.sampled_from(TYPES), st.integers(1, 3), st.booleans(), tunings, st.data())
def test_the_top_values_are_those_of_the_first_rows_in_order(dtype, n, down, tuning, data):
    random = data.draw(st.randoms(use_true_random=True))
    values = data.draw(st.lists(st.sampled_from([None, *notable(dtype)]), min_size=1, max_size=5))
    keys = [int(random.expovariate(0.8)) for _ in range(80)]  # the last groups are short
    keys = sorted(keys) if data.draw(st.booleans()) else keys
    table = DataTable(k=keys, v=Column(random.choices(values, k=80), dtype))
    with override(**tuning):
        top = table[:, {"v": f.v.topn(n, down)}, by("k")]
    first = table[:, {"v": f.v.sort(down)}, by("k")][:, {"v": f.v.head(n)}, by("k")]
    assert (top.dtypes, repr(top.rows())) == (first.dtypes, repr(first.rows()))  # -0.0 too


@given(st.randoms(use_true_random=True), st.integers(1, 40), st.sampled_from([0.02, 1]), tunings)
def test_groups_come_as_they_first_appear_however_late(random, slots, rarity, tuning):
    weights = [1] + [rarity * random.random() for _ in range(slots - 1)]
    keys = random.choices(range(slots), weights, k=random.randint(8 * slots, 30 * slots))
    with override(**tuning):
        found = DataTable(k=keys)[:, [I.first(), N], by("k")]
    assert found.rows() == [(key, keys.index(key), keys.count(key)) for key in dict.fromkeys(keys)]


@pytest.mark.parametrize("threads", [1, 2, 5])
@pytest.mark.parametrize("chunk_rows", [100, 3000])
def test_a_new_group_is_seen_after_many_blocks_without_one(chunk_rows, threads):
    random = np.random.default_rng(chunk_rows + threads)
    keys = random.integers(35, size=200_001) * 2
    rare = random.permutation(35) * 2 + 1
    keys[random.integers(len(keys), size=60)] = random.choice(rare[1:], 60)
    keys[-1] = rare[0]

    with override(chunk_rows=chunk_rows, threads=threads):
        found = DataTable(k=keys)[:, I.first(), by("k")]

    firsts = np.sort(np.unique(keys, return_index=True)[1])
    assert found.rows() == [(keys[row], row) for row in firsts]


@pytest.mark.parametrize("dtype", ["int8", "int16", "int32", "int64"])
@pytest.mark.parametrize("chunk_rows", [30, 5000])
def test_long_runs_are_filled_within_and_beyond_the_cache(dtype, chunk_rows):
    random = np.random.default_rng(0)
    sizes = random.choice([0, 1, 63, 256, 1500], 80)
    offsets, entries = np.cumsum([0, *sizes], dtype=np.int32), np.arange(80, dtype=dtype)
    out = np.full(offsets[-1] + 2, -1, dtype)

    with override(chunk_rows=chunk_rows, threads=2):
        _native.look_up(([], offsets, len(sizes)), [(entries, out[1:-1])])

    assert out.tolist() == [-1, *entries.repeat(sizes).tolist(), -1]


@pytest.mark.parametrize("threads", [1, 2, 5])
@pytest.mark.parametrize("rows", [1_300_000, 1_300_225])
def test_states_beyond_the_cache_are_fetched_a_block_ahead(rows, threads):
    random = np.random.default_rng(0)
    keys, values = random.permutation(rows) % 300_000, random.integers(99, size=rows) * 0.5

    with override(threads=threads):
        found = DataTable(k=keys, v=values)[:, {"v": f.v.mean()}, by("k")]

    means = np.bincount(keys, values) / np.bincount(keys)
    assert np.array_equal(found["v"].to_numpy(), means[found["k"].to_numpy()])
    assert len(found) == len(means)
