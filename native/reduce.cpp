// Reductions. Each row gives a term, and a slot's terms are combined into a state of a few numbers.
// States of the same slot combine in the same way, whether they come from threads or machines.
#include <cmath>
#include <limits>
#include <utility>

#include "labels.h"
#include "scratch.h"

namespace ijby {
namespace {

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

// Sums and the number of their terms, packed so that more of them fit in a cache.
template <class T, size_t Width>
struct CountedSums {
#pragma pack(push, 4)
  struct State {
    T sums[Width];
    i32 count;
  };
#pragma pack(pop)
  static constexpr bool is_exact = std::is_integral_v<T>;

  State empty() const { return {}; }
  static void add(State& state, const State& term) {
    for (size_t k = 0; k < Width; ++k) state.sums[k] += term.sums[k];
    state.count += term.count;
  }
};

// Adds the terms of the rows [k, end) of a block, which are all of one slot.
template <class M, class Term>
void fold_run(M monoid, size_t k, size_t end, u32 slot, typename M::State& state, Term term) {
  if (end - k >= 16) {
    std::array<typename M::State, 4> lanes;  // so that no addition waits for the one before
    lanes.fill(monoid.empty());
    for (; k + 4 <= end; k += 4) {
      for (size_t lane = 0; lane < 4; ++lane) M::add(lanes[lane], term(k + lane, slot));
    }
    for (const auto& lane : lanes) M::add(state, lane);
  }
  auto rest = state;
  for (; k < end; ++k) M::add(rest, term(k, slot));
  state = rest;
}

constexpr size_t kFewSlots = 4;

// The same for a block whose slots are so few that they often follow themselves.
template <class M, class Term>
void fold_few(M monoid, In<u32> slots, size_t count, typename M::State* states, Term term) {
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
    for (size_t slot = 0; slot < count; ++slot) M::add(states[slot], lane[slot]);
  }
}

// Adds term(k, slot) for each row of a block whose slot is in [low, high).
template <class M, class Term>
void fold_block(M monoid, In<u32> slots, size_t low, size_t high, bool all,
                typename M::State* __restrict states, Term term) {
  const bool is_large = (high - low) * sizeof *states > size_t{1} << 21;
  const u32 only = slots[0];
  if (only == slots.back() && std::ranges::count(slots, only) == std::ssize(slots)) {
    if (only >= low && only < high) fold_run(monoid, 0, slots.size(), only, states[only], term);
  } else if (all && high <= kFewSlots) {
    fold_few(monoid, slots, high, states, term);
  } else if (all) {
    if (is_large)
      for (const u32 slot : slots) prefetch_far(states + slot, 0);
    const size_t size = slots.size();
#pragma GCC unroll 4
    for (size_t k = 0; k < size; ++k) M::add(states[slots[k]], term(k, slots[k]));
  } else {
    std::array<u16, kBlockRows> mine;
    size_t count = 0;
    for (size_t k = 0; k < slots.size(); ++k) {
      mine[count] = u16(k);
      count += slots[k] - low < high - low;
    }
    if (is_large)
      for (const u16 k : In<u16>(mine.data(), count)) prefetch_far(states + slots[k], 0);
    for (const u16 k : In<u16>(mine.data(), count)) M::add(states[slots[k]], term(k, slots[k]));
  }
}

// How the work is shared. Rows are cut into `chunks`, as many as cost little to combine; that
// ignores the number of threads, and so then does the rounding of a sum or the sign of a zero.
// States that are exact may have a chunk for each thread. Any threads beyond those each take one of
// `ranges` of the slots.
struct Shares {
  size_t chunks, ranges;

  Shares(size_t rows, size_t slots, bool is_exact) {
    const size_t tasks = std::max<size_t>(rows / chunk_rows(), 1);
    const size_t threads = std::min(tasks, thread_limit());
    const auto affordable = [&](size_t rows_per_slot) {
      return std::clamp<size_t>(rows / (slots * std::min(chunk_rows(), rows_per_slot) + 1), 1,
                                tasks);
    };
    const auto most = [&](size_t count, size_t rows_per_slot) {
      return std::bit_floor(std::min(count, affordable(rows_per_slot)));
    };
    // The first few are worth more, as a range must look at every row.
    chunks = is_exact ? std::min(threads, affordable(2))
                      : std::max({most(64, 16), most(8, 8), most(2, 2)});
    ranges = slots <= kFewSlots ? 1 : std::max<size_t>(threads / chunks, 1);
  }
};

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

// Writes each slot's state, as bytes. terms(first_row, size, use) calls use(term) for a block.
template <class M, class Terms>
void reduce(M monoid, const Labels& labels, Out<u8> out, Terms terms) {
  using State = typename M::State;
  const size_t slots = labels.slots;
  require(out.size() == slots * sizeof(State), "states have the wrong length");
  auto* const totals = reinterpret_cast<State*>(out.data());
  if (labels.key.empty()) return reduce_segments(monoid, labels.offsets, totals, terms);
  const Shares shares(labels.size(), slots, M::is_exact);
  const Chunks chunks(labels.size(), shares.chunks), ranges(slots, shares.ranges);

  // Exact states take whichever piece of the rows is next, so that a slow core holds up no other.
  const bool is_free = M::is_exact && ranges.count == 1;
  const Chunks pieces = is_free ? Chunks(labels.size()) : chunks;
  std::atomic<size_t> next{chunks.count};

  // Chunks run in waves, which reuse the same states. The first of a wave needs none of its own
  // if it is the first of all. The padding keeps two threads off one cache line.
  const size_t stride = slots + 128 / sizeof(State) + 1;
  const size_t each = chunk_rows() / 4 / (thread_limit() * stride * sizeof(State));
  const size_t wave = std::min(chunks.count, thread_limit() * std::max<size_t>(each, 1));
  const Scratch<State> spare(chunks.count > 1 ? wave * stride : 0);
  for (size_t done = 0; done < chunks.count; done += wave) {
    const size_t count = std::min(wave, chunks.count - done);
    parallel_for(count * ranges.count, [&](size_t task) {
      const size_t chunk = done + task / ranges.count, range = task % ranges.count;
      const size_t low = ranges.start(range), high = ranges.start(range + 1);
      State* const states = chunk == 0 ? totals : spare.data() + (chunk - done) * stride;
      std::fill(states + low, states + high, monoid.empty());
      const auto fold = [&](size_t at, In<u32> in) {
        terms(at, in.size(), [&](auto term) {
          fold_block(monoid, in, low, high, ranges.count == 1, states, term);
        });
      };
      for (size_t piece = chunk; piece < pieces.count; piece = is_free ? next++ : pieces.count)
        for_blocks(labels, pieces.start(piece), pieces.start(piece + 1), fold);
    });
    if (count == 1 && done == 0) continue;
    for_weighted_ranges(slots, count, [&](size_t begin, size_t end) {
      for (size_t k = done == 0; k < count; ++k) {
        for (size_t s = begin; s < end; ++s) monoid.add(totals[s], spare[k * stride + s]);
      }
    });
  }
}

template <class T>
IJBY_WIDE void fill_gaps(const T* values, const u8* mask, size_t size, T neutral,
                         T* __restrict filled, u8* __restrict present) {
  for (size_t k = 0; k < size; ++k) {
    const T value = values[k];
    const bool is_gap = std::is_floating_point_v<T> ? value != value : mask[k] != 0;
    filled[k] = is_gap ? neutral : value;
    present[k] = !is_gap;
  }
}

template <class T>
IJBY_WIDE bool has_nan(const T* values, size_t size) {
  std::conditional_t<sizeof(T) == 4, i32, i64> nans = 0;
  for (size_t k = 0; k < size; ++k) nans |= values[k] != values[k] ? -1 : 0;
  return nans;
}

// Reduces one column, where term(value, 1) is the state of a value, and term(neutral, 0) that of a
// missing one. Gaps are filled beforehand, as a branch on each would be mispredicted.
template <class M, class T, class Term>
void reduce_values(M monoid, const Labels& labels, In<T> values, const u8* mask, T neutral,
                   Out<u8> out, Term term) {
  require(values.size() == labels.size(), "values do not fit the labels");
  reduce(monoid, labels, out, [=](size_t first, size_t size, auto use) {
    const T* block = values.data() + first;
    prefetch_stream(block, size);
    if (std::is_floating_point_v<T> ? !has_nan(block, size) : !mask) {
      return use([=](size_t k, u32) { return term(block[k], 1); });
    }
    std::array<T, kBlockRows> filled;
    std::array<u8, kBlockRows> present;
    fill_gaps(block, mask ? mask + first : nullptr, size, neutral, filled.data(), present.data());
    use([&](size_t k, u32) { return term(filled[k], present[k]); });
  });
}

// A state is a sum: one float64 for floats, one int64 for narrow integers, and for wide ones the
// sums of their high and low halves, which cannot overflow. If `Counted`, an int32 count comes
// after.
template <bool Counted>
void reduce_sum(const Labels& labels, Column column, Out<u8> states) {
  visit(column.values, [&]<class T>(In<T> values) {
    constexpr bool kWide = std::is_integral_v<T> && sizeof(T) == 8;
    using Sum = std::conditional_t<std::is_integral_v<T>, i64, double>;
    using M = std::conditional_t<Counted, CountedSums<Sum, 1 + kWide>, Sums<Sum, 1 + kWide>>;
    const auto state = []([[maybe_unused]] i32 count, auto... sums) -> typename M::State {
      if constexpr (Counted) {
        return {{sums...}, count};
      } else {
        return {sums...};
      }
    };
    reduce_values(M{}, labels, values, column.mask, T{0}, states, [=](T value, i32 count) {
      if constexpr (kWide) {
        return state(count, i64(value >> 32), i64(value & 0xffffffff));
      } else {
        return state(count, Sum(value));
      }
    });
  });
}

// Takes float64, and so are its states.
void reduce_product(const Labels& labels, Column column, Out<u8> states) {
  reduce_values(Monoid<double, 1, std::multiplies<>>{1}, labels, column.values.as<double>(),
                nullptr, 1.0, states, [](double value, i32) { return std::array{value}; });
}

// States have the type of the values. That of no value is the type's opposite extreme.
template <bool Greatest>
void reduce_extreme(const Labels& labels, Column column, Out<u8> states) {
  visit(column.values, [&]<class T>(In<T> values) {
    using Limits = std::numeric_limits<T>;
    struct Better {
      T operator()(T a, T b) const { return Greatest ? std::max(a, b) : std::min(a, b); }
    };
    T worst = Greatest ? Limits::lowest() : Limits::max();
    if constexpr (Limits::has_infinity) worst = Greatest ? -Limits::infinity() : Limits::infinity();
    reduce_values(Monoid<T, 1, Better>{worst}, labels, values, column.mask, worst, states,
                  [](T value, i32) { return std::array{value}; });
  });
}

using Floats = std::array<double, kBlockRows>;

// A block of a column as float64, with NaN for missing.
void read_floats(Column column, size_t first, size_t size, Floats& out) {
  visit(column.values, [&](auto values) {
    prefetch_stream(values.data() + first, size);
    for (size_t k = 0; k < size; ++k) out[k] = double(values[first + k]);
  });
  if (!column.mask) return;
  for (size_t k = 0; k < size; ++k) {
    out[k] = column.mask[first + k] ? std::numeric_limits<double>::quiet_NaN() : out[k];
  }
}

// A state is three float64: the count, and the sums of x and x², measured from the slot's centre.
void reduce_moments(const Labels& labels, Column x, In<double> centres, Out<u8> states) {
  require(x.size() == labels.size() && centres.size() == labels.slots, "moments do not fit");
  reduce(Sums<double, 3>{0}, labels, states, [=](size_t first, size_t size, auto use) {
    Floats xs;
    read_floats(x, first, size, xs);
    use([&](size_t k, u32 slot) {
      const double dx = xs[k] - centres[slot];
      return xs[k] == xs[k] ? std::array{1.0, dx, dx * dx} : std::array<double, 3>{};
    });
  });
}

// The same for the rows that have both of two columns: the count, x, y, x², xy and y².
// `centres` has that of x and then that of y for each slot.
void reduce_comoments(const Labels& labels, Column x, Column y, In<double> centres,
                      Out<u8> states) {
  require(x.size() == labels.size() && y.size() == x.size() && centres.size() == 2 * labels.slots,
          "moments do not fit");
  reduce(Sums<double, 6>{0}, labels, states, [=](size_t first, size_t size, auto use) {
    Floats xs, ys;
    read_floats(x, first, size, xs);
    read_floats(y, first, size, ys);
    use([&](size_t k, size_t slot) {
      const double dx = xs[k] - centres[2 * slot], dy = ys[k] - centres[2 * slot + 1];
      return xs[k] == xs[k] && ys[k] == ys[k] ? std::array{1.0, dx, dy, dx * dx, dx * dy, dy * dy}
                                              : std::array<double, 6>{};
    });
  });
}

// Swaps them if the first is less. A compiler would do so with a branch, which is mispredicted.
void put_greater_first(double& first, double& second) {
#ifdef IJBY_SSE2
  const __m128d a = _mm_set1_pd(first), b = _mm_set1_pd(second);
  first = _mm_cvtsd_f64(_mm_max_sd(b, a)), second = _mm_cvtsd_f64(_mm_min_sd(a, b));
#else
  if (first < second) std::swap(first, second);
#endif
}

// The N greatest terms, in order.
template <size_t N>
struct Greatest {
  using State = std::array<double, N>;
  static constexpr bool is_exact = true;

  State empty() const {
    State state;
    state.fill(-HUGE_VAL);
    return state;
  }
  static void add(State& state, double term) {
    for (double& held : state) put_greater_first(held, term);
  }
  static void add(State& state, const State& other) {
    for (const double term : other) add(state, term);
  }
};

template <class T>
IJBY_WIDE void read_ranked(const T* values, const u8* mask, size_t size, double sign,
                           double* __restrict out) {
  prefetch_stream(values, size);
  for (size_t k = 0; k < size; ++k) {
    const double value = sign * double(values[k]) + 0.0;
    out[k] = value > -HUGE_VAL ? value : -HUGE_VAL;
  }
  for (size_t k = 0; mask && k < size; ++k) out[k] = mask[k] ? -HUGE_VAL : out[k];
}

// A state is the n greatest of the values times `sign`, as float64, and -inf for those it lacks.
// Both zeros become 0, so that the order of equal terms cannot matter.
void reduce_greatest(const Labels& labels, Column column, size_t n, double sign, Out<u8> states) {
  require(column.size() == labels.size() && 1 <= n && n <= 3, "the values do not fit");
  const auto terms = [=](size_t first, size_t size, auto use) {
    Floats xs;
    visit(column.values, [&](auto values) {
      read_ranked(&values[first], column.mask ? column.mask + first : nullptr, size, sign,
                  xs.data());
    });
    use([&](size_t k, u32) { return xs[k]; });
  };
  const auto run = [&](auto monoid) { reduce(monoid, labels, states, terms); };
  n == 1 ? run(Greatest<1>()) : n == 2 ? run(Greatest<2>()) : run(Greatest<3>());
}

}  // namespace

void bind_reduce(nb::module_& module) {
  bind(module, "reduce_sum", reduce_sum<false>);
  bind(module, "reduce_counted_sum", reduce_sum<true>);
  bind(module, "reduce_product", reduce_product);
  bind(module, "reduce_min", reduce_extreme<false>);
  bind(module, "reduce_max", reduce_extreme<true>);
  bind(module, "reduce_greatest", reduce_greatest);
  bind(module, "reduce_moments", reduce_moments);
  bind(module, "reduce_comoments", reduce_comoments);
}

}  // namespace ijby
