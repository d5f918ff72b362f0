// The handlers are called by hand here. The conformance suite really forks.

#include "weft/shared/fork_safe.h"

#include <mutex>
#include <thread>

#include "gtest/gtest.h"
#include "weft/seam/fork.h"

namespace weft {
namespace {

struct Handlers {
  void (*prepare)();
  void (*parent)();
  void (*child)();
  int registrations;
};
constinit Handlers handlers = {};

}  // namespace

void backend::AtFork(void (*prepare)(), void (*parent)(), void (*child)()) {
  handlers = {prepare, parent, child, handlers.registrations + 1};
}

namespace internal {
namespace {

bool IsLocked(std::mutex& mutex) {
  bool is_locked = false;
  std::thread([&] {
    is_locked = !std::unique_lock(mutex, std::try_to_lock);
  }).join();
  return is_locked;
}

struct Plain {};

struct Watchful {
  void BeforeFork() {
    was_locked_before = IsLocked(ForkSafe<Plain>::Get().mutex);
  }
  void AfterFork() { ++recoveries; }

  bool was_locked_before = true;
  int recoveries = 0;
};

TEST(ForkSafe, OneRegistrationHoldsEveryLockAcrossAFork) {
  auto& watchful = ForkSafe<Watchful>::Get();
  auto& plain = ForkSafe<Plain>::Get();
  const ForkWitness witness;
  ASSERT_EQ(handlers.registrations, 1);

  for (const bool is_child : {false, true}) {
    handlers.prepare();
    EXPECT_FALSE(watchful.was_locked_before);
    EXPECT_TRUE(IsLocked(plain.mutex) && IsLocked(watchful.mutex));
    (is_child ? handlers.child : handlers.parent)();
    EXPECT_FALSE(IsLocked(plain.mutex) || IsLocked(watchful.mutex));
    EXPECT_EQ(watchful.recoveries, is_child ? 1 : 0);
    EXPECT_EQ(witness.is_inherited(), is_child);
    EXPECT_FALSE(ForkWitness().is_inherited());
  }
}

}  // namespace
}  // namespace internal
}  // namespace weft
