// The slot of each row. Slots are worked out a block at a time, so a sum by group writes none.
#pragma once

#include "key.h"

namespace ijby {

// A row's slot is its word in `key`, or without a key the segment of `offsets` that it lies in.
// Requires: each is less than `slots`.
struct Labels {
  Key key;
  In<i32> offsets;
  size_t slots = 0;

  size_t size() const { return key.empty() ? size_t(offsets.back()) : key[0].column.size(); }
};

template <>
struct FromTuple<Labels> {
  using Parts = std::tuple<Key, In<i32>, size_t>;
  static Labels make(Key key, In<i32> offsets, size_t slots) {
    if (key.empty()) {
      require(offsets.size() == slots + 1, "segments do not fit the slots");
    } else {
      rows_of(key);
    }
    return {std::move(key), offsets, slots};
  }
};

// Runs fn(first_row, slots) over blocks that cover [begin, end), on this thread.
template <class Fn>
void for_blocks(const Labels& labels, size_t begin, size_t end, Fn&& fn) {
  if (!labels.key.empty()) return for_blocks<u32>(labels.key, begin, end, fn);
  const In<i32> ends = labels.offsets.subspan(1);
  size_t segment = std::upper_bound(ends.begin(), ends.end(), i64(begin)) - ends.begin();
  std::array<u32, kBlockRows> block;
  for (size_t stop; begin < end; begin = stop) {
    stop = std::min(begin + kBlockRows, end);
    for (size_t row = begin; row < stop;) {
      while (size_t(ends[segment]) <= row) ++segment;
      for (const size_t last = std::min(stop, size_t(ends[segment])); row < last; ++row) {
        block[row - begin] = u32(segment);
      }
    }
    fn(begin, In<u32>(block.data(), stop - begin));
  }
}

// Runs fn(row, slot) for each row in [begin, end), on this thread. It writes each row of `outs`.
template <class Fn, class... T>
void for_rows(const Labels& labels, size_t begin, size_t end, Fn fn, T*... outs) {
  for_blocks(labels, begin, end, [=](size_t first, In<u32> slots) {
    (prefetch_stream(outs + first, slots.size()), ...);
    const size_t size = slots.size();
#pragma GCC unroll 4
    for (size_t k = 0; k < size; ++k) fn(first + k, slots[k]);
  });
}

// Arrays, each with the one that takes its values.
using Moves = std::vector<std::tuple<Array, OutArray>>;

// Runs fn(from, to) for each, with pointers to the unsigned type of its width.
template <class Fn>
void for_moves(const Moves& moves, Fn fn) {
  for (const auto& move : moves) {
    visit_width(std::get<0>(move).width, [&]<class T>(T) {
      fn(static_cast<const T*>(std::get<0>(move).data), static_cast<T*>(std::get<1>(move).data));
    });
  }
}

// Moves from tables that have an entry for each slot.
using Lookups = Moves;

inline void check_lookups(const Lookups& lookups, const Labels& labels, size_t rows) {
  for (const auto& [table, out] : lookups) {
    require(table.size >= labels.slots && out.size == rows && out.width == table.width,
            "a table does not fit the labels");
  }
}

// Writes the entries of some slots, from row `first` on.
inline void look_up_block(const Lookups& lookups, size_t first, In<u32> slots) {
  for_moves(lookups, [=]<class T>(const T* from, T* out) {
    T* __restrict const to = out + first;
    const u32* const at = slots.data();
    const size_t size = slots.size();
    prefetch_stream(to, size);
#pragma GCC unroll 8
    for (size_t k = 0; k < size; ++k) to[k] = from[at[k]];
  });
}

}  // namespace ijby
