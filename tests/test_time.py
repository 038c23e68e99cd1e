"""Dates, times and zones, against Python's datetime and zoneinfo."""

import calendar
from datetime import UTC, date, datetime, time, timedelta, timezone
from zoneinfo import ZoneInfo

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ijby as dt
from ijby import Column, DataTable, I, N, by, f

EPOCH = datetime(1970, 1, 1)
HOUR = timedelta(hours=1)

# Instants, in UTC, at which clocks changed or will.
CHANGES = [
    ("Europe/Berlin", datetime(2023, 3, 26, 1)),
    ("Europe/Berlin", datetime(2023, 10, 29, 1)),
    ("Europe/Berlin", datetime(1893, 3, 31, 23, 6, 32)),  # from an offset with seconds
    ("Europe/Berlin", datetime(2040, 10, 28, 1)),
    ("Europe/Berlin", datetime(9023, 3, 30, 1)),
    ("America/New_York", datetime(1967, 10, 29, 6)),
    ("America/Sao_Paulo", datetime(2017, 10, 15, 3)),  # midnight was skipped
    ("America/Havana", datetime(2022, 11, 6, 5)),  # and here repeated
    ("Australia/Lord_Howe", datetime(2023, 4, 1, 15)),  # by half an hour
    ("Pacific/Apia", datetime(2011, 12, 30, 10)),  # a whole day was skipped
]
nearby = st.lists(
    st.integers(-12, 12).map(lambda k: k * HOUR / 4)
    | st.timedeltas(-timedelta(hours=30), timedelta(hours=30)),
    max_size=6,
)
moments = st.datetimes(datetime(1000, 1, 1), datetime(9000, 1, 1))

PARTS = {
    "year": lambda t: t.year,
    "quarter": lambda t: (t.month + 2) // 3,
    "month": lambda t: t.month,
    "mday": lambda t: t.day,
    "yday": lambda t: t.timetuple().tm_yday,
    "wday": lambda t: int(t.strftime("%w")) + 1,
    "isowday": lambda t: t.isoweekday(),
    "week": lambda t: (t.timetuple().tm_yday + 6) // 7,
    "isoweek": lambda t: t.isocalendar().week,
    "isoyear": lambda t: t.isocalendar().year,
}
CLOCK_PARTS = {
    "hour": lambda t: t.hour,
    "minute": lambda t: t.minute,
    "second": lambda t: t.second,
    "nanosecond": lambda t: t.microsecond * 1000,
    "date": lambda t: t.date(),
    "time": lambda t: t.time(),
}
FLOORS = {
    "year": lambda t: datetime(t.year, 1, 1),
    "quarter": lambda t: datetime(t.year, t.month - (t.month - 1) % 3, 1),
    "month": lambda t: datetime(t.year, t.month, 1),
    "week": lambda t: datetime(t.year, t.month, t.day) - timedelta(t.weekday()),
    "day": lambda t: datetime(t.year, t.month, t.day),
    "hour": lambda t: t.replace(minute=0, second=0, microsecond=0),
    "minute": lambda t: t.replace(second=0, microsecond=0),
    "second": lambda t: t.replace(microsecond=0),
    **{
        step: lambda t, step=step: t - (t - EPOCH) % step
        for step in (timedelta(minutes=45), timedelta(seconds=1.5), 2 * HOUR, timedelta(3))
    },
}
EVERYTHING = "%Y %y %m %b %B %d %j %a %A %u %w %G %V %U %W %H %I %p %M %S %f é%%"


def mapped(model, values):
    return [None if value is None else model(value) for value in values]


def zoned(zone, instants):
    column = Column(instants, "datetime[us]").dt.tz_localize("UTC").dt.tz_convert(zone)
    return column, [t.replace(tzinfo=UTC).astimezone(ZoneInfo(zone)) for t in instants]


def in_utc(values):
    return mapped(lambda t: t.astimezone(UTC), values)


@given(st.lists(st.none() | moments, max_size=6))
def test_parts_floors_and_text_without_a_zone(values):
    column = Column(values, "datetime[us]")
    for name, model in (PARTS | CLOCK_PARTS).items():
        assert getattr(column.dt, name)().to_list() == mapped(model, values)
    for unit, model in FLOORS.items():
        assert column.dt.floor(unit).to_list() == mapped(model, values)
    assert column.dt.strftime(EVERYTHING).to_list() == mapped(lambda t: f"{t:{EVERYTHING}}", values)


@pytest.mark.parametrize("start", [date(1899, 12, 20), date(1969, 12, 20), date(2020, 12, 20)])
def test_parts_and_floors_of_dates_that_repeat(start):
    days = [start + timedelta(k) for k in range(80)] * 3 + [None]
    for name, model in PARTS.items():
        assert getattr(Column(days).dt, name)().to_list() == mapped(model, days)
    for unit in ("year", "quarter", "month", "week", "day"):
        expected = mapped(datetime.date, mapped(FLOORS[unit], days))
        assert Column(days).dt.floor(unit).to_list() == expected


@pytest.mark.parametrize("unit", ["s", "ms", "us", "ns"])
def test_the_last_step_before_1970(unit):
    x = Column([-1], f"datetime[{unit}]")
    assert x.dt.strftime("%F %T")[0] == "1969-12-31 23:59:59"
    assert x.dt.floor("minute")[0] == datetime(1969, 12, 31, 23, 59)
    assert x.dt.add(months=2).dt.date()[0] == date(1970, 2, 28)
    assert x.dt.tz_localize("+05:30").dt.tz_convert("UTC").dt.hour()[0] == 18


def test_far_years():
    days = Column([2**31 - 1, -(2**31) + 1, -719_529], "date")
    assert days.dt.strftime("%F").to_list() == ["5881580-07-11", "-5877641-06-24", "-0001-12-31"]
    assert dt.make_date(days.dt.year(), days.dt.month(), days.dt.mday()).equals(days)
    far = Column(np.array(["1000000-07-01T12:00", "-5000-07-01T12:00"], "M8[s]"))
    berlin = far.dt.tz_localize("UTC").dt.tz_convert("Europe/Berlin")
    assert berlin.dt.strftime("%T").to_list() == ["14:00:00", "12:53:28"]


@given(change=st.sampled_from(CHANGES), shifts=nearby)
def test_parts_and_text_on_the_local_clock(change, shifts):
    column, local = zoned(change[0], [change[1] + shift for shift in shifts])
    for name, model in (PARTS | CLOCK_PARTS).items():
        assert getattr(column.dt, name)().to_list() == mapped(model, local)
    assert column.dt.strftime("%T %z %Z").to_list() == [f"{t:%H:%M:%S %z %Z}" for t in local]
    assert column.dt.tz_localize(None).to_list() == [t.replace(tzinfo=None) for t in local]
    read = column.dt.strftime("%FT%T.%f%:z").str.to_datetime("%FT%T.%f%z")
    assert read.to_list() == in_utc(local)


def readings(clock, zone):
    """The instants at which a zone's clocks show a time."""
    both = in_utc(clock.replace(tzinfo=ZoneInfo(zone), fold=fold) for fold in (0, 1))
    return sorted({t for t in both if t.astimezone(ZoneInfo(zone)).replace(tzinfo=None) == clock})


@given(change=st.sampled_from(CHANGES), shifts=nearby)
def test_floor_on_the_local_clock(change, shifts):
    zone, instant = change
    column, local = zoned(zone, [instant + shift for shift in shifts])
    for unit, model in FLOORS.items():
        expected = []
        for t in local:
            starts = readings(model(t.replace(tzinfo=None)), zone) or [instant.replace(tzinfo=UTC)]
            is_daily = unit in ("year", "quarter", "month", "week", "day", timedelta(3))
            expected.append(starts[0] if is_daily else max(s for s in starts if s <= t))
        assert in_utc(column.dt.floor(unit)) == expected


@given(change=st.sampled_from(CHANGES), shifts=nearby)
def test_localize(change, shifts):
    zone, instant = change
    start = zoned(zone, [instant])[1][0].replace(tzinfo=None)
    clocks = [start + shift for shift in shifts]
    column = Column(clocks, "datetime[us]")
    for fold, choices in enumerate([("earliest", "forward"), ("latest", "backward")]):
        expected = in_utc(t.replace(tzinfo=ZoneInfo(zone), fold=fold) for t in clocks)
        assert in_utc(column.dt.tz_localize(zone, *choices)) == expected
    unclear = [len(readings(t, zone)) != 1 for t in clocks]
    assert column.dt.tz_localize(zone, "missing", "missing").isna().to_list() == unclear
    if any(unclear):
        with pytest.raises(ValueError, match=r"the clocks in .* (skipped|repeated)"):
            column.dt.tz_localize(zone)


def moved(t, years, months, days):
    year, month = divmod((t.year + years) * 12 + t.month - 1 + months, 12)
    day = min(t.day, calendar.monthrange(year, month + 1)[1])
    return t.replace(year=year, month=month + 1, day=day) + timedelta(days)


@given(
    st.lists(st.tuples(moments, st.none() | st.integers(-30, 30)), max_size=6),
    st.integers(-4, 4),
    st.integers(-40, 40),
)
def test_add(rows, years, days):
    rows = [*rows, (datetime(2024, 1, 31), 1)]
    column, months = Column([t for t, _ in rows]), [m for _, m in rows]
    expected = [None if m is None else moved(t, years, m, days) for t, m in rows]
    assert column.dt.add(years=years, months=months, days=days).to_list() == expected
    dates = column.dt.date().dt.add(years=years, months=months, days=days)
    assert dates.to_list() == mapped(datetime.date, expected)


@given(change=st.sampled_from(CHANGES), shifts=nearby)
def test_a_day_on_the_calendar_keeps_the_clock(change, shifts):
    column, local = zoned(change[0], [change[1] + shift - 24 * HOUR for shift in shifts])
    assert in_utc(column.dt.add(days=1)) == in_utc(t + timedelta(1) for t in local)
    later = column + 24 * HOUR
    assert later.dt.add(days=0).equals(later)


@pytest.mark.parametrize(
    "format",
    [
        "%d/%m/%Y %T",
        "%Y%m%d%H%M%S",
        "%a, %e %b %Y %I:%M:%S %p",
        "%B %-d (%A) %Y é %R:%S",
        "%Y.%j %T",
    ],
)
@given(values=st.lists(st.none() | moments.map(FLOORS["second"]), max_size=5))
def test_what_is_written_is_read_back(format, values):
    written = Column(values, "datetime[us]").dt.strftime(format)
    assert written.str.to_datetime(format).to_list() == values
    assert written.str.upper().str.to_date(format).to_list() == mapped(datetime.date, values)


@pytest.mark.parametrize(
    ("text", "format", "expected"),
    [
        (" 1/2/69 ", "%d/%m/%y", datetime(1969, 2, 1)),
        ("68-3", "%y-%m", datetime(2068, 3, 1)),
        ("2031 5.25", "%Y %S.%f", datetime(2031, 1, 1, 0, 0, 5, 250_000)),
        ("2031 5", "%Y %OS", datetime(2031, 1, 1, 0, 0, 5)),
        ("2031 12 am", "%Y %I %p", datetime(2031, 1, 1)),
        ("2031 -03", "%Y %z", datetime(2031, 1, 1, 3, tzinfo=UTC)),
        ("2031Z", "%Y%z", datetime(2031, 1, 1, tzinfo=UTC)),
        ("2031-02-31", "%F", None),
        ("1900-02-29", "%F", None),
        ("2031-0:-01", "%F", None),
        ("2031.01.01", "%F", None),
        ("2031-13-01", "%F", None),
        ("2031-00-01", "%F", None),
        ("31-01-01", "%F", None),
        ("2031-01-01 x", "%F", None),
        ("2031111", "%Y%m%d", None),
        ("2031 366", "%Y %j", None),
        ("Mon 2031-01-01", "%a %F", None),
        ("Janember 2031", "%B %Y", None),
        ("2031 24:00", "%Y %R", None),
        ("2031 60", "%Y %S", None),
        ("2031 13 PM", "%Y %I %p", None),
        ("2031 1.0000001", "%Y %S.%f", None),
        ("", "%F", None),
    ],
)
def test_reading(text, format, expected):
    assert Column([text]).str.to_datetime(format, strict=False).to_list() == [expected]
    if expected is None:
        with pytest.raises(ValueError, match="strict=False"):
            Column([None, text]).str.to_datetime(format)


@given(st.lists(st.text("0123/:", min_size=8, max_size=8) | st.just("01/02/03"), max_size=3))
def test_text_is_read_alike_whatever_stands_beside_it(texts):
    alone, mixed = (Column(x, str).str.to_date("%d/%m/%y", False) for x in (texts, [*texts, "?"]))
    assert alone.to_list() == mixed.to_list()[:-1]


def test_text_that_is_in_no_row_is_not_read():
    x = Column(["n/a", "01/02/2031", "01/02/2031"])[1:]
    assert x.str.to_date("%d/%m/%Y").to_list() == [date(2031, 2, 1)] * 2


def test_nanoseconds_are_read_where_they_fit():
    x = Column(["1970 0.000000001", "2263 0.0"]).str.to_datetime("%Y %OS", False, unit="ns")
    assert x.astype(int).to_list() == [1, None]


def test_times_of_day_and_durations():
    x = Column(["9:41 pm", None]).str.to_time("%I:%M %p")
    assert x.dt.floor(HOUR / 2).to_list() == [time(21, 30), None]
    assert x.dt.strftime("%R").to_list() == ["21:41", None]
    spans = Column([-36 * HOUR, None])
    assert spans.dt.days().to_list() == [-1.5, None]
    assert spans.dt.seconds()[0] == -129_600
    assert spans.dt.floor("day")[0] == timedelta(-2)


def test_make_date_and_from_epoch():
    made = dt.make_date([2024, 2023, None], 2, 29, strict=False)
    assert made.to_list() == [date(2024, 2, 29), None, None]
    assert dt.from_epoch([-1.25, None], zone=None).to_list() == [EPOCH - HOUR / 2880, None]
    assert dt.from_epoch([1500], "ms")[0] == datetime(1970, 1, 1, 0, 0, 1, 500_000, UTC)
    assert dt.from_epoch([0], zone="Asia/Tokyo").dt.hour()[0] == 9
    assert dt.from_epoch([0], zone=timezone(-2 * HOUR, "X")).dtype == "datetime[s, -02:00]"
    assert dt.from_epoch([-1], "D")[0] == date(1969, 12, 31)


@given(start=st.integers(-9, 9), end=st.integers(-9, 9), step=st.integers(-4, 4).filter(bool))
def test_seq_is_an_inclusive_range(start, end, step):
    expected = range(start, end + (1 if step > 0 else -1), step)
    assert dt.seq(start, end, step).to_list() == list(expected)
    day = [date(1970, 1, 1) + timedelta(k) for k in (start, end, *expected)]
    for spelling in step, timedelta(step), f"{step} days":
        assert dt.seq(day[0], day[1], spelling).to_list() == day[2:]


def test_seq_of_floats_months_and_zoned_days():
    assert dt.seq(0, 0.3, 0.1).to_list() == [0, 0.1, 0.2, 0.3]
    months = dt.seq("2024-01-31", "2024-04-29", "month")
    assert months.to_list() == [date(2024, 1, 31), date(2024, 2, 29), date(2024, 3, 31)]
    start = datetime(2023, 3, 25, 12, tzinfo=ZoneInfo("Europe/Berlin"))
    assert dt.seq(start, start + timedelta(2), "day").dt.hour().to_list() == [12, 12, 12]
    assert dt.seq(start, start + timedelta(2), timedelta(1)).dt.hour().to_list() == [12, 13]


def test_seq_by_group():
    table = DataTable(g=["a", "b", "a", "c"], v=[3, 7, 1, None])
    filled = table[:, {"v": dt.seq(f.v.min(), f.v.max())}, by("g")]
    assert filled.to_dict() == {"g": list("aaabc"), "v": [1, 2, 3, 7, None]}
    assert table[:, {"k": dt.seq(1, N)}, by("g")][:, "k"].to_list() == [1, 2, 1, 1]
    assert table[:3, {"k": dt.seq(2, f.v, 3)}, by(row=I)][:, "k"].to_list() == [2, 2, 5]
    assert table[:0, {"k": dt.seq(1, f.v)}, by("g")].dtypes == {"g": "str", "k": "int64"}


FIRST, LAST = (Column([steps], "datetime[ns]") for steps in (1 - 2**63, 2**63 - 1))
DAY = Column([date(2031, 1, 31)])


@pytest.mark.parametrize(
    "attempt",
    [
        lambda: FIRST.dt.floor("second"),
        lambda: FIRST.dt.floor("year"),
        lambda: FIRST.dt.tz_localize("Asia/Tokyo"),
        lambda: LAST.dt.add(days=1),
        lambda: LAST.dt.add(years=2**39),
        lambda: LAST.dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo").dt.tz_localize(None),
        lambda: DAY.dt.add(years=10**7),
        lambda: DAY.dt.add(months=2**62),
        lambda: Column([-(2**31) + 1], "date").dt.floor("year"),
        lambda: Column([2**60], "datetime[s]").dt.date(),
        lambda: Column([2**63 - 1], "datetime[s]").dt.year(),
        lambda: dt.make_date([10**7], 1, 1),
        lambda: dt.from_epoch([1.7e18]),
        lambda: dt.from_epoch([2**63]),
        lambda: dt.seq(0, 10**12),
    ],
)
def test_overflow_raises(attempt):
    with pytest.raises(OverflowError) as caught:
        attempt()
    assert isinstance(caught.value, dt.Error)


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: Column(["2031-01-01"]).dt.year(), "to_date"),
        (lambda: (DAY - DAY).dt.hour(), r"\.dt\.days\(\)"),
        (lambda: f.d.dt.year == 2031, r"Call it: \.dt\.year\(\)"),
        (lambda: DataTable(d=DAY)[:, f.d.dt], "not a value"),
        (lambda: Column(["2031-01-01T00:00Z"]).str.to_datetime(), "with offsets"),
        (lambda: dt.seq(1, 2, f.x), "one step"),
        (lambda: DAY.dt.days(), "needs durations"),
        (lambda: DAY.dt.weekday(), "isowday"),
        (lambda: DAY.dt.floor("1d"), "'quarter'"),
        (lambda: DAY.dt.floor(timedelta(0)), "positive"),
        (lambda: DAY.dt.floor(36 * HOUR), "cannot count in steps"),
        (lambda: DAY.dt.add(months=0.5), "must be whole"),
        (lambda: DAY.dt.strftime("%Q"), "'%Q' in"),
        (lambda: DAY.dt.strftime("yyyy-MM"), "no directive"),
        (lambda: LAST.dt.strftime("%z"), "needs a time zone"),
        (lambda: LAST.dt.time().dt.strftime("%Y"), "needs a date"),
        (lambda: LAST.dt.tz_convert("UTC"), "tz_localize"),
        (lambda: LAST.dt.tz_localize("UTC").dt.tz_localize("Asia/Tokyo"), "tz_convert"),
        (lambda: LAST.dt.tz_localize("Mars/Base"), "not a time zone"),
        (lambda: f.x.str.to_date("%d/%m"), "no year"),
        (lambda: f.x.str.to_date("%Y-%M-%d"), "%M is the minute"),
        (lambda: f.x.str.to_datetime("%F %H:%m"), "twice"),
        (lambda: f.x.str.to_datetime("%F %I:%M"), "%p"),
        (lambda: dt.make_date(2031, 2, 31), "no day 31 in month 2 of 2031"),
        (lambda: dt.seq(1, 2, 0), "cannot step by 0"),
        (lambda: dt.seq(1, 2, "month"), "a number to step by"),
        (lambda: dt.seq([1, 2], 3), "one start and one end"),
        (lambda: dt.seq(0, np.inf), "infinity"),
    ],
)
def test_bad_input_is_explained(attempt, message):
    with pytest.raises(dt.Error, match=message):
        attempt()


@given(st.lists(st.none() | st.datetimes(), min_size=1))
def test_a_date_plus_a_time_is_a_datetime(moments):
    x = Column(moments, "datetime[us]")
    days, clocks = x.dt.date(), x.dt.time()
    assert (days + clocks).to_list() == (clocks + days).to_list() == moments


def test_a_date_plus_a_time_loses_no_nanosecond():
    x = dt.from_epoch([1], "ns", None)
    with pytest.raises(ValueError, match="nanoseconds"):
        x.dt.date() + x.dt.time()
    since_midnight = x.dt.time() - Column(["00:00"]).str.to_time("%R")
    assert (x.dt.date().astype("datetime[ns]") + since_midnight).equals(x)


def test_a_number_added_to_a_datetime_needs_a_unit():
    with pytest.raises(TypeError, match="timedelta"):
        dt.from_epoch([0]) + 60


def test_text_of_a_datetime_shows_its_own_clock_and_only_a_fraction_that_it_has():
    times = [datetime(2050, 7, 1, 12), datetime(1880, 1, 1, 0, 0, 0, 500), None]
    plain = Column(times)
    assert plain.astype(str).to_list() == [None if t is None else str(t) for t in times]
    zoned = plain.dt.tz_localize("Europe/Berlin")
    assert zoned.astype(str).to_list() == [None if t is None else str(t) for t in zoned]
    assert zoned.dt.tz_convert("UTC").astype(str)[0] == "2050-07-01 10:00:00Z"
    assert zoned.astype(str).astype(zoned.dtype).equals(zoned)
    assert Column([15_000_000]).astype("date").astype(str)[0] == str(np.datetime64(15_000_000, "D"))
    assert Column([time(9, 30)]).astype(str).to_list() == ["09:30:00"]
    assert DataTable(t=times[:1]).dcast([], "t", N).names == ("2050-07-01 12:00:00",)


def test_a_datetime_keeps_its_zone_through_a_function():
    clock = Column([datetime(2031, 7, 1, 9), datetime(2031, 7, 1, 8)])
    table = DataTable(g=1, t=clock.dt.tz_localize("Asia/Tokyo"), clock=clock)
    late, early = table["t"]
    assert table[:, lambda t: t].equals(table["t"])
    assert table[:, lambda t: [t.min(), t.max()]].to_list() == [early, late]
    assert table[:, lambda t: {"last": t.max()}, by("g")].rows() == [(1, late)]
    assert table[:, dt.apply(np.min, f.t)] == early
    assert table["t"].frollapply(2, np.max).to_list() == [None, late]
    assert table[:, lambda t, clock: clock].equals(clock)
    assert table[:, lambda t: clock.to_list()].equals(clock)


ISO_TEXT = {
    "datetime[us]": {
        "2031-01-02T10": datetime(2031, 1, 2, 10),
        "2031-01-02T103015,25": datetime(2031, 1, 2, 10, 30, 15, 250_000),
        "2031-01-02 10:30:15.250000000000": datetime(2031, 1, 2, 10, 30, 15, 250_000),
        "0000-01-02T00:00": np.datetime64("0000-01-02"),
        "2031-01-02-05:00": None,  # a date with an offset, as XML writes it
        "2031-01-02T10.5": None,
        "2031-01-02T10:30.5": None,
        "2031-01-02T10:30:15:25": None,
        "2031-01-02110:30": None,
        "2031-01-02T24:00": None,
        "2031-02-30T10:00": None,
    },
    "datetime[us, UTC]": {
        "2031-01-02 10:00:00 +0130": datetime(2031, 1, 2, 8, 30, tzinfo=UTC),
        "2031-01-02T10:00-00:30:15": datetime(2031, 1, 2, 10, 30, 15, tzinfo=UTC),
        "9999-12-31T23:00-05:00": np.datetime64("10000-01-01T04:00"),
        "2031-01-02T10:00+05:99": None,
        "2031-01-02T10:00:00xZ": None,
        "2031-01-02T10:00:00.0000000junk+01:00": None,
    },
    "date": {"0000-02-29": np.datetime64("0000-02-29"), "0000-00-00": None},
    "time": {
        "T10:30:15,5": time(10, 30, 15, 500_000),
        "10:30.5": None,
        "10:30:15:12": None,
        "24:00": None,
        "1030": None,
    },
}


@pytest.mark.parametrize("others", [0, 1100])
@pytest.mark.parametrize("dtype", ISO_TEXT)
def test_iso_text_is_read_as_it_is_meant_or_not_at_all(dtype, others):
    filler = Column([] if dtype == "time" else range(others), dtype).astype(str).to_list()
    for text, expected in ISO_TEXT[dtype].items():
        assert Column([text, *filler]).astype(dtype, strict=False)[0] == expected, text


@pytest.mark.parametrize("unit", ["s", "us", "ns"])
def test_arithmetic_stops_short_of_the_value_that_numpy_takes_for_missing(unit):
    step = np.timedelta64(1, unit)
    times = Column(np.array([-(2**63) + 2, -(2**63)], f"M8[{unit}]"))
    halves = Column(np.array([-(2**62)] * 2, f"m8[{unit}]"))

    assert (times - step).astype(int).to_list() == [-(2**63) + 1, None]
    for lands_on_it in lambda: times - 2 * step, lambda: halves * 2, halves.sum, halves.cumsum:
        with pytest.raises(OverflowError, match="out of the range"):
            lands_on_it()


def test_the_earliest_nanoseconds_are_listed_in_their_own_year():
    steps = Column([-(2**63), -(2**63) + 1, -1, None])
    spans = [timedelta(microseconds=n // 1000) for n in steps[:3]]

    assert steps.astype("duration[ns]").to_list() == [*spans, None]
    assert steps.astype("datetime[ns]").to_list() == [*(EPOCH + span for span in spans), None]
