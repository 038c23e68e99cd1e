"""Reads Parquet and Arrow IPC files."""

from collections.abc import Sequence

from ijby.io import columnar
from ijby.table import DataTable

__all__ = ["read_ipc", "read_parquet"]


def read_parquet(path: columnar.Source, columns: Sequence[str] | str | None = None) -> DataTable:
    """A Parquet file, or just its `columns`. A key that it claims is kept if it is true."""
    return DataTable._of(columnar.read_parquet(path, columns))


def read_ipc(path: columnar.Source, columns: Sequence[str] | str | None = None) -> DataTable:
    """An Arrow IPC (Feather) file or stream, as `read_parquet` reads Parquet."""
    return DataTable._of(columnar.read_ipc(path, columns))
