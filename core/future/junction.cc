#include "weft/future/junction.h"

#include <cstddef>
#include <mutex>
#include <vector>

#include "weft/binding/exceptions.h"
#include "weft/executor/task.h"
#include "weft/future/dependent.h"

namespace weft::internal {

// We count ourselves too, so that it cannot end in the middle of this.
void Junction::SubscribeToAll() {
  pending_ = inputs_.size() + 1;
  size_t done = 1;
  for (const OwnedTask& input : inputs_) {
    if (!input->is_done() && input->Subscribe(*this)) continue;
    Note(*input);
    ++done;
  }
  CompleteIfAny(CountDown(done));
}

FutureTask* Junction::OnReady(FutureTask& input) {
  Note(input);
  return CountDown(1);
}

void Junction::Note(FutureTask& input) {
  const auto claim = [&input](std::atomic<FutureTask*>& place) {
    FutureTask* none = nullptr;
    return place == nullptr && place.compare_exchange_strong(none, &input);
  };
  claim(first_);
  if (input.has_succeeded() == success_decides_ && claim(decider_)) {
    RequestStop(*this);
  }
}

FutureTask* Junction::CountDown(size_t count) {
  if ((pending_ -= count) > 0) return nullptr;
  if (auto exception = Catch([this] { Collect(decider_, first_); })) {
    set_exception(exception);
  }
  std::vector<OwnedTask> inputs;  // Their end logs the other failures.
  const std::lock_guard lock(mutex_);
  inputs.swap(inputs_);
  return this;
}

}  // namespace weft::internal
