// std::thread, std::jthread and std::this_thread as C++20 defines them, on
// weft's threads. A program moves over by changing the namespace:
//
//   weft::compat::jthread worker(Serve, port);
//
// These threads get weft's speed, default stack and hooks, and ListThreads
// shows them. Like the originals they carry no context. Errors are
// std::system_error or, where exceptions are off, an abort with its message.
//
// As in WG21 P2019, hints may come before the callable:
//
//   using weft::compat::thread;
//   thread io(thread::name_hint("io"), thread::stack_size_hint(1 << 20), f);

#ifndef WEFT_CORE_COMPAT_H_
#define WEFT_CORE_COMPAT_H_

#include "weft/base/standard.h"
#ifdef WEFT_HAS_CXX20

#include <exception>
#include <stop_token>
#include <thread>
#include <type_traits>
#include <utility>

#include "weft/compat/compat_state.h"
#include "weft/seam/native_handle.h"
#include "weft/thread/owner.h"

namespace weft::compat {

class thread : public internal::Hints {
 public:
  // The standard's own, so ids from moved and unmoved code compare.
  using id = std::thread::id;
  using native_handle_type = NativeHandle;

  thread() noexcept = default;
  template <typename F, typename... Args>
    requires(!std::is_same_v<std::remove_cvref_t<F>, thread>)
  explicit thread(F&& f, Args&&... args) {
    internal::StartCompat</*kOffersToken=*/false>(
        owner_, {}, std::stop_source(std::nostopstate), std::forward<F>(f),
        std::forward<Args>(args)...);
  }
  ~thread() {
    if (joinable()) std::terminate();
  }

  thread(thread&&) noexcept = default;
  thread& operator=(thread&& other) noexcept {
    if (joinable()) std::terminate();
    swap(other);
    return *this;
  }

  void swap(thread& other) noexcept { std::swap(owner_, other.owner_); }
  bool joinable() const noexcept { return owner_.has_thread(); }
  void join();
  void detach();
  id get_id() const noexcept;
  native_handle_type native_handle() {
    return joinable() ? owner_.native_handle() : native_handle_type();
  }

  static unsigned hardware_concurrency() noexcept {
    return std::thread::hardware_concurrency();
  }

 private:
  friend class jthread;

  // True in the child of a fork.
  bool is_inherited() const;

  internal::Owner owner_;
};

inline void swap(thread& a, thread& b) noexcept { a.swap(b); }

class jthread : public internal::Hints {
 public:
  using id = thread::id;
  using native_handle_type = thread::native_handle_type;

  jthread() noexcept : source_(std::nostopstate) {}
  template <typename F, typename... Args>
    requires(!std::is_same_v<std::remove_cvref_t<F>, jthread>)
  explicit jthread(F&& f, Args&&... args) {
    internal::StartCompat</*kOffersToken=*/true>(thread_.owner_, {}, source_,
                                                 std::forward<F>(f),
                                                 std::forward<Args>(args)...);
  }
  ~jthread() {
    if (!joinable()) return;
    if (thread_.is_inherited()) {
      detach();
    } else {
      request_stop();
      // First, since a destructor's wait must not be the one to break a
      // deadlock.
      thread_.owner_.AwaitExit("~jthread", internal::InCycle::kWaits)
          .IgnoreError();
      join();
    }
  }

  jthread(jthread&&) noexcept = default;
  jthread& operator=(jthread&& other) noexcept {
    jthread(std::move(other)).swap(*this);
    return *this;
  }

  void swap(jthread& other) noexcept {
    source_.swap(other.source_);
    thread_.swap(other.thread_);
  }
  friend void swap(jthread& a, jthread& b) noexcept { a.swap(b); }

  [[nodiscard]] bool joinable() const noexcept { return thread_.joinable(); }
  void join() { thread_.join(); }
  void detach() { thread_.detach(); }
  [[nodiscard]] id get_id() const noexcept { return thread_.get_id(); }
  [[nodiscard]] native_handle_type native_handle() {
    return thread_.native_handle();
  }

  [[nodiscard]] std::stop_source get_stop_source() noexcept { return source_; }
  [[nodiscard]] std::stop_token get_stop_token() const noexcept {
    return source_.get_token();
  }
  bool request_stop() noexcept { return source_.request_stop(); }

  [[nodiscard]] static unsigned hardware_concurrency() noexcept {
    return thread::hardware_concurrency();
  }

 private:
  std::stop_source source_;
  thread thread_;
};

// The standard's work on any thread.
namespace this_thread = std::this_thread;

}  // namespace weft::compat

#endif  // WEFT_HAS_CXX20
#endif  // WEFT_CORE_COMPAT_H_
