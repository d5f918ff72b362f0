// How a callable is invoked, worked out at compile time. The types here are
// those of the stored copies, which are passed as rvalues.

#ifndef WEFT_CORE_BINDING_SIGNATURE_H_
#define WEFT_CORE_BINDING_SIGNATURE_H_

#include <stop_token>
#include <type_traits>

#ifndef __cpp_lib_jthread
#error \
    "weft needs std::stop_token: with libc++ 18 or 19, add --cxxopt=-fexperimental-library"
#endif

namespace weft::internal {

// Where a call gets its std::stop_token.
enum class TokenPlace { kNowhere, kFirst, kAfterObject };

// Has a `type`, the result, if the call is valid with the token in that place.
template <TokenPlace kPlace, typename F, typename... Args>
struct Invocation {};
template <typename F, typename... Args>
struct Invocation<TokenPlace::kNowhere, F, Args...>
    : std::invoke_result<F, Args...> {};
template <typename F, typename... Args>
struct Invocation<TokenPlace::kFirst, F, Args...>
    : std::invoke_result<F, std::stop_token, Args...> {};
template <typename F, typename Object, typename... Args>
  requires std::is_member_function_pointer_v<F>
struct Invocation<TokenPlace::kAfterObject, F, Object, Args...>
    : std::invoke_result<F, Object, std::stop_token, Args...> {};

template <TokenPlace kPlace, typename F, typename... Args>
concept InvocableWith =
    requires { typename Invocation<kPlace, F, Args...>::type; };

// A callable that could be called either way gets the token.
template <bool kOffersToken, typename F, typename... Args>
consteval TokenPlace PlaceToken() {
  if constexpr (!kOffersToken) {
    return TokenPlace::kNowhere;
  } else if constexpr (InvocableWith<TokenPlace::kFirst, F, Args...>) {
    return TokenPlace::kFirst;
  } else if constexpr (InvocableWith<TokenPlace::kAfterObject, F, Args...>) {
    return TokenPlace::kAfterObject;
  } else {
    return TokenPlace::kNowhere;
  }
}

template <bool kOffersToken, typename F, typename... Args>
struct Signature {
  static constexpr TokenPlace kToken =
      internal::PlaceToken<kOffersToken, F, Args...>();
  static constexpr bool kIsValid = InvocableWith<kToken, F, Args...>;
  // void when invalid, so that the mistake gets one error and not a cascade.
  using Result = std::decay_t<
      typename std::conditional_t<kIsValid, Invocation<kToken, F, Args...>,
                                  std::type_identity<void>>::type>;
};

// What `f(args...)` returns once all of them have been decay-copied.
template <typename F, typename... Args>
using ResultOf =
    typename Signature<true, std::decay_t<F>, std::decay_t<Args>...>::Result;

}  // namespace weft::internal

#endif  // WEFT_CORE_BINDING_SIGNATURE_H_
