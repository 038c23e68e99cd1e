// Writes a long result past the cache. A plain write first reads the line that it will replace.
#pragma once

#include <algorithm>
#include <cstring>
#include <utility>

#include "prefetch.h"

namespace ijby {

// Takes blocks of up to kBlockRows values, and sends them on to `out` in whole lines.
template <class T>
class Outflow {
 public:
  explicit Outflow(T* out)
      : out_(out), head_((0 - reinterpret_cast<std::uintptr_t>(out)) % kLineBytes / sizeof(T)) {}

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
#ifdef IJBY_SSE2
    _mm_sfence();
#endif
  }

 private:
  static constexpr size_t kLineBytes = 64, kLine = kLineBytes / sizeof(T);

  static void send_line(const T* from, T* to) {
#ifdef IJBY_SSE2
    for (size_t k = 0; k < kLineBytes / sizeof(__m128i); ++k) {
      _mm_stream_si128(reinterpret_cast<__m128i*>(to) + k,
                       _mm_loadu_si128(reinterpret_cast<const __m128i*>(from) + k));
    }
#else
    std::memcpy(to, from, kLineBytes);
#endif
  }

  T* out_;
  size_t head_;  // the values before the first whole line, until they are sent
  size_t sent_ = 0, count_ = 0;
  alignas(kLineBytes) T held_[kBlockRows + 2 * kLine];
};

}  // namespace ijby
