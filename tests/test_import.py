"""What `import ijby` leaves for later."""

import subprocess
import sys


def test_the_import_leaves_out_what_most_programs_do_without():
    script = "import sys, ijby; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", script], text=True).split())
    parts = ("batched", "cluster", "store", "display", "io.csv", "io.columnar", "verbs.dcast")
    assert "ijby.table" in loaded
    assert not loaded & {"pyarrow", "pandas", "dask", *(f"ijby.{part}" for part in parts)}
