// The module ijby._native. src/ijby/_native.pyi gives Python its signatures.
#include "bind.h"
#include "parallel.h"

namespace ijby {

void bind_checksum(nb::module_&);
void bind_csv_levels(nb::module_&);
void bind_csv_read(nb::module_&);
void bind_csv_split(nb::module_&);
void bind_csv_write(nb::module_&);
void bind_dictionary(nb::module_&);
void bind_elementwise(nb::module_&);
void bind_firsts(nb::module_&);
void bind_gather(nb::module_&);
void bind_group(nb::module_&);
void bind_hash(nb::module_&);
void bind_intervals(nb::module_&);
void bind_key(nb::module_&);
void bind_leaders(nb::module_&);
void bind_moments(nb::module_&);
void bind_order(nb::module_&);
void bind_pages(nb::module_&);
void bind_quantiles(nb::module_&);
void bind_reduce(nb::module_&);
void bind_place(nb::module_&);
void bind_route(nb::module_&);
void bind_search(nb::module_&);
void bind_segments(nb::module_&);
void bind_sieve(nb::module_&);
void bind_text(nb::module_&);
void bind_windows(nb::module_&);

}  // namespace ijby

NB_MODULE(_native, module) {
  using namespace ijby;
  nb::set_leak_warnings(false);  // what a daemon thread holds at exit is no leak
  module.def("configure", configure);
  module.def("call_in_parallel", [](size_t count, nb::callable task) {
    if (!Py_IsInitialized()) {  // in a finaliser at exit, where no other thread can take the lock
      for (size_t number = 0; number < count; ++number) task(number);
      return;
    }
    const Released unlocked;
    parallel_for(count, [&](size_t number) {
      const Acquired locked;
      unless_exiting([&] { task(number); });
    });
  });
  module.def("call_alone", [](nb::callable task) {
    nb::object result;
    call_alone([&] { unless_exiting([&] { result = task(); }); });
    return result;
  });
  bind_checksum(module);
  bind_csv_levels(module);
  bind_csv_read(module);
  bind_csv_split(module);
  bind_csv_write(module);
  bind_dictionary(module);
  bind_elementwise(module);
  bind_firsts(module);
  bind_gather(module);
  bind_group(module);
  bind_hash(module);
  bind_intervals(module);
  bind_key(module);
  bind_leaders(module);
  bind_moments(module);
  bind_order(module);
  bind_pages(module);
  bind_quantiles(module);
  bind_reduce(module);
  bind_place(module);
  bind_route(module);
  bind_search(module);
  bind_segments(module);
  bind_sieve(module);
  bind_text(module);
  bind_windows(module);
}
