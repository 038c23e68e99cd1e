"""Times keys whose patterns defeat simple hashes, beside random ones of the same size."""

import argparse
import io
import time
from collections.abc import Callable

import numpy as np

import ijby as dt
from ijby import Column, DataTable, N, by, on

_RUNS = 3


def integers(count: int) -> dict[str, Column]:
    steps = np.arange(count, dtype=np.int64)
    keys = {
        "Random integers": np.random.default_rng(0).choice(2**62, count, replace=False),
        "Multiples of 2^40": steps << 40,
        "Multiples of a Fibonacci number": steps * 2_971_215_073,
        "Two equal halves": steps << 32 | steps,
        "Floats that are whole": steps.astype(np.float64),
    }
    return {name: Column(values) for name, values in keys.items()}


def texts(count: int) -> dict[str, Column]:
    random = np.random.default_rng(0)
    numbers, same = [f"{step:08}" for step in range(count)], "x" * 12
    keys = {
        "Random text of 32 bytes": [f"x{random.bytes(16).hex()[1:]}" for _ in numbers],
        "A common start": [same + same + number for number in numbers],
        "A common end": [number + same + same for number in numbers],
        "Both in common": [same + number + same for number in numbers],
        "One word four times": [f"x{number[1:]}" * 4 for number in numbers],
    }
    return {name: Column(values) for name, values in keys.items()}


def best_seconds(work: Callable[[], object]) -> float:
    times = []
    for _ in range(_RUNS):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def seconds_on(keys: Column, rows: int) -> list[float]:
    """To group, and to join. Text is hashed as it is read, so that is timed too."""
    distinct = DataTable(k=keys)
    table = distinct[np.random.default_rng(0).permutation(rows) % len(keys)]
    dt.fwrite(table, file := io.BytesIO())

    def read() -> DataTable:
        return dt.fread(io.BytesIO(file.getvalue())) if keys.dtype == "str" else table

    assert len(read()[:, N, by("k")]) == len(keys)
    return [
        best_seconds(lambda: read()[:, N, by("k")]),
        best_seconds(lambda: distinct[read(), on("k")]),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.patterns", description=__doc__)
    parser.add_argument("--rows", type=int, default=10_000_000, help="default: %(default)s")
    rows = parser.parse_args().rows
    print("Time over that of random keys.\n")
    shares = 1_000, 10
    print("| Keys |", *(f"Group, {rows // s:,} keys | Join |" for s in shares))
    print("|---|" + "--:|" * 2 * len(shares))
    for family in integers, texts:
        times: dict[str, list[float]] = {}
        for share in shares:
            for name, keys in family(rows // share).items():
                times.setdefault(name, []).extend(seconds_on(keys, rows))
        usual, *patterns = times
        for name in patterns:
            print(f"| {name} |", *(f"{x:.2f} |" for x in np.divide(times[name], times[usual])))


if __name__ == "__main__":
    main()
