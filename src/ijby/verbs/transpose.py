"""Rows as columns."""

import numpy as np

from ijby.compute.exact import blank, concat
from ijby.data.arrays import sequence
from ijby.data.dtypes import BOOL, STR
from ijby.data.frame import Frame
from ijby.data.pool import Pool
from ijby.data.vector import Vector
from ijby.errors import InvalidError, checked_text, in_clause, listed
from ijby.query.names import names_of
from ijby.verbs.headings import as_headings, check_distinct, check_width


def transpose(frame: Frame, keep_names: str | None, make_names: object) -> Frame:
    check_width(frame.nrow, "transpose", "Pick fewer rows first, or use melt.")
    columns = dict(frame.columns)
    if make_names is None:
        headings = [f"V{at + 1}" for at in range(frame.nrow)]
    elif len(source := names_of(frame, [make_names])) == 1:
        headings = as_headings(columns.pop(source[0]))
    else:
        raise InvalidError(f"make_names is one column, not {listed(source)}.")
    result = {}
    if keep_names is not None:
        names = Vector(STR, sequence(len(columns)), pool=Pool.of(list(columns), distinct=True))
        result[checked_text("keep_names", keep_names)] = names
    check_distinct([*result, *headings], "The values of make_names and keep_names must all differ.")
    with in_clause(f"the columns to transpose, {listed(columns)}"):
        cells = concat(list(columns.values())) if columns else blank(BOOL, 0)
    starts = np.arange(len(columns), dtype=np.int32) * np.int32(frame.nrow)
    for row, name in enumerate(headings):
        result[name] = cells.take(starts + np.int32(row), complete=True)
    return Frame(result)
