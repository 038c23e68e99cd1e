"""Calls a user's function once for each group, on slices of columns that are gathered once."""

import inspect
from collections.abc import Callable, Iterable, Iterator
from itertools import islice, repeat, starmap
from time import monotonic
from typing import Any

from ijby.compute.groups import Groups
from ijby.data.dtypes import DType
from ijby.data.frame import Frame
from ijby.data.python import item, to_list, to_numpy
from ijby.data.rows import Rows
from ijby.data.vector import Vector
from ijby.errors import ColumnError, KindError, no_such_column, shown
from ijby.expr.nodes import Kind, Node
from ijby.progress import Progress
from ijby.query.returns import Returned, collect
from ijby.query.scope import Scope
from ijby.query.values import Shape, Value, as_rows

_LARGEST_BATCH = 64
_QUICK_SECONDS = 0.02
_SYMBOLS = ("N", "I", "GRP", "NGRP")
_JOIN_PREFIXES = {"x_": "fx", "i_": "fi"}
_SCALAR_HABITS = (
    "truth value of an array",
    "converted to Python scalars",
    "'numpy.ndarray' object has no attribute",
    "unhashable type: 'numpy.ndarray'",
    "not numpy.ndarray",
    "not 'numpy.ndarray'",
)


def call_function(node: Node, args: list[Value], scope: Scope) -> Returned:
    """Without arguments, the function's parameters name what it gets."""
    function = node.op
    if node.args:
        streams = [_argument(arg, value, scope) for arg, value in zip(node.args, args, strict=True)]
        given = [value.vector.dtype for value in args]
    else:
        function, streams, given = _by_parameters(function, scope)
    count = scope.groups.count
    results: list[Any] = []
    try:
        calls = map(function, *streams) if streams else starmap(function, repeat((), count))
        _make_calls(calls, count, results)
    except Exception as error:
        _explain(error, scope, len(results))
        raise
    if node.options.get("invisible"):
        results = [None] * count
    return collect(results, whole_j=node.options.get("whole_j", False), given=given)


def _make_calls(calls: Iterator[Any], count: int, results: list[Any]) -> None:
    """In batches, which grow while they are quick, so that quick calls do not pay for a bar."""
    size = 1
    with Progress("groups", count, "group") as progress:
        while (done := len(results)) < count:
            size, start = min(size, count - done), monotonic()
            results.extend(islice(calls, size))
            if len(results) < done + size:  # which is all that `extend` shows of a StopIteration
                raise RuntimeError("the function raised StopIteration")
            progress.advance(size)
            size = min(2 * size, _LARGEST_BATCH) if monotonic() - start < _QUICK_SECONDS else 1


def _explain(error: Exception, scope: Scope, group: int) -> None:
    if scope.keys and group < scope.groups.count:
        values = ", ".join(f"{name}={shown(item(v, group))}" for name, v in scope.keys.items())
        number = scope.first_group + group
        error.add_note(f"ijby: in group {number:,} of {scope.group_total:,}, where {values}.")
    if any(habit in str(error) for habit in _SCALAR_HABITS):
        error.add_note(
            "ijby: a function gets each column as a whole array. "
            "To call it on one value at a time, write f.x.map(function)."
        )


def _by_parameters(
    function: Callable[..., Any], scope: Scope
) -> tuple[Callable[..., Any], list[Iterable[Any]], list[DType]]:
    """The function as it is to be called, what it gets, and the types of the columns among that."""
    try:
        parameters = inspect.signature(function).parameters.values()
    except (ValueError, TypeError):
        raise KindError(
            f"{shown(function)} does not tell the names of its parameters. "
            "Pass it columns by position: dt.apply(function, f.x)."
        ) from None
    streams: list[Iterable[Any]] = []
    keywords: list[str] = []
    for parameter in parameters:
        if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            continue
        stream = _named_stream(parameter.name, scope)
        if stream is None and parameter.default is parameter.empty:
            raise _no_such_parameter(parameter.name, scope)
        if parameter.kind is parameter.KEYWORD_ONLY:
            if stream is None:
                continue
            keywords.append(parameter.name)
        streams.append(repeat(parameter.default, scope.groups.count) if stream is None else stream)
    columns = filter(None, (_column_named(parameter.name, scope) for parameter in parameters))
    given = [scope.selection.source(*column).vector.dtype for column in columns]
    split = len(streams) - len(keywords)

    def with_keywords(*args: Any) -> Any:
        return function(*args[:split], **dict(zip(keywords, args[split:], strict=True)))

    return with_keywords if keywords else function, streams, given


def _no_such_parameter(name: str, scope: Scope) -> ColumnError:
    missing = no_such_column(name, scope.selection.sources("f"))
    return ColumnError(
        f"a function's parameters name the columns that it gets, but {missing} For the group as a "
        "table, name it SD; to pass columns by position, write dt.apply(function, f.x)."
    )


def _named_stream(name: str, scope: Scope) -> Iterable[Any] | None:
    """What a parameter gets in each group, or None if its name means nothing."""
    if name == "SD":
        return _tables(scope)
    if name == "BY":
        rows = zip(*map(to_list, scope.keys.values()), strict=True) if scope.keys else [()]
        return (dict(zip(scope.keys, row, strict=True)) for row in rows)
    if name in _SYMBOLS:
        return _stream(scope.symbol(name), scope)
    column = _column_named(name, scope)
    return column and _column_stream(*column, scope)


def _column_named(name: str, scope: Scope) -> tuple[str, str] | None:
    """The table, as "f", "fx" or "fi", and the column in it that a parameter stands for."""
    selection = scope.selection
    if name in selection.sources("f"):
        return "f", name
    table, name = _JOIN_PREFIXES.get(name[:2], ""), name[2:]
    return (
        (table, name) if table and selection.is_join and name in selection.sources(table) else None
    )


def _argument(node: Node, value: Value, scope: Scope) -> Iterable[Any]:
    node = node.args[0] if node.kind is Kind.KEY else node
    if node.kind is Kind.COLUMN:
        return _column_stream(node.label, node.op, scope)
    return _stream(value, scope)


def _column_stream(table: str, name: str, scope: Scope) -> Iterator[Any]:
    """Its dtype depends on the whole column, so that it does not vary with `i`."""
    vector, groups = as_rows(scope.column(table, name), scope.groups.count)
    gaps = vector.dtype.is_whole and scope.may_be_missing(scope.selection.source(table, name))
    return _slices(vector, groups, gaps)


def _stream(value: Value, scope: Scope) -> Iterable[Any]:
    count = scope.groups.count
    if value.is_single:
        return to_list(value.vector.repeated(count))
    if value.shape is Shape.LISTED:
        return repeat(to_numpy(value.vector), count)
    return _slices(*as_rows(value, count), None)


def _slices(vector: Vector, groups: Groups, has_missing: bool | None) -> Iterator[Any]:
    array = to_numpy(groups.arranged(vector), has_missing)
    offsets = groups.offsets.tolist()
    return map(array.__getitem__, map(slice, offsets, offsets[1:]))


def _tables(scope: Scope) -> Iterator[Any]:
    selection, groups = scope.selection, scope.groups
    names = [name for name in selection.frame.columns if name not in scope.plain]
    columns = {n: groups.arranged(selection.values(selection.source("f", n))) for n in names}
    frame = Frame(columns, () if scope.keys else selection.key)
    offsets = groups.offsets.tolist()
    return map(scope.wrap, map(frame.take, map(Rows.between, offsets, offsets[1:])))
