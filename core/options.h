// How a thread is to be started.

#ifndef WEFT_CORE_OPTIONS_H_
#define WEFT_CORE_OPTIONS_H_

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "absl/status/status.h"

namespace weft {

// Relative to the process.
enum class Priority {
  kLowest = -2,
  kBelowNormal = -1,
  kNormal = 0,
  kAboveNormal = 1,
  kHighest = 2,
};

// What becomes of an exception that leaves the body.
enum class OnException {
  // std::terminate is called with the throw site still on the stack.
  kTerminate,
  // Join() rethrows it. If nobody collects it, it terminates the process.
  kRethrowInJoin,
};

// A std::function<absl::Status()> that also takes functions returning void.
class StartFunction : public std::function<absl::Status()> {
 public:
  using function::function;
  StartFunction() = default;
  // NOLINTNEXTLINE(google-explicit-constructor)
  StartFunction(std::function<absl::Status()> f) : function(std::move(f)) {}

  template <typename F>
    requires std::is_void_v<std::invoke_result_t<F&>>
  StartFunction(F f) {  // NOLINT(google-explicit-constructor)
    if (std::function<void()> call = std::move(f)) {
      function::operator=([call = std::move(call)] {
        call();
        return absl::OkStatus();
      });
    }
  }
};

// Every option is in force before the body's first instruction, or the start
// fails and the body does not run.
struct Options {
  // UTF-8 without NUL. weft keeps it whole; the OS gets the longest prefix of
  // whole characters that it takes.
  std::string name = {};

  // Bytes that the body can use; they are reserved, not committed. Zero means
  // the platform's default, but at least 8 MiB in a 64-bit program.
  size_t stack_size = 0;

  // Unset leaves it to the platform: Linux inherits, Windows starts at normal.
  std::optional<Priority> priority = {};

  // The CPUs that the thread may run on. Empty leaves it to the platform.
  std::vector<int> affinity = {};

  // The thread takes no asynchronous signal, from its first instruction, but
  // for that of DumpThreads. Otherwise it has its creator's signal mask.
  bool block_signals = false;

  // The MainScope, which must be alive, waits for the thread.
  bool foreground = false;

  // False starts the thread with an empty context, not with its creator's.
  bool flow_context = true;

  OnException on_exception = OnException::kTerminate;

  // Runs on the thread before the body, while the creator waits. If it returns
  // a failed status, so does the start.
  StartFunction on_start = {};

  // Runs on the thread after the body, however that ended, unless the start
  // failed. An exception from this or from on_start terminates the process.
  std::function<void()> on_exit = {};
};

}  // namespace weft

#endif  // WEFT_CORE_OPTIONS_H_
