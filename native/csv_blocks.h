// Cuts a few hundred records at a time into cells, which then stay in the processor's cache while
// each of their columns is converted.
#pragma once

#include "csv.h"
#include "utf8.h"

namespace ijby::csv {

constexpr size_t kMostBlockRows = 256;

// One field of some consecutive rows.
struct Block {
  const char* text;
  const size_t* bounds;  // for each cell, the place before its first byte and that after its last
  size_t stride, rows, first_row;
  bool has_stray_quotes;

  Cell operator[](size_t row) const {
    const size_t start = bounds[row * stride] + 1;
    return {text + start, bounds[row * stride + 1] - start};
  }
};

struct Damage {
  Fault fault = Fault::None;
  size_t place = SIZE_MAX, fields = 0;
};

// Notes the places of the first `wanted` separators and line ends from `at` on, and perhaps of 64
// more. Returns false if the text is too short.
IJBY_WIDE inline bool find_marks(std::string_view text, size_t at, char sep, size_t wanted,
                                 size_t* places) {
  for (const size_t* const stop = places + wanted; places < stop; at += 64) {
    if (at + 64 > text.size()) return false;
    prefetch_stream(&text[at], 64);
    u64 marks = matches_of_64(&text[at], sep, '\n', '\r');
    volatile size_t* out = places;  // or the compiler packs them into vectors, which is slower
    places += std::popcount(marks);
    // Several at a time, wanted or not, as the end of an exact loop would be mispredicted.
    for (; marks; out += 6) {
      for (size_t k = 0; k < 6; ++k, marks &= marks - 1)
        out[k] = at + u32(std::countr_zero(marks | u64{1} << 63));
    }
  }
  return true;
}

// Whether the lines have just so many CRs and LFs, no quote or comment's mark, and only UTF-8.
IJBY_WIDE inline bool are_bare(std::string_view lines, size_t ends, char quote, char comment) {
  u8 is_marked = 0, bits = 0;
  for (size_t at = 0; at < lines.size();) {
    u8 part = 0;  // a byte, so that a vector holds many
    for (const size_t stop = std::min(at + 224, lines.size()); at < stop; ++at) {
      const char byte = lines[at];
      part += is_line_end(byte), is_marked |= (byte == quote) | (byte == comment), bits |= u8(byte);
    }
    ends -= part;
  }
  return ends == 0 && !is_marked && (bits < 0x80 || valid_utf8(lines) == lines.size());
}

class Cutter {
 public:
  Cutter(const File& file, size_t fields) : file_(file), fields_(fields) {}

  // Calls on_block() for each run of the piece's rows, up to any damage.
  template <class Fn>
  Damage cut(const Piece& piece, size_t first_row, Fn&& on_block) {
    auto [at, end, rows] = piece;
    const std::string_view text = file_.text.substr(0, end);
    const size_t most =
        std::clamp(kBlockCells / fields_ / 16 * 16, kFewestBlockRows, kMostBlockRows);
    const size_t last_row = first_row + rows;
    bounds_.resize(2 * std::min(most, rows) * fields_ + 72);
    block_ = {text.data(), bounds_.data(), 0, 0, first_row, false};
    const auto has_more = [&] {
      return (block_.rows = std::min(most, last_row - block_.first_row)) > 0;
    };
    for (; has_more() && cut_plain(at, end); block_.first_row += block_.rows) on_block();
    if (const size_t valid = at + valid_utf8(text.substr(at)); valid < end)
      return {Fault::NotUtf8, valid};
    return visit_records(text, at, file_.dialect, [&, end = end](auto records) {
      Damage damage;
      for (; has_more(); block_.first_row += block_.rows) {
        records = cut_any(records, end, damage);
        if (damage.fault != Fault::None) break;
        on_block();
      }
      return damage;
    });
  }

  // A field of the rows that on_block is called for.
  Block column(size_t field) const {
    Block block = block_;
    block.bounds += field * bounds_per_cell_;
    return block;
  }

 private:
  static constexpr size_t kBlockCells = 1152, kFewestBlockRows = 16;

  // Cuts the block at every mark, and moves `at` past it, if that is all that its rows need: they
  // have no quotes, padding or faults, and end alike. Neighbouring cells then share a bound.
  bool cut_plain(size_t& at, size_t end) {
    const Dialect dialect = file_.dialect;
    if (dialect.gap || dialect.trim || (fields_ == 1 && !dialect.blank_lines)) return false;
    const char* const text = file_.text.data();
    const bool is_crlf = at >= 2 && text[at - 2] == '\r' && text[at - 1] == '\n';
    const size_t stride = fields_ + is_crlf, rows = block_.rows, wanted = rows * stride;
    size_t* const bounds = bounds_.data();
    bounds[0] = at - 1;
    if (!find_marks(file_.text, at, dialect.sep, wanted, bounds + 1) || bounds[wanted] >= end)
      return false;
    const Cell lines(text + at, bounds[wanted] + 1 - at);
    bool is_regular = are_bare(lines, rows * (1 + is_crlf), dialect.quote, dialect.comment);
    for (size_t k = stride; k <= wanted; k += stride) {
      is_regular &= text[bounds[k]] == '\n';
      if (is_crlf) is_regular &= bounds[k - 1] + 1 == bounds[k] && text[bounds[k - 1]] == '\r';
    }
    if (!is_regular) return false;
    at += lines.size(), block_.stride = stride, bounds_per_cell_ = 1;
    return true;
  }

  // Cuts the block record by record, and returns the state after it.
  template <class Source>
  IJBY_LOOP Source cut_any(const Source& before, size_t end, Damage& damage) {
    Source records = before;  // a copy can live in registers
    const size_t fields = fields_;
    const char* const text = file_.text.data();
    for (size_t *row = bounds_.data(), *stop = row + 2 * block_.rows * fields; row < stop;) {
      const auto put = [=](size_t field, Cell cell) {
        if (field >= fields) return;
        const size_t start = size_t(cell.data() - text);
        row[2 * field] = start - 1, row[2 * field + 1] = start + cell.size();
      };
      const size_t start = records.at;
      size_t count = start < end ? records.read(put) : 0;
      if (count != fields && count != 0 && file_.dialect.fill) {
        for (; count < fields; ++count) put(count, Cell(text + row[2 * count - 1], 0));
      }
      if (count == fields) {
        row += 2 * fields;
      } else if (records.fault != Fault::None) {
        damage = {records.fault, records.at};
        break;
      } else if (count != 0 || start >= end) {
        damage = {count ? Fault::FieldCount : Fault::Changed, start, count};
        break;
      }
    }
    block_.stride = 2 * fields, bounds_per_cell_ = 2;
    block_.has_stray_quotes = records.has_stray_quotes;
    return Source(records);
  }

  const File& file_;
  size_t fields_, bounds_per_cell_ = 0;
  std::vector<size_t> bounds_;
  Block block_{};
};

}  // namespace ijby::csv
