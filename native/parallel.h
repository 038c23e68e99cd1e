// Shares tasks, rows and segments among threads.
#pragma once

#include <algorithm>
#include <atomic>
#include <functional>
#include <numeric>
#include <vector>

#include "prefetch.h"

namespace ijby {

void configure(size_t threads, size_t chunk_rows);

// The threads that parallel_for may use here: one, within a task.
size_t thread_limit();

// The rows that are worth a task of their own. A job of one chunk starts no thread.
size_t chunk_rows();

// Runs task(0) to task(count - 1), and rethrows the first exception once all threads have stopped.
void parallel_for(size_t count, const std::function<void(size_t)>& task);

// Runs a task whose own calls of parallel_for start no thread.
void call_alone(const std::function<void()>& task);

// `rows` rows cut into `count` nearly equal ranges.
struct Chunks {
  size_t rows;
  size_t count;

  explicit Chunks(size_t rows) : Chunks(rows, rows / chunk_rows()) {}
  Chunks(size_t rows, size_t count) : rows(rows), count(std::max<size_t>(count, 1)) {}

  size_t start(size_t chunk) const { return rows / count * chunk + std::min(chunk, rows % count); }

  // Runs fn(chunk, begin, end) for each chunk.
  template <class Fn>
  void run(Fn&& fn) const {
    if (count == 1) return fn(size_t{0}, size_t{0}, rows);
    parallel_for(count, [&](size_t chunk) { fn(chunk, start(chunk), start(chunk + 1)); });
  }
};

// The threads that so many rows can keep busy.
inline size_t threads_for(size_t rows) { return std::min(Chunks(rows).count, thread_limit()); }

// For each chunk, the sum of size_of(row) over the rows before it; and then over all.
template <class Fn>
std::vector<size_t> totals_before(const Chunks& chunks, Fn size_of) {
  std::vector<size_t> totals(chunks.count + 1);
  chunks.run([&](size_t chunk, size_t begin, size_t end) {
    size_t total = 0;
    for (size_t row = begin; row < end; ++row) total += size_t(size_of(row));
    totals[chunk + 1] = total;
  });
  std::partial_sum(totals.begin(), totals.end(), totals.begin());
  return totals;
}

// Writes 0 and then the running totals of some sizes, and returns the last. Each size is asked for
// twice, the second time by `size_again`.
template <class T, class First, class Again>
i64 write_offsets(Out<T> offsets, First size_of, Again size_again) {
  const Chunks chunks(offsets.size() - 1);
  const auto before = totals_before(chunks, size_of);
  offsets[0] = 0;
  chunks.run([&](size_t chunk, size_t begin, size_t end) {
    i64 total = i64(before[chunk]);
    for (size_t k = begin; k < end; ++k) offsets[k + 1] = T(total += size_again(k));
  });
  return i64(before.back());
}

// Runs fn(begin, end) over ranges that cover [0, rows).
template <class Fn>
void for_ranges(size_t rows, Fn&& fn) {
  const Chunks chunks(rows, std::min(rows / chunk_rows(), 16 * thread_limit()));
  chunks.run([&](size_t, size_t begin, size_t end) { fn(begin, end); });
}

// The same for items that each take as long as `weight` rows.
template <class Fn>
void for_weighted_ranges(size_t items, size_t weight, Fn&& fn) {
  const Chunks chunks(items, std::min({items * weight / chunk_rows(), items, thread_limit()}));
  chunks.run([&](size_t, size_t begin, size_t end) { fn(begin, end); });
}

// Runs fn(first, last) over a few batches for each thread of `count` tasks, which can then share
// the memory that they need.
template <class Fn>
void for_batches(size_t count, Fn&& fn) {
  const Chunks batches(count, std::min(count, 8 * thread_limit()));
  batches.run([&](size_t, size_t first, size_t last) { fn(first, last); });
}

// Runs fn(first, last) over ranges of the segments [offsets[s], offsets[s + 1]), shared among the
// threads by their rows. Requires: offsets ascend from 0.
template <class Fn>
void for_segment_ranges(In<i32> offsets, Fn&& fn) {
  require(!offsets.empty(), "offsets are empty");
  const auto starts = offsets.first(offsets.size() - 1);
  const auto first_from = [&](size_t row) {
    return size_t(std::lower_bound(starts.begin(), starts.end(), i64(row)) - starts.begin());
  };
  // One row more, so that empty segments at the very end belong to the last range.
  for_ranges(static_cast<size_t>(offsets.back()) + 1,
             [&](size_t begin, size_t end) { fn(first_from(begin), first_from(end)); });
}

// Runs fn(segment, begin, end) for each segment.
template <class Fn>
void for_segments(In<i32> offsets, Fn&& fn) {
  for_segment_ranges(offsets, [&](size_t first, size_t last) {
    for (size_t s = first; s < last; ++s) fn(s, size_t(offsets[s]), size_t(offsets[s + 1]));
  });
}

// The few atomic operations that threads need on a shared table. The values carry no other data
// with them, so no ordering is asked for.
template <class T>
T load(const T& cell) {
#ifdef __GNUC__  // Apple's library has had std::atomic_ref only since 2025
  return __atomic_load_n(&cell, __ATOMIC_RELAXED);
#else
  return std::atomic_ref(const_cast<T&>(cell)).load(std::memory_order_relaxed);
#endif
}

template <class T>
void store(T& cell, T value) {
#ifdef __GNUC__
  __atomic_store_n(&cell, value, __ATOMIC_RELAXED);
#else
  std::atomic_ref(cell).store(value, std::memory_order_relaxed);
#endif
}

// Writes `desired` if the cell holds `expected`; otherwise puts what it does hold in `expected`.
template <class T>
bool replace(T& cell, T& expected, T desired) {
#ifdef __GNUC__
  return __atomic_compare_exchange_n(&cell, &expected, desired, false, __ATOMIC_RELAXED,
                                     __ATOMIC_RELAXED);
#else
  return std::atomic_ref(cell).compare_exchange_strong(expected, desired,
                                                       std::memory_order_relaxed);
#endif
}

template <class T>
void parallel_fill(Out<T> cells, T value) {
  for_ranges(cells.size(), [&](size_t begin, size_t end) {
    for_streams(begin, end, [=](size_t k) { cells[k] = value; }, cells.data());
  });
}

}  // namespace ijby
