"""A query runs one way: brackets, rows of i, groups of by, values of j, a result or a write."""
