#include "weft/pool/block_cache.h"

#include <array>
#include <bit>
#include <cstddef>
#include <mutex>
#include <new>
#include <utility>

#include "absl/base/config.h"
#include "absl/base/prefetch.h"
#include "weft/internal/registry.h"

namespace weft::internal {
namespace {

constexpr size_t kSmallest = 64;
constexpr size_t kBundleBlocks = 62;
constexpr size_t kMaxShelfBytes = 4 << 20;

// Reuse would hide a use after free from the sanitizer.
#ifdef ABSL_HAVE_ADDRESS_SANITIZER
constexpr bool kReuses = false;
#else
constexpr bool kReuses = true;
#endif

int SizeIndex(size_t size) { return std::bit_width((size - 1) / kSmallest); }

}  // namespace

struct BlockCache::Bundle {
  ~Bundle() {
    while (count > 0) ::operator delete(blocks[--count]);
  }

  Bundle* next = nullptr;
  size_t count = 0;
  void* blocks[kBundleBlocks];
};

// Full bundles of one size.
struct BlockCache::Shelf {
  Bundle* top = nullptr;
  size_t count = 0;
};

std::array<BlockCache::Shelf, BlockCache::kSizeCount>& BlockCache::Shelves() {
  static constinit std::array<Shelf, kSizeCount> shelves = {};
  return shelves;
}

BlockCache::~BlockCache() {
  for (const Bundle* const bundle : bundles_) delete bundle;
}

void* BlockCache::Allocate(size_t size) {
  const int index = SizeIndex(size);
  if (!kReuses || index >= kSizeCount)
    return ::operator new(size, std::nothrow);
  Bundle*& bundle = bundles_[index];
  if (bundle == nullptr || bundle->count == 0) {
    Shelf& shelf = Shelves()[index];
    std::unique_lock lock = Registry::PreventFork();
    Bundle* const full = shelf.top;
    if (full == nullptr) {
      lock.unlock();
      return ::operator new(kSmallest << index, std::nothrow);
    }
    shelf = {.top = full->next, .count = shelf.count - 1};
    lock.unlock();
    delete std::exchange(bundle, full);
  }
  // Another CPU had these last, so fetch one well before it is needed.
  if (bundle->count > 4) {
    const auto* const soon =
        static_cast<char*>(bundle->blocks[bundle->count - 5]);
    for (size_t offset = 0; offset < size + 48; offset += 64) {
      absl::PrefetchToLocalCacheForWrite(soon + offset);
    }
  }
  return bundle->blocks[--bundle->count];
}

void BlockCache::Free(void* block, size_t size) {
  const int index = SizeIndex(size);
  if (!kReuses || index >= kSizeCount) return ::operator delete(block);
  Bundle*& bundle = bundles_[index];
  if (bundle != nullptr && bundle->count == kBundleBlocks) {
    Shelf& shelf = Shelves()[index];
    std::unique_lock lock = Registry::PreventFork();
    if (shelf.count * kBundleBlocks * (kSmallest << index) >= kMaxShelfBytes) {
      lock.unlock();
      return ::operator delete(block);
    }
    bundle->next = shelf.top;
    shelf = {.top = std::exchange(bundle, nullptr), .count = shelf.count + 1};
  }
  if (bundle == nullptr) bundle = new (std::nothrow) Bundle;
  if (bundle == nullptr) return ::operator delete(block);
  bundle->blocks[bundle->count++] = block;
}

void BlockCache::TrimShared() {
  std::unique_lock lock = Registry::PreventFork();
  std::array<Shelf, kSizeCount> shelves = std::exchange(Shelves(), {});
  lock.unlock();
  for (Shelf& shelf : shelves) {
    while (shelf.top != nullptr)
      delete std::exchange(shelf.top, shelf.top->next);
  }
}

}  // namespace weft::internal
