#include "key.h"

#include <limits>

namespace ijby {
namespace {

template <class Digit, class T, class Word>
IJBY_WIDE void add_digits(const T* values, const u8* mask, const Field& field, Out<Word> words) {
  const Digit flip = Digit(field.flip), low = Digit(field.low), limit = Digit(field.limit);
  const Word missing = Word(field.missing), weight = Word(field.weight);
  const auto digit = [&](size_t r) {
    return Word(std::min(Digit((Digit(ordered_bits(values[r])) ^ flip) - low), limit));
  };
  Word* __restrict out = words.data();
  prefetch_stream(values, words.size());
  if (std::is_floating_point_v<T> || mask) {
    for (size_t r = 0; r < words.size(); ++r) {
      const Word present = digit(r);
      out[r] += (is_missing(values[r], mask, r) ? missing : present) * weight;
    }
  } else if (weight == 1) {
    for (size_t r = 0; r < words.size(); ++r) out[r] += digit(r);
  } else {
    for (size_t r = 0; r < words.size(); ++r) out[r] += digit(r) * weight;
  }
}

template <class Word>
void pack_as(const Key& key, size_t begin, Out<Word> words) {
  std::fill(words.begin(), words.end(), 0);
  for (const Field& field : key) {
    const u8* mask = field.column.mask ? field.column.mask + begin : nullptr;
    visit(field.column.values, [&]<class T>(In<T> values) {
      // A narrow digit of narrow values needs only the low half of each step.
      if constexpr (sizeof(T) <= 4) {
        if (field.limit >> 31 == 0) return add_digits<u32>(&values[begin], mask, field, words);
      }
      add_digits<u64>(&values[begin], mask, field, words);
    });
  }
}

struct Bounds {
  u64 low = std::numeric_limits<u64>::max();
  u64 high = 0;
  bool missing = false;
};

template <class T>
IJBY_WIDE Bounds bounds_of(In<T> values, const u8* mask) {
  if (std::is_integral_v<T> && !mask && !values.empty()) {
    // Four streams get more of memory's bandwidth than one.
    const size_t part = values.size() / 4;
    T low = values[0], high = values[0];
    for (size_t r = 0; r < part; ++r) {
      const T a = values[r], b = values[part + r], c = values[2 * part + r],
              d = values[3 * part + r];
      low = std::min(low, std::min(std::min(a, b), std::min(c, d)));
      high = std::max(high, std::max(std::max(a, b), std::max(c, d)));
    }
    for (const T value : values.subspan(4 * part)) {
      low = std::min(low, value);
      high = std::max(high, value);
    }
    return {ordered_bits(low), ordered_bits(high), false};
  }
  if constexpr (std::is_floating_point_v<T>) {
    // A lane for each of several values, which lets a compiler use vectors without reordering.
    constexpr size_t kLanes = 64 / sizeof(T);
    constexpr T kInfinity = std::numeric_limits<T>::infinity();
    std::array<T, kLanes> lows, highs, gaps{};
    lows.fill(kInfinity);
    highs.fill(-kInfinity);
    const auto see = [&](size_t lane, T value) {
      lows[lane] = value < lows[lane] ? value : lows[lane];
      highs[lane] = value > highs[lane] ? value : highs[lane];
      gaps[lane] = value != value ? value : gaps[lane];
    };
    size_t r = 0;
    for (; r + kLanes <= values.size(); r += kLanes) {
      prefetch_stream(&values[r], kLanes);
#pragma GCC unroll 1
      for (size_t lane = 0; lane < kLanes; ++lane) see(lane, values[r + lane]);
    }
    for (; r < values.size(); ++r) see(0, values[r]);
    const T low = std::ranges::min(lows), high = std::ranges::max(highs);
    const bool missing = std::ranges::any_of(gaps, [](T gap) { return gap != gap; });
    return low > high ? Bounds{.missing = missing}
                      : Bounds{ordered_bits(low), ordered_bits(high), missing};
  }
  using Limits = std::numeric_limits<T>;
  T low = Limits::max(), high = Limits::lowest();
  u8 any = 0;
  if constexpr (std::is_integral_v<T>) {
    for (size_t r = 0; r < values.size(); ++r) {
      const T gap = T(T{0} - T(mask[r] != 0)), value = T(values[r] & ~gap);
      low = std::min(low, T(value | (gap & Limits::max())));
      high = std::max(high, T(value | (gap & Limits::lowest())));
      any |= mask[r];
    }
  }
  return low > high ? Bounds{.missing = any != 0}
                    : Bounds{ordered_bits(low), ordered_bits(high), any != 0};
}

// The least and greatest ordered bits of the values present (least > greatest when there is none),
// and whether any is missing.
std::tuple<u64, u64, bool> bounds(Column column) {
  const Chunks chunks(column.size());
  std::vector<Bounds> parts(chunks.count);
  visit(column.values, [&](auto values) {
    chunks.run([&](size_t chunk, size_t begin, size_t end) {
      parts[chunk] = bounds_of(values.subspan(begin, end - begin),
                               column.mask ? column.mask + begin : nullptr);
    });
  });
  Bounds all;
  for (const Bounds& part : parts) {
    all = {std::min(all.low, part.low), std::max(all.high, part.high), all.missing || part.missing};
  }
  return {all.low, all.high, all.missing};
}

template <class T>
IJBY_WIDE bool values_ascend(In<T> values, const u8* mask) {
  u8 descends = 0;
  if (std::is_integral_v<T> && !mask) {
    for (size_t r = 1; r < values.size(); ++r) descends |= values[r - 1] > values[r];
    return !descends;
  }
  for (size_t r = 1; r < values.size(); ++r) {
    const bool after_gap = is_missing(values[r - 1], mask, r - 1);
    const bool present = !is_missing(values[r], mask, r);
    descends |= present & (after_gap | (values[r - 1] > values[r]));
  }
  return !descends;
}

// Whether the values are in order, with any missing last.
bool column_ascends(Column column) {
  std::atomic<bool> sorted{true};
  visit(column.values, [&](auto values) {
    for_ranges(values.size(), [&](size_t begin, size_t end) {
      begin -= begin > 0;
      const u8* mask = column.mask ? column.mask + begin : nullptr;
      if (sorted && !values_ascend(values.subspan(begin, end - begin), mask)) sorted = false;
    });
  });
  return sorted;
}

bool ascends(const Key& key) {
  std::atomic<bool> sorted{true};
  for_ranges(rows_of(key), [&](size_t begin, size_t end) {
    if (!sorted) return;
    u64 before = 0;
    for_blocks<u64>(key, begin - (begin > 0), end, [&](size_t, In<u64> words) {
      if (before > words[0] || !std::is_sorted(words.begin(), words.end())) sorted = false;
      before = words.back();
    });
  });
  return sorted;
}

// Sets the flags of `size` rows, each of which has one before it, and tells whether any descends.
template <class T>
IJBY_WIDE bool mark_block(const T* values, const u8* mask, size_t size, u8* __restrict flags) {
  u8 descends = 0;
  const auto mark = [&](size_t r, bool less, bool greater) {
    descends |= less & !flags[r];
    flags[r] |= less | greater;
  };
  if (std::is_integral_v<T> && !mask) {
    for (size_t r = 0; r < size; ++r) mark(r, values[r + 1]<values[r], values[r + 1]> values[r]);
    return descends;
  }
  for (size_t r = 0; r < size; ++r) {
    const bool was_gap = is_missing(values[r], mask, r);
    const bool is_gap = is_missing(values[r + 1], mask, r + 1);
    mark(r, (!is_gap) & (was_gap | (values[r + 1] < values[r])),
         (!was_gap) & (is_gap | (values[r + 1] > values[r])));
  }
  return descends;
}

// Sets the flag of each row that differs from the one before, and clears none. Returns whether the
// values ascend, missing last, between the flags that were already set.
bool mark_changes(Column column, Out<u8> flags) {
  require(flags.size() == column.size(), "flags have the wrong length");
  std::atomic<bool> sorted{true};
  visit(column.values, [&](auto values) {
    for_ranges(std::max<size_t>(flags.size(), 1) - 1, [&](size_t begin, size_t end) {
      const u8* mask = column.mask ? column.mask + begin : nullptr;
      if (mark_block(values.data() + begin, mask, end - begin, flags.data() + begin + 1)) {
        sorted = false;
      }
    });
  });
  return sorted;
}

}  // namespace

size_t rows_of(const Key& key) {
  require(!key.empty(), "a key has no field");
  for (const Field& field : key) {
    require(field.column.size() == key[0].column.size(), "a key's fields differ in length");
  }
  return key[0].column.size();
}

void pack(const Key& key, size_t begin, Out<u64> words) { pack_as(key, begin, words); }
void pack(const Key& key, size_t begin, Out<u32> words) { pack_as(key, begin, words); }

void bind_key(nb::module_& module) {
  bind(module, "bounds", bounds);
  bind(module, "column_ascends", column_ascends);
  bind(module, "ascends", ascends);
  bind(module, "mark_changes", mark_changes);
}

}  // namespace ijby
