// What weft needs from the processor itself, with no call to the OS.

#ifndef WEFT_BACKENDS_SHARED_PROCESSOR_H_
#define WEFT_BACKENDS_SHARED_PROCESSOR_H_

#include <cfenv>
#include <cstdint>

#ifdef _MSC_VER
#include <float.h>
#include <intrin.h>
#elif defined(__SSE__)
#include <xmmintrin.h>
#endif

namespace weft::internal {

// Tells the processor that the caller is spinning, so that it can save power
// and favour the other thread on its core.
inline void CpuRelax() {
#if defined(__SSE__) || defined(_M_X64) || defined(_M_IX86)
  _mm_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

// About where the caller's frame is. Unlike the address of a local variable, it
// is on the real stack under AddressSanitizer too.
inline uintptr_t StackPosition() {
#ifdef _MSC_VER
  return reinterpret_cast<uintptr_t>(_AddressOfReturnAddress());
#else
  return reinterpret_cast<uintptr_t>(__builtin_frame_address(0));
#endif
}

// How the caller's floating-point arithmetic rounds, treats tiny numbers and
// traps. It leaves out the exception flags, which nearly every operation sets.
// Reading it takes a few cycles, where std::fegetenv takes over a hundred.
class FloatMode {
 public:
  static FloatMode Current() {
    FloatMode mode;
#ifdef _MSC_VER
    mode.bits_ = _control87(0, 0);
#elif defined(__SSE__)
    uint16_t x87 = 0;
    asm volatile("fnstcw %0" : "=m"(x87));
    mode.bits_ = uint64_t{x87} << 32 | (_mm_getcsr() & ~kSseFlags);
#elif defined(__aarch64__)
    asm volatile("mrs %0, fpcr" : "=r"(mode.bits_));
#else
    mode.bits_ = std::fegetround();
#endif
    return mode;
  }

  void MakeCurrent() const {
#ifdef _MSC_VER
    _control87(static_cast<unsigned>(bits_), _MCW_DN | _MCW_EM | _MCW_RC);
#elif defined(__SSE__)
    const auto x87 = static_cast<uint16_t>(bits_ >> 32);
    // Unmasking a pending x87 exception would raise it, so clear those first.
    asm volatile("fnclex; fldcw %0" : : "m"(x87));
    _mm_setcsr(static_cast<uint32_t>(bits_) | (_mm_getcsr() & kSseFlags));
#elif defined(__aarch64__)
    asm volatile("msr fpcr, %0" : : "r"(bits_));
#else
    std::fesetround(static_cast<int>(bits_));
#endif
  }

  bool operator==(const FloatMode&) const = default;

 private:
  static constexpr uint32_t kSseFlags = 0x3F;

  uint64_t bits_ = 0;
};

}  // namespace weft::internal

#endif  // WEFT_BACKENDS_SHARED_PROCESSOR_H_
