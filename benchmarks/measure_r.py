"""Times R's data.table, by way of `measure.R`.

Tables pass as folders of raw columns, which is exact and needs no R package. The file `schema` has
a name and a type on each line. Text is int32 codes from 1, beside a `.txt` file of labels. Each
spelling's answer comes back in QUERY/SPELLING, with its time in the file `seconds`.
"""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa

from benchmarks import tables
from benchmarks.digest import digest
from benchmarks.engines import rename_clashes
from benchmarks.measure import Outcome, Timing
from benchmarks.queries import TINY_REPEATS, Query

HERE = Path(__file__).parent


def version() -> str | None:
    """The version of data.table, or None where it or R is absent."""
    if (rscript := _rscript()) is None:
        return None
    ask = 'cat(format(packageVersion("data.table")), " (R ", format(getRversion()), ")", sep = "")'
    done = subprocess.run([rscript, "-e", ask], capture_output=True, text=True)
    return done.stdout if done.returncode == 0 else None


def measure(queries: Sequence[Query], folder: Path, runs: int) -> dict[str, Outcome]:
    """Times queries that all have the same inputs."""
    inputs = [_export(name, folder) for name in queries[0].inputs]
    scripts = [HERE / "measure.R", HERE / "engines" / "with_data_table.R"]
    names = ",".join(query.name for query in queries)
    with tempfile.TemporaryDirectory(dir=folder) as answers:
        command = [_rscript(), *scripts, answers, runs, TINY_REPEATS, names, *inputs]
        done = subprocess.run(list(map(str, command)), capture_output=True, text=True)
        if done.returncode != 0:
            raise RuntimeError(f"Rscript exited with {done.returncode}:\n{done.stderr}")
        return {
            query.name: [_timing(each, query) for each in Path(answers, query.name).glob("*")]
            for query in queries
        }


def _rscript() -> str | None:
    return shutil.which(os.environ.get("RSCRIPT") or "Rscript")


def _export(name: str, folder: Path) -> Path:
    source = tables.path(name, folder)
    if source.suffix == ".csv":
        return source
    target = folder / name
    if not target.exists():
        target.mkdir()
        table = tables.read_table(name, folder)
        types = {c: _write_column(table[c].chunk(0), target / c) for c in table.column_names}
        (target / "schema").write_text("".join(f"{c} {kind}\n" for c, kind in types.items()))
    return target


def _write_column(column: pa.Array, path: Path) -> str:
    if pa.types.is_dictionary(column.type):
        path.with_suffix(".txt").write_text("\n".join(column.dictionary.to_pylist()) + "\n")
        (column.indices.to_numpy() + 1).tofile(path)
        return "text"
    values = column.to_numpy()
    (values if values.dtype == np.int32 else values.astype(np.float64)).tofile(path)
    return values.dtype.name


def _read_column(path: Path, kind: str) -> pa.Array:
    if kind != "text":
        return pa.array(np.fromfile(path, kind))
    codes = np.fromfile(path, np.int32)
    labels = pa.array(Path(f"{path}.txt").read_text().splitlines(), pa.string())
    return pa.DictionaryArray.from_arrays(codes - 1, labels, mask=codes < 1)


def _timing(path: Path, query: Query) -> Timing:
    schema = map(str.split, (path / "schema").read_text().splitlines())
    answer = pa.table({name: _read_column(path / name, kind) for name, kind in schema})
    seconds = float((path / "seconds").read_text())
    return Timing(seconds, digest(rename_clashes(answer, "i."), query))
