// weft's handling of exceptions, in forms that also build without them.

#ifndef WEFT_CORE_BINDING_EXCEPTIONS_H_
#define WEFT_CORE_BINDING_EXCEPTIONS_H_

#include <exception>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"

namespace weft::internal {

// Runs `body` and returns the exception that left it, if any. A forced unwind
// passes through.
std::exception_ptr Catch(absl::FunctionRef<void()> body);

// These three do nothing with a null exception.
void Rethrow(std::exception_ptr exception);
void TerminateWith(std::exception_ptr exception);
absl::Status Describe(std::exception_ptr exception);

// Aborts where exceptions are off.
[[noreturn]] void ThrowBadAlloc();

}  // namespace weft::internal

#endif  // WEFT_CORE_BINDING_EXCEPTIONS_H_
