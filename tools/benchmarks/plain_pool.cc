// The pool that anyone would write: one queue, a mutex and a condition
// variable. It never spins and it wakes a worker for each task, so it is the
// one to beat on waits and on quiet use.

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

#include "tools/benchmarks/pool_latency.h"
#include "tools/benchmarks/race.h"

namespace weft::race {
namespace {

class PlainPool {
 public:
  explicit PlainPool(int workers) {
    for (int i = 0; i < workers; ++i) threads_.emplace_back([this] { Work(); });
  }
  ~PlainPool() {
    for (size_t i = 0; i < threads_.size(); ++i) Post(nullptr);
  }

  void Post(std::function<void()> task) {
    std::unique_lock lock(mutex_);
    tasks_.push_back(std::move(task));
    lock.unlock();
    changed_.notify_one();
  }

 private:
  void Work() {
    for (;;) {
      std::unique_lock lock(mutex_);
      changed_.wait(lock, [this] { return !tasks_.empty(); });
      const std::function<void()> task = std::move(tasks_.front());
      tasks_.pop_front();
      lock.unlock();
      if (!task) return;
      task();
    }
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<std::function<void()>> tasks_;
  std::vector<std::jthread> threads_;
};

const Entries entries([] {
  EnterLatency<PlainPool>("mutex and condition variable");
});

}  // namespace
}  // namespace weft::race
