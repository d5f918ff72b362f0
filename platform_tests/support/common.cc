#include <cstddef>
#include <cstdlib>
#include <functional>
#include <memory>
#include <utility>

#include "absl/base/attributes.h"
#include "absl/base/config.h"
#include "weft/test/os.h"

namespace weft::test {

bool IsSanitized() {
#if defined(ABSL_HAVE_ADDRESS_SANITIZER) || defined(ABSL_HAVE_THREAD_SANITIZER)
  return true;
#else
  return false;
#endif
}

bool IsEmulated() { return std::getenv("WEFT_EMULATED") != nullptr; }

void AtRuntimeTeardown(std::function<void()> action) {
  // Not a member: MinGW GCC frees the object before its destructor runs.
  static std::function<void()>* pending = nullptr;
  struct Trigger {
    ~Trigger() {
      const std::unique_ptr<std::function<void()>> owned(pending);
      (*owned)();
    }
  };
  pending = new auto(std::move(action));
  thread_local const Trigger trigger;
}

int Scaled(int fast) {
  const bool is_slow =
      HostOs() == Os::kWindows || IsSanitized() || IsEmulated();
  return is_slow ? fast / 50 : fast;
}

// NOLINTNEXTLINE(misc-no-recursion)
ABSL_ATTRIBUTE_NOINLINE ABSL_ATTRIBUTE_NO_SANITIZE_ADDRESS void UseStack(
    size_t bytes) {
  // With the return address and saved registers, about a page.
  constexpr size_t kFrame = 4096;
  volatile char frame[kFrame - 64];
  // Unless its address escapes, Clang keeps only the bytes that are used.
  [[maybe_unused]] volatile char* volatile const escaped = frame;
  frame[0] = 1;
  if (bytes > kFrame) UseStack(bytes - kFrame);
  frame[1] = frame[0];  // Not a tail call.
}

}  // namespace weft::test
