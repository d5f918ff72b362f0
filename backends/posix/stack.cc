#include "weft/backends/posix/stack.h"

#include <sys/mman.h>

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <new>
#include <span>

#include "weft/backends/posix/process.h"

namespace weft::backend::posix {
namespace {

// Less is not worth a call, and more is too much to spend on a guess.
constexpr size_t kMinGuessBytes = 24 << 10;
constexpr size_t kMaxGuessBytes = 512 << 10;

// The smallest that Linux uses by default.
[[maybe_unused]] constexpr size_t kHugePageBytes = 2 << 20;

constinit std::atomic<size_t> next_guess = 0;

// mincore's flags are signed on some systems and unsigned on others.
template <typename Address, typename Flag>
Flag FlagOf(int (*mincore)(Address, size_t, Flag*));

// A page that was brought in on a guess is resident whether or not it was used.
bool GuessWasTooDeep(const Stack& stack) {
  const char* const deepest = stack.top() - stack.guess;
  return std::all_of(deepest, deepest + 2 * GetProcess().page_size,
                     [](char byte) { return byte == 0; });
}

// Calls `f(begin, bytes)` for each run of adjacent stacks, guards included.
template <typename F>
void ForEachRun(std::span<Stack*> stacks, F f) {
  std::ranges::sort(stacks, {}, &Stack::base);
  for (size_t next = 0; next < stacks.size();) {
    char* const begin = stacks[next]->base - kGuardBytes;
    char* end = begin;
    while (next < stacks.size() && stacks[next]->base - kGuardBytes == end) {
      end = stacks[next++]->top();
    }
    f(begin, end - begin);
  }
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
  if (bytes >= kHugePageBytes) madvise(mapping, bytes, MADV_NOHUGEPAGE);
#endif
  return {static_cast<char*>(mapping), bytes};
}

void Unreserve(std::span<char> space) {
  if (!space.empty()) munmap(space.data(), space.size());
}

Stack* OpenStack(std::span<char> space) {
  const std::span<char> usable = space.subspan(kGuardBytes);
  std::unique_ptr<Stack> stack(new (std::nothrow) Stack);
  if (stack == nullptr ||
      mprotect(usable.data(), usable.size(), PROT_READ | PROT_WRITE) != 0) {
    return nullptr;
  }
  stack->base = usable.data();
  stack->size = usable.size();
  return stack.release();
}

void UnmapStacks(std::span<Stack*> stacks) {
  ForEachRun(stacks, munmap);
  for (const Stack* const stack : stacks) delete stack;
}

bool DropPages(std::span<Stack*> stacks) {
  bool are_dropped = true;
  ForEachRun(stacks, [&](char* begin, size_t bytes) {
    if (madvise(begin, bytes, MADV_DONTNEED) != 0) are_dropped = false;
  });
  return are_dropped;
}

bool DropPagesBelow(const Stack& stack, const void* address) {
  const ptrdiff_t bytes = static_cast<const char*>(address) - stack.base;
  if (bytes <= 0 || static_cast<size_t>(bytes) > stack.size) return true;
  const size_t page_size = GetProcess().page_size;
  return madvise(stack.base, bytes / page_size * page_size, MADV_DONTNEED) == 0;
}

void Measure(Stack& stack) {
  const size_t window = std::min(stack.size, kWindowBytes);
  decltype(FlagOf(mincore)) pages[kWindowBytes / 4096] = {};
  stack.resident = window;
  if (mincore(stack.top() - window, window, pages) != 0) return;
  uint16_t count = 0;
  for (const auto page : pages) count += page & 1;
  stack.resident = count * GetProcess().page_size;

  if (stack.on_entry == nullptr) return;  // It began with others' pages.
  // Slow to rise and quick to fall, since a wrong guess is pure waste.
  const bool is_too_deep =
      stack.guess >= kMinGuessBytes && GuessWasTooDeep(stack);
  next_guess = is_too_deep
                   ? 0
                   : std::min({stack.resident, kMaxGuessBytes,
                               2 * stack.guess + GetProcess().page_size});
}

void Populate(Stack& stack) {
  // A guess wears out with use, and only a departing thread renews it. So
  // however many threads stay alive, they waste four guesses at most.
  const size_t page_size = GetProcess().page_size;
  size_t guess = next_guess;
  while (!next_guess.compare_exchange_weak(
      guess, guess / page_size * 3 / 4 * page_size)) {
  }
  stack.guess = std::min(guess, stack.size);
#ifdef __linux__
  constexpr int kPopulateWrite = 23;  // Since 5.14, and not in every header.
  if (stack.guess >= kMinGuessBytes)
    madvise(stack.top() - stack.guess, stack.guess, kPopulateWrite);
#endif
}

}  // namespace weft::backend::posix
