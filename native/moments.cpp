// Variances and covariances, from sums of deviations. Those are measured from a given centre in one
// pass, and again from the mean so far while the two prove far apart.
#include <cmath>
#include <limits>

#include "fold.h"

namespace ijby {
namespace {

// Sums of squares are taken again if subtracting the mean would leave less than this share.
constexpr double kLeastShare = 0x1p-8;
constexpr size_t kMostPasses = 3;
constexpr double kMissing = std::numeric_limits<double>::quiet_NaN();

using Floats = std::array<double, kBlockRows>;

void read_floats(Column column, size_t first, size_t size, Floats& out) {
  visit(column.values, [&](auto values) {
    prefetch_stream(values.data() + first, size);
    for (size_t k = 0; k < size; ++k) out[k] = double(values[first + k]);
  });
  if (!column.mask) return;
  for (size_t k = 0; k < size; ++k) out[k] = column.mask[first + k] ? kMissing : out[k];
}

// Of N columns, over the rows that have them all.
template <size_t N>
class Moments {
 public:
  static constexpr size_t kPairs = N * (N + 1) / 2;

  Moments(const Labels& labels, const std::vector<Column>& columns, const std::vector<Array>& near)
      : labels_(labels), columns_(columns), centres_(labels.slots), sums_(labels.slots) {
    for (size_t c = 0; c < N; ++c) {
      for_ranges(labels.slots, [&, given = near[c].as<double>()](size_t begin, size_t end) {
        for (size_t s = begin; s < end; ++s)
          centres_[s][c] = std::isfinite(given[s]) ? given[s] : 0;
      });
    }
  }

  // Returns whether all the sums of squares were finite.
  bool write_covariances(const std::vector<OutArray>& results) {
    std::array<Out<double>, kPairs> outs;
    for (size_t pair = 0; pair < kPairs; ++pair) outs[pair] = results[pair].as<double>();
    std::atomic<bool> has_moved{true}, is_finite{true};
    for (size_t pass = 0; pass < kMostPasses && has_moved.exchange(false); ++pass) {
      add_up();
      is_finite = true;
      for_ranges(labels_.slots, [&](size_t begin, size_t end) {
        bool any = false, overflows = false;
        for (size_t slot = begin; slot < end; ++slot) {
          any |= settle(slot, outs);
          overflows |= std::isinf(sums_[slot][1 + N] + sums_[slot].back());
        }
        if (any) has_moved = true;
        if (overflows) is_finite = false;
      });
    }
    return is_finite;
  }

 private:
  // The count, each column's deviations, and each pair's products of them.
  using M = Sums<double, 1 + N + kPairs>;
  using State = typename M::State;

  void add_up() {
    const auto terms = [&, centres = centres_.data()](size_t first, size_t size, auto use) {
      std::array<Floats, N> blocks;
      for (size_t c = 0; c < N; ++c) read_floats(columns_[c], first, size, blocks[c]);
      use([&, centres](size_t k, size_t slot) {
        const double x = blocks.front()[k], dx = x - centres[slot].front();
        if constexpr (N == 1) {
          return x == x ? State{1, dx, dx * dx} : State{};
        } else {
          const double y = blocks.back()[k], dy = y - centres[slot].back();
          return x == x && y == y ? State{1, dx, dy, dx * dx, dx * dy, dy * dy} : State{};
        }
      });
    };
    reduce(M{0}, labels_, Out<State>(sums_.data(), sums_.size()), terms);
  }

  // Writes a slot's covariances. If they are inexact, moves its centres to its means and says so.
  bool settle(size_t slot, const std::array<Out<double>, kPairs>& outs) {
    const double count = sums_[slot][0], *sums = &sums_[slot][1], *products = sums + N;
    std::array<double, N> shifts;
    for (size_t c = 0; c < N; ++c) shifts[c] = sums[c] / count;
    bool is_lossy = false;
    for (size_t a = 0, pair = 0; a < N; ++a) {
      for (size_t b = a; b < N; ++b, ++pair) {
        double about_mean = products[pair] - sums[a] * shifts[b];
        if (a == b) {
          const bool overflows = std::isinf(products[pair]);
          is_lossy |= overflows || about_mean < products[pair] * kLeastShare;
          about_mean = overflows && std::isfinite(shifts[a]) ? HUGE_VAL : std::max(about_mean, 0.0);
        }
        outs[pair][slot] = count < 2 ? kMissing : about_mean / (count - 1);
      }
    }
    const bool has_means = std::ranges::all_of(shifts, [](double x) { return std::isfinite(x); });
    if (!is_lossy || count < 2 || !has_means) return false;
    for (size_t c = 0; c < N; ++c) centres_[slot][c] += shifts[c];
    return true;
  }

  const Labels& labels_;
  const std::vector<Column>& columns_;
  Scratch<std::array<double, N>> centres_;
  Scratch<State> sums_;
};

// Writes float64 for each slot: of one column with itself; or of x with x, x with y, and y with y.
// `near` has, for each column, a float64 for each slot that is likely to be near its values.
// Returns false if a value was infinite, or a sum may have overflowed.
bool covariances(const Labels& labels, const std::vector<Column>& columns,
                 const std::vector<Array>& near, const std::vector<OutArray>& results) {
  const auto has_slots = [&](const auto& array) { return array.size == labels.slots; };
  const size_t count = columns.size();
  require((count == 1 || count == 2) && near.size() == count && results.size() == 2 * count - 1 &&
              columns.front().size() == labels.size() && columns.back().size() == labels.size() &&
              std::ranges::all_of(near, has_slots) && std::ranges::all_of(results, has_slots),
          "the moments do not fit the labels");
  if (count == 1) return Moments<1>(labels, columns, near).write_covariances(results);
  return Moments<2>(labels, columns, near).write_covariances(results);
}

}  // namespace

void bind_moments(nb::module_& module) { bind(module, "covariances", covariances); }

}  // namespace ijby
