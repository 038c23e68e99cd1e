"""Queries on tables that are not in memory, as ordinary queries on excerpts of them."""
