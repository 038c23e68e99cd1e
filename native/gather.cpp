// Moves values by row positions, and makes those positions.
#include <numeric>

#include "bind.h"
#include "parallel.h"

namespace ijby {
namespace {

template <class T, class Row>
void take_as(In<T> values, In<Row> rows, i64 base, T fill, T* out) {
  constexpr size_t kCachedBytes = 1 << 20;
  const bool far = values.size_bytes() > kCachedBytes;
  for_ranges(rows.size(), [=](size_t begin, size_t end) {
    // Without a branch, as rows that match nothing often fall at random.
    const auto address = [=, &fill](size_t k) {
      const size_t row = size_t(i64(rows[k]) - base);
      const auto choice = std::uintptr_t{0} - (row < values.size());
      const auto there = reinterpret_cast<std::uintptr_t>(values.data()) + row * sizeof(T);
      return reinterpret_cast<const T*>((there & choice) |
                                        (reinterpret_cast<std::uintptr_t>(&fill) & ~choice));
    };
    size_t k = begin;
    for (; far && k + kLookahead < end; ++k) {
      prefetch(address(k + kLookahead));
      out[k] = *address(k);
    }
    for (; k < end; ++k) out[k] = *address(k);
  });
}

// out[k] = values[rows[k] - base], or the low bytes of `fill` where that is out of range.
void take(Array values, Array rows, i64 base, u64 fill, OutArray out) {
  require(out.size == rows.size && out.width == values.width, "the result does not fit the rows");
  visit_width(values.width, [&]<class T>(T) {
    const In<T> cells(static_cast<const T*>(values.data), values.size);
    if (rows.width == 4)
      return take_as(cells, rows.as<i32>(), base, T(fill), static_cast<T*>(out.data));
    take_as(cells, rows.as<i64>(), base, T(fill), static_cast<T*>(out.data));
  });
}

// out[rows[k]] = values[k]. Requires: the rows are distinct and in range.
void scatter(Array values, In<i32> rows, OutArray out) {
  require(values.size == rows.size() && out.width == values.width, "values do not fit the rows");
  visit_width(values.width, [&]<class T>(T) {
    const T* from = static_cast<const T*>(values.data);
    T* to = static_cast<T*>(out.data);
    for_ranges(rows.size(), [=](size_t begin, size_t end) {
      for (size_t k = begin; k < end; ++k) {
        if (k + kLookahead < end) prefetch(to + rows[k + kLookahead]);
        to[rows[k]] = from[k];
      }
    });
  });
}

// The sum of the values before each chunk, and then the total.
template <class T, class Size>
std::vector<i64> totals_before(const Chunks& chunks, In<T> values, Size size) {
  std::vector<i64> totals(chunks.count + 1);
  chunks.run([&](size_t chunk, size_t begin, size_t end) {
    i64 total = 0;
    for (size_t k = begin; k < end; ++k) total += size(values[k]);
    totals[chunk + 1] = total;
  });
  std::partial_sum(totals.begin(), totals.end(), totals.begin());
  return totals;
}

// Writes the positions of the flags that are set. Requires: `rows` has exactly that many cells.
void which(In<u8> flags, Out<i32> rows) {
  const Chunks chunks(flags.size());
  const auto before = totals_before(chunks, flags, [](u8 flag) { return flag != 0; });
  require(size_t(before.back()) == rows.size(), "rows have the wrong length");
  chunks.run([&, flags](size_t chunk, size_t begin, size_t) {
    i32* next = rows.data() + before[chunk];
    const i32* const stop = rows.data() + before[chunk + 1];
    for (size_t row = begin; next < stop; ++row) {
      *next = i32(row);
      next += flags[row] != 0;
    }
  });
}

// Writes 0 and then the running totals of `sizes`, and returns the total.
// If that does not fit in 32 bits, the offsets mean nothing.
i64 offsets_of(In<i32> sizes, Out<i32> offsets) {
  require(offsets.size() == sizes.size() + 1, "offsets have the wrong length");
  const Chunks chunks(sizes.size());
  const auto before = totals_before(chunks, sizes, [](i32 size) { return size; });
  offsets[0] = 0;
  chunks.run([&](size_t chunk, size_t begin, size_t end) {
    i64 total = before[chunk];
    for (size_t k = begin; k < end; ++k) offsets[k + 1] = i32(total += sizes[k]);
  });
  return before.back();
}

// Fills segment s of `out` with starts[s], starts[s] + step, ..., or with s if `starts` is empty.
void expand(In<i32> starts, i32 step, In<i32> offsets, Out<i32> out) {
  require(!offsets.empty() && size_t(offsets.back()) == out.size() &&
              (starts.empty() || starts.size() + 1 == offsets.size()),
          "the segments do not fit the result");
  for_ranges(out.size(), [=](size_t at, size_t end) {
    size_t s =
        size_t(std::upper_bound(offsets.begin(), offsets.end(), i64(at)) - offsets.begin()) - 1;
    for (; at < end; ++s) {
      i64 value = (starts.empty() ? i64(s) : starts[s]) + (i64(at) - offsets[s]) * step;
      for (const size_t stop = std::min(end, size_t(offsets[s + 1])); at < stop; ++at) {
        out[at] = i32(value);
        value += step;
      }
    }
  });
}

}  // namespace

void bind_gather(nb::module_& module) {
  bind(module, "take", take);
  bind(module, "scatter", scatter);
  bind(module, "which", which);
  bind(module, "offsets_of", offsets_of);
  bind(module, "expand", expand);
}

}  // namespace ijby
