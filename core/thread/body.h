// The part of a thread whose type depends on its callable.

#ifndef WEFT_CORE_THREAD_BODY_H_
#define WEFT_CORE_THREAD_BODY_H_

#include <cstddef>
#include <new>
#include <string>
#include <utility>

#include "absl/functional/function_ref.h"
#include "weft/binding/call.h"
#include "weft/binding/mistakes.h"
#include "weft/binding/result.h"
#include "weft/thread/thread_ptr.h"

namespace weft::internal {

// A thread's callable, arguments and result. It follows the thread's state in
// one allocation, and is destroyed with it.
class Body : public Call, public Result {
 public:
  ThreadState& thread() const { return *thread_; }
  std::string Label() const final;

  // On the thread, before any of the user's code.
  virtual void OnEntry() {}
  // On the thread, once the call has ended by any route and been destroyed.
  virtual void OnDone() {}
  // On any thread that asks this one to stop. Returns false to refuse.
  virtual bool OnStopRequest() { return true; }
  // On the thread. The group that waits for the call to end, if any.
  virtual const void* group() const { return nullptr; }

 private:
  friend class ThreadState;

  ThreadState* thread_ = nullptr;
};

// Makes a thread's state, and has `construct` build a body of that size and
// alignment beside it. Returns null if there is no memory.
ThreadPtr AllocateThread(size_t size, size_t alignment,
                         absl::FunctionRef<Body*(void* place)> construct);

// An unstarted thread whose body is a `Base` bound to copies of `f` and `args`.
template <typename Base, bool kOffersToken = true, typename F, typename... Args>
ThreadPtr NewThread(F&& f, Args&&... args) {
  if constexpr (internal::CheckBinding<kOffersToken, F, Args...>()) {
    using Whole = BoundFor<Base, kOffersToken, F, Args...>;
    return internal::AllocateThread(
        sizeof(Whole), alignof(Whole), [&](void* place) -> Body* {
          return ::new (place) Whole(std::in_place, std::forward<F>(f),
                                     std::forward<Args>(args)...);
        });
  } else {
    return nullptr;
  }
}

}  // namespace weft::internal

#endif  // WEFT_CORE_THREAD_BODY_H_
