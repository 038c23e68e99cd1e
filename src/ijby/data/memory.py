"""How much memory is left, so that work which cannot fit is refused before the system ends it."""

import math
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from ijby.errors import SpaceError

_NEVER_REFUSED = 1 << 24
_ADVICE = "Pick fewer rows or columns, reduce them by group, or work in parts, as in DT[a:b]."


def _number(path: str, pattern: str) -> float:
    """Infinity if the system has no such file, or it sets no limit."""
    with suppress(OSError), open(path) as file:
        if found := re.search(pattern, file.read(), re.MULTILINE):
            return int(found[1])
    return math.inf


def spare_bytes(own_limit: bool = True) -> float:
    """What this process may still take: of the machine, its container, and its own limit."""
    spare = _number("/proc/meminfo", r"^MemAvailable: +(\d+)") * 1024
    if spare == math.inf and hasattr(os, "sysconf"):
        spare = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2
    if (limit := _number("/sys/fs/cgroup/memory.max", r"^(\d+)")) < math.inf:
        spare = min(spare, limit - _number("/sys/fs/cgroup/memory.stat", r"^anon (\d+)"))
    if own_limit and (limit := _number("/proc/self/limits", r"^Max data size +(\d+)")) < math.inf:
        spare = min(spare, limit - _number("/proc/self/status", r"^VmData:\s+(\d+)") * 1024)
    return max(spare, 0)


def check_fits(size: float, what: str, is_estimate: bool = False) -> None:
    """What is only an estimate may try its luck with a process's own limit, which ends nothing."""
    if size > _NEVER_REFUSED and size > (spare := spare_bytes(own_limit=not is_estimate)):
        raise SpaceError(
            f"{what} needs about {size / 1e6:,.0f} MB of memory, and {spare / 1e6:,.0f} MB is "
            f"left. {_ADVICE}"
        )


@contextmanager
def explaining_shortage() -> Iterator[None]:
    """Gives advice with an allocation that fails, in whichever library."""
    try:
        yield
    except SpaceError:
        raise
    except MemoryError:
        raise SpaceError(f"this does not fit in memory. {_ADVICE}") from None
