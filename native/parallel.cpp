#include "parallel.h"

#include <exception>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

#ifdef __linux__
#include <pthread.h>
#include <sched.h>
#endif

namespace ijby {
namespace {

std::atomic<size_t> threads_setting{1};
std::atomic<size_t> chunk_rows_setting{1};

// A task that calls parallel_for runs it in place, as its siblings already fill the cores.
thread_local bool inside_task = false;

// On a machine that was idle, Linux may queue a new thread behind its parent, and leave it there
// for longer than a query lasts. Requires: the thread has not ended.
void keep_off_this_core([[maybe_unused]] std::thread& helper) {
#ifdef __linux__
  cpu_set_t cores;
  const int own = sched_getcpu();
  if (own < 0 || sched_getaffinity(0, sizeof cores, &cores) != 0) return;
  CPU_CLR(own, &cores);
  if (CPU_COUNT(&cores) > 0) pthread_setaffinity_np(helper.native_handle(), sizeof cores, &cores);
#endif
}

}  // namespace

void configure(size_t threads, size_t chunk_rows) {
  require(threads > 0 && chunk_rows > 0, "settings must be positive");
  threads_setting = threads;
  chunk_rows_setting = chunk_rows;
}

size_t thread_limit() { return threads_setting.load(std::memory_order_relaxed); }
size_t chunk_rows() { return chunk_rows_setting.load(std::memory_order_relaxed); }

void call_alone(const std::function<void()>& task) {
  struct Restorer {
    bool before = std::exchange(inside_task, true);
    ~Restorer() { inside_task = before; }
  } restorer;
  task();
}

void parallel_for(size_t count, const std::function<void(size_t)>& task) {
  const size_t threads = inside_task ? 1 : std::min(count, thread_limit());
  if (threads <= 1) {
    for (size_t t = 0; t < count; ++t) task(t);
    return;
  }

  std::atomic<size_t> next{0};
  std::atomic<bool> failed{false};
  std::exception_ptr failure;
  const auto work = [&] {
    inside_task = true;
    try {
      for (size_t t; !failed && (t = next++) < count;) task(t);
    } catch (...) {
      if (!failed.exchange(true)) failure = std::current_exception();
    }
    inside_task = false;
  };

  std::vector<std::thread> helpers;
  helpers.reserve(threads - 1);
  std::mutex starting;
  const auto help = [&] {
    work();
    const std::lock_guard until_all_have_started(starting);
  };
  try {
    const std::lock_guard lock(starting);
    while (helpers.size() < threads - 1) keep_off_this_core(helpers.emplace_back(help));
  } catch (const std::exception&) {
    // The system has no more threads to give: those that started share the work.
  }
  work();
  for (auto& helper : helpers) helper.join();
  if (failure) std::rethrow_exception(failure);
}

}  // namespace ijby
