// How a callable and its arguments are stored and invoked, for threads and
// tasks alike.
//
// Templates that see the user's types qualify every call, and apply no operator
// to those types. Argument-dependent lookup would otherwise look inside them,
// which fails for a Holder<Incomplete>*.

#ifndef WEFT_CORE_BINDING_CALL_H_
#define WEFT_CORE_BINDING_CALL_H_

#include <cstddef>
#include <functional>
#include <new>
#include <optional>
#include <stop_token>
#include <tuple>
#include <type_traits>
#include <utility>

#include "absl/functional/function_ref.h"
#include "weft/binding/mistakes.h"
#include "weft/binding/signature.h"

namespace weft::internal {

// Gives a call its token, which may have to be made first.
using TokenGetter = absl::FunctionRef<std::stop_token()>;

// A callable with its arguments, whatever their types.
class Call {
 public:
  virtual ~Call() = default;

  virtual bool takes_token() const = 0;
  virtual bool is_empty() const = 0;
  // At most once. Only a callable that takes a token calls `get_token`.
  virtual void Invoke(TokenGetter get_token) = 0;
  // Destroys the callable and its arguments, if they are still there.
  virtual void DestroyCall() = 0;
};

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

template <typename F, typename Object, typename... Args>
decltype(auto) InvokeMember(std::stop_token&& token, F f, Object&& object,
                            Args&&... args) {
  return std::invoke(f, std::forward<Object>(object), std::move(token),
                     std::forward<Args>(args)...);
}

// Completes `Base` with a callable and its arguments, so that all of them share
// one allocation. `Base` is a Call whose `Record(f)` deals with what `f()`
// returns.
template <typename Base, TokenPlace kToken, typename F, typename... Args>
class Bound final : public Base {
 public:
  template <typename... Parts>
  explicit Bound(std::in_place_t, Parts&&... parts)
      : call_(std::in_place, std::forward<Parts>(parts)...) {}

  bool takes_token() const override { return kToken != TokenPlace::kNowhere; }
  bool is_empty() const override {
    return internal::IsEmpty(std::get<0>(call_.operator*()));
  }
  void Invoke(TokenGetter get_token) override {
    InvokeWith(get_token, std::index_sequence_for<F, Args...>());
  }
  void DestroyCall() override {
    call_.reset();
    token_ = {};
  }

 private:
  template <size_t... kIndex>
  void InvokeWith(TokenGetter get_token, std::index_sequence<0, kIndex...>) {
    auto& call = call_.operator*();
    if constexpr (kToken != TokenPlace::kNowhere) token_ = get_token();
    this->Record([&]() -> decltype(auto) {
      if constexpr (kToken == TokenPlace::kFirst) {
        return std::invoke(std::move(std::get<0>(call)), std::move(token_),
                           std::move(std::get<kIndex>(call))...);
      } else if constexpr (kToken == TokenPlace::kAfterObject) {
        return internal::InvokeMember(std::move(token_), std::get<0>(call),
                                      std::move(std::get<kIndex>(call))...);
      } else {
        return std::invoke(std::move(std::get<0>(call)),
                           std::move(std::get<kIndex>(call))...);
      }
    });
  }

  std::optional<std::tuple<F, Args...>> call_;
  // Kept like the other arguments, since a coroutine may refer to it later.
  struct NoToken {};
  [[no_unique_address]] std::conditional_t<kToken == TokenPlace::kNowhere,
                                           NoToken, std::stop_token> token_;
};

// The Bound for arguments of these types, which have passed CheckBinding.
template <typename Base, bool kOffersToken, typename F, typename... Args>
using BoundFor = Bound<
    Base,
    Signature<kOffersToken, std::decay_t<F>, std::decay_t<Args>...>::kToken,
    std::decay_t<F>, std::decay_t<Args>...>;

// Returns a new `Base` bound to copies of `f` and `args`, or null if there is
// no memory.
template <typename Base, bool kOffersToken = true, typename F, typename... Args>
Base* NewCall(F&& f, Args&&... args) {
  if constexpr (internal::CheckBinding<kOffersToken, F, Args...>()) {
    return new (std::nothrow) BoundFor<Base, kOffersToken, F, Args...>(
        std::in_place, std::forward<F>(f), std::forward<Args>(args)...);
  } else {
    return nullptr;
  }
}

}  // namespace weft::internal

#endif  // WEFT_CORE_BINDING_CALL_H_
