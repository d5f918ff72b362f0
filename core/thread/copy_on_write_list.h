#ifndef WEFT_CORE_THREAD_COPY_ON_WRITE_LIST_H_
#define WEFT_CORE_THREAD_COPY_ON_WRITE_LIST_H_

#include <atomic>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "absl/base/no_destructor.h"
#include "weft/registration.h"
#include "weft/thread/registry.h"

namespace weft::internal {

// The process's registered `T`s, oldest first. A change makes a new list, so a
// snapshot and its entries stay valid for as long as they are held.
//
// `T` must be local to one file. GCC would otherwise share these statics among
// all the copies of weft that a process's plug-ins hold.
template <typename T>
class CopyOnWriteList {
 public:
  using Entries = std::vector<std::shared_ptr<const T>>;

  static Registration Add(T value) {
    const auto entry = std::make_shared<const T>(std::move(value));
    Edit([&](Entries& entries) { entries.push_back(entry); });
    return {entry.get(), Remove};
  }

  // Relaxed: whoever must see an Add is ordered after it by other means.
  static bool IsEmpty() { return is_empty_.load(std::memory_order_relaxed); }

  // Null if there are none.
  static std::shared_ptr<const Entries> Snapshot() {
    if (IsEmpty()) return nullptr;
    const std::unique_lock lock = Registry::PreventFork();
    return Latest();
  }

 private:
  static std::shared_ptr<const Entries>& Latest() {
    static absl::NoDestructor<std::shared_ptr<const Entries>> latest;
    return *latest;
  }

  static void Remove(const void* removed) {
    Edit([&](Entries& entries) {
      std::erase_if(entries,
                    [&](const auto& entry) { return entry.get() == removed; });
    });
  }

  template <typename F>
  static void Edit(F edit) {
    std::shared_ptr<const Entries> old;  // Destroyed outside the lock.
    const std::unique_lock lock = Registry::PreventFork();
    old = Latest();
    auto entries = std::make_shared<Entries>(old ? *old : Entries());
    edit(*entries);
    is_empty_ = entries->empty();
    Latest() = is_empty_ ? nullptr : std::move(entries);
  }

  static inline constinit std::atomic<bool> is_empty_ = true;
};

}  // namespace weft::internal

#endif  // WEFT_CORE_THREAD_COPY_ON_WRITE_LIST_H_
