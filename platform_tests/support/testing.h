// What the conformance tests share. It needs GoogleTest, which each user of the
// suite brings, so it is compiled with the tests and not as a library.

#ifndef WEFT_PLATFORM_TESTS_SUPPORT_TESTING_H_
#define WEFT_PLATFORM_TESTS_SUPPORT_TESTING_H_

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <functional>
#include <memory>
#include <mutex>
#include <stop_token>
#include <string>
#include <utility>

#include "absl/log/absl_check.h"
#include "absl/log/log_entry.h"
#include "absl/log/log_sink.h"
#include "absl/log/log_sink_registry.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/match.h"
#include "absl/synchronization/notification.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "gtest/gtest.h"
#include "weft/stop.h"
#include "weft/test/os.h"

#define EXPECT_OK(result) \
  EXPECT_EQ(::weft::test::StatusOf(result), absl::OkStatus())
#define ASSERT_OK(result) \
  ASSERT_EQ(::weft::test::StatusOf(result), absl::OkStatus())
// One of weft's own errors, with this code and `text` in its message.
#define EXPECT_ERROR(result, code, text)                            \
  EXPECT_TRUE(::weft::test::IsError(::weft::test::StatusOf(result), \
                                    absl::StatusCode::code, text))
// A failure with this code, whatever it says.
#define EXPECT_CODE(result, expected) \
  EXPECT_EQ(::weft::test::StatusOf(result).code(), absl::StatusCode::expected)
// Runs a function in a process of its own, whose expectations count.
#define EXPECT_IN_NEW_PROCESS(...)                   \
  EXPECT_EXIT(::weft::test::RunAndExit(__VA_ARGS__), \
              ::testing::ExitedWithCode(0), "")

namespace weft::test {

// On Windows, the process's few locks each make a handle when first contended,
// which can be at any time, and keep it.
constexpr int kLockHandles = 12;

// Whether the test's own functions have names in a stack. On Windows that takes
// debugging information, and Abseil finds none with musl or on FreeBSD.
inline bool HasSymbols() {
#ifdef WEFT_TEST_HAS_DEBUG_INFO
  return true;
#else
  return HostOs() != Os::kWindows && HostOs() != Os::kFreebsd &&
         RuntimeName() != "musl";
#endif
}

inline absl::Status StatusOf(absl::Status status) { return status; }
template <typename T>
absl::Status StatusOf(const absl::StatusOr<T>& result) {
  return result.status();
}

inline testing::AssertionResult IsError(const absl::Status& status,
                                        absl::StatusCode code,
                                        const std::string& text) {
  if (status.code() == code && absl::StartsWith(status.message(), "weft:") &&
      absl::StrContains(status.message(), text)) {
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << "got " << status;
}

template <typename T>
T Must(absl::StatusOr<T> result) {
  ABSL_CHECK_OK(result.status());
  return *std::move(result);
}

[[noreturn]] inline void RunAndExit(const std::function<void()>& function) {
  function();
  const testing::TestResult& result =
      *testing::UnitTest::GetInstance()->current_test_info()->result();
  for (int i = 0; i < result.total_part_count(); ++i) {
    const testing::TestPartResult& part = result.GetTestPartResult(i);
    std::fprintf(stderr, "line %d: %s\n", part.line_number(), part.message());
  }
  std::_Exit(result.Failed() ? 1 : 0);
}

// With MSVC each thread has a handler of its own, so call it on all.
inline void ExitWith42OnTerminate() {
  std::set_terminate([] { std::_Exit(42); });
}

// For what no event announces, such as the last steps of a detached thread.
inline bool Eventually(const std::function<bool()>& condition) {
  const absl::Time deadline = absl::Now() + absl::Seconds(60);
  while (!condition()) {
    if (absl::Now() > deadline) return false;
    absl::SleepFor(absl::Microseconds(200));
  }
  return true;
}

inline void AwaitStop(const std::stop_token& stop) {
  EXPECT_TRUE(absl::IsCancelled(SleepFor(stop, absl::Seconds(60))));
}

// Calls `action` when its last copy is destroyed.
inline std::shared_ptr<void> WhenDestroyed(std::function<void()> action) {
  return {nullptr, [action = std::move(action)](void*) { action(); }};
}

// Words in the order that threads added them.
class Trace {
 public:
  void Add(const std::string& word) {
    const std::lock_guard lock(mutex_);
    text_ += (text_.empty() ? "" : " ") + word;
  }
  std::function<void()> Adder(const std::string& word) {
    return [this, word] { Add(word); };
  }
  std::string text() const {
    const std::lock_guard lock(mutex_);
    return text_;
  }

 private:
  mutable std::mutex mutex_;
  std::string text_;
};

class CapturedLog : public absl::LogSink {
 public:
  CapturedLog() { absl::AddLogSink(this); }
  ~CapturedLog() override { absl::RemoveLogSink(this); }

  bool Has(const std::string& text) const {
    return absl::StrContains(lines_.text(), text);
  }

 private:
  void Send(const absl::LogEntry& entry) override {
    lines_.Add(std::string(entry.text_message()));
  }

  Trace lines_;
};

}  // namespace weft::test

#endif  // WEFT_PLATFORM_TESTS_SUPPORT_TESTING_H_
