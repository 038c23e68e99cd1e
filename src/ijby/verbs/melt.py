"""Wide to long: a block of rows for each measure."""

from collections.abc import Container

import numpy as np

from ijby.compute.exact import concat
from ijby.compute.groups import Runs
from ijby.compute.threads import run_ufunc
from ijby.data.arrays import check_rows, expand, filled
from ijby.data.frame import Frame, Names
from ijby.data.pool import code_type
from ijby.data.vector import Vector
from ijby.errors import checked_text, in_clause, listed
from ijby.query.names import names_of
from ijby.verbs.gaps import complete_rows
from ijby.verbs.headings import check_distinct
from ijby.verbs.measures import Measures, measures_of


def melt(
    frame: Frame,
    id_vars: object,
    measure_vars: object,
    variable_name: str,
    value_name: object,
    na_rm: bool,
) -> Frame:
    ids, (labels, sources) = _roles(frame, id_vars, measure_vars, variable_name, value_name)
    check_distinct(
        [*ids, *labels, *sources],
        "Rename the column, or choose another variable_name or value_name.",
    )
    count = len(next(iter(sources.values())))
    check_rows(count * frame.nrow, f"the melt of {frame.nrow:,} rows by {count:,} measures")
    values = {name: _stacked(frame, names) for name, names in sources.items()}
    blocks = Runs.of_sizes(filled(count, frame.nrow, np.int32))
    kept = complete_rows(values.values() if na_rm else (), blocks.nrow)
    if kept.is_range:
        columns = {name: concat([frame.columns[name]] * count) for name in ids}
    else:
        rows = run_ufunc(np.remainder, kept.positions, np.array([frame.nrow], np.int32))
        columns = {name: frame.columns[name].take(rows, complete=True) for name in ids}
        blocks = Runs(np.searchsorted(kept.positions, blocks.offsets).astype(np.int32))
    columns |= {name: _spread(vector, blocks) for name, vector in labels.items()}
    return Frame(columns | {name: kept.of(vector) for name, vector in values.items()})


def _roles(
    frame: Frame, id_vars: object, measure_vars: object, variable_name: str, value_name: object
) -> tuple[Names, Measures]:
    """Either kind defaults to the columns that the other leaves; both, to melting the numbers."""
    ids = () if id_vars is None else names_of(frame, [id_vars])
    if measure_vars is None and id_vars is None:
        measure_vars = [name for name, vector in frame.columns.items() if vector.dtype.is_number]
    elif measure_vars is None:
        measure_vars = list(_others(frame, set(ids)))
    variable_name = checked_text("variable_name", variable_name)
    measures = measures_of(frame, measure_vars, frozenset(ids), variable_name, value_name)
    if id_vars is None:
        ids = _others(frame, {name for names in measures.sources.values() for name in names})
    return ids, measures


def _others(frame: Frame, taken: Container[str | None]) -> Names:
    return tuple(name for name in frame.columns if name not in taken)


def _stacked(frame: Frame, names: list[str | None]) -> Vector:
    present = [name for name in names if name is not None]
    gap = frame.columns[present[0]].blank(frame.nrow if len(present) < len(names) else 0)
    with in_clause(f"the columns to melt, {listed(present)}"):
        return concat([gap if name is None else frame.columns[name] for name in names])


def _spread(labels: Vector, blocks: Runs) -> Vector:
    """Codes are written out directly, which saves a gather as long as the result."""
    if labels.dtype.is_coded:
        return labels.like(expand(labels.codes, blocks.offsets, 0, code_type(len(labels.pool))))
    return blocks.spread(labels)
