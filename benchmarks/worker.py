"""Runs one of the Python engines for `process.py`, which describes the requests."""

import ctypes
import gc
import importlib
import json
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import pyarrow as pa

from benchmarks import tables
from benchmarks.digest import LONG_ROWS, SAMPLE_ABOVE
from benchmarks.engines import Engine
from benchmarks.kinds import ARROW_COLUMNS
from benchmarks.queries import QUERIES


class Worker:
    def __init__(self, name: str) -> None:
        self.name = name
        self.engine: Engine = importlib.import_module(f"benchmarks.engines.with_{name}").ENGINE
        self.loaded: dict[str, tuple[str, Any]] = {}

    def count(self, query: str, data: str) -> int:
        return len(self.engine.spellings(query, data))

    def prepare(self, query: str, data: str, place: str, *paths: str) -> None:
        self.answer = self.inputs = None  # freeing the last run's memory is no part of this run
        self.query, self.from_arrow = QUERIES[query], data == "arrow"
        if self.query.inputs[0] not in self.loaded:
            self.loaded.clear()  # another family of tables begins
        self.spelling = self.engine.spellings(query, data)[int(place)]
        self.inputs = list(map(self._input, self.query.inputs, paths))
        gc.collect()

    def _input(self, name: str, path: str) -> Any:
        if name == "target":
            Path(path).unlink(missing_ok=True)
        if name in ("csv", "target"):
            return Path(path)
        if name == "ledger":
            return self._stored(Path(path))
        if name in ("probes", "ids"):
            return tables.read(Path(path))["k"].to_pylist()
        if name not in self.loaded or self.loaded[name][0] != path:
            self.loaded.pop(name, None)
            table = tables.read(Path(path))
            self.loaded[name] = path, table if self.from_arrow else self.engine.load(name, table)
        table = self.loaded[name][1]
        if self.from_arrow:
            return table.select(ARROW_COLUMNS.get(self.query.name, table.column_names))
        return self.engine.prepare(self.query.name, table)

    def _stored(self, source: Path) -> Path:
        path = source.with_suffix(f".{self.name}")
        if not path.exists():
            with tempfile.TemporaryDirectory(dir=path.parent) as folder:
                self.engine.store(table := tables.read(source), Path(folder, path.name))
                Path(folder, path.name).rename(path)
            tables.settle(len(table))
        return path

    def release(self) -> None:
        pa.default_memory_pool().release_unused()
        ctypes.CDLL(None).malloc_trim(0)

    def run(self) -> float:
        inputs = self.inputs
        start = time.perf_counter()
        if self.from_arrow:
            inputs = list(map(self.engine.from_arrow, self.query.inputs, inputs))
        self.answer = self.spelling(*inputs)
        return time.perf_counter() - start

    def write(self, folder: str) -> int:
        engine, query, answer = self.engine, self.query, self.answer
        rows = None
        if query.per_row:
            answer = engine.value(answer)
        elif query.sample and len(answer) > LONG_ROWS:
            rows, answer = len(answer), engine.above(answer, query.sample, SAMPLE_ABOVE)
        table = engine.to_arrow(answer)
        tables.write(table, Path(folder, "answer.arrow"))
        return rows or len(table)


if __name__ == "__main__":
    worker = Worker(sys.argv[1])
    gc.freeze()  # so that collecting between runs need not visit every module
    for line in sys.stdin:
        request, *arguments = line.rstrip("\n").split("\t")
        print(json.dumps(getattr(worker, request)(*arguments)), flush=True)
