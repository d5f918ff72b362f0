#include "weft/local/local_key.h"

#include <cerrno>
#include <cstddef>
#include <memory>
#include <mutex>
#include <new>
#include <optional>

#include "absl/base/config.h"
#include "absl/cleanup/cleanup.h"
#include "absl/functional/function_ref.h"
#include "weft/local/index_pool.h"
#include "weft/seam/cancellation.h"
#include "weft/seam/last_error.h"
#include "weft/seam/process_exit.h"
#include "weft/shared/fork_safe.h"
#include "weft/shared/list.h"
#include "weft/thread/observer.h"
#include "weft/thread/parker.h"
#include "weft/thread/thread_state.h"

namespace weft::internal {

constinit LocalObserver local_observer(ThreadObserver::Stage::kValues);
constinit LocalObserver combinable_observer(ThreadObserver::Stage::kWholeLife);

namespace {

// Destructors that keep making each other's values would never let a thread
// end. After this many rounds, what is left is destroyed with its key.
constexpr int kMaxRounds = 16;

struct State {
  using Tables = List<LocalTable, &LocalTable::in_destroying>;

  void AfterFork() {
    auto* const own = ObservedThread::Find<LocalTable>(local_observer);
    destroying_tables = {};
    if (own == nullptr) return;
    if (own->destroying_key != nullptr) destroying_tables.PushBack(own);
    for (LocalValue* value = own->values.front(); value != nullptr;
         value = value->in_table.next) {
      value->visitors = 0;
    }
  }

  bool IsDestroyingValueOf(const LocalKey* key) const {
    const LocalTable* table = destroying_tables.front();
    while (table != nullptr && table->destroying_key != key) {
      table = Tables::Next(table);
    }
    return table != nullptr;
  }

  Tables destroying_tables;  // Those that have a destroying_key.
  IndexPool indices;
};
using Locals = ForkSafe<State>;

// A fork left its thread behind, which may have been half way through using it.
bool IsInherited(const LocalValue& value) {
  return value.table != nullptr && value.table->thread->is_inherited();
}

// Under the lock, once the exiting thread has destroyed its value at `index`.
void EndDestruction(LocalTable& table, size_t index) {
  table.slots.Set(index, nullptr);
  table.destroying_key = nullptr;
  Locals::Get().destroying_tables.Remove(&table);
  Locals::Get().changed.notify_all();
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

LocalTable::LocalTable() : thread(ThreadState::Current()) {}

LocalValue* LocalKey::FindOrCreate(absl::FunctionRef<LocalValue*()> make) {
  CheckCopy();
  const auto* const table =
      ObservedThread::Find<LocalTable>(ObserverFor(at_exit_));
  LocalValue* const value =
      table != nullptr ? table->slots.Find(index_) : nullptr;
  return value != nullptr ? value : Create(make);
}

LocalValue* LocalKey::Create(absl::FunctionRef<LocalValue*()> make) {
  const absl::Cleanup restore = [os = backend::GetLastOsError(), c = errno] {
    errno = c;
    backend::SetLastOsError(os);
  };
  auto* const table =
      ObservedThread::FindOrMake<LocalTable>(ObserverFor(at_exit_));
  if (table == nullptr) return nullptr;
  if (LocalValue* const spare = TakeSpare(*table)) return spare;
  std::unique_ptr<LocalValue> value(MakeOrNull(make));
  if (value == nullptr || !Insert(*value, *table)) return nullptr;
  return value.release();
}

LocalValue* LocalKey::TakeSpare(LocalTable& table) {
  if (!keeps_values()) return nullptr;
  const std::lock_guard lock(Locals::Get().mutex);
  if (spare_.empty() || !table.slots.Reserve(index_)) return nullptr;
  LocalValue* const value = spare_.PopFront();
  GiveToThread(*value, table);
  return value;
}

bool LocalKey::Insert(LocalValue& value, LocalTable& table) {
  Locals& locals = Locals::Get();
  const std::lock_guard lock(locals.mutex);
  if (index_ == kNoIndex) index_ = locals.indices.Take().value_or(kNoIndex);
  if (index_ == kNoIndex || !table.slots.Reserve(index_)) return false;
  if (index_ < SlotTable<LocalValue>::kLowCount)
    marked_index_ = Mark() + index_;
  value.key = this;
  values_.PushBack(&value);
  GiveToThread(value, table);
  return true;
}

void LocalKey::GiveToThread(LocalValue& value, LocalTable& table) {
  value.table = &table;
  value.round = table.round;
  table.slots.Set(index_, &value);
  table.values.PushBack(&value);
}

void LocalKey::TakeFromThread(LocalValue& value) {
  value.table->values.Remove(&value);
  value.table->slots.Set(index_, nullptr);
  value.table = nullptr;
  if (keeps_values()) spare_.PushFront(&value);
}

void LocalKey::ForEach(absl::FunctionRef<void(LocalValue&)> visit) {
  CheckCopy();
  Locals& locals = Locals::Get();
  std::unique_lock lock(locals.mutex);
  // Backwards, so that values made meanwhile cannot prolong the walk.
  for (LocalValue* value = values_.back(); value != nullptr;
       value = Values::Previous(value)) {
    if (value->is_ending || IsInherited(*value)) continue;
    ++value->visitors;
    lock.unlock();
    const absl::Cleanup end_visit = [&] {
      lock.lock();
      if (--value->visitors == 0 && value->is_ending) {
        locals.changed.notify_all();
      }
    };
    visit(*value);
  }
}

LocalKey::~LocalKey() {
  if (index_ == kNoIndex) return;
  CheckCopy();
  const backend::NoCancellation no_cancellation;
  Locals& locals = Locals::Get();
  // A thread that was killed will not unlock, or finish with its value.
  const bool may_wait = !backend::OtherThreadsWereKilled();
  std::unique_lock lock(locals.mutex, std::try_to_lock);
  if (!lock.owns_lock()) {
    if (!may_wait) return;
    lock.lock();
  }
  // One of our own values may be what is destroying us.
  auto* const own = ObservedThread::Find<LocalTable>(ObserverFor(at_exit_));
  if (own != nullptr && own->destroying_key == this)
    EndDestruction(*own, index_);

  while (LocalValue* const value = values_.PopFront()) {
    if (IsInherited(*value)) continue;
    LocalTable* const table = value->table;
    // The caller's slot stays for now, so that the destructor finds its own
    // value there, and does not make another for ever.
    const bool is_own = table != nullptr && table == own;
    if (table != nullptr) table->values.Remove(value);
    if (table != nullptr && !is_own) table->slots.Set(index_, nullptr);
    if (table == nullptr && keeps_values()) spare_.Remove(value);
    lock.unlock();
    delete value;
    lock.lock();
    if (is_own) table->slots.Set(index_, nullptr);
  }
  if (!may_wait) return;
  Await(locals.changed, lock,
        [&] { return !locals.IsDestroyingValueOf(this); });
  locals.indices.Return(index_);
}

void LocalObserver::OnExit(ThreadData& data) {
  LocalTable& table = static_cast<LocalTable&>(data);
  Locals& locals = Locals::Get();
  std::unique_lock lock(locals.mutex);
  // A destructor left by the OS's exit call.
  if (table.destroying_key != nullptr)
    EndDestruction(table, table.destroying_key->index_);

  while (LocalValue* const value = table.values.back()) {
    LocalKey& key = *value->key;
    if (key.keeps_values() || value->round > kMaxRounds) {
      key.TakeFromThread(*value);
      continue;
    }
    if (value->visitors > 0) {
      value->is_ending = true;  // No new visit begins, so the wait has an end.
      locals.changed.wait(lock);
      continue;
    }
    // The slot stays, so that the destructor finds its own value there.
    table.values.Remove(value);
    key.values_.Remove(value);
    table.round = value->round + 1;
    table.destroying_key = &key;
    locals.destroying_tables.PushBack(&table);
    lock.unlock();
    delete value;
    lock.lock();
    if (table.destroying_key != nullptr) EndDestruction(table, key.index_);
  }
}

}  // namespace weft::internal
