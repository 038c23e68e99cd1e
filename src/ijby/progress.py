"""A bar for long work. It shows on a terminal or in a notebook, and nowhere else."""

import math
import sys
from time import monotonic
from typing import Any, Self, TextIO

from ijby.settings import current


def _watched_stream() -> TextIO | None:
    if type(sys.stdout).__module__.startswith("ipykernel"):
        return sys.stdout  # a notebook shows stderr as a warning, even once the bar has gone
    try:
        return sys.stderr if sys.stderr.isatty() else None
    except (AttributeError, ValueError):  # there is none, or it is closed
        return None


class Progress:
    """A `with` block around work of `total` steps, if that is known. `label` is our own text.

    The bar appears once the work has lasted a while, and is wiped when the block ends.
    """

    def __init__(self, label: str, total: int | None, unit: str) -> None:
        self._label, self._total, self._unit = label, total, unit
        self._due = monotonic() + current.progress_seconds if current.progress else math.inf
        self._done = 0
        self._bar: Any = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        if self._bar is not None:
            self._bar.close()

    def advance(self, steps: int) -> None:
        self._done += steps
        if self._bar is not None:
            self._bar.update(steps)
        elif monotonic() >= self._due and self._done != self._total:
            self._due = math.inf
            if (stream := _watched_stream()) is not None:
                self._show(stream)

    def _show(self, stream: TextIO) -> None:
        from tqdm import tqdm

        self._bar = tqdm(
            desc=self._label,
            total=self._total,
            initial=self._done,
            unit=self._unit,
            unit_scale=self._total is None or self._total >= 10_000,
            miniters=1,  # steps that were quick may turn slow
            leave=False,
            file=stream,
        )
