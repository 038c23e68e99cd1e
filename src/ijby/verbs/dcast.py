"""Long to wide. Each cell is a group, numbered by its place in the result, column by column."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from ijby.compute.cast import as_text, together
from ijby.compute.convert import as_vector, is_column
from ijby.compute.exact import concat
from ijby.compute.grouping import find_groups
from ijby.compute.groups import Groups, whole
from ijby.compute.matching import contains
from ijby.compute.slots import Labels
from ijby.data.arrays import MAX_ROWS, Mask, Positions, allocate, filled, gather, scatter, which
from ijby.data.dtypes import OBJECT
from ijby.data.frame import Frame
from ijby.data.python import item
from ijby.data.vector import Vector
from ijby.errors import (
    InvalidError,
    KindError,
    LimitError,
    checked_flag,
    checked_text,
    in_clause,
    listed,
    shown,
)
from ijby.expr.build import HoldsNode, to_node
from ijby.expr.expand import name_of
from ijby.expr.expression import f
from ijby.expr.nodes import Kind, Node, calls_function, columns_in
from ijby.query.clauses import Item
from ijby.query.scope import Scope, Wrap
from ijby.query.select import computed, expanded, items_of
from ijby.query.selection import Selection
from ijby.query.values import Value, as_rows
from ijby.settings import current
from ijby.verbs.axes import Axis, crossed, factors_of, pairs_of, size_of
from ijby.verbs.groups import GroupColumns, as_by, group_columns
from ijby.verbs.headings import as_headings, check_distinct, check_width, optional_name

_NO_COLUMNS = GroupColumns((), [], ())
_NAME_EACH = 'Name each value, as in {"low": f.x.min(), "high": f.x.max()}.'


class Options(NamedTuple):
    fill: object
    drop: tuple[bool, bool]  # for rows, and for cols
    sep: str
    margins: str | None

    @staticmethod
    def checked(fill: object, drop: object, sep: str, margins: str | bool | None) -> "Options":
        fills = fill.values() if isinstance(fill, Mapping) else [fill]
        if any(is_column(one) or callable(one) or isinstance(one, HoldsNode) for one in fills):
            raise KindError(f"fill is a constant, or a dict of one for each value: {shown(fill)}.")
        first, second = drop if isinstance(drop, tuple | list) and len(drop) == 2 else (drop, drop)
        drops = checked_flag("drop", first), checked_flag("drop", second)
        return Options(
            fill, drops, checked_text("sep", sep), optional_name("margins", margins, "Total")
        )


class _Side(NamedTuple):
    columns: GroupColumns
    axis: Axis


class _Cells(NamedTuple):
    """Some values, and the cell of each. No two share one."""

    values: Vector
    places: Positions


def dcast(
    frame: Frame, rows: object, cols: object, value: object, options: Options, wrap: Wrap
) -> Frame:
    if isinstance(rows, str) and "~" in rows and rows not in frame.columns:
        raise InvalidError(
            'R\'s formula a + b ~ c is two arguments: dcast(["a", "b"], "c", value).'
        )
    with in_clause("cols"):
        across = group_columns(frame, cols, wrap)
    with in_clause("rows"):
        down = group_columns(
            frame, _others(frame, cols, value, wrap) if rows is ... else rows, wrap
        )
    scope = Scope(Selection.everything(frame), wrap)
    scope.plain = down.plain + across.plain
    with in_clause("value"):
        items = _items(value, scope)
    side, top = _sides(down, across, len(items), options, frame.nrow)
    headings = _headings(top.axis, options)
    _new_names(side, headings, [_name(*item, at) for at, item in enumerate(items)], options)
    heads = dict(zip(down.names, side.axis.heads, strict=True))
    if options.margins is not None:
        heads = {name: _with_label(name, head, options.margins) for name, head in heads.items()}
    with in_clause("value"):
        cells = _all_cells(scope, items, side, top, options.margins is not None)
    names = _new_names(side, headings, list(cells), options)
    shape = _extent(top, options.margins is not None), _extent(side, options.margins is not None)
    fills = _fills(cells, options.fill)
    vectors = []
    for name, placed in cells.items():
        with in_clause(f"the fill of {shown(name)}"):
            vectors += _laid_out(placed, fills.get(name), *shape)
    key = down.names if options.margins is None else ()
    return Frame(heads | dict(zip(names, vectors, strict=True)), key)


def _others(frame: Frame, cols: object, value: object, wrap: Wrap) -> list[str]:
    """R's `...`: the columns that neither `cols` nor `value` reads."""
    scope = Scope(Selection.everything(frame), wrap)
    items = [*expanded(as_by(cols).items, scope)[0], *_items(value, scope)]
    if calls_function(node for _, node in items):
        raise InvalidError("... cannot tell which columns a function reads. Name the rows' own.")
    read = {column.op for _, node in items for column in columns_in(node)}
    return [name for name in frame.columns if name not in read]


def _items(value: object, scope: Scope) -> list[Item]:
    if isinstance(value, Mapping):
        value = {name: f[one] if isinstance(one, str) else one for name, one in value.items()}
    items = [] if value is None else expanded(items_of(value).items, scope)[0]
    if not items:
        raise InvalidError("name a column for the cells, or a reduction such as N or f.x.sum().")
    return items


def _name(name: str | None, node: Node | None, at: int) -> str:
    return ((node and name_of(node)) or f"V{at + 1}") if name is None else name


def _sides(
    down: GroupColumns, across: GroupColumns, values: int, options: Options, nrow: int
) -> tuple[_Side, _Side]:
    if not down.names and not across.names:
        raise InvalidError("dcast needs a column in rows or in cols.")
    with in_clause("cols"):
        top = factors_of(across.vectors, options.drop[1])
    width = size_of(top) * values
    check_width(width, f"a dcast by {listed(across.names)}", "Swap rows and cols, or bin them.")
    with in_clause("rows"):
        side = factors_of(down.vectors, options.drop[0])
    height, totals = size_of(side), options.margins is not None
    if (height + totals) * max(width + totals * values, 1) > MAX_ROWS:
        raise LimitError(
            f"the dcast would have {height:,} x {width:,} cells, and the limit is {MAX_ROWS:,}. "
            "Filter first, or keep the table long with by(...)."
        )
    return _Side(down, crossed(side, nrow)), _Side(across, crossed(top, nrow))


def _headings(top: Axis, options: Options) -> list[str] | None:
    """None if there are no cols."""
    if not top.heads:
        return None
    headings = list(map(options.sep.join, zip(*map(as_headings, top.heads), strict=True)))
    return headings if options.margins is None else [*headings, options.margins]


def _new_names(
    side: _Side, headings: list[str] | None, values: list[str], options: Options
) -> list[str]:
    check_distinct(values, _NAME_EACH)
    if headings is None or len(values) == 1:
        names = values if headings is None else headings
    else:
        names = [f"{value}{options.sep}{heading}" for value in values for heading in headings]
    check_distinct(
        [*side.columns.names, *names],
        'Choose another sep or margins, or rename a column of rows, as in rows={"name": f.x}.',
    )
    return names


def _with_label(name: str, head: Vector, label: str) -> Vector:
    head, total = head if head.dtype.is_text else as_text(head), as_vector(label)
    if contains(head, total)[0]:
        raise InvalidError(f"{shown(label)} is a value of {shown(name)}. Choose other margins.")
    return concat(together(head, total))


def _extent(side: _Side, margins: bool) -> int:
    return side.axis.size + (margins and bool(side.columns.names))


def _all_cells(
    scope: Scope, items: list[Item], side: _Side, top: _Side, margins: bool
) -> dict[str, _Cells]:
    """A margin is the reduction of its own rows, so the total of means is their true mean."""
    if not margins:
        return _cells(scope, items, side, top, must_reduce=False)
    blocks = [
        _cells(scope, items, down, across, must_reduce=True)
        for down, across in product(_with_total(side), _with_total(top))
    ]
    cells = {}
    # A function that returns only None in a margin names no value there.
    typed = (name for block in blocks for name in block if not block[name].values.is_untyped())
    for name in dict.fromkeys([*blocks[0], *typed]):
        values, places = zip(*(block[name] for block in blocks if name in block), strict=True)
        cells[name] = _Cells(concat(values), np.concatenate(places))
    return cells


def _with_total(side: _Side) -> list[_Side]:
    """With a further place at the end; and then with every row in that place."""
    if not side.columns.names:
        return [side]
    longer = side.axis._replace(size=side.axis.size + 1)
    last = filled(len(longer.places), side.axis.size, np.int32)
    return [side._replace(axis=longer), _Side(_NO_COLUMNS, longer._replace(places=last))]


def _cells(
    table: Scope, items: list[Item], side: _Side, top: _Side, must_reduce: bool
) -> dict[str, _Cells]:
    places = pairs_of(top.axis, side.axis)
    groups, occupied = _occupied(places, top.axis.size * side.axis.size)
    if not groups.count:  # a function is not called then, and would leave its columns out
        items = [(name, to_node(None) if n.kind is Kind.FUNCTION else n) for name, n in items]
    scope = Scope(table.selection, table.wrap, groups)
    scope.plain = table.plain
    keys = [*side.columns.named(), *top.columns.named()]
    if calls_function(node for _, node in items):
        scope.keys = {name: vector.take(groups.firsts) for name, vector in keys}
    results = computed(items, scope)[0]
    if must_reduce and not all(result.value.is_single for result in results):
        raise InvalidError("margins need a reduction to total by, such as f.x.sum().")
    names = [_name(name, node, at) for at, (name, _, node) in enumerate(results)]
    check_distinct(names, _NAME_EACH)
    cells = {}
    for name, (_, value, _) in zip(names, results, strict=True):
        if value.is_single:
            cells[name] = _Cells(value.vector.repeated(groups.count), occupied)
        elif value.groups is groups and groups.count == groups.nrow:
            cells[name] = _Cells(value.vector, places)
        else:
            vector, owners = _one_at_most(value, groups, keys)
            cells[name] = _Cells(vector, gather(occupied, owners.ids))
    return cells


def _occupied(places: Positions, size: int) -> tuple[Groups, Positions]:
    """The cells that have rows, and their places. Unless most are empty, the places are slots."""
    if size <= len(places) * current.direct_slots_per_row:
        labels = Labels.of(places, size)
        firsts, count = labels.first_rows()
        occupied = which(firsts >= 0)
        return whole(len(places)) if count == 1 else Groups(labels, occupied), occupied
    groups = find_groups([Vector.of(places)])
    return groups, gather(places, groups.firsts)


def _one_at_most(
    value: Value, cells: Groups, keys: Sequence[tuple[str, Vector]]
) -> tuple[Vector, Groups]:
    vector, groups = as_rows(value, cells.count)
    if groups.sizes.max(initial=0) > 1:
        worst = int(groups.sizes.argmax())
        row = int(cells.firsts[worst])
        cell = ", ".join(f"{name}={shown(item(column, row))}" for name, column in keys)
        raise InvalidError(
            f"the cell {cell} has {groups.sizes[worst]:,} values. Reduce them, as with "
            "f.x.sum() or f.x.first(), or add a column that tells them apart, as rowid does."
        )
    return vector, groups


def _fills(cells: dict[str, _Cells], fill: object) -> Mapping[str, object]:
    fills = fill if isinstance(fill, Mapping) else dict.fromkeys(cells, fill)
    if unknown := [name for name in fills if name not in cells]:
        raise InvalidError(f"fill names {listed(unknown)}, and the values are {listed(cells)}.")
    return fills


def _laid_out(cells: _Cells, fill: object, width: int, height: int) -> list[Vector]:
    """The columns are slices of one buffer, so that each value is moved once."""
    values, absent = cells.values, cells.values.blank(1)
    if fill is not None:
        values, absent = together(values, as_vector(fill))
    size, has_gaps = width * height, len(values) < width * height
    if values.dtype is OBJECT:
        data = absent.data.repeat(size)
        data[cells.places] = values.data
    else:
        storage = values.data.dtype
        data = filled(size, absent.data[0], storage) if has_gaps else allocate(size, storage)
        scatter(values.data, cells.places, data)
    masks: Iterable[Mask | None] = [None] * width
    unfilled = has_gaps and values.dtype.is_masked and absent.missing() is not None
    if unfilled or values.mask is not None:
        own = filled(len(values), False, np.bool_) if values.mask is None else values.mask
        masks = scatter(own, cells.places, filled(size, unfilled, np.bool_)).reshape(width, height)
    return list(map(values.like, data.reshape(width, height), masks))
