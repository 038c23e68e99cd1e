"""Partitioned tables. A query becomes tasks for Dask, each an ordinary query on one partition."""
