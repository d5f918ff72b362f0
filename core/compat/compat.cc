#include "weft/compat.h"

#include <cstdint>
#include <cstring>
#include <mutex>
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
#include "weft/base/utf8.h"
#include "weft/compat/compat_state.h"
#include "weft/options.h"
#include "weft/seam/native_handle.h"
#include "weft/thread/owner.h"
#include "weft/thread/thread_ptr.h"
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
constexpr bool kIsWin32 = std::is_same_v<NativeHandle, void*>;
constexpr bool kIdIsHandle =
    !kIsWin32 && sizeof(std::thread::id) == sizeof(NativeHandle);
constexpr bool kIdIsOsId =
    kIsWin32 && sizeof(std::thread::id) == sizeof(uint32_t);
constexpr bool kThreadTellsId = !kIdIsHandle && !kIdIsOsId;

}  // namespace

namespace internal {

NameHint::NameHint(std::string_view text) {
  text = text.substr(0, text.find('\0'));
  name = text.substr(0, ValidUtf8Bytes(text));
}

void CompatBody::OnEntry() {
  thread().lifecycle().AwaitSetUp();  // Until then it has no id.
  if (!kThreadTellsId) return;
  standard_id_ = std::this_thread::get_id();
  has_id_.Set();
}

std::thread::id CompatBody::StandardId() {
  if (kThreadTellsId) {
    const std::lock_guard lock(one_waiter_);
    has_id_.Wait();
    return standard_id_;
  }
  std::thread::id id;
  // Windows is little-endian.
  const void* const source =
      kIdIsHandle ? static_cast<void*>(&thread().handle) : &thread().os_id;
  std::memcpy(static_cast<void*>(&id), source, sizeof(id));
  return id;
}

void LaunchOrThrow(Owner& owner, ThreadPtr thread, Options& options,
                   std::stop_source source) {
  if (thread != nullptr) {
    thread->set_stop_source(std::move(source));
    owner = Owner(thread->Share());
  }
  absl::Cleanup on_failure = [&owner] { owner = {}; };
  options.flow_context = false;
  // Not through `owner`, which the body may detach or even destroy.
  const absl::Status status =
      Owner(std::move(thread)).Start(options, std::source_location());
  if (status.ok()) return std::move(on_failure).Cancel();
  Throw(std::errc::resource_unavailable_try_again, status);
}

}  // namespace internal

void compat::thread::join() {
  if (const absl::Status status = owner_.PrepareToJoin("join"); !status.ok()) {
    Throw(!joinable()      ? std::errc::invalid_argument
          : is_inherited() ? std::errc::no_such_process
                           : std::errc::resource_deadlock_would_occur,
          status);
  }
  owner_.Join();
  owner_ = {};
}

void compat::thread::detach() {
  if (!joinable()) {
    Throw(std::errc::invalid_argument, internal::NotJoinableError("detach"));
  }
  std::exchange(owner_, {}).Detach();
}

compat::thread::id compat::thread::get_id() const noexcept {
  if (!joinable()) return {};
  return static_cast<internal::CompatBody&>(owner_.body()).StandardId();
}

bool compat::thread::is_inherited() const {
  return owner_.thread().is_inherited();
}

}  // namespace weft
