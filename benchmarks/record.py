"""What a run found, and how it is saved as JSON."""

import json
import os
import platform
import subprocess
import sys
import tempfile
from dataclasses import asdict, dataclass, field
from pathlib import Path

from benchmarks.digest import Digest
from benchmarks.run import OURS, Case, Outcome, Results


def _machine() -> str:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else ()
    names = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    processor = next(names, platform.machine())
    return f"{cores} cores of {processor}, Python {platform.python_version()}"


@dataclass(slots=True)
class Record:
    rows: int
    runs: int
    versions: dict[str, str]
    machine: str = field(default_factory=_machine)
    import_seconds: float | None = None
    borrowed: bool = False
    """Some of the peers' figures come from an earlier run."""
    results: Results = field(default_factory=dict)

    def save(self, path: Path) -> None:
        fields = {name: getattr(self, name) for name in self.__slots__}
        fields["results"] = [
            {**case._asdict(), "engine": engine, **asdict(outcome)}
            for case, outcomes in self.results.items()
            for engine, outcome in outcomes.items()
        ]
        path.write_text(json.dumps(fields, indent=1) + "\n")

    @staticmethod
    def read(path: Path) -> "Record":
        fields, results = json.loads(path.read_text()), {}
        for entry in fields.pop("results"):
            case, engine = Case(*map(entry.pop, Case._fields)), entry.pop("engine")
            entry["digests"] = [Digest(**digest) for digest in entry["digests"]]
            results.setdefault(case, {})[engine] = Outcome(**entry)
        return Record(**fields, results=results)

    def add(self, later: "Record") -> None:
        """Takes whole cases from another run, so that each score still comes from one run."""
        self.results |= later.results
        self.versions |= later.versions
        self.borrowed |= later.borrowed
        self.import_seconds = later.import_seconds or self.import_seconds

    def borrow_peers(self, earlier: "Record") -> None:
        """Adds, to each case measured here, the peers that only the earlier run measured."""
        for case, outcomes in self.results.items():
            for engine, outcome in earlier.results.get(case, {}).items():
                if engine != OURS and engine not in outcomes:
                    outcomes[engine] = outcome
                    self.versions.setdefault(engine, earlier.versions[engine])
                    self.borrowed = True


def import_seconds() -> float:
    """What `import ijby` takes once NumPy is imported: the best of seven new interpreters."""
    script = (
        "import numpy, time; t = time.perf_counter(); import ijby; print(time.perf_counter() - t)"
    )
    with tempfile.TemporaryDirectory() as cache:  # compiled, as an installed package is
        environment = os.environ | {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": cache}
        command = [sys.executable, "-c", script]
        return min(float(subprocess.check_output(command, env=environment)) for _ in range(7))
