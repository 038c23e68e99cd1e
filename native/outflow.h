// Writes a long result past the cache. A plain write first reads the line that it will replace.
#pragma once

#include <algorithm>
#include <cstring>
#include <utility>

#include "parallel.h"

namespace ijby {

constexpr size_t kLineBytes = 64;

// Whether a result of that many bytes would have left the cache before it is next read: by
// default, over 32 megabytes.
inline bool is_beyond_cache(size_t bytes) { return bytes > 512 * chunk_rows(); }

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

// Writes the rows [begin, end) of a result of `size` by fill(from, to, their cells), in order.
template <class T, class Fill>
void write_blocks(size_t begin, size_t end, T* out, size_t size, Fill fill) {
  const bool is_sent = is_beyond_cache(size * sizeof(T));
  Outflow<T> flow(out + begin);
  for (size_t stop; begin < end; begin = stop) {
    stop = std::min(begin + kBlockRows, end);
    if (!is_sent) prefetch_stream(out + begin, stop - begin);
    fill(begin, stop, is_sent ? flow.room() : out + begin);
    if (is_sent) flow.take(stop - begin);
  }
  flow.finish();
}

}  // namespace ijby
