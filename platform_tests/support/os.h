// The OS's own view of threads, asked without weft's help.

#ifndef WEFT_PLATFORM_TESTS_SUPPORT_OS_H_
#define WEFT_PLATFORM_TESTS_SUPPORT_OS_H_

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

namespace weft::test {

enum class Os { kLinux, kMacos, kFreebsd, kWindows };
Os HostOs();

// The C runtime that is really loaded. On Windows it begins with "Microsoft" or
// "Wine".
std::string RuntimeName();
bool IsSanitized();
// Under qemu-user, whose memory and limits are not the program's.
bool IsEmulated();

// `fast` where threads are cheap, and otherwise a fiftieth of it.
int Scaled(int fast);

// Of the calling thread -------------------------------------------------------

uint64_t OsThreadId();
std::string OsThreadName();  // UTF-8.
int OsPriority();            // Higher is more urgent.
int OsCurrentCpu();
std::vector<int> OsAffinity();  // Empty where threads cannot be pinned.
void OsPin(int cpu);
void OsFlushToZero();    // Makes results that are too tiny to be normal zero.
uint32_t OsLastError();  // errno where there is no other.
void OsSetLastError(uint32_t error);

// Calls `action` from a thread_local's destructor. One thread at a time.
void AtRuntimeTeardown(std::function<void()> action);

// Writes to each page of the next `bytes` of stack.
void UseStack(size_t bytes);

// Threads that weft knows nothing of ------------------------------------------

struct BareCall {
  const char* name;
  // Runs `body` on a new thread. If `joins`, waits for that thread's exit.
  void (*run)(std::function<void()> body, bool joins);
  // The exit call that goes with it.
  const char* exit_name;
  void (*exit)();
};
// pthread_create; or CreateThread, _beginthread and _beginthreadex.
std::vector<BareCall> BareCalls();
// The exit calls that a weft thread may use.
std::vector<BareCall> ExitCalls();

// Shared libraries, from the folder of `program` ------------------------------

void* OpenLibrary(const std::string& program, const std::string& name);
void* FindSymbol(void* library, const char* name);
void CloseLibrary(void* library);
bool IsLoaded(const std::string& program, const std::string& name);

// The process -----------------------------------------------------------------

void SetEnvironment(const char* name);

// Runs `child` after a fork, and returns what it did. True where there is none.
bool SucceedsInForkedChild(const std::function<bool()>& child);

// Leaks some heap, a handle and a mapping.
void PlantLeak();

// Gives up the right to raise priorities. Returns false where everyone has it.
bool DropPrivileges();

// A field is zero where this OS has no way to tell.
struct Usage {
  int64_t heap_bytes = 0;
  int64_t resident_bytes = 0;
  int64_t mapped_bytes = 0;
  int64_t mappings = 0;
  int64_t handles = 0;  // Or file descriptors.
  int64_t threads = 0;
};
Usage MeasureUsage();
double ProcessCpuSeconds();
// How often the process's threads have gone to sleep. Always zero on Windows.
int64_t ProcessSleeps();

// Does to this process what Ctrl-C does.
void OsInterrupt();

}  // namespace weft::test

#endif  // WEFT_PLATFORM_TESTS_SUPPORT_OS_H_
