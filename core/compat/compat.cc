#include "weft/compat.h"

#include <cstdint>
#include <cstring>
#include <source_location>
#include <stop_token>
#include <string>
#include <string_view>
#include <system_error>
#include <thread>
#include <type_traits>
#include <utility>

#include "absl/base/config.h"
#include "absl/cleanup/cleanup.h"
#include "absl/log/absl_log.h"
#include "absl/status/status.h"
#include "weft/backend.h"
#include "weft/base/utf8.h"
#include "weft/compat/compat_state.h"
#include "weft/options.h"
#include "weft/thread/launch.h"
#include "weft/thread/thread_state.h"

namespace weft {
namespace {

[[noreturn]] void Throw(std::errc code, const absl::Status& status) {
  const std::system_error error(std::make_error_code(code),
                                std::string(status.message()));
#ifdef ABSL_HAVE_EXCEPTIONS
  throw std::system_error(error);
#else
  ABSL_LOG(FATAL) << error.what();
#endif
}

// An id is the handle where that is a pthread_t, and the OS's 32-bit id with
// the standard libraries that are built on Win32. With winpthreads only the
// thread itself can tell.
constexpr bool kIsWin32 = std::is_same_v<backend::NativeHandle, void*>;
constexpr bool kIdIsHandle =
    !kIsWin32 && sizeof(std::thread::id) == sizeof(backend::NativeHandle);
constexpr bool kIdIsOsId =
    kIsWin32 && sizeof(std::thread::id) == sizeof(uint32_t);

}  // namespace

namespace internal {

NameHint::NameHint(std::string_view text) {
  text = text.substr(0, text.find('\0'));
  name = text.substr(0, ValidUtf8Bytes(text));
}

CompatState::CompatState() {
  if (!kIdIsHandle && !kIdIsOsId) has_id_.emplace();
}

void CompatState::OnEntry() {
  AwaitSetUp();
  if (!has_id_) return;
  standard_id_ = std::this_thread::get_id();
  has_id_->Notify();
}

std::thread::id CompatState::StandardId() {
  if (has_id_) {
    has_id_->WaitForNotification();
    return standard_id_;
  }
  std::thread::id id;
  // Windows is little-endian.
  const void* const source = kIdIsHandle ? static_cast<void*>(&handle) : &os_id;
  std::memcpy(static_cast<void*>(&id), source, sizeof(id));
  return id;
}

void LaunchOrThrow(StatePtr<CompatState>& owner, CompatState* state,
                   Options& options, std::stop_source source) {
  StatePtr<> hold;  // The body may detach, and even destroy `owner`.
  if (state != nullptr) {
    hold = state->Share();
    state->set_stop_source(std::move(source));
  }
  owner.reset(state);
  absl::Cleanup on_failure = [&owner] { owner = nullptr; };
  options.flow_context = false;
  const absl::Status status = Launch(state, options, std::source_location());
  if (status.ok()) return std::move(on_failure).Cancel();
  Throw(std::errc::resource_unavailable_try_again, status);
}

}  // namespace internal

void compat::thread::join() {
  if (!joinable()) {
    Throw(std::errc::invalid_argument, internal::NotJoinableError("join"));
  }
  if (const absl::Status status = state_->CheckJoinable(); !status.ok()) {
    Throw(state_->IsCaller() ? std::errc::resource_deadlock_would_occur
                             : std::errc::no_such_process,
          status);
  }
  state_->Collect().IgnoreError();
  state_ = nullptr;
}

void compat::thread::detach() {
  if (!joinable()) {
    Throw(std::errc::invalid_argument, internal::NotJoinableError("detach"));
  }
  std::exchange(state_, nullptr)->Abandon();
}

}  // namespace weft
