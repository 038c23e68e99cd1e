// Converts records to columns: a block of rows is cut into cells, and then each column of the block
// is converted in a loop of its own.
#include <utility>

#include "csv.h"
#include "csv_dictionary.h"
#include "csv_levels.h"
#include "csv_short.h"
#include "csv_values.h"

namespace ijby::csv {

// A column to fill from one field of each record.
//   Values: `data` takes them. `mask`, which starts as zeros, is set where one is missing, unless
//           it is empty: floats become NaN. Numbers may be narrower than their form.
//   Plain:  `data` and `places` take each row's size and place, for copy_fields.
//   Coded:  `data` takes codes of any width that serves `sizes`, and `sizes` and `places` the
//           distinct texts, if they have room.
//   Levels: `data` takes the codes that `levels` gives.
// In text, `data` is kEmpty or kWord where a bare field is empty or is a word for missing.
// If `data` is empty, the fields are only tallied. Coded text cannot be. For values it may also be
// short, and then a block of rows that it does not wholly hold is only tallied.
struct Target {
  size_t field;
  Way way;
  OutArray data;
  Out<u8> mask;
  Out<i32> sizes;
  Out<i64> places;
  Levels* levels;

  // Levels that are only tallied are read so too.
  bool is_plain() const { return way.form >= Form::Plain && !levels; }
  bool holds(const Block& block) const { return block.first_row + block.rows <= data.size; }
};

}  // namespace ijby::csv

template <>
struct ijby::FromTuple<ijby::csv::Target> {
  using Parts = std::tuple<size_t, csv::Way, OutArray, Out<u8>, Out<i32>, Out<i64>,
                           std::optional<csv::Levels*>>;
  static csv::Target make(size_t field, csv::Way way, OutArray data, Out<u8> mask, Out<i32> sizes,
                          Out<i64> places, std::optional<csv::Levels*> levels) {
    return {field, std::move(way), data, mask, sizes, places, levels.value_or(nullptr)};
  }
};

namespace ijby::csv {
namespace {

constexpr size_t kNever = SIZE_MAX;

// What was met in a column: a cell that its way refused, evidence on its style, and counts of
// cells.
struct Tally {
  std::optional<Cell> refused = {}, doubtful = {};
  bool proved = false;
  size_t missing = 0, words = 0, quoted = 0;  // `words` are the bare ones, and also `missing`

  void add(const Tally& other) {
    keep_first(refused, other.refused), keep_first(doubtful, other.doubtful);
    proved |= other.proved;
    missing += other.missing, words += other.words, quoted += other.quoted;
  }

  static void keep_first(std::optional<Cell>& kept, std::optional<Cell> other) {
    if (other && (!kept || other->data() < kept->data())) kept = other;
  }
};

// The size of a cell's text, and its place as copy_fields takes it.
std::pair<i32, i64> locate(const File& file, Cell text, bool doubled) {
  size_t quotes = 0;
  if (doubled) {
    size_t at = 0;
    for (; at + 16 <= text.size(); at += 16) {
      for (u64 bits = matches(&text[at], file.dialect.quote); bits; bits &= bits - 1) ++quotes;
    }
    quotes += size_t(std::count(text.begin() + at, text.end(), file.dialect.quote));
  }
  return {i32(text.size() - quotes / 2), i64(file.place_of(text) << 1 | (quotes > 0))};
}

// Returns the index of the first value that the narrower type cannot hold, or else their count.
template <class Narrow, class T>
size_t store_as(In<T> values, const OutArray& data, size_t first_row) {
  Narrow* const out = &data.as<Narrow>()[first_row];
  for (size_t k = 0; k < values.size(); ++k) {
    out[k] = Narrow(values[k]);
    if constexpr (std::is_floating_point_v<T>) {
      if (std::isinf(out[k]) && !std::isinf(values[k])) return k;
    } else if (out[k] != values[k]) {
      return k;
    }
  }
  return values.size();
}

size_t store_narrowed(In<double> values, const OutArray& data, size_t first_row) {
  return store_as<float>(values, data, first_row);
}

size_t store_narrowed(In<i64> values, const OutArray& data, size_t first_row) {
  const auto store = [&]<class Signed>(Signed) {
    return data.number == Number::Signed
               ? store_as<Signed>(values, data, first_row)
               : store_as<std::make_unsigned_t<Signed>>(values, data, first_row);
  };
  return data.width == 1 ? store(i8{}) : data.width == 2 ? store(i16{}) : store(i32{});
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
        cutter_(file, fields),
        targets_(targets),
        words_(words),
        seed_(seed) {}

  // `given_up` is shared by the threads, and has for each column the row from which none need read
  // it. Earlier rows are still read, so the refusal that is reported is the first.
  void read(const Piece& piece, size_t first_row, Out<size_t> given_up) {
    damage = cutter_.cut(piece, first_row, [&] { convert_block(given_up); });
  }

 private:
  void convert_block(Out<size_t> given_up) {
    for (size_t t = 0; t < targets_.size(); ++t) {
      const Target& target = targets_[t];
      const Block block = cutter_.column(target.field);
      size_t limit = load(given_up[t]);
      if (block.first_row >= limit) continue;
      // The processor foresees no stream that is written in such short bursts.
      const size_t bytes = block.rows * target.data.width;
      const char* const out = static_cast<char*>(target.data.data);
      for (size_t at = 0; target.holds(block) && at < bytes; at += 64)
        prefetch_far(out + block.first_row * target.data.width, bytes + at);
      tallies[t].add(convert(block, target, dictionaries[t]));
      if (tallies[t].refused) {
        while (block.first_row < limit && !replace(given_up[t], limit, block.first_row)) continue;
      } else if (target.way.style != Style::Usual && target.way.style != Style::Pattern) {
        weigh_style(block, target.way, tallies[t]);
      }
    }
  }

  void weigh_style(Block block, const Way& way, Tally& tally) const {
    for (size_t row = 0; row < block.rows && !tally.proved; ++row) {
      const Cell value = words_.value_of(block[row], file_.dialect.quote);
      const Evidence evidence =
          value.empty() ? Evidence::None : weigh(value, way.rules(file_.end()));
      if (evidence == Evidence::Doubt) Tally::keep_first(tally.doubtful, value);
      tally.proved = evidence == Evidence::Proof;
    }
  }

  Tally convert(Block block, const Target& target, Dictionary& dictionary) {
    if (target.way.form == Form::Coded) return code_text(block, target, dictionary);
    if (target.levels) return code_levels(block, target);
    if (target.is_plain()) return locate_text(block, target);
    return visit_parser(target.way.form,
                        [&](auto parse) { return convert_values(block, target, parse); });
  }

  // Whether a little more than each cell may be read.
  bool is_far_from_end(Block block) const {
    return size_t(file_.end() - block[block.rows - 1].data()) >= kQuickBytes;
  }

  template <class Parse>
  Tally convert_values(Block block, const Target& target, Parse parse) const {
    using T = typename Parse::Value;
    if (target.holds(block) && target.data.width == sizeof(T))
      return parse_values(block, target, parse, &target.data.as<T>()[block.first_row]);
    T values[kMostBlockRows];
    Tally tally = parse_values(block, target, parse, values);
    if constexpr (Parse::is_number) {
      if (!target.holds(block) || tally.refused) return tally;
      const size_t row = store_narrowed(In<T>(values, block.rows), target.data, block.first_row);
      if (row < block.rows) tally.refused = words_.value_of(block[row], file_.dialect.quote);
    }
    return tally;
  }

  template <class Parse>
  IJBY_LOOP Tally parse_values(Block block, const Target& target, Parse parse,
                               typename Parse::Value* values) const {
    using T = typename Parse::Value;
    const Rules rules = target.way.rules(file_.end());
    const char quote = file_.dialect.quote;
    const bool is_quick = Parse::is_number && is_far_from_end(block) && !words_.has_numbers();
    Leftovers left;
    if constexpr (Parse::is_number) {
      if (is_quick && !parse_short(block, rules.dec(), values, left)) return {};
    }
    Tally tally;
    for (size_t row = 0; row < block.rows; ++row) {
      if (is_quick && !left[row]) continue;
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
        if (block.first_row + row < target.mask.size()) target.mask[block.first_row + row] = 1;
      } else if (!parse(cell, rules, values[row])) {
        return {cell};
      }
    }
    return tally;
  }

  // Marks the missing rows, and offers the others to take(row, text, quoted), which may refuse.
  template <class Fn>
  Tally for_texts(Block block, i32* data, Fn&& take) const {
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

  IJBY_LOOP Tally locate_text(Block block, const Target& target) const {
    if (i32 unwanted[kMostBlockRows]; target.data.size == 0)
      return for_texts(block, unwanted, [](size_t, Cell, bool) { return true; });
    i32* const sizes = &target.data.as<i32>()[block.first_row];
    i64* const places = &target.places[block.first_row];
    return for_texts(block, sizes, [&](size_t row, Cell text, bool quoted) {
      std::tie(sizes[row], places[row]) = locate(file_, text, quoted);
      return true;
    });
  }

  IJBY_LOOP Tally code_levels(Block block, const Target& target) const {
    i32* const codes = &target.data.as<i32>()[block.first_row];
    std::array<Levels::Written, kMostBlockRows> texts;
    std::array<i32, kMostBlockRows> rows, found;
    size_t count = 0;
    const Tally tally = for_texts(block, codes, [&](size_t row, Cell text, bool quoted) {
      const auto [size, place] = locate(file_, text, quoted);
      texts[count] = {text.data(), size, bool(place & 1)}, rows[count++] = i32(row);
      return true;
    });
    target.levels->encode({texts.data(), count}, found.data());
    for (size_t k = 0; k < count; ++k) codes[rows[k]] = found[k];
    return tally;
  }

  // Texts are compared with their quotes still doubled, so a bare one with a quote is refused.
  IJBY_LOOP Tally code_text(Block block, const Target& target, Dictionary& dictionary) {
    std::array<i32, kMostBlockRows> wide;
    i32* const codes = wide.data();
    const char *const end = file_.end(), quote = file_.dialect.quote;
    const u64 seed = seed_;
    const auto text_at = [&](size_t row) {
      return is_quoted(block[row], quote) ? inside_quotes(block[row]) : block[row];
    };
    std::array<Dictionary::Key, kMostBlockRows> keys;
    Tally tally;
    if (const size_t rows = block.rows; find_bare_keys(block, keys.data())) {
      dictionary.encode({keys.data(), rows}, text_at, codes);
    } else {
      std::array<u32, kMostBlockRows> places;
      std::array<i32, kMostBlockRows> found;
      size_t count = 0;
      tally = for_texts(block, codes, [&](size_t row, Cell text, bool quoted) {
        keys[count] = Dictionary::key_of(text, end, seed), places[count++] = u32(row);
        return !block.has_stray_quotes || quoted || text.find(quote) == text.npos;
      });
      dictionary.encode(
          {keys.data(), count}, [&](size_t k) { return text_at(places[k]); }, found.data());
      for (size_t k = 0; k < count; ++k) codes[places[k]] = found[k];
    }
    visit_codes(target.data,
                [&](auto all) { std::copy_n(codes, block.rows, &all[block.first_row]); });
    return dictionary.texts().size() > target.sizes.size() ? Tally{block[0]} : tally;
  }

  // Gives up unless every cell is short, has no quotes, and is surely not missing.
  IJBY_LOOP bool find_bare_keys(Block block, Dictionary::Key* keys) const {
    if (block.has_stray_quotes || !is_far_from_end(block)) return false;
    const char quote = file_.dialect.quote;
    for (size_t row = 0; row < block.rows; ++row) {
      const Cell cell = block[row];
      if (cell.size() - 1 >= 15 || cell[0] == quote || words_.has(cell)) return false;
      keys[row] = Dictionary::key_of(cell, cell.data() + kQuickBytes, 0);
    }
    return true;
  }

  const File& file_;
  Cutter cutter_;
  In<Target> targets_;
  const Words& words_;
  u64 seed_;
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
    const size_t size = own.texts().size();
    recoded[r] = {kWord, kEmpty};
    recoded[r].resize(size - kWord);
    for (size_t at = 0; at < size; at += kMostBlockRows) {
      merged.encode(
          own.keys().subspan(at, std::min(kMostBlockRows, size - at)),
          [&](size_t k) { return own.texts()[at + k]; }, &recoded[r][at - kWord]);
    }
  }
  const size_t count = merged.texts().size();
  if (count > target.sizes.size()) return {};
  for (size_t code = 0; code < count; ++code) {
    std::tie(target.sizes[code], target.places[code]) = locate(file, merged.texts()[code], true);
  }
  parallel_for(readers.size() > 1 ? shares.size() : 0, [&](size_t k) {
    if (shares[k].reader == 0) return;
    const i32* codes = recoded[shares[k].reader].data() - kWord;
    visit_codes(target.data, [&]<class T>(Out<T> all) {
      for (T& code : all.subspan(shares[k].first_row, shares[k].rows)) code = T(codes[code]);
    });
  });
  return count;
}

void check_target(const Target& target, size_t fields, size_t rows) {
  const Form form = target.way.form;
  const size_t size = target.data.size;
  const size_t texts = target.is_plain() ? size : target.sizes.size();
  const bool may_be_short = form < Form::Coded || (target.is_plain() && size == 0);
  require(target.field < fields && (may_be_short || size == rows) && target.places.size() >= texts,
          "a target does not fit the records");
  require(!target.levels || target.levels->has_room_for(rows), "the levels do not fit the records");
}

// One pass that fills the targets from `rows` records of `fields` fields, a few pieces at a time.
// The caller keeps the file and the targets' arrays alive.
class ColumnReader {
 public:
  ColumnReader(File file, size_t rows, size_t fields, std::vector<Target> targets,
               const std::vector<std::string>& missing, size_t threads, u64 seed)
      : file_(file),
        rows_(rows),
        targets_(std::move(targets)),
        words_(missing),
        readers_(std::max<size_t>(threads, 1), Reader(file_, fields, targets_, words_, seed)),
        given_up_(targets_.size(), kNever) {
    for (const Target& target : targets_) check_target(target, fields, rows);
  }
  ColumnReader(const ColumnReader&) = delete;  // the readers refer to its members

  // Reads the next pieces. Returns the first damage: a fault, its place, and the fields found
  // there.
  std::tuple<int, size_t, size_t> read(const std::vector<Piece>& pieces) {
    const size_t first = shares_.size();
    for (const auto& [begin, end, count] : pieces) {
      const size_t row = shares_.empty() ? 0 : shares_.back().first_row + shares_.back().rows;
      require(begin <= end && end <= file_.text.size() && row + count <= rows_,
              "a piece is out of range");
      shares_.push_back({row, count});
    }
    std::atomic<size_t> next{0};
    parallel_for(readers_.size(), [&](size_t r) {
      // Pieces are taken in order and finished, so no damage is missed before one that stops us.
      for (size_t k; !is_hopeless() && (k = next++) < pieces.size();) {
        shares_[first + k].reader = r;
        readers_[r].read(pieces[k], shares_[first + k].first_row, given_up_);
        if (readers_[r].damage.fault != Fault::None) next = pieces.size();
      }
    });
    Damage damage;
    for (const Reader& reader : readers_) {
      if (reader.damage.place < damage.place) damage = reader.damage;
    }
    return {int(damage.fault), damage.place, damage.fields};
  }

  // Ends target `t`, once all pieces are read. Returns its Tally and the count of its distinct
  // texts. A cell that it refused leaves it unfinished.
  auto finish(size_t t) {
    const Target& target = targets_.at(t);
    Tally tally;
    for (const Reader& reader : readers_) tally.add(reader.tallies[t]);
    std::optional<size_t> distinct = 0;
    if (target.way.form == Form::Coded && !tally.refused)
      distinct = merge_codes(file_, readers_, shares_, t, target);
    if (!distinct) tally.refused = file_.text.substr(0, 0);
    for (Reader& reader : readers_) reader.dictionaries[t] = Dictionary(0);
    const auto place = [&](std::optional<Cell> cell) {
      return cell ? std::optional(file_.locate(*cell)) : std::nullopt;
    };
    return std::tuple(place(tally.refused), place(tally.proved ? std::nullopt : tally.doubtful),
                      tally.proved, tally.missing, tally.words, tally.quoted, distinct.value_or(0));
  }

 private:
  bool is_hopeless() const {
    return std::ranges::all_of(given_up_, [](const size_t& row) { return load(row) != kNever; });
  }

  File file_;
  size_t rows_;
  std::vector<Target> targets_;
  Words words_;
  std::vector<Reader> readers_;
  std::vector<size_t> given_up_;
  std::vector<Share> shares_;
};

void copy_halving_quotes(const File& file, const char* from, size_t size, char* to) {
  const char quote = file.dialect.quote;
  while (size >= 16 && file.end() - from > 16) {
    const u64 quotes = matches(from, quote);
    const size_t kept = quotes ? size_t(std::countr_zero(quotes)) + 1 : 16;
    std::memcpy(to, from, 16);
    to += kept, size -= kept, from += kept + (quotes != 0);
  }
  for (; size > 0 && from < file.end(); --size) {
    *to++ = *from;
    from += 1 + (*from == quote);
  }
}

// Copies texts from the file into `bytes`, and halves their doubled quotes. `places`, which has one
// more item than `sizes`, becomes their offsets, and each size that is not negative its own index.
void copy_fields(File file, Out<i32> sizes, Out<i64> places, Out<u8> bytes) {
  const Chunks chunks(sizes.size());
  const auto starts = totals_before(chunks, [=](size_t k) { return std::max(sizes[k], 0); });
  require(places.size() == sizes.size() + 1 && bytes.size() == starts.back(), "texts do not fit");
  chunks.run([&](size_t chunk, size_t begin, size_t end) {
    for (size_t k = begin, offset = starts[chunk]; k < end; ++k) {
      const size_t place = size_t(std::exchange(places[k], i64(offset)));
      if (sizes[k] < 0) continue;
      const size_t size = size_t(std::exchange(sizes[k], i32(k)));
      const char* from = file.text.data() + (place >> 1);
      char* to = reinterpret_cast<char*>(bytes.data()) + offset;
      if (place & 1) {
        copy_halving_quotes(file, from, size, to);
      } else {
        std::copy_n(from, size, to);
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
  const Unlocked unlocked;
  nb::class_<csv::ColumnReader>(module, "ColumnReader")
      .def(nb::init<csv::File, size_t, size_t, std::vector<csv::Target>,
                    const std::vector<std::string>&, size_t, u64>())
      .def("read", &csv::ColumnReader::read, unlocked)
      .def("finish", &csv::ColumnReader::finish, unlocked);
  bind(module, "copy_fields", csv::copy_fields);
}

}  // namespace ijby
