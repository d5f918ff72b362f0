// One value per object and thread.
//
//   weft::ThreadLocal<std::string> scratch;  // Ends with its thread.
//   scratch.Get().append(line);
//
//   weft::Combinable<int64_t> hits;  // Outlives its thread.
//   ++hits.Local();
//   int64_t total = hits.Combine(0, std::plus());  // After joining.

#ifndef WEFT_CORE_THREAD_LOCAL_H_
#define WEFT_CORE_THREAD_LOCAL_H_

#include "weft/base/standard.h"
#ifdef WEFT_HAS_CXX20

#include <functional>
#include <type_traits>
#include <utility>

#include "weft/local/local_key.h"
#include "weft/local/local_values.h"

namespace weft {

// Unlike a thread_local variable it can be a member, and there can be any
// number. A value is made when its thread first asks for it, and destroyed
// when that thread or this object ends, whichever is first. The thread need
// not be weft's. Access never changes errno or GetLastError().
//
// A thread destroys its values newest first, and their destructors may use any
// ThreadLocal. The thread that calls exit() destroys none, and a value made in
// the last round of pthread key destructors ends only with this object.
//
// Any thread may call any member. As with every object, the destructor must not
// race with those calls; it may race with threads that are exiting.
template <typename T>
class ThreadLocal {
 public:
  // Values are value-initialized.
  ThreadLocal() : ThreadLocal([] { return T(); }) {}
  // Values are what `make` returns. It is called on several threads at once.
  explicit ThreadLocal(std::function<T()> make) : values_(std::move(make)) {}

  // Destroys the remaining values, and returns once all are gone.
  ~ThreadLocal() = default;

  // The caller's value. Throws std::bad_alloc if memory runs out.
  T& Get() { return values_.Get(); }

  // The caller's value, or null if memory runs out.
  T* GetOrNull() { return values_.GetOrNull(); }

  // Calls `f(T&)` with each live thread's value. That thread may be using it,
  // so synchronize as for any shared data. An exiting thread waits for the
  // calls that are at its value, and later ones skip it.
  template <typename F>
  void ForEach(F f) {
    values_.ForEach(f);
  }

 private:
  internal::LocalValues<T, internal::LocalKey::AtExit::kDestroy> values_;
};

// Per-thread parts of a total. It is a ThreadLocal whose values outlive their
// threads, so a part is never missed or counted twice, whenever a thread ends.
//
// A later thread takes over an ended thread's value as it is. So there are only
// as many values as there have been threads using it at once. They are
// destroyed with this object. The child of a fork sees only the forking
// thread's value and those that no thread had, since the rest may be half
// changed.
template <typename T>
class Combinable {
 public:
  // New values are value-initialized, or are what `make` returns.
  Combinable() : Combinable([] { return T(); }) {}
  explicit Combinable(std::function<T()> make) : values_(std::move(make)) {}

  // The caller's value, which no other thread gets until the caller has ended
  // and its thread_locals are destroyed. Throws std::bad_alloc if memory runs
  // out.
  T& Local() { return values_.Get(); }

  // Calls `f(T&)` once with each value, in no set order. If threads may be
  // using theirs, synchronize as for any shared data: `T` can be a std::atomic.
  template <typename F>
  void ForEach(F f) {
    values_.ForEach(f);
  }

  // Starts with `identity`, and replaces it by `f(total, value)` for each value
  // that ForEach would visit. The total has the type that `f` returns.
  template <typename Identity, typename F>
  auto Combine(Identity identity, F f) {
    std::decay_t<std::invoke_result_t<F&, Identity, T&>> total(
        std::move(identity));
    ForEach([&](T& value) {
      // By way of a copy, as `f` may return a reference to its argument.
      auto next = std::invoke(f, std::move(total), value);
      total = std::move(next);
    });
    return total;
  }

 private:
  internal::LocalValues<T, internal::LocalKey::AtExit::kKeepForAnotherThread>
      values_;
};

}  // namespace weft

#endif  // WEFT_HAS_CXX20

#endif  // WEFT_CORE_THREAD_LOCAL_H_
