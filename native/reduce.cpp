// The terms and states of each reduction, for fold.h. States of the same slot combine in the same
// way, whether they come from threads or machines.
#include <cmath>
#include <limits>
#include <utility>

#include "fold.h"

namespace ijby {
namespace {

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

// Python holds states as bytes.
template <class M>
Out<typename M::State> states_in(Out<u8> bytes, const Labels& labels) {
  require(bytes.size() == labels.slots * sizeof(typename M::State), "states have the wrong length");
  return {reinterpret_cast<typename M::State*>(bytes.data()), labels.slots};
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
  reduce(monoid, labels, states_in<M>(out, labels), [=](size_t first, size_t size, auto use) {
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
    std::array<double, kBlockRows> xs;
    visit(column.values, [&](auto values) {
      read_ranked(&values[first], column.mask ? column.mask + first : nullptr, size, sign,
                  xs.data());
    });
    use([&](size_t k, u32) { return xs[k]; });
  };
  const auto run = [&]<class M>(M monoid) {
    reduce(monoid, labels, states_in<M>(states, labels), terms);
  };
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
}

}  // namespace ijby
