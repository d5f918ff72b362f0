// The watchdog: one timer, which looks at every watch when the earliest may be
// due.
//
// A watch writes its time and then reads `next_look`, and the watchdog does the
// opposite. So a watch has to set the timer only if it is due before the next
// look. While watches keep beginning, the watchdog plans each look so that none
// is.

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <memory>
#include <mutex>
#include <source_location>
#include <utility>
#include <vector>

#include "absl/log/absl_log.h"
#include "absl/status/status.h"
#include "absl/time/time.h"
#include "weft/binding/exceptions.h"
#include "weft/diagnostics.h"
#include "weft/diagnostics/watch_slot.h"
#include "weft/seam/process_exit.h"
#include "weft/shared/fork_safe.h"
#include "weft/shared/list.h"
#include "weft/thread/observer.h"
#include "weft/thread/thread_ptr.h"
#include "weft/thread/thread_state.h"
#include "weft/timer/timer.h"

namespace weft {
namespace internal {
namespace {

using Clock = Timer::Clock;
constexpr Clock::time_point kNever = Clock::time_point::max();

constinit std::atomic<Clock::time_point> next_look = kNever;

// One thread's slots. They outlast it while any is in use.
struct Slots {
  bool AreFree() const {
    return std::ranges::all_of(
        all, [](const auto& slot) { return slot->is_free(); });
  }

  const ThreadPtr thread = ThreadState::Current()->Share();
  std::vector<std::unique_ptr<WatchSlot>>
      all;  // The thread changes it under the lock.
  size_t last_used = 0;
  bool has_ended = false;  // Guarded by the lock.
  Link<Slots> link;
};
using SlotsList = List<Slots, &Slots::link>;

class Watchdog final : private Timer {
 public:
  void LookBy(Clock::time_point due) {
    const std::lock_guard lock(mutex_);
    if (due >= next_look.load()) return;
    // If it cannot be cancelled it is about to look, and will see the caller's
    // watch.
    if (is_set_ && !Cancel()) return;
    Set(due);
  }

 private:
  void Set(Clock::time_point due);
  void Fire() override;

  std::mutex mutex_;  // Guards all that follows. A ForkSafe's lock may be taken
                      // under it.
  bool is_set_ = false;
  Clock::duration recent_limit_ = Clock::duration::max();
};

struct Table {
  void AfterFork() {
    std::construct_at(&watchdog);
    next_look = kNever;
    for (Slots* slots = threads.front(); slots != nullptr;
         slots = SlotsList::Next(slots)) {
      if (slots->thread.get() != ThreadState::Current())
        slots->has_ended = true;
      for (const auto& slot : slots->all) slot->ForgetAlarm();
    }
  }

  SlotsList threads;
  Watchdog watchdog;
};
using Watches = ForkSafe<Table>;

void Watchdog::Set(Clock::time_point due) {
  is_set_ = false;
  next_look = kNever;
  if (due == kNever) return;
  const absl::Status status = Start(due);
  is_set_ = status.ok();
  if (is_set_) next_look = due;
  ABSL_LOG_IF_FIRST_N(ERROR, !is_set_, 1)
      << "weft: a HangWatch may not fire: " << status;
}

void Watchdog::Fire() {
  std::vector<WatchSlot*> hung;
  std::vector<std::unique_ptr<Slots>> unused;
  std::unique_lock own_lock(mutex_);
  const Clock::time_point now = Clock::now();
  const auto after_limit = [&] {
    return After(
        std::max(absl::FromChrono(recent_limit_), absl::Milliseconds(1)), now);
  };
  Clock::time_point next = after_limit();
  next_look = next;
  recent_limit_ = Clock::duration::max();

  Watches& watches = Watches::Get();
  std::unique_lock lock(watches.mutex);
  const bool has_failed =
      Catch([&] {
        for (Slots* following = watches.threads.front();
             following != nullptr;) {
          Slots& slots = *std::exchange(following, SlotsList::Next(following));
          if (slots.has_ended) {
            if (slots.AreFree())
              watches.threads.Remove(unused.emplace_back(&slots).get());
            continue;
          }
          for (const auto& slot : slots.all) {
            recent_limit_ = std::min(recent_limit_, slot->TakeRecentLimit());
            const Clock::time_point due = slot->due();
            if (due > now) {
              next = std::min(next, due);
            } else if (!hung.emplace_back(slot.get())->Claim(due)) {
              hung.pop_back();
            }
          }
        }
      }) != nullptr;
  lock.unlock();
  next = std::min(
      next, has_failed ? After(absl::Milliseconds(100), now) : after_limit());
  Catch([&] { Set(next); });
  own_lock.unlock();
  for (WatchSlot* const slot : hung) slot->RaiseAlarm();
}

struct OwnSlots final : ThreadData {
  OwnSlots() {
    const std::lock_guard lock(Watches::Get().mutex);
    Watches::Get().threads.PushBack(slots);
  }
  ~OwnSlots() override {
    std::unique_lock lock(Watches::Get().mutex);
    slots->has_ended = true;
    if (!slots->AreFree()) return;
    Watches::Get().threads.Remove(slots);
    lock.unlock();
    delete slots;
  }

  // Coroutines may hold any number. We go on from the last that was used, and
  // keep at least half free, so that the search is short on average.
  WatchSlot& FindFree() const {
    auto& all = slots->all;
    for (size_t& place = slots->last_used;; ++place) {
      if (place == all.size()) {
        const size_t free = std::ranges::count_if(all, &WatchSlot::is_free);
        if (2 * free <= all.size()) Grow();
        place = 0;
      }
      if (all[place]->is_free()) return *all[place];
    }
  }
  void Grow() const {
    const std::lock_guard lock(Watches::Get().mutex);
    for (size_t left = slots->all.size() + 1; left > 0; --left) {
      slots->all.push_back(std::make_unique<WatchSlot>(*slots->thread));
    }
  }

  Slots* const slots = new Slots;
};

struct WatchObserver final : ThreadObserver {
  constexpr WatchObserver() : ThreadObserver(Stage::kWholeLife) {}
};
constinit WatchObserver observer;

}  // namespace
}  // namespace internal

HangWatch::HangWatch(absl::Duration limit, OnHang on_hang,
                     std::source_location where) {
  if (limit == absl::InfiniteDuration() || backend::OtherThreadsWereKilled())
    return;
  const auto* const own =
      internal::ObservedThread::FindOrMake<internal::OwnSlots>(
          internal::observer);
  if (own == nullptr) internal::ThrowBadAlloc();
  slot_ = &own->FindFree();
  const internal::Clock::time_point due =
      slot_->Begin(limit, std::move(on_hang), where);
  if (due >= internal::next_look.load()) return;
  internal::Catch([due] { internal::Watches::Get().watchdog.LookBy(due); });
}

HangWatch::~HangWatch() {
  if (slot_ != nullptr) slot_->End();
}

}  // namespace weft
