// Optional: the call stacks of threads. By default every stack is empty.
//
// A stack is a list of addresses, innermost first. Each is inside the
// instruction that its function was at, so a caller's is one less than the
// return address.

#ifndef WEFT_BACKENDS_SEAM_STACKS_H_
#define WEFT_BACKENDS_SEAM_STACKS_H_

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "absl/functional/function_ref.h"
#include "weft/seam/threads.h"

namespace weft::backend {

constexpr size_t kMaxFrames = 128;
using CallStack = std::vector<uintptr_t>;

// Calls `action` while that thread cannot finish, or returns false if it has.
using IfAlive = absl::FunctionRef<bool(NativeThread& thread,
                                       absl::FunctionRef<void()> action)>;

// One stack for each of `threads`, which is empty if the thread does not answer
// in time. The caller is not among them, and calls never overlap.
std::vector<CallStack> CaptureStacks(std::span<NativeThread* const> threads,
                                     IfAlive if_alive);

// Returns how many frames it has written.
size_t CaptureOwnStack(std::span<uintptr_t> frames);

// Writes the name of the function at `address`, and a NUL, or else returns
// false. It must be safe to call from a report of a crash.
bool Symbolize(uintptr_t address, std::span<char> name);

}  // namespace weft::backend

#endif  // WEFT_BACKENDS_SEAM_STACKS_H_
