// A real shared library that uses weft. Each test has a process of its own,
// since a library that has been pinned stays.

#include <string>

#include "weft/context.h"
#include "weft/run_loop.h"
#include "weft/test/testing.h"
#include "weft/thread.h"
#include "weft/thread_local.h"
#include "weft/thread_pool.h"

namespace weft::test {
namespace {

class Plugin {
 public:
  Plugin() { ABSL_CHECK(library_ != nullptr); }

  template <typename Function>
  Function* Find(const char* name) {
    return reinterpret_cast<Function*>(FindSymbol(library_, name));
  }

  // Returns true if the library is then gone.
  bool Unload() {
    CloseLibrary(library_);
    return !IsLoaded(program_, "plugin");
  }

 private:
  const std::string program_ = testing::internal::GetArgvs().front();
  void* const library_ = OpenLibrary(program_, "plugin");
};

absl::Notification is_unloaded;
absl::Notification was_called;

TEST(UnloadingDeathTest, ALibraryThatHasNotUsedWeftIsFreeToGo) {
  // Without this, the other tests could pass for want of any unloading.
  EXPECT_IN_NEW_PROCESS([] { EXPECT_TRUE(Plugin().Unload()); });
}

TEST(UnloadingDeathTest, AHostThreadThatTouchedAThreadLocalExitsCleanly) {
  EXPECT_IN_NEW_PROCESS([] {
    BareCalls().front().run(
        [] {
          Plugin plugin;
          plugin.Find<void(void (*)())>("CallAtThreadExit")(
              [] { was_called.Notify(); });
          EXPECT_FALSE(plugin.Unload());
          EXPECT_FALSE(was_called.HasBeenNotified());
        },
        /*joins=*/true);
    EXPECT_TRUE(was_called.HasBeenNotified());
  });
}

TEST(UnloadingDeathTest, ItsThreadsRunOn) {
  EXPECT_IN_NEW_PROCESS([] {
    Plugin plugin;
    ASSERT_TRUE(plugin.Find<bool(void (*)(), void (*)())>("CallOnNewThread")(
        [] { is_unloaded.WaitForNotification(); },
        [] { was_called.Notify(); }));
    EXPECT_FALSE(plugin.Unload());
    is_unloaded.Notify();
    was_called.WaitForNotification();
  });
}

TEST(UnloadingDeathTest, AThreadCanBeStartedUnderTheLoaderLock) {
  EXPECT_IN_NEW_PROCESS([] {
    SetEnvironment("WEFT_START_AT_LOAD");
    EXPECT_EQ(Plugin().Find<int()>("JoinThreadStartedAtLoad")(), 7);
  });
}

TEST(TwoCopiesDeathTest, AnObjectThatCrossesOverIsAClearError) {
  ThreadLocal<int> local;
  local.Get();
  EXPECT_DEATH(Plugin().Find<int(ThreadLocal<int>&)>("CallGet")(local),
               "two copies of weft, and a ThreadLocal");
  static constinit const ContextLocal<int> key;
  const auto bound = key.Bind(1);
  EXPECT_DEATH(
      Plugin().Find<int(const ContextLocal<int>&)>("CallGetInContext")(key),
      "two copies of weft, and a ContextLocal");
  auto thread = Must(Spawn([] { return 1; }));
  EXPECT_DEATH(Plugin().Find<int(Thread<int>&)>("CallJoin")(thread),
               "two copies of weft, and a thread");
  const auto pool = Must(ThreadPool::Create({.threads = 1}));
  EXPECT_DEATH(Plugin().Find<bool(ThreadPool&)>("CallSchedule")(*pool),
               "two copies of weft, and a ThreadPool");
}

TEST(TwoCopiesDeathTest, AContextAThreadRefOrAPostMayCrossOver) {
  EXPECT_IN_NEW_PROCESS([] {
    static constinit const ContextLocal<int> key;
    const auto bound = key.Bind(1);
    EXPECT_FALSE(Plugin().Find<bool(const ExecutionContext&)>(
        "CallFindsOwnKeyIn")(ExecutionContext::Capture()));
    ThreadRef ref = Must(Spawn([] {})).ref();
    Plugin().Find<void(ThreadRef&)>("CallDrop")(ref);
    Must(Spawn([] { EXPECT_EQ(ListThreads().size(), 2U); }));
    RunLoop loop;
    EXPECT_TRUE(Plugin().Find<bool(RunLoop&, void (*)())>("CallPost")(
        loop, [] { was_called.Notify(); }));
    EXPECT_OK(loop.RunUntilIdle());
    EXPECT_TRUE(was_called.HasBeenNotified());
  });
}

}  // namespace
}  // namespace weft::test
