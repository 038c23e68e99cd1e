"""Tables from files."""

import warnings
from collections.abc import Iterable

from ijby.io.csv import Columns, Options, read_csv
from ijby.io.sources import Source, load
from ijby.table import DataTable


def fread(
    source: Source | None = None,
    *,
    text: str | None = None,
    sep: str | None = None,
    dec: str = ".",
    quote: str = '"',
    header: bool | None = None,
    nrows: int | None = None,
    select: Columns | None = None,
    drop: Columns | None = None,
    dtypes: object = None,
    na_strings: str | Iterable[str] | None = None,
    encoding: str = "utf-8",
    key: str | Iterable[str] | None = None,
) -> DataTable:
    """Reads delimited text from a path, a file object or `text`. Archives are unpacked.

    Each column gets the first type that holds all of its rows unchanged: bool, int64, float64,
    date, time, datetime or str. Damage raises, with the line and its number.

    `sep`, `dec`, `quote`: the separator (a comma), the decimal mark, and the quote ("" for none).
    `header`: False if the first line is a row; the columns are then V1, V2…
    `nrows`: the most rows to read.
    `select`, `drop`: the columns to keep, in this order, or to leave out; by name or position.
    `dtypes`: a type for all columns, or a dict of column → type.
    `na_strings`: the words that mean missing, beside an empty field. By default NA does, but in
        text only if the rest of the file shows so.
    `encoding`: any that Python knows.
    `key`: the columns to sort and key the table by.
    """
    options = Options(sep, dec, quote, header, nrows, select, drop, dtypes, na_strings)
    frame, doubts = read_csv(*load(source, text, encoding), options)
    for doubt in doubts:
        warnings.warn(doubt, stacklevel=2)
    table = DataTable._of(frame)
    if key is not None:
        table.setkey(*([key] if isinstance(key, str) else key))
    return table


__all__ = ["fread"]
