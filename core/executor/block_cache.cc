#include "weft/executor/block_cache.h"

#include <array>
#include <atomic>
#include <cstddef>
#include <mutex>
#include <new>
#include <utility>

#include "absl/base/attributes.h"
#include "absl/base/config.h"
#include "absl/base/prefetch.h"
#include "weft/shared/fork_safe.h"
#include "weft/thread/observer.h"

namespace weft::internal {
namespace {

constexpr size_t kStep = 64;  // A cache line.
constexpr size_t kPrefetchAhead = 5;
// Reuse would hide a use after free from the sanitizer.
#ifdef ABSL_HAVE_ADDRESS_SANITIZER
constexpr bool kReuses = false;
#else
constexpr bool kReuses = true;
#endif
constexpr size_t kSizeCount = 32;  // Up to 2 KiB.
constexpr size_t kBundleBlocks = 62;
constexpr size_t kMaxSharedBytes = 16 << 20;

size_t SizeIndex(size_t size) { return (size - 1) / kStep; }
size_t BlockBytes(size_t index) { return (index + 1) * kStep; }

size_t BundleBytes(size_t index) { return kBundleBlocks * BlockBytes(index); }

// Free blocks of one size. They came from operator new, and may go back there.
struct Bundle {
  ~Bundle() {
    while (count > 0) ::operator delete(blocks[--count]);
  }

  Bundle* next = nullptr;
  size_t count = 0;
  size_t foreign = 0;  // How many of the first came from the central cache.
  void* blocks[kBundleBlocks];
};

// Lists of full bundles, one for each size.
struct FullBundles {
  std::array<Bundle*, kSizeCount> lists = {};
  std::atomic<size_t> bytes = 0;  // Also read without the lock.
};
using CentralCache = ForkSafe<FullBundles>;

Bundle* TakeFromCentral(size_t index) {
  CentralCache& central = CentralCache::Get();
  const std::lock_guard lock(central.mutex);
  Bundle*& first = central.lists[index];
  if (first == nullptr) return nullptr;
  central.bytes -= BundleBytes(index);
  return std::exchange(first, first->next);
}

bool GiveToCentral(size_t index, Bundle* bundle) {
  bundle->foreign = bundle->count;
  CentralCache& central = CentralCache::Get();
  const std::lock_guard lock(central.mutex);
  if (central.bytes + BundleBytes(index) > kMaxSharedBytes) return false;
  central.bytes += BundleBytes(index);
  bundle->next = std::exchange(central.lists[index], bundle);
  return true;
}

// One thread's bundles. It keeps a second, full one of each size, or else it
// would go to the central cache again and again whenever it was at a bundle's
// edge.
struct ThreadCache final : ThreadData {
  ~ThreadCache() override {
    for (const Bundle* const bundle : bundles) delete bundle;
    for (const Bundle* const bundle : full) delete bundle;
  }

  std::array<Bundle*, kSizeCount> bundles = {};
  std::array<Bundle*, kSizeCount> full = {};
};

struct CacheObserver final : ThreadObserver {
  constexpr CacheObserver() : ThreadObserver(Stage::kMemory) {}
};
constinit CacheObserver observer;

// Where `cache` keeps blocks of `size`, or null if it keeps none.
Bundle** PlaceFor(ThreadCache* cache, size_t size) {
  if (!kReuses || cache == nullptr || SizeIndex(size) >= kSizeCount)
    return nullptr;
  return &cache->bundles[SizeIndex(size)];
}

// The caller's bundle, or null.
Bundle* CallersBundle(size_t size) {
  Bundle** const place =
      PlaceFor(ObservedThread::Find<ThreadCache>(observer), size);
  return place != nullptr ? *place : nullptr;
}

// When the caller has no block of its own. Apart, to keep the usual case short.
ABSL_ATTRIBUTE_NOINLINE void* Obtain(size_t size) {
  const size_t index = SizeIndex(size);
  auto* const cache = ObservedThread::FindOrMake<ThreadCache>(observer);
  Bundle** const place = PlaceFor(cache, size);
  if (place != nullptr && (*place == nullptr || (*place)->count == 0)) {
    Bundle* const own = std::exchange(cache->full[index], nullptr);
    delete std::exchange(*place, own != nullptr ? own : TakeFromCentral(index));
  }
  if (place == nullptr || *place == nullptr) {
    return ::operator new(kReuses ? BlockBytes(index) : size, std::nothrow);
  }
  Bundle& bundle = **place;
  bundle.foreign = --bundle.count;
  // Another CPU had these last, so fetch one well before it is needed.
  if (bundle.count >= kPrefetchAhead) {
    const auto* const soon =
        static_cast<char*>(bundle.blocks[bundle.count - kPrefetchAhead]);
    for (size_t offset = 0; offset < size; offset += kStep) {
      absl::PrefetchToLocalCacheForWrite(soon + offset);
    }
  }
  return bundle.blocks[bundle.count];
}

// When the caller has no bundle with room.
ABSL_ATTRIBUTE_NOINLINE void StartBundle(void* block, size_t size) {
  auto* const cache = ObservedThread::FindOrMake<ThreadCache>(observer);
  Bundle** const place = PlaceFor(cache, size);
  if (place == nullptr) return ::operator delete(block);
  Bundle*& bundle = *place;
  // Emptied first, as a new-handler may come back here.
  Bundle* const full = std::exchange(cache->full[SizeIndex(size)],
                                     std::exchange(bundle, nullptr));
  if (full != nullptr && !GiveToCentral(SizeIndex(size), full)) delete full;

  bundle = new (std::nothrow) Bundle;
  if (bundle == nullptr) return ::operator delete(block);
  bundle->blocks[bundle->count++] = block;
}

}  // namespace

void* InBlockCache::operator new(size_t size, const std::nothrow_t&) noexcept {
  Bundle* const bundle = CallersBundle(size);
  if (bundle == nullptr || bundle->count == bundle->foreign)
    return Obtain(size);
  return bundle->blocks[--bundle->count];
}

void InBlockCache::operator delete(void* block, size_t size) {
  Bundle* const bundle = CallersBundle(size);
  if (bundle == nullptr || bundle->count == kBundleBlocks)
    return StartBundle(block, size);
  bundle->blocks[bundle->count++] = block;
}

void InBlockCache::operator delete(void* block, const std::nothrow_t&) {
  ::operator delete(block);
}

bool BlockCacheIsWorthTrimming() {
  return CentralCache::Get().bytes > kMaxSharedBytes / 64;
}

void TrimBlockCache() {
  for (size_t index = 0; index < kSizeCount; ++index) {
    while (const Bundle* const bundle = TakeFromCentral(index)) delete bundle;
  }
}

}  // namespace weft::internal
