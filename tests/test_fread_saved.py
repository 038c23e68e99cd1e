"""Awkward files of the kinds that people save, read with default settings.

files/expected.json has, for each, the right table, or words of which the error must hold one, or
"any" of several outcomes. An entry with a "recipe" of [line, times] pairs is built here.
"""

import datetime
import json
import warnings
from pathlib import Path

import pytest
from delimited import tiny_pieces

import ijby as dt
from ijby.settings import override

FOLDER = Path(__file__).parent / "files"
EXPECTED = json.loads((FOLDER / "expected.json").read_text("utf-8"))


def plain(value):
    if isinstance(value, datetime.datetime) and value.tzinfo:
        return value.astimezone(datetime.UTC).replace(tzinfo=None).isoformat() + "Z"
    return value.isoformat() if isinstance(value, datetime.date) else value


def read(path, **options):
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            table = dt.fread(path, **options)
    except dt.Error as error:
        return {"error": str(error).replace(str(path), "").replace(path.name, "").lower()}
    types = [str(t).split("[")[0].rstrip("0123456789") for t in table.dtypes.values()]
    columns = [[plain(v) for v in column] for column in table.to_dict().values()]
    return {"names": list(table.names), "types": types, "columns": columns}


def to_microseconds(columns, types):
    """Python's datetime stops at microseconds, so finer digits are not compared."""
    return [
        [v and plain(datetime.datetime.fromisoformat(v)) for v in column]
        if t == "datetime"
        else column
        for column, t in zip(columns, types, strict=True)
    ]


def holds(found, want):
    if "any" in want:
        return any(holds(found, outcome) for outcome in want["any"])
    if "error" in want or "error" in found:
        return any(word in found.get("error", "") for word in want.get("error", []))
    runs = want.get("column_runs", [])
    columns = want.get("columns") or [[v for v, n in column for _ in range(n)] for column in runs]
    columns = to_microseconds(columns, want["types"])
    return found == {"names": want["names"], "types": want["types"], "columns": columns}


@pytest.mark.parametrize("name", EXPECTED)
def test_a_saved_file(name, tmp_path, quick_disk):
    path, want = FOLDER / name, EXPECTED[name]
    if "recipe" in want:
        path = tmp_path / name
        path.write_text("".join(f"{line}\n" * times for line, times in want["recipe"]))
    found = read(path)
    assert holds(found, want), want["about"]
    with tiny_pieces(64), override(batch_rows=max(len(path.read_bytes()) // 200, 2)):
        assert read(path, into=tmp_path / "table") == found
