"""Shares work that NumPy does among the threads."""

from collections.abc import Callable

import numpy as np

from ijby import _native
from ijby.settings import current

# NumPy's loops are so quick that a thread needs this many chunks to repay its start.
_CHUNKS_PER_THREAD = 4


def threads_for(size: int) -> int:
    return min(current.threads, size // (current.chunk_rows * _CHUNKS_PER_THREAD))


def in_parts(size: int, work: Callable[[slice], object]) -> None:
    """Calls `work` on slices that cover `size` rows. Floating-point faults are silent."""
    parts = max(threads_for(size), 1)

    def run(part: int) -> None:
        with np.errstate(all="ignore"):
            work(slice(size * part // parts, size * (part + 1) // parts))

    _native.call_in_parallel(parts, run)
