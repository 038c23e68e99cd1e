// The threads that help one calling thread. They stay for a moment after a job, as a query is many
// short jobs, and to start threads for each would take longer than some. Then they end, so an idle
// program has none. Concurrent callers share nothing, and the child of a fork starts afresh.
#pragma once

#include <cstddef>
#include <functional>

namespace ijby {

// Runs `work` on this thread, and on up to `helpers` others that come to it before that call ends.
// Returns when all have finished. Requires: it does not throw.
void work_with_crew(size_t helpers, const std::function<void()>& work);

}  // namespace ijby
