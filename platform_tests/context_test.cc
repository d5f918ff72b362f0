#include "weft/context.h"

#include <algorithm>
#include <array>
#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <random>
#include <string>
#include <thread>
#include <vector>

#include "weft/test/allocations.h"
#include "weft/test/testing.h"
#include "weft/thread.h"
#include "weft/thread_local.h"
#include "weft/thread_pool.h"

namespace weft::test {
namespace {

constinit ContextLocal<int> number;
constinit ContextLocal<std::shared_ptr<void>> held;

int Number() { return number.Get() != nullptr ? *number.Get() : 0; }

int NumberInChild(Options options = {}) {
  return Must(Must(Spawn(std::move(options), Number)).Join());
}

TEST(Context, FlowsIntoThreadsUnlessToldNotTo) {
  EXPECT_EQ(NumberInChild(), 0);
  const auto bound = number.Bind(1);
  EXPECT_EQ(NumberInChild(), 1);
  EXPECT_EQ(Must(Must(Spawn([] { return NumberInChild(); })).Join()), 1);
  EXPECT_EQ(NumberInChild({.flow_context = false}), 0);
  {
    const SuppressFlow suppress;
    EXPECT_EQ(NumberInChild(), 0);
    EXPECT_EQ(Number(), 1);
  }
  EXPECT_EQ(NumberInChild(), 1);
}

TEST(Context, IsTakenAtStartAndNotAtConstruction) {
  const auto early = number.Bind(1);
  UnstartedThread job(Number);
  const auto late = number.Bind(2);
  EXPECT_EQ(Must(Must(job.Start()).Join()), 2);
}

TEST(Context, LaterBindingsAreNotSeenByTheOtherSide) {
  ContextBinding bound = number.Bind(1);
  absl::Notification parent_has_bound;
  auto child = Must(Spawn([&] {
    parent_has_bound.WaitForNotification();
    EXPECT_EQ(Number(), 1);
    return number.Bind(3);  // Outlives its thread, harmlessly.
  }));
  bound = number.Bind(2);
  parent_has_bound.Notify();
  const ContextBinding stale = Must(child.Join());
  EXPECT_EQ(Number(), 2);
}

TEST(Context, RunReplacesTheCallersAndPutsItBack) {
  ContextBinding outer = number.Bind(1);
  const ExecutionContext snapshot = ExecutionContext::Capture();
  outer = number.Bind(2);
  EXPECT_EQ(snapshot.Run(Number), 1);
  EXPECT_EQ(ExecutionContext().Run(Number), 0);
  const ContextBinding leaked = snapshot.Run([] { return number.Bind(3); });
  EXPECT_EQ(Number(), 2);
  snapshot.Run([&] {
    outer = {};
    EXPECT_EQ(Number(), 1);
  });
  EXPECT_EQ(Number(), 0);
}

TEST(Context, BindContextCarriesItToAnyCaller) {
  ContextBinding bound = number.Bind(4);
  auto add =
      BindContext([](std::unique_ptr<int> more) { return Number() + *more; });
  const std::function<int()> copyable = BindContext(Number);
  bound = {};
  std::thread([&] {
    EXPECT_EQ(add(std::make_unique<int>(1)), 5);
    EXPECT_EQ(copyable(), 4);
    EXPECT_EQ(Number(), 0);
  }).join();
}

TEST(Context, AValueIsReleasedAsSoonAsNothingCanSeeIt) {
  Trace trace;
  ContextBinding hidden = held.Bind(WhenDestroyed(trace.Adder("hidden")));
  ContextBinding top = held.Bind(WhenDestroyed(trace.Adder("top")));
  std::optional<ExecutionContext> snapshot = ExecutionContext::Capture();
  hidden = {};
  EXPECT_EQ(trace.text(), "hidden");
  top = {};
  trace.Add("unbound");
  snapshot.reset();
  EXPECT_EQ(trace.text(), "hidden unbound top");
}

TEST(Context, MemoryFollowsTheLiveBindings) {
  ContextBinding bound = number.Bind(0);
  const int64_t before = LiveAllocations();
  for (int i = 0; i < 10'000; ++i) bound = number.Bind(i);
  {
    std::deque<ContextLocal<int>> locals(1000);
    std::vector<ContextBinding> bindings;
    for (const auto& local : locals)
      bindings.push_back(local.Bind(static_cast<int>(bindings.size())));
    for (int i = 0; i < 1000; ++i) ASSERT_EQ(*locals[i].Get(), i);
  }
  EXPECT_LE(LiveAllocations(), before);
}

// If ending one binding took time for each later one, this would not end.
TEST(Context, VeryManyHiddenBindingsCanEndOldestFirst) {
  const std::vector<ContextLocal<int>> keys(
      Scaled(IsSanitized() ? 5000 : 300'000));
  std::vector<ContextBinding> older;
  std::vector<ContextBinding> newer;
  for (const auto& key : keys) older.push_back(key.Bind(1));
  for (const auto& key : keys) newer.push_back(key.Bind(2));
  for (ContextBinding& binding : older) binding = {};
  EXPECT_EQ(*keys.front().Get(), 2);
  for (ContextBinding& binding : newer) binding = {};
  EXPECT_EQ(keys.back().Get(), nullptr);
}

TEST(Context, CaptureAndEntryAllocateNothing) {
  const auto bound = number.Bind(1);
  ExecutionContext().Run([] {});
  TakeAllocationCount();
  const int seen = ExecutionContext::Capture().Run(Number);
  EXPECT_EQ(TakeAllocationCount(), 0);
  EXPECT_EQ(seen, 1);
}

TEST(Context, DestructorsOnAnExitingThreadSeeAValueOrNull) {
  ThreadLocal<std::shared_ptr<void>> local;
  Trace trace;
  const auto read = [&] { trace.Add(std::to_string(Number())); };
  const auto bound = number.Bind(8);
  Must(Spawn([&] {
    local.Get() = WhenDestroyed(read);
    AtRuntimeTeardown(read);
  }));
  EXPECT_EQ(trace.text(), "8 0");
}

TEST(Context, AValuesDestructorMayUseTheContext) {
  int seen = 0;
  {
    const auto bound = held.Bind(WhenDestroyed([&] {
      const auto inner = number.Bind(held.Get() == nullptr ? 1 : 2);
      seen = Number();
    }));
  }
  EXPECT_EQ(seen, 1);
}

TEST(ContextDeathTest, EndingABindingOnAnotherThreadIsAClearError) {
  EXPECT_DEATH(Must(Spawn([bound = number.Bind(1)] {})),
               "on the thread that made it");
}

thread_local int foreign_state = 0;

struct ForeignScope {
  explicit ForeignScope(int state)
      : previous(std::exchange(foreign_state, state)) {}
  ForeignScope(const ForeignScope&) = delete;
  ~ForeignScope() { foreign_state = previous; }
  int previous;
};

TEST(Propagator, CarriesAnotherLibrarysStateWhileRegistered) {
  const auto read = [] { return foreign_state; };
  const auto pool = Must(ThreadPool::Create({.threads = 1}));
  Registration registration =
      AddContextPropagator(read, [](int state) { return ForeignScope(state); });
  const ForeignScope scope(5);
  EXPECT_EQ(Must(Must(Spawn(read)).Join()), 5);
  EXPECT_EQ(Must(Must(pool->Submit(read)).Get()), 5);
  EXPECT_EQ(Must(Must(Spawn({.flow_context = false}, read)).Join()), 0);
  {
    const SuppressFlow suppress;
    EXPECT_EQ(Must(Must(pool->Submit(read)).Get()), 0);
  }
  const auto captured = BindContext(read);
  registration = {};
  EXPECT_EQ(Must(Must(Spawn(read)).Join()), 0);
  EXPECT_EQ(Must(Must(Spawn(captured)).Join()), 5);
}

// Random trees of work, checked at each step against a list of live bindings.
class Walk {
 public:
  using Model = std::array<int, 20>;

  Walk(ThreadPool& pool, uint32_t seed, const Model& inherited, int depth)
      : pool_(pool), random_(seed), inherited_(inherited), depth_(depth) {}

  // NOLINTNEXTLINE(misc-no-recursion)
  void operator()() {
    for (int step = 0; step < 24 && !testing::Test::HasFailure(); ++step) {
      Step();
      const Model expected = Visible();
      for (size_t key = 0; key < keys_.size(); ++key) {
        const int* const value = keys_[key].Get();
        ASSERT_EQ(value != nullptr ? *value : 0, expected[key]);
      }
    }
    for (Future<>& task : tasks_) EXPECT_OK(task.Get());
    live_.clear();
    suppress_ = nullptr;
  }

 private:
  struct Live {
    size_t key;
    int value;
    ContextBinding binding;
  };

  Model Visible() const {
    Model model = inherited_;
    for (const Live& live : live_) model[live.key] = live.value;
    return model;
  }

  void Step() {
    const uint32_t choice = random_() % 16;
    if (choice < 8) {
      const size_t key = random_() % (choice < 4 ? 2 : keys_.size());
      const int value = static_cast<int>(random_() % 1000 + 1);
      live_.push_back({key, value, keys_[key].Bind(value)});
    } else if (choice < 12 && !live_.empty()) {
      live_.erase(live_.begin() + static_cast<int>(random_() % live_.size()));
    } else if (choice == 12) {
      suppress_ = suppress_ ? nullptr : std::make_unique<SuppressFlow>();
    } else if (choice > 12 && depth_ > 0) {
      Walk child(pool_, random_(), suppress_ ? Model() : Visible(), depth_ - 1);
      if (choice == 13)
        threads_.push_back(Must(Spawn(std::move(child))));
      else if (choice == 14)
        tasks_.push_back(Must(pool_.Submit(std::move(child))));
      else
        ExecutionContext::Capture().Run(child);
    }
  }

  static inline std::array<ContextLocal<int>, 20> keys_;
  ThreadPool& pool_;
  std::mt19937 random_;
  Model inherited_;
  int depth_;
  std::vector<Live> live_;
  std::unique_ptr<SuppressFlow> suppress_;
  std::vector<Thread<>> threads_;
  std::vector<Future<>> tasks_;
};

TEST(Context, RandomTreesAgreeWithASimpleModel) {
  // More workers than can be blocked, joining threads that wait for tasks.
  const auto pool = Must(ThreadPool::Create({.threads = 32}));
  for (int seed = 0; seed < 10 + Scaled(40); ++seed) {
    SCOPED_TRACE(seed);
    Walk(*pool, seed, {}, 3)();
  }
}

}  // namespace
}  // namespace weft::test
