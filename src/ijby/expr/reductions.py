"""The methods that give one value for each group."""

from collections.abc import Callable
from numbers import Real
from typing import Any, Generic, TypeVar

from ijby.compute import logic, reductions
from ijby.errors import InvalidError, check_choice, checked_flag, checked_text, shown
from ijby.expr.build import call, keys
from ijby.expr.nodes import Kind, Node
from ijby.expr.operators import Operators
from ijby.keywords import methods_check_keywords

Reduced = TypeVar("Reduced")  # what a reduction gives: an expression, or for a Column a value


@methods_check_keywords
class ReductionMethods(Operators, Generic[Reduced]):
    __slots__ = ()

    def _reduce(
        self,
        function: Callable[..., Any],
        label: str,
        skipna: bool,
        /,
        *args: object,
        **options: Any,
    ) -> Reduced:
        options["skipna"] = checked_flag("skipna", skipna)
        result: Reduced = self._make(call(Kind.REDUCTION, function, label, self, *args, **options))
        return result

    def _reduce_along(
        self, function: Callable[..., Any], how: str, skipna: bool, axis: int, /, **options: Any
    ) -> Reduced:
        check_choice("axis", axis, (0, 1))
        if axis == 0:
            return self._reduce(function, f".{how}", skipna, **options)
        options = {"how": how, "skipna": checked_flag("skipna", skipna)}
        node = Node(Kind.EACH_ROW, logic.across, f"row_{how}", keys([self._node]), options)
        result: Reduced = self._make(node)
        return result

    def sum(self, *, skipna: bool = True, axis: int = 0) -> Reduced:
        """The total; 0 over nothing. Integers give int64, and raise on overflow.

        >>> Column([3, None, 1, 3]).sum()
        7
        """
        return self._reduce_along(reductions.total, "sum", skipna, axis)

    def prod(self, *, skipna: bool = True) -> Reduced:
        """The product, as a float; 1 over nothing.

        >>> Column([3, None, 1, 3]).prod()
        9.0
        """
        return self._reduce(reductions.product, ".prod", skipna)

    def mean(self, *, skipna: bool = True, axis: int = 0) -> Reduced:
        """The mean. That of dates, times or durations is rounded down to their unit.

        >>> Column([1, 2, 6]).mean()
        3.0
        """
        return self._reduce_along(reductions.mean, "mean", skipna, axis)

    def median(self, *, skipna: bool = True) -> Reduced:
        """The middle value, or the mean of the middle two.

        >>> Column([3, None, 1, 3]).median()
        3.0
        """
        return self._reduce(reductions.quantile, ".median", skipna, q=0.5)

    def quantile(self, q: float, *, skipna: bool = True) -> Reduced:
        """The q-quantile, interpolated between the two nearest values.

        >>> Column([0, 10]).quantile(0.25)
        2.5
        """
        if not isinstance(q, Real) or not 0 <= q <= 1:
            raise InvalidError(
                f"q must be one number from 0 to 1, not {shown(q)}. For several, give each a "
                'name: {"lo": f.x.quantile(0.25), "hi": f.x.quantile(0.75)}.'
            )
        return self._reduce(reductions.quantile, ".quantile", skipna, q=float(q))

    def min(self, *, skipna: bool = True, axis: int = 0) -> Reduced:
        """The least value, of any type that has an order.

        >>> Column([3, None, 1, 3]).min()
        1
        """
        return self._reduce_along(reductions.extreme, "min", skipna, axis, greatest=False)

    def max(self, *, skipna: bool = True, axis: int = 0) -> Reduced:
        """The greatest value, of any type that has an order.

        >>> Column([3, None, 1, 3]).max()
        3
        """
        return self._reduce_along(reductions.extreme, "max", skipna, axis, greatest=True)

    def var(self, *, skipna: bool = True) -> Reduced:
        """The sample variance, which divides by n - 1.

        >>> Column([1, 2, 6]).var()
        7.0
        """
        return self._reduce(reductions.variance, ".var", skipna, root=False)

    def std(self, *, skipna: bool = True) -> Reduced:
        """The sample standard deviation: R's `sd`.

        >>> Column([1, 3, 5]).std()
        2.0
        """
        return self._reduce(reductions.variance, ".std", skipna, root=True)

    def any(self, *, skipna: bool = True, axis: int = 0) -> Reduced:
        """Whether any value is true; false over nothing.

        >>> Column([True, None, False]).any()
        True
        """
        return self._reduce_along(reductions.any_or_all, "any", skipna, axis, every=False)

    def all(self, *, skipna: bool = True, axis: int = 0) -> Reduced:
        """Whether every value is true; true over nothing.

        >>> Column([True, None, False]).all()
        False
        """
        return self._reduce_along(reductions.any_or_all, "all", skipna, axis, every=True)

    def argmin(self, *, skipna: bool = True) -> Reduced:
        """The position within the group of the first least value.

        >>> Column([3, None, 1, 3]).argmin()
        2
        """
        return self._reduce(reductions.arg_extreme, ".argmin", skipna, greatest=False)

    def argmax(self, *, skipna: bool = True) -> Reduced:
        """The position within the group of the first greatest value.

        >>> Column([3, None, 1, 3]).argmax()
        0
        """
        return self._reduce(reductions.arg_extreme, ".argmax", skipna, greatest=True)

    def count(self, *, skipna: bool = True, axis: int = 0) -> Reduced:
        """How many values are not missing. `N` counts rows.

        >>> Column([3, None, 1, 3]).count()
        3
        """
        return self._reduce_along(reductions.count, "count", skipna, axis)

    def mode(self, *, skipna: bool = True) -> Reduced:
        """The commonest value, and of those the first to appear.

        >>> Column([3, None, 1, 3]).mode()
        3
        """
        return self._reduce(reductions.mode, ".mode", skipna)

    def collapse(self, sep: str = "", *, skipna: bool = True) -> Reduced:
        """The values as one text, with `sep` between them.

        >>> Column(["a", None, "b"]).collapse("+")
        'a+b'
        """
        return self._reduce(reductions.collapse, ".collapse", skipna, sep=checked_text("sep", sep))

    def weighted_mean(self, w: object, *, skipna: bool = True) -> Reduced:
        """The mean with weights `w`, over the rows that have both.

        >>> Column([1, 5]).weighted_mean([3, 1])
        2.0
        """
        return self._reduce(reductions.weighted_mean, ".weighted_mean", skipna, w)

    def first(self, *, skipna: bool = False) -> Reduced:
        """The first value, or with `skipna` the first that is not missing.

        >>> Column([3, None, 1, 3]).first()
        3
        """
        return self._reduce(reductions.end, ".first", skipna, last=False)

    def last(self, *, skipna: bool = False) -> Reduced:
        """The last value, or with `skipna` the last that is not missing.

        >>> Column([3, None, 1, 3]).last()
        3
        """
        return self._reduce(reductions.end, ".last", skipna, last=True)

    def uniqueN(self, *, skipna: bool = False) -> Reduced:
        """How many distinct values there are. Missing is one of them, unless `skipna`.

        >>> Column([3, None, 1, 3]).uniqueN()
        3
        """
        return self._reduce(reductions.count_distinct, ".uniqueN", skipna)
