// What every parser of a field is given, and the steps that they share.
#pragma once

#include "csv_records.h"

namespace ijby::csv {

// Which of the conventions for a number or a date is meant. Numbered as in src/ijby/io/forms.py.
enum class Style { Usual, Point, Comma, DayFirst, MonthFirst, ShortYear, Pattern };

struct Rules {
  const char* readable;  // the end of the memory that the field lies in
  Style style;
  bool asked;  // the user named the type, so zeros and a plus may be dropped, and floats rounded
  std::string_view detail;  // the marks that may group a number's digits, or a date's pattern

  char dec() const { return style == Style::Comma ? ',' : '.'; }
};

constexpr double kPowersOfTen[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                   1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                                   1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};

inline bool is_digit(char byte) { return u8(byte - '0') < 10; }

// Eight digits at once: a word of their characters, less kZeros, has a number in each byte.
constexpr u64 kZeros = 0x3030303030303030;
// The top bit of the first byte that is no digit, and perhaps of later ones.
template <class Word>
Word non_digits(Word word) {
  return (word | (word + Word(0x7676767676767676))) & Word(0x8080808080808080);
}
inline bool are_digits(u64 word) { return !non_digits(word); }
inline u64 value_of_digits(u64 word) {
  word = (word * (1 + (10 << 8)) >> 8) & 0x00ff00ff00ff00ff;
  word = (word * (1 + (100 << 16)) >> 16) & 0x0000ffff0000ffff;
  return word * (1 + (u64{10'000} << 32)) >> 32;
}

// The part of a field that is still to be read.
struct Cursor {
  const char *at, *end;

  explicit Cursor(Cell cell) : at(cell.data()), end(cell.data() + cell.size()) {}
  bool done() const { return at == end; }
  bool take(char byte) { return !done() && *at == byte && (++at, true); }
  bool take(std::string_view word) {
    return Cell(at, size_t(end - at)).starts_with(word) && (at += word.size(), true);
  }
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

  // The same for one digit or two.
  bool short_number(int low, int high, int& number) {
    return fixed(end - at > 1 && is_digit(at[1]) ? 2 : 1, low, high, number);
  }
};

}  // namespace ijby::csv
