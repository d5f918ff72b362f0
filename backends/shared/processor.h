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
// traps. Saving and restoring it takes a few cycles, where std::fenv_t takes
// hundreds.
class FloatMode {
 public:
  static FloatMode Current() {
    FloatMode mode;
#ifdef _MSC_VER
    mode.control_ = _control87(0, 0);
#elif defined(__SSE__)
    mode.control_ = _mm_getcsr();
    asm volatile("fnstcw %0" : "=m"(mode.x87_control_));
#elif defined(__aarch64__)
    asm volatile("mrs %0, fpcr" : "=r"(mode.control_));
#else
    mode.control_ = std::fegetround();
#endif
    return mode;
  }

  // Leaves out the flags that say which exceptions have happened.
  bool operator==(const FloatMode& other) const {
#if defined(__SSE__) && !defined(_MSC_VER)
    constexpr uint64_t kFlags = 0x3F;
#else
    constexpr uint64_t kFlags = 0;
#endif
    return (control_ | kFlags) == (other.control_ | kFlags) &&
           x87_control_ == other.x87_control_;
  }

  void MakeCurrent() const {
#ifdef _MSC_VER
    _control87(static_cast<unsigned>(control_), _MCW_DN | _MCW_EM | _MCW_RC);
#elif defined(__SSE__)
    _mm_setcsr(static_cast<unsigned>(control_));  // Quicker than reading it.
    uint16_t x87_control;
    asm volatile("fnstcw %0" : "=m"(x87_control));
    if (x87_control == x87_control_) return;
    // Unmasking a pending x87 exception would raise it, so clear those first.
    asm volatile("fnclex; fldcw %0" : : "m"(x87_control_));
#elif defined(__aarch64__)
    if (Current().control_ == control_) return;
    asm volatile("msr fpcr, %0" : : "r"(control_));
#else
    std::fesetround(static_cast<int>(control_));
#endif
  }

 private:
  uint64_t control_ = 0;
  uint16_t x87_control_ = 0;
};

}  // namespace weft::internal

#endif  // WEFT_BACKENDS_SHARED_PROCESSOR_H_
