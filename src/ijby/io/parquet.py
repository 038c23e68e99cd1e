"""The row groups of a Parquet file as Arrow tables, with the values that its writer meant."""

from collections.abc import Sequence
from itertools import takewhile
from typing import Any

from ijby.data import arrow
from ijby.errors import LimitError, shown
from ijby.progress import Progress
from ijby.settings import current

_REPEATING_BELOW = 0.9  # the share of distinct strings in the first chunk of a batch


class RowGroups:
    """It never asks for the metadata of a column's chunk, as pyarrow aborts if that is damaged."""

    def __init__(self, file: Any) -> None:
        import pyarrow as pa
        import pyarrow.parquet as pq

        self._file = file
        self.parquet = pq.ParquetFile(file)
        self._metadata = metadata = self.parquet.metadata
        self.schema = self._reader().schema_arrow
        self.sizes = [metadata.row_group(at).num_rows for at in range(metadata.num_row_groups)]
        if sum(self.sizes) != metadata.num_rows or min(self.sizes, default=0) < 0:
            raise pa.ArrowInvalid(f"its row groups do not make up {metadata.num_rows:,} rows")

    def sorted_by(self) -> list[str]:
        """The columns by which the writer says that the rows of the first group ascend."""
        metadata = self._metadata
        orders = metadata.row_group(0).sorting_columns if metadata.num_row_groups else ()
        ascending = takewhile(
            lambda order: not order.descending and 0 <= order.column_index < metadata.num_columns,
            orders,
        )
        return [metadata.schema.column(order.column_index).path for order in ascending]

    def read(self, groups: Sequence[int], fields: list[int]) -> list[Any]:
        """A table for each group. Requires: the fields ascend, and none shares its name."""
        leaves = self._leaves(fields)
        chosen = [leaf for own in leaves.values() for leaf in own]
        texts = [
            leaf for at in fields if arrow.is_text(self.schema[at].type) for leaf in leaves[at]
        ]
        try:
            tables = self._tables(self._reader(self._repeating(texts, groups[:1])), groups, chosen)
        except OSError:  # pyarrow gives no codes for delta-encoded text, which any page may have
            tables = self._tables(self._reader(), groups, chosen)
        for at in self._with_int96(leaves):
            finer = self._tables(self._reader(int96_unit="ns"), groups, leaves[at])
            tables = _with_nanoseconds(tables, fields.index(at), finer)
        return tables

    def sampled_schema(self) -> Any:
        """The types for a read of no rows. Only values tell INT96's unit, so a group is read."""
        schema = self.schema
        fields = self._with_int96(self._leaves(list(range(len(schema))))) if self.sizes else []
        for at in fields:
            schema = schema.set(at, self.read([0], [at])[0].field(0))
        return schema

    def _with_int96(self, leaves: dict[int, list[int]]) -> list[int]:
        column = self._metadata.schema.column
        return [
            at
            for at, own in leaves.items()
            if any(column(leaf).physical_type == "INT96" for leaf in own)
        ]

    def _reader(self, coded: Sequence[int] = (), int96_unit: str = "us") -> Any:
        """INT96, the timestamp of Spark and Hive, wraps as nanoseconds beyond 1677 to 2262."""
        import pyarrow.parquet as pq

        return pq.ParquetFile(
            self._file,
            metadata=self._metadata,
            read_dictionary=list(coded),
            coerce_int96_timestamp_unit=int96_unit,
            page_checksum_verification=True,
        ).reader

    def _tables(self, reader: Any, groups: Sequence[int], leaves: list[int]) -> list[Any]:
        tables = []
        with Progress("reading Parquet", sum(self.sizes[at] for at in groups), "row") as progress:
            for group in groups:
                tables.append(reader.read_row_group(group, leaves, current.threads > 1))
                progress.advance(tables[-1].num_rows)
        return tables

    def _leaves(self, fields: list[int]) -> dict[int, list[int]]:
        """For the place of each field, Parquet's own columns: a struct has one for each member."""
        names = self.schema.names
        by_name: dict[str, list[int]] = {}
        for leaf, parts in enumerate(self.parquet.reader.column_paths):
            by_name.setdefault(parts[0], []).append(leaf)
        return {at: by_name.get(names[at], []) for at in fields}

    def _repeating(self, texts: list[int], groups: Sequence[int]) -> list[int]:
        """The text whose first rows repeat. Its codes are quicker to read than to make again."""
        if not texts or not groups:
            return []
        reader = self._reader(texts)
        batch = next(
            reader.iter_batches(current.chunk_rows, list(groups), texts, use_threads=False), None
        )
        columns = zip(texts, () if batch is None else batch.columns, strict=False)
        return [leaf for leaf, c in columns if len(c.indices.unique()) < _REPEATING_BELOW * len(c)]


def _with_nanoseconds(tables: list[Any], place: int, finer: list[Any]) -> list[Any]:
    """The tables, with the one column of `finer` at `place` if microseconds drop some digit."""
    import pyarrow as pa

    pairs = [(table.column(place), own.column(0)) for table, own in zip(tables, finer, strict=True)]
    # An unsafe cast wraps just as the reader does, so only lost digits make a difference.
    if all(coarse.cast(fine.type, safe=False).equals(fine) for coarse, fine in pairs):
        return tables
    field = finer[0].field(0)
    try:
        for coarse, _ in pairs:
            coarse.cast(field.type)
    except pa.ArrowInvalid:
        raise LimitError(
            f"column {shown(field.name)} has nanoseconds, and also years beyond 1677 to 2262, "
            "which no datetime holds together. Leave it out with columns=, or drop the "
            "nanoseconds: pyarrow.parquet.read_table(path, coerce_int96_timestamp_unit='us')."
        ) from None
    return [t.set_column(place, field, fine) for t, (_, fine) in zip(tables, pairs, strict=True)]
