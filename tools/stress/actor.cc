#include "tools/stress/actor.h"

#include <atomic>
#include <iterator>
#include <memory>
#include <mutex>
#include <new>
#include <stop_token>
#include <thread>
#include <utility>
#include <vector>

#include "absl/log/absl_check.h"
#include "absl/status/status.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "tools/stress/ledger.h"
#include "weft/compat.h"
#include "weft/test/allocations.h"
#include "weft/test/faults.h"
#include "weft/test/os.h"
#include "weft/thread_group.h"

namespace weft::stress {
namespace {

constinit const ContextLocal<std::shared_ptr<int>> marker;

int Marker() { return marker.Get() != nullptr ? **marker.Get() : 0; }

// An object whose destruction the ledger checks.
std::shared_ptr<void> Tracked() {
  std::shared_ptr<void> object;
  Track([&](Capture capture) {
    object = std::make_shared<Capture>(std::move(capture));
    return false;
  });
  return object;
}

void CheckEnding(const absl::Status& status) {
  ABSL_CHECK(status.ok() || absl::IsAborted(status)) << status;
}

}  // namespace

Options Actor::RandomOptions() {
  Options options;
  if (Pick(4) == 0) options.name = "a-name-of-some-length";
  if (Pick(4) == 0) options.stack_size = (128 + Pick(4000)) << 10;
  if (Pick(8) == 0) options.priority = Priority::kNormal;
  if (Pick(8) == 0) options.affinity = test::OsAffinity();
  options.block_signals = Pick(8) == 0;
  options.foreground = Pick(8) == 0;
  if (Pick(4) == 0) options.on_exception = OnException::kRethrowInJoin;
  if (Pick(8) == 0) options.on_start = [] {};
  if (Pick(8) == 0) options.on_exit = [held = Tracked()] {};
  return options;
}

// It ends by returning, by an exit call or, if `may_linger`, once stopped.
auto Actor::RandomBody(Capture capture, bool may_linger) {
  return [capture = std::move(capture), &local = commons_.local,
          expected = Marker(), choice = Pick(16),
          may_linger](std::stop_token stop) {
    capture.Run();
    ABSL_CHECK_EQ(Marker(), expected);
    if (choice % 2 == 0) local.Get() = Tracked();
    if (choice == 1) test::UseStack(48 << 10);
    if (choice == 2) {
      // Nothing of ours may be on the stack, as not every exit call unwinds.
      void (*const exit)() = test::ExitCalls().back().exit;
      stop = {};
      exit();
    }
    // Polled: a std::stop_callback can hang in libstdc++ for Windows.
    while (choice > 12 && may_linger && !stop.stop_requested()) {
      absl::SleepFor(absl::Milliseconds(1));
    }
  };
}

void Actor::Start() {
  if (threads_.size() >= 24) return EndOne();
  Track([&](Capture capture) {
    auto body = RandomBody(std::move(capture), /*may_linger=*/true);
    auto thread =
        Pick(4) == 0 ? UnstartedThread(RandomOptions(), std::move(body)).Start()
                     : Spawn(RandomOptions(), std::move(body));
    ABSL_CHECK_OK(thread.status());
    threads_.push_back(*std::move(thread));
    return true;
  });
}

void Actor::EndOne() {
  if (threads_.empty()) return;
  std::swap(threads_[Pick(static_cast<int>(threads_.size()))], threads_.back());
  Thread<> thread = std::move(threads_.back());
  threads_.pop_back();
  const ThreadRef ref = thread.ref();
  if (Pick(2) == 0 && thread.WaitFor(absl::Microseconds(Pick(100)))) {
    ABSL_CHECK(ref.state() == ThreadRef::State::kFinished);
  }
  if (Pick(3) == 0) return;  // The destructor's way.
  const bool joins = Pick(2) == 0;
  if (!joins) ABSL_CHECK_OK(thread.Detach());
  ref.RequestStop();
  if (joins) CheckEnding(thread.Join());
}

void Actor::StartDetached() {
  ABSL_CHECK(Track([&](Capture capture) {
    return SpawnDetached(RandomOptions(), RandomBody(std::move(capture), false))
        .ok();
  }));
}

void Actor::StartWithFaults() {
  static std::mutex injector;
  Track([&](Capture capture) {
    Options options = RandomOptions();
    if (Pick(8) == 0)
      options.on_start = [] { return absl::ResourceExhaustedError("refused"); };
    auto body = RandomBody(std::move(capture), false);
    const std::lock_guard lock(injector);
    absl::Status status = absl::ResourceExhaustedError("");
    if (Pick(2) == 0) {
      test::FailSeamCallAfter(Pick(3));
    } else {
      test::FailAllocationAfter(Pick(8));
    }
    try {
      status = SpawnDetached(std::move(options), std::move(body));
    } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch)
    }
    test::FailSeamCallAfter(-1);
    test::FailAllocationAfter(-1);
    ABSL_CHECK(status.ok() || absl::IsResourceExhausted(status)) << status;
    return status.ok();
  });
}

void Actor::UseCompat() {
  Track([&](Capture capture) {
    compat::jthread thread([](Capture&& held) { held.Run(); },
                           std::move(capture));
    if (Pick(2) == 0) thread.detach();
    return true;
  });
}

void Actor::UseGroup() {
  ThreadGroup group;
  for (int count = Pick(5); count > 0; --count) {
    ABSL_CHECK(Track([&](Capture capture) {
      return group.Spawn(RandomOptions(), RandomBody(std::move(capture), true))
          .ok();
    }));
  }
  group.WaitFor(absl::Microseconds(Pick(100)));
  group.RequestStop();
  CheckEnding(group.Join());
}

void Actor::ChangeHook() {
  const auto depth = std::shared_ptr<std::atomic<int>>(
      new std::atomic<int>(0), [](auto* count) {
        ABSL_CHECK_EQ(*count, 0) << "starts of a hook without their exits";
        delete count;
      });
  hook_ = AddThreadHook({[depth] { ++*depth; }, [depth] { --*depth; }});
  if (Pick(2) == 0) hook_ = {};
}

void Actor::ChangeBinding() {
  binding_ = marker.Bind(
      std::shared_ptr<int>(new int(1 + Pick(1000)),
                           [held = Tracked()](int* value) { delete value; }));
  if (Pick(4) == 0) binding_ = {};
}

// The object dies as its threads, one weft's and one not, are exiting.
void Actor::KillThreadLocal() {
  auto local = std::make_unique<ThreadLocal<std::shared_ptr<void>>>(Tracked);
  std::atomic<int> touched = 0;
  const auto touch = [&] {
    local->Get();
    ++touched;
  };
  const std::jthread foreign(touch);
  const compat::jthread ours(touch);
  while (touched < 2) std::this_thread::yield();
  local->ForEach(
      [](const std::shared_ptr<void>& value) { ABSL_CHECK(value != nullptr); });
  local = nullptr;
}

void Actor::UseSharedPool() {
  ThreadPool& pool = *commons_.pool;
  for (int count = Pick(30); count > 0; --count) {
    Track([&](Capture capture) {
      const auto nest = [&pool, expected = Marker()](Capture&& held) {
        ABSL_CHECK_EQ(Marker(), expected);
        ABSL_CHECK(CurrentThread().name() != "dirty");
        ABSL_CHECK_OK(CurrentThread().SetName("dirty"));
        ABSL_CHECK_OK(pool.Submit([&held] { held.Run(); })->Get());
      };
      if (Pick(4) != 0)
        return pool
            .Schedule(absl::Microseconds(Pick(200)), nest, std::move(capture))
            .ok();
      auto future = pool.Submit(nest, std::move(capture));
      future->WaitFor(absl::Microseconds(Pick(50)));
      if (Pick(2) == 0) ABSL_CHECK_OK(future->Get());
      return true;
    });
  }
}

void Actor::UseOwnPool() {
  const auto pool =
      ThreadPool::Create({.threads = 1 + Pick(4),
                          .thread_options = RandomOptions(),
                          .max_queued = static_cast<size_t>(Pick(3))});
  ABSL_CHECK_OK(pool.status());
  for (int count = Pick(20); count > 0; --count) {
    if (Pick(30) == 0) (*pool)->RequestStop();
    if (Pick(30) == 0) (*pool)->Wait();
    Track([&](Capture capture) {
      return (*pool)->Submit(RandomBody(std::move(capture), false)).ok();
    });
  }
}

void Actor::UseLoop() {
  ABSL_CHECK(Track([&](Capture capture) {
    auto work = [capture = std::move(capture), expected = Marker()] {
      ABSL_CHECK_EQ(Marker(), expected);
      capture.Run();
    };
    return (Pick(2) == 0 ? commons_.loop.Send(work)
                         : commons_.loop.Post(std::move(work)))
        .ok();
  }));
}

void Actor::Inspect() {
  if (Pick(8) == 0) TrimStackCache();
  const std::vector<ThreadRef> refs = ListThreads();
  const ThreadRef& ref = refs[Pick(static_cast<int>(refs.size()))];
  ABSL_CHECK(ref.os_id() != 0 && ref.cpu_time() >= absl::ZeroDuration());
  ABSL_CHECK(ref.priority() == Priority::kNormal);
  ref.affinity();
  if (ref.name() != "a-name-of-some-length") return;
  const absl::Status status = ref.SetName("renamed");
  ABSL_CHECK(status.ok() || ref.state() == ThreadRef::State::kFinished)
      << status;
}

void Actor::Fork() {
  // A sanitizer's own locks do not survive a fork among busy threads.
  if (test::IsSanitized() || test::IsEmulated() || Pick(20) != 0) return;
  ABSL_CHECK(test::SucceedsInForkedChild([this] {
    threads_.clear();
    auto thread = Spawn([this] { commons_.local.Get(); });
    return thread.ok() && thread->Join().ok();
  }));
}

void Actor::Step() {
  static constexpr void (Actor::* kOperations[])() = {
      &Actor::Start,           &Actor::Start,         &Actor::Start,
      &Actor::EndOne,          &Actor::EndOne,        &Actor::StartDetached,
      &Actor::StartWithFaults, &Actor::UseCompat,     &Actor::UseGroup,
      &Actor::ChangeHook,      &Actor::ChangeBinding, &Actor::KillThreadLocal,
      &Actor::UseSharedPool,   &Actor::UseOwnPool,    &Actor::UseLoop,
      &Actor::Inspect,         &Actor::Fork};
  (this->*kOperations[Pick(std::size(kOperations))])();
}

}  // namespace weft::stress
