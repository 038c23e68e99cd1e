// Medians and other quantiles, by selection within each group's values, which stand side by side.
#include <cmath>
#include <limits>

#include "bind.h"
#include "parallel.h"

namespace ijby {
namespace {

constexpr size_t kMostSampled = 1 << 14;

// Moves the values that `belongs` takes to the front, and returns their end. It has no branch on
// them, which would be mispredicted half of the time.
template <class Belongs>
double* partition(double* first, double* last, Belongs belongs) {
  for (double* next = first; next < last; ++next) {
    const double value = *next;
    *next = *first;
    *first = value;
    first += belongs(value);
  }
  return first;
}

// std::nth_element, which also takes over if the pivots are unlucky.
void select(double* first, double* nth, double* last) {
  for (int patience = 2 * int(std::bit_width(size_t(last - first)));
       last - first > 3 && patience--;) {
    const double a = *first, b = first[(last - first) / 2], c = last[-1];
    const double pivot = std::max(std::min(a, b), std::min(std::max(a, b), c));
    double* cut = partition(first, last, [=](double value) { return value < pivot; });
    if (cut == first) {
      cut = partition(first, last, [=](double value) { return value == pivot; });
      if (nth < cut) return;
    }
    (nth < cut ? last : first) = cut;
  }
  std::nth_element(first, nth, last);
}

double* drop_missing(double* first, double* last) {
  return std::remove_if(first, last, [](double value) { return value != value; });
}

// Two values that very likely have the q-quantile between them, and few others.
std::pair<double, double> bracket(In<double> values, double q) {
  std::vector<double> sample(std::min(values.size() / 4, kMostSampled));
  for (size_t k = 0; k < sample.size(); ++k) {  // not at even steps, which a cycle could match
    sample[k] = values[u64(u32(k * 0x9e3779b9)) * values.size() >> 32];
  }
  double *const first = sample.data(), *const last = drop_missing(first, first + sample.size());
  const double size = double(last - first), margin = 2 * std::sqrt(size);  // 4 deviations, or more
  const auto at = [=](double place, double beyond) {
    if (place < 0 || place >= size) return beyond;
    select(first, first + size_t(place), last);
    return first[size_t(place)];
  };
  return {at(q * size - margin, -HUGE_VAL), at(q * size + margin, HUGE_VAL)};
}

// Of the values `present`, those of the `kept` ranks from `below` on are at the front, in any
// order.
struct Front {
  size_t present = 0, below = 0, kept = 0;
};

Front keep_all(Out<double> values) {
  const size_t present =
      size_t(drop_missing(values.data(), values.data() + values.size()) - values.data());
  return {present, 0, present};
}

// On all threads.
Front keep_between(Out<double> values, double low, double high) {
  const Chunks chunks(values.size());
  std::vector<Front> fronts(chunks.count);
  chunks.run([&](size_t chunk, size_t begin, size_t end) {
    Front own;
    double* const first = values.data() + begin;
    const double* last = partition(first, values.data() + end, [=, &own](double value) {
      own.present += value == value, own.below += value < low;
      return (value >= low) & (value <= high);
    });
    fronts[chunk] = {own.present, own.below, size_t(last - first)};
  });
  Front all;
  for (size_t chunk = 0; chunk < chunks.count; ++chunk) {
    all.present += fronts[chunk].present, all.below += fronts[chunk].below;
    for (double& value : values.subspan(chunks.start(chunk), fronts[chunk].kept))
      std::swap(values[all.kept++], value);
  }
  return all;
}

double quantile(Out<double> values, double q, bool is_long) {
  const auto place_in = [=](Front front) { return q * (double(front.present) - 1); };
  Front front;
  if (is_long) {
    const auto [low, high] = bracket(values, q);
    front = keep_between(values, low, high);
  }
  const bool is_enough = front.kept > 0 && place_in(front) >= double(front.below) &&
                         std::ceil(place_in(front)) < double(front.below + front.kept);
  if (!is_enough) front = keep_all(values);
  if (front.present == 0) return std::numeric_limits<double>::quiet_NaN();

  const double place = place_in(front), share = place - std::floor(place);
  double *const below = &values[size_t(place) - front.below], *const last =
                                                                  values.data() + front.kept;
  select(values.data(), below, last);
  const double above = share > 0 ? *std::min_element(below + 1, last) : *below;
  return above == *below ? above : (1 - share) * *below + share * above;
}

// The q-quantile of each segment's values present, interpolated. Reorders `values`.
void quantiles(Out<double> values, In<i32> offsets, double q, Out<double> out) {
  require(q >= 0 && q <= 1 && out.size() + 1 == offsets.size(), "a quantile is out of range");
  require(size_t(offsets.back()) == values.size(), "the segments do not fit the values");
  const size_t long_rows = 4 * chunk_rows();
  const auto run = [=](size_t s) {
    const auto segment = values.subspan(size_t(offsets[s]), size_t(offsets[s + 1] - offsets[s]));
    out[s] = quantile(segment, q, segment.size() > long_rows);
  };
  // One that is more than a thread's share waits until it can have them all.
  std::vector<size_t> waiting(thread_limit());
  const size_t share = std::max(values.size() / waiting.size(), long_rows);
  std::atomic<size_t> count{0};
  for_segments(offsets, [&](size_t s, size_t begin, size_t end) {
    if (end - begin <= share) return run(s);
    waiting[count++] = s;
  });
  for (const size_t s : In<size_t>(waiting.data(), count)) run(s);
}

}  // namespace

void bind_quantiles(nb::module_& module) { bind(module, "quantiles", quantiles); }

}  // namespace ijby
