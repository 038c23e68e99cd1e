// Keeps a long array from holding more memory than its size.
#include "bind.h"

#ifdef __linux__
#include <sys/mman.h>
#include <unistd.h>
#endif

namespace ijby {
namespace {

// An allocator that asks for huge pages would end the array in one that is mostly unused. Locking
// its last small page brings that in alone, and the system then fills the stretch around it with
// small ones too. Unlike advice against huge pages, this leaves the allocator's mapping as it was.
// If the system refuses, the array is only rounded up.
void end_in_small_pages([[maybe_unused]] Out<u8> bytes) {
#ifdef __linux__
  if (bytes.empty()) return;
  const auto last = reinterpret_cast<std::uintptr_t>(&bytes.back());
  void* const page = reinterpret_cast<void*>(last - last % std::uintptr_t(sysconf(_SC_PAGESIZE)));
  unsigned char state;
  const bool is_absent = mincore(page, 1, &state) == 0 && !(state & 1);
  if (is_absent && mlock(page, 1) == 0) munlock(page, 1);
#endif
}

}  // namespace

void bind_pages(nb::module_& module) { bind(module, "end_in_small_pages", end_in_small_pages); }

}  // namespace ijby
