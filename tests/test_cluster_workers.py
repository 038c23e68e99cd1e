"""Queries on a real cluster of worker processes."""

import os
import time

import dask
import numpy as np
import psutil
import pyarrow as pa
import pytest
from distributed import Client, LocalCluster, Status
from storage import contents, is_close

import ijby as dt
from ijby import EACHI, SD, DataTable, J, N, by, f, fi, keyby, let, on, order, rowid
from ijby.settings import override


def on_loopback(**options):
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    loopback["scheduler_kwargs"] = {"dashboard": False}
    return LocalCluster(threads_per_worker=1, **loopback, **options)


@pytest.fixture(scope="module")
def client():
    with (
        on_loopback(n_workers=2) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture(autouse=True)
def on_the_cluster(client):
    with client.as_current(), override(partition_bytes=50_000, shuffle_fan=3):
        yield


def trades(rows=20_000):
    random = np.random.default_rng(rows)
    symbols = random.integers(50, size=rows).astype(str)
    return DataTable(
        sym=symbols, t=random.permutation(rows), price=random.integers(99, size=rows) / 4
    )


QUERIES = [
    lambda t: t[f.price > 3, [N, f.price.mean(), f.t.last()], keyby("sym")],
    lambda t: t[:, let(nth=rowid(f.sym), gain=f.price.diff().over("sym"))],
    lambda t: t[:, SD[order(-f.price)][:2], by("sym")],
    lambda t: t[:, lambda price: {"range": np.ptp(price)}, by("sym")][order("range")],
    lambda t: t[trades(300), on("sym", "t", roll="nearest")],
    lambda t: t[trades(300), [N, f.price.sum()], by(EACHI), on("sym", f.t < fi.t)],
    lambda t: t[t, on("t")],
    lambda t: t.setkey("t")[J(77)],
    lambda t: t.unique("price"),
]


@pytest.mark.parametrize("broadcast_bytes", [0, 1 << 20])
@pytest.mark.parametrize("query", QUERIES)
def test_the_answer_is_one_machines(query, broadcast_bytes):
    with override(broadcast_bytes=broadcast_bytes):
        found = query(dt.distribute(trades(), 7)).collect()
    assert is_close(contents(found)[0], contents(query(trades()))[0])


def test_the_workers_read_write_and_hold_the_rows(client, tmp_path):
    dt.distribute(trades(), 5).write_parquet(tmp_path)
    table = dt.scan(tmp_path).persist()
    assert sum(map(len, client.has_what().values())) >= 5
    processes = table[:, lambda: os.getpid(), by("sym")].collect()[:, -1]
    assert set(processes) <= set(client.run(os.getpid).values())
    assert table.collect().equals(trades())


def keys_held_by(client):
    client.has_what()  # Futures are released on the client's loop, which this waits for
    return len(client.futures)


def test_rows_that_were_persisted_are_not_sent_again(client):
    with Client(client.cluster, set_as_default=False) as own, own.as_current():
        table = dt.distribute(trades(), 5).persist()
        assert keys_held_by(own) == 5
        with dask.config.set({"distributed.admin.large-graph-warning-threshold": "50kB"}):
            assert table[:, f.t.max()].collect() == 19_999


def test_a_table_runs_with_the_client_that_holds_it_until_that_closes(client):
    with Client(client.cluster, set_as_default=False) as own:
        with own.as_current():
            table = dt.distribute(trades(), 2)[f.t < 10].persist()
        with dask.config.set(scheduler="threads"):
            assert table[:, N].collect() == 10
    with pytest.raises(dt.Error, match="has since been closed"):
        table.collect()


def test_a_persist_that_fails_keeps_nothing_with_the_workers(client):
    with Client(client.cluster, set_as_default=False) as own, own.as_current():
        with pytest.raises(dt.Error) as kept:
            dt.distribute(trades(), 3)[:, [f.sym.astype("date")]].persist()
        assert kept.traceback
        assert keys_held_by(own) == 0


def test_an_error_comes_back_as_it_was_raised():
    with pytest.raises(dt.Error, match=r"In j: .*cannot be read as date"):
        dt.distribute(trades(), 3)[:, f.sym.astype("date")].collect()


def test_a_worker_dies_in_the_middle_of_a_query(client, tmp_path):
    mark, here = tmp_path / "died", os.getpid()

    def spread(price, BY):
        if BY["sym"] == "25" and os.getpid() != here and not mark.exists():
            mark.write_text(str(os.getpid()))
            os._exit(1)
        return np.ptp(price)

    table = dt.distribute(trades(), 9).persist()
    assert table[:, spread, by("sym")].collect().equals(trades()[:, spread, by("sym")])
    client.wait_for_workers(2)
    assert int(mark.read_text()) not in client.run(os.getpid).values()
    assert table.collect().equals(trades())


def test_a_worker_that_is_paused_for_memory_resumes_once_that_is_freed():
    limit = 600_000_000

    def fill(dask_worker):
        dask_worker.ballast = []
        while psutil.Process().memory_info().rss < 0.85 * limit:
            np.frombuffer(block := pa.allocate_buffer(4 << 20), np.uint8).fill(1)
            dask_worker.ballast.append(block)

    def comes_to_be(status):
        for _ in range(300):
            if all(tight.run(lambda dask_worker: dask_worker.status is status).values()):
                return True
            time.sleep(0.1)
        return False

    with (
        on_loopback(n_workers=1, memory_limit=limit) as cluster,
        Client(cluster, set_as_default=False) as tight,
        tight.as_current(),
    ):
        query = dt.distribute(trades(), 3)[:, f.t.sum()]
        total = query.collect()
        tight.run(fill)
        assert comes_to_be(Status.paused)
        tight.run(lambda dask_worker: dask_worker.ballast.clear())
        assert comes_to_be(Status.running)
        assert query.collect() == total == sum(range(20_000))
