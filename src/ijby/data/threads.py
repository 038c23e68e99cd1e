"""Shares work that NumPy does among the threads."""

import threading
from collections.abc import Callable

import numpy as np

from ijby.settings import current

# NumPy's loops are so quick that a thread needs this many chunks to repay its start.
_CHUNKS_PER_THREAD = 4


def threads_for(size: int) -> int:
    return min(current.threads, size // (current.chunk_rows * _CHUNKS_PER_THREAD))


def in_parts(size: int, work: Callable[[slice], object]) -> None:
    """Calls `work` on slices that cover `size` rows. Floating-point faults are silent."""
    parts = max(threads_for(size), 1)
    failures: list[BaseException] = []

    def run(part: int) -> None:
        try:
            with np.errstate(all="ignore"):
                work(slice(size * part // parts, size * (part + 1) // parts))
        except Exception as error:
            failures.append(error)

    helpers = [threading.Thread(target=run, args=(part,)) for part in range(1, parts)]
    for helper in helpers:
        helper.start()
    run(0)
    for helper in helpers:
        helper.join()
    if failures:
        raise failures[0]
