// Carries out the policy of idle_stacks.h. A system call on a stack is made
// while that stack is out of the cache, and never under the lock.

#include "weft/backends/posix/stack_cache.h"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <new>
#include <span>

#include "weft/backends/posix/idle_stacks.h"
#include "weft/backends/posix/memory_limits.h"
#include "weft/backends/posix/process.h"
#include "weft/backends/posix/stack.h"
#include "weft/backends/posix/stack_memory.h"
#include "weft/backends/posix/stack_pages.h"
#include "weft/shared/fork_safe.h"

namespace weft::backend::posix {
namespace {

using Clock = IdleStacks::Clock;
using Lock = std::unique_lock<std::mutex>;

constexpr auto kMaxMappedBytes =
    static_cast<size_t>(std::min<uint64_t>(uint64_t{16} << 30, SIZE_MAX));
// With one more stack that waits to be reaped, this is under the 40 MiB that
// glibc's own cache keeps.
constexpr size_t kSmallCacheBytes = 30 << 20;
constexpr size_t kMaxSpareBytes = 256 << 20;

// A limit can change at any time, but asking for each thread would show.
constexpr std::chrono::microseconds kReadLimitsEvery(500);

void ShrinkTo(size_t max_mapped);

struct State {
  // fork would copy every stack's mappings and page tables, each time.
  static void BeforeFork() { ShrinkTo(kSmallCacheBytes); }

  IdleStacks idle;
  // These need no lock.
  std::atomic<size_t> in_use = 0;
  std::atomic<bool> is_scarce = false;
  std::atomic<bool> may_lock = false;
  std::atomic<Clock::time_point> limits_read_at;
};
using Cache = internal::ForkSafe<State>;

// Unmaps the least useful stacks until the rest are within the limits.
void Shrink(Lock& lock, size_t max_mapped, Clock::time_point now) {
  IdleStacks& idle = Cache::Get().idle;
  for (;;) {
    std::span<char> spare;
    if (idle.mapped() > max_mapped) spare = idle.ExchangeSpare({});
    IdleStacks::Batch batch = idle.TakeSurplus(max_mapped, now);
    if (spare.empty() && batch.empty()) return;
    lock.unlock();
    Unreserve(spare);
    UnmapAndDelete(batch);
    lock.lock();
  }
}

void ShrinkTo(size_t max_mapped) {
  Lock lock(Cache::Get().mutex);
  Shrink(lock, max_mapped, Clock::now());
}

// Frees the pages of the least useful stacks until the rest are in budget.
void FitBudget(Lock& lock) {
  IdleStacks& idle = Cache::Get().idle;
  for (;;) {
    IdleStacks::Batch batch = idle.TakeOverBudget();
    if (batch.empty()) return;
    const bool protects = idle.may_lock();
    lock.unlock();
    const bool are_kept = DropPages(batch) && (!protects || Protect(batch));
    if (!are_kept) UnmapAndDelete(batch);
    lock.lock();
    if (!are_kept) continue;
    for (Stack* const stack : batch) idle.Add(stack);
  }
}

void ReadLimits() {
  Cache& cache = Cache::Get();
  const Clock::time_point now = Clock::now();
  cache.limits_read_at = now;
  cache.is_scarce = AddressSpaceIsScarce();
  const bool may_lock = MayLockMoreThan(IdleStacks::kMaxResidentBytes);

  Lock lock(cache.mutex);
  const bool has_unprotected_stacks = may_lock && !cache.idle.may_lock();
  cache.idle.set_may_lock(cache.may_lock = may_lock);
  if (has_unprotected_stacks) Shrink(lock, 0, now);
  if (cache.is_scarce) Shrink(lock, kSmallCacheBytes, now);
}

// Returns reserved address space, or none if there is no room.
std::span<char> ReserveOneStack(size_t bytes) {
  Cache& cache = Cache::Get();
  Lock lock(cache.mutex);
  if (const auto cut = cache.idle.CutFromSpare(bytes); !cut.empty()) return cut;
  lock.unlock();

  // The more threads there are, the more are likely to follow.
  const size_t count = std::min(
      {cache.in_use / 8, IdleStacks::kBatchSize, kMaxSpareBytes / bytes});
  if (count < 2 || cache.is_scarce) return Reserve(bytes);
  const std::span<char> space = Reserve(count * bytes);
  if (space.empty()) return Reserve(bytes);

  lock.lock();
  const std::span<char> old_spare =
      cache.idle.ExchangeSpare(space.first(space.size() - bytes));
  lock.unlock();
  Unreserve(old_spare);
  return space.last(bytes);
}

Stack* NewStack(size_t size, size_t size_class) {
  std::unique_ptr<Stack> stack(new (std::nothrow) Stack);
  if (stack == nullptr) return nullptr;
  const std::span<char> space = ReserveOneStack(kGuardBytes + size);
  if (space.empty()) return nullptr;
  stack->base = space.data() + kGuardBytes;
  stack->size = size;
  stack->size_class = size_class;
  return stack.release();
}

Stack* TakeIdleStack(size_t size_class) {
  Cache& cache = Cache::Get();
  const std::lock_guard lock(cache.mutex);
  return cache.idle.Take(size_class);
}

}  // namespace

Stack* AcquireStack(size_t size) {
  if (!GetProcess().caches_stacks) return new (std::nothrow) Stack;
  Cache& cache = Cache::Get();
  // The overhead is left out, so that round sizes are classes of their own.
  const size_t overhead = RoundUpToPage(GetProcess().stack_overhead);
  const SizeClass size_class =
      SizeClass::For(std::max(size - overhead, GetProcess().page_size));

  Stack* stack = TakeIdleStack(size_class.index);
  if (stack == nullptr) {
    ReadLimits();
    // libc frees a detached thread's stack at once; ours waits to be reaped.
    if (cache.is_scarce && size > kMaxKeptBytes) {
      return new (std::nothrow) Stack;
    }
    stack = NewStack(size_class.bytes + overhead, size_class.index);
    if (stack == nullptr) return nullptr;
  }
  if (!MakeWritable(*stack)) {
    // At its limit on mappings, Linux will not unmap the middle of one.
    ShrinkTo(0);
    UnmapAndDelete({&stack, 1});
    return nullptr;
  }
  PrepareForThread(*stack, cache.may_lock);
  ++cache.in_use;
  return stack;
}

void RecycleStack(Stack* stack) {
  if (stack->base == nullptr) {
    delete stack;
    return;
  }
  Cache& cache = Cache::Get();
  const size_t in_use = --cache.in_use;
  if (!SettleAfterThread(*stack)) return UnmapAndDelete({&stack, 1});
  const Clock::time_point now = stack->idle_since = Clock::now();

  Lock lock(cache.mutex);
  // A small cache is within every limit.
  if (cache.idle.mapped() + stack->size > kSmallCacheBytes &&
      now - cache.limits_read_at.load() > kReadLimitsEvery) {
    lock.unlock();
    ReadLimits();
    lock.lock();
  }
  if (cache.idle.ShouldProtect(*stack, in_use)) {
    lock.unlock();
    if (!ProtectUnusedPart(*stack)) return UnmapAndDelete({&stack, 1});
    lock.lock();
  }
  cache.idle.Add(stack);
  FitBudget(lock);
  Shrink(lock, cache.is_scarce ? kSmallCacheBytes : kMaxMappedBytes, now);
}

void UnmapCachedStacks() { ShrinkTo(0); }

}  // namespace weft::backend::posix
