// Cuts delimited text into records and fields: the one definition of where each ends.
#pragma once

#include <algorithm>
#include <cstring>

#include "column.h"

// A hot loop is compiled on its own, with all that it calls but what is marked as rare. Left to
// itself, the compiler makes one function of the whole reader, and runs out of registers.
#ifdef __GNUC__
#define IJBY_LOOP __attribute__((noinline, flatten))
#define IJBY_RARE __attribute__((noinline))
#else
#define IJBY_LOOP
#define IJBY_RARE
#endif

namespace ijby::csv {

static_assert(std::endian::native == std::endian::little);

struct Dialect {
  char sep, quote;
  char comment;      // a line that starts with it is skipped
  u8 gap;            // if not zero, fields are separated by this many spaces or more
  bool trim;         // spaces round a field are no part of it
  bool blank_lines;  // a blank line is a record of one empty field, and not skipped
  bool fill;         // a record may lack its last fields
};

// The numbers are those of `Fault` in src/ijby/io/delimited.py.
enum class Fault { None, OpenQuote, TextAfterQuote, FieldCount, NotUtf8, Changed };

// A field as the file has it, with its quotes. It is quoted exactly if it starts with one.
using Cell = std::string_view;

inline bool is_quoted(Cell cell, char quote) { return !cell.empty() && cell.front() == quote; }
inline Cell inside_quotes(Cell cell) {
  return {cell.data() + 1, std::max<size_t>(cell.size(), 2) - 2};
}
inline bool is_line_end(char byte) { return (byte == '\n') | (byte == '\r'); }

inline Cell trimmed(Cell cell) {
  while (!cell.empty() && cell.front() == ' ') cell.remove_prefix(1);
  while (!cell.empty() && cell.back() == ' ') cell.remove_suffix(1);
  return cell;
}

// The eight bytes from `at`, with zeros for those from `end` on.
inline u64 word_at(const char* at, const char* end) {
  u64 word = 0;
  if (end - at >= 8) [[likely]] {
    std::memcpy(&word, at, 8);
  } else {
    for (int k = 0; k < end - at; ++k) word |= u64(u8(at[k])) << 8 * k;
  }
  return word;
}

// A bit for each of 16 bytes that is one of the marks.
template <class... Char>
u64 matches(const char* bytes, Char... marks) {
#ifdef IJBY_SSE2
  const __m128i block = _mm_loadu_si128(reinterpret_cast<const __m128i*>(bytes));
  __m128i found = _mm_setzero_si128();
  ((found = _mm_or_si128(found, _mm_cmpeq_epi8(block, _mm_set1_epi8(marks)))), ...);
  return u64(_mm_movemask_epi8(found));
#else
  char flags[16];
  for (size_t k = 0; k < 16; ++k) flags[k] = ((bytes[k] == marks) | ...);
  // The product gathers eight flags in its top byte.
  const auto bits = [&](size_t k) {
    return word_at(flags + k, flags + 16) * 0x0102040810204080 >> 56;
  };
  return bits(0) | bits(8) << 8;
#endif
}

template <class... Char>
u64 matches_of_64(const char* bytes, Char... marks) {
  u64 bits = 0;
  for (size_t k = 0; k < 64; k += 16) bits |= matches(bytes + k, marks...) << k;
  return bits;
}

// A bit for each of the first 64 bytes that is a separator, a quote or a line's end.
inline u64 marks_of(const char* bytes, char sep, char quote) {
  return matches_of_64(bytes, sep, quote, '\n', '\r');
}

IJBY_RARE inline u64 marks_of_few(const char* bytes, size_t size, char sep, char quote) {
  char padded[64] = {};
  std::copy_n(bytes, size, padded);
  return marks_of(padded, sep, quote) & ((u64{1} << size) - 1);
}

// Reads records in order. LF, CRLF and CR each end one. A quote opens a field only at its start,
// and within a quoted field two stand for one.
class Records {
 public:
  size_t at;  // where the next record starts; after a fault, where the faulty field does
  Fault fault = Fault::None;
  bool has_stray_quotes = false;  // whether a quote was met within an unquoted field

  Records(std::string_view text, size_t at, Dialect dialect)
      : at(at), text_(text), dialect_(dialect), next_block_(at) {}

  // Calls on_field(index, cell) for each field of the next record, and returns how many it has:
  // none for a line that is skipped, or at a fault. Requires: `at` is before the text's end.
  template <class Fn>
  size_t read(Fn&& on_field) {
    if (byte(at) == dialect_.comment) [[unlikely]] {
      size_t end = next_mark();
      while (!is_line_end(byte(end))) end = next_mark();
      pass_line_end(end);
      return 0;
    }
    for (size_t count = 0;;) {
      size_t end = next_mark();
      if (byte(end) == dialect_.sep && !dialect_.trim) [[likely]] {
        on_field(count++, Cell(text_.data() + at, end - at));
        at = end + 1;
        continue;
      }
      if (byte(end) == dialect_.quote) {
        end = pass_quotes(end);
        if (fault != Fault::None) return 0;
      }
      const Cell cell(text_.data() + at, end - at);
      on_field(count++, dialect_.trim ? trimmed(cell) : cell);
      at = end + 1;
      if (byte(end) == dialect_.sep) continue;
      pass_line_end(end);
      return count == 1 && !dialect_.blank_lines && trimmed(cell).empty() ? 0 : count;
    }
  }

 private:
  char byte(size_t place) const { return place < text_.size() ? text_[place] : '\n'; }

  void pass_line_end(size_t end) {
    if (byte(end) == '\r' && byte(end + 1) == '\n') end = next_mark();
    at = std::min(end + 1, text_.size());
  }

  size_t next_mark() {
    for (; !marks_; next_block_ += 64) {
      if (next_block_ >= text_.size()) return text_.size();
      const char* bytes = text_.data() + next_block_;
      const size_t size = text_.size() - next_block_;
      marks_ = size >= 64 ? marks_of(bytes, dialect_.sep, dialect_.quote)
                          : marks_of_few(bytes, size, dialect_.sep, dialect_.quote);
    }
    const size_t place = next_block_ - 64 + size_t(std::countr_zero(marks_));
    marks_ &= marks_ - 1;
    return place;
  }

  bool is_padding(size_t begin, size_t end) const {
    return begin == end || (dialect_.trim && trimmed({text_.data() + begin, end - begin}).empty());
  }

  // The end of the field whose first mark is a quote.
  size_t pass_quotes(size_t mark) {
    if (!is_padding(at, mark)) {
      has_stray_quotes = true;
      while (byte(mark) == dialect_.quote) mark = next_mark();
      return mark;
    }
    while ((mark = next_mark()) < text_.size()) {
      if (text_[mark] != dialect_.quote) continue;
      const size_t next = next_mark();
      const bool is_quote = byte(next) == dialect_.quote;
      if (is_quote && next == mark + 1) continue;
      if (is_quote || !is_padding(mark + 1, next)) fault = Fault::TextAfterQuote;
      return next;
    }
    fault = Fault::OpenQuote;
    return mark;
  }

  std::string_view text_;
  Dialect dialect_;
  size_t next_block_;
  u64 marks_ = 0;
};

// The same for columns that are aligned with spaces. A tab is as wide as any gap.
class SpacedRecords {
 public:
  size_t at;
  Fault fault = Fault::None;
  bool has_stray_quotes = false;

  SpacedRecords(std::string_view text, size_t at, Dialect dialect)
      : at(at), text_(text), dialect_(dialect) {}

  template <class Fn>
  size_t read(Fn&& on_field) {
    if (byte(at) == dialect_.comment) {
      while (!is_line_end(byte(at))) ++at;
    }
    size_t count = 0;
    for (;;) {
      while (is_blank(byte(at))) ++at;
      if (is_line_end(byte(at))) break;
      const size_t end = byte(at) == dialect_.quote ? end_of_quoted() : end_of_bare();
      if (fault != Fault::None) return 0;
      on_field(count++, text_.substr(at, end - at));
      at = end;
    }
    at = std::min(at + 1 + (byte(at) == '\r' && byte(at + 1) == '\n'), text_.size());
    return count;
  }

 private:
  static bool is_blank(char byte) { return byte == ' ' || byte == '\t'; }
  char byte(size_t place) const { return place < text_.size() ? text_[place] : '\n'; }
  bool is_space(size_t place) const { return is_blank(byte(place)) || is_line_end(byte(place)); }

  size_t end_of_bare() {
    size_t end = at;
    for (; !is_space(end) || (dialect_.gap > 1 && byte(end) == ' ' && !is_space(end + 1)); ++end) {
      has_stray_quotes |= byte(end) == dialect_.quote;
    }
    return end;
  }

  size_t end_of_quoted() {
    for (size_t end = at + 1; (end = text_.find(dialect_.quote, end)) != text_.npos; end += 2) {
      if (byte(end + 1) == dialect_.quote) continue;
      if (!is_space(end + 1)) fault = Fault::TextAfterQuote;
      return end + 1;
    }
    fault = Fault::OpenQuote;
    return at;
  }

  std::string_view text_;
  Dialect dialect_;
};

// Calls fn with the records from `at` on.
template <class Fn>
auto visit_records(std::string_view text, size_t at, Dialect dialect, Fn&& fn) {
  return dialect.gap ? fn(SpacedRecords(text, at, dialect)) : fn(Records(text, at, dialect));
}

}  // namespace ijby::csv
