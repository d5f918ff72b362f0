#include <fcntl.h>
#include <unistd.h>

#if defined(__GLIBC__)
#include <malloc.h>
#elif defined(__APPLE__)
#include <mach/mach.h>
#include <malloc/malloc.h>
#elif defined(__FreeBSD__)
#include <malloc_np.h>
#endif

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <fstream>
#include <iterator>
#include <string>

#include "absl/base/config.h"
#include "weft/test/os.h"

#if defined(ABSL_HAVE_ADDRESS_SANITIZER) || defined(ABSL_HAVE_THREAD_SANITIZER)
// NOLINTNEXTLINE: the sanitizers' name.
extern "C" size_t __sanitizer_get_current_allocated_bytes();
#endif

namespace weft::test {
namespace {

#ifdef __linux__
int64_t StatusField(const std::string& label) {
  std::ifstream status("/proc/self/status");
  for (std::string word; status >> word && word != label;) {
  }
  int64_t value = 0;
  status >> value;
  return value;
}
#endif

int64_t HeapBytes() {
#if defined(ABSL_HAVE_ADDRESS_SANITIZER) || defined(ABSL_HAVE_THREAD_SANITIZER)
  return static_cast<int64_t>(__sanitizer_get_current_allocated_bytes());
#elif defined(__GLIBC__)
  const struct mallinfo2 heap = mallinfo2();
  return static_cast<int64_t>(heap.uordblks + heap.hblkhd);
#elif defined(__linux__)
  return StatusField("VmData:") << 10;  // musl keeps no count of its own.
#elif defined(__APPLE__)
  return static_cast<int64_t>(mstats().bytes_used);
#else
  uint64_t epoch = 1;  // Refreshes the figures.
  mallctl("epoch", nullptr, nullptr, &epoch, sizeof(epoch));
  size_t bytes = 0;
  size_t size = sizeof(bytes);
  mallctl("stats.allocated", &bytes, &size, nullptr, 0);
  return static_cast<int64_t>(bytes);
#endif
}

}  // namespace

Usage MeasureUsage() {
  Usage usage = {.heap_bytes = HeapBytes()};
  // New descriptors take the lowest free number.
  for (int fd = 0; fd < 1024; ++fd) usage.handles += fcntl(fd, F_GETFD) != -1;
#if defined(__linux__)
  usage.resident_bytes = StatusField("VmRSS:") << 10;
  usage.mapped_bytes = StatusField("VmSize:") << 10;
  usage.threads = StatusField("Threads:");
  std::ifstream maps("/proc/self/maps");
  usage.mappings = std::count(std::istreambuf_iterator<char>(maps), {}, '\n');
#elif defined(__APPLE__)
  task_vm_info_data_t memory = {};
  mach_msg_type_number_t count = TASK_VM_INFO_COUNT;
  task_info(mach_task_self(), TASK_VM_INFO,
            reinterpret_cast<task_info_t>(&memory), &count);
  usage.resident_bytes = static_cast<int64_t>(memory.resident_size);
  usage.mapped_bytes = static_cast<int64_t>(memory.virtual_size);
  usage.mappings = memory.region_count;
#endif
  return usage;
}

}  // namespace weft::test
