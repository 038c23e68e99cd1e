// Rolling windows. Nothing is ever subtracted from a running state: each window is a merge of
// states that cover its own rows only, so a value that has left it leaves no trace.
#include <cmath>
#include <limits>
#include <numeric>
#include <vector>

#include "bind.h"
#include "parallel.h"
#include "window_medians.h"
#include "window_states.h"

namespace ijby {

// One value for all rows, or one for each.
template <class T>
T at_row(In<T> values, size_t row) {
  return values[values.size() == 1 ? 0 : row];
}

// Runs fn(first, last, begin, end) for each segment [first, last) that has rows in [begin, end),
// with those two narrowed to it.
template <class Fn>
void for_overlaps(In<i32> offsets, size_t begin, size_t end, Fn&& fn) {
  auto next = std::upper_bound(offsets.begin(), offsets.end(), i64(begin));
  for (; begin < end; ++next) {
    const size_t stop = std::min(end, size_t(*next));
    fn(size_t(next[-1]), size_t(*next), begin, stop);
    begin = stop;
  }
}

// A row's window is itself and so many rows before and after it, within its segment. -1 on one
// side and 0 on the other is a window of no rows. One that passes an end of its segment is cut
// short if `partial`, and otherwise does not exist.
struct Windows {
  In<i32> offsets, before, after;
  bool partial = false;

  size_t rows() const { return size_t(offsets.back()); }

  // Runs fn(row, lo, hi) for each row in [begin, end) that has a window, [lo, hi).
  template <class Fn>
  void each(size_t begin, size_t end, Fn&& fn) const {
    if (begin == end) return;
    for_overlaps(offsets, begin, end, [&](size_t first, size_t last, size_t from, size_t to) {
      for (size_t r = from; r < to; ++r) {
        const i64 lo = i64(r) - at_row(before, r), hi = i64(r) + 1 + at_row(after, r);
        if (!partial && (lo < i64(first) || hi > i64(last))) continue;
        fn(r, size_t(std::max(lo, i64(first))), size_t(std::min(hi, i64(last))));
      }
    });
  }
};

template <>
struct FromTuple<Windows> {
  using Parts = std::tuple<In<i32>, In<i32>, In<i32>, bool>;
  static Windows make(In<i32> offsets, In<i32> before, In<i32> after, bool partial) {
    require(!offsets.empty(), "offsets are empty");
    for (const In<i32> side : {before, after}) {
      require(side.size() == 1 || side.size() == size_t(offsets.back()), "widths do not fit");
    }
    return {offsets, before, after, partial};
  }
};

namespace {

// Some rows, and what their windows are like.
struct Stretch {
  const Windows& windows;
  size_t begin, end;
  size_t lo = SIZE_MAX, hi = 0;  // the rows that any of the windows holds
  size_t widest = 0;
  bool advances = true;  // neither edge ever moves back

  Stretch(const Windows& windows, size_t begin, size_t end)
      : windows(windows), begin(begin), end(end) {}

  Stretch& measure() {
    size_t last_lo = 0;
    each([&](size_t, size_t from, size_t to) {
      advances &= from >= last_lo && to >= hi;
      last_lo = from;
      lo = std::min(lo, from);
      hi = std::max(hi, to);
      widest = std::max(widest, to - from);
    });
    lo = std::min(lo, hi);
    return *this;
  }

  template <class Fn>
  void each(Fn&& fn) const {
    windows.each(begin, end, fn);
  }

  // Runs fn on measured parts a few windows long, so that what it builds for one stays in cache.
  template <class Fn>
  void in_parts(Fn&& fn) const {
    const Chunks parts(end - begin, (end - begin) / std::max<size_t>(2 * widest, 512));
    for (size_t k = 0; k < parts.count; ++k) {
      fn(Stretch(windows, begin + parts.start(k), begin + parts.start(k + 1)).measure());
    }
  }
};

// Runs fn on stretches that cover all rows, after making their results missing. None is shorter
// than a window, as each reads that many rows of its neighbour's.
template <class Fn>
void for_stretches(In<double> values, const Windows& windows, Out<double> out, Fn&& fn) {
  require(values.size() == windows.rows() && out.size() == values.size(), "windows do not fit");
  if (values.empty()) return;
  const i64 reach = i64(std::ranges::max(windows.before)) + std::ranges::max(windows.after);
  const size_t count = values.size() / std::max(chunk_rows(), size_t(std::max<i64>(reach, 0)));
  Chunks(values.size(), count).run([&](size_t, size_t begin, size_t end) {
    std::fill(out.data() + begin, out.data() + end, kMissing);
    fn(Stretch(windows, begin, end));
  });
}

// For windows that only advance. A window is a suffix of the rows that were there when `suffixes`
// was last built, and then the rows that came since.
template <class State>
class TwoStacks {
 public:
  TwoStacks(In<double> values, bool skipna, Out<double> out)
      : values_(values), skipna_(skipna), out_(out) {}

  void roll(const Stretch& stretch) {
    State since;
    size_t base = 0, middle = 0, top = 0;
    stretch.each([&](size_t row, size_t lo, size_t hi) {
      if (lo >= middle) {
        build(base = lo, middle = top = hi);
        since = {};
      }
      for (; top < hi; ++top) since += one(top);
      out_[row] = (State(suffixes_[lo - base]) += since).result();
    });
  }

  // The same for windows of one width, with a tighter loop where they are complete.
  void roll_fixed(const Stretch& stretch) {
    const Windows& windows = stretch.windows;
    const size_t before = size_t(windows.before[0]), after = size_t(windows.after[0]);
    const size_t width = before + 1 + after;
    if (width == 0) return roll(stretch);
    const auto roll_segment = [&](size_t first, size_t last, size_t begin, size_t end) {
      const size_t from = std::clamp(first + before, begin, end);
      const size_t to = std::clamp(last - std::min(after, last), from, end);
      if (windows.partial) roll(Stretch(windows, begin, from));
      for (size_t row = from; row < to; row += width) {
        const size_t hi = row + after + 1, count = std::min(width, to - row);
        build(hi - width, hi);
        out_[row] = suffixes_[0].result();
        State since;
        for (size_t k = 1; k < count; ++k) {
          out_[row + k] = (State(suffixes_[k]) += since += one(hi + k - 1)).result();
        }
      }
      if (windows.partial) roll(Stretch(windows, to, end));
    };
    for_overlaps(windows.offsets, stretch.begin, stretch.end, roll_segment);
  }

 private:
  State one(size_t row) const { return State::of(values_[row], skipna_); }

  void build(size_t lo, size_t hi) {
    if (suffixes_.size() <= hi - lo) suffixes_.resize(hi - lo + 1);
    State suffix = suffixes_[hi - lo] = {};
    for (size_t r = hi; r-- > lo;) suffixes_[r - lo] = suffix += one(r);
  }

  In<double> values_;
  bool skipna_;
  Out<double> out_;
  std::vector<State> suffixes_;
};

// The state of any range of values in a bounded number of merges. A range is a suffix of one
// block, whole blocks, and a prefix of another; a disjoint sparse table has the whole blocks.
template <class State>
class RangeStates {
 public:
  void build(In<double> values, bool skipna) {
    values_ = values;
    skipna_ = skipna;
    blocks_ = (values.size() + kBlock - 1) / kBlock;
    prefixes_.resize(values.size());
    suffixes_.resize(values.size());
    for (size_t begin = 0; begin < values.size(); begin += kBlock) {
      const size_t end = std::min(begin + kBlock, values.size());
      State prefix, suffix;
      for (size_t r = begin; r < end; ++r) prefixes_[r] = prefix += one(r);
      for (size_t r = end; r-- > begin;) suffixes_[r] = suffix += one(r);
    }
    // At each level, the blocks from each one to the middle of its span of 2 << level.
    table_.resize(blocks_ * std::bit_width(blocks_));
    for (size_t half = 1, level = 0; half < blocks_; half *= 2, ++level) {
      State* cells = &table_[level * blocks_];
      for (size_t middle = half; middle < blocks_; middle += 2 * half) {
        State left, right;
        for (size_t b = middle; b-- > middle - half;) cells[b] = left += block(b);
        for (size_t b = middle; b < std::min(middle + half, blocks_); ++b) {
          cells[b] = right += block(b);
        }
      }
    }
  }

  State between(size_t lo, size_t hi) const {
    State state;
    if (lo == hi || lo / kBlock == (hi - 1) / kBlock) {
      for (size_t r = lo; r < hi; ++r) state += one(r);
      return state;
    }
    state = suffixes_[lo];
    const size_t first = lo / kBlock + 1, last = (hi - 1) / kBlock - 1;
    if (first == last) state += block(first);
    if (first < last) {
      const State* cells = &table_[(std::bit_width(first ^ last) - 1) * blocks_];
      (state += cells[first]) += cells[last];
    }
    return state += prefixes_[hi - 1];
  }

 private:
  static constexpr size_t kBlock = 16;

  State one(size_t row) const { return State::of(values_[row], skipna_); }
  const State& block(size_t at) const { return suffixes_[at * kBlock]; }

  In<double> values_;
  bool skipna_ = false;
  size_t blocks_ = 0;
  std::vector<State> prefixes_, suffixes_, table_;
};

// Writes each window's statistic. It is missing where there is no window, and without `skipna`
// where the window holds a missing value.
template <class Statistic>
void roll(In<double> values, Windows windows, bool skipna, Out<double> out) {
  using State = Counted<Statistic>;
  const bool is_fixed = windows.before.size() == 1 && windows.after.size() == 1;
  for_stretches(values, windows, out, [&](Stretch stretch) {
    TwoStacks<State> stacks(values, skipna, out);
    if (is_fixed) return stacks.roll_fixed(stretch);
    if (stretch.measure().advances) return stacks.roll(stretch);
    RangeStates<State> states;
    stretch.in_parts([&](const Stretch& part) {
      states.build(values.subspan(part.lo, part.hi - part.lo), skipna);
      part.each([&](size_t row, size_t lo, size_t hi) {
        out[row] = states.between(lo - part.lo, hi - part.lo).result();
      });
    });
  });
}

// For windows that only advance.
void roll_halves(const Stretch& stretch, In<double> values, bool skipna, Out<double> out) {
  Halves halves(stretch.widest);
  size_t bottom = 0, top = 0;
  const auto is_present = [&](size_t row) { return values[row] == values[row]; };
  stretch.each([&](size_t row, size_t lo, size_t hi) {
    if (lo >= top) {
      halves.clear();
      bottom = top = lo;
    }
    for (; bottom < lo; ++bottom) {
      if (!is_present(bottom)) continue;
      if (bottom + 1 == lo && top < hi && is_present(top)) {
        halves.replace(bottom, top, values[top]);
        ++top;
      } else {
        halves.erase(bottom);
      }
    }
    for (; top < hi; ++top) {
      if (is_present(top)) halves.insert(top, values[top]);
    }
    if (halves.size() > 0 && (skipna || halves.size() == hi - lo)) out[row] = halves.median();
  });
}

void roll_median(In<double> values, Windows windows, bool skipna, Out<double> out) {
  for_stretches(values, windows, out, [&](Stretch stretch) {
    if (stretch.measure().advances) return roll_halves(stretch, values, skipna, out);
    RangeRanks ranks;
    stretch.in_parts([&](const Stretch& part) {
      ranks.build(values.subspan(part.lo, part.hi - part.lo));
      part.each([&](size_t row, size_t from, size_t to) {
        const size_t lo = from - part.lo, hi = to - part.lo, present = ranks.present(lo, hi);
        if (present == 0 || (!skipna && present < hi - lo)) return;
        const double above = ranks.least(lo, hi, present / 2);
        out[row] = present % 2 ? above : halfway(ranks.least(lo, hi, present / 2 - 1), above);
      });
    });
  });
}

// Writes each window's first row and the row after its last, or -1 twice where there is none.
void window_edges(Windows windows, Out<i32> los, Out<i32> his) {
  require(los.size() == windows.rows() && his.size() == los.size(), "windows do not fit");
  parallel_fill(los, -1);
  parallel_fill(his, -1);
  windows.each(0, los.size(), [&](size_t row, size_t lo, size_t hi) {
    los[row] = i32(lo);
    his[row] = i32(hi);
  });
}

// Writes the rows between each row and its edge: the first row of its segment for which
// `is_past(row, other)` holds, which is at or before the row, or if `ahead` after it.
// With `advances`, the edge never moves back within a segment.
template <class IsPast>
void count_to_edges(In<i32> offsets, bool ahead, bool advances, IsPast is_past, Out<i32> counts) {
  for_ranges(counts.size(), [&](size_t from, size_t to) {
    for_overlaps(offsets, from, to, [&](size_t first, size_t last, size_t begin, size_t end) {
      size_t edge = 0;
      for (size_t r = begin; r < end; ++r) {
        size_t lo = ahead ? r + 1 : first, hi = ahead ? last : r;
        if (advances && r > begin) {
          edge = std::max(edge, lo);
          while (edge < hi && !is_past(r, edge)) ++edge;
        } else {
          while (lo < hi) {
            const size_t middle = std::midpoint(lo, hi);
            is_past(r, middle) ? hi = middle : lo = middle + 1;
          }
          edge = lo;
        }
        counts[r] = i32(ahead ? edge - r - 1 : r - edge);
      }
    });
  });
}

// Counts the rows before each row in its segment, or after it, whose index is nearer than its
// span, or as near if `inclusive`. Spans are float64 for an index of floats, and else uint64.
// Requires: the index ascends in each segment, and nothing is missing.
void rows_in_span(Array index, In<i32> offsets, Array spans, bool ahead, bool inclusive,
                  Out<i32> counts) {
  require(!offsets.empty() && size_t(offsets.back()) == index.size && counts.size() == index.size &&
              (spans.size == 1 || spans.size == index.size),
          "spans do not fit");
  visit(index, [&]<class T>(In<T> at) {
    using Span = std::conditional_t<std::is_floating_point_v<T>, double, u64>;
    const In<Span> lengths = spans.as<Span>();
    const auto is_past = [=](size_t row, size_t other) {
      const auto below = [=](auto a, auto b) { return inclusive ? a <= b : a < b; };
      const Span span = at_row(lengths, row);
      if constexpr (std::is_floating_point_v<T>) {  // a span may be lost in rounding, a tie never
        const double t = at[row], u = at[other];
        return ahead ? u != t && !below(u, t + span) : u == t || below(t - span, u);
      } else {
        const u64 t = ordered_bits(at[row]), u = ordered_bits(at[other]);
        return ahead ? !below(u - t, span) : below(t - u, span);
      }
    };
    count_to_edges(offsets, ahead, spans.size == 1, is_past, counts);
  });
}

// The mean so far, where each row weighs 1 - alpha times the next. Without `adjust`, the mean
// before a row weighs as if endless rows had made it. A missing value stays missing.
void ewm_mean(In<double> values, In<i32> offsets, double alpha, bool adjust, Out<double> out) {
  require(
      !offsets.empty() && size_t(offsets.back()) == values.size() && out.size() == values.size(),
      "the segments do not fit the values");
  for_segments(offsets, [=](size_t, size_t begin, size_t end) {
    const double fresh = adjust ? 1 : alpha;
    double mean = 0, weight = 0;
    for (size_t r = begin; r < end; ++r) {
      const double value = out[r] = values[r];
      weight *= 1 - alpha;
      if (value != value) continue;
      const double total = weight + fresh;
      out[r] = mean =
          weight == 0 || mean == value ? value : weight / total * mean + fresh / total * value;
      weight = adjust ? total : 1;
    }
  });
}

}  // namespace

void bind_windows(nb::module_& module) {
  bind(module, "roll_sum", roll<Sum>);
  bind(module, "roll_mean", roll<Mean>);
  bind(module, "roll_min", roll<Extreme<false>>);
  bind(module, "roll_max", roll<Extreme<true>>);
  bind(module, "roll_var", roll<Variance>);
  bind(module, "roll_prod", roll<Product>);
  bind(module, "roll_median", roll_median);
  bind(module, "window_edges", window_edges);
  bind(module, "rows_in_span", rows_in_span);
  bind(module, "ewm_mean", ewm_mean);
}

}  // namespace ijby
