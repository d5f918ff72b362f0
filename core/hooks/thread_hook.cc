#include "weft/thread_hook.h"

#include <cstddef>
#include <memory>
#include <utility>

#include "weft/options.h"
#include "weft/registration.h"
#include "weft/thread/attachment.h"
#include "weft/thread/copy_on_write_list.h"

namespace weft {
namespace {

struct Hook : ThreadHook {};
using Hooks = internal::CopyOnWriteList<Hook>;

class HookRunner final : public internal::Attachment {
 public:
  explicit HookRunner(std::shared_ptr<const Hooks::Entries> hooks)
      : hooks_(std::move(hooks)) {}

  void Enter() override {
    for (const auto& hook : *hooks_) {
      if (hook->on_start) hook->on_start();
      ++started_;
    }
  }

  void Leave() override {
    while (started_ > 0) {
      const ThreadHook& hook = *(*hooks_)[--started_];
      if (hook.on_exit) hook.on_exit();
    }
  }

 private:
  const std::shared_ptr<const Hooks::Entries> hooks_;
  size_t started_ = 0;
};

std::unique_ptr<internal::Attachment> Provide(const Options& /*options*/) {
  auto hooks = Hooks::Snapshot();
  if (hooks == nullptr) return nullptr;
  return std::make_unique<HookRunner>(std::move(hooks));
}

}  // namespace

Registration AddThreadHook(ThreadHook hook) {
  internal::providers[internal::kHooksLayer] = Provide;
  return Hooks::Add({std::move(hook)});
}

}  // namespace weft
