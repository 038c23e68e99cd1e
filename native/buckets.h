// Deals rows into a few hundred buckets, each small enough to be worked on within a cache. Two
// passes through memory in streams cost less than one at random.
#pragma once

#include <utility>
#include <vector>

#include "parallel.h"

namespace ijby {

// There are too many streams for the processor to follow, so each asks for its own next line.
template <class T>
T& streamed(T* cells, size_t place) {
  prefetch(cells + place, 128);
  return cells[place];
}

// The place of each row when they are put in buckets, keeping their order within each.
class Buckets {
 public:
  // count_rows(begin, end, counts) adds one to the count of each of those rows' buckets.
  template <class Fn>
  Buckets(size_t rows, size_t count, Fn&& count_rows)
      : chunks_(rows, std::min(rows / chunk_rows(), 4 * thread_limit())),
        starts_(chunks_.count),
        offsets_(count + 1) {
    chunks_.run([&](size_t chunk, size_t begin, size_t end) {
      std::vector<u32> counts(count);
      count_rows(begin, end, counts.data());
      starts_[chunk] = std::move(counts);
    });
    u32 next = 0;
    for (size_t bucket = 0; bucket < count; ++bucket) {
      for (auto& starts : starts_) next += std::exchange(starts[bucket], next);
      offsets_[bucket + 1] = i32(next);
    }
  }

  size_t chunks() const { return chunks_.count; }
  In<i32> offsets() const { return offsets_; }

  // The places that one chunk's rows have in one bucket.
  std::pair<size_t, size_t> places(size_t chunk, size_t bucket) const {
    const bool last = chunk + 1 == chunks();
    return {starts_[chunk][bucket], last ? u32(offsets_[bucket + 1]) : starts_[chunk + 1][bucket]};
  }

  // Runs fn(chunk, begin, end, next), in which each row in turn has the place next[its bucket]++.
  template <class Fn>
  void for_rows(Fn&& fn) const {
    chunks_.run([&](size_t chunk, size_t begin, size_t end) {
      std::vector<u32> next = starts_[chunk];
      fn(chunk, begin, end, next.data());
    });
  }

 private:
  Chunks chunks_;
  std::vector<std::vector<u32>> starts_;
  std::vector<i32> offsets_;
};

}  // namespace ijby
