// Writes one value as text. Each printer returns the end of its text, may scribble beyond that, and
// touches no more than kPrintRoom bytes.
#pragma once

#include <array>
#include <charconv>
#include <cmath>

#include "csv_times.h"

namespace ijby::csv {

constexpr size_t kPrintRoom = 48;
constexpr u64 kEightDigits = 100'000'000;

inline char* print(char* out, std::string_view text) {
  return std::copy(text.begin(), text.end(), out);
}

inline constexpr auto kFourDigits = [] {
  std::array<u32, 10'000> digits{};
  for (u32 k = 0; k < digits.size(); ++k)
    digits[k] = k / 1000 | k / 100 % 10 << 8 | k / 10 % 10 << 16 | k % 10 << 24;
  return digits;
}();

// The eight digits of a number below 10^8, one in each byte, the first lowest.
inline u64 digits_of(u64 number) {
  return kFourDigits[u32(number) / 10'000] | u64(kFourDigits[u32(number) % 10'000]) << 32;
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

// A float below `limit`, which is at most 10^7, that needs at most eight decimals; or else null.
// No two decimals of up to 15 digits are nearest to one float, so any that divides back to it is
// its shortest text.
inline char* print_short_float(char* out, double value, char dec, double limit) {
  const double size = std::abs(value);
  if (!(size < limit) || (size < 1e-4 && size != 0)) return nullptr;
  const i64 scaled = i64(size * 1e8 + 0.5);
  if (double(scaled) / 1e8 != size) return nullptr;
  const u64 whole = u64(scaled) / kEightDigits;
  *out = '-';
  out = print_short(out + std::signbit(value), whole);
  *out = dec;
  const u64 fraction = digits_of(u64(scaled) - whole * kEightDigits);
  return print_digits(out + 1, fraction, 8 - std::countl_zero(fraction | 1) / 8);
}

// As Python's repr: the shortest text that reads back as the value, with a point or an exponent.
inline char* print_float(char* out, double value, char dec) {
  if (char* end = print_short_float(out, value, dec, 1e7)) return end;
  const bool is_fixed = std::abs(value) >= 1e-4 && std::abs(value) < 1e16;
  const auto format = is_fixed ? std::chars_format::fixed : std::chars_format::scientific;
  char* end = std::to_chars(out, out + 32, value, format).ptr;
  char* point = std::find(out, end, '.');
  if (point == end && is_fixed) end = print(end, ".0");
  if (point != end) *point = dec;
  return end;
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
  out = print_padded(out, seconds / 3600 % 100, 2);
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
