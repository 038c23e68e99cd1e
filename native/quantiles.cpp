// Medians and other quantiles, by selection within each group's values, which stand side by side.
#include <cmath>
#include <limits>

#include "key.h"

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
  for (u32 k = 0; k < sample.size(); ++k) sample[k] = values[strewn(k, values.size())];
  double *const first = sample.data(), *const last = drop_missing(first, first + sample.size());
  const double size = double(last - first), margin = 2 * std::sqrt(size);  // 4 deviations, or more
  const auto at = [=](double place, double beyond) {
    if (place < 0 || place >= size) return beyond;
    select(first, first + size_t(place), last);
    return first[size_t(place)];
  };
  return {at(q * size - margin, -HUGE_VAL), at(q * size + margin, HUGE_VAL)};
}

// What is known of the order of the `present` values. From rank `to_low` on come some that equal
// `low`; from `to_kept` the `kept` ones, which have been moved to the front in any order; and then
// some that equal `high`, up to `past_high`.
struct Ranks {
  size_t present = 0, to_low = 0, to_kept = 0, kept = 0, past_high = 0;
  double low = 0, high = 0;

  double place_of(double q) const { return q * (double(present) - 1); }
  bool cover(double q) const {
    return place_of(q) >= double(to_low) && std::ceil(place_of(q)) < double(past_high);
  }
};

Ranks keep_all(Out<double> values) {
  double* const first = values.data();
  const size_t count = size_t(drop_missing(first, first + values.size()) - first);
  return {.present = count, .kept = count, .past_high = count};
}

IJBY_WIDE Ranks count_ranks(In<double> values, double low, double high) {
  Ranks ranks;
  for (const double value : values) {
    ranks.present += value == value, ranks.to_low += value < low;
    ranks.to_kept += value <= low, ranks.past_high += value <= high;
  }
  return ranks;
}

// Threads share the pass over the values, which are only swapped.
Ranks keep_between(Out<double> values, double low, double high) {
  const Chunks chunks(values.size());
  std::vector<Ranks> parts(chunks.count);
  chunks.run([&](size_t chunk, size_t begin, size_t end) {
    double* const first = values.data() + begin;
    parts[chunk] = count_ranks({first, end - begin}, low, high);
    const auto is_kept = [=](double value) { return (value > low) & (value < high); };
    parts[chunk].kept = size_t(partition(first, values.data() + end, is_kept) - first);
  });
  Ranks all{.low = low, .high = high};
  for (size_t chunk = 0; chunk < chunks.count; ++chunk) {
    const Ranks& part = parts[chunk];
    all.present += part.present, all.to_low += part.to_low;
    all.to_kept += part.to_kept, all.past_high += part.past_high;
    for (double& value : values.subspan(chunks.start(chunk), part.kept))
      std::swap(values[all.kept++], value);
  }
  return all;
}

double quantile(Out<double> values, double q, bool is_long) {
  Ranks ranks;
  if (is_long) {
    const auto [low, high] = bracket(values, q);
    ranks = keep_between(values, low, high);
  }
  if (!is_long || !ranks.cover(q)) ranks = keep_all(values);
  if (ranks.present == 0) return std::numeric_limits<double>::quiet_NaN();

  double* const first = values.data();
  double* const last = first + ranks.kept;
  const auto value_at = [&](size_t rank, auto find) {
    if (rank < ranks.to_kept) return ranks.low;
    return rank - ranks.to_kept < ranks.kept ? find(first + (rank - ranks.to_kept)) : ranks.high;
  };
  const auto selected = [=](double* nth) { return select(first, nth, last), *nth; };
  const auto least_from = [=](double* nth) { return *std::min_element(nth, last); };
  const double place = ranks.place_of(q), share = place - std::floor(place);
  const double below = value_at(size_t(place), selected);
  const double above = share > 0 ? value_at(size_t(place) + 1, least_from) : below;
  return above == below ? above : (1 - share) * below + share * above;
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
