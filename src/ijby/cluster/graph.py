"""Tasks that are yet to run, and how Dask is asked to run them."""

import itertools
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import partial
from typing import Any, NamedTuple

from ijby import _native
from ijby.cluster.parts import Part
from ijby.errors import InvalidError

try:
    from dask.base import get_scheduler
    from dask.task_spec import DataNode, Task, TaskRef
    from dask.threaded import get as get_with_threads
except ImportError as error:
    raise ImportError("partitioned tables need Dask. Install ijby[cluster].") from error

_may_run = ContextVar("may_run", default=True)


class _WouldRunError(Exception):
    pass


class _Call(NamedTuple):
    function: Callable[..., Any]
    inputs: tuple["Lazy", ...]


class Lazy:
    """The result of some calls, each but the first of which is also given the one before's.

    Without calls, it is `held`: a value that is here, or a Future of one that is on the cluster.
    """

    __slots__ = ("calls", "held", "key")

    def __init__(self, key: Any, calls: tuple[_Call, ...], held: Any = None) -> None:
        self.key, self.calls, self.held = key, calls, held


class Layer:
    """Makes tasks that are alike. Dask knows them by their name, and schedules them as a group."""

    def __init__(self, name: str) -> None:
        self._keys = zip(itertools.repeat(f"{name}-{os.urandom(16).hex()}"), itertools.count())

    def value(self, value: object) -> Lazy:
        return Lazy(next(self._keys), (), value)

    def task(self, function: Callable[..., Any], *inputs: Lazy) -> Lazy:
        return Lazy(next(self._keys), (_Call(function, inputs),))


def followed_by(
    lazies: Sequence[Lazy], name: str, function: Callable[..., Any], *shared: Lazy
) -> list[Lazy]:
    """`function(lazy, *shared)` for each, within the task that makes it, which then has no other
    use. That spares the scheduler, and the memory for what lies between.
    """
    layer = Layer(lazies[0].key[0].rpartition("-")[0] if lazies[0].calls else name)
    return [
        Lazy(next(layer._keys), (*lazy.calls, _Call(function, shared)))
        if lazy.calls
        else layer.task(function, lazy, *shared)
        for lazy in lazies
    ]


def _run(calls: Sequence[tuple[Callable[..., Any], int]], *inputs: Any) -> Any:
    result: tuple[Any, ...] = ()
    rest = iter(inputs)
    for function, count in calls:
        # On one thread, as Dask already has a task on each core.
        result = (_native.call_alone(partial(function, *result, *itertools.islice(rest, count))),)
    return _native.call_alone(result[0].trimmed) if isinstance(result[0], Part) else result[0]


def _prepared(roots: Sequence[Lazy]) -> tuple[Any, dict[Any, Any], list[Any]]:
    """Dask's `get`, and the graph and keys for it. What needs Futures runs where those are."""
    if not _may_run.get():
        raise _WouldRunError
    graph: dict[Any, Any] = {}
    waiting, futures = list(roots), []
    while waiting:
        if isinstance((lazy := waiting.pop()).held, TaskRef):
            futures.append(lazy.held)
        elif lazy.key not in graph:
            inputs = [each for call in lazy.calls for each in call.inputs]
            waiting += inputs
            graph[lazy.key] = _task(lazy, inputs) if lazy.calls else DataNode(lazy.key, lazy.held)
    if any(future.cancelled() for future in futures):
        raise InvalidError(
            "this table's rows were kept with the workers of a Client that has since been closed "
            "or restarted. Make it again from its source, or next time write_parquet it first."
        )
    get = futures[0].client.get if futures else get_scheduler() or get_with_threads
    if (client := _client_of(get)) is not None:
        from ijby.cluster.workers import prepare  # `distributed` is slow to import

        prepare(client)
    return get, graph, [lazy.key for lazy in roots]


def _client_of(get: Any) -> Any:
    """The distributed Client whose method it is, if any."""
    owner = getattr(get, "__self__", None)
    return owner if hasattr(owner, "gather") else None


def _task(lazy: Lazy, inputs: Sequence[Lazy]) -> Any:
    refs = (each.held if isinstance(each.held, TaskRef) else TaskRef(each.key) for each in inputs)
    run = partial(_run, [(call.function, len(call.inputs)) for call in lazy.calls])
    return Task(lazy.key, run, *refs)


def compute(lazies: Sequence[Lazy]) -> list[Any]:
    """Runs them, and brings their results here. Requires: each has calls."""
    get, graph, keys = _prepared(lazies)
    return list(get(graph, keys))


def hold(lazies: Sequence[Lazy], ask: Callable[[Any], Any]) -> tuple[list[Lazy], list[Any]]:
    """Runs them, and keeps their results where they are made, for as long as the new ones live.

    It also brings here what `ask` says of each.
    """
    pending, layer = [lazy for lazy in lazies if lazy.calls], Layer("measure")
    get, graph, keys = _prepared([*pending, *(layer.task(ask, lazy) for lazy in lazies)])
    if (client := _client_of(get)) is not None:
        results = list(get(graph, keys, sync=False))
        try:
            results[len(pending) :] = client.gather(results[len(pending) :])
        except BaseException:
            for future in results:  # or a traceback that is kept would keep the tasks going
                future.release()
            raise
    else:
        results = list(get(graph, keys))
    held = {lazy: Lazy(lazy.key, (), value) for lazy, value in zip(pending, results, strict=False)}
    return [held.get(lazy, lazy) for lazy in lazies], results[len(pending) :]


@contextmanager
def unless_it_runs() -> Iterator[None]:
    """A block that is left at the point where it would run a task."""
    token = _may_run.set(False)
    try:
        with suppress(_WouldRunError):
            yield
    finally:
        _may_run.reset(token)
