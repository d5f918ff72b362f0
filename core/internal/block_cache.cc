#include "weft/internal/block_cache.h"

#include <array>
#include <cstddef>
#include <mutex>
#include <new>
#include <utility>

#include "absl/base/attributes.h"
#include "absl/base/config.h"
#include "absl/base/prefetch.h"
#include "weft/internal/attachment.h"
#include "weft/internal/fork_safe.h"
#include "weft/internal/thread_state.h"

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
  size_t foreign = 0;  // How many of the first came from the shelf.
  void* blocks[kBundleBlocks];
};

// Lists of full bundles, one for each size.
struct FullBundles {
  void AfterFork() {}

  std::array<Bundle*, kSizeCount> lists = {};
  size_t bytes = 0;
};
using Shelf = ForkSafe<FullBundles>;

Bundle* TakeFromShelf(size_t index) {
  Shelf& shelf = Shelf::Get();
  const std::lock_guard lock(shelf.mutex);
  Bundle*& first = shelf.lists[index];
  if (first == nullptr) return nullptr;
  shelf.bytes -= BundleBytes(index);
  return std::exchange(first, first->next);
}

bool PutOnShelf(size_t index, Bundle* bundle) {
  bundle->foreign = bundle->count;
  Shelf& shelf = Shelf::Get();
  const std::lock_guard lock(shelf.mutex);
  if (shelf.bytes + BundleBytes(index) > kMaxSharedBytes) return false;
  shelf.bytes += BundleBytes(index);
  bundle->next = std::exchange(shelf.lists[index], bundle);
  return true;
}

// One thread's bundle of each size.
struct Hand final : Attachment {
  static constexpr Layer kLayer = kBlocksLayer;
  void Leave() override {
    for (Bundle*& bundle : bundles) delete std::exchange(bundle, nullptr);
  }

  std::array<Bundle*, kSizeCount> bundles = {};
};

// Where `hand` keeps blocks of `size`, or null if it keeps none.
Bundle** PlaceFor(Hand* hand, size_t size) {
  if (!kReuses || hand == nullptr || SizeIndex(size) >= kSizeCount)
    return nullptr;
  return &hand->bundles[SizeIndex(size)];
}

// The caller's bundle, or null.
Bundle* BundleAtHand(size_t size) {
  Bundle** const place = PlaceFor(ThreadState::Attached<Hand>(), size);
  return place != nullptr ? *place : nullptr;
}

// When the caller has no block of its own. Apart, to keep the usual case short.
ABSL_ATTRIBUTE_NOINLINE void* Obtain(size_t size) {
  const size_t index = SizeIndex(size);
  Bundle** const place = PlaceFor(ThreadState::Attach<Hand>(), size);
  if (place != nullptr && (*place == nullptr || (*place)->count == 0)) {
    delete std::exchange(*place, TakeFromShelf(index));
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
  Bundle** const place = PlaceFor(ThreadState::Attach<Hand>(), size);
  if (place == nullptr) return ::operator delete(block);
  Bundle*& bundle = *place;
  // Emptied first, as a new-handler may come back here.
  Bundle* const full = std::exchange(bundle, nullptr);
  if (full != nullptr && !PutOnShelf(SizeIndex(size), full)) delete full;

  bundle = new (std::nothrow) Bundle;
  if (bundle == nullptr) return ::operator delete(block);
  bundle->blocks[bundle->count++] = block;
}

}  // namespace

void* InBlockCache::operator new(size_t size, const std::nothrow_t&) noexcept {
  Bundle* const bundle = BundleAtHand(size);
  if (bundle == nullptr || bundle->count == bundle->foreign)
    return Obtain(size);
  return bundle->blocks[--bundle->count];
}

void InBlockCache::operator delete(void* block, size_t size) {
  Bundle* const bundle = BundleAtHand(size);
  if (bundle == nullptr || bundle->count == kBundleBlocks)
    return StartBundle(block, size);
  bundle->blocks[bundle->count++] = block;
}

void InBlockCache::operator delete(void* block, const std::nothrow_t&) {
  ::operator delete(block);
}

void TrimBlockCache() {
  for (size_t index = 0; index < kSizeCount; ++index) {
    while (const Bundle* const bundle = TakeFromShelf(index)) delete bundle;
  }
}

}  // namespace weft::internal
