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

  // Gives one thread the snapshot without the lock or a shared count, unless
  // the list has changed. It keeps no removed entry alive.
  class Reader {
   public:
    Reader() {
      auto& state = ForkSafe<State>::Get();
      const std::lock_guard lock(state.mutex);
      state.readers.PushBack(this);
    }
    Reader(const Reader&) = delete;
    Reader& operator=(const Reader&) = delete;
    ~Reader() {
      auto& state = ForkSafe<State>::Get();
      const std::lock_guard lock(state.mutex);
      state.readers.Remove(this);
      owned_ = nullptr;
    }

    // Null if there are none.
    std::shared_ptr<const Entries> Snapshot() {
      if (auto entries = cached_.lock()) return entries;
      auto& state = ForkSafe<State>::Get();
      const std::lock_guard lock(state.mutex);
      cached_ = owned_ = Collect(state.nodes);
      return owned_;
    }

   private:
    friend class CopyOnWriteList;

    std::shared_ptr<const Entries>
        owned_;  // Under the lock. A change drops it.
    std::weak_ptr<const Entries> cached_;
    Link<Reader> link_;
  };

  // Relaxed: whoever must see an Add is ordered after it by other means.
  static bool IsEmpty() { return is_empty_.load(std::memory_order_relaxed); }

  // Null if there are none.
  static std::shared_ptr<const Entries> Snapshot() {
    if (IsEmpty()) return nullptr;
    auto& state = ForkSafe<State>::Get();
    const std::lock_guard lock(state.mutex);
    if (state.snapshot == nullptr) state.snapshot = Collect(state.nodes);
    return state.snapshot;
  }

 private:
  struct Node {
    std::shared_ptr<const T> value;
    Link<Node> link = {};
  };
  using Nodes = List<Node, &Node::link>;

  using Readers = List<Reader, &Reader::link_>;

  static std::shared_ptr<const Entries> Collect(const Nodes& nodes) {
    if (nodes.empty()) return nullptr;
    Entries entries;
    for (Node* node = nodes.front(); node; node = Nodes::Next(node)) {
      entries.push_back(node->value);
    }
    return std::make_shared<const Entries>(std::move(entries));
  }

  struct State {
    Nodes nodes;
    Readers readers;
    std::shared_ptr<const Entries> snapshot;  // Null after a change.
  };

  static void Remove(const void* entry) {
    const std::unique_ptr<Node> node(
        static_cast<Node*>(const_cast<void*>(entry)));
    Edit([&](Nodes& nodes) { nodes.Remove(node.get()); });
  }

  // No entry is destroyed under the lock, since its node outlasts this call.
  template <typename F>
  static void Edit(F edit) {
    auto& state = ForkSafe<State>::Get();
    const std::lock_guard lock(state.mutex);
    edit(state.nodes);
    state.snapshot = nullptr;
    for (Reader* r = state.readers.front(); r; r = Readers::Next(r)) {
      r->owned_ = nullptr;
    }
    is_empty_ = state.nodes.empty();
  }

  static inline constinit std::atomic<bool> is_empty_ = true;
};

}  // namespace weft::internal

#endif  // WEFT_CORE_THREAD_COPY_ON_WRITE_LIST_H_
