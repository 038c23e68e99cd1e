#include "bind.h"

namespace ijby {

void bind_intervals(nb::module_&) {}

}  // namespace ijby
