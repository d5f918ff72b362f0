#include "weft/backends/posix/idle_stacks.h"

#include <bit>
#include <cstddef>
#include <span>
#include <utility>

#include "weft/backends/posix/stack.h"

namespace weft::backend::posix {
namespace {

// Where to stop once `limit` has been passed, so that stacks leave in batches.
constexpr size_t Under(size_t limit) {
  return limit - limit / IdleStacks::kBatchSize;
}

}  // namespace

SizeClass SizeClass::For(size_t bytes) {
  // Keeps the top four bits, and rounds up.
  const size_t shift = std::bit_width(bytes - 1) - 4;
  const size_t steps = (bytes - 1) >> shift;  // From 8 to 15.
  return {.index = 8 * shift + steps - 8, .bytes = (steps + 1) << shift};
}

bool IdleStacks::ShouldProtect(const Stack& stack, size_t in_use) const {
  if (!may_lock_ || stack.resident == stack.size) return false;
  return charged() > kMaxResidentBytes ||
         stack.size > (kMaxResidentBytes - charged()) / (in_use + 1);
}

void IdleStacks::Add(Stack* stack) {
  Group& group = GroupOf(*stack);
  if (stack->resident > 0 && !stack->is_warm) {  // Its few pages save little.
    group.all.PushFront(stack);
    group.by_class[stack->size_class].PushFront(stack);
  } else {
    group.all.PushBack(stack);
    group.by_class[stack->size_class].PushBack(stack);
  }
  ++count_;
  mapped_ += kGuardBytes + stack->size;
  resident_ += stack->resident;
  writable_ += stack->writable;
}

Stack* IdleStacks::Remove(Stack* stack) {
  Group& group = GroupOf(*stack);
  group.all.Remove(stack);
  group.by_class[stack->size_class].Remove(stack);
  --count_;
  mapped_ -= kGuardBytes + stack->size;
  resident_ -= stack->resident;
  writable_ -= stack->writable;
  return stack;
}

Stack* IdleStacks::Take(size_t size_class) {
  for (const Group* const group : {&with_pages_, &without_pages_}) {
    if (Stack* const stack = group->by_class[size_class].back()) {
      return Remove(stack);
    }
  }
  return nullptr;
}

IdleStacks::Batch IdleStacks::TakeOverBudget() {
  Batch batch;
  if (charged() <= kMaxResidentBytes) return batch;
  while (charged() > Under(kMaxResidentBytes) && batch.size() < kBatchSize &&
         !with_pages_.all.empty()) {
    batch.push_back(Remove(with_pages_.all.front()));
  }
  return batch;
}

IdleStacks::Batch IdleStacks::TakeSurplus(size_t max_mapped,
                                          Clock::time_point now) {
  const bool is_over = count_ > kMaxStacks || mapped_ > max_mapped;
  const auto must_go = [&](const Stack& stack) {
    return now - stack.idle_since > kMaxIdleTime ||
           (is_over &&
            (count_ > Under(kMaxStacks) || mapped_ > Under(max_mapped)));
  };
  Batch batch;
  for (const Stacks* const stacks : {&without_pages_.all, &with_pages_.all}) {
    while (batch.size() < kBatchSize && !stacks->empty() &&
           must_go(*stacks->front())) {
      batch.push_back(Remove(stacks->front()));
    }
  }
  return batch;
}

std::span<char> IdleStacks::CutFromSpare(size_t bytes) {
  if (spare_.size() < bytes) return {};
  return ExchangeSpare(spare_.first(spare_.size() - bytes)).last(bytes);
}

std::span<char> IdleStacks::ExchangeSpare(std::span<char> spare) {
  mapped_ += spare.size() - spare_.size();
  return std::exchange(spare_, spare);
}

}  // namespace weft::backend::posix
