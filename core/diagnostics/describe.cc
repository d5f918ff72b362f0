#include "weft/diagnostics/describe.h"

#include "weft/context/context_map.h"
#include "weft/context/labels.h"
#include "weft/diagnostics.h"
#include "weft/thread/activity.h"
#include "weft/thread/thread_state.h"
#include "weft/thread_ref.h"

namespace weft::internal {

ThreadReport DescribeThread(ThreadState& thread) {
  const ThreadRef ref(thread.Share());
  ThreadReport report;
  report.id = ref.id();
  report.os_id = ref.os_id();
  report.name = ref.name();
  report.cpu_time = ref.cpu_time();
  report.spawned_at = ref.spawned_at();
  report.task = PlaceOf(thread.activity.task.get());
  if (const WaitName wait = thread.activity.wait(); wait.call != nullptr) {
    report.wait = wait.call;
    report.awaited_thread = wait.thread;
    report.awaited_task = PlaceOf(wait.task);
  }
  const LabelReader reader;
  ForEachLabel(thread.activity, [&report](const Label& label) {
    report.context.emplace(label.name, label.text);
  });
  return report;
}

}  // namespace weft::internal
