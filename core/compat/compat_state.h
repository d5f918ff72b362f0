// How weft::compat starts a thread.

#ifndef WEFT_CORE_COMPAT_COMPAT_STATE_H_
#define WEFT_CORE_COMPAT_COMPAT_STATE_H_

#include <cstddef>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <thread>
#include <type_traits>
#include <utility>

#include "absl/synchronization/notification.h"
#include "weft/binding/binding.h"
#include "weft/binding/outcome.h"
#include "weft/options.h"
#include "weft/thread/thread_state.h"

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

class CompatState : public ThreadState {
 public:
  CompatState();

  static NoOutcome outcome() { return {}; }

  std::thread::id StandardId();

 private:
  void OnEntry() final;
  bool has_result() const final { return true; }

  // Only where the thread has to tell. Not std::atomic::wait, which loses
  // wake-ups in libstdc++ for Windows.
  std::optional<absl::Notification> has_id_;
  std::thread::id standard_id_;
};

// Takes over `state`, which is null if there was no memory, and starts it. It
// is in `owner` before the body runs, which may look at its own thread object.
void LaunchOrThrow(StatePtr<CompatState>& owner, CompatState* state,
                   Options& options, std::stop_source source);

template <bool kOffersToken, typename First, typename... Rest>
void StartCompat(StatePtr<CompatState>& owner, Options options,
                 std::stop_source source, First&& first, Rest&&... rest) {
  constexpr bool kIsName = std::is_same_v<std::decay_t<First>, NameHint>;
  if constexpr (kIsName || std::is_same_v<std::decay_t<First>, StackSizeHint>) {
    if constexpr (kIsName) {
      options.name = std::forward<First>(first).name;
    } else {
      options.stack_size = first.size;
    }
    StartCompat<kOffersToken>(owner, std::move(options), std::move(source),
                              std::forward<Rest>(rest)...);
  } else {
    LaunchOrThrow(owner,
                  New<CompatState, kOffersToken>(std::forward<First>(first),
                                                 std::forward<Rest>(rest)...),
                  options, std::move(source));
  }
}

}  // namespace weft::internal

#endif  // WEFT_CORE_COMPAT_COMPAT_STATE_H_
