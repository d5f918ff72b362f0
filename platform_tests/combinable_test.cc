#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <stop_token>
#include <string>
#include <type_traits>
#include <vector>

#include "absl/synchronization/blocking_counter.h"
#include "weft/test/testing.h"
#include "weft/thread.h"
#include "weft/thread_local.h"

namespace weft::test {
namespace {

template <typename T>
int CountValues(Combinable<T>& parts) {
  return parts.Combine(0, [](int count, T&) { return count + 1; });
}

TEST(Combinable, KeepsThePartsOfThreadsThatHaveEnded) {
  Combinable<int> parts;
  EXPECT_EQ(parts.Combine(5, std::plus()), 5);
  int expected = ++parts.Local();
  Must(Spawn([&] { expected += 10, parts.Local() += 10; }));
  for (const BareCall& call : BareCalls()) {
    call.run([&] { expected += 100, parts.Local() += 100; }, /*joins=*/true);
  }
  EXPECT_EQ(parts.Combine(0, std::plus()), expected);
}

TEST(Combinable, TheTotalHasTheTypeThatTheFunctionReturns) {
  Combinable<int64_t> large([] { return int64_t{1} << 40; });
  large.Local();
  EXPECT_EQ(large.Combine(0, std::plus()), int64_t{1} << 40);

  Combinable<std::string> text;
  text.Local() = "b";
  EXPECT_EQ(text.Combine("a", std::plus()), "ab");
  const auto first = [](const std::string& a, const std::string&) -> auto& {
    return a;
  };
  EXPECT_EQ(text.Combine(std::string("a"), first), "a");
}

TEST(Combinable, HasAsManyValuesAsThreadsHaveUsedItAtOnce) {
  Combinable<int> parts;
  for (int round = 0; round < 20; ++round) {
    absl::BlockingCounter to_count(3);
    absl::Notification may_end;
    std::vector<Thread<>> threads(3);
    for (Thread<>& thread : threads) {
      thread = Must(Spawn([&] {
        ++parts.Local();
        to_count.DecrementCount();
        may_end.WaitForNotification();
      }));
    }
    to_count.Wait();
    may_end.Notify();
  }
  EXPECT_EQ(CountValues(parts), 3);
  parts.ForEach([](int part) { EXPECT_EQ(part, 20); });
}

TEST(Combinable, NoPartIsMissedOrDoubledWhileThreadsEnd) {
  Combinable<std::atomic<int>> parts;
  std::atomic<int> begun = 0;
  std::atomic<int> ended = 0;
  std::vector<Thread<>> spawners(2);
  for (Thread<>& spawner : spawners) {
    spawner = Must(Spawn([&](std::stop_token stop) {
      while (!stop.stop_requested()) {
        Must(Spawn([&] { ++begun, ++parts.Local(), ++ended; }));
      }
    }));
  }
  while (ended < Scaled(3000)) {
    const int at_least = ended;
    const int total = parts.Combine(0, std::plus());
    ASSERT_GE(total, at_least);
    ASSERT_LE(total, begun);
  }
}

TEST(Combinable, AThreadEndsWhileItsValueIsVisited) {
  Combinable<int> parts;
  absl::Notification has_value;
  absl::Notification may_end;
  auto thread = Must(Spawn([&] {
    parts.Local() = 1;
    has_value.Notify();
    may_end.WaitForNotification();
  }));
  has_value.WaitForNotification();
  parts.ForEach([&](int) {
    may_end.Notify();
    EXPECT_OK(thread.Join());
  });
  EXPECT_FALSE(thread.joinable());
}

TEST(Combinable, AValueStaysItsThreadsWhileThreadLocalsAreDestroyed) {
  Combinable<int> parts;
  absl::Notification is_ending;
  absl::Notification has_compared;
  int* theirs = nullptr;
  auto thread = Must(Spawn([&] {
    theirs = &parts.Local();
    AtRuntimeTeardown([&] {
      is_ending.Notify();
      has_compared.WaitForNotification();
    });
  }));
  is_ending.WaitForNotification();
  EXPECT_NE(&parts.Local(), theirs);
  has_compared.Notify();
}

TEST(Combinable, ItsValuesEndWithItEvenAsThreadsExit) {
  const auto counted = std::make_shared<int>();
  for (int round = 0; round < Scaled(500); ++round) {
    auto parts = std::make_unique<Combinable<std::shared_ptr<int>>>();
    absl::BlockingCounter to_use(2);
    const auto use = [&] {
      parts->Local() = counted;
      to_use.DecrementCount();
    };
    const auto first = Must(Spawn(use));
    const auto second = Must(Spawn(use));
    to_use.Wait();
    parts = nullptr;
    ASSERT_EQ(counted.use_count(), 1);
  }
}

}  // namespace
}  // namespace weft::test
