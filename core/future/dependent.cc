#include "weft/future/dependent.h"

#include <cstddef>
#include <mutex>
#include <utility>

#include "absl/status/status.h"
#include "weft/executor/task.h"
#include "weft/future/helper.h"
#include "weft/seam/process_exit.h"

namespace weft::internal {

FutureTask* Dependent::Follow(OwnedTask input) {
  FutureTask& followed = *input;
  {
    const std::lock_guard lock(mutex_);
    input_.swap(input);
    TellHelper();
  }
  input = nullptr;
  // A stop that we miss here will find the input.
  if (stop.stop_requested()) RequestStop(followed);
  return followed.Subscribe(*this) ? nullptr : OnReady(followed);
}

void Dependent::DropInput() {
  std::unique_lock lock(mutex_);
  const OwnedTask input = std::move(input_);
  lock.unlock();
}

Pinned<> Dependent::PinInput(size_t index) {
  const std::lock_guard lock(mutex_);
  FutureTask* const task = input(index);
  return task != nullptr ? internal::Pin(*task) : nullptr;
}

void Dependent::TellHelper() {
  if (helper_ != nullptr) helper_->Add(*this);
}

absl::Status Dependent::Help() { return Helper::Await(*this); }

bool RequestStop(FutureTask& task) {
  Dependent* pending = nullptr;  // Each of these is pinned.
  const auto stop_one = [&pending](FutureTask& one) {
    if (one.is_done() || one.is_inherited()) return false;
    if (!one.stop.RequestStop()) return false;
    if (!one.is_plain) {
      auto& dependent = static_cast<Dependent&>(one);
      dependent.Pin();
      dependent.next_to_stop_ = std::exchange(pending, &dependent);
    } else if (one.TryDequeue()) {
      one.DestroyCall();
      one.context = {};
      one.Fail(NotRunError());
      one.Complete();
    }
    return true;
  };

  if (backend::OtherThreadsWereKilled()) return false;
  // A callback or a destructor may destroy the caller's Future.
  const bool is_first = stop_one(*Pin(task));
  while (pending != nullptr) {
    const Pinned<Dependent> next(
        std::exchange(pending, pending->next_to_stop_));
    next->OnStopRequest();
    for (size_t i = 0; const Pinned<> input = next->PinInput(i); ++i) {
      if (input->is_plain || !static_cast<Dependent&>(*input).is_shielded) {
        stop_one(*input);
      }
    }
  }
  return is_first;
}

}  // namespace weft::internal
