#include "weft/local/local_key.h"

#include <algorithm>
#include <cerrno>
#include <cstddef>
#include <memory>
#include <mutex>
#include <new>
#include <utility>

#include "absl/base/config.h"
#include "absl/cleanup/cleanup.h"
#include "absl/functional/function_ref.h"
#include "weft/backend.h"
#include "weft/shared/list.h"
#include "weft/thread/fork_safe.h"
#include "weft/thread/thread_state.h"

namespace weft::internal {
namespace {

// Destructors that keep making each other's values would never let a thread
// end. After this many rounds, what is left goes when its object does.
constexpr int kMaxRounds = 16;

// Makes `index` valid in `array`. Returns false if memory runs out.
template <typename T>
bool Reach(std::unique_ptr<T[]>& array, size_t& size, size_t index) {
  if (index < size) return true;
  const size_t new_size = std::max({index + 1, 2 * size, size_t{8}});
  std::unique_ptr<T[]> grown(new (std::nothrow) T[new_size]());
  if (grown == nullptr) return false;
  std::copy_n(array.get(), size, grown.get());
  array = std::move(grown);
  size = new_size;
  return true;
}

struct Shared {
  using Tables = List<LocalTable, &LocalTable::in_busy>;

  void AfterFork() {
    LocalTable* const own = ThreadState::Attached<LocalTable>();
    busy_tables = {};
    if (own == nullptr) return;
    if (own->busy_key != nullptr) busy_tables.PushBack(own);
    for (LocalValue* value = own->values.front(); value != nullptr;
         value = value->in_table.next) {
      value->visitors = 0;
    }
  }

  bool IsBusy(const LocalKey* key) const {
    const LocalTable* table = busy_tables.front();
    while (table != nullptr && table->busy_key != key) {
      table = Tables::Next(table);
    }
    return table != nullptr;
  }

  Tables busy_tables;
  size_t index_count = 0;
  // Has room for every index, so that giving one back cannot fail.
  std::unique_ptr<size_t[]> free_indices;
  size_t free_capacity = 0;
  size_t free_count = 0;
};
using Globals = ForkSafe<Shared>;

// Its thread was left behind by a fork, at any point of using it.
bool IsInherited(const LocalValue& value) {
  return value.table != nullptr && value.table->thread->is_inherited();
}

// Under the lock.
void EndBusy(LocalTable& table, size_t index) {
  table.slots[index] = nullptr;
  table.busy_key = nullptr;
  Globals::Get().busy_tables.Remove(&table);
  Globals::Get().changed.notify_all();
}

LocalValue* MakeOrNull(absl::FunctionRef<LocalValue*()> make) {
#ifdef ABSL_HAVE_EXCEPTIONS
  try {
    return make();
  } catch (const std::bad_alloc&) {
    return nullptr;
  }
#else
  return make();
#endif
}

}  // namespace

LocalValue* LocalKey::Create(absl::FunctionRef<LocalValue*()> make) {
  const absl::Cleanup restore = [os = backend::GetLastOsError(), c = errno] {
    errno = c;
    backend::SetLastOsError(os);
  };
  std::unique_ptr<LocalValue> value(MakeOrNull(make));
  if (value == nullptr) return nullptr;
  LocalTable* const table = ThreadState::Attach<LocalTable>();
  if (table == nullptr || !Insert(*value, *table)) return nullptr;
  return value.release();
}

bool LocalKey::Insert(LocalValue& value, LocalTable& table) {
  Globals& globals = Globals::Get();
  const std::lock_guard lock(globals.mutex);
  if (index_ == kNoIndex) {
    if (!Reach(globals.free_indices, globals.free_capacity,
               globals.index_count)) {
      return false;
    }
    index_ = globals.free_count > 0 ? globals.free_indices[--globals.free_count]
                                    : globals.index_count++;
  }
  if (!Reach(table.slots, table.size, index_)) return false;
  value.key = this;
  value.table = &table;
  value.round = table.round;
  table.slots[index_] = &value;
  table.values.PushBack(&value);
  values_.PushBack(&value);
  return true;
}

void LocalKey::ForEach(absl::FunctionRef<void(LocalValue&)> visit) {
  Globals& globals = Globals::Get();
  std::unique_lock lock(globals.mutex);
  // Backwards, so that values made meanwhile cannot prolong the walk.
  for (LocalValue* value = values_.back(); value != nullptr;
       value = Values::Previous(value)) {
    if (IsInherited(*value)) continue;
    ++value->visitors;
    lock.unlock();
    const absl::Cleanup end_visit = [&] {
      lock.lock();
      if (--value->visitors == 0) globals.changed.notify_all();
    };
    visit(*value);
  }
}

LocalKey::~LocalKey() {
  if (index_ == kNoIndex) return;
  const backend::NoCancellation no_cancellation;
  Globals& globals = Globals::Get();
  std::unique_lock lock(globals.mutex);
  // One of our own values may be what is destroying us.
  LocalTable* const own = ThreadState::Attached<LocalTable>();
  if (own != nullptr && own->busy_key == this) EndBusy(*own, index_);

  while (LocalValue* const value = values_.PopFront()) {
    if (IsInherited(*value)) continue;
    LocalTable* const table = value->table;
    // The caller's slot stays for now, so that the destructor finds its own
    // value there, and does not make another for ever.
    const bool is_own =
        table != nullptr && table->thread == ThreadState::Current();
    if (table != nullptr) table->values.Remove(value);
    if (table != nullptr && !is_own) table->slots[index_] = nullptr;
    lock.unlock();
    delete value;
    lock.lock();
    if (is_own) table->slots[index_] = nullptr;
  }
  globals.changed.wait(lock, [&] { return !globals.IsBusy(this); });
  globals.free_indices[globals.free_count++] = index_;
}

void LocalTable::Leave() {
  Globals& globals = Globals::Get();
  std::unique_lock lock(globals.mutex);
  // A destructor left by the OS's exit call.
  if (busy_key != nullptr) EndBusy(*this, busy_key->index_);

  while (LocalValue* const value = values.back()) {
    if (value->visitors > 0) {
      globals.changed.wait(lock);
      continue;
    }
    values.Remove(value);
    if (value->round > kMaxRounds) {
      slots[value->key->index_] = nullptr;
      value->table = nullptr;
      continue;
    }
    // The slot stays, so that the destructor finds its own value there.
    round = value->round + 1;
    busy_key = value->key;
    busy_key->values_.Remove(value);
    globals.busy_tables.PushBack(this);
    lock.unlock();
    delete value;
    lock.lock();
    if (busy_key != nullptr) EndBusy(*this, busy_key->index_);
  }
}

}  // namespace weft::internal
