"""A bar for long work. It shows on a terminal or in a notebook, and nowhere else."""

import sys
from time import monotonic
from typing import Any, Self

from ijby.settings import current


def _is_watched() -> bool:
    in_notebook = type(sys.stderr).__module__.startswith("ipykernel")
    return in_notebook or (sys.stderr is not None and sys.stderr.isatty())


class Progress:
    """A `with` block around work of `total` steps, if that is known. `label` is our own text."""

    def __init__(self, label: str, total: int | None, unit: str) -> None:
        self._options = {"desc": label, "total": total, "unit": unit}
        self._due = monotonic() + current.progress_seconds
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
        elif monotonic() >= self._due and current.progress and _is_watched():
            from tqdm import tqdm

            self._bar = tqdm(initial=self._done, unit_scale=True, leave=False, **self._options)
