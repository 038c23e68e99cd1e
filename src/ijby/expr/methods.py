"""The methods that expressions and Columns share. Each checks its options and builds one node."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from numbers import Real
from typing import Any, Generic, Self, TypeVar

from ijby.compute import cast, categories, logic, lookup, picks, reductions, sequences
from ijby.compute.convert import as_vector
from ijby.data.dtypes import as_dtype
from ijby.errors import (
    InvalidError,
    KindError,
    LimitError,
    check_choice,
    checked_count,
    checked_flag,
    checked_text,
    shown,
)
from ijby.expr.build import call, keys, rule_of, take
from ijby.expr.nodes import Kind, Node
from ijby.expr.text import TextMethods
from ijby.expr.time import TimeMethods
from ijby.expr.windows import WindowMethods
from ijby.keywords import methods_check_keywords

Reduced = TypeVar("Reduced")  # what a reduction gives: an expression, or for a Column a value

_UNSET: Any = object()


def sample_rule(n: int | None, frac: float | None, replace: bool, seed: int | None) -> Node:
    if (n is None) == (frac is None):
        raise InvalidError("sample takes either a count, n, or a share of the rows, frac.")
    if frac is not None and not (isinstance(frac, Real) and 0 <= frac < float("inf")):
        raise InvalidError(f"frac must be a number from 0 up, not {shown(frac)}.")
    return call(
        Kind.RULE,
        picks.sample,
        "sample",
        n=None if n is None else checked_count("n", n, least=0),
        frac=frac,
        replace=checked_flag("replace", replace),
        seed=None if seed is None else checked_count("seed", seed, least=0),
    )


def _as_values(values: object) -> object:
    """A collection that has no order, in some order."""
    return list(values) if isinstance(values, set | frozenset | Mapping) else values


@methods_check_keywords
class Methods(TextMethods, TimeMethods, WindowMethods, Generic[Reduced]):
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

    def _take(self, rule: Node) -> Self:
        result: Self = self._make(take(self._node, rule))
        return result

    def __getitem__(self, rows: object) -> Any:
        """Rows within the group: by position, slice, condition or `order(...)`."""
        return self._take(rule_of(rows))

    # Reductions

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

    # Fewer rows

    def head(self, n: int = 6) -> Self:
        """The first n rows, or all but the last -n.

        >>> Column([1, 2, 6]).head(2)
        Column([1, 2], int64)
        """
        return self._take(call(Kind.RULE, picks.head, "head", n=checked_count("n", n)))

    def tail(self, n: int = 6) -> Self:
        """The last n rows, or all but the first -n.

        >>> Column([1, 2, 6]).tail(2)
        Column([2, 6], int64)
        """
        return self._take(call(Kind.RULE, picks.tail, "tail", n=checked_count("n", n)))

    def unique(self) -> Self:
        """Each distinct value, in order of first appearance.

        >>> Column([3, None, 1, 3]).unique()
        Column([3, None, 1], int64)
        """
        return self._take(call(Kind.RULE, picks.distinct, "unique", self))

    def sort(self, descending: bool = False) -> Self:
        """The values in order, with missing last.

        >>> Column([3, None, 1, 3]).sort()
        Column([1, 3, 3, None], int64)
        """
        down = [checked_flag("descending", descending)]
        return self._take(call(Kind.RULE, picks.in_order, "order", self, descending=down))

    def topn(self, n: int, descending: bool = True) -> Self:
        """The n greatest values, or least, in order: `sort(descending).head(n)`.

        >>> Column([1, 2, 6]).topn(2)
        Column([6, 2], int64)
        """
        n, down = checked_count("n", n, least=0), checked_flag("descending", descending)
        return self._take(call(Kind.RULE, picks.top, "topn", self, n=n, descending=down))

    def sample(
        self,
        n: int | None = None,
        *,
        frac: float | None = None,
        replace: bool = False,
        seed: int | None = None,
    ) -> Self:
        """n rows at random, or the share `frac`. Several columns get the same rows.

        >>> len(Column([3, None, 1, 3]).sample(2))
        2
        """
        return self._take(sample_rule(n, frac, replace, seed))

    # In row order

    def shift(self, n: int = 1, fill: object = None, *, cyclic: bool = False) -> Self:
        """The value n rows earlier, or -n rows later, and `fill` where there is no such row.

        With `cyclic`, the values that leave at one end come back at the other.

        >>> Column([1, 2, 6]).shift(-1, fill=0)
        Column([2, 6, 0], int64)
        """
        n = checked_count("n", n)
        if not checked_flag("cyclic", cyclic):
            return self._call(Kind.IN_ROW_ORDER, sequences.shift, ".shift", fill, n=n)
        if fill is not None:
            raise InvalidError("a cyclic shift leaves no row to fill. Give fill or cyclic.")
        if n.bit_length() > 63:
            raise LimitError(f"a cyclic shift moves by an int64 of rows, not {shown(n)}.")
        return self._call(Kind.IN_ROW_ORDER, sequences.rotate, ".rotate", n=n)

    def diff(self, n: int = 1) -> Self:
        """Each value less the one n rows earlier.

        >>> Column([1, 2, 6]).diff()
        Column([None, 1, 4], int64)
        """
        return self._call(Kind.IN_ROW_ORDER, sequences.diff, ".diff", n=checked_count("n", n))

    def cumsum(self) -> Self:
        """The running total. A missing value stays missing, and is passed over.

        >>> Column([3, None, 1, 3]).cumsum()
        Column([3, None, 4, 7], int64)
        """
        return self._call(Kind.IN_ROW_ORDER, sequences.running_sum, ".cumsum")

    def cumprod(self) -> Self:
        """The running product, as a float.

        >>> Column([3, None, 1, 3]).cumprod()
        Column([3.0, None, 3.0, 9.0], float64)
        """
        return self._call(Kind.IN_ROW_ORDER, sequences.running_product, ".cumprod")

    def cummin(self) -> Self:
        """The least value so far.

        >>> Column([3, None, 1, 3]).cummin()
        Column([3, None, 1, 1], int64)
        """
        return self._call(Kind.IN_ROW_ORDER, sequences.running_extreme, ".cummin", greatest=False)

    def cummax(self) -> Self:
        """The greatest value so far.

        >>> Column([3, None, 1, 3]).cummax()
        Column([3, None, 3, 3], int64)
        """
        return self._call(Kind.IN_ROW_ORDER, sequences.running_extreme, ".cummax", greatest=True)

    def nafill(self, method: str = "locf", limit: int | None = None) -> Self:
        """Fills gaps with the last value ("locf"), the next ("nocb") or a line between ("linear").

        `limit` is the most rows to fill in each gap. For a constant, use `fillna`.

        >>> Column([3, None, 1, 3]).nafill()
        Column([3, 3, 1, 3], int64)
        """
        check_choice("method", method, ("locf", "nocb", "linear"))
        limit = None if limit is None else checked_count("limit", limit, least=0)
        return self._call(
            Kind.IN_ROW_ORDER, sequences.nafill, ".nafill", method=method, limit=limit
        )

    def rev(self) -> Self:
        """The values in reverse order.

        >>> Column([3, None, 1, 3]).rev()
        Column([3, 1, None, 3], int64)
        """
        return self._call(Kind.IN_ROW_ORDER, sequences.reverse, ".rev")

    def duplicated(self, from_last: bool = False) -> Self:
        """Whether the same value came earlier, or with `from_last` comes later.

        >>> Column([3, None, 1, 3]).duplicated()
        Column([False, False, False, True], bool)
        """
        backward = checked_flag("from_last", from_last)
        return self._call(
            Kind.IN_ROW_ORDER, sequences.duplicated, ".duplicated", from_last=backward
        )

    # Each row

    def abs(self) -> Self:
        """The absolute value.

        >>> Column([-2, 3]).abs()
        Column([2, 3], int64)
        """
        return self.__abs__()

    def round(self, n: int = 0) -> Self:
        """Rounded to n decimals. A half goes to the even neighbour.

        >>> Column([0.5, 1.5]).round()
        Column([0.0, 2.0], float64)
        """
        return self.__round__(n)

    def isna(self) -> Self:
        """Whether the value is missing. NaN is.

        >>> Column([3, None, 1, 3]).isna()
        Column([False, True, False, False], bool)
        """
        return self._each(logic.isna, ".isna")

    def notna(self) -> Self:
        """Whether the value is present.

        >>> Column([3, None, 1, 3]).notna()
        Column([True, False, True, True], bool)
        """
        return ~self.isna()

    def fillna(self, value: object) -> Self:
        """`value` wherever this is missing. The type stays if the value fits it.

        >>> Column([3, None, 1, 3]).fillna(0)
        Column([3, 0, 1, 3], int64)
        """
        return self._each(logic.fillna, ".fillna", value)

    def isin(self, values: object) -> Self:
        """Whether the value is among `values`. Never missing; None among them matches missing.

        >>> Column([3, None, 1, 3]).isin([1, None])
        Column([False, True, True, False], bool)
        """
        return self._call(Kind.LOOKUP, lookup.isin, ".isin", _as_values(values))

    def match(self, values: object) -> Self:
        """The position of the first equal among `values`, or else missing. None matches missing.

        >>> Column(["b", "z"]).match(["a", "b"])
        Column([1, None], int64)
        """
        if isinstance(values, str):
            raise KindError(
                f"match takes a list of values, not {shown(values)}. For a pattern, use .like()."
            )
        return self._call(Kind.LOOKUP, lookup.position_among, ".match", values)

    def between(self, lo: object, hi: object, incbounds: bool = True) -> Self:
        """Whether the value lies between the bounds. A bound of None leaves that side open.

        >>> Column([3, None, 1, 3]).between(2, 3)
        Column([True, None, False, True], bool)
        """
        above, below = (">=", "<=") if checked_flag("incbounds", incbounds) else (">", "<")
        if hi is None and lo is None:
            return self._operate(">=", self, self)  # true, unless it is missing
        if hi is None or lo is None:
            return self._operate(above, self, lo) if hi is None else self._operate(below, self, hi)
        return self._operate(above, self, lo) & self._operate(below, self, hi)

    def inrange(self, los: object, his: object, incbounds: bool = True) -> Self:
        """Whether the value lies in any of the intervals from `los` to `his`.

        >>> Column([1, 4, 8]).inrange([0, 7], [2, 9])
        Column([True, False, True], bool)
        """
        closed = checked_flag("incbounds", incbounds)
        return self._call(Kind.LOOKUP, lookup.inrange, ".inrange", los, his, incbounds=closed)

    def clip(self, lo: object = None, hi: object = None) -> Self:
        """The value, moved into the range from `lo` to `hi`. A missing bound does not bind.

        >>> Column([3, None, 1, 3]).clip(hi=2)
        Column([2, None, 1, 2], int64)
        """
        return self._each(logic.clip, ".clip", lo, hi)

    def cut(
        self,
        breaks: Iterable[Any],
        labels: Sequence[str] | None = None,
        right: bool = True,
        include_lowest: bool = False,
    ) -> Self:
        """The interval that the value lies in, as a category labelled like `(0,10.5]`.

        >>> Column([1, 7]).cut([0, 5, 10])
        Column(['(0,5]', '(5,10]'], category)
        """
        return self._each(
            lookup.cut,
            ".cut",
            breaks=as_vector(breaks),
            labels=_checked_labels(labels),
            right=checked_flag("right", right),
            include_lowest=checked_flag("include_lowest", include_lowest),
        )

    def qcut(self, n: int, labels: Sequence[str] | None = None) -> Self:
        """`cut` at the quantiles that make n bins. By group, the default labels are 1 to n.

        >>> Column([1, 2, 3, 4]).qcut(2, ["low", "high"])
        Column(['low', 'low', 'high', 'high'], category)
        """
        n = checked_count("n", n, least=1)
        labels = _checked_labels(labels)
        return self._call(
            Kind.IN_ROW_ORDER, lookup.qcut, ".qcut", n=n, labels=labels, by_group=None
        )

    def astype(self, dtype: object, strict: bool = True) -> Self:
        """Converted, parsing text. A value that would change or cannot be read raises, or without
        `strict` becomes missing.

        >>> Column(["7", "x"]).astype(int, strict=False)
        Column([7, None], int64)
        """
        strict = checked_flag("strict", strict)
        return self._each(cast.astype, ".astype", dtype=as_dtype(dtype), strict=strict)

    def map(
        self, mapping: Mapping[Any, Any] | Callable[[Any], Any], default: object = _UNSET
    ) -> Self:
        """Each value looked up in a dict, or given to a function once for each distinct value.

        Values that a dict does not list stay, unless there is a `default`.
        A function is not called for a missing value; `default` replaces a missing result.

        >>> Column(["a", "b"]).map({"a": "first"})
        Column(['first', 'b'], str)
        """
        defaults = () if default is _UNSET else (default,)
        if isinstance(mapping, Mapping):
            pairs = {"keys": as_vector(mapping.keys()), "values": as_vector(mapping.values())}
            return self._each(lookup.map_by_dict, ".map", *defaults, **pairs)
        if not callable(mapping):
            raise KindError(f"map takes a dict or a function of one value, not {shown(mapping)}.")
        mapped = self._each(lookup.map_by_function, ".map", function=mapping)
        return mapped.fillna(default) if defaults else mapped

    def droplevels(self) -> Self:
        """A category with only the levels that occur, in their order.

        >>> dt.factor(["a", "b"])[:1].droplevels().levels
        ('a',)
        """
        return self._each(categories.of_values, ".droplevels", sort=True)

    def relevel(self, *first: str) -> Self:
        """A category with these levels first, and then the others in their order.

        >>> dt.factor(["a", "b"]).relevel("b").levels
        ('b', 'a')
        """
        labels = list(dict.fromkeys(checked_text("a level", label) for label in first))
        return self._each(categories.relevel, ".relevel", first=labels)


def _checked_labels(labels: Sequence[str] | None) -> list[str] | None:
    if isinstance(labels, str) or not isinstance(labels, Iterable | None):
        raise KindError(f"labels must be a list, with one for each interval, not {shown(labels)}.")
    return None if labels is None else [str(label) for label in labels]
