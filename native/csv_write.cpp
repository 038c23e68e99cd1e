// Writes rows as delimited text, a run of them at a time.
#include <nanobind/stl/string.h>

#include <array>
#include <utility>

#include "bind.h"
#include "csv_print.h"
#include "prefetch.h"

namespace ijby::csv {

// Numbered as in src/ijby/io/writing.py.
enum class Meaning { Number, Bool, Date, Time, Local, Zoned, Duration, Text };
enum class Quoting { Needed, Always, Never };

// A column to write. For text, `column` has codes into `pool`; for times, steps of `step` ns.
struct Source {
  Meaning meaning;
  Column column;
  Strings pool;
  i64 step;
};

struct Manner {
  char sep, dec;
  std::string na, line_end;
  Quoting quoting;
  bool excel;      // text cannot run as a formula, and a space stands before a time of day
  bool pad_three;  // a float with three decimals gets a fourth, so as not to look like thousands
};

}  // namespace ijby::csv

template <>
struct ijby::FromTuple<ijby::csv::Source> {
  using Parts = std::tuple<int, i64, Column, Strings>;
  static csv::Source make(int meaning, i64 step, Column column, Strings pool) {
    return {csv::Meaning(meaning), column, pool, step};
  }
};

template <>
struct ijby::FromTuple<ijby::csv::Manner> {
  using Parts = std::tuple<u8, u8, std::string, std::string, int, bool, bool>;
  static csv::Manner make(u8 sep, u8 dec, std::string na, std::string line_end, int quoting,
                          bool excel, bool pad_three) {
    return {char(sep), char(dec), na, line_end, csv::Quoting(quoting), excel, pad_three};
  }
};

namespace ijby::csv {
namespace {

// A pool's strings are printed beforehand if each has this many rows, up to this many in all.
constexpr size_t kRowsPerSlot = 4, kMostSlots = 1 << 21;
constexpr size_t kBlockCells = 1024, kCachedSlots = 2048;

// Whether any of the bytes could end a field or a line, under any separator that fread looks for.
bool has_marks(std::string_view text, char sep) {
  const auto marks = [=](const char* at) {
    return matches(at, sep, '"', '\n', '\r', ',', ';', '\t', '|');
  };
  if (text.size() < 16) {
    char padded[16] = {};
    print(padded, text);
    return marks(padded) & ((u64{1} << text.size()) - 1);
  }
  for (size_t at = 0; at + 16 < text.size(); at += 16) {
    if (marks(&text[at])) return true;
  }
  return marks(&text[text.size() - 16]);
}

bool is_formula(std::string_view text) {
  text = trimmed(text);
  return !text.empty() && std::string_view("=+-@\t\r\n").find(text[0]) != text.npos;
}

// A value as the file has it, if that is short and quickly known. Otherwise it is left for later.
struct Slot {
  static constexpr u8 kLater = 255;
  char bytes[15];
  u8 size = kLater;
};

// The numbers that are printed by looking them up.
const std::array<Slot, 1000> kSmallNumbers = [] {
  std::array<Slot, 1000> slots{};
  for (size_t k = 0; k < slots.size(); ++k)
    slots[k].size = u8(print_short(slots[k].bytes, k) - slots[k].bytes);
  return slots;
}();

template <class T>
void fill_slot(Slot& slot, T number, [[maybe_unused]] char dec) {
  if constexpr (std::is_floating_point_v<T>) {
    const char* end = print_short_float(slot.bytes, number, dec, 1e5);
    slot.size = end ? u8(end - slot.bytes) : Slot::kLater;
  } else if (u64(number) < kSmallNumbers.size()) {
    slot = kSmallNumbers[size_t(number)];
  } else {
    const bool is_short =
        std::cmp_less(number, kEightDigits) && std::cmp_greater(number, -i64(kEightDigits));
    slot.size = is_short ? u8(print_signed(slot.bytes, i64(number)) - slot.bytes) : Slot::kLater;
  }
}

// The processor foresees no stream that is read in such short bursts.
void prefetch_rows(const Array& values, size_t first, size_t rows) {
  const size_t end = std::min(first + rows, values.size) * values.width;
  for (size_t at = first * values.width; at < end; at += 64) prefetch_far(values.data, at);
}

// Any thread may call it. The caller keeps the sources' arrays alive.
class RowWriter {
 public:
  RowWriter(std::vector<Source> sources, size_t rows, Manner manner)
      : sources_(std::move(sources)), rows_(rows), manner_(std::move(manner)) {
    row_room_ = manner_.line_end.size();
    if (manner_.na.size() <= sizeof(Slot::bytes))
      missing_.size = u8(print(missing_.bytes, manner_.na) - missing_.bytes);
    size_t spare_slots = kMostSlots;
    for (const Source& source : sources_) {
      require(source.column.size() == rows, "a column has the wrong length");
      const size_t strings = source.pool.size();
      const bool is_text = source.meaning == Meaning::Text;
      const bool has_slots = is_text && strings <= std::min(rows / kRowsPerSlot, spare_slots);
      const auto& slots = slots_.emplace_back(has_slots ? slots_of(source) : std::vector<Slot>());
      spare_slots -= slots.size();
      const auto is_long = [](const Slot& slot) { return slot.size == Slot::kLater; };
      if (is_text && (!has_slots || std::any_of(slots.begin(), slots.end(), is_long)))
        measured_.push_back(&source);
      row_room_ += 1 + std::max(is_text ? sizeof(Slot) : kPrintRoom, manner_.na.size());
    }
  }
  RowWriter(const RowWriter&) = delete;  // it refers to its own members

  // The end of the run from `start` that surely fits in `room` bytes, and the room that it needs.
  // The run has one row if even that does not fit.
  std::tuple<size_t, size_t> run_from(size_t start, size_t room) const {
    if (measured_.empty()) {
      const size_t rows = std::min(std::max<size_t>(room / row_room_, 1), rows_ - start);
      return {start + rows, rows * row_room_};
    }
    size_t stop = start, total = 0;
    for (; stop < rows_; ++stop) {
      size_t needed = row_room_;
      for (const Source* source : measured_) {
        const i32 code = Codes(source->column.values)[stop];
        if (code >= 0) needed += 2 * source->pool[size_t(code)].size();
      }
      if (total + needed > room && stop > start) break;
      total += needed;
    }
    return {stop, total};
  }

  // Prints a run that run_from gave into as much room as it asked for. Returns the bytes written,
  // or else the row and column of text that cannot go without quotes.
  std::tuple<size_t, std::optional<std::tuple<size_t, size_t>>> write(size_t start, size_t stop,
                                                                      Out<u8> room) const {
    require(start <= stop && stop <= rows_ && !sources_.empty(), "a run is out of range");
    char *const begin = reinterpret_cast<char*>(room.data()), *out = begin;
    const size_t width = sources_.size(), block_rows = std::max<size_t>(kBlockCells / width, 1);
    std::vector<Slot> block(block_rows * width);
    for (size_t first = start; first < stop; first += block_rows) {
      const size_t rows = std::min(block_rows, stop - first);
      for (size_t c = 0; c < width; ++c) fill_column(c, first, rows, &block[c]);
      if (const auto refused = join_rows(block.data(), first, rows, out)) return {0, refused};
    }
    return {size_t(out - begin), std::nullopt};
  }

 private:
  // A column at a time, so that each loop knows its type. The slots lie in rows.
  IJBY_LOOP void fill_column(size_t c, size_t first, size_t rows, Slot* slots) const {
    const Source& source = sources_[c];
    const size_t width = sources_.size();
    const char dec = manner_.dec;
    prefetch_rows(source.column.values, first + 2 * rows, rows);
    if (source.meaning == Meaning::Number && !manner_.pad_three) {
      visit(source.column.values, [&](auto numbers) {
        for (size_t k = 0; k < rows; ++k) fill_slot(slots[k * width], numbers[first + k], dec);
      });
    } else if (const Slot* strings = slots_[c].data(); !slots_[c].empty()) {
      // The strings of the next block arrive while this one is printed.
      const size_t ahead = slots_[c].size() > kCachedSlots ? std::min(2 * rows, rows_ - first) : 0;
      visit_codes(source.column.values, [&](auto all) {
        const auto* codes = &all[first];
        for (size_t k = rows; k < ahead; ++k) prefetch_far(&strings[std::max<i32>(codes[k], 0)], 0);
        for (size_t k = 0; k < rows; ++k)
          slots[k * width] = codes[k] < 0 ? missing_ : strings[codes[k]];
      });
    } else {
      for (size_t k = 0; k < rows; ++k) slots[k * width].size = Slot::kLater;
    }
    for (size_t k = 0; source.column.mask && k < rows; ++k) {
      if (source.column.mask[first + k]) slots[k * width] = missing_;
    }
  }

  IJBY_LOOP std::optional<std::tuple<size_t, size_t>> join_rows(const Slot* slot, size_t first,
                                                                size_t rows, char*& end) const {
    const size_t width = sources_.size();
    const char sep = manner_.sep, line_end = manner_.line_end[0];
    const bool is_crlf = manner_.line_end == "\r\n";
    char* out = end;
    for (size_t row = first; row < first + rows; ++row) {
      prefetch_to_write(out, 2048);  // another thread may have written the room to the file
      for (size_t c = 0; c < width; ++c, ++slot) {
        if (const size_t size = slot->size; size != Slot::kLater) [[likely]] {
          std::memcpy(out, slot, sizeof(Slot));
          out += size;
        } else if (!(out = print_value(out, sources_[c], row))) {
          return std::tuple(row, c);
        }
        *out++ = sep;
      }
      out[-1] = line_end;
      if (is_crlf) *out++ = '\n';
    }
    end = out;
    return std::nullopt;
  }

  std::vector<Slot> slots_of(const Source& source) const {
    std::vector<Slot> slots(source.pool.size());
    for (size_t code = 0; code < slots.size(); ++code) {
      char text[kPrintRoom];
      if (source.pool[code].size() > sizeof(Slot::bytes)) continue;
      const char* end = print_text(text, source.pool[code]);
      if (!end || size_t(end - text) > sizeof(Slot::bytes)) continue;
      slots[code].size = u8(end - text);
      std::copy_n(text, slots[code].size, slots[code].bytes);
    }
    return slots;
  }

  IJBY_RARE char* print_value(char* out, const Source& source, size_t row) const {
    if (source.column.mask && source.column.mask[row]) return print(out, manner_.na);
    const Array& values = source.column.values;
    const char joint = manner_.excel && manner_.sep != ' ' ? ' ' : 'T';
    switch (source.meaning) {
      case Meaning::Number:
        return visit(values, [&](auto numbers) { return print_number(out, numbers[row]); });
      case Meaning::Bool:
        return print(out, values.as<u8>()[row] ? "TRUE" : "FALSE");
      case Meaning::Date:
        return print_date(out, values.as<i32>()[row]);
      case Meaning::Time:
        return print_time(out, u64(values.as<i64>()[row]));
      case Meaning::Local:
        return print_datetime(out, values.as<i64>()[row], source.step, joint);
      case Meaning::Zoned:
        return print(print_datetime(out, values.as<i64>()[row], source.step, joint), "Z");
      case Meaning::Duration:
        return print_duration(out, values.as<i64>()[row], source.step);
      default:
        const i32 code = Codes(values)[row];
        return code < 0 ? print(out, manner_.na) : print_text(out, source.pool[size_t(code)]);
    }
  }

  // A float32 is written as the double that it equals, as that is what is read back.
  template <class T>
  char* print_number(char* out, T number) const {
    if constexpr (std::is_floating_point_v<T>) {
      if (number != number) return print(out, manner_.na);
      char* end = print_float(out, number, manner_.dec);
      return manner_.pad_three && end - out > 4 && end[-4] == manner_.dec ? print(end, "0") : end;
    } else {
      return std::is_signed_v<T> ? print_signed(out, i64(number))
                                 : print_unsigned(out, u64(number));
    }
  }

  // Takes up to three bytes more than twice the text. Returns null if it needs forbidden quotes.
  char* print_text(char* out, std::string_view text) const {
    const bool is_quoted = manner_.quoting == Quoting::Always ||
                           (manner_.quoting == Quoting::Needed && needs_quotes(text));
    if (manner_.quoting == Quoting::Never && breaks_rows(text)) return nullptr;
    if (is_quoted) *out++ = '"';
    if (manner_.excel && is_formula(text)) *out++ = '\'';
    if (!is_quoted) return print(out, text);
    for (size_t quote; (quote = text.find('"')) != text.npos; text.remove_prefix(quote + 1)) {
      out = print(print(out, text.substr(0, quote + 1)), "\"");
    }
    return print(print(out, text), "\"");
  }

  // A file's first character is dropped if it is a BOM, and a line's may start a comment.
  bool needs_quotes(std::string_view text) const {
    return text.empty() || text.front() == ' ' || text.back() == ' ' || text.front() == '#' ||
           text == "NA" || text.starts_with("\xef\xbb\xbf") || has_marks(text, manner_.sep);
  }

  bool breaks_rows(std::string_view text) const {
    const auto ends_field = [&](char byte) { return byte == manner_.sep || is_line_end(byte); };
    return std::any_of(text.begin(), text.end(), ends_field);
  }

  std::vector<Source> sources_;
  size_t rows_;
  Manner manner_;
  std::vector<std::vector<Slot>> slots_;
  Slot missing_{};
  std::vector<const Source*> measured_;  // the text whose room depends on the row
  size_t row_room_;                      // for all else
};

}  // namespace
}  // namespace ijby::csv

namespace ijby {

void bind_csv_write(nb::module_& module) {
  const Unlocked unlocked;
  nb::class_<csv::RowWriter>(module, "RowWriter")
      .def(nb::init<std::vector<csv::Source>, size_t, csv::Manner>())
      .def("run_from", &csv::RowWriter::run_from, unlocked)
      .def("write", &csv::RowWriter::write, unlocked);
}

}  // namespace ijby
