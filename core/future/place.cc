#include "weft/future/place.h"

#include "weft/executor/worker.h"
#include "weft/synchronization_context.h"

namespace weft::internal {

Place::Place(SynchronizationContext& where)
    : executor(where.executor()),
      context(executor == nullptr ? &where : nullptr) {}

Place Place::Current() {
  if (auto* const context = SynchronizationContext::Current()) return *context;
  Place place;
  if (const Worker* const worker = Worker::Current()) {
    place.executor = worker->scheduler().shared_from_this();
  }
  return place;
}

}  // namespace weft::internal
