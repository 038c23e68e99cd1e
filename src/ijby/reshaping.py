"""The functions that go with melt and dcast."""

__all__: list[str] = []
