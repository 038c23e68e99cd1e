"""Reads Parquet and Arrow IPC files."""

__all__: list[str] = []
