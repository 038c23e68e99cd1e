"""Writes and reads dates and times by formats such as "%d/%m/%Y".

Formats mean the same on every system and in every locale, which those of the C library do not.
"""

import re
from collections.abc import Callable, Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np

from ijby.compute import calendar, text, zones
from ijby.compute.calendar import Counts
from ijby.compute.exact import described
from ijby.compute.grouping import find_groups
from ijby.compute.strings import checked_strings, replace
from ijby.compute.times import (
    SECOND,
    WITH_DAYS,
    Clock,
    checked,
    date_of,
    from_seconds,
    out_of_range,
)
from ijby.compute.zones import DAY
from ijby.data.arrays import Array, Mask
from ijby.data.arrow import from_arrow, pool_to_arrow
from ijby.data.dtypes import DATE, NANOSECONDS, TIME, DType, Kind, datetime_type
from ijby.data.pool import Pool
from ijby.data.python import item, present_among
from ijby.data.vector import Vector
from ijby.errors import InvalidError, KindError, shown

_MONTHS = ["January", "February", "March", "April", "May", "June", "July", "August"]
_MONTHS += ["September", "October", "November", "December"]
_WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_NAMES: dict[str, Sequence[str]] = {
    "B": _MONTHS,
    "b": [name[:3] for name in _MONTHS],
    "A": _WEEKDAYS,
    "a": [name[:3] for name in _WEEKDAYS],
    "p": ("AM", "PM"),
}
_SHORTHANDS = {"F": "%Y-%m-%d", "T": "%H:%M:%S", "R": "%H:%M", "D": "%m/%d/%y", "h": "%b"}
_SHORTHANDS |= {"OS": "%S%.f"}
_TOKEN = r"(?s)%(-?)(OS|[.369]f|:z|.?)|[^%]+"


class Token(NamedTuple):
    """A directive, such as "Y" for %Y, or else literal text."""

    directive: str = ""
    literal: str = ""
    padded: bool = True


def _tokens(format: str, known: Sequence[str], verb: str) -> list[Token]:
    Pool.of([format], distinct=True)  # which refuses what is not Unicode
    tokens = []
    for match in re.finditer(_TOKEN, format):
        if match[2] is None or match[2] == "%":
            tokens.append(Token(literal=match[2] or match[0]))
        elif match[2] in _SHORTHANDS:
            tokens += _tokens(_SHORTHANDS[match[2]], known, verb)
        elif match[2] in known:
            tokens.append(Token(match[2], padded=not match[1]))
        else:
            raise InvalidError(
                f"{shown(match[0])} in {shown(format)} cannot be {verb}. "
                f"The directives are %{' %'.join(known)} %F %T %R %D and %%."
            )
    if not any(token.directive for token in tokens):
        raise InvalidError(f'{shown(format)} has no directive. Write one like "%Y-%m-%d %H:%M".')
    return tokens


# Writing

# For each directive: the number that it shows, and its width if that is written in digits.
_WRITTEN: dict[str, tuple[Callable[[Clock], Array], int]] = {
    "Y": (lambda clock: clock.part("year"), 4),
    "y": (lambda clock: clock.part("year") % 100, 2),
    "q": (lambda clock: clock.part("quarter"), 1),
    "m": (lambda clock: clock.part("month"), 2),
    "b": (lambda clock: clock.part("month") - 1, 0),
    "B": (lambda clock: clock.part("month") - 1, 0),
    "d": (lambda clock: clock.part("mday"), 2),
    "e": (lambda clock: clock.part("mday"), 2),
    "j": (lambda clock: clock.part("yday"), 3),
    "a": (lambda clock: clock.part("isowday") - 1, 0),
    "A": (lambda clock: clock.part("isowday") - 1, 0),
    "u": (lambda clock: clock.part("isowday"), 1),
    "w": (lambda clock: clock.part("wday") - 1, 1),
    "G": (lambda clock: clock.part("isoyear"), 4),
    "V": (lambda clock: clock.part("isoweek"), 2),
    "U": (lambda clock: (clock.part("yday") + 7 - clock.part("wday")) // 7, 2),
    "W": (lambda clock: (clock.part("yday") + 7 - clock.part("isowday")) // 7, 2),
    "H": (lambda clock: clock.part("hour"), 2),
    "I": (lambda clock: (clock.part("hour") + 11) % 12 + 1, 2),
    "p": (lambda clock: clock.part("hour") // 12, 0),
    "M": (lambda clock: clock.part("minute"), 2),
    "S": (lambda clock: clock.part("second"), 2),
}
_FRACTIONS = {"f": 6, "3f": 3, "6f": 6, "9f": 9}
_OF_ZONES = ("z", ":z", "Z")
_OF_CLOCKS = ("H", "I", "p", "M", "S", *_FRACTIONS)
_FILLER = 0xFF  # a byte that UTF-8 never has


def tokens_to_write(format: str) -> list[Token]:
    return _tokens(format, [*_WRITTEN, *_FRACTIONS, *_OF_ZONES], "written")


def strftime(vector: Vector, tokens: Sequence[Token]) -> Vector:
    """Writes each distinct value once, as a row of a matrix of bytes."""
    vector = checked(vector, ".dt.strftime()", (*WITH_DAYS, Kind.TIME))
    for directive in (token.directive for token in tokens if token.directive):
        if directive in _OF_ZONES and vector.dtype.zone is None:
            raise KindError(f"%{directive} needs a time zone, and {described(vector)} has none.")
        if vector.dtype is TIME and directive not in _OF_CLOCKS:
            raise KindError(f"%{directive} needs a date, and {described(vector)} has none.")
    if not any(token.directive in _OF_CLOCKS + _OF_ZONES for token in tokens):
        vector = date_of(vector)  # of which there are fewer
    groups = find_groups([vector.like(vector.data)])
    clock = Clock(vector.like(vector.data).take(groups.firsts, complete=True))
    cells = np.concatenate(
        [piece for token in tokens for piece in _pieces(token, clock, vector.dtype)], axis=1
    )
    used = cells != _FILLER
    offsets = np.zeros(len(cells) + 1, np.int64)
    np.cumsum(used.sum(axis=1), out=offsets[1:])
    strings = text.coded_if_repeating(text.every_string(Pool(offsets, cells[used], False)))
    return groups.spread(strings).without(vector.mask)


def iso_text(vector: Vector) -> Vector:
    """Dates, datetimes or times, with a fraction of a second only where they have one."""
    dtype = vector.dtype
    if dtype is DATE:
        return strftime(vector, tokens_to_write("%F"))
    digits = len(str(SECOND // NANOSECONDS[dtype.unit])) - 1
    vector = checked(vector, ".astype(str)", (Kind.DATETIME, Kind.TIME))
    fraction = f".%{digits}f" if (vector.data % 10**digits).any() else ""
    offset = {None: "", "UTC": "Z"}.get(dtype.zone, "%:z")
    format = ("%T" if dtype is TIME else "%F %T") + fraction + offset
    written = strftime(vector, tokens_to_write(format))
    return replace(written, "." + "0" * digits, "", regex=False) if fraction else written


def _pieces(token: Token, clock: Clock, dtype: DType) -> list[Array]:
    directive = token.directive
    if not directive:
        literal = np.frombuffer(token.literal.encode(), np.uint8)
        return [np.broadcast_to(literal, (len(clock.seconds), len(literal)))]
    if directive in _FRACTIONS:
        scales = (10**6, 10**3, 1)[: _FRACTIONS[directive] // 3]
        return [_spelt(clock.nanoseconds // scale % 1000, "{:03}".format) for scale in scales]
    if directive == "Z":
        periods = zones.Periods(str(dtype.zone), clock.instants)
        return [_spelt(periods.of_instants(), periods.names.__getitem__)]
    if directive in _OF_ZONES:
        colon = directive.removesuffix("z")
        return [_spelt(clock.seconds - clock.instants, lambda offset: _offset_text(offset, colon))]
    numbers, width = _WRITTEN[directive]
    if directive in _NAMES:
        return [_spelt(numbers(clock), _NAMES[directive].__getitem__)]
    fill, width = " " if directive == "e" else "0", width if token.padded else 1
    return [_spelt(numbers(clock), lambda n: "-" * (n < 0) + str(abs(n)).rjust(width, fill))]


def _spelt(numbers: Array, spell: Callable[[int], str]) -> Array:
    """A row of bytes for each number, of which there are few distinct ones."""
    groups = find_groups([Vector.of(numbers)])
    words = [spell(number).encode() for number in numbers[groups.firsts].tolist()]
    width = max(map(len, words), default=0)
    table = b"".join(word.ljust(width, bytes([_FILLER])) for word in words)
    return np.frombuffer(table, np.uint8).reshape(len(words), width).take(groups.ids, axis=0)


def _offset_text(offset: int, colon: str) -> str:
    minutes, seconds = divmod(abs(offset), 60)
    parts = [*divmod(minutes, 60), seconds] if seconds else divmod(minutes, 60)
    return ("-" if offset < 0 else "+") + colon.join(f"{part:02}" for part in parts)


# Reading

# For each directive: the field that it gives, and its most digits.
_NUMBERS = {"Y": ("year", 4), "y": ("year", 2), "m": ("month", 2), "d": ("day", 2), "e": ("day", 2)}
_NUMBERS |= {"j": ("yday", 3), "H": ("hour", 2), "I": ("hour", 2), "M": ("minute", 2)}
_NUMBERS |= {"S": ("second", 2)}
_OFFSET = (
    r"(?:Z|(?P<sign>[+-])(?P<offset_hour>\d\d)"
    r"(?::?(?P<offset_minute>[0-5]\d)(?::?(?P<offset_second>[0-5]\d))?)?)"
)


def _any_of(field: str, names: Sequence[str]) -> str:
    """A name in full, or in three letters."""
    return f"(?P<{field}>{'|'.join([*names, *(name[:3] for name in names)])})"


_PATTERNS = {
    **dict.fromkeys("bB", _any_of("month_name", _MONTHS)),
    **dict.fromkeys("aA", _any_of("weekday", _WEEKDAYS)),
    "p": "(?P<half>AM|PM)",
    "f": r"(?P<fraction>\d{1,9})",
    **{f"{digits}f": rf"(?P<fraction>\d{{{digits}}})" for digits in (3, 6, 9)},
    ".f": r"(?:\.(?P<fraction>\d{1,9}))?",
    **dict.fromkeys(("z", ":z"), _OFFSET),
}
_WORDS = {"month_name": _NAMES["b"], "weekday": _NAMES["a"], "half": _NAMES["p"]}
_WORDS["sign"] = ("-", "", "+")


class Reading(NamedTuple):
    """A format, as a pattern of RE2's with a group for each field."""

    format: str
    pattern: str
    directives: frozenset[str]
    tokens: Sequence[Token]


def reading_of(format: str, needs_year: bool) -> Reading:
    tokens = _tokens(format, [*_NUMBERS, *_PATTERNS], "read")
    is_number = [False, *(token.directive in _NUMBERS for token in tokens), False]
    parts = [
        _pattern(token, crowded=is_number[at] or is_number[at + 2])
        for at, token in enumerate(tokens)
    ]
    pattern, found = "".join(parts), frozenset(token.directive for token in tokens)
    fields = re.findall(r"\(\?P<(\w+?)(?:_name)?>", pattern)
    fields += ["month", "day"] * ("j" in found)
    problem = None
    if len(set(fields)) < len(fields):
        problem = "gives one part twice"
    elif needs_year and "year" not in fields:
        problem = "has no year, %Y. Add one to the text, as in f.x + ' 2031'"
    elif ("I" in found) != ("p" in found):
        problem = "needs both %I and %p for a 12-hour clock, or else %H alone"
    elif needs_year and "day" in fields and "month" not in fields:
        problem = "has a day but no month. That is %m, as %M is the minute"
    if problem:
        raise InvalidError(f"the format {shown(format)} {problem}.")
    return Reading(format, rf"(?i)^\s*{pattern}\s*$", found, tokens)


def _pattern(token: Token, crowded: bool) -> str:
    """Numbers that touch need all their digits, or 2031111 could be two dates."""
    if not token.directive:
        words = re.split(r"\s+", token.literal)
        return r"\s+".join("".join(rf"\x{{{ord(c):x}}}" for c in word) for word in words)
    if token.directive not in _NUMBERS:
        return _PATTERNS[token.directive]
    field, most = _NUMBERS[token.directive]
    least = most if crowded or field == "year" else 1
    return " ?" * (token.directive == "e") + rf"(?P<{field}>\d{{{least},{most}}})"


class _Fields:
    """The numbers that a format finds in each string of a pool. A name gives its place, from 1."""

    def __init__(self, numbers: dict[str, Counts], unread: Mask) -> None:
        self._numbers = numbers
        self.unread = unread

    def __contains__(self, field: str) -> bool:
        return field in self._numbers

    def number(self, field: str, default: int = 0) -> Counts:
        if field in self._numbers:
            return self._numbers[field]
        return np.broadcast_to(np.int64(default), len(self.unread))


def _fields_by_place(pool: Pool, tokens: Sequence[Token]) -> _Fields | None:
    """The quick way, if the format has only numbers and every string has all their digits."""
    template, places = b"", {}
    for token in tokens:
        if token.directive and token.directive not in _NUMBERS:
            return None
        field, width = _NUMBERS.get(token.directive, ("", 0))
        places[field] = range(len(template), len(template) + width)
        template += token.literal.encode() + b"0" * width
    if (np.diff(pool.offsets) != len(template)).any():
        return None
    cells = pool.bytes[pool.offsets[0] : pool.offsets[-1]].reshape(len(pool), len(template))
    digits = np.ascontiguousarray((cells - np.frombuffer(template, np.uint8)).T)
    most = np.zeros(len(template), np.uint8)
    most[[at for span in places.values() for at in span]] = 9
    if (digits.max(axis=1, initial=0) > most).any():
        return None
    numbers = {
        field: reduce(lambda n, at: n * 10 + digits[at], span, np.zeros(1, np.uint16)).astype(
            np.int64
        )
        for field, span in places.items()
        if field
    }
    return _Fields(numbers, np.zeros(len(pool), np.bool_))


def _fields_by_pattern(pool: Pool, pattern: str) -> _Fields:
    import pyarrow.compute as pc

    found = pc.extract_regex(pool_to_arrow(pool), pattern)
    numbers, unread = {}, from_arrow(found.is_null()).data
    for field in (field.name for field in found.type):
        texts = found.field(field)
        if field in _WORDS:
            known = pool_to_arrow(Pool.of([word.lower() for word in _WORDS[field]], distinct=True))
            starts = pc.ascii_lower(pc.utf8_slice_codeunits(texts, 0, 3))
            number = from_arrow(pc.index_in(starts, known))
        else:
            pad, width = (pc.ascii_rpad, 9) if field == "fraction" else (pc.ascii_lpad, 1)
            number = from_arrow(pad(texts, width, "0").cast("int64"))
        numbers[field] = number.data.astype(np.int64) + (field in _WORDS)
        if number.mask is not None:
            numbers[field][number.mask] = 0
            unread |= number.mask
    return _Fields(numbers, unread)


def _read_days(fields: _Fields, reading: Reading) -> Array:
    year = fields.number("year", 1970)
    if "y" in reading.directives:
        year = year + np.where(year < 69, 2000, 1900)
    month = fields.number("month_name" if "month_name" in fields else "month", 1)
    days, impossible = calendar.days_of(year, month, fields.number("day", 1))
    if "yday" in fields:
        days += fields.number("yday") - 1
        impossible |= calendar.year(days) != year
    if "weekday" in fields:
        impossible |= calendar.isowday(days) != fields.number("weekday")
    fields.unread |= impossible
    return days


def _read_seconds(fields: _Fields) -> Array:
    hour, minute, second = map(fields.number, ("hour", "minute", "second"))
    if "half" in fields:
        fields.unread |= (hour < 1) | (hour > 12)
        hour = hour % 12 + 12 * (fields.number("half") - 1)
    fields.unread |= (hour > 23) | (minute > 59) | (second > 59)
    return hour * 3600 + minute * 60 + second


def _read_offsets(fields: _Fields) -> Array:
    hour, minute, second = (
        fields.number(f"offset_{part}") for part in ("hour", "minute", "second")
    )
    fields.unread |= hour > 23
    return (hour * 3600 + minute * 60 + second) * (fields.number("sign") - 2)


def strptime(vector: Vector, reading: Reading, dtype: DType, strict: bool) -> Vector:
    """A date or time is as it is written; a datetime with an offset is given in UTC."""
    vector = checked_strings(vector, f"reading a {dtype.kind.value}")
    pool = vector.pool
    fields = _fields_by_place(pool, reading.tokens) or _fields_by_pattern(pool, reading.pattern)
    days, seconds = _read_days(fields, reading), _read_seconds(fields)
    nanoseconds = fields.number("fraction")
    if dtype is DATE:
        parsed = Vector(DATE, days.astype(np.int32), fields.unread)
    elif dtype is TIME:
        parsed = Vector(TIME, seconds * SECOND + nanoseconds, fields.unread)
    else:
        seconds += days * DAY
        if "sign" in fields:
            seconds, dtype = seconds - _read_offsets(fields), datetime_type(dtype.unit, "UTC")
        fraction, finer = np.divmod(nanoseconds, NANOSECONDS[dtype.unit])
        unread = fields.unread | (finer > 0) | out_of_range(seconds, fraction, dtype)
        parsed = from_seconds(seconds, fraction, dtype, unread)
    result = parsed.like(parsed.data, parsed.missing()).take(vector.data)
    if (
        strict
        and result.mask is not None
        and (bad := present_among(result.mask, vector)) is not None
    ):
        others = f" (and {bad.sum() - 1:,} more)" if bad.sum() > 1 else ""
        raise InvalidError(
            f"{shown(item(vector, int(bad.argmax())))}{others} is not a {dtype} in the format "
            f"{shown(reading.format)}. With strict=False it becomes missing."
        )
    return result
