"""Forks, threads, long runs, scarce memory and outsized input leave the answers right."""

import os

import numpy as np
import pytest
from processes import on_linux, output_of, unsanitized
from storage import contents

import ijby as dt
from ijby import EACHI, SD, DataTable, N, by, f, fi, keyby, let, on, order
from ijby.settings import override


def test_results_are_the_same_to_the_bit_on_any_number_of_threads():
    random, rows = np.random.default_rng(0), 20_000
    table = DataTable(
        g=random.integers(40, size=rows),
        k=random.integers(2**60, size=rows // 4).repeat(4),
        x=random.normal(size=rows) * 10.0 ** random.integers(-8, 8, size=rows),
    )
    sums = {"sum": f.x.sum(), "mean": f.x.mean(), "var": f.x.var(), "corr": dt.corr(f.x, f.k)}

    def answers(threads):
        with override(threads=threads, chunk_rows=256, hashed_words=512):
            results = [
                *(table[:, sums, *groups] for groups in [(), (by("g"),), (keyby("k"),)]),
                table[order("x"), [f.x.cumsum(), f.x.frollmean(7), f.x.median()], by("g")],
                table[table[:200], sums, by(EACHI), on("g", f.x < fi.x)],
                table[table[::-3], on("g", "x", roll="nearest")],
                table[:, SD[f.x.argmax()], by("k")],
            ]
        return list(map(contents, results))

    assert answers(1) == answers(2) == answers(7)


@pytest.mark.parametrize("seed", range(10))
def test_the_sign_of_a_greatest_zero_is_the_same_on_any_number_of_threads(seed):
    random = np.random.default_rng(seed)
    values = random.choice([0.0, -0.0], 5001)
    values[: random.integers(4000)] = -1
    table = DataTable(g=random.integers(3, size=len(values)), x=values)

    def answers(threads):
        with override(threads=threads, chunk_rows=16):
            picks = f.x.max(), (-f.x).min(), f.x.topn(2)
            return [repr(table[:, pick, by("g")].rows()) for pick in picks]

    assert answers(1) == answers(3) == answers(7)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_queries_and_updates_work_after_a_fork():
    table = DataTable(g=np.arange(600_000) % 7, v=1)
    with override(threads=4):
        expected = table[:, N, by("g")].rows()
        if not (child := os.fork()):
            try:
                table[:, let(v=f.v + 1)].setkey("g")
                os._exit(table[:, f.v.sum() // 2, by("g")].rows() != expected)
            finally:
                os._exit(2)
    assert os.waitpid(child, 0)[1] == 0
    assert table[:, f.v.sum(), by("g")].rows() == expected


@on_linux
@unsanitized
def test_a_hundred_thousand_queries_leak_nothing():
    script = """
        import contextlib, gc, sys
        table = DataTable(g=list("abcab"), k=range(5), v=[1.5, None, 2, 3, 4], key="k")

        def run(rounds):
            for n in range(rounds):
                table[f.v > n % 3, f.v.sum(), by("g")], table[J(n % 5)], table[order("g")]
                table[n % 5, let(g=str(n % 50))]
                with contextlib.suppress(dt.Error):
                    table[n + 5]
            gc.collect()
            pages = int(open("/proc/self/statm").read().split()[1])
            return np.array([sys.getallocatedblocks(), pages])

        before = run(1_000)
        print(*run(20_000) - before)
    """
    objects, pages = map(int, output_of(script))
    assert objects < 200
    assert pages < 200  # so not even eight bytes for each query


@on_linux
@unsanitized
def test_running_out_of_memory_raises_and_leaves_tables_whole():
    script = """
        import resource, pyarrow
        rows = 3_000_000
        table = DataTable(k=np.arange(rows) * 7919 % rows, v=np.arange(rows), w=0.5)
        changes = [
            lambda t: t.setkey("k"),
            lambda t: t[:, let(v=f.v.cumsum(), w=f.w.median()), by(f.k // 3)],
            lambda t: t[t, let(w=fi.v), on("k")],
            lambda t: t.append(t),
        ]
        def sums(t):
            return t.key, t[:, [N, (f.k * f.v % 11).sum(), f.w.sum(), f.k.last()]].rows()

        failures = 0
        for change in changes:
            before, after = sums(table), sums(change(table.copy()))
            for spare in range(0, 120, 15):
                mine = table[::-1][::-1]
                used = next(int(x.split()[1]) for x in open("/proc/self/status") if "VmData" in x)
                resource.setrlimit(resource.RLIMIT_DATA, (used * 1024 + (spare << 20), -1))
                try:
                    expected = change(mine) is mine and after
                except MemoryError:
                    expected, failures = before, failures + 1
                resource.setrlimit(resource.RLIMIT_DATA, (-1, -1))
                assert sums(mine) == expected
        print(failures)
    """
    environment = {"ARROW_DEFAULT_MEMORY_POOL": "system", "MALLOC_MMAP_THRESHOLD_": "65536"}
    assert int(*output_of(script, **environment)) >= 8


@on_linux
@unsanitized
def test_what_explodes_is_refused_before_it_allocates():
    script = """
        table = DataTable(k=np.zeros(200_000, int), v=range(200_000))
        for attempt in [
            lambda: table[table, on("k")],
            lambda: table[table, on("k", allow_cartesian=True)],
            lambda: table[table, on(f.v >= fi.v)],
            lambda: table.merge(table, how="cross"),
            lambda: CJ(table["v"], table["v"]),
        ]:
            try:
                attempt()
            except OverflowError as error:
                print(isinstance(error, dt.Error))
        print(next(int(x.split()[1]) for x in open("/proc/self/status") if "VmHWM" in x) < 400_000)
    """
    assert output_of(script) == ["True"] * 6


@on_linux
@unsanitized
def test_a_header_in_mid_file_frees_the_numbers_that_were_read_before_it(tmp_path):
    path = tmp_path / "joined.csv"
    path.write_bytes((b"a,b,c,d\n" + b"1,2,3,4\n" * 4_400_000) * 2)
    script = f"""
        import pyarrow
        def used(field):
            return next(int(x.split()[1]) for x in open("/proc/self/status") if field in x) * 1024
        before = used("VmRSS") + {path.stat().st_size}
        with dt.settings.override(threads=2):
            table = dt.fread({str(path)!r}, header=True)
        print(table[4_400_000, "d"], used("VmHWM") - before < 1.5 * 4 * table.ncol * table.nrow)
    """
    assert " ".join(output_of(script)) == "d True"


@on_linux
@unsanitized
def test_long_results_leave_no_memory_locked_and_no_mappings_behind():
    script = """
        x = dt.Column(np.ones(4_200_000))
        mappings = lambda: len(open("/proc/self/maps").readlines())
        results = [x + 1]
        before = mappings()
        results += [x + n for n in range(12)]
        print(*(result[-1] for result in results[1:4]), mappings() - before < 6)
        print(next(line.split()[1] for line in open("/proc/self/status") if "VmLck" in line))
    """
    assert output_of(script, IJBY_THREADS="1") == ["1.0", "2.0", "3.0", "True", "0"]


@unsanitized
def test_a_column_holds_over_two_gigabytes_of_text():
    count, size = 2_100, 1 << 20
    numbers = dt.Column(range(count - 1, -1, -1)).astype(str)
    table = DataTable(s=numbers + "x" * size, n=range(count))
    assert table[:, f.s.str.len().sum()] > 2**31
    assert table[:, f.s.uniqueN()] == count
    assert table[order("s")][0, "n"] == count - 1
    assert table[f.s == table[-1, "s"], "n"].to_list() == [count - 1]
    assert table[-1:].to_arrow()["s"].to_pylist() == ["0" + "x" * size]


@unsanitized
@pytest.mark.parametrize(
    "work", ["table[:, f.x.sum()]", "table[:, np.exp(f.x)]", "fwrite(table, sink)"]
)
def test_a_daemon_thread_may_be_at_work_when_the_process_ends(work):
    script = f"""
        import os, threading
        table, sink = DataTable(x=np.ones(600_000)), open(os.devnull, "wb")
        rounds = threading.Semaphore(0)
        def loop():
            while True:
                {work}
                rounds.release()
        threading.Thread(target=loop, daemon=True).start()
        print(rounds.acquire(timeout=60))
    """
    assert output_of(script) == ["True"]


def test_a_finaliser_may_query_as_the_process_ends():
    script = """
        class Last:
            table, bins = DataTable(a=[0.5, 1.5]), f.a.cut([0, 1, 2])
            def __del__(self):
                print(*self.table[:, self.bins])
        last = Last()
        last.table[:, last.bins]  # as NumPy imports on first use, which it cannot do at exit
    """
    assert output_of(script) == ["(0,1]", "(1,2]"]
