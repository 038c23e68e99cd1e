// The rows that pass some tests, as a bit for each. Columns are copied straight through the bits,
// eight values at a time, so a filter writes neither flags nor positions.
#include <nanobind/stl/string_view.h>

#include <array>
#include <numeric>

#include "bind.h"
#include "parallel.h"
#include "scratch.h"

namespace ijby {
namespace {

// A column, one of Python's six comparisons, and one value of the column's type. Missing fails.
using Test = std::tuple<Column, std::string_view, Array>;

struct Differs {
  template <class T>
  bool operator()(T a, T b) const {
    return (a < b) | (a > b);
  }
};

template <class Holds, class T>
IJBY_WIDE void apply(const T* values, T value, const u8* mask, size_t size, u8* __restrict passes) {
  for (size_t k = 0; k < size; ++k) passes[k] &= Holds{}(values[k], value);
  if (!mask) return;
  for (size_t k = 0; k < size; ++k) passes[k] &= !mask[k];
}

void apply(const Test& test, size_t begin, size_t size, u8* passes) {
  const std::string_view op = std::get<1>(test);
  const Column column = std::get<0>(test);
  visit(column.values, [&]<class T>(In<T> values) {
    const auto block = op == "<"    ? apply<std::less<>, T>
                       : op == "<=" ? apply<std::less_equal<>, T>
                       : op == ">"  ? apply<std::greater<>, T>
                       : op == ">=" ? apply<std::greater_equal<>, T>
                       : op == "==" ? apply<std::equal_to<>, T>
                                    : apply<Differs, T>;
    prefetch_stream(&values[begin], size);
    block(&values[begin], std::get<2>(test).as<T>()[0], column.mask ? column.mask + begin : nullptr,
          size, passes);
  });
}

// Packs each eight flags into a byte, and returns how many are set.
IJBY_WIDE size_t pack_bits(const u8* flags, size_t bytes, u8* __restrict bits) {
  size_t count = 0;
  for (size_t at = 0; at < bytes; ++at) {
    u64 eight;
    std::memcpy(&eight, flags + 8 * at, 8);
    constexpr bool kLittle = std::endian::native == std::endian::little;
    bits[at] = u8(eight * (kLittle ? 0x0102040810204080 : 0x8040201008040201) >> 56);
    count += size_t(std::popcount(bits[at]));
  }
  return count;
}

// Values move in lanes of at most four bytes, so one of eight bytes takes two of a vector's eight.
template <class T>
using Lane = std::conditional_t<sizeof(T) == 8, u32, T>;
template <class T>
constexpr size_t kStepRows = sizeof(T) == 8 ? 4 : 8;

// For the bits of each step, the lanes of the rows that are set.
template <class T>
constexpr auto kLanes = [] {
  constexpr size_t kEach = 8 / kStepRows<T>;
  std::array<std::array<Lane<T>, 8>, 1 << kStepRows<T>> table{};
  for (size_t bits = 0; bits < table.size(); ++bits) {
    for (size_t lane = 0, count = 0; lane < 8; ++lane) {
      if (bits >> lane / kEach & 1) table[bits][count++] = Lane<T>(lane);
    }
  }
  return table;
}();

// Copies the values of one step whose bits are set, and after them some that mean nothing.
template <class T>
[[gnu::always_inline]] inline size_t copy_step(const T* values, unsigned bits, T* out) {
#if defined(__GNUC__) && !defined(__clang__)
  typedef Lane<T> Lanes __attribute__((vector_size(8 * sizeof(Lane<T>))));
  Lanes lanes, picks;
  std::memcpy(&lanes, values, sizeof lanes);
  std::memcpy(&picks, &kLanes<T>[bits], sizeof picks);
  lanes = __builtin_shuffle(lanes, picks);
  std::memcpy(out, &lanes, sizeof lanes);
#else
  constexpr size_t kEach = 8 / kStepRows<T>;
  for (size_t k = 0; k < kStepRows<T>; ++k) out[k] = values[kLanes<T>[bits][k * kEach] / kEach];
#endif
  return size_t(std::popcount(bits));
}

// Fills `out` with the values whose bits are set.
template <class T>
IJBY_WIDE void copy_set(const u8* bits, const T* values, Out<T> out) {
  T* to = out.data();
  T* const end = to + out.size();
  for (; end - to >= 8; values += 8) {  // so at least 8 values are left
    const unsigned set = *bits++;
    if constexpr (kStepRows<T> == 8) {
      to += copy_step(values, set, to);
    } else {
      to += copy_step(values, set & 15, to);
      to += copy_step(values + 4, set >> 4, to);
    }
  }
  for (; to < end; values += 8) {
    for (unsigned set = *bits++; set; set &= set - 1) *to++ = values[std::countr_zero(set)];
  }
}

// Fills `rows` with the positions of the bits that are set, counted from `row`.
IJBY_WIDE void list_set(const u8* bits, u32 row, Out<i32> rows) {
  size_t at = 0;
  for (; at + 8 <= rows.size(); row += 8) {
    const unsigned set = *bits++;
    const u32* __restrict found = kLanes<u32>[set].data();
    i32* __restrict out = rows.data() + at;
#pragma GCC unroll 1  // or it is unrolled before it can become one vector instruction
    for (size_t k = 0; k < 8; ++k) out[k] = i32(found[k] + row);
    at += size_t(std::popcount(set));
  }
  for (; at < rows.size(); row += 8) {
    for (unsigned set = *bits++; set; set &= set - 1) rows[at++] = i32(row) + std::countr_zero(set);
  }
}

class Sieve {
 public:
  explicit Sieve(const std::vector<Test>& tests)
      : rows_(std::get<0>(tests.at(0)).size()),
        bits_((rows_ + 7) / 8),
        chunks_(bits_.size(), std::min(rows_ / chunk_rows(), bits_.size())),
        before_(chunks_.count + 1) {
    for (const auto& [column, op, value] : tests) {
      require(column.size() == rows_ && value.size == 1, "a test does not fit the rows");
    }
    chunks_.run([&](size_t chunk, size_t first, size_t last) {
      std::array<u8, 4 * kBlockRows> passes;
      size_t count = 0;
      for (size_t bytes; first < last; first += bytes) {
        bytes = std::min(passes.size() / 8, last - first);
        const size_t size = std::min(8 * bytes, rows_ - 8 * first);
        std::fill(std::fill_n(passes.begin(), size, 1), passes.begin() + 8 * bytes, 0);
        for (const Test& test : tests) apply(test, 8 * first, size, passes.data());
        count += pack_bits(passes.data(), bytes, &bits_[first]);
      }
      before_[chunk + 1] = count;
    });
    std::partial_sum(before_.begin(), before_.end(), before_.begin());
  }

  size_t count() const { return before_.back(); }

  void list(Out<i32> rows) const {
    require(rows.size() == count(), "rows have the wrong length");
    chunks_.run([&](size_t chunk, size_t first, size_t) {
      list_set(bits_.data() + first, u32(8 * first), share(chunk, rows));
    });
  }

  // Copies the values that pass, from each array to its partner.
  void copy(const std::vector<std::tuple<Array, OutArray>>& moves) const {
    for (const auto& [values, out] : moves) {
      require(values.size == rows_ && out.size == count() && out.width == values.width,
              "arrays do not fit the sieve");
    }
    chunks_.run([&](size_t chunk, size_t first, size_t) {
      for (const auto& move : moves) {
        visit_width(std::get<0>(move).width, [&]<class T>(T) {
          const Out<T> out(static_cast<T*>(std::get<1>(move).data), count());
          const T* values = static_cast<const T*>(std::get<0>(move).data);
          copy_set(bits_.data() + first, values + 8 * first, share(chunk, out));
        });
      }
    });
  }

 private:
  template <class T>
  Out<T> share(size_t chunk, Out<T> out) const {
    return out.subspan(before_[chunk], before_[chunk + 1] - before_[chunk]);
  }

  size_t rows_;
  Scratch<u8> bits_;
  Chunks chunks_;  // of the bytes of `bits_`
  std::vector<size_t> before_;
};

}  // namespace

void bind_sieve(nb::module_& module) {
  using Unlocked = nb::call_guard<nb::gil_scoped_release>;
  nb::class_<Sieve>(module, "Sieve")
      .def(nb::init<const std::vector<Test>&>(), Unlocked())
      .def_prop_ro("count", &Sieve::count)
      .def("list", &Sieve::list, Unlocked())
      .def("copy", &Sieve::copy, Unlocked());
}

}  // namespace ijby
