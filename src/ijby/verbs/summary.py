"""A row of figures for each column."""

from typing import Any

from ijby.compute import reductions
from ijby.compute.convert import as_typed_vector
from ijby.compute.groups import whole
from ijby.data.dtypes import FLOAT64, INT64, OBJECT, STR
from ijby.data.frame import Frame
from ijby.data.python import item
from ijby.data.vector import Vector

_TYPES = {
    "column": STR,
    "type": STR,
    "count": INT64,
    "missing": INT64,
    "unique": INT64,
    "mean": FLOAT64,
    "std": FLOAT64,
    "min": OBJECT,
    "median": FLOAT64,
    "max": OBJECT,
}


def describe(frame: Frame) -> Frame:
    rows = [_figures(name, vector) for name, vector in frame.columns.items()]
    return Frame({k: as_typed_vector([row.get(k) for row in rows], t) for k, t in _TYPES.items()})


def _figures(name: str, vector: Vector) -> dict[str, Any]:
    groups = whole(len(vector))
    figures = {"count": reductions.count(groups, vector, skipna=True)}
    if vector.dtype.is_ordered:
        figures["unique"] = reductions.count_distinct(groups, vector, skipna=True)
        figures["min"] = reductions.extreme(groups, vector, greatest=False, skipna=True)
        figures["max"] = reductions.extreme(groups, vector, greatest=True, skipna=True)
    if vector.dtype.is_number:
        figures["mean"] = reductions.mean(groups, vector, skipna=True)
        figures["std"] = reductions.variance(groups, vector, root=True, skipna=True)
        figures["median"] = reductions.quantile(groups, vector, q=0.5, skipna=True)
    row = {label: item(figure) for label, figure in figures.items()}
    return row | {"column": name, "type": str(vector.dtype), "missing": len(vector) - row["count"]}
