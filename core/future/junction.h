// The states of WhenAll and WhenAny.

#ifndef WEFT_CORE_FUTURE_JUNCTION_H_
#define WEFT_CORE_FUTURE_JUNCTION_H_

#include <atomic>
#include <cstddef>
#include <memory>
#include <source_location>
#include <type_traits>
#include <utility>
#include <vector>

#include "weft/executor/task.h"
#include "weft/future/access.h"
#include "weft/future/dependent.h"

namespace weft::internal {

// Waits for every input. The first to end in a certain way decides the result,
// and stops the rest.
class Junction : public Dependent {
 public:
  // Takes over `futures`, unless it throws. This object may then be done.
  template <typename R>
  void Start(std::vector<Future<R>>& futures) {
    inputs_.reserve(futures.size());
    for (Future<R>& future : futures) FutureAccess::Prepare(future);
    for (Future<R>& future : futures)
      inputs_.push_back(FutureAccess::Take(future));
    SubscribeToAll();
  }

 protected:
  explicit Junction(bool success_decides) : success_decides_(success_decides) {}

  // Sets the result, once every input is done. `decider` may be null, and
  // `first` is the input that ended first.
  virtual void Collect(FutureTask* decider, FutureTask* first) = 0;
  const std::vector<OwnedTask>& inputs() const { return inputs_; }

 private:
  FutureTask* input(size_t index) const final {
    return index < inputs_.size() ? inputs_[index].get() : nullptr;
  }
  FutureTask* OnReady(FutureTask& input) final;
  bool DropsInputs() const final { return success_decides_; }
  void SubscribeToAll();
  void Note(FutureTask& input);
  FutureTask* CountDown(size_t count);

  const bool success_decides_;
  std::vector<OwnedTask> inputs_;
  std::atomic<size_t> pending_ = 0;
  std::atomic<FutureTask*> decider_ = nullptr;
  std::atomic<FutureTask*> first_ = nullptr;
};

template <bool kSuccessDecides>
struct JunctionWhere : Junction {
  JunctionWhere() : Junction(kSuccessDecides) {}
};

template <typename R>
using ValuesOf = typename std::conditional_t<
    std::is_void_v<ValueOf<R>>, std::type_identity<void>,
    std::type_identity<std::vector<std::conditional_t<
        std::is_void_v<ValueOf<R>>, int, ValueOf<R>>>>>::type;

template <typename R>
class AllOf final : public WithResult<JunctionWhere<false>, ValuesOf<R>> {
 private:
  void Collect(FutureTask* failed, FutureTask* /*first*/) override {
    if (failed != nullptr) return this->Fail(failed->TakeFailure());
    if constexpr (std::is_void_v<ValuesOf<R>>) {
      this->Set(absl::OkStatus());
    } else {
      ValuesOf<R> values;
      values.reserve(this->inputs().size());
      for (const OwnedTask& input : this->inputs()) {
        values.push_back(internal::TakeResult<R>(*input).operator*());
      }
      this->Set(std::move(values));
    }
  }
};

template <typename R>
class AnyOf final : public WithResult<JunctionWhere<true>, R> {
 private:
  void Collect(FutureTask* winner, FutureTask* first) override {
    if (first == nullptr) {
      return this->Fail(
          absl::InvalidArgumentError("weft: WhenAny: there are no futures"));
    }
    this->Set(internal::TakeResult<R>(winner != nullptr ? *winner : *first));
  }
};

// Returns a new, started `State`.
template <typename State, typename R>
FutureTask* NewJunction(std::vector<Future<R>>& futures,
                        std::source_location where) {
  std::unique_ptr<State> state(internal::NewTask<State>(where));
  state->Start(futures);
  return state.release();
}

}  // namespace weft::internal

#endif  // WEFT_CORE_FUTURE_JUNCTION_H_
