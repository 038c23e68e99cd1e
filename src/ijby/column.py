"""Column: the values of one column, outside any table."""

from collections import deque
from collections.abc import Iterator, Sequence
from typing import Any, Self, overload

import numpy as np
from numpy.typing import DTypeLike

from ijby.compute.convert import as_typed_vector, as_vector
from ijby.data import arrow, python
from ijby.data.arrays import Array
from ijby.data.deferred import Stored
from ijby.data.dtypes import DType, as_dtype
from ijby.data.dtypes import Kind as TypeKind
from ijby.data.vector import HoldsVector
from ijby.errors import InvalidError, KindError, PositionError
from ijby.expr.build import order
from ijby.expr.expression import Expr
from ijby.expr.methods import Methods
from ijby.expr.nodes import Kind, Node
from ijby.io import export, pickling
from ijby.query.evaluate import evaluate_alone
from ijby.verbs.distinct import same_values


class Column(Methods[Any], HoldsVector):
    """Immutable values of one type. It has every method of an expression, and runs it at once.

    Without `dtype`, the type is the one that holds the values exactly.

    >>> Column([1, None]) + 1
    Column([2, None], int64)
    """

    __slots__ = ("_vector",)

    def __init__(self, values: object, dtype: object = None) -> None:
        self._vector = (
            as_vector(values) if dtype is None else as_typed_vector(values, as_dtype(dtype))
        )

    @property
    def _node(self) -> Node:
        return Node(Kind.VALUES, self._vector)

    def _make(self, node: Node) -> Any:
        return run_or_defer(node)

    @property
    def dtype(self) -> DType:
        """Its type.

        >>> str(Column([1]).dtype)
        'int64'
        """
        return self._vector.dtype

    @property
    def shape(self) -> tuple[int]:
        """Its size, as NumPy would give it.

        >>> Column([1, 2]).shape
        (2,)
        """
        return (len(self),)

    @property
    def levels(self) -> tuple[str, ...]:
        """A category's labels, in their order.

        >>> dt.factor(["b", "a"]).levels
        ('a', 'b')
        """
        if self.dtype.kind is not TypeKind.CATEGORY:
            raise KindError(f"only a category has levels, and this is {self.dtype}. Use .unique().")
        return tuple(self._vector.pool.decode())

    def equals(self, other: object) -> bool:
        """Whether it has the same type and values, where missing equals missing.

        >>> Column([1, None]).equals(Column([1, None]))
        True
        """
        return isinstance(other, Column) and same_values(self._vector, other._vector)

    def to_list(self) -> list[Any]:
        """Python's values, with None for missing. Python's times stop at microseconds.

        >>> Column([1, None]).to_list()
        [1, None]
        """
        return python.to_list(self._vector)

    def to_numpy(self) -> Array:
        """A read-only array. Text is objects; integers and booleans with a gap are float64.

        >>> Column([1, None]).to_numpy().tolist()
        [1.0, nan]
        """
        return python.to_numpy(self._vector)

    def to_arrow(self) -> Any:
        """A pyarrow Array.

        >>> Column([1, None]).to_arrow().null_count
        1
        """
        return arrow.to_arrow(self._vector)

    def to_pandas(self) -> Any:
        """A pandas Series. Integers and booleans with a gap get its nullable types.

        >>> str(Column([1, None]).to_pandas().dtype)
        'Int64'
        """
        return export.to_pandas_series(self._vector)

    def to_polars(self) -> Any:
        """A Polars Series.

        >>> Column([1, None]).to_polars().to_list()
        [1, None]
        """
        return export.to_polars_series(self._vector)

    def __len__(self) -> int:
        return len(self._vector)

    def __iter__(self) -> Iterator[Any]:
        return iter(self.to_list())

    @overload
    def __getitem__(self, rows: slice | Sequence[int | bool | None] | Array | order) -> Self: ...
    @overload
    def __getitem__(self, rows: Self) -> Self: ...
    @overload
    def __getitem__(self, rows: object) -> Any: ...
    def __getitem__(self, rows: object) -> Any:
        if type(rows) is tuple and len(rows) == 2 and rows[1] is ...:
            rows = rows[0]  # as scikit-learn takes rows from whatever has a shape
        if not isinstance(rows, int | np.integer) or isinstance(rows, bool):
            return super().__getitem__(rows)
        if not -len(self) <= rows < len(self):
            raise PositionError(
                f"there is no row {rows} among {len(self):,}. Positions start at 0."
            )
        row = int(rows) % len(self)
        return python.item(self._vector.read(row, row + 1))

    def __repr__(self) -> str:
        from ijby.display import column_text

        return column_text(self._vector)

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickled, (pickling.packed(self._vector),)

    def __copy__(self) -> Self:
        return self

    def __deepcopy__(self, memo: dict[int, Any]) -> "Column":
        return Column(pickling.deep_copy(self._vector, memo))

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
        array = self.to_numpy()
        if copy is False and len(array) and not np.may_share_memory(array, self._vector.data):
            raise InvalidError(
                f"NumPy cannot have this {self.dtype} column without a copy, as its values or its "
                "gaps must be converted. Leave out copy=False."
            )
        return np.array(array, dtype, copy=copy)

    def __arrow_c_array__(self, requested_schema: object = None) -> Any:
        return self.to_arrow().__arrow_c_array__(requested_schema)

    def __array_function__(self, function: Any, types: object, args: Any, options: Any) -> Any:
        return function(*_as_arrays(args), **{k: _as_arrays(v) for k, v in options.items()})

    def _unusual_ufunc(
        self, ufunc: np.ufunc, method: str, inputs: tuple[object, ...], options: dict[str, Any]
    ) -> Any:
        return self.__array_function__(getattr(ufunc, method), (), inputs, options)

    def __matmul__(self, other: object) -> Any:
        return self.to_numpy() @ _as_arrays(other)


def _unpickled(packed: pickling.Packed) -> Column:
    return Column(pickling.unpacked(packed))


def _as_arrays(value: Any) -> Any:
    """NumPy would hand a call back for ever if it still found a Column among the arguments."""
    if isinstance(value, Column):
        return value.to_numpy()
    if isinstance(value, tuple):
        return tuple(map(_as_arrays, value))
    return list(map(_as_arrays, value)) if isinstance(value, list | deque) else value


def run_or_defer(node: Node) -> Any:
    """A Column or a value if the node needs no table, and otherwise an expression."""
    if node.free:
        return Expr(node)
    if node.kind is Kind.REDUCTION and type(node.args[0].op) is Stored:
        from ijby.batched.reading import reduction_of_columns

        if (result := reduction_of_columns(node)) is not NotImplemented:
            return result
    value = evaluate_alone(node)
    return python.item(value.vector) if value.is_single else Column(value.vector)
