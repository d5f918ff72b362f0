#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <functional>
#include <memory>
#include <utility>

#include "absl/base/attributes.h"
#include "absl/base/config.h"
#include "weft/test/os.h"

#ifdef __SSE__
#include <xmmintrin.h>
#elif defined(_MSC_VER)
#include <float.h>
#endif

namespace weft::test {

void OsFlushToZero() {
#ifdef __SSE__
  _MM_SET_FLUSH_ZERO_MODE(_MM_FLUSH_ZERO_ON);
#elif defined(_MSC_VER)
  _controlfp(_DN_FLUSH, _MCW_DN);
#else
  uint64_t control = 0;
  asm volatile("mrs %0, fpcr" : "=r"(control));
  asm volatile("msr fpcr, %0" : : "r"(control | 1 << 24));
#endif
}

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

namespace {

// With the return address and saved registers, at most a page.
constexpr size_t kFrameBytes = 3968;

// NOLINTNEXTLINE(misc-no-recursion)
ABSL_ATTRIBUTE_NOINLINE ABSL_ATTRIBUTE_NO_SANITIZE_ADDRESS void Descend(
    size_t bytes, uintptr_t top) {
  volatile char frame[kFrameBytes];
  // Unless its address escapes, Clang keeps only the bytes that are used.
  const volatile auto here = reinterpret_cast<uintptr_t>(frame);
  if (top == 0) top = here + kFrameBytes;
  frame[0] = 1;
  if (top - here + kFrameBytes < bytes) Descend(bytes, top);
  frame[1] = frame[0];  // Not a tail call.
}

}  // namespace

void UseStack(size_t bytes) { Descend(bytes, 0); }

}  // namespace weft::test
