// Uses its host's pool and key, which works only if the two share one copy of
// weft.

#include "weft/context.h"
#include "weft/thread_pool.h"

extern "C" int ReadOnPool(weft::ThreadPool& pool,
                          const weft::ContextLocal<int>& key) {
  return pool.Submit([&key] { return *key.Get(); })->Get().value();
}
