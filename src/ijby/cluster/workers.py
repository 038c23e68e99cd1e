"""What the workers of a `distributed.Client` need, beside their tasks."""

import asyncio
from typing import Any
from weakref import WeakSet

import pyarrow as pa
from distributed import Status, WorkerPlugin

_CHECK_SECONDS = 0.2

_prepared: WeakSet[Any] = WeakSet()


class _ReleaseWhilePaused(WorkerPlugin):
    """Dask pauses a worker until its memory falls, but Arrow's pool gives back freed pages only
    while it is used. Left alone, each would wait for the other for ever.
    """

    name = "ijby-release-while-paused"
    idempotent = True

    def setup(self, worker: Any) -> None:
        self._watch = asyncio.create_task(_watch(worker))

    def teardown(self, worker: Any) -> None:
        self._watch.cancel()


async def _watch(worker: Any) -> None:
    while True:
        await asyncio.sleep(_CHECK_SECONDS)
        if worker.status is Status.paused:
            pa.default_memory_pool().release_unused()


def prepare(client: Any) -> None:
    """It also serves the workers that join or restart later."""
    if client not in _prepared:
        client.register_plugin(_ReleaseWhilePaused())
        _prepared.add(client)
