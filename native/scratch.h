// Memory that a kernel needs only while it runs.
#pragma once

#include <memory>
#include <new>

#include "column.h"

#ifdef __linux__
#include <sys/mman.h>
#endif

namespace ijby {

// Uninitialised cells. Unlike a std::vector, a large one asks for huge pages, as faulting small
// ones in takes longer than the work that is done in them.
template <class T>
class Scratch {
 public:
  explicit Scratch(size_t size = 0) : cells_(new T[size]), size_(size) {
#ifdef MADV_HUGEPAGE
    constexpr size_t kPage = 1 << 21;
    const auto start = reinterpret_cast<std::uintptr_t>(cells_.get());
    const auto first = (start + kPage - 1) & ~(kPage - 1), end = start + size * sizeof(T);
    if (first + kPage <= end) madvise(reinterpret_cast<void*>(first), end - first, MADV_HUGEPAGE);
#endif
  }

  T* data() const { return cells_.get(); }
  size_t size() const { return size_; }
  T& operator[](size_t at) const { return cells_[at]; }

  // At least `size` cells, whose old contents may be lost.
  T* at_least(size_t size) {
    if (size > size_) *this = Scratch(size);
    return data();
  }

 private:
  static_assert(std::is_trivially_default_constructible_v<T>);
  std::unique_ptr<T[]> cells_;
  size_t size_;
};

// For cells that are used at random, where small pages would each miss the cache of addresses.
template <class T>
struct InHugePages : std::allocator<T> {
  static constexpr size_t kPage = 1 << 21;
  template <class U>
  struct rebind {
    using other = InHugePages<U>;
  };

  static std::align_val_t alignment(size_t size) {
    return std::align_val_t(size * sizeof(T) < kPage ? alignof(std::max_align_t) : kPage);
  }
  T* allocate(size_t size) {
    void* const cells = operator new(size * sizeof(T), alignment(size));
#ifdef MADV_HUGEPAGE
    if (size * sizeof(T) >= kPage) madvise(cells, size * sizeof(T), MADV_HUGEPAGE);
#endif
    return static_cast<T*>(cells);
  }
  void deallocate(T* cells, size_t size) { operator delete(cells, alignment(size)); }
};

}  // namespace ijby
