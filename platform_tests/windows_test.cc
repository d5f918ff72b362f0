// What sets the two Windows backends apart, and what they share.

#define NOMINMAX 1
#include <windows.h>
// The others need that one first.
#include <atomic>
#include <csignal>
#include <cstdlib>
#include <string>

#include "weft/test/testing.h"
#include "weft/thread.h"
#include "weft/thread_local.h"

namespace weft::test {
namespace {

bool RuntimeIsOnTheStack() {
  void* frames[62];
  const int count = CaptureStackBackTrace(0, 62, frames, nullptr);
  for (int i = 0; i < count; ++i) {
    MEMORY_BASIC_INFORMATION code = {};
    VirtualQuery(frames[i], &code, sizeof(code));
    for (const char* const runtime :
         {"msvcrt.dll", "ucrtbase.dll", "ucrtbased.dll"}) {
      const HMODULE module = GetModuleHandleA(runtime);
      if (module != nullptr && code.AllocationBase == module) return true;
    }
  }
  return false;
}

TEST(CreationCall, OnlyTheCrtBackendEntersThroughTheRuntime) {
  EXPECT_EQ(Must(Must(Spawn(RuntimeIsOnTheStack)).Join()),
            BackendName() == "win32-crt");
  for (const BareCall& call : BareCalls()) {
    call.run(
        [&] {
          EXPECT_EQ(RuntimeIsOnTheStack(), call.name[0] == '_') << call.name;
        },
        true);
  }
}

// Exits with 42 if signal()'s handler gets the fault, or 43 if it gets past.
void FaultUnderSignalHandler() {
  // MinGW's own top-level filter would also call the handler, on any thread.
  SetUnhandledExceptionFilter(
      [](EXCEPTION_POINTERS*) -> LONG { std::_Exit(43); });
  std::signal(SIGILL, [](int) { std::_Exit(42); });
  RaiseException(EXCEPTION_ILLEGAL_INSTRUCTION, 0, 0, nullptr);
}

TEST(SignalFilterDeathTest, IsThatOfTheBareCall) {
  // Microsoft's _beginthreadex has the filter. Wine's has none.
  const bool has_filter =
      BackendName() == "win32-crt" && !absl::StrContains(RuntimeName(), "Wine");
  const BareCall call = ExitCalls()[BackendName() == "win32-crt" ? 1 : 0];
  EXPECT_EXIT(call.run(FaultUnderSignalHandler, true),
              testing::ExitedWithCode(has_filter ? 42 : 43), "");
  EXPECT_EXIT(Must(Spawn(FaultUnderSignalHandler)),
              testing::ExitedWithCode(has_filter ? 42 : 43), "");
}

TEST(Handle, IsTheThreadsAndIsClosedByJoin) {
  auto thread = Must(Spawn([] { return GetCurrentThreadId(); }));
  const HANDLE handle = thread.native_handle();
  const DWORD id = GetThreadId(handle);
  EXPECT_EQ(Must(thread.Join()), id);
  DWORD flags = 0;
  EXPECT_FALSE(GetHandleInformation(handle, &flags));
}

TEST(Stack, ASizeBeyond32BitsIsRefused) {
  EXPECT_ERROR(Spawn({.stack_size = size_t{1} << 32}, [] {}), kInvalidArgument,
               "stack_size");
}

TEST(Fibers, DeletingOneDoesNotEndItsThread) {
  static ThreadLocal<int> local;
  static void* home = nullptr;
  BareCalls().front().run(
      [] {
        home = ConvertThreadToFiber(nullptr);
        void* const fiber = CreateFiber(
            0,
            [](void*) {
              local.Get() = 5;
              SwitchToFiber(home);
            },
            nullptr);
        SwitchToFiber(fiber);
        ConvertFiberToThread();
        DeleteFiber(fiber);
        EXPECT_EQ(local.Get(), 5);
        EXPECT_EQ(CurrentThread().state(), ThreadRef::State::kRunning);
      },
      /*joins=*/true);
  local.ForEach([](int) { ADD_FAILURE() << "the value outlived its thread"; });
}

TEST(Killed, JoinNamesTheThread) {
  auto thread = Must(Spawn({.name = "victim"}, [] {
    TerminateThread(GetCurrentThread(), 1);  // As Wine does after an overflow.
  }));
  EXPECT_ERROR(thread.Join(), kAborted, "victim");
}

void ExitWhileADllsThreadsAreBusy() {
  static std::atomic<int> blocked = 0;
  void* const library =
      OpenLibrary(testing::internal::GetArgvs().front(), "plugin");
  const auto call = reinterpret_cast<int (*)(void (*)(), void (*)())>(
      FindSymbol(library, "CallFromStatics"));
  const int threads = call(
      [] {
        ++blocked;
        Sleep(INFINITE);
      },
      [] { TerminateProcess(GetCurrentProcess(), 42); });
  ABSL_CHECK(Eventually([&] { return blocked == threads; }));
  std::exit(1);
}

// Windows kills the threads first. The loop is the last static to be destroyed.
TEST(KilledDeathTest, ADllsStaticsWaitForNobodyAndPostedWorkStillRuns) {
  EXPECT_EXIT(ExitWhileADllsThreadsAreBusy(), testing::ExitedWithCode(42), "");
}

}  // namespace
}  // namespace weft::test
