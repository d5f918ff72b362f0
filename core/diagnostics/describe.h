// Looking at a thread without stopping it.

#ifndef WEFT_CORE_DIAGNOSTICS_DESCRIBE_H_
#define WEFT_CORE_DIAGNOSTICS_DESCRIBE_H_

#include <optional>
#include <source_location>

#include "weft/diagnostics.h"
#include "weft/thread/activity.h"
#include "weft/thread/thread_state.h"

namespace weft::internal {

// All but its stack.
ThreadReport DescribeThread(ThreadState& thread);

inline std::optional<std::source_location> PlaceOf(const TaskName& task) {
  if (task.identity == nullptr) return std::nullopt;
  return task.where;
}

}  // namespace weft::internal

#endif  // WEFT_CORE_DIAGNOSTICS_DESCRIBE_H_
