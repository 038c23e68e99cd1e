// What finds the middle values of a window, in time that grows as the log of its width.
#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include "column.h"

namespace ijby {

inline double halfway(double below, double above) {
  return below == above ? above : below / 2 + above / 2;
}

// The values of a moving window, as a heap of the lower half and one of the upper. The upper
// half is negated, so that both have their greatest on top. The lower may have one value more.
class Halves {
 public:
  // The rows that it holds at one time lie within `widest` of each other.
  explicit Halves(size_t widest) : places_(std::bit_ceil(widest + 1)) {}

  size_t size() const { return heaps_[0].size() + heaps_[1].size(); }
  double median() const {
    return size() % 2 ? heaps_[0][0].value : halfway(heaps_[0][0].value, -heaps_[1][0].value);
  }
  void clear() {
    for (auto& heap : heaps_) heap.clear();
  }

  void insert(size_t row, double value) {
    const size_t half = size() % 2;
    push(half, {half ? -value : value, slot_of(row)});
    restore_order();
  }

  void erase(size_t row) {
    const Place place = places_[slot_of(row)];
    const size_t longer = 1 - size() % 2;
    Item last = heaps_[longer].back();
    heaps_[longer].pop_back();
    if (last.slot == slot_of(row)) return;
    if (longer != place.half) last.value = -last.value;
    settle(place.half, place.at, last);
    restore_order();
  }

  // As `erase` and then `insert`, in about half the time.
  void replace(size_t old_row, size_t row, double value) {
    const Place place = places_[slot_of(old_row)];
    settle(place.half, place.at, {place.half ? -value : value, slot_of(row)});
    restore_order();
  }

 private:
  struct Item {
    double value;
    size_t slot;
  };
  struct Place {
    u32 half, at;
  };

  size_t slot_of(size_t row) const { return row & (places_.size() - 1); }

  void push(size_t half, Item item) {
    heaps_[half].push_back(item);
    settle(half, heaps_[half].size() - 1, item);
  }

  // Fills the hole at `at` with an item, which moves up or down to where it belongs.
  void settle(size_t half, size_t at, Item item) {
    const Out<Item> heap = heaps_[half];
    const auto fill = [&](Item filler) {
      heap[at] = filler;
      places_[filler.slot] = {u32(half), u32(at)};
    };
    for (; at > 0 && heap[(at - 1) / 2].value < item.value; at = (at - 1) / 2) {
      fill(heap[(at - 1) / 2]);
    }
    for (size_t child; (child = 2 * at + 1) < heap.size(); at = child) {
      child += heap[std::min(child + 1, heap.size() - 1)].value > heap[child].value;
      if (heap[child].value <= item.value) break;
      fill(heap[child]);
    }
    fill(item);
  }

  // After one new item, at most the two tops are in the wrong half.
  void restore_order() {
    if (heaps_[1].empty()) return;
    const Item lower = heaps_[0][0], upper = heaps_[1][0];
    if (lower.value <= -upper.value) return;
    settle(0, 0, {-upper.value, upper.slot});
    settle(1, 0, {-lower.value, lower.slot});
  }

  std::vector<Item> heaps_[2];
  std::vector<Place> places_;
};

// The k-th least of any range of values, a bit of its rank at a time: a wavelet matrix.
class RangeRanks {
 public:
  // Missing values rank last.
  void build(In<double> values) {
    const size_t size = values.size();
    sorted_.clear();
    present_.assign(size + 1, 0);
    for (size_t r = 0; r < size; ++r) {
      if (values[r] == values[r]) sorted_.emplace_back(values[r], u32(r));
      present_[r + 1] = u32(sorted_.size());
    }
    std::ranges::sort(sorted_, {}, &std::pair<double, u32>::first);
    ranks_.assign(size, u32(sorted_.size()));
    for (size_t k = 0; k < sorted_.size(); ++k) ranks_[sorted_[k].second] = u32(k);

    levels_ = size_t(std::bit_width(sorted_.size()));
    words_ = size / kBits + 1;
    bits_.assign(levels_ * words_, {});
    spare_.resize(size);
    for (size_t level = levels_; level-- > 0;) split(level);
  }

  size_t present(size_t lo, size_t hi) const { return present_[hi] - present_[lo]; }

  double least(size_t lo, size_t hi, size_t k) const {
    size_t rank = 0;
    for (size_t level = levels_; level-- > 0;) {
      const size_t ones_lo = ones(level, lo), ones_hi = ones(level, hi);
      const size_t zeros = hi - lo - (ones_hi - ones_lo), is_one = k >= zeros;
      k -= is_one * zeros;
      lo = is_one ? zeros_[level] + ones_lo : lo - ones_lo;
      hi = is_one ? zeros_[level] + ones_hi : hi - ones_hi;
      rank = 2 * rank + is_one;
    }
    return sorted_[rank].first;
  }

 private:
  static constexpr size_t kBits = 32;
  struct Word {
    u32 bits = 0, earlier = 0;
  };

  // Notes one bit of each rank, and moves those that have it after those that do not.
  void split(size_t level) {
    Word* words = &bits_[level * words_];
    size_t zeros = 0, ones = 0;
    for (size_t r = 0; r < ranks_.size(); ++r) {
      const u32 rank = ranks_[r], bit = rank >> level & 1;
      words[r / kBits].bits |= bit << r % kBits;
      ranks_[zeros] = spare_[ones] = rank;
      zeros += 1 - bit;
      ones += bit;
    }
    std::copy_n(spare_.data(), ones, ranks_.data() + zeros);
    zeros_[level] = zeros;
    for (size_t w = 1; w < words_; ++w) {
      words[w].earlier = words[w - 1].earlier + u32(std::popcount(words[w - 1].bits));
    }
  }

  size_t ones(size_t level, size_t end) const {
    const Word word = bits_[level * words_ + end / kBits];
    return word.earlier + size_t(std::popcount(word.bits & ((u32{1} << end % kBits) - 1)));
  }

  std::vector<std::pair<double, u32>> sorted_;
  std::vector<u32> ranks_, spare_, present_;
  std::vector<Word> bits_;
  size_t levels_ = 0, words_ = 0, zeros_[32] = {};
};

}  // namespace ijby
