"""The queries in DuckDB."""

from functools import partial
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa
from duckdb import DuckDBPyRelation

from benchmarks.engines import Engine, Spelling, repeated
from benchmarks.queries import WINDOW
from benchmarks.tables import labels, plain_text

Rows = tuple[tuple[str, ...], list[tuple[Any, ...]]]
"""Names and Python rows, which DuckDB returns sooner than a relation when they are few."""

VARIABLES = tuple(f"id{number:02}" for number in range(1, 11))

database = duckdb.connect()
database.execute("SET enable_progress_bar = false")


def load(name: str, table: pa.Table) -> None:
    casts = {column: _enum(column, values) for column, values in labels(table).items()}
    columns = ", ".join(f"{c}{casts.get(c, '')} AS {c}" for c in table.column_names)
    ordering = "ORDER BY k" if name == "keyed" else ""
    # `rowid` stands for the position of a row, so order is kept while loading and only then.
    database.execute("SET preserve_insertion_order = true")
    database.register("source", plain_text(table))
    database.execute(f"CREATE OR REPLACE TABLE {name} AS SELECT {columns} FROM source {ordering}")
    database.unregister("source")
    database.execute("SET preserve_insertion_order = false")
    if name == "keyed":
        database.execute("CREATE INDEX by_k ON keyed (k)")


def _enum(column: str, values: pa.Array) -> str:
    """A cast to the enum that this column shares with its namesakes in other tables."""
    if column == "id6":  # all distinct and short enough to be held inline: an enum gains nothing
        return ""
    name = f"{column}_{len(values)}"
    database.register("labels", pa.table({"label": values}))
    database.execute(f"CREATE TYPE IF NOT EXISTS {name} AS ENUM (FROM labels)")
    return f"::{name}"


def to_arrow(answer: DuckDBPyRelation | Rows) -> pa.Table:
    if isinstance(answer, tuple):
        names, rows = answer
        return pa.table(list(map(list, zip(*rows, strict=True))), names=names)
    database.execute("SET preserve_insertion_order = true")
    table = answer.to_arrow_table()
    database.execute("SET preserve_insertion_order = false")
    return table


def sql(*texts: str) -> tuple[Spelling, ...]:
    """`materialize` is up to twice as fast as CREATE TABLE AS, and no slower than Arrow output."""
    return tuple(partial(lambda text, *_: database.sql(text).materialize(), text) for text in texts)


def join(kind: str, right: str, key: str, clashes: str) -> tuple[Spelling, ...]:
    renames = ", ".join(f"{name} AS {name}_right" for name in clashes.split())
    return sql(f"FROM x {kind} JOIN (SELECT * RENAME ({renames}) FROM {right}) USING ({key})")


def lookup(_: None, probes: list[int]) -> Rows:
    found = (database.execute("FROM keyed WHERE k = ?", [k]).fetchall() for k in probes)
    return ("k", "v1"), [row for rows in found for row in rows]


def tiny(_: None) -> Rows:
    text = "SELECT id1, sum(v1) FROM tiny WHERE v3 > 50 GROUP BY id1"
    return ("id1", "v1"), database.execute(text).fetchall()


def fwrite(_: None, target: Path) -> None:
    database.table("g").write_csv(str(target))


def fread(csv: Path) -> DuckDBPyRelation:
    return database.read_csv(str(csv)).materialize()


def store(table: pa.Table, path: Path) -> None:
    with duckdb.connect(path) as file:
        file.register("source", plain_text(table))
        file.register("labels", pa.table({"label": labels(table)["sym"]}))
        file.execute("CREATE TYPE symbol AS ENUM (FROM labels)")
        file.execute("CREATE TABLE ledger AS SELECT id, sym::symbol AS sym, amount FROM source")


def on_file(path: Path, text: str) -> list[tuple[Any, ...]]:
    """To attach a file to a running database is quicker than to start one on it."""
    quoted = str(path).replace("'", "''")
    database.execute(f"ATTACH '{quoted}' AS file (READ_ONLY)")
    rows = database.execute(text).fetchall()
    database.execute("DETACH file")
    return rows


def disk_lookup(path: Path, ids: list[int]) -> Rows:
    found = (on_file(path, f"FROM file.ledger WHERE id = {k}") for k in ids)
    return ("id", "sym", "amount"), [row for rows in found for row in rows]


def disk_sum(path: Path) -> Rows:
    return ("sym", "amount"), on_file(path, "SELECT sym, sum(amount) FROM file.ledger GROUP BY sym")


QUERIES = {
    "g1": sql("SELECT id1, sum(v1) AS v1 FROM g GROUP BY ALL"),
    "g2": sql("SELECT id1, id2, sum(v1) AS v1 FROM g GROUP BY ALL"),
    "g3": sql("SELECT id3, sum(v1) AS v1, avg(v3) AS v3 FROM g GROUP BY ALL"),
    "g4": sql("SELECT id4, avg(v1) AS v1, avg(v2) AS v2, avg(v3) AS v3 FROM g GROUP BY ALL"),
    "g5": sql("SELECT id6, sum(v1) AS v1, sum(v2) AS v2, sum(v3) AS v3 FROM g GROUP BY ALL"),
    "g6": sql("SELECT id4, id5, median(v3) AS median, stddev(v3) AS sd FROM g GROUP BY ALL"),
    "g7": sql("SELECT id3, max(v1) - min(v2) AS range FROM g GROUP BY ALL"),
    "g8": sql("SELECT id6, unnest(max(v3, 2)) AS v3 FROM g GROUP BY id6"),
    "g9": sql("SELECT id2, id4, corr(v1, v2) ** 2 AS r2 FROM g GROUP BY ALL"),
    "g10": sql("SELECT COLUMNS('^id'), sum(v3) AS v3, count(*) AS n FROM g GROUP BY ALL"),
    "j1": join("INNER", "small", "id1", clashes="id4"),
    "j2": join("INNER", "medium", "id2", clashes="id1 id4 id5"),
    "j3": join("LEFT", "medium", "id2", clashes="id1 id4 id5"),
    "j4": join("INNER", "medium", "id5", clashes="id1 id2 id4"),
    "j5": join("INNER", "big", "id3", clashes="id1 id2 id4 id5 id6"),
    "sparse_group": sql("SELECT k, sum(v1) AS v1 FROM sparse GROUP BY k"),
    "sparse_join": sql("FROM sparse LEFT JOIN lookup USING (k)"),
    "filter": sql("FROM g WHERE v3 > 50 AND id4 < 50"),
    "sort": sql("FROM g ORDER BY id3, id4"),
    "rowid": sql(
        "SELECT rowid AS row, row_number() OVER (PARTITION BY id3 ORDER BY rowid) AS value FROM g"
    ),
    "group_update": sql(
        "SELECT g.rowid AS row, v3 - mean AS value "
        "FROM g JOIN (SELECT id6, avg(v3) AS mean FROM g GROUP BY id6) USING (id6)",
        "SELECT rowid AS row, v3 - avg(v3) OVER (PARTITION BY id6) AS value FROM g",
    ),
    "group_shift": sql(
        "SELECT rowid AS row, lag(v3) OVER (PARTITION BY id6 ORDER BY rowid) AS value FROM g"
    ),
    "roll": sql("SELECT trades.*, price FROM trades ASOF LEFT JOIN quotes USING (sym, t)"),
    "lookup": lookup,
    "tiny": repeated(tiny),
    "fread": fread,
    "fwrite": fwrite,
    "nonequi": sql(
        "SELECT w.sym, lo, hi, sum(price) AS price "
        "FROM windows w JOIN quotes q ON w.sym = q.sym AND t BETWEEN lo AND hi GROUP BY ALL"
    ),
    "overlap": sql(
        "SELECT s.*, lo, hi FROM spells s JOIN windows w "
        "ON s.sym = w.sym AND start <= hi AND stop >= lo"
    ),
    "melt": sql("UNPIVOT wide ON COLUMNS('^v') INTO NAME variable VALUE value"),
    "dcast": sql(f"PIVOT long ON variable IN {VARIABLES} USING first(value) GROUP BY id"),
    "rolling": sql(
        f"SELECT rowid AS row, CASE WHEN count(*) OVER w = {WINDOW} THEN avg(price) OVER w END "
        "AS value FROM quotes "
        f"WINDOW w AS (PARTITION BY sym ORDER BY t ROWS {WINDOW - 1} PRECEDING)"
    ),
    "disk_lookup": disk_lookup,
    "disk_sum": disk_sum,
    "group_update/missing": sql(
        "SELECT g.rowid AS row, v3 - mean AS value "
        "FROM g JOIN (SELECT id6 AS k, avg(v3) AS mean FROM g GROUP BY id6) "
        "ON id6 IS NOT DISTINCT FROM k"
    ),
    "j3/turned": join("RIGHT", "medium", "id2", clashes="id1 id4 id5"),
}

ENGINE = Engine(
    load,
    to_arrow,
    QUERIES,
    from_arrow=database.register,
    above=lambda answer, column, least: answer.filter(f"{column} > {least}"),
    value=lambda answer: answer,
    store=store,
)
