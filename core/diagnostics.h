// Seeing what every thread is doing, without a debugger.
//
//   weft::ContextLocal<std::string> request_id("request");  // Shows in
//   reports.
//
//   weft::InstallCrashReporter();
//   const weft::HangWatch watch(absl::Seconds(10));
//   std::cerr << weft::DumpThreads();
//
// In text and in JSON, names and values are quoted and escaped, and cut after
// 1,024 bytes. weft installs no signal handler until a dump or the crash
// reporter needs one.

#ifndef WEFT_CORE_DIAGNOSTICS_H_
#define WEFT_CORE_DIAGNOSTICS_H_

#include "weft/base/standard.h"
#ifdef WEFT_HAS_CXX20

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <ostream>
#include <source_location>
#include <string>
#include <vector>

#include "absl/functional/any_invocable.h"
#include "absl/time/time.h"

namespace weft {
namespace internal {
class WatchSlot;
}  // namespace internal

struct StackFrame {
  friend bool operator==(const StackFrame&, const StackFrame&) = default;

  uintptr_t address = 0;
  std::string symbol;  // Empty if it is not known.
};

// A thread goes on while it is looked at, so the fields may be from moments
// that are a little apart.
struct ThreadReport {
  std::string ToString() const;
  std::string ToJson() const;

  // As in ThreadRef.
  uint64_t id = 0;
  uint64_t os_id = 0;
  std::string name;
  absl::Duration cpu_time;
  std::source_location spawned_at;

  // Set while it runs a task, a coroutine or a stolen part of parallel work:
  // where the innermost was started. Its line is 0 if that is not known.
  std::optional<std::source_location> task;
  // Which of weft's waits it is in, as in "Join" or "idle". Empty if in none.
  std::string wait;
  // Whom that is for: a thread's id or 0, and where the awaited task was
  // started.
  uint64_t awaited_thread = 0;
  std::optional<std::source_location> awaited_task;

  // The values of labelled ContextLocals, by label.
  std::multimap<std::string, std::string> context;
  // Innermost first, and at most 128. Empty if the thread did not answer in
  // time.
  std::vector<StackFrame> stack;
};

// A pool, or a loop that has not ended.
struct QueueReport {
  std::string name;                 // A pool's, or that of a loop's thread.
  std::source_location created_at;  // For a pool.
  uint64_t thread = 0;              // For a loop, or 0 if it has none yet.
  size_t size = 0;
  // Counts of tasks. A task that runs inside another's wait is not counted as
  // running.
  size_t running = 0;
  size_t queued = 0;
  uint64_t done = 0;
};

struct ThreadDump {
  // Threads with the same stack are grouped.
  std::string ToString() const;
  // One object, whose members are named as these fields are.
  std::string ToJson() const;

  // Each list is oldest first.
  std::vector<ThreadReport> threads;
  std::vector<QueueReport> pools;
  std::vector<QueueReport> loops;
};

template <typename Sink>
void AbslStringify(Sink& sink, const ThreadReport& report) {
  sink.Append(report.ToString());
}
template <typename Sink>
void AbslStringify(Sink& sink, const ThreadDump& dump) {
  sink.Append(dump.ToString());
}
inline std::ostream& operator<<(std::ostream& stream,
                                const ThreadReport& report) {
  return stream << report.ToString();
}
inline std::ostream& operator<<(std::ostream& stream, const ThreadDump& dump) {
  return stream << dump.ToString();
}

// Describes the threads that ListThreads would give, and every pool and loop.
// Any thread may call it, but no signal handler.
//
// On POSIX each thread gets a SIGURG, which can give its system call EINTR. In
// a program that links this function, `block_signals` leaves that signal open.
ThreadDump DumpThreads();

// From now on, a stack overflow, a fault, an uncaught exception or (on POSIX)
// an abort prints a report of its thread to the standard error. Then the
// handler that was there before runs, and the process ends as it would have. An
// overflow is seen on the caller, and on weft's threads that start later.
// Calling it again only adds the caller.
void InstallCrashReporter();

// If this scope lasts past `limit`, its thread's report goes to `on_hang`, or
// else to the log, once. The report has no stack, so the thread is not
// disturbed. Scopes nest.
//
// `on_hang` runs on a thread of weft's, and may call DumpThreads. If it has
// been called, the destructor waits until it returns.
class [[nodiscard]] HangWatch {
 public:
  using OnHang = absl::AnyInvocable<void(const ThreadReport&)>;

  explicit HangWatch(
      absl::Duration limit, OnHang on_hang = nullptr,
      std::source_location where = std::source_location::current());
  HangWatch(const HangWatch&) = delete;
  HangWatch& operator=(const HangWatch&) = delete;
  ~HangWatch();

 private:
  internal::WatchSlot* slot_ = nullptr;
};

}  // namespace weft

#endif  // WEFT_HAS_CXX20

#endif  // WEFT_CORE_DIAGNOSTICS_H_
