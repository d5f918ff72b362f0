#include "weft/backends/posix/stack_cache.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <new>
#include <span>
#include <utility>

#include "absl/base/no_destructor.h"
#include "absl/container/inlined_vector.h"
#include "weft/backend.h"
#include "weft/backends/posix/current.h"
#include "weft/backends/posix/process.h"
#include "weft/backends/posix/stack.h"

namespace weft::backend::posix {
namespace {

constexpr size_t kMaxResidentBytes = 30 << 20;
constexpr size_t kMinShareBytes = 512 << 10;
// Each takes two of the 65,530 mappings that Linux allows by default.
constexpr size_t kMaxStacks = 1024;
constexpr auto kMaxMappedBytes =
    static_cast<size_t>(std::min<uint64_t>(uint64_t{16} << 30, SIZE_MAX));
// With one stack that is waiting to be reaped, under glibc's own 40 MiB.
constexpr size_t kMaxScarceBytes = 30 << 20;

// Mapping and unmapping cost half as much for this many neighbours at once.
constexpr size_t kBatchSize = 32;
constexpr size_t kMaxSpareBytes = 256 << 20;
using Batch = absl::InlinedVector<Stack*, kBatchSize>;

// Where to stop once `limit` has been passed, so that stacks leave in batches.
constexpr size_t Under(size_t limit) { return limit - limit / kBatchSize; }

bool OvercommitIsStrict() {
  const NoCancellation no_cancellation;
  char mode = '0';
  const int file = open("/proc/sys/vm/overcommit_memory", O_RDONLY | O_CLOEXEC);
  const bool is_strict = file >= 0 && read(file, &mode, 1) == 1 && mode == '2';
  if (file >= 0) close(file);
  return is_strict;
}

bool IsLimited(int resource) {
  rlimit limit;
  return getrlimit(resource, &limit) != 0 || limit.rlim_cur != RLIM_INFINITY;
}

// A new thread does these for itself, beside its creator's work.
void PopulateOnEntry(ThreadEnds& ends) { Populate(static_cast<Stack&>(ends)); }
void MeasureOnDeparture(ThreadEnds& ends);

// A cached stack is warm, with its pages, or cold, without. Both lists run from
// oldest to newest. System calls on a stack are made while it is in neither,
// and outside the lock. New ones are cut from spare address space, so that
// they are neighbours.
//
// Measuring would be a tenth of the time of a thread that runs alone. So such a
// thread's stack is counted as full instead, whenever the budget allows.
class Cache {
 public:
  Stack* Acquire(size_t size) {
    if (Stack* const stack = Take(size)) return stack;
    LookAtLimits();
    if (is_scarce_) ShrinkTo(kMaxScarceBytes);
    // The last detached thread's stack stays mapped until it is reaped.
    if (is_scarce_ && size > kWindowBytes) return new (std::nothrow) Stack;
    const std::span<char> space = CutFromSpare(kGuardBytes + size);
    if (space.empty()) return nullptr;
    Stack* const stack = OpenStack(space);
    if (stack == nullptr) {
      // At its limit on mappings, Linux will not unmap the middle of one.
      ShrinkTo(0);
      Unreserve(space);
      return nullptr;
    }
    stack->on_entry = PopulateOnEntry;
    stack->on_departure = MeasureOnDeparture;
    ++in_use_;
    return stack;
  }

  void Recycle(Stack* stack) {
    const bool is_alone = --in_use_ == 0;
    // A limit can be set at any time, but asking on every call would show.
    if (mapped_ + stack->size > kMaxScarceBytes &&
        Clock::now() >= next_look_.load())
      LookAtLimits();
    const size_t window = std::min(stack->size, kWindowBytes);
    if (!DropPagesBelow(*stack, stack->top() - window))
      return UnmapStacks({&stack, 1});

    size_t budget = kMaxResidentBytes;
    if (stack->resident == 0 && is_alone && resident_ + window <= budget) {
      stack->resident = window;
    } else if (stack->resident == 0) {
      Measure(*stack);
      // Makes room for next time, a little at a time in case they are wanted.
      if (is_alone) budget = std::min(budget, resident_ + stack->resident - 1);
    }
    std::unique_lock lock(mutex_);
    Insert(warm_, stack);
    Cool(lock, budget);
    Shrink(lock, is_scarce_ ? kMaxScarceBytes : kMaxMappedBytes);
  }

  void ShrinkTo(size_t max_mapped) {
    std::unique_lock lock(mutex_);
    Shrink(lock, max_mapped);
  }

  // What one finished thread may keep until it is joined, which can be never.
  size_t Share() const {
    return std::clamp(kMaxResidentBytes / std::max<size_t>(in_use_, 1),
                      kMinShareBytes, kWindowBytes);
  }

  std::mutex& mutex() { return mutex_; }

 private:
  using Clock = std::chrono::steady_clock;

  void LookAtLimits() {
    next_look_ = Clock::now() + std::chrono::microseconds(500);
    is_scarce_ = sizeof(void*) < 8 || overcommit_is_strict_ ||
                 IsLimited(RLIMIT_AS) || IsLimited(RLIMIT_DATA);
  }

  Stack* Take(size_t size) {
    const std::lock_guard lock(mutex_);
    for (Stacks* const stacks : {&warm_, &cold_}) {
      Stack* stack = stacks->back();
      while (stack != nullptr &&
             (stack->size < size || stack->size - size > size / 4)) {
        stack = Stacks::Previous(stack);
      }
      if (stack == nullptr) continue;
      const bool runs_alone = in_use_++ == 0 && stack == warm_.back() &&
                              stack->size <= kWindowBytes;
      stack->on_entry = stacks == &cold_ ? PopulateOnEntry : nullptr;
      stack->on_departure = runs_alone ? nullptr : MeasureOnDeparture;
      return Extract(*stacks, stack);
    }
    return nullptr;
  }

  // Returns reserved address space, or none if there is no room.
  std::span<char> CutFromSpare(size_t bytes) {
    const std::lock_guard lock(mutex_);
    if (spare_.size() < bytes) {
      // The more threads there are, the more are likely to follow.
      const size_t count =
          std::min({in_use_ / 8, kBatchSize, kMaxSpareBytes / bytes});
      Unreserve(ExchangeSpare({}));
      if (count > 1 && !is_scarce_) ExchangeSpare(Reserve(count * bytes));
      if (spare_.empty()) return Reserve(bytes);
    }
    return ExchangeSpare(spare_.first(spare_.size() - bytes)).last(bytes);
  }

  std::span<char> ExchangeSpare(std::span<char> spare) {
    mapped_ += spare.size() - spare_.size();
    return std::exchange(spare_, spare);
  }

  // Frees the pages of the oldest warm stacks until the rest are in budget.
  void Cool(std::unique_lock<std::mutex>& lock, size_t budget) {
    while (resident_ > budget) {
      Batch batch;
      while (resident_ > Under(budget) && batch.size() < kBatchSize) {
        batch.push_back(Extract(warm_, warm_.front()));
      }
      lock.unlock();
      const bool are_cold = DropPages(batch);
      if (!are_cold) UnmapStacks(batch);
      lock.lock();
      if (!are_cold) continue;
      for (Stack* const stack : batch) Insert(cold_, stack);
    }
  }

  // Unmaps the least useful stacks until the rest are within the limits.
  void Shrink(std::unique_lock<std::mutex>& lock, size_t max_mapped) {
    while (count_ > kMaxStacks || mapped_ > max_mapped) {
      Unreserve(ExchangeSpare({}));
      Batch batch;
      while ((count_ > Under(kMaxStacks) || mapped_ > Under(max_mapped)) &&
             batch.size() < kBatchSize) {
        Stacks& stacks = cold_.empty() ? warm_ : cold_;
        batch.push_back(Extract(stacks, stacks.front()));
      }
      lock.unlock();
      UnmapStacks(batch);
      lock.lock();
    }
  }

  void Insert(Stacks& stacks, Stack* stack) {
    stacks.PushBack(stack);
    ++count_;
    mapped_ += kGuardBytes + stack->size;
    resident_ += stack->resident;
  }

  Stack* Extract(Stacks& stacks, Stack* stack) {
    stacks.Remove(stack);
    --count_;
    mapped_ -= kGuardBytes + stack->size;
    resident_ -= std::exchange(stack->resident, 0);
    return stack;
  }

  const bool overcommit_is_strict_ = OvercommitIsStrict();
  std::atomic<bool> is_scarce_ = false;
  std::atomic<size_t> in_use_ = 0;
  std::atomic<Clock::time_point> next_look_;

  std::mutex mutex_;
  Stacks warm_;
  Stacks cold_;
  size_t count_ = 0;
  std::span<char> spare_;
  // Written under the lock, and also read without it, as hints.
  std::atomic<size_t> mapped_ = 0;
  std::atomic<size_t> resident_ = 0;
};

Cache& GetCache() {
  static absl::NoDestructor<Cache> cache;
  return *cache;
}

void MeasureOnDeparture(ThreadEnds& ends) {
  Stack& stack = static_cast<Stack&>(ends);
  Measure(stack);
  const size_t share = GetCache().Share() + GetProcess().stack_overhead;
  if (stack.size <= share ||
      (stack.resident <= share && stack.size <= kWindowBytes))
    return;
  if (DropPagesBelow(stack, stack.top() - share))
    stack.resident = std::min(stack.resident, share);
}

[[maybe_unused]] const bool survives_fork = [] {
  const auto unlock = [] { GetCache().mutex().unlock(); };
  AtFork([] { GetCache().mutex().lock(); }, unlock, unlock);
  return true;
}();

}  // namespace

Stack* AcquireStack(size_t size) {
  if (!GetProcess().caches_stacks) return new (std::nothrow) Stack;
  return GetCache().Acquire(size);
}

void RecycleStack(Stack* stack) {
  if (stack->base != nullptr) {
    GetCache().Recycle(stack);
  } else {
    delete stack;
  }
}

void UnmapCachedStacks() { GetCache().ShrinkTo(0); }

}  // namespace weft::backend::posix
