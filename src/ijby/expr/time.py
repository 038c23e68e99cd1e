"""The methods on dates, times and durations: `.dt`."""

import datetime
from collections.abc import Callable
from functools import partial, update_wrapper
from types import MethodType
from typing import Any, ClassVar, NoReturn, Self, TypeVar, cast

from ijby.compute import time_text, times
from ijby.compute.convert import as_vector
from ijby.data.dtypes import NANOSECONDS, Kind, tzinfo_of
from ijby.errors import InvalidError, KindError, check_choice, checked_text, listed, shown
from ijby.expr.namespace import Namespace, Owner
from ijby.expr.operators import Operators
from ijby.keywords import methods_check_keywords


def checked_zone(zone: object) -> str:
    """A zone's name, from that or from a ZoneInfo."""
    if isinstance(zone, datetime.timezone):
        zone = str(datetime.timezone(zone.utcoffset(None))).removeprefix("UTC") or "UTC"
    name = checked_text("a zone", getattr(zone, "key", zone))
    tzinfo_of(name)
    return name


def _nanoseconds_in(unit: object) -> int:
    if isinstance(unit, str) and unit in times.FIXED_UNITS:
        return times.FIXED_UNITS[unit]
    if not isinstance(unit, str):
        step = as_vector(unit)
        if step.dtype.kind is Kind.DURATION and len(step) == 1 and step.data[0] > 0:
            return int(step.data[0]) * NANOSECONDS[step.dtype.unit]
    raise InvalidError(
        f"floor cannot use {shown(unit)}. Give a positive timedelta, or one of "
        f"{listed([*times.CALENDAR_UNITS, *times.FIXED_UNITS])}."
    )


class _Uncalled(partial[Any]):
    """A bound method that refuses to be compared. In pandas `.dt.year == 2031` is a test; on an
    ordinary method it would quietly be False.
    """

    def _refuse(self, other: object) -> NoReturn:
        name = self.func.__name__
        raise KindError(f".dt.{name} is a method. Call it: .dt.{name}().")

    __eq__ = __ne__ = __lt__ = __le__ = __gt__ = __ge__ = _refuse
    __add__ = __sub__ = __mul__ = __floordiv__ = __mod__ = _refuse
    __hash__ = object.__hash__


_Method = TypeVar("_Method", bound=Callable[..., Any])


def _to_be_called(method: _Method) -> _Method:
    def bound(self: object) -> object:
        return update_wrapper(_Uncalled(method, self), MethodType(method, self))

    return cast(_Method, property(bound, doc=method.__doc__))


@methods_check_keywords
class Time(Namespace[Owner]):
    """Functions of dates, times and durations. A zoned datetime is read on its own clock."""

    __slots__ = ()
    _prefix = "dt"
    _habits: ClassVar[dict[str, str]] = {
        **dict.fromkeys(("day", "day_of_month"), ".dt.mday()"),
        **dict.fromkeys(("dayofyear", "day_of_year", "ordinal_day"), ".dt.yday()"),
        **dict.fromkeys(
            ("weekday", "dayofweek", "day_of_week"),
            ".dt.isowday(), where Monday is 1, or .dt.wday(), where Sunday is",
        ),
        **dict.fromkeys(("isocalendar", "weekofyear"), ".dt.isoyear() and .dt.isoweek()"),
        **dict.fromkeys(("truncate", "trunc", "to_period", "round"), ".dt.floor(unit)"),
        **dict.fromkeys(("epoch", "timestamp"), "x.astype(int), which counts its unit"),
        **dict.fromkeys(("format", "to_string"), ".dt.strftime(format)"),
        **dict.fromkeys(("microsecond", "millisecond"), ".dt.nanosecond(), and divide"),
        **{f"total_{unit}s": f".dt.{unit}s()" for unit in ("day", "hour", "minute", "second")},
        "convert_time_zone": ".dt.tz_convert(zone)",
        "day_name": '.dt.strftime("%A")',
        "month_end": '.dt.floor("month").dt.add(months=1, days=-1)',
        "month_name": '.dt.strftime("%B")',
        "month_start": '.dt.floor("month")',
        "normalize": '.dt.floor("day")',
        "offset_by": ".dt.add(years=, months=, days=), or + timedelta(...)",
        "replace_time_zone": ".dt.tz_localize(zone)",
    }

    def _part(self, name: str) -> Owner:
        return self._each(times.part, name, name=name)

    @_to_be_called
    def year(self) -> Owner:
        """The year.

        >>> Column([date(2031, 3, 9)]).dt.year()
        Column([2031], int64)
        """
        return self._part("year")

    @_to_be_called
    def quarter(self) -> Owner:
        """The quarter, 1 to 4.

        >>> Column([date(2031, 3, 9)]).dt.quarter()
        Column([1], int64)
        """
        return self._part("quarter")

    @_to_be_called
    def month(self) -> Owner:
        """The month, 1 to 12.

        >>> Column([date(2031, 3, 9)]).dt.month()
        Column([3], int64)
        """
        return self._part("month")

    def mday(self) -> Owner:
        """The day of the month, 1 to 31.

        >>> Column([date(2031, 3, 9)]).dt.mday()
        Column([9], int64)
        """
        return self._part("mday")

    def yday(self) -> Owner:
        """The day of the year, 1 to 366.

        >>> Column([date(2031, 3, 9)]).dt.yday()
        Column([68], int64)
        """
        return self._part("yday")

    def wday(self) -> Owner:
        """The day of the week, from 1 for Sunday.

        >>> Column([date(2031, 3, 9)]).dt.wday()
        Column([1], int64)
        """
        return self._part("wday")

    def isowday(self) -> Owner:
        """The day of the week, from 1 for Monday.

        >>> Column([date(2031, 3, 9)]).dt.isowday()
        Column([7], int64)
        """
        return self._part("isowday")

    @_to_be_called
    def week(self) -> Owner:
        """The week, where the first seven days of the year are week 1.

        >>> Column([date(2031, 3, 9)]).dt.week()
        Column([10], int64)
        """
        return self._part("week")

    def isoweek(self) -> Owner:
        """The ISO week, which starts on Monday. It goes with `isoyear`.

        >>> Column([date(2031, 3, 9)]).dt.isoweek()
        Column([10], int64)
        """
        return self._part("isoweek")

    def isoyear(self) -> Owner:
        """The year that the ISO week belongs to.

        >>> Column([date(2031, 3, 9)]).dt.isoyear()
        Column([2031], int64)
        """
        return self._part("isoyear")

    def yearmon(self) -> Owner:
        """The year and month as one number: 2031.5 is July.

        >>> Column([date(2031, 3, 9)]).dt.yearmon()
        Column([2031.1666666666667], float64)
        """
        return self._part("yearmon")

    def yearqtr(self) -> Owner:
        """The year and quarter as one number: 2031.5 is the third.

        >>> Column([date(2031, 3, 9)]).dt.yearqtr()
        Column([2031.0], float64)
        """
        return self._part("yearqtr")

    @_to_be_called
    def hour(self) -> Owner:
        """The hour, 0 to 23.

        >>> Column([datetime(2031, 3, 9, 14, 30, 5)]).dt.hour()
        Column([14], int64)
        """
        return self._part("hour")

    @_to_be_called
    def minute(self) -> Owner:
        """The minute, 0 to 59.

        >>> Column([datetime(2031, 3, 9, 14, 30, 5)]).dt.minute()
        Column([30], int64)
        """
        return self._part("minute")

    @_to_be_called
    def second(self) -> Owner:
        """The whole second, 0 to 59.

        >>> Column([datetime(2031, 3, 9, 14, 30, 5)]).dt.second()
        Column([5], int64)
        """
        return self._part("second")

    @_to_be_called
    def nanosecond(self) -> Owner:
        """The part of a second, in nanoseconds.

        >>> Column([datetime(2031, 3, 9, 14, 30, 5)]).dt.nanosecond()
        Column([0], int64)
        """
        return self._part("nanosecond")

    @_to_be_called
    def days(self) -> Owner:
        """A duration's whole length in days, as a float.

        >>> Column([timedelta(hours=36)]).dt.days()
        Column([1.5], float64)
        """
        return self._each(times.total, "days", unit="day")

    def hours(self) -> Owner:
        """A duration's whole length in hours, as a float.

        >>> Column([timedelta(hours=36)]).dt.hours()
        Column([36.0], float64)
        """
        return self._each(times.total, "hours", unit="hour")

    def minutes(self) -> Owner:
        """A duration's whole length in minutes, as a float.

        >>> Column([timedelta(hours=36)]).dt.minutes()
        Column([2160.0], float64)
        """
        return self._each(times.total, "minutes", unit="minute")

    @_to_be_called
    def seconds(self) -> Owner:
        """A duration's whole length in seconds, as a float.

        >>> Column([timedelta(hours=36)]).dt.seconds()
        Column([129600.0], float64)
        """
        return self._each(times.total, "seconds", unit="second")

    @_to_be_called
    def date(self) -> Owner:
        """The date on the local calendar.

        >>> Column([datetime(2031, 3, 9, 14, 30, 5)]).dt.date()[0]
        datetime.date(2031, 3, 9)
        """
        return self._each(times.date_of, "date")

    @_to_be_called
    def time(self) -> Owner:
        """The time of day on the local clock.

        >>> Column([datetime(2031, 3, 9, 14, 30, 5)]).dt.time()[0]
        datetime.time(14, 30, 5)
        """
        return self._each(times.time_of, "time")

    def floor(self, unit: str | datetime.timedelta) -> Owner:
        """The start of the "year", "quarter", "month", "week" (Monday), "day", "hour", "minute"
        or "second" on the local clock, or of a timedelta's steps from the start of 1970.

        >>> Column([date(2031, 3, 9)]).dt.floor("month")[0]
        datetime.date(2031, 3, 1)
        """
        if isinstance(unit, str) and unit in times.CALENDAR_UNITS:
            return self._each(times.floor_to_calendar, "floor", unit=unit)
        return self._each(times.floor_to_step, "floor", nanoseconds=_nanoseconds_in(unit))

    def add(self, *, years: object = 0, months: object = 0, days: object = 0) -> Owner:
        """Moved on the calendar, keeping the time on the clock. Each count may be an expression.

        Years and months come first, and stop at the month's end. For elapsed time, add a timedelta.

        >>> Column([date(2031, 1, 31)]).dt.add(months=1)[0]
        datetime.date(2031, 2, 28)
        """
        return self._each(times.add, "add", years, months, days)

    def strftime(self, format: str) -> Owner:
        """As text, by a format such as "%d %b %Y". Names are in English.

        >>> Column([date(2031, 3, 9)]).dt.strftime("%d %b")
        Column(['09 Mar'], str)
        """
        tokens = time_text.tokens_to_write(checked_text("format", format))
        return self._each(time_text.strftime, "strftime", tokens=tokens)

    def tz_convert(self, zone: str | datetime.tzinfo) -> Owner:
        """The same instants, on another zone's clock.

        >>> print(dt.from_epoch(Column([0])).dt.tz_convert("Asia/Tokyo")[0])
        1970-01-01 09:00:00+09:00
        """
        return self._each(times.tz_convert, "tz_convert", zone=checked_zone(zone))

    def tz_localize(
        self,
        zone: str | datetime.tzinfo | None,
        ambiguous: str = "raise",
        nonexistent: str = "raise",
    ) -> Owner:
        """The same times on the clock, now in a zone; or with None, without one.

        Of a time that was repeated, `ambiguous` takes the "earliest" or "latest". `nonexistent`
        moves one that was skipped "forward" or "backward" by the gap. Either may be "missing".

        >>> print(Column([datetime(2031, 3, 9, 14, 30, 5)]).dt.tz_localize("Europe/Paris")[0])
        2031-03-09 14:30:05+01:00
        """
        check_choice("ambiguous", ambiguous, ("raise", "earliest", "latest", "missing"))
        check_choice("nonexistent", nonexistent, ("raise", "forward", "backward", "missing"))
        return self._each(
            times.tz_localize,
            "tz_localize",
            zone=None if zone is None else checked_zone(zone),
            ambiguous=ambiguous,
            nonexistent=nonexistent,
        )


class TimeMethods(Operators):
    __slots__ = ()

    @property
    def dt(self) -> Time[Self]:
        """Functions of dates, times and durations, such as `.dt.year()`.

        >>> Column([date(2031, 3, 9)]).dt.month()
        Column([3], int64)
        """
        return Time(self)
