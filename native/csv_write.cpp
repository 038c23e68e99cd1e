#include "bind.h"

namespace ijby {

void bind_csv_write(nb::module_&) {}

}  // namespace ijby
