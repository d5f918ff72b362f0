// InstallCrashReporter. From Report on, nothing may allocate or lock.

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <exception>
#include <memory>
#include <span>
#include <string>
#include <utility>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "absl/strings/strip.h"
#include "weft/base/quote.h"
#include "weft/binding/exceptions.h"
#include "weft/context/context_map.h"
#include "weft/context/labels.h"
#include "weft/diagnostics.h"
#include "weft/diagnostics/describe.h"
#include "weft/diagnostics/lines.h"
#include "weft/options.h"
#include "weft/seam/cancellation.h"
#include "weft/seam/crashes.h"
#include "weft/seam/settings.h"
#include "weft/seam/stacks.h"
#include "weft/thread/activity.h"
#include "weft/thread/observer.h"
#include "weft/thread/thread_state.h"

namespace weft {
namespace internal {
namespace {

// Writes whole lines, so that other threads' output does not land inside one.
class LineBuffer {
 public:
  void Append(absl::string_view text) {
    for (const char byte : text) {
      bytes_[size_++] = byte;
      if (byte != '\n' && size_ < bytes_.size()) continue;
      backend::WriteToStandardError({bytes_.data(), size_});
      size_ = 0;
    }
  }

 private:
  std::array<char, 512> bytes_ = {};
  size_t size_ = 0;
};

void WriteCause(const backend::Crash& crash, TextSink sink) {
  Write(sink, "weft: ", crash.is_overflow ? "stack overflow" : crash.kind);
  if (crash.address && !crash.is_overflow)
    Write(sink, " at address 0x", absl::Hex(*crash.address));
  sink(" in ");
}

void WriteFacts(ThreadState& thread, bool is_overflow, TextSink sink) {
  WriteThread(thread.identity().id(), thread.identity().locked_name(), sink);
  WriteTotals(thread.os_id, backend::ReadCpuTime(thread), sink);
  if (is_overflow) {
    Write(
        sink, "  its stack has ", thread.stack_size >> 10, " KiB; ",
        thread.result().has_body()
            ? "Options::stack_size raises that\n"
            : "for more, run the work on a thread with Options::stack_size\n");
  }
  WriteOrigin(thread.identity().spawned_at(), sink);
  WriteTask(PlaceOf(thread.activity.task.get()), sink);
  const WaitName wait = thread.activity.wait();
  WriteWait(absl::NullSafeStringView(wait.call),
            {wait.thread, {}, PlaceOf(wait.task)}, sink);
  ForEachLabel(thread.activity, [sink](const Label& label) {
    WriteLabel(label.name, label.text, sink);
  });
}

// The stack comes last, since finding names is the likeliest step to fail.
void Report(const backend::Crash& crash) {
  LineBuffer buffer;
  const auto sink = [&buffer](absl::string_view text) { buffer.Append(text); };
  WriteCause(crash, sink);
  if (crash.thread != nullptr) {
    WriteFacts(static_cast<ThreadState&>(*crash.thread), crash.is_overflow,
               sink);
  } else {
    sink("a thread that weft has not met\n");
  }
  ForEachRun(crash.frames, [&](uintptr_t address, size_t repeats) {
    std::array<char, 512> name = {};
    const bool is_named =
        crash.may_symbolize && backend::Symbolize(address, name);
    WriteFrame(address, is_named ? name.data() : "", repeats, sink);
  });
}

// The thread that has reported its std::terminate, and so need not report the
// abort that follows. Null stands for one that weft has not met.
constinit std::atomic<const backend::NativeThread*> terminating = nullptr;
constinit std::atomic<bool> expects_abort = false;

void ReportUnlessTerminating(const backend::Crash& crash) {
  if (crash.thread != terminating || !expects_abort.exchange(false))
    Report(crash);
}

constinit std::atomic<std::terminate_handler> previous_handler = nullptr;

void ReportTermination() {
  const backend::NoCancellation no_cancellation;
  std::string kind = "std::terminate";
  if (const std::exception_ptr exception = std::current_exception()) {
    const absl::Status thrown = Describe(exception);
    absl::string_view what = thrown.message();
    kind = absl::StrCat(
        "uncaught exception",
        absl::ConsumePrefix(&what, "it threw: ") ? " " + Quoted(what) : "");
  }
  std::array<uintptr_t, backend::kMaxFrames> frames = {};
  ThreadState* const thread = ThreadState::Current();
  if (thread != nullptr) thread->lifecycle().AwaitSetUp();
  Report({.kind = kind.c_str(),
          .thread = thread,
          .frames = {frames.data(), backend::CaptureOwnStack(frames)}});
}

[[noreturn]] void OnTerminate() {
  // Only once, in case the report itself ends up here.
  static constinit thread_local bool has_reported = false;
  if (!std::exchange(has_reported, true)) Catch(ReportTermination);
  terminating = ThreadState::Current();
  expects_abort = true;
  if (const std::terminate_handler handler = previous_handler) handler();
  std::abort();
}

// Its pages are not touched until there is a signal.
struct CrashStack final : ThreadData {
  std::span<char> span() const { return {memory.get(), size}; }

  const size_t size = backend::CrashStackSize();
  const std::unique_ptr<char[]> memory{new char[size]};
};

class CrashObserver final : public ThreadObserver {
 public:
  constexpr CrashObserver() : ThreadObserver(Stage::kWholeLife) {}

 private:
  void OnCreate(ThreadState& thread, const Options& /*options*/) override {
    thread.data(*this) = std::make_unique<CrashStack>();
  }
  void OnStart(ThreadData& data) override {
    backend::PrepareForOverflow(static_cast<CrashStack&>(data).span());
  }
  void OnExit(ThreadData& data) override {
    backend::ForgetCrashStack(static_cast<CrashStack&>(data).span());
  }
};
constinit CrashObserver observer;

}  // namespace
}  // namespace internal

void InstallCrashReporter() {
  const auto* const stack =
      internal::ObservedThread::FindOrMake<internal::CrashStack>(
          internal::observer);
  if (stack == nullptr) internal::ThrowBadAlloc();
  backend::PrepareForOverflow(stack->span());
  static constinit std::atomic<bool> is_installed = false;
  if (is_installed.exchange(true)) return;
  backend::CatchCrashes(internal::ReportUnlessTerminating);
  internal::previous_handler = std::get_terminate();
  std::set_terminate(internal::OnTerminate);
}

}  // namespace weft
