// Memory for queued work.
//
// It is made on one thread and destroyed on another, which is the worst
// case for malloc: both meet at an arena's lock for every block. Here each
// thread keeps a few free blocks, and trades them with the others in bundles.

#ifndef WEFT_CORE_EXECUTOR_BLOCK_CACHE_H_
#define WEFT_CORE_EXECUTOR_BLOCK_CACHE_H_

#include <cstddef>
#include <new>

namespace weft::internal {

// A base for objects that are allocated that way, with new (std::nothrow).
struct InBlockCache {
  static void* operator new(size_t size, const std::nothrow_t&) noexcept;
  static void operator delete(void* block, size_t size);
  static void operator delete(void* block, const std::nothrow_t&);
  // Over-aligned ones bypass it.
  static void* operator new(size_t size, std::align_val_t alignment,
                            const std::nothrow_t&) noexcept {
    return ::operator new(size, alignment, std::nothrow);
  }
  static void operator delete(void* block, std::align_val_t alignment) {
    ::operator delete(block, alignment);
  }
  static void operator delete(void* block, std::align_val_t alignment,
                              const std::nothrow_t&) {
    ::operator delete(block, alignment);
  }
};

// Frees the bundles that no thread holds, which are at most 16 MiB.
void TrimBlockCache();
bool BlockCacheIsWorthTrimming();

}  // namespace weft::internal

#endif  // WEFT_CORE_EXECUTOR_BLOCK_CACHE_H_
