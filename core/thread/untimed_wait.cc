#include "weft/thread/untimed_wait.h"

#include <algorithm>
#include <chrono>
#include <initializer_list>
#include <memory>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/log/absl_log.h"
#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "absl/time/time.h"
#include "weft/base/quote.h"
#include "weft/binding/exceptions.h"
#include "weft/seam/cancellation.h"
#include "weft/seam/process_exit.h"
#include "weft/shared/fork_safe.h"
#include "weft/thread/activity.h"
#include "weft/thread/observer.h"
#include "weft/thread/thread_state.h"
#include "weft/thread/wait_graph.h"

namespace weft::internal {
namespace {

using Clock = std::chrono::steady_clock;

// One Get on a large tree of futures is many waits. So after a slow check, a
// thread is more patient, and spends at most a twentieth of its time on them.
constinit thread_local Clock::duration last_check = {};

struct Table {
  // The parent's waits are on stacks that the child will reuse.
  void AfterFork() { std::construct_at(&graph); }
  WaitGraph graph;
};
using Waits = ForkSafe<Table>;

class PlainWait final : public UntimedWait {
 public:
  PlainWait(const WaitName& name, absl::FunctionRef<bool(absl::Duration)> sleep,
            std::initializer_list<Resource> needed,
            absl::FunctionRef<bool(Resource)> still_needs)
      : UntimedWait(name, InCycle::kWaits),
        sleep_(sleep),
        needed_(needed),
        still_needs_(still_needs) {}

 private:
  bool Sleep(absl::Duration timeout) override { return sleep_(timeout); }
  void ListNeeds(std::vector<Resource>& resources) override {
    resources = needed_;
  }
  bool StillNeeds(Resource resource) const override {
    return still_needs_(resource);
  }

  const absl::FunctionRef<bool(absl::Duration)> sleep_;
  const std::initializer_list<Resource> needed_;
  const absl::FunctionRef<bool(Resource)> still_needs_;
};

}  // namespace

absl::Status UntimedWait::Run() {
  if (const WaitNote note(name_);
      Sleep(std::max(kPatience, 20 * absl::FromChrono(last_check)))) {
    return absl::OkStatus();
  }
  const backend::NoCancellation no_cancellation;
  const Clock::time_point start = Clock::now();
  // Without memory it is a plain wait.
  bool is_checked = false;
  Catch([&] { is_checked = !backend::OtherThreadsWereKilled() && Prepare(); });
  const WaitNote note(name_);
  if (!is_checked) {
    Sleep(absl::InfiniteDuration());
    return absl::OkStatus();
  }

  Waits& waits = Waits::Get();
  std::string complaint;
  std::unique_lock lock(waits.mutex);
  const bool is_broken = Catch([&] {
                           waits.graph.Add(*this);
                           complaint = BreakCycles(waits.graph);
                         }) != nullptr;
  if (is_broken) waits.graph.Remove(*this);
  lock.unlock();
  last_check = Clock::now() - start;
  ABSL_LOG_IF(ERROR, !complaint.empty()) << complaint;

  const bool is_over = Sleep(absl::InfiniteDuration());
  lock.lock();
  waits.graph.Remove(*this);
  return is_over ? absl::OkStatus() : std::move(failure_);
}

bool UntimedWait::Prepare() {
  // Adopting the caller lets a dump show it.
  ThreadState* const thread = ThreadState::CurrentOrNull();
  if (thread == nullptr) return false;
  const TaskName task = thread->activity.task.get();
  if (task.identity != nullptr) holdings.push_back({task.identity});
  thread->lifecycle().ListHoldings(holdings);
  for (ThreadObserver* const observer : Observers()) {
    if (ThreadData* const data = thread->data(*observer).get()) {
      observer->ListHoldings(*data, holdings);
    }
  }
  if (holdings.empty()) return false;
  std::ranges::sort(holdings, {}, &Holding::resource);
  holdings.erase(std::ranges::unique(holdings, {}, &Holding::resource).begin(),
                 holdings.end());
  ListNeeds(needs);

  const std::string name = thread->identity().name();
  description_ = absl::StrCat(
      "thread ", thread->identity().id(), name.empty() ? "" : " ",
      name.empty() ? "" : Quoted(name), " is in ",
      thread->activity.call.get() != nullptr ? thread->activity.call.get()
                                             : name_.call);
  if (task.identity != nullptr && task.where.line() != 0) {
    absl::StrAppend(&description_, ", in a task from ", task.where.file_name(),
                    ":", task.where.line());
  }
  return true;
}

// Any new cycle goes through this wait, and there may be several.
std::string UntimedWait::BreakCycles(WaitGraph& graph) {
  std::string complaint;
  while (failure_.ok()) {
    const std::vector<Node*> cycle = graph.FindCycle(*this);
    if (cycle.empty()) break;
    auto& chosen =
        *static_cast<UntimedWait*>(std::ranges::max(cycle, {}, [&](Node* node) {
          const auto& wait = *static_cast<UntimedWait*>(node);
          return std::pair(wait.WhatItMayDo(graph), wait.began_);
        }));
    const InCycle action = chosen.WhatItMayDo(graph);
    const std::string text = Describe(cycle);
    if (action != InCycle::kFails) complaint = absl::StrCat("weft: ", text);
    if (action == InCycle::kWaits) break;
    chosen.failure_ = absl::FailedPreconditionError(
        absl::StrCat("weft: ", chosen.name_.call, ": ", text));
    graph.Remove(chosen);
    chosen.Interrupt();
  }
  return complaint;
}

std::string UntimedWait::Describe(const std::vector<Node*>& cycle) {
  std::string text = "deadlock, as these wait for each other: ";
  for (Node* const node : cycle) {
    absl::StrAppend(&text, node == cycle.front() ? "" : "; ",
                    static_cast<UntimedWait*>(node)->description_);
  }
  return text;
}

bool Block(const WaitName& name, absl::Duration timeout,
           absl::FunctionRef<bool(absl::Duration)> sleep,
           std::initializer_list<Resource> needs,
           absl::FunctionRef<bool(Resource)> still_needs) {
  if (timeout == absl::InfiniteDuration()) {
    return PlainWait(name, sleep, needs, still_needs).Run().ok();
  }
  const WaitNote note(name);
  return sleep(timeout);
}

}  // namespace weft::internal
