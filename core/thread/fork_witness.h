#ifndef WEFT_CORE_THREAD_FORK_WITNESS_H_
#define WEFT_CORE_THREAD_FORK_WITNESS_H_

#include <memory>
#include <utility>

#include "absl/debugging/leak_check.h"
#include "weft/thread/registry.h"

namespace weft::internal {

// Part of an object that has threads, and so is lost in the child of a fork.
class ForkWitness {
 public:
  bool is_inherited() const { return generation_ != Registry::generation(); }

 private:
  unsigned generation_ = Registry::generation();
};

// A lost object's locks may be frozen, so it must not even be destroyed.
template <typename T>
bool LeakIfInherited(std::shared_ptr<T>& object) {
  if (!object->is_inherited()) return false;
  absl::IgnoreLeak(new auto(std::move(object)));
  return true;
}

}  // namespace weft::internal

#endif  // WEFT_CORE_THREAD_FORK_WITNESS_H_
