#include "crew.h"

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <thread>

#ifndef _WIN32
#include <pthread.h>
#include <sched.h>
#endif

namespace ijby {
namespace {

using Clock = std::chrono::steady_clock;
constexpr auto kPatience = std::chrono::microseconds(500);  // for which a thread waits awake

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

// Lowers the count by as much of `wanted` as it has, and returns that.
size_t take(std::atomic<size_t>& count, size_t wanted) {
  size_t had = count;
  while (had > 0 && !count.compare_exchange_weak(had, had - std::min(had, wanted))) continue;
  return std::min(had, wanted);
}

class Crew : public std::enable_shared_from_this<Crew> {
 public:
  void run(size_t helpers, const std::function<void()>& work) {
    work_ = &work;
    const size_t at_hand = take(spare_, helpers);
    call(at_hand);
    if (at_hand < helpers) start(helpers - at_hand);
    work();
    const size_t late = called_.exchange(0);
    spare_ += late, unfinished_ -= late;
    const auto is_done = [&] { return unfinished_ == 0; };
    for (const auto end = Clock::now() + kPatience; !is_done() && Clock::now() < end;)
      std::this_thread::yield();
    if (is_done()) return;
    std::unique_lock lock(mutex_);
    finished_.wait(lock, is_done);
  }

 private:
  void call(size_t helpers) { unfinished_ += helpers, called_ += helpers; }

  void start(size_t helpers) try {
    const std::lock_guard lock(mutex_);
    for (; helpers > 0; --helpers) {
      std::thread helper(&Crew::help, shared_from_this());
      call(1);
      keep_off_this_core(helper);
      helper.detach();
    }
  } catch (const std::exception&) {
    // The system has no more threads to give: those that started share the work.
  }

  void help() {
    for (auto end = Clock::now() + kPatience;; std::this_thread::yield()) {
      if (take(called_, 1)) {
        (*work_)();
        ++spare_;
        if (--unfinished_ == 0) {
          const std::lock_guard lock(mutex_);
          finished_.notify_one();
        }
        end = Clock::now() + kPatience;
      } else if (Clock::now() > end && take(spare_, 1)) {
        const std::lock_guard until_it_has_been_started(mutex_);
        return;
      }
    }
  }

  const std::function<void()>* work_ = nullptr;
  // Each helper that is not working counts in one of these, and only a spare one may end.
  std::atomic<size_t> spare_{0}, called_{0};
  std::atomic<size_t> unfinished_{0};  // those that are called or working
  std::mutex mutex_;
  std::condition_variable finished_;
};

// Only its helpers keep it alive between jobs.
thread_local std::weak_ptr<Crew> own_crew;

#ifndef _WIN32
const int kForgetsAfterFork = pthread_atfork(nullptr, nullptr, [] { own_crew.reset(); });
#endif

}  // namespace

void work_with_crew(size_t helpers, const std::function<void()>& work) {
  std::shared_ptr<Crew> crew = own_crew.lock();
  if (!crew) own_crew = crew = std::make_shared<Crew>();
  crew->run(helpers, work);
}

}  // namespace ijby
