// Writes a long result past the cache. A plain write first reads the line that it will replace.
#pragma once

#include <algorithm>
#include <cstring>
#include <utility>

#include "prefetch.h"

namespace ijby {

constexpr size_t kLineBytes = 64;

inline size_t bytes_before_line(const void* address) {
  return (0 - reinterpret_cast<std::uintptr_t>(address)) % kLineBytes;
}

// Requires: a line starts at `to`, and await_sent follows before another thread reads it.
inline void send_line(const void* from, void* to) {
#ifdef IJBY_SSE2
  for (size_t k = 0; k < kLineBytes / sizeof(__m128i); ++k) {
    _mm_stream_si128(static_cast<__m128i*>(to) + k,
                     _mm_loadu_si128(static_cast<const __m128i*>(from) + k));
  }
#else
  std::memcpy(to, from, kLineBytes);
#endif
}

inline void await_sent() {
#ifdef IJBY_SSE2
  _mm_sfence();
#endif
}

inline void send_bytes(const u8* from, size_t size, u8* to) {
  size_t at = std::min(size, bytes_before_line(to));
  std::copy_n(from, at, to);
  for (; at + kLineBytes <= size; at += kLineBytes) {
    prefetch(from + at, 4096);
    send_line(from + at, to + at);
  }
  std::copy_n(from + at, size - at, to + at);
  await_sent();
}

// Takes blocks of up to kBlockRows values, and sends them on to `out` in whole lines.
template <class T>
class Outflow {
 public:
  explicit Outflow(T* out) : out_(out), head_(bytes_before_line(out) / sizeof(T)) {}

  // Where the next block goes, and how many values have been taken.
  T* room() { return held_ + count_; }
  size_t taken() const { return sent_ + count_; }

  void take(size_t size) {
    count_ += size;
    if (count_ < kLine) return;
    size_t at = std::exchange(head_, 0);
    std::copy_n(held_, at, out_ + sent_);
    for (; at + kLine <= count_; at += kLine) send_line(held_ + at, out_ + sent_ + at);
    std::memmove(held_, held_ + at, kLineBytes);
    sent_ += at;
    count_ -= at;
  }

  void finish() {
    std::copy_n(held_, count_, out_ + sent_);
    await_sent();
  }

 private:
  static constexpr size_t kLine = kLineBytes / sizeof(T);

  T* out_;
  size_t head_;  // the values before the first whole line, until they are sent
  size_t sent_ = 0, count_ = 0;
  alignas(kLineBytes) T held_[kBlockRows + 2 * kLine];
};

}  // namespace ijby
