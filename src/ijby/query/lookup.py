"""One lookup in the key, as `J(x)` or `f.id == x`, with as little overhead as a loop can afford.

Each function gives what the general join or filter would, or None to leave the query to it.
"""

import datetime
from collections.abc import Sequence

from ijby import _native
from ijby.compute import lookup
from ijby.data.arrays import filled
from ijby.data.deferred import Stored
from ijby.data.dtypes import BOOL, DATE, INT64, STR
from ijby.data.frame import Frame
from ijby.data.python import from_scalar, item
from ijby.data.rows import Rows
from ijby.expr.nodes import Kind, Node
from ijby.query.clauses import J
from ijby.query.conditions import Pair
from ijby.query.joined import join_columns
from ijby.query.selection import JoinSelection

_EPOCH = datetime.date(1970, 1, 1).toordinal()


def _equal_rows(frame: Frame, values: Sequence[object]) -> tuple[int, int] | None:
    """The range of rows whose key starts with some integers, texts and dates."""
    if not 0 < len(values) <= len(frame.key):
        return None
    start, stop = 0, frame.nrow
    for at, value in enumerate(values):
        column = frame.columns[frame.key[at]]
        dtype = column.dtype
        sought: int | bytes
        if type(value) is int and dtype.is_whole and dtype is not BOOL and value.bit_length() < 64:
            sought = value
        elif type(value) is str and dtype is STR and (value.isascii() or _is_unicode(value)):
            sought = value.encode()
        elif type(value) is datetime.date and dtype is DATE:
            sought = value.toordinal() - _EPOCH
        else:
            return None
        if type(column) is Stored:
            start, stop = column.find(sought, start, stop)
        elif isinstance(sought, int):
            start, stop = _native.find_integer(column.numbers, sought, start, stop)
        else:
            start, stop = _native.find_text(column.text, sought, start, stop)
    return start, stop


def _is_unicode(text: str) -> bool:
    return text.encode(errors="replace").decode() == text


def _sought(condition: Node, key: Sequence[str]) -> list[object]:
    """The values, if the condition is that each of the key's first columns in turn equals one."""
    values: list[object] = []
    terms = condition.args if condition.label == "&" else (condition,)
    for name, term in zip(key, terms, strict=False):
        if term.label != "==" and term.op is not lookup.isin:
            return []
        column, value = term.args
        is_one = value.kind is (Kind.CONSTANT if term.label == "==" else Kind.VALUES)
        if column.kind is not Kind.COLUMN or column.op != name or column.label != "f" or not is_one:
            return []
        if len(value.op.data) != 1:
            return []
        values.append(item(value.op))
    return values if len(values) == len(terms) else []


def filtered_rows(frame: Frame, condition: Node) -> Rows | None:
    found = _equal_rows(frame, _sought(condition, frame.key))
    return None if found is None else Rows.between(*found)


def filtered(frame: Frame, condition: Node) -> Frame | None:
    """`DT[condition]`."""
    found = _equal_rows(frame, _sought(condition, frame.key))
    return None if found is None else _rows_of(frame, *found)


def looked_up(frame: Frame, probe: J) -> Frame | None:
    """`DT[J(...)]`, if it matches."""
    found = None if probe.named else _equal_rows(frame, probe.values)
    if found is None or found[0] == found[1]:
        return None
    result = _rows_of(frame, *found)
    for at, value in enumerate(probe.values):
        if type(value) is int and result.columns[name := frame.key[at]].dtype is not INT64:
            result.columns[name] = from_scalar(value).repeated(result.nrow)  # the probe's type
    return result


def _rows_of(frame: Frame, start: int, stop: int) -> Frame:
    columns = {}
    for name, vector in frame.columns.items():
        columns[name] = vector.read(start, stop)
    return Frame(columns, frame.key)


def joined(frame: Frame, probe: J, keep_unmatched: bool) -> JoinSelection | None:
    """The pairs of rows of `DT[J(...), j]`."""
    found = None if probe.named else _equal_rows(frame, probe.values)
    if found is None:
        return None
    other = Frame({f"V{at + 1}": from_scalar(value) for at, value in enumerate(probe.values)})
    pairs = [
        Pair(frame.columns[ours], "==", vector, ours, theirs, (theirs,), ours)
        for ours, (theirs, vector) in zip(frame.key, other.columns.items(), strict=False)
    ]
    is_gap = keep_unmatched and found[0] == found[1]
    rows = Rows.at(filled(1, -1, "int32")) if is_gap else Rows.between(*found)
    i_rows = Rows.at(filled(rows.count, 0, "int32"), ascending=True)
    columns = join_columns(frame, other, pairs)
    return JoinSelection(frame, rows, i_rows, columns, () if is_gap else frame.key)
