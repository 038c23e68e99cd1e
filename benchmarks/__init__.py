"""Times ijby against Polars, DuckDB, pandas and R's data.table, and checks that they agree.

To add a query, describe it in `queries.py` and spell it in each file of `engines/`. To add a table,
write its builder in `tables.py`; to add a kind of data, describe it in `kinds.py`.
"""
