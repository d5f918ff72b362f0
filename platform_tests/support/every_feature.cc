#include "weft/compat.h"
#include "weft/culture.h"
#include "weft/main_scope.h"
#include "weft/synchronization_context.h"
#include "weft/thread_group.h"
#include "weft/thread_hook.h"
#include "weft/thread_local.h"
#include "weft/thread_pool.h"

int main() {
  const weft::MainScope scope;
  const weft::Registration hook = weft::AddThreadHook({});
  const weft::ThreadGroup group;
  const weft::RunLoop loop;
  const weft::compat::jthread thread([] {});
  weft::ThreadLocal<int> local;
  return weft::Culture::FromName("C").ok() && weft::ThreadPool::Create().ok()
             ? local.Get()
             : 1;
}
