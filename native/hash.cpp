// Numbers the distinct words in order of first appearance, and finds other words among them.

#include "dealt.h"
#include "labels.h"
#include "table.h"

namespace ijby {
namespace {

// Runs fn(row, word) for each row in [begin, end), on this thread.
template <class Fn>
void for_words(const Key& key, size_t begin, size_t end, Fn fn) {
  for_blocks<u64>(key, begin, end, [&](size_t first, In<u64> words) {
    const size_t size = words.size();
#pragma GCC unroll 4
    for (size_t k = 0; k < size; ++k) fn(first + k, words[k]);
  });
}

// In buckets by their hashes, each with so few distinct words that a cache holds their table.
Dealt<u64> dealt_words(const Key& key, u64 seed, size_t buckets) {
  return {key.empty() ? 0 : rows_of(key), buckets, [&](size_t begin, size_t end, auto give) {
            for_words(key, begin, end, [=](size_t row, u64 word) {
              give(row, word, hash_of(word, seed) & (buckets - 1));  // tables use the high bits
            });
          }};
}

// Replaces each -1 among the labels of the places by the complement of its rank in the order of the
// rows, and writes its row at that rank.
void rank_gaps(const Dealt<u64>& dealt, Out<i32> labels, Out<i32> rows) {
  const u16* const places = dealt.places();
  const auto before = totals_before(dealt.chunks(), [=](size_t k) { return labels[k] == -1; });
  dealt.chunks().run([&](size_t chunk, size_t begin, size_t end) {
    warm(labels.data() + begin, end - begin);
    for (size_t row = begin, rank = before[chunk]; rank < before[chunk + 1]; ++row) {
      rows[rank] = i32(row);
      rank += labels[begin + places[row]] < 0;
    }
    for (size_t rank = before[chunk]; rank < before[chunk + 1]; ++rank) {
      labels[begin + places[size_t(rows[rank])]] = ~i32(rank);
    }
  });
}

size_t label_from_buckets(const Key& key, const Key& probes, u64 seed, Out<i32> labels,
                          Out<i32> firsts, Out<i32> found) {
  const size_t buckets =
      std::bit_floor(std::clamp<size_t>(4 * labels.size() / chunk_rows(), 2, 512));
  auto ours = dealt_words(key, seed, buckets), theirs = dealt_words(probes, seed, buckets);

  // Each place gets its word's number within the bucket, but -1 where the word first appears.
  std::atomic<size_t> distinct{0};
  for_batches(buckets, [&](size_t first, size_t last) {
    Table<u64> table(seed);
    for (size_t bucket = first; bucket < last; ++bucket, table.clear()) {
      const auto insert = [&, words = ours.items()](size_t place) {
        const i32 known = i32(table.size()), number = table.insert(words[place]);
        labels[place] = number == known ? -1 : number;
      };
      const auto find = [&, words = theirs.items()](size_t at) {
        found[at] = table.find(words[at]);
      };
      ours.for_places(bucket, insert, ours.items(), labels.data());
      theirs.for_places(bucket, find, theirs.items(), found.data());
      distinct += table.size();
    }
  });
  if (distinct == labels.size() && found.empty()) return distinct;
  ours.drop_items();
  theirs.drop_items();

  rank_gaps(ours, labels, firsts);
  for_batches(buckets, [&](size_t first, size_t last) {
    std::vector<i32> numbers;
    for (size_t bucket = first; bucket < last; ++bucket) {
      numbers.assign(1, -1);  // for a probe that was not found
      const auto settle = [&](size_t place) {
        if (labels[place] < 0) numbers.push_back(~labels[place]);
        labels[place] = labels[place] < 0 ? ~labels[place] : numbers[size_t(labels[place]) + 1];
      };
      const auto translate = [&](size_t place) {
        found[place] = numbers[size_t(found[place] + 1)];
      };
      ours.for_places(bucket, settle, labels.data());
      theirs.for_places(bucket, translate, found.data());
    }
  });
  ours.collect(labels.data(), labels.data());
  theirs.collect(found.data(), found.data());
  return distinct;
}

// Writes the number of each row's word and the first row of each number, and returns how many
// there are. If that is all the rows, each row's number is its own, and neither need be written.
// Unless `probes` has no field, `found` gets the number of each of its words, or -1.
// Up to `limit` words are kept in one table.
size_t hash_labels(const Key& key, const Key& probes, u64 seed, size_t limit, Out<i32> labels,
                   Out<i32> firsts, Out<i32> found) {
  require(labels.size() == rows_of(key) && firsts.size() == labels.size() &&
              found.size() == (probes.empty() ? 0 : rows_of(probes)),
          "labels have the wrong length");
  const auto reader = [](const Key& words) {
    return [&](size_t begin, size_t end, auto fn) { for_words(words, begin, end, fn); };
  };
  if (Table<u64> table(seed);
      label_from_one_table(table, seed, limit, labels, firsts, reader(key))) {
    table.spread_for(found.size());
    for_ranges(found.size(), [&](size_t begin, size_t end) {
      table.find_each(begin, end, reader(probes),
                      [=](size_t row, u64, i32 at) { found[row] = at; });
    });
    return table.size();
  }
  return label_from_buckets(key, probes, seed, labels, firsts, found);
}

// Writes one hash of each row's words. Rows that differ in just one word never share a hash.
void hash_rows(const std::vector<Key>& keys, u64 seed, Out<u64> hashes) {
  for (const Key& key : keys) require(rows_of(key) == hashes.size(), "keys differ in length");
  for_ranges(hashes.size(), [&](size_t begin, size_t limit) {
    for (size_t end; begin < limit; begin = end) {
      end = std::min(begin + kBlockRows, limit);
      std::fill(hashes.begin() + begin, hashes.begin() + end, seed);
      for (const Key& key : keys) {
        for_words(key, begin, end,
                  [=](size_t at, u64 word) { hashes[at] = mix(hashes[at] ^ word); });
      }
    }
  });
}

// Writes one of `count` places for each row, by a hash of its words that has no random seed.
void hash_into(const std::vector<In<u64>>& words, u32 count, Out<i32> places) {
  for (const In<u64> column : words) require(column.size() == places.size(), "lengths differ");
  for_ranges(places.size(), [&](size_t begin, size_t end) {
    for (size_t row = begin; row < end; ++row) {
      u64 hash = 1;
      for (const In<u64> column : words) hash = mix(hash ^ column[row]);
      places[row] = i32((hash >> 32) * count >> 32);
    }
  });
}

// Whether each row has the word of the first row of its slot. Requires: each slot has one.
bool words_agree(const Key& key, const Labels& labels, In<i32> firsts) {
  require(rows_of(key) == labels.size() && firsts.size() == labels.slots, "labels do not fit");
  const Scratch<u64> expected(firsts.size());
  for_ranges(firsts.size(), [&](size_t begin, size_t end) {
    std::array<u64, kBlockRows> words;
    while (begin < end) {  // the first rows ascend, so many may lie in one block
      const size_t first = size_t(firsts[begin]),
                   size = std::min(kBlockRows, labels.size() - first);
      pack(key, first, Out<u64>(words.data(), size));
      for (; begin < end && size_t(firsts[begin]) - first < size; ++begin) {
        expected[begin] = words[size_t(firsts[begin]) - first];
      }
    }
  });
  std::atomic<bool> agree{true};
  for_ranges(labels.size(), [&](size_t begin, size_t end) {
    std::array<u64, kBlockRows> words;
    u64 differ = 0;
    for_blocks(labels, begin, end, [&](size_t first, In<u32> slots) {
      pack(key, first, Out<u64>(words.data(), slots.size()));
      for (size_t k = 0; k < slots.size(); ++k) differ |= words[k] ^ expected[slots[k]];
    });
    if (differ) agree = false;
  });
  return agree;
}

}  // namespace

void bind_hash(nb::module_& module) {
  bind(module, "hash_labels", hash_labels);
  bind(module, "hash_into", hash_into);
  bind(module, "hash_rows", hash_rows);
  bind(module, "words_agree", words_agree);
}

}  // namespace ijby
