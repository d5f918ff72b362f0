// Optional: an OS that clears thread_local variables while their thread still
// runs code, as macOS does between the destructors of pthread keys. By default
// it does not.

#ifndef WEFT_BACKENDS_SEAM_RECOVERY_H_
#define WEFT_BACKENDS_SEAM_RECOVERY_H_

namespace weft::backend {

class NativeThread;

// Called when `current_thread` is null. Returns the caller's object if it does
// have one, and otherwise null. Leaves the error codes alone.
NativeThread* RecoverCurrentThread();

}  // namespace weft::backend

#endif  // WEFT_BACKENDS_SEAM_RECOVERY_H_
