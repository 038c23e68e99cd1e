"""What `verbose` prints."""

from time import perf_counter


class Trace:
    """Prints each step of one query as it ends, with the time since the step before."""

    def __init__(self) -> None:
        self._since = perf_counter()

    def step(self, clause: str, what: str) -> None:
        print(f"{clause}: {what} ({(perf_counter() - self._since) * 1000:.2f} ms)")
        self._since = perf_counter()


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
