// The state of a Future that waits for something other than a worker.
//
// Each Future has one owner, so futures form a tree: a continuation owns its
// input, and WhenAll all of its inputs. Results go up the tree, by way of
// Consumer. Two things go down it: a stop, and a Get that looks for work to
// run. All three are loops, so the tree may be of any depth.

#ifndef WEFT_CORE_FUTURE_DEPENDENT_H_
#define WEFT_CORE_FUTURE_DEPENDENT_H_

#include <cstddef>
#include <memory>
#include <mutex>
#include <new>
#include <source_location>

#include "absl/status/status.h"
#include "weft/binding/call.h"
#include "weft/binding/exceptions.h"
#include "weft/executor/task.h"
#include "weft/shared/list.h"

namespace weft::internal {

class Helper;

// Stops `task` and all that it depends on. Returns true for the first request
// that finds it unfinished.
bool RequestStop(FutureTask& task);

class Dependent : public FutureTask, public Consumer {
 public:
  Dependent() { is_plain = false; }

  // Makes `input` what it waits for, and passes on any stop. Returns what
  // OnReady does if `input` is done. Otherwise this object may be gone on
  // return.
  FutureTask* Follow(OwnedTask input);

  // Unless a derived class says otherwise, it has no callable and no input.
  bool takes_token() const override { return false; }
  bool is_empty() const override { return false; }
  void Invoke(TokenGetter /*get_token*/) override {}
  void DestroyCall() override {}
  FutureTask* OnReady(FutureTask& /*input*/) override { return nullptr; }

  // A stop does not come down to it. Set before it is shared.
  bool is_shielded = false;

 protected:
  // One of the tasks that it waits for, or null after the last. Needs the lock.
  virtual FutureTask* input(size_t index) const {
    return index == 0 ? input_.get() : nullptr;
  }
  // Once, before the stop goes on to the inputs.
  virtual void OnStopRequest() {}
  // Whether it can end only if the caller goes back to its loop. Needs the
  // lock.
  virtual bool NeedsCaller() const { return false; }
  // Whether it usually ends by stopping inputs that are still queued.
  virtual bool DropsInputs() const { return false; }
  absl::Status Help() override;

  // Says that it has been queued, or has a new input. Needs the lock.
  void TellHelper();
  void DropInput();

  // No user code runs under it. An executor's locks and the timers' are taken
  // under it, and whoever completes the task takes it first.
  std::mutex mutex_;
  OwnedTask input_;

 private:
  friend class Helper;
  friend bool RequestStop(FutureTask& task);

  Pinned<> PinInput(size_t index);

  std::shared_ptr<Helper> helper_;
  Dependent* next_to_stop_ = nullptr;
  // These are guarded by the helper's lock.
  bool is_in_helpers_list_ = false;
  Link<Dependent> link_in_helper_;
};

inline void CompleteIfAny(FutureTask* task) {
  if (task != nullptr) task->Complete();
}

// For calls that have no status to fail with. Throws if `task` is null.
template <typename T>
T* StartedAt(std::source_location where, T* task) {
  if (task == nullptr) ThrowBadAlloc();
  task->where = where;
  return task;
}
template <typename T>
T* NewTask(std::source_location where) {
  return internal::StartedAt(where, new (std::nothrow) T);
}

// Gives `to` the value, failure or exception of `from`.
template <typename R, typename To>
void MoveResult(FutureTask& from, To& to) {
  to.set_exception(Catch([&] { to.Set(internal::TakeResult<R>(from)); }));
}

}  // namespace weft::internal

#endif  // WEFT_CORE_FUTURE_DEPENDENT_H_
