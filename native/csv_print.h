// Writes one value as text. Each printer returns the end of its text, may scribble beyond that, and
// touches no more than kPrintRoom bytes.
#pragma once

#include <charconv>
#include <cmath>

#include "csv_times.h"

namespace ijby::csv {

constexpr size_t kPrintRoom = 48;
constexpr u64 kEightDigits = 100'000'000;

inline char* print(char* out, std::string_view text) {
  return std::copy(text.begin(), text.end(), out);
}

// The eight digits of a number below 10^8, one in each byte, the first lowest.
inline u64 digits_of(u64 number) {
  const u64 fours = number / 10'000 | (number % 10'000) << 32;
  const u64 high_pairs = (fours * 10'486 >> 20) & 0x0000007f0000007f;
  const u64 pairs = high_pairs | (fours - 100 * high_pairs) << 16;
  const u64 tens = (pairs * 103 >> 10) & 0x000f000f000f000f;
  return tens | (pairs - 10 * tens) << 8;
}

inline char* print_digits(char* out, u64 digits, int count) {
  digits |= kZeros;
  std::memcpy(out, &digits, 8);
  return out + count;
}

// The last `count` digits, up to eight, of a number below 10^8.
inline char* print_padded(char* out, u64 number, int count) {
  return print_digits(out, digits_of(number) >> 8 * (8 - count), count);
}

// No branch depends on the length of a short number, which is seldom predictable.
inline char* print_short(char* out, u64 number) {
  const u64 digits = digits_of(number);
  const int zeros = std::countr_zero(digits | u64{1} << 56) / 8;
  return print_digits(out, digits >> 8 * zeros, 8 - zeros);
}

IJBY_RARE inline char* print_long(char* out, u64 number) {
  const u64 high = number / kEightDigits;
  out = high < kEightDigits ? print_short(out, high) : print_long(out, high);
  return print_padded(out, number % kEightDigits, 8);
}

inline char* print_unsigned(char* out, u64 number) {
  return number < kEightDigits ? print_short(out, number) : print_long(out, number);
}

inline u64 magnitude(i64 number) { return number < 0 ? 0 - u64(number) : u64(number); }

inline char* print_signed(char* out, i64 number) {
  *out = '-';
  return print_unsigned(out + (number < 0), magnitude(number));
}

// As Python's repr. Requires: `size` is not negative.
IJBY_RARE inline char* print_any_float(char* out, double size, char dec) {
  const bool is_fixed = size >= 1e-4 && size < 1e16;
  const auto format = is_fixed ? std::chars_format::fixed : std::chars_format::scientific;
  char* end = std::to_chars(out, out + 32, size, format).ptr;
  char* point = std::find(out, end, '.');
  if (point == end && is_fixed) end = print(end, ".0");
  if (point != end) *point = dec;
  return end;
}

// The shortest text that reads back as the value, with a decimal mark or an exponent. No two
// decimals of up to 15 digits are nearest to one float, so any that divides back to it is that
// text.
inline char* print_float(char* out, double value, char dec) {
  *out = '-';
  out += std::signbit(value);
  const double size = std::abs(value);
  if (size >= 1e7 || (size < 1e-4 && size != 0)) return print_any_float(out, size, dec);
  const i64 scaled = i64(size * 1e8 + 0.5);
  if (double(scaled) / 1e8 != size) return print_any_float(out, size, dec);
  out = print_short(out, u64(scaled) / kEightDigits);
  *out = dec;
  const u64 fraction = digits_of(u64(scaled) % kEightDigits);
  return print_digits(out + 1, fraction, 8 - std::countl_zero(fraction | 1) / 8);
}

// Returns the quotient, rounded down, and leaves the remainder in `number`.
inline i64 take_multiples(i64& number, i64 divisor) {
  const i64 quotient = number / divisor;
  number %= divisor;
  return number < 0 ? (number += divisor, quotient - 1) : quotient;
}

// Days from 1970 as YYYY-MM-DD. A year that is not from 1 to 9999 has a sign, as in ISO 8601.
inline char* print_date(char* out, i64 days) {
  days += 719'468;  // from 1 March of the year 0, so that a leap day ends its year
  const i64 cycle = take_multiples(days, 146'097);
  const i64 years = (days - days / 1460 + days / 36'524 - days / 146'096) / 365;
  days -= 365 * years + years / 4 - years / 100;
  const i64 months = (5 * days + 2) / 153, year = cycle * 400 + years + (months >= 10);
  if (year < 1 || year > 9999) *out++ = year < 0 ? '-' : '+';
  const u64 size = magnitude(year);
  out = size > 9999 ? print_unsigned(out, size) : print_padded(out, size, 4);
  out = print_padded(print(out, "-"), u64(months < 10 ? months + 3 : months - 9), 2);
  return print_padded(print(out, "-"), u64(days - (153 * months + 2) / 5 + 1), 2);
}

// Nothing, or a point and three, six or nine digits.
inline char* print_fraction(char* out, u64 nanoseconds) {
  if (nanoseconds == 0) return out;
  out = print_padded(print(out, "."), nanoseconds / 1000, 6);
  if (nanoseconds % 1000) return print_padded(out, nanoseconds % 1000, 3);
  return nanoseconds % 1'000'000 ? out : out - 3;
}

// Nanoseconds from midnight as HH:MM:SS.
inline char* print_time(char* out, u64 nanoseconds) {
  const u64 seconds = nanoseconds / kNanosecondsPerSecond;
  out = print_padded(out, seconds / 3600, 2);
  out = print_padded(print(out, ":"), seconds / 60 % 60, 2);
  out = print_padded(print(out, ":"), seconds % 60, 2);
  return print_fraction(out, nanoseconds % kNanosecondsPerSecond);
}

// `step` is in nanoseconds, and `joint` goes between the date and the time.
inline char* print_datetime(char* out, i64 steps, i64 step, char joint) {
  out = print_date(out, take_multiples(steps, kSecondsPerDay * kNanosecondsPerSecond / step));
  *out = joint;
  return print_time(out + 1, u64(steps * step));
}

// As parse_duration reads it.
inline char* print_duration(char* out, i64 steps, i64 step) {
  const u64 per_second = u64(kNanosecondsPerSecond / step), total = magnitude(steps) / per_second;
  const u64 nanoseconds = magnitude(steps) % per_second * u64(step);
  const auto print_part = [&](u64 count, std::string_view unit) {
    if (count) out = print(print_unsigned(out, count), unit);
  };
  out = print(out, steps < 0 ? "-P" : "P");
  print_part(total / kSecondsPerDay, "D");
  out = print(out, "T");
  print_part(total / 3600 % 24, "H"), print_part(total / 60 % 60, "M");
  if (total % 60 == 0 && nanoseconds == 0 && out[-1] != 'T') return out;
  return print(print_fraction(print_short(out, total % 60), nanoseconds), "S");
}

}  // namespace ijby::csv
