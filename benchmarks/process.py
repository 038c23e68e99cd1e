"""An engine in a process of its own, which can be stopped at a time limit and watched from outside.

A request is a line of words between tabs, and its reply a line of JSON:

    count QUERY DATA                    how many spellings the engine has
    prepare QUERY DATA PLACE FILE...    drop the last answer, and load the inputs not yet loaded
    release                             hand free memory back to the system
    run                                 the seconds that the prepared spelling takes
    write FOLDER                        write its answer, or a sample, and count its rows
"""

import json
import os
import re
import select
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from benchmarks import exchange_r, tables
from benchmarks.digest import Digest, digest, digest_file
from benchmarks.queries import Query

_NO_DELAY = "dirty_decay_ms:0,muzzy_decay_ms:0"
NO_CACHES = {
    "MALLOC_MMAP_THRESHOLD_": "65536",
    "MALLOC_TRIM_THRESHOLD_": "0",
    "MIMALLOC_PURGE_DELAY": "0",
    "_RJEM_MALLOC_CONF": _NO_DELAY,
    "DUCKDB_JE_MALLOC_CONF": _NO_DELAY,
}
"""Has glibc and the allocators of Arrow, Polars and DuckDB return memory as soon as it is freed."""
_SETTLING_SECONDS = 0.3
"""Polars frees a query's memory in the background, which would hide as much of the next one's."""


class Process:
    """Starts on the first request, and again after `close`."""

    def __init__(self, engine: str, environment: Mapping[str, str]) -> None:
        self.engine, self.environment = engine, environment
        self.child: subprocess.Popen[str] | None = None

    def _start(self) -> None:
        python = [sys.executable, "-m", "benchmarks.worker", self.engine]
        self.errors = tempfile.TemporaryFile("w+")  # noqa: SIM115
        self.child = subprocess.Popen(
            exchange_r.command() if self.engine == "r" else python,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self.errors,
            text=True,
            cwd=Path(__file__).parent.parent,
            env=os.environ | self.environment,
        )

    def close(self) -> None:
        if self.child is not None:
            with self.child, self.errors:
                self.child.kill()
            self.child = None

    def ask(self, *words: object, limit: float | None = None) -> Any:
        if self.child is None:
            self._start()
        print(*words, sep="\t", file=self.child.stdin, flush=True)
        if not select.select([self.child.stdout], [], [], limit)[0]:
            self.close()
            raise TimeoutError
        if not (reply := self.child.stdout.readline()):
            status = self.child.wait()
            self.errors.seek(0)
            message = f"{self.errors.read()}The process ended with status {status}."
            self.close()
            raise ChildProcessError(message)
        return json.loads(reply)

    def prepare(self, query: str, data: str, place: int, files: Sequence[Path]) -> None:
        paths = map(exchange_r.export, files) if self.engine == "r" else files
        self.ask("prepare", query, data, place, *paths)

    def digest(self, query: Query, files: Sequence[Path]) -> Digest:
        if "target" in query.inputs:
            return digest_file(files[-1], query)
        with tempfile.TemporaryDirectory() as folder:
            if self.engine == "r":
                rows = self.ask("write", folder, query.per_row, query.sample or "")
                return digest(exchange_r.read_answer(Path(folder)), query, rows)
            rows = self.ask("write", folder)
            return digest(tables.read(Path(folder, "answer.arrow")), query, rows)

    def peak_bytes(self, limit: float) -> int:
        """How far resident memory rises during a run, by Linux's own high-water mark."""
        time.sleep(_SETTLING_SECONDS)
        self.ask("release")
        Path(f"/proc/{self.child.pid}/clear_refs").write_text("5")  # resets the mark
        before = self._resident("VmRSS")
        self.ask("run", limit=limit)
        return max(self._resident("VmHWM") - before, 0)

    def _resident(self, field: str) -> int:
        status = Path(f"/proc/{self.child.pid}/status").read_text()
        return int(re.search(rf"{field}:\s*(\d+)", status)[1]) * 1024
