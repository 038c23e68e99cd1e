// Work that needs each group's values side by side: segment s is [offsets[s], offsets[s + 1]).
#include "bind.h"
#include "parallel.h"

namespace ijby {
namespace {

void require_segments(In<i32> offsets, size_t rows, size_t results) {
  require(!offsets.empty() && size_t(offsets.back()) == rows && results == rows,
          "the segments do not fit the values");
}

// Running totals of float64 or int64, passing over missing values. Returns false on overflow.
bool running_sum(Column column, In<i32> offsets, OutArray out) {
  require_segments(offsets, column.size(), out.size);
  std::atomic<bool> fits{true};
  const auto run = [&]<class T>(In<T> values) {
    const Out<T> totals = out.as<T>();
    for_segments(offsets, [&](size_t, size_t begin, size_t end) {
      T total = 0;
      for (size_t r = begin; r < end; ++r) {
        totals[r] = values[r];
        if (is_missing(values[r], column.mask, r)) continue;
        if constexpr (std::is_integral_v<T>) {
          const T next = T(u64(total) + u64(values[r]));
          if (((total ^ next) & (values[r] ^ next)) < 0) fits = false;
          totals[r] = total = next;
        } else {
          totals[r] = total += values[r];
        }
      }
    });
  };
  if (column.values.number == Number::Float) {
    run(column.values.as<double>());
  } else {
    run(column.values.as<i64>());
  }
  return fits;
}

void running_product(In<double> values, In<i32> offsets, Out<double> out) {
  require_segments(offsets, values.size(), out.size());
  for_segments(offsets, [=](size_t, size_t begin, size_t end) {
    double product = 1;
    for (size_t r = begin; r < end; ++r) {
      out[r] = values[r] != values[r] ? values[r] : product *= values[r];
    }
  });
}

// Writes the row of the least or greatest value so far, or -1 where the row's own is missing.
void running_extreme(Column column, In<i32> offsets, bool greatest, Out<i32> rows) {
  require_segments(offsets, column.size(), rows.size());
  visit(column.values, [&]<class T>(In<T> values) {
    for_segments(offsets, [=](size_t, size_t begin, size_t end) {
      i32 best = -1;
      for (size_t r = begin; r < end; ++r) {
        rows[r] = -1;
        if (is_missing(values[r], column.mask, r)) continue;
        if (best < 0 || (greatest ? values[r] > values[best] : values[r] < values[best]))
          best = i32(r);
        rows[r] = best;
      }
    });
  });
}

// Writes, for each place, the place that is `lag` earlier in its segment, or -1.
void lagged_places(In<i32> offsets, i64 lag, Out<i32> places) {
  require_segments(offsets, places.size(), places.size());
  for_segments(offsets, [=](size_t, size_t begin, size_t end) {
    for (size_t k = begin; k < end; ++k) {
      const i64 from = i64(k) - lag;
      places[k] = from >= i64(begin) && from < i64(end) ? i32(from) : -1;
    }
  });
}

}  // namespace

void bind_segments(nb::module_& module) {
  bind(module, "running_sum", running_sum);
  bind(module, "running_product", running_product);
  bind(module, "running_extreme", running_extreme);
  bind(module, "lagged_places", lagged_places);
}

}  // namespace ijby
