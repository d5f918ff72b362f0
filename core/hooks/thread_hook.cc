#include "weft/thread_hook.h"

#include <cstddef>
#include <memory>
#include <utility>

#include "weft/options.h"
#include "weft/registration.h"
#include "weft/thread/copy_on_write_list.h"
#include "weft/thread/observer.h"
#include "weft/thread/thread_state.h"

namespace weft {
namespace {

using internal::ThreadData;

struct Hook : ThreadHook {};
using Hooks = internal::CopyOnWriteList<Hook>;

// The hooks that were registered when one thread was created.
struct ThreadHooks final : ThreadData {
  std::shared_ptr<const Hooks::Entries> hooks;
  size_t started = 0;
};

class HookObserver final : public internal::ThreadObserver {
 public:
  constexpr HookObserver() : ThreadObserver(Stage::kCallbacks) {}

 private:
  void OnCreate(internal::ThreadState& thread, const Options&) override {
    auto hooks = Hooks::Snapshot();
    if (hooks == nullptr) return;
    auto data = std::make_unique<ThreadHooks>();
    data->hooks = std::move(hooks);
    thread.data(*this) = std::move(data);
  }

  void OnStart(ThreadData& data) override {
    auto& thread = static_cast<ThreadHooks&>(data);
    for (const auto& hook : *thread.hooks) {
      if (hook->on_start) hook->on_start();
      ++thread.started;
    }
  }

  void OnExit(ThreadData& data) override {
    auto& thread = static_cast<ThreadHooks&>(data);
    while (thread.started > 0) {
      const ThreadHook& hook = *(*thread.hooks)[--thread.started];
      if (hook.on_exit) hook.on_exit();
    }
  }
};
constinit HookObserver observer;

}  // namespace

Registration AddThreadHook(ThreadHook hook) {
  observer.Register();
  return Hooks::Add({std::move(hook)});
}

}  // namespace weft
