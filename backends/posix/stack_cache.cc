#include "weft/backends/posix/stack_cache.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <new>
#include <utility>

#include "absl/base/no_destructor.h"
#include "weft/backend.h"
#include "weft/backends/posix/process.h"

namespace weft::backend::posix {
namespace {

// Wider than a page, so that a large frame does not step over it.
constexpr size_t kGuardBytes = 64 << 10;
// Only this much at the top of a stack is ever kept resident.
constexpr size_t kWindowBytes = 9 << 20;
constexpr size_t kMaxWarmBytes = 22 << 20;
// Each takes two of the 65,530 mappings that Linux allows by default.
constexpr size_t kMaxStacks = 1024;
constexpr auto kMaxMappedBytes =
    static_cast<size_t>(std::min<uint64_t>(uint64_t{16} << 30, SIZE_MAX));
// With one stack that is waiting to be reaped, under the 40 MiB that glibc
// keeps.
constexpr size_t kMaxScarceBytes = 30 << 20;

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

Stack* Map(size_t size) {
  std::unique_ptr<Stack> stack(new (std::nothrow) Stack);
  if (stack == nullptr) return nullptr;
  int flags = MAP_PRIVATE | MAP_ANONYMOUS;
#ifdef __linux__
  flags |= MAP_STACK | MAP_NORESERVE;
#endif
  void* const mapping =
      mmap(nullptr, kGuardBytes + size, PROT_NONE, flags, -1, 0);
  if (mapping == MAP_FAILED) return nullptr;
  stack->base = static_cast<char*>(mapping) + kGuardBytes;
  stack->size = size;
#ifdef __linux__
  // One touch would otherwise make 2 MiB resident.
  madvise(mapping, kGuardBytes + size, MADV_NOHUGEPAGE);
#endif
  if (mprotect(stack->base, size, PROT_READ | PROT_WRITE) != 0) {
    munmap(mapping, kGuardBytes + size);
    return nullptr;
  }
  return stack.release();
}

void Unmap(Stack* stack) {
  munmap(stack->base - kGuardBytes, kGuardBytes + stack->size);
  delete stack;
}

// mincore's flags are signed on some systems and unsigned on others.
template <typename Address, typename Flag>
Flag FlagOf(int (*mincore)(Address, size_t, Flag*));

size_t ResidentBytes(const Stack& stack) {
  const size_t page_size = GetProcess().page_size;
  const size_t window = std::min(stack.size, kWindowBytes);
  decltype(FlagOf(mincore)) pages[kWindowBytes / 4096] = {};
  if (mincore(stack.base + stack.size - window, window, pages) != 0) {
    return window;
  }
  uint16_t count = 0;
  for (const auto page : pages) count += page & 1;
  return count * page_size;
}

bool Fits(const Stack* stack, size_t size) {
  return stack != nullptr && stack->size >= size &&
         stack->size - size <= size / 4;
}

// A cached stack is in one of three places:
//   spare_  The latest, unmeasured, so one thread at a time needs no system
//           call. It counts as a whole window.
//   warm_   Measured, and within kMaxWarmBytes together.
//   cold_   Mapped, with no pages.
// The lists run from oldest to newest. System calls on a stack are made while
// it is in none of them, and outside the lock.
class Cache {
 public:
  Stack* Acquire(size_t size) {
    if (Stack* const stack = Take(size)) return stack;
    is_scarce_ = AddressSpaceIsScarce();
    // The last detached thread's stack stays mapped until it is reaped.
    if (is_scarce_ && size > kWindowBytes) return new (std::nothrow) Stack;
    Stack* const stack = Map(size);
    if (stack != nullptr) ++in_use_;
    return stack;
  }

  void Recycle(Stack* stack) {
    // A limit can be set at any time, but asking on every call would show.
    const bool is_due = --in_use_ == 0 || ++recycled_ % 32 == 0;
    if (is_due && mapped_ + stack->size > kMaxScarceBytes / 2) {
      is_scarce_ = AddressSpaceIsScarce();
    }
    if (stack->size > kWindowBytes &&
        !DropPagesBelow(*stack, stack->base + stack->size - kWindowBytes)) {
      Unmap(stack);
      return;
    }
    std::unique_lock lock(mutex_);
    if (spare_ == nullptr) {
      spare_ = stack;
      Count(*stack);
    } else {
      if (!Fits(spare_, stack->size)) {
        // Or a size that nobody wants any more would keep the place for good.
        Uncount(*spare_);
        Count(*stack);
        std::swap(spare_, stack);
      }
      lock.unlock();
      stack->resident = ResidentBytes(*stack);
      lock.lock();
      warm_.PushBack(stack);
      Count(*stack);
    }
    Shrink(lock, is_scarce_ ? kMaxScarceBytes : kMaxMappedBytes);
    Cool(lock);
  }

  void Clear() {
    std::unique_lock lock(mutex_);
    Shrink(lock, 0);
  }

  std::mutex& mutex() { return mutex_; }

 private:
  bool AddressSpaceIsScarce() const {
    return sizeof(void*) < 8 || overcommit_is_strict_ || IsLimited(RLIMIT_AS) ||
           IsLimited(RLIMIT_DATA);
  }

  Stack* Take(size_t size) {
    const std::lock_guard lock(mutex_);
    Stack* stack =
        Fits(spare_, size) ? std::exchange(spare_, nullptr) : nullptr;
    if (stack == nullptr) stack = TakeNewest(warm_, size);
    if (stack == nullptr) stack = TakeNewest(cold_, size);
    if (stack == nullptr) return nullptr;
    Uncount(*stack);
    ++in_use_;
    return stack;
  }

  static Stack* TakeNewest(Stacks& stacks, size_t size) {
    Stack* stack = stacks.back();
    while (stack != nullptr && !Fits(stack, size)) {
      stack = Stacks::Previous(stack);
    }
    if (stack != nullptr) stacks.Remove(stack);
    return stack;
  }

  // Unmaps the least useful stacks until the rest are within the limits.
  void Shrink(std::unique_lock<std::mutex>& lock, size_t max_mapped) {
    while (count_ > kMaxStacks || mapped_ > max_mapped) {
      Stack* stack = cold_.PopFront();
      if (stack == nullptr) stack = warm_.PopFront();
      if (stack == nullptr) stack = std::exchange(spare_, nullptr);
      Uncount(*stack);
      lock.unlock();
      Unmap(stack);
      lock.lock();
    }
  }

  // Frees the pages of the oldest warm stacks until the rest are in budget.
  void Cool(std::unique_lock<std::mutex>& lock) {
    while (resident_ > kMaxWarmBytes) {
      Stack* const stack = warm_.PopFront();
      Uncount(*stack);
      lock.unlock();
      // Locked pages cannot be dropped, only unmapped.
      const bool is_cold = DropPagesBelow(*stack, stack->base + stack->size);
      if (!is_cold) Unmap(stack);
      lock.lock();
      if (!is_cold) continue;
      cold_.PushBack(stack);
      Count(*stack);
      Shrink(lock, is_scarce_ ? kMaxScarceBytes : kMaxMappedBytes);
    }
  }

  void Count(const Stack& stack) {
    ++count_;
    mapped_ += kGuardBytes + stack.size;
    resident_ += stack.resident;
  }

  void Uncount(Stack& stack) {
    --count_;
    mapped_ -= kGuardBytes + stack.size;
    resident_ -= std::exchange(stack.resident, 0);
  }

  const bool overcommit_is_strict_ = OvercommitIsStrict();
  std::atomic<bool> is_scarce_ = false;
  std::atomic<size_t> in_use_ = 0;
  std::atomic<size_t> recycled_ = 0;

  std::mutex mutex_;
  Stack* spare_ = nullptr;
  Stacks warm_;
  Stacks cold_;
  size_t count_ = 0;
  std::atomic<size_t> mapped_ = 0;  // Also read without the lock, as a hint.
  size_t resident_ = 0;
};

Cache& GetCache() {
  static absl::NoDestructor<Cache> cache;
  return *cache;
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

bool DropPagesBelow(const Stack& stack, const void* address) {
  const ptrdiff_t bytes = static_cast<const char*>(address) - stack.base;
  if (bytes <= 0 || static_cast<size_t>(bytes) > stack.size) return true;
  const size_t page_size = GetProcess().page_size;
  return madvise(stack.base, bytes / page_size * page_size, MADV_DONTNEED) == 0;
}

void UnmapCachedStacks() { GetCache().Clear(); }

}  // namespace weft::backend::posix
