#include "weft/backends/posix/stack_memory.h"

#include <sys/mman.h>
#include <sys/resource.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>

#include "weft/backends/posix/process.h"
#include "weft/backends/posix/stack.h"

namespace weft::backend::posix {
namespace {

// Calls `f(begin, bytes)` for each run of adjacent stacks, guards included.
// Returns true if each call gave zero.
template <typename F>
bool ForEachRun(std::span<Stack*> stacks, F f) {
  std::ranges::sort(stacks, {}, &Stack::base);
  bool ok = true;
  for (size_t next = 0; next < stacks.size();) {
    char* const begin = stacks[next]->base - kGuardBytes;
    char* end = begin;
    while (next < stacks.size() && stacks[next]->base - kGuardBytes == end) {
      end = stacks[next++]->top();
    }
    if (f(begin, end - begin) != 0) ok = false;
  }
  return ok;
}

}  // namespace

std::span<char> Reserve(size_t bytes) {
  int flags = MAP_PRIVATE | MAP_ANONYMOUS;
#ifdef __linux__
  flags |= MAP_STACK | MAP_NORESERVE;
#endif
  void* const mapping = mmap(nullptr, bytes, PROT_NONE, flags, -1, 0);
  if (mapping == MAP_FAILED) return {};
#ifdef __linux__
  // One touch would otherwise make a huge page resident.
  constexpr size_t kSmallestHugePage = 2 << 20;
  if (bytes >= kSmallestHugePage) madvise(mapping, bytes, MADV_NOHUGEPAGE);
#endif
  return {static_cast<char*>(mapping), bytes};
}

void Unreserve(std::span<char> space) {
  if (!space.empty()) munmap(space.data(), space.size());
}

bool MakeWritable(Stack& stack) {
  const size_t bytes = stack.size - stack.writable;
  if (bytes > 0 && mprotect(stack.base, bytes, PROT_READ | PROT_WRITE) != 0) {
    return false;
  }
  stack.writable = stack.size;
  return true;
}

bool ProtectUnusedPart(Stack& stack) {
  // This part has no pages, so the kernel need not interrupt other CPUs.
  if (mprotect(stack.base, stack.size - stack.resident, PROT_NONE) != 0) {
    return false;
  }
  stack.writable = stack.resident;
  return true;
}

bool KeepOnlyTop(Stack& stack, size_t bytes) {
  bytes = std::min(RoundUpToPage(bytes), stack.size);
  if (bytes < stack.size &&
      madvise(stack.base, stack.size - bytes, MADV_DONTNEED) != 0) {
    return false;
  }
  stack.resident = bytes;
  return true;
}

bool DropPages(std::span<Stack*> stacks) {
  const auto drop = [](char* begin, size_t bytes) {
    return madvise(begin, bytes, MADV_DONTNEED);
  };
  if (!ForEachRun(stacks, drop)) return false;
  for (Stack* const stack : stacks) {
    stack->resident = 0;
    stack->is_warm = false;
  }
  return true;
}

bool Protect(std::span<Stack*> stacks) {
  const auto protect = [](char* begin, size_t bytes) {
    return mprotect(begin, bytes, PROT_NONE);
  };
  if (!ForEachRun(stacks, protect)) return false;
  for (Stack* const stack : stacks) stack->writable = 0;
  return true;
}

void UnmapAndDelete(std::span<Stack*> stacks) {
  ForEachRun(stacks, munmap);
  for (const Stack* const stack : stacks) delete stack;
}

void Prefault(Stack& stack, size_t bytes) {
  stack.prefaulted = bytes;
#ifdef __linux__
  constexpr int kPopulateWrite = 23;  // Since 5.14, and not in every header.
  madvise(stack.top() - bytes, bytes, kPopulateWrite);
#endif
}

size_t BytesInUse(const Stack& stack) {
  constexpr size_t kRoomForCalls = 4 << 10;
  // Unsigned, so a frame above the stack counts as far below it.
  const uintptr_t depth =
      reinterpret_cast<uintptr_t>(stack.top()) -
      reinterpret_cast<uintptr_t>(__builtin_frame_address(0));
  if (depth > stack.size) return stack.size;
  return std::min(RoundUpToPage(depth + kRoomForCalls), stack.size);
}

size_t BytesFaultedIn() {
  rusage usage = {};
#ifdef __linux__
  getrusage(RUSAGE_THREAD, &usage);
#endif
  const uint64_t bytes =
      static_cast<uint64_t>(usage.ru_minflt) * GetProcess().page_size;
  return std::min<uint64_t>(bytes, SIZE_MAX / 2);
}

}  // namespace weft::backend::posix
