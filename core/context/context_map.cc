#include "weft/context/context_map.h"

#include <algorithm>
#include <cstdint>
#include <memory>
#include <utility>

namespace weft::internal {
namespace {

bool IsBranch(const ContextMap& node) {
  return node->key == ContextNode::kBranchKey;
}

// NOLINTNEXTLINE(misc-no-recursion): at most 22 deep.
ContextMap Edit(const ContextMap& node, int shift, uint64_t key,
                ContextMap value) {
  if (node == nullptr || node->key == key) return value;
  if (!IsBranch(node) && value == nullptr) return node;

  auto branch = std::make_unique<ContextBranch>();
  auto& children = branch->children;
  if (IsBranch(node)) {
    children = static_cast<const ContextBranch&>(*node).children;
  } else {
    children[(node->key >> shift) % ContextBranch::kWidth] = node;
  }
  ContextMap& child = children[(key >> shift) % ContextBranch::kWidth];
  child = Edit(child, shift + ContextBranch::kBits, key, std::move(value));

  // A lone value moves up, so that memory follows what is bound now.
  const auto is_set = [](const ContextMap& map) { return map != nullptr; };
  if (std::ranges::count_if(children, is_set) == 1) {
    const ContextMap& only = *std::ranges::find_if(children, is_set);
    if (!IsBranch(only)) return only;
  }
  branch->has_labels = std::ranges::any_of(children, [](const ContextMap& map) {
    return map != nullptr && map->has_labels;
  });
  return ContextMap(branch.release());
}

}  // namespace

ContextMap WithEntry(const ContextMap& map, uint64_t key, ContextMap value) {
  return Edit(map, 0, key, std::move(value));
}

}  // namespace weft::internal
