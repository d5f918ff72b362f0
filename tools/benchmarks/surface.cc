// Every other way of starting a thread, beside the same work done by hand.

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

#include <deque>
#include <filesystem>
#include <future>
#include <memory>
#include <stop_token>
#include <string>
#include <thread>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/synchronization/blocking_counter.h"
#include "absl/synchronization/notification.h"
#include "absl/time/clock.h"
#include "tools/benchmarks/bare_pthread.h"
#include "tools/benchmarks/load.h"
#include "tools/benchmarks/race.h"
#include "tools/benchmarks/threads.h"
#include "weft/compat.h"
#include "weft/context.h"
#include "weft/main_scope.h"
#include "weft/test/os.h"
#include "weft/thread_group.h"
#include "weft/thread_hook.h"

namespace weft::race {
namespace {

// Neither the main race's sizes nor an empty body.
constexpr size_t kDepth = 24 << 10;
constexpr size_t kStack = 8 << 20;
constexpr size_t kSnug = SnugStack(kDepth);
constexpr auto kBody = [] { test::UseStack(kDepth); };
constexpr auto kStoppable = [](std::stop_token) { kBody(); };

int last_cpu = 0;

auto Plain() { return BarePthread(kStack, kBody); }
auto Standard() { return std::thread(kBody); }

class Surface {
 public:
  explicit Surface(int width) : width_(width) {}

  Row RowFor(const std::string& name) const {
    return {absl::StrCat("Other starts, ", width_, " at a time"), name, width_};
  }

  template <typename Start>
  void Option(const std::string& name, const Options& options,
              const std::string& peer, Start start) const {
    EnterStarts(RowFor(name), "weft",
                [options] { return Must(Spawn(options, kBody)); });
    EnterStarts(RowFor(name), peer, start);
  }

  // Ours is timed while what `set_up` returns is alive.
  template <typename SetUp>
  void Under(const std::string& name, SetUp set_up,
             const Options& options = {}) const {
    Enter(RowFor(name), "weft", [=, width = width_](benchmark::State& state) {
      const auto held = set_up();
      Time(state, [&] {
        StartAndJoin(width, [&] { return Must(Spawn(options, kBody)); });
      });
    });
    EnterStarts(RowFor(name), "pthread", Plain);
  }

  // `start` runs a body on a thread that nobody joins.
  template <typename Start>
  void Detached(const std::string& name, const std::string& contender,
                Start start) const {
    EnterRound(RowFor(name), contender, [start, width = width_] {
      absl::BlockingCounter left(width);
      for (int i = 0; i < width; ++i) {
        start([&left] {
          kBody();
          left.DecrementCount();
        });
      }
      left.Wait();
    });
  }

  template <typename Start>
  void FromFourThreads(const std::string& contender, Start start) const {
    Row row = RowFor("four threads starting at once");
    const int rounds = 1 + 100 / width_;
    row.items *= 4 * rounds;
    EnterRound(row, contender, [=, width = width_] {
      StartAndJoin(4, [&] {
        return std::thread([&] {
          for (int i = 0; i < rounds; ++i) StartAndJoin(width, start);
        });
      });
    });
  }

 private:
  int width_;
};

BarePthread StartPinned() {
#ifdef __GLIBC__
  return {kStack, kBody, [](pthread_attr_t& attributes) {
            cpu_set_t cpus;
            CPU_ZERO(&cpus);
            CPU_SET(last_cpu, &cpus);
            pthread_attr_setaffinity_np(&attributes, sizeof(cpus), &cpus);
          }};
#else
  static constexpr auto kPinned = [] { test::OsPin(last_cpu), kBody(); };
  return {kStack, kPinned};
#endif
}

BarePthread StartWithSignalsBlocked() {
  sigset_t all;
  sigset_t previous;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, &previous);
  const BarePthread thread = Plain();
  pthread_sigmask(SIG_SETMASK, &previous, nullptr);
  return thread;
}

std::thread StartAndAwaitAnswer() {
  absl::Notification answered;
  std::thread thread([&answered] { answered.Notify(), kBody(); });
  answered.WaitForNotification();
  return thread;
}

struct Async {
  void join() { result.get(); }
  std::future<void> result = std::async(std::launch::async, kBody);
};

void EnterOptions(const Surface& surface) {
  static constexpr auto kNamed = [] {
    pthread_setname_np(pthread_self(), "worker"), kBody();
  };
  static constexpr auto kNiced = [] {
    setpriority(PRIO_PROCESS, gettid(), 5), kBody();
  };
  surface.Option("name", {.name = "worker"}, "pthread",
                 [] { return BarePthread(kStack, kNamed); });
  surface.Option("stack_size", {.stack_size = kSnug}, "pthread",
                 [] { return BarePthread(kSnug, kBody); });
  surface.Option("priority", {.priority = Priority::kBelowNormal}, "pthread",
                 [] { return BarePthread(kStack, kNiced); });
  surface.Option("affinity", {.affinity = {last_cpu}}, "pthread", StartPinned);
  surface.Option("block_signals", {.block_signals = true}, "pthread",
                 StartWithSignalsBlocked);
  surface.Option("on_exception", {.on_exception = OnException::kRethrowInJoin},
                 "std::async", [] { return Async(); });
  surface.Option("on_start", {.on_start = [] {}}, "std::thread",
                 StartAndAwaitAnswer);
  surface.Option("on_exit", {.on_exit = [] {}}, "pthread", Plain);
  surface.Under("foreground", [] { return std::make_unique<MainScope>(); },
                {.foreground = true});
  surface.Under("30 hooks", [] {
    std::vector<Registration> hooks(30);
    for (Registration& hook : hooks) hook = AddThreadHook({[] {}, [] {}});
    return hooks;
  });
  surface.Under("a context of 10,000 values", [] {
    static std::deque<ContextLocal<int>> locals(10'000);
    std::vector<ContextBinding> bindings;
    bindings.reserve(locals.size());
    for (const ContextLocal<int>& local : locals)
      bindings.push_back(local.Bind(1));
    return bindings;
  });
}

struct TimedWait {
  void join() {
    ABSL_CHECK(thread.WaitFor(absl::Seconds(10)) && thread.Join().ok());
  }
  Thread<> thread = Must(Spawn(kBody));
};

struct TimedJoin {
  void join() const {
    const timespec deadline = absl::ToTimespec(absl::Now() + absl::Seconds(10));
    ABSL_CHECK_EQ(0, pthread_timedjoin_np(thread.id(), nullptr, &deadline));
  }
  BarePthread thread = Plain();
};

size_t NextMixedSize() {
  static unsigned turn = 0;
  ++turn;
  return kSnug + (turn * 37 % 61) * (turn % 3 == 0 ? 200'000 : 9000);
}

void EnterInterfaces(const Surface& surface) {
  const auto pair = [&](const std::string& name, auto ours,
                        const std::string& peer, auto theirs) {
    EnterStarts(surface.RowFor(name), "weft", ours);
    EnterStarts(surface.RowFor(name), peer, theirs);
  };
  const auto jthread = [] { return std::jthread(kStoppable); };
  pair(
      "a stop token", [] { return Must(Spawn(kStoppable)); }, "std::jthread",
      jthread);
  pair(
      "UnstartedThread", [] { return Must(UnstartedThread(kBody).Start()); },
      "pthread", Plain);
  pair(
      "compat::thread", [] { return compat::thread(kBody); }, "std::thread",
      Standard);
  pair(
      "compat::jthread", [] { return compat::jthread(kStoppable); },
      "std::jthread", jthread);
  pair(
      "WaitFor", [] { return TimedWait(); }, "pthread",
      [] { return TimedJoin(); });
  pair(
      "mixed stack sizes",
      [] { return Must(Spawn({.stack_size = NextMixedSize()}, kBody)); },
      "pthread", [] { return BarePthread(NextMixedSize(), kBody); });

  const Row group_row = surface.RowFor("ThreadGroup");
  EnterRound(group_row, "weft", [width = group_row.items] {
    ThreadGroup group;
    for (int i = 0; i < width; ++i) ABSL_CHECK_OK(group.Spawn(kStoppable));
    ABSL_CHECK_OK(group.Join());
  });
  EnterStarts(group_row, "std::jthread", jthread);

  surface.Detached("SpawnDetached", "weft",
                   [](auto body) { ABSL_CHECK_OK(SpawnDetached(body)); });
  surface.Detached("Detach", "weft", [](auto body) {
    ABSL_CHECK_OK(Must(Spawn(body)).Detach());
  });
  for (const char* const name : {"SpawnDetached", "Detach"}) {
    surface.Detached(name, "std::thread",
                     [](auto body) { std::thread(body).detach(); });
  }
  surface.FromFourThreads("weft", [] { return Must(Spawn(kBody)); });
  surface.FromFourThreads("pthread", Plain);
}

template <typename Start>
void EnterUnderLoad(int width, const std::string& contender, Start start) {
  Enter({"With every CPU busy",
         absl::StrCat("start and join, ", width, " at a time"), width,
         Load::kSeconds},
        contender, [=](benchmark::State& state) {
          const Load load;
          Time(state, [&] { StartAndJoin(width, start); });
        });
}

void EnterDropIn(int width) {
  const Row row = {"The drop-in against Spawn",
                   absl::StrCat(width, " at a time"), width};
  EnterStarts(row, "weft", [] { return compat::thread(kBody); });
  EnterStarts(row, "Spawn", [] { return Must(Spawn(kBody)); });
}

template <typename List>
void EnterListing(int count, const std::string& contender, List list) {
  Enter({"ListThreads, per thread", absl::StrCat(count, " threads"), count},
        contender, [=](benchmark::State& state) {
          absl::Notification may_end;
          std::vector<Thread<>> threads(count);
          for (Thread<>& thread : threads) {
            thread = Must(Spawn({.on_start = [] {}},
                                [&] { may_end.WaitForNotification(); }));
          }
          Time(state, [&] { benchmark::DoNotOptimize(list()); });
          may_end.Notify();
        });
}

const Entries entries([] {
  last_cpu = test::OsAffinity().back();
  for (const int width : {1, 300, 3000}) {
    EnterOptions(Surface(width));
    EnterInterfaces(Surface(width));
  }
  for (const int width : {1, 300}) {
    EnterUnderLoad(width, "weft", [] { return Must(Spawn(kBody)); });
    EnterUnderLoad(width, "pthread", Plain);
  }
  for (const int width : {1, 300}) EnterDropIn(width);
  for (const int count : {30, 3000}) {
    EnterListing(count, "weft", ListThreads);
    EnterListing(count, "procfs", [] {
      return std::distance(
          std::filesystem::directory_iterator("/proc/self/task"), {});
    });
  }
});

}  // namespace
}  // namespace weft::race
