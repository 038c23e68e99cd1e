"""Gathers what a user's function returned for each group into columns."""

from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from ijby.compute.convert import as_frame, as_vector, is_column, is_table
from ijby.compute.exact import concat
from ijby.compute.groups import Runs
from ijby.compute.zones import with_zone_again
from ijby.data.arrays import Mask
from ijby.data.dtypes import DType
from ijby.data.frame import checked_name
from ijby.data.python import from_numpy, from_values
from ijby.errors import InvalidError, KindError, listed, shown
from ijby.expr.build import HoldsNode
from ijby.query.values import Shape, Value


class Returned(NamedTuple):
    """Either one unnamed `value` or named `columns`, or neither if no call returned anything.

    `silent` marks the groups for which a function that is the whole of `j` returned None.
    """

    value: Value | None
    columns: dict[str, Value]
    silent: Mask | None = None

    def single(self) -> Value:
        if self.columns:
            raise KindError(
                f"a function returned the columns {listed(self.columns)} where one is needed. "
                "Use it without a name of its own, as in DT[:, function] or let(function)."
            )
        return self.value or Value(from_values([None]), Shape.CONSTANT)


def collect(results: list[Any], whole_j: bool, given: list[DType]) -> Returned:
    """`given` has the types of the columns that the function got."""
    examples = _examples(results)
    for example in examples:
        if isinstance(example, HoldsNode) and example._node.free:
            raise KindError(
                f"a function returned the expression {example!r}. It gets arrays and must "
                "return values; use the expression on its own, without the function."
            )
    silent = None
    if whole_j and type(None) in map(type, examples):
        silent = np.array([result is None for result in results])
    examples = [example for example in examples if example is not None]
    if not results or (whole_j and not examples):
        return Returned(None, {}, silent)
    tables = [isinstance(example, Mapping) or is_table(example) for example in examples]
    if not any(tables):
        return Returned(_column(results, silent, given), {}, silent)
    if not all(tables):
        other = examples[tables.index(False)]
        raise KindError(
            f"a function returned columns for one group and {shown(other)} for another."
        )
    return Returned(None, _columns(results, silent, given), silent)


def _examples(results: Sequence[Any]) -> list[Any]:
    """One result of each type."""
    return list(dict(zip(map(type, results), results, strict=True)).values())


def _columns(results: list[Any], silent: Mask | None, given: list[DType]) -> dict[str, Value]:
    tables = [
        result if result is None or isinstance(result, Mapping) else as_frame(result).columns
        for result in results
    ]
    first = next((table for table in tables if table), {})
    for table in tables:
        if table is not None and table.keys() != first.keys():
            raise InvalidError(
                f"a function returned the columns {listed(first)} for one group and "
                f"{listed(table)} for another. Return the same ones, with None for a gap."
            )
    return {
        checked_name(name): _column([table and table[name] for table in tables], silent, given)
        for name in first
    }


def _is_rows(result: object) -> bool:
    return is_column(result) and not isinstance(result, tuple)


def _column(results: list[Any], silent: Mask | None, given: list[DType]) -> Value:
    value = _stacked(results, silent)
    return Value(with_zone_again(value.vector, results, given), value.shape, value.groups)


def _stacked(results: list[Any], silent: Mask | None) -> Value:
    examples = _examples(results)
    kinds = set(map(type, examples))
    if np.ndarray not in kinds and not any(map(_is_rows, examples)):
        if silent is None:
            return Value(from_values(results), Shape.PER_GROUP)
        present = [result for result, gone in zip(results, silent, strict=True) if not gone]
        return Value(from_values(present), Shape.ROWS, Runs.of_sizes(~silent))

    if silent is not None:
        results = [[] if gone else result for result, gone in zip(results, silent, strict=True)]
    if (
        kinds == {np.ndarray}
        and len({(r.dtype, r.ndim) for r in results}) == 1
        and results[0].ndim < 2
    ):
        if results[0].ndim == 0:
            return Value(from_numpy(np.concatenate(results, axis=None)), Shape.PER_GROUP)
        vector = from_numpy(np.concatenate(results))
    elif all(type(result) is list for result in results):
        vector = from_values(list(chain.from_iterable(results)))
    else:
        results = [
            as_vector(r) if _is_rows(r) or type(r) is np.ndarray else from_values([r])
            for r in results
        ]
        vector = concat(results)
    return Value(vector, Shape.ROWS, Runs.of_sizes(np.fromiter(map(len, results), np.int32)))
