// Partial reductions: one state for each slot in each chunk of rows. The caller merges the chunks.
//
// Each output has `stride` cells for each chunk, and its length gives the number of chunks.
// Labels without values stand for one group, which is spread over kLanes slots so that no addition
// waits for the one before.
#include <array>
#include <limits>

#include "bind.h"
#include "parallel.h"

namespace ijby {
namespace {

constexpr size_t kLanes = 8;
constexpr auto kLaneLabels = [] {
  std::array<i32, 1024> labels{};
  for (size_t k = 0; k < labels.size(); ++k) labels[k] = i32(k % kLanes);
  return labels;
}();

// Runs clear(first cell), then add(row, cell, slot) for each row, for each chunk.
template <class Clear, class Add>
void for_cells(Labels labels, size_t rows, size_t cells, size_t stride, Clear clear, Add add) {
  const bool lanes = labels.values.empty();
  require(lanes ? stride >= kLanes : labels.size() == rows && stride >= labels.slots,
          "labels do not fit the states");
  require(cells >= stride && cells % stride == 0, "states are not whole chunks");
  Chunks(rows, cells / stride).run([=](size_t chunk, size_t begin, size_t end) {
    clear(chunk * stride);
    const i64 base = labels.base, shift = i64(chunk * stride) - base;
    for (size_t size; begin < end; begin += size) {
      size = lanes ? std::min(end - begin, kLaneLabels.size()) : end - begin;
      const i32* label = lanes ? kLaneLabels.data() : labels.values.data() + begin;
#pragma GCC unroll 4
      for (size_t k = 0; k < size; ++k) add(begin + k, label[k] + shift, label[k] - base);
    }
  });
}

// Folds the values present into `states`, and counts the missing ones in `skipped`.
template <class T, class State, class Fold>
void fold(In<T> values, const u8* mask, Labels labels, size_t stride, State* states,
          Out<i32> skipped, State identity, Fold step) {
  const auto clear = [=](size_t first) {
    std::fill_n(states + first, stride, identity);
    std::fill_n(skipped.data() + first, stride, 0);
  };
  if (std::is_integral_v<T> && !mask) {
    return for_cells(labels, values.size(), skipped.size(), stride, clear,
                     [=](size_t row, i64 cell, i64) { step(states[cell], values[row]); });
  }
  for_cells(labels, values.size(), skipped.size(), stride, clear, [=](size_t row, i64 cell, i64) {
    if (is_missing(values[row], mask, row)) {
      ++skipped[size_t(cell)];
    } else {
      step(states[cell], values[row]);
    }
  });
}

template <class State>
State* states_of(OutArray states, size_t cells) {
  require(states.size == cells, "states have the wrong length");
  return states.as<State>().data();
}

// A sum of 64-bit integers, kept as sums of their halves, which cannot overflow.
struct Halves {
  i64 high, low;
};

// States are float64 for floats, int64 for narrow integers, and pairs of int64 for wide ones.
void partial_sum(Column column, Labels labels, size_t stride, OutArray states, Out<i32> skipped) {
  visit(column.values, [&]<class T>(In<T> values) {
    if constexpr (std::is_integral_v<T> && sizeof(T) == 8) {
      auto* halves = reinterpret_cast<Halves*>(states_of<i64>(states, 2 * skipped.size()));
      fold(values, column.mask, labels, stride, halves, skipped, Halves{},
           [](Halves& sum, T value) {
             sum.high += i64(value >> 32);
             sum.low += i64(value & 0xffffffff);
           });
    } else {
      using Sum = std::conditional_t<std::is_integral_v<T>, i64, double>;
      fold(values, column.mask, labels, stride, states_of<Sum>(states, skipped.size()), skipped,
           Sum{0}, [](Sum& sum, T value) { sum += value; });
    }
  });
}

// Takes float64, and so are its states.
void partial_product(Column column, Labels labels, size_t stride, OutArray states,
                     Out<i32> skipped) {
  fold(column.values.as<double>(), nullptr, labels, stride,
       states_of<double>(states, skipped.size()), skipped, 1.0,
       [](double& product, double value) { product *= value; });
}

// States have the type of the values.
template <bool Greatest>
void partial_extreme(Column column, Labels labels, size_t stride, OutArray states,
                     Out<i32> skipped) {
  visit(column.values, [&]<class T>(In<T> values) {
    using Limits = std::numeric_limits<T>;
    T worst = Greatest ? Limits::lowest() : Limits::max();
    if constexpr (Limits::has_infinity) worst = Greatest ? -Limits::infinity() : Limits::infinity();
    fold(values, column.mask, labels, stride, states_of<T>(states, skipped.size()), skipped, worst,
         [](T& best, T value) { best = Greatest ? std::max(best, value) : std::min(best, value); });
  });
}

void count_rows(Labels labels, size_t stride, Out<i32> counts) {
  for_cells(
      labels, labels.size(), counts.size(), stride,
      [=](size_t first) { std::fill_n(counts.data() + first, stride, 0); },
      [=](size_t, i64 cell, i64) { ++counts[size_t(cell)]; });
}

// Sums of the deviations from a centre, and of their products.
struct Moments {
  double x, y, xx, xy, yy;
};

// Five float64 for each cell, over the rows where both x and y are present.
void partial_moments(In<double> x, In<double> y, In<double> x_centres, In<double> y_centres,
                     Labels labels, size_t stride, Out<double> states) {
  require(
      x.size() == y.size() && x_centres.size() >= labels.slots && y_centres.size() >= labels.slots,
      "the arrays of a moment differ in length");
  auto* moments = reinterpret_cast<Moments*>(states.data());
  for_cells(
      labels, x.size(), states.size_bytes() / sizeof(Moments), stride,
      [=](size_t first) { std::fill_n(moments + first, stride, Moments{}); },
      [=](size_t row, i64 cell, i64 slot) {
        if (x[row] != x[row] || y[row] != y[row]) return;
        const double dx = x[row] - x_centres[size_t(slot)], dy = y[row] - y_centres[size_t(slot)];
        Moments& m = moments[cell];
        m = {m.x + dx, m.y + dy, m.xx + dx * dx, m.xy + dx * dy, m.yy + dy * dy};
      });
}

}  // namespace

void bind_reduce(nb::module_& module) {
  module.attr("LANES") = kLanes;
  bind(module, "partial_sum", partial_sum);
  bind(module, "partial_product", partial_product);
  bind(module, "partial_min", partial_extreme<false>);
  bind(module, "partial_max", partial_extreme<true>);
  bind(module, "count_rows", count_rows);
  bind(module, "partial_moments", partial_moments);
}

}  // namespace ijby
