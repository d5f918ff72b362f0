#ifndef WEFT_CORE_THREAD_SHARED_RESULT_H_
#define WEFT_CORE_THREAD_SHARED_RESULT_H_

#include "weft/base/ref_count.h"
#include "weft/thread/body.h"

namespace weft::internal {

// A thread's body, whose result the owner and the thread share. The thread lets
// go when its call has ended, and the owner when it detaches. Whichever is last
// discards the result. An owner that joins takes the result instead.
class SharedResult {
 public:
  // `body` is null for a thread that weft did not start.
  explicit SharedResult(Body* body) : body_(body) {}
  SharedResult(const SharedResult&) = delete;
  SharedResult& operator=(const SharedResult&) = delete;
  ~SharedResult() {
    if (body_ != nullptr) body_->~Body();
  }

  bool has_body() const { return body_ != nullptr; }
  Body& body() const { return *body_; }

  void Release() {
    if (holders_.Release()) body_->Discard();
  }
  // Keeps the result from ever being discarded.
  void Keep() { holders_.Retain(); }

 private:
  Body* const body_;
  RefCount holders_{2};
};

}  // namespace weft::internal

#endif  // WEFT_CORE_THREAD_SHARED_RESULT_H_
