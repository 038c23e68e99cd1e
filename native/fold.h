// Runs a reduction. Each row gives a term, and a monoid M combines a slot's terms into a state.
// terms(first_row, size, use) calls use(term) for a block, in which row k has term(k, its slot).
//
// Unless M::is_exact, the order of the additions decides the rounding of a sum or the sign of a
// zero. That order therefore depends on the rows and slots alone, and never on the threads.
#pragma once

#include <numeric>

#include "labels.h"
#include "scratch.h"

namespace ijby {

// `Width` numbers that each combine by `Combine`, with `identity` for no rows.
template <class T, size_t Width, class Combine>
struct Monoid {
  using State = std::array<T, Width>;
  static constexpr bool is_exact = std::is_integral_v<T>;  // in whatever order terms come
  T identity;

  State empty() const {
    State state;
    state.fill(identity);
    return state;
  }
  static void add(State& state, const State& term) {
    for (size_t k = 0; k < Width; ++k) state[k] = Combine()(state[k], term[k]);
  }
};

template <class T, size_t Width>
using Sums = Monoid<T, Width, std::plus<T>>;

inline bool is_run(In<u32> slots) {
  return slots[0] == slots.back() && std::ranges::count(slots, slots[0]) == std::ssize(slots);
}

// For the rows [k, end) of a block, which are all of one slot. Calls give(a term or a state) no
// more often than there are rows, which is all the room that a Tray has.
template <class M, class Term, class Give>
void shorten_run(M monoid, size_t k, size_t end, u32 slot, Term term, Give give) {
  if (end - k >= 16) {
    std::array<typename M::State, 4> lanes;  // so that no addition waits for the one before
    lanes.fill(monoid.empty());
    for (; k + 4 <= end; k += 4) {
      for (size_t lane = 0; lane < 4; ++lane) M::add(lanes[lane], term(k + lane, slot));
    }
    for (const auto& lane : lanes) give(lane);
  }
  for (; k < end; ++k) give(term(k, slot));
}

template <class M, class Term>
void fold_run(M monoid, size_t k, size_t end, u32 slot, typename M::State& state, Term term) {
  auto total = state;
  shorten_run(monoid, k, end, slot, term, [&](const auto& part) { M::add(total, part); });
  state = total;
}

constexpr size_t kFewSlots = 4;

// For a block whose slots are so few that they often follow themselves.
template <class M, class Term>
void fold_few(M monoid, In<u32> slots, Out<typename M::State> states, Term term) {
  std::array<std::array<typename M::State, kFewSlots>, 4> lanes;
  for (auto& lane : lanes) lane.fill(monoid.empty());
  size_t k = 0;
  for (; k + 4 <= slots.size(); k += 4) {
    for (size_t lane = 0; lane < 4; ++lane) {
      M::add(lanes[lane][slots[k + lane]], term(k + lane, slots[k + lane]));
    }
  }
  for (; k < slots.size(); ++k) M::add(lanes[0][slots[k]], term(k, slots[k]));
  for (const auto& lane : lanes) {
    for (size_t slot = 0; slot < states.size(); ++slot) M::add(states[slot], lane[slot]);
  }
}

// Adds the term of each row of a block whose slot is in [low, high). `ahead` is as for_blocks_ahead
// gives it.
template <class M, class Term>
void fold_block(M monoid, In<u32> slots, const u32* ahead, size_t low, size_t high,
                Out<typename M::State> states, Term term) {
  auto* __restrict const cells = states.data();
  const bool is_large = (high - low) * sizeof *cells > size_t{1} << 21;
  const size_t size = slots.size();
  if (is_run(slots)) {
    if (slots[0] - low < high - low) fold_run(monoid, 0, size, slots[0], cells[slots[0]], term);
  } else if (states.size() <= kFewSlots) {
    fold_few(monoid, slots, states, term);
  } else if (high - low == states.size() && is_large) {
#pragma GCC unroll 4
    for (size_t k = 0; k < size; ++k) {
      prefetch_far(cells + ahead[k], 0);
      M::add(cells[slots[k]], term(k, slots[k]));
    }
  } else if (high - low == states.size()) {
#pragma GCC unroll 4
    for (size_t k = 0; k < size; ++k) M::add(cells[slots[k]], term(k, slots[k]));
  } else {
    std::array<u16, kBlockRows> mine;
    size_t count = 0;
    for (size_t k = 0; k < size; ++k) {
      mine[count] = u16(k);
      count += slots[k] - low < high - low;
    }
    if (is_large)
      for (const u16 k : In<u16>(mine.data(), count)) prefetch_far(cells + slots[k], 0);
    for (const u16 k : In<u16>(mine.data(), count)) M::add(cells[slots[k]], term(k, slots[k]));
  }
}

// The terms of some rows, sorted into buckets that share no slot. Within each they keep their
// order, so a slot gets just the additions that fold_block would make.
template <class M>
class Tray {
 public:
  using State = typename M::State;

  // A quarter of a megabyte, by default, which stays in the second cache until it is folded.
  static size_t most_blocks() { return 4 * chunk_rows() / (kBlockRows * sizeof(Item)) + 1; }

  explicit Tray(size_t buckets) : items_(most_blocks() * kBlockRows), starts_(buckets) {}

  template <class Terms>
  void deal(M monoid, const Labels& labels, size_t begin, size_t end, Terms terms) {
    std::vector<u32> cursors(starts_.size());
    const auto next = [at = cursors.data(), count = cursors.size()](u32 slot) -> u32& {
      return at[bucket_of(slot, count)];
    };
    for_rows(labels, begin, end, [=](size_t, u32 slot) { ++next(slot); });
    std::exclusive_scan(cursors.begin(), cursors.end(), cursors.begin(), u32{0});
    starts_ = cursors;
    const auto give = [=, items = items_.data()](u32 slot, const auto& part) {
      State state = monoid.empty();
      M::add(state, part);
      items[next(slot)++] = {state, slot};
    };
    for_blocks(labels, begin, end, [&](size_t first, In<u32> slots) {
      terms(first, slots.size(), [=](auto term) {
        if (is_run(slots)) {
          return shorten_run(monoid, 0, slots.size(), slots[0], term,
                             [=](const auto& part) { give(slots[0], part); });
        }
        for (size_t k = 0; k < slots.size(); ++k) give(slots[k], term(k, slots[k]));
      });
    });
    ends_ = std::move(cursors);
  }

  void fold(size_t bucket, State* __restrict states) const {
    const Item* const items = items_.data();
    for (size_t at = starts_[bucket], stop; at < ends_[bucket]; at = stop) {
      stop = std::min<size_t>(at + kBlockRows, ends_[bucket]);
      for (size_t k = at; k < stop; ++k) prefetch_far(states + items[k].slot, 0);
      for (size_t k = at; k < stop; ++k) M::add(states[items[k].slot], State(items[k].state));
    }
  }

 private:
#pragma pack(push, 4)
  struct Item {
    State state;
    u32 slot;
  };
#pragma pack(pop)

  // Neighbours stay together, so that buckets share few cache lines. Their stripes are strewn, so
  // that keys which ascend or cluster still fill every bucket.
  static size_t bucket_of(u32 slot, size_t buckets) {
    constexpr u32 kStripe = std::bit_ceil(1024 / sizeof(State));
    return strewn(slot / kStripe, buckets);
  }

  Scratch<Item> items_;
  std::vector<u32> starts_, ends_;
};

// For slots that are too many for each thread to have its own states. The threads take one chunk
// together, a wave of rows at a time: each deals some into a tray, and then folds some buckets.
template <class M, class Terms>
void reduce_by_buckets(M monoid, const Labels& labels, Chunks chunks, size_t threads,
                       Out<typename M::State> totals, Terms terms) {
  using State = typename M::State;
  const size_t buckets = 4 * threads;
  std::vector<Tray<M>> trays;
  while (trays.size() < threads) trays.emplace_back(buckets);
  const Scratch<State> spare(chunks.count > 1 ? totals.size() : 0);
  const Chunks ranges(totals.size(), threads);
  for (size_t chunk = 0; chunk < chunks.count; ++chunk) {
    State* const states = chunk == 0 ? totals.data() : spare.data();
    ranges.run([&](size_t, size_t low, size_t high) {
      std::fill(states + low, states + high, monoid.empty());
    });
    const size_t begin = chunks.start(chunk), end = chunks.start(chunk + 1);
    const size_t blocks = (end - begin + kBlockRows - 1) / kBlockRows;
    const Chunks pieces(blocks, (blocks / (threads * Tray<M>::most_blocks()) + 1) * threads);
    const auto start = [&](size_t piece) {
      return std::min(begin + pieces.start(piece) * kBlockRows, end);
    };
    for (size_t done = 0; done < pieces.count; done += threads) {
      parallel_for(threads, [&](size_t k) {
        trays[k].deal(monoid, labels, start(done + k), start(done + k + 1), terms);
      });
      parallel_for(buckets, [&](size_t bucket) {
        for (const auto& tray : trays) tray.fold(bucket, states);
      });
    }
    if (chunk == 0) continue;
    ranges.run([&](size_t, size_t low, size_t high) {
      for (size_t slot = low; slot < high; ++slot) M::add(totals[slot], states[slot]);
    });
  }
}

// Each chunk has states of its own, and a thread for each of the `ranges` of their slots.
template <class M, class Terms>
void reduce_by_chunks(M monoid, const Labels& labels, Chunks chunks, Chunks ranges,
                      Out<typename M::State> totals, Terms terms) {
  using State = typename M::State;
  // Exact states take whichever piece of the rows is next, so that a slow core holds up no other.
  const bool is_free = M::is_exact && ranges.count == 1;
  const Chunks pieces = is_free ? Chunks(labels.size()) : chunks;
  std::atomic<size_t> next{chunks.count};

  // Chunks run in waves, which reuse the same states. The first of a wave needs none of its own
  // if it is the first of all. A thread has `each` chunks in a wave, if their states are so small
  // that they stay in the first cache. The padding keeps two threads off one cache line.
  const size_t slots = totals.size(), stride = slots + 128 / sizeof(State) + 1;
  const size_t each = chunk_rows() / 4 / (thread_limit() * stride * sizeof(State));
  const size_t wave = std::min(chunks.count, thread_limit() * std::max<size_t>(each, 1));
  const Scratch<State> spare(chunks.count > 1 ? wave * stride : 0);
  for (size_t done = 0; done < chunks.count; done += wave) {
    const size_t count = std::min(wave, chunks.count - done);
    parallel_for(count * ranges.count, [&](size_t task) {
      const size_t k = task / ranges.count, range = task % ranges.count;
      const size_t low = ranges.start(range), high = ranges.start(range + 1);
      const Out<State> states(done + k == 0 ? totals.data() : spare.data() + k * stride, slots);
      std::fill(states.begin() + low, states.begin() + high, monoid.empty());
      const auto fold = [&](size_t at, In<u32> in, const u32* ahead) {
        terms(at, in.size(),
              [&](auto term) { fold_block(monoid, in, ahead, low, high, states, term); });
      };
      for (size_t piece = done + k; piece < pieces.count; piece = is_free ? next++ : pieces.count)
        for_blocks_ahead(labels.key, pieces.start(piece), pieces.start(piece + 1), fold);
    });
    if (count == 1 && done == 0) continue;
    for_weighted_ranges(slots, count, [&](size_t begin, size_t end) {
      for (size_t k = done == 0; k < count; ++k) {
        for (size_t s = begin; s < end; ++s) M::add(totals[s], spare[k * stride + s]);
      }
    });
  }
}

// For slots that are segments. A chunk has those that begin in it, and a state of its own for the
// one that it continues.
template <class M, class Terms>
void reduce_segments(M monoid, In<i32> offsets, typename M::State* totals, Terms terms) {
  const Chunks chunks(size_t(offsets.back()));
  const auto first_in = [&](size_t chunk) {
    if (chunk == chunks.count) return offsets.size() - 1;
    return size_t(std::ranges::lower_bound(offsets, i32(chunks.start(chunk))) - offsets.begin());
  };
  std::vector<typename M::State> heads(chunks.count, monoid.empty());
  chunks.run([&](size_t chunk, size_t begin, size_t end) {
    size_t next = first_in(chunk);
    std::fill(totals + next, totals + first_in(chunk + 1), monoid.empty());
    auto head = monoid.empty(), *state = &head;
    for (size_t size; begin < end; begin += size) {
      size = std::min(kBlockRows, end - begin);
      terms(begin, size, [&](auto term) {
        for (size_t k = 0, stop; k < size; k = stop) {
          while (size_t(offsets[next]) <= begin + k) state = totals + next++;
          stop = std::min(size_t(offsets[next]) - begin, size);
          fold_run(monoid, k, stop, u32(next - 1), *state, term);
        }
      });
    }
    heads[chunk] = head;
  });
  for (size_t chunk = 1; chunk < chunks.count; ++chunk) {
    M::add(totals[first_in(chunk) - 1], heads[chunk]);
  }
}

// The chunks whose states cost little to combine, if each has that many rows for a slot.
inline size_t affordable_chunks(size_t rows, size_t slots, size_t rows_per_slot) {
  const size_t count = rows / (slots * std::min(chunk_rows(), rows_per_slot) + 1);
  return std::clamp<size_t>(count, 1, Chunks(rows).count);
}

// For states that are not exact. The first few are worth more, as a range must look at every row.
inline size_t fixed_chunks(size_t rows, size_t slots) {
  const auto most = [=](size_t count, size_t rows_per_slot) {
    return std::bit_floor(std::min(count, affordable_chunks(rows, slots, rows_per_slot)));
  };
  return std::max({most(64, 16), most(8, 8), most(2, 2)});
}

// To deal a row costs as much as for about four ranges to look at it. Fewer slots would make too
// few stripes, and have few chunks only if the rows are few as well.
inline bool dealing_pays(size_t slots, size_t ranges) { return ranges > 4 && slots > chunk_rows(); }

// Writes each slot's state.
template <class M, class Terms>
void reduce(M monoid, const Labels& labels, Out<typename M::State> totals, Terms terms) {
  const size_t rows = labels.size(), slots = labels.slots;
  if (labels.key.empty()) return reduce_segments(monoid, labels.offsets, totals.data(), terms);
  const size_t threads = threads_for(rows);
  const size_t chunks = M::is_exact ? std::min(threads, affordable_chunks(rows, slots, 2))
                                    : fixed_chunks(rows, slots);
  const size_t ranges = slots <= kFewSlots ? 1 : threads / chunks;
  if (!dealing_pays(slots, ranges))
    return reduce_by_chunks(monoid, labels, {rows, chunks}, {slots, ranges}, totals, terms);
  reduce_by_buckets(monoid, labels, {rows, M::is_exact ? 1 : chunks}, threads, totals, terms);
}

}  // namespace ijby
