"""The methods that take over where groups and threads are both many."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import ijby as dt
from ijby import SD, DataTable, N, by, f, order
from ijby.settings import override

ROWS = 60_001
SHAPES = ["even", "skewed", "runs", "drifting"]


def keys_of(shape, groups, random):
    keys = random.integers(groups, size=ROWS)
    if shape == "skewed":
        keys = random.zipf(1.2, ROWS) % groups
    elif shape == "runs":  # which fill whole blocks, and the last few rows of a chunk
        for start in random.integers(ROWS, size=12):
            keys[start : start + random.integers(4000)] = keys[start]
        keys[-700:] = keys[0]
    elif shape == "drifting":
        keys = (np.arange(ROWS) * groups // ROWS + random.integers(9, size=ROWS)) % groups
    return keys


@pytest.fixture(params=[(shape, groups) for shape in SHAPES for groups in (700, 6000, 25_000)])
def sample(request):
    """A table, and each row's group by first appearance."""
    shape, groups = request.param
    random = np.random.default_rng([SHAPES.index(shape), groups])
    keys = keys_of(shape, groups, random)
    x = random.normal(size=ROWS) * 10.0 ** random.integers(-3, 3, size=ROWS)
    x[random.integers(ROWS, size=40)] = np.nan
    table = DataTable(
        k=keys, x=x, n=random.integers(-(2**40), 2**40, ROWS), z=random.choice([0.0, -0.0], ROWS)
    )
    _, firsts, ids = np.unique(keys, return_index=True, return_inverse=True)
    return table, np.argsort(np.argsort(firsts))[ids]


def on_threads(threads):
    return override(threads=threads, chunk_rows=150)


def test_reductions_have_the_bits_that_one_thread_gives(sample):
    table, _ = sample
    items = [f.x.sum(), f.x.mean(), f.x.var(), (1 + f.x / 999).prod(), dt.corr(f.x, f.n)]
    items += [f.z.max(), f.z.min(), f.x.min()]

    def bits(threads):
        with on_threads(threads):
            result = table[:, items, by("k")]
        return [result[name].to_numpy().tobytes() for name in result.names]

    assert bits(1) == bits(4) == bits(11) == bits(48)


@pytest.mark.parametrize("threads", [6, 48])
def test_reductions_and_counts_are_those_of_numpy(sample, threads):
    table, ids = sample
    x, n = np.nan_to_num(table["x"].to_numpy()), table["n"].to_numpy()
    rows, sizes = np.argsort(ids, kind="stable"), np.bincount(ids)
    starts = np.cumsum(sizes) - sizes

    with on_threads(threads):
        found = table[:, {"N": N, "x": f.x.sum(), "n": f.n.sum(), "least": f.n.min()}, by("k")]
        numbers = table[:, dt.rowid(f.k)].to_numpy()

    assert_array_equal(found["k"], table["k"].to_numpy()[rows[starts]])
    assert_array_equal(found["N"], sizes)
    assert_allclose(found["x"], np.bincount(ids, x), atol=1e-8)
    assert_array_equal(found["n"], np.add.reduceat(n[rows], starts))
    assert_array_equal(found["least"], np.minimum.reduceat(n[rows], starts))
    assert_array_equal(numbers[rows] - numbers[0], np.arange(ROWS) - starts.repeat(sizes))


@pytest.mark.parametrize("threads", [2, 48])
def test_the_top_rows_are_those_of_a_sort(sample, threads):
    table, ids = sample
    x, sizes = table["x"].to_numpy(), np.bincount(ids)
    places = np.arange(ROWS) - (np.cumsum(sizes) - sizes).repeat(sizes)
    rows = np.lexsort([-x, ids])[places < 2]

    with on_threads(threads):
        values = table[:, {"x": f.x.topn(2)}, by("k")]
        leaders = table[:, SD[order(-f.x, na_last=True)][:2], by("k")]

    assert_array_equal(values["x"].to_numpy(), x[rows])
    assert leaders.rows() == table[rows].rows()


VALUES = {
    "even": lambda random: random.normal(size=ROWS),
    "ascending": lambda random: np.arange(ROWS) * 0.5,
    "tied": lambda random: random.choice([-np.inf, 1.0, 2.0, 7.0], ROWS),
    "constant": lambda random: np.full(ROWS, 3.0),
    "two halves": lambda random: random.permutation(np.arange(ROWS) // 30_000 * 1.0),
    "tied ends": lambda random: random.normal(size=ROWS).clip(-0.01, 0.01),
    "mostly missing": lambda random: np.where(random.random(ROWS) < 0.002, np.arange(ROWS), np.nan),
}


@pytest.mark.parametrize("shape", VALUES)
@pytest.mark.parametrize("shares", [[1], [0.7, 0.29, 0.01]])
def test_a_long_group_shares_its_quantile_among_the_threads(shape, shares):
    random = np.random.default_rng(0)
    x, keys = VALUES[shape](random), random.choice(len(shares), ROWS, p=shares)
    table, qs = DataTable(k=keys, x=x), [0, 1e-4, 0.3, 0.49, 0.49999, 0.5, 0.51, 0.999, 1]

    with on_threads(5):
        found = table[:, [f.x.quantile(q) for q in qs], by("k")]

    for key, *answers in found.rows():
        present = x[(keys == key) & ~np.isnan(x)].tolist()
        assert answers == [pytest.approx(plain_quantile(present, q)) for q in qs]


def plain_quantile(values, q):
    if not values:
        return None
    values, (below, share) = sorted(values), divmod(q * (len(values) - 1), 1)
    low, high = values[int(below)], values[int(below) + (share > 0)]
    return low if low == high else (1 - share) * low + share * high


@pytest.mark.parametrize("decoy", [-1.0, 1e9])
def test_a_quantile_is_right_when_its_sample_misleads(decoy):
    x = np.random.default_rng(0).permutation(ROWS) * 1.0
    x[(np.arange(ROWS // 4) * 0x9E3779B9 % 2**32 * ROWS) >> 32] = decoy  # the rows that are sampled

    with on_threads(3):
        assert dt.Column(x).median() == np.median(x)
