#include "parallel.h"

#include <exception>
#include <utility>

#include "crew.h"

namespace ijby {
namespace {

std::atomic<size_t> threads_setting{1};
std::atomic<size_t> chunk_rows_setting{1};

// A task that calls parallel_for runs it in place, as its siblings already fill the cores.
thread_local bool inside_task = false;

}  // namespace

void configure(size_t threads, size_t chunk_rows) {
  require(threads > 0 && chunk_rows > 0, "settings must be positive");
  threads_setting = threads;
  chunk_rows_setting = chunk_rows;
}

size_t thread_limit() { return inside_task ? 1 : threads_setting.load(std::memory_order_relaxed); }
size_t chunk_rows() { return chunk_rows_setting.load(std::memory_order_relaxed); }

void call_alone(const std::function<void()>& task) {
  struct Restorer {
    bool before = std::exchange(inside_task, true);
    ~Restorer() { inside_task = before; }
  } restorer;
  task();
}

void parallel_for(size_t count, const std::function<void(size_t)>& task) {
  const size_t threads = std::min(count, thread_limit());
  if (threads <= 1) {
    for (size_t t = 0; t < count; ++t) task(t);
    return;
  }

  std::atomic<size_t> next{0};
  std::atomic<bool> failed{false};
  std::exception_ptr failure;
  work_with_crew(threads - 1, [&] {
    inside_task = true;
    try {
      for (size_t t; !failed && (t = next++) < count;) task(t);
    } catch (...) {
      if (!failed.exchange(true)) failure = std::current_exception();
    }
    inside_task = false;
  });
  if (failure) std::rethrow_exception(failure);
}

}  // namespace ijby
