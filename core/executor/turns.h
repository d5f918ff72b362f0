// How a worker divides its time, so that no task starves. This is only the
// timing; scheduler.cc takes the tasks.

#ifndef WEFT_CORE_EXECUTOR_TURNS_H_
#define WEFT_CORE_EXECUTOR_TURNS_H_

#include <algorithm>
#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>

namespace weft::internal {

// A worker goes round these. Each turn but the first serves only the tasks that
// were waiting when it began, and is skipped if there are none.
enum class Turn {
  kNewest,     // Its own newest task: depth first, and quickest.
  kOutside,    // The shared queue.
  kNeighbour,  // The queue of a worker that is stuck in a long task.
  kOldest,     // Its own oldest task.
};

class Turns {
 public:
  using Clock = std::chrono::steady_clock;

  // Long enough to hide the cost of changing turns.
  static constexpr Clock::duration kSlice = std::chrono::microseconds(200);
  // Each slice of a recursion leaves some tasks behind, so those are longer.
  static constexpr Clock::duration kRecursionSlice = 5 * kSlice;

  Turn current() const { return current_; }
  bool IsOver(Clock::time_point now) const { return now >= deadline_; }

  // For a worker that has been idle, so that nothing is overdue.
  void Restart(Clock::time_point now) {
    current_ = Turn::kNewest;
    ended_.fill(now);
    deadline_ = now + kSlice;
  }

  // A turn lasts one slice, or half as long as it had to wait if that is more.
  // So queues get like shares of time even if one has much longer tasks.
  // kNewest gets only the slice unless `is_recursing`, because its tasks may
  // well be younger than all the others.
  void Advance(Clock::time_point now, bool is_recursing) {
    ended_[static_cast<size_t>(current_)] = now;
    const size_t next = (static_cast<size_t>(current_) + 1) % ended_.size();
    current_ = static_cast<Turn>(next);
    Clock::duration length = is_recursing ? kRecursionSlice : kSlice;
    if (current_ != Turn::kNewest || is_recursing) {
      length = std::max(length, (now - ended_[next]) / 2);
    }
    deadline_ = now + length;
  }

 private:
  Turn current_ = Turn::kNewest;
  Clock::time_point deadline_;
  std::array<Clock::time_point, 4> ended_;
};

// Reading the clock takes as long as a small task. This says when to do it:
// after every task if they are long, and more rarely the shorter they are. If
// tasks suddenly get long, the OS's coarse clock gives that away.
class ClockPacer {
 public:
  using Clock = Turns::Clock;

  static constexpr uint32_t kMaxTasksBetweenReads = 64;

  // Before each task.
  bool IsDue(uint32_t coarse_tick) {
    return --tasks_left_ == 0 || coarse_tick != coarse_tick_;
  }

  bool tasks_are_short() const { return stride_ >= kMaxTasksBetweenReads / 4; }

  void NoteRead(Clock::time_point now, uint32_t coarse_tick) {
    const bool are_short = now - last_read_ < Turns::kSlice / 8;
    stride_ = are_short ? std::min(2 * stride_, kMaxTasksBetweenReads) : 1;
    tasks_left_ = stride_;
    last_read_ = now;
    coarse_tick_ = coarse_tick;
  }

 private:
  uint32_t tasks_left_ = 1;
  uint32_t stride_ = 1;
  uint32_t coarse_tick_ = 0;
  Clock::time_point last_read_;
};

}  // namespace weft::internal

#endif  // WEFT_CORE_EXECUTOR_TURNS_H_
