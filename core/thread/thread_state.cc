#include "weft/thread/thread_state.h"

#include <cstddef>
#include <memory>
#include <new>
#include <source_location>
#include <stop_token>
#include <string>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/functional/function_ref.h"
#include "absl/log/absl_log.h"
#include "absl/strings/str_cat.h"
#include "weft/seam/process_exit.h"
#include "weft/seam/threads.h"
#include "weft/thread/body.h"
#include "weft/thread/registry.h"
#include "weft/thread/thread_ptr.h"
#include "weft/thread/wake_up.h"

namespace weft::internal {
namespace {

void* Allocate(size_t size, size_t alignment) {
  return alignment <= __STDCPP_DEFAULT_NEW_ALIGNMENT__
             ? ::operator new(size, std::nothrow)
             : ::operator new(size, std::align_val_t{alignment}, std::nothrow);
}

void Free(void* memory, size_t alignment) {
  if (alignment <= __STDCPP_DEFAULT_NEW_ALIGNMENT__) {
    ::operator delete(memory);
  } else {
    ::operator delete(memory, std::align_val_t{alignment});
  }
}

}  // namespace

ThreadPtr AllocateThread(size_t size, size_t alignment,
                         absl::FunctionRef<Body*(void* place)> construct) {
  return ThreadState::New(size, alignment, construct);
}

std::string Body::Label() const {
  const Identity& identity = thread().identity();
  const std::source_location where = identity.spawned_at();
  if (where.line() == 0) return identity.Label();
  return absl::StrCat(identity.Label(), " started at ", where.file_name(), ":",
                      where.line());
}

ThreadPtr ThreadState::New(size_t body_size, size_t body_alignment,
                           absl::FunctionRef<Body*(void* place)> construct) {
  const size_t offset =
      (sizeof(ThreadState) + body_alignment - 1) & ~(body_alignment - 1);
  void* const memory = Allocate(offset + body_size, body_alignment);
  if (memory == nullptr) return nullptr;
  absl::Cleanup on_exception = [&] { Free(memory, body_alignment); };
  Body* const body = construct(static_cast<char*>(memory) + offset);
  std::move(on_exception).Cancel();
  return ThreadPtr(::new (memory) ThreadState(body, body_alignment));
}

ThreadState::ThreadState(Body* body, size_t alignment)
    : alignment_(alignment), result_(body) {
  if (body != nullptr) body->thread_ = this;
}

void ThreadReleaser::operator()(ThreadState* thread) const {
  if (thread->references_.Release()) thread->Delete();
}

void ThreadState::Delete() {
  if (is_registered_) {
    if (backend::OtherThreadsWereKilled()) return;  // One may hold the lock.
    // First, or the registry could be looking at a half-destroyed object.
    RemoveFromRegistry(*this);
  }
  const size_t alignment = alignment_;
  this->~ThreadState();
  Free(this, alignment);
}

void ThreadState::Register() {
  is_registered_ = true;
  AddToRegistry(*this);
}

void ThreadState::Depart() {
  const ThreadPtr own_reference(this);
  // If an option failed, our creator is destroying the observers' data.
  if (!lifecycle_.is_refused())
    ExitObservers(ThreadObserver::Stage::kWholeLife);
  backend::ForgetCurrentThread();
  void* owner = nullptr;
  departed.Set(&owner);
  if (owner != nullptr) static_cast<WakeUp*>(owner)->End();
  os_thread_.Release();
}

ThreadState* ThreadState::CurrentOrNull() {
  if (ThreadState* const thread = Current()) return thread;
  // It has no owner, so the first reference is the thread's own.
  ThreadPtr thread = New(0, 1, [](void*) -> Body* { return nullptr; });
  if (thread == nullptr || !thread->lifecycle_.Adopt().ok()) return nullptr;
  return thread.release();
}

ThreadState& ThreadState::CurrentOrDie() {
  ThreadState* const thread = CurrentOrNull();
  if (thread == nullptr) {
    ABSL_LOG(FATAL) << "weft: no memory or per-thread slot is left to keep "
                       "track of this thread";
  }
  return *thread;
}

void ThreadState::PrepareStopToken() {
  if (result_.body().takes_token()) stop_token();
}

std::stop_token ThreadState::stop_token() {
  return stop_source_.stop_possible() ? stop_source_.get_token()
                                      : stop_.GetOrMake().token();
}

bool ThreadState::RequestStop() {
  // An inherited thread may have held the stop state's lock, and hears nothing.
  if (is_inherited_) return false;
  if (result_.has_body() && !result_.body().OnStopRequest()) return false;
  const bool is_first = stop_.RequestStop();
  return stop_source_.stop_possible() ? stop_source_.request_stop() : is_first;
}

bool ThreadState::stop_requested() const {
  return stop_.stop_requested() || stop_source_.stop_requested();
}

void ThreadState::RecoverFromFork() {
  std::construct_at(&mutex_);  // A thread that no longer exists may hold it.
  std::construct_at(&departed);
  const bool is_caller = this == Current();
  os_thread_.RecoverFromFork(is_caller);
  if (is_caller && stop_.state() != nullptr) stop_.state()->RecoverFromFork();
  if (is_caller || is_inherited_) return;
  // It was caught at any point of its work, so none of it may be destroyed.
  Retain();
  result_.Keep();
  is_inherited_ = true;
  lifecycle_.MarkFinished();
  settings_.CloseInherited();
}

}  // namespace weft::internal
