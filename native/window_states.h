// What a window must remember of some values to give a statistic of them. Each state starts as
// that of no values, and merges with another in any order.
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>

#include "column.h"

namespace ijby {

constexpr double kMissing = std::numeric_limits<double>::quiet_NaN();
constexpr double kInfinity = std::numeric_limits<double>::infinity();

// A statistic and the number of values in it, which is NaN once a missing one has spoiled it.
template <class Statistic>
struct Counted {
  Statistic statistic;
  double count = 0;

  static Counted of(double value, bool skipna) {
    if (value != value) return {{}, skipna ? 0 : kMissing};
    return {Statistic::of(value), 1};
  }
  Counted& operator+=(const Counted& other) {
    statistic.merge(other.statistic, count, other.count);
    count += other.count;
    return *this;
  }
  double result() const { return count == count ? statistic.result(count) : kMissing; }
};

// Carries the rounding errors along (Knuth's two-sum), so that the order of merging hardly shows.
struct Sum {
  double sum = 0, error = 0;

  static Sum of(double value) { return {value, -0.0}; }  // adding -0.0 is optimised away
  void merge(const Sum& other, double, double) {
    const double total = sum + other.sum, part = total - sum;
    error += (sum - (total - part)) + (other.sum - part) + other.error;
    sum = total;
  }
  double result(double) const { return error == error ? sum + error : sum; }
};

struct Mean : Sum {
  static Mean of(double value) { return {Sum::of(value)}; }

  // Divides in two steps, so that the mean of equal values is that value. The first quotient
  // keeps 22 bits, which makes its product with any count exact.
  double result(double count) const {
    if (error != error) return sum;
    const u64 bits = std::bit_cast<u64>((sum + error) / count);
    const double rough = std::bit_cast<double>(bits >> 31 << 31);
    return rough + (sum - rough * count + error) / count;
  }
};

template <bool greatest>
struct Extreme {
  double best = greatest ? -kInfinity : kInfinity;

  static Extreme of(double value) { return {value}; }
  void merge(const Extreme& other, double, double) {
    best = greatest ? std::max(best, other.best) : std::min(best, other.best);
  }
  double result(double count) const { return count > 0 ? best : kMissing; }
};

// Chan's pairwise update. The mean is kept as an offset from one of the values, so that what
// they have in common, such as the leading digits of a timestamp, costs no precision.
struct Variance {
  double anchor = 0, offset = 0, squares = 0;

  static Variance of(double value) { return {value, 0, value - value}; }  // NaN for infinity
  void merge(const Variance& other, double ours, double theirs) {
    if (theirs == 0) return;
    if (ours == 0) {
      *this = other;
      return;
    }
    const double gap = (other.anchor - anchor) + (other.offset - offset);
    const double share = theirs / (ours + theirs);
    offset += gap * share;
    squares += other.squares + gap * gap * (ours * share);
  }
  double result(double count) const { return count > 1 ? squares / (count - 1) : kMissing; }
};

// Keeps the exponent apart, so that a part of a window cannot overflow when the whole does not.
struct Product {
  double scaled = 1;
  i64 exponent = 0;

  static Product of(double value) {
    Product product{value};
    product.rescale();
    return product;
  }
  void merge(const Product& other, double, double) {
    scaled *= other.scaled;
    exponent += other.exponent;
    rescale();
  }
  double result(double) const {
    return exponent ? std::ldexp(scaled, int(std::clamp<i64>(exponent, -4096, 4096))) : scaled;
  }

  void rescale() {
    const double size = std::abs(scaled);
    if ((size > 0x1p-500 && size < 0x1p500) || !std::isfinite(size)) return;
    int more = 0;
    scaled = std::frexp(scaled, &more);
    exponent += more;
  }
};

}  // namespace ijby
