// The ways in which a field may be read, and the parser of each.
#pragma once

#include <nanobind/stl/string.h>

#include "bind.h"
#include "csv_numbers.h"
#include "csv_times.h"

namespace ijby::csv {

// Numbered as in src/ijby/io/forms.py.
enum class Form {
  Bool,
  Int,
  Float,
  Date,
  Time,
  Local,
  LocalNs,
  Zoned,
  ZonedNs,
  Duration,
  DurationNs,
  Unsigned,
  Coded,
  Plain,
  Levels
};

struct Way {
  Form form;
  Style style;
  bool asked;
  std::string detail;

  Rules rules(const char* readable) const { return {readable, style, asked, detail}; }
};

inline bool parse_bool(Cell cell, const Rules& rules, u8& value) {
  value = cell == "true" || cell == "True" || cell == "TRUE" || (rules.asked && cell == "1");
  return value || cell == "false" || cell == "False" || cell == "FALSE" ||
         (rules.asked && cell == "0");
}

// A parser as a type, so that a loop over it is compiled with the call inlined.
template <class T, bool (*kParse)(Cell, const Rules&, T&), bool kIsNumber = false>
struct Parser {
  using Value = T;
  static constexpr bool is_number = kIsNumber;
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
      return fn(Parser<i64, parse_number<i64, parse_int>, true>{});
    case Form::Float:
      return fn(Parser<double, parse_number<double, parse_float>, true>{});
    case Form::Unsigned:
      return fn(Parser<u64, parse_number<u64, parse_unsigned>>{});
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
    case Form::ZonedNs:
      return fn(Parser<i64, parse_datetime<true, 1>>{});
    case Form::Duration:
      return fn(Parser<i64, parse_duration<1000>>{});
    default:
      return fn(Parser<i64, parse_duration<1>>{});
  }
}

// Whether a way that is not text takes the cell.
bool takes(const Way& way, Cell cell, const char* readable);

// What a value says of the style that it was read in, against the rival style.
enum class Evidence {
  None,   // both read it alike
  Doubt,  // they read it differently
  Proof,  // the rival refuses it
};
Evidence weigh(Cell cell, const Rules& rules);

// The words that stand for a missing value. None is empty.
class Words {
 public:
  explicit Words(const std::vector<std::string>& words) : words_(words) {
    for (const std::string& word : words) {
      starts_[u8(word[0])] = true;
      has_numbers_ |= std::any_of(word.begin(), word.end(), is_digit);
    }
  }

  bool has_numbers() const { return has_numbers_; }

  // Requires: the cell is not empty.
  bool has(Cell cell) const { return starts_[u8(cell[0])] && search(cell); }

  // What a cell says in a column that is not text: nothing, if it is missing.
  Cell value_of(Cell cell, char quote) const {
    cell = trimmed(is_quoted(cell, quote) ? inside_quotes(cell) : cell);
    return cell.empty() || has(cell) ? Cell() : cell;
  }

 private:
  IJBY_RARE bool search(Cell cell) const {
    return std::find(words_.begin(), words_.end(), cell) != words_.end();
  }

  std::vector<std::string> words_;
  std::array<bool, 256> starts_{};
  bool has_numbers_ = false;
};

}  // namespace ijby::csv

template <>
struct ijby::FromTuple<ijby::csv::Way> {
  using Parts = std::tuple<int, int, bool, std::string>;
  static csv::Way make(int form, int style, bool asked, std::string detail) {
    return {csv::Form(form), csv::Style(style), asked, std::move(detail)};
  }
};
