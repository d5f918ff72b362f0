#define NOMINMAX 1
#include <windows.h>
// The others need that one first.
#include <process.h>
#include <psapi.h>
#include <tlhelp32.h>

#include <cstdint>
#include <cstdlib>
#include <functional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/log/absl_check.h"
#include "weft/test/os.h"

namespace weft::test {
namespace {

template <typename Function>
Function* Find(const char* module, const char* name) {
  return reinterpret_cast<Function*>(
      FindSymbol(GetModuleHandleA(module), name));
}

using Body = std::function<void()>;

// Parked in a slot, so that it is freed even if the thread does not return.
void RunBody(void* argument) {
  static const DWORD slot =
      FlsAlloc([](void* parked) { delete static_cast<Body*>(parked); });
  FlsSetValue(slot, argument);
  (*static_cast<Body*>(argument))();
}

void Conclude(HANDLE thread, bool joins) {
  ABSL_CHECK(thread != nullptr);
  if (joins) WaitForSingleObject(thread, INFINITE);
  CloseHandle(thread);
}

void RunCreateThread(std::function<void()> body, bool joins) {
  const auto entry = [](void* start) -> DWORD {
    RunBody(start);
    return 0;
  };
  Conclude(
      CreateThread(nullptr, 0, entry, new Body{std::move(body)}, 0, nullptr),
      joins);
}

void RunBeginThreadEx(std::function<void()> body, bool joins) {
  const auto entry = [](void* start) -> unsigned {
    RunBody(start);
    return 0;
  };
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  Conclude(reinterpret_cast<HANDLE>(_beginthreadex(
               nullptr, 0, entry, new Body{std::move(body)}, 0, nullptr)),
           joins);
}

// Such a thread closes its own handle, so it has to give us another.
void RunBeginThread(std::function<void()> body, bool joins) {
  HANDLE thread = nullptr;
  const HANDLE is_known = CreateEventW(nullptr, TRUE, FALSE, nullptr);
  auto* const start = new Body{[&thread, is_known, body = std::move(body)] {
    thread = OpenThread(SYNCHRONIZE, FALSE, GetCurrentThreadId());
    SetEvent(is_known);
    body();
  }};
  ABSL_CHECK_NE(_beginthread(RunBody, 0, start), ~uintptr_t{0});
  Conclude(is_known, /*joins=*/true);
  Conclude(thread, joins);
}

int64_t HeapBytes() {
  HANDLE heaps[64];
  int64_t bytes = 0;
  for (DWORD i = 0, count = GetProcessHeaps(64, heaps); i < count && i < 64;
       ++i) {
    HeapLock(heaps[i]);
    for (PROCESS_HEAP_ENTRY entry = {}; HeapWalk(heaps[i], &entry);) {
      if (entry.wFlags & PROCESS_HEAP_ENTRY_BUSY) bytes += entry.cbData;
    }
    HeapUnlock(heaps[i]);
  }
  return bytes;
}

// By trying each, as Wine's GetProcessHandleCount always says zero.
int64_t HandleCount() {
  int64_t count = 0;
  DWORD flags = 0;
  for (uintptr_t value = 4, last = 0; value < last + 1024; value += 4) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    if (!GetHandleInformation(reinterpret_cast<HANDLE>(value), &flags))
      continue;
    ++count;
    last = value;
  }
  return count;
}

int64_t ThreadCount() {
  const HANDLE snapshot = CreateToolhelp32Snapshot(TH32CS_SNAPTHREAD, 0);
  THREADENTRY32 entry = {};
  entry.dwSize = sizeof(entry);
  int64_t count = 0;
  for (BOOL found = Thread32First(snapshot, &entry); found;
       found = Thread32Next(snapshot, &entry)) {
    count += entry.th32OwnerProcessID == GetCurrentProcessId();
  }
  CloseHandle(snapshot);
  return count;
}

}  // namespace

Os HostOs() { return Os::kWindows; }

std::string RuntimeName() {
#ifdef _UCRT
  const std::string name = "ucrtbase.dll";
#else
  const std::string name = "msvcrt.dll";
#endif
  auto* const wine = Find<const char*()>("ntdll.dll", "wine_get_version");
  if (wine == nullptr) return "Microsoft's " + name;
  // Wine marks its own libraries, just after the DOS header.
  const auto* const image =
      reinterpret_cast<const char*>(GetModuleHandleA(name.c_str()));
  return std::string_view(image + sizeof(IMAGE_DOS_HEADER), 12) ==
                 "Wine builtin"
             ? "Wine " + std::string(wine()) + "'s rewrite of " + name
             : "Microsoft's " + name + " on Wine " + wine();
}

uint64_t OsThreadId() { return GetCurrentThreadId(); }

std::string OsThreadName() {
  wchar_t* wide = nullptr;
  Find<HRESULT WINAPI(HANDLE, wchar_t**)>(
      "kernelbase.dll", "GetThreadDescription")(GetCurrentThread(), &wide);
  char name[1024] = {};
  WideCharToMultiByte(CP_UTF8, 0, wide, -1, name, sizeof(name), nullptr,
                      nullptr);
  LocalFree(wide);
  return name;
}

int OsPriority() { return GetThreadPriority(GetCurrentThread()); }

int OsCurrentCpu() { return static_cast<int>(GetCurrentProcessorNumber()); }

std::vector<int> OsAffinity() {
  GROUP_AFFINITY affinity = {};
  GetThreadGroupAffinity(GetCurrentThread(), &affinity);
  std::vector<int> cpus;
  for (int cpu = 0; cpu < 64; ++cpu) {
    if ((affinity.Mask >> cpu & 1) != 0) cpus.push_back(cpu);
  }
  return cpus;
}

void OsPin(int cpu) {
  ABSL_CHECK(SetThreadAffinityMask(GetCurrentThread(), DWORD_PTR{1} << cpu));
}

uint32_t OsLastError() { return GetLastError(); }

void OsSetLastError(uint32_t error) { SetLastError(error); }

std::vector<BareCall> BareCalls() {
  std::vector<BareCall> calls = ExitCalls();
  calls.push_back(
      {"_beginthread", RunBeginThread, "_endthread", [] { _endthread(); }});
  return calls;
}

std::vector<BareCall> ExitCalls() {
  return {
      {"CreateThread", RunCreateThread, "ExitThread", [] { ExitThread(0); }},
      {"_beginthreadex", RunBeginThreadEx, "_endthreadex",
       [] { _endthreadex(0); }}};
}

// Windows looks in the program's folder by itself.
void* OpenLibrary(const std::string& /*program*/, const std::string& name) {
  return LoadLibraryA((name + ".dll").c_str());
}

void* FindSymbol(void* library, const char* name) {
  return reinterpret_cast<void*>(
      GetProcAddress(static_cast<HMODULE>(library), name));
}

void CloseLibrary(void* library) { FreeLibrary(static_cast<HMODULE>(library)); }

bool IsLoaded(const std::string& /*program*/, const std::string& name) {
  return GetModuleHandleA((name + ".dll").c_str()) != nullptr;
}

void SetEnvironment(const char* name) { _putenv_s(name, "1"); }

bool SucceedsInForkedChild(const std::function<bool()>& /*child*/) {
  return true;
}

void PlantLeak() {
  static void* volatile block;
  block = std::malloc(1000);
  ABSL_CHECK(block != nullptr &&
             CreateEventW(nullptr, FALSE, FALSE, nullptr) != nullptr &&
             VirtualAlloc(nullptr, 1, MEM_RESERVE, PAGE_NOACCESS) != nullptr);
}

bool DropPrivileges() { return false; }

Usage MeasureUsage() {
  Usage usage = {.heap_bytes = HeapBytes(),
                 .handles = HandleCount(),
                 .threads = ThreadCount()};
  PROCESS_MEMORY_COUNTERS memory = {};
  K32GetProcessMemoryInfo(GetCurrentProcess(), &memory, sizeof(memory));
  usage.resident_bytes = static_cast<int64_t>(memory.WorkingSetSize);
  MEMORY_BASIC_INFORMATION region = {};
  for (const char* at = nullptr; VirtualQuery(at, &region, sizeof(region)) != 0;
       at = static_cast<char*>(region.BaseAddress) + region.RegionSize) {
    if (region.State == MEM_FREE) continue;
    usage.mapped_bytes += static_cast<int64_t>(region.RegionSize);
    usage.mappings += region.BaseAddress == region.AllocationBase;
  }
  return usage;
}

int64_t ProcessSleeps() { return 0; }

// The console starts such a thread in each of its processes. A test has none.
void OsInterrupt() {
  auto* const routine =
      Find<DWORD WINAPI(void*)>("kernel32.dll", "CtrlRoutine");
  ABSL_CHECK(routine != nullptr);
  SetConsoleCtrlHandler(nullptr, FALSE);  // In case our parent ignores Ctrl-C.
  CloseHandle(CreateThread(nullptr, 0, routine, nullptr, 0, nullptr));
}

double ProcessCpuSeconds() {
  FILETIME times[4] = {};
  GetProcessTimes(GetCurrentProcess(), &times[0], &times[1], &times[2],
                  &times[3]);
  double ticks = 0;
  for (const FILETIME time : {times[2], times[3]}) {
    ticks += time.dwHighDateTime * 4294967296.0 + time.dwLowDateTime;
  }
  return ticks / 1e7;
}

}  // namespace weft::test
