// Finds the first row of each slot.
#include <optional>

#include "labels.h"
#include "scratch.h"

namespace ijby {
namespace {

size_t count_found(In<u32> least) {
  std::atomic<size_t> found{0};
  for_ranges(least.size(), [&](size_t begin, size_t end) {
    found += end - begin - size_t(std::count(least.begin() + begin, least.begin() + end, ~u32{0}));
  });
  return found;
}

// Returns whether it lowered any, with other threads at work.
bool lower_once(const Labels& labels, Out<u32> least) {
  std::atomic<bool> lowered{false};
  for_ranges(labels.size(), [&](size_t begin, size_t end) {
    bool any = false;
    for_blocks(labels, begin, end, [least, &any](size_t first, In<u32> slots) {
      for (const u32 slot : slots) prefetch_far(&least[slot], 0);
      for (size_t k = 0; k < slots.size(); ++k) {
        const bool earlier = first + k < load(least[slots[k]]);
        if (earlier) store(least[slots[k]], u32(first + k));
        any |= earlier;
      }
    });
    if (any && end - begin < labels.size()) lowered = true;
  });
  return lowered;
}

// For slots that have few rows each. Where threads race for a slot, a later row may be stored over
// an earlier one, so this goes on until a pass finds nothing to mend: sooner than by locked writes.
size_t lower_by_passes(const Labels& labels, Out<u32> least) {
  bool may_have_raced = lower_once(labels, least);
  const size_t found = count_found(least);
  while (may_have_raced && found < labels.size()) may_have_raced = lower_once(labels, least);
  return found;
}

// For slots that have many, where the first few rows often show them all. Chunks are begun in
// order, so once all slots are found, those that are not yet begun cannot hold an earlier row.
size_t lower_until_found(const Labels& labels, Out<u32> least) {
  std::atomic<size_t> found{0}, begun{0};
  const Chunks chunks(labels.size());
  parallel_for(chunks.count, [&](size_t) {
    if (found == labels.slots) return;
    const size_t chunk = begun++;
    size_t fresh = 0;
    for_rows(labels, chunks.start(chunk), chunks.start(chunk + 1), [=, &fresh](size_t row, u32 at) {
      for (u32 held = load(least[at]); row < held;) {
        if (replace(least[at], held, u32(row))) {
          fresh += held == ~u32{0};
          break;
        }
      }
    });
    found += fresh;
  });
  return found;
}

// Writes each slot's first row, or -1, and returns how many slots have one.
size_t first_rows(const Labels& labels, Out<i32> firsts) {
  require(firsts.size() == labels.slots, "firsts have the wrong length");
  parallel_fill(firsts, -1);
  const Out<u32> least(reinterpret_cast<u32*>(firsts.data()), firsts.size());
  return (labels.slots > labels.size() / 4 ? lower_by_passes : lower_until_found)(labels, least);
}

IJBY_WIDE bool are_all_set(const u32* words, In<u32> places) {
  u32 all = 1;
  for (const u32 place : places) all &= words[i32(place / 32)] >> place % 32;
  return all;
}

// Slots in the order in which they were first seen, with those rows.
class Appearances {
 public:
  // Each list has room for all that will be added.
  Appearances(size_t size, i32* slots, i32* rows)
      : seen_(size / 32 + 1), slots_(slots), rows_(rows) {}

  // Empty lists for later rows, which pass over the slots that these have.
  Appearances sequel(i32* slots, i32* rows) const {
    Appearances later = *this;
    later.slots_ = slots, later.rows_ = rows, later.count_ = 0;
    return later;
  }

  size_t count() const { return count_; }

  // Stops soon after it has added `most`.
  void add_rows(const Labels& labels, size_t begin, size_t end, size_t most) {
    size_t idle_blocks = 0;  // after a few with nothing new, a quicker test is likely to do
    for (size_t stop, enough = count_ + most; begin < end && count_ < enough; begin = stop) {
      stop = std::min(begin + 16 * kBlockRows, end);
      for_blocks(labels, begin, stop, [&](size_t first, In<u32> block) {
        if (idle_blocks > 1 && are_all_set(seen_.data(), block)) return;
        std::array<u16, kBlockRows> fresh;
        size_t size = 0;
#pragma GCC unroll 4
        for (size_t k = 0; k < block.size(); ++k) {
          fresh[size] = u16(k);
          size += lacks(block[k]);
        }
        for (const u16 k : In<u16>(fresh.data(), size)) add(block[k], i32(first + k));
        idle_blocks = size == 0 ? idle_blocks + 1 : 0;
      });
    }
  }

  void absorb(const Appearances& later) {
    for (size_t k = 0; k < later.count_; ++k) add(u32(later.slots_[k]), later.rows_[k]);
  }

 private:
  bool lacks(u32 slot) const { return !(seen_[slot / 32] >> slot % 32 & 1); }

  void add(u32 slot, i32 row) {
    if (!lacks(slot)) return;
    seen_[slot / 32] |= u32{1} << slot % 32;
    slots_[count_] = i32(slot), rows_[count_++] = row;
  }

  std::vector<u32> seen_;  // as bits, which stay in a near cache and are quick to copy
  i32 *slots_, *rows_;
  size_t count_ = 0;
};

// Lists the slots that have rows, and the first row of each, in the order of those rows. Returns
// their count. The rows are taken in waves, as the first few often show all the slots.
size_t list_appearances(const Labels& labels, Out<i32> slots, Out<i32> firsts) {
  require(slots.size() == labels.slots && firsts.size() == labels.slots,
          "lists do not fit the labels");
  const size_t rows = labels.size(), least = std::max(chunk_rows(), labels.slots);
  Appearances all(labels.slots, slots.data(), firsts.data());
  // While most slots are new, threads would list the same ones, and take longer than one does.
  size_t done = std::min(3 * labels.slots, rows);
  all.add_rows(labels, 0, done, labels.slots);
  Scratch<i32> cells;
  for (size_t wave; done < rows && all.count() < labels.slots; done += wave) {
    wave = std::min(std::max(done / 4, 2 * least), rows - done);
    const Chunks chunks(wave, std::min(wave / least, thread_limit()));
    const size_t lacking = labels.slots - all.count();
    i32* const lists = cells.at_least(chunks.count * 2 * lacking);
    std::vector<std::optional<Appearances>> parts(chunks.count);
    chunks.run([&](size_t chunk, size_t begin, size_t end) {
      i32* const own = lists + chunk * 2 * lacking;
      Appearances part = all.sequel(own, own + lacking);
      part.add_rows(labels, done + begin, done + end, lacking);
      parts[chunk] = std::move(part);
    });
    for (const auto& part : parts) all.absorb(*part);
  }
  return all.count();
}

}  // namespace

void bind_firsts(nb::module_& module) {
  bind(module, "first_rows", first_rows);
  bind(module, "list_appearances", list_appearances);
}

}  // namespace ijby
