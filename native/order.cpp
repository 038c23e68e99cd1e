// A stable radix sort of rows by their words, most significant digit first.
#include <limits>
#include <numeric>

#include "key.h"

namespace ijby {
namespace {

#pragma pack(push, 4)
template <class Word>
struct Item {
  Word word;
  i32 row;
};
#pragma pack(pop)

// Items move back and forth between two buffers, and each sorted piece goes straight to the result,
// so nothing is copied back. `at` is a piece's place in the buffers and in the result alike.
template <class Word>
class Sorter {
 public:
  using Items = Item<Word>*;

  Sorter(Out<i32> order, Out<u8> breaks) : order_(order), breaks_(breaks) {}

  // Sorts the segments that are large one by one on all threads, and the others side by side.
  void sort_segments(Items items, Items spare, size_t at, In<i32> offsets) const {
    const size_t large = std::max(2 * chunk_rows(), size_t(offsets.back()) / (2 * thread_limit()));
    for (size_t s = 0; s + 1 < offsets.size(); ++s) {
      const size_t size = size_t(offsets[s + 1] - offsets[s]);
      if (size > large) sort_large(items, spare, at + size_t(offsets[s]), size);
    }
    for_segments(offsets, [&](size_t, size_t begin, size_t end) {
      if (end - begin <= large) sort_small(items, spare, at + begin, end - begin);
    });
  }

 private:
  static constexpr size_t kInsertionItems = 24;
  static constexpr int kDigitBits = 11;      // as many streams of writes as the caches follow well
  static constexpr int kLastDigitBits = 16;  // worth more counters if no further pass is needed

  struct Survey {
    Word low = std::numeric_limits<Word>::max();
    Word high = 0;
    bool sorted = true;

    int bits() const { return int(std::bit_width(Word(high - low))); }
  };

  // Looks at [begin, end), and at the step into it from `before`.
  static Survey survey(Items items, size_t before, size_t begin, size_t end) {
    Survey found;
    Word last = items[before].word;
    for (size_t k = begin; k < end; ++k) {
      const Word word = items[k].word;
      found = {std::min(found.low, word), std::max(found.high, word),
               bool(found.sorted & (last <= word))};
      last = word;
    }
    return found;
  }

  // Writes the sorted items [begin, end) of a piece that starts at `at`.
  void emit(Items items, size_t at, size_t begin, size_t end) const {
    for (size_t k = begin; k < end; ++k) order_[k] = items[k].row;
    if (breaks_.empty()) return;
    for (size_t k = begin; k < end; ++k) breaks_[k] = k == at || items[k].word != items[k - 1].word;
  }

  void sort_by_insertion(Items items, size_t at, size_t size) const {
    for (size_t k = at + 1; k < at + size; ++k) {
      const Item<Word> item = items[k];
      size_t to = k;
      for (; to > at && items[to - 1].word > item.word; --to) items[to] = items[to - 1];
      items[to] = item;
    }
    emit(items, at, at, at + size);
  }

  void sort_small(Items items, Items spare, size_t at, size_t size) const {
    if (size <= kInsertionItems) return sort_by_insertion(items, at, size);
    const Survey found = survey(items, at, at, at + size);
    if (found.sorted) return emit(items, at, at, at + size);

    const int size_bits = int(std::bit_width(size));
    const bool last_pass = found.bits() <= std::min(kLastDigitBits, size_bits + 2);
    const int shift = last_pass ? 0 : found.bits() - std::min(kDigitBits, size_bits - 1);
    const auto digit = [&](size_t k) { return size_t(Word(items[k].word - found.low) >> shift); };

    std::vector<u32> cursors(size_t(Word(found.high - found.low) >> shift) + 1);
    for (size_t k = at; k < at + size; ++k) ++cursors[digit(k)];
    std::exclusive_scan(cursors.begin(), cursors.end(), cursors.begin(), u32(at));
    for (size_t k = at; k < at + size; ++k) spare[cursors[digit(k)]++] = items[k];
    if (last_pass) return emit(spare, at, at, at + size);
    for (const u32 end : cursors) {
      if (end > at) sort_small(spare, items, at, end - at);
      at = end;
    }
  }

  void sort_large(Items items, Items spare, size_t at, size_t size) const {
    const Chunks chunks(size, std::min(size / chunk_rows(), 4 * thread_limit()));
    std::vector<Survey> parts(chunks.count);
    chunks.run([&](size_t chunk, size_t begin, size_t end) {
      parts[chunk] = survey(items, at + (begin ? begin - 1 : 0), at + begin, at + end);
    });
    Survey found;
    for (const Survey& part : parts) {
      found = {std::min(found.low, part.low), std::max(found.high, part.high),
               found.sorted && part.sorted};
    }
    if (found.sorted) {
      return for_ranges(size,
                        [&](size_t begin, size_t end) { emit(items, at, at + begin, at + end); });
    }

    const int shift = std::max(found.bits() - kDigitBits, 0);
    const auto digit = [=](size_t k) { return size_t(Word(items[k].word - found.low) >> shift); };
    constexpr size_t kBuckets = size_t{1} << kDigitBits;
    std::vector<std::array<i32, kBuckets>> cursors(chunks.count);
    chunks.run([&](size_t chunk, size_t begin, size_t end) {
      for (size_t k = at + begin; k < at + end; ++k) ++cursors[chunk][digit(k)];
    });
    std::vector<i32> offsets(kBuckets + 1);
    for (size_t bucket = 0; bucket < kBuckets; ++bucket) {
      i32& next = offsets[bucket + 1] = offsets[bucket];
      for (auto& mine : cursors) next += std::exchange(mine[bucket], next);
    }
    chunks.run([&, at](size_t chunk, size_t begin, size_t end) {
      auto mine = cursors[chunk];
      for (size_t k = at + begin; k < at + end; ++k)
        spare[at + size_t(mine[digit(k)]++)] = items[k];
    });
    sort_segments(spare, items, at, offsets);
  }

  Out<i32> order_;
  Out<u8> breaks_;
};

template <class Word>
void sort_as(const Key& key, In<i32> offsets, In<i32> rows, Out<i32> order, Out<u8> breaks,
             Out<u32> scratch) {
  auto* items = reinterpret_cast<Item<Word>*>(scratch.data());
  auto* spare = items + order.size();
  if (rows.empty()) {
    for_blocks(key, [=](size_t first, In<u64> words) {
      for (size_t r = 0; r < words.size(); ++r) items[first + r] = {Word(words[r]), i32(first + r)};
    });
  } else {
    for_blocks(key, [=](size_t first, In<u64> words) {
      for (size_t r = 0; r < words.size(); ++r) spare[first + r].word = Word(words[r]);
    });
    for_ranges(rows.size(), [=](size_t begin, size_t end) {
      for (size_t k = begin; k < end; ++k) items[k] = {spare[rows[k]].word, rows[k]};
    });
  }
  Sorter<Word>(order, breaks).sort_segments(items, spare, 0, offsets);
}

// Sorts each segment of `rows` (a permutation, or empty for 0, 1, 2...) by the rows' words, stably,
// into `order`, which may be `rows` itself. Unless `breaks` is empty, it gets whether each place
// starts a segment or differs from the place before.
// `scratch` has 6 cells for each row, or 4 if every word fits in 32 bits.
void sort_rows(const Key& key, In<i32> offsets, In<i32> rows, Out<i32> order, Out<u8> breaks,
               Out<u32> scratch) {
  const size_t size = rows_of(key);
  require(!offsets.empty() && size_t(offsets.back()) == size && order.size() == size &&
              (rows.empty() || rows.size() == size) && (breaks.empty() || breaks.size() == size) &&
              scratch.size() >= 4 * size,
          "the arrays of a sort differ in length");
  (scratch.size() >= 6 * size ? sort_as<u64> : sort_as<u32>)(key, offsets, rows, order, breaks,
                                                             scratch);
}

}  // namespace

void bind_order(nb::module_& module) { bind(module, "sort_rows", sort_rows); }

}  // namespace ijby
