"""Settings for the whole process: those for users, and the thresholds that tests shrink."""

import math
import os
from dataclasses import dataclass
from typing import Self

from ijby import _native
from ijby.errors import InvalidError, check_choice, shown

MAX_THREADS = 1024


def _checked_threads(threads: object, source: str) -> int:
    if type(threads) is not int or not 1 <= threads <= MAX_THREADS:
        raise InvalidError(
            f"{source} is {shown(threads)}; it must be a whole number from 1 to {MAX_THREADS}."
        )
    return threads


def _default_threads() -> int:
    """IJBY_THREADS, or else the cores that this process may use, within a container's quota."""
    if asked := os.environ.get("IJBY_THREADS", "").strip():
        return _checked_threads(int(asked) if asked.isdecimal() else asked, "IJBY_THREADS")
    affinity = getattr(os, "sched_getaffinity", None)
    cores = len(affinity(0)) if affinity else os.cpu_count() or 1
    try:
        with open("/sys/fs/cgroup/cpu.max") as limits:
            quota, period = limits.read().split()
        return min(cores, math.ceil(int(quota) / int(period)))
    except (OSError, ValueError):  # no such file, or no quota
        return cores


@dataclass(slots=True)
class Settings:
    threads: int
    verbose: bool = False
    progress: bool = True

    # Work shows its progress once it has lasted this long.
    progress_seconds: float = 2.0
    # The rows that are worth a task of their own. A job of one chunk starts no thread.
    chunk_rows: int = 1 << 16
    # The same for the bytes of a delimited file.
    chunk_bytes: int = 1 << 18
    # The rows of a stored table, or the pairs of a join, to hold at once if all need not be.
    batch_rows: int = 1 << 22
    # The same for the bytes of those rows.
    batch_bytes: int = 1 << 26
    # The bytes of rows that a partition is meant to have.
    partition_bytes: int = 1 << 26
    # A side of a join that has up to this many goes to every partition of the other.
    broadcast_bytes: int = 1 << 27
    # Each round of a shuffle cuts a partition into up to this many pieces.
    shuffle_fan: int = 16
    # Keys are addressed directly, not hashed, up to this many slots for each row, plus a few.
    direct_slots_per_row: float = 3.0
    direct_slots_free: int = 1 << 12
    # Up to this many distinct keys are hashed into one table, and more into one for each bucket.
    hashed_words: int = 1 << 18
    # An array of this many cells is beyond the cache. Positions strewn over it are first dealt into
    # buckets, and a filter copies from it while it tests it.
    routed_cells: int = 1 << 21
    # Values go straight to their places in up to this many groups, with no such buckets. Several
    # columns do so in a quarter as many.
    followed_streams: int = 1 << 14
    # A sorted table is searched, not hashed, if it has this many rows for each probe.
    search_rows_per_probe: float = 16.0


current = Settings(threads=_default_threads())


class override:
    """Changes settings now. As a `with` block, it puts the old values back on leaving."""

    def __init__(self, **changes: object) -> None:
        self._before = {name: getattr(current, name) for name in changes}
        self._assign(changes)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._assign(self._before)

    def __repr__(self) -> str:
        shown = (f"{name}={getattr(current, name)}" for name in ("threads", "verbose", "progress"))
        return f"options({', '.join(shown)})"

    @staticmethod
    def _assign(values: dict[str, object]) -> None:
        for name, value in values.items():
            setattr(current, name, value)
        _native.configure(current.threads, current.chunk_rows)


def options(
    *, threads: int | None = None, verbose: bool | None = None, progress: bool | None = None
) -> override:
    """Changes settings for the whole process: for good as a call, for a while as a `with` block.

    `threads` limits the threads of each step. It starts as IJBY_THREADS, or else all cores.
    `verbose` prints the method, the rows and the time of each step of a query.
    `progress` shows a bar for work that passes two seconds, on a terminal or in a notebook.

    >>> with dt.options(threads=1, progress=False):
    ...     Column([1, 2]).sum()
    3
    """
    changes: dict[str, object] = {}
    if threads is not None:
        changes["threads"] = _checked_threads(threads, "threads")
    for name, flag in ("verbose", verbose), ("progress", progress):
        if flag is not None:
            check_choice(name, flag, (True, False))
            changes[name] = flag
    return override(**changes)


_native.configure(current.threads, current.chunk_rows)
