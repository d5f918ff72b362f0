#include "weft/base/quote.h"

#include <string>

#include "gtest/gtest.h"

namespace weft::internal {
namespace {

TEST(Quoted, KeepsTextAndEscapesWhatCouldForgeALine) {
  EXPECT_EQ(Quoted("na\xC3\xAFve \xF0\x9F\xA7\xB5"),
            "\"na\xC3\xAFve \xF0\x9F\xA7\xB5\"");
  EXPECT_EQ(Quoted("a\"\\\n\r\x1B\x7F"), R"("a\"\\\n\u000d\u001b\u007f")");
  EXPECT_EQ(Quoted(std::string("\0\xC2\x85\xE2\x80\xA8", 6)),
            R"("\u0000\u0085\u2028")");
  EXPECT_EQ(Quoted("\xFFx\xE2\x80"), R"("\ufffdx\ufffd\ufffd")");
}

TEST(Quoted, CutsBetweenCharacters) {
  const std::string most(kMaxQuotedBytes - 1, 'a');
  EXPECT_EQ(Quoted(most + "b"), "\"" + most + "b\"");
  EXPECT_EQ(Quoted(most + "\xC3\xAF"), "\"" + most + "...\"");
}

}  // namespace
}  // namespace weft::internal
