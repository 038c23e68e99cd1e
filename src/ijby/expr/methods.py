"""The methods that expressions and Columns share. Each checks its options and builds one node.

Here are those that pick rows or work on each. The base classes have the other families.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from numbers import Real
from typing import Any, Self

from ijby.compute import cast, categories, logic, lookup, picks
from ijby.compute.convert import as_vector
from ijby.data.dtypes import as_dtype
from ijby.errors import (
    InvalidError,
    KindError,
    checked_count,
    checked_flag,
    checked_text,
    shown,
)
from ijby.expr.build import call, rule_of, take
from ijby.expr.nodes import Kind, Node
from ijby.expr.reductions import Reduced, ReductionMethods
from ijby.expr.sequences import SequenceMethods
from ijby.expr.text import TextMethods
from ijby.expr.time import TimeMethods
from ijby.expr.windows import WindowMethods
from ijby.keywords import methods_check_keywords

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
    # A list is the usual case, and the test for an abstract Mapping is slow.
    if type(values) is not list and isinstance(values, set | frozenset | Mapping):
        return list(values)
    return values


@methods_check_keywords
class Methods(TextMethods, TimeMethods, WindowMethods, SequenceMethods, ReductionMethods[Reduced]):
    __slots__ = ()

    def _take(self, rule: Node) -> Self:
        result: Self = self._make(take(self._node, rule))
        return result

    def __getitem__(self, rows: object) -> Any:
        """Rows within the group: by position, slice, condition or `order(...)`."""
        return self._take(rule_of(rows))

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
