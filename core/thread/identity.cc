#include "weft/thread/identity.h"

#include <atomic>
#include <cstdint>
#include <mutex>
#include <source_location>
#include <string>
#include <utility>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "weft/base/annotate.h"
#include "weft/shared/fork_safe.h"

namespace weft::internal {
namespace {

constinit std::atomic<uint64_t> next_id = 1;

}  // namespace

Identity::Identity() : id_(next_id++), copy_(&next_id) {}

std::string Identity::name() const {
  const std::unique_lock lock = DelayFork();
  return name_;
}

void Identity::Describe(std::string name, std::source_location spawned_at) {
  name_ = std::move(name);
  spawned_at_ = spawned_at;
}

void Identity::Rename(std::string name) {
  const std::unique_lock lock = DelayFork();
  name_.swap(name);
}

std::string Identity::Label() const {
  const std::string text = name();
  if (text.empty()) return absl::StrCat("thread ", id_);
  return absl::StrCat("thread ", id_, " \"", text, "\"");
}

absl::Status Identity::Annotate(const absl::Status& status) const {
  if (status.ok()) return status;
  return internal::Annotate(absl::StrCat("weft: ", Label()), status);
}

void Identity::CheckCopy() const { copy_.Check(&next_id, "thread"); }

}  // namespace weft::internal
