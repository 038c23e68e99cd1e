"""Expressions: immutable nodes, and the operators and methods that build them."""
