// Other libraries' thread-local state, which travels with the context.

#ifndef WEFT_CORE_CONTEXT_PROPAGATORS_H_
#define WEFT_CORE_CONTEXT_PROPAGATORS_H_

#include <functional>
#include <memory>
#include <vector>

#include "weft/registration.h"

namespace weft::internal {

// A Propagator captures that state, and returns an Entrance. Calling the
// Entrance makes the state current until its result is destroyed.
using Entrance = std::function<std::shared_ptr<void>()>;
using Propagator = std::function<Entrance()>;

// One Entrance for each propagator, or null if there are none.
using Entrances = std::shared_ptr<const std::vector<Entrance>>;

Registration AddPropagator(Propagator propagator);
bool HasPropagators();

// One thread's view of the registered propagators.
class PropagatorCache {
 public:
  struct Reader {
    virtual ~Reader() = default;
  };

  Entrances Capture();

 private:
  std::unique_ptr<Reader> reader_;  // Made on first use.
};

// Keeps the captured states current, and ends them newest first.
class PropagatedScopes {
 public:
  ~PropagatedScopes() {
    while (!scopes_.empty()) scopes_.pop_back();
  }

  void Enter(Entrances entrances);

 private:
  Entrances entrances_;
  std::vector<std::shared_ptr<void>> scopes_;
};

}  // namespace weft::internal

#endif  // WEFT_CORE_CONTEXT_PROPAGATORS_H_
