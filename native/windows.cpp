#include "bind.h"

namespace ijby {

void bind_windows(nb::module_&) {}

}  // namespace ijby
