// Reads one field as a date, a time or a duration. Each parser takes the whole field or refuses it.
#pragma once

#include <cstdlib>
#include <optional>

#include "csv_cursor.h"

namespace ijby::csv {

constexpr i64 kNanosecondsPerSecond = 1'000'000'000, kSecondsPerDay = 86'400;

// The parts of a date and time as they are written.
struct Moment {
  int year = 1970, month = 1, day = 1, hour = 0, minute = 0, second = 0;
  int offset = 0;  // seconds east of Greenwich
  i64 nanosecond = 0;
  bool has_offset = false;

  bool is_leap() const { return year % 4 == 0 && (year % 100 != 0 || year % 400 == 0); }
  bool exists() const {
    return day <= (month == 2 ? 28 + is_leap() : 30 + ((month + month / 8) & 1));
  }
  int seconds_of_day() const { return hour * 3600 + minute * 60 + second; }

  // From 1970. Years are counted from March, and from so long ago that none is negative.
  i64 days() const {
    constexpr i64 kCycles = 25'000, kDaysPerCycle = 146'097;
    const u64 years = u64(year + kCycles * 400 - (month < 3));
    const int day_of_year = (153 * (month < 3 ? month + 9 : month - 3) + 2) / 5 + day - 1;
    return i64(years * 365 + years / 4 - years / 100 + years / 400) + day_of_year - 719'468 -
           kCycles * kDaysPerCycle;
  }
};

inline char lower(char letter) { return letter | 0x20; }

// Takes one of the English names, or at least its first three letters. They are numbered from 1.
inline bool take_name(Cursor& text, In<std::string_view> names, int& number) {
  const char* end = std::find_if(text.at, text.end, [](char c) { return u8(lower(c) - 'a') > 25; });
  const size_t size = size_t(end - text.at);
  for (size_t k = 0; size >= 3 && k < names.size(); ++k) {
    const auto same = [](char a, char b) { return lower(a) == b; };
    if (size > names[k].size() || !std::equal(text.at, end, names[k].begin(), same)) continue;
    text.at = end;
    number = int(k) + 1;
    return true;
  }
  return false;
}

inline bool take_month(Cursor& text, int& month) {
  static constexpr std::string_view kNames[] = {"january",   "february", "march",    "april",
                                                "may",       "june",     "july",     "august",
                                                "september", "october",  "november", "december"};
  return take_name(text, kNames, month);
}

inline bool take_weekday(Cursor& text) {
  static constexpr std::string_view kNames[] = {"monday", "tuesday",  "wednesday", "thursday",
                                                "friday", "saturday", "sunday"};
  int ignored;
  return take_name(text, kNames, ignored);
}

inline bool take_year(Cursor& text, Style style, int& year) {
  if (style != Style::ShortYear) return text.fixed(4, 1, 9999, year);
  return text.fixed(2, 0, 99, year) && (year += year < 69 ? 2000 : 1900);  // as POSIX has it
}

// 3 Feb 2024, 03-Feb-2024, 03FEB2024 or February 3, 2024, perhaps after a day of the week.
inline bool take_named_date(Cursor& text, Style style, Moment& moment) {
  const auto pass_marks = [&] {
    if (!text.take('-') && !text.take('/')) text.take('.'), text.take(','), text.take(' ');
    return true;
  };
  if (take_weekday(text)) pass_marks();
  if (take_month(text, moment.month)) {
    if (!(pass_marks() && text.short_number(1, 31, moment.day))) return false;
    if (text.done() || is_digit(*text.at)) return false;
  } else if (!(text.short_number(1, 31, moment.day) && pass_marks() &&
               take_month(text, moment.month))) {
    return false;
  }
  return pass_marks() && take_year(text, style, moment.year);
}

inline char take_date_mark(Cursor& text) {
  return text.take('-') ? '-' : text.take('/') ? '/' : text.take('.') ? '.' : '\0';
}

// 2024/2/3, 2024-Feb-03 or 2024.02.03, but not 2024.2.3, a version. ISO signs a longer year.
inline bool take_year_first(Cursor& text, Moment& moment) {
  const char* start = text.at;
  if (const char sign = text.sign()) {
    u64 year = 0;
    if (text.digits(year).size() - 4 > 3) return false;
    moment.year = sign == '-' ? -int(year) : int(year);
  } else if (!text.fixed(4, 1, 9999, moment.year)) {
    return false;
  }
  const char mark = take_date_mark(text);
  return mark && (take_month(text, moment.month) || text.short_number(1, 12, moment.month)) &&
         text.take(mark) && text.short_number(1, 31, moment.day) &&
         (mark != '.' || text.at - start >= 10);
}

// 31/01/2024 or 1/31/2024. With a short year, either, but not 1.2.24, a version.
inline bool take_year_last(Cursor& text, Style style, Moment& moment) {
  const char* start = text.at;
  if (!text.short_number(1, 31, moment.day)) return false;
  const char mark = take_date_mark(text);
  if (!(mark && text.short_number(1, 31, moment.month) && text.take(mark) &&
        take_year(text, style, moment.year))) {
    return false;
  }
  if (style == Style::MonthFirst || (style == Style::ShortYear && moment.month > 12))
    std::swap(moment.day, moment.month);
  return moment.month <= 12 && (mark != '.' || text.at - start >= 8);
}

IJBY_RARE inline bool take_any_date(Cursor& text, Style style, Moment& moment) {
  const Cursor start = text;
  if (style == Style::Usual ? take_year_first(text, moment) : take_year_last(text, style, moment))
    return true;
  text = start;
  return (style == Style::Usual || style == Style::ShortYear) &&
         take_named_date(text, style, moment);
}

inline bool take_date(Cursor& text, Style style, Moment& moment) {
  Cursor other = text;
  if (style == Style::Usual && text.fixed(4, 1, 9999, moment.year) && text.take('-') &&
      text.fixed(2, 1, 12, moment.month) && text.take('-') && text.fixed(2, 1, 31, moment.day)) {
    return true;
  }
  return take_any_date(other, style, moment) && (text = other, true);
}

// The digits after a second's decimal mark.
inline bool take_fraction(Cursor& text, i64& nanoseconds) {
  u64 fraction = 0;
  const size_t size = text.digits(fraction).size();
  if (size == 0 || size > 9) return false;
  nanoseconds = i64(fraction * u64(kPowersOfTen[9 - size]));
  return true;
}

// AM or PM, which puts an hour from 1 to 12 on the 24-hour clock.
inline bool take_half_of_day(Cursor& text, int& hour) {
  if (text.end - text.at < 2 || lower(text.at[1]) != 'm' || hour < 1 || hour > 12) return false;
  const char half = lower(text.at[0]);
  if (half != 'a' && half != 'p') return false;
  hour = hour % 12 + (half == 'p' ? 12 : 0);
  text.at += 2;
  return true;
}

// H:MM, perhaps with seconds and their fraction, and with AM or PM.
inline bool take_time(Cursor& text, Moment& moment) {
  if (!(text.short_number(0, 23, moment.hour) && text.take(':') &&
        text.fixed(2, 0, 59, moment.minute))) {
    return false;
  }
  if (text.take(':')) {
    if (!text.fixed(2, 0, 59, moment.second)) return false;
    if ((text.take('.') || text.take(',')) && !take_fraction(text, moment.nanosecond)) return false;
  }
  if (text.done()) return true;
  Cursor rest = text;
  if (!rest.take(' ')) rest.take("\xe2\x80\xaf");
  if (take_half_of_day(rest, moment.hour)) text = rest;
  return true;
}

// Z, UTC, GMT, +HH, +HHMM or +HH:MM.
inline bool take_offset(Cursor& text, Moment& moment) {
  moment.has_offset = true;
  text.take(' ');
  if (text.take('Z') || text.take("UTC") || text.take("GMT")) return true;
  const char sign = text.sign();
  int hours, minutes = 0;
  if (!sign || !text.fixed(2, 0, 23, hours)) return false;
  if ((text.take(':') || !text.done()) && !text.fixed(2, 0, 59, minutes)) return false;
  moment.offset = (hours * 3600 + minutes * 60) * (sign == '-' ? -1 : 1);
  return true;
}

// One of the directives of strptime that src/ijby/io/forms.py lists, other than %p.
inline bool take_directive(Cursor& text, char directive, Moment& moment) {
  switch (directive) {
    case 'Y':
      return take_year(text, Style::Usual, moment.year);
    case 'y':
      return take_year(text, Style::ShortYear, moment.year);
    case 'm':
      return text.short_number(1, 12, moment.month);
    case 'b':
    case 'B':
      return take_month(text, moment.month);
    case 'd':
      return text.short_number(1, 31, moment.day);
    case 'a':
    case 'A':
      return take_weekday(text);
    case 'H':
    case 'I':
      return text.short_number(0, 23, moment.hour);
    case 'M':
      return text.short_number(0, 59, moment.minute);
    case 'S':
      return text.short_number(0, 59, moment.second);
    case 'f':
      return take_fraction(text, moment.nanosecond);
    case 'z':
      return take_offset(text, moment);
    default:
      return text.take(directive);
  }
}

IJBY_RARE inline bool match_pattern(Cell cell, std::string_view pattern, Moment& moment) {
  Cursor text(cell);
  std::optional<Cursor> half;  // AM or PM, which may come before the hour
  for (size_t at = 0; at < pattern.size(); ++at) {
    const bool is_directive = pattern[at] == '%' && at + 1 < pattern.size();
    const char mark = pattern[at += is_directive];
    if (int noon = 12; is_directive && mark == 'p') {
      half = text;
      if (!take_half_of_day(text, noon)) return false;
    } else if (!(is_directive ? take_directive(text, mark, moment) : text.take(mark))) {
      return false;
    }
  }
  return text.done() && (!half || take_half_of_day(*half, moment.hour));
}

// A date, and then perhaps a time and its offset.
inline bool parse_moment(Cell cell, const Rules& rules, bool with_time, Moment& moment) {
  if (rules.style == Style::Pattern)
    return match_pattern(cell, rules.detail, moment) && moment.exists();
  Cursor text(cell);
  if (!take_date(text, rules.style, moment) || !moment.exists()) return false;
  if (text.done()) return true;
  return with_time && (text.take('T') || text.take(' ') || text.take(", ")) &&
         take_time(text, moment) && (text.done() || (take_offset(text, moment) && text.done()));
}

inline bool parse_date(Cell cell, const Rules& rules, i32& value) {
  Moment moment;
  if (!parse_moment(cell, rules, false, moment)) return false;
  value = i32(moment.days());
  return value == moment.days();
}

// With neither seconds nor AM or PM, 12:30 may as well be minutes and seconds, or a score.
inline bool parse_time(Cell cell, const Rules& rules, i64& value) {
  Moment moment;
  Cursor text(cell);
  const bool fits = rules.style == Style::Pattern ? match_pattern(cell, rules.detail, moment)
                                                  : (rules.asked || cell.size() > 5) &&
                                                        take_time(text, moment) && text.done();
  value = moment.seconds_of_day() * kNanosecondsPerSecond + moment.nanosecond;
  return fits;
}

// Seconds and nanoseconds as steps of `kStep` nanoseconds, if those hold them exactly.
template <i64 kStep>
bool count_steps(i64 seconds, i64 nanoseconds, i64& value) {
  constexpr i64 kPerSecond = kNanosecondsPerSecond / kStep;
  value = i64(u64(seconds) * u64(kPerSecond) + u64(nanoseconds / kStep));
  // Just past either limit, the sum wraps round to the other sign.
  return nanoseconds % kStep == 0 && std::abs(seconds) <= INT64_MAX / kPerSecond + 1 &&
         (seconds == 0 || (value < 0) == (seconds < 0));
}

// From 1970. Where there is no offset, a date alone is midnight.
template <bool kZoned, i64 kStep>
bool parse_datetime(Cell cell, const Rules& rules, i64& value) {
  Moment moment;
  if (!parse_moment(cell, rules, true, moment) || moment.has_offset != kZoned) return false;
  const i64 seconds = moment.days() * kSecondsPerDay + moment.seconds_of_day() - moment.offset;
  return count_steps<kStep>(seconds, moment.nanosecond, value);
}

// As ISO 8601 has it: -P1DT2H3M4.5S. The T is required, as P1D may well be a label.
template <i64 kStep>
bool parse_duration(Cell cell, const Rules&, i64& value) {
  Cursor text(cell);
  const i64 sign = text.take('-') ? -1 : 1;
  i64 seconds = 0, nanoseconds = 0;
  const auto take_part = [&](char unit, i64 size) {
    Cursor rest = text;
    u64 count = 0;
    if (rest.digits(count).size() - 1 > 12) return false;
    if (unit == 'S' && rest.take('.') && !take_fraction(rest, nanoseconds)) return false;
    return rest.take(unit) && (seconds += i64(count) * size, text = rest, true);
  };
  if (!text.take('P')) return false;
  take_part('D', kSecondsPerDay);
  if (!text.take('T') || text.done()) return false;
  take_part('H', 3600), take_part('M', 60), take_part('S', 1);
  return text.done() && count_steps<kStep>(sign * seconds, sign * nanoseconds, value);
}

}  // namespace ijby::csv
