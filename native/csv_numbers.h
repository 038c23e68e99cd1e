// Reads one field as a number. Each parser takes the whole field or refuses it.
#pragma once

#include <array>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <limits>

#include "csv_cursor.h"

namespace ijby::csv {

// From this many digits on, a leading plus marks a telephone number.
constexpr size_t kPhoneDigits = 7;

inline bool has_leading_zero(Cell digits) { return (digits.size() > 1) && digits[0] == '0'; }

// Takes what follows an e.
inline bool take_exponent(Cursor& text, i64& exponent) {
  const char sign = text.sign();
  u64 power = 0;
  if (text.digits(power).size() - 1 >= 9) return false;
  exponent = sign == '-' ? -i64(power) : i64(power);
  return true;
}

// For an integer that was asked for, after its sign. Libraries with no missing integers write 7.0,
// and R writes 1e+05. Just three zeros after the mark might make a thousand, and so need a style.
IJBY_RARE inline bool parse_whole(Cursor text, const Rules& rules, u64& number) {
  u64 wrapped = 0;
  const Cell whole = text.digits(wrapped);
  const Cell fraction = text.take(rules.dec()) ? text.digits(wrapped) : Cell();
  if (whole.empty() && fraction.empty()) return false;
  if (fraction == "000" && rules.style == Style::Usual) return false;
  i64 places = 0;
  if ((text.take('e') || text.take('E')) && !take_exponent(text, places)) return false;
  places += i64(whole.size());
  number = 0;
  const auto append = [&](char digit) {
    if (places-- <= 0) return digit == '0';
    const u64 units = u64(digit - '0');
    return number <= (UINT64_MAX - units) / 10 && (number = number * 10 + units, true);
  };
  bool fits = std::ranges::all_of(whole, append) && std::ranges::all_of(fraction, append);
  while (fits && number != 0 && places > 0) fits = append('0');
  return fits && text.done();
}

inline bool cannot_wrap(Cell digits) { return !digits.empty() && digits.size() <= 19; }

inline bool parse_int(Cell cell, const Rules& rules, i64& value) {
  Cursor text(cell);
  const char sign = text.sign();
  const Cursor after_sign = text;
  u64 number = 0;
  const Cell digits = text.digits(number);
  if (!cannot_wrap(digits) || !text.done()) {
    u64 exact = 0;
    if (!rules.asked || !parse_whole(after_sign, rules, exact)) return false;
    number = exact;
  }
  const bool is_label = has_leading_zero(digits) || (sign == '+' && digits.size() >= kPhoneDigits);
  value = i64(sign == '-' ? 0 - number : number);
  return (rules.asked || !is_label) && number <= u64(INT64_MAX) + (sign == '-');
}

// It is never guessed.
inline bool parse_unsigned(Cell cell, const Rules& rules, u64& value) {
  Cursor text(cell);
  const char sign = text.sign();
  const Cursor after_sign = text;
  value = 0;
  const bool is_plain = cannot_wrap(text.digits(value)) && text.done();
  return (is_plain || parse_whole(after_sign, rules, value)) && (sign != '-' || value == 0);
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
  const Cell fraction = text.take(rules.dec()) ? text.digits(number) : Cell();
  const size_t size = whole.size() + fraction.size();
  if (size == 0) {
    const Cell word = cell.substr(sign != '\0');
    const bool infinite = word == "inf" || word == "Inf" || word == "INF" || word == "Infinity";
    value =
        infinite ? (sign == '-' ? -HUGE_VAL : HUGE_VAL) : std::numeric_limits<double>::quiet_NaN();
    return infinite || word == "nan" || word == "NaN" || word == "NAN";
  }
  i64 exponent = 0;
  if (text.take('e') || text.take('E')) {
    const bool is_label = !Cursor(text).sign() && fraction.empty() && whole.size() > 1;  // 231E04
    if ((is_label && !rules.asked) || !take_exponent(text, exponent)) return false;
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

// Takes a mark between groups of digits, and returns the ASCII one that it stands for, or zero.
inline char take_group_mark(Cursor& text, const Rules& rules) {
  for (const char mark : rules.detail) {
    if (mark == rules.dec()) continue;
    if (text.take(mark) || (mark == '\'' && text.take("\xe2\x80\x99")) ||
        (mark == ' ' && (text.take("\xc2\xa0") || text.take("\xe2\x80\xaf")))) {
      return mark;
    }
  }
  return 0;
}

using Digits = std::array<char, 64>;

// Writes 1,234,567.5 or India's 12,34,567.5 without its marks, and with a plain minus in front for
// a typeset one, or for a ledger's 12.50-. Returns nothing if the field is not written so.
IJBY_RARE inline Cell ungrouped(Cell cell, const Rules& rules, Digits& digits) {
  if (cell.size() > digits.size()) return {};
  Cursor text(cell);
  char* out = digits.data();
  if (const char sign = text.take("\xe2\x88\x92") ? '-' : text.sign()) {
    *out++ = sign;
  } else if (cell.ends_with('-') && cell.find(rules.dec()) != cell.npos) {
    *out++ = *--text.end;
  }
  size_t groups = 0, pairs = 0, size = 0;
  u64 greatest = 0;
  char mark = 0;
  for (char next = 1; next; ++groups) {
    u64 number = 0;
    const Cell group = text.digits(number);
    next = take_group_mark(text, rules);
    const bool is_pair = groups > 0 && next == ',' && group.size() == 2;
    const bool fits = groups > 0 ? group.size() == 3 || is_pair
                                 : !next || (group.size() - 1 < 3 && group[0] != '0');
    if (!fits || (next && mark && next != mark)) return {};
    out = std::copy(group.begin(), group.end(), out);
    if (next) mark = next;
    pairs += is_pair, size += group.size(), greatest = std::max(greatest, number);
  }
  if (pairs && (pairs != groups - 2 || size > 2 * groups + 1)) return {};
  const bool is_phone = size == 9 && cell.find(' ') != cell.npos;
  const bool is_address = mark == '.' && groups == 4 && greatest < 256;
  const bool is_guess = !rules.asked && rules.detail.size() > 1;
  if (is_guess && text.done() && (is_phone || is_address)) return {};
  return {digits.data(), size_t(std::copy(text.at, text.end, out) - digits.data())};
}

template <class T, bool (*kParse)(Cell, const Rules&, T&)>
IJBY_RARE bool parse_grouped(Cell cell, Rules rules, T& value) {
  Digits digits{};
  const Cell plain = ungrouped(cell, rules, digits);
  rules.readable = digits.data() + digits.size();
  return !plain.empty() && kParse(plain, rules, value);
}

// A number as `kParse` takes it, or in a style that has them, with marks between its digits.
template <class T, bool (*kParse)(Cell, const Rules&, T&)>
bool parse_number(Cell cell, const Rules& rules, T& value) {
  return kParse(cell, rules, value) ||
         (rules.style != Style::Usual && parse_grouped<T, kParse>(cell, rules, value));
}

}  // namespace ijby::csv
