"""The methods on text: `like`, `tstrsplit` and `.str`."""

import builtins
from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any, ClassVar, NoReturn, Self

from ijby.compute import lookup, strings, time_text
from ijby.data.dtypes import DATE, TIME, UNITS, DType, datetime_type
from ijby.data.pool import Pool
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
from ijby.expr.namespace import Namespace, Owner
from ijby.expr.nodes import Kind, Node
from ijby.expr.operators import Operators
from ijby.keywords import methods_check_keywords

_WIDEST_PAD = 10_000
_FURTHEST = 2**31 - 1  # a position beyond any string, on which Arrow does not overflow
_PADDERS = {"left": "utf8_lpad", "right": "utf8_rpad", "both": "utf8_center"}


def _unicode(option: str, value: object) -> str:
    Pool.of([text := checked_text(option, value)], distinct=True)  # refuses a lone surrogate
    return text


@methods_check_keywords
class Text(Namespace[Owner]):
    """Functions of text. They count code points, pass missing on, and take a category's labels."""

    __slots__ = ()
    _prefix = "str"
    _habits: ClassVar[dict[str, str]] = {
        **dict.fromkeys(("cat", "concat"), "x + y, or x.collapse(sep)"),
        **dict.fromkeys(("contains", "like", "match"), "x.like(regex)"),
        **dict.fromkeys(("length", "len_chars", "nchar"), ".str.len()"),
        **dict.fromkeys(("replace_all", "gsub"), ".str.replace(old, new, regex=True)"),
        **dict.fromkeys(("split", "split_exact", "tstrsplit"), "x.tstrsplit(sep, names)"),
        **dict.fromkeys(("strip_chars", "trim", "trimws"), ".str.strip()"),
        **dict.fromkeys(("substr", "substring", "head", "tail"), ".str.slice(start, stop)"),
        **dict.fromkeys(("pad_start", "rjust"), ".str.pad(width)"),
        **dict.fromkeys(("pad_end", "ljust"), '.str.pad(width, side="right")'),
        **dict.fromkeys(("to_lowercase", "tolower"), ".str.lower()"),
        **dict.fromkeys(("to_uppercase", "toupper"), ".str.upper()"),
        **dict.fromkeys(("title", "to_titlecase"), "x.map(str.title)"),
        "join": "x.collapse(sep)",
        "strptime": ".str.to_date(format) or .str.to_datetime(format)",
        "sub": ".str.replace(old, new, regex=True, first=True)",
        "to_integer": "x.astype(int)",
        "zfill": '.str.pad(width, fill="0")',
    }

    def _by_arrow(self, name: str, function: str, *arguments: object) -> Owner:
        return self._each(strings.by_arrow, name, name=name, function=function, arguments=arguments)

    def __getitem__(self, key: object) -> NoReturn:
        raise KindError("for a part of each text, write .str.slice(start, stop).")

    def len(self) -> Owner:
        """The number of code points.

        >>> Column(["né"]).str.len()
        Column([2], int64)
        """
        return self._each(strings.length, "len")

    def lower(self) -> Owner:
        """In small letters, as Python's `str.lower`.

        >>> Column(["NÉ"]).str.lower()
        Column(['né'], str)
        """
        return self._each(strings.recased, "lower", case="lower")

    def upper(self) -> Owner:
        """In capitals, as Python's `str.upper`.

        >>> Column(["né"]).str.upper()
        Column(['NÉ'], str)
        """
        return self._each(strings.recased, "upper", case="upper")

    def _stripped(self, name: str, function: str, chars: str | None) -> Owner:
        if chars is None:
            return self._by_arrow(name, f"{function}_whitespace")
        return self._by_arrow(name, function, _unicode("chars", chars))

    def strip(self, chars: str | None = None) -> Owner:
        """Without white space at either end, or without any of `chars`.

        >>> Column([" a "]).str.strip()
        Column(['a'], str)
        """
        return self._stripped("strip", "utf8_trim", chars)

    def lstrip(self, chars: str | None = None) -> Owner:
        """`strip`, at the start only.

        >>> Column(["007"]).str.lstrip("0")
        Column(['7'], str)
        """
        return self._stripped("lstrip", "utf8_ltrim", chars)

    def rstrip(self, chars: str | None = None) -> Owner:
        """`strip`, at the end only.

        >>> Column(["a  "]).str.rstrip()
        Column(['a'], str)
        """
        return self._stripped("rstrip", "utf8_rtrim", chars)

    def _affixed(self, name: str, affix: object) -> Owner:
        given = affix if isinstance(affix, tuple | list) and affix else [affix]
        affixes = [_unicode(f"the argument of {name}", one) for one in given]
        return self._each(strings.affixed, name, name=name, affixes=affixes)

    def startswith(self, prefix: str | Sequence[str]) -> Owner:
        """Whether it starts with this very text, or with one of several.

        >>> Column(["abc"]).str.startswith("ab")
        Column([True], bool)
        """
        return self._affixed("startswith", prefix)

    def endswith(self, suffix: str | Sequence[str]) -> Owner:
        """Whether it ends with this very text, or with one of several.

        >>> Column(["a.csv"]).str.endswith(".csv")
        Column([True], bool)
        """
        return self._affixed("endswith", suffix)

    def slice(self, start: int | None = 0, stop: int | None = None) -> Owner:
        """Python's `text[start:stop]`: from 0, without `stop`, and negative from the end.

        >>> Column(["abcd"]).str.slice(1, -1)
        Column(['bc'], str)
        """
        start = 0 if start is None else checked_count("start", start)
        stop = _FURTHEST if stop is None else checked_count("stop", stop)
        bounds = (max(-_FURTHEST, min(bound, _FURTHEST)) for bound in (start, stop))
        return self._by_arrow("slice", "utf8_slice_codeunits", *bounds)

    def replace(self, old: str, new: str, regex: bool = False, *, first: bool = False) -> Owner:
        """Every `old` replaced, or only the `first`.

        With `regex` it is an RE2 pattern, and `\\1` in `new` a group.

        >>> Column(["a.b.c"]).str.replace(".", "/")
        Column(['a/b/c'], str)
        """
        return self._each(
            strings.replace_first if checked_flag("first", first) else strings.replace,
            "replace",
            old=_unicode("old", old),
            new=_unicode("new", new),
            regex=checked_flag("regex", regex),
        )

    def extract(self, regex: str) -> Owner:
        """The first group of an RE2 pattern's first match, or else the match. Missing if none.

        >>> Column(["room 12"]).str.extract("[0-9]+")
        Column(['12'], str)
        """
        return self._each(strings.extract, "extract", pattern=_unicode("regex", regex))

    def pad(self, width: int, side: str = "left", fill: str = " ") -> Owner:
        """At least `width` long, with `fill` added on the "left", the "right" or "both".

        >>> Column(["7"]).str.pad(3, fill="0")
        Column(['007'], str)
        """
        check_choice("side", side, tuple(_PADDERS))
        if (width := checked_count("width", width, least=0)) > _WIDEST_PAD:
            raise LimitError(f"text is padded to at most {_WIDEST_PAD:,} places, not {width:,}.")
        if len(_unicode("fill", fill)) != 1:
            raise InvalidError(f"fill must be one character, not {shown(fill)}.")
        return self._by_arrow("pad", _PADDERS[side], width, fill)

    def _read(self, name: str, format: str | None, dtype: DType, strict: bool) -> Owner:
        options = {"dtype": dtype, "strict": checked_flag("strict", strict)}
        if format is None:
            return self._each(strings.read_iso, name, **options)
        reading = time_text.reading_of(_unicode("format", format), needs_year=dtype is not TIME)
        return self._each(time_text.strptime, name, reading=reading, **options)

    def to_date(self, format: str | None = None, strict: bool = True) -> Owner:
        """Dates read by a format such as "%d/%m/%Y", or else as ISO text.

        Text that is no such date raises, or without `strict` becomes missing.

        >>> Column(["9/3/2031"]).str.to_date("%d/%m/%Y")[0]
        datetime.date(2031, 3, 9)
        """
        return self._read("to_date", format, DATE, strict)

    def to_datetime(
        self, format: str | None = None, strict: bool = True, unit: str = "us"
    ) -> Owner:
        """As `to_date`. With %z in the format they are in UTC, and otherwise have no zone.

        >>> Column(["2031-03-09 14:30"]).str.to_datetime()[0]
        datetime.datetime(2031, 3, 9, 14, 30)
        """
        check_choice("unit", unit, UNITS)
        return self._read("to_datetime", format, datetime_type(unit), strict)

    def to_time(self, format: str | None = None, strict: bool = True) -> Owner:
        """As `to_date`, for times of day.

        >>> Column(["2:30 PM"]).str.to_time("%I:%M %p")[0]
        datetime.time(14, 30)
        """
        return self._read("to_time", format, TIME, strict)


def _places(names: Sequence[str], keep: object) -> dict[str, int]:
    if not isinstance(keep, Iterable | None):
        raise KindError(f"keep is a list, with a position for each name, not {shown(keep)}.")
    places = range(len(names)) if keep is None else [checked_count("keep", at) for at in keep]
    if len(places) != len(names):
        raise InvalidError(f"keep needs a position for each of {shown(names)}: {shown(places)}.")
    return {
        name: max(-_FURTHEST, min(at, _FURTHEST)) for name, at in zip(names, places, strict=True)
    }


def _parts(
    places: dict[str, int], lists: dict[str, Node], names_of: object = None
) -> dict[str, Node]:
    """The parts of several columns are named after their column too."""
    return {
        f"{column}_{name}" if len(lists) > 1 else name: Node(
            Kind.EACH_ROW, strings.part, f".{name}", (node,), {"at": at}
        )
        for column, node in lists.items()
        for name, at in places.items()
    }


@methods_check_keywords
class TextMethods(Operators):
    __slots__ = ()

    def like(self, regex: builtins.str, ignore_case: bool = False, fixed: bool = False) -> Self:
        """Whether the text contains a match of an RE2 pattern, or with `fixed` that very text.

        >>> Column(["Ann", "bob"]).like("^[A-Z]")
        Column([True, False], bool)
        """
        return self._each(
            lookup.like,
            ".like",
            pattern=_unicode("the pattern of like", regex),
            ignore_case=checked_flag("ignore_case", ignore_case),
            fixed=checked_flag("fixed", fixed),
        )

    def tstrsplit(
        self, sep: builtins.str, names: Iterable[builtins.str], keep: Iterable[int] | None = None
    ) -> Any:
        """A column for each of `names`, with the parts between one literal `sep` and the next.

        Absent parts are missing, and surplus ones raise, unless `keep` gives the position of each
        name's part. A Column gives a dict of Columns.

        >>> DataTable(s=["a-1"])[:, f.s.tstrsplit("-", ["name", "number"])].to_dict()
        {'name': ['a'], 'number': ['1']}
        """
        if not _unicode("sep", sep):
            raise InvalidError("sep cannot be empty. For parts by position, use .str.slice().")
        if isinstance(names, str) or not isinstance(names, Iterable):
            raise KindError(f"names is a list, with a name for each part, not {shown(names)}.")
        names = [checked_text("each name", name) for name in names]
        if not names or len(set(names)) < len(names):
            raise InvalidError(f"each part needs a name of its own, and they are {shown(names)}.")
        places = _places(names, keep)
        every = names if keep is None else None
        lists = self._each(strings.split, ".tstrsplit", sep=sep, names=every)._node
        if lists.free:
            return self._make(Node(Kind.RENAME, partial(_parts, places), "", (lists,)))
        return {name: self._make(node) for name, node in _parts(places, {"": lists}).items()}

    @property
    def str(self) -> Text[Self]:
        """Functions of text, such as `.str.upper()`.

        >>> Column(["ab"]).str.upper()
        Column(['AB'], str)
        """
        return Text(self)
