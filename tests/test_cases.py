"""The recorded cases, which cases/README.md describes."""

import ast
import datetime
import json
import math
from pathlib import Path

import numpy as np
import pytest
from storage import saved

import ijby as dt
from ijby.settings import override

FOLDER = Path(__file__).parent / "cases"
TABLES = json.loads((FOLDER / "tables.json").read_text("utf-8"))
CASES = [
    json.loads(line)
    for file in sorted(FOLDER.glob("*.jsonl"))
    for line in file.read_text("utf-8").splitlines()
]
TUNINGS = {
    "default": {},
    "tiny_chunks": {"chunk_rows": 2, "threads": 3},
    "stored": {},
    "stored_in_batches": {"batch_rows": 2, "batch_bytes": 2, "search_rows_per_probe": 1e18},
    "stored_and_searched": {"batch_rows": 3, "chunk_rows": 1, "search_rows_per_probe": 0.0},
}

NAMES = {name: getattr(dt, name) for name in dt.__all__}
NAMES |= {name: getattr(datetime, name) for name in ("date", "datetime", "timedelta", "UTC")}
NAMES |= {"dt": dt, "np": np, "inf": math.inf}

PARSERS = {"date": datetime.date.fromisoformat, "datetime": datetime.datetime.fromisoformat}
KINDS = {"uint": "int", **{kind: kind for kind in ("int", "float", "datetime", "duration")}}


def build(table):
    columns = {}
    for name, kind, values in zip(table["names"], table["types"], table["columns"], strict=True):
        if kind in PARSERS:
            values = [value and PARSERS[kind](value) for value in values]
        if kind == "category":
            columns[name] = dt.factor(values, levels=table["levels"][name])
        else:
            columns[name] = dt.Column(values, "datetime[us, UTC]" if kind == "datetime" else kind)
    return dt.DataTable(columns, key=table.get("key") or None)


def run(source, folder):
    """The value of the last statement. With a folder, the tables are stored in that."""
    tree = ast.parse(source)
    used = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}
    tables = {name: build(TABLES[name]) for name in used & TABLES.keys()}
    scope = NAMES | {n: t if folder is None else saved(t, folder / n) for n, t in tables.items()}
    last = ast.Expression(tree.body.pop().value)
    exec(compile(tree, "<case>", "exec"), scope)
    return eval(compile(last, "<case>", "eval"), scope)


def plain(value):
    """As JSON holds it."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, datetime.datetime) and value.tzinfo:
        return value.astimezone(datetime.UTC).replace(tzinfo=None).isoformat() + "Z"
    if isinstance(value, datetime.date):
        return value.isoformat()
    if isinstance(value, datetime.timedelta):
        return value.total_seconds()
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else str(value)
    return [plain(part) for part in value] if isinstance(value, list | tuple) else value


def kind_of(dtype):
    return next((kind for start, kind in KINDS.items() if str(dtype).startswith(start)), str(dtype))


def described(result):
    if isinstance(result, dt.DataTable):
        return {
            "names": list(result.names),
            "types": [kind_of(dtype) for dtype in result.dtypes.values()],
            "columns": plain(list(result.to_dict().values())),
            "key": list(result.key),
        }
    if isinstance(result, dt.Column):
        return {"column": plain(result.to_list()), "type": kind_of(result.dtype)}
    return {"value": plain(result)}


def same(found, expected):
    if isinstance(expected, list):
        is_as_long = isinstance(found, list) and len(found) == len(expected)
        return is_as_long and all(map(same, found, expected))
    if isinstance(found, bool) != isinstance(expected, bool):
        return False
    if isinstance(found, float) and isinstance(expected, int | float):
        return math.isclose(found, expected, rel_tol=1e-9, abs_tol=1e-12)
    return found == expected


def key_is_true(table):
    def ranks(column):
        rank = column.levels.index if column.dtype == "category" else lambda value: value
        return [(True, 0) if value is None else (False, rank(value)) for value in column]

    rows = list(zip(*(ranks(table[:, name]) for name in table.key), strict=True))
    return rows == sorted(rows)


@pytest.mark.parametrize("tuning", TUNINGS)
@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_recorded_case(case, tuning, request, quick_disk):
    folder = request.getfixturevalue("tmp_path") if tuning.startswith("stored") else None
    with override(**TUNINGS[tuning]):
        if "raises" in case["expect"]:
            with pytest.raises(dt.Error):
                run(case["py"], folder)
            return
        result = run(case["py"], folder)

    found = described(result)
    for part, expected in case["expect"].items():
        assert same(found.get(part), expected), f"{case['py']} gave {found}"
    assert not isinstance(result, dt.DataTable) or key_is_true(result)
