// Finds the records of delimited text, so that columns can be allocated once and filled in
// parallel.
#include "csv.h"
#include "csv_values.h"
#include "parallel.h"

namespace ijby::csv {

namespace {

// The lines that end within the text.
IJBY_WIDE size_t count_lines(std::string_view text) {
  size_t count = !text.empty() && is_line_end(text[0]);
  for (size_t at = 1; at < text.size(); ++at)
    count += (text[at] == '\r') | ((text[at] == '\n') & (text[at - 1] != '\r'));
  return count;
}

// The records of some lines. Returns nothing if they have a quote, or if one may be skipped as it
// starts with a space or a comment's mark.
IJBY_WIDE std::optional<size_t> count_bare_records(std::string_view text, Dialect dialect) {
  constexpr size_t kStep = 192;
  const char quote = dialect.quote, comment = dialect.comment;
  const bool blank_lines = dialect.blank_lines;
  size_t count = !is_line_end(text.back()) + (blank_lines && is_line_end(text[0]));
  u8 is_odd = text[0] == ' ' || text[0] == comment || text[0] == quote;
  for (size_t at = 1; at < text.size() && !is_odd;) {
    prefetch_stream(&text[at], kStep);
    u8 part = 0;  // a byte, so that a vector holds many
    for (const size_t stop = std::min(at + kStep, text.size()); at < stop; ++at) {
      const char before = text[at - 1], byte = text[at];
      const bool is_crlf = (before == '\r') & (byte == '\n');
      const bool is_counted = blank_lines ? is_crlf : is_line_end(before);
      part += is_line_end(byte) & !is_counted;
      is_odd |= (byte == quote) | (is_line_end(before) & ((byte == ' ') | (byte == comment)));
    }
    count += part;
  }
  return is_odd ? std::nullopt : std::optional(count);
}

// The records of some lines, by the parity of their quotes. Returns nothing unless that is safe:
// each quote is at an end of a field or doubled, the last closes, and no line may be skipped.
IJBY_LOOP std::optional<size_t> count_quoted_records(std::string_view text, Dialect dialect) {
  size_t count = 0;
  u64 odd = 0;
  // Bits that say what the last byte of the block before was.
  u64 was_inside = 0, was_closing = 0, was_end = 1, was_mark = 1;
  char padded[64];
  for (size_t at = 0; at <= text.size() && !odd; at += 64) {
    const char* bytes = text.data() + at;
    if (text.size() - at < 64) {
      std::fill(std::copy_n(bytes, text.size() - at, padded), std::end(padded), '\n');
      bytes = padded;
    }
    const u64 quotes = matches_of_64(bytes, dialect.quote), ends = matches_of_64(bytes, '\n', '\r');
    const u64 marks = quotes | ends | matches_of_64(bytes, dialect.sep);
    u64 inside = quotes;
    for (int shift = 1; shift < 64; shift *= 2) inside ^= inside << shift;
    inside ^= 0 - was_inside;
    const u64 closing = quotes & ~inside,
              starts = (ends << 1 | was_end) & ~ends & ~(inside ^ quotes);
    odd = (quotes & inside & ~(marks << 1 | was_mark)) | ((closing << 1 | was_closing) & ~marks);
    for (u64 rest = starts; rest; rest &= rest - 1, ++count) {
      const char first = bytes[std::countr_zero(rest)];
      odd |= (first == ' ') | (first == dialect.comment);
    }
    was_inside = inside >> 63, was_closing = closing >> 63;
    was_end = ends >> 63, was_mark = marks >> 63;
  }
  return odd || was_inside ? std::nullopt : std::optional(count);
}

size_t line_number(File file, size_t place) { return 1 + count_lines(file.text.substr(0, place)); }

// The start of the first line after `place`, whether or not that is within quotes.
size_t next_line(std::string_view text, size_t place) {
  while (place < text.size() && !is_line_end(text[place])) ++place;
  if (place >= text.size()) return text.size();
  return place + 1 + text.substr(place).starts_with("\r\n");
}

// The start of the line that is `count` lines on from the one at `place`.
size_t skip_lines(File file, size_t place, size_t count) {
  for (; count > 0 && place < file.text.size(); --count) place = next_line(file.text, place);
  return place;
}

// Up to `max_rows` of the records that start from `begin` and before `stop`, the start of a line.
// A faulty record is counted, and takes the rest of the text.
IJBY_LOOP Piece scan(const File& file, size_t begin, size_t stop, size_t max_rows) {
  const std::string_view lines = file.text.substr(begin, stop - begin);
  const Dialect dialect = file.dialect;
  if (lines.size() <= max_rows && !dialect.gap) {
    std::optional<size_t> rows = count_bare_records(lines, dialect);
    if (!rows && !dialect.blank_lines) rows = count_quoted_records(lines, dialect);
    if (rows) return {begin, stop, *rows};
  }
  return visit_records(file.text, begin, dialect, [&](auto records) -> Piece {
    size_t rows = 0;
    while (records.at < stop && rows < max_rows) {
      rows += records.read([](size_t, Cell) {}) != 0;
      if (records.fault != Fault::None) return {begin, file.text.size(), rows + 1};
    }
    return {begin, records.at, rows};
  });
}

// Cuts the records that start from `begin` and before about `end` into pieces of about `size`
// bytes. Threads first scan on the guess that no piece would start within quotes. A guess is used
// only if the piece before it is known to end just there.
std::vector<Piece> split_records(File file, size_t begin, size_t end, size_t size,
                                 std::optional<size_t> max_rows) {
  end = std::min(end, file.text.size());
  std::vector<Piece> guesses, pieces;
  for (size_t at = begin; !max_rows && at < end; at = std::get<1>(guesses.back())) {
    guesses.emplace_back(at, next_line(file.text, at + size), 0);
  }
  parallel_for(guesses.size(), [&](size_t k) {
    const auto [start, stop, _] = guesses[k];
    // A wrong guess could take the whole file for one field, so it sees only a little way on.
    const File near{file.text.substr(0, stop + size + 2), file.dialect};
    guesses[k] = scan(near, start, stop, SIZE_MAX);
    if (std::get<1>(guesses[k]) == near.text.size()) std::get<1>(guesses[k]) = start;
  });

  auto guess = guesses.begin();
  for (size_t left = max_rows.value_or(SIZE_MAX); begin < end && left > 0;) {
    while (guess != guesses.end() && std::get<0>(*guess) < begin) ++guess;
    const size_t next = guess == guesses.end() ? begin : std::get<0>(*guess);
    if (next > begin) {
      pieces.push_back(scan(file, begin, next, left));
    } else if (guess != guesses.end() && std::get<1>(*guess) > begin) {
      pieces.push_back(*guess);
    } else {
      pieces.push_back(scan(file, begin, next_line(file.text, begin + size), left));
    }
    begin = std::get<1>(pieces.back());
    left -= std::get<2>(pieces.back());
  }
  return pieces;
}

// The most fields that any record of the pieces has.
size_t widest_record(File file, const std::vector<Piece>& pieces) {
  std::vector<size_t> widths(pieces.size() + 1);
  parallel_for(pieces.size(), [&](size_t k) {
    const auto [begin, end, _] = pieces[k];
    visit_records(file.text, begin, file.dialect, [&, end = end](auto records) {
      while (records.at < end && records.fault == Fault::None)
        widths[k] = std::max(widths[k], records.read([](size_t, Cell) {}));
    });
  });
  return *std::max_element(widths.begin(), widths.end());
}

// Each field of the record at `begin`, quotes included; a fault; and the place of that.
auto read_record(File file, size_t begin) {
  return visit_records(file.text, begin, file.dialect, [&](auto records) {
    std::vector<Place> cells;
    if (begin < file.text.size())
      records.read([&](size_t, Cell cell) { cells.push_back(file.locate(cell)); });
    return std::tuple(cells, int(records.fault), records.at);
  });
}

// A `Line` of src/ijby/io/lines.py for each record from `begin` on, until `max_lines` lines are
// covered or `stop` is passed. A faulty record ends with its line, unless its quote never closes.
auto survey_records(File file, size_t begin, size_t stop, size_t max_lines) {
  std::vector<std::tuple<size_t, size_t, size_t, size_t, size_t, bool, bool, u8>> found;
  const char quote = file.dialect.quote;
  for (size_t lines = 0; begin < std::min(stop, file.text.size()) && lines < max_lines;) {
    visit_records(file.text, begin, file.dialect, [&](auto records) {
      size_t filled = 0;
      const size_t fields = records.read(
          [&](size_t, Cell cell) { filled += cell.size() > (is_quoted(cell, quote) ? 2u : 0u); });
      const size_t end = records.fault == Fault::None        ? records.at
                         : records.fault == Fault::OpenQuote ? file.text.size()
                                                             : next_line(file.text, records.at);
      const size_t height = std::max<size_t>(count_lines(file.text.substr(begin, end - begin)), 1);
      found.emplace_back(begin, end, fields, filled, height, records.has_stray_quotes,
                         records.fault != Fault::None, u8(file.text[begin]));
      begin = end, lines += height;
    });
  }
  return found;
}

// Clears the bit of each way that refuses the value, and every bit beyond the ways.
u64 narrowed(u64 bits, const std::vector<Way>& ways, Cell value, const char* readable) {
  require(ways.size() < 64, "there are too many ways");
  u64 kept = 0;
  for (size_t k = 0; k < ways.size(); ++k) {
    kept |= u64((bits >> k & 1) && takes(ways[k], value, readable)) << k;
  }
  return kept;
}

// A bit for each of the ways, none of them text, that takes the value.
u64 ways_of_value(File file, Place value, const std::vector<Way>& ways) {
  const auto [place, size] = value;
  return narrowed(UINT64_MAX, ways, file.text.substr(place, size), file.end());
}

// The same for all the values of each field in the records at `starts`. With no value, all 64 bits.
std::vector<u64> ways_of_fields(File file, const std::vector<size_t>& starts, size_t fields,
                                const std::vector<Way>& ways,
                                const std::vector<std::string>& missing) {
  const Words words(missing);
  std::vector<u64> bits(fields, UINT64_MAX);
  for (const size_t start : starts) {
    visit_records(file.text, start, file.dialect, [&](auto records) {
      records.read([&](size_t field, Cell cell) {
        const Cell value = words.value_of(cell, file.dialect.quote);
        if (field < fields && !value.empty())
          bits[field] = narrowed(bits[field], ways, value, file.end());
      });
    });
  }
  return bits;
}

}  // namespace
}  // namespace ijby::csv

namespace ijby {

void bind_csv_split(nb::module_& module) {
  bind(module, "line_number", csv::line_number);
  bind(module, "split_records", csv::split_records);
  bind(module, "skip_lines", csv::skip_lines);
  bind(module, "widest_record", csv::widest_record);
  bind(module, "survey_records", csv::survey_records);
  bind(module, "ways_of_value", csv::ways_of_value);
  bind(module, "ways_of_fields", csv::ways_of_fields);
  bind(module, "read_record", csv::read_record);
}

}  // namespace ijby
