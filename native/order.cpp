// A stable radix sort of rows by their words, most significant digit first.
#include <limits>
#include <numeric>

#include "buckets.h"
#include "key.h"
#include "scratch.h"

namespace ijby {
namespace {

#pragma pack(push, 4)
template <class Word>
struct Item {
  Word word;
  i32 row;
};
#pragma pack(pop)

constexpr size_t kInsertionItems = 24;
constexpr int kStreamBits = 10;  // as many streams of writes as the caches and their tables follow
constexpr int kCachedBits = 16;  // the most counters for a piece that is itself in a cache

// Items move back and forth between two buffers, and each sorted piece goes straight to the result,
// so nothing is copied back. `at` is a piece's place in the result.
template <class Word>
class Sorter {
 public:
  using Items = Out<Item<Word>>;

  Sorter(Out<i32> order, Out<u8> breaks) : order_(order), breaks_(breaks) {}

  // Sorts the segments that are large one by one on all threads, and the others side by side.
  void sort_segments(Items items, size_t at, In<i32> offsets) const {
    const size_t large = std::max(2 * chunk_rows(), items.size() / (2 * thread_limit()));
    const auto segment = [&](size_t s) {
      return items.subspan(size_t(offsets[s]), size_t(offsets[s + 1] - offsets[s]));
    };
    for (size_t s = 0; s + 1 < offsets.size(); ++s) {
      if (segment(s).size() > large) sort_large(segment(s), at + size_t(offsets[s]));
    }
    for_segment_ranges(offsets, [&](size_t first, size_t last) {
      Scratch<Item<Word>> spare;
      for (size_t s = first; s < last; ++s) {
        const Items mine = segment(s);
        if (mine.size() > large) continue;
        sort_small(mine, {spare.at_least(mine.size()), mine.size()}, at + size_t(offsets[s]));
      }
    });
  }

  // Sorts the `size` items that read(begin, end, fn) gives to fn, with words from `low` to `high`.
  template <class Read>
  void sort_stream(size_t size, Word low, Word high, size_t at, Read read) const {
    const int shift = std::max(int(std::bit_width(Word(high - low))) - kStreamBits, 0);
    const auto digit = [=](Item<Word> item) { return size_t(Word(item.word - low) >> shift); };
    const Buckets buckets(size, digit({high, 0}) + 1, [&](size_t begin, size_t end, u32* counts) {
      read(begin, end, [=](Item<Word> item) { ++counts[digit(item)]; });
    });
    const Scratch<Item<Word>> dealt(size);
    buckets.for_rows([&, to = dealt.data()](size_t, size_t begin, size_t end, u32* next) {
      read(begin, end, [=](Item<Word> item) { streamed(to, next[digit(item)]++) = item; });
    });
    sort_segments({dealt.data(), size}, at, buckets.offsets());
  }

 private:
  struct Survey {
    Word low = std::numeric_limits<Word>::max();
    Word high = 0;
    bool sorted = true;
  };

  static Survey survey(Items items) {
    Survey found;
    Word last = 0;
    for (const Item<Word> item : items) {
      const Word word = item.word;
      found = {std::min(found.low, word), std::max(found.high, word),
               bool(found.sorted & (last <= word))};
      last = word;
    }
    return found;
  }

  // Writes the items [begin, end) of a sorted piece.
  void emit(Items items, size_t at, size_t begin, size_t end) const {
    for (size_t k = begin; k < end; ++k) order_[at + k] = items[k].row;
    if (breaks_.empty()) return;
    for (size_t k = begin; k < end; ++k) breaks_[at + k] = !k || items[k].word != items[k - 1].word;
  }

  void sort_by_insertion(Items items, size_t at) const {
    for (size_t k = 1; k < items.size(); ++k) {
      const Item<Word> item = items[k];
      size_t to = k;
      for (; to > 0 && items[to - 1].word > item.word; --to) items[to] = items[to - 1];
      items[to] = item;
    }
    emit(items, at, 0, items.size());
  }

  void sort_small(Items items, Items spare, size_t at) const {
    const size_t size = items.size();
    if (size <= kInsertionItems) return sort_by_insertion(items, at);
    const Survey found = survey(items);
    if (found.sorted) return emit(items, at, 0, size);

    const int bits = int(std::bit_width(Word(found.high - found.low)));
    const int most = size > size_t{1} << kCachedBits ? kStreamBits : int(std::bit_width(size)) + 1;
    const int shift = std::max(bits - std::min(most, kCachedBits), 0);
    const auto digit = [&](Item<Word> item) {
      return size_t(Word(item.word - found.low) >> shift);
    };
    std::vector<u32> next(digit({found.high, 0}) + 1);
    for (const Item<Word> item : items) ++next[digit(item)];
    std::exclusive_scan(next.begin(), next.end(), next.begin(), u32{0});
    for (const Item<Word> item : items) spare[next[digit(item)]++] = item;
    if (shift == 0) return emit(spare, at, 0, size);

    // One pass of insertion sorts all the small buckets that lie side by side.
    size_t done = 0, begin = 0;
    for (const size_t end : next) {
      if (end - begin > kInsertionItems) {
        sort_by_insertion(spare.subspan(done, begin - done), at + done);
        sort_small(spare.subspan(begin, end - begin), items.first(end - begin), at + begin);
        done = end;
      }
      begin = end;
    }
    sort_by_insertion(spare.subspan(done), at + done);
  }

  void sort_large(Items items, size_t at) const {
    const Chunks chunks(items.size());
    std::vector<Survey> parts(chunks.count);
    chunks.run([&](size_t chunk, size_t begin, size_t end) {
      begin -= begin > 0;
      parts[chunk] = survey(items.subspan(begin, end - begin));
    });
    Survey found;
    for (const Survey& part : parts) {
      found = {std::min(found.low, part.low), std::max(found.high, part.high),
               found.sorted && part.sorted};
    }
    if (found.sorted) {
      return for_ranges(items.size(),
                        [&](size_t begin, size_t end) { emit(items, at, begin, end); });
    }
    sort_stream(items.size(), found.low, found.high, at, [=](size_t begin, size_t end, auto fn) {
      for (size_t k = begin; k < end; ++k) fn(items[k]);
    });
  }

  Out<i32> order_;
  Out<u8> breaks_;
};

template <class Word>
void sort_as(const Key& key, Word high, In<i32> offsets, Out<i32> order, Out<u8> breaks) {
  const auto read = [&](size_t begin, size_t end, auto fn) {
    for_blocks<Word>(key, begin, end, [=](size_t first, In<Word> words) {
      for (size_t k = 0; k < words.size(); ++k) fn(Item<Word>{words[k], i32(first + k)});
    });
  };
  const Sorter<Word> sorter(order, breaks);
  if (offsets.size() == 2 && order.size() > 2 * chunk_rows()) {
    return sorter.sort_stream(order.size(), 0, high, 0, read);
  }
  const Scratch<Item<Word>> items(order.size());
  for_ranges(order.size(), [&, to = items.data()](size_t begin, size_t end) {
    read(begin, end, [=](Item<Word> item) { to[item.row] = item; });
  });
  sorter.sort_segments({items.data(), items.size()}, 0, offsets);
}

// Writes the rows of each segment in the order of their words, none of which is over `high`.
// Unless `breaks` is empty, it gets whether each place starts a segment or differs from the last.
// All words are read before any row is written, so `order` may be one of the key's columns.
void sort_rows(const Key& key, u64 high, In<i32> offsets, Out<i32> order, Out<u8> breaks) {
  const size_t size = rows_of(key);
  require(!offsets.empty() && size_t(offsets.back()) == size && order.size() == size &&
              (breaks.empty() || breaks.size() == size),
          "the arrays of a sort differ in length");
  if (high <= std::numeric_limits<u32>::max())
    return sort_as(key, u32(high), offsets, order, breaks);
  sort_as(key, high, offsets, order, breaks);
}

}  // namespace

void bind_order(nb::module_& module) { bind(module, "sort_rows", sort_rows); }

}  // namespace ijby
