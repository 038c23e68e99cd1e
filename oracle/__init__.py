"""Random tables and queries, run both in ijby and in R's data.table.

Each query's R is written to allow for the differences that docs/coming-from-r.md lists, and for no
others. The answers must then be equal.
"""
