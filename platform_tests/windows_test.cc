// What sets the two Windows backends apart, and what they share.

#define NOMINMAX 1
#include <windows.h>
// The others need that one first.
#include <process.h>

#include <atomic>
#include <cerrno>
#include <clocale>
#include <csignal>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <optional>
#include <string>

#include "weft/culture.h"
#include "weft/test/testing.h"
#include "weft/thread.h"
#include "weft/thread_local.h"

namespace weft::test {
namespace {

bool IsMicrosofts() { return absl::StartsWith(RuntimeName(), "Microsoft"); }

TEST(Runtime, IsTheOneThatTheConfigurationAskedFor) {
  const char* const expected = std::getenv("WEFT_EXPECTED_RUNTIME");
  EXPECT_TRUE(
      absl::StartsWith(RuntimeName(), expected != nullptr ? expected : ""))
      << RuntimeName();
}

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
  const bool has_filter = BackendName() == "win32-crt" && IsMicrosofts();
  const BareCall call = ExitCalls()[BackendName() == "win32-crt" ? 1 : 0];
  EXPECT_EXIT(call.run(FaultUnderSignalHandler, true),
              testing::ExitedWithCode(has_filter ? 42 : 43), "");
  EXPECT_EXIT(Must(Spawn(FaultUnderSignalHandler)),
              testing::ExitedWithCode(has_filter ? 42 : 43), "");
}

class MicrosoftRuntime : public testing::Test {
  void SetUp() override {
    if (!IsMicrosofts() || !absl::StrContains(RuntimeName(), "ucrtbase")) {
      GTEST_SKIP() << "this needs Microsoft's own UCRT";
    }
  }
};

// That is why weft pins its own module, which unloading_test shows on both
// flavours.
TEST_F(MicrosoftRuntime, OnlyItsOwnCallHoldsTheModuleOfTheStartRoutine) {
  const std::string program = testing::internal::GetArgvs().front();
  for (const bool uses_runtime : {true, false}) {
    void* const library = OpenLibrary(program, "empty_library");
    void* const routine = FindSymbol(library, "Answer");
    const HANDLE thread =
        uses_runtime
            ? reinterpret_cast<HANDLE>(_beginthreadex(
                  nullptr, 0,
                  reinterpret_cast<_beginthreadex_proc_type>(routine), nullptr,
                  CREATE_SUSPENDED, nullptr))
            : CreateThread(nullptr, 0,
                           reinterpret_cast<LPTHREAD_START_ROUTINE>(routine),
                           nullptr, CREATE_SUSPENDED, nullptr);
    CloseLibrary(library);
    EXPECT_EQ(IsLoaded(program, "empty_library"), uses_runtime);
    uses_runtime ? static_cast<void>(ResumeThread(thread))
                 : static_cast<void>(TerminateThread(thread, 0));
    WaitForSingleObject(thread, INFINITE);
    CloseHandle(thread);
    EXPECT_FALSE(IsLoaded(program, "empty_library"));
  }
}

TEST_F(MicrosoftRuntime, EachThreadHasAFreshBlockWhichIsFreed) {
  const int* const own_errno = &errno;
  const auto run = [&](int threads, void (*exit)()) {
    for (int i = 0; i < threads; ++i) {
      Must(Spawn([&] {
        EXPECT_NE(&errno, own_errno);
        EXPECT_EQ(std::rand(), 41);  // The first number from the default seed.
        EXPECT_NE(std::strerror(12345), nullptr);
        exit();
      }))
          .Join()
          .IgnoreError();
    }
    return MeasureUsage().heap_bytes;
  };
  for (void (*const exit)() :
       {+[] {}, ExitCalls()[0].exit, ExitCalls()[1].exit}) {
    const int64_t before = run(10, exit);
    EXPECT_LT(run(100, exit) - before,
              100 * 100);  // A block has about 1,000 bytes.
  }
}

TEST_F(MicrosoftRuntime, ACultureKeepsUtf8AndNeverReachesOtherThreads) {
  ASSERT_NE(std::setlocale(LC_ALL, "en-US.UTF-8"), nullptr);
  const std::string process_locale = std::setlocale(LC_ALL, nullptr);
  const Culture german = Must(Culture::FromName("de-DE"));
  for (void (*const exit)() :
       {+[] {}, ExitCalls()[0].exit, ExitCalls()[1].exit}) {
    std::optional<InstalledCulture> outlives_thread;
    Must(Spawn([&] {
      outlives_thread = Must(InstallCulture(german));
      EXPECT_STREQ(std::localeconv()->decimal_point, ",");
      EXPECT_EQ(___lc_codepage_func(), static_cast<unsigned>(CP_UTF8));
      exit();
    }))
        .Join()
        .IgnoreError();
    EXPECT_EQ(std::setlocale(LC_ALL, nullptr), process_locale);
  }
  // Its name has letters that only some code pages have.
  Must(Spawn([] {
    _configthreadlocale(_ENABLE_PER_THREAD_LOCALE);
    const std::wstring before =
        _wsetlocale(LC_ALL, L"Norwegian Bokm\u00e5l_Norway.1252");
    EXPECT_OK(InstallCulture(Must(Culture::FromName("ru-RU"))).status());
    EXPECT_EQ(_wsetlocale(LC_ALL, nullptr), before);
  }));
  std::setlocale(LC_ALL, "C");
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
