// Moves values by row positions, and makes those positions.
#include <array>
#include <numeric>

#include "bind.h"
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
  const auto blank = reinterpret_cast<std::uintptr_t>(&fill);
  const auto unchecked = [=](size_t k) {
    return reinterpret_cast<const T*>(origin + u64(rows[k]) * sizeof(T));
  };
  const auto checked = [=](size_t k) {  // without a branch, as gaps often fall at random
    const auto inside = std::uintptr_t{0} - (u64(rows[k]) - u64(base) < values.size());
    return reinterpret_cast<const T*>(((origin + u64(rows[k]) * sizeof(T)) & inside) |
                                      (blank & ~inside));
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
  rows.width == 4 ? run(rows.as<i32>()) : run(rows.as<i64>());
}

// out[rows[k]] = values[k], or k if there are no values.
// Requires: the rows are distinct and in range.
void scatter(std::optional<Array> values, In<i32> rows, OutArray out) {
  require(!values || (values->size == rows.size() && out.width == values->width),
          "values do not fit the rows");
  visit_width(out.width, [&]<class T>(T) {
    const T* from = values ? static_cast<const T*>(values->data) : nullptr;
    T* to = static_cast<T*>(out.data);
    for_ranges(rows.size(), [=](size_t begin, size_t end) {
      const auto put = [=](size_t k) {
        prefetch(to + rows[std::min(k + kLookahead, end - 1)]);
        to[rows[k]] = from ? from[k] : T(k);
      };
      from ? for_streams(begin, end, put, rows.data(), from)
           : for_streams(begin, end, put, rows.data());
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
  for_ranges(out.size, [&](size_t begin, size_t end) {
    size_t at = size_t(std::upper_bound(starts.begin(), starts.end(), begin) - starts.begin()) - 1;
    for (; begin < end; begin = starts[++at]) {
      std::copy_n(static_cast<const u8*>(parts[at].data) + (begin - starts[at]) * out.width,
                  (std::min(end, starts[at + 1]) - begin) * out.width,
                  static_cast<u8*>(out.data) + begin * out.width);
    }
  });
}

void fill(Array value, OutArray out) {
  require(value.size == 1 && value.width == out.width, "the value does not fit the result");
  visit_width(out.width, [&]<class T>(T) {
    parallel_fill(Out<T>(static_cast<T*>(out.data), out.size), *static_cast<const T*>(value.data));
  });
}

// The sum of the values before each chunk, and then the total.
template <class T, class Sum>
std::vector<i64> totals_before(const Chunks& chunks, In<T> values, Sum sum) {
  std::vector<i64> totals(chunks.count + 1);
  chunks.run([&](size_t chunk, size_t begin, size_t end) {
    totals[chunk + 1] = i64(sum(values.subspan(begin, end - begin)));
  });
  std::partial_sum(totals.begin(), totals.end(), totals.begin());
  return totals;
}

// For each byte, the positions of its set bits.
constexpr auto kSetBits = [] {
  std::array<std::array<i32, 8>, 256> table{};
  for (size_t byte = 0; byte < 256; ++byte) {
    for (i32 bit = 0, count = 0; bit < 8; ++bit) {
      if (byte >> bit & 1) table[byte][size_t(count++)] = bit;
    }
  }
  return table;
}();

IJBY_WIDE size_t count_within(In<u8> flags) {
  constexpr size_t kRun = 224;  // a whole number of vectors, whose count fits in a byte
  size_t count = 0, at = 0;
  for (; at + kRun <= flags.size(); at += kRun) {
    u8 set = 0;
    for (const u8 flag : flags.subspan(at).first<kRun>()) set += flag != 0;
    count += set;
  }
  for (const u8 flag : flags.subspan(at)) count += flag != 0;
  return count;
}

i64 count_set(In<u8> flags) {
  return totals_before(Chunks(flags.size()), flags, count_within).back();
}

// Fills `rows` with the positions of the flags that are set, from `row` on.
IJBY_WIDE void list_set(const u8* flags, size_t row, Out<i32> rows) {
  size_t at = 0;
  if constexpr (std::endian::native == std::endian::little) {
    for (; at + 8 <= rows.size(); row += 8) {  // so at least 8 flags are left
      constexpr u64 kLowBits = 0x7f7f7f7f7f7f7f7f;
      u64 eight;
      std::memcpy(&eight, flags + row, 8);
      const u64 ones = ((((eight & kLowBits) + kLowBits) | eight) & ~kLowBits) >> 7;
      const i32* __restrict found = kSetBits[ones * 0x0102040810204080 >> 56].data();
      i32* __restrict out = rows.data() + at;
#pragma GCC unroll 1  // or it is unrolled before it can become one vector instruction
      for (size_t k = 0; k < 8; ++k) out[k] = found[k] + i32(row);
      at += ones * 0x0101010101010101 >> 56;
    }
  }
  for (; at < rows.size(); ++row) {
    rows[at] = i32(row);
    at += flags[row] != 0;
  }
}

// Writes the positions of the flags that are set. Requires: `rows` has exactly that many cells.
void which(In<u8> flags, Out<i32> rows) {
  const Chunks chunks(flags.size());
  const auto before = totals_before(chunks, flags, count_within);
  require(size_t(before.back()) == rows.size(), "rows have the wrong length");
  chunks.run([&](size_t chunk, size_t begin, size_t) {
    const size_t first = size_t(before[chunk]), count = size_t(before[chunk + 1]) - first;
    list_set(flags.data(), begin, rows.subspan(first, count));
  });
}

// Writes 0 and then the running totals of `sizes`, and returns the total.
// If that does not fit in 32 bits, the offsets mean nothing.
i64 offsets_of(In<i32> sizes, Out<i32> offsets) {
  require(offsets.size() == sizes.size() + 1, "offsets have the wrong length");
  const Chunks chunks(sizes.size());
  const auto before = totals_before(chunks, sizes, [](In<i32> part) {
    return std::accumulate(part.begin(), part.end(), i64{0});
  });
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
      const i64 value = (starts.empty() ? i64(s) : starts[s]) + (i64(at) - offsets[s]) * step;
      const size_t stop = std::min(end, size_t(offsets[s + 1]));
      for (u32 next = u32(value); at < stop; ++at, next += u32(step)) out[at] = i32(next);
    }
  });
}

}  // namespace

void bind_gather(nb::module_& module) {
  bind(module, "take", take);
  bind(module, "scatter", scatter);
  bind(module, "concatenate", concatenate);
  bind(module, "fill", fill);
  bind(module, "count_set", count_set);
  bind(module, "which", which);
  bind(module, "offsets_of", offsets_of);
  bind(module, "expand", expand);
}

}  // namespace ijby
