"""Runs a NumPy ufunc on all threads."""

import threading
from typing import Any

import numpy as np

from ijby.data.arrays import Array, allocate
from ijby.settings import current

# A ufunc is so quick that a thread needs this many chunks to repay its start.
_CHUNKS_PER_THREAD = 4


def common_size(*arrays: Any) -> int:
    """The length of the result, where those of length 1 are repeated."""
    return next((len(array) for array in arrays if len(array) != 1), 1)


def run_ufunc(ufunc: np.ufunc, *arrays: Array, **options: Any) -> Array:
    """Arrays of length 1 are repeated. Floating-point faults give NaN or infinity, silently."""
    size = common_size(*arrays)
    parts = min(current.threads, size // (current.chunk_rows * _CHUNKS_PER_THREAD))
    if parts < 1:
        with np.errstate(all="ignore"):
            result: Array = ufunc(*arrays, **options)
        return result

    out = allocate(size, ufunc(*(array[:0] for array in arrays), **options).dtype)
    failures: list[BaseException] = []

    def run(part: int) -> None:
        rows = slice(size * part // parts, size * (part + 1) // parts)
        try:
            with np.errstate(all="ignore"):
                ufunc(*(a if len(a) == 1 else a[rows] for a in arrays), out=out[rows], **options)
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
    return out
