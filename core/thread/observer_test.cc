#include "weft/thread/observer.h"

#include <memory>
#include <string>
#include <utility>

#include "absl/status/status.h"
#include "gtest/gtest.h"
#include "weft/thread.h"
#include "weft/thread/settings.h"
#include "weft/thread/thread_state.h"

namespace weft::internal {
namespace {

std::string trace;

// Follows threads named "watched", and lets none be renamed.
class Tracer final : public ThreadObserver {
 public:
  constexpr Tracer(Stage stage, char letter)
      : ThreadObserver(stage), letter_(letter) {}

  Tracer* needed_at_exit = nullptr;

 private:
  void OnCreate(ThreadState& thread, const Options&) override {
    if (thread.identity().name() != "watched") return;
    thread.data(*this) = std::make_unique<ThreadData>();
  }
  void OnStart(ThreadData&) override { trace += {'(', letter_}; }
  void OnExit(ThreadData&) override {
    trace += {letter_, ')'};
    if (Tracer* const other = std::exchange(needed_at_exit, nullptr)) {
      ObservedThread::FindOrMake<ThreadData>(*other);
    }
  }
  absl::Status OnChange(ThreadState&, const Changes& changes) override {
    return changes.name ? absl::PermissionDeniedError("no") : absl::OkStatus();
  }

  const char letter_;
};
constinit Tracer memory(ThreadObserver::Stage::kMemory, 'm');
constinit Tracer values(ThreadObserver::Stage::kValues, 'v');

class Observer : public testing::Test {
  void SetUp() override {
    values.Register();
    memory.Register();
    trace.clear();
  }
};

TEST_F(Observer, StagesNestWhateverTheOrderOfRegistration) {
  EXPECT_TRUE(Spawn({.name = "watched"}, [] { trace += '.'; })->Join().ok());
  EXPECT_TRUE(Spawn([] { trace += '-'; })->Join().ok());
  EXPECT_EQ(trace, "(m(v.v)m)-");
}

TEST_F(Observer, DataThatIsMadeDuringTheExitIsExitedToo) {
  memory.needed_at_exit = &values;
  EXPECT_TRUE(Spawn({.name = "watched"}, [] {})->Join().ok());
  EXPECT_EQ(trace, "(m(vv)m)v)");
}

TEST_F(Observer, CanRefuseAChange) {
  EXPECT_TRUE(absl::IsPermissionDenied(CurrentThread().SetName("new")));
  EXPECT_EQ(CurrentThread().name(), "");
}

}  // namespace
}  // namespace weft::internal
