#include <dlfcn.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#if defined(__linux__)
#include <sched.h>
#include <sys/syscall.h>
#elif defined(__APPLE__)
#include <pthread/qos.h>
#else
#include <sys/param.h>
// The others need that one first.
#include <pthread_np.h>
#include <sched.h>
#include <sys/cpuset.h>
#endif
#ifdef __GLIBC__
#include <gnu/libc-version.h>
#endif

#include <cerrno>
#include <csignal>
#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/log/absl_check.h"
#include "weft/test/os.h"

namespace weft::test {
namespace {

#if defined(__linux__)
using CpuSet = cpu_set_t;
#elif defined(__FreeBSD__)
using CpuSet = cpuset_t;
#endif

// Parked in a key, so that it is freed even if the thread does not unwind.
void* RunBody(void* body) {
  static const pthread_key_t key = [] {
    pthread_key_t created;
    ABSL_CHECK_EQ(0, pthread_key_create(&created, [](void* parked) {
                    delete static_cast<std::function<void()>*>(parked);
                  }));
    return created;
  }();
  pthread_setspecific(key, body);
  (*static_cast<std::function<void()>*>(body))();
  return nullptr;
}

void RunPthread(std::function<void()> body, bool joins) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setdetachstate(
      &attributes, joins ? PTHREAD_CREATE_JOINABLE : PTHREAD_CREATE_DETACHED);
  pthread_t thread;
  ABSL_CHECK_EQ(0, pthread_create(&thread, &attributes, RunBody,
                                  new auto(std::move(body))));
  pthread_attr_destroy(&attributes);
  if (joins) pthread_join(thread, nullptr);
}

std::string LibraryPath(const std::string& program, const std::string& name) {
  return std::filesystem::absolute(program).replace_filename(
      "lib" + name + (HostOs() == Os::kMacos ? ".dylib" : ".so"));
}

}  // namespace

#if defined(__linux__)

Os HostOs() { return Os::kLinux; }
#ifdef __GLIBC__
std::string RuntimeName() {
  return std::string("glibc ") + gnu_get_libc_version();
}
#else
std::string RuntimeName() { return "musl"; }
#endif
uint64_t OsThreadId() { return syscall(SYS_gettid); }
int OsPriority() { return -getpriority(PRIO_PROCESS, OsThreadId()); }

#elif defined(__APPLE__)

Os HostOs() { return Os::kMacos; }
std::string RuntimeName() { return "macOS libSystem"; }
uint64_t OsThreadId() {
  uint64_t id = 0;
  pthread_threadid_np(nullptr, &id);
  return id;
}
int OsPriority() { return qos_class_self(); }

#else

Os HostOs() { return Os::kFreebsd; }
std::string RuntimeName() { return "FreeBSD libc"; }
uint64_t OsThreadId() { return pthread_getthreadid_np(); }
int OsPriority() { return 0; }

#endif

#ifdef __APPLE__

int OsCurrentCpu() { return -1; }
std::vector<int> OsAffinity() { return {}; }
void OsPin(int /*cpu*/) {}

#else

int OsCurrentCpu() { return sched_getcpu(); }

std::vector<int> OsAffinity() {
  CpuSet set;
  ABSL_CHECK_EQ(0, pthread_getaffinity_np(pthread_self(), sizeof(set), &set));
  std::vector<int> cpus;
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET(cpu, &set)) cpus.push_back(cpu);
  }
  return cpus;
}

void OsPin(int cpu) {
  CpuSet set;
  CPU_ZERO(&set);
  CPU_SET(cpu, &set);
  ABSL_CHECK_EQ(0, pthread_setaffinity_np(pthread_self(), sizeof(set), &set));
}

#endif

std::string OsThreadName() {
  char name[128] = {};
  ABSL_CHECK_EQ(0, pthread_getname_np(pthread_self(), name, sizeof(name)));
  return name;
}

uint32_t OsLastError() { return errno; }

void OsSetLastError(uint32_t error) { errno = static_cast<int>(error); }

std::vector<BareCall> BareCalls() {
  return {{"pthread_create", RunPthread, "pthread_exit",
           [] { pthread_exit(nullptr); }}};
}

std::vector<BareCall> ExitCalls() { return BareCalls(); }

void* OpenLibrary(const std::string& program, const std::string& name) {
  return dlopen(LibraryPath(program, name).c_str(), RTLD_NOW | RTLD_LOCAL);
}

void* FindSymbol(void* library, const char* name) {
  return dlsym(library, name);
}

void CloseLibrary(void* library) { dlclose(library); }

bool IsLoaded(const std::string& program, const std::string& name) {
  void* const library =
      dlopen(LibraryPath(program, name).c_str(), RTLD_NOW | RTLD_NOLOAD);
  if (library != nullptr) dlclose(library);
  return library != nullptr;
}

void SetEnvironment(const char* name) { setenv(name, "1", 1); }

bool SucceedsInForkedChild(const std::function<bool()>& child) {
  const pid_t id = fork();
  if (id == 0) {
    alarm(60);
    std::_Exit(child() ? 0 : 1);
  }
  int status = -1;
  return id > 0 && waitpid(id, &status, 0) == id && status == 0;
}

void PlantLeak() {
  static void* volatile block;
  block = std::malloc(1000);
  // Shared mappings are never merged with their neighbours.
  ABSL_CHECK(block != nullptr && dup(STDERR_FILENO) >= 0 &&
             mmap(nullptr, 1, PROT_READ, MAP_SHARED | MAP_ANONYMOUS, -1, 0) !=
                 MAP_FAILED);
}

bool DropPrivileges() {
#ifdef __linux__
  const rlimit none = {0, 0};
  ABSL_CHECK_EQ(0, setrlimit(RLIMIT_NICE, &none));
  constexpr uid_t kNobody = 65534;
  // In a user namespace this can fail, but there root has no such right anyway.
  if (geteuid() == 0) ABSL_CHECK(setuid(kNobody) == 0 || errno == EINVAL);
  return true;
#else
  return false;
#endif
}

int64_t ProcessSleeps() {
  rusage usage = {};
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_nvcsw;
}

void OsInterrupt() { kill(getpid(), SIGINT); }

double ProcessCpuSeconds() {
  timespec time = {};
  clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &time);
  return static_cast<double>(time.tv_sec) +
         static_cast<double>(time.tv_nsec) / 1e9;
}

}  // namespace weft::test
