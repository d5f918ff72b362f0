// What a wait does if it is part of a deadlock.

#ifndef WEFT_CORE_THREAD_IN_CYCLE_H_
#define WEFT_CORE_THREAD_IN_CYCLE_H_

namespace weft::internal {

// Of the waits on a cycle, the one that ends is of the last kind here that
// there is, and of that kind the one that began last.
enum class InCycle {
  kWaits,
  kGivesUp,  // The cycle is also logged.
  kFails,
};

}  // namespace weft::internal

#endif  // WEFT_CORE_THREAD_IN_CYCLE_H_
