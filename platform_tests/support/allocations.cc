#include "weft/test/allocations.h"

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <new>

#include "weft/binding/exceptions.h"
#include "weft/test/os.h"

namespace weft::test {
namespace {

std::atomic<int64_t> live = 0;

// One thread at a time is watched. A thread_local would allocate on MinGW.
std::atomic<uint64_t> watched = 0;
std::atomic<int64_t> allocations = 0;
std::atomic<int64_t> until_failure = -1;

void* Allocate(size_t size) {
  if (watched != 0 && watched == OsThreadId()) {
    ++allocations;
    if (until_failure >= 0 && until_failure-- == 0) return nullptr;
  }
  void* const block = std::malloc(size == 0 ? 1 : size);
  if (block != nullptr) live.fetch_add(1, std::memory_order_relaxed);
  return block;
}

void* AllocateOrThrow(size_t size) {
  void* const block = Allocate(size);
  if (block == nullptr) internal::ThrowBadAlloc();
  return block;
}

void Free(void* block) {
  if (block != nullptr) live.fetch_sub(1, std::memory_order_relaxed);
  std::free(block);
}

}  // namespace

int64_t TakeAllocationCount() {
  watched = OsThreadId();
  return allocations.exchange(0);
}

int64_t LiveAllocations() { return live; }

bool FailAllocationAfter(int64_t count) {
  watched = count >= 0 ? OsThreadId() : 0;
  return until_failure.exchange(count) >= 0;
}

}  // namespace weft::test

using weft::test::Allocate;
using weft::test::AllocateOrThrow;
using weft::test::Free;

void* operator new(size_t size) { return AllocateOrThrow(size); }
void* operator new[](size_t size) { return AllocateOrThrow(size); }
void* operator new(size_t size, const std::nothrow_t&) noexcept {
  return Allocate(size);
}
void* operator new[](size_t size, const std::nothrow_t&) noexcept {
  return Allocate(size);
}
void operator delete(void* block) noexcept { Free(block); }
void operator delete[](void* block) noexcept { Free(block); }
void operator delete(void* block, size_t) noexcept { Free(block); }
void operator delete[](void* block, size_t) noexcept { Free(block); }
void operator delete(void* block, const std::nothrow_t&) noexcept {
  Free(block);
}
void operator delete[](void* block, const std::nothrow_t&) noexcept {
  Free(block);
}
