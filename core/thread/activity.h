// What a thread is doing, for reports. Only the thread writes it. Others read
// it without stopping the thread, so they may see parts of two moments.

#ifndef WEFT_CORE_THREAD_ACTIVITY_H_
#define WEFT_CORE_THREAD_ACTIVITY_H_

#include <atomic>
#include <cstdint>
#include <source_location>

namespace weft::internal {

// One field. Release and acquire are plain moves on x86, and cheap on arm64.
template <typename T>
class Published {
 public:
  T get() const { return value_.load(std::memory_order_acquire); }
  void set(T value) { value_.store(value, std::memory_order_release); }

 private:
  std::atomic<T> value_{T()};
};

// A task, a coroutine or a part of parallel work.
struct TaskName {
  const void* identity = nullptr;  // Only compared. Null stands for no task.
  std::source_location where = {};
};

class PublishedTask {
 public:
  TaskName get() const { return {identity_.get(), where_.get()}; }
  void set(TaskName task) {
    where_.set(task.where);
    identity_.set(task.identity);
  }
  void clear() { identity_.set(nullptr); }
  TaskName Exchange(TaskName task) {
    const TaskName previous = get();
    set(task);
    return previous;
  }

 private:
  Published<const void*> identity_;
  Published<std::source_location> where_;
};

// One of weft's waits, and what it is for, as far as that is known.
struct WaitName {
  const char* call = nullptr;  // As users know it. Null stands for no wait.
  uint64_t thread = 0;
  TaskName task = {};
};

struct Activity {
  WaitName wait() const {
    return {call.get(), awaited_thread.get(), awaited_task.get()};
  }

  PublishedTask task;  // The innermost.
  Published<const void*>
      context;  // Only the feature that sets it can follow it.
  Published<const char*> call;
  Published<uint64_t> awaited_thread;
  PublishedTask awaited_task;
};

// Says for a scope that the caller is in a wait, unless it has said so already.
class WaitNote {
 public:
  explicit WaitNote(const WaitName& wait);
  WaitNote(const WaitNote&) = delete;
  WaitNote& operator=(const WaitNote&) = delete;
  ~WaitNote() {
    if (activity_ != nullptr) activity_->call.set(nullptr);
  }

 private:
  Activity* activity_ = nullptr;
};

}  // namespace weft::internal

#endif  // WEFT_CORE_THREAD_ACTIVITY_H_
