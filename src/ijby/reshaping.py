"""The functions that go with melt and dcast."""

from ijby.verbs.measures import measure

__all__ = ["measure"]
