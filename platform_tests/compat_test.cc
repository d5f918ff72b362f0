// Written from [thread.threads] in C++20, and run on the standard library's
// classes as well as on weft's, so that the two are seen to agree.

#include "weft/compat.h"

#include <atomic>
#include <chrono>
#include <compare>
#include <functional>
#include <memory>
#include <sstream>
#include <stop_token>
#include <system_error>
#include <thread>
#include <type_traits>

#include "weft/context.h"
#include "weft/test/testing.h"
#include "weft/thread.h"
#include "weft/thread_hook.h"

namespace weft::test {
namespace {

template <typename T>
class AnyThread : public testing::Test {};
using AllThreads =
    testing::Types<std::thread, compat::thread, std::jthread, compat::jthread>;
TYPED_TEST_SUITE(AnyThread, AllThreads,
                 testing::internal::DefaultNameGenerator);

template <typename T>
class ThreadDeathTest : public testing::Test {};
using Threads = testing::Types<std::thread, compat::thread>;
TYPED_TEST_SUITE(ThreadDeathTest, Threads,
                 testing::internal::DefaultNameGenerator);

template <typename T>
class Jthread : public testing::Test {};
using Jthreads = testing::Types<std::jthread, compat::jthread>;
TYPED_TEST_SUITE(Jthread, Jthreads, testing::internal::DefaultNameGenerator);

TYPED_TEST(AnyThread, HasTheStandardsTraits) {
  using T = TypeParam;
  static_assert(std::is_nothrow_default_constructible_v<T>);
  static_assert(std::is_nothrow_move_constructible_v<T>);
  static_assert(std::is_nothrow_move_assignable_v<T>);
  static_assert(std::is_nothrow_swappable_v<T>);
  static_assert(!std::is_copy_constructible_v<T> &&
                !std::is_copy_assignable_v<T>);
  static_assert(!std::is_constructible_v<T, T&> &&
                !std::is_constructible_v<T, const T&&>);
  static_assert(std::is_constructible_v<T, void (*)()> &&
                !std::is_convertible_v<void (*)(), T>);
  static_assert(std::is_same_v<typename T::id, std::thread::id>);
  T thread;
  static_assert(noexcept(thread.joinable()) && noexcept(thread.get_id()));
  static_assert(noexcept(thread.swap(thread)) &&
                noexcept(T::hardware_concurrency()));
  static_assert(std::is_same_v<decltype(thread.native_handle()),
                               typename T::native_handle_type>);
  EXPECT_FALSE(thread.joinable());
  EXPECT_EQ(thread.get_id(), typename T::id());
  EXPECT_EQ(T::hardware_concurrency(), std::thread::hardware_concurrency());
}

TYPED_TEST(AnyThread, InvokesDecayedCopiesAndIgnoresTheResult) {
  struct Target {
    std::atomic<int> Add(std::unique_ptr<int>&& a, int& b) {
      return sum = *a + b++;
    }
    int sum = 0;
  } target;
  int by_reference = 2;
  TypeParam thread(&Target::Add, &target, std::make_unique<int>(1),
                   std::ref(by_reference));
  thread.join();
  EXPECT_EQ(target.sum, 3);
  EXPECT_EQ(by_reference, 3);
  EXPECT_FALSE(thread.joinable());
  EXPECT_EQ(thread.get_id(), typename TypeParam::id());
}

TYPED_TEST(AnyThread, IdsIdentifyCompareHashAndPrint) {
  std::thread::id inside;
  TypeParam thread([&] { inside = compat::this_thread::get_id(); });
  TypeParam other([] {});
  const std::thread::id id = thread.get_id();
  const std::thread::id other_id = other.get_id();
  EXPECT_NE(thread.native_handle(), other.native_handle());
  thread.join();
  other.join();
  EXPECT_EQ(id, inside);
  EXPECT_NE(id, other_id);
  EXPECT_NE(id, std::this_thread::get_id());
  EXPECT_TRUE((id <=> inside) == std::strong_ordering::equal);
  EXPECT_NE(id<other_id, id> other_id);
  EXPECT_EQ(std::hash<typename TypeParam::id>()(id),
            std::hash<std::thread::id>()(inside));
  const auto text = [](std::thread::id value) {
    std::ostringstream out;
    out << value;
    return out.str();
  };
  EXPECT_EQ(text(id), text(inside));
  EXPECT_NE(text(id), text(other_id));
}

TYPED_TEST(AnyThread, MovesAndSwapsCarryTheThread) {
  TypeParam a([] {});
  const auto id = a.get_id();
  TypeParam b(std::move(a));
  EXPECT_FALSE(a.joinable());  // NOLINT(bugprone-use-after-move)
  swap(a, b);
  EXPECT_EQ(a.get_id(), id);
  a.swap(b);
  EXPECT_EQ(&(a = std::move(b)), &a);
  EXPECT_EQ(a.get_id(), id);
  EXPECT_FALSE(b.joinable());  // NOLINT(bugprone-use-after-move)
  a.join();
}

TYPED_TEST(AnyThread, RunsOnAfterDetach) {
  absl::Notification may_end;
  absl::Notification has_ended;
  TypeParam thread([&] {
    may_end.WaitForNotification();
    has_ended.Notify();
  });
  thread.detach();
  EXPECT_FALSE(thread.joinable());
  may_end.Notify();
  has_ended.WaitForNotification();
}

TYPED_TEST(AnyThread, JoinWaitsForThreadLocalDestructors) {
  bool has_run = false;
  TypeParam([&] { AtRuntimeTeardown([&] { has_run = true; }); }).join();
  EXPECT_TRUE(has_run);
}

TYPED_TEST(AnyThread, CanYieldAndSleep) {
  TypeParam([] {
    using Clock = std::chrono::steady_clock;
    const Clock::time_point start = Clock::now();
    compat::this_thread::yield();
    compat::this_thread::sleep_until(start + std::chrono::milliseconds(20));
    compat::this_thread::sleep_for(std::chrono::milliseconds(20));
    EXPECT_GE(Clock::now() - start, std::chrono::milliseconds(30));
  }).join();
}

#ifdef ABSL_HAVE_EXCEPTIONS

std::error_code ErrorOf(const std::function<void()>& call) {
  try {
    call();
    return {};
  } catch (const std::system_error& error) {
    return error.code();
  }
}

TYPED_TEST(AnyThread, JoinAndDetachReportErrors) {
  TypeParam thread;
  EXPECT_TRUE(ErrorOf([&] { thread.join(); }) == std::errc::invalid_argument);
  EXPECT_TRUE(ErrorOf([&] { thread.detach(); }) == std::errc::invalid_argument);

  // The standard classes leave this to the OS, where only glibc's notices.
  const bool is_ours = requires { typename TypeParam::stack_size_hint; };
  if (!is_ours && (!absl::StartsWith(RuntimeName(), "glibc") || IsSanitized()))
    return;
  absl::Notification is_stored;
  absl::Notification has_tried;
  thread = TypeParam([&] {
    is_stored.WaitForNotification();
    EXPECT_TRUE(ErrorOf([&] { thread.join(); }) ==
                std::errc::resource_deadlock_would_occur);
    has_tried.Notify();
  });
  is_stored.Notify();
  has_tried.WaitForNotification();
  thread.join();
}

TYPED_TEST(AnyThread, AThrowingCopyThrowsOnTheCreator) {
  struct Uncopyable {
    Uncopyable() = default;
    Uncopyable(const Uncopyable&) { throw 5; }
  };
  EXPECT_THROW(TypeParam([](const Uncopyable&) {}, Uncopyable()), int);
}

TYPED_TEST(ThreadDeathTest, AnEscapingExceptionTerminates) {
  EXPECT_EXIT(TypeParam([] {
                ExitWith42OnTerminate();
                throw 5;
              }).join(),
              testing::ExitedWithCode(42), "");
}

TEST(Compat, AStartThatFailsThrows) {
  const std::error_code error = ErrorOf([] {
    compat::thread(compat::thread::stack_size_hint(SIZE_MAX), [] {}).join();
  });
  EXPECT_TRUE(error == std::errc::resource_unavailable_try_again) << error;
}

#else

TEST(CompatDeathTest, AnErrorAbortsWithItsMessage) {
  EXPECT_DEATH(compat::thread().join(), "weft: join");
}

#endif

TYPED_TEST(ThreadDeathTest, DroppingAJoinableThreadTerminates) {
  EXPECT_EXIT((ExitWith42OnTerminate(), TypeParam([] {})),
              testing::ExitedWithCode(42), "");
  const auto assign = [] {
    ExitWith42OnTerminate();
    TypeParam thread([] {});
    thread = TypeParam();
    std::_Exit(0);
  };
  EXPECT_EXIT(assign(), testing::ExitedWithCode(42), "");
}

TYPED_TEST(ThreadDeathTest, OffersNoStopToken) {
  size_t count = 1;
  TypeParam([&](auto... arguments) { count = sizeof...(arguments); }).join();
  EXPECT_EQ(count, 0U);
}

void CountStop(std::stop_token stop, std::atomic<int>* stops) {
  while (!stop.stop_requested()) std::this_thread::yield();
  ++*stops;
}

TYPED_TEST(Jthread, DestructionAndAssignmentStopAndJoin) {
  std::atomic<int> stops = 0;
  {
    TypeParam thread(CountStop, &stops);
    thread = TypeParam(CountStop, &stops);
    EXPECT_EQ(stops, 1);
    TypeParam& same = thread;
    thread = std::move(same);
    EXPECT_FALSE(thread.get_stop_token().stop_requested());
  }
  EXPECT_EQ(stops, 2);
}

TYPED_TEST(Jthread, HasAStopStateExactlyWhenItHadAThread) {
  TypeParam empty;
  static_assert(noexcept(empty.get_stop_source()) &&
                noexcept(empty.request_stop()) &&
                noexcept(std::as_const(empty).get_stop_token()));
  EXPECT_FALSE(empty.get_stop_source().stop_possible());
  EXPECT_FALSE(empty.request_stop());

  std::stop_token inside;
  TypeParam thread([&](std::stop_token stop) { inside = stop; });
  thread.join();
  EXPECT_TRUE(inside == thread.get_stop_token());
  EXPECT_TRUE(inside == thread.get_stop_source().get_token());
  TypeParam moved(std::move(thread));
  // NOLINTNEXTLINE(bugprone-use-after-move)
  EXPECT_FALSE(thread.get_stop_source().stop_possible());
  EXPECT_TRUE(moved.request_stop());
  EXPECT_FALSE(moved.request_stop());
  EXPECT_TRUE(inside.stop_requested());
  EXPECT_TRUE(TypeParam([] {}).get_stop_source().stop_possible());
}

TEST(Compat, TheConstructorCompletesBeforeTheBodyBegins) {
  struct Owner {
    absl::Notification has_looked;
    compat::jthread thread{[this] {
      EXPECT_EQ(thread.get_id(), std::this_thread::get_id());
      has_looked.Notify();
      return absl::OkStatus();  // Dropped without a warning.
    }};
  };
  for (int i = 0; i < Scaled(2000); ++i)
    Owner().has_looked.WaitForNotification();
}

TEST(Compat, HintsComeBeforeTheCallable) {
  using compat::thread;
  const auto check = [](const std::string& name) {
    EXPECT_EQ(OsThreadName(), name);
    EXPECT_GE(CurrentThread().stack_size(), 2U << 20);
    EXPECT_LT(CurrentThread().stack_size(), 3U << 20);
  };
  const thread::stack_size_hint size(2 << 20);
  thread(thread::name_hint("io"), size, check, "io").join();
  compat::jthread(size, thread::name_hint(u8"é"), check, "é").join();
  thread(thread::name_hint<char>("io"), size, check, "io").join();
  static_assert(std::is_same_v<decltype(compat::jthread::name_hint("io")),
                               thread::name_hint<char>>);
  thread(size, thread::name_hint("cut\xff"), check, "cut").join();
}

TEST(Compat, GetsHooksAndListingButNoContext) {
  static ContextLocal<int> local;
  const auto bound = local.Bind(1);
  Trace trace;
  const Registration hook = AddThreadHook({trace.Adder("("), trace.Adder(")")});
  compat::jthread([](std::stop_token stop) {
    EXPECT_EQ(local.Get(), nullptr);
    EXPECT_TRUE(ListThreads().back() == CurrentThread());
    CurrentThread().RequestStop();
    EXPECT_TRUE(stop.stop_requested());
  }).join();
  EXPECT_EQ(trace.text(), "( )");
}

}  // namespace
}  // namespace weft::test
