// The storage behind ThreadLocal and Combinable. Each such object is a key with
// an index, and each thread has a table of its values by index. One lock guards
// all of it but a thread's reads of its own table.

#ifndef WEFT_CORE_LOCAL_LOCAL_KEY_H_
#define WEFT_CORE_LOCAL_LOCAL_KEY_H_

#include <atomic>
#include <cstddef>
#include <cstdint>

#include "absl/functional/function_ref.h"
#include "weft/base/copy_mark.h"
#include "weft/local/slot_table.h"
#include "weft/shared/list.h"
#include "weft/thread/observer.h"

namespace weft::internal {

class LocalKey;
struct LocalTable;

struct LocalValue {
  virtual ~LocalValue() = default;

  LocalKey* key = nullptr;
  LocalTable* table = nullptr;  // Null if its thread has exited.
  int visitors = 0;             // Calls of ForEach that are at this value.
  bool is_ending = false;       // Its thread is waiting to destroy it.
  // Zero, or n + 1 if the destructor of a value of round n made this one while
  // its thread was exiting.
  uint8_t round = 0;
  Link<LocalValue> in_key;
  Link<LocalValue> in_table;  // Or among its key's spare values.
};

struct LocalTable final : ThreadData {
  LocalTable();

  SlotTable<LocalValue> slots;
  const ThreadState* const thread;
  List<LocalValue, &LocalValue::in_table> values;  // It exits from the back.
  // Whose value the exiting thread is destroying at the moment.
  LocalKey* destroying_key = nullptr;
  uint8_t round = 0;
  Link<LocalTable> in_destroying;
};

class LocalObserver final : public ThreadObserver {
 public:
  using ThreadObserver::ThreadObserver;

 private:
  void OnExit(ThreadData& data) override;
};
// A thread has a table for each kind of key. It gives up the values that pass
// to other threads last, since any destructor may still refer to them.
extern constinit LocalObserver local_observer;
extern constinit LocalObserver combinable_observer;

class LocalKey {
 public:
  // What becomes of a value when its thread exits.
  enum class AtExit { kDestroy, kKeepForAnotherThread };

  explicit LocalKey(AtExit at_exit) : at_exit_(at_exit) {}
  LocalKey(const LocalKey&) = delete;
  LocalKey& operator=(const LocalKey&) = delete;
  ~LocalKey();

  // The caller's value in the usual case, and otherwise null. `at_exit` is the
  // key's own, as a constant.
  LocalValue* FindQuickly(AtExit at_exit) const {
    const auto* const table =
        ObservedThread::Find<LocalTable>(ObserverFor(at_exit));
    // Indices are reused. Acquire, to see that the previous key cleared our
    // slot.
    const uintptr_t index =
        marked_index_.load(std::memory_order_acquire) - Mark();
    return table != nullptr ? table->slots.FindLow(index) : nullptr;
  }

  // The caller's value. If it has none, it gets a spare one or else what `make`
  // returns. Null if memory runs out.
  LocalValue* FindOrCreate(absl::FunctionRef<LocalValue*()> make);

  void ForEach(absl::FunctionRef<void(LocalValue&)> visit);

 private:
  friend class LocalObserver;
  using Values = List<LocalValue, &LocalValue::in_key>;
  static constexpr size_t kNoIndex = SIZE_MAX;

  static LocalObserver& ObserverFor(AtExit at_exit) {
    return at_exit == AtExit::kDestroy ? local_observer : combinable_observer;
  }
  static uintptr_t Mark() {
    return reinterpret_cast<uintptr_t>(&local_observer);
  }
  void CheckCopy() const {
    copy_.Check(&local_observer, "ThreadLocal or Combinable");
  }
  bool keeps_values() const {
    return at_exit_ == AtExit::kKeepForAnotherThread;
  }
  LocalValue* Create(absl::FunctionRef<LocalValue*()> make);
  LocalValue* TakeSpare(LocalTable& table);
  bool Insert(LocalValue& value, LocalTable& table);
  // These two need the lock.
  void GiveToThread(LocalValue& value, LocalTable& table);
  void TakeFromThread(LocalValue& value);

  const CopyMark copy_{&local_observer};
  std::atomic<size_t> index_ = kNoIndex;
  // `index_` plus Mark() if it is low, and otherwise zero. Another copy of weft
  // has a mark far from ours, and so finds nothing by this.
  std::atomic<uintptr_t> marked_index_ = 0;
  const AtExit at_exit_;
  Values values_;
  List<LocalValue, &LocalValue::in_table> spare_;
};

}  // namespace weft::internal

#endif  // WEFT_CORE_LOCAL_LOCAL_KEY_H_
