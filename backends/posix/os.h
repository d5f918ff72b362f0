// Where POSIX systems differ. linux.cc, freebsd.cc and macos.cc each define
// these, along with the seam's names, priorities and affinity.

#ifndef WEFT_BACKENDS_POSIX_OS_H_
#define WEFT_BACKENDS_POSIX_OS_H_

#include <pthread.h>

#include <cstddef>
#include <cstdint>
#include <span>

#include "absl/time/time.h"
#include "weft/backend.h"

namespace weft::backend::posix {

Traits OsTraits();

// The kernel's number for a thread that is alive.
uint64_t OsId(pthread_t thread);

// Empty if the OS will not say.
std::span<char> CurrentStack();

// How many CPUs the caller may run on.
int CurrentCpuCount();

// For systems where a thread's creator cannot set its priority afterwards.
void PresetPriority(pthread_attr_t& attributes, int priority);

// Joins within `timeout`, which is finite; with zero it does not block.
// Returns 0 or an error number.
int JoinWithin(pthread_t thread, absl::Duration timeout);

}  // namespace weft::backend::posix

#endif  // WEFT_BACKENDS_POSIX_OS_H_
