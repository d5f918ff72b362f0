// Loads the plug-in that its argument names, and hands it a pool and a bound
// key.

#include <dlfcn.h>

#include <iostream>

#include "weft/context.h"
#include "weft/thread_pool.h"

int main(int argc, char** argv) {
  using Key = weft::ContextLocal<int>;
  void* const plugin =
      argc == 2 ? dlopen(argv[1], RTLD_NOW | RTLD_LOCAL) : nullptr;
  if (plugin == nullptr) return 1;
  auto* const read = reinterpret_cast<int (*)(weft::ThreadPool&, const Key&)>(
      dlsym(plugin, "ReadOnPool"));
  static const Key key;
  const auto bound = key.Bind(42);
  std::cout << "found " << read(*weft::ThreadPool::Create().value(), key)
            << " on " << weft::BackendName() << "\n";
  return 0;
}
