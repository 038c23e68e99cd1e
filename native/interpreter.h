// Gives up and takes the interpreter's lock.
#pragma once

#include <nanobind/nanobind.h>

#include <chrono>
#include <thread>

namespace ijby {

[[noreturn]] inline void sleep_until_exit() {
  for (;;) std::this_thread::sleep_for(std::chrono::hours(1));
}

// Runs something that may wait for the lock. At exit, Python before 3.14 ends a daemon thread that
// does so, by unwinding its stack, which would abort the process here. The thread sleeps instead.
template <class Fn>
void unless_exiting(Fn fn) {
  struct Sleeper {
    bool is_exiting = true;
    ~Sleeper() {
      if (is_exiting) sleep_until_exit();
    }
  } sleeper;
  try {
    fn();
    sleeper.is_exiting = false;
  } catch (const std::exception&) {
    sleeper.is_exiting = false;
    throw;
  }
}

class Released {
 public:
  Released() = default;
  Released(const Released&) = delete;
  ~Released() noexcept(false) {
    unless_exiting([&] { PyEval_RestoreThread(state_); });
  }

 private:
  PyThreadState* state_ = PyEval_SaveThread();
};

class Acquired {
 public:
  Acquired() {
    if (!Py_IsInitialized()) sleep_until_exit();
    unless_exiting([&] { state_ = PyGILState_Ensure(); });
  }
  Acquired(const Acquired&) = delete;
  ~Acquired() { PyGILState_Release(state_); }

 private:
  PyGILState_STATE state_;
};

}  // namespace ijby
