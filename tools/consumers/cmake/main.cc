// Uses each part of weft that has a default as well as a backend's own, so that
// linking the wrong one shows.

#include <cstdint>
#include <functional>
#include <iostream>

#include "weft/compat.h"
#include "weft/diagnostics.h"
#include "weft/parallel.h"
#include "weft/stop.h"
#include "weft/task_group.h"
#include "weft/thread_pool.h"

int main() {
  weft::InstallCrashReporter();
  weft::compat::jthread(weft::compat::jthread::name_hint<char>("io"), [] {
  }).join();
  const auto pool = weft::ThreadPool::Create({.threads = 2}).value();
  const auto sum = weft::ParallelReduce(
      *pool, 0, 7, 0, [](int64_t i) { return 2 * i; }, std::plus());
  if (!weft::OnInterrupt([] {}).ok() ||
      weft::DumpThreads().threads.front().stack.empty())
    return 1;
  std::cout << "found " << sum.value() << " on " << weft::BackendName() << "\n";
  return 0;
}
