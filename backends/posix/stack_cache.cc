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
#include "weft/internal/list.h"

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
constexpr size_t kMaxScarceBytes = 40 << 20;

struct Entry : Stack {
  size_t resident = 0;
  internal::Link<Entry> link;
};
using Entries = internal::List<Entry, &Entry::link>;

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

Entry* Map(size_t size) {
  std::unique_ptr<Entry> entry(new (std::nothrow) Entry);
  if (entry == nullptr) return nullptr;
  int flags = MAP_PRIVATE | MAP_ANONYMOUS;
#ifdef __linux__
  flags |= MAP_STACK | MAP_NORESERVE;
#endif
  void* const mapping =
      mmap(nullptr, kGuardBytes + size, PROT_NONE, flags, -1, 0);
  if (mapping == MAP_FAILED) return nullptr;
  entry->base = static_cast<char*>(mapping) + kGuardBytes;
  entry->size = size;
#ifdef __linux__
  // One touch would otherwise make 2 MiB resident.
  madvise(mapping, kGuardBytes + size, MADV_NOHUGEPAGE);
#endif
  if (mprotect(entry->base, size, PROT_READ | PROT_WRITE) != 0) {
    munmap(mapping, kGuardBytes + size);
    return nullptr;
  }
  return entry.release();
}

void Unmap(Entry* entry) {
  munmap(entry->base - kGuardBytes, kGuardBytes + entry->size);
  delete entry;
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

bool Fits(const Entry* entry, size_t size) {
  return entry != nullptr && entry->size >= size &&
         entry->size - size <= size / 4;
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
  Entry* Acquire(size_t size) {
    if (Entry* const entry = Take(size)) return entry;
    is_scarce_ = AddressSpaceIsScarce();
    Entry* const entry = Map(size);
    if (entry != nullptr) ++in_use_;
    return entry;
  }

  void Recycle(Entry* entry) {
    // A limit can be set at any time, but asking on every call would show.
    if (--in_use_ % 32 == 0 && mapped_ + entry->size > kMaxScarceBytes / 2) {
      is_scarce_ = AddressSpaceIsScarce();
    }
    if (entry->size > kWindowBytes &&
        !DropPagesBelow(*entry, entry->base + entry->size - kWindowBytes)) {
      Unmap(entry);
      return;
    }
    std::unique_lock lock(mutex_);
    if (spare_ == nullptr) {
      spare_ = entry;
      Count(*entry);
    } else {
      if (!Fits(spare_, entry->size)) {
        // Or a size that nobody wants any more would keep the place for good.
        Uncount(*spare_);
        Count(*entry);
        std::swap(spare_, entry);
      }
      lock.unlock();
      entry->resident = ResidentBytes(*entry);
      lock.lock();
      warm_.PushBack(entry);
      Count(*entry);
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

  Entry* Take(size_t size) {
    const std::lock_guard lock(mutex_);
    Entry* entry =
        Fits(spare_, size) ? std::exchange(spare_, nullptr) : nullptr;
    if (entry == nullptr) entry = TakeNewest(warm_, size);
    if (entry == nullptr) entry = TakeNewest(cold_, size);
    if (entry == nullptr) return nullptr;
    Uncount(*entry);
    ++in_use_;
    return entry;
  }

  static Entry* TakeNewest(Entries& entries, size_t size) {
    Entry* entry = entries.back();
    while (entry != nullptr && !Fits(entry, size)) {
      entry = Entries::Previous(entry);
    }
    if (entry != nullptr) entries.Remove(entry);
    return entry;
  }

  // Unmaps the least useful stacks until the rest are within the limits.
  void Shrink(std::unique_lock<std::mutex>& lock, size_t max_mapped) {
    while (count_ > kMaxStacks || mapped_ > max_mapped) {
      Entry* entry = cold_.PopFront();
      if (entry == nullptr) entry = warm_.PopFront();
      if (entry == nullptr) entry = std::exchange(spare_, nullptr);
      Uncount(*entry);
      lock.unlock();
      Unmap(entry);
      lock.lock();
    }
  }

  // Frees the pages of the oldest warm stacks until the rest are in budget.
  void Cool(std::unique_lock<std::mutex>& lock) {
    while (resident_ > kMaxWarmBytes) {
      Entry* const entry = warm_.PopFront();
      Uncount(*entry);
      lock.unlock();
      // Locked pages cannot be dropped, only unmapped.
      const bool is_cold = DropPagesBelow(*entry, entry->base + entry->size);
      if (!is_cold) Unmap(entry);
      lock.lock();
      if (!is_cold) continue;
      cold_.PushBack(entry);
      Count(*entry);
      Shrink(lock, is_scarce_ ? kMaxScarceBytes : kMaxMappedBytes);
    }
  }

  void Count(const Entry& entry) {
    ++count_;
    mapped_ += kGuardBytes + entry.size;
    resident_ += entry.resident;
  }

  void Uncount(Entry& entry) {
    --count_;
    mapped_ -= kGuardBytes + entry.size;
    resident_ -= std::exchange(entry.resident, 0);
  }

  const bool overcommit_is_strict_ = OvercommitIsStrict();
  std::atomic<bool> is_scarce_ = false;
  std::atomic<size_t> in_use_ = 0;

  std::mutex mutex_;
  Entry* spare_ = nullptr;
  Entries warm_;
  Entries cold_;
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

Stack* AcquireStack(size_t size) { return GetCache().Acquire(size); }

void RecycleStack(Stack* stack) {
  GetCache().Recycle(static_cast<Entry*>(stack));
}

bool DropPagesBelow(const Stack& stack, const void* address) {
  const ptrdiff_t bytes = static_cast<const char*>(address) - stack.base;
  if (bytes <= 0 || static_cast<size_t>(bytes) > stack.size) return true;
  const size_t page_size = GetProcess().page_size;
  return madvise(stack.base, bytes / page_size * page_size, MADV_DONTNEED) == 0;
}

void UnmapCachedStacks() { GetCache().Clear(); }

}  // namespace weft::backend::posix
