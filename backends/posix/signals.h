// What the handlers for dumps and for crashes share. All of it is safe in a
// handler.

#ifndef WEFT_BACKENDS_POSIX_SIGNALS_H_
#define WEFT_BACKENDS_POSIX_SIGNALS_H_

#include <signal.h>  // NOLINT(modernize-deprecated-headers): for sigaction.

#include <cstddef>
#include <cstdint>
#include <span>

namespace weft::backend::posix {

// Calls the function that `action` names, or returns false if it names none.
bool CallHandler(const struct sigaction& action, int number, siginfo_t* info,
                 void* context);

// Of the code that a signal interrupted. Zero on a processor that we do not
// know.
struct Registers {
  uintptr_t instruction = 0;
  uintptr_t stack = 0;
};
Registers RegistersIn(const void* context);

// Makes it look as if the call that was just made had not been. Only on Linux.
void UndoCall(void* context);

struct Unwound {
  size_t count = 0;
  uintptr_t lowest_frame = UINTPTR_MAX;  // Of those at or above `floor`.
};

// Writes the caller's stack, from the code that was interrupted if there is a
// `context`. `result` is valid at each step, in case the unwinder faults. The
// unwinder may take a lock, so the interrupted code must not hold it.
void Unwind(const void* context, std::span<uintptr_t> frames, Unwound& result,
            uintptr_t floor = 0);

}  // namespace weft::backend::posix

#endif  // WEFT_BACKENDS_POSIX_SIGNALS_H_
