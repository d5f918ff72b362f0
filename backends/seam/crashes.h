// Optional: hearing of a fault or a stack overflow before it ends the process.
// By default only uncaught exceptions are reported.

#ifndef WEFT_BACKENDS_SEAM_CRASHES_H_
#define WEFT_BACKENDS_SEAM_CRASHES_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "absl/strings/string_view.h"
#include "weft/seam/threads.h"

namespace weft::backend {

struct Crash {
  const char* kind;  // As in "segmentation fault".
  bool is_overflow = false;
  std::optional<uintptr_t> address = {};  // What it tried to use.
  NativeThread* thread = nullptr;  // It goes no further during the report.
  std::span<const uintptr_t> frames = {};
  bool may_symbolize = true;
};

using CrashReporter = void(const Crash&);

// Has `report` called for each crash, and then the handler that was there
// before. It is called once. `report` neither allocates nor locks.
void CatchCrashes(CrashReporter* report);

// How much memory a thread needs, for a report to run after its stack has
// overflowed.
size_t CrashStackSize();
// On each thread that has that memory, first and last.
void PrepareForOverflow(std::span<char> memory);
void ForgetCrashStack(std::span<char> memory);

// Without buffering, allocating or locking.
void WriteToStandardError(absl::string_view text);

}  // namespace weft::backend

#endif  // WEFT_BACKENDS_SEAM_CRASHES_H_
