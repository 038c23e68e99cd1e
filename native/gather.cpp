// Moves values by row positions, and makes those positions.
#include <utility>

#include "bind.h"
#include "outflow.h"
#include "parallel.h"

namespace ijby {
namespace {

template <class Row>
IJBY_WIDE std::pair<Row, Row> extent(In<Row> rows) {
  Row low = rows[0], high = rows[0];
  for (const Row row : rows) {
    low = std::min(low, row);
    high = std::max(high, row);
  }
  return {low, high};
}

// `cells + at` if it is inside, and otherwise `other`; with no branch, as gaps fall at random.
template <class T>
T* chosen(bool inside, T* cells, u64 at, T* other) {
  const auto cell = reinterpret_cast<std::uintptr_t>(cells) + at * sizeof(T);
  const auto all = std::uintptr_t{0} - inside;
  return reinterpret_cast<T*>((cell & all) | (reinterpret_cast<std::uintptr_t>(other) & ~all));
}

// How a block of positions lies in an array.
enum class Spread { Near, Onward, Far };

// Runs out[k] = *address(k) over [begin, end), and may ask for the memory of those up to `limit`.
template <class T, class Address>
void copy_cells(size_t begin, size_t end, size_t limit, Spread spread, T* __restrict out,
                Address address) {
  for (size_t stop; begin < end; begin = stop) {
    stop = std::min(begin + kBlockRows, end);
    prefetch_stream(out + begin, stop - begin);
    size_t k = begin;
    if (spread == Spread::Onward) {
      const T *first = address(begin), *last = address(stop - 1);
      if (first < last && last - first < i64(16 * kBlockRows))
        prefetch_stream(first, last - first + 1);
    } else if (spread == Spread::Far) {
      for (; k < std::min(stop, limit - std::min(limit, kLookahead)); ++k) {
        prefetch(address(k + kLookahead));
        out[k] = *address(k);
      }
    }
#pragma GCC unroll 8
    for (; k < stop; ++k) out[k] = *address(k);
  }
}

// `reach` is the least and greatest of the block's rows. With that, the usual block needs no check
// of each row, and one that stays close together, as a filter's does, no prefetching of each.
template <class T, class Row>
void take_block(In<T> values, In<Row> rows, size_t begin, size_t end, std::pair<Row, Row> reach,
                i64 base, T fill, T* out) {
  constexpr size_t kNearBytes = 1 << 19;
  // Addresses are integers here, as a prefetch may be handed one that is out of range.
  const auto origin = reinterpret_cast<std::uintptr_t>(values.data()) - u64(base) * sizeof(T);
  const auto unchecked = [=](size_t k) {
    return reinterpret_cast<const T*>(origin + u64(rows[k]) * sizeof(T));
  };
  const auto checked = [=, blank = &std::as_const(fill)](size_t k) {
    const u64 at = u64(rows[k]) - u64(base);
    return chosen(at < values.size(), values.data(), at, blank);
  };
  const auto [low, high] = reach;
  const bool inside = low >= base && u64(high) - u64(base) < values.size();
  const Spread spread = values.size_bytes() <= kNearBytes               ? Spread::Near
                        : u64(high) - u64(low) > kNearBytes / sizeof(T) ? Spread::Far
                        : inside                                        ? Spread::Onward
                                                                        : Spread::Near;
  if (inside) return copy_cells(begin, end, rows.size(), spread, out, unchecked);
  copy_cells(begin, end, rows.size(), spread, out, checked);
}

// Values, the low bytes of what stands for one that is out of range, and the result.
using Move = std::tuple<Array, u64, OutArray>;

// out[k] = values[rows[k] - base], for several arrays, which share each block of rows in a cache.
void take(const std::vector<Move>& moves, Array rows, i64 base) {
  for (const auto& [values, fill, out] : moves) {
    require(out.size == rows.size && out.width == values.width, "the result does not fit the rows");
  }
  const auto run = [&]<class Row>(In<Row> positions) {
    constexpr size_t kBlock = 4096;
    for_ranges(positions.size(), [&](size_t begin, size_t limit) {
      for (size_t end; begin < limit; begin = end) {
        end = std::min(begin + kBlock, limit);
        prefetch_stream(&positions[begin], end - begin);
        const auto reach = extent(positions.subspan(begin, end - begin));
        for (const Move& move : moves) {
          const Array values = std::get<0>(move);
          visit_width(values.width, [&]<class T>(T) {
            take_block(In<T>(static_cast<const T*>(values.data), values.size), positions, begin,
                       end, reach, base, T(std::get<1>(move)),
                       static_cast<T*>(std::get<2>(move).data));
          });
        }
      }
    });
  };
  rows.width == 8 ? run(rows.as<i64>()) : visit_codes(rows, run);
}

// `take` for values that are each `n` cells. Requires: the rows are in range.
void take_tuples(Array values, size_t n, In<i32> rows, OutArray out) {
  require(out.size == rows.size() * n && out.width == values.width,
          "the result does not fit the rows");
  visit_width(out.width, [&]<class T>(T) {
    const T* const from = static_cast<const T*>(values.data);
    T* const to = static_cast<T*>(out.data);
    for_weighted_ranges(rows.size(), n, [=](size_t begin, size_t end) {
      for (size_t k = begin; k < end; ++k) {
        if (k + kLookahead < end) prefetch(from + size_t(rows[k + kLookahead]) * n);
        for (size_t cell = 0; cell < n; ++cell) to[k * n + cell] = from[size_t(rows[k]) * n + cell];
      }
    });
  });
}

// `take` for packed records, with a result for each of their fields. Requires: the rows are in
// range.
void take_fields(In<u8> records, In<i32> rows, const std::vector<OutArray>& outs) {
  size_t stride = 0;
  for (const OutArray& out : outs) {
    require(out.size == rows.size(), "the results do not fit the rows");
    stride += out.width;
  }
  // A read at random takes as long as several rows do in order.
  for_weighted_ranges(rows.size(), 4, [&](size_t begin, size_t limit) {
    for (size_t end; begin < limit; begin = end) {
      end = std::min(begin + kBlockRows, limit);
      for (const i32 row : rows.subspan(end, std::min(kBlockRows, limit - end)))
        prefetch_far(records.data(), size_t(row) * stride);
      const u8* field = records.data();
      for (const OutArray& out : outs) {
        visit_width(out.width, [=]<class T>(T) {
          T* const to = static_cast<T*>(out.data);
          for (size_t k = begin; k < end; ++k)
            std::memcpy(to + k, field + size_t(rows[k]) * stride, sizeof(T));
        });
        field += out.width;
      }
    }
  });
}

// out[rows[k]] = values[k], or k if there are no values. Rows that are out of range are left out.
// Requires: the others are distinct.
void scatter(std::optional<Array> values, In<i32> rows, OutArray out) {
  require(!values || (values->size == rows.size() && out.width == values->width),
          "values do not fit the rows");
  visit_width(out.width, [&]<class T>(T) {
    const T* from = values ? static_cast<const T*>(values->data) : nullptr;
    T* to = static_cast<T*>(out.data);
    for_ranges(rows.size(), [=, size = out.size](size_t begin, size_t end) {
      constexpr size_t kAhead = 4 * kLookahead;  // most writes hit a line that is already at hand
      T nowhere;
      const auto put_all = [=, blank = &nowhere](auto value_at) {
        const auto put = [=](size_t k) {
          *chosen(u32(rows[k]) < size, to, u32(rows[k]), blank) = value_at(k);
        };
        size_t k = begin;
#pragma GCC unroll 4
        for (; k + kAhead < end; ++k) {
          prefetch(to, u32(rows[k + kAhead]) * sizeof(T));
          put(k);
        }
        for (; k < end; ++k) put(k);
      };
      from ? put_all([=](size_t k) { return from[k]; }) : put_all([](size_t k) { return T(k); });
    });
  });
}

// Copies the parts end to end.
void concatenate(const std::vector<Array>& parts, OutArray out) {
  std::vector<size_t> starts{0};
  for (const Array& part : parts) {
    require(part.width == out.width, "parts differ in width");
    starts.push_back(starts.back() + part.size);
  }
  require(starts.back() == out.size, "the parts do not fit the result");
  const bool is_long = is_beyond_cache(out.size * out.width);
  for_ranges(out.size, [&](size_t begin, size_t end) {
    size_t at = size_t(std::upper_bound(starts.begin(), starts.end(), begin) - starts.begin()) - 1;
    for (; begin < end; begin = starts[++at]) {
      const u8* from = static_cast<const u8*>(parts[at].data) + (begin - starts[at]) * out.width;
      u8* to = static_cast<u8*>(out.data) + begin * out.width;
      const size_t bytes = (std::min(end, starts[at + 1]) - begin) * out.width;
      if (is_long && bytes >= 64 * kLineBytes) {
        send_bytes(from, bytes, to);
      } else {
        std::copy_n(from, bytes, to);
      }
    }
  });
}

void fill(Array value, OutArray out) {
  require(value.size == 1 && value.width == out.width, "the value does not fit the result");
  visit_width(out.width, [&]<class T>(T) {
    parallel_fill(Out<T>(static_cast<T*>(out.data), out.size), *static_cast<const T*>(value.data));
  });
}

// Writes 0 and then the running totals of `sizes`, and returns the total.
// If that does not fit in 32 bits, the offsets mean nothing.
i64 offsets_of(In<i32> sizes, Out<i32> offsets) {
  require(offsets.size() == sizes.size() + 1, "offsets have the wrong length");
  const auto size_of = [=](size_t k) { return sizes[k]; };
  return write_offsets(offsets, size_of, size_of);
}

// Fills segment s of `out` with starts[s], starts[s] + step, ..., or with s if `starts` is empty.
template <class T>
void expand_as(In<i32> starts, i32 step, In<i32> offsets, Out<T> out) {
  require(!offsets.empty() && size_t(offsets.back()) == out.size() &&
              (starts.empty() || starts.size() + 1 == offsets.size()),
          "the segments do not fit the result");
  for_ranges(out.size(), [=](size_t at, size_t end) {
    size_t s =
        size_t(std::upper_bound(offsets.begin(), offsets.end(), i64(at)) - offsets.begin()) - 1;
    for (; at < end; ++s) {
      const i64 value = (starts.empty() ? i64(s) : starts[s]) + (i64(at) - offsets[s]) * step;
      const size_t stop = std::min(end, size_t(offsets[s + 1]));
      if (step == 0) {
        std::fill(out.begin() + at, out.begin() + stop, T(value));
      } else {
        for (u32 next = u32(value); at < stop; ++at, next += u32(step)) out[at] = T(next);
      }
      at = stop;
    }
  });
}

void expand(In<i32> starts, i32 step, In<i32> offsets, OutArray out) {
  const auto run = [&](auto cells) { expand_as(starts, step, offsets, cells); };
  out.width == 1 ? run(out.as<i8>()) : out.width == 2 ? run(out.as<i16>()) : run(out.as<i32>());
}

}  // namespace

void bind_gather(nb::module_& module) {
  bind(module, "take", take);
  bind(module, "take_tuples", take_tuples);
  bind(module, "take_fields", take_fields);
  bind(module, "scatter", scatter);
  bind(module, "concatenate", concatenate);
  bind(module, "fill", fill);
  bind(module, "offsets_of", offsets_of);
  bind(module, "expand", expand);
}

}  // namespace ijby
