// Converts records to columns: a block of rows is cut into cells, and then each column of the block
// is converted in a loop of its own.
#include <nanobind/stl/string.h>

#include <numeric>
#include <utility>

#include "csv.h"
#include "csv_dictionary.h"
#include "csv_values.h"

namespace ijby::csv {

// A column to fill from one field of each record.
//   Values: `data` takes them. `mask`, which starts as zeros, is set where one is missing, unless
//           it is empty: floats become NaN.
//   Plain:  `data` and `places` take each row's size and place, for copy_fields.
//   Coded:  `data` takes codes, and `sizes` and `places` the distinct texts, if they have room.
// In text, `data` is kEmpty or kWord where a bare field is empty or is a word for missing.
struct Target {
  size_t field;
  Form form;
  bool asked;
  OutArray data;
  Out<u8> mask;
  Out<i32> sizes;
  Out<i64> places;
};

}  // namespace ijby::csv

template <>
struct ijby::FromTuple<ijby::csv::Target> {
  using Parts = std::tuple<size_t, int, bool, OutArray, Out<u8>, Out<i32>, Out<i64>>;
  static csv::Target make(size_t field, int form, bool asked, OutArray data, Out<u8> mask,
                          Out<i32> sizes, Out<i64> places) {
    return {field, csv::Form(form), asked, data, mask, sizes, places};
  }
};

namespace ijby::csv {
namespace {

constexpr i32 kEmpty = -1, kWord = -2;
constexpr size_t kBlockCells = 2048, kFewestBlockRows = 16;

// The bytes before the first that is not UTF-8.
size_t valid_utf8(std::string_view text) {
  const auto byte = [&](size_t at) { return at < text.size() ? u8(text[at]) : u8{0}; };
  const auto is_ascii = [&](size_t at, size_t size) {
    if (text.size() - at < size) return false;
    u64 bits = 0;
    for (const char *word = &text[at], *end = word + size; word < end; word += 8)
      bits |= word_at(word, word + 8);
    return !(bits & 0x8080808080808080);
  };
  for (size_t at = 0;;) {
    while (is_ascii(at, 64)) at += 64;
    while (is_ascii(at, 8)) at += 8;
    while (at < text.size() && byte(at) < 0x80) ++at;
    if (at == text.size()) return at;
    for (u8 lead; (lead = byte(at)) >= 0x80;) {
      // The second byte's range excludes surrogates and needlessly long forms.
      const u8 low = lead == 0xe0 ? 0xa0 : lead == 0xf0 ? 0x90 : 0x80;
      const u8 high = lead == 0xed ? 0x9f : lead == 0xf4 ? 0x8f : 0xbf;
      if (lead < 0xc2 || lead > 0xf4 || byte(at + 1) < low || byte(at + 1) > high) return at;
      const size_t size = lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
      for (size_t k = 2; k < size; ++k) {
        if ((byte(at + k) & 0xc0) != 0x80) return at;
      }
      at += size;
    }
  }
}

// The words that stand for a missing value. None is empty.
class Words {
 public:
  explicit Words(const std::vector<std::string>& words) : words_(words) {
    for (const std::string& word : words) starts_[u8(word[0])] = true;
  }

  // Requires: the cell is not empty.
  bool has(Cell cell) const { return starts_[u8(cell[0])] && search(cell); }

 private:
  IJBY_RARE bool search(Cell cell) const {
    return std::find(words_.begin(), words_.end(), cell) != words_.end();
  }

  const std::vector<std::string>& words_;
  std::array<bool, 256> starts_{};
};

// What was met in a column: a cell that its form refused, and counts of cells.
struct Tally {
  std::optional<Cell> refused;
  size_t missing = 0, words = 0, quoted = 0;  // `words` are the bare ones, and also `missing`

  void add(const Tally& other) {
    if (other.refused && (!refused || other.refused->data() < refused->data()))
      refused = other.refused;
    missing += other.missing, words += other.words, quoted += other.quoted;
  }
};

struct Damage {
  Fault fault = Fault::None;
  size_t place = SIZE_MAX, fields = 0;
};

// One field of some consecutive rows.
struct Block {
  const Cell* cells;
  size_t stride, rows, first_row;
  bool has_stray_quotes;

  Cell operator[](size_t row) const { return cells[row * stride]; }
};

// The size of a cell's text, and its place as copy_fields takes it.
std::pair<i32, i64> locate(const File& file, Cell text, bool doubled) {
  const size_t quotes =
      doubled ? size_t(std::count(text.begin(), text.end(), file.dialect.quote)) : 0;
  return {i32(text.size() - quotes / 2), i64(file.place_of(text) << 1 | (quotes > 0))};
}

// One thread's share of the reading.
class Reader {
 public:
  std::vector<Tally> tallies;
  std::vector<Dictionary> dictionaries;
  Damage damage;

  Reader(const File& file, size_t fields, In<Target> targets, const Words& words, u64 seed)
      : tallies(targets.size()),
        dictionaries(targets.size(), Dictionary(seed)),
        file_(file),
        fields_(fields),
        targets_(targets),
        words_(words) {}

  // `given_up` is shared by the threads, and set for each column that any of them was refused.
  void read(const Piece& piece, size_t first_row, Out<u8> given_up) {
    const auto [begin, end, rows] = piece;
    const std::string_view text = file_.text.substr(0, end);
    if (const size_t valid = begin + valid_utf8(text.substr(begin)); valid < end) {
      damage = {Fault::NotUtf8, valid};
      return;
    }
    const size_t block_rows =
        std::clamp(kBlockCells / fields_, kFewestBlockRows, Dictionary::kBatch);
    cells_.resize(std::min(block_rows, rows) * fields_);
    Records records(text, begin, file_.dialect);
    for (size_t row = 0; row < rows; row += block_rows) {
      const size_t count = std::min(block_rows, rows - row);
      records = cut(records, count, end);
      if (damage.fault != Fault::None) return;
      for (size_t t = 0; t < targets_.size(); ++t) {
        if (load(given_up[t])) continue;
        const Block block{&cells_[targets_[t].field], fields_, count, first_row + row,
                          records.has_stray_quotes};
        tallies[t].add(convert(block, targets_[t], dictionaries[t]));
        if (u8 unset = 0; tallies[t].refused) replace(given_up[t], unset, u8{1});
      }
    }
  }

 private:
  // Fills `cells_` with the next rows, and returns the state after them.
  IJBY_LOOP Records cut(const Records& before, size_t rows, size_t end) {
    Records records = before;  // a copy can live in registers
    const size_t fields = fields_;
    for (Cell *row = cells_.data(), *stop = row + rows * fields; row < stop;) {
      const size_t start = records.at;
      size_t count = 0;
      if (start < end)
        count = records.read([=](size_t field, Cell cell) {
          if (field < fields) row[field] = cell;
        });
      if (count == fields) {
        row += fields;
      } else if (records.fault != Fault::None) {
        damage = {records.fault, records.at};
        break;
      } else if (count != 0 || start >= end) {
        damage = {count ? Fault::FieldCount : Fault::Changed, start, count};
        break;
      }
    }
    return Records(records);
  }

  Tally convert(Block block, const Target& target, Dictionary& dictionary) {
    if (target.form == Form::Coded) return code_text(block, target, dictionary);
    if (target.form == Form::Plain) {
      return for_texts(block, target, [&](size_t row, Cell text, bool quoted) {
        const size_t at = block.first_row + row;
        std::tie(target.data.as<i32>()[at], target.places[at]) = locate(file_, text, quoted);
        return true;
      });
    }
    return visit_parser(target.form,
                        [&](auto parse) { return parse_values(block, target, parse); });
  }

  template <class Parse>
  IJBY_LOOP Tally parse_values(Block block, const Target& target, Parse parse) const {
    using T = typename Parse::Value;
    const Out<T> values = target.data.as<T>().subspan(block.first_row);
    const Rules rules{file_.end(), file_.dialect.dec, target.asked};
    const char quote = file_.dialect.quote;
    Tally tally;
    for (size_t row = 0; row < block.rows; ++row) {
      Cell cell = block[row];
      if (!cell.empty() && !words_.has(cell) && cell[0] != quote && parse(cell, rules, values[row]))
        continue;
      const bool quoted = is_quoted(cell, quote);
      tally.quoted += quoted;
      cell = trimmed(quoted ? inside_quotes(cell) : cell);
      if (cell.empty() || words_.has(cell)) {
        ++tally.missing;
        tally.words += !quoted && !cell.empty();
        values[row] = std::numeric_limits<T>::quiet_NaN();  // zero, for an integer
        if (!target.mask.empty()) target.mask[block.first_row + row] = 1;
      } else if (!parse(cell, rules, values[row])) {
        return {cell};
      }
    }
    return tally;
  }

  // Marks the missing rows, and offers the others to take(row, text, quoted), which may refuse.
  template <class Fn>
  Tally for_texts(Block block, const Target& target, Fn&& take) const {
    const Out<i32> data = target.data.as<i32>().subspan(block.first_row);
    const char quote = file_.dialect.quote;
    Tally tally;
    for (size_t row = 0; row < block.rows; ++row) {
      const Cell cell = block[row];
      const bool quoted = is_quoted(cell, quote);
      tally.quoted += quoted;
      if (cell.empty() || (!quoted && words_.has(cell))) {
        ++tally.missing;
        tally.words += !cell.empty();
        data[row] = cell.empty() ? kEmpty : kWord;
      } else if (cell.size() > INT32_MAX ||
                 !take(row, quoted ? inside_quotes(cell) : cell, quoted)) {
        return {cell};
      }
    }
    return tally;
  }

  // Texts are compared with their quotes still doubled, so a bare one with a quote is refused.
  IJBY_LOOP Tally code_text(Block block, const Target& target, Dictionary& dictionary) {
    std::array<size_t, Dictionary::kBatch> rows;
    size_t count = 0;
    const Tally tally = for_texts(block, target, [&](size_t row, Cell text, bool quoted) {
      batch_[count] = dictionary.entry_of(text, file_.end());
      rows[count++] = row;
      return !block.has_stray_quotes || quoted || text.find(file_.dialect.quote) == text.npos;
    });
    const Out<i32> codes = target.data.as<i32>().subspan(block.first_row);
    dictionary.encode({batch_.data(), count}, [&](size_t k, i32 code) { codes[rows[k]] = code; });
    return dictionary.entries().size() > target.sizes.size() ? Tally{block[0]} : tally;
  }

  const File& file_;
  size_t fields_;
  In<Target> targets_;
  const Words& words_;
  std::vector<Cell> cells_;
  std::array<Dictionary::Entry, Dictionary::kBatch> batch_{};
};

// The rows of one piece, and the reader that took it.
struct Share {
  size_t first_row = 0, rows = 0, reader = 0;
};

// Gives the codes of column `t` one meaning for all readers, and writes out its distinct texts.
// Returns their count, or nothing if the target has no room for them.
std::optional<size_t> merge_codes(const File& file, Out<Reader> readers, In<Share> shares, size_t t,
                                  const Target& target) {
  Dictionary& merged = readers[0].dictionaries[t];
  std::vector<std::vector<i32>> recoded(readers.size());
  for (size_t r = 1; r < readers.size(); ++r) {
    const Dictionary own = std::move(readers[r].dictionaries[t]);
    const In<Dictionary::Entry> entries = own.entries();
    recoded[r] = {kWord, kEmpty};
    for (size_t at = 0; at < entries.size(); at += Dictionary::kBatch) {
      merged.encode(entries.subspan(at, std::min(Dictionary::kBatch, entries.size() - at)),
                    [&](size_t, i32 code) { recoded[r].push_back(code); });
    }
  }
  const size_t count = merged.entries().size();
  if (count > target.sizes.size()) return {};
  for (size_t code = 0; code < count; ++code) {
    std::tie(target.sizes[code], target.places[code]) =
        locate(file, merged.entries()[code].text, true);
  }
  parallel_for(readers.size() > 1 ? shares.size() : 0, [&](size_t k) {
    if (shares[k].reader == 0) return;
    const i32* codes = recoded[shares[k].reader].data() - kWord;
    for (i32& code : target.data.as<i32>().subspan(shares[k].first_row, shares[k].rows))
      code = codes[code];
  });
  return count;
}

void check_target(const Target& target, size_t fields, size_t rows) {
  const size_t texts = target.form == Form::Plain ? rows : target.sizes.size();
  require(target.field < fields && target.data.size == rows && target.places.size() >= texts &&
              (target.mask.empty() || target.mask.size() == rows),
          "a target does not fit the records");
}

// Fills the targets from the pieces' records, each of which must have `fields` fields.
// Returns the first damage (a fault, its place, and the fields found there) and, if there is none,
// for each target: the place and size of a cell that it refused, which leaves it unfinished; the
// counts of its Tally; and the count of its distinct texts.
auto read_columns(File file, const std::vector<Piece>& pieces, size_t fields,
                  const std::vector<Target>& targets, const std::vector<std::string>& missing,
                  u64 seed) {
  std::vector<Share> shares;
  size_t rows = 0;
  for (const auto& [begin, end, count] : pieces) {
    require(begin <= end && end <= file.text.size(), "a piece is out of range");
    shares.push_back({rows, count});
    rows += count;
  }
  for (const Target& target : targets) check_target(target, fields, rows);

  const Words words(missing);
  std::vector<Reader> readers(std::clamp<size_t>(pieces.size(), 1, thread_limit()),
                              Reader(file, fields, targets, words, seed));
  std::vector<u8> given_up(targets.size());
  std::atomic<size_t> next{0};
  parallel_for(readers.size(), [&](size_t r) {
    // Pieces are taken in order and finished, so no damage is missed before the one that stops us.
    for (size_t k; (k = next++) < pieces.size();) {
      shares[k].reader = r;
      readers[r].read(pieces[k], shares[k].first_row, given_up);
      const bool hopeless = std::all_of(given_up.begin(), given_up.end(), load<u8>);
      if (hopeless || readers[r].damage.fault != Fault::None) next = pieces.size();
    }
  });

  Damage damage;
  for (const Reader& reader : readers) {
    if (reader.damage.place < damage.place) damage = reader.damage;
  }
  using Place = std::tuple<size_t, size_t>;
  std::vector<std::tuple<std::optional<Place>, size_t, size_t, size_t, size_t>> outcomes;
  for (size_t t = 0; t < targets.size() && damage.fault == Fault::None; ++t) {
    Tally tally;
    for (const Reader& reader : readers) tally.add(reader.tallies[t]);
    std::optional<size_t> distinct = 0;
    if (targets[t].form == Form::Coded && !tally.refused)
      distinct = merge_codes(file, readers, shares, t, targets[t]);
    if (!distinct) tally.refused = file.text.substr(0, 0);
    std::optional<Place> refused;
    if (tally.refused) refused = {file.place_of(*tally.refused), tally.refused->size()};
    outcomes.emplace_back(refused, tally.missing, tally.words, tally.quoted, distinct.value_or(0));
  }
  return std::tuple(std::tuple(int(damage.fault), damage.place, damage.fields), outcomes);
}

// Whether a form that is not text takes these bytes of the file.
bool form_takes(File file, size_t place, size_t size, int form) {
  return visit_parser(Form(form), [&](auto parse) {
    typename decltype(parse)::Value value;
    return parse(file.text.substr(place, size), {file.end(), file.dialect.dec, false}, value);
  });
}

// Copies texts from the file into `bytes`, and halves their doubled quotes. `places`, which has one
// more item than `sizes`, becomes their offsets, and each size that is not negative its own index.
void copy_fields(File file, Out<i32> sizes, Out<i64> places, Out<u8> bytes) {
  const Chunks chunks(sizes.size());
  std::vector<size_t> starts(chunks.count + 1);
  chunks.run([&](size_t chunk, size_t begin, size_t end) {
    size_t total = 0;
    for (size_t k = begin; k < end; ++k) total += size_t(std::max(sizes[k], 0));
    starts[chunk + 1] = total;
  });
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  require(places.size() == sizes.size() + 1 && bytes.size() == starts.back(), "texts do not fit");
  chunks.run([&](size_t chunk, size_t begin, size_t end) {
    for (size_t k = begin, offset = starts[chunk]; k < end; ++k) {
      const size_t place = size_t(std::exchange(places[k], i64(offset)));
      if (sizes[k] < 0) continue;
      const size_t size = size_t(std::exchange(sizes[k], i32(k)));
      const char* from = file.text.data() + (place >> 1);
      if (place & 1) {
        for (size_t b = 0; b < size && from < file.end(); ++b) {
          bytes[offset + b] = u8(*from);
          from += 1 + (*from == file.dialect.quote);
        }
      } else {
        std::copy_n(from, size, reinterpret_cast<char*>(bytes.data()) + offset);
      }
      offset += size;
    }
  });
  places.back() = i64(starts.back());
}

}  // namespace
}  // namespace ijby::csv

namespace ijby {

void bind_csv_read(nb::module_& module) {
  bind(module, "read_columns", csv::read_columns);
  bind(module, "form_takes", csv::form_takes);
  bind(module, "copy_fields", csv::copy_fields);
}

}  // namespace ijby
