// Turns a call that cannot be bound into one error that says what to change.

#ifndef WEFT_CORE_BINDING_MISTAKES_H_
#define WEFT_CORE_BINDING_MISTAKES_H_

#include <cstddef>
#include <stop_token>
#include <string_view>
#include <type_traits>

#include "weft/binding/signature.h"

namespace weft::internal {

enum class Mistake {
  kNone,
  kUncopyable,
  kNameFirst,
  kNotCallable,
  kNoObject,
  kTokenNotOffered,
  kTokenNotFirst,
  kTokenByReference,
  kNeedsReference,
  kWrongCount,
  kWrongType,
};

// What a callable declares, if it is neither overloaded nor a template.
struct Parameters {
  bool are_known = false;
  size_t count = 0;  // With the object, for a member function.
  bool has_token = false;
  bool has_token_first = false;
  bool has_token_by_reference = false;
  bool has_reference = false;  // One that cannot bind to an rvalue.
};

template <typename P>
constexpr bool kNeedsLvalue = std::is_lvalue_reference_v<P> &&
                              !std::is_const_v<std::remove_reference_t<P>>;

template <typename... P>
consteval Parameters Declared(size_t objects) {
  constexpr bool kIsToken[] = {
      std::is_same_v<std::remove_cvref_t<P>, std::stop_token>..., false};
  Parameters parameters = {true,
                           objects + sizeof...(P),
                           false,
                           kIsToken[0],
                           (std::is_same_v<P, std::stop_token&> || ...),
                           (kNeedsLvalue<P> || ...)};
  for (const bool is_token : kIsToken) parameters.has_token |= is_token;
  return parameters;
}

template <typename R, typename... P>
consteval Parameters DeclaredBy(R (*)(P...), size_t objects) {
  return Declared<P...>(objects);
}
template <typename R, typename C, typename... P>
consteval Parameters DeclaredBy(R (C::*)(P...), size_t objects) {
  return Declared<P...>(objects);
}
template <typename R, typename C, typename... P>
consteval Parameters DeclaredBy(R (C::*)(P...) const, size_t objects) {
  return Declared<P...>(objects);
}

template <typename F>
consteval Parameters ParametersOf() {
  if constexpr (requires { internal::DeclaredBy(&F::operator(), 0); }) {
    return internal::DeclaredBy(decltype (&F::operator())(), 0);
  } else if constexpr (requires { internal::DeclaredBy(F(), 0); }) {
    return internal::DeclaredBy(F(), std::is_member_pointer_v<F> ? 1 : 0);
  } else {
    return {};
  }
}

// Naming the operator is ambiguous in a class derived from both this and one
// that has a call operator, whatever its parameters.
struct WithCallOperator {
  void operator()();
};
template <typename F>
struct WithBoth : F, WithCallOperator {};

template <typename F>
consteval bool MayBeCallable() {
  if constexpr (std::is_class_v<F> && !std::is_final_v<F>) {
    return !requires { &WithBoth<F>::operator(); };
  } else {
    return std::is_class_v<F> || std::is_member_pointer_v<F> ||
           std::is_function_v<std::remove_pointer_t<F>>;
  }
}

// True for a pointer to a member whose first argument is not its object.
template <typename F, typename... Args>
constexpr bool kLacksObject = std::is_member_pointer_v<F>;
template <typename M, typename C, typename First, typename... Rest>
constexpr bool kLacksObject<M C::*, First, Rest...> =
    !std::is_invocable_v<int C::*, First>;

// True if the call would work with lvalues. A move-only argument rules that
// out, so then a reference among the parameters has to do as evidence.
template <bool kOffersToken, typename F, typename... Args>
constexpr bool kLacksReference =
    Signature<kOffersToken, F, Args&...>::kIsValid ||
    (internal::ParametersOf<F>().has_reference &&
     !(std::is_copy_constructible_v<Args> && ...));

// For a call that is not valid.
template <bool kOffersToken, typename F, typename... Args>
consteval Mistake Diagnose() {
  constexpr Parameters kDeclared = internal::ParametersOf<F>();
  constexpr bool kLeavesOutToken =
      kDeclared.has_token && sizeof...(Args) + 1 == kDeclared.count;
  if constexpr (std::is_convertible_v<F, std::string_view>) {
    return Mistake::kNameFirst;
  } else if constexpr (!internal::MayBeCallable<F>()) {
    return Mistake::kNotCallable;
  } else if constexpr (kLacksObject<F, Args...>) {
    return Mistake::kNoObject;
  } else if constexpr (kLeavesOutToken && !kOffersToken) {
    return Mistake::kTokenNotOffered;
  } else if constexpr (kLeavesOutToken && !kDeclared.has_token_first) {
    return Mistake::kTokenNotFirst;
  } else if constexpr (kLeavesOutToken && kDeclared.has_token_by_reference) {
    return Mistake::kTokenByReference;
  } else if constexpr (kDeclared.are_known && !kLeavesOutToken &&
                       sizeof...(Args) != kDeclared.count) {
    return Mistake::kWrongCount;
  } else if constexpr (kLacksReference<kOffersToken, F, Args...>) {
    return Mistake::kNeedsReference;
  } else {
    return Mistake::kWrongType;
  }
}

// `F` and `Args` are as a forwarding function deduces them.
template <bool kOffersToken, typename F, typename... Args>
consteval Mistake FindMistake() {
  if constexpr (!std::is_constructible_v<std::decay_t<F>, F> ||
                !(std::is_constructible_v<std::decay_t<Args>, Args> && ...)) {
    return Mistake::kUncopyable;
  } else if constexpr (Signature<kOffersToken, std::decay_t<F>,
                                 std::decay_t<Args>...>::kIsValid) {
    return Mistake::kNone;
  } else {
    return internal::Diagnose<kOffersToken, std::decay_t<F>,
                              std::decay_t<Args>...>();
  }
}

// Compile nothing more unless this is true.
template <bool kOffersToken, typename F, typename... Args>
consteval bool CheckBinding() {
  constexpr Mistake kFound = internal::FindMistake<kOffersToken, F, Args...>();
  static_assert(kFound != Mistake::kUncopyable,
                "weft: the callable and its arguments are copied; std::move or "
                "std::ref what cannot be");
  static_assert(kFound != Mistake::kNameFirst,
                "weft: text cannot be called; a thread's name goes in its "
                "options, as in Spawn({.name = name}, f)");
  static_assert(
      kFound != Mistake::kNotCallable,
      "weft: this cannot be called; only a thread's Options, or a pool's "
      "absl::Duration or absl::Time, may come before the callable");
  static_assert(kFound != Mistake::kNoObject,
                "weft: a member function needs its object as the first "
                "argument, as in Spawn(&S::Run, this)");
  static_assert(kFound != Mistake::kTokenNotOffered,
                "weft: compat::thread has no std::stop_token; use jthread");
  static_assert(kFound != Mistake::kTokenNotFirst,
                "weft: std::stop_token must be the callable's first parameter");
  static_assert(
      kFound != Mistake::kTokenByReference,
      "weft: take the std::stop_token by value or by const reference");
  static_assert(
      kFound != Mistake::kWrongCount,
      "weft: the number of arguments differs from the number of the callable's "
      "parameters (options and timeouts go before the callable)");
  static_assert(kFound != Mistake::kNeedsReference,
                "weft: the callable gets copies of its arguments, as rvalues; "
                "pass references with std::ref");
  static_assert(kFound != Mistake::kWrongType,
                "weft: the callable cannot take these arguments; compare their "
                "types with its parameters");
  return kFound == Mistake::kNone;
}

}  // namespace weft::internal

#endif  // WEFT_CORE_BINDING_MISTAKES_H_
