#include "weft/binding/exceptions.h"

#include <exception>
#include <new>
#include <utility>

#include "absl/base/config.h"
#include "absl/functional/function_ref.h"
#include "absl/log/absl_log.h"
#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "weft/seam/cancellation.h"

namespace weft::internal {

void Rethrow(std::exception_ptr exception) {
  if (exception) std::rethrow_exception(std::move(exception));
}

#ifdef ABSL_HAVE_EXCEPTIONS

std::exception_ptr Catch(absl::FunctionRef<void()> body) {
  try {
    body();
    return nullptr;
  } catch (...) {
    if (std::exception_ptr exception = std::current_exception()) {
      return exception;
    }
    // Not a C++ exception but a forced unwind, which has to reach the top.
    backend::ResumeForcedUnwind();
    throw;
  }
}

absl::Status Describe(std::exception_ptr exception) {
  try {
    Rethrow(std::move(exception));
    return absl::OkStatus();
  } catch (const std::exception& thrown) {
    return absl::UnknownError(absl::StrCat("it threw: ", thrown.what()));
  } catch (...) {
    return absl::UnknownError("it threw");
  }
}

void TerminateWith(std::exception_ptr exception) {
  try {
    Rethrow(std::move(exception));
  } catch (...) {
    std::terminate();  // From here the handler can see what was thrown.
  }
}

void ThrowBadAlloc() { throw std::bad_alloc(); }

#else

std::exception_ptr Catch(absl::FunctionRef<void()> body) {
  body();
  return nullptr;
}

absl::Status Describe(std::exception_ptr exception) {
  return exception ? absl::UnknownError("it threw") : absl::OkStatus();
}

void TerminateWith(std::exception_ptr exception) {
  if (exception) std::terminate();
}

void ThrowBadAlloc() { ABSL_LOG(FATAL) << "weft: out of memory"; }

#endif

}  // namespace weft::internal
