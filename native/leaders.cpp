// Finds the first few rows of each slot in some order, without sorting the others.
#include "labels.h"
#include "scratch.h"

namespace ijby {
namespace {

// For each slot, the n rows with the least words so far, in order. Ties go to the earlier row.
class Leaders {
 public:
  Leaders() = default;
  // No word is over `high`.
  Leaders(size_t slots, size_t n, u64 high)
      : n_(n), shift_(std::max(int(std::bit_width(high)) - 32, 0)), bars_(slots), all_(slots * n) {
    std::fill_n(bars_.data(), slots, UINT32_MAX);
    std::fill_n(all_.data(), all_.size(), Entry{kWorst, -1});
  }

  // The few rows that pass the bars are picked out first, with no branch, and their slots fetched.
  void offer(size_t first, In<u32> slots, const u64* words) {
    u32* const bars = bars_.data();
    const int shift = shift_;
    std::array<u16, kBlockRows> hopeful;
    size_t count = 0;
    if (bars_.size() > kCachedBars) {
      for (const u32 slot : slots) prefetch_far(&bars[slot], 0);
    }
#pragma GCC unroll 4
    for (size_t k = 0; k < slots.size(); ++k) {
      hopeful[count] = u16(k);
      count += words[k] >> shift <= bars[slots[k]];
    }
    for (const u16 k : In<u16>(hopeful.data(), count)) {
      prefetch(&all_[slots[k] * n_]);
      prefetch(&all_[slots[k] * n_], n_ * sizeof(Entry) - 1);
    }
    for (const u16 k : In<u16>(hopeful.data(), count)) {
      u32& bar = bars[slots[k]];  // which an earlier row of the block may have lowered
      if (words[k] >> shift <= bar) bar = u32(admit(slots[k], {words[k], i32(first + k)}) >> shift);
    }
  }

  // Requires: the other's rows are all later.
  void absorb(const Leaders& other, size_t slot) {
    for (size_t at = slot * n_; at < (slot + 1) * n_ && other.all_[at].row >= 0; ++at) {
      admit(slot, other.all_[at]);
    }
  }

  i32 row(size_t at) const { return all_[at].row; }

 private:
#pragma pack(push, 4)
  struct Entry {
    u64 word;
    i32 row;
  };
#pragma pack(pop)
  static constexpr u64 kWorst = ~u64{0};
  static constexpr size_t kCachedBars = 1 << 18;

  // Returns the word of the last leader.
  u64 admit(size_t slot, Entry entry) {
    Entry* const best = all_.data() + slot * n_;
    bool placed = false;  // from there on, each entry moves down
    for (size_t at = 0; at < n_; ++at) {
      const Entry held = best[at];
      placed |= (entry.word < held.word) | (held.row < 0);
      const u64 swap = u64{0} - placed, word = (entry.word ^ held.word) & swap;
      const i32 row = (entry.row ^ held.row) & i32(swap);
      best[at] = {held.word ^ word, held.row ^ row};
      entry = {entry.word ^ word, entry.row ^ row};
    }
    return best[n_ - 1].word;
  }

  size_t n_ = 0;
  int shift_ = 0;
  // The top of each last leader's word. Threads do not share it: between distant cores, that costs
  // more than the rows that it would stop.
  Scratch<u32> bars_;
  Scratch<Entry> all_;
};

// Writes, for each slot, its n rows with the least words, in order, and then -1 if it has fewer.
void least_rows(const Labels& labels, const Key& key, u64 high, size_t n, size_t count,
                Out<i32> rows) {
  require(n > 0 && rows.size() == labels.slots * n && rows_of(key) == labels.size(),
          "rows have the wrong length");
  // Threads beyond the chunks each take a range of the slots, and one more slot for all the others.
  const Chunks chunks(labels.size(), count);
  const size_t threads = threads_for(labels.size());
  const Chunks ranges(labels.slots, std::min(threads / chunks.count, labels.slots));
  std::vector<Leaders> parts(ranges.count * chunks.count);
  parallel_for(parts.size(), [&](size_t task) {
    const size_t range = task / chunks.count, chunk = task % chunks.count;
    const u32 low = u32(ranges.start(range)), size = u32(ranges.start(range + 1)) - low;
    Leaders mine(size + 1, n, high);
    std::array<u64, kBlockRows> words;
    std::array<u32, kBlockRows> own;
    const auto offer = [&](size_t first, In<u32> slots) {
      pack(key, first, Out<u64>(words.data(), slots.size()));
      if (ranges.count == 1) return mine.offer(first, slots, words.data());
      for (size_t k = 0; k < slots.size(); ++k) own[k] = std::min(slots[k] - low, size);
      mine.offer(first, {own.data(), slots.size()}, words.data());
    };
    for_blocks(labels, chunks.start(chunk), chunks.start(chunk + 1), offer);
    parts[task] = std::move(mine);
  });
  parallel_for(parts.size(), [&](size_t task) {
    const size_t range = task / chunks.count, low = ranges.start(range);
    const Out<Leaders> theirs(&parts[range * chunks.count], chunks.count);
    const Chunks pieces(ranges.start(range + 1) - low, chunks.count);
    const size_t piece = task % chunks.count;
    for (size_t slot = pieces.start(piece); slot < pieces.start(piece + 1); ++slot) {
      for (const Leaders& later : theirs.subspan(1)) theirs[0].absorb(later, slot);
      for (size_t at = slot * n; at < (slot + 1) * n; ++at) rows[low * n + at] = theirs[0].row(at);
    }
  });
}

}  // namespace

void bind_leaders(nb::module_& module) { bind(module, "least_rows", least_rows); }

}  // namespace ijby
