#include "weft/executor/undo_log.h"

#include <mutex>
#include <optional>

#include "gtest/gtest.h"
#include "weft/thread.h"
#include "weft/thread/settings.h"
#include "weft/thread/thread_state.h"

namespace weft::internal {
namespace {

void RenameAndUndo() {
  ThreadState& thread = *ThreadState::Current();
  const std::unique_lock lock = thread.Lock();
  UndoLog log;
  const auto rename = [&](const char* name) {
    return log.Record(thread, {.name = name}).ok() &&
           thread.settings().Change({.name = name}).ok();
  };

  EXPECT_TRUE(rename("second") && rename("third"));
  EXPECT_TRUE(log.is_changed());
  EXPECT_EQ(log.Undo(thread, /*keeps_foreground=*/false).name, "third");
  EXPECT_EQ(thread.identity().name(), "first");
  EXPECT_FALSE(log.is_changed());

  EXPECT_FALSE(rename("\xFF"));
  EXPECT_EQ(log.Undo(thread, /*keeps_foreground=*/false).name, std::nullopt);
}

TEST(UndoLog, RestoresTheFirstValueAndSkipsChangesThatFailed) {
  EXPECT_TRUE(Spawn({.name = "first"}, RenameAndUndo)->Join().ok());
}

}  // namespace
}  // namespace weft::internal
