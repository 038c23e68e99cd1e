// Numbers the distinct texts that one thread meets in one column. The texts stay in the file.
#pragma once

#include "csv_blocks.h"
#include "key.h"
#include "scratch.h"

namespace ijby::csv {

class Dictionary {
 public:
  // Up to 15 bytes and their count; for a longer text, its hash and a count of 16.
  struct Key {
    u64 head, tail;

    bool operator==(const Key& other) const { return !((head ^ other.head) | (tail ^ other.tail)); }
    bool is_whole() const { return tail >> 56 < 16; }
  };

  // The first key is that of no text, so that an empty slot needs no test of its own.
  explicit Dictionary(u64 seed) : seed_(seed), keys_{{0, UINT64_MAX}} {}

  // In the order of their codes.
  In<Key> keys() const { return In<Key>(keys_).subspan(1); }
  In<Cell> texts() const { return texts_; }

  static Key key_of(Cell text, const char* readable, u64 seed) {
    const size_t size = text.size();
    const char* const at = text.data();
    if (size > 15) [[unlikely]]
      return {hash_of(text, seed), u64{16} << 56};
    const Key bytes = readable - at >= 16
                          ? Key{word_at(at, at + 8), word_at(at + 8, at + 16)}
                          : Key{word_at(at, at + size), size > 8 ? word_at(at + 8, at + size) : 0};
    return {bytes.head & kMasks[size].head, (bytes.tail & kMasks[size].tail) | u64(size) << 56};
  }

  // Gives a code to each of up to kMostBlockRows keys. In a large dictionary, a slot and then
  // its key are asked for well before they are needed. Collisions and long texts come last.
  template <class Fn>
  void encode(In<Key> batch, Fn&& text_of, i32* codes) {
    reserve(texts_.size() + batch.size());
    const Key* const keys = keys_.data();
    const u32* const slots = slots_.data();
    std::array<u32, kMostBlockRows> found, unsure;
    const bool is_large = texts_.size() > kCachedTexts;
    const u64 seed = seed_;
    const int shift = shift_;
    const auto find = [&](size_t k) { found[k] = home_of(batch[k], seed, shift); };
    size_t count = 0;
    const auto compare = [&](size_t k) {
      const u32 slot = slots[found[k]];
      codes[k] = i32(slot) - 1, unsure[count] = u32(k);
      count += !(keys[slot] == batch[k]) | !batch[k].is_whole();
    };
    for (size_t k = 0; !is_large && k < batch.size(); ++k) find(k), compare(k);
    for (size_t k = 0; is_large && k < batch.size() + 2 * kLookahead; ++k) {
      if (k < batch.size()) find(k), prefetch_far(&slots[found[k]], 0);
      if (k - kLookahead < batch.size()) prefetch_far(&keys[slots[found[k - kLookahead]]], 0);
      if (k >= 2 * kLookahead) compare(k - 2 * kLookahead);
    }
    for (const u32 k : In<u32>(unsure).first(is_large ? count : 0)) {
      for (size_t on = 1; on < 4; ++on)
        prefetch(&keys[slots[(found[k] + on) & (slots_.size() - 1)]]);
      if (!batch[k].is_whole() && codes[k] >= 0) prefetch(&texts_[size_t(codes[k])]);
    }
    for (const u32 k : In<u32>(unsure).first(count))
      codes[k] = code_of(batch[k], text_of(k), found[k]);
  }

 private:
  static constexpr size_t kFewTexts = 512, kCachedTexts = 2048;

  static constexpr auto kMasks = [] {
    std::array<Key, 16> masks{};
    for (size_t size = 0; size < 16; ++size) {
      const u64 part = (u64{1} << 8 * (size % 8)) - 1;
      masks[size] = size < 8 ? Key{part, 0} : Key{UINT64_MAX, part};
    }
    return masks;
  }();

  // The top bits of a product depend on all the bits of its factors.
  static u32 home_of(Key key, u64 seed, int shift) {
    const u64 mixed = (key.head ^ seed) * 0x9e3779b97f4a7c15 ^ key.tail * 0xbf58476d1ce4e5b9;
    return u32((mixed ^ mixed >> 32) * 0xd6e8feb86659fd93 >> shift);
  }

  i32 code_of(Key key, Cell text, size_t at) {
    for (; slots_[at] != 0; at = (at + 1) & (slots_.size() - 1)) {
      if (keys_[slots_[at]] == key && (key.is_whole() || texts_[slots_[at] - 1] == text))
        return i32(slots_[at] - 1);
    }
    return add(key, text, at);
  }

  IJBY_RARE i32 add(Key key, Cell text, size_t at) {
    keys_.push_back(key), texts_.push_back(text);
    slots_[at] = u32(texts_.size());
    return i32(texts_.size() - 1);
  }

  // Most slots stay empty, as each collision costs a mispredicted branch.
  void reserve(size_t count) {
    if (count < kFewTexts) count *= 2;
    if (4 * count <= slots_.size()) return;
    slots_.assign(std::bit_ceil(4 * count), 0);
    shift_ = std::countl_zero(u64(slots_.size() - 1));
    for (size_t slot = 1; slot < keys_.size(); ++slot) {
      u32 at = home_of(keys_[slot], seed_, shift_);
      while (slots_[at] != 0) at = u32((at + 1) & (slots_.size() - 1));
      slots_[at] = u32(slot);
    }
  }

  u64 seed_;
  int shift_ = 0;
  std::vector<u32, InHugePages<u32>>
      slots_;  // each an index of `keys_`, and so one more than a code
  std::vector<Key, InHugePages<Key>> keys_;
  std::vector<Cell> texts_;
};

}  // namespace ijby::csv
