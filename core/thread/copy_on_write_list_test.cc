#include "weft/thread/copy_on_write_list.h"

#include <memory>
#include <string>

#include "gtest/gtest.h"
#include "weft/registration.h"

namespace weft::internal {
namespace {

struct Letter {
  char value;
};
using Letters = CopyOnWriteList<Letter>;

std::string Spell(const std::shared_ptr<const Letters::Entries>& letters) {
  std::string text;
  for (const auto& letter : *letters) text += letter->value;
  return text;
}

TEST(CopyOnWriteList, ASnapshotIsSharedUntilAChangeAndNeverChanges) {
  Registration a = Letters::Add({'a'});
  Registration b = Letters::Add({'b'});
  const auto before = Letters::Snapshot();
  EXPECT_EQ(Letters::Snapshot(), before);

  a = Letters::Add({'c'});
  EXPECT_EQ(Spell(Letters::Snapshot()), "bc");
  EXPECT_EQ(Spell(before), "ab");
  a = {};
  b = {};
  EXPECT_EQ(Letters::Snapshot(), nullptr);
}

}  // namespace
}  // namespace weft::internal
