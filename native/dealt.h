// An item for each row, sorted into buckets within each chunk of rows. A bucket is a piece of each
// chunk, and is worked on within a cache; so is the way between a chunk's rows and their places.
#pragma once

#include <numeric>
#include <vector>

#include "parallel.h"
#include "scratch.h"

namespace ijby {

template <class Item>
class Dealt {
 public:
  // read(begin, end, give) calls give(row, its item, its bucket) for each of those rows.
  template <class Read>
  Dealt(size_t rows, size_t buckets, Read read)
      : chunks_(rows, rows / std::min<size_t>(chunk_rows(), UINT16_MAX) + 1),
        buckets_(buckets),
        starts_(chunks_.count * buckets + 1, u32(rows)),
        places_(rows),
        items_(rows) {
    require(buckets <= UINT16_MAX, "buckets are too many");
    for_chunks<Item>([&](size_t chunk, size_t begin, size_t end, Item* unsorted) {
      std::vector<u32> counts(buckets);
      u32* const next = counts.data();
      u16* const places = places_.data();
      Item* const items = items_.data();
      read(begin, end, [=](size_t row, Item item, size_t bucket) {
        unsorted[row - begin] = item;
        ++next[places[row] = u16(bucket)];
      });
      std::exclusive_scan(next, next + buckets, next, u32(begin));
      std::copy_n(next, buckets, starts_.begin() + chunk * buckets);
      warm(items + begin, end - begin);
      // In one loop, a read of `next` might wait to learn the address of each item's write.
#pragma GCC unroll 4
      for (size_t row = begin; row < end; ++row) places[row] = u16(next[places[row]]++ - begin);
#pragma GCC unroll 4
      for (size_t row = begin; row < end; ++row) items[begin + places[row]] = unsorted[row - begin];
    });
  }

  const Chunks& chunks() const { return chunks_; }
  // That of each row, counted from the start of its chunk.
  const u16* places() const { return places_.data(); }
  // That of each place.
  const Item* items() const { return items_.data(); }
  void drop_items() { items_ = Scratch<Item>(); }

  // Runs fn(place) over a bucket in the order of the rows. `cells` will be used at each place.
  template <class Fn, class... Cells>
  void for_places(size_t bucket, Fn fn, const Cells*... cells) const {
    for (size_t at = bucket; at + 1 < starts_.size(); at += buckets_) {
      warm_piece(at + 2 * buckets_, cells...);
      const size_t end = starts_[at + 1];
#pragma GCC unroll 4
      for (size_t place = starts_[at]; place < end; ++place) fn(place);
    }
  }

  template <class Fn, class... Cells>
  void for_places_backwards(size_t bucket, Fn fn, const Cells*... cells) const {
    for (size_t chunk = chunks_.count; chunk-- > 0;) {
      const size_t at = chunk * buckets_ + bucket, begin = starts_[at];
      if (chunk >= 2) warm_piece(at - 2 * buckets_, cells...);
#pragma GCC unroll 4
      for (size_t end = starts_[at + 1]; end > begin; --end) fn(end - 1);
    }
  }

  // Puts a value for each place in the order of the rows. The two may be one array.
  template <class T>
  void collect(const T* by_place, T* by_row) const {
    for_chunks<T>([=, this](size_t, size_t begin, size_t end, T* __restrict copy) {
      std::copy(by_place + begin, by_place + end, copy);
      const u16* const places = places_.data();
      for_streams(begin, end, [=](size_t row) { by_row[row] = copy[places[row]]; }, places);
    });
  }

  // The inverse, for value_of(row).
  template <class T, class Fn>
  void deal(Fn value_of, T* by_place) const {
    chunks_.run([=, places = places_.data()](size_t, size_t begin, size_t end) {
      T* const mine = by_place + begin;
      warm(mine, end - begin);
      for_streams(begin, end, [=](size_t row) { mine[places[row]] = value_of(row); }, places);
    });
  }

 private:
  template <class... Cells>
  void warm_piece(size_t at, const Cells*... cells) const {
    if (at + 1 < starts_.size()) (warm(cells + starts_[at], starts_[at + 1] - starts_[at]), ...);
  }

  // Runs fn(chunk, begin, end, room for a T for each of its rows).
  template <class T, class Fn>
  void for_chunks(Fn fn) const {
    for_batches(chunks_.count, [&](size_t first, size_t last) {
      const Scratch<T> room(chunks_.start(1));
      for (size_t c = first; c < last; ++c)
        fn(c, chunks_.start(c), chunks_.start(c + 1), room.data());
    });
  }

  Chunks chunks_;
  size_t buckets_;
  std::vector<u32> starts_;  // of each bucket in each chunk
  Scratch<u16> places_;
  Scratch<Item> items_;
};

}  // namespace ijby
