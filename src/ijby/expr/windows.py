"""The rolling windows of expressions and Columns."""

import math
from collections.abc import Callable
from numbers import Real
from typing import Any, Self

from ijby.compute import windows
from ijby.errors import InvalidError, KindError, check_choice, checked_flag, shown
from ijby.expr.build import named_nodes, to_node
from ijby.expr.nodes import Kind, Node
from ijby.expr.operators import Operators
from ijby.keywords import methods_check_keywords


@methods_check_keywords
class WindowMethods(Operators):
    __slots__ = ()

    def _rolling(
        self,
        op: Callable[..., Any],
        label: str,
        n: object,
        align: str,
        partial: bool,
        skipna: bool,
        index: object,
        fill: object,
        **options: Any,
    ) -> Self:
        check_choice("align", align, ("right", "left", "center"))
        width = to_node(n)
        is_fixed = width.kind is Kind.CONSTANT
        if is_fixed and width.op.missing() is not None:
            raise InvalidError(f"{label} needs the width of its window, not {shown(n)}.")
        columns = [] if is_fixed else [width]
        if index is not None:
            if len(indexes := named_nodes([index])) != 1:
                raise InvalidError(f"index= is one column, not {shown(index)}.")
            columns += indexes
        if (padding := to_node(fill)).kind is not Kind.CONSTANT:
            raise KindError(f"fill is one value, such as 0, not {shown(fill)}.")
        options["window"] = windows.Window(
            width.op if is_fixed else None,
            align,
            checked_flag("partial", partial),
            None if fill is None else padding.op,
        )
        options["skipna"] = checked_flag("skipna", skipna)
        node = Node(Kind.IN_ROW_ORDER, op, f".{label}", (self._node, *columns), options)
        result: Self = self._make(node)
        return result

    def _roll(
        self,
        name: str,
        n: object,
        align: str,
        partial: bool,
        skipna: bool,
        index: object,
        fill: object,
    ) -> Self:
        return self._rolling(windows.roll, name, n, align, partial, skipna, index, fill, name=name)

    def frollsum(
        self,
        n: object,
        align: str = "right",
        partial: bool = False,
        skipna: bool = False,
        index: object = None,
        fill: object = None,
    ) -> Self:
        """The sum of each row and the n - 1 before it, as a float.

        `n` may be an expression, with a width for each row. With `index`, it is a span of that
        column's values, such as a timedelta. `align` is the row's place in its window: "right",
        "left" or "center". A window that passes an end of the group gives `fill`, unless
        `partial`. One that holds a missing value gives a missing value, unless `skipna`.

        >>> Column([1, 2, 6]).frollsum(2)
        Column([None, 3.0, 8.0], float64)
        """
        return self._roll("frollsum", n, align, partial, skipna, index, fill)

    def frollmean(
        self,
        n: object,
        align: str = "right",
        partial: bool = False,
        skipna: bool = False,
        index: object = None,
        fill: object = None,
    ) -> Self:
        """The mean of each window. The options are those of `frollsum`.

        >>> Column([1, 2, 6]).frollmean(2)
        Column([None, 1.5, 4.0], float64)
        """
        return self._roll("frollmean", n, align, partial, skipna, index, fill)

    def frollmin(
        self,
        n: object,
        align: str = "right",
        partial: bool = False,
        skipna: bool = False,
        index: object = None,
        fill: object = None,
    ) -> Self:
        """The least value of each window. The options are those of `frollsum`.

        >>> Column([1, 2, 6]).frollmin(2)
        Column([None, 1.0, 2.0], float64)
        """
        return self._roll("frollmin", n, align, partial, skipna, index, fill)

    def frollmax(
        self,
        n: object,
        align: str = "right",
        partial: bool = False,
        skipna: bool = False,
        index: object = None,
        fill: object = None,
    ) -> Self:
        """The greatest value of each window. The options are those of `frollsum`.

        >>> Column([1, 2, 6]).frollmax(2)
        Column([None, 2.0, 6.0], float64)
        """
        return self._roll("frollmax", n, align, partial, skipna, index, fill)

    def frollmedian(
        self,
        n: object,
        align: str = "right",
        partial: bool = False,
        skipna: bool = False,
        index: object = None,
        fill: object = None,
    ) -> Self:
        """The median of each window. The options are those of `frollsum`.

        >>> Column([1, 2, 9]).frollmedian(3, partial=True)
        Column([1.0, 1.5, 2.0], float64)
        """
        return self._roll("frollmedian", n, align, partial, skipna, index, fill)

    def frollvar(
        self,
        n: object,
        align: str = "right",
        partial: bool = False,
        skipna: bool = False,
        index: object = None,
        fill: object = None,
    ) -> Self:
        """The sample variance of each window. The options are those of `frollsum`.

        >>> Column([1, 2, 6]).frollvar(2)
        Column([None, 0.5, 8.0], float64)
        """
        return self._roll("frollvar", n, align, partial, skipna, index, fill)

    def frollsd(
        self,
        n: object,
        align: str = "right",
        partial: bool = False,
        skipna: bool = False,
        index: object = None,
        fill: object = None,
    ) -> Self:
        """The sample standard deviation of each window. The options are those of `frollsum`.

        >>> Column([1, 3, 5]).frollsd(3)
        Column([None, None, 2.0], float64)
        """
        return self._roll("frollsd", n, align, partial, skipna, index, fill)

    def frollprod(
        self,
        n: object,
        align: str = "right",
        partial: bool = False,
        skipna: bool = False,
        index: object = None,
        fill: object = None,
    ) -> Self:
        """The product of each window. The options are those of `frollsum`.

        >>> Column([1, 2, 6]).frollprod(2)
        Column([None, 2.0, 12.0], float64)
        """
        return self._roll("frollprod", n, align, partial, skipna, index, fill)

    def frollapply(
        self,
        n: object,
        fn: Callable[[Any], Any],
        align: str = "right",
        partial: bool = False,
        skipna: bool = False,
        index: object = None,
        fill: object = None,
    ) -> Self:
        """Calls `fn` with each window, as a read-only array. The options are `frollsum`'s, but
        without `skipna` it gets the missing values too.

        >>> Column([3, 1, 4]).frollapply(2, lambda window: window.argmax())
        Column([None, 0, 1], int64)
        """
        if not callable(fn):
            raise KindError(f"frollapply takes a width and then a function, not {shown(fn)}.")
        return self._rolling(
            windows.roll_function, "frollapply", n, align, partial, skipna, index, fill, function=fn
        )

    def ewm_mean(
        self,
        *,
        alpha: float | None = None,
        span: float | None = None,
        halflife: float | None = None,
        adjust: bool = True,
    ) -> Self:
        """The mean so far, in which each row weighs `1 - alpha` times the next.

        Instead of `alpha`, give `span` for `2 / (span + 1)`, or the `halflife` in rows.
        Without `adjust`, it is the recursion `(1 - alpha) * previous + alpha * x`.

        >>> Column([4, 8, 2]).ewm_mean(span=3, adjust=False)
        Column([4.0, 6.0, 4.0], float64)
        """
        return self._call(
            Kind.IN_ROW_ORDER,
            windows.ewm_mean,
            ".ewm_mean",
            alpha=_smoothing(alpha, span, halflife),
            adjust=checked_flag("adjust", adjust),
        )


def _smoothing(alpha: float | None, span: float | None, halflife: float | None) -> float:
    given = [value for value in (alpha, span, halflife) if value is not None]
    if len(given) != 1:
        raise InvalidError("ewm_mean takes exactly one of alpha=, span= and halflife=.")
    value = float(given[0]) if isinstance(given[0], Real) else math.nan
    if alpha is not None and 0 < value <= 1:
        return value
    if span is not None and 1 <= value < math.inf:
        return 2 / (value + 1)
    if halflife is not None and 0 < value < math.inf:
        return -math.expm1(-math.log(2) / value)
    raise InvalidError(
        f"ewm_mean cannot use {shown(given[0])}. alpha is a number above 0 and up to 1, span a "
        "number of rows from 1 up, and halflife one above 0."
    )
