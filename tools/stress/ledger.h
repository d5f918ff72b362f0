// Checks that each accepted body runs once and each capture is destroyed once.

#ifndef WEFT_TOOLS_STRESS_LEDGER_H_
#define WEFT_TOOLS_STRESS_LEDGER_H_

#include <atomic>
#include <cstdint>
#include <memory>
#include <utility>

#include "absl/log/absl_check.h"

namespace weft::stress {

// One body's account. It is settled when the last of those who know of the body
// lets go, so an account that stays open is a capture that was never destroyed.
class Account {
 public:
  static inline std::atomic<int64_t> open = 0;
  static inline std::atomic<int64_t> bodies_run = 0;

  Account() { ++open; }
  ~Account() {
    ABSL_CHECK_EQ(runs_, is_accepted_ ? 1 : 0) << "runs of a body";
    ABSL_CHECK_EQ(destructions_, 1) << "destructions of a capture";
    bodies_run += runs_;
    --open;
  }

  void Accept() { is_accepted_ = true; }

 private:
  friend class Capture;

  std::atomic<bool> is_accepted_ = false;
  std::atomic<int> runs_ = 0;
  std::atomic<int> destructions_ = 0;
};

// What a body holds.
class Capture {
 public:
  explicit Capture(std::shared_ptr<Account> account)
      : account_(std::move(account)) {}
  Capture(Capture&&) = default;
  ~Capture() {
    if (account_ != nullptr) ++account_->destructions_;
  }

  void Run() const { ++account_->runs_; }

 private:
  std::shared_ptr<Account> account_;
};

// Calls `start(capture)`, which returns whether the body was accepted.
template <typename Start>
bool Track(Start start) {
  const auto account = std::make_shared<Account>();
  const bool is_accepted = start(Capture(account));
  if (is_accepted) account->Accept();
  return is_accepted;
}

}  // namespace weft::stress

#endif  // WEFT_TOOLS_STRESS_LEDGER_H_
