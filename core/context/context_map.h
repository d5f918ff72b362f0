// An immutable map from keys to values: a trie on the keys' low bits, in which
// an edit copies one path and shares the rest. A snapshot is one pointer.

#ifndef WEFT_CORE_CONTEXT_CONTEXT_MAP_H_
#define WEFT_CORE_CONTEXT_CONTEXT_MAP_H_

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <utility>

namespace weft::internal {

// A value, or a branch if its key is kBranchKey. It counts its own references,
// because a thread takes and returns those in bulk.
struct ContextNode {
  static constexpr uint64_t kBranchKey = 0;

  explicit ContextNode(uint64_t id) : key(id) {}
  virtual ~ContextNode() = default;

  // Relaxed: the caller has a reference already.
  void Retain(size_t count) const {
    references.fetch_add(count, std::memory_order_relaxed);
  }
  // Acquire-release: the destructor follows every other holder's use.
  void Release(size_t count) const {
    if (references.fetch_sub(count, std::memory_order_acq_rel) == count)
      Delete();
  }
  // Waits for any LabelReader, which holds no reference.
  void Delete() const;

  const uint64_t key;
  bool has_labels = false;  // On this value, or below this branch.
  mutable std::atomic<size_t> references = 1;
};

// One reference to a node. Null is the empty map.
class ContextMap {
 public:
  ContextMap() = default;
  ContextMap(std::nullptr_t) {}  // NOLINT(google-explicit-constructor)
  // Takes over a reference that the caller has.
  explicit ContextMap(const ContextNode* node) : node_(node) {}
  ContextMap(const ContextMap& other) : node_(other.node_) {
    if (node_ != nullptr) node_->Retain(1);
  }
  ContextMap(ContextMap&& other) noexcept : node_(other.release()) {}
  ContextMap& operator=(ContextMap other) noexcept {
    swap(other);
    return *this;
  }
  ~ContextMap() {
    if (node_ != nullptr) node_->Release(1);
  }

  const ContextNode* get() const { return node_; }
  const ContextNode* operator->() const { return node_; }
  const ContextNode& operator*() const { return *node_; }
  const ContextNode* release() { return std::exchange(node_, nullptr); }
  void swap(ContextMap& other) noexcept { std::swap(node_, other.node_); }

  bool operator==(const ContextMap&) const = default;
  bool operator==(std::nullptr_t) const { return node_ == nullptr; }

 private:
  const ContextNode* node_ = nullptr;
};

struct BindingRecord;
struct ContextFrame;

struct Label {
  std::string name;
  std::string text;  // The value's.
};

// The part of a value that does not depend on its type.
struct ContextLeaf : ContextNode {
  using ContextNode::ContextNode;

  // For reports. Null unless its key has a label.
  std::unique_ptr<const Label> label;
  // The frame that bound it. Set before it is shared, and only compared.
  const ContextFrame* home = nullptr;
  // The latest binding in that frame to have hidden it. Only `home` uses this.
  mutable BindingRecord* hidden_by = nullptr;
};

template <typename T>
struct ContextValue final : ContextLeaf {
  ContextValue(uint64_t id, T content)
      : ContextLeaf(id), value(std::move(content)) {}
  T value;
};

struct ContextBranch final : ContextNode {
  static constexpr int kBits = 3;
  static constexpr uint64_t kWidth = 1 << kBits;
  ContextBranch() : ContextNode(kBranchKey) {}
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
