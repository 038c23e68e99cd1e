"""Tables from and to files. The code for each format is imported on first use, to load sooner."""

import sys
import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import IO, TYPE_CHECKING, Any, TypeAlias

from ijby.errors import KindError, checked_flag, shown
from ijby.io.atomic import Path
from ijby.table import DataTable

if TYPE_CHECKING:
    from ijby.cluster.table import PartitionedTable
    from ijby.io.columnar import Source
    from ijby.table.stored import StoredTable

_File: TypeAlias = Path | IO[str] | IO[bytes]
_Columns: TypeAlias = str | int | Iterable[str | int]
_ONE_TABLE = ("text", "nrows", "key", "into")  # the options of fread that scan does not take


def fread(
    source: _File | Iterable[_File] | None = None,
    *,
    text: str | None = None,
    sep: str | None = None,
    dec: str | None = None,
    thousands: str | None = None,
    quote: str = '"',
    header: bool | None = None,
    skip: int | str | None = None,
    nrows: int | None = None,
    select: _Columns | None = None,
    drop: _Columns | None = None,
    dtypes: object = None,
    na_strings: str | Iterable[str] | None = None,
    fill: bool = False,
    comment: str | None = None,
    date_format: str | Mapping[str, str] | None = None,
    encoding: str = "utf-8",
    key: str | Iterable[str] | None = None,
    into: Path | None = None,
) -> DataTable:
    """Reads delimited text from a path, a file object, a list of them, or `text`.

    It finds the layout, and gives each column the first type that holds all its rows unchanged.
    What the file cannot settle stays text, with a warning. Damage raises, with its line.
    A large file is mapped, so if another program may shorten it meanwhile, which would end this
    process, pass `open(path, "rb")`.

    `sep`, `dec`, `thousands`, `quote`: the marks. `sep=" "` is any run of spaces; "" is no mark.
    `header`: whether the first line has names. Without, the columns are V1, V2…
    `skip`: the number of lines above the table, or some text in its first line.
    `nrows`: the most rows to read.
    `select`, `drop`: the columns to keep, in this order, or to leave out; by name or position.
    `dtypes`: a type for all columns, or a dict of column → type.
    `na_strings`: the words that mean missing, beside an empty field. By default NA does, but in
        text only if the rest of the file shows so.
    `fill`: rows may differ in length, and files in their columns. What is absent is missing.
    `comment`: a character that starts the lines to skip.
    `date_format`: a pattern such as "%d/%m/%Y" for any column that it fits, or a dict of them.
    `encoding`: any that Python knows.
    `key`: the columns to sort and key the table by.
    `into`: a folder to store the table in, so that it need not fit in memory. It is then returned
        as by `dt.open(into, mode="r+")`.

    >>> dt.fread(text="zip;price\\n01067;2,5\\n").rows()
    [('01067', 2.5)]
    """
    from ijby.io.csv import Options, one_or_many, read_csv
    from ijby.io.sources import load, sources_in

    options = Options(
        sep=sep,
        dec=dec,
        thousands=thousands,
        quote=quote,
        header=header,
        skip=skip,
        nrows=nrows,
        select=one_or_many(select),
        drop=one_or_many(drop),
        dtypes=dtypes,
        na_strings=one_or_many(na_strings),
        fill=fill,
        comment=comment,
        date_format=date_format,
    )
    sources, names = sources_in(source), tuple(one_or_many(key) or ())
    if into is None:
        frame, doubts = read_csv((load(each, text, encoding) for each in sources), options)
        table = DataTable._of(frame)
        del frame  # so that setkey can sort the columns where they are
        if key is not None:
            table.setkey(*names)
    else:
        from ijby.table.stored import read_into

        def contents(spool: str) -> Iterable[tuple[Any, str]]:
            return (load(each, text, encoding, spool) for each in sources)

        table, doubts = read_into(into, contents, options, None if key is None else names)
    for doubt in doubts:
        warnings.warn(doubt, stacklevel=2)
    return table


def fwrite(
    table: DataTable,
    path: _File | None = None,
    *,
    sep: str = ",",
    dec: str = ".",
    na: str = "",
    quote: bool | None = None,
    header: bool = True,
    append: bool = False,
    excel: bool = False,
) -> None:
    """Writes a table exactly, as UTF-8, to a path, a file object or else standard output.

    A file is replaced only once all is written. A suffix of .gz, .zst, .bz2 or .xz compresses it.

    `sep`, `dec`, `na`: the separator, the decimal mark, and the word for missing.
    `quote`: True to quote all text, False for none. By default, text is quoted where it must be.
    `header`: False to leave out the names.
    `append`: adds rows to a file that has the same columns.
    `excel`: for a spreadsheet. The file starts with a BOM, and text that would run as a formula
        with an apostrophe.

    >>> dt.fwrite(DataTable(s=["NA", None], v=[1.0, 2.5]))
    s,v
    "NA",1.0
    ,2.5
    """
    from ijby.io.writing import manner_of, write_csv

    if not isinstance(table, DataTable):
        raise KindError(
            f"fwrite takes a DataTable and then a path, and {shown(table)} is not a DataTable. "
            "Convert another library's table with dt.DataTable(table)."
        )
    manner = manner_of(sep, dec, na, quote, excel)
    header, append = checked_flag("header", header), checked_flag("append", append)
    write_csv(table._frame, sys.stdout if path is None else path, manner, header, append)


def read_parquet(path: "Source", columns: Sequence[str] | str | None = None) -> DataTable:
    """A Parquet file, or just its `columns`. A key that it claims is kept if it is true.

    >>> DataTable(a=[2, 1], key="a").write_parquet("t.parquet")
    >>> dt.read_parquet("t.parquet").key
    ('a',)
    """
    from ijby.io import columnar

    return DataTable._of(columnar.read_parquet(path, columns))


def read_ipc(path: "Source", columns: Sequence[str] | str | None = None) -> DataTable:
    """An Arrow IPC (Feather) file or stream, as `read_parquet` reads Parquet.

    >>> DataTable(a=[1], b=[2]).write_ipc("t.arrow")
    >>> dt.read_ipc("t.arrow", columns=["b"]).rows()
    [(2,)]
    """
    from ijby.io import columnar

    return DataTable._of(columnar.read_ipc(path, columns))


def open(path: Path, mode: str = "r") -> "StoredTable":
    """The table that is stored in a folder. Its rows stay on disk, and every query works on it.

    With mode="r" it stays as it is now, whatever a writer does. With "r+" it takes updates, each of
    which is on the disk when it returns; there may be one such writer at a time.

    >>> DataTable(v=[1, 2]).save("table")
    >>> dt.open("table")[:, f.v.sum()]
    3
    """
    from ijby.table.stored import opened

    return opened(path, mode)


def create(path: Path, dtypes: Mapping[str, object], nrow: int) -> "StoredTable":
    """A new stored table of zeros, open for updates. The zeros take no room.

    Text starts as "", and a category as missing. A table that is at `path` is replaced.

    >>> with dt.create("zeros", {"v": "float64"}, 10**9) as T:
    ...     T.set(5, "v", 1.5)[4:6, "v"]
    Column([0.0, 1.5], float64)
    """
    from ijby.table.stored import created

    return created(path, dtypes, nrow)


def scan(
    source: Path | Iterable[Path],
    *,
    format: str | None = None,
    storage_options: Mapping[str, Any] | None = None,
    **options: Any,
) -> "PartitionedTable":
    """Parquet or delimited files as one lazy table, which Dask runs. It needs ijby[cluster].

    `source`: a file, a folder, a pattern such as "sales/*.parquet", or a list; or any fsspec URL.
    `format`: "parquet" or "csv". By default, the files' names or first bytes tell.
    `storage_options`: for the URL's file system.
    `options`: those of `fread`, for delimited files, which are read once now to settle their types.

    >>> DataTable(v=[1, 2, 3]).write_parquet("t.parquet")
    >>> dt.scan("*.parquet")[f.v > 1, f.v.sum()].collect()
    5
    """
    from ijby.cluster.table import scanned

    defaults = {k: v for k, v in (fread.__kwdefaults__ or {}).items() if k not in _ONE_TABLE}
    table, doubts = scanned(source, format, storage_options or {}, defaults, options)
    for doubt in doubts:
        warnings.warn(doubt, stacklevel=2)
    return table


def distribute(table: object, partitions: int | Sequence[int] | None = None) -> "PartitionedTable":
    """A table as a lazy one, whose queries Dask runs. It needs ijby[cluster].

    `partitions` is their number, or the rows in each. By default, each has about 64 MB.

    >>> dt.distribute(DataTable(v=[1, 2, 3]), 2)[:, f.v.sum()].collect()
    6
    """
    from ijby.cluster.table import distributed

    return distributed(table, partitions)
