// Memory for tasks.
//
// Tasks are made on one thread and destroyed on another, which is the worst
// case for malloc: both meet at an arena's lock for every block. Here each
// thread keeps a few free blocks, and trades them with the others in bundles.

#ifndef WEFT_CORE_POOL_BLOCK_CACHE_H_
#define WEFT_CORE_POOL_BLOCK_CACHE_H_

#include <array>
#include <cstddef>

namespace weft::internal {

// One thread's. Its blocks come from operator new, so any of them may also go
// straight to operator delete.
class BlockCache {
 public:
  BlockCache() = default;
  BlockCache(const BlockCache&) = delete;
  BlockCache& operator=(const BlockCache&) = delete;
  ~BlockCache();

  // Returns null if there is no memory.
  void* Allocate(size_t size);
  void Free(void* block, size_t size);

  // Frees the bundles that no thread holds, at most 4 MiB of each size.
  static void TrimShared();

 private:
  struct Bundle;
  struct Shelf;
  // 64 bytes to 2 KiB, in powers of two.
  static constexpr int kSizeCount = 6;

  static std::array<Shelf, kSizeCount>& Shelves();

  std::array<Bundle*, kSizeCount> bundles_ = {};
};

}  // namespace weft::internal

#endif  // WEFT_CORE_POOL_BLOCK_CACHE_H_
