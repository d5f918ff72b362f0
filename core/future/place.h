// Where a continuation runs.

#ifndef WEFT_CORE_FUTURE_PLACE_H_
#define WEFT_CORE_FUTURE_PLACE_H_

#include <memory>

namespace weft {

class SynchronizationContext;
class ThreadPool;

namespace internal {

class Executor;

// A pool or a RunLoop, which may then be destroyed; a user's own context, which
// may not; or nowhere in particular.
struct Place {
  Place() = default;
  // NOLINTBEGIN(google-explicit-constructor): users pass either.
  Place(ThreadPool& pool);
  Place(SynchronizationContext& where);
  // NOLINTEND(google-explicit-constructor)

  // The caller's SynchronizationContext, or else its pool.
  static Place Current();

  bool is_nowhere() const { return executor == nullptr && context == nullptr; }

  std::shared_ptr<Executor> executor;
  SynchronizationContext* context = nullptr;
};

}  // namespace internal
}  // namespace weft

#endif  // WEFT_CORE_FUTURE_PLACE_H_
