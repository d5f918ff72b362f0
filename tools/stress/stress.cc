// Runs a seeded random mix of every public operation from many threads, and
// checks that everything ends where it began.

#include <atomic>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <stop_token>
#include <string>
#include <thread>
#include <vector>

#include "absl/base/log_severity.h"
#include "absl/flags/flag.h"
#include "absl/flags/parse.h"
#include "absl/log/absl_check.h"
#include "absl/log/globals.h"
#include "absl/status/status.h"
#include "absl/strings/str_format.h"
#include "absl/synchronization/blocking_counter.h"
#include "absl/synchronization/notification.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "tools/stress/actor.h"
#include "tools/stress/composing.h"
#include "tools/stress/ledger.h"
#include "tools/stress/scheduling.h"
#include "weft/main_scope.h"
#include "weft/test/allocations.h"
#include "weft/test/os.h"
#include "weft/thread.h"

ABSL_FLAG(absl::Duration, duration, absl::Seconds(30),
          "How long to mix. Futures and the scheduler then get half each.");
ABSL_FLAG(uint64_t, seed, 1, "Fixes each actor's choices, but not the timing.");
ABSL_FLAG(int, actors, 6, "How many threads do the mixing.");
ABSL_FLAG(int, churn, 0, "Also start and end this many threads.");
ABSL_FLAG(int, alive, 0, "Also hold this many threads alive at once.");
ABSL_FLAG(absl::Duration, patience, absl::Seconds(60),
          "How long without progress is a hang.");

namespace weft::stress {
namespace {

// When each actor last began a step. The first is the main thread's.
using Pulses = std::vector<std::atomic<int64_t>>;
constexpr int64_t kResting = INT64_MAX;

int64_t Now() { return absl::ToUnixMillis(absl::Now()); }

[[noreturn]] void Fail(const std::string& why) {
  absl::FPrintF(stderr, "FAILED with --seed=%d: %s\n",
                absl::GetFlag(FLAGS_seed), why);
  for (const ThreadRef& ref : ListThreads()) {
    absl::FPrintF(stderr, "  thread %d \"%s\", OS id %d, from %s:%d\n",
                  ref.id(), ref.name(), ref.os_id(),
                  ref.spawned_at().file_name(), ref.spawned_at().line());
  }
  std::_Exit(1);
}

void Watch(std::stop_token stop, const Pulses& pulses) {
  while (!stop.stop_requested()) {
    absl::SleepFor(absl::Milliseconds(100));
    for (const std::atomic<int64_t>& pulse : pulses) {
      if (absl::Milliseconds(Now() - pulse) > absl::GetFlag(FLAGS_patience))
        Fail("a hang");
    }
  }
}

// Returns once `is_done` is true, or fails with what `describe` says.
void Await(const std::function<bool()>& is_done,
           const std::function<std::string()>& describe) {
  const absl::Time deadline = absl::Now() + absl::GetFlag(FLAGS_patience) / 2;
  while (!is_done()) {
    if (absl::Now() > deadline) Fail(describe());
    absl::SleepFor(absl::Milliseconds(5));
  }
}

void Mix(absl::Duration duration, uint64_t seed, Pulses& pulses) {
  const absl::Time end = absl::Now() + duration;
  Commons commons;
  const MainScope scope;
  ABSL_CHECK_OK(commons.loop.Start());
  commons.pool = *ThreadPool::Create({.threads = 3, .max_queued = 16});
  std::vector<Thread<>> actors;
  for (size_t i = 1; i < pulses.size(); ++i) {
    actors.push_back(*Spawn({.name = "actor"}, [&, i] {
      for (Actor actor(commons, seed * 1000 + i); absl::Now() < end;
           actor.Step()) {
        pulses[i] = Now();
      }
      pulses[i] = kResting;
    }));
  }
  pulses[0] = kResting;
  actors.clear();
  pulses[0] = Now();
  commons.pool = nullptr;
  // Detached threads use the commons. The loop's thread and ours remain.
  Await([] { return ListThreads().size() == 2; },
        [] { return "threads did not end"; });
}

void Schedule(absl::Duration duration, uint64_t seed,
              std::atomic<int64_t>& pulse) {
  const absl::Time end = absl::Now() + duration;
  for (uint64_t round = 0; absl::Now() < end; ++round) {
    pulse = Now();
    const absl::Status status = StressScheduler(seed * 1000 + round);
    if (!status.ok()) Fail(std::string(status.message()));
  }
}

void Compose(absl::Duration duration, uint64_t seed,
             std::atomic<int64_t>& pulse) {
  const absl::Time end = absl::Now() + duration;
  for (uint64_t round = 0; absl::Now() < end; ++round) {
    pulse = Now();
    StressComposing(seed * 100'000 + round);
  }
}

void Churn(int count, std::atomic<int64_t>& pulse) {
  std::vector<Thread<>> window(64);
  for (int i = 0; i < count; ++i) {
    pulse = Now();
    Track([&](Capture capture) {
      Thread<>& slot = window[i % window.size()];
      if (i % 3 == 0) slot.Detach().IgnoreError();
      slot = *Spawn([](Capture&& held) { held.Run(); }, std::move(capture));
      return true;
    });
  }
}

void HoldAlive(int count) {
  absl::BlockingCounter to_start(count);
  absl::Notification may_end;
  std::vector<Thread<>> threads(count);
  for (Thread<>& thread : threads) {
    thread = *Spawn([&] {
      to_start.DecrementCount();
      may_end.WaitForNotification();
    });
  }
  to_start.Wait();
  ABSL_CHECK_GT(ListThreads().size(), threads.size());
  may_end.Notify();
}

test::Usage Settle(int64_t threads) {
  Await(
      [&] {
        return Account::open == 0 && test::MeasureUsage().threads <= threads;
      },
      [] {
        return absl::StrFormat("%d captures or some threads are left",
                               Account::open.load());
      });
  TrimStackCache();
  return test::MeasureUsage();
}

void Main() {
  const uint64_t seed = absl::GetFlag(FLAGS_seed);
  absl::FPrintF(stderr, "Stressing %s with --seed=%d\n", BackendName(), seed);
  Pulses pulses(1 + absl::GetFlag(FLAGS_actors));
  for (std::atomic<int64_t>& pulse : pulses) pulse = kResting;
  const std::jthread watchdog(Watch, std::cref(pulses));
  const int64_t threads = test::MeasureUsage().threads;

  // What libc, Wine and Abseil make on first use and keep is not a leak. They
  // keep as much as the most threads that were ever alive at once needed.
  HoldAlive(50 * absl::GetFlag(FLAGS_actors));
  Mix(absl::Seconds(2), seed + 1, pulses);
  const test::Usage before = Settle(threads);
  const int64_t blocks = test::LiveAllocations();

  Mix(absl::GetFlag(FLAGS_duration), seed, pulses);
  for (const auto part : {Compose, Schedule}) {
    // On a thread of its own, whose cache of blocks ends with it.
    ABSL_CHECK_OK(Spawn(part, absl::GetFlag(FLAGS_duration) / 2, seed,
                        std::ref(pulses[0]))
                      ->Join());
  }
  Churn(absl::GetFlag(FLAGS_churn), pulses[0]);
  const test::Usage after = Settle(threads);
  const std::string summary = absl::StrFormat(
      "%d bodies ran; blocks %+d, handles %+d, mappings %+d, resident %+d KiB",
      Account::bodies_run.load(), test::LiveAllocations() - blocks,
      after.handles - before.handles, after.mappings - before.mappings,
      (after.resident_bytes - before.resident_bytes) >> 10);
  const bool has_own_memory = test::IsSanitized() || test::IsEmulated();
  if (test::LiveAllocations() > blocks + 16 ||
      after.handles > before.handles + 64 ||
      (!has_own_memory &&
       (after.mappings > before.mappings + 64 ||
        after.resident_bytes > before.resident_bytes + (32 << 20)))) {
    Fail(summary);
  }
  HoldAlive(absl::GetFlag(FLAGS_alive));
  absl::PrintF("Passed: %s\n", summary);
}

}  // namespace
}  // namespace weft::stress

int main(int argc, char** argv) {
  absl::ParseCommandLine(argc, argv);
  // Members of a group that end abruptly are logged, and there are many.
  absl::SetMinLogLevel(absl::LogSeverityAtLeast::kFatal);
  weft::stress::Main();
  return 0;
}
