// How weft::compat starts a thread.

#ifndef WEFT_CORE_COMPAT_COMPAT_STATE_H_
#define WEFT_CORE_COMPAT_COMPAT_STATE_H_

#include <cstddef>
#include <mutex>
#include <stop_token>
#include <string>
#include <string_view>
#include <thread>
#include <type_traits>
#include <utility>

#include "weft/binding/result.h"
#include "weft/options.h"
#include "weft/thread/body.h"
#include "weft/thread/event.h"
#include "weft/thread/owner.h"

namespace weft::internal {

// A name never fails a start: it is cut where it stops being valid text.
struct NameHint {
  explicit NameHint(std::string_view text);
  explicit NameHint(std::u8string_view text)
      : NameHint(std::string(text.begin(), text.end())) {}
  std::string name;
};

struct StackSizeHint {
  constexpr explicit StackSizeHint(size_t bytes) noexcept : size(bytes) {}
  size_t size;
};

// A base of both thread classes, so that they have the same hints.
struct Hints {
  template <typename Char = char>
  struct name_hint : NameHint {
    explicit name_hint(std::string_view text) : NameHint(text) {}
    explicit name_hint(std::u8string_view text) : NameHint(text) {}
  };
  using stack_size_hint = StackSizeHint;
};

class CompatBody : public Body {
 public:
  std::thread::id StandardId();

 private:
  void OnEntry() final;

  // Used only where the thread itself has to tell us its id.
  std::mutex one_waiter_;
  Event has_id_;
  std::thread::id standard_id_;
};

// Starts `thread`, which is null if there was no memory. It is in `owner`
// before the body runs, since the body may look at its own thread object.
void LaunchOrThrow(Owner& owner, ThreadPtr thread, Options& options,
                   std::stop_source source);

template <bool kOffersToken, typename First, typename... Rest>
void StartCompat(Owner& owner, Options options, std::stop_source source,
                 First&& first, Rest&&... rest) {
  constexpr bool kIsName =
      std::is_convertible_v<std::decay_t<First>*, const NameHint*>;
  if constexpr (kIsName || std::is_same_v<std::decay_t<First>, StackSizeHint>) {
    if constexpr (kIsName) {
      options.name = std::forward<First>(first).name;
    } else {
      options.stack_size = first.size;
    }
    internal::StartCompat<kOffersToken>(owner, std::move(options),
                                        std::move(source),
                                        std::forward<Rest>(rest)...);
  } else {
    internal::LaunchOrThrow(
        owner,
        internal::NewThread<WithValue<CompatBody, void>, kOffersToken>(
            std::forward<First>(first), std::forward<Rest>(rest)...),
        options, std::move(source));
  }
}

}  // namespace weft::internal

#endif  // WEFT_CORE_COMPAT_COMPAT_STATE_H_
