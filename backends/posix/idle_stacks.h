// The stack cache's policy: which idle stack a new thread gets, and which ones
// must give up their pages or go. It makes no system call and takes no lock;
// stack_cache.cc does both.

#ifndef WEFT_BACKENDS_POSIX_IDLE_STACKS_H_
#define WEFT_BACKENDS_POSIX_IDLE_STACKS_H_

#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <span>

#include "absl/container/inlined_vector.h"
#include "weft/backends/posix/stack.h"
#include "weft/shared/list.h"

namespace weft::backend::posix {

// Stacks come in eight sizes for each doubling, so that finding one that fits
// takes no search.
struct SizeClass {
  static constexpr size_t kCount = 8 * 64;

  // The smallest class of at least `bytes`, which is 16 or more.
  static SizeClass For(size_t bytes);

  size_t index;
  size_t bytes;
};

class IdleStacks {
 public:
  using Clock = std::chrono::steady_clock;

  static constexpr size_t kMaxResidentBytes = 30 << 20;
  // Each takes two of the 65,530 mappings that Linux allows by default.
  static constexpr size_t kMaxStacks = 1024;
  // A stack that waits this long only makes core files larger.
  static constexpr Clock::duration kMaxIdleTime = std::chrono::seconds(10);

  // Mapping and unmapping cost half as much for this many neighbours at once.
  static constexpr size_t kBatchSize = 32;
  using Batch = absl::InlinedVector<Stack*, kBatchSize>;

  // Address space, with guards and spare space.
  size_t mapped() const { return mapped_; }

  // If the process may lock its memory, every writable byte could become
  // resident, and so counts against the budget.
  bool may_lock() const { return may_lock_; }
  void set_may_lock(bool may_lock) { may_lock_ = may_lock; }

  // Whether the unused part of `stack` should be protected before it is added.
  // That takes two system calls for each reuse, so it is skipped if the budget
  // has room for all of this stack and of the `in_use` that will follow it.
  bool ShouldProtect(const Stack& stack, size_t in_use) const;

  void Add(Stack* stack);

  // The stack of that class that is likeliest to have its pages, or null.
  Stack* Take(size_t size_class);

  // Each removes up to one batch, least useful first, and is empty once the
  // cache is within its limits. The first gives stacks that must lose their
  // pages, and the second those that must be unmapped.
  Batch TakeOverBudget();
  Batch TakeSurplus(size_t max_mapped, Clock::time_point now);

  // Spare address space is where new stacks are cut from, so that they are
  // neighbours. CutFromSpare gives nothing if there is too little.
  std::span<char> CutFromSpare(size_t bytes);
  std::span<char> ExchangeSpare(std::span<char> spare);

 private:
  // Both kinds of list run from the least useful stack to the most.
  struct Group {
    Stacks all;
    std::array<internal::List<Stack, &Stack::link_in_class>, SizeClass::kCount>
        by_class;
  };

  size_t charged() const { return may_lock_ ? writable_ : resident_; }
  Group& GroupOf(const Stack& stack) {
    return stack.resident > 0 ? with_pages_ : without_pages_;
  }
  Stack* Remove(Stack* stack);

  Group with_pages_;
  Group without_pages_;
  std::span<char> spare_;
  bool may_lock_ = false;
  size_t count_ = 0;
  size_t mapped_ = 0;
  size_t resident_ = 0;
  size_t writable_ = 0;
};

}  // namespace weft::backend::posix

#endif  // WEFT_BACKENDS_POSIX_IDLE_STACKS_H_
