#include "weft/backends/posix/process.h"

#include <dlfcn.h>
#include <pthread.h>
#include <unistd.h>

#ifdef __linux__
#include <link.h>
#endif

#include <algorithm>
#include <atomic>
#include <climits>
#include <cstddef>
#include <cstdlib>

#include "absl/strings/match.h"
#include "absl/strings/string_view.h"
#include "weft/backend.h"

namespace weft::backend {
namespace posix {
namespace {

// Room for the thread descriptor and the frames between the OS and the body.
constexpr size_t kEntryBytes = 16 << 10;

// Asked at run time: a sanitizer also watches code that was built without it.
bool IsChecked() {
  for (const char* symbol :
       {"__asan_init", "__tsan_init", "__msan_init", "__lsan_init"}) {
    if (dlsym(RTLD_DEFAULT, symbol) != nullptr) return true;
  }
  return absl::StrContains(absl::NullSafeStringView(std::getenv("LD_PRELOAD")),
                           "vgpreload");
}

#ifdef __linux__
// libc carves the static TLS out of each stack, and only it can make stacks
// executable for code that asks for that.
int InspectModule(dl_phdr_info* module, size_t /*size*/, void* argument) {
  Process& process = *static_cast<Process*>(argument);
  for (int i = 0; i < module->dlpi_phnum; ++i) {
    const auto& segment = module->dlpi_phdr[i];
    if (segment.p_type == PT_TLS) {
      process.stack_overhead += segment.p_memsz + 2 * segment.p_align;
    } else if (segment.p_type == PT_GNU_STACK && (segment.p_flags & PF_X)) {
      process.caches_stacks = false;
    }
  }
  return 0;
}

void InspectLibc(Process& process, const pthread_attr_t& defaults) {
  process.caches_stacks = !process.is_checked;
  dl_iterate_phdr(InspectModule, &process);
  // glibc's own figure includes spare TLS, which a tunable can make large.
  const auto min_stack = reinterpret_cast<size_t (*)(const pthread_attr_t*)>(
      dlsym(RTLD_DEFAULT, "__pthread_get_minstack"));
  if (min_stack != nullptr) {
    const size_t tls = min_stack(&defaults) - PTHREAD_STACK_MIN;
    process.stack_overhead =
        std::max(process.stack_overhead, kEntryBytes + tls);
  }
}
#else
// Here TLS is not on the stack, and the system reuses stacks by itself.
void InspectLibc(Process& /*process*/, const pthread_attr_t& /*defaults*/) {}
#endif

Process Inspect() {
  Process process = {
      .page_size = static_cast<size_t>(sysconf(_SC_PAGESIZE)),
      .default_stack_size = 0,
      .stack_overhead = kEntryBytes,
      .is_checked = IsChecked(),
      .caches_stacks = false,
  };
  pthread_attr_t defaults;
  pthread_attr_init(&defaults);
  pthread_attr_getstacksize(&defaults, &process.default_stack_size);
  InspectLibc(process, defaults);
  pthread_attr_destroy(&defaults);
  dlerror();  // Our failed look-ups are not the program's.
  return process;
}

// Inspecting takes the loader's lock. Done on first use, it could deadlock with
// a thread that holds that lock, or be caught half done by a fork.
[[maybe_unused]] const Process& inspected_at_load = GetProcess();

}  // namespace

const Process& GetProcess() {
  static const Process process = Inspect();
  return process;
}

void PinModule() {
  // Later callers do not wait for the first. It may be waiting for the loader's
  // lock, which one of them may hold.
  static constinit std::atomic<bool> pinned = false;
  if (pinned || pinned.exchange(true)) return;
  Dl_info module;
  if (dladdr(&pinned, &module) != 0 &&
      dlopen(module.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE) ==
          nullptr) {
    dlerror();  // The main program, which needs no pin.
  }
}

}  // namespace posix

size_t DefaultStackSize() { return posix::GetProcess().default_stack_size; }

void AtFork(void (*prepare)(), void (*parent)(), void (*child)()) {
  pthread_atfork(prepare, parent, child);
}

}  // namespace weft::backend
