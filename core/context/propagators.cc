#include "weft/context/propagators.h"

#include <memory>
#include <utility>
#include <vector>

#include "weft/context/thread_context.h"
#include "weft/registration.h"
#include "weft/thread/copy_on_write_list.h"

namespace weft::internal {
namespace {

struct Registered {
  Propagator capture;
};
using Propagators = CopyOnWriteList<Registered>;

struct CachedReader final : PropagatorCache::Reader {
  Propagators::Reader list;
};

}  // namespace

Registration AddPropagator(Propagator propagator) {
  context_observer.Register();
  return Propagators::Add({std::move(propagator)});
}

bool HasPropagators() { return !Propagators::IsEmpty(); }

Entrances PropagatorCache::Capture() {
  if (reader_ == nullptr) reader_ = std::make_unique<CachedReader>();
  const auto propagators = static_cast<CachedReader&>(*reader_).list.Snapshot();
  if (propagators == nullptr) return nullptr;
  auto entrances = std::make_shared<std::vector<Entrance>>();
  for (const auto& propagator : *propagators) {
    entrances->push_back(propagator->capture());
  }
  return entrances;
}

void PropagatedScopes::Enter(Entrances entrances) {
  entrances_ = std::move(entrances);
  for (const Entrance& enter : *entrances_) scopes_.push_back(enter());
}

}  // namespace weft::internal
