"""Algorithms on Vectors. Nothing here knows of expressions or queries."""
