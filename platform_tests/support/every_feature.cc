#include "weft/compat.h"
#include "weft/culture.h"
#include "weft/diagnostics.h"
#include "weft/main_scope.h"
#include "weft/stop.h"
#include "weft/synchronization_context.h"
#include "weft/task_group.h"
#include "weft/thread_group.h"
#include "weft/thread_hook.h"
#include "weft/thread_local.h"
#include "weft/thread_pool.h"

static weft::Future<absl::Status> Compose(weft::ThreadPool& pool) {
  const weft::TaskGroup group(pool);
  const auto interrupt = weft::OnInterrupt([] {});
  co_return co_await weft::Delay(absl::Seconds(1));
}

int main() {
  const auto pool = weft::ThreadPool::Create();
  weft::InstallCrashReporter();
  weft::DumpThreads();
  const weft::MainScope scope;
  const weft::Registration hook = weft::AddThreadHook({});
  const weft::ThreadGroup group;
  const weft::RunLoop loop;
  const weft::compat::jthread thread([] {});
  weft::ThreadLocal<int> local;
  return weft::Culture::FromName("C").ok() && Compose(**pool).Get().ok()
             ? local.Get()
             : 1;
}
