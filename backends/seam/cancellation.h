// Optional: pthread_cancel, and exit calls that unwind the stack. By default
// the OS has neither.

#ifndef WEFT_BACKENDS_SEAM_CANCELLATION_H_
#define WEFT_BACKENDS_SEAM_CANCELLATION_H_

namespace weft::backend {

// Turns cancellation of the caller on or off and returns how it was.
bool SetCancellable(bool cancellable);

// Carries on with a forced unwind from inside the `catch (...)` that met it.
// Returns if a plain `throw;` will do.
void ResumeForcedUnwind();

// Turns cancellation off for a scope.
class NoCancellation {
 public:
  NoCancellation() = default;
  NoCancellation(const NoCancellation&) = delete;
  NoCancellation& operator=(const NoCancellation&) = delete;
  ~NoCancellation() { SetCancellable(was_cancellable_); }

 private:
  const bool was_cancellable_ = SetCancellable(false);
};

}  // namespace weft::backend

#endif  // WEFT_BACKENDS_SEAM_CANCELLATION_H_
