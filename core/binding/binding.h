// How a callable and its arguments are stored and invoked, for threads and for
// the pool's tasks alike.

#ifndef WEFT_CORE_BINDING_BINDING_H_
#define WEFT_CORE_BINDING_BINDING_H_

#include <cstddef>
#include <functional>
#include <new>
#include <optional>
#include <stop_token>
#include <tuple>
#include <type_traits>
#include <utility>

#ifndef __cpp_lib_jthread
#error \
    "weft needs std::stop_token: with libc++ 18 or 19, add --cxxopt=-fexperimental-library"
#endif

namespace weft::internal {

// What becomes of `f(args...)` once all are decay-copied.
template <bool kOffersToken, typename F, typename... Args>
struct Signature {
  static constexpr bool kTakesToken =
      std::conjunction_v<std::bool_constant<kOffersToken>,
                         std::is_invocable<F, std::stop_token, Args...>>;
  static constexpr bool kIsValid =
      std::disjunction_v<std::bool_constant<kTakesToken>,
                         std::is_invocable<F, Args...>>;
  // void when invalid, so that the misuse gets one error and not a cascade.
  using Result = std::decay_t<typename std::conditional_t<
      kTakesToken, std::invoke_result<F, std::stop_token, Args...>,
      std::conditional_t<kIsValid, std::invoke_result<F, Args...>,
                         std::type_identity<void>>>::type>;
};

template <typename F, typename... Args>
using ResultOf =
    typename Signature<true, std::decay_t<F>, std::decay_t<Args>...>::Result;

// Rejects misuse with one line each. Compile nothing more unless it is true.
template <bool kOffersToken, typename F, typename... Args>
consteval bool CheckBinding() {
  constexpr bool kCopies =
      std::is_constructible_v<std::decay_t<F>, F> &&
      (std::is_constructible_v<std::decay_t<Args>, Args> && ...);
  constexpr bool kFits =
      Signature<kOffersToken, std::decay_t<F>, std::decay_t<Args>...>::kIsValid;
  static_assert(kCopies,
                "weft: the callable and its arguments are copied; std::move or "
                "std::ref what cannot be");
  static_assert(kFits || !kCopies,
                "weft: the callable cannot take these arguments as rvalues; "
                "pass references with std::ref");
  return kCopies && kFits;
}

// True for a null pointer, and for an empty std::function or its like.
template <typename F>
bool IsEmpty(const F& f) {
  if constexpr (std::is_pointer_v<F> || std::is_member_pointer_v<F>) {
    return f == nullptr;
  } else if constexpr (requires { f.operator bool(); } &&
                       std::is_nothrow_default_constructible_v<F>) {
    if constexpr (requires { f == nullptr; }) return f == nullptr;
  }
  return false;
}

// Completes `Base`, a thread's or a task's state, with a callable and its
// arguments, so that all of them share one allocation. Base has `outcome()`
// and `stop_token()`, and declares the virtual functions defined here.
template <typename Base, bool kTakesToken, typename F, typename... Args>
class Bound final : public Base {
 public:
  template <typename... Parts>
  explicit Bound(std::in_place_t, Parts&&... parts)
      : call_(std::in_place, std::forward<Parts>(parts)...) {}

  bool takes_token() const override { return kTakesToken; }
  bool is_empty() const override { return IsEmpty(std::get<0>(*call_)); }

 private:
  void Invoke() override { InvokeWith(std::index_sequence_for<Args...>()); }
  void DestroyCall() override { call_.reset(); }

  template <size_t... kIndex>
  void InvokeWith(std::index_sequence<kIndex...>) {
    this->outcome().Record([this]() -> decltype(auto) {
      if constexpr (kTakesToken) {
        return std::invoke(std::get<0>(std::move(*call_)), this->stop_token(),
                           std::get<kIndex + 1>(std::move(*call_))...);
      } else {
        return std::invoke(std::get<0>(std::move(*call_)),
                           std::get<kIndex + 1>(std::move(*call_))...);
      }
    });
  }

  std::optional<std::tuple<F, Args...>> call_;
};

// Returns a new `Base` bound to copies of `f` and `args`, or null if there is
// no memory.
template <typename Base, bool kOffersToken = true, typename F, typename... Args>
Base* New(F&& f, Args&&... args) {
  if constexpr (CheckBinding<kOffersToken, F, Args...>()) {
    constexpr bool kTakesToken = Signature<kOffersToken, std::decay_t<F>,
                                           std::decay_t<Args>...>::kTakesToken;
    return new (std::nothrow)
        Bound<Base, kTakesToken, std::decay_t<F>, std::decay_t<Args>...>(
            std::in_place, std::forward<F>(f), std::forward<Args>(args)...);
  } else {
    return nullptr;
  }
}

}  // namespace weft::internal

#endif  // WEFT_CORE_BINDING_BINDING_H_
