"""The operators of expressions and Columns, and NumPy's ufuncs on them."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NoReturn, Self

import numpy as np

from ijby.compute import arithmetic, compare, logic
from ijby.errors import InvalidError, KindError, checked_count, no_such_method
from ijby.expr.build import HoldsNode, call
from ijby.expr.nodes import Kind, Node

_HABITS = {
    "alias": 'a dict in j, {"name": expression}',
    "apply": ".map(function) for each value, or dt.apply(function, x) for each group",
    "bfill": '.nafill("nocb")',
    "cast": ".astype(type)",
    "contains": ".like(regex)",
    "dropna": "x[x.notna()]",
    "exp": "np.exp(x)",
    "ffill": '.nafill("locf")',
    "fill_null": ".fillna(value)",
    "filter": "x[condition]",
    "idxmax": ".argmax()",
    "idxmin": ".argmin()",
    "is_in": ".isin(values)",
    "is_null": ".isna()",
    "isnull": ".isna()",
    "lag": ".shift(1)",
    "lead": ".shift(-1)",
    "len": "N",
    "log": "np.log(x)",
    "n_unique": ".uniqueN()",
    "nlargest": ".topn(n)",
    "notnull": ".notna()",
    "nunique": ".uniqueN()",
    "rank": "dt.frank(x)",
    "replace": ".map({old: new})",
    "sd": ".std()",
    "size": "N in a query, or len(column)",
    "sort_values": ".sort()",
    "sqrt": "np.sqrt(x)",
    "tolist": ".to_list()",
    "value_counts": 'DT[:, N, by("x")]',
    "values": ".to_numpy()",
    "where": "dt.fifelse(test, yes, no)",
    "cat": ".droplevels(), .relevel(label) or dt.factor(x, levels)",
    **{f"cum_{name}": f".cum{name}()" for name in ("sum", "prod", "min", "max")},
    **dict.fromkeys(("ewm", "ewma"), ".ewm_mean(alpha=...)"),
    "expanding": ".frollmean(N, partial=True), or .cumsum() and its like",
    "rolling": ".frollmean(n), .frollsum(n) and so on, with index=f.t for a span of time",
    **{
        f"rolling_{theirs}{by}": f".froll{ours}(n{index})"
        for theirs, ours in (
            *((name, name) for name in ("sum", "mean", "min", "max", "median", "var")),
            ("std", "sd"),
        )
        for by, index in (("", ""), ("_by", ", index=f.t"))
    },
    **dict.fromkeys(("rolling_map", "rolling_apply"), ".frollapply(n, function)"),
    "frollstd": ".frollsd(n)",
    "frolladapt": ".frollmean(span, index=f.t)",
    "split": ".tstrsplit(sep, names)",
    **{name: f".str.{name}()" for name in ("lower", "upper", "strip", "startswith", "endswith")},
    **{name: f".dt.{name}()" for name in ("year", "month", "hour", "date", "strftime")},
    "day": ".dt.mday()",
}


def operation(op: str, left: object, right: object) -> Node:
    if op in compare.OPERATORS and (left is None or right is None):
        raise InvalidError(
            "a comparison with None is missing in every row. Test for it with .isna() or .notna()."
        )
    function: Callable[..., Any] = logic.logical
    if op in compare.OPERATORS:
        function = compare.compare
    elif op in arithmetic.UFUNCS:
        function = arithmetic.arithmetic
    return call(Kind.EACH_ROW, function, op, left, right, op=op)


class _OnClassOnly:
    """A method that an instance shows as None.

    Ufuncs look for `__array_ufunc__` on the class. The operators of a masked array look on the
    instance, and leave the work to the other operand only if they find None.
    """

    def __init__(self, method: Callable[..., Any]) -> None:
        self._method = method

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        return self._method if instance is None else None


class Operators(HoldsNode):
    """Builds a node for each operator, and leaves what becomes of it to `_make`."""

    __slots__ = ()
    __hash__ = None  # type: ignore[assignment]
    __pandas_priority__ = 5000  # so that `series + expression` comes here

    def _make(self, node: Node) -> Any:
        raise NotImplementedError

    def _call(
        self, kind: Kind, function: Callable[..., Any], label: str, /, *args: object, **options: Any
    ) -> Self:
        result: Self = self._make(call(kind, function, label, self, *args, **options))
        return result

    def _each(
        self, function: Callable[..., Any], label: str, /, *args: object, **options: Any
    ) -> Self:
        return self._call(Kind.EACH_ROW, function, label, *args, **options)

    def _operate(self, op: str, left: object, right: object) -> Self:
        result: Self = self._make(operation(op, left, right))
        return result

    def __add__(self, other: object) -> Self:
        return self._operate("+", self, other)

    def __radd__(self, other: object) -> Self:
        return self._operate("+", other, self)

    def __sub__(self, other: object) -> Self:
        return self._operate("-", self, other)

    def __rsub__(self, other: object) -> Self:
        return self._operate("-", other, self)

    def __mul__(self, other: object) -> Self:
        return self._operate("*", self, other)

    def __rmul__(self, other: object) -> Self:
        return self._operate("*", other, self)

    def __truediv__(self, other: object) -> Self:
        return self._operate("/", self, other)

    def __rtruediv__(self, other: object) -> Self:
        return self._operate("/", other, self)

    def __floordiv__(self, other: object) -> Self:
        return self._operate("//", self, other)

    def __rfloordiv__(self, other: object) -> Self:
        return self._operate("//", other, self)

    def __mod__(self, other: object) -> Self:
        return self._operate("%", self, other)

    def __rmod__(self, other: object) -> Self:
        return self._operate("%", other, self)

    def __pow__(self, other: object) -> Self:
        return self._operate("**", self, other)

    def __rpow__(self, other: object) -> Self:
        return self._operate("**", other, self)

    def __and__(self, other: object) -> Self:
        return self._operate("&", self, other)

    def __rand__(self, other: object) -> Self:
        return self._operate("&", other, self)

    def __or__(self, other: object) -> Self:
        return self._operate("|", self, other)

    def __ror__(self, other: object) -> Self:
        return self._operate("|", other, self)

    def __xor__(self, other: object) -> Self:
        return self._operate("^", self, other)

    def __rxor__(self, other: object) -> Self:
        return self._operate("^", other, self)

    def __eq__(self, other: object) -> Self:  # type: ignore[override]
        return self._operate("==", self, other)

    def __ne__(self, other: object) -> Self:  # type: ignore[override]
        return self._operate("!=", self, other)

    def __lt__(self, other: object) -> Self:
        return self._operate("<", self, other)

    def __le__(self, other: object) -> Self:
        return self._operate("<=", self, other)

    def __gt__(self, other: object) -> Self:
        return self._operate(">", self, other)

    def __ge__(self, other: object) -> Self:
        return self._operate(">=", self, other)

    def __neg__(self) -> Self:
        return self._each(arithmetic.negate, "-")

    def __pos__(self) -> Self:
        return self

    def __invert__(self) -> Self:
        return self._each(logic.invert, "~")

    def __abs__(self) -> Self:
        return self._each(arithmetic.absolute, "abs")

    def __round__(self, n: int = 0) -> Self:
        return self._each(arithmetic.rounded, ".round", digits=checked_count("n", n))

    def __bool__(self) -> NoReturn:
        raise KindError(
            "an expression or Column has a value for each row, so it is neither true nor false.\n"
            "  For `and`, `or` and `not`, write &, | and ~, with each comparison in parentheses:\n"
            "      (f.a > 1) & (f.b < 2)\n"
            "  For `1 < f.a < 2`, write f.a.between(1, 2). For `f.a in values`, f.a.isin(values).\n"
            "  For `if`, write dt.fifelse(test, yes, no), or reduce with .any() or .all()."
        )

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: object, **options: Any) -> Any:
        if method != "__call__" or options or ufunc.nout != 1 or ufunc.signature:
            return self._unusual_ufunc(ufunc, method, inputs, options)
        if ufunc in _OPERATOR_OF:
            return self._make(operation(_OPERATOR_OF[ufunc], *inputs))
        if ufunc is np.square:
            return self._make(operation("*", inputs[0], inputs[0]))
        function, settings = _OWN_VERSION_OF.get(ufunc, (arithmetic.apply_ufunc, {"ufunc": ufunc}))
        label = "-" if ufunc is np.negative else f"np.{ufunc.__name__}"
        return self._make(call(Kind.EACH_ROW, function, label, *inputs, **settings))

    def _unusual_ufunc(
        self, ufunc: np.ufunc, method: str, inputs: tuple[object, ...], options: dict[str, Any]
    ) -> Any:
        raise KindError(
            f"np.{ufunc.__name__} works on an expression only as a plain call with one result. "
            "For anything else, use it in a function: lambda x: ..."
        )

    if not TYPE_CHECKING:
        __array_ufunc__ = _OnClassOnly(__array_ufunc__)

        def __getattr__(self, name: str) -> NoReturn:
            raise (
                AttributeError(name)
                if name.startswith("_")
                else no_such_method(self, name, _HABITS)
            )


_OPERATOR_OF: dict[np.ufunc, str] = {
    **{ufunc: op for op, ufunc in (arithmetic.UFUNCS | compare.OPERATORS).items()},
    **dict.fromkeys((np.logical_and, np.bitwise_and), "&"),
    **dict.fromkeys((np.logical_or, np.bitwise_or), "|"),
    **dict.fromkeys((np.logical_xor, np.bitwise_xor), "^"),
}
_OWN_VERSION_OF: dict[np.ufunc, tuple[Callable[..., Any], dict[str, Any]]] = {
    np.negative: (arithmetic.negate, {}),
    np.absolute: (arithmetic.absolute, {}),
    np.logical_not: (logic.invert, {}),
    np.invert: (logic.invert, {}),
    np.isnan: (logic.isna, {}),
    np.isnat: (logic.isna, {}),
    np.minimum: (logic.extreme, {"op": "<", "skipna": False}),
    np.maximum: (logic.extreme, {"op": ">", "skipna": False}),
    np.fmin: (logic.extreme, {"op": "<", "skipna": True}),
    np.fmax: (logic.extreme, {"op": ">", "skipna": True}),
}
