// The kernel can say which pages are resident only through mincore, which
// sandboxes forbid. So a thread estimates how deep it went from its page
// faults, and frees everything below that. A wrong estimate costs a few faults
// or some of the budget, and the bound holds either way.

#include "weft/backends/posix/stack_pages.h"

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <utility>

#include "weft/backends/posix/current.h"
#include "weft/backends/posix/process.h"
#include "weft/backends/posix/stack.h"
#include "weft/backends/posix/stack_memory.h"

namespace weft::backend::posix {
namespace {

// What all the threads that have ended keep between them until they are joined,
// which may be never. Each may keep kShallowBytes without asking.
constexpr size_t kMaxUnjoinedBytes = 30 << 20;
constexpr size_t kShallowBytes = 16 << 10;
constinit std::atomic<size_t> unjoined_bytes = 0;

// How deep the next thread on a stack without pages will probably go. Less than
// the minimum is not worth a call, and more than the maximum is too much to
// spend on a guess.
constexpr size_t kMinGuessBytes = 24 << 10;
constexpr size_t kMaxGuessBytes = 512 << 10;
constinit std::atomic<size_t> next_guess = 0;

void PrefaultOnEntry(ThreadEnds& ends) {
  Stack& stack = static_cast<Stack&>(ends);
  // Each use shrinks the guess by a quarter, and only an ending thread renews
  // it. So however many threads stay alive, they waste four guesses at most.
  const size_t page_size = GetProcess().page_size;
  size_t guess = next_guess;
  while (!next_guess.compare_exchange_weak(
      guess, guess / page_size * 3 / 4 * page_size)) {
  }
  guess = std::min(guess, stack.size);
  if (guess >= kMinGuessBytes) Prefault(stack, guess);
}

// Prefaulted pages count as faults even if they go unused, so look at them.
bool GuessWasTooDeep(const Stack& stack) {
  if (stack.prefaulted == 0) return false;
  const char* const deepest = stack.top() - stack.prefaulted;
  const size_t bytes = std::min(stack.prefaulted, 2 * GetProcess().page_size);
  return std::all_of(deepest, deepest + bytes,
                     [](char byte) { return byte == 0; });
}

// Slow to rise and quick to fall, since a wrong guess is pure waste.
void RenewGuess(const Stack& stack, size_t depth) {
  const size_t step = std::max(2 * stack.prefaulted, kMinGuessBytes);
  next_guess = GuessWasTooDeep(stack)
                   ? 0
                   : RoundUpToPage(std::min({depth, step, kMaxGuessBytes}));
}

bool TryToKeepUntilJoin(Stack& stack, size_t bytes) {
  if (unjoined_bytes.fetch_add(bytes) + bytes > kMaxUnjoinedBytes) {
    unjoined_bytes -= bytes;
    return false;
  }
  stack.kept_until_join = bytes;
  return true;
}

// Decides how much the stack keeps. Returns true if that is all that it used.
bool ChooseWhatToKeep(Stack& stack) {
  const size_t used = std::min(stack.resident + BytesFaultedIn(), stack.size);
  const size_t depth = std::min(used, kMaxKeptBytes);
  if (!stack.is_warm) RenewGuess(stack, depth);

  // With musl, pthread_exit gets here without unwinding the frames above us.
  const size_t in_use = BytesInUse(stack);
  stack.is_warm =
      depth <= in_use + kShallowBytes || TryToKeepUntilJoin(stack, depth);
  stack.resident = stack.is_warm ? std::max(depth, in_use) : in_use;
  return stack.resident >= used;
}

void TrimOnDeparture(ThreadEnds& ends) {
  Stack& stack = static_cast<Stack&>(ends);
  ChooseWhatToKeep(stack);
  stack.is_trimmed = KeepOnlyTop(stack, stack.resident);
}

void TrimOnDepartureIfDeep(ThreadEnds& ends) {
  Stack& stack = static_cast<Stack&>(ends);
  // `is_trimmed` stays false, since mlockall may yet fill the stack.
  if (!ChooseWhatToKeep(stack)) KeepOnlyTop(stack, stack.resident);
}

}  // namespace

void PrepareForThread(Stack& stack, bool stacks_are_protected) {
  // The creator faults in the top page, where libc describes the thread.
  stack.resident = std::max(stack.resident, GetProcess().page_size);
  stack.prefaulted = 0;
  stack.is_trimmed = false;
  stack.on_entry =
      stack.is_warm || stacks_are_protected ? nullptr : PrefaultOnEntry;
  stack.on_departure =
      stacks_are_protected ? TrimOnDepartureIfDeep : TrimOnDeparture;
}

bool SettleAfterThread(Stack& stack) {
  if (stack.kept_until_join > 0) {
    unjoined_bytes -= std::exchange(stack.kept_until_join, 0);
  }
  if (stack.is_trimmed && stack.resident <= kMaxKeptBytes) return true;
  return KeepOnlyTop(stack, std::min(stack.resident, kMaxKeptBytes));
}

}  // namespace weft::backend::posix
