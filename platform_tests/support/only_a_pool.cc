#include "weft/thread_pool.h"

int main() {
  const auto pool = weft::ThreadPool::Create();
  return *(*pool)->Submit([] { return 0; })->Get();
}
