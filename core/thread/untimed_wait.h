// A wait that could last for ever, and the check that turns a deadlock into an
// error.
//
// Most waits are short, so each begins as a plain timed one. Only if that runs
// out does it enter the process's WaitGraph, and look for a cycle. Its thread
// is blocked for as long as it is there, so what it has said that it holds
// stays true.

#ifndef WEFT_CORE_THREAD_UNTIMED_WAIT_H_
#define WEFT_CORE_THREAD_UNTIMED_WAIT_H_

#include <chrono>
#include <initializer_list>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/time/time.h"
#include "weft/thread/activity.h"
#include "weft/thread/in_cycle.h"
#include "weft/thread/wait_graph.h"

namespace weft::internal {

class UntimedWait : private WaitGraph::Node {
 public:
  // Long beside the check, and short for whoever is waiting for its error.
  static constexpr absl::Duration kPatience = absl::Milliseconds(25);

  // Gives OK once it is over, or kFailedPrecondition to break a cycle.
  absl::Status Run();

 protected:
  UntimedWait(const WaitName& name, InCycle in_cycle)
      : name_(name), in_cycle_(in_cycle) {}
  ~UntimedWait() = default;

  // Returns true once it is over. With an infinite timeout it returns false
  // only after Interrupt, which may have come first.
  virtual bool Sleep(absl::Duration timeout) = 0;
  // On the waiting thread, once. It may throw.
  virtual void ListNeeds(std::vector<Resource>& resources) = 0;

  // Other threads call these three under a ForkSafe's lock.
  virtual void Interrupt() {}
  bool StillNeeds(Resource /*resource*/) const override { return true; }
  virtual InCycle WhatItMayDo(const WaitGraph& /*graph*/) const {
    return in_cycle_;
  }

 private:
  // Returns false if no other thread could be waiting for this one.
  bool Prepare();
  // Both need the lock. The first returns what to log.
  std::string BreakCycles(WaitGraph& graph);
  static std::string Describe(const std::vector<Node*>& cycle);

  const WaitName name_;
  const InCycle in_cycle_;
  const std::chrono::steady_clock::time_point began_ =
      std::chrono::steady_clock::now();
  std::string description_;
  absl::Status failure_;  // Guarded by the lock.
};

// Returns `sleep(timeout)`, for a wait that never fails but may be part of a
// cycle. `still_needs` is as StillNeeds.
bool Block(const WaitName& name, absl::Duration timeout,
           absl::FunctionRef<bool(absl::Duration)> sleep,
           std::initializer_list<Resource> needs,
           absl::FunctionRef<bool(Resource)> still_needs);

}  // namespace weft::internal

#endif  // WEFT_CORE_THREAD_UNTIMED_WAIT_H_
