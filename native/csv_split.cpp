// Finds the records of delimited text, so that columns can be allocated once and filled in
// parallel.
#include "csv.h"
#include "parallel.h"

namespace ijby::csv {

IJBY_WIDE u64 marks_of(const char* bytes, size_t size, char sep, char quote) {
  char padded[64], flags[64];
  if (size < 64) {
    std::fill(std::copy_n(bytes, size, padded), padded + 64, '0');
    bytes = padded;
  }
  for (size_t k = 0; k < 64; ++k) {
    flags[k] = (bytes[k] == sep) | (bytes[k] == quote) | is_line_end(bytes[k]);
  }
  u64 marks = 0;
  for (size_t k = 0; k < 64; k += 8) {  // the product gathers eight flags in its top byte
    marks |= (word_at(flags + k, flags + 64) * 0x0102040810204080 >> 56) << k;
  }
  return size < 64 ? marks & ((u64{1} << size) - 1) : marks;
}

namespace {

// The lines that end within the text, which starts at the start of one.
IJBY_WIDE size_t count_line_ends(std::string_view text, bool blank_lines) {
  if (text.empty()) return 0;
  size_t count = blank_lines && is_line_end(text[0]);
  for (size_t at = 1; at < text.size();) {
    u8 part = 0;  // a byte, so that a vector holds many
    for (const size_t stop = std::min(at + 192, text.size()); at < stop; ++at) {
      const char before = text[at - 1], byte = text[at];
      const bool is_crlf = (before == '\r') & (byte == '\n');
      const bool is_counted = blank_lines ? is_crlf : is_line_end(before);
      part += is_line_end(byte) & !is_counted;
    }
    count += part;
  }
  return count;
}

size_t line_number(File file, size_t place) {
  return 1 + count_line_ends(file.text.substr(0, place), true);
}

// The start of the first line after `place`, whether or not that is within quotes.
size_t next_line(std::string_view text, size_t place) {
  while (place < text.size() && !is_line_end(text[place])) ++place;
  if (place >= text.size()) return text.size();
  return place + 1 + text.substr(place).starts_with("\r\n");
}

// Up to `max_rows` of the records that start from `begin` and before `stop`, the start of a line.
// A faulty record is counted, and takes the rest of the text.
IJBY_LOOP Piece scan(const File& file, size_t begin, size_t stop, size_t max_rows) {
  const std::string_view lines = file.text.substr(begin, stop - begin);
  if (lines.size() <= max_rows && lines.find(file.dialect.quote) == lines.npos) {
    return {begin, stop,
            count_line_ends(lines, file.dialect.blank_lines) + !is_line_end(lines.back())};
  }
  Records records(file.text, begin, file.dialect);
  size_t rows = 0;
  while (records.at < stop && rows < max_rows) {
    rows += records.read([](size_t, Cell) {}) != 0;
    if (records.fault != Fault::None) return {begin, file.text.size(), rows + 1};
  }
  return {begin, records.at, rows};
}

// Cuts the records from `begin` on into pieces of about `size` bytes.
// Threads first scan on the guess that no piece would start within quotes. A guess is used only if
// the piece before it is known to end just there.
std::vector<Piece> split_records(File file, size_t begin, size_t size,
                                 std::optional<size_t> max_rows) {
  const size_t end = file.text.size();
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

// The place and size of each field of the first record from `begin` on, quotes included; a fault;
// and the place of that, or else of the next record.
auto read_record(File file, size_t begin) {
  Records records(file.text, begin, file.dialect);
  std::vector<std::tuple<size_t, size_t>> cells;
  while (cells.empty() && records.at < file.text.size() && records.fault == Fault::None) {
    if (!records.read(
            [&](size_t, Cell cell) { cells.emplace_back(file.place_of(cell), cell.size()); })) {
      cells.clear();
    }
  }
  return std::tuple(cells, int(records.fault), records.at);
}

}  // namespace
}  // namespace ijby::csv

namespace ijby {

void bind_csv_split(nb::module_& module) {
  bind(module, "line_number", csv::line_number);
  bind(module, "split_records", csv::split_records);
  bind(module, "read_record", csv::read_record);
}

}  // namespace ijby
