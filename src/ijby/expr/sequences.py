"""The methods whose value for a row depends on the order of its group's rows."""

from typing import Self

from ijby.compute import sequences
from ijby.errors import InvalidError, LimitError, check_choice, checked_count, checked_flag, shown
from ijby.expr.nodes import Kind
from ijby.expr.operators import Operators
from ijby.keywords import methods_check_keywords


@methods_check_keywords
class SequenceMethods(Operators):
    __slots__ = ()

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
