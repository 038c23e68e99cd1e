// What the kernels for delimited text take from Python.
#pragma once

#include "bind.h"
#include "csv_records.h"

namespace ijby::csv {

// Where a cell starts, and its size.
using Place = std::tuple<size_t, size_t>;

// All the bytes, and how they are written. Every place is counted from their start.
struct File {
  std::string_view text;
  Dialect dialect;

  size_t place_of(Cell cell) const { return size_t(cell.data() - text.data()); }
  Place locate(Cell cell) const { return {place_of(cell), cell.size()}; }
  const char* end() const { return text.data() + text.size(); }
};

// Whole records: the place of the first, the place after the last, and their count.
using Piece = std::tuple<size_t, size_t, size_t>;

}  // namespace ijby::csv

template <>
struct ijby::FromTuple<ijby::csv::File> {
  using Parts = std::tuple<In<u8>, u8, u8, u8, u8, bool, bool, bool>;
  static csv::File make(In<u8> bytes, u8 sep, u8 quote, u8 comment, u8 gap, bool trim,
                        bool blank_lines, bool fill) {
    require(sep != quote && !csv::is_line_end(char(sep)) && !csv::is_line_end(char(quote)),
            "the marks of a dialect must differ");
    return {{reinterpret_cast<const char*>(bytes.data()), bytes.size()},
            {char(sep), char(quote), char(comment), gap, trim, blank_lines, fill}};
  }
};
