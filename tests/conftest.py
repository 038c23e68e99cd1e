import os
import sys

import pytest
from hypothesis import HealthCheck, settings

# Every run tries the same examples, so a failure on one machine is a failure on all.
settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=50,
    suppress_health_check=[HealthCheck.too_slow, HealthCheck.function_scoped_fixture],
)
# For a deeper search: pytest --hypothesis-profile=thorough
settings.register_profile(
    "thorough", settings.get_profile("seeded"), derandomize=False, max_examples=1000
)
settings.load_profile("seeded")


@pytest.fixture
def quick_disk(monkeypatch):
    """For the many tests of stored tables that are not about what outlives a power cut."""
    monkeypatch.setattr(os, "fsync", lambda descriptor: None)
    if sys.platform == "darwin":  # where the store also waits for the drive's own cache
        import fcntl

        control = fcntl.fcntl

        def without_flush(descriptor, command, *rest):
            return 0 if command == fcntl.F_FULLFSYNC else control(descriptor, command, *rest)

        monkeypatch.setattr(fcntl, "fcntl", without_flush)
