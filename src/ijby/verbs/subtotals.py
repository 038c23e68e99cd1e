"""One `j`, computed for several groupings of a table."""

from collections.abc import Callable, Mapping
from itertools import compress, product

from ijby.compute.cast import together
from ijby.compute.convert import as_vector
from ijby.compute.exact import family
from ijby.compute.matching import contains
from ijby.data.arrays import check_rows
from ijby.data.frame import Frame, Names
from ijby.data.python import from_scalar
from ijby.data.vector import Vector
from ijby.errors import InvalidError, KindError, LimitError, in_clause, listed, shown
from ijby.expr.nodes import calls_function
from ijby.query.scope import Scope, Wrap
from ijby.query.select import Items, items_of, select
from ijby.query.selection import Selection
from ijby.verbs.groups import GroupColumns, group_columns, groups_of
from ijby.verbs.headings import check_distinct
from ijby.verbs.stack import stacked

MAX_CUBE_COLUMNS = 12
_ID = "grouping"
_ID_BITS = 63


def rollup_sets(names: Names) -> list[Names]:
    return [names[:size] for size in range(len(names), -1, -1)]


def cube_sets(names: Names) -> list[Names]:
    if len(names) > MAX_CUBE_COLUMNS:
        raise LimitError(
            f"a cube of {len(names)} columns has {2 ** len(names):,} groupings, and the limit is "
            f"{MAX_CUBE_COLUMNS} columns. List the ones that you need with groupingsets."
        )
    return [tuple(compress(names, kept)) for kept in product((True, False), repeat=len(names))]


def listed_sets(sets: object, names: Names) -> list[Names]:
    """A lone name is a set of one."""
    if not isinstance(sets, list | tuple) or not sets:
        raise KindError(f'sets is a list such as [["a", "b"], ["a"], []], not {shown(sets)}.')
    result = []
    for given in sets:
        chosen = list(given) if isinstance(given, list | tuple | set | frozenset) else [given]
        if unknown := [one for one in chosen if not isinstance(one, str) or one not in names]:
            raise InvalidError(f"a set has {listed(unknown)}, and by has only {listed(names)}.")
        result.append(tuple(name for name in names if name in chosen))
    return result


def subtotals(
    frame: Frame,
    j: object,
    by: object,
    sets_of: Callable[[Names], list[Names]],
    id: bool,
    label: object,
    wrap: Wrap,
) -> Frame:
    with in_clause("by"):
        columns = group_columns(frame, by, wrap)
        check_distinct([_ID] * id + [*columns.names], 'Name one, as in by={"name": f.x}.')
    if id and len(columns.names) > _ID_BITS:
        raise LimitError(f"id has a bit for each column of by, so there can be {_ID_BITS} at most.")
    sets = sets_of(columns.names)
    totals = _labels(columns, label, may_occur=id)
    with in_clause("j"):
        items = items_of(j)
    parts, nrow = [], 0
    for chosen in sets:
        with in_clause("j"):
            result = _computed(frame, items, columns, chosen, wrap)
        # A j of only group columns leaves the grand total no column to count its one row by.
        size = result.nrow if result.columns or calls_function(items.roots) else 1
        check_rows(nrow := nrow + size, "the result")
        absent = "".join("0" if name in chosen else "1" for name in columns.names)
        heads = [(_ID, from_scalar(int(absent or "0", 2)).repeated(size))] * id
        heads += [
            (name, result.columns[name] if name in chosen else total.repeated(size))
            for name, total in totals.items()
        ]
        parts.append(Frame.of(heads + [*result.columns.items()][len(chosen) :]))
    return stacked(parts)


def _computed(frame: Frame, j: Items, columns: GroupColumns, chosen: Names, wrap: Wrap) -> Frame:
    """SD has the same columns in every grouping."""
    keys = {name: vector for name, vector in columns.named() if name in chosen}
    scope = Scope(Selection.everything(frame), wrap, groups_of(list(keys.values()), frame.nrow))
    scope.keys = {name: vector.take(scope.groups.firsts) for name, vector in keys.items()}
    scope.plain = columns.plain
    result: Frame = select(j, scope, is_grouped=True, one_row=False)
    return result


def _labels(columns: GroupColumns, label: object, may_occur: bool) -> dict[str, Vector]:
    """What each column shows in the rows that total over it."""
    vectors = dict(columns.named())
    totals = {name: vector.blank(1) for name, vector in vectors.items()}
    for name, given in _label_of_each(vectors, label).items():
        with in_clause(f"the label of {shown(name)}"):
            column, totals[name] = together(vectors[name], _constant(given))
            if given is not None and not may_occur and contains(totals[name], column).any():
                raise InvalidError(
                    f"{shown(given)} is also one of its values, so totals would pass for data. "
                    "Choose another, or tell them apart with id=True."
                )
    return totals


def _label_of_each(vectors: dict[str, Vector], label: object) -> Mapping[str, object]:
    """A lone label is for the columns of its own kind."""
    if label is None:
        return {}
    if isinstance(label, Mapping):
        if unknown := [name for name in label if name not in vectors]:
            raise InvalidError(f"label names {listed(unknown)}, and by has {listed(vectors)}.")
        return label
    kind = family(_constant(label).dtype)
    fitting = {name: label for name, vector in vectors.items() if family(vector.dtype) == kind}
    if not fitting:
        raise KindError(
            f"none of {listed(vectors)} can hold the label {shown(label)}. Convert one, as in "
            "by=f.x.astype(str), or give a dict of name -> label."
        )
    return fitting


def _constant(label: object) -> Vector:
    if len(vector := as_vector(label)) != 1:
        raise KindError(f"label is one value, or a dict of name -> value, not {shown(label)}.")
    return vector
