"""Runs a NumPy ufunc on all threads."""

from typing import Any

import numpy as np

from ijby.data.arrays import Array, allocate
from ijby.data.threads import in_parts, threads_for


def common_size(*arrays: Any) -> int:
    """The length of the result, where those of length 1 are repeated."""
    return next((len(array) for array in arrays if len(array) != 1), 1)


def run_ufunc(ufunc: np.ufunc, *arrays: Array, **options: Any) -> Array:
    """Arrays of length 1 are repeated. Floating-point faults give NaN or infinity, silently."""
    size = common_size(*arrays)
    if not threads_for(size):
        with np.errstate(all="ignore"):
            result: Array = ufunc(*arrays, **options)
        return result

    out = allocate(size, ufunc(*(array[:0] for array in arrays), **options).dtype)

    def run(rows: slice) -> None:
        ufunc(*(a if len(a) == 1 else a[rows] for a in arrays), out=out[rows], **options)

    in_parts(size, run)
    return out
