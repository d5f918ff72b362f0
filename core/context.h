// Values that follow the work into the threads and tasks that it starts.
//
//   weft::ContextLocal<std::string> request_id;
//
//   auto bound = request_id.Bind("r-17");  // Until `bound` ends.
//   auto worker = weft::Spawn([] { Log(*request_id.Get()); });
//
// The context is taken when a thread is started or a task submitted. Bindings
// made later, on either side, are not seen by the other. A value is destroyed
// as soon as nothing can see it, by whichever thread saw it last.

#ifndef WEFT_CORE_CONTEXT_H_
#define WEFT_CORE_CONTEXT_H_

#include "weft/base/standard.h"
#ifdef WEFT_HAS_CXX20

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <type_traits>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "weft/base/copy_mark.h"
#include "weft/context/context_map.h"
#include "weft/context/thread_context.h"
#include "weft/registration.h"  // IWYU pragma: export

namespace weft {

// Keeps a value bound. Bindings may end in any order, but each on the thread
// that made it. One made inside ExecutionContext::Run, or in a task or thread,
// has no effect once that has ended.
class [[nodiscard]] ContextBinding {
 public:
  ContextBinding() = default;

 private:
  template <typename T>
  friend class ContextLocal;

  std::unique_ptr<internal::BindingRecord> record_;
};

// A key into the context; usually a global. It is initialized at compile time
// and has no destructor, so any thread may use it at any time.
template <typename T>
class ContextLocal {
 public:
  constexpr ContextLocal() = default;
  // Its values show in dumps and reports, as absl::StrCat printed them at Bind.
  // `label` is not copied. An unlabelled key's values never show.
  constexpr explicit ContextLocal(const char* label)
      : label_(label),
        print_([](const T& value) { return absl::StrCat(value); }) {}

  // Makes `value` current for the caller and for the work that it starts.
  ContextBinding Bind(T value) const {
    CheckCopy();
    auto leaf =
        std::make_unique<Value>(internal::AssignKey(key_), std::move(value));
    if (label_ != nullptr) {
      leaf->label.reset(new internal::Label{label_, print_(leaf->value)});
      leaf->has_labels = true;
    }
    ContextBinding binding;
    binding.record_ = internal::ThreadContext::Current().Bind(std::move(leaf));
    return binding;
  }

  // The current value, or null. It is shared between threads, and stays valid
  // while its binding, or the context that it came with, lasts.
  const T* Get() const {
    CheckCopy();
    const auto* const context = internal::ThreadContext::CurrentOrNull();
    if (context == nullptr) return nullptr;
    // Relaxed: the key was set before any context that holds it reached us.
    const internal::ContextMap* const place = internal::FindValue(
        context->values(), key_.load(std::memory_order_relaxed));
    return place != nullptr ? &static_cast<const Value&>(**place).value
                            : nullptr;
  }

 private:
  using Value = internal::ContextValue<T>;

  void CheckCopy() const {
    copy_.Check(&internal::context_observer, "ContextLocal");
  }

  internal::CopyMark copy_{&internal::context_observer};
  mutable std::atomic<uint64_t> key_ = 0;
  const char* label_ = nullptr;
  std::string (*print_)(const T&) = nullptr;
};

// An immutable snapshot of all bindings. Copies are cheap, and any number of
// threads may run in one at once.
class ExecutionContext {
 public:
  // The empty context.
  ExecutionContext() = default;

  // The caller's context. Takes constant time and, unless a propagator is
  // registered, allocates nothing.
  static ExecutionContext Capture() {
    ExecutionContext context;
    internal::ThreadContext::CaptureInto(context.snapshot_);
    return context;
  }

  // Returns `f()`, called with this context in place of the caller's.
  template <typename F>
  decltype(auto) Run(F&& f) const {
    internal::ThreadContext& thread = internal::ThreadContext::Current();
    thread.Push(internal::Snapshot(snapshot_));
    const absl::Cleanup pop = [&thread] { thread.Pop(); };
    return std::invoke(std::forward<F>(f));
  }

 private:
  internal::Snapshot snapshot_;
};

// What BindContext returns. It can be copied and called as `F` can.
template <typename F>
class ContextBound {
 public:
  explicit ContextBound(F f) : f_(std::move(f)) {}

  template <typename... Args>
  std::invoke_result_t<F&, Args...> operator()(Args&&... args) & {
    return Call(f_, std::forward<Args>(args)...);
  }
  template <typename... Args>
  std::invoke_result_t<const F&, Args...> operator()(Args&&... args) const& {
    return Call(f_, std::forward<Args>(args)...);
  }
  template <typename... Args>
  std::invoke_result_t<F, Args...> operator()(Args&&... args) && {
    return Call(std::move(f_), std::forward<Args>(args)...);
  }

 private:
  template <typename... Parts>
  decltype(auto) Call(Parts&&... parts) const {
    return context_.Run([&]() -> decltype(auto) {
      return std::invoke(std::forward<Parts>(parts)...);
    });
  }

  ExecutionContext context_ = ExecutionContext::Capture();
  F f_;
};

// Wraps `f` so that it runs in the caller's present context, wherever and
// whenever it is called: for other libraries' executors and callbacks.
template <typename F>
ContextBound<F> BindContext(F f) {
  return ContextBound<F>(std::move(f));
}

// While one is alive, whatever the caller starts, submits, posts or captures
// gets the empty context. The caller's own values stay as they are. Flow
// resumes inside a context that the caller enters meanwhile, as by
// ExecutionContext::Run.
class SuppressFlow {
 public:
  [[nodiscard]] SuppressFlow()
      : record_(internal::ThreadContext::Current().Bind(nullptr)) {}

 private:
  const std::unique_ptr<internal::BindingRecord> record_;
};

// Makes another library's thread-local state travel with the context, until the
// registration is destroyed. Each capture of a context calls `capture()` and
// keeps its copyable result. Each entry passes that to `enter`, and holds the
// object that it returns until the work is done. For OpenTelemetry:
//
//   auto registration = weft::AddContextPropagator(RuntimeContext::GetCurrent,
//                                                  RuntimeContext::Attach);
template <typename Capture, typename Enter>
Registration AddContextPropagator(Capture capture, Enter enter) {
  return internal::AddPropagator([capture, enter]() -> internal::Entrance {
    return [enter, state = capture()] {
      return std::shared_ptr<void>(new auto(enter(state)));
    };
  });
}

}  // namespace weft

#endif  // WEFT_HAS_CXX20
#endif  // WEFT_CORE_CONTEXT_H_
