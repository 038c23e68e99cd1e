"""Joins on intervals that overlap."""

__all__: list[str] = []
