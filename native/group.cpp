// Gives equal words one slot, finds each slot's first row, and arranges rows by slot.
#include <cmath>
#include <mutex>

#include "key.h"

namespace ijby {
namespace {

// An open-addressed table that all threads share. A word's slot is its place in `cells`, which
// depends on timing, so callers renumber the slots by their first rows.
template <class Cell>
class WordTable {
 public:
  WordTable(std::span<Cell> cells, u64 seed) : cells_(cells.data()), seed_(seed) {
    require(cells.size() > 1, "a hash table is too small");
    size_ = cells.size() - 1;
  }

  // Writes where the search for each word starts, and asks for that memory.
  void start(In<u64> words, size_t* slots) const {
    for (size_t r = 0; r < words.size(); ++r) {
      slots[r] = (mix(words[r] ^ seed_) >> 32) * size_ >> 32;
      prefetch(cells_ + slots[r]);
    }
  }

  // The word's slot, claimed if it is new, or -1 after `patience` other words.
  i32 insert(u64 word, size_t slot, size_t patience) const {
    if (word == kEmpty) return i32(size_);
    for (; patience > 0; --patience, slot = next(slot)) {
      u64 held = load(cells_[slot]);
      if (held == kEmpty && replace(cells_[slot], held, word)) return i32(slot);
      if (held == word) return i32(slot);
    }
    return -1;
  }

  // The word's slot, or else a slot that no row has.
  size_t find(u64 word, size_t slot) const {
    if (word == kEmpty) return size_;
    for (size_t left = size_; left > 0; --left, slot = next(slot)) {
      if (cells_[slot] == word || cells_[slot] == kEmpty) return slot;
    }
    return size_ + 1;
  }

  // Marks an empty cell. The word with these bits has the last slot to itself.
  static constexpr u64 kEmpty = 0;

 private:
  size_t next(size_t slot) const { return slot + 1 == size_ ? 0 : slot + 1; }

  Cell* cells_;
  size_t size_;
  u64 seed_;
};

// Runs fn(row, word, starting slot), with the slots of a batch fetched ahead of their use.
template <class Table, class Fn>
void for_probes(const Table& table, size_t first, In<u64> words, Fn&& fn) {
  constexpr size_t kBatch = 2 * kLookahead;
  size_t slots[kBlockRows];
  const auto start = [&](size_t at) {
    if (at >= words.size()) return;
    table.start(words.subspan(at, std::min(kBatch, words.size() - at)), slots + at);
  };
  start(0);
  for (size_t at = 0; at < words.size(); at += kBatch) {
    start(at + kBatch);
    for (size_t r = at; r < std::min(at + kBatch, words.size()); ++r) {
      fn(first + r, words[r], slots[r]);
    }
  }
}

// The number of distinct words, to within a few percent (HyperLogLog).
double estimate_distinct(const Key& key, u64 seed) {
  constexpr int kBits = 11;
  constexpr double kCount = 1 << kBits;
  using Registers = std::array<u8, 1 << kBits>;
  Registers all{};
  std::mutex merging;
  for_ranges(rows_of(key), [&](size_t begin, size_t end) {
    Registers mine{};
    for_blocks(key, begin, end, [&](size_t, In<u64> words) {
      for (const u64 word : words) {
        const u64 hash = mix(word ^ seed);
        u8& longest = mine[hash >> (64 - kBits)];
        longest = std::max(longest, u8(std::countr_zero(hash | u64{1} << 48) + 1));
      }
    });
    const std::lock_guard lock(merging);
    for (size_t k = 0; k < all.size(); ++k) all[k] = std::max(all[k], mine[k]);
  });
  double inverses = 0;
  for (const u8 longest : all) inverses += std::ldexp(1.0, -longest);
  return 0.7213 * kCount * kCount / inverses;  // high for small counts, which does no harm
}

// Fills `cells` with the distinct words and labels each row with its word's slot.
// Returns false if the table proves too crowded, which cannot happen if it has a cell for each row.
bool hash_labels(const Key& key, u64 seed, Out<u64> cells, Out<i32> labels) {
  require(labels.size() == rows_of(key), "labels have the wrong length");
  const WordTable<u64> table(cells, seed);
  const size_t patience = cells.size() > labels.size() ? cells.size() : 1024;
  parallel_fill(cells, table.kEmpty);
  std::atomic<bool> crowded{false};
  for_blocks(key, [&](size_t first, In<u64> words) {
    if (crowded) return;
    for_probes(table, first, words, [&](size_t row, u64 word, size_t slot) {
      labels[row] = table.insert(word, slot, patience);
      if (labels[row] < 0) crowded = true;
    });
  });
  return !crowded;
}

// Writes each row's slot in a table that hash_labels filled. A word that is not there gets a slot
// that no row has, or one past the end.
void find_labels(const Key& key, u64 seed, In<u64> cells, Out<i32> labels) {
  require(labels.size() == rows_of(key), "labels have the wrong length");
  const WordTable<const u64> table(cells, seed);
  for_blocks(key, [&](size_t first, In<u64> words) {
    for_probes(table, first, words, [&](size_t row, u64 word, size_t slot) {
      labels[row] = i32(table.find(word, slot));
    });
  });
}

// Writes each slot's first row, or -1, and returns how many slots have one.
size_t first_rows(Labels labels, Out<i32> firsts) {
  require(firsts.size() == labels.slots, "firsts have the wrong length");
  const Out<u32> least(reinterpret_cast<u32*>(firsts.data()), firsts.size());
  constexpr u32 kNone = ~u32{0};
  parallel_fill(least, kNone);
  std::atomic<size_t> found{0};
  // Waves of growing size, as a few rows often show every slot.
  for (size_t done = 0; done < labels.size() && found < labels.slots;) {
    const size_t wave = std::min(std::max(done, chunk_rows()), labels.size() - done);
    for_ranges(wave, [=, &found](size_t begin, size_t end) {
      size_t fresh = 0;
      for (size_t row = done + begin; row < done + end; ++row) {
        if (row + kLookahead < labels.size()) prefetch(&least[labels[row + kLookahead]]);
        u32& cell = least[labels[row]];
        for (u32 held = load(cell); row < held;) {
          if (replace(cell, held, u32(row))) {
            fresh += held == kNone;
            break;
          }
        }
      }
      found += fresh;
    });
    done += wave;
  }
  return found;
}

// Runs fn(row, cursor) with the cursor of the row's slot, then advances that cursor.
// `cursors` has `stride` cells for each chunk, laid out as the counts of count_rows.
template <class Fn>
void advance_cursors(Labels labels, Out<i32> cursors, size_t stride, Fn fn) {
  require(stride >= labels.slots && stride > 0, "cursors are too few");
  Chunks(labels.size(), cursors.size() / stride).run([=](size_t chunk, size_t begin, size_t end) {
    i32* mine = cursors.data() + chunk * stride;
    for (size_t row = begin; row < end; ++row) fn(row, mine[labels[row]]++);
  });
}

// Writes each row's cursor: its count within its slot, if the cursors start at the counts so far.
void number_rows(Labels labels, Out<i32> cursors, size_t stride, Out<i64> numbers) {
  require(numbers.size() == labels.size(), "numbers have the wrong length");
  advance_cursors(labels, cursors, stride, [=](size_t row, i32 at) { numbers[row] = at; });
}

// Writes each row at its cursor: a stable counting sort, if the cursors start at the slots'
// offsets.
void arrange_rows(Labels labels, Out<i32> cursors, size_t stride, Out<i32> order) {
  require(order.size() == labels.size(), "the order has the wrong length");
  advance_cursors(labels, cursors, stride, [=](size_t row, i32 at) { order[at] = i32(row); });
}

}  // namespace

void bind_group(nb::module_& module) {
  bind(module, "estimate_distinct", estimate_distinct);
  bind(module, "hash_labels", hash_labels);
  bind(module, "find_labels", find_labels);
  bind(module, "first_rows", first_rows);
  bind(module, "number_rows", number_rows);
  bind(module, "arrange_rows", arrange_rows);
}

}  // namespace ijby
