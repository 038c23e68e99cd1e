// Reads the commonest spellings of numbers a block at a time. One loop fetches the digits of each
// cell, and a second, which has no branch and so is compiled to vector instructions, converts them.
#pragma once

#include "csv_blocks.h"
#include "csv_cursor.h"

namespace ijby::csv {

// These parsers may look at this many bytes from the start of a cell.
constexpr size_t kQuickBytes = 24;

// Not zero for each row of a block that is left to the full parser.
using Leftovers = std::array<u64, kMostBlockRows>;

inline u64 digits_at(const char* at) { return word_at(at, at + 8) ^ kZeros; }

// As value_of_digits, for four. Vectors have products of 32 bits, but not of 64.
inline u32 value_of_four(u32 digits) {
  return ((digits * (1 + (10 << 8)) >> 8) & 0x00ff00ff) * (1 + (100 << 16)) >> 16;
}

// Replaces each word of digits with their value.
inline void join_digits(u32* words, size_t count) {
  for (size_t k = 0; k < count; ++k) words[k] = value_of_four(words[k]);
}

inline void join_digits(u64* words, size_t count) {
  std::array<u32, 2 * kMostBlockRows> halves;
  std::memcpy(halves.data(), words, count * sizeof(u64));
  join_digits(halves.data(), 2 * count);
  for (size_t k = 0; k < count; ++k) {
    u64 both;
    std::memcpy(&both, &halves[2 * k], sizeof both);
    words[k] = u64(u32(both)) * 10'000 + (both >> 32);
  }
}

// Integers of as many characters as a Word has bytes. Returns whether any row is left over.
template <class Word>
IJBY_WIDE bool parse_words(Block block, i64* values, Leftovers& left) {
  constexpr Word kSize = sizeof(Word), kBits = 8 * kSize;
  std::array<Word, kMostBlockRows> words, sizes, signs;
  for (size_t row = 0; row < block.rows; ++row) {
    const Cell cell = block[row];
    std::memcpy(&words[row], cell.data(), kSize);
    sizes[row] = Word(std::min<size_t>(cell.size(), Word(-1)));
  }
  Word any = 0;
  for (size_t row = 0; row < block.rows; ++row) {
    const Word word = words[row] ^ Word(kZeros), size = sizes[row];
    const Word minus = (word & 0xff) == ('-' ^ '0'), digits = word >> 8 * minus,
               count = size - minus;
    const Word is_padded = ((digits & 0xff) == 0) & (count != 1);
    words[row] = digits << (kBits - 8 * count) % kBits, signs[row] = 0 - minus;
    const Word odd = non_digits(words[row]) | ((count - 1) | (size - 1)) / kSize | is_padded;
    any |= odd, left[row] = odd;
  }
  join_digits(words.data(), block.rows);
  for (size_t row = 0; row < block.rows; ++row)
    values[row] = std::make_signed_t<Word>((words[row] ^ signs[row]) - signs[row]);
  return any != 0;
}

// A vector holds twice as many short words, which serve if the first few cells fit them.
inline bool parse_short(Block block, char, i64* values, Leftovers& left) {
  size_t longest = 0;
  for (size_t row = 0; row < std::min<size_t>(block.rows, 8); ++row)
    longest = std::max(longest, block[row].size());
  return longest <= sizeof(u32) ? parse_words<u32>(block, values, left)
                                : parse_words<u64>(block, values, left);
}

// Up to seven digits, and then perhaps up to eight decimals. The one division rounds correctly.
IJBY_WIDE inline bool parse_short(Block block, char dec, double* values, Leftovers& left) {
  std::array<u64, kMostBlockRows> wholes, fractions, counts, sizes, signs;
  for (size_t row = 0; row < block.rows; ++row) {
    const Cell cell = block[row];
    const size_t minus = *cell.data() == '-';
    wholes[row] = digits_at(cell.data() + minus);
    counts[row] = u64(std::countr_zero(non_digits(wholes[row]) | u64{1} << 63)) / 8;
    fractions[row] = digits_at(cell.data() + minus + counts[row] + 1);
    sizes[row] = cell.size() - minus, signs[row] = minus;
  }
  u64 any = 0;
  for (size_t row = 0; row < block.rows; ++row) {
    const u64 digits = wholes[row], count = counts[row], has_more = sizes[row] != count;
    const u64 decimals = sizes[row] - count - has_more, half = 4 * decimals & 63;
    const u64 lacks_mark = has_more & ((digits >> 8 * count & 0xff) != u8(dec ^ '0'));
    const u64 is_padded = ((digits & 0xff) == 0) & (count != 1);
    wholes[row] = digits << ((64 - 8 * count) & 63);
    fractions[row] ^= fractions[row] >> half >> half << half << half;
    any |= left[row] =
        non_digits(fractions[row]) | (count == 0) | (decimals > 8) | lacks_mark | is_padded;
  }
  join_digits(wholes.data(), block.rows);
  join_digits(fractions.data(), block.rows);
  for (size_t row = 0; row < block.rows; ++row) {
    const double size = (double(i32(wholes[row])) * 1e8 + double(i32(fractions[row]))) / 1e8;
    values[row] = std::bit_cast<double>(std::bit_cast<u64>(size) | signs[row] << 63);
  }
  return any != 0;
}

}  // namespace ijby::csv
