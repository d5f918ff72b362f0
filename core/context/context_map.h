// An immutable map from keys to values: a trie on the keys' low bits, in which
// an edit copies one path and shares the rest. A snapshot is one pointer.

#ifndef WEFT_CORE_CONTEXT_CONTEXT_MAP_H_
#define WEFT_CORE_CONTEXT_CONTEXT_MAP_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>

namespace weft::internal {

// A value, or a branch if its key is kBranchKey.
struct ContextNode {
  static constexpr uint64_t kBranchKey = 0;
  uint64_t key;
};
using ContextMap = std::shared_ptr<const ContextNode>;

class ThreadContext;
struct BindingRecord;

// The part of a value that does not depend on its type.
struct ContextLeaf : ContextNode {
  // The thread and the frame that bound it. Set before it is shared.
  const ThreadContext* home = nullptr;
  size_t depth = 0;
  // The latest binding in that frame to have hidden it. Only `home` uses this.
  mutable BindingRecord* hidden_by = nullptr;
};

template <typename T>
struct ContextValue : ContextLeaf {
  ContextValue(uint64_t id, T content)
      : ContextLeaf{{id}}, value(std::move(content)) {}
  T value;
};

struct ContextBranch : ContextNode {
  static constexpr int kBits = 3;
  static constexpr uint64_t kWidth = 1 << kBits;
  ContextBranch() : ContextNode{kBranchKey} {}
  std::array<ContextMap, kWidth> children;
};

// The place in `map` that holds the value for `key`, or null.
inline const ContextMap* FindValue(const ContextMap& map, uint64_t key) {
  const ContextMap* place = &map;
  for (uint64_t path = key; *place != nullptr; path >>= ContextBranch::kBits) {
    if ((*place)->key != ContextNode::kBranchKey) {
      return (*place)->key == key ? place : nullptr;
    }
    place = &static_cast<const ContextBranch&>(**place)
                 .children[path % ContextBranch::kWidth];
  }
  return nullptr;
}

// `map` with `value` for `key`, or without `key` if `value` is null.
ContextMap WithEntry(const ContextMap& map, uint64_t key, ContextMap value);

}  // namespace weft::internal

#endif  // WEFT_CORE_CONTEXT_CONTEXT_MAP_H_
