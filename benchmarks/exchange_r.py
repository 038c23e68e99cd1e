"""Starts `worker.R`, and passes tables to and from it.

Tables pass as folders of raw columns, which is exact and needs no R package. The file `schema` has
a name and a type on each line. A factor is int32 codes from 1, beside a `.txt` file of labels, and
plain text is such a file alone.
"""

import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from benchmarks import tables
from benchmarks.digest import LONG_ROWS, SAMPLE_ABOVE
from benchmarks.engines import rename_clashes
from benchmarks.queries import TINY_REPEATS, WINDOW

HERE = Path(__file__).parent
NA_INTEGER = -(2**31)


def version() -> str | None:
    """The version of data.table, or None where it or R is absent."""
    if (rscript := _rscript()) is None:
        return None
    ask = 'cat(format(packageVersion("data.table")), " (R ", format(getRversion()), ")", sep = "")'
    done = subprocess.run([rscript, "-e", ask], capture_output=True, text=True)
    return done.stdout if done.returncode == 0 else None


def command() -> list[str]:
    scripts = [HERE / "worker.R", HERE / "engines" / "with_data_table.R"]
    return list(map(str, [_rscript(), *scripts, TINY_REPEATS, WINDOW, LONG_ROWS, SAMPLE_ABOVE]))


def _rscript() -> str | None:
    return shutil.which(os.environ.get("RSCRIPT") or "Rscript")


def export(source: Path) -> Path:
    if source.suffix == ".csv":
        return source
    target = source.with_suffix("")
    if not (target / "schema").exists():
        target.mkdir(exist_ok=True)
        table = tables.read(source)
        types = {c: _write_column(table[c].chunk(0), target / c) for c in table.column_names}
        (target / "schema").write_text("".join(f"{c} {kind}\n" for c, kind in types.items()))
        tables.settle(len(table))
    return target


def _write_column(column: pa.Array, path: Path) -> str:
    if pa.types.is_dictionary(column.type):
        _write_column(column.dictionary, path)
        _write_column(pc.add(column.indices, pa.scalar(1, pa.int32())), path)
        return "factor"
    if column.type == pa.string():
        options = pyarrow.csv.WriteOptions(include_header=False, quoting_style="none")
        pyarrow.csv.write_csv(pa.table({"text": column}), f"{path}.txt", options)
        return "text"
    if column.type == pa.int32():
        column.fill_null(NA_INTEGER).to_numpy().tofile(path)
        return "int32"
    column.cast(pa.float64()).to_numpy(zero_copy_only=False).tofile(path)
    return "int64" if column.type == pa.int64() else "float64"


def _read_column(path: Path, kind: str) -> pa.Array:
    if kind != "factor":
        return pa.array(np.fromfile(path, kind))
    codes = np.fromfile(path, np.int32)
    labels = pa.array(Path(f"{path}.txt").read_text().splitlines(), pa.string())
    return pa.DictionaryArray.from_arrays(codes - 1, labels, mask=codes < 1)


def read_answer(folder: Path) -> pa.Table:
    schema = map(str.split, (folder / "schema").read_text().splitlines())
    answer = pa.table({name: _read_column(folder / name, kind) for name, kind in schema})
    return rename_clashes(answer, "i.")
