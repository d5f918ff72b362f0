#include "weft/context/labels.h"

#include <atomic>
#include <mutex>

#include "absl/functional/function_ref.h"
#include "weft/context/context_map.h"
#include "weft/seam/process_exit.h"
#include "weft/shared/fork_safe.h"
#include "weft/thread/activity.h"

namespace weft::internal {
namespace {

struct Readers {};

// A thread publishes another context before it lets go of one, and whoever
// destroys a node then reads this. A reader sets this and then reads what is
// published. With a fence on each side, the reader misses the node or the
// destroyer sees the reader.
constinit std::atomic<bool> has_reader = false;

}  // namespace

// NOLINTNEXTLINE(misc-no-recursion): at most 22 deep.
void ForEachLabel(const ContextNode* context,
                  absl::FunctionRef<void(const Label&)> visit) {
  if (context == nullptr || !context->has_labels) return;
  if (context->key != ContextNode::kBranchKey) {
    return visit(*static_cast<const ContextLeaf*>(context)->label);
  }
  for (const ContextMap& child :
       static_cast<const ContextBranch*>(context)->children) {
    ForEachLabel(child.get(), visit);
  }
}

void ContextNode::Delete() const {
  std::atomic_thread_fence(std::memory_order_seq_cst);
  if (has_reader && !backend::OtherThreadsWereKilled()) {
    const std::lock_guard lock(ForkSafe<Readers>::Get().mutex);
  }
  delete this;
}

LabelReader::LabelReader() : lock_(ForkSafe<Readers>::Get().mutex) {
  has_reader = true;
  std::atomic_thread_fence(std::memory_order_seq_cst);
}

LabelReader::~LabelReader() { has_reader = false; }

void ForEachLabel(const Activity& activity,
                  absl::FunctionRef<void(const Label&)> visit) {
  ForEachLabel(static_cast<const ContextNode*>(activity.context.get()), visit);
}

}  // namespace weft::internal
