// Reads one field as a value. Each parser takes the whole field or refuses it.
#pragma once

#include <charconv>
#include <cmath>
#include <cstdlib>
#include <limits>

#include "csv_records.h"

namespace ijby::csv {

struct Rules {
  const char* readable;  // the end of the memory that the field lies in
  char dec;
  bool asked;  // the user named the type, so zeros and a plus may be dropped, and floats rounded
};

// From this many digits on, a leading plus marks a telephone number.
constexpr size_t kPhoneDigits = 7;

constexpr double kPowersOfTen[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                   1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                                   1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};

inline bool is_digit(char byte) { return u8(byte - '0') < 10; }

// Eight digits at once: a word of their characters, less kZeros, has a number in each byte.
constexpr u64 kZeros = 0x3030303030303030;
inline bool are_digits(u64 word) {
  return !((word | (word + 0x7676767676767676)) & 0x8080808080808080);
}
inline u64 value_of_digits(u64 word) {
  word = (word * 10 + (word >> 8)) & 0x00ff00ff00ff00ff;
  word = (word * 100 + (word >> 16)) & 0x0000ffff0000ffff;
  return (word * 10000 + (word >> 32)) & 0xffffffff;
}

// The part of a field that is still to be read.
struct Cursor {
  const char *at, *end;

  explicit Cursor(Cell cell) : at(cell.data()), end(cell.data() + cell.size()) {}
  bool done() const { return at == end; }
  bool take(char byte) { return !done() && *at == byte && (++at, true); }
  char sign() { return take('-') ? '-' : take('+') ? '+' : '\0'; }

  // Takes a run of digits, and appends them to `number`, which wraps round.
  Cell digits(u64& number) {
    const char* start = at;
    for (; end - at >= 8 && are_digits(word_at(at, end) ^ kZeros); at += 8) {
      number = number * 100'000'000 + value_of_digits(word_at(at, end) ^ kZeros);
    }
    for (; !done() && is_digit(*at); ++at) number = number * 10 + u64(*at - '0');
    return {start, size_t(at - start)};
  }

  // Takes exactly `count` digits, whose value is from `low` to `high`.
  bool fixed(int count, int low, int high, int& number) {
    if (end - at < count) return false;
    for (number = 0; count--; ++at) {
      if (!is_digit(*at)) return false;
      number = number * 10 + (*at - '0');
    }
    return low <= number && number <= high;
  }
};

inline bool parse_bool(Cell cell, const Rules& rules, u8& value) {
  value = cell == "true" || cell == "True" || cell == "TRUE" || (rules.asked && cell == "1");
  return value || cell == "false" || cell == "False" || cell == "FALSE" ||
         (rules.asked && cell == "0");
}

inline bool has_leading_zero(Cell digits) { return (digits.size() > 1) && digits[0] == '0'; }

IJBY_RARE inline bool parse_any_int(Cell cell, const Rules& rules, i64& value) {
  Cursor text(cell);
  const char sign = text.sign();
  u64 number = 0;
  Cell digits = text.digits(number);
  if (digits.empty() || !text.done()) return false;
  const bool is_label = has_leading_zero(digits) || (sign == '+' && digits.size() >= kPhoneDigits);
  if (is_label && !rules.asked) return false;
  while (has_leading_zero(digits)) digits.remove_prefix(1);
  value = i64(sign == '-' ? 0 - number : number);
  return digits.size() <= 19 && number <= u64(INT64_MAX) + (sign == '-');
}

// Up to eight digits are read as one word, as a loop would mispredict where each number ends.
inline bool parse_int(Cell cell, const Rules& rules, i64& value) {
  if (cell.empty()) return false;
  const size_t minus = cell[0] == '-', size = cell.size() - minus;
  if (size - 1 >= 8) return parse_any_int(cell, rules, value);
  const u64 digits = word_at(cell.data() + minus, rules.readable) ^ kZeros;
  u64 word = digits << (64 - 8 * size);
  const bool leading_zero = (u8(digits) == 0) & (size > 1);
  if (!are_digits(word) || leading_zero) return parse_any_int(cell, rules, value);
  word = value_of_digits(word);
  value = i64((word ^ (0 - u64(minus))) + minus);
  return true;
}

// Whether `value`, printed in its shortest form or to as many digits, gives `digits` back.
inline bool prints_as(double value, Cell digits, auto... precision) {
  char text[832];
  char* end =
      std::to_chars(text, std::end(text), value, std::chars_format::scientific, precision...).ptr;
  end = std::remove(text, std::find(text, end, 'e'), '.');
  return Cell(text, size_t(end - text)) == digits;
}

// The float nearest to whole.fraction * 10^exponent, however long or large that is. Unless it was
// asked for, it must keep every digit.
IJBY_RARE inline bool round_decimal(Cell whole, Cell fraction, i64 exponent, bool asked,
                                    double& value) {
  char text[832];  // the exact form of a float has up to 767 digits
  while (fraction.ends_with('0')) fraction.remove_suffix(1);
  if (whole.size() + fraction.size() > 800) return false;
  char* end =
      std::copy(fraction.begin(), fraction.end(), std::copy(whole.begin(), whole.end(), text));
  const char* start = std::find_if(text, end, [](char digit) { return digit != '0'; });
  const Cell digits(start, size_t(end - start));
  value = 0;
  if (digits.empty()) return true;
  exponent -= i64(fraction.size());
  *end = 'e';
  end = std::to_chars(end + 1, std::end(text) - 1, exponent).ptr;
#ifdef __cpp_lib_to_chars
  std::from_chars(start, end, value);
#else  // Apple has it only from macOS 26. The text has no point, so the locale plays no part.
  *end = '\0';
  value = std::strtod(start, nullptr);
#endif
  if (value == 0 || !std::isfinite(value)) return false;
  return asked || (digits.size() <= 15 && std::isnormal(value)) || prints_as(value, digits) ||
         prints_as(value, digits, int(digits.size() - 1));
}

// The float nearest to number / scale, if that is easily proved and it keeps every digit. This is
// several times as fast as round_decimal on the 16 or 17 digits that computed floats have.
// Requires: `number` is below 10^19, and `scale` is one of kPowersOfTen.
inline bool divide_exactly(u64 number, double scale, double& value) {
  // number - guess * scale. Only the last subtraction rounds, so it cannot cross a bound below.
  const auto excess = [&](double guess) {
    const double product = guess * scale;
    const u64 whole = u64(product);
    return double(i64(number - whole)) - (product - double(whole)) -
           std::fma(guess, scale, -product);
  };
  value = double(number) / scale;
  value += excess(value) / scale;
  const double gap = value - std::bit_cast<double>(std::bit_cast<u64>(value) - 1);
  return number != 0 && 2 * std::abs(excess(value)) < std::min(gap * scale, 1.0);
}

inline bool parse_float(Cell cell, const Rules& rules, double& value) {
  Cursor text(cell);
  const char sign = text.sign();
  u64 number = 0;
  const Cell whole = text.digits(number);
  const bool is_whole = text.done();
  const Cell fraction = text.take(rules.dec) ? text.digits(number) : Cell();
  const size_t size = whole.size() + fraction.size();
  if (size == 0) {
    const Cell word = cell.substr(sign != '\0');
    const bool infinite = word == "inf" || word == "Inf" || word == "Infinity";
    value =
        infinite ? (sign == '-' ? -HUGE_VAL : HUGE_VAL) : std::numeric_limits<double>::quiet_NaN();
    return infinite || word == "nan" || word == "NaN";
  }
  i64 exponent = 0;
  if (text.take('e') || text.take('E')) {
    const bool negative = text.sign() == '-';
    u64 power = 0;
    if (text.digits(power).size() - 1 >= 9) return false;
    exponent = negative ? -i64(power) : i64(power);
  }
  if (!text.done()) return false;
  if (i64 integer;
      !rules.asked && (is_whole ? !parse_int(cell, rules, integer) : has_leading_zero(whole))) {
    return false;
  }
  const i64 power = exponent - i64(fraction.size());
  if (size <= 15 && -22 <= power && power <= 22) {  // both operands are exact, so it rounds once
    const double digits = double(i64(number));
    value = power < 0 ? digits / kPowersOfTen[-power] : digits * kPowersOfTen[power];
  } else {
    const size_t zeros =
        whole == "0" ? 1 + std::min(fraction.find_first_not_of('0'), fraction.size()) : 0;
    const bool divides = size - zeros <= 19 && -22 <= power && power <= 0;
    if (!(divides && divide_exactly(number, kPowersOfTen[-power], value)) &&
        !round_decimal(whole, fraction, exponent, rules.asked, value))
      return false;
  }
  value = std::copysign(value, 0.5 - (sign == '-'));
  return true;
}

// YYYY-MM-DD, as days from 1970.
inline bool take_date(Cursor& text, i32& days) {
  static constexpr int kDaysBefore[] = {0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334, 365};
  int year, month, day;
  if (!(text.fixed(4, 1, 9999, year) && text.take('-') && text.fixed(2, 1, 12, month) &&
        text.take('-') && text.fixed(2, 1, 31, day))) {
    return false;
  }
  const bool leap = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
  const int past = year - 1, yday = kDaysBefore[month - 1] + (leap && month > 2) + day;
  days = past * 365 + past / 4 - past / 100 + past / 400 + yday - 719163;
  return yday <= kDaysBefore[month] + (leap && month > 1);
}

// HH:MM, perhaps with seconds and their fraction, as nanoseconds.
inline bool take_time(Cursor& text, i64& nanoseconds) {
  int hour, minute, second = 0;
  if (!(text.fixed(2, 0, 23, hour) && text.take(':') && text.fixed(2, 0, 59, minute))) return false;
  u64 fraction = 0;
  if (text.take(':')) {
    if (!text.fixed(2, 0, 59, second)) return false;
    if (text.take('.')) {
      const size_t size = text.digits(fraction).size();
      if (size == 0 || size > 9) return false;
      fraction *= u64(kPowersOfTen[9 - size]);
    }
  }
  nanoseconds = i64(hour * 3600 + minute * 60 + second) * 1'000'000'000 + i64(fraction);
  return true;
}

// Z, +HH, +HHMM or +HH:MM, as seconds east of Greenwich.
inline bool take_offset(Cursor& text, int& seconds) {
  if (text.take('Z')) return true;
  text.take(' ');
  const char sign = text.sign();
  int hours, minutes = 0;
  if (!sign || !text.fixed(2, 0, 23, hours)) return false;
  if ((text.take(':') || !text.done()) && !text.fixed(2, 0, 59, minutes)) return false;
  seconds = (hours * 3600 + minutes * 60) * (sign == '-' ? -1 : 1);
  return true;
}

inline bool parse_date(Cell cell, const Rules&, i32& value) {
  Cursor text(cell);
  return take_date(text, value) && text.done();
}

// Without its seconds, 12:30 may as well be minutes and seconds, or a score.
inline bool parse_time(Cell cell, const Rules& rules, i64& value) {
  Cursor text(cell);
  return (rules.asked || cell.size() >= 8) && take_time(text, value) && text.done();
}

// As steps of `kStep` nanoseconds from 1970. Where there is no offset, a date alone is midnight.
template <bool kZoned, i64 kStep>
bool parse_datetime(Cell cell, const Rules&, i64& value) {
  constexpr i64 kPerSecond = 1'000'000'000 / kStep, kLimit = INT64_MAX / kPerSecond - 86'400;
  Cursor text(cell);
  i32 days;
  i64 time = 0;
  int offset = 0;
  if (!take_date(text, days)) return false;
  if (!text.done() && !((text.take('T') || text.take(' ')) && take_time(text, time))) return false;
  if ((kZoned && !take_offset(text, offset)) || !text.done()) return false;
  const i64 seconds = i64(days) * 86'400 - offset;
  if (time % kStep != 0 || std::abs(seconds) >= kLimit) return false;
  value = seconds * kPerSecond + time / kStep;
  return true;
}

// How a column is read. The numbers are those of `Form` in src/ijby/io/forms.py.
enum class Form { Bool, Int, Float, Date, Time, Local, LocalNs, Zoned, ZonedNs, Coded, Plain };

// A parser as a type, so that a loop over it is compiled with the call inlined.
template <class T, bool (*kParse)(Cell, const Rules&, T&)>
struct Parser {
  using Value = T;
  bool operator()(Cell cell, const Rules& rules, T& value) const {
    return kParse(cell, rules, value);
  }
};

// Calls fn with the parser of a form that is not text.
template <class Fn>
auto visit_parser(Form form, Fn&& fn) {
  switch (form) {
    case Form::Bool:
      return fn(Parser<u8, parse_bool>{});
    case Form::Int:
      return fn(Parser<i64, parse_int>{});
    case Form::Float:
      return fn(Parser<double, parse_float>{});
    case Form::Date:
      return fn(Parser<i32, parse_date>{});
    case Form::Time:
      return fn(Parser<i64, parse_time>{});
    case Form::Local:
      return fn(Parser<i64, parse_datetime<false, 1000>>{});
    case Form::LocalNs:
      return fn(Parser<i64, parse_datetime<false, 1>>{});
    case Form::Zoned:
      return fn(Parser<i64, parse_datetime<true, 1000>>{});
    default:
      return fn(Parser<i64, parse_datetime<true, 1>>{});
  }
}

}  // namespace ijby::csv
