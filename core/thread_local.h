// One value per object and thread.
//
//   weft::ThreadLocal<std::string> scratch;
//   scratch.Get().append(line);

#ifndef WEFT_CORE_THREAD_LOCAL_H_
#define WEFT_CORE_THREAD_LOCAL_H_

#include "weft/base/standard.h"
#ifdef WEFT_HAS_CXX20

#include <functional>
#include <new>
#include <utility>

#include "absl/base/optimization.h"
#include "weft/binding/exceptions.h"
#include "weft/local/local_key.h"

namespace weft {

// Unlike a thread_local variable it can be a member, and there can be any
// number. A value is made when its thread first asks for it, and destroyed
// when that thread or this object ends, whichever is first. The thread need
// not be weft's. Access never changes errno or GetLastError().
//
// A thread destroys its values newest first, and their destructors may use any
// ThreadLocal. The thread that calls exit() destroys none.
//
// Any thread may call any member. As with every object, the destructor must not
// race with those calls; it may race with threads that are exiting.
template <typename T>
class ThreadLocal {
 public:
  // Values are value-initialized.
  ThreadLocal() : ThreadLocal([] { return T(); }) {}
  // Values are what `make` returns. It is called on several threads at once.
  explicit ThreadLocal(std::function<T()> make) : make_(std::move(make)) {}

  // Destroys the remaining values, and returns once all are gone.
  ~ThreadLocal() = default;

  // The caller's value. Throws std::bad_alloc if memory runs out.
  T& Get() {
    T* const value = GetOrNull();
    if (ABSL_PREDICT_FALSE(value == nullptr)) internal::ThrowBadAlloc();
    return *value;
  }

  // The caller's value, or null if memory runs out.
  T* GetOrNull() {
    internal::LocalValue* value = key_.Find();
    if (ABSL_PREDICT_FALSE(value == nullptr)) {
      value = key_.Create([this] { return new (std::nothrow) Value(make_); });
      if (value == nullptr) return nullptr;
    }
    return &static_cast<Value*>(value)->value;
  }

  // Calls `f(T&)` with each thread's value. That thread may be using it, so
  // synchronize as for any shared data; it cannot exit until `f` returns.
  template <typename F>
  void ForEach(F f) {
    key_.ForEach([&f](internal::LocalValue& value) {
      f(static_cast<Value&>(value).value);
    });
  }

 private:
  struct Value final : internal::LocalValue {
    explicit Value(const std::function<T()>& make) : value(make()) {}
    T value;
  };

  const std::function<T()> make_;
  internal::LocalKey key_;
};

}  // namespace weft

#endif  // WEFT_HAS_CXX20
#endif  // WEFT_CORE_THREAD_LOCAL_H_
