"""How much memory is left, so that work which cannot fit is refused before the system ends it."""

import math
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from ijby.errors import SpaceError

_NEVER_REFUSED = 1 << 24
_ADVICE = "Pick fewer rows or columns, reduce them by group, or work in parts, as in DT[a:b]."
# For versions 2 and 1: the line that names our group, the root of all groups, the file that has a
# group's limit, and the statistic of what it uses.
_CGROUPS = (
    (r"^0::(.*)", "/sys/fs/cgroup", "memory.max", "anon"),
    (r"^\d+:memory:(.*)", "/sys/fs/cgroup/memory", "memory.limit_in_bytes", "total_rss"),
)
_UNLIMITED = 2**62  # version 1 gives nearly 2**63 for no limit


def _text(path: str) -> str:
    """Empty if the system has no such file. Names of processes and groups may be any bytes."""
    with suppress(OSError), open(path, "rb") as file:
        return os.fsdecode(file.read())
    return ""


def _number(path: str, pattern: str, default: float = math.inf) -> float:
    found = re.search(pattern, _text(path), re.MULTILINE)
    return int(found[1]) if found else default


def _spare_in_cgroups() -> Iterator[float]:
    """Under each limit on this process's control group, or on one that contains it.

    Cached pages of files are not counted as used, since the system drops them to make room.
    """
    groups = _text("/proc/self/cgroup")
    for line, root, limit_file, used in _CGROUPS:
        if not (found := re.search(line, groups, re.MULTILINE)):
            continue
        names = [name for name in found[1].split("/") if name]
        for depth in range(len(names) + 1):
            folder = "/".join([root, *names[:depth]])
            if (limit := _number(f"{folder}/{limit_file}", r"^(\d+)")) < _UNLIMITED:
                yield limit - _number(f"{folder}/memory.stat", rf"^{used} (\d+)", default=0)


def spare_bytes(own_limit: bool = True) -> float:
    """What this process may still take: of the machine, its container or job, and its own limit."""
    spare = _number("/proc/meminfo", r"^MemAvailable: +(\d+)") * 1024
    if spare == math.inf and hasattr(os, "sysconf"):
        spare = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2
    spare = min([spare, *_spare_in_cgroups()])
    if own_limit and (limit := _number("/proc/self/limits", r"^Max data size +(\d+)")) < math.inf:
        used = _number("/proc/self/status", r"^VmData:\s+(\d+)", default=0) * 1024
        spare = min(spare, limit - used)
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
