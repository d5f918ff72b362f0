#ifndef WEFT_CORE_CONTEXT_SPARE_REFERENCES_H_
#define WEFT_CORE_CONTEXT_SPARE_REFERENCES_H_

#include <cstddef>
#include <utility>

#include "weft/context/context_map.h"

namespace weft::internal {

// References to one context, which one thread holds in advance. Each task needs
// a reference to its context, and a request's tasks all have the same one. If
// each changed the count, every CPU would be writing to one cache line.
//
// The invariant: a node's count is its ContextMaps plus all threads' spares.
class SpareReferences {
 public:
  SpareReferences() = default;
  SpareReferences(const SpareReferences&) = delete;
  SpareReferences& operator=(const SpareReferences&) = delete;
  ~SpareReferences() { Release(); }

  // Null if there are none.
  const ContextNode* node() const { return node_; }

  // A copy of `map`.
  ContextMap Copy(const ContextMap& map) {
    if (map == nullptr) return nullptr;
    if (node_ != map.get()) {
      // These are for a context that is current further down the stack, so no
      // destructor runs here.
      Release();
      map->Retain(kBatch);
      node_ = map.get();
      count_ = kBatch;
    }
    if (--count_ == 0) node_ = nullptr;
    return ContextMap(map.get());
  }

  // Keeps the reference. Any spares must be for the same context.
  void Keep(ContextMap map) {
    if (map == nullptr) return;
    node_ = map.release();
    ++count_;
  }

  // May run the destructors of the context's values.
  void Release() {
    if (node_ == nullptr) return;
    std::exchange(node_, nullptr)->Release(std::exchange(count_, 0));
  }

 private:
  static constexpr size_t kBatch = 1024;

  const ContextNode* node_ = nullptr;
  size_t count_ = 0;
};

}  // namespace weft::internal

#endif  // WEFT_CORE_CONTEXT_SPARE_REFERENCES_H_
