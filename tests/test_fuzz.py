"""A short run of each fuzzer, which asserts or raises where a reader fails."""

from random import Random

import fuzz
import pytest

ONCE_FAILED = {"delimited": [], "stored": [4807, 38616]}


@pytest.mark.parametrize(("reader", "seeds"), [("delimited", 600), ("stored", 150)])
def test_mangled_input_is_read_or_refused(reader, seeds):
    for seed in [*range(seeds), *ONCE_FAILED[reader]]:
        fuzz.READERS[reader](Random(seed))
