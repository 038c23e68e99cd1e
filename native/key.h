// Several columns packed into one unsigned word for each row. Ordering, grouping and matching all
// work on these words, so they cannot disagree on what is equal or less.
#pragma once

#include <array>
#include <vector>

#include "bind.h"
#include "parallel.h"

namespace ijby {

// One column as a digit of the word: min((ordered_bits ^ flip) - low, limit), or `missing`.
// A value below `low` wraps round, so every value out of range becomes `limit`.
struct Field {
  Column column;
  u64 flip, low, limit, missing;
  u64 weight;
};

template <>
struct FromTuple<Field> {
  using Parts = std::tuple<Column, u64, u64, u64, u64, u64>;
  static Field make(Column column, u64 flip, u64 low, u64 limit, u64 missing, u64 weight) {
    return {column, flip, low, limit, missing, weight};
  }
};

// A row's word is the sum of its digits, each times its weight.
using Key = std::vector<Field>;

size_t rows_of(const Key& key);

// Writes the words of the rows from `begin` on. Requires: they fit.
void pack(const Key& key, size_t begin, Out<u64> words);
void pack(const Key& key, size_t begin, Out<u32> words);

// Runs fn(first_row, words) over blocks that cover [begin, end), on this thread. A block stays in
// the first cache, and types are told apart once for each.
template <class Word, class Fn>
void for_blocks(const Key& key, size_t begin, size_t end, Fn&& fn) {
  std::array<Word, kBlockRows> block;
  for (; begin < end; begin += kBlockRows) {
    const Out<Word> words(block.data(), std::min(kBlockRows, end - begin));
    pack(key, begin, words);
    fn(begin, In<Word>(words));
  }
}

// The same with fn(first_row, words, ahead), where `ahead` has as many words of the rows that
// follow, or near the end of some others, so that what they lead to can be fetched in time.
template <class Fn>
void for_blocks_ahead(const Key& key, size_t begin, size_t end, Fn&& fn) {
  std::array<u32, kBlockRows> first{}, second{};
  u32 *words = first.data(), *ahead = second.data();
  const auto size_from = [=](size_t row) { return std::min(kBlockRows, end - row); };
  if (begin < end) pack(key, begin, Out<u32>(words, size_from(begin)));
  for (size_t next; begin < end; begin = next, std::swap(words, ahead)) {
    next = begin + size_from(begin);
    if (next < end) pack(key, next, Out<u32>(ahead, size_from(next)));
    fn(begin, In<u32>(words, next - begin), ahead);
  }
}

// Every bit of the result depends on every bit of the word, and no two words give one result.
inline u64 mix(u64 word) {
  word = (word ^ (word >> 32)) * 0x9e3779b97f4a7c15;
  word = (word ^ (word >> 29)) * 0xd6e8feb86659fd93;
  return word ^ (word >> 32);
}

// The n-th of a sequence that covers [0, size) evenly, in golden steps, which match no cycle in
// data.
inline size_t strewn(u32 n, size_t size) { return u64(n * 0x9e3779b9) * size >> 32; }

inline u64 hash_of(std::string_view text, u64 seed) {
  const auto read = [&]<class T>(T word, size_t at) {
    std::memcpy(&word, text.data() + at, sizeof word);
    return u64(word);
  };
  const size_t size = text.size();
  u64 hash = mix(seed + size);
  for (size_t at = 0; at + 8 < size; at += 8) hash = mix(hash ^ read(u64{}, at));
  // The last bytes are read in pieces that may overlap, and never past the end.
  if (size >= 8) return hash ^ read(u64{}, size - 8);
  if (size >= 4) return hash ^ (read(u32{}, 0) << 32 | read(u32{}, size - 4));
  if (size == 0) return hash;
  return hash ^ (read(u8{}, 0) << 16 | read(u8{}, size / 2) << 8 | read(u8{}, size - 1));
}

}  // namespace ijby
