#ifndef WEFT_CORE_EXECUTOR_WORKER_SET_H_
#define WEFT_CORE_EXECUTOR_WORKER_SET_H_

#include <atomic>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace weft::internal {

// A set of workers' numbers that any thread may change or search. It takes one
// read for each 64 workers to find that it is empty.
class WorkerSet {
 public:
  explicit WorkerSet(size_t workers) : words_((workers + 63) / 64) {}

  void Add(size_t worker) { words_[worker / 64].bits |= BitOf(worker); }
  void Remove(size_t worker) { words_[worker / 64].bits &= ~BitOf(worker); }

  bool empty() const {
    return !AnyFrom(0, [](size_t) { return true; });
  }

  // Calls `f(worker)` with the members, going round from `first`, until it
  // returns true. Returns whether it did.
  template <typename F>
  bool AnyFrom(size_t first, F f) const {
    const uint64_t before_first = BitOf(first) - 1;
    // The first word is visited twice, half each time.
    for (size_t step = 0, word = first / 64; step <= words_.size(); ++step) {
      uint64_t bits = words_[word].bits;
      if (step == 0) bits &= ~before_first;
      if (step == words_.size()) bits &= before_first;
      for (; bits != 0; bits &= bits - 1) {
        if (f(64 * word + std::countr_zero(bits))) return true;
      }
      if (++word == words_.size()) word = 0;
    }
    return false;
  }

 private:
  struct alignas(64) Word {
    std::atomic<uint64_t> bits = 0;
  };

  static uint64_t BitOf(size_t worker) { return uint64_t{1} << worker % 64; }

  std::vector<Word> words_;
};

}  // namespace weft::internal

#endif  // WEFT_CORE_EXECUTOR_WORKER_SET_H_
