#ifndef WEFT_CORE_THREAD_COPY_ON_WRITE_LIST_H_
#define WEFT_CORE_THREAD_COPY_ON_WRITE_LIST_H_

#include <atomic>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "weft/registration.h"
#include "weft/shared/fork_safe.h"
#include "weft/shared/list.h"

namespace weft::internal {

// The process's registered `T`s, oldest first. Readers share a snapshot, which
// keeps its entries alive and never changes. Adding and removing take constant
// time; the next reader after them makes a new snapshot.
//
// `T` must be in an unnamed namespace, as for ForkSafe.
template <typename T>
class CopyOnWriteList {
 public:
  using Entries = std::vector<std::shared_ptr<const T>>;

  static Registration Add(T value) {
    std::unique_ptr<Node> node(
        new Node{std::make_shared<const T>(std::move(value))});
    Edit([&](Nodes& nodes) { nodes.PushBack(node.get()); });
    return {node.release(), Remove};
  }

  // Relaxed: whoever must see an Add is ordered after it by other means.
  static bool IsEmpty() { return is_empty_.load(std::memory_order_relaxed); }

  // Null if there are none.
  static std::shared_ptr<const Entries> Snapshot() {
    if (IsEmpty()) return nullptr;
    auto& state = ForkSafe<State>::Get();
    const std::lock_guard lock(state.mutex);
    if (state.snapshot == nullptr && !state.nodes.empty()) {
      Entries entries;
      for (Node* node = state.nodes.front(); node; node = Nodes::Next(node)) {
        entries.push_back(node->value);
      }
      state.snapshot = std::make_shared<const Entries>(std::move(entries));
    }
    return state.snapshot;
  }

 private:
  struct Node {
    std::shared_ptr<const T> value;
    Link<Node> link = {};
  };
  using Nodes = List<Node, &Node::link>;

  struct State {
    Nodes nodes;
    std::shared_ptr<const Entries> snapshot;  // Null after a change.
  };

  static void Remove(const void* entry) {
    const std::unique_ptr<Node> node(
        static_cast<Node*>(const_cast<void*>(entry)));
    Edit([&](Nodes& nodes) { nodes.Remove(node.get()); });
  }

  template <typename F>
  static void Edit(F edit) {
    std::shared_ptr<const Entries> stale;  // Destroyed outside the lock.
    auto& state = ForkSafe<State>::Get();
    const std::lock_guard lock(state.mutex);
    edit(state.nodes);
    stale.swap(state.snapshot);
    is_empty_ = state.nodes.empty();
  }

  static inline constinit std::atomic<bool> is_empty_ = true;
};

}  // namespace weft::internal

#endif  // WEFT_CORE_THREAD_COPY_ON_WRITE_LIST_H_
