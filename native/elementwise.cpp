// The operations on each row for which NumPy would need a second pass: one to find missing values
// or an overflow, or several to choose without a branch.
#include <array>
#include <cmath>
#include <utility>

#include "bind.h"
#include "parallel.h"

namespace ijby {
namespace {

// Reads an array a block at a time as values of T. An array of one value is repeated.
template <class T>
class Operand {
 public:
  Operand(const Array& array, size_t rows) : array_(array) {
    require(array.size == 1 || array.size == rows, "an operand has the wrong length");
    if (array.size != 1) return;
    const T value = visit(array, [](auto values) { return static_cast<T>(values[0]); });
    std::fill_n(block_.begin(), std::min(rows, kBlockRows), value);
  }

  const T* read(size_t begin, size_t count) {
    if (array_.size == 1) return block_.data();
    if (array_.width == sizeof(T) && array_.number == number_of<T>) {
      const T* block = array_.as<T>().data() + begin;
      prefetch_stream(block, count);
      return block;
    }
    visit(array_, [&](auto values) {
      prefetch_stream(values.data() + begin, count);
      std::copy_n(values.data() + begin, count, block_.begin());
    });
    return block_.data();
  }

 private:
  Array array_;
  std::array<T, kBlockRows> block_;
};

// Runs fn(left, right, begin, count) on each block, and returns whether it ever returned true.
template <class T, class Fn>
bool any_block(const Array& a, const Array& b, size_t rows, Fn fn) {
  std::atomic<bool> found = false;
  for_ranges(rows, [&](size_t begin, size_t end) {
    Operand<T> left(a, rows), right(b, rows);
    bool any = false;
    for (size_t count; begin < end; begin += count) {
      count = std::min(kBlockRows, end - begin);
      any |= fn(left.read(begin, count), right.read(begin, count), begin, count);
    }
    if (any) found = true;
  });
  return found;
}

template <class T, class Holds>
IJBY_WIDE bool compare_block(const T* a, const T* b, size_t count, u8* __restrict out) {
  for (size_t k = 0; k < count; ++k) out[k] = Holds{}(a[k], b[k]);
  if constexpr (std::is_floating_point_v<T>) {
    std::conditional_t<sizeof(T) == 4, i32, i64> nans = 0;
    for (size_t k = 0; k < count; ++k) nans |= std::isunordered(a[k], b[k]) ? -1 : 0;
    return nans;
  } else {
    T signs = 0;
    for (size_t k = 0; k < count; ++k) signs |= a[k] | b[k];
    return std::cmp_less(signs, 0);
  }
}

template <class T>
bool compare_as(const Array& a, std::string_view op, const Array& b, Out<u8> out) {
  const auto block = op == "<"    ? compare_block<T, std::less<>>
                     : op == "<=" ? compare_block<T, std::less_equal<>>
                     : op == "==" ? compare_block<T, std::equal_to<>>
                                  : compare_block<T, std::not_equal_to<>>;
  return any_block<T>(a, b, out.size(), [=](auto left, auto right, size_t begin, size_t count) {
    return block(left, right, count, out.data() + begin);
  });
}

// out[k] = a[k] op b[k], for one of Python's six comparisons. Returns whether any value is NaN or a
// negative integer, without which no float and no code is missing.
// Requires: if the types differ, double holds all the values, or int64 if neither is a float.
bool compare(Array a, const char* name, Array b, Out<u8> out) {
  const std::string_view op = name;
  if (op.starts_with('>')) return compare(b, op == ">" ? "<" : "<=", a, out);
  if (a.width == b.width && a.number == b.number) {
    return visit(a, [&]<class T>(In<T>) { return compare_as<T>(a, op, b, out); });
  }
  const bool whole = a.number != Number::Float && b.number != Number::Float;
  return whole ? compare_as<i64>(a, op, b, out) : compare_as<double>(a, op, b, out);
}

// Returns how many bits the widest of the magnitudes on each side takes.
template <class Op>
IJBY_WIDE std::pair<int, int> wrap_block(const i64* a, const i64* b, size_t count,
                                         i64* __restrict out) {
  u64 lefts = 0, rights = 0;
  for (size_t k = 0; k < count; ++k) {
    out[k] = i64(Op{}(u64(a[k]), u64(b[k])));
    lefts |= u64(a[k] ^ (a[k] >> 63));
    rights |= u64(b[k] ^ (b[k] >> 63));
  }
  return {std::bit_width(lefts), std::bit_width(rights)};
}

// out[k] = a[k] op b[k] modulo 2**64, for +, - or *. Returns whether any result may have wrapped,
// which is not to be trusted if a value is beyond int64.
bool wrapping(Array a, const char* name, Array b, Out<i64> out) {
  const char op = name[0];
  const auto block = op == '+'   ? wrap_block<std::plus<>>
                     : op == '-' ? wrap_block<std::minus<>>
                                 : wrap_block<std::multiplies<>>;
  return any_block<i64>(a, b, out.size(), [=](auto left, auto right, size_t begin, size_t count) {
    prefetch_stream(out.data() + begin, count);
    const auto [lefts, rights] = block(left, right, count, out.data() + begin);
    return (op == '*' ? lefts + rights : std::max(lefts, rights)) > 62;
  });
}

template <class T>
IJBY_WIDE void select_block(const u8* flags, const T* yes, const T* no, size_t count, T* out) {
  for (size_t k = 0; k < count; ++k) {
    const T chosen = flags[k] ? T(~T{0}) : T{0};
    out[k] = (yes[k] & chosen) | (no[k] & ~chosen);
  }
}

// out[k] = flags[k] ? yes[k] : no[k], for values of one type. `out` may be `yes` or `no`.
void select(In<u8> flags, Array yes, Array no, OutArray out) {
  require(flags.size() == out.size && yes.width == out.width && no.width == out.width,
          "the choices do not fit the result");
  yes.number = no.number = Number::Unsigned;
  visit_width(out.width, [&]<class T>(T) {
    any_block<T>(yes, no, out.size, [=](auto left, auto right, size_t begin, size_t count) {
      prefetch_stream(static_cast<T*>(out.data) + begin, count);
      select_block(flags.data() + begin, left, right, count, static_cast<T*>(out.data) + begin);
      return false;
    });
  });
}

IJBY_WIDE void round_block(const double* values, size_t count, double scale, bool decimals,
                           double* out) {
  const auto unscaled = [=](double whole) { return decimals ? whole / scale : whole * scale; };
  for (size_t k = 0; k < count; ++k) {
    const double value = values[k], scaled = decimals ? value * scale : value / scale;
    const double nearest = std::rint(scaled);
    out[k] = std::abs(scaled) < 0x1p52 ? unscaled(nearest) : value;
    // Scaling may land on a half that the value was just short of, or just past. Of the two
    // neighbours, take the one that is truly nearer, and the even one only on a tie.
    if (std::abs(scaled - nearest) == 0.5) {
      const double other = unscaled(2 * scaled - nearest);
      if (std::abs(other - value) < std::abs(out[k] - value)) out[k] = other;
    }
  }
}

// Rounds to a multiple of 1 / scale if `decimals`, and otherwise of scale.
void round_floats(In<double> values, double scale, bool decimals, Out<double> out) {
  require(values.size() == out.size(), "the result does not fit the values");
  for_ranges(out.size(), [=](size_t begin, size_t end) {
    round_block(values.data() + begin, end - begin, scale, decimals, out.data() + begin);
  });
}

}  // namespace

void bind_elementwise(nb::module_& module) {
  bind(module, "compare", compare);
  bind(module, "wrapping", wrapping);
  bind(module, "select", select);
  bind(module, "round_floats", round_floats);
}

}  // namespace ijby
