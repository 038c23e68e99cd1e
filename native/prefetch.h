// Asks for memory before it is needed. One core otherwise gets about half of the bandwidth it
// could.
#pragma once

#include "column.h"

namespace ijby {

// How many items ahead a loop of random accesses asks for its memory.
constexpr size_t kLookahead = 32;

// Addresses are integers here, as they may be past the end of their arrays.
// The second cache can wait for more lines at once than the first.
template <int Cache>
void prefetch_into([[maybe_unused]] std::uintptr_t address) {
#ifdef __GNUC__
  __builtin_prefetch(reinterpret_cast<const void*>(address), 0, 4 - Cache);
  asm volatile("");  // or GCC drops a function that only prefetches, as having no effect
#endif
}

inline void prefetch(const void* address, size_t bytes_on = 0) {
  prefetch_into<1>(reinterpret_cast<std::uintptr_t>(address) + bytes_on);
}

inline void prefetch_far(const void* address, size_t bytes_on) {
  prefetch_into<2>(reinterpret_cast<std::uintptr_t>(address) + bytes_on);
}

// Also takes the line from any other core that has it, which a plain prefetch would only share.
inline void prefetch_to_write([[maybe_unused]] const void* address, size_t bytes_on) {
  [[maybe_unused]] const auto line = reinterpret_cast<std::uintptr_t>(address) + bytes_on;
#if defined(__GNUC__) && defined(__x86_64__)  // where the built-in does so only for newer targets
  asm volatile("prefetchw (%0)" : : "r"(line));
#elif defined(__GNUC__)
  __builtin_prefetch(reinterpret_cast<const void*>(line), 1);
#endif
}

// For cells that are about to be used at random: to read them in order is quicker than to miss
// each.
template <class T>
void warm(const T* cells, size_t size) {
  for (size_t at = 0; at < size * sizeof(T); at += 64) prefetch_far(cells, at);
}

// For each block of an array that is read or written in order, asks for as much of what follows.
// A processor follows each page as a stream of its own, so this takes four pages' lines in turn.
template <class T>
void prefetch_stream(const T* block, size_t size) {
  constexpr size_t kPage = 4096, kPages = 4, kGroup = kPage * kPages, kStep = 64 * kPages;
  const auto start = reinterpret_cast<std::uintptr_t>(block), end = start + size * sizeof(T);
  for (auto at = (start + kStep - 1) & ~(kStep - 1); at < end; at += kStep) {
    const auto line = (at & ~(kGroup - 1)) + kGroup + at % kGroup / kPages;
    for (size_t page = 0; page < kPages; ++page) prefetch_into<2>(line + page * kPage);
  }
}

// Work is done a block at a time. It is short, so that memory is being fetched all the while.
constexpr size_t kBlockRows = 256;

// Runs fn(k) over [begin, end), where it uses the k-th cell of each of the `streams`.
template <class Fn, class... T>
void for_streams(size_t begin, size_t end, Fn fn, const T*... streams) {
  while (begin < end) {
    const size_t stop = std::min(begin + kBlockRows, end);
    (prefetch_stream(streams + begin, stop - begin), ...);
    for (; begin < stop; ++begin) fn(begin);
  }
}

}  // namespace ijby
