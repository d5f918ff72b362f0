// Reading the labelled values of any thread, without stopping it.

#ifndef WEFT_CORE_CONTEXT_LABELS_H_
#define WEFT_CORE_CONTEXT_LABELS_H_

#include <mutex>

#include "absl/functional/function_ref.h"
#include "weft/context/context_map.h"
#include "weft/thread/activity.h"

namespace weft::internal {

// While one lasts, no context's node is destroyed. It is a ForkSafe's lock.
class LabelReader {
 public:
  LabelReader();
  LabelReader(const LabelReader&) = delete;
  LabelReader& operator=(const LabelReader&) = delete;
  ~LabelReader();

 private:
  const std::lock_guard<std::mutex> lock_;
};

// It neither allocates nor locks. The caller needs a LabelReader, unless the
// activity is that of a thread which cannot go on meanwhile.
void ForEachLabel(const Activity& activity,
                  absl::FunctionRef<void(const Label&)> visit);

void ForEachLabel(const ContextNode* context,
                  absl::FunctionRef<void(const Label&)> visit);

}  // namespace weft::internal

#endif  // WEFT_CORE_CONTEXT_LABELS_H_
