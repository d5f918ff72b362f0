// The storage behind ThreadLocal: a table on each thread, in which each object
// has an index. One lock guards all of it but a thread's reads of its own
// table, and is never held while user code runs.

#ifndef WEFT_CORE_LOCAL_LOCAL_KEY_H_
#define WEFT_CORE_LOCAL_LOCAL_KEY_H_

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>

#include "absl/functional/function_ref.h"
#include "weft/shared/list.h"
#include "weft/thread/attachment.h"
#include "weft/thread/thread_state.h"

namespace weft::internal {

class LocalKey;
struct LocalTable;

struct LocalValue {
  virtual ~LocalValue() = default;

  LocalKey* key = nullptr;
  LocalTable* table = nullptr;  // Null once only the key can destroy it.
  int visitors = 0;
  int round = 0;  // How many exiting destructors led to its making.
  Link<LocalValue> in_key;
  Link<LocalValue> in_table;
};

struct LocalTable final : Attachment {
  static constexpr Layer kLayer = kLocalsLayer;
  void Leave() override;

  const ThreadState* const thread = ThreadState::Current();
  size_t size = 0;
  std::unique_ptr<LocalValue*[]> slots;
  List<LocalValue, &LocalValue::in_table> values;  // Oldest first.
  // Whose value the exiting thread is destroying at the moment.
  LocalKey* busy_key = nullptr;
  int round = 0;
  Link<LocalTable> in_busy;
};

class LocalKey {
 public:
  LocalKey() = default;
  LocalKey(const LocalKey&) = delete;
  LocalKey& operator=(const LocalKey&) = delete;
  ~LocalKey();

  LocalValue* Find() const {
    const LocalTable* const table = ThreadState::Attached<LocalTable>();
    // Acquire: the index's last key cleared our slot before this one got it.
    const size_t index = index_.load(std::memory_order_acquire);
    return table != nullptr && index < table->size ? table->slots[index]
                                                   : nullptr;
  }

  // Gives the caller the value that `make` returns. Null if memory runs out.
  LocalValue* Create(absl::FunctionRef<LocalValue*()> make);

  void ForEach(absl::FunctionRef<void(LocalValue&)> visit);

 private:
  friend struct LocalTable;
  using Values = List<LocalValue, &LocalValue::in_key>;
  static constexpr size_t kNoIndex = SIZE_MAX;

  bool Insert(LocalValue& value, LocalTable& table);

  std::atomic<size_t> index_ = kNoIndex;
  Values values_;
};

}  // namespace weft::internal

#endif  // WEFT_CORE_LOCAL_LOCAL_KEY_H_
